//! Whether a member would take a job, and how sure that is. A full member would, since jobs wait in queues.

use hadoop_common::{Exception, MissingReason};
use yarn_api::Resource;
use yarn_api::queue::{AmbiguousQueue, leaf};

use super::{Candidate, Job, Purpose, Queue, QueueKind, Queues, Scheduler};
use crate::model::{FileAccess, Health, Intent};

/// What a member would do with a job, were it open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Takes,
    /// Nothing that it tells stands in the way, but it does not tell all.
    MayTake(&'static str),
    /// It has yet to answer.
    Unanswered,
    /// Only a mapping rule could give the job another queue. An RM does not publish those rules.
    NeedsMapping(Obstacle),
    Refuses(Obstacle),
}

/// Why a member takes no job now. Waiting may end it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Closed {
    #[error("it is down")]
    Down,
    #[error("it has no active ResourceManager")]
    Standby,
    #[error("the submit did not reach it ({0})")]
    Missed(MissingReason),
    #[error("it is draining")]
    Draining,
    #[error("it is disabled")]
    Disabled,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Obstacle {
    #[error("it has no queue {0:.256} and cannot create it")]
    NoQueue(String),
    #[error(transparent)]
    Ambiguous(AmbiguousQueue),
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
    QueueDenied(String),
    #[error("it refuses this caller")]
    CallerDenied,
    #[error("it does not know the file system {0:.256}")]
    NoFileSystem(String),
}

impl Obstacle {
    /// In words that fit a container other than the master's.
    pub fn for_container(&self) -> String {
        match self {
            Self::TooSmall { resource, asked, largest } => {
                format!("a container needs {asked} {resource}, and its largest has {largest}")
            }
            other => other.to_string(),
        }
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

pub(super) fn closed(member: &Candidate) -> Option<Closed> {
    match (member.intent, member.missed, member.health) {
        (Intent::Disabled, ..) => Some(Closed::Disabled),
        (Intent::Draining, ..) => Some(Closed::Draining),
        (_, Some(reason), _) => Some(Closed::Missed(reason)),
        (.., Health::Down) => Some(Closed::Down),
        (.., Health::Standby) => Some(Closed::Standby),
        (.., Health::Up | Health::Degraded | Health::Unknown) => None,
    }
}

/// `queue` is the job's queue on this member, after any renaming.
pub(super) fn fit(member: &Candidate, job: &Job, queue: &str) -> Fit {
    if let Err(obstacle) = check_cluster(member, job) {
        return Fit::Refuses(obstacle);
    }
    let runs = job.purpose == Purpose::Run;
    let containers = job.offered.as_ref().zip(member.largest_container.as_ref());
    match check_queue(member, job, queue) {
        Err(obstacle) if !runs => Fit::Refuses(obstacle),
        Err(obstacle) if !member.maps_queues => Fit::NeedsMapping(obstacle),
        _ if member.unanswered => Fit::Unanswered,
        Ok(Some(doubt)) if !(runs && member.maps_queues) => Fit::MayTake(doubt),
        _ if member.inventory.labels.is_none() && job.labels().next().is_some() => {
            Fit::MayTake("it does not tell its node labels")
        }
        _ if member.file_access == FileAccess::Unknown => Fit::MayTake("it does not tell its file systems"),
        _ if containers.is_some_and(|(offered, largest)| !offered.fits_in(largest)) => {
            Fit::MayTake("its largest container is smaller than the one that the client was offered")
        }
        _ => Fit::Takes,
    }
}

fn check_cluster(member: &Candidate, job: &Job) -> Result<(), Obstacle> {
    let lacks = |label: &&str| member.inventory.labels.as_ref().is_some_and(|labels| !labels.contains(*label));
    if let Some(label) = job.labels().find(lacks) {
        return Err(Obstacle::NoLabel(label.into()));
    }
    if let Some(largest) = &member.largest_container {
        // An RM would silently drop a type that it lacks.
        let is_unknown = |(name, asked): &(&str, i64)| *asked > 0 && largest.iter().all(|(known, _)| known != *name);
        if let Some((name, _)) = job.master.iter().find(is_unknown) {
            return Err(Obstacle::NoResourceType(name.into()));
        }
        check_size(&job.master, largest.iter())?;
    }
    if let FileAccess::Lacks(file_system) = &member.file_access {
        return Err(Obstacle::NoFileSystem(file_system.clone()));
    }
    if member.rights.refuses_caller {
        return Err(Obstacle::CallerDenied);
    }
    Ok(())
}

/// Gives what is in doubt, if anything is.
fn check_queue(member: &Candidate, job: &Job, name: &str) -> Result<Option<&'static str>, Obstacle> {
    let queues = &member.queues;
    let (path, queue) = match (queues.scheduler, queues.find(name)) {
        (Scheduler::Fifo, _) if job.purpose == Purpose::Run => return Ok(None),
        (Scheduler::Unknown, _) => return Ok(Some("it does not tell its queues")),
        (_, None) => return check_creation(queues, job, name),
        (_, Some(found)) => found,
    };
    match (job.purpose, queue.kind) {
        _ if queue.stopped => Err(Obstacle::Stopped(path.into())),
        (Purpose::Reserve, QueueKind::Plan) => Ok(None),
        (Purpose::Reserve, QueueKind::AutoCreateParent) if queues.scheduler == Scheduler::Fair => {
            Ok(Some("it does not tell whether the queue takes reservations"))
        }
        (Purpose::Reserve, _) => Err(Obstacle::NoPlan(path.into())),
        (Purpose::Run, QueueKind::Leaf | QueueKind::Plan) => check_leaf(member, job, path, queue).map(|()| None),
        (Purpose::Run, _) => Err(Obstacle::NoLeaf(path.into())),
    }
}

fn check_creation(queues: &Queues, job: &Job, name: &str) -> Result<Option<&'static str>, Obstacle> {
    let creates = |queue: &Queue| queue.kind == QueueKind::AutoCreateParent && !queue.stopped;
    let parent = name.rsplit_once('.').and_then(|(parent, _)| queues.find(parent));
    match (job.purpose, queues.scheduler) {
        (Purpose::Run, Scheduler::Capacity) if parent.is_some_and(|(_, parent)| creates(parent)) => Ok(None),
        (Purpose::Run, Scheduler::Fair) => Ok(Some("it would have to create the queue")),
        (Purpose::Run, _) if queues.above(name).is_some_and(|(_, above)| creates(above)) => {
            Ok(Some("it would have to create the queue"))
        }
        _ => Err(queues.tree.path_of(name).map_or_else(Obstacle::Ambiguous, |_| Obstacle::NoQueue(name.into()))),
    }
}

fn check_leaf(member: &Candidate, job: &Job, path: &str, queue: &Queue) -> Result<(), Obstacle> {
    if let Some(label) = job.labels().find(|label| queue.labels.as_ref().is_some_and(|own| !own.contains(*label))) {
        return Err(Obstacle::LabelBarred { queue: path.into(), label: label.into() });
    }
    // A queue reports 0 for a limit that it does not set.
    check_size(&job.master, queue.largest_container.iter().flat_map(Resource::iter).filter(|(_, most)| *most > 0))?;
    // Hadoop 2 lists a user's rights by the last part of each path.
    let by_leaf = member.queues.scheduler == Scheduler::CapacityByLeaf && member.rights.denies(leaf(path));
    if by_leaf || member.rights.denies(path) { Err(Obstacle::QueueDenied(path.into())) } else { Ok(()) }
}

fn check_size<'a>(master: &Resource, mut largest: impl Iterator<Item = (&'a str, i64)>) -> Result<(), Obstacle> {
    match largest.find(|(name, largest)| master.get(name) > *largest) {
        Some((name, largest)) => Err(Obstacle::TooSmall { resource: name.into(), asked: master.get(name), largest }),
        None => Ok(()),
    }
}
