use std::time::Duration;

use axum::body::Body;
use http::header::{ACCEPT, AsHeaderName, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use yarn_api::rest::{Format, Query, Reply};

use super::{Response, text};

const MAX_BODY: usize = 1 << 20;
const BODY_WAIT: Duration = Duration::from_secs(30);

/// A request that has arrived whole.
pub struct Request {
    method: Method,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub query: Query,
    pub body: String,
    segments: Vec<String>,
}

impl Request {
    pub async fn read(request: http::Request<Incoming>) -> Result<Self, Response> {
        let (head, body) = request.into_parts();
        let body = tokio::time::timeout(BODY_WAIT, axum::body::to_bytes(Body::new(body), MAX_BODY))
            .await
            .map_err(|_| text(StatusCode::REQUEST_TIMEOUT, "The body did not arrive in time.\n"))?
            .map_err(|_| text(StatusCode::PAYLOAD_TOO_LARGE, format!("A body may have {MAX_BODY} bytes.\n")))?;
        let segments = head.uri.path().split_terminator('/').skip(1);
        Ok(Self {
            segments: segments.map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned()).collect(),
            query: Query::parse(head.uri.query().unwrap_or_default()),
            body: String::from_utf8_lossy(&body).trim_start_matches('\u{feff}').to_owned(),
            method: head.method,
            uri: head.uri,
            headers: head.headers,
        })
    }

    /// The server leaves out the body of an answer to HEAD, so routes need not know of it.
    pub fn method(&self) -> &str {
        if self.method == Method::HEAD { "GET" } else { self.method.as_str() }
    }

    pub fn path(&self) -> Vec<&str> {
        self.segments.iter().map(String::as_str).collect()
    }

    pub fn header(&self, name: impl AsHeaderName) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn format(&self) -> Format {
        Format::negotiate(self.header(ACCEPT))
    }

    pub fn reply(&self, reply: Reply) -> Response {
        let mut response = reply.into_response(self.format()).map(Body::new);
        // An RM labels even plain text with the type that was asked for.
        if let Some(label) = response.headers_mut().get_mut(CONTENT_TYPE) {
            *label = HeaderValue::from_static(self.format().content_type());
        }
        response
    }
}
