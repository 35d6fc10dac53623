//! Reads a request's body, within limits on its size, its time, and the memory of all bodies together.

use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use bytes::Bytes;
use futures::StreamExt;
use http::StatusCode;
use tokio::time::timeout;

use crate::admission::memory::Charge;
use crate::model::Caller;
use crate::wire::rest::Reply;

const LONGEST: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
/// How long the rest of a refused body is still taken.
const LINGER: Duration = Duration::from_secs(2);
/// About what one value of a document takes once it is parsed, however short its text.
const PARSED_VALUE: usize = 48;

/// The body counts against the limit until its charge is dropped.
pub async fn read(body: Body, caller: &Caller) -> Result<(Bytes, Charge), Reply> {
    let late = |_| Reply::declined(StatusCode::REQUEST_TIMEOUT, format!("the request's body took over {PATIENCE:?}"));
    let (stated, mut chunks) = (body.size_hint().lower().try_into().unwrap_or(usize::MAX), body.into_data_stream());
    let collected = timeout(PATIENCE, collect(&mut chunks, stated, Charge::for_request(caller))).await.map_err(late)?;
    if collected.is_err() {
        // Many clients read no answer until they have sent everything, and would see only a broken connection.
        _ = timeout(LINGER, async { while let Some(Ok(_)) = chunks.next().await {} }).await;
    }
    collected
}

async fn collect(chunks: &mut BodyDataStream, stated: usize, mut charge: Charge) -> Result<(Bytes, Charge), Reply> {
    let (mut whole, mut values) = (Vec::with_capacity(allowed(stated)?), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| Reply::bad_request(format!("the request's body broke off: {error}")))?;
        values += memchr::memchr3_iter(b',', b'[', b'<', &chunk).count();
        let weight = allowed(whole.len() + chunk.len())? + values * PARSED_VALUE;
        charge.grow_to(weight).map_err(|full| Reply::unavailable(full.to_string()))?;
        whole.extend_from_slice(&chunk);
    }
    Ok((whole.into(), charge))
}

fn allowed(size: usize) -> Result<usize, Reply> {
    if size > LONGEST {
        let message = format!("a request's body may have up to {} MiB", LONGEST >> 20);
        return Err(Reply::declined(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(size)
}
