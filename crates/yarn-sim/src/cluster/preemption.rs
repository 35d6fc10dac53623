//! Takes containers from queues above their minimum, for queues that have long waited below theirs.

use std::collections::BTreeMap;
use std::sync::Arc;

use yarn_api::ContainerId;

use super::conf::{Conf, Misconfigured};
use super::queue::Queue;
use super::{App, Cluster, Partition, QueuePath, Size, Timer};

#[derive(Clone, Copy, Debug)]
pub struct Monitor {
    interval_ms: i64,
    wait_ms: i64,
}

/// A leaf queue in one partition.
pub type Claimant = (QueuePath, Partition);

impl Monitor {
    /// `None` while preemption is off.
    pub fn read(conf: Conf) -> Result<Option<Self>, Misconfigured> {
        let millis = |key, default| {
            conf.number::<u32>(&format!("yarn.resourcemanager.monitor.capacity.preemption.{key}"), default)
        };
        if !conf.flag("yarn.resourcemanager.scheduler.monitor.enable", false) {
            return Ok(None);
        }
        let interval_ms = millis("monitoring_interval", 3000)?.max(1).into();
        Ok(Some(Self { interval_ms, wait_ms: millis("max_wait_before_kill", 15_000)?.into() }))
    }
}

impl Cluster {
    /// Whether containers may be taken from this queue. It says nothing of whether they are taken for it.
    pub fn is_preemptable(&self, queue: &Queue) -> bool {
        let disabled = |inherited, queue: &&Queue| {
            self.conf().flag(&format!("yarn.scheduler.capacity.{}.disable_preemption", queue.path), inherited)
        };
        self.settings.monitor.is_some()
            && !Vec::from_iter(self.queues.lineage(&queue.path)).iter().rfold(false, disabled)
    }

    pub(super) fn run_monitor(&mut self) {
        let Some(monitor) = self.settings.monitor else { return };
        let before = std::mem::take(&mut self.claims);
        for (claimant, owed) in self.owed() {
            let since = before.get(&claimant).copied().unwrap_or(self.now);
            if self.now - since < monitor.wait_ms {
                self.claims.insert(claimant, since);
            } else {
                self.take_back(&claimant.1, owed);
            }
        }
        self.reset_timer(Timer::Monitor, None, Some(self.now.saturating_add(monitor.interval_ms)));
    }

    /// What activated applications wait for within their user's limit and their queue's minimum.
    fn owed(&self) -> BTreeMap<Claimant, Size> {
        let mut asked = BTreeMap::<(Claimant, &Arc<str>), Size>::new();
        for app in self.apps().filter(|app| app.run.as_ref().is_some_and(|run| run.activated)) {
            for (request, count) in app.asks().iter() {
                let claimant = (app.queue.clone(), request.ask.partition.clone());
                *asked.entry((claimant, &app.user)).or_default() += request.ask.size * count;
            }
        }
        let mut owed = BTreeMap::<Claimant, Size>::new();
        for (((path, partition), user), size) in asked {
            let Some(queue) = self.queues.get(&path) else { continue };
            let limits = self.limits(queue, &partition);
            let used = self.metrics.of(&path).users.get(user).map_or(Size::ZERO, |user| user.usage(&partition).used());
            let (allowed, unused) = (size.zip(limits.for_a_user().beyond(used), i64::min), limits.available());
            let sum = owed.entry((path, partition)).or_default();
            *sum = (*sum + allowed).zip(unused, i64::min);
        }
        owed.retain(|_, size| size.memory() > 0);
        owed
    }

    fn take_back(&mut self, partition: &str, mut owed: Size) {
        while owed.memory() > 0
            && let Some((container, size)) = self.next_victim(partition)
            && self.preempt(container).is_ok()
        {
            owed = owed.beyond(size);
        }
    }

    /// The newest container of the last application to be served, and masters only after all others.
    fn next_victim(&self, partition: &str) -> Option<(ContainerId, Size)> {
        let has_surplus = |queue: &&Queue| {
            let limits = self.limits(queue, partition);
            queue.is_leaf()
                && limits.scale.compare(limits.used(), limits.minimum()).is_gt()
                && self.is_preemptable(queue)
        };
        let queues: Vec<_> = self.queues.iter().filter(has_surplus).map(|queue| &queue.path).collect();
        let newest = |app: &App| {
            let container = app.containers().iter().rfind(|container| *container.partition == *partition)?;
            Some(((!container.is_master(), app.rank()), (container.id, container.size())))
        };
        let candidates = self.apps().filter(|app| queues.contains(&&app.queue)).filter_map(newest);
        candidates.max_by_key(|(order, _)| *order).map(|(_, victim)| victim)
    }
}
