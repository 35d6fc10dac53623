//! Decides who gets which container next. The work depends on the number of queues and groups, not of applications.

use std::cell::LazyCell;

use yarn_api::ApplicationId;

use super::app::App;
use super::asks::Ask;
use super::labels::Sharing;
use super::metrics::Locality;
use super::node::{NodeId, NodeState, RACK};
use super::queue::{Queue, ROOT};
use super::{Cluster, Size};

enum Step {
    Allocate(ApplicationId, NodeId),
    /// Keeps a node, so that small containers cannot starve a large one.
    Reserve(ApplicationId, NodeId),
}

/// Why an application is not activated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PendingReason {
    EmptyCluster,
    QueueMasters,
    UserMasters,
}

impl Cluster {
    pub(super) fn schedule(&mut self) {
        self.offer_every_partition();
        // A master that has just started may ask for a partition whose turn is over.
        while std::mem::take(&mut self.new_requests) {
            self.offer_every_partition();
        }
    }

    fn offer_every_partition(&mut self) {
        for node in self.reserved.clone() {
            if let Some(app) = self.reservation_met(&node) {
                self.allocate(app, &node);
            }
        }
        while let Some(id) = self.next_runnable() {
            self.amend_run(id, |run| run.runnable = true);
        }
        while let Some(id) = self.next_to_activate() {
            self.amend_run(id, |run| run.activated = true);
        }
        let partitions: Vec<_> = self.nodes.pools().keys().cloned().collect();
        for partition in partitions {
            while let Some(step) = self.queues.get(ROOT).and_then(|root| self.next_step(root, &partition)) {
                match step {
                    Step::Allocate(app, node) => self.allocate(app, &node),
                    Step::Reserve(app, node) => self.reserve(app, &node),
                }
            }
        }
    }

    fn reservation_met(&self, id: &NodeId) -> Option<ApplicationId> {
        let node = self.nodes.get(id)?;
        let app = self.apps.get(&node.reserved_for?)?;
        self.scale(&node.partition).fits(app.reserved()?.1, node.free()).then_some(app.id)
    }

    fn next_to_activate(&self) -> Option<ApplicationId> {
        self.queues.iter().find_map(|queue| {
            let mut heads = queue.backlog.inactive.heads();
            heads.find(|(_, (user, master))| self.hold(queue, user, master).is_none()).map(|(id, _)| id)
        })
    }

    pub(super) fn hold(&self, queue: &Queue, user: &str, master: &Ask) -> Option<PendingReason> {
        let (limits, masters) = (self.limits(queue, &master.partition), &queue.backlog.masters);
        let fits = |used: Size, limit| limits.scale.fits(used + master.size, limit);
        if self.nodes.pools().is_empty() {
            Some(PendingReason::EmptyCluster)
        } else if masters.used(&master.partition) == Size::ZERO {
            // However low the limit is, a queue can run one application.
            None
        } else if !fits(masters.used(&master.partition), limits.for_masters()) {
            Some(PendingReason::QueueMasters)
        } else if !fits(queue.backlog.masters_of(user).used(&master.partition), limits.for_masters_of_a_user()) {
            Some(PendingReason::UserMasters)
        } else {
            None
        }
    }

    /// Offers the partition to the queues that are furthest below their minimum first.
    fn next_step(&self, queue: &Queue, partition: &str) -> Option<Step> {
        if self.metrics.of(&queue.path).own.asking == 0 {
            return None;
        }
        if queue.is_leaf() {
            return self.next_step_in_leaf(queue, partition);
        }
        let need = |child: &Queue| (self.limits(child, partition).used_capacity(), -child.share(partition).absolute);
        let mut children: Vec<_> = self.queues.children(queue).map(|child| (need(child), child)).collect();
        children.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        children.into_iter().find_map(|(_, child)| self.next_step(child, partition))
    }

    fn next_step_in_leaf(&self, queue: &Queue, partition: &str) -> Option<Step> {
        let limits = self.limits(queue, partition);
        let (room, user_limit) = (limits.ceiling().beyond(limits.used()), LazyCell::new(|| limits.for_a_user()));
        let users = &self.metrics.of(&queue.path).users;
        let lends = self.labels.known.get(partition) == Some(&Sharing::Shared);
        let mut borrower = None;
        for (id, (user, ask)) in queue.backlog.asking.heads() {
            if *ask.partition != *partition {
                if lends && borrower.is_none() && ask.partition.is_empty() && !ask.is_master {
                    borrower = self.apps.get(&id).and_then(|app| {
                        Some((id, self.nodes.with_room(partition, ask.size, limits.scale, |node| app.accepts(node))?))
                    });
                }
                continue;
            }
            let held = || users.get(user).map_or(Size::ZERO, |user| user.usage(partition).used());
            if limits.scale.fits(ask.size, room)
                && limits.scale.compare(held(), *user_limit).is_le()
                && let Some(step) = self.apps.get(&id).and_then(|app| self.place(app, ask))
            {
                return Some(step);
            }
        }
        let idle = self.metrics.of(ROOT).own.usage(partition).pending.containers == 0;
        borrower.filter(|_| idle).map(|(id, node)| Step::Allocate(id, node.clone()))
    }

    fn place(&self, app: &App, ask: &Ask) -> Option<Step> {
        let (scale, accepted) = (self.scale(&ask.partition), |node: &NodeId| app.accepts(node));
        let near = app.near.iter().filter(|_| ask.is_master).flat_map(|host| self.nodes.on_host(host)).find(|node| {
            let open = node.state == NodeState::Running && node.reserved_for.is_none();
            open && node.partition == ask.partition && scale.fits(ask.size, node.free())
        });
        match near.map(|node| &node.id).or_else(|| self.nodes.with_room(&ask.partition, ask.size, scale, accepted)) {
            Some(node) => Some(Step::Allocate(app.id, node.clone())),
            None if app.reserved().is_some() => None,
            None => {
                let node =
                    self.nodes.worth_waiting_for(&ask.partition, ask.size, scale).filter(|node| accepted(node))?;
                Some(Step::Reserve(app.id, node.clone()))
            }
        }
    }
}

pub(super) fn locality(app: &App, ask: &Ask, node: &NodeId) -> Locality {
    let asked = |place: &str| ask.is_master && app.near.iter().any(|near| near == place);
    match (asked(&node.host), asked(RACK)) {
        (true, _) => Locality::Node,
        (_, true) => Locality::Rack,
        _ => Locality::OffSwitch,
    }
}
