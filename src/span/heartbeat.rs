//! A master's call of `allocate`, on its way to the home and back.

use std::collections::BTreeSet;

use yarn_api::proto::yarn::{ContainerIdProto, ResourceProto};
use yarn_api::proto::{Malformed, Message};
use yarn_api::{AttemptId, ContainerId};

use super::containers::{Grant, read_completions};
use super::known::Known;
use super::{AllocateRequest, AllocateResponse, Span};
use crate::pool::Millis;

/// Whether a reply may hand over the parts' containers. It may only if the store has that on record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grants {
    OfAll,
    OfHome,
}

impl Span {
    /// Makes the master's call into the home's.
    pub fn ask(&mut self, request: &mut AllocateRequest, now: Millis) {
        match self.record.sent.as_ref().map(|(response_id, _)| *response_id) {
            Some(response_id) if response_id == request.response_id() => self.take_reply_back(),
            _ => self.note_reply_received(),
        }
        self.last_call = Some((request.response_id(), now));
        self.compare_with_parts();

        let known = &mut self.record.known;
        let tracked = known.asks.update(&request.ask, now);
        let blacklist = request.blacklist_request.as_ref().filter(|change| change.encoded_len() > 0);
        blacklist.inspect(|change| known.update_blacklist(change));
        self.is_unsaved |= !request.ask.is_empty() || blacklist.is_some();

        let (containers, parts) = (&mut known.containers, &mut self.parts);
        request.release.retain(|id| {
            let id = ContainerId::from(*id);
            let Some(part) = containers.part_of(id).and_then(|cluster| parts.get_mut(cluster)) else {
                // A part's that has completed would make the home throw, or release its own of that number.
                return containers.is_homes(id);
            };
            part.release(id.number);
            containers.release(id.number);
            self.is_unsaved = true;
            false
        });
        for update in std::mem::take(&mut request.update_requests) {
            match containers.part_of(update.container_id.into()).and_then(|cluster| parts.get_mut(cluster)) {
                Some(part) => part.update(update),
                None if containers.is_homes(update.container_id.into()) => request.update_requests.push(update),
                None => {}
            }
        }
        request.ask.extend(known.asks.corrections());
        let id = |&(attempt, number): &(i32, i64)| ContainerId {
            attempt: AttemptId { application: self.id, attempt },
            number,
        };
        request.release.extend(known.withheld.iter().map(id).map(ContainerIdProto::from));

        // The home could not be asked again for such a container, were it withheld.
        let constrained = (!request.scheduling_requests.is_empty()).then_some("its master uses placement constraints");
        let unseen = (!self.record.is_registered).then_some("its master registered before the gateway read its calls");
        if let Some(reason) = unseen.or(tracked.err()).or(constrained) {
            self.keep_at_home(reason);
        }
    }

    /// Makes the home's reply to the last call into the master's. It replaces an earlier answer to the same call.
    pub fn answer(
        &mut self,
        home: &AllocateResponse,
        grants: Grants,
        now: Millis,
    ) -> Result<AllocateResponse, Malformed> {
        let granted = Grant::read_all(&home.allocated_containers)?;
        let kept = Grant::read_all(&home.containers_from_previous_attempts)?;
        let mut completed = read_completions(&home.completed_container_statuses)?;
        self.take_reply_back();
        self.record.priority = home.application_priority.map(|it| it.priority).or(self.record.priority);
        let mut reply = home.clone();
        self.add_figures(&mut reply);
        let has_changes = !(granted.is_empty() && kept.is_empty() && completed.is_empty());
        if !has_changes && self.parts.values().all(|part| part.news.is_empty()) {
            // A repeated call would be answered the same, so there is nothing to take back.
            self.record.known.note_corrected();
            return Ok(reply);
        }

        let mut known = self.record.known.clone();
        known.note_corrected();
        let headroom_mb = home.limit.as_ref().map_or(0, ResourceProto::memory);
        reply.containers_from_previous_attempts = known.admit_kept(kept);
        reply.allocated_containers.clear();
        for grant in granted {
            if known.admit(&grant) {
                grant.ask.inspect(|key| known.asks.count_down(*key, Some(headroom_mb), now));
                self.granted.add(&grant.size, now);
                reply.allocated_containers.push(grant.raw);
            } else {
                grant.ask.inspect(|key| known.asks.note_withheld(*key));
            }
        }
        completed.retain(|(id, _)| known.containers.complete_at_home(*id));
        reply.completed_container_statuses = completed.into_iter().map(|(_, status)| status).collect();

        for (cluster, part) in &mut self.parts {
            let news = part.take_news(cluster, &mut known, grants, now);
            news.add_to(&mut reply, |number| self.record.known.containers.runs_in(cluster, number));
            self.sent_news.push((cluster.clone(), news));
        }
        self.record.sent = Some((self.last_call.unwrap_or_default().0, known));
        Ok(reply)
    }

    /// The parts' headroom, nodes and notices of preemption, which each reply repeats.
    fn add_figures(&self, reply: &mut AllocateResponse) {
        for (cluster, part) in self.parts.iter().filter(|(_, part)| part.is_up) {
            reply.num_cluster_nodes = Some(reply.num_cluster_nodes().saturating_add(part.nodes));
            if let Some(limit) = reply.limit.as_mut().filter(|_| part.offer.is_some()) {
                limit.memory = Some(limit.memory().saturating_add(part.headroom.memory().max(0)));
                limit.virtual_cores = Some(limit.virtual_cores().saturating_add(part.headroom.virtual_cores().max(0)));
            }
            part.add_preemption(reply, |number| self.record.known.containers.runs_in(cluster, number));
        }
    }

    pub(super) fn note_reply_received(&mut self) {
        if let Some((_, known)) = self.record.sent.take() {
            self.record.known = known;
        }
        self.sent_news.clear();
    }

    fn take_reply_back(&mut self) {
        self.is_unsaved |= self.record.sent.take().is_some();
        for (cluster, news) in self.sent_news.drain(..) {
            self.parts.entry(cluster).and_modify(|part| part.put_back(news));
        }
    }

    /// Where a part has registered again, its RM's list of containers settles what was lost on the way.
    fn compare_with_parts(&mut self) {
        let (attempt, containers) = (self.in_part(0).attempt, &self.record.known.containers);
        for (cluster, part) in &mut self.parts {
            let Some(listed) = part.take_list() else { continue };
            let running: BTreeSet<_> = containers.in_part(cluster).collect();
            let unknown = listed.containers.keys().filter(|number| !running.contains(number));
            for number in unknown.chain(running.iter().filter(|number| containers.is_released(**number))) {
                if !part.news.grants.contains_key(number) {
                    part.release(*number);
                }
            }
            for number in running.into_iter().filter(|number| !listed.containers.contains_key(number)) {
                match listed.whole_from {
                    Some(time) => _ = part.registers_at.get_or_insert(time),
                    None => part.abort(ContainerId { attempt, number }, "The container's cluster no longer has it"),
                }
            }
        }
    }
}

impl Known {
    fn note_corrected(&mut self) {
        self.asks.note_corrected();
        self.withheld.clear();
    }

    /// Whether the master gets a container of the home's.
    fn admit(&mut self, grant: &Grant) -> bool {
        let is_admitted = self.containers.grant_from_home(grant.id);
        self.withheld.extend((!is_admitted).then_some((grant.id.attempt.attempt, grant.id.number)));
        is_admitted
    }

    pub(super) fn admit_kept(&mut self, kept: Vec<Grant>) -> Vec<bytes::Bytes> {
        kept.into_iter().filter(|grant| self.admit(grant)).map(|grant| grant.raw).collect()
    }
}
