//! The routes whose answer is a plain merge of one document from each member.

use bytes::Bytes;
use futures::future::join_all;
use heddle_runtime::work;
use http::StatusCode;
use yarn_api::AppCounts;
use yarn_api::json::Json;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{self, Untyped};

use super::RestResult;
use super::call::Call;
use crate::federation::{Answer, ReadKind, fan_out};
use crate::merge::rest as merge;
use crate::protocol::rest::Endpoint;

#[derive(Clone, Copy)]
pub struct MergedRoute {
    pub endpoint: Endpoint,
    merge: for<'a> fn(&[Json<'a>]) -> Json<'a>,
    /// The status with which a member says that it lacks the queue in question.
    lacks_queue: Option<StatusCode>,
}

impl MergedRoute {
    const STATISTICS: Self = Self::of(Endpoint::of(Shape::STATISTICS), merge::statistics);
    pub const LABELS: Self = Self::of(Endpoint::of(Shape::LABELS), merge::labels);
    pub const PARTITIONS: Self = Self::of(Self::LABELS.endpoint.optional(), merge::labels);
    pub const NODE_TO_LABELS: Self = Self::of(Endpoint::of(Untyped("nodeToLabelsInfo")), merge::node_to_labels);
    pub const LABEL_MAPPINGS: Self = Self::of(Endpoint::of(Untyped("labelsToNodesInfo")), merge::label_mappings);
    pub const SCHEDULER_OVERVIEW: Self =
        Self::of(Endpoint::of(Untyped("scheduler")).optional(), merge::scheduler_overview);
    pub const QUEUE_ACCESS: Self = Self {
        lacks_queue: Some(StatusCode::FORBIDDEN),
        ..Self::of(Endpoint::of(Untyped("rmQueueAclInfo")).optional().with_broken_json(), merge::queue_access)
    };

    const fn of(endpoint: Endpoint, merge: for<'a> fn(&[Json<'a>]) -> Json<'a>) -> Self {
        Self { endpoint, merge, lacks_queue: None }
    }
}

pub async fn read(
    Call { context, rest, .. }: Call,
    MergedRoute { endpoint, merge, lacks_queue }: MergedRoute,
) -> RestResult {
    let (context, rest) = (&context, &rest);
    let outcomes = fan_out(context, |member| async move {
        rest.fetch(member, endpoint, context.arrived).await.not_here_if(|refusal| Some(refusal.status) == lacks_queue)
    });
    let outcomes = outcomes.await;
    let bytes = outcomes.answers().map(Bytes::len).sum();
    let _permit = context.merge_permit(bytes).await?;
    work::over_bytes(bytes, || {
        let documents = outcomes.read(|document| endpoint.shape.open(document)).check_missing(ReadKind::Total)?;
        Ok(documents.map(|documents| endpoint.shape.close(merge(&documents.values))))
    })
}

/// An application counts once, however many members have parts of it.
pub async fn metrics(Call { api, context, rest }: Call) -> RestResult {
    let (context, reader) = (&context, &api.federation.reader);
    let pending = api.federation.pool.pending(context).await;
    let outcomes = fan_out(context, |member| rest.fetch(member, Endpoint::of(Shape::METRICS), context.arrived)).await;
    let bytes = outcomes.answers().map(Bytes::len).sum();
    let _permit = context.merge_permit(bytes).await?;
    let opened = work::over_bytes(bytes, || outcomes.read(|document| Shape::METRICS.open(document)));
    let mut answer = opened.check_missing(ReadKind::Total)?;
    let mut counting = Vec::new();
    for (member, metrics) in answer.value.members.iter().zip(&mut answer.value.values) {
        let all = AppCounts::of(metrics);
        counting.push(reader.subtract_parts(context, member, all, |mut parts| parts.subtract_from(metrics)));
    }
    join_all(counting).await;
    Ok(answer.map(|each| {
        let mut metrics = work::over_bytes(bytes, || merge::cluster_metrics(&each.values));
        merge::held::add_to_metrics(&mut metrics, &pending);
        Shape::METRICS.close(metrics)
    }))
}

/// Held jobs count, and parts do not.
pub async fn statistics(call: Call) -> RestResult {
    let (api, context) = (call.api.clone(), call.context.clone());
    let mut counts = api.federation.pool.statistics(&context).await;
    let (answer, mut parts) =
        tokio::join!(read(call, MergedRoute::STATISTICS), api.federation.reader.part_counts(&context));
    let answer = answer?;
    answer.missing.iter().for_each(|(member, _)| drop(parts.remove(member)));
    for (key, count) in parts.values().flat_map(|parts| &parts.statistics) {
        *counts.entry(key.clone()).or_default() -= count;
    }
    Ok(if counts.is_empty() {
        answer
    } else {
        edit(answer, Shape::STATISTICS, |it| merge::held::add_to_statistics(it, &counts))
    })
}

/// Changes the content of an answer that has been read once.
pub fn edit(answer: Answer<Reply>, shape: Shape, change: impl FnOnce(&mut Json)) -> Answer<Reply> {
    answer.map(|reply| {
        let document = reply.body.to_bytes();
        work::over_bytes(document.len(), || {
            let Ok(mut content) = shape.open_folded(&document) else { return reply };
            change(&mut content);
            shape.close(content)
        })
    })
}
