//! A job's page is its owner's code. Served from the gateway's origin, it could call the API as whoever views it.

mod script;

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::Mac;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, HOST, ORIGIN};
use http::{HeaderValue, Method, StatusCode};
use subtle::ConstantTimeEq;
use tower_http::cors::{AllowHeaders, CorsLayer};
use yarn_api::rest::Reply;
use yarn_api::token::signer;

use super::{Problem, header_text};
use crate::config::Config;
use crate::federation::Federation;

/// Without `allow-same-origin`, a browser gives the page an origin that equals no other.
const SANDBOX: HeaderValue =
    HeaderValue::from_static("sandbox allow-scripts allow-forms allow-modals allow-popups allow-downloads");
/// What a browser sends as the `Origin` of a sandboxed page.
const OPAQUE: HeaderValue = HeaderValue::from_static("null");

/// The layer that gives jobs' pages an origin other than the gateway's.
pub async fn isolate(State(federation): State<Arc<Federation>>, mut request: Request, next: Next) -> Response {
    let config = federation.config();
    if let Some(refusal) = keep_apart(&request, &config) {
        return refusal;
    }
    if !needs_sandbox(&request, &config) {
        return next.run(request).await;
    }
    let (key, is_navigation) = (page_key(&request, &federation), script::prepare(&mut request));
    let mut response = next.run(request).await;
    // A browser enforces this beside any policy of the job's own.
    response.headers_mut().append(CONTENT_SECURITY_POLICY, SANDBOX);
    if is_navigation { Box::pin(script::add_to(response, &key.unwrap_or_default())).await } else { response }
}

/// Refuses all but pages at `http.pages_origin`, and pages anywhere else.
fn keep_apart(request: &Request, config: &Config) -> Option<Response> {
    let origin = config.http.pages_origin.as_ref()?;
    match (is_page(request), is_at(origin, header_text(request.headers(), HOST))) {
        (true, false) => {
            let target = request.uri().path_and_query().map_or("", |target| target.as_str());
            Some(Redirect::temporary(&format!("{origin}{target}")).into_response())
        }
        (false, true) => {
            let refusal = Reply::not_found(format!("{origin} serves only the pages of jobs, under /proxy/"));
            Some(Problem::from(refusal).into_response())
        }
        _ => None,
    }
}

/// Whether the request is for a page that has no origin of its own to be served from.
fn needs_sandbox(request: &Request, config: &Config) -> bool {
    is_page(request) && config.http.pages_origin.is_none()
}

/// Whether a sandboxed page asks for a job's module script, font or data, which it may read only under CORS.
pub fn is_fetch_by_page(request: &Request, config: &Config) -> bool {
    needs_sandbox(request, config) && request.headers().get(ORIGIN) == Some(&OPAQUE)
}

/// For those fetches. It allows no credentials, so they get only what a caller with no cookie or ticket gets.
pub fn cors() -> CorsLayer {
    CorsLayer::new().allow_origin(OPAQUE).allow_methods([Method::GET]).allow_headers(AllowHeaders::mirror_request())
}

/// Any site can make a sandboxed frame, so that origin proves nothing. Only the job's own page is told its key.
pub fn has_page_key(request: &Request, federation: &Federation) -> bool {
    let given = request.headers().get("heddle-page-key").map(HeaderValue::as_bytes);
    page_key(request, federation).zip(given).is_some_and(|(key, given)| key.as_bytes().ct_eq(given).into())
}

/// A browser fetches these by itself, with no key. Any site can load them anyway, if not read them.
pub fn needs_no_key(response: &Response) -> bool {
    let media_type = header_text(response.headers(), CONTENT_TYPE).split(';').next().unwrap_or_default();
    (response.status().is_redirection() && response.status() != StatusCode::NOT_MODIFIED)
        || ["javascript", "text/css", "font"].iter().any(|kind| media_type.contains(kind))
}

fn page_key(request: &Request, federation: &Federation) -> Option<String> {
    let application = request.uri().path().split('/').skip(2).find(|part| *part != "redirect")?;
    let signer = signer(&federation.store_keys()?.cookie).chain_update("page ").chain_update(application);
    Some(BASE64_STANDARD.encode(&signer.finalize().into_bytes()[..18]))
}

fn is_page(request: &Request) -> bool {
    request.uri().path().starts_with("/proxy/")
}

fn is_at(origin: &str, host: &str) -> bool {
    let (scheme, authority) = origin.split_once("://").unwrap_or_default();
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    host.strip_suffix(default_port).unwrap_or(host).eq_ignore_ascii_case(authority)
}
