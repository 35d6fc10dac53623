//! A job's page is its owner's code. Served from the gateway's origin, it could call the API as whoever views it.

use axum::extract::Request;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{CONTENT_SECURITY_POLICY, HOST, ORIGIN};
use http::{HeaderMap, HeaderValue, Method};
use tower_http::cors::{AllowHeaders, CorsLayer};

use super::{header_text, in_json};
use crate::config::Config;
use crate::wire::rest::Reply;

/// Without `allow-same-origin`, a browser gives the page an origin that equals no other.
const SANDBOX: HeaderValue =
    HeaderValue::from_static("sandbox allow-scripts allow-forms allow-modals allow-popups allow-downloads");
/// What a browser sends as the `Origin` of a sandboxed page.
const OPAQUE: HeaderValue = HeaderValue::from_static("null");

/// Turns away all but pages at `http.pages_origin`, and pages anywhere else. Without that origin, a page's response is
/// `owed` a sandbox.
pub fn keep_apart(request: &Request, config: &Config, owed: &mut HeaderMap) -> Option<Response> {
    let is_page = is_page(request);
    let Some(origin) = &config.http.pages_origin else {
        owed.extend(is_page.then_some((CONTENT_SECURITY_POLICY, SANDBOX)));
        return None;
    };
    match (is_page, is_at(origin, header_text(request.headers(), HOST))) {
        (true, false) => {
            let target = request.uri().path_and_query().map_or("", |target| target.as_str());
            Some(Redirect::temporary(&format!("{origin}{target}")).into_response())
        }
        (false, true) => {
            let refusal = Reply::not_found(format!("{origin} serves only the pages of jobs, under /proxy/"));
            Some(in_json(refusal))
        }
        _ => None,
    }
}

/// Whether a sandboxed page asks for a job's module script, font or data, which it may read only under CORS.
pub fn is_fetch_by_page(request: &Request, config: &Config) -> bool {
    is_page(request) && config.http.pages_origin.is_none() && request.headers().get(ORIGIN) == Some(&OPAQUE)
}

/// For those fetches. It allows no credentials, so they get only what a caller with no cookie or ticket gets.
pub fn cors() -> CorsLayer {
    CorsLayer::new().allow_origin(OPAQUE).allow_methods([Method::GET]).allow_headers(AllowHeaders::mirror_request())
}

fn is_page(request: &Request) -> bool {
    request.uri().path().starts_with("/proxy/")
}

fn is_at(origin: &str, host: &str) -> bool {
    let (scheme, authority) = origin.split_once("://").unwrap_or_default();
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    host.strip_suffix(default_port).unwrap_or(host).eq_ignore_ascii_case(authority)
}
