//! The members, and the routes with which operators drain, disable, resume and forget them, and revoke logins.

use aide::axum::routing::{get_with, post_with};
use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Asker, JsonResult, Name, Operator, Parameters, Routes, summary};
use crate::federation::{ClusterStatus, Command, Occupancy};

pub fn routes() -> Routes {
    let command = |command| move |asker, name| operate(asker, name, command);
    Routes::new()
        .api_route(
            "/heddle/v1/clusters",
            get_with(clusters, summary("Each member's health, and what operators want of it")),
        )
        .api_route(
            "/heddle/v1/clusters/{name}/occupancy",
            get_with(occupancy, summary("What keeps a member from being empty")),
        )
        .api_route(
            "/heddle/v1/clusters/{name}/drain",
            post_with(command(Command::Drain), summary("Give a member no new jobs")),
        )
        .api_route(
            "/heddle/v1/clusters/{name}/disable",
            post_with(disable, summary("Ask a member nothing, and let it fail no answer")),
        )
        .api_route(
            "/heddle/v1/clusters/{name}/resume",
            post_with(command(Command::Resume), summary("Undo a drain or a disable")),
        )
        .api_route(
            "/heddle/v1/clusters/{name}/forget",
            post_with(command(Command::Forget), summary("Retire a member and the records of its jobs")),
        )
        .api_route(
            "/heddle/v1/users/{name}/revoke",
            post_with(revoke, summary("End a user's cookies and delegation tokens")),
        )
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

/// What came of a command.
#[derive(Serialize, JsonSchema)]
struct Done {
    message: String,
}

async fn clusters(Asker(federation, origin): Asker) -> JsonResult<Clusters> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(Clusters { clusters: federation.members.statuses() }))
}

async fn occupancy(Operator(federation): Operator, Path(Name { name }): Path<Name>) -> JsonResult<Occupancy> {
    Ok(Json(federation.operations.occupancy(&name).await?))
}

async fn disable(asker: Asker, name: Path<Name>, Parameters(query): Parameters<ForceQuery>) -> JsonResult<Done> {
    operate(asker, name, if query.force { Command::ForceDisable } else { Command::Disable }).await
}

/// It takes no [`Operator`], so that a stranger's attempt is audited too.
async fn operate(
    Asker(federation, origin): Asker,
    Path(Name { name }): Path<Name>,
    command: Command,
) -> JsonResult<Done> {
    let owned = federation.clone();
    let message = federation.detach(async move { owned.operations.run(&origin, &name, command).await }).await?;
    Ok(Json(Done { message }))
}

async fn revoke(Asker(federation, origin): Asker, Path(Name { name }): Path<Name>) -> JsonResult<Done> {
    let owned = federation.clone();
    let message = federation.detach(async move { owned.access.revoke(&origin, &name).await }).await?;
    Ok(Json(Done { message }))
}
