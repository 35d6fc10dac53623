//! How the members' settings differ, and how the replicas' configs do.

use aide::axum::routing::get_with;
use axum::Json;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Asker, JsonResult, Routes, summary};
use crate::federation::{ReplicaStatus, comparison};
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

async fn differences(Asker(federation, origin): Asker) -> JsonResult<Comparison> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(comparison(&federation.members.context(origin))))
}

async fn replicas(Asker(federation, origin): Asker) -> JsonResult<Replicas> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(Replicas { replicas: federation.members.replicas() }))
}
