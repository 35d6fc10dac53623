//! The pages beside an RM's API that clients depend on.

use std::fmt::Write;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Extension, State};
use axum::response::{Html, Redirect};
use axum::routing::get;

use crate::federation::{Federation, Origin};
use crate::wire::xml::escape;

pub fn router() -> Router<Arc<Federation>> {
    Router::new()
        .route("/", get(async || Redirect::temporary("/cluster")))
        .route("/cluster", get(overview))
        .route("/cluster/", get(overview))
        .route("/clusters/{cluster}/cluster", get(overview))
        .route("/isActive", get(async || "I am Active!"))
}

/// Clients fetch this to see whether an RM is active, so it waits for no member.
async fn overview(State(federation): State<Arc<Federation>>, Extension(origin): Extension<Origin>) -> Html<String> {
    let sees_members = matches!(federation.scope().confinement_under_kerberos(&origin).await, Ok(None));
    let mut page = String::from(concat!(
        "<!doctype html><meta charset=utf-8><meta name=color-scheme content='light dark'><title>Heddle</title>",
        "<style>body{font:1rem system-ui;margin:2rem}td,th{padding:.3rem 2rem .3rem 0;text-align:left}</style>",
        "<h1>Heddle</h1><table><tr><th>Cluster<th>Health<th>Intent<th>Hadoop",
    ));
    for cluster in federation.clusters().into_iter().filter(|_| sees_members) {
        let (name, version) = (cluster.name, escape(&cluster.version.unwrap_or_default()));
        let link = format!("<a href='/clusters/{name}/ws/v1/cluster/metrics'>{name}</a>");
        _ = write!(page, "<tr><td>{link}<td>{:?}<td>{:?}<td>{version}", cluster.health, cluster.intent);
    }
    page.push_str("</table><p>All clusters:");
    for route in ["metrics", "apps", "nodes", "scheduler"] {
        _ = write!(page, " <a href='/ws/v1/cluster/{route}'>{route}</a>");
    }
    Html(page)
}
