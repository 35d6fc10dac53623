//! What the gateway knows of one member's queues, room and load. It is read at the start, and then when it is needed.

mod breaker;
mod cached;
mod fetch;
mod live_jobs;
mod load;
mod part_counts;
mod picks;
mod queues;
mod read;
mod status;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use breaker::SubmitEnd;
pub use cached::Freshness;
use hadoop_common::Caller;
pub use live_jobs::LiveJobs;
pub use load::LoadHistory;
use parking_lot::Mutex;
pub use status::ClusterStatus;
use tokio::time::Instant;
use yarn_api::{ClusterMetrics, Resource};

use self::breaker::Breaker;
use self::cached::Cached;
use self::part_counts::ListedParts;
pub use self::part_counts::PartQuery;
use self::picks::RecentPlacements;
use super::Member;
use crate::config::Config;
use crate::merge::rest::scheduler::QueueUsage;
use crate::model::{FileAccess, Health, Intent};
use crate::routing::{Candidate, FreeNodes, Inventory, Job, Queues, Rights, Scheduler};

/// For labels, nodes, container sizes and rights, which change seldom.
const SLOW_INTERVAL: Duration = Duration::from_secs(30);
/// Where it matters whether a master would start at once, the load is read this often.
const ROOM_INTERVAL: Duration = Duration::from_millis(150);
/// But the pause is so many times the read, so that an RM spends little of its time on it.
const PAUSE_PER_READ: u32 = 5;
const SETTLING: Duration = Duration::from_millis(100);
const CALLERS_REMEMBERED: u64 = 1000;
/// How long a scrape waits for figures. A slower member's go into the next one.
const SCRAPE_TIMEOUT: Duration = Duration::from_secs(2);

/// A clone shares all that is known.
#[derive(Clone)]
pub struct MemberState {
    pub member: Arc<Member>,
    metrics: Cached<MemberMetrics>,
    load: Arc<Mutex<LoadHistory>>,
    live_jobs: Cached<LiveJobs>,
    parts: Cached<ListedParts>,
    queues: Cached<Queues>,
    inventory: Cached<Inventory>,
    free_nodes: Cached<FreeNodes>,
    largest: Cached<Option<ContainerLimit>>,
    callers: moka::sync::Cache<Caller, Arc<CallerState>>,
    last_rights: Arc<Mutex<Rights>>,
    picks: Arc<Mutex<RecentPlacements>>,
    breaker: Arc<Mutex<Breaker>>,
    empty_submit: Cached<()>,
}

/// The largest container that a job would be granted.
#[derive(Clone, Debug, Default)]
pub struct ContainerLimit {
    pub amounts: Resource,
    /// By resource name.
    pub units: BTreeMap<String, String>,
}

/// For a scrape. What a member did not tell is absent, rather than left as it was.
#[derive(Default)]
pub struct MemberMetrics {
    /// When it was asked, if it told anything.
    pub taken: Option<Instant>,
    pub totals: ClusterMetrics,
    pub queues: Option<QueueUsage>,
}

#[derive(Default)]
struct CallerState {
    rights: Cached<Rights>,
    did_not_map: AtomicBool,
}

impl MemberState {
    pub fn new(member: Arc<Member>) -> Self {
        Self {
            member,
            metrics: Cached::default(),
            load: Arc::default(),
            live_jobs: Cached::default(),
            parts: Cached::default(),
            queues: Cached::default(),
            inventory: Cached::default(),
            free_nodes: Cached::default(),
            largest: Cached::default(),
            callers: moka::sync::Cache::new(CALLERS_REMEMBERED),
            last_rights: Arc::default(),
            picks: Arc::default(),
            breaker: Arc::default(),
            empty_submit: Cached::default(),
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

    /// The name under which the member knows `queue`.
    pub async fn queue_name(&self, queue: &str, config: &Config, arrived: Instant) -> String {
        if queue.contains('.') && self.queues().scheduler == Scheduler::Unknown {
            self.renew_queues(config).await;
        }
        let queues = self.queues();
        let spelled = match queues.scheduler {
            Scheduler::Unknown if queue.contains('.') => {
                self.member.dialect(arrived).await.map_or(queue, |dialect| dialect.queue_name_on(queue))
            }
            _ => queues.name_for(queue),
        };
        spelled.to_owned()
    }

    /// However many scrape, the member is asked once in `refresh`, and not at all while nobody does.
    pub async fn metrics(&self, refresh: Duration) -> Arc<MemberMetrics> {
        self.metrics.update(refresh, Freshness::Recent, SCRAPE_TIMEOUT, || fetch::metrics(self.member.clone())).await;
        self.metrics.value()
    }

    pub fn largest(&self) -> Option<ContainerLimit> {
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
        let stall = self.member.short_wait();
        let has_recent_nodes =
            Instant::now().checked_sub(SLOW_INTERVAL).is_none_or(|it| self.free_nodes.is_newer_than(it));
        Candidate {
            health: match self.member.status().health {
                Health::Up if self.breaker.lock().avoids(Instant::now(), stall) => Health::Degraded,
                health => health,
            },
            intent: self.member.intent(),
            missed: None,
            file_access: FileAccess::All,
            maps_queues: config.mapping_members.contains(&name),
            did_not_map: caller.did_not_map.load(Relaxed),
            // Rights that cannot be read, as behind a closed RPC port, must not keep every job away.
            unanswered: !is_known || caller.rights.is_on_first_try(),
            queues: self.queues(),
            inventory: self.inventory.value(),
            free_nodes: if has_recent_nodes { self.free_nodes.value() } else { Arc::default() },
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
        self.update_queues_within(config.survey_interval, config, freshness).await;
    }

    /// The queues and what is free on each node, for a caller who must know whether a master would start now.
    pub async fn update_room(&self, config: &Config, freshness: Freshness) {
        let paced = |took: Duration, longest| (PAUSE_PER_READ * took).max(ROOM_INTERVAL).min(longest);
        let nodes = || fetch::free_nodes(self.member.clone());
        let nodes_interval = paced(self.free_nodes.last_fetch_took(), SLOW_INTERVAL);
        // A long list of nodes is not worth a wait. Among many nodes, one is likely to fit.
        let of_nodes = if nodes_interval > config.survey_interval { Freshness::Any } else { freshness };
        tokio::join!(
            self.update_queues_within(paced(self.queues.last_fetch_took(), config.survey_interval), config, freshness),
            self.free_nodes.update(nodes_interval, of_nodes, self.max_wait(), nodes),
        );
    }

    async fn update_queues_within(&self, interval: Duration, config: &Config, freshness: Freshness) {
        let inventory = || fetch::inventory(self.member.clone(), config.routes.use_locality());
        // A job takes a moment to reach the scheduler. That matters only if the next read is not far off.
        let settling = if interval < config.survey_interval { SETTLING } else { Duration::ZERO };
        let queues = || {
            let this = self.clone();
            async move {
                let seen = this.picks.lock().older_than(settling, Instant::now());
                let queues = fetch::queues(&this.member, &this.inventory).await?;
                this.picks.lock().drop_oldest(seen);
                Some(queues)
            }
        };
        tokio::join!(
            biased;
            self.inventory.update(SLOW_INTERVAL, freshness, self.max_wait(), inventory),
            self.queues.update(interval, freshness, self.max_wait(), queues),
        );
    }

    pub async fn renew_queues(&self, config: &Config) {
        self.update_queues(config, Freshness::Recent).await;
    }

    pub async fn update_largest(&self, freshness: Freshness) {
        let fetch = || fetch::largest_container(self.member.clone());
        self.largest.update(SLOW_INTERVAL, freshness, self.max_wait(), fetch).await;
    }

    pub async fn update_rights(&self, caller: &Caller, freshness: Freshness) {
        let fetch = || fetch::rights(self.member.clone(), caller.clone(), self.last_rights.clone());
        self.caller(caller).rights.update(SLOW_INTERVAL, freshness, self.max_wait(), fetch).await;
    }

    pub fn note_placement(&self, job: &Job) {
        self.picks.lock().add(job, Instant::now());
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
            _ => self.member.short_wait(),
        }
    }
}
