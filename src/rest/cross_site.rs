//! Keeps a foreign web page from writing through its visitor's browser.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{CONTENT_TYPE, HOST, ORIGIN};
use http::{HeaderMap, Method};

use crate::federation::Federation;
use crate::wire::rest::{Format, Reply};

pub async fn refuse_forms(State(federation): State<Arc<Federation>>, request: Request, next: Next) -> Response {
    // A job's own page is not the gateway's to guard.
    let guarded = request.method() == Method::POST && !request.uri().path().starts_with("/proxy/");
    if guarded && is_foreign_form(request.headers(), &federation.config().http.cors_origins) {
        let refusal =
            Reply::forbidden("a page of another site may not write here; list its origin in http.cors_origins");
        return refusal.into_response(Format::Json).into_response();
    }
    next.run(request).await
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
