//! Queue and user counters. An event changes its queue, every ancestor, and the user's record at each of them.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::app::AppState;
use super::{Partition, QueuePath, Size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locality {
    Node,
    Rack,
    OffSwitch,
}

/// The gauges that count containers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    Pending,
    Allocated,
    Reserved,
}

/// Where an attempt stands. It runs from its first container on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    Running,
}

/// Gauges move by a signed count.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    Accepted,
    Attempts(Phase, i64),
    Ended(AppState),
    /// Applications that have requests.
    Asking(i64),
    Containers {
        gauge: Gauge,
        partition: &'a Partition,
        size: Size,
        count: i64,
    },
    /// One more container was handed out. One that only moves here from another queue has no locality.
    Allocated(&'a Partition, Option<Locality>),
    Released(&'a Partition),
    Preempted {
        size: Size,
        seconds: i64,
    },
}

/// Whose event it is.
#[derive(Clone, Debug)]
pub struct Origin {
    pub queue: QueuePath,
    pub user: Arc<str>,
    pub unmanaged: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub size: Size,
    pub containers: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub pending: Amount,
    pub allocated: Amount,
    pub reserved: Amount,
    pub ever_allocated: i64,
    pub ever_released: i64,
}

impl Usage {
    /// What counts against a limit.
    pub fn used(&self) -> Size {
        self.allocated.size + self.reserved.size
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppCounts {
    pub submitted: i64,
    pub pending: i64,
    pub running: i64,
    pub completed: i64,
    pub killed: i64,
    pub failed: i64,
}

impl AppCounts {
    pub fn live(&self) -> i64 {
        self.pending + self.running
    }

    fn count(&mut self, event: Event) {
        match event {
            Event::Accepted => self.submitted += 1,
            Event::Attempts(Phase::Pending, count) => self.pending += count,
            Event::Attempts(Phase::Running, count) => self.running += count,
            Event::Ended(AppState::Killed) => self.killed += 1,
            Event::Ended(AppState::Failed) => self.failed += 1,
            Event::Ended(_) => self.completed += 1,
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub apps: AppCounts,
    pub unmanaged: AppCounts,
    pub asking: i64,
    pub partitions: BTreeMap<Partition, Usage>,
    /// Containers ever allocated, by [`Locality`].
    pub localities: [i64; 3],
    pub preempted: Amount,
    pub preempted_seconds: Size,
}

impl Counters {
    pub fn usage(&self, partition: &str) -> Usage {
        self.partitions.get(partition).copied().unwrap_or_default()
    }

    /// One gauge, summed over the partitions.
    pub fn total(&self, gauge: fn(&Usage) -> Amount) -> Amount {
        let amounts = || self.partitions.values().map(gauge);
        Amount { size: amounts().map(|a| a.size).sum(), containers: amounts().map(|a| a.containers).sum() }
    }

    fn usage_mut(&mut self, partition: &Partition) -> &mut Usage {
        self.partitions.entry(partition.clone()).or_default()
    }

    fn count(&mut self, event: Event, unmanaged: bool) {
        match event {
            Event::Accepted | Event::Attempts(..) | Event::Ended(_) => {
                self.apps.count(event);
                if unmanaged {
                    self.unmanaged.count(event);
                }
            }
            Event::Asking(count) => self.asking += count,
            Event::Containers { gauge, partition, size, count } => {
                let usage = self.usage_mut(partition);
                let amount = match gauge {
                    Gauge::Pending => &mut usage.pending,
                    Gauge::Allocated => &mut usage.allocated,
                    Gauge::Reserved => &mut usage.reserved,
                };
                amount.size += size * count;
                amount.containers += count;
            }
            Event::Allocated(partition, locality) => {
                self.usage_mut(partition).ever_allocated += 1;
                if let Some(locality) = locality {
                    self.localities[locality as usize] += 1;
                }
            }
            Event::Released(partition) => self.usage_mut(partition).ever_released += 1,
            Event::Preempted { size, seconds } => {
                self.preempted.size += size;
                self.preempted.containers += 1;
                self.preempted_seconds += size * seconds;
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct QueueMetrics {
    parent: Option<QueuePath>,
    pub own: Counters,
    pub users: BTreeMap<Arc<str>, Counters>,
}

impl QueueMetrics {
    pub fn user(&mut self, name: &Arc<str>) -> &mut Counters {
        self.users.entry(name.clone()).or_default()
    }

    pub fn asking_users(&self) -> impl Iterator<Item = &Counters> {
        self.users.values().filter(|user| user.asking > 0)
    }
}

/// One published set of counters: a queue's, or a user's in it.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub queue: &'a QueuePath,
    pub user: Option<&'a Arc<str>>,
    pub counters: &'a Counters,
}

impl Record<'_> {
    /// What follows `QueueMetrics` in its name, such as `,q0=root,q1=prod,user=alice`.
    pub fn suffix(&self) -> String {
        let levels = self.queue.split('.').enumerate().map(|(depth, name)| format!(",q{depth}={name}"));
        levels.chain(self.user.map(|user| format!(",user={user}"))).collect()
    }
}

#[derive(Debug)]
pub struct Metrics {
    queues: IndexMap<QueuePath, QueueMetrics>,
    /// Users are always counted, for their limits. Unless they are published, they are dropped when they go idle.
    publish_users: bool,
}

impl Metrics {
    pub fn new(publish_users: bool) -> Self {
        Self { queues: IndexMap::new(), publish_users }
    }

    /// A queue's counters, which start at zero when it is first named.
    pub fn register(&mut self, path: &QueuePath, parent: Option<&QueuePath>) -> &mut QueueMetrics {
        let new = || QueueMetrics { parent: parent.cloned(), ..QueueMetrics::default() };
        self.queues.entry(path.clone()).or_insert_with(new)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.queues.retain(|path, _| keep(path));
    }

    pub fn of(&self, path: &str) -> &QueueMetrics {
        static UNKNOWN: std::sync::LazyLock<QueueMetrics> = std::sync::LazyLock::new(QueueMetrics::default);
        self.queues.get(path).unwrap_or(&UNKNOWN)
    }

    pub fn count(&mut self, origin: &Origin, event: Event) {
        let mut next = Some(origin.queue.clone());
        while let Some(queue) = next.and_then(|path| self.queues.get_mut(&path)) {
            queue.own.count(event, origin.unmanaged);
            if !matches!(event, Event::Preempted { .. }) {
                queue.user(&origin.user).count(event, origin.unmanaged);
            }
            next = queue.parent.clone();
        }
    }

    /// Called when one of the user's applications has left the queue.
    pub fn forget_if_idle(&mut self, origin: &Origin) {
        let mut next = (!self.publish_users).then(|| origin.queue.clone());
        while let Some(queue) = next.and_then(|path| self.queues.get_mut(&path)) {
            if queue.users.get(&origin.user).is_some_and(|user| user.apps.live() == 0) {
                queue.users.remove(&origin.user);
            }
            next = queue.parent.clone();
        }
    }

    pub fn published(&self) -> impl Iterator<Item = Record<'_>> {
        self.queues.iter().flat_map(|(queue, metrics)| {
            let users = metrics.users.iter().filter(|_| self.publish_users);
            let users = users.map(move |(user, counters)| Record { queue, user: Some(user), counters });
            [Record { queue, user: None, counters: &metrics.own }].into_iter().chain(users)
        })
    }
}
