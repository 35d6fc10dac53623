//! One member's queues over RPC. Members name them differently, so each one's own tree says what a name means there.

use bytes::Bytes;
use hadoop_common::Exception;
use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::proto::yarn::{GetApplicationsRequestProto, GetQueueInfoRequestProto, QueueInfoProto};
use yarn_api::proto::{self, Malformed, Method, QueueInfoTree};
use yarn_api::queue::{QueueTree, leaf};
use yarn_api::{App, AppQuery, AppState};

use super::{Rpc, decode_all};
use crate::member::Member;
use crate::merge::apps::AppList;
use crate::merge::rest::scheduler::{self, QueueUsers};
use crate::merge::rpc::{self as merge, QueuePart};
use crate::model::Outcome;
use crate::protocol::Protocol;

impl Rpc {
    /// The member's whole tree, and the applications in what it takes the wanted queue to be.
    pub async fn queue(
        &self,
        member: &Member,
        query: &GetQueueInfoRequestProto,
        arrived: Instant,
    ) -> Outcome<(QueuePart, AppList), Exception> {
        let root = self.root_queue(member, arrived).await;
        let tree = root.answer().filter(|_| query.include_applications()).map(QueueInfoTree::paths).unwrap_or_default();
        let apps = match tree.resolve(query.queue_name()) {
            Ok((path, ())) => self.applications_in(member, path, arrived).await,
            Err(_) => Outcome::Answered(AppList::default()),
        };
        root.and_then(|root| {
            apps.map(|apps| {
                (QueuePart { root, active_users: QueueUsers::new(), unmanaged_parts: <_>::default() }, apps)
            })
        })
    }

    /// For a call to `getQueueUserAcls`. The answer names each queue by its path.
    pub async fn queue_acls(&self, member: &Member, arrived: Instant) -> Outcome<Bytes, Exception> {
        let acls = self.read(member, arrived).await;
        if acls.answer().is_some_and(merge::has_short_names)
            && let Outcome::Answered(root) = self.root_queue(member, arrived).await
        {
            return acls.read(|acls| merge::acls_by_path(&acls, &root));
        }
        acls
    }

    /// A queue's description has only their number. They are none if the member does not say.
    pub async fn active_users(&self, member: &Member, root: &QueueInfoTree, arrived: Instant) -> QueueUsers {
        if !root.is_fair() {
            return member.read_queues(&self.caller, arrived, scheduler::active_users).await.unwrap_or_default();
        }
        // The Fair Scheduler names none. They are among the owners of its live applications.
        let application_states = [AppState::Accepted, AppState::Running].map(Into::into).into();
        let request = proto::encode(&GetApplicationsRequestProto { application_states, ..Default::default() });
        let call = Self::new(&self.caller, Method::GetApplications, request);
        let live = call.applications(member, &AppQuery::default(), arrived).await.into_answer().unwrap_or_default();
        let mut owners = QueueUsers::new();
        work::over_items(live.records.len(), || {
            for App { queue, user, .. } in live.records.iter().map(|record| &record.facts) {
                owners.entry(queue.to_string()).or_default().insert(user.to_string());
            }
        });
        owners
    }

    /// Empty if the member does not say.
    pub(super) async fn queue_tree(&self, member: &Member, arrived: Instant) -> QueueTree {
        self.root_queue(member, arrived).await.answer().map(QueueInfoTree::paths).unwrap_or_default()
    }

    async fn root_queue(&self, member: &Member, arrived: Instant) -> Outcome<QueueInfoTree, Exception> {
        let reply = member.rpc_read(&self.caller, Method::GetQueueInfo, QueueInfoTree::request(), arrived).await;
        reply.read(|reply| QueueInfoTree::read(&reply)?.ok_or_else(|| Malformed::new("it has no root queue")))
    }

    async fn applications_in(&self, member: &Member, path: &str, arrived: Instant) -> Outcome<AppList, Exception> {
        let ask = async |name: &str| {
            let (queue_name, include_applications) = (Some(name.to_owned()), Some(true));
            let request =
                proto::encode(&GetQueueInfoRequestProto { queue_name, include_applications, ..Default::default() });
            let reply = member.rpc_read(&self.caller, Method::GetQueueInfo, request, arrived).await;
            reply.read(|reply| proto::item(&reply))
        };
        let queue = match ask(path).await {
            // An RM that does not know the path has each short name only once.
            Outcome::Answered(None) => ask(leaf(path)).await,
            queue => queue,
        };
        let decode = |queue: Bytes| {
            decode_all(proto::decode::<QueueInfoProto>(&queue)?.applications, |it| super::decode_listed(member, it))
        };
        queue.read(|queue| decode(queue.unwrap_or_default())).map(AppList::of)
    }
}
