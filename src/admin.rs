//! Heddle's own HTTP routes: `/heddle/v1/…`, the metrics, and the probes of a load balancer.

mod api;
mod dashboard;
mod exchange;
mod explain;
mod history;
mod inventory;
mod metrics;
mod openapi;
mod operator;

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http::StatusCode;
use tokio_util::sync::CancellationToken;

use self::api::Api;
use self::exchange::{Answered, Call, Gathered, Operator, Parameters, Problem};
use self::openapi::{Described, Operation};
use crate::federation::Federation;
use crate::model::{LISTENERS_ROUTE, Listeners, Replica};

const AREAS: &[fn(Api) -> Api] =
    &[operator::routes, inventory::routes, explain::routes, history::routes, metrics::routes, dashboard::routes];

/// The answer to a load balancer.
enum HealthAnswer {
    Alive,
    Ready,
    Stopping,
}

/// `leaving` is cancelled when the gateway is about to stop.
pub fn router(federation: Arc<Federation>, listeners: Listeners, leaving: CancellationToken) -> Router {
    // Members or a store that are down do not count: every replica would leave the balancer at once, and nobody could
    // learn why.
    let ready = async move || if leaving.is_cancelled() { HealthAnswer::Stopping } else { HealthAnswer::Ready };
    let shared = federation.clone();
    let replica =
        async move || Json(Replica { listeners, store: shared.store_keys().map(|keys| keys.store_id.clone()) });
    let api = Api::default()
        .get("/healthz", "Whether the gateway is alive", async || HealthAnswer::Alive)
        .get("/readyz", "Whether the gateway takes calls", ready)
        .get(LISTENERS_ROUTE, "The addresses that the gateway listens on, and its store's id", replica);
    AREAS.iter().fold(api, |api, add| add(api)).into_router(federation)
}

impl IntoResponse for HealthAnswer {
    fn into_response(self) -> Response {
        match self {
            Self::Alive => (StatusCode::OK, "ok\n"),
            Self::Ready => (StatusCode::OK, "ready\n"),
            Self::Stopping => (StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        }
        .into_response()
    }
}

impl Described for HealthAnswer {
    fn describe(operation: &mut Operation) {
        operation.text("200", "Yes");
        operation.text("503", "No");
    }
}
