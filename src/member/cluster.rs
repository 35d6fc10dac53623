//! Which cluster a member is, and which ids it may have.

use std::sync::Arc;

use super::Member;
use super::probe_state::ProbeState;
use crate::model::{Cluster, ClusterId, Observed, Timestamps};

impl Member {
    /// `None` until the store has it on record.
    pub fn cluster(&self) -> Option<Arc<Cluster>> {
        self.transport.probe_state.borrow().cluster.clone()
    }

    pub fn set_cluster(&self, cluster: Option<Cluster>) {
        self.note(|probed| probed.cluster = cluster.map(Arc::new));
    }

    pub fn is_cluster(&self, id: &ClusterId) -> bool {
        self.transport.probe_state.borrow().cluster.as_ref().is_some_and(|cluster| cluster.has_id(id))
    }

    pub fn observed(&self) -> Observed {
        let (probed, mut issued) = (self.transport.probe_state.borrow(), Timestamps::default());
        issued.add(probed.timestamps.iter().copied());
        Observed {
            name: self.name().clone(),
            addresses: self.config().resource_managers.iter().map(|rm| rm.web.to_string()).collect(),
            issued,
            found: probed.found.clone(),
            id: probed.cluster.as_ref().map(|cluster| cluster.id.clone()),
            first_intent: self.config().intent,
        }
    }

    /// It was added to the federation, and no replica has seen it active since.
    pub(super) fn is_not_yet_up(&self) -> bool {
        let probed = self.transport.probe_state.borrow();
        probed.info.is_none() && probed.cluster.as_ref().is_some_and(|it| it.was_added && it.issued.is_empty())
    }

    /// Whether one of its RMs is known to have issued ids under `timestamp`.
    pub fn has_issued(&self, timestamp: i64) -> bool {
        let probed = self.transport.probe_state.borrow();
        probed.timestamps.contains(&timestamp)
            || probed.cluster.as_ref().is_some_and(|it| it.issued.contains(timestamp))
    }

    /// When an RM of it last became active, by that RM's clock.
    pub fn active_since(&self) -> i64 {
        self.transport.probe_state.borrow().timestamps.iter().copied().max().unwrap_or_default()
    }

    /// Whether ids under `timestamp` are known to run here without a record.
    pub fn may_hold(&self, timestamp: i64) -> bool {
        let probed = self.transport.probe_state.borrow();
        let seen = probed.timestamps.contains(&timestamp) || probed.found.contains(timestamp);
        probed.cluster.as_ref().map_or(seen, |cluster| cluster.may_hold(timestamp) || seen && !cluster.is_forgotten)
    }

    /// Notes an id that it has with no record. An RM recovers jobs from starts that no gateway saw.
    pub fn note_found(&self, timestamp: i64) {
        if !self.may_hold(timestamp) {
            self.note(|probed| probed.found.add([timestamp]));
        }
    }

    /// Changes a part of the state that no call waits for.
    fn note(&self, change: impl FnOnce(&mut ProbeState)) {
        self.transport.probe_state.send_if_modified(|probed| {
            change(probed);
            false
        });
    }
}
