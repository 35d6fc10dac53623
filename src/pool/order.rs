//! The order in which held jobs are offered room: by their queue's use of its guarantee, then by priority, and then in
//! turn among users.

use std::collections::HashMap;
use std::sync::Arc;

use yarn_api::Resource;

use super::HeldJob;
use crate::routing::{Amounts, Queues};

/// A queue with no guarantee comes after every queue that has one.
const UNGUARANTEED: f64 = 1e9;

/// What each queue holds or waits for, and what it is guaranteed, over all members and partitions.
#[derive(Clone, Debug, Default)]
pub struct Shares(HashMap<String, Share>);

#[derive(Clone, Debug, Default)]
struct Share {
    demand: Resource,
    guarantee: Resource,
    /// The greatest ratio of the two.
    dominant: f64,
}

/// The oldest job of a class.
#[derive(Clone, Debug)]
pub struct Head {
    pub job: Arc<HeldJob>,
    /// Its user's.
    pub turn: i64,
    /// How many jobs of its class wait.
    pub waiting: usize,
}

/// One pass over the line.
pub struct Order {
    /// The next is last.
    heads: Vec<Head>,
    shares: Shares,
    last_turn: i64,
}

impl Shares {
    pub fn new<'q>(queues: impl Iterator<Item = &'q String>, members: &[Arc<Queues>]) -> Self {
        let share = |name: &String| {
            let mut share = Share::default();
            for member in members {
                let named = |amounts: &Amounts| -> Resource {
                    member.resources.iter().zip(amounts).map(|(name, amount)| (name, *amount as i64)).collect()
                };
                for usage in member.find(name).into_iter().flat_map(|(_, queue)| queue.usage.values()) {
                    share.guarantee = share.guarantee.plus(&named(&usage.guarantee));
                    share.demand = share.demand.plus(&named(&usage.used)).plus(&named(&usage.pending));
                }
            }
            share.add(&Resource::default());
            (name.clone(), share)
        };
        Self(queues.map(share).collect())
    }

    pub fn of(&self, queue: &str) -> f64 {
        self.0.get(queue).map_or(UNGUARANTEED, |share| share.dominant)
    }
}

impl Share {
    fn add(&mut self, demand: &Resource) {
        self.demand = demand.clone().plus(&self.demand);
        let guaranteed = self.guarantee.iter().filter(|(_, amount)| *amount > 0);
        let ratios = guaranteed.map(|(name, amount)| self.demand.get(name) as f64 / amount as f64);
        self.dominant = ratios.reduce(f64::max).unwrap_or(UNGUARANTEED + self.demand.memory_mb() as f64);
    }
}

impl Order {
    pub fn new(heads: Vec<Head>, shares: Shares) -> Self {
        let last_turn = heads.iter().map(|head| head.turn).max().unwrap_or_default();
        let mut order = Self { heads, shares, last_turn };
        order.sort();
        order
    }

    /// `left` was given by this order, and has left the line. `next` is the next of its class.
    pub fn note_release(&mut self, left: &Head, next: Option<Arc<HeldJob>>) {
        self.shares.0.entry(left.job.queue.clone()).or_default().add(&left.job.job.master);
        self.last_turn += 1;
        let of_user = self.heads.iter_mut().filter(|head| head.job.job.user == left.job.job.user);
        of_user.for_each(|head| head.turn = self.last_turn);
        self.note_end(&Head { turn: self.last_turn, ..left.clone() }, next);
    }

    /// The same for a job that has ended, which costs its user no turn.
    pub fn note_end(&mut self, ended: &Head, next: Option<Arc<HeldJob>>) {
        self.heads.extend(next.map(|job| Head { job, turn: ended.turn, waiting: ended.waiting.saturating_sub(1) }));
        self.sort();
    }

    fn sort(&mut self) {
        let rest = |Head { job, turn, .. }: &Head| (!job.priority_in_line(), *turn, job.held_at, job.id);
        let share = |head: &Head| self.shares.of(&head.job.queue);
        self.heads.sort_by(|one, other| share(other).total_cmp(&share(one)).then_with(|| rest(other).cmp(&rest(one))));
    }
}

impl Iterator for Order {
    type Item = Head;

    fn next(&mut self) -> Option<Head> {
        self.heads.pop()
    }
}
