//! Something that all users draw on, and that none of them can use up.

#[cfg(test)]
mod tests;
mod usage;
mod wait_queues;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use hadoop_common::Caller;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use self::usage::Usage;
use self::wait_queues::{Position, WaitQueues};
use crate::overload::{self, Limit};

/// A user's reads and writes are counted apart, so that no storm of reads holds up a kill, not even the same user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallKind {
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Account {
    /// A hash of the name, so that opening an account allocates nothing.
    user: u64,
    call_kind: CallKind,
}

/// A clone draws on the same amount.
#[derive(Clone)]
pub struct Quota {
    /// What its refusals are counted under.
    limit: Limit,
    state: Arc<Mutex<State>>,
}

struct State {
    usage: Usage,
    wait_queues: WaitQueues,
}

/// What one call holds of a [`Quota`], until it is dropped.
pub struct QuotaPermit {
    quota: Quota,
    account: Account,
    amount: usize,
    /// Set while it waits in line for its amount.
    position: Option<Position>,
}

impl Quota {
    pub fn new(limit: Limit, total: usize) -> Self {
        let state = State { usage: Usage::new(total), wait_queues: WaitQueues::default() };
        Self { limit, state: Arc::new(Mutex::new(state)) }
    }

    /// Reads may then take only three quarters.
    pub fn with_room_for_writes(self) -> Self {
        self.state.lock().usage.keeps_room_for_writes = true;
        self
    }

    /// What is held already stays held.
    pub fn resize(&self, total: usize) {
        self.state.lock().usage.total = total;
    }

    pub fn total(&self) -> usize {
        self.state.lock().usage.total
    }

    pub fn taken(&self) -> usize {
        self.state.lock().usage.taken()
    }

    /// A permit for nothing yet.
    pub fn open(&self, caller: &Caller, call_kind: CallKind) -> QuotaPermit {
        let mut user = DefaultHasher::new();
        caller.user().hash(&mut user);
        let account = Account { user: user.finish(), call_kind };
        QuotaPermit { quota: self.clone(), account, amount: 0, position: None }
    }

    /// Takes one, if there is room now.
    pub fn take(&self, caller: &Caller, call_kind: CallKind) -> Option<QuotaPermit> {
        let mut quota_permit = self.open(caller, call_kind);
        quota_permit.grow_to(1).then_some(quota_permit)
    }

    /// Takes one, and waits for room if it must. Users take turns, however many calls each of them has waiting.
    pub async fn take_by(&self, deadline: Instant, caller: &Caller, call_kind: CallKind) -> Option<QuotaPermit> {
        self.take_many_by(1, deadline, caller, call_kind).await
    }

    /// The same for any amount. One that is over the total is refused at once.
    pub async fn take_many_by(
        &self,
        amount: usize,
        deadline: Instant,
        caller: &Caller,
        call_kind: CallKind,
    ) -> Option<QuotaPermit> {
        let mut quota_permit = self.open(caller, call_kind);
        let called = {
            let mut state = self.state.lock();
            if amount > state.usage.total {
                overload::count(self.limit);
                return None;
            }
            quota_permit.amount = amount;
            if state.usage.take(quota_permit.account, amount) {
                return Some(quota_permit);
            }
            let (position, called) = state.wait_queues.join(quota_permit.account, amount);
            quota_permit.position = Some(position);
            called
        };
        let in_time = timeout_at(deadline, called).await.is_ok();
        if !in_time {
            overload::count(self.limit);
        }
        in_time.then_some(quota_permit)
    }
}

impl QuotaPermit {
    /// Whether there was room. If not, the permit stays as it was.
    #[must_use]
    pub fn grow_to(&mut self, amount: usize) -> bool {
        if amount > self.amount {
            if !self.quota.state.lock().usage.take(self.account, amount - self.amount) {
                overload::count(self.quota.limit);
                return false;
            }
            self.amount = amount;
        }
        true
    }

    pub fn is_empty(&self) -> bool {
        self.amount == 0
    }
}

impl Drop for QuotaPermit {
    fn drop(&mut self) {
        if self.is_empty() {
            return;
        }
        let State { usage, wait_queues } = &mut *self.quota.state.lock();
        let was_waiting = self.position.is_some_and(|position| wait_queues.leave(self.account, position));
        if !was_waiting {
            usage.give_back(self.account, self.amount);
            wait_queues.serve(usage);
        }
    }
}
