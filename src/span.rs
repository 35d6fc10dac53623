//! One job on several members: what its master has asked for, and which containers it gets. Pure: no I/O and no clock.
//!
//! The home keeps the whole ask. What has waited there is also asked of the job's parts, and what they grant is added to
//! the home's next reply. A reply counts as received only once the master's next call shows it. Until then both what
//! the master knew before and what it would know after are kept, so that a repeated call is answered anew.

mod asks;
mod containers;
mod heartbeat;
mod known;
mod lending;
mod numbers;
mod part;
mod part_calls;
mod record;
mod registration;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use heartbeat::Grants;
pub use lending::Offer;
pub use record::{PartRecord, SpanRecord};
pub use yarn_api::proto::yarn::{
    AllocateRequestProto as AllocateRequest, AllocateResponseProto as AllocateResponse,
    RegisterApplicationMasterResponseProto as RegisterResponse,
};
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use self::known::Known;
use self::lending::RecentGrants;
use self::part::{News, Part};
use crate::model::ClusterId;
use crate::pool::Millis;

/// An RM gives an unmanaged application no second attempt.
const PART_ATTEMPT: i32 = 1;

pub struct Span {
    id: ApplicationId,
    pub record: SpanRecord,
    /// The record has changed in a way that a replica which takes over must know.
    pub is_unsaved: bool,
    parts: BTreeMap<ClusterId, Part>,
    /// What the parts added to the reply that is not yet known to be received.
    sent_news: Vec<(ClusterId, News)>,
    /// The response id of the master's last call, and when that came.
    last_call: Option<(i32, Millis)>,
    granted: RecentGrants,
}

impl Span {
    pub fn new(id: ApplicationId, record: SpanRecord, now: Millis) -> Self {
        let parts = record.parts.keys().map(|cluster| (cluster.clone(), Part::new(0, now))).collect();
        Self {
            id,
            record,
            is_unsaved: false,
            parts,
            sent_news: Vec::new(),
            last_call: None,
            granted: RecentGrants::default(),
        }
    }

    pub fn attempt(&self) -> AttemptId {
        AttemptId { application: self.id, attempt: self.record.attempt }
    }

    /// Until its next attempt, the job gets no further container from a part.
    pub fn keep_at_home(&mut self, reason: &str) {
        if self.record.at_home.is_none() {
            (self.record.at_home, self.is_unsaved) = (Some(reason.to_owned()), true);
        }
    }

    /// Whether the last reply changes which containers the master has. The store must have that before the master does.
    pub fn has_reply_to_save(&self) -> bool {
        let known = &self.record.known;
        self.record
            .sent
            .as_ref()
            .is_some_and(|(_, sent)| sent.containers != known.containers || !sent.withheld.is_empty())
    }

    pub fn note_reasons(&mut self, mut reasons: BTreeMap<ClusterId, String>, now: Millis) {
        reasons.extend(
            self.parts.iter().filter_map(|(cluster, part)| Some((cluster.clone(), part.why_paused(now)?.to_owned()))),
        );
        reasons
            .extend(self.record.parts.iter().filter_map(|(cluster, part)| Some((cluster.clone(), part.end.clone()?))));
        // A reason's figures change all the time, and are not worth a write.
        self.is_unsaved |= reasons.keys().ne(self.record.reasons.keys());
        self.record.reasons = reasons;
    }

    pub fn set_token(&mut self, cluster: &ClusterId, encrypted: String) {
        self.record.parts.entry(cluster.clone()).or_default().token = Some(encrypted);
        self.is_unsaved = true;
    }

    /// Keeps the parts from granting the numbers of these containers, which the home has.
    pub fn reserve_numbers(&mut self, numbers: &[i64]) {
        let sent = self.record.sent.iter_mut().map(|(_, known)| known);
        sent.chain([&mut self.record.known]).for_each(|known| known.containers.reserve(numbers));
    }

    fn latest(&self) -> &Known {
        self.record.latest()
    }

    fn in_part(&self, number: i64) -> ContainerId {
        ContainerId { attempt: AttemptId { application: self.id, attempt: PART_ATTEMPT }, number }
    }
}
