use std::collections::BTreeSet;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

pub use yarn_api::NodeState;
use yarn_api::{ApplicationId, ContainerId};

use super::{Partition, Size};

pub const RACK: &str = "/default-rack";

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId {
    pub host: Arc<str>,
    pub port: i32,
}

impl NodeId {
    /// In a label mapping, this port stands for the whole host.
    pub const ANY_PORT: i32 = 0;
    /// The port of a host that is known only from the exclude list.
    pub const NO_PORT: i32 = -1;

    pub fn new(host: &str, port: i32) -> Self {
        Self { host: host.into(), port }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (host, port) = text.split_once(':')?;
        Some(Self::new(host.trim(), port.parse().ok()?))
    }

    /// Whether the host has a length that a name in DNS can have.
    pub fn is_plausible(&self) -> bool {
        (1..=255).contains(&self.host.len())
    }

    pub fn with_port(&self, port: i32) -> Self {
        Self { host: self.host.clone(), port }
    }

    /// The host's IP address, without asking DNS. `peer` is where its connection comes from.
    pub fn address(&self, peer: Option<IpAddr>) -> Option<IpAddr> {
        match &*self.host {
            "localhost" => Some(Ipv4Addr::LOCALHOST.into()),
            host => host.parse().ok().or(peer.filter(|peer| !peer.is_loopback())),
        }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Health {
    pub unhealthy: bool,
    pub report: String,
    pub time: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Utilization {
    pub physical_mb: i32,
    pub virtual_mb: i32,
    pub cpu: f32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Attribute {
    pub prefix: String,
    pub name: String,
    pub value: String,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: NodeId,
    pub address: Option<IpAddr>,
    pub http_port: i32,
    pub version: String,
    pub state: NodeState,
    pub size: Size,
    pub used: Size,
    pub partition: Partition,
    pub containers: BTreeSet<ContainerId>,
    /// The application that gets the next room that comes free here.
    pub reserved_for: Option<ApplicationId>,
    pub health: Health,
    pub utilization: Utilization,
    pub container_utilization: Utilization,
    pub attributes: Vec<Attribute>,
    pub response_id: i32,
    /// When silence makes it lost. A node that was only described never is.
    pub expires: Option<i64>,
    /// When it is decommissioned, drained or not.
    pub drain_ends: Option<i64>,
}

impl Node {
    pub fn new(id: NodeId, size: Size) -> Self {
        let (address, version) = (id.address(None), super::VERSION.to_owned());
        Self { id, address, http_port: 8042, version, state: NodeState::Running, size, ..Self::default() }
    }

    pub fn is_live(&self) -> bool {
        matches!(self.state, NodeState::Running | NodeState::Unhealthy | NodeState::Decommissioning)
    }

    /// Whether it may hold containers.
    pub fn is_usable(&self) -> bool {
        matches!(self.state, NodeState::Running | NodeState::Decommissioning)
    }

    pub fn is_drained(&self) -> bool {
        self.state == NodeState::Decommissioning && self.containers.is_empty()
    }

    /// What it gives the scheduler. A node that drains gives only what is in use.
    pub fn offered(&self) -> Size {
        match self.state {
            NodeState::Running => self.size,
            NodeState::Decommissioning => self.used,
            _ => Size::ZERO,
        }
    }

    pub fn free(&self) -> Size {
        self.offered() - self.used
    }

    pub fn http_address(&self) -> String {
        format!("{}:{}", self.id.host, self.http_port)
    }
}
