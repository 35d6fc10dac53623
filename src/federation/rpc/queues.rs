//! Queues. Members name them differently, so each member's own tree says what a name means there.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::join_all;
use hadoop_common::{Caller, Exception};
use heddle_runtime::work;
use yarn_api::proto::yarn::{AppState, GetApplicationsRequestProto, GetQueueInfoRequestProto, QueueInfoProto};
use yarn_api::proto::{self, Malformed, Method, QueueInfoTree};
use yarn_api::queue::{QueueTree, UnknownOrAmbiguous, leaf};
use yarn_api::rest::{Request, Shape};

use super::{RpcResult, finish, merged};
use crate::federation::fan_out::{Kind, Parts};
use crate::federation::queue_names::ambiguous;
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::join::Part;
use crate::merge::rest::scheduler::{self, QueueUsers};
use crate::merge::rpc as merge;
use crate::merge::rpc::QueuePart;
use crate::model::Outcome;

/// A member's tree, and the applications in what it takes the wanted queue to be.
type Described = (QueuePart, Vec<Part<Bytes>>);

impl Scope<'_> {
    pub async fn queue(self, caller: &Caller, request: &Bytes) -> RpcResult {
        let query: GetQueueInfoRequestProto = proto::decode(request)?;
        let scope = match query.sub_cluster_id() {
            "" => self,
            name => self.named(name).map_err(|message| Error::refused(Exception::new(Exception::YARN, message)))?,
        };
        let describe = scope.fan_out(|member| scope.describe(member, caller, &query));
        let (outcomes, scheduler) = tokio::join!(describe, scope.merged_scheduler(caller));
        let Answer { value: Parts { members, values }, home, missing } = outcomes.check_missing(Kind::Total)?;
        let (mut parts, lists): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        let trees: Vec<_> = parts.iter().map(|part| part.root.paths()).collect();
        let path = match QueueTree::resolve_in_all(&trees, query.queue_name()) {
            Ok(path) => path,
            Err(UnknownOrAmbiguous::Ambiguous(error)) => return Err(Error::refused(ambiguous(error))),
            // "No such queue" needs the word of every member.
            Err(UnknownOrAmbiguous::Unknown) if missing.has_outage() => {
                let value = format!("the queue may be on a cluster that is missing: {missing}");
                return Err(Error::Unavailable(Answer { value, home, missing }));
            }
            Err(UnknownOrAmbiguous::Unknown) => return Ok(Answer { value: Bytes::new(), home, missing }),
        };
        let scheduler = scheduler?;
        scope.name_active_users(&members, &mut parts, caller, path, query.include_child_queues()).await;
        let apps = scope.join_reports(&members, &lists, None).await;
        let _permit = scope.merge_permit(caller, scheduler.len()).await?;
        let value = work::over_bytes(scheduler.len(), || {
            let scheduler = Shape::SCHEDULER.open_folded(&scheduler).unwrap_or_default();
            merge::queue(&parts, &scheduler, path, &query, apps?)
        });
        finish(Answer { value, home, missing })
    }

    /// The document that REST gives, for its shares. It is empty for one member, whose own shares are right.
    async fn merged_scheduler(&self, caller: &Caller) -> Result<Bytes, Error<Exception>> {
        if self.members().len() == 1 {
            return Ok(Bytes::new());
        }
        match self.read_scheduler(&Request::api(caller, &["scheduler"])).await {
            Ok(answer) => Ok(answer.value.body.to_bytes()),
            Err(Error::Unavailable(cause)) => Err(Error::Unavailable(cause)),
            // They will never say. The queues are still worth showing.
            Err(_) => Ok(Bytes::new()),
        }
    }

    pub async fn queue_acls(&self, caller: &Caller) -> RpcResult {
        merged(self.fan_out(|member| self.acls_by_path(member, caller)).await, Kind::Total, merge::queue_acls)
    }

    async fn acls_by_path(&self, member: &Member, caller: &Caller) -> Outcome<Bytes, Exception> {
        let acls = self.ask(member, caller, Method::GetQueueUserAcls, &Bytes::new()).await;
        if matches!(&acls, Outcome::Answered(acls) if merge::has_short_names(acls))
            && let Outcome::Answered(tree) = self.tree(member, caller).await
        {
            return acls.read(|acls| merge::acls_by_path(&acls, &tree));
        }
        acls
    }

    /// Empty if the member does not say.
    pub(super) async fn queue_paths(&self, member: &Member, caller: &Caller) -> QueueTree {
        match self.tree(member, caller).await {
            Outcome::Answered(root) => root.paths(),
            _ => QueueTree::default(),
        }
    }

    async fn tree(&self, member: &Member, caller: &Caller) -> Outcome<QueueInfoTree, Exception> {
        let reply = self.ask(member, caller, Method::GetQueueInfo, &QueueInfoTree::request()).await;
        reply.read(|reply| QueueInfoTree::read(&reply)?.ok_or_else(|| Malformed::new("it has no root queue")))
    }

    async fn describe(
        &self,
        member: &Member,
        caller: &Caller,
        query: &GetQueueInfoRequestProto,
    ) -> Outcome<Described, Exception> {
        let root = match self.tree(member, caller).await {
            Outcome::Answered(root) => root,
            Outcome::NotHere(exception) | Outcome::Refused(exception) => return Outcome::Refused(exception),
            Outcome::Failed(failure) => return failure.into(),
        };
        let apps = self.queued(member, caller, &root, query).await;
        apps.map(|apps| (QueuePart { root, active_users: QueueUsers::new() }, apps))
    }

    async fn queued(
        &self,
        member: &Member,
        caller: &Caller,
        root: &QueueInfoTree,
        query: &GetQueueInfoRequestProto,
    ) -> Outcome<Vec<Part<Bytes>>, Exception> {
        let paths = root.paths();
        let Some((path, _)) = paths.resolve(query.queue_name()).ok().filter(|_| query.include_applications()) else {
            return Outcome::Answered(Vec::new());
        };
        let ask = async |name: &str| {
            let query = GetQueueInfoRequestProto {
                queue_name: Some(name.to_owned()),
                include_applications: Some(true),
                ..GetQueueInfoRequestProto::default()
            };
            self.ask(member, caller, Method::GetQueueInfo, &proto::encode(&query))
                .await
                .read(|reply| proto::item(&reply))
        };
        let described = match ask(path).await {
            // An RM that does not know the path has each short name only once.
            Outcome::Answered(None) => ask(leaf(path)).await,
            described => described,
        };
        described.read(|queue| {
            let queue: QueueInfoProto = proto::decode(&queue.unwrap_or_default())?;
            merge::application_parts(queue.applications, |_| true)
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
            let request = proto::encode(&GetApplicationsRequestProto {
                application_states: states,
                ..GetApplicationsRequestProto::default()
            });
            match self.ask(member, caller, Method::GetApplications, &request).await {
                Outcome::Answered(reply) => work::over_bytes(reply.len(), || merge::owners_by_queue(&reply).ok()),
                _ => None,
            }
        } else {
            self.read_queues(member, caller, scheduler::active_users).await
        };
        part.active_users = users.unwrap_or_default();
    }
}
