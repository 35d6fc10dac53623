//! Heddle's own HTTP routes: `/heddle/v1/…` and the probes of a load balancer.

mod history;
mod inventory;
mod operator;

use std::sync::Arc;

use axum::extract::{FromRequestParts, State};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use http::StatusCode;
use http::request::Parts;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::config::Listeners;
use crate::federation::{Answer, Error, Federation, Origin, Scope};
use crate::model::Caller;
use crate::wire::rest::{Format, Query, Reply};

/// `leaving` is cancelled when the gateway is about to stop.
pub fn router(federation: Arc<Federation>, listeners: Listeners, leaving: CancellationToken) -> Router {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async move || ready(&leaving)))
        .route("/heddle/v1/clusters", get(clusters))
        .route("/heddle/v1/queues", get(queues))
        .route(Listeners::ROUTE, get(async move || Json(listeners)))
        .merge(inventory::router())
        .merge(operator::router())
        .merge(history::router())
        .with_state(federation)
}

/// Members or a store that are down do not count: every replica would leave the balancer at once, and nobody could
/// learn why.
fn ready(leaving: &CancellationToken) -> (StatusCode, &'static str) {
    if leaving.is_cancelled() { (StatusCode::SERVICE_UNAVAILABLE, "stopping\n") } else { (StatusCode::OK, "ready\n") }
}

async fn clusters(State(federation): State<Arc<Federation>>, Extension(origin): Extension<Origin>) -> Answered {
    if federation.config().kerberos.is_some() {
        federation.scope().admit_operator(&origin).await?;
    }
    Ok(Json(json!({ "clusters": federation.clusters() })))
}

async fn queues(Extension(origin): Extension<Origin>, call: Call) -> Result<Response, Problem> {
    let scope = call.scope();
    let only = scope.confinement_under_kerberos(&origin).await?;
    Ok(respond(scope.queue_usage(&call.caller).await?.map(|mut root| {
        if let Some(user) = only {
            root.confine_to(user);
        }
        Reply::ok(json!({ "root": root }).to_string())
    })))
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

type Answered = Result<Json<Value>, Problem>;

/// Any error, with an RM's body.
struct Problem(Answer<Reply>);

impl<E: Into<Error<Reply>>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.into().into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        respond(self.0)
    }
}

/// The federation, for a caller who is an operator.
struct Operator(Arc<Federation>);

impl FromRequestParts<Arc<Federation>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, federation: &Arc<Federation>) -> Result<Self, Problem> {
        let origin = head.extensions.get::<Origin>().ok_or_else(|| Reply::forbidden("the caller is unknown"))?;
        federation.scope().admit_operator(origin).await?;
        Ok(Self(federation.clone()))
    }
}

/// A query's parameters. A wrong one is refused with an RM's body.
struct Parameters<T>(T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Problem> {
        let parsed = axum::extract::Query::try_from_uri(&head.uri);
        Ok(Self(parsed.map_err(|error| Reply::bad_request(error.body_text()))?.0))
    }
}
