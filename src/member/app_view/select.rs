//! One caller's list, from a snapshot.

use bytes::Bytes;
use hadoop_common::Caller;
use heddle_runtime::admission::memory::{Full, Memory};
use heddle_runtime::work;
use yarn_api::queue::QueueFilter;
use yarn_api::{App, AppFilter, Encoding, Record};

use super::snapshot::Segment;
use super::{Snapshot, Viewer};
use crate::merge::apps::AppList;

/// What a client asked for.
#[derive(Clone, Copy)]
pub struct Selection<'q> {
    pub caller: &'q Caller,
    /// The list counts against it.
    pub memory: &'q Memory,
    pub encoding: Encoding,
    pub filter: &'q AppFilter,
    pub queues: Option<&'q QueueFilter>,
    /// A further test, of the gateway's own.
    pub only: Option<&'q (dyn Fn(&App) -> bool + Sync)>,
}

impl Selection<'_> {
    /// Each application by its segment and its place there. As on an RM, filters go by what the caller may not see too.
    pub(super) fn matching<'s>(&self, snapshot: &'s Snapshot) -> impl Iterator<Item = (&'s Segment, usize)> {
        let segments = snapshot.segments(self.filter.admits_ended());
        let places = segments.flat_map(|segment| (0..segment.records.len()).map(move |index| (&**segment, index)));
        places.filter(|(segment, index)| self.admits(&segment.records[*index].facts))
    }

    fn admits(&self, app: &App) -> bool {
        self.only.is_none_or(|only| only(app))
            && self.filter.admits(app)
            && self.queues.is_none_or(|queues| queues.admits(&app.queue, app.has_ended()))
    }

    /// From a snapshot in the client's own encoding.
    pub(super) fn select(&self, snapshot: &Snapshot, viewer: &Viewer) -> Result<AppList, Full> {
        let shown = self.matching(snapshot).filter_map(|(segment, index)| match &segment.records[index] {
            record if viewer.may_view(&record.facts) => Some(record),
            _ if self.hides(viewer) => None,
            _ => Some(&segment.masked(self.encoding)[index]),
        });
        let shown: Vec<_> = shown.collect();
        match &self.filter.without[..] {
            [] => self.list(shown.into_iter().cloned()),
            keys => self.rewritten(&shown, |record| record.without(keys)),
        }
    }

    /// From JSON reports that are out of date. Each live one says so in its diagnostics.
    pub fn select_last_known<'r>(
        &self,
        records: impl Iterator<Item = &'r Record<App>>,
        viewer: &Viewer,
        note: &str,
    ) -> Result<AppList, Full> {
        let listed = records.filter(|it| self.admits(&it.facts) && (viewer.may_view(&it.facts) || !self.hides(viewer)));
        self.rewritten(&Vec::from_iter(listed), |record| {
            let report = viewer.show(&record.without(&self.filter.without), self.encoding);
            if record.facts.has_ended() { report } else { report.with_note(self.encoding, note) }
        })
    }

    /// The new reports are this caller's alone, and count until the client has read them.
    fn rewritten(&self, records: &[&Record<App>], edit: impl Fn(&Record<App>) -> Record<App>) -> Result<AppList, Full> {
        let bytes = records.iter().map(|record| record.size()).sum();
        let permit = self.memory.for_answer(self.caller).of(bytes)?.attach(Bytes::new());
        let edited = work::over_bytes(bytes, || records.iter().map(|record| edit(record)).collect());
        self.list(Record::pack(edited, Some(permit)).into_iter())
    }

    /// It stays in memory until the slowest member has answered.
    fn list(&self, records: impl ExactSizeIterator<Item = Record<App>>) -> Result<AppList, Full> {
        let permit = self.memory.for_answer(self.caller).of(records.len() * size_of::<Record<App>>())?;
        Ok(AppList { _permit: Some(permit), ..AppList::of(Vec::from_iter(records).into()) })
    }

    fn hides(&self, viewer: &Viewer) -> bool {
        self.filter.only_viewable || viewer.filters_lists
    }
}
