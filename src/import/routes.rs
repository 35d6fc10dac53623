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
    Weighted,
}

const MANAGERS: &[(&str, Pick, Reach)] = &[
    ("HashBroadcastPolicyManager", Pick::Hash, Reach::Anywhere),
    ("HomePolicyManager", Pick::Uniform, Reach::Home),
    ("PriorityBroadcastPolicyManager", Pick::Priority, Reach::Anywhere),
    ("RejectAllPolicyManager", Pick::Reject, Reach::Home),
    ("UniformBroadcastPolicyManager", Pick::Uniform, Reach::Anywhere),
    ("WeightedHomePolicyManager", Pick::Weighted, Reach::Home),
    ("WeightedLocalityPolicyManager", Pick::Locality, Reach::Weighted),
];

#[derive(Debug, PartialEq)]
pub struct Route {
    /// The Router's name for the queue.
    pub name: String,
    /// Globs. With none, the route takes every job.
    pub queues: Vec<String>,
    pub action: Action,
    pub span: Span,
}

/// The members that lend containers to the route's jobs.
#[derive(Debug, PartialEq)]
pub enum Span {
    None,
    /// Those that the route offers, which are all.
    Offered,
    Weighted(Weights),
}

type Weights = Vec<(MemberName, f64)>;

#[derive(Debug, PartialEq)]
pub enum Action {
    Evenly,
    HashQueue,
    Weighted(Weights),
    Priority(Vec<MemberName>),
    Reject,
}

/// The routes, the most specific first.
pub fn routes(mut policies: Vec<Policy>, members: &[Member], findings: &mut Findings) -> Vec<Route> {
    let Findings { notes, unreadable } = findings;
    policies.sort_by_key(|it| (it.queue == OTHERS, Reverse(it.queue.matches('.').count()), it.queue.clone()));
    policies.dedup_by(|one, other| one.queue == other.queue);
    let mut routes = Vec::<Route>::new();
    for policy @ Policy { queue, manager, .. } in &policies {
        let mut note = |text: &str| notes.push(format!("The policy of {queue:?} {text}."));
        let known = MANAGERS.iter().find(|(class, ..)| manager.strip_prefix(PACKAGE) == Some(class));
        let Some(&(_, pick, reach)) = known else {
            unreadable.push(format!("The policy of {queue:?} is a {manager}, which is not one of Hadoop's."));
            continue;
        };
        let read = action(policy, pick, members, &mut note)
            .and_then(|action| Ok((span(policy, reach, &action, members, &mut note)?, action)));
        let (span, action) = match read {
            Ok(read) => read,
            Err(error) => {
                unreadable.push(format!("The weights in the policy of {queue:?} cannot be read ({error})."));
                continue;
            }
        };
        if let Some(earlier) = routes.iter().find(|earlier| is_short_for(queue, &earlier.name)) {
            note(&format!("yields to that of {:?}, since a route takes every spelling of its queue", earlier.name));
        }
        routes.push(Route { name: queue.clone(), queues: globs(queue), action, span });
    }
    let spanning = routes.iter().filter(|route| route.span != Span::None).map(|route| format!("{:?}", route.name));
    if let queues @ [_, ..] = &Vec::from_iter(spanning)[..] {
        notes.push(format!(
            "The policies of {} let a job use several clusters, so their routes span. Its home is asked first, and the \
             others only for what waits there. The clusters must share their file systems: if they do not, or if the \
             nodes ran no AMRMProxy, remove `span` and `span_weights`.",
            queues.join(", ")
        ));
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
        Pick::Weighted | Pick::Locality | Pick::Priority => policy.weights(Policy::HOMES)?,
    };
    let mut shares = of_members(weights, members, |id| note(&format!("loses {id:?}, which is no member")));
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
    Ok(Action::Weighted(shares))
}

fn span(
    policy: &Policy,
    reach: Reach,
    action: &Action,
    members: &[Member],
    note: &mut impl FnMut(&str),
) -> Result<Span, Malformed> {
    Ok(match (reach, action) {
        (Reach::Home, _) | (_, Action::Reject) => Span::None,
        (Reach::Anywhere, Action::Evenly | Action::HashQueue) => Span::Offered,
        // A broadcast also reaches the members that get no jobs.
        (Reach::Anywhere, _) => Span::Weighted(members.iter().map(|member| (member.name.clone(), 1.0)).collect()),
        (Reach::Weighted, _) => {
            let lost = |id: &str| note(&format!("gets no containers from {id:?}, which is no member"));
            let shares = of_members(policy.weights(Policy::CONTAINERS)?, members, lost);
            if shares.is_empty() {
                note("gives no member a weight for containers, so its jobs stay at their homes");
                return Ok(Span::None);
            }
            Span::Weighted(shares)
        }
    })
}

/// By name, and no greater than the config allows.
fn of_members(weights: Vec<(String, f64)>, members: &[Member], mut lost: impl FnMut(&str)) -> Weights {
    let mut shares = Vec::new();
    // The Router never picks a cluster with no weight, where Heddle would pick it last.
    for (id, weight) in weights.into_iter().filter(|(_, weight)| *weight > 0.0) {
        match members.iter().find(|member| member.id == id) {
            Some(member) => shares.push((member.name.clone(), weight)),
            None => lost(&id),
        }
    }
    shares.sort_by(|(one, _), (other, _)| one.cmp(other));
    shares.dedup_by(|(one, _), (other, _)| one == other);
    let scale = (shares.iter().map(|(_, weight)| *weight).fold(0.0, f64::max) / 1e5).max(1.0);
    shares.into_iter().map(|(name, weight)| (name, weight / scale)).collect()
}

fn globs(queue: &str) -> Vec<String> {
    match queue {
        OTHERS => Vec::new(),
        // The Router takes a job that names no queue for one of `default`.
        "default" => vec![queue.to_owned(), String::new()],
        _ => vec![globset::escape(&queue.replace('\\', r"\\"))],
    }
}
