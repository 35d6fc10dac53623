//! A node, as JSON and protobuf both describe it.

use bytes::Bytes;
use compact_str::{CompactString, ToCompactString};

use crate::json::{self, Reader};
use crate::proto::yarn::NodeReportHead;
use crate::proto::{self, Malformed};
use crate::rest::Element;
use crate::{NodeState, Record};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Its host and port.
    pub id: CompactString,
    pub rack: CompactString,
    pub state: Option<NodeState>,
    /// In milliseconds since the epoch, by the node's own clock.
    pub last_health_update: i64,
}

impl Node {
    /// Whether the RM no longer expects heartbeats from it.
    pub fn is_gone(&self) -> bool {
        use NodeState::{Decommissioned, Lost, Rebooted, Shutdown};
        matches!(self.state, Some(Decommissioned | Lost | Rebooted | Shutdown))
    }

    pub fn host(&self) -> &str {
        self.id.rsplit_once(':').map_or(&self.id, |(host, _)| host)
    }

    /// Reads a `NodeReportProto`.
    pub fn decode(report: Bytes) -> Result<Record<Self>, Malformed> {
        let head: NodeReportHead = proto::decode(&report)?;
        let id = head.node_id.as_ref().map(|id| proto::text(id.host()) + ":" + &*id.port().to_compact_string());
        let node = Self {
            id: id.unwrap_or_default(),
            rack: proto::text(head.rack_name()),
            state: head.node_state.and_then(|state| state.try_into().ok()),
            last_health_update: head.last_health_report_time(),
        };
        Ok(Record::new(node, report))
    }
}

impl Element for Node {
    const KEYS: [&'static str; 2] = ["nodes", "node"];

    fn read_field(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error> {
        match key {
            "id" => self.id = value.scalar()?.into(),
            "rack" => self.rack = value.scalar()?.into(),
            "state" => self.state = NodeState::from_name(&value.scalar()?),
            "lastHealthUpdate" => self.last_health_update = value.scalar()?.parse().unwrap_or_default(),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl NodeState {
    const ALL: [Self; 8] = {
        use NodeState::*;
        [Running, New, Unhealthy, Decommissioning, Decommissioned, Lost, Rebooted, Shutdown]
    };

    /// As REST spells it.
    pub fn name(self) -> &'static str {
        &self.as_str_name()["NODE_STATE_".len()..]
    }

    /// A filter may name a state in any case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name))
    }
}
