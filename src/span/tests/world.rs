//! A master, its home, two parts and a store around one [`Span`]. The master checks all that it is told.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use yarn_api::proto::yarn::{ContainerProto, PriorityProto, ResourceRequestProto};
use yarn_api::{ApplicationId, AttemptId, ContainerId, Resource, proto};

use super::rm::{Rm, SIZE_MB};
use crate::model::ClusterId;
use crate::span::asks::AskKey;
use crate::span::containers::read_completions;
use crate::span::{AllocateRequest, AllocateResponse, Grants, Offer, Span, SpanRecord};

const ID: ApplicationId = ApplicationId { timestamp: 1, sequence: 1 };
pub const HOME: usize = 0;
const NAMES: [&str; 3] = ["home", "west", "north"];

pub struct World {
    pub span: Span,
    pub rms: [Rm; 3],
    pub master: Master,
    pub offers: BTreeMap<ClusterId, Offer>,
    pub is_store_down: bool,
    stored: String,
    /// For each part: the response id of its last reply, and a call that got none.
    calls: [Option<(i32, Option<AllocateRequest>)>; 3],
    pub now: i64,
}

#[derive(Default)]
pub struct Master {
    pub wanted: BTreeMap<i32, i32>,
    /// With the index of the RM of each.
    pub running: BTreeMap<ContainerId, usize>,
    pub released: BTreeSet<ContainerId>,
    pub next: AllocateRequest,
    /// Whether it restates an ask for which it has got a container.
    pub lowers_asks: bool,
    numbers: BTreeSet<i64>,
    tokens: BTreeSet<String>,
    unanswered: Option<AllocateRequest>,
    response_id: i32,
}

pub fn cluster(index: usize) -> ClusterId {
    ClusterId(NAMES[index].parse().unwrap())
}

pub fn ask(priority: i32, count: i32) -> ResourceRequestProto {
    let size = Some((&Resource::new(SIZE_MB, 1)).into());
    ResourceRequestProto { capability: size, ..AskKey::new(Some(PriorityProto { priority }), -1).anywhere(None, count) }
}

impl World {
    pub fn new(epochs: [i64; 3], rooms: [usize; 3]) -> Self {
        let rms =
            [0, 1, 2].map(|it| Rm::new(NAMES[it], AttemptId { application: ID, attempt: 1 }, epochs[it], rooms[it]));
        let offer = Offer { weight: 1.0, waited_since: i64::MAX, budget: None, grants_only_memory: false };
        let offers = BTreeMap::from([1, 2].map(|index| (cluster(index), offer.clone())));
        let (master, is_store_down, stored, calls) = Default::default();
        let span = Span::new(ID, SpanRecord::default(), 0);
        let mut world = Self { span, rms, master, offers, is_store_down, stored, calls, now: 0 };
        [1, 2].into_iter().for_each(|index| world.span.add_part(&cluster(index), offer.clone(), 0, 0));
        world.begin_attempt(1, false);
        world
    }

    pub fn begin_attempt(&mut self, attempt: i32, keeps: bool) {
        let Rm { name, last_number, room, .. } = self.rms[HOME];
        self.rms[HOME] = Rm::new(name, AttemptId { application: ID, attempt }, last_number >> 40, room);
        self.rms[HOME].last_number += 1;
        self.master = Master {
            numbers: [self.rms[HOME].last_number].into(),
            lowers_asks: self.master.lowers_asks,
            ..Master::default()
        };
        self.span.begin_attempt(attempt);
        if keeps {
            [1, 2].into_iter().for_each(|index| self.part_calls(index, false));
        }
        let mut reply = self.rms[HOME].register();
        self.span.register(&mut reply, keeps).unwrap();
        self.span.reserve_numbers(&[self.rms[HOME].last_number]);
        self.save();
        let (allocated_containers, nm_tokens) =
            (reply.containers_from_previous_attempts, reply.nm_tokens_from_previous_attempts);
        self.master.hear(&AllocateResponse { allocated_containers, nm_tokens, ..Default::default() }, true);
    }

    /// Gives the reply, unless that `is_lost`.
    pub fn heartbeat(&mut self, is_lost: bool) -> Option<AllocateResponse> {
        self.now += 100;
        let response_id = Some(self.master.response_id);
        let call = self
            .master
            .unanswered
            .take()
            .unwrap_or_else(|| AllocateRequest { response_id, ..take(&mut self.master.next) });
        let mut for_home = call.clone();
        self.span.ask(&mut for_home, self.now);
        self.span.set_offers(&self.offers);
        let homes = self.rms[HOME].allocate(&for_home).unwrap();
        let mut reply = self.span.answer(&homes, Grants::OfAll, self.now).unwrap();
        if (self.span.is_unsaved || self.span.has_reply_to_save()) && !self.save() {
            reply = self.span.answer(&homes, Grants::OfHome, self.now).unwrap();
        }
        if is_lost {
            self.master.unanswered = Some(call);
            return None;
        }
        self.master.hear(&reply, false);
        Some(reply)
    }

    pub fn part_calls(&mut self, index: usize, is_lost: bool) {
        let (cluster, rm) = (cluster(index), &mut self.rms[index]);
        let (Some((response_id, unanswered)), false) =
            (&mut self.calls[index], self.span.must_register(&cluster, self.now))
        else {
            let has_restarted = self.calls[index].is_some() && rm.last_reply.is_none();
            self.calls[index] = Some((0, None));
            return self
                .span
                .part_registered(&cluster, rm.register(), has_restarted.then_some(self.now + 200))
                .unwrap();
        };
        let call = unanswered.take().or_else(|| self.span.part_call(&cluster, self.now)).unwrap();
        let call = AllocateRequest { response_id: Some(*response_id), ..call };
        match rm.allocate(&call) {
            Some(_) if is_lost => *unanswered = Some(call),
            Some(reply) => {
                *response_id = reply.response_id();
                self.span.part_answered(&cluster, reply, self.now).unwrap();
            }
            None => {
                *response_id = 0;
                self.span.part_registered(&cluster, rm.register(), Some(self.now + 200)).unwrap();
            }
        }
    }

    /// Another replica goes on from what the store has.
    pub fn take_over(&mut self) {
        (self.span, self.calls) =
            (Span::new(ID, serde_json::from_str(&self.stored).unwrap(), self.now), Default::default());
    }

    pub fn rounds(&mut self, count: usize) {
        for _ in 0..count {
            self.heartbeat(false);
            [1, 2].into_iter().for_each(|index| self.part_calls(index, false));
            self.rms.iter_mut().for_each(Rm::schedule);
        }
    }

    /// How many containers the master has on each member.
    pub fn spread(&self) -> [usize; 3] {
        [0, 1, 2].map(|index| self.master.running.values().filter(|rm| **rm == index).count())
    }

    fn save(&mut self) -> bool {
        if !self.is_store_down {
            self.stored = serde_json::to_string(&self.span.record).unwrap();
        }
        self.span.is_unsaved = self.is_store_down;
        !self.is_store_down
    }
}

impl Master {
    pub fn want(&mut self, priority: i32, count: i32) {
        self.wanted.insert(priority, count);
        self.next.ask.push(ask(priority, count));
    }

    pub fn release(&mut self, id: ContainerId) {
        self.released.insert(id);
        self.next.release.push(id.into());
    }

    fn hear(&mut self, reply: &AllocateResponse, is_kept: bool) {
        self.response_id = reply.response_id();
        self.tokens.extend(reply.nm_tokens.iter().map(|token| token.node_id.host.clone()));
        for container in &reply.allocated_containers {
            let container: ContainerProto = proto::decode(container).unwrap();
            let (id, host, priority) = (
                ContainerId::from(container.id),
                container.node_id.unwrap().host,
                container.priority.unwrap().priority,
            );
            assert!(self.numbers.insert(id.number) || is_kept, "the number of {id} came twice");
            assert!(self.tokens.contains(&host), "{id} came without the token of its node");
            self.running.insert(id, NAMES.iter().position(|name| *name == host).unwrap());
            let left = (self.wanted.get(&priority).unwrap_or(&0) - 1).max(0);
            self.wanted.insert(priority, left);
            // An ask that is yet to be sent is always the current one.
            if self.lowers_asks || self.next.ask.iter().any(|ask| ask.priority.unwrap().priority == priority) {
                self.want(priority, left);
            }
        }
        for (id, status) in read_completions(&reply.completed_container_statuses).unwrap() {
            let by = proto::decode::<proto::yarn::ContainerStatusProto>(&status).unwrap().diagnostics.unwrap();
            match self.running.remove(&id) {
                Some(rm) => assert!(by == NAMES[rm] || !NAMES.contains(&&*by), "{by} ended {id} of {}", NAMES[rm]),
                // An RM also tells of a container that ended before its master got it.
                None => assert!(
                    by == NAMES[HOME] && self.numbers.insert(id.number),
                    "{id} completed twice, or is not the master's"
                ),
            }
        }
    }
}
