//! One ResourceManager's state and rules. It has no clock and does no I/O: the caller says what time it is.

pub mod access;
pub mod app;
pub mod asks;
pub mod backlog;
pub mod commands;
pub mod conf;
pub mod containers;
pub mod hosts;
mod job;
pub mod labels;
mod lifecycle;
pub mod limits;
pub mod masters;
pub mod metrics;
pub mod node;
mod nodes;
mod parallel;
pub mod planner;
mod preemption;
pub mod queue;
mod queues;
mod recovery;
mod refusal;
pub mod reports;
pub mod reservations;
mod scheduler;
pub mod session;
mod settings;
pub mod size;
pub mod submit;
#[cfg(test)]
pub mod tests;
pub mod time;
pub mod tracker;
mod workload;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

pub use app::App;
use rand::SeedableRng;
use rand::rngs::StdRng;
pub use refusal::Refusal;
pub use settings::VERSION;
pub use size::Size;
pub use workload::Workload;
use yarn_api::properties::Properties;
use yarn_api::{ApplicationId, ReservationId, Resource};

use self::conf::{Conf, Misconfigured};
use self::containers::Operations;
use self::hosts::HostLists;
use self::labels::{Labels, Sharing};
use self::metrics::Metrics;
use self::node::{Node, NodeId, NodeState};
use self::nodes::{MAX_NODES, Nodes};
use self::preemption::Claimant;
use self::queues::Queues;
use self::reservations::Reservation;
use self::settings::Settings;
use crate::capacity::description;

const OUTLIVED: &str = "Application is killed by ResourceManager as it has exceeded the lifetime period.";

/// A label's name. The default partition's is empty.
pub type Partition = Arc<str>;
pub type QueuePath = Arc<str>;

/// Every state of an application or of a node, in an RM's order. On the wire they count from 1.
pub fn all_states<State: TryFrom<i32>>() -> Vec<State> {
    (1..).map_while(|number| State::try_from(number).ok()).collect()
}

/// All that a cluster starts from.
#[derive(Clone, Debug, Default)]
pub struct Blueprint {
    pub properties: Properties,
    pub profiles: BTreeMap<String, Resource>,
    pub hosts: HostLists,
    pub nodes: Vec<description::Node>,
    pub labels: Vec<(String, Sharing)>,
    /// How long an application runs if its tags do not say. `None` is until it is killed.
    pub run_ms: Option<i64>,
    pub workload: Workload,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Job(ApplicationId),
    Lifetime(ApplicationId),
    Silence(NodeId),
    Drain(NodeId),
    Plan,
    Monitor,
    Arrival,
}

#[derive(Debug)]
pub struct Cluster {
    /// When it started, which is also its identifier. All times are milliseconds since 1970.
    pub started: i64,
    pub now: i64,
    /// One more after each restart.
    epoch: i64,
    pub properties: Properties,
    pub settings: Settings,
    pub nodes: Nodes,
    pub labels: Labels,
    pub queues: Queues,
    pub queues_version: i64,
    pub metrics: Metrics,
    pub operations: Operations,
    hosts: HostLists,
    /// What each node must still be told to clean up, and with which response id.
    clean_ups: BTreeMap<NodeId, (i32, Vec<ApplicationId>)>,
    /// The nodes that are kept for an application.
    reserved: BTreeSet<NodeId>,
    apps: BTreeMap<ApplicationId, Box<App>>,
    /// The applications that have ended, oldest first.
    completed: VecDeque<ApplicationId>,
    last_application: i32,
    default_run_ms: Option<i64>,
    new_requests: bool,
    /// Since when each queue has waited below its minimum.
    claims: BTreeMap<Claimant, i64>,
    reservations: BTreeMap<ReservationId, Reservation>,
    deleted_reservations: VecDeque<ReservationId>,
    last_reservation: i64,
    next_plan_step: Option<i64>,
    /// What the workload is made up from.
    chance: StdRng,
    arrivals_per_minute: f64,
    timers: BTreeSet<(i64, Timer)>,
}

impl Cluster {
    pub fn new(blueprint: Blueprint, now: i64) -> Result<Self, Misconfigured> {
        let settings = Settings::read(Conf(&blueprint.properties), &blueprint.profiles)?;
        let queues = Queues::read(&blueprint.properties, &settings.types)?;
        let mut cluster = Self {
            started: now,
            now,
            epoch: settings.first_epoch,
            properties: blueprint.properties,
            settings,
            nodes: Nodes::default(),
            labels: Labels::default(),
            metrics: Metrics::new(queues.tree().user_metrics),
            queues,
            queues_version: 1,
            operations: Operations::default(),
            hosts: HostLists::default(),
            clean_ups: BTreeMap::new(),
            reserved: BTreeSet::new(),
            apps: BTreeMap::new(),
            completed: VecDeque::new(),
            last_application: 0,
            default_run_ms: blueprint.run_ms,
            new_requests: false,
            claims: BTreeMap::new(),
            reservations: BTreeMap::new(),
            deleted_reservations: VecDeque::new(),
            last_reservation: 0,
            next_plan_step: None,
            chance: StdRng::seed_from_u64(blueprint.workload.seed),
            arrivals_per_minute: blueprint.workload.per_minute,
            timers: BTreeSet::new(),
        };
        cluster.register_queues();
        if !blueprint.labels.is_empty() {
            cluster.add_labels(&blueprint.labels).map_err(Misconfigured)?;
        }
        cluster.add_nodes(&blueprint.nodes).map_err(Misconfigured)?;
        cluster.start_with_hosts(blueprint.hosts);
        cluster.settle();
        cluster.start_workload(&blueprint.workload);
        cluster.settle();
        cluster.run_monitor();
        Ok(cluster)
    }

    pub fn conf(&self) -> Conf<'_> {
        Conf(&self.properties)
    }

    /// Adds nodes that need no heartbeats and pass no checks. A label that is new becomes an exclusive one.
    pub fn add_nodes(&mut self, nodes: &[description::Node]) -> Result<(), String> {
        const PORT: i32 = 1;
        const MAX_AMOUNT: i64 = 1 << 40;
        let ids: Vec<_> = nodes.iter().map(|node| NodeId::new(&node.host, PORT)).collect();
        if self.nodes.iter().len() + ids.iter().filter(|id| self.nodes.get(id).is_none()).count() > MAX_NODES {
            return Err(format!("a cluster can have at most {MAX_NODES} nodes"));
        }
        if let Some(node) = nodes.iter().find(|node| node.size.iter().any(|(_, amount)| amount > MAX_AMOUNT)) {
            return Err(format!("{} has more than {MAX_AMOUNT} of a resource", node.host));
        }
        let named: BTreeSet<_> = nodes.iter().map(|node| &node.partition).filter(|label| !label.is_empty()).collect();
        if !named.is_empty() || !self.labels.known.is_empty() {
            let new = named.into_iter().filter(|label| !self.labels.known.contains_key(label.as_str()));
            self.add_labels(&new.map(|label| (label.clone(), Sharing::Exclusive)).collect::<Vec<_>>())?;
            let label = |node: &description::Node| Some(node.partition.clone()).filter(|label| !label.is_empty());
            let mapping = ids.iter().zip(nodes).map(|(id, node)| (id.clone(), Vec::from_iter(label(node))));
            self.replace_labels(&mapping.collect::<Vec<_>>())?;
        }
        for (id, node) in ids.into_iter().zip(nodes) {
            self.join(Node::new(id, self.settings.types.size(&node.size)));
        }
        Ok(())
    }

    /// Lets time pass until `now`. It never runs backwards.
    pub fn advance(&mut self, now: i64) {
        while self.timers.first().is_some_and(|(due, _)| *due <= now)
            && let Some((due, timer)) = self.timers.pop_first()
        {
            self.now = self.now.max(due);
            match timer {
                Timer::Job(id) => self.finish_job(id),
                Timer::Lifetime(id) => self.kill_now(id, OUTLIVED),
                Timer::Silence(id) => self.set_node_state(&id, NodeState::Lost),
                Timer::Drain(id) => self.set_node_state(&id, NodeState::Decommissioned),
                Timer::Plan => self.follow_plans(),
                Timer::Monitor => self.run_monitor(),
                Timer::Arrival => self.arrive(now),
            }
            self.settle();
        }
        self.now = self.now.max(now);
    }

    /// Acts on whatever has changed: resizes the queues and hands out containers. Call it after each change.
    pub fn settle(&mut self) {
        let sizes = self.nodes.pools().iter().map(|(name, pool)| (name.clone(), pool.total)).collect();
        let scale = self.scale("");
        self.queues.resize(sizes, &self.settings.types, scale);
        self.schedule();
    }

    fn reset_timer(&mut self, timer: Timer, before: Option<i64>, after: Option<i64>) {
        if let Some(due) = before {
            self.timers.remove(&(due, timer.clone()));
        }
        self.timers.extend(after.map(|due| (due, timer)));
    }
}
