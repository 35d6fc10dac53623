use hadoop_common::Exception;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderValue, Response, StatusCode};

use super::{Body, Format};
use crate::json::{Json, Reader};
use crate::{error, xml};

/// A REST answer, from an RM or for a client. Its body is JSON, or the plain text that some refusals are.
#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub body: Body,
    /// The root element in XML, if the JSON has no root key.
    pub xml_root: Option<&'static str>,
}

impl Reply {
    pub fn new(status: StatusCode, body: impl Into<Body>) -> Self {
        Self { status, body: body.into(), xml_root: None }
    }

    pub fn ok(body: impl Into<Body>) -> Self {
        Self::new(StatusCode::OK, body)
    }

    /// An error with an RM's body.
    pub fn error(status: StatusCode, exception: &Exception) -> Self {
        let fields = Json::object([
            ("exception", exception.simple_name().into()),
            ("message", exception.message.as_str().into()),
            ("javaClassName", exception.class.as_str().into()),
        ]);
        Self::new(status, Json::object([("RemoteException", fields)]).to_string())
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::error(StatusCode::BAD_REQUEST, &Exception::new(error::BAD_REQUEST, message))
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::error(StatusCode::NOT_FOUND, &Exception::new(error::NOT_FOUND, message))
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::error(StatusCode::FORBIDDEN, &Exception::new(error::FORBIDDEN, message))
    }

    /// A refusal for which an RM has no class of its own.
    pub fn declined(status: StatusCode, message: impl Into<String>) -> Self {
        Self::error(status, &Exception::new("javax.ws.rs.WebApplicationException", message))
    }

    /// The retriable error.
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::error(StatusCode::SERVICE_UNAVAILABLE, &Exception::new(Exception::STANDBY, message))
    }

    /// The exception in the body, if an RM wrote one.
    pub fn exception(&self) -> Option<Exception> {
        let body = self.body.to_bytes();
        let document = Json::parse(str::from_utf8(&body).ok()?).ok()?;
        let remote = Some(document.get("RemoteException")).filter(|remote| !remote.is_empty())?;
        Some(Exception::new(remote.get("javaClassName").text(), remote.get("message").text()))
    }

    /// Renders the reply in the client's format. Text that is not JSON passes unchanged, as plain text.
    pub fn into_response(self, format: Format) -> Response<Body> {
        let converted = (format == Format::Xml).then(|| self.to_xml()).flatten();
        let content_type = match converted {
            Some(_) => Format::Xml.content_type(),
            None if self.is_json() => Format::Json.content_type(),
            None => "text/plain;charset=utf-8",
        };
        let mut response = Response::new(converted.map_or(self.body, Body::from));
        *response.status_mut() = self.status;
        if response.body().size() > 0 {
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
        }
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }

    /// An answer has been read as a document already, and may be long. A refusal can be any text.
    fn is_json(&self) -> bool {
        if self.status.is_success() {
            return matches!(self.body.bytes().find(|byte| !byte.is_ascii_whitespace()), Some(b'{' | b'['));
        }
        str::from_utf8(&self.body.to_bytes()).is_ok_and(|text| Reader::document(text, Reader::skip).is_ok())
    }

    fn to_xml(&self) -> Option<String> {
        xml::from_json(&String::from_utf8_lossy(&self.body.to_bytes()), self.xml_root).ok()
    }
}
