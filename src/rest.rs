//! The HTTP front end: an RM's REST API and its pages.

mod applications;
mod cache;
mod call;
mod cluster;
mod conf;
mod containers;
mod cross_site;
mod documents;
mod forwarded;
mod held;
mod identity;
mod info;
mod jmx;
mod job_origin;
mod labels;
mod limits;
mod nodes;
mod observe;
mod pages;
mod proxy;
mod render;
mod reservations;
mod response;
mod routes;
mod scheduler;
mod server;
mod tls;
mod tokens;

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
pub use call::context;
pub use forwarded::is_proxied;
use http::{HeaderMap, HeaderName, Uri};
pub use identity::HttpAuthenticator;
pub use proxy::router as application_pages;
pub use response::Problem;
pub use scheduler::SchedulerReader;
pub use server::serve;
use tower::ServiceBuilder;
use yarn_api::rest::Reply;

use crate::federation::{Answer, Federation};

type RestResult = Result<Answer<Reply>, Problem>;

/// All routes of the HTTP port. The handlers of `others` find the `Origin` among a request's extensions.
pub fn router(federation: Arc<Federation>, authenticator: HttpAuthenticator, others: Router) -> Router {
    let layers = ServiceBuilder::new()
        .layer(from_fn(observe::observe))
        .layer(from_fn_with_state(cross_site::CrossSite::new(federation.clone()), cross_site::check))
        .layer(from_fn_with_state(Arc::new(authenticator), identity::identify))
        .layer(from_fn_with_state(federation.clone(), job_origin::isolate));
    routes::api(federation.clone())
        .merge(pages::router().with_state(federation))
        .merge(others)
        .fallback(async |uri: Uri| Problem::from(Reply::not_found(format!("there is no route {:.200}", uri.path()))))
        .layer(layers)
}

/// Empty if there is none, or if it is not text.
fn header_text(headers: &HeaderMap, name: HeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
