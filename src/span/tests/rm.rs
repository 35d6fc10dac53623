//! What an RM does for one attempt, with no more than the rules that the merge depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use bytes::Bytes;
use yarn_api::proto::yarn::{ContainerProto, NmTokenProto, NodeIdProto, PriorityProto};
use yarn_api::{AttemptId, ContainerId, Resource, proto};

use crate::span::containers::aborted;
use crate::span::{AllocateRequest, AllocateResponse, RegisterResponse};

pub const SIZE_MB: i64 = 1024;

pub struct Rm {
    pub name: &'static str,
    pub attempt: AttemptId,
    pub room: usize,
    pub last_number: i64,
    /// By priority.
    pub asks: BTreeMap<i32, i32>,
    /// Each with its priority.
    pub running: BTreeMap<i64, i32>,
    pub blacklist: BTreeSet<String>,
    granted: Vec<i64>,
    completed: Vec<i64>,
    has_sent_token: bool,
    /// `None` until a master registers.
    pub last_reply: Option<AllocateResponse>,
}

impl Rm {
    pub fn new(name: &'static str, attempt: AttemptId, epoch: i64, room: usize) -> Self {
        let (asks, running, blacklist, granted, completed) = Default::default();
        let (last_number, has_sent_token, last_reply) = (epoch << 40, false, None);
        Self {
            name,
            attempt,
            room,
            last_number,
            asks,
            running,
            blacklist,
            granted,
            completed,
            has_sent_token,
            last_reply,
        }
    }

    pub fn schedule(&mut self) {
        for (priority, count) in &mut self.asks {
            while *count > 0 && self.running.len() < self.room {
                (*count, self.last_number) = (*count - 1, self.last_number + 1);
                self.running.insert(self.last_number, *priority);
                self.granted.push(self.last_number);
            }
        }
    }

    pub fn complete(&mut self, number: i64) {
        if let Some(priority) = self.running.remove(&number) {
            // An RM restores the ask of a container that ends before its master has fetched it.
            for _ in self.granted.extract_if(.., |granted| *granted == number) {
                *self.asks.entry(priority).or_default() += 1;
            }
            self.completed.push(number);
        }
    }

    /// Only the containers that were launched survive.
    pub fn restart(&mut self, is_launched: impl Fn(i64) -> bool) {
        self.running.retain(|number, _| is_launched(*number));
        (self.asks, self.granted, self.last_reply, self.has_sent_token) = Default::default();
        self.last_number = ((self.last_number >> 40) + 1) << 40;
    }

    pub fn register(&mut self) -> RegisterResponse {
        self.last_reply = Some(AllocateResponse::default());
        // As before Hadoop 3.4.
        self.has_sent_token &= self.running.is_empty();
        let containers: Vec<_> = self.running.keys().map(|number| self.container(*number)).collect();
        let nm_tokens_from_previous_attempts = self.token_for(&containers);
        RegisterResponse {
            containers_from_previous_attempts: containers,
            nm_tokens_from_previous_attempts,
            ..Default::default()
        }
    }

    /// `None` if the master must register again.
    pub fn allocate(&mut self, request: &AllocateRequest) -> Option<AllocateResponse> {
        let last = self.last_reply.as_ref()?;
        if request.response_id() + 1 == last.response_id() {
            return Some(last.clone());
        }
        assert_eq!(request.response_id(), last.response_id());
        for id in &request.release {
            assert_eq!(ContainerId::from(*id).attempt, self.attempt, "{} got another's release", self.name);
            self.complete(id.id);
        }
        self.asks.extend(request.ask.iter().map(|ask| (ask.priority.unwrap().priority, ask.num_containers())));
        if let Some(change) = &request.blacklist_request {
            self.blacklist.extend(change.blacklist_additions.iter().cloned());
            self.blacklist.retain(|place| !change.blacklist_removals.contains(place));
        }
        let granted: Vec<_> = take(&mut self.granted).into_iter().map(|number| self.container(number)).collect();
        let completed = take(&mut self.completed).into_iter().map(|number| aborted(self.id(number), self.name));
        let free = self.room.saturating_sub(self.running.len()) as i64;
        self.last_reply = Some(AllocateResponse {
            response_id: Some(request.response_id() + 1),
            completed_container_statuses: completed.collect(),
            nm_tokens: self.token_for(&granted),
            allocated_containers: granted,
            limit: Some((&Resource::new(free * SIZE_MB, free)).into()),
            num_cluster_nodes: Some(1),
            ..Default::default()
        });
        self.last_reply.clone()
    }

    pub fn id(&self, number: i64) -> ContainerId {
        ContainerId { attempt: self.attempt, number }
    }

    fn node(&self) -> NodeIdProto {
        NodeIdProto { host: self.name.into(), port: 1 }
    }

    fn token_for(&mut self, containers: &[Bytes]) -> Vec<NmTokenProto> {
        let is_due = !containers.is_empty() && !std::mem::replace(&mut self.has_sent_token, true);
        Vec::from_iter(is_due.then(|| NmTokenProto { node_id: self.node(), token: None }))
    }

    fn container(&self, number: i64) -> Bytes {
        proto::encode(&ContainerProto {
            id: self.id(number).into(),
            node_id: Some(self.node()),
            resource: Some((&Resource::new(SIZE_MB, 1)).into()),
            priority: Some(PriorityProto { priority: self.running[&number] }),
            ..Default::default()
        })
    }
}
