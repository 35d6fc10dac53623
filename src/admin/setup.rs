//! How the members' settings differ, and how the replicas' configs do.

use std::sync::Arc;

use aide::axum::routing::get_with;
use axum::extract::State;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;

use super::{JsonResult, Routes, summary};
use crate::federation::{Federation, Origin, ReplicaStatus, comparison};
use crate::site::Comparison;

pub fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/heddle/v1/differences",
            get_with(differences, summary("The members' settings that differ and matter")),
        )
        .api_route("/heddle/v1/replicas", get_with(replicas, summary("The running gateways that share the store")))
}

#[derive(Serialize, JsonSchema)]
struct Replicas {
    /// The one that answers comes first.
    replicas: Vec<ReplicaStatus>,
}

async fn differences(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
) -> JsonResult<Comparison> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(comparison(&federation.members.context(origin))))
}

async fn replicas(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
) -> JsonResult<Replicas> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(Replicas { replicas: federation.members.replicas() }))
}
