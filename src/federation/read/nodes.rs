//! Reads of nodes. They move between members, so their homes are not remembered.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use heddle_runtime::work;
use tokio::time::{Instant, timeout_at};
use yarn_api::error::{BAD_REQUEST, NOT_FOUND, RemoteError};
use yarn_api::{Node, NodeState, Record};

use crate::federation::{Answer, Answers, Error, Outcomes, ReadKind, RequestContext, fan_out};
use crate::member::Member;
use crate::merge::MergedList;
use crate::merge::nodes::{self, Report};
use crate::model::Outcome;
use crate::protocol::Protocol;

/// How long one member's report of a live node waits for a later one from another.
const LATER_REPORT_WAIT: Duration = Duration::from_millis(250);

/// A member's report may be outdated by another's that is in some other state. So `protocol` must ask for the nodes
/// in all states, and `states` is applied here.
pub async fn list<P: Protocol>(
    context: &RequestContext,
    protocol: &P,
    mut states: Vec<NodeState>,
) -> Result<Answer<MergedList<Node>>, Error<P::Refusal>> {
    // A client may repeat a state any number of times.
    states.sort_unstable();
    states.dedup();
    let outcomes = fan_out(context, |member| protocol.nodes(member, context.arrived)).await;
    let count = outcomes.answers().map(|list| list.len()).sum();
    let lists = outcomes.check_missing(ReadKind::Total)?;
    Ok(lists.map(|lists| work::over_items(count, || nodes::merge(lists.named(), &states))))
}

/// One node's member and report. A frozen member delays only the nodes that no other has alive.
pub async fn locate<'c, R: RemoteError, Fetch: Future<Output = Outcome<Record<Node>, R>>>(
    context: &'c RequestContext,
    fetch: impl Fn(&'c Arc<Member>) -> Fetch,
) -> Result<Answer<(&'c Arc<Member>, Record<Node>)>, Error<R>> {
    let mut asking = FuturesUnordered::new();
    for member in context.members() {
        let report = fetch(member);
        asking.push(async move { (member, report.await) });
    }
    let (mut heard, mut deadline) = (Vec::new(), None);
    while let Some((member, outcome)) = match deadline {
        Some(deadline) => timeout_at(deadline, asking.next()).await.unwrap_or_default(),
        None => asking.next().await,
    } {
        if outcome.answer().is_some_and(|node| !node.facts.is_gone()) {
            deadline.get_or_insert_with(|| Instant::now() + LATER_REPORT_WAIT);
        }
        heard.push((member, outcome));
    }
    // A live node needs no answer from those that failed.
    heard.retain(|(_, outcome)| deadline.is_none() || outcome.answer().is_some());
    let Answer { value: Answers { members, mut values }, missing, .. } =
        Outcomes::new(context, heard).check_missing(ReadKind::Single)?;
    let reports = values.iter().enumerate().map(|(member, node)| Report { member, node: &node.facts });
    let best = reports.max_by_key(Report::rank).map_or(0, |report| report.member);
    Ok(Answer { value: (members[best], values.swap_remove(best)), home: Some(members[best].name().clone()), missing })
}

/// The member of each of `names`. An RM takes labels for a node that it lacks with no error, so only its list of nodes
/// can tell. A name with no port, or port 0, stands for a whole host. `hint` says how the
/// client can name a member itself.
pub async fn homes<'c, P: Protocol>(
    context: &'c RequestContext,
    protocol: &P,
    names: &[&str],
    hint: &str,
) -> Result<Vec<&'c Arc<Member>>, Error<P::Refusal>> {
    if let [member] = context.members() {
        return Ok(vec![member; names.len()]);
    }
    let outcomes = fan_out(context, |member| protocol.nodes(member, context.arrived)).await;
    let Answer { value: lists, missing, .. } = outcomes.check_missing(ReadKind::Single)?;
    let (members, merged) = (lists.members.clone(), nodes::merge(lists.named(), &[]));
    let mut by_name = HashMap::<&str, Vec<Report>>::new();
    // A node that has moved is listed as gone by its old home, and its new home may be the one that is missing.
    let is_believed = |node: &Node| !(node.is_gone() && missing.has_outage());
    for (name, Record { facts: node, .. }) in merged.iter().filter(|(_, it)| is_believed(&it.facts)) {
        let member = members.iter().position(|member| member.name() == name).unwrap_or_default();
        for name in [&node.id, node.host()] {
            by_name.entry(name).or_default().push(Report { member, node });
        }
    }
    let home = |name: &&str| {
        let reports = by_name.get(name.strip_suffix(":0").unwrap_or(name)).map_or(&[][..], Vec::as_slice);
        let Some(best) = reports.iter().max_by_key(|report| report.rank()) else {
            let message = format!("no cluster lists the node {name:.256}");
            return Err(match missing.has_outage() {
                true => Error::Unavailable(Answer { value: message, home: None, missing: missing.clone() }),
                false => Error::exception(NOT_FOUND, format!("{message}: {hint}")),
            });
        };
        match reports.iter().find(|it| it.member != best.member && it.node.id == best.node.id && !it.node.is_gone()) {
            Some(other) => {
                let (one, other) = (best.member.min(other.member), best.member.max(other.member));
                let both = format!("{} and {}", members[one].name(), members[other].name());
                Err(Error::exception(BAD_REQUEST, format!("the clusters {both} each have a node {name:.256}: {hint}")))
            }
            None => Ok(members[best.member]),
        }
    };
    names.iter().map(home).collect()
}
