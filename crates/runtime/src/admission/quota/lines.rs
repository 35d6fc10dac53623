//! The calls that wait for room: a line for each account, and the lines take turns.

use std::collections::{BTreeMap, HashMap};

use tokio::sync::oneshot;

use super::ledger::Ledger;
use super::{Account, Lane};

/// Earlier ones are smaller.
pub type Ticket = u64;

#[derive(Default)]
pub struct Lines {
    last_ticket: Ticket,
    /// None is empty.
    lines: HashMap<Account, Line>,
    /// For each lane, the order in which its lines are served.
    turns: [BTreeMap<Ticket, Account>; 2],
}

struct Line {
    turn: Ticket,
    /// Each with the amount that it waits for.
    calls: BTreeMap<Ticket, (usize, oneshot::Sender<()>)>,
}

impl Lines {
    /// The receiver hears when `amount` has been taken for the call.
    pub fn join(&mut self, account: Account, amount: usize) -> (Ticket, oneshot::Receiver<()>) {
        let (ticket, (call, called)) = (self.next_ticket(), oneshot::channel());
        let line = self.lines.entry(account).or_insert_with(|| Line { turn: ticket, calls: BTreeMap::new() });
        line.calls.insert(ticket, (amount, call));
        self.turns[account.lane as usize].insert(line.turn, account);
        (ticket, called)
    }

    /// Whether the call was still waiting.
    pub fn leave(&mut self, account: Account, ticket: Ticket) -> bool {
        let Some(line) = self.lines.get_mut(&account) else { return false };
        let was_waiting = line.calls.remove(&ticket).is_some();
        if line.calls.is_empty() {
            self.turns[account.lane as usize].remove(&line.turn);
            self.lines.remove(&account);
        }
        was_waiting
    }

    /// Hands out all the room that those who wait may have.
    pub fn serve(&mut self, ledger: &mut Ledger) {
        for lane in [Lane::Write, Lane::Read] {
            // While there is room, a line is passed over only if its user holds or wants much. So this search is short.
            while ledger.room(lane) > 0
                && let Some(account) = self.turns[lane as usize]
                    .values()
                    .copied()
                    .find(|it| self.first_amount(it).is_some_and(|amount| ledger.take(*it, amount)))
            {
                self.call_first(account);
            }
        }
    }

    fn first_amount(&self, account: &Account) -> Option<usize> {
        self.lines.get(account)?.calls.values().next().map(|(amount, _)| *amount)
    }

    /// The rest of the line goes to the back.
    fn call_first(&mut self, account: Account) {
        let (turn, Some(mut line)) = (self.next_ticket(), self.lines.remove(&account)) else { return };
        let turns = &mut self.turns[account.lane as usize];
        turns.remove(&line.turn);
        if let Some((_, (_, call))) = line.calls.pop_first() {
            // A call that is just giving up finds itself out of the line, and gives back what it got.
            _ = call.send(());
        }
        if !line.calls.is_empty() {
            turns.insert(turn, account);
            self.lines.insert(account, Line { turn, ..line });
        }
    }

    fn next_ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        self.last_ticket
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty() && self.turns.iter().all(BTreeMap::is_empty)
    }
}
