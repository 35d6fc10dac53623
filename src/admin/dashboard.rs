//! What the dashboard needs beyond an RM's API: pages of the long lists, load over time, and who is looking.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::ApplicationId;
use yarn_api::rest::Reply;

use super::exchange::{LONGEST_PAGE, bounded};
use super::{Answered, Api, Call, Gathered, Parameters};
use crate::federation::{
    AuditFilter, AuditRecord, Error, Federation, Listing, Loads, Origin, Paging, PlacementRecord, RemoteError,
};
use crate::merge::listing::{ApplicationFilter, ApplicationSummary, NodeFilter, NodeSummary, Window};
use crate::routing::RouteDescription;

const LONGEST_SEARCH: usize = 256;
const RECORDS_SHOWN: u32 = 100;

pub fn routes(api: Api) -> Api {
    api.get("/heddle/v1/applications", "Search, filter, sort and page the applications", applications)
        .get("/heddle/v1/applications/{id}", "What the gateway has on record of an application", records)
        .get("/heddle/v1/nodes", "Search, filter, sort and page the nodes", nodes)
        .get("/heddle/v1/load", "Each member's load over the last hour, and its last error", load)
        .get("/heddle/v1/routes", "The routes in force", rules)
        .get("/heddle/v1/session", "Who the caller is, and what they may do and see", session)
}

#[derive(Deserialize, JsonSchema)]
struct PageQuery {
    /// Words, in any case. A row must hold them all.
    #[serde(default)]
    q: String,
    #[serde(default)]
    descending: bool,
    #[serde(default)]
    offset: usize,
    /// The most rows to give. The default is 50.
    #[schemars(range(min = 1, max = LONGEST_PAGE))]
    limit: Option<u32>,
    /// How many seconds old the caller's kept list may be. The default is 2, or 1 for each 1,000 rows. None is kept
    /// for more than 120.
    max_age: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
struct ApplicationRecords {
    /// None if it did not come through the gateway, or its record has been purged.
    placement: Option<PlacementRecord>,
    /// The newest first, and at most 100.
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

async fn applications(
    Parameters(filter): Parameters<ApplicationFilter>,
    Parameters(page): Parameters<PageQuery>,
    call: Call,
) -> Gathered<Listing<ApplicationSummary>> {
    Ok(call.scope().list_applications(&call.caller, filter, &page.check()?).await?)
}

async fn nodes(
    Parameters(filter): Parameters<NodeFilter>,
    Parameters(page): Parameters<PageQuery>,
    call: Call,
) -> Gathered<Listing<NodeSummary>> {
    Ok(call.scope().list_nodes(&call.caller, &filter, &page.check()?).await?)
}

async fn records(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Path(id): Path<String>,
) -> Answered<ApplicationRecords> {
    let id: ApplicationId = id.parse().map_err(|_| Reply::bad_request(format!("{id:.100} is no application id")))?;
    let scope = federation.scope();
    let only = scope.confinement(&origin).await?;
    let filter = AuditFilter { user: only.map(str::to_owned), subject: Some(id.to_string()), ..AuditFilter::default() };
    Ok(Json(ApplicationRecords {
        placement: scope.placement(only, id.into()).await?,
        audit: federation.audit_trail(&filter, RECORDS_SHOWN).await?,
    }))
}

async fn load(State(federation): State<Arc<Federation>>, Extension(origin): Extension<Origin>) -> Answered<Loads> {
    federation.scope().admit_to_members(&origin).await?;
    Ok(Json(federation.loads().await))
}

async fn rules(State(federation): State<Arc<Federation>>, Extension(origin): Extension<Origin>) -> Answered<Rules> {
    federation.scope().admit_to_members(&origin).await?;
    Ok(Json(Rules { routes: federation.config().routes.describe() }))
}

async fn session(State(federation): State<Arc<Federation>>, Extension(origin): Extension<Origin>) -> Answered<Session> {
    let denial = match federation.scope().admit_operator(&origin).await {
        Ok(()) => None,
        Err(Error::Refused(refusal)) => Some(refusal.value.message()),
        Err(error) => return Err(error.into()),
    };
    let user = origin.caller.login().map(|_| origin.caller.user().to_owned());
    Ok(Json(Session { user, kerberos: federation.config().kerberos.is_some(), operator: denial.is_none(), denial }))
}

impl PageQuery {
    fn check(self) -> Result<Paging, Reply> {
        let Self { q: search, descending, offset, limit, max_age } = self;
        let limit = bounded("limit", limit, 50, LONGEST_PAGE)? as usize;
        if search.len() > LONGEST_SEARCH {
            return Err(Reply::bad_request(format!("a search may have up to {LONGEST_SEARCH} bytes")));
        }
        let max_age = max_age.map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Paging { window: Window { search, descending, offset, limit }, max_age })
    }
}
