//! Who holds how much, and who may have more.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Account, CallKind};

/// A user may hold this many times what is left for the others. So one who is alone gets seven eighths, several greedy
/// ones even out, and a newcomer finds room.
const USER_SHARE_RATIO: usize = 7;

pub struct Usage {
    pub total: usize,
    pub keeps_room_for_writes: bool,
    /// By kind of call.
    taken: [usize; 2],
    /// Only those that hold something.
    accounts: HashMap<Account, usize>,
}

impl Usage {
    pub fn new(total: usize) -> Self {
        Self { total, keeps_room_for_writes: false, taken: [0; 2], accounts: HashMap::new() }
    }

    pub fn taken(&self) -> usize {
        self.taken.iter().sum()
    }

    pub fn room(&self, call_kind: CallKind) -> usize {
        let [reads, writes] = self.taken;
        let room = self.total.saturating_sub(reads + writes);
        match call_kind {
            CallKind::Read if self.keeps_room_for_writes => room.min((self.total * 3 / 4).max(1).saturating_sub(reads)),
            _ => room,
        }
    }

    pub fn take(&mut self, account: Account, amount: usize) -> bool {
        let Some(left) = self.room(account.call_kind).checked_sub(amount) else { return false };
        match self.accounts.entry(account) {
            Entry::Vacant(first) => _ = first.insert(amount),
            Entry::Occupied(held) if held.get() + amount <= left.saturating_mul(USER_SHARE_RATIO) => {
                *held.into_mut() += amount
            }
            Entry::Occupied(_) => return false,
        }
        self.taken[account.call_kind as usize] += amount;
        true
    }

    pub fn give_back(&mut self, account: Account, amount: usize) {
        self.taken[account.call_kind as usize] -= amount;
        if let Entry::Occupied(mut held) = self.accounts.entry(account) {
            *held.get_mut() -= amount;
            if *held.get() == 0 {
                held.remove();
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty() && self.taken == [0; 2]
    }
}
