//! A job's page is its owner's code. Served from the gateway's origin, it could call the API as whoever views it.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, HOST};

use crate::federation::Federation;
use crate::wire::rest::{Format, Reply};

/// Without `allow-same-origin`, a browser gives the page an origin that equals no other.
const SANDBOX: HeaderValue = HeaderValue::from_static("sandbox allow-scripts allow-forms allow-popups allow-downloads");

/// Serves the pages, and nothing else, at `http.pages_origin`. Under Kerberos and without one, it sandboxes them.
pub async fn keep_apart(State(federation): State<Arc<Federation>>, request: Request, next: Next) -> Response {
    let (config, is_page) = (federation.config(), request.uri().path().starts_with("/proxy/"));
    let Some(origin) = &config.http.pages_origin else {
        let mut response = next.run(request).await;
        if is_page && config.kerberos.is_some() {
            response.headers_mut().append(CONTENT_SECURITY_POLICY, SANDBOX);
        }
        return response;
    };
    let host = request.headers().get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    match (is_page, is_at(origin, host)) {
        (true, false) => {
            let target = request.uri().path_and_query().map_or("", |target| target.as_str());
            Redirect::temporary(&format!("{origin}{target}")).into_response()
        }
        (false, true) => {
            let refusal = Reply::not_found(format!("{origin} serves only the pages of jobs, under /proxy/"));
            refusal.into_response(Format::Json).into_response()
        }
        _ => next.run(request).await,
    }
}

fn is_at(origin: &str, host: &str) -> bool {
    let (scheme, authority) = origin.split_once("://").unwrap_or_default();
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    host.strip_suffix(default_port).unwrap_or(host).eq_ignore_ascii_case(authority)
}
