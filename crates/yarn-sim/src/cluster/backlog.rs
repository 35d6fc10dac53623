//! The live applications of a leaf queue.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use yarn_api::ApplicationId;

use super::app::{App, Rank, Run};
use super::asks::Ask;
use super::{Partition, Size};

pub type GroupKey = (Arc<str>, Ask);

/// Waiting applications, by user and request. All in one group pass or fail every limit together, so the scheduler
/// looks only at the heads, however many wait behind them. One with a blacklist is a group of its own.
#[derive(Debug, Default)]
pub struct Groups(BTreeMap<(GroupKey, Option<ApplicationId>), BTreeSet<Rank>>);

impl Groups {
    /// The first application of each group, in the order in which they are served.
    pub fn heads(&self) -> impl Iterator<Item = (ApplicationId, &GroupKey)> {
        let mut heads: Vec<_> =
            self.0.iter().filter_map(|((group, _), ranks)| Some((*ranks.first()?, group))).collect();
        heads.sort_unstable_by_key(|(rank, _)| *rank);
        heads.into_iter().map(|((_, id), group)| (id, group))
    }

    fn book(&mut self, app: &App, ask: &Ask, rank: Rank, sign: i64) {
        let apart = app.session().is_some_and(|session| !session.blacklist.is_empty());
        let group = ((app.user.clone(), ask.clone()), apart.then_some(app.id));
        if sign > 0 {
            self.0.entry(group).or_default().insert(rank);
        } else if self.0.get_mut(&group).is_some_and(|ranks| ranks.remove(&rank) && ranks.is_empty()) {
            self.0.remove(&group);
        }
    }
}

/// The runnable applications of a queue or user.
#[derive(Debug, Default)]
pub struct Masters {
    /// Those that are activated.
    pub count: i64,
    /// Those that are not.
    pub pending: i64,
    /// What the activated ones' masters take.
    used: BTreeMap<Partition, Size>,
}

impl Masters {
    pub fn used(&self, partition: &str) -> Size {
        self.used.get(partition).copied().unwrap_or_default()
    }

    fn book(&mut self, run: &Run, ask: &Ask, sign: i64) {
        if !run.activated {
            return self.pending += sign;
        }
        self.count += sign;
        *self.used.entry(ask.partition.clone()).or_default() += ask.size * sign;
    }
}

#[derive(Debug, Default)]
pub struct Backlog {
    /// Held back by a limit on parallel applications, which takes no notice of priorities.
    pub not_runnable: Groups,
    /// Held back by the limit on masters.
    pub inactive: Groups,
    /// Activated, and waiting for containers.
    pub asking: Groups,
    pub masters: Masters,
    by_user: BTreeMap<Arc<str>, Masters>,
}

impl Backlog {
    pub fn masters_of(&self, user: &str) -> &Masters {
        static NONE: Masters = Masters { count: 0, pending: 0, used: BTreeMap::new() };
        self.by_user.get(user).unwrap_or(&NONE)
    }

    /// Enters an application as it stands now (`sign` 1), or takes that entry back (-1).
    pub fn book(&mut self, app: &App, sign: i64) {
        let Some(run) = &app.run else { return };
        let master = app.master_ask();
        if !run.runnable {
            return self.not_runnable.book(app, &master, (Reverse(0), app.id), sign);
        }
        if !run.activated {
            self.inactive.book(app, &master, app.rank(), sign);
        } else {
            run.asks.firsts().for_each(|ask| self.asking.book(app, ask, app.rank(), sign));
        }
        self.masters.book(run, &master, sign);
        let own = self.by_user.entry(app.user.clone()).or_default();
        own.book(run, &master, sign);
        if own.count + own.pending == 0 {
            self.by_user.remove(&app.user);
        }
    }
}
