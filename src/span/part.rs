//! One part: what its RM has been told, and what it has said that the master has yet to hear.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};

use bytes::Bytes;
use yarn_api::proto::yarn::{
    NmTokenProto, PreemptionMessageProto, ResourceProto, ResourceRequestProto, UpdateContainerRequestProto,
};
use yarn_api::proto::{self, Message};
use yarn_api::{ContainerId, Resource};

use super::asks::AskKey;
use super::containers::{Grant, MOST_RUNNING, Node, aborted, node};
use super::known::{Known, LONGEST_HOST};
use super::{AllocateResponse, Grants, Offer};
use crate::model::ClusterId;
use crate::pool::Millis;

const MOST_UPDATES: usize = 4096;
const LONGEST_UPDATE: usize = 1024;

#[derive(Default)]
pub struct Part {
    /// Without one it gets no new containers.
    pub offer: Option<Offer>,
    /// Whether its RM has answered the last call.
    pub is_up: bool,
    pub heard_at: Millis,
    /// When it must register again.
    pub registers_at: Option<Millis>,
    /// From its last registration, until that is compared with what the master has.
    pub listed: Option<Listed>,

    pub largest_container: Option<Resource>,
    pub headroom: ResourceProto,
    /// An RM knows an application's headroom only once it has tried to serve it. Until then, its queue's room stands in.
    pub expected_room_mb: Option<i64>,
    pub nodes: i32,
    pub preemption: Option<PreemptionMessageProto>,
    pub news: News,
    /// Those whose tokens the master has got from this replica, or is about to get.
    pub nodes_with_tokens: BTreeSet<Node>,
    /// The size of the replies that `news` is from.
    pub backlog: usize,

    /// As its RM counts them.
    pub asks: BTreeMap<AskKey, ResourceRequestProto>,
    /// Since when it has been asked for containers and has granted none.
    pub asked_since: Option<Millis>,
    /// Until when it is asked for nothing, and why.
    pub pause: Option<(Millis, &'static str)>,
    /// How many of its containers have failed in a row.
    pub failures: u32,
    pub blacklist: BTreeSet<String>,
    pub is_blacklist_told: bool,
    /// Until they have completed, each with whether its RM has been told.
    pub releases: BTreeMap<i64, bool>,
    pub updates: BTreeMap<i64, UpdateContainerRequestProto>,
}

pub struct Listed {
    pub containers: BTreeMap<i64, Bytes>,
    /// If its RM may not know all containers yet: when it will.
    pub whole_from: Option<Millis>,
    /// The first reply after the list tells how the containers that it lacks have ended.
    pub has_reply: bool,
}

/// Containers are by number.
#[derive(Default)]
pub struct News {
    pub grants: BTreeMap<i64, Grant>,
    pub completions: BTreeMap<i64, Bytes>,
    pub tokens: BTreeMap<Node, NmTokenProto>,
    /// The changes of nodes and of containers' sizes, which are passed on unread.
    pub others: AllocateResponse,
}

impl Part {
    pub fn new(expected_room_mb: i64, now: Millis) -> Self {
        Self {
            expected_room_mb: Some(expected_room_mb),
            heard_at: now,
            registers_at: Some(Millis::MIN),
            ..Self::default()
        }
    }

    pub fn why_paused(&self, now: Millis) -> Option<&'static str> {
        self.pause.filter(|(until, _)| now < *until).map(|(_, reason)| reason)
    }

    pub fn release(&mut self, number: i64) {
        if self.releases.len() >= MOST_RUNNING {
            self.releases.pop_first();
        }
        self.releases.entry(number).or_insert(false);
    }

    pub fn update(&mut self, update: UpdateContainerRequestProto) {
        if self.updates.len() < MOST_UPDATES && update.encoded_len() <= LONGEST_UPDATE {
            // A copy, so that it does not keep the master's whole call in memory.
            self.updates.extend(proto::decode(&proto::encode(&update)).map(|copy| (update.container_id.id, copy)));
        }
    }

    /// Tells the master that a container is lost, unless its RM has told of its end.
    pub fn abort(&mut self, id: ContainerId, cause: &str) {
        if let Entry::Vacant(completion) = self.news.completions.entry(id.number) {
            completion.insert(aborted(id, cause));
            self.release(id.number);
        }
    }

    pub fn release_grants(&mut self) {
        take(&mut self.news.grants).into_keys().for_each(|number| self.release(number));
    }

    pub fn begin_attempt(&mut self) {
        self.release_grants();
        (self.offer, self.listed, self.registers_at) = (None, None, Some(Millis::MIN));
        (self.news.tokens, self.news.others, self.nodes_with_tokens) = Default::default();
    }

    pub fn add_tokens(&mut self, tokens: Vec<NmTokenProto>) {
        if self.nodes_with_tokens.len() > MOST_RUNNING {
            self.nodes_with_tokens.clear();
        }
        self.nodes_with_tokens
            .extend(tokens.iter().map(|token| node(&token.node_id)).filter(|it| it.0.len() <= LONGEST_HOST));
        self.news.tokens.extend(tokens.into_iter().map(|token| (node(&token.node_id), token)));
    }

    pub fn list(&self) -> Option<&Listed> {
        self.listed.as_ref()
    }

    pub fn take_list(&mut self) -> Option<Listed> {
        self.listed.take_if(|listed| listed.has_reply)
    }

    /// What the master gets now, which is noted in `known`.
    pub fn take_news(&mut self, cluster: &ClusterId, known: &mut Known, grants: Grants, now: Millis) -> News {
        let mut news = take(&mut self.news);
        self.backlog = 0;
        for number in news.completions.keys() {
            if !known.containers.complete_in_part(cluster, *number) {
                news.grants.remove(number);
            }
        }
        let must_wait =
            |_: &_, grant: &mut Grant| grants == Grants::OfHome || !self.nodes_with_tokens.contains(&grant.node);
        self.news.grants = news.grants.extract_if(.., must_wait).collect();
        news.grants.retain(|number, grant| {
            let key = grant.ask.filter(|key| known.asks.get(*key).is_some_and(|ask| ask.count() > 0));
            let may_lend = self.offer.is_some() && known.containers.may_lend(cluster, *number);
            let Some(key) = key.filter(|_| may_lend && !self.releases.contains_key(number)) else {
                self.release(*number);
                return false;
            };
            known.containers.lend(cluster, *number);
            known.asks.count_down(key, None, now);
            true
        });
        news
    }

    /// For news that did not reach the master.
    pub fn put_back(&mut self, news: News) {
        let newer = replace(&mut self.news, news);
        self.news.grants.extend(newer.grants);
        self.news.completions.extend(newer.completions);
        self.news.tokens.extend(newer.tokens);
        append_others(&mut self.news.others, &newer.others);
    }

    pub fn add_preemption(&self, reply: &mut AllocateResponse, is_running: impl Fn(i64) -> bool) {
        let Some(PreemptionMessageProto { strict_contract, contract }) = &self.preemption else { return };
        let all = reply.preempt.get_or_insert_default();
        if let Some(strict) = strict_contract {
            let running = strict.container.iter().filter(|it| is_running(it.id.id));
            all.strict_contract.get_or_insert_default().container.extend(running);
        }
        if let Some(contract) = contract {
            let all = all.contract.get_or_insert_default();
            all.container.extend(contract.container.iter().filter(|it| is_running(it.id.id)));
            all.resource.extend(contract.resource.iter().cloned());
        }
    }
}

impl News {
    pub fn is_empty(&self) -> bool {
        let Self { grants, completions, tokens, others } = self;
        grants.is_empty() && completions.is_empty() && tokens.is_empty() && others.encoded_len() == 0
    }

    /// `was_running` says whether the master had a container before this reply.
    pub fn add_to(&self, reply: &mut AllocateResponse, was_running: impl Fn(i64) -> bool) {
        reply.allocated_containers.extend(self.grants.values().map(|grant| grant.raw.clone()));
        let completions = self.completions.iter().filter(|(number, _)| was_running(**number));
        reply.completed_container_statuses.extend(completions.map(|(_, status)| status.clone()));
        // Also those that came with a container that was released, since a node's token comes only once.
        reply.nm_tokens.extend(self.tokens.values().cloned());
        append_others(reply, &self.others);
    }
}

pub fn append_others(to: &mut AllocateResponse, from: &AllocateResponse) {
    to.updated_nodes.extend_from_slice(&from.updated_nodes);
    to.updated_containers.extend_from_slice(&from.updated_containers);
    to.update_errors.extend_from_slice(&from.update_errors);
}
