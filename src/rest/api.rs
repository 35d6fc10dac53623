//! What every call of the REST API has in common: its path, query, caller and format.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use hadoop_common::Caller;
use heddle_runtime::admission::CallKind;
use http::header::{ACCEPT, AGE, ALLOW, CONTENT_TYPE, HOST, LOCATION, USER_AGENT};
use http::request::Parts;
use http::{HeaderName, Method, StatusCode};
use percent_encoding::percent_decode_str;
use yarn_api::rest::{self, API, Format, Query, Reply};

use super::{RestState, compress, header_text, no_such_route, reads, render, upload, writes};
use crate::federation::{Answer, Error, Origin, RestChange, RestResult, Scope, TOKEN_HEADER};
use crate::model::CSRF_HEADER;

/// An RM's filter against cross-site requests goes by the last two, together.
const PASSED_ON: [HeaderName; 4] = [TOKEN_HEADER, CONTENT_TYPE, USER_AGENT, CSRF_HEADER];

pub async fn handle(State(state): State<Arc<RestState>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let format = Format::negotiate(header_text(&head.headers, ACCEPT));
    if head.method == Method::GET || head.method == Method::HEAD {
        let refused = |error| Answer::from(error).into_response(format).into_response();
        return respond_to_read(&state, &head, format).await.unwrap_or_else(refused);
    }
    let federation = state.federation.clone();
    let written = async move {
        let (answer, header) = write(&state, &head, body).await.unwrap_or_else(|error| (error.into(), None));
        let mut response = answer.into_response(format).into_response();
        response.headers_mut().extend(header.and_then(|(name, value)| Some((name, value.parse().ok()?))));
        response
    };
    federation.detach(Box::pin(written)).await
}

async fn respond_to_read(state: &RestState, head: &Parts, format: Format) -> Result<Response, Error<Reply>> {
    let (config, caller) = (state.federation.config(), caller(head));
    let _under_way = state.federation.admit(&caller, CallKind::Read, weight(head))?;
    let fresh = async { read(state, head).await.unwrap_or_else(Answer::from) };
    let (answer, age) = state.cache.answer(head, config.reads.cache_for, fresh).await;
    let mut response = render::within_limits(answer, format, &caller, &config.limits).await?;
    response.headers_mut().extend(age.map(|age| (AGE, age.as_secs().into())));
    Ok(compress::if_it_pays(response, head, &config.http))
}

async fn read(state: &RestState, head: &Parts) -> RestResult {
    let call = Call::new(state, head)?;
    let answer = reads::read(&call.scope, origin(head)?, &call.request, &call.path()).await;
    answer.unwrap_or_else(|| Err(Error::refused(no_such_route(head.uri.path()))))
}

/// The answer may come with a header of its own.
async fn write(
    state: &RestState,
    head: &Parts,
    body: Body,
) -> Result<(Answer<Reply>, Option<(HeaderName, String)>), Error<Reply>> {
    let caller = caller(head);
    let _under_way = state.federation.admit(&caller, CallKind::Write, weight(head))?;
    // First, since the members' deadlines count from the start of the call.
    let (body, _memory) = upload::read(body, &caller).await?;
    let call = Call::new(state, head)?;
    let path = call.path();
    let methods = writes::methods(&path);
    if !methods.is_some_and(|methods| methods.split(", ").any(|method| head.method == method)) {
        let reply = match head.method {
            Method::OPTIONS => Reply::ok(""),
            _ => {
                Reply::declined(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {:.20}", head.method))
            }
        };
        let allowed = ["GET, HEAD, OPTIONS"].into_iter().chain(methods).collect::<Vec<_>>().join(", ");
        return Ok((Answer::local(reply), Some((ALLOW, allowed))));
    }
    let mut change = RestChange {
        origin: origin(head)?.clone(),
        request: call.request.clone(),
        method: head.method.clone(),
        headers: PASSED_ON
            .into_iter()
            .filter_map(|name| Some((name.clone(), head.headers.get(name)?.clone())))
            .collect(),
        body,
    };
    if call.scope.has_csrf_header(&head.headers) {
        change.headers.entry(CSRF_HEADER).or_insert(http::HeaderValue::from_static("heddle"));
    }
    let (answer, watch) = writes::write(&call.scope, &change, &path).await?;
    let scheme = if state.federation.config().tls.server.is_some() { "https" } else { "http" };
    let host = header_text(&head.headers, HOST);
    let gateway = if host.is_empty() { String::new() } else { format!("{scheme}://{host}") };
    Ok((answer, watch.map(|route| (LOCATION, format!("{gateway}{}{API}/{route}", call.prefix)))))
}

struct Call<'a> {
    scope: Scope<'a>,
    request: rest::Request,
    /// `/clusters/NAME`, or nothing.
    prefix: &'a str,
    segments: Vec<Cow<'a, str>>,
}

impl<'a> Call<'a> {
    fn new(state: &'a RestState, head: &'a Parts) -> Result<Self, Error<Reply>> {
        let (prefix, route) = head.uri.path().split_once(API).unwrap_or_default();
        let segments: Vec<_> = route
            .split_terminator('/')
            .skip(1)
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy())
            .collect();
        let mut query = Query::parse(head.uri.query().unwrap_or_default());
        let mut scope = state.federation.scope().accepting_partial(query.partial()?);
        if let Some(name) = prefix.strip_prefix("/clusters/") {
            scope = scope.named(name).map_err(Reply::not_found)?;
        }
        query.keep_harmless();
        let path: Vec<_> = segments.iter().map(AsRef::as_ref).collect();
        Ok(Self { scope, request: rest::Request::api(&caller(head), &path).with_query(query), prefix, segments })
    }

    fn path(&self) -> Vec<&str> {
        self.segments.iter().map(AsRef::as_ref).collect()
    }
}

/// A query is held about four times, with two strings for each parameter.
fn weight(head: &Parts) -> usize {
    let query = head.uri.query().unwrap_or_default();
    4 * (head.uri.path().len() + query.len() + 2 * size_of::<String>() * query.matches('&').count())
}

pub(super) fn caller(head: &Parts) -> Caller {
    origin(head).map(|origin| origin.caller.clone()).unwrap_or_default()
}

fn origin(head: &Parts) -> Result<&Origin, Error<Reply>> {
    head.extensions.get().ok_or_else(|| Error::unavailable("the caller is unknown"))
}
