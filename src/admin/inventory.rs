//! Queues by member and by user, and what an RM tells only over RPC.

use std::collections::BTreeMap;
use std::sync::Arc;

use aide::axum::routing::get_with;
use axum::Json;
use axum::extract::{Path, State};
use bytes::Bytes;
use hadoop_common::Exception;
use heddle_runtime::work;
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::error::RemoteError;
use yarn_api::proto::yarn::One;
use yarn_api::proto::{self, Malformed, Method};
use yarn_api::queue::label_of;
use yarn_api::rest::Reply;
use yarn_api::{AppFilter, Combine, Resource};

use super::{Context, MergedResult, Name, Parameters, Routes, summary};
use crate::federation::{Answers, Federation, ReadKind, RequestContext, fan_out};
use crate::merge::rest::scheduler::{QueueUsage, queue_usage};
use crate::merge::rpc as merge;
use crate::model::MemberName;
use crate::protocol::rest::Rest;
use crate::protocol::rpc::Rpc;
use crate::rpc::{self, RpcResult};

pub fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/heddle/v1/queues",
            get_with(queues, summary("The merged queue tree, with its use by member and by user")),
        )
        .api_route("/heddle/v1/queue-acls", get_with(queue_acls, summary("The caller's rights in each queue")))
        .api_route("/heddle/v1/resource-types", get_with(resource_types, summary("The members' resource types")))
        .api_route(
            "/heddle/v1/resource-profiles",
            get_with(resource_profiles, summary("The members' resource profiles, each member's and combined by name")),
        )
        .api_route("/heddle/v1/resource-profiles/{name}", get_with(resource_profile, summary("One resource profile")))
}

#[derive(Serialize, JsonSchema)]
struct Queues {
    root: QueueUsage,
    /// The resources that each member's scheduler counts. A queue may use any amount of the others.
    counted: BTreeMap<MemberName, Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
struct PartitionQuery {
    /// Only what is in the partition of this label, or in `<DEFAULT_PARTITION>`.
    partition: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct QueueAcls {
    queues: Vec<QueueAcl>,
}

#[derive(Serialize, JsonSchema)]
struct QueueAcl {
    name: String,
    /// `SUBMIT_APPLICATIONS`, `ADMINISTER_QUEUE`, both or none.
    acls: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct ResourceTypes {
    types: Vec<ResourceType>,
}

#[derive(Serialize, JsonSchema)]
struct ResourceType {
    name: String,
    units: String,
}

#[derive(Serialize, JsonSchema)]
struct ResourceProfiles {
    /// Those of one name are combined. No container can be as large as a sum.
    profiles: BTreeMap<String, Resource>,
    /// How, as `merge.profiles` says.
    combined: Combine,
    /// Each member's own.
    clusters: BTreeMap<MemberName, BTreeMap<String, Resource>>,
}

async fn queues(
    State(federation): State<Arc<Federation>>,
    Parameters(asked): Parameters<PartitionQuery>,
    Context(context): Context,
) -> MergedResult<Queues> {
    let only = federation.access.visible_user_under_kerberos(&context.origin).await?;
    let live = async {
        let ((request, query), mut context) = (Rest::listing(context.caller(), AppFilter::live()), context.clone());
        context.accepts_partial.get_or_insert(true);
        federation.reader.applications(&context, &request, &query).await
    };
    let documents = fan_out(&context, |member| member.scheduler_with_queues(context.caller(), context.arrived));
    let (outcomes, live, counted, parts) =
        tokio::join!(documents, Box::pin(live), context.counted_resources(), federation.reader.part_counts(&context));
    let bytes = outcomes.answers().map(|document| document.bytes.len()).sum();
    let _permit = context.merge_permit(bytes).await?;
    work::over_bytes(bytes, || {
        let mut trees = outcomes.read(|document| document.open()).check_missing(ReadKind::Total)?;
        for (member, tree) in trees.value.members.iter().zip(&mut trees.value.values) {
            parts.get(member.name()).inspect(|parts| parts.subtract_from_scheduler(&mut tree.document));
        }
        let live = live?;
        for (member, reason) in live.missing.iter() {
            if trees.value.members.iter().any(|answered| answered.name() == member) {
                trees.missing.push(member.clone(), *reason);
            }
        }
        Ok(trees.map(|Answers { members, values }| {
            let parts = members.iter().map(|member| member.name()).zip(values);
            let mut root = queue_usage(parts, live.value.iter(), asked.partition.as_deref().map(label_of));
            only.inspect(|user| root.confine_to(user));
            Json(Queues { root, counted })
        }))
    })
}

async fn queue_acls(Context(context): Context) -> MergedResult<QueueAcls> {
    let call = Rpc::new(context.caller(), Method::GetQueueUserAcls, Bytes::new());
    decoded(rpc::queue_acls(&context, &call).await, |reply| {
        Ok(QueueAcls {
            queues: merge::read_queue_acls(reply)?.into_iter().map(|(name, acls)| QueueAcl { name, acls }).collect(),
        })
    })
}

async fn resource_types(Context(context): Context) -> MergedResult<ResourceTypes> {
    let call = Rpc::new(context.caller(), Method::GetResourceTypeInfo, Bytes::new());
    decoded(rpc::merged(&context, &call).await, |reply| {
        let types = merge::read_resource_types(reply)?.into_iter().map(|(name, units)| ResourceType { name, units });
        Ok(ResourceTypes { types: types.collect() })
    })
}

async fn resource_profiles(Context(context): Context) -> MergedResult<ResourceProfiles> {
    let call = Rpc::new(context.caller(), Method::GetResourceProfiles, Bytes::new());
    profiles(&context, &call, merge::profiles, |reply| Ok(merge::read_profiles(reply)?.into_iter().collect())).await
}

async fn resource_profile(
    Path(Name { name }): Path<Name>,
    Context(context): Context,
) -> MergedResult<ResourceProfiles> {
    let call =
        Rpc::new(context.caller(), Method::GetResourceProfile, proto::encode(&One { item: Some(name.clone().into()) }));
    profiles(&context, &call, merge::profile, |reply| Ok([(name.clone(), merge::read_profile(reply)?)].into())).await
}

async fn profiles(
    context: &RequestContext,
    call: &Rpc,
    combine: fn(&[Bytes], Combine) -> Result<Bytes, Malformed>,
    read: impl Fn(&Bytes) -> Result<BTreeMap<String, Resource>, Malformed>,
) -> MergedResult<ResourceProfiles> {
    let combined = context.config().merge.profiles;
    let outcomes = fan_out(context, |member| call.read(member, context.arrived)).await;
    let own = outcomes.read(&read).check_missing(ReadKind::Total).map(|answer| answer.value.named());
    decoded(rpc::merge_replies(outcomes, ReadKind::Total, |replies| combine(replies, combined)), |reply| {
        Ok(ResourceProfiles { profiles: read(reply)?, combined, clusters: own.into_iter().flatten().collect() })
    })
}

fn decoded<T>(merged: RpcResult, read: impl FnOnce(&Bytes) -> Result<T, Malformed>) -> MergedResult<T> {
    let answer = merged.map_err(|error| error.map_refusal(|exception| refusal(&exception)))?;
    let value = read(&answer.value).map_err(|error| Reply::unavailable(error.to_string()))?;
    Ok(answer.map(|_| Json(value)))
}

fn refusal(exception: &Exception) -> Reply {
    let status = match exception.class.as_str() {
        _ if exception.denies_caller() => StatusCode::FORBIDDEN,
        // No member has the profile, or none has profiles at all.
        Exception::YARN | Exception::FEATURE_OFF => StatusCode::NOT_FOUND,
        _ => StatusCode::BAD_GATEWAY,
    };
    // The lines after the first are the RM's stack trace.
    Reply::error(status, &Exception::new(&exception.class, exception.message.lines().next().unwrap_or_default()))
}
