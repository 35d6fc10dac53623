//! The layer that limits the calls under way, and the size, time and memory of their bodies.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use futures::StreamExt;
use hadoop_common::Caller;
use heddle_runtime::admission::CallKind;
use heddle_runtime::admission::memory::{LARGE_REQUEST, LONGEST_REQUEST, Memory, MemoryPermit};
use http::{Method, StatusCode, Uri};
use tokio::time::timeout;
use yarn_api::rest::Reply;

use super::identity::caller;
use super::{Problem, render};
use crate::federation::Federation;

const TIMEOUT: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is still taken.
const LINGER: Duration = Duration::from_secs(2);
/// About what one value of a document takes once it is parsed, however short its text.
const PARSED_VALUE: usize = 48;

pub async fn admit(State(federation): State<Arc<Federation>>, request: Request, next: Next) -> Response {
    let format = render::format(request.headers());
    let response = match *request.method() {
        Method::GET | Method::HEAD => read(&federation, request, next).await,
        _ => federation.detach(Box::pin(write(federation.clone(), request, next))).await,
    };
    response.unwrap_or_else(|problem| problem.into_answer().respond(format))
}

async fn read(federation: &Federation, request: Request, next: Next) -> Result<Response, Problem> {
    let _under_way = federation.admit::<Reply>(&caller(request.extensions()), CallKind::Read, weight(request.uri()))?;
    Ok(next.run(request).await)
}

async fn write(federation: Arc<Federation>, request: Request, next: Next) -> Result<Response, Problem> {
    let (caller, (head, body)) = (caller(request.extensions()), request.into_parts());
    let _under_way = federation.admit::<Reply>(&caller, CallKind::Write, weight(&head.uri))?;
    // Before the handler begins, since the members' deadlines count from then.
    let (body, _memory) = read_body(body, &caller, &federation.memory).await?;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

/// A query is held about four times, with two strings for each parameter.
fn weight(uri: &Uri) -> usize {
    let query = uri.query().unwrap_or_default();
    4 * (uri.path().len() + query.len() + 2 * size_of::<String>() * query.matches('&').count())
}

/// The body counts against the limit until its permit is dropped.
pub async fn read_body(body: Body, caller: &Caller, memory: &Memory) -> Result<(Bytes, MemoryPermit), Reply> {
    let late = |_| Reply::declined(StatusCode::REQUEST_TIMEOUT, format!("the request's body took over {TIMEOUT:?}"));
    let (stated, mut chunks) = (body.size_hint().lower().try_into().unwrap_or(usize::MAX), body.into_data_stream());
    let collected = timeout(TIMEOUT, collect(&mut chunks, stated, caller, memory)).await.map_err(late)?;
    if collected.is_err() {
        // Many clients read no answer until they have sent everything, and would see only a broken connection.
        _ = timeout(LINGER, async { while let Some(Ok(_)) = chunks.next().await {} }).await;
    }
    collected
}

async fn collect(
    chunks: &mut BodyDataStream,
    stated: usize,
    caller: &Caller,
    memory: &Memory,
) -> Result<(Bytes, MemoryPermit), Reply> {
    let mut whole = Vec::with_capacity(allowed(stated)?.min(LARGE_REQUEST));
    let (mut memory_permit, mut values) = (memory.for_request(caller), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| Reply::bad_request(format!("the request's body broke off: {error}")))?;
        values += memchr::memchr3_iter(b',', b'[', b'<', &chunk).count();
        let size = allowed(whole.len() + chunk.len())?;
        memory_permit
            .grow_request(caller, size, values * PARSED_VALUE)
            .map_err(|full| Reply::unavailable(full.to_string()))?;
        whole.extend_from_slice(&chunk);
    }
    Ok((whole.into(), memory_permit))
}

fn allowed(size: usize) -> Result<usize, Reply> {
    if size > LONGEST_REQUEST {
        let message = format!("a request's body may have up to {} MiB", LONGEST_REQUEST >> 20);
        return Err(Reply::declined(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(size)
}
