//! Queues. Members name them differently, so each member's own tree says what a name means there.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::join_all;

use super::{RpcResult, finish, merged};
use crate::federation::fan_out::{Kind, Parts};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::join::Part;
use crate::merge::rest::scheduler::{self, QueueUsers};
use crate::merge::rpc::{self as merge, QueuePart};
use crate::model::{Absence, Caller, Exception, Failure, Outcome, Resource};
use crate::wire::proto::yarn::{AppFilter, AppState, Queue, QueueQuery};
use crate::wire::proto::{self, Malformed, Method, QueueTree};
use crate::wire::rest::{Request, Shape, resource};
use crate::work;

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
        let (mut parts, mut lists): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let Some(path) = merge::queue_path(&parts, query.name()).map(str::to_owned) else {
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
        scope.name_active_users(&members, &mut parts, caller, &path, query.with_children()).await;
        let apps = scope.join_reports(&members, &lists, None).await;
        finish(Answer { value: apps.and_then(|apps| merge::queue(&parts, &query, apps)), home, missing })
    }

    pub async fn queue_acls(&self, caller: &Caller) -> RpcResult {
        merged(self.fan_out(|member| self.acls_by_path(member, caller)).await, Kind::Total, merge::queue_acls)
    }

    async fn acls_by_path(&self, member: &Member, caller: &Caller) -> Outcome<Bytes, Exception> {
        let acls = self.ask(member, caller, Method::QueueAcls, &Bytes::new()).await;
        if matches!(&acls, Outcome::Answered(acls) if merge::has_short_names(acls))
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
            Ok(total) => apps.map(|apps| (QueuePart { root, total, active_users: QueueUsers::new() }, apps)),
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
        let ask = async |name: &str| {
            let query = QueueQuery { name: Some(name.to_owned()), with_apps: Some(true), ..QueueQuery::default() };
            self.ask(member, caller, Method::Queue, &proto::encode(&query)).await.read(|reply| proto::item(&reply))
        };
        let described = match ask(&found.path).await {
            // An RM that does not know the path has each short name only once.
            Outcome::Answered(None) => ask(found.queue.name()).await,
            described => described,
        };
        described.read(|queue| {
            let queue: Queue = proto::decode(&queue.unwrap_or_default())?;
            merge::application_parts(queue.apps, |_| true)
        })
    }

    /// RPC gives only the number of a queue's active users. Where two members have some, it takes their names to count
    /// each once.
    async fn name_active_users(
        &self,
        members: &[&Arc<Member>],
        parts: &mut [QueuePart],
        caller: &Caller,
        path: &str,
        with_children: bool,
    ) {
        let needed = merge::parts_that_may_share_users(parts, path, with_children);
        let asking = members.iter().zip(parts).zip(needed).filter(|(_, needed)| *needed);
        let asking: Vec<_> =
            asking.map(|((member, part), _)| self.name_active_users_of(member, part, caller)).collect();
        join_all(asking).await;
    }

    async fn name_active_users_of(&self, member: &Member, part: &mut QueuePart, caller: &Caller) {
        let users = if part.root.is_fair() {
            // The Fair Scheduler names none. They are among the owners of its live applications.
            let states = [AppState::Accepted, AppState::Running].map(Into::into).into();
            let request = proto::encode(&AppFilter { states, ..AppFilter::default() });
            match self.ask(member, caller, Method::Applications, &request).await {
                Outcome::Answered(reply) => work::over_bytes(reply.len(), || merge::owners_by_queue(&reply).ok()),
                _ => None,
            }
        } else {
            self.read_queues(member, caller, scheduler::active_users).await
        };
        part.active_users = users.unwrap_or_default();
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
