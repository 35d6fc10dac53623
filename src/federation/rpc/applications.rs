use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Exception};
use heddle_runtime::work;
use yarn_api::ApplicationId;
use yarn_api::proto::yarn::{ApplicationIdProto, ApplicationReportHead, GetApplicationsRequestProto, List};
use yarn_api::proto::{self, Fields, Malformed, Method};
use yarn_api::queue::{QueueFilter, is_path};

use super::{RpcResult, finish};
use crate::federation::fan_out::Kind;
use crate::federation::locate::Found;
use crate::federation::queue_names::ambiguous;
use crate::federation::{Answer, Scope};
use crate::member::Member;
use crate::merge::join::{self, Part};
use crate::merge::rpc as merge;
use crate::model::Outcome;

impl Scope<'_> {
    pub async fn applications(&self, caller: &Caller, request: &Bytes) -> RpcResult {
        let filter: GetApplicationsRequestProto = proto::decode(request)?;
        // Hadoop's client sends the greatest value if it has no limit.
        let limit = filter.limit.filter(|limit| *limit < i64::MAX).map(|limit| limit.try_into().unwrap_or_default());
        let outcomes = self.fan_out(|member| self.list_reports(member, caller, request, &filter)).await;
        let Answer { value: parts, home, missing } = outcomes.check_missing(Kind::Applications)?;
        let items = self.join_reports(&parts.members, &parts.values, limit).await;
        finish(Answer { value: items.map(|items| proto::encode(&List { items })), home, missing })
    }

    /// Asks for more than the client did, where the member would leave out something that is wanted. Under a limit it
    /// would give any applications, not its newest.
    async fn list_reports(
        &self,
        member: &Member,
        caller: &Caller,
        request: &Bytes,
        filter: &GetApplicationsRequestProto,
    ) -> Outcome<Vec<Part<Bytes>>, Exception> {
        let dialect = match member.dialect(self.arrived).await {
            Ok(dialect) => dialect,
            Err(failure) => return failure.into(),
        };
        // Hadoop 2 ignores this filter.
        let name = filter.name.as_ref();
        let (mut queues, mut spelled) = (None, GetApplicationsRequestProto::default());
        if filter.queues.iter().any(|queue| !(is_path(queue) && dialect.filters_by_queue())) {
            let tree = self.queue_paths(member, caller).await;
            let translated = match dialect.filters_by_queue() {
                true => tree.paths_of(&filter.queues).map(|paths| spelled.queues = paths),
                false => tree.filter(&filter.queues).map(|filter| queues = Some(filter)),
            };
            if let Err(error) = translated {
                return Outcome::Refused(ambiguous(error));
            }
        }
        let left_to_us = GetApplicationsRequestProto {
            queues: if queues.is_none() { Vec::new() } else { filter.queues.clone() },
            limit: filter.limit,
            ..GetApplicationsRequestProto::default()
        };
        let request = Fields::read(request)
            .and_then(|fields| fields.without(&left_to_us)?.with(&spelled))
            .map_or_else(|_| request.clone(), Fields::into_bytes);
        let admits = |head: &ApplicationReportHead| {
            let in_queue = |queue: &QueueFilter| {
                queue.admits(&String::from_utf8_lossy(head.queue()), head.yarn_application_state().has_ended())
            };
            name.is_none_or(|name| name.as_bytes() == head.name()) && queues.as_ref().is_none_or(in_queue)
        };
        let reply = self.ask(member, caller, Method::GetApplications, &request).await;
        reply.read(|reply| {
            let reports = proto::items(&reply)?;
            work::over_items(reports.len(), || merge::application_parts(reports, admits))
        })
    }

    /// The applications that the members' `lists` make, or the newest `limit` of them.
    pub(super) async fn join_reports(
        &self,
        members: &[&Arc<Member>],
        lists: &[Vec<Part<Bytes>>],
        limit: Option<usize>,
    ) -> Result<Vec<Bytes>, Malformed> {
        let count = lists.iter().map(Vec::len).sum();
        let merge = |rules: &join::Rules| work::over_items(count, || merge::applications(lists, rules, limit));
        self.join_applications(members, merge).await
    }

    pub async fn application_report(&self, caller: &Caller, id: ApplicationId) -> RpcResult {
        self.whole_report(id, |member| self.read_role(member, caller, id), merge::application_with_parts).await
    }

    /// Passes a read of an application's attempts or containers on to its home.
    pub async fn ask_home(&self, caller: &Caller, id: ApplicationId, method: Method, request: &Bytes) -> RpcResult {
        let (home, _) = self.locate(id, |member| self.read_role(member, caller, id)).await?;
        self.answer_from_home(id, home, self.ask(home, caller, method, request).await.not_here_if(is_not_found))
    }

    pub(in crate::federation) async fn read_role(
        &self,
        member: &Member,
        caller: &Caller,
        id: ApplicationId,
    ) -> Outcome<Found<Bytes>, Exception> {
        let reply =
            self.ask(member, caller, Method::GetApplicationReport, &proto::one(&ApplicationIdProto::from(id))).await;
        reply.not_here_if(is_not_found).read(|reply| {
            let report = proto::item(&reply)?.ok_or_else(|| Malformed::new("the reply holds no report"))?;
            Ok::<_, Malformed>(Found { role: merge::role(&proto::decode(&report)?), report: reply })
        })
    }
}

pub(super) fn is_not_found(exception: &Exception) -> bool {
    exception.class == Exception::APPLICATION_NOT_FOUND
}
