//! The Capacity Scheduler's limits on queues, users and masters, as they stand at this moment.

use super::Cluster;
use super::queue::Queue;
use super::size::{Scale, Size};

/// One queue in one partition.
#[derive(Clone, Copy)]
pub struct Limits<'a> {
    cluster: &'a Cluster,
    queue: &'a Queue,
    partition: &'a str,
    pub scale: Scale,
}

impl Cluster {
    pub fn scale(&self, partition: &str) -> Scale {
        let total = self.nodes.total(partition);
        Scale { dominant: self.queues.dominant, total, step: self.settings.minimum_allocation }
    }

    pub fn limits<'a>(&'a self, queue: &'a Queue, partition: &'a str) -> Limits<'a> {
        Limits { cluster: self, queue, partition, scale: self.scale(partition) }
    }

    /// The configured maximum, or less if no node is that large.
    pub fn largest_container(&self) -> Size {
        let configured = self.settings.maximum_allocation;
        self.nodes.largest().map_or(configured, |node| node.zip(configured, i64::min))
    }

    pub fn largest_container_in(&self, queue: &Queue) -> Size {
        queue.rules.maximum_allocation.zip(self.largest_container(), i64::min)
    }
}

impl Limits<'_> {
    pub fn minimum(self) -> Size {
        self.queue.share(self.partition).min
    }

    pub fn used(self) -> Size {
        self.cluster.metrics.of(&self.queue.path).own.usage(self.partition).used()
    }

    /// The part of the minimum that is not in use.
    pub fn available(self) -> Size {
        // Here alone Hadoop takes shares of the whole cluster, not of the partition.
        let scale = Scale { total: self.cluster.nodes.cluster_total(), ..self.scale };
        let under = scale.compare(self.minimum(), self.used()).is_gt();
        if under { self.minimum().beyond(self.used()) } else { Size::ZERO }
    }

    /// Use as a fraction of the minimum, which may pass 1.
    pub fn used_capacity(self) -> f32 {
        if self.scale.total == Size::ZERO {
            return 0.0;
        }
        self.scale.ratio(self.used(), self.scale.max(self.minimum(), self.scale.step))
    }

    pub fn absolute_used_capacity(self) -> f32 {
        self.scale.ratio(self.used(), self.scale.total)
    }

    /// The most that the queue could use now: its maximum, less what other queues hold of its ancestors' maximums.
    pub fn ceiling(self) -> Size {
        let own = self.queue.share(self.partition).max;
        let Some(parent) = self.cluster.queues.parent(self.queue) else { return own };
        let parent = Self { queue: parent, ..self };
        self.scale.round_down((parent.ceiling() + self.used()).beyond(parent.used()).zip(own, i64::min))
    }

    /// How much the masters of the queue may take together.
    pub fn for_masters(self) -> Size {
        let ceiling = if self.partition.is_empty() { self.ceiling() } else { Size::ZERO };
        let usable = if self.scale.fits(self.minimum(), ceiling) { ceiling } else { self.minimum() };
        self.scale.scale_up(usable, self.queue.rules.master_share(self.partition))
    }

    /// How much the masters of one user may take together.
    pub fn for_masters_of_a_user(self) -> Size {
        let rules = &self.queue.rules;
        let users = self.cluster.metrics.of(&self.queue.path).asking_users().count().max(1);
        let portion = (rules.limits.user_limit_percent / 100.0).max(1.0 / users as f32).min(1.0);
        let share = rules.master_share(self.partition);
        let share =
            if rules.limits.user_limit_factor < 0.0 { share } else { share * portion * rules.limits.user_limit_factor };
        self.scale.min(self.scale.scale_up(self.minimum(), share), self.for_masters())
    }

    /// A user who holds more than this gets no further container. Users with requests divide the queue evenly.
    pub fn for_a_user(self) -> Size {
        let (scale, rules) = (self.scale, &self.queue.rules);
        let asking = || self.cluster.metrics.of(&self.queue.path).asking_users();
        let divide = |size: Size, by: i64| size.map(|amount| amount.saturating_add(by - 1) / by);
        let guaranteed = scale.max(self.minimum(), scale.step);
        let under = scale.compare(self.used(), guaranteed).is_lt();
        let current = if under { guaranteed } else { self.used() + scale.step };
        let held: Size = asking().map(|user| user.usage(self.partition).used()).sum();
        let even = divide(held + scale.step, asking().count().max(1) as i64);
        let most = match rules.limits.user_limit_factor < 0.0 || self.minimum() == Size::ZERO {
            true => scale.round_down(self.queue.share(self.partition).max),
            false => guaranteed.scaled(rules.limits.user_limit_factor),
        };
        scale.round_up(scale.min(scale.max(even, divide(current.scaled(rules.limits.user_limit_percent), 100)), most))
    }

    /// What a user who holds `used` could still get.
    pub fn headroom(self, used: Size) -> Size {
        self.scale.round_down(self.for_a_user().beyond(used).zip(self.ceiling().beyond(self.used()), i64::min))
    }
}
