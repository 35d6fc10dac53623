//! Reads a request's body, within limits on its size, its time, and the memory of all bodies together.

use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use futures::StreamExt;
use http::StatusCode;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::wire::rest::Reply;

const LONGEST: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
/// One permit for each byte.
static MEMORY: Semaphore = Semaphore::const_new(128 << 20);

/// The permit counts the body against the limit until it is dropped.
pub async fn read(body: Body) -> Result<(Bytes, SemaphorePermit<'static>), Reply> {
    let late = |_| Reply::declined(StatusCode::REQUEST_TIMEOUT, format!("the request's body took over {PATIENCE:?}"));
    tokio::time::timeout(PATIENCE, collect(body)).await.map_err(late)?
}

async fn collect(body: Body) -> Result<(Bytes, SemaphorePermit<'static>), Reply> {
    let reserve = |bytes: usize| {
        MEMORY.try_acquire_many(bytes as u32).map_err(|_| Reply::unavailable("too many large requests are under way"))
    };
    let (mut chunks, mut whole, mut held) = (body.into_data_stream(), Vec::new(), reserve(0)?);
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| Reply::bad_request(format!("the request's body broke off: {error}")))?;
        if whole.len() + chunk.len() > LONGEST {
            let message = format!("a request's body may have up to {} MiB", LONGEST >> 20);
            return Err(Reply::declined(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        held.merge(reserve(chunk.len())?);
        whole.extend_from_slice(&chunk);
    }
    Ok((whole.into(), held))
}
