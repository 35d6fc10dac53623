//! The methods that change nothing.

use bytes::Bytes;
use hadoop_common::Exception;
use heddle_runtime::work;
use yarn_api::proto::yarn::{
    ApplicationAttemptIdProto, GetClusterNodesRequestProto, List, One, ReservationListRequestProto,
};
use yarn_api::proto::{self, Malformed, Method};
use yarn_api::{ApplicationId, AttemptId};

use super::{RpcResult, application, held, queues};
use crate::federation::{Answer, Error, Federation, Outcomes, ReadKind, RequestContext, fan_out, nodes};
use crate::merge::{MergedList, rpc as merge};
use crate::protocol::rpc::Rpc;

pub async fn answer(federation: &Federation, context: &RequestContext, call: &Rpc) -> RpcResult {
    let Federation { reader, pool, .. } = federation;
    match call.method {
        Method::GetApplicationReport => {
            let report = reader.application(context, call, application(call)?).await?;
            Ok(report.map(|report| proto::encode(&One { item: Some(report.raw()) })))
        }
        Method::GetApplicationAttempts
        | Method::GetApplicationAttemptReport
        | Method::GetContainers
        | Method::GetContainerReport => {
            let id = application(call)?;
            match pool.find(context, id).await {
                Some(job) => Ok(Answer::local(held::read(&job, call.method)?)),
                None => {
                    let of_home = reader.ask_home(context, call, id, |home| call.read(home, context.arrived)).await;
                    Box::pin(with_containers_of_parts(federation, context, call, id, of_home)).await
                }
            }
        }
        Method::GetApplications => {
            Ok(Box::pin(reader.applications(context, call, &call.app_query()?)).await?.map(encode))
        }
        Method::GetClusterNodes => Box::pin(list_nodes(context, call)).await,
        Method::GetQueueUserAcls => Box::pin(queues::acls(context, call)).await,
        Method::ListReservations => Box::pin(list_reservations(context, call)).await,
        _ => merged(context, call).await,
    }
}

async fn with_containers_of_parts(
    Federation { locator, .. }: &Federation,
    context: &RequestContext,
    call: &Rpc,
    id: ApplicationId,
    of_home: RpcResult,
) -> RpcResult {
    match (call.method, of_home) {
        (Method::GetContainerReport, Err(error)) => {
            locator.ask_parts(context, id, None, |member| call.read(member, context.arrived)).await.or(error)
        }
        (Method::GetContainers, Ok(mut answer)) => {
            // A part has only one attempt, whatever the job's is.
            let attempt = ApplicationAttemptIdProto::from(AttemptId { application: id, attempt: 1 });
            let call = Rpc::new(&call.caller, call.method, proto::one(&attempt));
            let parts = locator.ask_parts(context, id, answer.home.as_ref(), |it| call.read(it, context.arrived)).await;
            let mut replies = parts.answers(&mut answer.missing);
            if replies.is_empty() {
                return Ok(answer);
            }
            replies.insert(0, answer.value.clone());
            or_unavailable(answer.map(|_| merge::containers(&replies)))
        }
        (_, of_home) => of_home,
    }
}

/// For a method whose answer is a plain merge of each member's.
pub async fn merged(context: &RequestContext, call: &Rpc) -> RpcResult {
    if call.method == Method::GetResourceProfile && proto::item(&call.request)?.is_none() {
        return Err(Malformed::new("the request names no profile").into());
    }
    let outcomes = fan_out(context, |member| call.read(member, context.arrived)).await;
    merge_replies(outcomes, ReadKind::Total, |replies| match call.method {
        Method::GetClusterMetrics => merge::metrics(replies),
        Method::GetClusterNodeLabels => merge::labels(replies),
        Method::GetLabelsToNodes | Method::GetNodeToLabels | Method::GetNodesToAttributes => merge::groups(replies),
        Method::GetClusterNodeAttributes => merge::attributes(replies),
        Method::GetAttributesToNodes => merge::attributes_to_nodes(replies),
        Method::GetResourceTypeInfo => merge::resource_types(replies),
        Method::GetResourceProfiles => merge::profiles(replies, context.config().merge.profiles),
        Method::GetResourceProfile => merge::profile(replies, context.config().merge.profiles),
        other => Err(Malformed::new(format!("the replies to {} are not merged", other.name()))),
    })
}

async fn list_nodes(context: &RequestContext, call: &Rpc) -> RpcResult {
    let filter: GetClusterNodesRequestProto = proto::decode(&call.request)?;
    let states: Vec<_> = filter.node_states().collect();
    // One member's own filter is right, and a state that is unknown here is for the members to judge.
    let is_left_to_members = context.members().len() == 1 || states.len() < filter.node_states.len();
    let (call, states) = if is_left_to_members { (call.clone(), Vec::new()) } else { (call.without(&filter), states) };
    Ok(nodes::list(context, &call, states).await?.map(encode))
}

async fn list_reservations(context: &RequestContext, call: &Rpc) -> RpcResult {
    let query: ReservationListRequestProto = proto::decode(&call.request)?;
    let outcomes = fan_out(context, |member| call.reservations(member, query.queue(), context.arrived)).await;
    let any_is_found = outcomes.answers().any(|reply| proto::items(reply).is_ok_and(|listed| !listed.is_empty()));
    let kind = ReadKind::of_reservations(!query.reservation_id().is_empty(), any_is_found);
    merge_replies(outcomes, kind, merge::reservations)
}

fn encode<T>(merged: MergedList<T>) -> Bytes {
    let records = merged.records();
    work::over_items(records.len(), || proto::encode(&List { items: records.map(|record| record.raw()).collect() }))
}

pub fn merge_replies(
    outcomes: Outcomes<Bytes, Exception>,
    kind: ReadKind,
    merge: impl Fn(&[Bytes]) -> Result<Bytes, Malformed>,
) -> RpcResult {
    let replies: Vec<_> = outcomes.answers().cloned().collect();
    match work::over_bytes(replies.iter().map(Bytes::len).sum(), || merge(&replies)) {
        Ok(merged) => Ok(outcomes.check_missing(kind)?.map(|_| merged)),
        // Merging each reply alone shows which member's cannot be read.
        Err(_) => {
            let readable = outcomes.read(|reply| merge(std::slice::from_ref(reply)).map(|_| reply.clone()));
            or_unavailable(readable.check_missing(kind)?.map(|replies| merge(&replies.values)))
        }
    }
}

/// A reply that cannot be merged is a member's fault, so the client may try again.
pub fn or_unavailable(Answer { value, home, missing }: Answer<Result<Bytes, Malformed>>) -> RpcResult {
    match value.map_err(|error| format!("a cluster's reply cannot be read: {error}")) {
        Ok(value) => Ok(Answer { value, home, missing }),
        Err(value) => Err(Error::Unavailable(Answer { value, home, missing })),
    }
}
