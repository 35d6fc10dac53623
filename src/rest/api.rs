//! What every call of the REST API has in common: its path, query, caller and format.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{ACCEPT, ALLOW};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode};
use percent_encoding::percent_decode_str;

use super::{Front, no_such_route, reads};
use crate::federation::{Answer, Error, RestResult, Scope};
use crate::model::{Caller, Exception};
use crate::wire::rest::{self, API, Format, Query, Reply};

/// Answers of this size are turned into XML off the threads that serve other calls.
const LONG_ANSWER: usize = 256 << 10;

pub async fn handle(State(front): State<Arc<Front>>, request: Request) -> Response {
    let (head, _) = request.into_parts();
    let format =
        Format::negotiate(head.headers.get(ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default());
    let lifetime = front.federation.config().reads.cache_for;
    let (answer, age) =
        front.cache.answer(&head, lifetime, async { answer(&front, &head).await.unwrap_or_else(Answer::from) }).await;
    let mut response = render(answer, format).await;
    response.headers_mut().extend(age.map(|age| (http::header::AGE, age.as_secs().into())));
    if response.status() == StatusCode::METHOD_NOT_ALLOWED || head.method == Method::OPTIONS {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    }
    response
}

async fn answer(front: &Front, head: &Parts) -> RestResult {
    let (prefix, route) = head.uri.path().split_once(API).unwrap_or_default();
    let decoded: Vec<Cow<str>> =
        route.split_terminator('/').skip(1).map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let segments: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    let caller = head.extensions.get::<Caller>().cloned().unwrap_or_default();
    let mut query = Query::parse(head.uri.query().unwrap_or_default());
    let scope = scope(front, prefix, &query).map_err(Error::refused)?;
    query.keep_harmless();
    let request = rest::Request::api(&caller, &segments).with_query(query);
    let answer = match head.method {
        Method::GET | Method::HEAD => reads::read(&scope, &request, &segments).await,
        _ => Some(Err(Error::refused(wrong_method(&head.method)))),
    };
    answer.unwrap_or_else(|| Err(Error::refused(no_such_route(head.uri.path()))))
}

fn scope<'f>(front: &'f Front, prefix: &str, query: &Query) -> Result<Scope<'f>, Reply> {
    let scope = front.federation.scope().accepting_partial(query.partial()?);
    match prefix.strip_prefix("/clusters/") {
        Some(name) => scope.named(name).map_err(Reply::not_found),
        None => Ok(scope),
    }
}

fn wrong_method(method: &Method) -> Reply {
    let exception = Exception::new("javax.ws.rs.WebApplicationException", format!("this route does not take {method}"));
    Reply::error(StatusCode::METHOD_NOT_ALLOWED, &exception)
}

async fn render(answer: Answer<Reply>, format: Format) -> Response {
    if format == Format::Xml && answer.value.body.size() > LONG_ANSWER {
        let rendered = tokio::task::spawn_blocking(move || answer.into_response(format)).await;
        return rendered.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response();
    }
    answer.into_response(format).into_response()
}
