//! What an RM remembers between the calls of a master.

use std::collections::BTreeSet;
use std::mem::take;

use yarn_api::ContainerId;

use super::app::Container;
use super::lifecycle::Blame;
use super::node::{NodeId, RACK};
use super::{App, Size};

/// How a container ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub status: i32,
    pub cause: &'static str,
}

impl Exit {
    pub const RELEASED: Self = Self { status: -100, cause: "Container released by application" };
    pub const LOST: Self = Self { status: -100, cause: "Container released on a *lost* node" };
    pub const PREEMPTED: Self = Self { status: -102, cause: "Container preempted by scheduler" };

    /// Whose fault it is if a master ends so.
    pub(super) fn blame(self) -> Blame {
        if (-102..=-100).contains(&self.status) { Blame::Cluster } else { Blame::Application }
    }
}

/// The reply to a heartbeat.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    pub id: i32,
    pub granted: Vec<Container>,
    pub completed: Vec<(ContainerId, Exit)>,
    /// The nodes whose tokens it carries.
    pub new_nodes: Vec<NodeId>,
    pub headroom: Size,
    pub nodes: usize,
    pub priority: i32,
}

#[derive(Clone, Debug, Default)]
pub struct Session {
    pub registered: bool,
    pub last: Allocation,
    pub progress: f32,
    /// Hosts and racks.
    pub blacklist: BTreeSet<String>,
    /// Containers that the master has yet to hear of.
    pub granted: BTreeSet<ContainerId>,
    pub completed: Vec<(ContainerId, Exit)>,
    /// The nodes whose tokens the master has.
    pub known_nodes: BTreeSet<NodeId>,
}

impl Session {
    /// Notes that a container has ended, and tells whether the master never got it.
    pub fn complete(&mut self, id: ContainerId, exit: Exit) -> bool {
        self.completed.push((id, exit));
        self.granted.remove(&id)
    }

    /// The nodes of these containers whose tokens have not been sent. They count as sent from now on.
    pub fn introduce(&mut self, containers: &[Container]) -> Vec<NodeId> {
        let nodes = containers.iter().map(|container| &container.node);
        nodes.filter(|&node| self.known_nodes.insert(node.clone())).cloned().collect()
    }

    /// What is left for a restarted RM, or for a next attempt. Nodes repeat completions until a master has them.
    pub fn successor(&mut self) -> Self {
        Self { completed: take(&mut self.completed), ..Self::default() }
    }
}

impl App {
    /// Whether the node is not on its master's blacklist.
    pub fn accepts(&self, node: &NodeId) -> bool {
        self.session().is_none_or(|it| !it.blacklist.contains(&*node.host) && !it.blacklist.contains(RACK))
    }
}
