//! The outermost layer. It gives each request an id and a span, and counts it under its route.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, MatchedPath, Request};
use axum::middleware::Next;
use axum::response::Response;
use http::HeaderName;
use tracing::Instrument;

use super::routes::ONE_CLUSTER;
use crate::telemetry::{HttpExchange, RequestId};

pub const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub async fn observe(ConnectInfo(peer): ConnectInfo<SocketAddr>, mut request: Request, next: Next) -> Response {
    let id = RequestId::of_header(request.headers().get(REQUEST_ID));
    let respond = async move {
        let route = request.extensions().get::<MatchedPath>().map_or("other", |matched| label(matched.as_str()));
        let mut exchange = HttpExchange::begin(request.method(), route, request.uri().path(), peer);
        if let Some(user) = exchange.logged_user() {
            request.extensions_mut().insert(user);
        }
        let response = next.run(request).await;
        exchange.status = response.status().as_u16();
        response
    };
    let mut response = respond.instrument(id.span()).await;
    response.headers_mut().extend(id.to_header().map(|id| (REQUEST_ID, id)));
    response
}

/// A call to one member counts under the route that it has for all.
fn label(route: &str) -> &str {
    let route = route.strip_prefix(ONE_CLUSTER).unwrap_or(route);
    match route.split('/').nth(1) {
        Some("proxy") => "/proxy/*",
        Some("cluster" | "") => "/cluster/*",
        _ => route.trim_end_matches('/'),
    }
}
