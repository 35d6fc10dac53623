//! Queues by member and by user, and what an RM tells only over RPC.

use std::collections::BTreeMap;

use axum::Extension;
use axum::extract::Path;
use bytes::Bytes;
use hadoop_common::Exception;
use http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::Resource;
use yarn_api::proto::Malformed;
use yarn_api::rest::Reply;

use super::{Api, Call, Gathered};
use crate::federation::{Origin, RpcResult};
use crate::merge::rest::scheduler::QueueUsage;
use crate::merge::rpc;

pub fn routes(api: Api) -> Api {
    api.get("/heddle/v1/queues", "The merged queue tree, with its use by member and by user", queues)
        .get("/heddle/v1/queue-acls", "The caller's rights in each queue", queue_acls)
        .get("/heddle/v1/resource-types", "The members' resource types", resource_types)
        .get("/heddle/v1/resource-profiles", "The members' resource profiles, merged by name", resource_profiles)
        .get("/heddle/v1/resource-profiles/{name}", "One resource profile", resource_profile)
}

#[derive(Serialize, JsonSchema)]
struct QueueTree {
    root: QueueUsage,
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
    profiles: BTreeMap<String, Resource>,
}

async fn queues(Extension(origin): Extension<Origin>, call: Call) -> Gathered<QueueTree> {
    let scope = call.scope();
    let only = scope.confinement_under_kerberos(&origin).await?;
    Ok(scope.queue_usage(&call.caller).await?.map(|mut root| {
        if let Some(user) = only {
            root.confine_to(user);
        }
        QueueTree { root }
    }))
}

async fn queue_acls(call: Call) -> Gathered<QueueAcls> {
    let queues = decoded(call.scope().queue_acls(&call.caller).await, rpc::read_queue_acls)?;
    Ok(queues.map(|all| QueueAcls { queues: all.into_iter().map(|(name, acls)| QueueAcl { name, acls }).collect() }))
}

async fn resource_types(call: Call) -> Gathered<ResourceTypes> {
    let types = decoded(call.scope().resource_types(&call.caller).await, rpc::read_resource_types)?;
    let named = |(name, units)| ResourceType { name, units };
    Ok(types.map(|all| ResourceTypes { types: all.into_iter().map(named).collect() }))
}

async fn resource_profiles(call: Call) -> Gathered<ResourceProfiles> {
    let profiles = decoded(call.scope().resource_profiles(&call.caller).await, rpc::read_profiles)?;
    Ok(profiles.map(|all| ResourceProfiles { profiles: all.into_iter().collect() }))
}

async fn resource_profile(Path(name): Path<String>, call: Call) -> Gathered<ResourceProfiles> {
    let profile = decoded(call.scope().resource_profile(&call.caller, &name).await, rpc::read_profile)?;
    Ok(profile.map(|size| ResourceProfiles { profiles: [(name, size)].into() }))
}

fn decoded<T>(merged: RpcResult, read: fn(&Bytes) -> Result<T, Malformed>) -> Gathered<T> {
    let answer = merged.map_err(|error| error.map_refusal(|exception| refusal(&exception)))?;
    let value = read(&answer.value).map_err(|error| Reply::unavailable(error.to_string()))?;
    Ok(answer.map(|_| value))
}

fn refusal(exception: &Exception) -> Reply {
    let status = match exception.simple_name() {
        "AuthorizationException" | "AccessControlException" => StatusCode::FORBIDDEN,
        // No member has the profile, or none has profiles at all.
        "YarnException" | "YARNFeatureNotEnabledException" => StatusCode::NOT_FOUND,
        _ => StatusCode::BAD_GATEWAY,
    };
    // The lines after the first are the RM's stack trace.
    Reply::error(status, &Exception::new(&exception.class, exception.message.lines().next().unwrap_or_default()))
}
