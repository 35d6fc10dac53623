//! The life of a node: register, heartbeat, unregister, the host lists, and expiry.

#[cfg(test)]
mod tests;

use std::net::IpAddr;

use yarn_api::{ApplicationId, ContainerId};

use super::hosts::{HostListStatus, HostLists};
use super::node::{Attribute, Health, Node, NodeId, NodeState, Utilization};
use super::nodes::MAX_NODES;
use super::{Cluster, Size, Timer};

/// What a node says of itself, when it registers and with each heartbeat.
#[derive(Clone, Debug, Default)]
pub struct Status {
    pub health: Health,
    pub utilization: Utilization,
    pub container_utilization: Utilization,
    /// `None` leaves them as they are.
    pub attributes: Option<Vec<Attribute>>,
}

#[derive(Clone, Debug)]
pub struct Registration {
    pub id: NodeId,
    pub peer: Option<IpAddr>,
    pub http_port: i32,
    pub size: Size,
    pub version: Option<String>,
    pub status: Status,
    pub applications: Vec<ApplicationId>,
    pub completed: Vec<ContainerId>,
}

#[derive(Clone, Debug)]
pub struct Heartbeat {
    pub id: NodeId,
    pub peer: Option<IpAddr>,
    pub response_id: i32,
    pub status: Status,
}

/// Any answer but NORMAL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Order {
    Resync(String),
    Shutdown(String),
}

/// A NORMAL answer to a heartbeat.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeartbeatResponse {
    pub response_id: i32,
    pub interval_ms: i64,
    /// Applications that the node runs and the manager does not.
    pub clean_up: Vec<ApplicationId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refresh {
    Immediate,
    /// Nodes may drain for that many seconds: for ever if negative, and as configured if `None`.
    Graceful(Option<i32>),
}

fn next(response_id: i32) -> i32 {
    response_id.wrapping_add(1) & i32::MAX
}

/// Orders versions by their numbers, with a snapshot before its release.
fn version_key(version: &str) -> (Vec<u64>, bool) {
    let mut numbers: Vec<u64> = version.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    (numbers, !version.ends_with("SNAPSHOT"))
}

impl Cluster {
    /// Gives the manager's identifier.
    pub fn register(&mut self, node: Registration) -> Result<i64, Order> {
        self.check_registration(&node).map_err(Order::Shutdown)?;
        let id = &node.id;
        self.nodes.remove(&id.with_port(NodeId::NO_PORT));
        if !self.nodes.get(id).is_some_and(|known| known.state.is_live()) {
            self.join(Node::new(id.clone(), node.size));
            self.apply_health(id, node.status.health.unhealthy);
        }
        self.nodes.update(id, |known| {
            known.address = id.address(node.peer);
            known.version = node.version.unwrap_or_default();
            (known.size, known.http_port, known.response_id) = (node.size, node.http_port, 0);
        });
        self.hear(id, node.status);
        let strays = node.applications.into_iter().filter(|app| self.apps.get(app).is_none_or(|app| app.has_ended()));
        self.clean_ups.insert(id.clone(), (next(0), strays.collect()));
        if !self.settings.tracker.work_preserving {
            node.completed.into_iter().for_each(|container| self.master_exited(container));
        }
        Ok(self.started)
    }

    fn check_registration(&self, node: &Registration) -> Result<(), String> {
        let (host, minimum) = (&node.id.host, self.settings.minimum_allocation);
        if let Some(required) = &self.settings.tracker.minimum_version
            && node.version.as_ref().is_none_or(|version| version_key(version) < version_key(required))
        {
            let version = node.version.as_deref().unwrap_or("null");
            return Err(format!(
                "Disallowed NodeManager Version {version}, is less than the minimum version {required} sending \
                 SHUTDOWN signal to NodeManager."
            ));
        }
        if !self.is_allowed(&node.id, node.peer) {
            return Err(format!("Disallowed NodeManager from  {host}, Sending SHUTDOWN signal to the NodeManager."));
        }
        if node.size.memory() < minimum.memory() || node.size.cores() < minimum.cores() {
            let (size, memory, cores) = (self.settings.types.show(node.size), minimum.memory(), minimum.cores());
            return Err(format!(
                "NodeManager from  {host} doesn't satisfy minimum allocations, Sending SHUTDOWN signal to the \
                 NodeManager. Node capabilities are {size}; minimums are {memory}mb and {cores} vcores"
            ));
        }
        self.nodes.has_room_for(&node.id).then_some(()).ok_or(format!("This cluster has {MAX_NODES} nodes already."))
    }

    fn is_allowed(&self, id: &NodeId, peer: Option<IpAddr>) -> bool {
        self.hosts.list_status(&id.host, id.address(peer)) == HostListStatus::Allowed
            || self.nodes.get(id).is_some_and(|node| node.state == NodeState::Decommissioning)
    }

    pub fn heartbeat(&mut self, heartbeat: Heartbeat) -> Result<HeartbeatResponse, Order> {
        let id = &heartbeat.id;
        if !self.is_allowed(id, heartbeat.peer) {
            return Err(Order::Shutdown(format!("Disallowed NodeManager nodeId: {id} hostname: {}", id.host)));
        }
        let Some(node) = self.nodes.get(id).filter(|node| node.state.is_live()) else {
            return Err(Order::Resync(format!("Node not found resyncing {id}")));
        };
        let (last, sent) = (node.response_id, heartbeat.response_id);
        let drained = node.state == NodeState::Decommissioning && node.containers.is_empty();
        if sent != last && sent >= 0 && next(sent) == last {
            self.restart_silence(id);
            return Ok(self.answer(id, last));
        }
        if sent != last {
            self.set_node_state(id, NodeState::Rebooted);
            return Err(Order::Resync(format!("Too far behind rm response id:{last} nm response id:{sent}")));
        }
        if drained {
            self.set_node_state(id, NodeState::Decommissioned);
            return Err(Order::Shutdown(format!("DECOMMISSIONING {id} is ready to be decommissioned")));
        }
        self.apply_health(id, heartbeat.status.health.unhealthy);
        self.hear(id, heartbeat.status);
        self.nodes.update(id, |node| node.response_id = next(last));
        Ok(self.answer(id, next(last)))
    }

    /// A clean-up list goes with one response id, so that a repeated answer holds it again.
    fn answer(&mut self, id: &NodeId, response_id: i32) -> HeartbeatResponse {
        let due = self.clean_ups.get(id).filter(|(with, _)| *with == response_id).map(|(_, apps)| apps.clone());
        if due.is_none() {
            self.clean_ups.remove(id);
        }
        HeartbeatResponse {
            response_id,
            interval_ms: self.settings.tracker.heartbeat_ms,
            clean_up: due.unwrap_or_default(),
        }
    }

    pub fn unregister(&mut self, id: &NodeId) {
        if self.nodes.get(id).is_some_and(|node| node.state.is_live()) {
            self.set_node_state(id, NodeState::Shutdown);
        }
    }

    pub fn hosts(&self) -> &HostLists {
        &self.hosts
    }

    /// Takes the lists at the start. An excluded host shows as decommissioned before it ever calls.
    pub(super) fn start_with_hosts(&mut self, hosts: HostLists) {
        self.refresh_nodes(hosts, Refresh::Immediate);
        for host in &self.hosts.exclude {
            let id = NodeId::new(host, NodeId::NO_PORT);
            if self.nodes.on_host(host).next().is_none() && self.nodes.has_room_for(&id) {
                let node = Node::new(id, Size::ZERO);
                self.nodes.insert(Node { state: NodeState::Decommissioned, ..node });
            }
        }
    }

    pub fn refresh_nodes(&mut self, hosts: HostLists, refresh: Refresh) {
        self.hosts = hosts;
        let live = self.nodes.iter().filter(|node| node.state.is_live());
        let live = live.map(|node| (node.id.clone(), node.state, self.hosts.list_status(&node.id.host, node.address)));
        for (id, state, list_status) in live.collect::<Vec<_>>() {
            match (list_status, refresh) {
                (HostListStatus::Allowed, _) if state == NodeState::Decommissioning => {
                    self.set_node_state(&id, NodeState::Running);
                }
                (HostListStatus::Allowed, _) => {}
                (_, Refresh::Graceful(seconds)) => self.drain(&id, seconds),
                (HostListStatus::Unlisted, _) if self.settings.tracker.unlisted_is_shutdown => {
                    self.set_node_state(&id, NodeState::Shutdown);
                }
                _ => self.set_node_state(&id, NodeState::Decommissioned),
            }
        }
    }

    fn drain(&mut self, id: &NodeId, seconds: Option<i32>) {
        self.set_node_state(id, NodeState::Decommissioning);
        let seconds = seconds.unwrap_or(self.settings.tracker.drain_seconds);
        let ends = (seconds >= 0).then(|| self.now + i64::from(seconds) * 1000);
        let before = self.nodes.update(id, |node| std::mem::replace(&mut node.drain_ends, ends));
        self.reset_timer(Timer::Drain(id.clone()), before.flatten(), ends);
    }

    /// A node that sends no heartbeats cannot be told that it is drained, so it leaves by itself.
    pub(super) fn retire_if_drained(&mut self, id: &NodeId) {
        let drained = |node: &Node| node.state == NodeState::Decommissioning && node.containers.is_empty();
        if self.nodes.get(id).is_some_and(|node| drained(node) && node.expires.is_none()) {
            self.set_node_state(id, NodeState::Decommissioned);
        }
    }

    /// Adds a node, in place of any with its id.
    pub(super) fn join(&mut self, mut node: Node) {
        self.set_node_state(&node.id, NodeState::Shutdown);
        node.partition = self.labels.partition_of(&node.id);
        node.health.time = self.now;
        self.nodes.insert(node);
    }

    pub fn set_node_state(&mut self, id: &NodeId, state: NodeState) {
        let Some(node) = self.nodes.get(id) else { return };
        let (expires, drain_ends) = (node.expires, node.drain_ends);
        self.nodes.update(id, |node| {
            node.state = state;
            node.expires = expires.filter(|_| state.is_live());
            node.drain_ends = None;
        });
        self.reset_timer(Timer::Silence(id.clone()), expires, expires.filter(|_| state.is_live()));
        self.reset_timer(Timer::Drain(id.clone()), drain_ends, None);
        if state != NodeState::Running {
            self.unreserve_node(id);
        }
        if !state.is_usable() {
            self.evacuate(id);
        }
        self.retire_if_drained(id);
    }

    pub fn resize_node(&mut self, id: &NodeId, size: Size) {
        self.unreserve_node(id);
        self.nodes.update(id, |node| node.size = size);
    }

    fn apply_health(&mut self, id: &NodeId, unhealthy: bool) {
        match (self.nodes.get(id).map(|node| node.state), unhealthy) {
            (Some(NodeState::Running), true) => self.set_node_state(id, NodeState::Unhealthy),
            (Some(NodeState::Unhealthy), false) => self.set_node_state(id, NodeState::Running),
            _ => {}
        }
    }

    fn hear(&mut self, id: &NodeId, status: Status) {
        self.restart_silence(id);
        self.nodes.update(id, |node| {
            node.health = status.health;
            (node.utilization, node.container_utilization) = (status.utilization, status.container_utilization);
            if let Some(attributes) = status.attributes {
                node.attributes = attributes;
            }
        });
    }

    fn restart_silence(&mut self, id: &NodeId) {
        let expires = self.now + self.settings.tracker.expiry_ms;
        let before = self.nodes.update(id, |node| node.expires.replace(expires));
        self.reset_timer(Timer::Silence(id.clone()), before.flatten(), Some(expires));
    }
}
