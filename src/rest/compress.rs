//! Gzip toward clients.

use axum::body::{Body, HttpBody};
use axum::response::Response;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, VARY};
use http::{HeaderMap, HeaderValue};

use crate::config::Http;
use crate::wire::gzip::{self, Compressed};

/// A shorter answer leaves in one burst of packets either way.
const SHORTEST: u64 = 16 << 10;

pub fn if_it_pays(mut response: Response, request: &HeaderMap, config: &Http) -> Response {
    if !config.gzip || response.body().size_hint().lower() < SHORTEST {
        return response;
    }
    response.headers_mut().append(VARY, HeaderValue::from_static("accept-encoding"));
    if !request.get_all(ACCEPT_ENCODING).iter().any(|value| value.to_str().is_ok_and(gzip::is_accepted)) {
        return response;
    }
    response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    response.map(|body| Body::new(Compressed::new(body)))
}
