//! What the dashboard needs beyond an RM's API: an application's records, load over time, and who is looking.

use aide::axum::routing::get_with;
use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::ApplicationId;
use yarn_api::rest::Reply;

use super::{Asker, Id, JsonResult, Routes, summary};
use crate::federation::{AuditFilter, AuditRecord, Error, Loads, PlacementRecord};
use crate::model::MemberName;
use crate::routing::RouteDescription;

const RECORDS_SHOWN: u32 = 100;

pub fn routes() -> Routes {
    Routes::new()
        .api_route(
            "/heddle/v1/applications/{id}",
            get_with(records, summary("What the gateway has on record of an application")),
        )
        .api_route(
            "/heddle/v1/load",
            get_with(load, summary("Each member's load over the last hour, and its last error")),
        )
        .api_route("/heddle/v1/routes", get_with(rules, summary("The routes in force")))
        .api_route("/heddle/v1/session", get_with(session, summary("Who the caller is, and what they may do and see")))
}

#[derive(Serialize, JsonSchema)]
struct ApplicationRecords {
    /// None if it did not come through the gateway, or its record has been purged. Only its owner and operators get it.
    placement: Option<PlacementRecord>,
    /// The clusters that have or had a part of it, beside its home.
    parts: Vec<MemberName>,
    /// The newest first, and at most 100. Without Kerberos, only operators get any.
    audit: Vec<AuditRecord>,
}

#[derive(Serialize, JsonSchema)]
struct Rules {
    /// The first that matches wins.
    routes: Vec<RouteDescription>,
}

#[derive(Serialize, JsonSchema)]
struct Session {
    /// None for a caller who gave no name.
    user: Option<String>,
    /// Without it, a name is taken on trust.
    kerberos: bool,
    operator: bool,
    /// Why the caller is no operator.
    denial: Option<String>,
}

async fn records(Asker(federation, origin): Asker, Path(Id { id }): Path<Id>) -> JsonResult<ApplicationRecords> {
    let id: ApplicationId = id.parse().map_err(|_| Reply::bad_request(format!("{id:.100} is no application id")))?;
    let only = federation.access.visible_owner(&origin).await?;
    let filter = AuditFilter { user: only.map(str::to_owned), subject: Some(id.to_string()), ..AuditFilter::default() };
    let sees_audit = only.is_none() || origin.caller.is_authenticated();
    let context = federation.members.context(origin.clone());
    let placement = federation.placements.placement(only, id.into()).await?;
    let parts =
        federation.locator.parts_of(&context, id).await.into_iter().filter(|_| only.is_none() || placement.is_some());
    Ok(Json(ApplicationRecords {
        parts: parts.map(|member| member.name().clone()).collect(),
        placement,
        audit: if sees_audit { federation.audit.trail(&filter, RECORDS_SHOWN).await? } else { Vec::new() },
    }))
}

async fn load(Asker(federation, origin): Asker) -> JsonResult<Loads> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(federation.loads().await))
}

async fn rules(Asker(federation, origin): Asker) -> JsonResult<Rules> {
    federation.access.require_operator_under_kerberos(&origin).await?;
    Ok(Json(Rules { routes: federation.config().routes.describe() }))
}

async fn session(Asker(federation, origin): Asker) -> JsonResult<Session> {
    let denial = match federation.access.require_operator(&origin).await {
        Ok(()) => None,
        Err(Error::Refused(refusal)) => Some(refusal.value.message),
        Err(error) => return Err(error.into()),
    };
    let user = origin.caller.login().map(|_| origin.caller.user().to_owned());
    Ok(Json(Session { user, kerberos: federation.config().kerberos.is_some(), operator: denial.is_none(), denial }))
}
