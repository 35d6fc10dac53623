//! Queues. Members name them differently, so each member's own tree says what a name means there.

use bytes::Bytes;

use super::{RpcResult, finish, merged};
use crate::federation::fan_out::{Kind, Parts};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::join::Part;
use crate::merge::rpc::{self as merge, QueuePart};
use crate::model::{Absence, Caller, Exception, Failure, Outcome, Resource};
use crate::wire::proto::yarn::{Queue, QueueQuery};
use crate::wire::proto::{self, Malformed, Method, QueueTree};
use crate::wire::rest::{Request, Shape, resource};

/// A member's tree, and the applications in what it takes the wanted queue to be.
type Described = (QueuePart, Vec<Part<Bytes>>);

impl Scope<'_> {
    pub async fn queue(self, caller: &Caller, request: &Bytes) -> RpcResult {
        let query: QueueQuery = proto::decode(request)?;
        let scope = match query.cluster() {
            "" => self,
            name => self.named(name).map_err(|message| Error::refused(Exception::new(Exception::YARN, message)))?,
        };
        let outcomes = scope.fan_out(|member| scope.describe(member, caller, &query)).await;
        let Answer { value: Parts { members, values }, home, missing } = outcomes.settle(Kind::Total)?;
        let (parts, mut lists): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let Some(path) = merge::queue_path(&parts, query.name()) else {
            // "No such queue" needs the word of every member.
            return match missing.has_outage() {
                true => Err(Error::Unavailable(Answer {
                    value: format!("the queue may be on a cluster that is missing: {missing}"),
                    home,
                    missing,
                })),
                false => Ok(Answer { value: Bytes::new(), home, missing }),
            };
        };
        for (part, list) in parts.iter().zip(&mut lists) {
            if part.root.find(query.name()).is_none_or(|found| found.path != path) {
                list.clear();
            }
        }
        let apps = scope.join_reports(&members, &lists, usize::MAX).await;
        finish(Answer { value: apps.and_then(|apps| merge::queue(&parts, &query, apps)), home, missing })
    }

    pub async fn queue_acls(&self, caller: &Caller) -> RpcResult {
        merged(self.fan_out(|member| self.acls_by_path(member, caller)).await, Kind::Total, merge::queue_acls)
    }

    async fn acls_by_path(&self, member: &Member, caller: &Caller) -> Outcome<Bytes, Exception> {
        let acls = self.ask(member, caller, Method::QueueAcls, &Bytes::new()).await;
        if matches!(acls, Outcome::Answered(_))
            && member.dialect(self.arrived).await.is_ok_and(|dialect| !dialect.takes_paths())
            && let Outcome::Answered(tree) = self.tree(member, caller).await
        {
            return acls.read(|acls| merge::acls_by_path(&acls, &tree));
        }
        acls
    }

    /// None, if the member does not say.
    pub(super) async fn queue_paths(&self, member: &Member, caller: &Caller) -> Vec<String> {
        match self.tree(member, caller).await {
            Outcome::Answered(root) => root.all().into_iter().map(|tree| tree.path.clone()).collect(),
            _ => Vec::new(),
        }
    }

    async fn tree(&self, member: &Member, caller: &Caller) -> Outcome<QueueTree, Exception> {
        let reply = self.ask(member, caller, Method::Queue, &QueueTree::request()).await;
        reply.read(|reply| QueueTree::read(&reply)?.ok_or_else(|| Malformed::new("it has no root queue")))
    }

    async fn describe(&self, member: &Member, caller: &Caller, query: &QueueQuery) -> Outcome<Described, Exception> {
        let root = match self.tree(member, caller).await {
            Outcome::Answered(root) => root,
            Outcome::NotHere(thrown) | Outcome::Refused(thrown) => return Outcome::Refused(thrown),
            Outcome::Failed(failure) => return failure.into(),
        };
        let (total, apps) =
            tokio::join!(self.total_size(member, caller, &root), self.queued(member, caller, &root, query));
        match total {
            Ok(total) => apps.map(|apps| (QueuePart { root, total }, apps)),
            Err(failure) => failure.into(),
        }
    }

    async fn queued(
        &self,
        member: &Member,
        caller: &Caller,
        root: &QueueTree,
        query: &QueueQuery,
    ) -> Outcome<Vec<Part<Bytes>>, Exception> {
        let Some(found) = root.find(query.name()).filter(|_| query.with_apps()) else {
            return Outcome::Answered(Vec::new());
        };
        let name = member.dialect(self.arrived).await.unwrap_or_default().spell_queue(&found.path).to_owned();
        let request = proto::encode(&QueueQuery { name: Some(name), with_apps: Some(true), ..QueueQuery::default() });
        self.ask(member, caller, Method::Queue, &request).await.read(|reply| {
            let queue: Queue = proto::decode(&proto::item(&reply)?.unwrap_or_default())?;
            merge::application_parts(queue.apps, |_| true)
        })
    }

    /// The member's weight in a merged share. Where its tree does not say, only REST does.
    async fn total_size(&self, member: &Member, caller: &Caller, root: &QueueTree) -> Result<Resource, Failure> {
        if let Some(total) = root.effective_max().or_else(|| (self.members().len() == 1).then(Resource::default)) {
            return Ok(total);
        }
        let size = |document: Bytes| Shape::METRICS.open(&document).map(|metrics| resource::cluster_size(&metrics));
        match member.read(&Request::api(caller, &["metrics"]), self.arrived).await.read(size) {
            Outcome::Answered(total) => Ok(total),
            Outcome::Failed(failure) => Err(failure),
            Outcome::NotHere(reply) | Outcome::Refused(reply) => Err(Failure::maybe_sent(
                Absence::Error,
                format_args!("it refuses to show its metrics with {}", reply.status),
            )),
        }
    }
}
