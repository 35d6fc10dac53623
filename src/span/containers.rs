//! The containers that a master has got.
//!
//! Each member counts a job's containers up from its own epoch, so two may use one number. MapReduce tells containers
//! apart by that number alone. Whichever member's reaches the master first keeps it, and the other's is released.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use yarn_api::proto::yarn::{ContainerProto, ContainerState, ContainerStatusProto, ExecutionTypeProto, NodeIdProto};
use yarn_api::proto::{self, Malformed};
use yarn_api::{ContainerId, Resource};

use super::PART_ATTEMPT;
use super::asks::AskKey;
use super::numbers::Numbers;
use crate::model::ClusterId;

/// Of the numbers that were ever given.
const MOST_RANGES: usize = 256;
/// Of the running containers on one member.
pub const MOST_RUNNING: usize = 100_000;
/// The exit status of a container that was released or lost with its node. No master blames the task for it.
const ABORTED: i32 = -100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Containers {
    /// By any member, in any attempt. No part may give them.
    used: Numbers,
    /// By a part, to this attempt's master. The home may not give them.
    lent: Numbers,
    /// Those that have not completed: the home's by attempt, and the parts'.
    at_home: BTreeMap<i32, Numbers>,
    in_parts: BTreeMap<ClusterId, Numbers>,
    /// Those of `in_parts` that the master has released.
    released: Numbers,
}

/// Its host and its port.
pub type Node = (String, i32);

/// A container as an RM grants it.
#[derive(Clone)]
pub struct Grant {
    pub id: ContainerId,
    /// An opportunistic container answers no ask that is tracked.
    pub ask: Option<AskKey>,
    pub size: Resource,
    pub node: Node,
    pub raw: Bytes,
}

impl Containers {
    pub fn reserve(&mut self, numbers: &[i64]) {
        numbers.iter().for_each(|number| self.used.insert(*number));
        self.used.limit(MOST_RANGES);
    }

    /// Whether the master would take an id that the home names for the home's.
    pub fn is_homes(&self, id: ContainerId) -> bool {
        !self.lent.contains(id.number) || self.at_home.get(&id.attempt.attempt).is_some_and(|it| it.contains(id.number))
    }

    /// This and the next say whether the master may get it.
    pub fn grant_from_home(&mut self, id: ContainerId) -> bool {
        let is_homes = self.is_homes(id);
        if is_homes {
            self.reserve(&[id.number]);
            // Another attempt's are the kept containers of a few earlier ones.
            if self.at_home.len() < MOST_RANGES || self.at_home.contains_key(&id.attempt.attempt) {
                let running = self.at_home.entry(id.attempt.attempt).or_default();
                running.insert(id.number);
                running.limit(MOST_RUNNING);
            }
        }
        is_homes
    }

    pub fn complete_at_home(&mut self, id: ContainerId) -> bool {
        let is_homes = self.grant_from_home(id);
        self.at_home.entry(id.attempt.attempt).and_modify(|running| _ = running.remove(id.number));
        is_homes
    }

    pub fn may_lend(&self, cluster: &ClusterId, number: i64) -> bool {
        !self.used.contains(number) && self.in_parts.get(cluster).is_none_or(|it| it.ranges() < MOST_RUNNING)
    }

    pub fn lend(&mut self, cluster: &ClusterId, number: i64) {
        self.reserve(&[number]);
        self.lent.insert(number);
        self.lent.limit(MOST_RANGES);
        self.in_parts.entry(cluster.clone()).or_default().insert(number);
    }

    /// Says whether the master has it.
    pub fn complete_in_part(&mut self, cluster: &ClusterId, number: i64) -> bool {
        let was_running = self.in_parts.get_mut(cluster).is_some_and(|running| running.remove(number));
        if was_running {
            self.released.remove(number);
        }
        was_running
    }

    pub fn part_of(&self, id: ContainerId) -> Option<&ClusterId> {
        let mut parts = self.in_parts.iter().filter(|_| id.attempt.attempt == PART_ATTEMPT);
        parts.find(|(_, running)| running.contains(id.number)).map(|(cluster, _)| cluster)
    }

    pub fn in_part(&self, cluster: &ClusterId) -> impl Iterator<Item = i64> {
        self.in_parts.get(cluster).into_iter().flat_map(Numbers::iter)
    }

    pub fn runs_in(&self, cluster: &ClusterId, number: i64) -> bool {
        self.in_parts.get(cluster).is_some_and(|running| running.contains(number))
    }

    pub fn release(&mut self, number: i64) {
        self.released.insert(number);
    }

    pub fn is_released(&self, number: i64) -> bool {
        self.released.contains(number)
    }

    /// For the master of a new attempt, which has got nothing yet. The parts' containers are still to be sorted out.
    pub fn for_next_attempt(self) -> Self {
        let lent = self.in_parts.values().flat_map(Numbers::iter).collect();
        Self { lent, at_home: BTreeMap::new(), ..self }
    }

    /// Forgets the parts' containers of earlier attempts that the new master does not get.
    pub fn retain_lent(&mut self, is_kept: impl Fn(&ClusterId, i64) -> bool) {
        for (cluster, running) in &mut self.in_parts {
            *running = running.iter().filter(|number| is_kept(cluster, *number)).collect();
        }
        self.in_parts.retain(|_, running| !running.is_empty());
        (self.lent, self.released) = (self.in_parts.values().flat_map(Numbers::iter).collect(), Numbers::default());
    }
}

impl Grant {
    pub fn read_all(containers: &[Bytes]) -> Result<Vec<Self>, Malformed> {
        let read = |raw: &Bytes| {
            let container: ContainerProto = proto::decode(raw)?;
            let is_guaranteed = container.execution_type() == ExecutionTypeProto::Guaranteed;
            Ok(Self {
                id: container.id.into(),
                ask: is_guaranteed.then(|| AskKey::new(container.priority, container.allocation_request_id())),
                size: container.resource.as_ref().map(Resource::from).unwrap_or_default(),
                node: node(&container.node_id.unwrap_or_default()),
                raw: raw.clone(),
            })
        };
        containers.iter().map(read).collect()
    }
}

pub fn node(id: &NodeIdProto) -> Node {
    (id.host.clone(), id.port)
}

pub fn read_completions(statuses: &[Bytes]) -> Result<Vec<(ContainerId, Bytes)>, Malformed> {
    let read = |raw: &Bytes| Ok((proto::decode::<ContainerStatusProto>(raw)?.container_id.into(), raw.clone()));
    statuses.iter().map(read).collect()
}

pub fn exit_status(status: &Bytes) -> i32 {
    proto::decode::<ContainerStatusProto>(status).unwrap_or_default().exit_status()
}

/// The completion of a container of which its RM will not tell.
pub fn aborted(id: ContainerId, cause: &str) -> Bytes {
    proto::encode(&ContainerStatusProto {
        container_id: id.into(),
        state: Some(ContainerState::Complete.into()),
        diagnostics: Some(cause.to_owned()),
        exit_status: Some(ABORTED),
    })
}
