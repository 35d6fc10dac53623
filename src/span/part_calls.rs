//! The calls that the gateway makes for a part, and what their replies change.

use std::collections::BTreeMap;
use std::mem::{replace, take};
use std::time::Duration;

use yarn_api::proto::yarn::allocate_request_proto::ResourceBlacklistRequestProto;
use yarn_api::proto::{Malformed, Message};
use yarn_api::{ContainerId, Resource};

use super::asks::AskKey;
use super::containers::{Grant, exit_status, read_completions};
use super::lending::STALLED;
use super::part::{Listed, Part, append_others};
use super::{AllocateRequest, AllocateResponse, PartRecord, RegisterResponse, Span};
use crate::model::ClusterId;
use crate::pool::Millis;

/// While so many bytes wait for the master, the part's RM is asked for no more.
const MOST_BACKLOG: usize = 16 << 20;
const AFTER_REFUSAL: Millis = 60_000;
/// A node could not fetch the container's files, its program failed, or its shell found none to run.
const FAILED_TO_RUN: [i32; 4] = [-1000, 1, 126, 127];
const MOST_FAILURES: u32 = 2;
const AFTER_FAILURES: Millis = 600_000;

impl Span {
    pub fn must_register(&self, cluster: &ClusterId, now: Millis) -> bool {
        self.parts.get(cluster).is_some_and(|part| part.registers_at.is_some_and(|time| time <= now))
    }

    /// An RM learns of containers only as their nodes call, so one that has just started gives the time `whole_from`
    /// which its list will be whole.
    pub fn part_registered(
        &mut self,
        cluster: &ClusterId,
        reply: RegisterResponse,
        whole_from: Option<Millis>,
    ) -> Result<(), Malformed> {
        let containers = Grant::read_all(&reply.containers_from_previous_attempts)?;
        let Some(part) = self.parts.get_mut(cluster) else { return Ok(()) };
        let containers: BTreeMap<_, _> = containers.into_iter().map(|grant| (grant.id.number, grant.raw)).collect();
        // A restart loses the containers that were not launched. The master must not get them, in a repeated reply either.
        let lost = Vec::from_iter(part.news.grants.extract_if(.., |number, _| !containers.contains_key(number)));
        lost.into_iter().for_each(|(number, _)| part.release(number));
        for (_, news) in self.sent_news.iter_mut().filter(|(of, _)| of == cluster) {
            news.grants.retain(|number, _| containers.contains_key(number));
        }
        part.backlog += reply.encoded_len();
        part.listed = Some(Listed { containers, whole_from, has_reply: false });
        part.largest_container = reply.maximum_capability.as_ref().map(Resource::from);
        part.add_tokens(reply.nm_tokens_from_previous_attempts);
        part.registers_at = None;
        part.tell_again();
        Ok(())
    }

    /// The part's next call, but for its response id. `None` while the master must first take what waits for it.
    pub fn part_call(&mut self, cluster: &ClusterId, now: Millis) -> Option<AllocateRequest> {
        let part = self.parts.get(cluster).filter(|part| part.backlog < MOST_BACKLOG)?;
        let share =
            |(key, (ask, wanted))| (key, i32::try_from(self.share(part, ask, wanted, now)).unwrap_or(i32::MAX), ask);
        let shares = self.wanted(now).into_iter().map(share).filter(|(_, count, _)| *count > 0);
        let asks: BTreeMap<_, _> =
            shares.map(|(key, count, ask)| (key, key.anywhere(ask.request.capability.clone(), count))).collect();
        let (attempt, blacklist) = (self.in_part(0).attempt, &self.record.latest().blacklist);

        let part = self.parts.get_mut(cluster)?;
        let dropped = part.asks.keys().filter(|key| !asks.contains_key(key)).map(|key| key.anywhere(None, 0));
        let changed = asks.iter().filter(|(key, ask)| part.asks.get(key) != Some(ask)).map(|(_, ask)| ask.clone());
        let ask = dropped.chain(changed).collect();
        part.asked_since = part.asked_since.or(Some(now)).filter(|_| !asks.is_empty());
        part.asks = asks;
        let is_told = replace(&mut part.is_blacklist_told, true) && part.blacklist == *blacklist;
        let blacklist_request = (!is_told).then(|| ResourceBlacklistRequestProto {
            blacklist_additions: blacklist.iter().cloned().collect(),
            blacklist_removals: part.blacklist.difference(blacklist).cloned().collect(),
        });
        if blacklist_request.is_some() {
            part.blacklist.clone_from(blacklist);
        }
        let untold =
            part.releases.iter_mut().filter_map(|(number, is_told)| (!replace(is_told, true)).then_some(*number));
        let release = untold.map(|number| ContainerId { attempt, number }.into()).collect();
        let update_requests = take(&mut part.updates).into_values().collect();
        Some(AllocateRequest { ask, release, blacklist_request, update_requests, ..Default::default() })
    }

    /// Gives the pause before the part's next call.
    pub fn part_answered(
        &mut self,
        cluster: &ClusterId,
        mut reply: AllocateResponse,
        now: Millis,
    ) -> Result<Duration, Malformed> {
        let grants = Grant::read_all(&reply.allocated_containers)?;
        let completions = read_completions(&reply.completed_container_statuses)?;
        let (size, has_grants) = (reply.encoded_len(), !grants.is_empty());
        let wanted = self.wanted(now).into_iter().filter(|_| has_grants);
        let mut wanted: BTreeMap<_, _> = wanted.map(|(key, (_, count))| (key, count)).collect();
        for grant in grants {
            let is_wanted = self.is_wanted(cluster, &grant, &mut wanted, now);
            let Some(part) = self.parts.get_mut(cluster) else { break };
            if let Some(key) = grant.ask {
                // An ask that is unknown here is another replica's, and the next call takes it back.
                let ask = part.asks.entry(key).or_default();
                ask.num_containers = Some(ask.num_containers().saturating_sub(1));
            }
            if is_wanted {
                self.granted.add(&grant.size, now);
                // It is newer than the list, and must not be taken for lost.
                part.listed.iter_mut().for_each(|it| _ = it.containers.insert(grant.id.number, grant.raw.clone()));
                part.news.grants.insert(grant.id.number, grant);
            } else {
                part.release(grant.id.number);
            }
        }

        let (has_open_asks, record) = (self.has_open_asks(now), &self.record);
        let Some(part) = self.parts.get_mut(cluster) else { return Ok(Duration::MAX) };
        for (id, status) in completions {
            part.releases.remove(&id.number);
            part.news.grants.remove(&id.number);
            if record.known.containers.runs_in(cluster, id.number)
                || record.latest().containers.runs_in(cluster, id.number)
            {
                part.note_exit(exit_status(&status), now);
                part.news.completions.entry(id.number).or_insert(status);
            }
        }
        part.add_tokens(take(&mut reply.nm_tokens));
        // Before 3.4, an RM gives a node's token anew only to a part that has a container when it registers.
        if has_grants && part.news.grants.values().any(|it| !part.nodes_with_tokens.contains(&it.node)) {
            part.registers_at = Some(now);
        }
        append_others(&mut part.news.others, &reply);
        part.backlog += if part.news.is_empty() { 0 } else { size };
        part.listed.iter_mut().for_each(|listed| listed.has_reply = true);
        if has_grants {
            (part.asked_since, part.expected_room_mb) = (None, None);
        }
        (part.is_up, part.heard_at, part.nodes) = (true, now, reply.num_cluster_nodes().max(0));
        (part.headroom, part.preemption) = (reply.limit.unwrap_or_default(), reply.preempt);
        Ok(Duration::from_millis(match part.asked_since {
            _ if has_grants => 50,
            Some(since) if now - since < STALLED => 200,
            _ if has_open_asks || record.latest().containers.in_part(cluster).next().is_some() => 1000,
            _ => 5000,
        }))
    }

    /// `left` counts down what one reply may still bring for each ask.
    fn is_wanted(&self, cluster: &ClusterId, grant: &Grant, left: &mut BTreeMap<AskKey, i64>, now: Millis) -> bool {
        let (known, number) = (self.latest(), grant.id.number);
        let (Some(part), Some(key)) = (self.parts.get(cluster), grant.ask) else { return false };
        let is_free = grant.id == self.in_part(number)
            && known.containers.may_lend(cluster, number)
            && self.parts.values().all(|part| !part.news.grants.contains_key(&number));
        let ask = known.asks.get(key).filter(|ask| ask.size().memory_mb() <= grant.size.memory_mb());
        let is_allowed = is_free && ask.is_some_and(|ask| self.limit(part, ask, now) > 0);
        left.get_mut(&key).filter(|left| is_allowed && **left > 0).map(|left| *left -= 1).is_some()
    }

    /// Its RM has refused a call for an ask in it, and so has ignored all of it.
    pub fn part_refused_ask(&mut self, cluster: &ClusterId, now: Millis) {
        if let Some(part) = self.parts.get_mut(cluster) {
            part.pause = Some((now + AFTER_REFUSAL, "it has refused one of the job's asks"));
            part.tell_again();
        }
    }

    pub fn part_failed(&mut self, cluster: &ClusterId) {
        self.parts.entry(cluster.clone()).and_modify(|part| part.is_up = false);
    }

    /// The parts that have not answered since `time`.
    pub fn silent_parts(&self, time: Millis) -> Vec<ClusterId> {
        self.parts.iter().filter(|(_, part)| part.heard_at < time).map(|(cluster, _)| cluster.clone()).collect()
    }

    /// Tells the master that its containers there are lost. They are released should the part answer again.
    pub fn lose_containers(&mut self, cluster: &ClusterId, cause: &str) {
        let known = [&self.record.known, self.latest()];
        let running = known.into_iter().flat_map(|known| known.containers.in_part(cluster));
        let lost: Vec<_> = running.map(|number| self.in_part(number)).collect();
        if let Some(part) = self.parts.get_mut(cluster) {
            part.is_up = false;
            part.release_grants();
            lost.into_iter().for_each(|id| part.abort(id, cause));
        }
    }

    /// Nothing is left of a part. `cause` is given if that is not because its job has ended.
    pub fn end_part(&mut self, cluster: &ClusterId, cause: Option<&String>) {
        let end = cause.map(|cause| format!("the job's part there has ended: {cause}"));
        self.parts.entry(cluster.clone()).and_modify(|part| part.offer = None);
        self.record.reasons.extend(end.clone().map(|end| (cluster.clone(), end)));
        self.record.parts.insert(cluster.clone(), PartRecord { token: None, end });
        self.is_unsaved = true;
    }
}

impl Part {
    /// No setting shows that a member's nodes lack a library or cannot fetch a file, and a job bears only a few failures.
    fn note_exit(&mut self, status: i32, now: Millis) {
        self.failures = if FAILED_TO_RUN.contains(&status) { self.failures.saturating_add(1) } else { 0 };
        if self.failures >= MOST_FAILURES {
            self.pause = Some((now + AFTER_FAILURES, "the job's last containers there have failed"));
        }
    }

    /// Its RM may lack anything that it was told.
    fn tell_again(&mut self) {
        self.asks.values_mut().for_each(|ask| *ask = Default::default());
        self.releases.values_mut().for_each(|is_told| *is_told = false);
        self.is_blacklist_told = false;
    }
}
