//! Answers and errors as HTTP responses, in JSON.

use axum::Json;
use axum::response::{IntoResponse, Response};
use hadoop_common::Exception;
use serde::Serialize;
use yarn_api::error::RemoteError;
use yarn_api::rest::{BadDocument, Format, Reply};

use crate::federation::{Answer, Error};
use crate::model::{HOME_HEADER, MISSING_HEADER, MemberName, STALE_HEADER};

/// Any error, with an RM's body.
pub type Problem = Error<Reply>;

/// Among a response's extensions, it names the root element that its JSON lacks.
#[derive(Clone, Copy)]
pub struct XmlRoot(pub &'static str);

impl Answer<Reply> {
    pub(super) fn respond(self, format: Format) -> Response {
        let root = self.value.xml_root.map(XmlRoot);
        let mut response = self.value.into_response(format).into_response();
        let missing = (!self.missing.is_empty()).then(|| self.missing.to_string());
        let (home, ages) = (self.home.as_ref().map(MemberName::as_str), self.missing.ages());
        for (name, text) in [(HOME_HEADER, home), (MISSING_HEADER, missing.as_deref()), (STALE_HEADER, ages.as_deref())]
        {
            response.headers_mut().extend(text.and_then(|text| Some((name, text.parse().ok()?))));
        }
        if let Some(root) = root {
            response.extensions_mut().insert(root);
        }
        response
    }
}

impl Problem {
    pub fn into_answer(self) -> Answer<Reply> {
        match self {
            Self::Refused(refusal) => refusal,
            Self::Unavailable(cause) => {
                tracing::debug!(cause = cause.value, "gave a retriable error");
                cause.map(Reply::unavailable)
            }
            Self::Unsupported(cause) => cause.map(Reply::not_found),
        }
    }
}

impl IntoResponse for Answer<Reply> {
    fn into_response(self) -> Response {
        self.respond(Format::Json)
    }
}

impl<T: Serialize> IntoResponse for Answer<Json<T>> {
    fn into_response(self) -> Response {
        let reply =
            |Json(value)| serde_json::to_vec(&value).map_or_else(|it| Reply::unavailable(it.to_string()), Reply::ok);
        self.map(reply).into_response()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        self.into_answer().into_response()
    }
}

impl From<Reply> for Problem {
    fn from(refusal: Reply) -> Self {
        Self::refused(refusal)
    }
}

impl From<BadDocument> for Problem {
    fn from(error: BadDocument) -> Self {
        Self::refused(error.into())
    }
}

impl From<Exception> for Problem {
    fn from(exception: Exception) -> Self {
        Self::refused(Reply::from_exception(exception))
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        error.map_refusal(Reply::from_exception)
    }
}
