//! The calls that wait for room: a line for each account, and the lines take turns.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::oneshot;

use super::usage::Usage;
use super::{Account, CallKind};

/// Earlier ones are smaller.
pub type Position = u64;

#[derive(Default)]
pub struct WaitQueues {
    last_ticket: Position,
    /// None is empty.
    wait_queues: HashMap<Account, WaitQueue>,
    /// For each kind of call, the order in which its queues are served.
    turns: [BTreeMap<Position, Account>; 2],
}

struct WaitQueue {
    turn: Position,
    /// Each with the amount that it waits for.
    calls: BTreeMap<Position, (usize, oneshot::Sender<()>)>,
}

impl WaitQueues {
    /// The receiver hears when `amount` has been taken for the call.
    pub fn join(&mut self, account: Account, amount: usize) -> (Position, oneshot::Receiver<()>) {
        let (position, (call, called)) = (self.next_position(), oneshot::channel());
        let line =
            self.wait_queues.entry(account).or_insert_with(|| WaitQueue { turn: position, calls: BTreeMap::new() });
        line.calls.insert(position, (amount, call));
        self.turns[account.call_kind as usize].insert(line.turn, account);
        (position, called)
    }

    /// Whether the call was still waiting.
    pub fn leave(&mut self, account: Account, position: Position) -> bool {
        let Some(line) = self.wait_queues.get_mut(&account) else { return false };
        let was_waiting = line.calls.remove(&position).is_some();
        if line.calls.is_empty() {
            self.turns[account.call_kind as usize].remove(&line.turn);
            self.wait_queues.remove(&account);
        }
        was_waiting
    }

    /// Hands out all the room that those who wait may have.
    pub fn serve(&mut self, usage: &mut Usage) {
        for call_kind in [CallKind::Write, CallKind::Read] {
            // While there is room, a line is passed over only if its user holds or wants much. So this search is short.
            while usage.room(call_kind) > 0
                && let Some(account) = self.turns[call_kind as usize]
                    .values()
                    .copied()
                    .find(|it| self.first_amount(it).is_some_and(|amount| usage.take(*it, amount)))
            {
                self.call_first(account);
            }
        }
    }

    fn first_amount(&self, account: &Account) -> Option<usize> {
        self.wait_queues.get(account)?.calls.values().next().map(|(amount, _)| *amount)
    }

    /// The rest of the line goes to the back.
    fn call_first(&mut self, account: Account) {
        let (turn, Some(mut line)) = (self.next_position(), self.wait_queues.remove(&account)) else { return };
        let turns = &mut self.turns[account.call_kind as usize];
        turns.remove(&line.turn);
        if let Some((_, (_, call))) = line.calls.pop_first() {
            // A call that is just giving up finds itself out of the line, and gives back what it got.
            _ = call.send(());
        }
        if !line.calls.is_empty() {
            turns.insert(turn, account);
            self.wait_queues.insert(account, WaitQueue { turn, ..line });
        }
    }

    fn next_position(&mut self) -> Position {
        self.last_ticket += 1;
        self.last_ticket
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.wait_queues.is_empty() && self.turns.iter().all(BTreeMap::is_empty)
    }
}
