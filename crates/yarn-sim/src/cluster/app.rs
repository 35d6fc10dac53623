//! An application, with its attempts and containers.

use std::cmp::Reverse;
use std::sync::Arc;

pub use yarn_api::proto::yarn::application_attempt_report_proto::State as AttemptState;
pub use yarn_api::proto::yarn::{AppState, FinalStatus};
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use super::access::{Acl, AppRight};
use super::asks::{Ask, Asks, Request};
use super::job::{Job, Length};
use super::metrics::{Amount, Origin, Phase};
use super::node::NodeId;
use super::session::Session;
use super::{Partition, QueuePath, Size};

#[derive(Clone, Debug)]
pub struct Container {
    pub id: ContainerId,
    pub node: NodeId,
    pub partition: Partition,
    pub started: i64,
    pub request: Arc<Request>,
}

impl Container {
    pub fn size(&self) -> Size {
        self.request.ask.size
    }

    pub fn is_master(&self) -> bool {
        self.request.ask.is_master
    }
}

/// Where a master runs, or ran.
#[derive(Clone, Debug)]
pub struct Master {
    pub container: ContainerId,
    pub node: NodeId,
    pub http_address: String,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub id: AttemptId,
    pub state: AttemptState,
    pub started: i64,
    pub finished: i64,
    pub master: Option<Master>,
    pub diagnostics: String,
}

/// What the scheduler knows of the current attempt.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Whether the limits on parallel applications have let it through.
    pub runnable: bool,
    /// Whether its queue's limit on masters has let it through.
    pub activated: bool,
    pub asks: Asks,
    /// In the order of their ids.
    pub containers: Vec<Container>,
    pub ever_allocated: i64,
    pub last_number: i64,
    /// Only a master that calls the scheduler's port has one.
    pub session: Option<Box<Session>>,
    /// The node that is kept for its next container, and that node's partition.
    pub reserved: Option<(NodeId, Partition)>,
    /// Where it was when it got its first container. The counts of attempts by age do not follow a move.
    pub first_queue: Option<QueuePath>,
    /// When its built-in master started.
    pub since: Option<i64>,
    pub work: Work,
    /// When it will be over, if it keeps the containers that it has, or if its master stays silent.
    pub ends: Option<i64>,
}

/// The container-milliseconds that an attempt had done at a moment, and how many containers have worked since.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub done: i64,
    pub at: i64,
    pub workers: i64,
}

impl Work {
    pub fn done_by(self, now: i64) -> i64 {
        self.done.saturating_add(self.workers.saturating_mul(now - self.at))
    }
}

impl Run {
    pub fn phase(&self) -> Phase {
        if self.ever_allocated == 0 { Phase::Pending } else { Phase::Running }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Preemptions {
    pub masters: i64,
    pub all: Amount,
    pub seconds: Size,
}

/// The order in which a queue serves applications.
pub type Rank = (Reverse<i32>, ApplicationId);

#[derive(Clone, Debug)]
pub struct App {
    pub id: ApplicationId,
    pub user: Arc<str>,
    pub name: String,
    pub kind: String,
    pub tags: Vec<String>,
    pub queue: QueuePath,
    pub priority: i32,
    pub acls: Vec<(AppRight, Acl)>,
    /// The label expression as it was submitted.
    pub label: Option<String>,
    /// `None` for an unmanaged master.
    pub master: Option<Ask>,
    /// The hosts and racks that the master would like.
    pub near: Vec<String>,
    /// Where the other containers go.
    pub partition: Partition,
    pub job: Job,
    pub keeps_containers: bool,
    pub max_attempts: u32,
    /// Attempts that count against the maximum. One that lost its node, or was preempted, does not.
    pub failures: u32,
    /// Nothing is stored or queued here, so no application is ever seen before it is accepted.
    pub state: AppState,
    pub final_status: FinalStatus,
    pub diagnostics: String,
    pub started: i64,
    pub launched: i64,
    pub finished: i64,
    pub expires: Option<i64>,
    pub attempts: Vec<Attempt>,
    /// Present until the application ends.
    pub run: Option<Run>,
    /// Resource-milliseconds of the containers that have ended.
    pub spent: Size,
    pub preemptions: Option<Box<Preemptions>>,
}

impl App {
    pub fn has_ended(&self) -> bool {
        self.state.has_ended()
    }

    pub fn final_status_name(&self) -> &'static str {
        &self.final_status.as_str_name()["FINAL_STATUS_".len()..]
    }

    pub fn is_unmanaged(&self) -> bool {
        self.master.is_none()
    }

    pub fn origin(&self) -> Origin {
        Origin { queue: self.queue.clone(), user: self.user.clone(), unmanaged: self.is_unmanaged() }
    }

    pub fn rank(&self) -> Rank {
        (Reverse(self.priority), self.id)
    }

    /// Whether its master is a program that calls the scheduler's port, and not the one that is built in.
    pub fn has_external_master(&self) -> bool {
        self.job.external || self.is_unmanaged() && self.job.containers == 0
    }

    pub fn session(&self) -> Option<&Session> {
        self.run.as_ref()?.session.as_deref()
    }

    /// What counts against the limit on masters.
    pub fn master_ask(&self) -> Ask {
        self.master.clone().unwrap_or(Ask { partition: self.partition.clone(), size: Size::ZERO, is_master: true })
    }

    pub fn asks(&self) -> &Asks {
        static NONE: Asks = Asks::NONE;
        self.run.as_ref().map_or(&NONE, |run| &run.asks)
    }

    pub fn containers(&self) -> &[Container] {
        self.run.as_ref().map_or(&[], |run| &run.containers)
    }

    pub fn current_attempt(&self) -> AttemptId {
        self.attempts.last().map_or(AttemptId { application: self.id, attempt: -1 }, |attempt| attempt.id)
    }

    pub fn container(&self, id: ContainerId) -> Option<&Container> {
        self.containers().get(self.containers().binary_search_by_key(&id, |container| container.id).ok()?)
    }

    pub fn reserved(&self) -> Option<(&Partition, Size)> {
        let (_, partition) = self.run.as_ref()?.reserved.as_ref()?;
        Some((partition, self.asks().next_for(partition)?.ask.size))
    }

    pub fn used(&self) -> Size {
        self.containers().iter().map(Container::size).sum()
    }

    pub fn resource_seconds(&self, now: i64) -> Size {
        let running = self.containers().iter().map(|container| container.size() * (now - container.started));
        (self.spent + running.sum()).map(|amount| amount / 1000)
    }

    /// From 0 to 1.
    pub fn progress(&self, now: i64) -> f32 {
        let part = |done: i64, all: i64| (done as f32 / all.max(1) as f32).min(1.0);
        match (&self.run, self.job.length) {
            (Some(Run { session: Some(session), .. }), _) => session.progress,
            (Some(Run { since: Some(since), .. }), Length::Millis(all)) => part(now - since, all),
            (Some(run), Length::Work(all)) => part(run.work.done_by(now), all),
            _ => f32::from(self.state == AppState::Finished || self.has_ended() && self.launched > 0),
        }
    }
}
