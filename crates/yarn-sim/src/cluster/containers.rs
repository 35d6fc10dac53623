//! Hands out containers and takes them back, keeping applications, nodes and metrics in step.

use yarn_api::{ApplicationId, ContainerId};

use super::app::{Container, Master};
use super::metrics::{Event, Gauge};
use super::node::NodeId;
use super::session::Exit;
use super::{Cluster, QueuePath, Refusal, scheduler};

/// A container's number has the epoch above so many bits of a counter.
const EPOCH_SHIFT: u32 = 40;

/// The last thing of one kind that the scheduler did.
#[derive(Clone, Debug)]
pub struct Operation {
    pub time: i64,
    pub node: NodeId,
    pub container: Option<ContainerId>,
    pub queue: QueuePath,
}

#[derive(Clone, Debug, Default)]
pub struct Operations {
    pub allocation: Option<Operation>,
    pub release: Option<Operation>,
    pub preemption: Option<Operation>,
    pub reservation: Option<Operation>,
}

/// The event that adds a container to the allocated gauges (`count` 1), or takes it off (-1).
pub(super) fn held(container: &Container, count: i64) -> Event<'_> {
    Event::Containers { gauge: Gauge::Allocated, partition: &container.partition, size: container.size(), count }
}

impl Cluster {
    fn operation(&self, app: ApplicationId, node: &NodeId, container: Option<ContainerId>) -> Option<Operation> {
        Some(Operation { time: self.now, node: node.clone(), container, queue: self.apps.get(&app)?.queue.clone() })
    }

    pub(super) fn allocate(&mut self, id: ApplicationId, node_id: &NodeId) {
        self.unreserve(id);
        let (Some(app), Some(node)) = (self.apps.get(&id), self.nodes.get(node_id)) else { return };
        let (Some(run), Some(request)) = (&app.run, app.asks().next_for(&node.partition).cloned()) else { return };
        let (ask, origin, http_address) = (&request.ask, app.origin(), node.http_address());
        let number = run.last_number.max(self.epoch << EPOCH_SHIFT) + 1;
        let container_id = ContainerId { attempt: app.current_attempt(), number };
        let container = Container {
            id: container_id,
            node: node_id.clone(),
            partition: node.partition.clone(),
            started: self.now,
            request: request.clone(),
        };
        self.metrics.count(&origin, held(&container, 1));
        self.metrics.count(&origin, Event::Allocated(&node.partition, Some(scheduler::locality(app, ask, node_id))));
        self.nodes.update(node_id, |node| {
            node.used += ask.size;
            node.containers.insert(container_id);
        });
        self.amend_run(id, |run| {
            run.asks.add(&request, -1);
            run.last_number = number;
            if let Some(session) = run.session.as_mut().filter(|_| !ask.is_master) {
                session.granted.insert(container_id);
            }
            run.ever_allocated += 1;
            run.containers.push(container);
            run.first_queue.get_or_insert(origin.queue);
        });
        self.operations.allocation = self.operation(id, node_id, Some(container_id));
        if ask.is_master {
            self.master_started(id, Some(Master { container: container_id, node: node_id.clone(), http_address }));
        } else {
            self.time_job(id);
        }
    }

    pub(super) fn release(&mut self, id: ContainerId) {
        let Some(app) = self.apps.get_mut(&id.attempt.application) else { return };
        let Some(run) = &mut app.run else { return };
        let Ok(index) = run.containers.binary_search_by_key(&id, |container| container.id) else { return };
        let container = run.containers.remove(index);
        let (size, origin) = (container.size(), app.origin());
        app.spent += size * (self.now - container.started);
        self.metrics.count(&origin, held(&container, -1));
        self.metrics.count(&origin, Event::Released(&container.partition));
        self.nodes.update(&container.node, |node| {
            node.used -= size;
            node.containers.remove(&id);
        });
        self.operations.release = self.operation(id.attempt.application, &container.node, Some(id));
        self.retire_if_drained(&container.node);
    }

    pub(super) fn reserve(&mut self, id: ApplicationId, node: &NodeId) {
        let partition = self.nodes.update(node, |node| {
            node.reserved_for = Some(id);
            node.partition.clone()
        });
        self.reserved.insert(node.clone());
        self.amend_run(id, |run| run.reserved = Some(node.clone()).zip(partition));
        self.operations.reservation = self.operation(id, node, None);
    }

    pub(super) fn unreserve(&mut self, id: ApplicationId) {
        if self.apps.get(&id).is_some_and(|app| app.run.as_ref().is_some_and(|run| run.reserved.is_some()))
            && let Some((node, _)) = self.amend_run(id, |run| run.reserved.take()).flatten()
        {
            self.nodes.update(&node, |node| node.reserved_for = None);
            self.reserved.remove(&node);
        }
    }

    pub(super) fn unreserve_node(&mut self, id: &NodeId) {
        if let Some(app) = self.nodes.get(id).and_then(|node| node.reserved_for) {
            self.unreserve(app);
        }
    }

    fn containers_on(&self, id: &NodeId) -> Vec<ContainerId> {
        self.nodes.get(id).into_iter().flat_map(|node| node.containers.iter().copied()).collect()
    }

    pub(super) fn evacuate(&mut self, id: &NodeId) {
        for container in self.containers_on(id) {
            self.lose(container, Exit::LOST);
        }
    }

    /// A master takes its attempt with it. Any other container is asked for again, unless an external master has
    /// been given it, and so can decide for itself.
    pub(super) fn lose(&mut self, id: ContainerId, exit: Exit) {
        let app = id.attempt.application;
        let Some(container) = self.apps.get(&app).and_then(|app| app.container(id)) else { return };
        let request = container.request.clone();
        if request.ask.is_master {
            return self.fail_attempt(app, exit.blame(), exit.cause);
        }
        self.release(id);
        self.amend_run(app, |run| {
            if run.session.as_mut().is_none_or(|session| session.complete(id, exit)) {
                run.asks.add(&request, 1);
            }
        });
        self.time_job(app);
    }

    /// The container's process ends.
    pub fn complete(&mut self, id: ContainerId, status: i32) -> Result<(), Refusal> {
        self.app(id.attempt.application)?.container(id).ok_or(Refusal::NoContainer(id))?;
        self.lose(id, Exit { status, cause: "The container's process exited" });
        Ok(())
    }

    pub fn preempt(&mut self, id: ContainerId) -> Result<(), Refusal> {
        let app = self.apps.get_mut(&id.attempt.application).ok_or(Refusal::NoContainer(id))?;
        let container = app.container(id).ok_or(Refusal::NoContainer(id))?.clone();
        let (size, seconds) = (container.size(), (self.now - container.started) / 1000);
        let preemptions = app.preemptions.get_or_insert_default();
        preemptions.masters += i64::from(container.is_master());
        preemptions.all.containers += 1;
        preemptions.all.size += size;
        preemptions.seconds += size * seconds;
        self.metrics.count(&app.origin(), Event::Preempted { size, seconds });
        self.operations.preemption = self.operation(id.attempt.application, &container.node, Some(id));
        self.lose(id, Exit::PREEMPTED);
        Ok(())
    }

    /// Puts a node, with the containers on it, into the partition that its label names.
    pub(super) fn repartition(&mut self, id: &NodeId) {
        let partition = self.labels.partition_of(id);
        self.unreserve_node(id);
        self.nodes.update(id, |node| node.partition = partition.clone());
        for moved in self.containers_on(id) {
            let Some(app) = self.apps.get_mut(&moved.attempt.application) else { continue };
            let Some(before) = app.container(moved).cloned() else { continue };
            let after = Container { partition: partition.clone(), ..before.clone() };
            self.metrics.count(&app.origin(), held(&before, -1));
            self.metrics.count(&app.origin(), held(&after, 1));
            let mut containers = app.run.iter_mut().flat_map(|run| &mut run.containers);
            if let Some(container) = containers.find(|container| container.id == moved) {
                *container = after;
            }
        }
    }
}
