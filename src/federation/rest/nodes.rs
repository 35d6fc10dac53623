use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::{Endpoint, Merged, RestResult, is_not_found};
use crate::federation::answer::from_member;
use crate::federation::fan_out::Kind;
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::rest as merge;
use crate::model::{Caller, Outcome};
use crate::wire::rest::{List, Node, Reply, Request};
use crate::work;

impl Scope<'_> {
    pub async fn read_nodes(&self, request: &Request) -> RestResult {
        let parts = self.fan_out(|member| member.nodes(request, self.arrived)).await.settle(Kind::Total)?;
        Ok(parts.map(|parts| {
            let lists: Vec<_> = parts.values.iter().map(Arc::as_ref).collect();
            Reply::ok(work::over_items(lists.iter().map(|list| list.iter().len()).sum(), || merge::nodes(&lists)))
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

    /// Nodes move between members, so homes are not remembered. The search ends at the first that has it alive.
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
        let mut heard = Vec::new();
        while let Some((member, outcome)) = asking.next().await {
            if matches!(&outcome, Outcome::Answered(report) if report.iter().all(|node| !node.gone)) {
                return from_member(member.name(), outcome.map(|report| (member, report)));
            }
            heard.push((member, outcome));
        }
        let Answer { value: mut parts, missing, .. } = self.outcomes(heard).settle(Kind::Single)?;
        let truest = merge::truest_node(parts.values.iter()).unwrap_or_default();
        let home = parts.members[truest];
        Ok(Answer { value: (home, parts.values.swap_remove(truest)), home: Some(home.name().clone()), missing })
    }
}
