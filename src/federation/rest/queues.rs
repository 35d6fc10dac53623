//! The queue tree with its usage by member and by user.

use hadoop_common::{Caller, Failure, MissingReason};
use heddle_runtime::work;
use yarn_api::rest::{Query, Reply, Request};

use super::scheduler::SizedTree;
use crate::federation::fan_out::Kind;
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::rest::scheduler::{self, Holdings, QueueUsage};
use crate::model::Outcome;

impl Scope<'_> {
    pub async fn queue_usage(&self, caller: &Caller) -> Result<Answer<QueueUsage>, Error<Reply>> {
        let outcomes = self.fan_out(|member| self.tree_and_holdings(member, caller)).await;
        let bytes = outcomes.answers().map(|(tree, _)| tree.bytes()).sum();
        let _permit = self.merge_permit(caller, bytes).await?;
        work::over_bytes(bytes, || {
            let parts = outcomes.read(|(tree, holdings)| tree.open().map(|part| (part, holdings)));
            Ok(parts.check_missing(Kind::Total)?.map(|parts| {
                let named = parts.members.iter().zip(parts.values);
                scheduler::queue_usage(named.map(|(member, (part, holdings))| (member.name(), part, holdings)))
            }))
        })
    }

    /// One member's tree, without the further read that would name the users of a Fair Scheduler.
    pub(in crate::federation) async fn queues_of(&self, member: &Member, caller: &Caller) -> Option<QueueUsage> {
        let Outcome::Answered(tree) = self.sized_tree(member, &Request::api(caller, &["scheduler"])).await else {
            return None;
        };
        let (name, permit) = (member.name().clone(), self.merge_permit(caller, tree.bytes()).await.ok()?);
        let read = move || Some(scheduler::queue_usage([(&name, tree.open().ok()?, &Holdings::default())]));
        tokio::task::spawn_blocking(move || (read(), permit).0).await.ok()?.filter(|root| !root.members.is_empty())
    }

    async fn tree_and_holdings(&self, member: &Member, caller: &Caller) -> Outcome<(SizedTree, Holdings), Reply> {
        let tree = self.sized_tree(member, &Request::api(caller, &["scheduler"])).await;
        let bytes = if let Outcome::Answered(tree) = &tree { tree.bytes() } else { 0 };
        let read_kind = || tree.as_ref().read(|tree| tree.open().map(|part| scheduler::Kind::of(&part.document)));
        let kind = match self.merge_permit(caller, bytes).await {
            Ok(_permit) => work::over_bytes(bytes, read_kind),
            Err(full) => return Outcome::Failed(full.into()),
        };
        let holdings = match kind {
            Outcome::Answered(scheduler::Kind::Fair) => self.holdings(member, caller).await,
            Outcome::Answered(scheduler::Kind::Other) => {
                Failure::unsent(MissingReason::Unsupported, "its scheduler has no queues").into()
            }
            _ => Outcome::Answered(Holdings::default()),
        };
        tree.and_then(|tree| holdings.map(|holdings| (tree, holdings)))
    }

    /// The Fair Scheduler's tree names no users, but its live applications do.
    async fn holdings(&self, member: &Member, caller: &Caller) -> Outcome<Holdings, Reply> {
        let live = Query::parse("states=ACCEPTED,RUNNING&deSelects=resourceRequests");
        let listed = member.applications(&Request::api(caller, &["apps"]).with_query(live), self.arrived).await;
        listed.map(|list| {
            let mut holdings = Holdings::default();
            list.iter().enumerate().for_each(|(index, _)| holdings.add(&list.tree(index)));
            holdings
        })
    }
}
