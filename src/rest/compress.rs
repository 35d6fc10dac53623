//! Gzip toward clients.

use axum::body::{Body, HttpBody};
use axum::response::Response;
use heddle_runtime::admission::memory::MemoryPermit;
use http::HeaderValue;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, VARY};
use http::request::Parts;
use http_body_util::BodyExt;
use yarn_api::gzip::{self, Compressed};

use crate::config::Http;

/// A shorter answer leaves in one burst of packets either way.
const SHORTEST: u64 = 16 << 10;
const ENCODER_BYTES: usize = 400 << 10;

pub fn if_it_pays(mut response: Response, request: &Parts, config: &Http) -> Response {
    if !config.gzip || response.body().size_hint().lower() < SHORTEST {
        return response;
    }
    response.headers_mut().append(VARY, HeaderValue::from_static("accept-encoding"));
    if !request.headers.get_all(ACCEPT_ENCODING).iter().any(|value| value.to_str().is_ok_and(gzip::is_accepted)) {
        return response;
    }
    let Ok(memory_permit) = MemoryPermit::for_answer(&super::api::caller(request)).of(ENCODER_BYTES) else {
        return response;
    };
    response.headers_mut().insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
    response.map(|body| Body::new(Compressed::new(body).map_frame(move |frame| (frame, &memory_permit).0)))
}
