//! The routes with which operators drain, disable, resume and forget members.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::{Answered, Operator, Parameters};
use crate::federation::{Federation, Order, Origin};
use crate::wire::rest::Reply;

pub fn router() -> Router<Arc<Federation>> {
    Router::new()
        .route("/heddle/v1/clusters/{name}/occupancy", get(occupancy))
        .route("/heddle/v1/clusters/{name}/{order}", post(operate))
}

#[derive(Deserialize)]
struct Insistence {
    #[serde(default)]
    force: bool,
}

async fn occupancy(Operator(federation): Operator, Path(name): Path<String>) -> Answered {
    Ok(Json(json!(federation.scope().occupancy(&name).await?)))
}

/// It takes no [`Operator`], so that a stranger's attempt is audited too.
async fn operate(
    State(federation): State<Arc<Federation>>,
    Extension(origin): Extension<Origin>,
    Path((name, order)): Path<(String, String)>,
    Parameters(Insistence { force }): Parameters<Insistence>,
) -> Answered {
    let order = match order.as_str() {
        "drain" => Order::Drain,
        "disable" if force => Order::ForceDisable,
        "disable" => Order::Disable,
        "resume" => Order::Resume,
        "forget" => Order::Forget,
        _ => return Err(Reply::not_found("a cluster takes the orders drain, disable, resume and forget").into()),
    };
    let owned = federation.clone();
    let message = federation.detach(async move { owned.scope().operate(&origin, &name, order).await }).await?;
    Ok(Json(json!({ "message": message })))
}
