//! Heddle's own HTTP routes: `/heddle/v1/…` and the probes of a load balancer.

mod inventory;

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use http::request::Parts;
use serde_json::{Value, json};

use crate::federation::{Answer, Federation, Scope};
use crate::model::Caller;
use crate::wire::rest::{Format, Query, Reply};

pub fn router(federation: Arc<Federation>) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/heddle/v1/clusters", get(clusters))
        .route("/heddle/v1/queues", get(queues))
        .merge(inventory::router())
        .with_state(federation)
}

/// Members that are down do not count: every replica would leave the balancer at once, and nobody could learn why.
async fn ready() -> &'static str {
    "ready\n"
}

async fn clusters(State(federation): State<Arc<Federation>>) -> Json<Value> {
    Json(json!({ "clusters": federation.clusters() }))
}

async fn queues(call: Call) -> Response {
    match call.scope().queue_usage(&call.caller).await {
        Ok(answer) => respond(answer.map(|root| Reply::ok(json!({ "root": root }).to_string()))),
        Err(error) => respond(error),
    }
}

/// A call that fans out: who makes it, and whether they accept a partial answer.
struct Call {
    federation: Arc<Federation>,
    caller: Caller,
    partial: Option<bool>,
}

impl Call {
    fn scope(&self) -> Scope<'_> {
        self.federation.scope().accepting_partial(self.partial)
    }
}

impl FromRequestParts<Arc<Federation>> for Call {
    type Rejection = Response;

    async fn from_request_parts(head: &mut Parts, federation: &Arc<Federation>) -> Result<Self, Response> {
        let partial = Query::parse(head.uri.query().unwrap_or_default()).partial();
        Ok(Self {
            federation: federation.clone(),
            caller: head.extensions.get::<Caller>().cloned().unwrap_or_default(),
            partial: partial.map_err(|refusal| respond(Answer::local(refusal)))?,
        })
    }
}

fn respond(answer: impl Into<Answer<Reply>>) -> Response {
    answer.into().into_response(Format::Json).into_response()
}
