//! The opt-in cache of merged answers. Reads of one application never come from it, since clients act on their state.

use std::time::Duration;

use hadoop_common::Caller;
use http::header::CACHE_CONTROL;
use http::request::Parts;
use http::{Method, StatusCode};
use tokio::time::Instant;
use yarn_api::rest::Reply;

use crate::federation::Answer;

const CAPACITY_BYTES: u64 = 256 << 20;
const OVERHEAD_BYTES: usize = 512;

pub struct Cache(moka::sync::Cache<(Caller, String), (Instant, Reply)>);

impl Default for Cache {
    fn default() -> Self {
        let size = |(_, target): &(Caller, String), (_, reply): &(Instant, Reply)| {
            u32::try_from(OVERHEAD_BYTES + target.len() + reply.body.size()).unwrap_or(u32::MAX)
        };
        Self(moka::sync::Cache::builder().max_capacity(CAPACITY_BYTES).weigher(size).build())
    }
}

impl Cache {
    /// A kept answer and its age, or else the `fresh` one. Only whole answers are kept, each for its own caller.
    pub async fn answer(
        &self,
        head: &Parts,
        lifetime: Duration,
        fresh: impl Future<Output = Answer<Reply>>,
    ) -> (Answer<Reply>, Option<Duration>) {
        if lifetime.is_zero() || head.method != Method::GET {
            return (fresh.await, None);
        }
        // As text, since a `Uri` would keep its connection's whole buffer alive.
        let key = (super::api::caller(head), head.uri.to_string());
        let wants_fresh = head
            .headers
            .get_all(CACHE_CONTROL)
            .iter()
            .any(|value| value.to_str().is_ok_and(|text| text.contains("no-cache")));
        if let Some((fetched, reply)) =
            self.0.get(&key).filter(|(fetched, _)| !wants_fresh && fetched.elapsed() < lifetime)
        {
            return (Answer::local(reply), Some(fetched.elapsed()));
        }
        let (fetched, answer) = (Instant::now(), fresh.await);
        if answer.value.status == StatusCode::OK && answer.home.is_none() && answer.missing.is_empty() {
            // A copy, since a slice would keep the whole of each member's answer alive.
            let body = answer.value.body.to_bytes().into();
            self.0.insert(key, (fetched, Reply { body, ..answer.value }));
        }
        (answer, None)
    }
}
