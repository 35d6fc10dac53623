//! The HTTP front end: an RM's REST API and its pages.

mod api;
mod cache;
mod cross_site;
mod identity;
mod pages;
mod reads;
mod server;
mod upload;
mod writes;

use std::sync::Arc;

use axum::extract::Request;
use axum::response::IntoResponse;
use axum::routing::any;
use axum::{Router, middleware};
use http::header::RETRY_AFTER;
use http::{HeaderName, HeaderValue};
pub use identity::CookieKey;
pub use server::serve;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use self::cache::Cache;
use crate::federation::Federation;
use crate::wire::rest::{API, Format, Reply};

struct Front {
    federation: Arc<Federation>,
    cache: Cache,
}

/// All routes of the HTTP port. The handlers of `others` find the `Caller` among a request's extensions.
pub fn router(federation: Arc<Federation>, cookie_key: CookieKey, others: Router) -> Router {
    let front = Arc::new(Front { federation: federation.clone(), cache: Cache::default() });
    let mut api = Router::new();
    for prefix in ["", "/clusters/{cluster}"] {
        for rest in ["", "/", "/{*route}"] {
            api = api.route(&format!("{prefix}{API}{rest}"), any(api::handle));
        }
    }
    api.with_state(front)
        .merge(pages::router().with_state(federation.clone()))
        .merge(others)
        .fallback(async |request: Request| {
            no_such_route(request.uri().path()).into_response(Format::Json).into_response()
        })
        .layer(middleware::from_fn_with_state(Arc::new(cookie_key), identity::identify))
        .layer(middleware::from_fn_with_state(federation.clone(), cross_site::refuse_forms))
        .layer(cors(federation))
}

fn no_such_route(path: &str) -> Reply {
    Reply::not_found(format!("there is no route {path:.200}"))
}

fn cors(federation: Arc<Federation>) -> CorsLayer {
    let listed =
        move |origin: &HeaderValue, _: &_| federation.config().http.cors_origins.iter().any(|listed| listed == origin);
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(listed))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_credentials(true)
        .expose_headers([
            HeaderName::from_static("heddle-cluster"),
            HeaderName::from_static("heddle-missing"),
            RETRY_AFTER,
        ])
}
