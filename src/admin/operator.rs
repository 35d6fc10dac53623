//! The members, and the routes with which operators drain, disable, resume and forget them, and revoke logins.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answered, Api, Operator, Parameters};
use crate::federation::{ClusterStatus, Command, Federation, Occupancy, Origin};

pub fn routes(api: Api) -> Api {
    let command = |command| move |federation, origin, name| operate(federation, origin, name, command);
    api.get("/heddle/v1/clusters", "Each member's health, and what operators want of it", clusters)
        .get("/heddle/v1/clusters/{name}/occupancy", "What keeps a member from being empty", occupancy)
        .post("/heddle/v1/clusters/{name}/drain", "Give a member no new jobs", command(Command::Drain))
        .post("/heddle/v1/clusters/{name}/disable", "Ask a member nothing, and let it fail no answer", disable)
        .post("/heddle/v1/clusters/{name}/resume", "Undo a drain or a disable", command(Command::Resume))
        .post(
            "/heddle/v1/clusters/{name}/forget",
            "Retire a member and the records of its jobs",
            command(Command::Forget),
        )
        .post("/heddle/v1/users/{name}/revoke", "End a user's cookies and delegation tokens", revoke)
}

#[derive(Serialize, JsonSchema)]
struct Clusters {
    clusters: Vec<ClusterStatus>,
}

#[derive(Deserialize, JsonSchema)]
struct ForceQuery {
    /// Even if it may have live jobs, whose clients are then cut off.
    #[serde(default)]
    force: bool,
}

/// What came of an order.
#[derive(Serialize, JsonSchema)]
struct Done {
    message: String,
}

async fn clusters(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
) -> Answered<Clusters> {
    federation.scope().admit_to_members(&origin).await?;
    Ok(Json(Clusters { clusters: federation.clusters() }))
}

async fn occupancy(Operator(federation): Operator, Path(name): Path<String>) -> Answered<Occupancy> {
    Ok(Json(federation.scope().occupancy(&name).await?))
}

async fn disable(
    federation: State<Arc<Federation>>,
    origin: Extension<Origin>,
    name: Path<String>,
    Parameters(ForceQuery { force }): Parameters<ForceQuery>,
) -> Answered<Done> {
    operate(federation, origin, name, if force { Command::ForceDisable } else { Command::Disable }).await
}

/// It takes no [`Operator`], so that a stranger's attempt is audited too.
async fn operate(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Path(name): Path<String>,
    command: Command,
) -> Answered<Done> {
    let owned = federation.clone();
    let message = federation.detach(async move { owned.scope().operate(&origin, &name, command).await }).await?;
    Ok(Json(Done { message }))
}

async fn revoke(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Path(name): Path<String>,
) -> Answered<Done> {
    let owned = federation.clone();
    let message = federation.detach(async move { owned.scope().revoke(&origin, &name).await }).await?;
    Ok(Json(Done { message }))
}
