//! The routes whose answer is a plain merge of one document from each member.

use futures::future::join_all;
use hadoop_common::Caller;
use heddle_runtime::admission::memory::{Full, MergePermit};
use heddle_runtime::work;
use http::StatusCode;
use yarn_api::json::Json;
use yarn_api::rest::Shape::{self, Loose};
use yarn_api::rest::{Reply, Request};

use super::{Endpoint, RestResult, for_queue};
use crate::federation::Scope;
use crate::federation::fan_out::Kind;
use crate::federation::queue_names::ask_by_any_name;
use crate::merge::rest as merge;
use crate::merge::rest::AppCounts;

#[derive(Clone, Copy)]
pub struct Merged {
    route: Endpoint,
    merge: for<'a> fn(&[Json<'a>]) -> Json<'a>,
    /// The status with which a member says that it lacks the queue in question.
    lacks_queue: Option<StatusCode>,
}

impl Merged {
    pub const METRICS: Self = Self::of(Endpoint::of(Shape::METRICS), merge::cluster_metrics);
    pub const STATISTICS: Self = Self::of(Endpoint::of(Shape::STATISTICS), merge::statistics);
    pub const LABELS: Self = Self::of(Endpoint::of(Shape::LABELS), merge::labels);
    pub const PARTITIONS: Self = Self::of(Self::LABELS.route.optional(), merge::labels);
    pub const NODE_TO_LABELS: Self = Self::of(Endpoint::of(Loose("nodeToLabelsInfo")), merge::node_to_labels);
    pub const LABEL_MAPPINGS: Self = Self::of(Endpoint::of(Loose("labelsToNodesInfo")), merge::label_mappings);
    pub const SCHEDULER_OVERVIEW: Self =
        Self::of(Endpoint::of(Loose("scheduler")).optional(), merge::scheduler_overview);
    const RESERVATIONS: Self = Self {
        lacks_queue: Some(StatusCode::BAD_REQUEST),
        ..Self::of(Endpoint::of(Shape::RESERVATIONS), merge::reservations)
    };
    pub const QUEUE_ACCESS: Self = Self {
        lacks_queue: Some(StatusCode::FORBIDDEN),
        ..Self::of(Endpoint::of(Loose("rmQueueAclInfo")).optional().with_broken_json(), merge::queue_access)
    };

    const fn of(route: Endpoint, merge: for<'a> fn(&[Json<'a>]) -> Json<'a>) -> Self {
        Self { route, merge, lacks_queue: None }
    }

    pub(super) fn route(self) -> Endpoint {
        self.route
    }

    fn lacks_queue(self, refusal: &Reply) -> bool {
        Some(refusal.status) == self.lacks_queue
    }
}

impl Scope<'_> {
    /// Waits for room to parse `bytes` of members' documents. The members may have used up one `answer_timeout`.
    pub(in crate::federation) async fn merge_permit(&self, caller: &Caller, bytes: usize) -> Result<MergePermit, Full> {
        MergePermit::acquire(caller, bytes, self.arrived + 2 * self.member_set.config.limits.answer_timeout).await
    }

    pub async fn read_merged(&self, request: &Request, merged: Merged) -> RestResult {
        let ask = |member| async move {
            self.fetch(member, request, merged.route).await.not_here_if(|refusal| merged.lacks_queue(refusal))
        };
        let (outcomes, shape) = (self.fan_out(|member| ask(member)).await, merged.route.shape);
        let bytes = outcomes.answers().map(|document| document.len()).sum();
        let _permit = self.merge_permit(&request.caller, bytes).await?;
        work::over_bytes(bytes, || {
            let parts = outcomes.read(|document| shape.open(document)).check_missing(Kind::Total)?;
            Ok(parts.map(|parts| shape.close((merged.merge)(&parts.values))))
        })
    }

    /// An application counts once, however many members have parts of it.
    pub async fn read_metrics(&self, request: &Request) -> RestResult {
        let outcomes = self.fan_out(|member| member.read(request, self.arrived)).await;
        let bytes = outcomes.answers().map(|document| document.len()).sum();
        let _permit = self.merge_permit(&request.caller, bytes).await?;
        let opened = work::over_bytes(bytes, || outcomes.read(|document| Shape::METRICS.open(document)));
        let mut answer = opened.check_missing(Kind::Total)?;
        let mut counting = Vec::new();
        for (member, metrics) in answer.value.members.iter().zip(&mut answer.value.values) {
            counting.push(async move { self.count_parts(member, AppCounts::of(metrics)).await.subtract_from(metrics) });
        }
        join_all(counting).await;
        Ok(answer.map(|parts| work::over_bytes(bytes, || Shape::METRICS.close(merge::cluster_metrics(&parts.values)))))
    }

    pub async fn read_reservations(&self, request: &Request) -> RestResult {
        let (merged, shape) = (Merged::RESERVATIONS, Merged::RESERVATIONS.route.shape);
        let outcomes = self.fan_out(|member| async move {
            let ask = |request: Request| async move {
                member.read(&request, self.arrived).await.not_here_if(|refusal| merged.lacks_queue(refusal))
            };
            let Some(name) = request.query.get("queue") else { return ask(request.clone()).await };
            let tree = self.read_queue_paths(member, &request.caller);
            ask_by_any_name(name, tree, |name| ask(for_queue(request, &name))).await
        });
        let outcomes = outcomes.await;
        let contents = outcomes.read(|document| shape.open(document));

        let sought = request.query.get("reservation-id").is_some();
        let found = contents.answers().any(|content| content.list("reservations").next().is_some());

        Ok(contents
            .check_missing(Kind::of_reservations(sought, found))?
            .map(|parts| shape.close((merged.merge)(&parts.values))))
    }
}
