//! Keeps a foreign web page from reading or writing through its visitor's browser.

use std::sync::Arc;

use axum::extract::Request;
use http::header::{ACCESS_CONTROL_REQUEST_METHOD, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use yarn_api::rest::{Format, Reply};

use super::observe::REQUEST_ID;
use crate::config::Http;
use crate::federation::Federation;
use crate::model::{HOME_HEADER, MISSING_HEADER};

pub fn cors(federation: Arc<Federation>) -> CorsLayer {
    let listed =
        move |origin: &HeaderValue, _: &_| federation.config().http.cors_origins.iter().any(|listed| listed == origin);
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(listed))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .allow_credentials(true)
        .expose_headers([HOME_HEADER, MISSING_HEADER, REQUEST_ID, RETRY_AFTER])
}

/// Where no origin is listed, an answer does not vary by it, and only a preflight concerns CORS.
pub fn needs_cors(request: &Request, config: &Http) -> bool {
    match *request.method() {
        // The layer would take any for a preflight, but Hadoop's Java client logs in with one.
        Method::OPTIONS => request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD),
        _ => !config.cors_origins.is_empty(),
    }
}

pub fn refuse_write(request: &Request, config: &Http) -> Option<Reply> {
    if request.method() == Method::POST && is_foreign_form(request.headers(), &config.cors_origins) {
        return Some(Reply::forbidden(
            "a page of another site may not write here; list its origin in http.cors_origins",
        ));
    }
    is_reset_by_link(request)
        .then(|| Reply::forbidden("this GET changes a cluster, so no web page may lead to it; call it with curl"))
}

/// Any link or image can cause a GET. A browser says where it came from only over HTTPS.
fn is_reset_by_link(request: &Request) -> bool {
    let path = percent_decode_str(request.uri().path()).decode_utf8_lossy();
    path.contains("/scheduler-conf/format")
        && match request.headers().get("sec-fetch-site") {
            Some(site) => site != "none",
            None => request.headers().get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"Mozilla/")),
        }
}

/// A browser asks first before it sends JSON or XML to another site, and CORS then says no. But it posts a form, or
/// nothing, unasked. The gateway reads a body of any type, so that plain `curl -d` works, and must refuse these itself.
fn is_foreign_form(headers: &HeaderMap, trusted: &[String]) -> bool {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let asked_first = |media: &str| [Format::Json, Format::Xml].iter().any(|it| media.starts_with(it.media_type()));
    let foreign = |origin: &str| {
        origin.split_once("://").is_none_or(|(_, site)| Some(site) != header(HOST))
            && !trusted.iter().any(|it| it == origin)
    };
    !header(CONTENT_TYPE).is_some_and(asked_first) && header(ORIGIN).is_some_and(foreign)
}
