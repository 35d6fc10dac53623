//! What is known of a member when a job is placed. Whatever is unknown counts in the member's favour.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use crate::model::queue::leaf;
use crate::model::{Absence, Health, Intent, MemberName, Resource};

/// No member's queues are read deeper. A client's name for one may have any number of parts.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Candidate {
    pub name: MemberName,
    pub health: Health,
    pub intent: Intent,
    /// Why this very submit did not reach the member a moment ago.
    pub missed: Option<Absence>,
    /// Its scheduler may put a job in another queue than the one asked for.
    pub maps_queues: bool,
    pub queues: Arc<Queues>,
    pub equipment: Arc<Equipment>,
    pub rights: Arc<Rights>,
    /// The jobs that it was given since `queues` was read.
    pub recent_picks: u32,
}

/// A member's queues and their load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Queues {
    pub scheduler: Scheduler,
    pub by_path: BTreeMap<String, Queue>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scheduler {
    Capacity,
    /// Before Hadoop 3.3, the Capacity Scheduler knows a queue only by the last part of its path.
    CapacityByLeaf,
    Fair,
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
    /// By partition; the default one is `""`.
    pub rooms: BTreeMap<String, Room>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QueueKind {
    #[default]
    Leaf,
    Parent,
    /// A parent that makes a child when a job names one.
    Creator,
    /// It takes reservations.
    Plan,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Room {
    /// What the queue could still get, less what it already waits for. A backlog makes it negative.
    pub free_mb: f64,
    /// The most that the queue could ever get.
    pub limit_mb: f64,
}

/// What a member has, whatever its load.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Equipment {
    pub labels: Option<BTreeSet<String>>,
    /// It names every resource type that the member has.
    pub largest_container: Option<Resource>,
    /// Host names and racks.
    pub places: HashSet<String>,
}

/// The queues to which the caller may not submit, by path or, on Hadoop 2, by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rights {
    pub denied: BTreeSet<String>,
}

impl Queues {
    /// The queue that the member's scheduler would take `name` for, with its path.
    pub fn find(&self, name: &str) -> Option<(&str, &Queue)> {
        let by_leaf = || {
            let mut same = self.by_path.iter().filter(|(path, _)| leaf(path) == name);
            same.next().filter(|_| self.scheduler != Scheduler::Fair && same.next().is_none())
        };
        let found = self.by_path.get_key_value(&rooted(name)).or_else(by_leaf);
        found.map(|(path, queue)| (path.as_str(), queue))
    }

    /// The nearest queue above one that does not exist.
    pub(super) fn above(&self, name: &str) -> Option<&Queue> {
        let dots: Vec<_> = name.match_indices('.').take(MAX_DEPTH).collect();
        let named = dots.into_iter().rev().find_map(|(dot, _)| self.find(&name[..dot]));
        named.map(|(_, queue)| queue).or_else(|| self.by_path.get("root"))
    }

    /// `name` as the member's scheduler understands it.
    pub fn spell<'a>(&'a self, name: &'a str) -> &'a str {
        match (self.scheduler, self.find(name)) {
            (Scheduler::CapacityByLeaf, Some((path, _))) => leaf(path),
            (Scheduler::Capacity, Some((path, _))) if name.contains('.') => path,
            _ => name,
        }
    }
}

fn rooted(name: &str) -> String {
    if name == "root" || name.starts_with("root.") { name.to_owned() } else { format!("root.{name}") }
}
