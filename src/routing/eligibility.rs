//! Whether a member can run a job at all. A full member can, since jobs wait in queues.

use super::{Candidate, Job, Purpose, Queue, QueueKind, Room, Scheduler};
use crate::model::queue::leaf;
use crate::model::{Absence, Exception, Health, Intent};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("it is down")]
    Down,
    #[error("it has no active ResourceManager")]
    Standby,
    #[error("the submit did not reach it ({0})")]
    Missed(Absence),
    #[error("it is draining")]
    Draining,
    #[error("it is disabled")]
    Disabled,
    #[error("it has no queue {0:.256} and cannot create it")]
    NoQueue(String),
    #[error("its queue {0} is no leaf")]
    NoLeaf(String),
    #[error("its queue {0} takes no reservations")]
    NoPlan(String),
    #[error("its queue {0} is stopped")]
    Stopped(String),
    #[error("it has no node label {0:.256}")]
    NoLabel(String),
    #[error("its queue {queue} may not use the node label {label:.256}")]
    LabelBarred { queue: String, label: String },
    #[error("it has no resource type {0:.256}")]
    NoResourceType(String),
    #[error("the master needs {asked} {resource}, and its largest container has {largest}")]
    TooSmall { resource: String, asked: i64, largest: i64 },
    #[error("it denies this user the queue {0}")]
    Denied(String),
}

impl Obstacle {
    /// Whether waiting may remove it.
    pub fn passes(&self) -> bool {
        matches!(self, Self::Down | Self::Standby | Self::Missed(_) | Self::Draining | Self::Disabled)
    }

    /// The class with which an RM refuses such a job.
    pub fn class(&self) -> &'static str {
        match self {
            Self::NoLabel(_) | Self::LabelBarred { .. } => {
                "org.apache.hadoop.yarn.exceptions.InvalidLabelResourceRequestException"
            }
            Self::NoResourceType(_) | Self::TooSmall { .. } => {
                "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"
            }
            _ => Exception::YARN,
        }
    }
}

pub(super) fn check_open(member: &Candidate) -> Result<(), Obstacle> {
    match (member.intent, member.missed, member.health) {
        (Intent::Disabled, ..) => Err(Obstacle::Disabled),
        (Intent::Draining, ..) => Err(Obstacle::Draining),
        (_, Some(absence), _) => Err(Obstacle::Missed(absence)),
        (.., Health::Down) => Err(Obstacle::Down),
        (.., Health::Standby) => Err(Obstacle::Standby),
        (.., Health::Up | Health::Unknown) => Ok(()),
    }
}

/// `queue` is the job's queue on this member, after any renaming.
pub(super) fn check(member: &Candidate, job: &Job, queue: &str) -> Result<(), Obstacle> {
    check_open(member)?;
    let known = if may_be_mapped(member, job, queue) { None } else { check_queue(member, job, queue)? };
    check_label(member, job, known)?;
    check_size(member, job, known.map(|(_, queue)| queue))?;
    // Last, so that `Denied` means that nothing else stands in the way.
    match known {
        Some((path, _)) if job.purpose == Purpose::Run && is_denied(member, path) => Err(Obstacle::Denied(path.into())),
        _ => Ok(()),
    }
}

/// An RM does not publish its mapping rules. They always apply to a job that names no queue, or `default`.
fn may_be_mapped(member: &Candidate, job: &Job, queue: &str) -> bool {
    job.purpose == Purpose::Run && (member.maps_queues || matches!(queue, "" | "default"))
}

fn is_denied(member: &Candidate, path: &str) -> bool {
    let by_leaf = member.queues.scheduler == Scheduler::CapacityByLeaf;
    member.rights.denied.contains(if by_leaf { leaf(path) } else { path })
}

fn check_queue<'a>(member: &'a Candidate, job: &Job, name: &str) -> Result<Option<(&'a str, &'a Queue)>, Obstacle> {
    let queues = &member.queues;
    let Some((path, queue)) = queues.find(name) else {
        let creatable = match queues.scheduler {
            Scheduler::Unknown => true,
            Scheduler::Fair => job.purpose == Purpose::Run,
            _ if job.purpose == Purpose::Reserve => false,
            _ if name.contains('.') => queues.above(name).is_some_and(|above| above.kind == QueueKind::Creator),
            // A mapping rule supplies the parent of a bare name.
            _ => queues.by_path.values().any(|queue| queue.kind == QueueKind::Creator),
        };
        return if creatable { Ok(None) } else { Err(Obstacle::NoQueue(name.into())) };
    };
    match (job.purpose, queue.kind) {
        _ if queue.stopped => Err(Obstacle::Stopped(path.into())),
        (_, QueueKind::Plan) | (Purpose::Run, QueueKind::Leaf) => Ok(Some((path, queue))),
        _ if queues.scheduler == Scheduler::Unknown => Ok(None),
        (Purpose::Reserve, QueueKind::Creator) if queues.scheduler == Scheduler::Fair => Ok(None),
        (Purpose::Run, _) => Err(Obstacle::NoLeaf(path.into())),
        (Purpose::Reserve, _) => Err(Obstacle::NoPlan(path.into())),
    }
}

fn check_label(member: &Candidate, job: &Job, queue: Option<(&str, &Queue)>) -> Result<(), Obstacle> {
    let Some(label) = job.label() else { return Ok(()) };
    if member.equipment.labels.as_ref().is_some_and(|labels| !labels.contains(label)) {
        return Err(Obstacle::NoLabel(label.into()));
    }
    match queue {
        Some((path, Queue { labels: Some(labels), .. })) if !labels.contains(label) => {
            Err(Obstacle::LabelBarred { queue: path.into(), label: label.into() })
        }
        _ => Ok(()),
    }
}

fn check_size(member: &Candidate, job: &Job, queue: Option<&Queue>) -> Result<(), Obstacle> {
    let of_cluster = member.equipment.largest_container.as_ref();
    let of_queue = queue.and_then(|queue| queue.largest_container.as_ref());
    for (resource, asked) in job.master.iter().filter(|(_, asked)| *asked > 0) {
        // An RM would silently drop a type that it lacks.
        if of_cluster.is_some_and(|largest| largest.iter().all(|(name, _)| name != resource)) {
            return Err(Obstacle::NoResourceType(resource.into()));
        }
        // A queue reports 0 for a limit that it does not set.
        let limits =
            [of_cluster.map(|all| all.get(resource)), of_queue.map(|own| own.get(resource)).filter(|n| *n > 0)];
        if let Some(largest) = limits.into_iter().flatten().min().filter(|largest| asked > *largest) {
            return Err(Obstacle::TooSmall { resource: resource.into(), asked, largest });
        }
    }
    Ok(())
}

/// The room in the job's queue and partition. A queue yet to be made has that of the queue above it.
pub(super) fn room(member: &Candidate, job: &Job, name: &str) -> Option<Room> {
    let queues = &member.queues;
    let name = if name.is_empty() { "default" } else { name };
    let queue = queues.find(name).map(|(_, queue)| queue).or_else(|| queues.above(name))?;
    let partition = job.label().or(queue.default_label.as_deref()).unwrap_or_default();
    Some(queue.rooms.get(partition).copied().unwrap_or_default())
}
