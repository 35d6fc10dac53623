//! The HTTP front end: an RM's REST API and its pages.

mod api;
mod cache;
mod compress;
mod cross_site;
mod identity;
mod job_origin;
mod middleware;
mod observe;
mod pages;
mod proxy;
mod reads;
mod render;
mod server;
mod tls;
mod upload;
mod writes;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use http::{HeaderMap, HeaderName};
pub use identity::HttpAuthenticator;
pub use middleware::Middleware;
pub use proxy::router as application_pages;
pub use server::serve;
use yarn_api::rest::{API, Format, Reply};

use self::cache::Cache;
use crate::federation::Federation;

struct RestState {
    federation: Arc<Federation>,
    cache: Cache,
}

/// All routes of the HTTP port. The handlers of `others` find the `Origin` among a request's extensions.
pub fn router(federation: Arc<Federation>, authenticator: HttpAuthenticator, others: Router) -> Middleware {
    let state = Arc::new(RestState { federation: federation.clone(), cache: Cache::default() });
    let mut api = Router::new();
    for prefix in ["", "/clusters/{cluster}"] {
        for rest in ["", "/", "/{*route}"] {
            api = api.route(&format!("{prefix}{API}{rest}"), any(api::handle));
        }
    }
    let routes = api
        .with_state(state)
        .merge(pages::router().with_state(federation.clone()))
        .merge(others)
        .fallback(async |request: Request| in_json(no_such_route(request.uri().path())));
    Middleware::new(federation, authenticator, routes)
}

/// For what the gateway says itself, outside the API's own choice of format.
fn in_json(reply: Reply) -> Response {
    reply.into_response(Format::Json).into_response()
}

/// Empty if there is none, or if it is not text.
fn header_text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn no_such_route(path: &str) -> Reply {
    Reply::not_found(format!("there is no route {path:.200}"))
}
