//! Where jobs would go, where they went, and who did what.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{Path, RawQuery, State};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::{Answered, Operator, Parameters, Problem};
use crate::federation::{AuditFilter, Federation, Key, Origin, PlacementRecord, Scope};
use crate::model::{Caller, Resource};
use crate::routing::Job;
use crate::wire::rest::{Query, Reply};

const LONGEST_PAGE: u32 = 1000;
const LONGEST_REPLAY: u32 = 1_000_000;

pub fn router() -> Router<Arc<Federation>> {
    Router::new()
        .route("/heddle/v1/routes/explain", get(explain))
        .route("/heddle/v1/routes/replay", post(replay))
        .route("/heddle/v1/placements", get(placements))
        .route("/heddle/v1/placements/{id}", get(placement))
        .route("/heddle/v1/audit", get(audit))
}

#[derive(Deserialize)]
struct Page {
    limit: Option<u32>,
    before: Option<String>,
}

#[derive(Deserialize)]
struct Replay {
    last: Option<u32>,
    /// What error messages call the file.
    file: Option<String>,
}

/// Anyone may ask about a job of their own.
async fn explain(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    RawQuery(query): RawQuery,
) -> Answered {
    let (scope, query) = (federation.scope(), Query::parse(&query.unwrap_or_default()));
    let caller = match query.get("user").filter(|user| *user != origin.caller.user()) {
        Some(user) => {
            scope.admit_operator(&origin).await?;
            if origin.caller.is_authenticated() { origin.caller.acting_for(user) } else { Caller::named(user) }
        }
        None => origin.caller,
    };
    Ok(Json(json!(scope.explain(&caller, job(&query)?).await?)))
}

fn job(query: &Query) -> Result<Job, Reply> {
    let text = |name| query.get(name).map(str::to_owned);
    let all = |name| query.all(name).map(str::to_owned).collect();
    let plain = [("memory", Resource::MEMORY), ("vcores", Resource::VCORES)];
    let plain = plain.into_iter().filter_map(|(parameter, name)| Some((name, query.get(parameter)?)));
    let others = query.all("resource").map(|pair| pair.rsplit_once('=').unwrap_or((pair, "")));
    let amount = |(name, amount): (&str, &str)| match amount.parse() {
        Ok(amount) => Ok((name.to_owned(), amount)),
        Err(_) => Err(Reply::bad_request(format!("the amount of {name} must be a whole number, as in {name}=2"))),
    };
    Ok(Job {
        queue: text("queue").unwrap_or_default(),
        name: text("name").unwrap_or_default(),
        kind: text("type").unwrap_or_else(|| "YARN".to_owned()),
        tags: all("tag"),
        label: text("label"),
        master: plain.chain(others).map(amount).collect::<Result<_, _>>()?,
        near: all("near"),
        reservation: query
            .get("reservation")
            .map(str::parse)
            .transpose()
            .map_err(|it| Reply::bad_request(format!("{it}")))?,
        ..Job::default()
    })
}

async fn replay(Operator(federation): Operator, Parameters(asked): Parameters<Replay>, file: Bytes) -> Answered {
    let last = bounded("last", asked.last, 10_000, LONGEST_REPLAY)?;
    let parsed = federation.config().other_routes(asked.file.as_deref().unwrap_or("config"), &file);
    let (routes, groups) = parsed.map_err(|error| Reply::bad_request(error.to_string()))?;
    Ok(Json(json!(federation.scope().replay(&routes, &groups, last).await?)))
}

async fn placements(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Parameters(page): Parameters<Page>,
) -> Answered {
    let scope = federation.scope();
    let only = scope.confinement(&origin).await?;
    let before = match &page.before {
        Some(id) => Some((record(&scope, id, only).await?.time, key(id)?)),
        None => None,
    };
    Ok(Json(json!({ "placements": scope.placements(only, before, page.limit()?).await? })))
}

async fn placement(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Path(id): Path<String>,
) -> Answered {
    let scope = federation.scope();
    Ok(Json(json!(record(&scope, &id, scope.confinement(&origin).await?).await?)))
}

/// Another user's record is as good as absent to a caller who sees `only` their own.
async fn record(scope: &Scope<'_>, id: &str, only: Option<&str>) -> Result<PlacementRecord, Problem> {
    let record = scope.placement(key(id)?).await?.filter(|record| only.is_none_or(|user| record.is_of(user)));
    Ok(record.ok_or_else(|| no_record(id))?)
}

async fn audit(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Parameters(page): Parameters<Page>,
    Parameters(mut filter): Parameters<AuditFilter>,
) -> Answered {
    if let Some(user) = federation.scope().confinement(&origin).await?
        && filter.user.get_or_insert_with(|| user.to_owned()) != user
    {
        return Err(Reply::forbidden("Only an operator may see the records of others").into());
    }
    Ok(Json(json!({ "records": federation.audit_trail(&filter, page.limit()?).await? })))
}

impl Page {
    fn limit(&self) -> Result<u32, Reply> {
        bounded("limit", self.limit, 100, LONGEST_PAGE)
    }
}

fn bounded(name: &str, given: Option<u32>, default: u32, most: u32) -> Result<u32, Reply> {
    let refusal = || Reply::bad_request(format!("{name} must be from 1 to {most}"));
    Some(given.unwrap_or(default)).filter(|count| (1..=most).contains(count)).ok_or_else(refusal)
}

fn key(id: &str) -> Result<Key, Reply> {
    let parsed = id.parse().map(Key::Application).or_else(|_| id.parse().map(Key::Reservation));
    parsed.map_err(|_| Reply::bad_request(format!("{id:.100} is no application or reservation id")))
}

fn no_record(id: &str) -> Reply {
    Reply::not_found(format!("there is no record of {id}"))
}
