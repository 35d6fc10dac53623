use yarn_api::Version;
use yarn_api::queue::leaf;

/// What a member's RM understands. Until it has said, it is taken to speak as Heddle does, but its
/// filters are not trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    pub(super) version: Option<Version>,
    pub(super) scheduler: Option<Scheduler>,
    /// Its scheduler's answer has shown that it knows queues by path.
    pub(super) shows_paths: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheduler {
    Capacity,
    Other,
}

impl Dialect {
    pub fn version(self) -> Version {
        self.version.unwrap_or(Version::V3_4)
    }

    /// Whether its `queue` filter finds every application of a queue, under either of the queue's names.
    pub fn filters_by_queue(self) -> bool {
        self.version >= Some(Version::V3_4) && self.scheduler == Some(Scheduler::Capacity)
    }

    /// Before 3.3, Apache's Capacity Scheduler knows a queue only by the last part of its path. A vendor's may know more.
    pub fn takes_paths(self) -> bool {
        self.shows_paths || self.version() >= Version::V3_3 || self.scheduler == Some(Scheduler::Other)
    }

    /// The name under which this RM knows `queue`.
    pub fn queue_name_on(self, queue: &str) -> &str {
        if self.takes_paths() { queue } else { leaf(queue) }
    }
}
