//! The memory of all long requests, and of all long answers from a member's first byte until the client takes the last.

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::available_parallelism;

use bytes::Bytes;
use hadoop_common::{Caller, Failure, MissingReason};
use tokio::time::Instant;

use super::{CallKind, Quota, QuotaPermit};
use crate::overload::Limit;
use crate::work;

/// Shorter messages are bounded well enough by their number. So a poll or a kill is not refused for memory.
pub const SHORT: usize = 16 << 10;

/// The default of an RM's `ipc.maximum.data.length`.
pub const LONGEST_REQUEST: usize = 128 << 20;
/// Most submits have a few KB. A request over this size counts against `limits.buffered_mb`.
pub const LARGE_REQUEST: usize = 4 << 20;
/// How many times a large request may be in memory at once, from its arrival until it is sent on.
const REQUEST_COPIES: usize = 5;
/// The trees of members' documents, the merged tree and its text take up to this many times the documents' size.
const PARSED_SIZE: usize = 3;

/// A clone draws on the same budgets.
#[derive(Clone)]
pub struct Memory(Arc<Budgets>);

struct Budgets {
    requests: Quota,
    /// Merges and large requests count as writes. So answers that wait for their merge cannot leave it no room.
    answers: Quota,
    /// Merges wait for a part of the quarter that answers leave free. Taking more would leave no room for their replies.
    merges: Quota,
    /// More at once would be no faster.
    most_merges: usize,
    shortages: AtomicU64,
}

impl Default for Memory {
    fn default() -> Self {
        Self(Arc::new(Budgets {
            requests: Quota::new(Limit::RequestMemory, 128 << 20),
            answers: Quota::new(Limit::AnswerMemory, 2 << 30).with_room_for_writes(),
            merges: Quota::new(Limit::Merges, (2 << 30) / 4),
            most_merges: 2 * available_parallelism().map_or(1, NonZero::get),
            shortages: AtomicU64::new(0),
        }))
    }
}

impl Memory {
    pub fn limit_answers(&self, bytes: usize) {
        self.0.answers.resize(bytes);
        self.0.merges.resize(bytes / 4);
    }

    /// How many answers have found no room so far.
    pub(super) fn shortages(&self) -> u64 {
        self.0.shortages.load(Relaxed)
    }

    pub fn for_request(&self, caller: &Caller) -> MemoryPermit {
        let quota_permit = self.0.requests.open(caller, CallKind::Write);
        MemoryPermit { memory: self.clone(), quota_permit, refusal: Full::Requests }
    }

    pub fn for_answer(&self, caller: &Caller) -> MemoryPermit {
        let quota_permit = self.0.answers.open(caller, CallKind::Read);
        MemoryPermit { memory: self.clone(), quota_permit, refusal: Full::Answers }
    }

    /// Short documents need no permit: they are merged on the threads that serve calls, so only a few at a time.
    pub async fn for_merge(&self, caller: &Caller, bytes: usize, deadline: Instant) -> Result<MergePermit, Full> {
        if bytes < work::LONG {
            return Ok(MergePermit { _permits: None });
        }
        let Budgets { answers, merges, most_merges, shortages, .. } = &*self.0;
        // A merge that needs more than the whole quarter runs alone.
        let (size, quarter) = (PARSED_SIZE * bytes, merges.total());
        let part = size.clamp(quarter / most_merges, quarter);
        let turn = merges.take_many_by(part, deadline, caller, CallKind::Read).await.ok_or(Full::Merges)?;
        let memory = answers.take_many_by(size, deadline, caller, CallKind::Write).await;
        shortages.fetch_add(u64::from(memory.is_none()), Relaxed);
        Ok(MergePermit { _permits: Some([turn, memory.ok_or(Full::Merges)?]) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Full {
    #[error("too many large requests are under way")]
    Requests,
    #[error("the answers under way fill limits.buffered_mb, or this user's share of it")]
    Answers,
    #[error("too many long answers are being merged, or this merge needs more than limits.buffered_mb")]
    Merges,
}

impl From<Full> for io::Error {
    fn from(full: Full) -> Self {
        Self::new(io::ErrorKind::OutOfMemory, full)
    }
}

impl From<Full> for Failure {
    fn from(full: Full) -> Self {
        Self::maybe_sent(MissingReason::GatewayMemory, full)
    }
}

/// What one message counts for, until this is dropped.
pub struct MemoryPermit {
    memory: Memory,
    quota_permit: QuotaPermit,
    refusal: Full,
}

impl MemoryPermit {
    /// For a message whose size is known.
    pub fn of(mut self, size: usize) -> Result<Self, Full> {
        self.grow_to(size).map(|()| self)
    }

    pub fn grow_to(&mut self, size: usize) -> Result<(), Full> {
        if size <= SHORT || self.quota_permit.grow_to(size) {
            return Ok(());
        }
        self.memory.0.shortages.fetch_add(u64::from(self.refusal == Full::Answers), Relaxed);
        Err(self.refusal)
    }

    /// For a request of which `size` bytes have arrived, and whose values take `parsed` more once it is parsed.
    pub fn grow_request(&mut self, caller: &Caller, size: usize, parsed: usize) -> Result<(), Full> {
        if size <= LARGE_REQUEST {
            return self.grow_to(size + parsed);
        }
        if self.refusal == Full::Requests {
            (self.quota_permit, self.refusal) = (self.memory.0.answers.open(caller, CallKind::Write), Full::Answers);
        }
        self.grow_to(REQUEST_COPIES * (size + parsed))
    }

    /// Makes the permit last until the last slice of the result is dropped.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        if self.quota_permit.is_empty() { bytes } else { Bytes::from_owner(PermittedBytes { bytes, _permit: self }) }
    }
}

/// A turn to parse and merge documents, and the memory for that, until this is dropped.
#[must_use]
pub struct MergePermit {
    _permits: Option<[QuotaPermit; 2]>,
}

struct PermittedBytes {
    bytes: Bytes,
    _permit: MemoryPermit,
}

impl AsRef<[u8]> for PermittedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
