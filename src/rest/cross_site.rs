//! The layer that keeps a foreign web page from reading or writing through its visitor's browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_REQUEST_METHOD, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER, USER_AGENT,
};
use http::{HeaderValue, Method};
use tower::{Layer, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use yarn_api::rest::{Format, Reply};

use super::forwarded::Forwarded;
use super::observe::REQUEST_ID;
use super::{Problem, job_origin, proxy};
use crate::config::Http;
use crate::federation::Federation;
use crate::model::{HOME_HEADER, MISSING_HEADER, STALE_HEADER};

pub struct CrossSite {
    federation: Arc<Federation>,
    cors: CorsLayer,
    page_cors: CorsLayer,
}

impl CrossSite {
    pub fn new(federation: Arc<Federation>) -> Arc<Self> {
        Arc::new(Self { cors: cors(federation.clone()), page_cors: job_origin::cors(), federation })
    }
}

pub async fn check(State(site): State<Arc<CrossSite>>, request: Request, next: Next) -> Response {
    let config = site.federation.config();
    if let Some(refusal) = proxy::refuse_own_fetch(request.headers()) {
        return refusal;
    }
    if let Some(refusal) = refuse_write(&request, &config.http) {
        return Problem::from(refusal).into_response();
    }
    if job_origin::is_fetch_by_page(&request, &config) {
        let may_read = request.method() == Method::OPTIONS || job_origin::has_page_key(&request, &site.federation);
        let mut response = site.page_cors.layer(next).oneshot(request).await.into_response();
        if !may_read && !job_origin::needs_no_key(&response) {
            response.headers_mut().remove(ACCESS_CONTROL_ALLOW_ORIGIN);
        }
        response
    } else if needs_cors(&request, &config.http) {
        site.cors.layer(next).oneshot(request).await.into_response()
    } else {
        next.run(request).await
    }
}

fn cors(federation: Arc<Federation>) -> CorsLayer {
    let listed =
        move |origin: &HeaderValue, _: &_| federation.config().http.cors_origins.iter().any(|listed| listed == origin);
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(listed))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_credentials(true)
        .expose_headers([HOME_HEADER, MISSING_HEADER, STALE_HEADER, REQUEST_ID, RETRY_AFTER])
}

/// Where no origin is listed, an answer does not vary by it, and only a preflight concerns CORS.
fn needs_cors(request: &Request, config: &Http) -> bool {
    match *request.method() {
        // The layer would take any for a preflight, but Hadoop's Java client logs in with one.
        Method::OPTIONS => request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD),
        _ => !config.cors_origins.is_empty(),
    }
}

fn refuse_write(request: &Request, config: &Http) -> Option<Reply> {
    if request.method() == Method::POST && is_foreign_form(request, &config.cors_origins) {
        return Some(Reply::forbidden(
            "a page of another site may not write here; list its origin in http.cors_origins",
        ));
    }
    is_reset_by_link(request)
        .then(|| Reply::forbidden("this GET changes a cluster, so no web page may lead to it; call it with curl"))
}

/// Any link or image can cause a GET. A browser says where it came from only over HTTPS.
fn is_reset_by_link(request: &Request) -> bool {
    request.uri().path().contains("/scheduler-conf/format")
        && match request.headers().get("sec-fetch-site") {
            Some(site) => site != "none",
            None => request.headers().get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"Mozilla/")),
        }
}

/// A browser asks first before it sends JSON or XML to another site, and CORS then says no. But it posts a form, or
/// nothing, unasked. The gateway reads a body of any type, so that plain `curl -d` works, and must refuse these itself.
fn is_foreign_form(request: &Request, trusted: &[String]) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let forwarded = request.extensions().get().and_then(|it: &Forwarded| Some(it.host.as_ref()?.as_str()));
    let asked_first = |media: &str| [Format::Json, Format::Xml].iter().any(|it| media.starts_with(it.media_type()));
    let foreign = |origin: &str| {
        origin.split_once("://").is_none_or(|(_, site)| ![header(HOST), forwarded].contains(&Some(site)))
            && !trusted.iter().any(|it| it == origin)
    };
    !header(CONTENT_TYPE).is_some_and(asked_first) && header(ORIGIN).is_some_and(foreign)
}
