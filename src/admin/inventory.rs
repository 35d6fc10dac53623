//! What an RM tells only over RPC, as JSON.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::response::Response;
use axum::routing::get;
use bytes::Bytes;
use http::StatusCode;
use serde_json::{Map, Value, json};

use super::{Call, respond};
use crate::federation::{Answer, Error, Federation};
use crate::merge::rpc;
use crate::model::Exception;
use crate::wire::proto::Malformed;
use crate::wire::rest::Reply;

pub fn router() -> Router<Arc<Federation>> {
    Router::new()
        .route("/heddle/v1/queue-acls", get(queue_acls))
        .route("/heddle/v1/resource-types", get(resource_types))
        .route("/heddle/v1/resource-profiles", get(resource_profiles))
        .route("/heddle/v1/resource-profiles/{name}", get(resource_profile))
}

async fn queue_acls(call: Call) -> Response {
    render(call.scope().queue_acls(&call.caller).await, |reply| {
        let queues = rpc::read_queue_acls(reply)?.into_iter().map(|(name, acls)| json!({ "name": name, "acls": acls }));
        Ok(json!({ "queues": Value::from_iter(queues) }))
    })
}

async fn resource_types(call: Call) -> Response {
    render(call.scope().resource_types(&call.caller).await, |reply| {
        let types =
            rpc::read_resource_types(reply)?.into_iter().map(|(name, units)| json!({ "name": name, "units": units }));
        Ok(json!({ "types": Value::from_iter(types) }))
    })
}

async fn resource_profiles(call: Call) -> Response {
    render(call.scope().resource_profiles(&call.caller).await, |reply| {
        let profiles = rpc::read_profiles(reply)?.into_iter().map(|(name, size)| (name, json!(size)));
        Ok(json!({ "profiles": Map::from_iter(profiles) }))
    })
}

async fn resource_profile(Path(name): Path<String>, call: Call) -> Response {
    render(call.scope().resource_profile(&call.caller, &name).await, |reply| {
        Ok(json!({ "profiles": { &name: rpc::read_profile(reply)? } }))
    })
}

fn render(
    merged: Result<Answer<Bytes>, Error<Exception>>,
    read: impl FnOnce(&Bytes) -> Result<Value, Malformed>,
) -> Response {
    match merged {
        Ok(answer) => respond(answer.map(|reply| match read(&reply) {
            Ok(document) => Reply::ok(document.to_string()),
            Err(error) => Reply::unavailable(error.to_string()),
        })),
        Err(error) => respond(error.map_refusal(|thrown| refusal(&thrown))),
    }
}

fn refusal(thrown: &Exception) -> Reply {
    let status = match thrown.simple_name() {
        "AuthorizationException" | "AccessControlException" => StatusCode::FORBIDDEN,
        // No member has the profile, or none has profiles at all.
        "YarnException" | "YARNFeatureNotEnabledException" => StatusCode::NOT_FOUND,
        _ => StatusCode::BAD_GATEWAY,
    };
    // The lines after the first are the RM's stack trace.
    Reply::error(status, &Exception::new(&thrown.class, thrown.message.lines().next().unwrap_or_default()))
}
