//! Something that all users draw on, and that none of them can use up.

mod ledger;
mod lines;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hash, Hasher};

use hadoop_common::Caller;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use self::ledger::Ledger;
use self::lines::{Lines, Ticket};
use crate::overload::{self, Limit};

/// A user's reads and writes are counted apart, so that no storm of reads holds up a kill, not even the same user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Account {
    /// A hash of the name, so that opening an account allocates nothing.
    user: u64,
    lane: Lane,
}

pub struct Quota {
    /// What its refusals are counted under.
    limit: Limit,
    state: Mutex<State>,
}

struct State {
    ledger: Ledger,
    lines: Lines,
}

/// What one call holds of a [`Quota`], until it is dropped.
pub struct Lease<'q> {
    quota: &'q Quota,
    account: Account,
    amount: usize,
    /// Set while it waits in line for its amount.
    ticket: Option<Ticket>,
}

impl Quota {
    pub fn new(limit: Limit, total: usize) -> Self {
        Self { limit, state: Mutex::new(State { ledger: Ledger::new(total), lines: Lines::default() }) }
    }

    /// Reads may then take only three quarters.
    pub fn with_room_for_writes(mut self) -> Self {
        self.state.get_mut().ledger.keeps_room_for_writes = true;
        self
    }

    /// What is held already stays held.
    pub fn resize(&self, total: usize) {
        self.state.lock().ledger.total = total;
    }

    pub fn total(&self) -> usize {
        self.state.lock().ledger.total
    }

    pub fn taken(&self) -> usize {
        self.state.lock().ledger.taken()
    }

    /// A lease on nothing yet.
    pub fn open(&self, caller: &Caller, lane: Lane) -> Lease<'_> {
        let mut user = DefaultHasher::new();
        caller.user().hash(&mut user);
        Lease { quota: self, account: Account { user: user.finish(), lane }, amount: 0, ticket: None }
    }

    /// Takes one, if there is room now.
    pub fn take(&self, caller: &Caller, lane: Lane) -> Option<Lease<'_>> {
        let mut lease = self.open(caller, lane);
        lease.grow_to(1).then_some(lease)
    }

    /// Takes one, and waits for room if it must. Users take turns, however many calls each of them has waiting.
    pub async fn take_by(&self, deadline: Instant, caller: &Caller, lane: Lane) -> Option<Lease<'_>> {
        self.take_many_by(1, deadline, caller, lane).await
    }

    /// The same for any amount. One that is over the total is refused at once.
    pub async fn take_many_by(
        &self,
        amount: usize,
        deadline: Instant,
        caller: &Caller,
        lane: Lane,
    ) -> Option<Lease<'_>> {
        let mut lease = self.open(caller, lane);
        let called = {
            let mut state = self.state.lock();
            if amount > state.ledger.total {
                overload::count(self.limit);
                return None;
            }
            lease.amount = amount;
            if state.ledger.take(lease.account, amount) {
                return Some(lease);
            }
            let (ticket, called) = state.lines.join(lease.account, amount);
            lease.ticket = Some(ticket);
            called
        };
        let in_time = timeout_at(deadline, called).await.is_ok();
        if !in_time {
            overload::count(self.limit);
        }
        in_time.then_some(lease)
    }
}

impl Lease<'_> {
    /// Whether there was room. If not, the lease stays as it was.
    #[must_use]
    pub fn grow_to(&mut self, amount: usize) -> bool {
        if amount > self.amount {
            if !self.quota.state.lock().ledger.take(self.account, amount - self.amount) {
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

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        if self.is_empty() {
            return;
        }
        let State { ledger, lines } = &mut *self.quota.state.lock();
        let was_waiting = self.ticket.is_some_and(|ticket| lines.leave(self.account, ticket));
        if !was_waiting {
            ledger.give_back(self.account, self.amount);
            lines.serve(ledger);
        }
    }
}
