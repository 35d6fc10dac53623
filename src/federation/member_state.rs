//! What placement knows of one member. It is read once at the start, and then only when a submit needs it.

mod breaker;
mod cached;
mod fetch;
mod picks;
mod queues;
mod read;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use breaker::SubmitEnd;
pub use cached::Freshness;
use hadoop_common::Caller;
use parking_lot::Mutex;
use tokio::time::Instant;

use self::breaker::Breaker;
use self::cached::Cached;
use self::picks::RecentPicks;
use super::parts::LiveParts;
use super::{Largest, MemberMetrics};
use crate::config::Config;
use crate::member::Member;
use crate::model::{Health, Intent};
use crate::routing::{Candidate, Inventory, Job, Queues, Rights};

/// For labels, nodes, container sizes and rights, which change seldom.
const SLOW_INTERVAL: Duration = Duration::from_secs(30);
const CALLERS_REMEMBERED: u64 = 1000;

/// A clone shares all that is known.
#[derive(Clone)]
pub struct MemberState {
    member: Arc<Member>,
    pub member_metrics: Cached<MemberMetrics>,
    pub(super) live_parts: Cached<LiveParts>,
    queues: Cached<Queues>,
    inventory: Cached<Inventory>,
    largest: Cached<Option<Largest>>,
    callers: moka::sync::Cache<Caller, Arc<CallerState>>,
    last_rights: Arc<Mutex<Rights>>,
    picks: Arc<Mutex<RecentPicks>>,
    breaker: Arc<Mutex<Breaker>>,
    empty_submit: Cached<()>,
}

#[derive(Default)]
struct CallerState {
    rights: Cached<Rights>,
    did_not_map: AtomicBool,
}

impl MemberState {
    pub fn new(member: Arc<Member>) -> Self {
        let (member_metrics, queues, inventory, largest, last_rights, picks, breaker, empty_submit) =
            Default::default();
        let callers = moka::sync::Cache::new(CALLERS_REMEMBERED);
        let live_parts = Cached::default();
        Self {
            member,
            member_metrics,
            live_parts,
            queues,
            inventory,
            largest,
            callers,
            last_rights,
            picks,
            breaker,
            empty_submit,
        }
    }

    /// For the same cluster, under other settings.
    pub fn continued_by(&self, member: Arc<Member>) -> Self {
        member.note_queue_paths(self.queues().shows_paths());
        Self { member, ..self.clone() }
    }

    pub fn queues(&self) -> Arc<Queues> {
        self.queues.value()
    }

    pub fn largest(&self) -> Option<Largest> {
        Option::clone(&self.largest.value())
    }

    /// Waits for the fetch under way, and says whether the largest container is known.
    pub async fn await_largest(&self) -> bool {
        self.largest.settled().await;
        self.largest().is_some()
    }

    /// Waits for the fetches under way of what was never read.
    pub async fn await_first_answers(&self, caller: &Caller) {
        let rights = self.caller(caller).rights.clone();
        tokio::join!(self.queues.first(), self.inventory.first(), self.largest.first(), rights.first());
    }

    pub fn candidate(&self, caller: &Caller, job: &Job, config: &Config) -> Candidate {
        let (name, caller) = (self.member.name().clone(), self.callers.get(caller).unwrap_or_default());
        let is_known = self.queues.is_known() && self.inventory.is_known() && self.largest.is_known();
        let stall = self.member.config().limits.answer_timeout / 5;
        Candidate {
            health: match self.member.status().health {
                Health::Up if self.breaker.lock().avoids(Instant::now(), stall) => Health::Degraded,
                health => health,
            },
            intent: self.member.intent(),
            missed: None,
            maps_queues: config.mapping_members.contains(&name),
            did_not_map: caller.did_not_map.load(Relaxed),
            // Rights that cannot be read, as behind a closed RPC port, must not keep every job away.
            unanswered: !is_known || caller.rights.is_on_first_try(),
            queues: self.queues(),
            inventory: self.inventory.value(),
            largest_container: self.largest().map(|largest| largest.amounts),
            rights: caller.rights.value(),
            recent_picks: self.picks.lock().before(job),
            name,
        }
    }

    /// Starts to read what was never read.
    pub async fn learn(&self, config: &Config) {
        let is_asked = self.member.intent() != Intent::Disabled && !self.max_wait().is_zero();
        if is_asked && !(self.queues.is_known() && self.inventory.is_known() && self.largest.is_known()) {
            tokio::join!(self.update_queues(config, Freshness::Any), self.update_largest(Freshness::Any));
        }
    }

    /// With the labels and partitions that the queues' figures refer to.
    pub async fn update_queues(&self, config: &Config, freshness: Freshness) {
        let inventory = || fetch::inventory(self.member.clone(), config.routes.use_locality());
        let queues = || {
            let this = self.clone();
            async move {
                let seen = this.picks.lock().count();
                let queues = fetch::queues(&this.member, &this.inventory).await?;
                this.picks.lock().drop_oldest(seen);
                Some(queues)
            }
        };
        tokio::join!(
            biased;
            self.inventory.update(SLOW_INTERVAL, freshness, self.max_wait(), inventory),
            self.queues.update(config.survey_interval, freshness, self.max_wait(), queues),
        );
    }

    pub async fn update_largest(&self, freshness: Freshness) {
        let fetch = || fetch::largest_container(self.member.clone());
        self.largest.update(SLOW_INTERVAL, freshness, self.max_wait(), fetch).await;
    }

    pub async fn update_rights(&self, caller: &Caller, freshness: Freshness) {
        let fetch = || fetch::rights(self.member.clone(), caller.clone(), self.last_rights.clone());
        self.caller(caller).rights.update(SLOW_INTERVAL, freshness, self.max_wait(), fetch).await;
    }

    pub fn note_pick(&self, job: &Job) {
        self.picks.lock().add(job);
    }

    pub fn note_refused(&self, caller: &Caller) {
        self.caller(caller).rights.set(Rights::refused());
    }

    pub fn note_mapping(&self, caller: &Caller, mapped: bool) {
        self.caller(caller).did_not_map.store(!mapped, Relaxed);
    }

    pub fn begin_submit(&self) {
        self.breaker.lock().begin(Instant::now());
    }

    pub fn end_submit(&self, end: SubmitEnd) {
        self.change_breaker(|breaker| breaker.end(end, Instant::now()));
    }

    /// Why the member gets no new jobs while another would take them.
    pub fn submit_error(&self) -> Option<String> {
        self.breaker.lock().cause().map(str::to_owned)
    }

    /// After its pause, a member must answer an empty submit of the gateway's own before a user's job is risked on it.
    pub async fn probe_submits(&self) {
        let Some(until) = self.breaker.lock().paused_until(Instant::now()) else { return };
        if self.empty_submit.is_newer_than(until) {
            self.change_breaker(Breaker::half_open);
        } else {
            let fetch = || fetch::empty_submit(self.member.clone());
            self.empty_submit.update(SLOW_INTERVAL, Freshness::Current, Duration::ZERO, fetch).await;
        }
    }

    fn change_breaker(&self, change: impl FnOnce(&mut Breaker)) {
        let (mut breaker, cluster) = (self.breaker.lock(), self.member.name().as_str());
        let was_open = breaker.cause().is_some();
        change(&mut breaker);
        match (was_open, breaker.cause()) {
            (false, Some(cause)) => tracing::warn!(cluster, ?cause, "cluster fails submits, so new jobs avoid it"),
            (true, None) => tracing::info!(cluster, "cluster gets new jobs again"),
            _ => {}
        }
    }

    fn caller(&self, caller: &Caller) -> Arc<CallerState> {
        self.callers.get_with_by_ref(caller, Arc::default)
    }

    /// A submit makes up to three such waits.
    fn max_wait(&self) -> Duration {
        match self.member.status().health {
            Health::Down | Health::Standby => Duration::ZERO,
            _ if self.breaker.lock().cause().is_some() => Duration::ZERO,
            _ => self.member.config().limits.answer_timeout / 5,
        }
    }
}
