//! What is known of a member when a job is placed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use hadoop_common::MissingReason;
use yarn_api::Resource;
use yarn_api::queue::{QueueTree, leaf};

use super::{Amounts, FreeNodes, Picks, Usage};
use crate::model::{FileAccess, Health, Intent, MemberName};

/// No member's queues are read deeper. A client's name for one may have any number of parts.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: MemberName,
    pub health: Health,
    pub intent: Intent,
    /// Why this very submit did not reach the member a moment ago.
    pub missed: Option<MissingReason>,
    /// Its scheduler may put a job in another queue than the one asked for.
    pub maps_queues: bool,
    /// It rejected the caller's last job that only a mapping rule could have placed.
    pub did_not_map: bool,
    /// Some of what follows was never read.
    pub unanswered: bool,
    pub queues: Arc<Queues>,
    pub inventory: Arc<Inventory>,
    pub free_nodes: Arc<FreeNodes>,
    /// It names every resource type that the member has.
    pub largest_container: Option<Resource>,
    pub rights: Arc<Rights>,
    pub file_access: FileAccess,
    pub recent_picks: Picks,
}

/// A member's queues and their load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queues {
    pub scheduler: Scheduler,
    /// The resources that the scheduler counts, memory first.
    pub resources: Vec<String>,
    /// By partition; the default one is `""`.
    pub sizes: BTreeMap<String, Amounts>,
    pub tree: QueueTree<Queue>,
    /// A container's memory is rounded up to a multiple of this.
    pub step_mb: f64,
    /// What a live job holds or waits for, on average.
    pub job_mb: f64,
    /// Some queue is above its guarantee, and the scheduler would preempt its containers.
    pub preempts: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scheduler {
    Capacity,
    /// An old Capacity Scheduler knows a queue only by the last part of its path.
    CapacityByLeaf,
    Fair,
    /// It takes a job for any queue.
    Fifo,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queue {
    pub kind: QueueKind,
    pub stopped: bool,
    /// The labels that it may use. `None` is all.
    pub labels: Option<BTreeSet<String>>,
    pub default_label: Option<String>,
    pub largest_container: Option<Resource>,
    /// Under its own and its parents' limits.
    pub parallel_apps_left: Option<f64>,
    /// The applications whose masters may not start yet.
    pub waiting_apps: f64,
    /// Those that a limit on parallel applications keeps from even that. Only the Capacity Scheduler tells.
    pub unrunnable_apps: f64,
    /// By partition.
    pub usage: BTreeMap<String, Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QueueKind {
    #[default]
    Leaf,
    Parent,
    /// A parent that makes a child when a job names one.
    AutoCreateParent,
    /// It takes reservations.
    Plan,
}

/// What a member has, whatever its load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub labels: Option<BTreeSet<String>>,
    /// The labels whose partitions lend what is idle.
    pub non_exclusive: BTreeSet<String>,
    /// By partition, as far as its labels or nodes tell.
    pub sizes: BTreeMap<String, Resource>,
    /// Host names and racks.
    pub places: HashSet<String>,
}

/// Where one caller may submit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    /// The member's proxy-user rules or service ACLs keep the caller out.
    pub refuses_caller: bool,
    /// Sorted. An RM lists the same queues for everyone, so callers share this.
    queues: Arc<[String]>,
    may_submit: Vec<bool>,
}

impl Rights {
    pub fn refused() -> Self {
        Self { refuses_caller: true, ..Self::default() }
    }

    /// Another caller's rights, by queue.
    pub fn with(&self, may_submit: BTreeMap<String, bool>) -> Self {
        let is_same = may_submit.keys().eq(self.queues.iter());
        let queues = if is_same { self.queues.clone() } else { may_submit.keys().cloned().collect() };
        Self { refuses_caller: false, queues, may_submit: may_submit.into_values().collect() }
    }

    pub(super) fn denies(&self, queue: &str) -> bool {
        self.queues.binary_search_by(|name| name.as_str().cmp(queue)).is_ok_and(|index| !self.may_submit[index])
    }
}

impl Queues {
    /// With no queue yet. Unless it `counts_all` resources, the scheduler counts memory alone.
    pub fn sized(scheduler: Scheduler, sizes: &BTreeMap<String, Resource>, counts_all: bool) -> Self {
        let names: BTreeSet<_> = sizes.values().flat_map(Resource::iter).map(|(name, _)| name).collect();
        let others = names.into_iter().filter(|name| counts_all && *name != Resource::MEMORY);
        let resources = [Resource::MEMORY].into_iter().chain(others).map(str::to_owned).collect();
        let mut queues = Self { scheduler, resources, ..Self::default() };
        queues.sizes = sizes.iter().map(|(name, size)| (name.clone(), queues.counted(size))).collect();
        queues
    }

    pub fn counted(&self, resource: &Resource) -> Amounts {
        self.resources.iter().map(|name| resource.get(name) as f64).collect()
    }

    /// Whether each container has one core and no other resource but memory, whatever was asked for.
    pub fn grants_only_memory(&self) -> bool {
        !matches!(self.scheduler, Scheduler::Fair | Scheduler::Unknown) && self.resources.len() == 1
    }

    pub fn shows_paths(&self) -> bool {
        matches!(self.scheduler, Scheduler::Capacity | Scheduler::Fair)
    }

    pub(super) fn root(&self) -> Option<&Queue> {
        self.tree.get("root").map(|(_, root)| root)
    }

    /// The queue that the member's scheduler would take `name` for, with its path.
    pub fn find(&self, name: &str) -> Option<(&str, &Queue)> {
        // The Fair Scheduler would make a queue below the root for a short name.
        if self.scheduler == Scheduler::Fair { self.tree.get(name) } else { self.tree.resolve(name).ok() }
    }

    /// The nearest queue above one that does not exist.
    pub(super) fn above(&self, name: &str) -> Option<(&str, &Queue)> {
        let dots: Vec<_> = name.match_indices('.').take(MAX_DEPTH).collect();
        let named = dots.into_iter().rev().find_map(|(dot, _)| self.find(&name[..dot]));
        named.or_else(|| self.tree.get("root"))
    }

    /// `name` as the member's scheduler understands it.
    pub fn name_for<'a>(&'a self, name: &'a str) -> &'a str {
        match (self.scheduler, self.find(name)) {
            (Scheduler::CapacityByLeaf, Some((path, _))) => leaf(path),
            (Scheduler::Capacity, Some((path, _))) if name.contains('.') => path,
            _ => name,
        }
    }
}
