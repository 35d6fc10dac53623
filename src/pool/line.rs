//! The held jobs, kept so that finding the next to leave costs the same however many there are.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound::{Excluded, Unbounded};
use std::sync::Arc;

use yarn_api::ApplicationId;

use super::{Head, HeldJob, HeldState, Millis, Shares};
use crate::routing::{Conditions, Job};

/// As many as an RM keeps by default.
const ENDED_KEPT: usize = 1000;

#[derive(Default)]
pub struct Line {
    /// Of every route and quota.
    conditions: Vec<Conditions>,
    restored_at: Millis,
    jobs: HashMap<ApplicationId, Arc<HeldJob>>,
    /// The waiting jobs of each class, the oldest first.
    classes: HashMap<Class, BTreeSet<(Millis, ApplicationId)>>,
    /// When a lifetime ends, or a submit is to be repeated.
    timers: BTreeSet<(Millis, ApplicationId)>,
    unsure: BTreeSet<(Millis, ApplicationId)>,
    ended: BTreeSet<(Millis, ApplicationId)>,
    users: HashMap<String, User>,
    queues: BTreeMap<String, i64>,
    totals: Totals,
}

/// Jobs that every rule treats alike. If the oldest cannot leave, none can.
#[derive(PartialEq, Eq, Hash)]
struct Class {
    user: String,
    priority: i32,
    key_id: String,
    needs: Job,
    /// Which conditions hold for the name, type and tags.
    matches: Vec<bool>,
}

/// Of live jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub jobs: u64,
    pub bytes: u64,
}

struct User {
    totals: Totals,
    /// The version at which the user joined the line, or last had a job released. The lowest is next.
    turn: i64,
}

impl Line {
    pub fn new(conditions: Vec<Conditions>, restored_at: Millis) -> Self {
        Self { conditions, restored_at, ..Self::default() }
    }

    /// Takes the jobs in the order of their versions.
    pub fn apply(&mut self, job: Arc<HeldJob>) {
        let old = self.jobs.remove(&job.id);
        if let Some(old) = &old {
            self.index(old, false);
        }
        if job.state != HeldState::Released {
            self.index(&job, true);
            self.jobs.insert(job.id, job.clone());
        }
        if let Some(user) = self.users.get_mut(&job.job.user) {
            let has_left = job.state != HeldState::Waiting && !job.has_ended();
            if has_left && old.is_some_and(|old| old.state == HeldState::Waiting) {
                user.turn = job.version;
            }
            if user.totals.jobs == 0 {
                self.users.remove(&job.job.user);
            }
        }
        while self.ended.len() > ENDED_KEPT {
            self.ended.pop_first().and_then(|(_, id)| self.jobs.remove(&id));
        }
    }

    /// Adds `job` to each index that it belongs in, or removes it from them.
    fn index(&mut self, job: &HeldJob, adds: bool) {
        let toggle = |set: &mut BTreeSet<_>, time| {
            _ = if adds { set.insert((time, job.id)) } else { set.remove(&(time, job.id)) }
        };
        match job.state {
            HeldState::Ended { at, .. } => return toggle(&mut self.ended, at),
            HeldState::Released => return,
            HeldState::Sending { retry_at, .. } => toggle(&mut self.timers, retry_at),
            HeldState::Waiting => {
                job.terms.expires.into_iter().for_each(|expires| toggle(&mut self.timers, expires));
                let class = self.class_of(job);
                let mut jobs = self.classes.remove(&class).unwrap_or_default();
                toggle(&mut jobs, job.held_at);
                self.classes.extend((!jobs.is_empty()).then_some((class, jobs)));
            }
        }
        if job.may_have_been_sent(self.restored_at) {
            toggle(&mut self.unsure, job.held_at);
        }
        let user =
            self.users.entry(job.job.user.clone()).or_insert(User { totals: Totals::default(), turn: job.version });
        for totals in [&mut self.totals, &mut user.totals] {
            if adds { totals.add(job.bytes) } else { totals.remove(job.bytes) }
        }
        let in_queue = self.queues.remove(&job.queue).unwrap_or_default() + if adds { 1 } else { -1 };
        self.queues.extend((in_queue > 0).then(|| (job.queue.clone(), in_queue)));
    }

    fn class_of(&self, held @ HeldJob { job, .. }: &HeldJob) -> Class {
        let matches = self.conditions.iter().map(|when| when.hold_for_description(job)).collect();
        Class {
            user: job.user.clone(),
            priority: held.priority_in_line(),
            key_id: held.key_id.clone(),
            needs: job.needs(),
            matches,
        }
    }

    pub fn get(&self, id: ApplicationId) -> Option<&Arc<HeldJob>> {
        self.jobs.get(&id)
    }

    /// The live ones, and the last to end.
    pub fn jobs(&self) -> impl ExactSizeIterator<Item = &Arc<HeldJob>> {
        self.jobs.values()
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn totals_of(&self, user: &str) -> Totals {
        self.users.get(user).map(|user| user.totals).unwrap_or_default()
    }

    /// How many live jobs each queue has.
    pub fn queues(&self) -> &BTreeMap<String, i64> {
        &self.queues
    }

    /// The jobs whose lifetime has ended, or whose submit is to be repeated.
    pub fn due(&self, now: Millis) -> impl Iterator<Item = &Arc<HeldJob>> {
        self.timers.iter().take_while(move |(time, _)| *time <= now).filter_map(|(_, id)| self.get(*id))
    }

    /// The jobs that a member may have, since the store was restored. The oldest come first.
    pub fn unsure(&self) -> impl Iterator<Item = &Arc<HeldJob>> {
        self.unsure.iter().filter_map(|(_, id)| self.get(*id))
    }

    /// The oldest waiting job of each class.
    pub fn heads(&self) -> Vec<Head> {
        let head = |jobs: &BTreeSet<(Millis, ApplicationId)>| {
            let job = self.get(jobs.first()?.1)?.clone();
            Some(Head { turn: self.turn_of(&job), waiting: jobs.len(), job })
        };
        self.classes.values().filter_map(head).collect()
    }

    /// The oldest job that waits for the same as `job`.
    pub fn head_for(&self, job: &HeldJob) -> Option<ApplicationId> {
        Some(self.classes.get(&self.class_of(job))?.first()?.1)
    }

    /// The next job of the same class.
    pub fn after(&self, job: &HeldJob) -> Option<Arc<HeldJob>> {
        let (_, id) =
            self.classes.get(&self.class_of(job))?.range((Excluded((job.held_at, job.id)), Unbounded)).next()?;
        self.get(*id).cloned()
    }

    /// The waiting jobs in the order in which they would leave, if each had room and the queues' `shares` stayed.
    pub fn in_order(&self, shares: &Shares) -> Vec<ApplicationId> {
        let mut queues = Vec::from_iter(self.queues.keys());
        queues.sort_by(|one, other| shares.of(one).total_cmp(&shares.of(other)));
        let ranks: HashMap<_, _> = queues.into_iter().zip(0..).collect();
        let waiting = self.jobs().filter(|job| job.state == HeldState::Waiting);
        let key = |job: &Arc<HeldJob>| {
            ((ranks[&job.queue], !job.priority_in_line(), 0, self.turn_of(job)), job.held_at, job.id)
        };
        let mut keys = Vec::from_iter(waiting.map(key));
        keys.sort_unstable();
        // Each user's first job goes before anyone's second.
        for of_user in keys.chunk_by_mut(|one, other| one.0 == other.0) {
            of_user.iter_mut().enumerate().for_each(|(index, key)| key.0.2 = index);
        }
        keys.sort_unstable();
        keys.into_iter().map(|(.., id)| id).collect()
    }

    fn turn_of(&self, job: &HeldJob) -> i64 {
        self.users.get(&job.job.user).map_or(0, |user| user.turn)
    }
}

impl Totals {
    pub fn add(&mut self, bytes: u64) {
        (self.jobs, self.bytes) = (self.jobs + 1, self.bytes + bytes);
    }

    pub fn remove(&mut self, bytes: u64) {
        (self.jobs, self.bytes) = (self.jobs - 1, self.bytes - bytes);
    }
}
