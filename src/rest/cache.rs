//! The opt-in cache of merged answers. Reads of one application never come from it, since clients act on their state.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use hadoop_common::Caller;
use http::header::{AGE, CACHE_CONTROL};
use http::response::Parts;
use http::{Method, StatusCode};
use tokio::time::Instant;

use super::identity::caller;
use super::render::pieces;
use crate::federation::Federation;
use crate::model::{HOME_HEADER, MISSING_HEADER};

const CAPACITY_BYTES: u64 = 256 << 20;
const OVERHEAD_BYTES: usize = 1024;

/// A caller and a target. That is text, since a `Uri` would keep its connection's whole buffer alive.
type Key = (Caller, String);

pub struct Cache {
    federation: Arc<Federation>,
    kept: moka::sync::Cache<Key, (Instant, Parts, Bytes)>,
}

impl Cache {
    pub fn new(federation: Arc<Federation>) -> Arc<Self> {
        let size = |(_, target): &Key, (.., body): &(_, _, Bytes)| {
            u32::try_from(OVERHEAD_BYTES + target.len() + body.len()).unwrap_or(u32::MAX)
        };
        Arc::new(Self {
            federation,
            kept: moka::sync::Cache::builder().max_capacity(CAPACITY_BYTES).weigher(size).build(),
        })
    }
}

/// Only whole answers are kept, each for its own caller. `/conf` is not, as it comes in two formats.
pub async fn serve(State(cache): State<Arc<Cache>>, request: Request, next: Next) -> Response {
    let lifetime = cache.federation.config().reads.cache_for;
    if lifetime.is_zero() || request.method() != Method::GET || request.uri().path().ends_with("/conf") {
        return next.run(request).await;
    }
    let key = (caller(request.extensions()), request.uri().to_string());
    let says_no_cache = |value: &http::HeaderValue| value.to_str().is_ok_and(|text| text.contains("no-cache"));
    if !request.headers().get_all(CACHE_CONTROL).iter().any(says_no_cache)
        && let Some((fetched, head, body)) = cache.kept.get(&key).filter(|(fetched, ..)| fetched.elapsed() < lifetime)
    {
        return ([(AGE, fetched.elapsed().as_secs())], Response::from_parts(head, Body::from(body))).into_response();
    }
    let fetched = Instant::now();
    let (head, body) = next.run(request).await.into_parts();
    if head.status != StatusCode::OK || [HOME_HEADER, MISSING_HEADER].iter().any(|name| head.headers.contains_key(name))
    {
        return Response::from_parts(head, body);
    }
    // A copy, since slices would keep the whole of each member's answer alive.
    let body = pieces(body).await;
    cache.kept.insert(key, (fetched, head.clone(), Bytes::copy_from_slice(&body.to_bytes())));
    Response::from_parts(head, Body::new(body))
}
