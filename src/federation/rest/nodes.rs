use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hadoop_common::Caller;
use heddle_runtime::work;
use tokio::time::{Instant, timeout_at};
use yarn_api::rest::{List, Node, Reply, Request};

use super::{Endpoint, Merged, RestResult, is_not_found};
use crate::federation::answer::from_member;
use crate::federation::fan_out::Kind;
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::rest as merge;
use crate::model::Outcome;

/// How long one member's report of a live node waits for a later one from another.
const LATER_REPORT_WAIT: Duration = Duration::from_millis(250);

impl Scope<'_> {
    /// A member's report may be outdated by another's that is in some other state, so the filter is applied here.
    pub async fn read_nodes(&self, request: &Request) -> RestResult {
        // The members refuse a state that is unknown, in their own words.
        let states = request.query.get("states").filter(|_| self.members().len() > 1);
        let states: Option<BTreeSet<_>> = states.and_then(|states| states.split(',').map(Node::state_named).collect());
        let mut request = request.clone();
        if states.is_some() {
            request.query.remove("states");
        }
        let parts = self.fan_out(|member| member.nodes(&request, self.arrived)).await.check_missing(Kind::Total)?;
        Ok(parts.map(|parts| {
            let lists: Vec<_> = parts.values.iter().map(Arc::as_ref).collect();
            let count = lists.iter().map(|list| list.iter().len()).sum();
            Reply::ok(work::over_items(count, || merge::nodes(&lists, states.as_ref())))
        }))
    }

    pub async fn read_node(&self, request: &Request, id: &str) -> RestResult {
        Ok(self.locate_node(&request.caller, id).await?.map(|(_, report)| Reply::ok(report.document().clone())))
    }

    pub async fn read_node_labels(&self, request: &Request, id: &str) -> RestResult {
        match self.locate_node(&request.caller, id).await {
            Ok(Answer { value: (home, _), .. }) => {
                let route = Merged::LABELS.route();
                from_member(
                    home.name(),
                    self.fetch(home, request, route).await.read(|document| route.translate(&document)),
                )
            }
            // A host may have labels before any node has registered from it.
            Err(Error::Refused(_)) => self.read_merged(request, Merged::LABELS).await,
            Err(error) => Err(error),
        }
    }

    /// Sends a GET that writes to a node's home.
    pub async fn trigger_node(&self, request: &Request, id: &str, route: Endpoint) -> RestResult {
        if self.members().len() == 1 {
            return self.trigger_cluster(request, route).await;
        }
        let (home, _) = self.locate_node(&request.caller, id).await?.value;
        from_member(home.name(), self.trigger(home, request, route).await)
    }

    /// Nodes move between members, so homes are not remembered. A frozen member delays only the nodes that no other
    /// has alive.
    pub(in crate::federation) async fn locate_node(
        &self,
        caller: &Caller,
        id: &str,
    ) -> Result<Answer<(&Arc<Member>, List<Node>)>, Error<Reply>> {
        let request = &Request::api(caller, &["nodes", id]);
        let mut asking = FuturesUnordered::new();
        for member in self.members() {
            asking.push(async move {
                (
                    member,
                    member.read(request, self.arrived).await.not_here_if(is_not_found).read(List::<Node>::scan_one),
                )
            });
        }
        let (mut heard, mut deadline) = (Vec::new(), None);
        while let Some((member, outcome)) = match deadline {
            Some(deadline) => timeout_at(deadline, asking.next()).await.unwrap_or_default(),
            None => asking.next().await,
        } {
            if matches!(&outcome, Outcome::Answered(report) if report.iter().all(|node| !node.gone)) {
                deadline.get_or_insert_with(|| Instant::now() + LATER_REPORT_WAIT);
            }
            heard.push((member, outcome));
        }
        // A live node needs no word from those that failed.
        heard.retain(|(_, outcome)| deadline.is_none() || matches!(outcome, Outcome::Answered(_)));
        let Answer { value: mut parts, missing, .. } = self.outcomes(heard).check_missing(Kind::Single)?;
        let reports = parts.values.iter().filter_map(|report| report.iter().next()).enumerate();
        let truest = merge::truest_node(reports).map_or(0, |(member, _)| member);
        let home = parts.members[truest];
        Ok(Answer { value: (home, parts.values.swap_remove(truest)), home: Some(home.name().clone()), missing })
    }

    /// An RM takes labels for a node that it lacks without a word, so only its list of nodes can tell a home. A name
    /// with no port, or port 0, stands for a whole host.
    pub(super) async fn node_homes(&self, caller: &Caller, names: &[&str]) -> Result<Vec<&Arc<Member>>, Error<Reply>> {
        const WAY_OUT: &str = "put /clusters/NAME before the path to name one";
        if let [member] = self.members() {
            return Ok(vec![member; names.len()]);
        }
        let request = Request::api(caller, &["nodes"]).serving_write();
        let Answer { value: parts, missing, .. } =
            self.fan_out(|member| member.nodes(&request, self.arrived)).await.check_missing(Kind::Single)?;
        let lists: Vec<_> = parts.values.iter().map(Arc::as_ref).collect();
        let mut by_name = HashMap::<&str, Vec<_>>::new();
        for (member, _, node) in merge::current_nodes(&lists) {
            // A node that has moved is listed as gone by its old home, and its new home may be the one that is missing.
            if !(node.gone && missing.has_outage()) {
                for name in [&*node.id, node.id.rsplit_once(':').map_or(&*node.id, |(host, _)| host)] {
                    by_name.entry(name).or_default().push((member, node));
                }
            }
        }
        let home = |name: &&str| {
            let reports = by_name.get(name.strip_suffix(":0").unwrap_or(name)).map_or(&[][..], Vec::as_slice);
            let Some((home, node)) = merge::truest_node(reports.iter().copied()) else {
                let message = format!("no cluster lists the node {name:.256}");
                return Err(match missing.has_outage() {
                    true => Error::Unavailable(Answer { value: message, home: None, missing: missing.clone() }),
                    false => Reply::not_found(format!("{message}: {WAY_OUT}")).into(),
                });
            };
            match reports.iter().find(|(member, other)| *member != home && other.id == node.id && !other.gone) {
                Some(&(other, _)) => {
                    let [one, other] = [home.min(other), home.max(other)].map(|member| parts.members[member].name());
                    let message = format!("the clusters {one} and {other} each have a node {name:.256}: {WAY_OUT}");
                    Err(Reply::bad_request(message).into())
                }
                None => Ok(parts.members[home]),
            }
        };
        names.iter().map(home).collect()
    }
}
