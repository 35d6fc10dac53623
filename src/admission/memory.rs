//! The memory of all long requests, and of all long answers from a member's first byte until the client takes the last.
//!
//! The budgets belong to the process, as its memory does.

use std::io;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;

use super::{Lane, Lease, Quota};
use crate::model::{Absence, Caller, Failure};
use crate::telemetry::Limit;

/// Shorter messages are bounded well enough by their number. So a poll or a kill is not refused for memory.
pub const SHORT: usize = 16 << 10;

/// Decoding a request takes many times its size. A real submit has a few KB.
static REQUESTS: LazyLock<Quota> = LazyLock::new(|| Quota::new(Limit::RequestMemory, 128 << 20));
static ANSWERS: LazyLock<Quota> = LazyLock::new(|| Quota::new(Limit::AnswerMemory, 2 << 30));
static SHORTAGES: AtomicU64 = AtomicU64::new(0);

pub fn limit_answers(bytes: usize) {
    ANSWERS.resize(bytes);
}

/// How many answers have found no room so far.
pub(super) fn shortages() -> u64 {
    SHORTAGES.load(Relaxed)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Full {
    #[error("too many large requests are under way")]
    Requests,
    #[error("the answers under way fill limits.buffered_mb, or this user's share of it")]
    Answers,
}

impl From<Full> for io::Error {
    fn from(full: Full) -> Self {
        Self::new(io::ErrorKind::OutOfMemory, full)
    }
}

impl From<Full> for Failure {
    fn from(full: Full) -> Self {
        Self::maybe_sent(Absence::Busy, full)
    }
}

/// What one message counts for, until this is dropped.
pub struct Charge {
    lease: Lease<'static>,
    refusal: Full,
}

impl Charge {
    pub fn for_request(caller: &Caller) -> Self {
        Self { lease: REQUESTS.open(caller, Lane::Write), refusal: Full::Requests }
    }

    pub fn for_answer(caller: &Caller) -> Self {
        Self { lease: ANSWERS.open(caller, Lane::Read), refusal: Full::Answers }
    }

    /// For a message whose size is known.
    pub fn of(mut self, size: usize) -> Result<Self, Full> {
        self.grow_to(size).map(|()| self)
    }

    pub fn grow_to(&mut self, size: usize) -> Result<(), Full> {
        if size <= SHORT || self.lease.grow_to(size) {
            return Ok(());
        }
        SHORTAGES.fetch_add(u64::from(self.refusal == Full::Answers), Relaxed);
        Err(self.refusal)
    }

    /// Makes the charge last until the last slice of the result is dropped.
    pub fn attach(self, bytes: Bytes) -> Bytes {
        if self.lease.is_empty() { bytes } else { Bytes::from_owner(Charged { bytes, _charge: self }) }
    }
}

struct Charged {
    bytes: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
