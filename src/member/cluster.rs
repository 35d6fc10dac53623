//! Which cluster a member is, and which ids it may have.

use std::sync::Arc;

use super::Member;
use super::view::View;
use crate::model::{Cluster, ClusterId, Observed, Timestamps};

impl Member {
    /// `None` until the store has it on record.
    pub fn cluster(&self) -> Option<Arc<Cluster>> {
        self.transport.view.borrow().cluster.clone()
    }

    pub fn set_cluster(&self, cluster: Option<Cluster>) {
        self.note(|view| view.cluster = cluster.map(Arc::new));
    }

    pub fn is_cluster(&self, id: &ClusterId) -> bool {
        self.transport.view.borrow().cluster.as_ref().is_some_and(|cluster| cluster.has_id(id))
    }

    pub fn observed(&self) -> Observed {
        let (view, mut issued) = (self.transport.view.borrow(), Timestamps::default());
        issued.add(view.timestamps.iter().copied());
        Observed {
            name: self.name().clone(),
            addresses: self.config().resource_managers.iter().map(|rm| rm.web.to_string()).collect(),
            issued,
            found: view.found.clone(),
            id: view.cluster.as_ref().map(|cluster| cluster.id.clone()),
            first_intent: self.config().intent,
        }
    }

    /// It was added to the federation, and no replica has seen it active since.
    pub(super) fn is_not_yet_up(&self) -> bool {
        let view = self.transport.view.borrow();
        view.info.is_none() && view.cluster.as_ref().is_some_and(|it| it.was_added && it.issued.is_empty())
    }

    /// Whether one of its RMs is known to have issued ids under `timestamp`.
    pub fn has_issued(&self, timestamp: i64) -> bool {
        let view = self.transport.view.borrow();
        view.timestamps.contains(&timestamp) || view.cluster.as_ref().is_some_and(|it| it.issued.contains(timestamp))
    }

    /// Whether ids under `timestamp` are known to run here without a record.
    pub fn may_hold(&self, timestamp: i64) -> bool {
        let view = self.transport.view.borrow();
        let seen = view.timestamps.contains(&timestamp) || view.found.contains(timestamp);
        view.cluster.as_ref().map_or(seen, |cluster| cluster.may_hold(timestamp) || seen && !cluster.is_forgotten)
    }

    /// Notes an id that it has with no record. An RM recovers jobs from starts that no gateway saw.
    pub fn note_found(&self, timestamp: i64) {
        if !self.may_hold(timestamp) {
            self.note(|view| view.found.add([timestamp]));
        }
    }

    /// Changes a part of the view that no call waits for.
    fn note(&self, change: impl FnOnce(&mut View)) {
        self.transport.view.send_if_modified(|view| {
            change(view);
            false
        });
    }
}
