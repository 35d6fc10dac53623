//! The Router's queue policies as routes.

use std::cmp::Reverse;

use yarn_api::proto::Malformed;
use yarn_api::queue::is_short_for;

use super::records::Policy;
use super::{Findings, Member};
use crate::model::MemberName;

const PACKAGE: &str = "org.apache.hadoop.yarn.server.federation.policies.manager.";
/// The queue of the policy for all queues that have none.
const OTHERS: &str = "*";

/// How one of the Router's policy managers picks a job's home.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pick {
    Uniform,
    Hash,
    Weighted,
    /// As `Weighted`, unless the master asks for a host, which few do.
    Locality,
    Priority,
    Reject,
}

/// Where it lets the job's containers run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Home,
    Anywhere,
}

const MANAGERS: &[(&str, Pick, Reach)] = &[
    ("HashBroadcastPolicyManager", Pick::Hash, Reach::Anywhere),
    ("HomePolicyManager", Pick::Uniform, Reach::Home),
    ("PriorityBroadcastPolicyManager", Pick::Priority, Reach::Anywhere),
    ("RejectAllPolicyManager", Pick::Reject, Reach::Home),
    ("UniformBroadcastPolicyManager", Pick::Uniform, Reach::Anywhere),
    ("WeightedHomePolicyManager", Pick::Weighted, Reach::Home),
    ("WeightedLocalityPolicyManager", Pick::Locality, Reach::Anywhere),
];

#[derive(Debug, PartialEq)]
pub struct Route {
    /// The Router's name for the queue.
    pub name: String,
    /// Globs. With none, the route takes every job.
    pub queues: Vec<String>,
    pub action: Action,
}

#[derive(Debug, PartialEq)]
pub enum Action {
    Evenly,
    HashQueue,
    Weighted(Vec<(MemberName, f64)>),
    Priority(Vec<MemberName>),
    Reject,
}

/// The routes, the most specific first.
pub fn routes(mut policies: Vec<Policy>, members: &[Member], findings: &mut Findings) -> Vec<Route> {
    let Findings { notes, unreadable } = findings;
    policies.sort_by_key(|it| (it.queue == OTHERS, Reverse(it.queue.matches('.').count()), it.queue.clone()));
    policies.dedup_by(|one, other| one.queue == other.queue);
    let (mut routes, mut spreading) = (Vec::<Route>::new(), Vec::new());
    for policy in &policies {
        let mut note = |text: &str| notes.push(format!("The policy of {:?} {text}.", policy.queue));
        let known = MANAGERS.iter().find(|(class, ..)| policy.manager.strip_prefix(PACKAGE) == Some(class));
        let Some(&(_, pick, reach)) = known else {
            unreadable.push(format!(
                "The policy of {:?} is a {}, which is not one of Hadoop's.",
                policy.queue, policy.manager
            ));
            continue;
        };
        let action = match action(policy, pick, members, &mut note) {
            Ok(action) => action,
            Err(error) => {
                unreadable.push(format!("The weights in the policy of {:?} cannot be read ({error}).", policy.queue));
                continue;
            }
        };
        if let Some(earlier) = routes.iter().find(|earlier| is_short_for(&policy.queue, &earlier.name)) {
            note(&format!("yields to that of {:?}, since a route takes every spelling of its queue", earlier.name));
        }
        spreading.extend((reach == Reach::Anywhere).then(|| format!("{:?}", policy.queue)));
        routes.push(Route { name: policy.queue.clone(), queues: globs(&policy.queue), action });
    }
    if !spreading.is_empty() {
        let queues = spreading.join(", ");
        notes.push(format!("The policies of {queues} let a job use several clusters. Heddle keeps each job on one."));
    }
    if routes.iter().all(|route| route.name != OTHERS) {
        notes.push(
            "There is no route for the other queues, which the Router may have in its yarn-site.xml. Their jobs go to \
             the cluster with the most room."
                .to_owned(),
        );
    }
    routes
}

fn action(policy: &Policy, pick: Pick, members: &[Member], note: &mut impl FnMut(&str)) -> Result<Action, Malformed> {
    let weights = match pick {
        Pick::Uniform => return Ok(Action::Evenly),
        Pick::Reject => return Ok(Action::Reject),
        Pick::Hash => {
            note("still keeps a queue on one cluster, but perhaps on another than before");
            return Ok(Action::HashQueue);
        }
        Pick::Weighted | Pick::Locality | Pick::Priority => policy.weights()?,
    };
    let mut shares = Vec::new();
    // The Router never picks a cluster with no weight, where Heddle would pick it last.
    for (id, weight) in weights.into_iter().filter(|(_, weight)| *weight > 0.0) {
        match members.iter().find(|member| member.id == id) {
            Some(member) => shares.push((member.name.clone(), weight)),
            None => note(&format!("loses {id:?}, which is no member")),
        }
    }
    shares.sort_by(|(one, _), (other, _)| one.cmp(other));
    shares.dedup_by(|(one, _), (other, _)| one == other);
    if shares.is_empty() {
        note("gives no member a weight, so its jobs are refused, as by the Router");
        return Ok(Action::Reject);
    }
    if pick == Pick::Priority {
        shares.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        return Ok(Action::Priority(shares.into_iter().map(|(name, _)| name).collect()));
    }
    if pick == Pick::Locality {
        note("goes by weight even if a master asks for a host; policy = \"locality\" would follow the host");
    }
    let scale = (shares.iter().map(|(_, weight)| *weight).fold(0.0, f64::max) / 1e5).max(1.0);
    Ok(Action::Weighted(shares.into_iter().map(|(name, weight)| (name, weight / scale)).collect()))
}

fn globs(queue: &str) -> Vec<String> {
    match queue {
        OTHERS => Vec::new(),
        // The Router takes a job that names no queue for one of `default`.
        "default" => vec![queue.to_owned(), String::new()],
        _ => vec![globset::escape(&queue.replace('\\', r"\\"))],
    }
}
