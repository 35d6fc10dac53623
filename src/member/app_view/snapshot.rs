//! A member's applications at one moment, and the calls that make the next snapshot from the last.
//!
//! A round counts the applications, and then lists the live ones and those that ended lately. The count shows what the
//! lists cannot: that the RM has evicted some, or has others that were never listed.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::{App, AppFilter, Encoding, Record};

use super::Problem;
use crate::store::{self, Millis};

/// An application's finish is stamped before it shows, and its usage is summed a moment after.
const SETTLING_MS: Millis = 5000;
/// By default, an RM gives up waiting for an application's logs after ten minutes.
const WINDING_DOWN_MS: Millis = 11 * 60_000;
/// An RM evicts in nearly the order of finishing. So many more than it has evicted are checked.
const EVICTION_MARGIN: usize = 16;
/// An eviction rewrites one segment.
const SEGMENT: usize = 256;
const LOAD_TRIES: usize = 3;

/// One RM, as the view's user sees it in one encoding.
pub trait Source: Sync {
    fn encoding(&self) -> Encoding;

    /// Whether its settings prove that the user may view every application.
    fn sees_all(&self) -> bool;

    /// How many applications are live, and how many have ended.
    fn count(&self) -> impl Future<Output = Result<(usize, usize), Problem>> + Send;

    fn list(&self, filter: AppFilter) -> impl Future<Output = Result<Vec<Record<App>>, Problem>> + Send;
}

/// Reports that lie side by side, so that a list is sent on in few pieces.
#[derive(Default)]
pub struct Segment {
    pub records: Vec<Record<App>>,
    masked: OnceLock<Vec<Record<App>>>,
    bytes: usize,
}

pub struct Snapshot {
    pub live: Arc<Segment>,
    /// In the order of finishing.
    pub ended: Vec<Arc<Segment>>,
    /// The reports of applications that finished before this, by the RM's clock, change no more.
    pub settled_before: Millis,
    /// When its round began.
    pub time: Millis,
    /// The latest time in any report, and when it was first seen.
    clock: (Millis, Instant),
}

impl Segment {
    pub fn new(records: Vec<Record<App>>) -> Arc<Self> {
        Arc::new(Self { bytes: records.iter().map(Record::size).sum(), records, masked: OnceLock::new() })
    }

    /// They are made once, for all callers who may not view them.
    pub fn masked(&self, encoding: Encoding) -> &[Record<App>] {
        self.masked.get_or_init(|| {
            let masked = self.records.iter().map(|record| record.masked(encoding)).collect();
            // While a slow client has these, the memory of the member's answer stays counted.
            Record::pack(masked, self.records.first().map(Record::raw))
        })
    }

    fn finished(&self) -> (Millis, Millis) {
        let finished = |record: Option<&Record<App>>| record.map_or(0, |record| record.facts.finished);
        (finished(self.records.first()), finished(self.records.last()))
    }
}

impl Snapshot {
    /// Fetches everything.
    pub async fn load(source: &impl Source) -> Result<Self, Problem> {
        let mut loaded = Self::of(Vec::new(), Vec::new(), 0);
        // An RM that evicts while it is read lists fewer than it has counted. The next try adds what came instead.
        for _ in 0..LOAD_TRIES {
            let (time, (live, ended)) = (store::now(), source.count().await?);
            loaded = loaded.update(source, time).await?;
            if loaded.len() >= live.saturating_add(ended) {
                return Ok(loaded);
            }
        }
        Err(Problem::no_admin())
    }

    /// Of reports that were kept elsewhere. `ended` is in the order of finishing.
    pub fn of(live: Vec<Record<App>>, ended: Vec<Record<App>>, time: Millis) -> Self {
        let ended = ended.chunks(SEGMENT).map(|chunk| Segment::new(Record::pack(chunk.to_vec(), None))).collect();
        Self { live: Segment::new(live), ended, settled_before: 0, time, clock: (0, Instant::now()) }
    }

    /// `None` if the RM's count shows that everything must be fetched again.
    pub async fn next(&self, source: &impl Source) -> Result<Option<Self>, Problem> {
        let (time, (live, ended)) = (store::now(), source.count().await?);
        let mut next = self.update(source, time).await?;
        if next.len() < live.saturating_add(ended) {
            return Ok(None);
        }
        if let excess @ 1.. = next.ended_count().saturating_sub(ended) {
            let until = next.ended_records().take(excess + EVICTION_MARGIN).last().map_or(0, |it| it.facts.finished);
            let kept = ids(&source.list(AppFilter::ended(0..=until.max(0))).await?);
            next.retain(|(first, _)| first <= until, |app| app.finished > until || kept.contains(&app.id));
        }
        // The evicted ones may have made up for some that the view's user is not shown.
        let fits = |(live, ended): (usize, usize)| {
            next.ended_count() <= ended && (source.sees_all() || next.len() >= live.saturating_add(ended))
        };
        // Some may have ended after the first count.
        Ok((fits((live, ended)) || fits(source.count().await?)).then_some(next))
    }

    /// The live ones are listed first, so that one that ends meanwhile is in the second list.
    async fn update(&self, source: &impl Source, time: Millis) -> Result<Self, Problem> {
        let mut live = source.list(AppFilter::live()).await?;
        live.retain(|record| !record.facts.has_ended());
        let mut from = self.settled_before;
        let mut recent = source.list(AppFilter::ended(from..=Millis::MAX)).await?;
        let (is_live, mut has_ended) = (ids(&live), ids(&recent));
        let gone =
            self.live.records.iter().filter(|it| !is_live.contains(&it.facts.id) && !has_ended.contains(&it.facts.id));
        // Its finish may have been stamped long before it showed.
        if let Some(start) = gone.map(|record| record.facts.started.max(0)).min().filter(|start| *start < from) {
            (from, recent) = (start, source.list(AppFilter::ended(start..=Millis::MAX)).await?);
            has_ended = ids(&recent);
        }
        live.retain(|record| !has_ended.contains(&record.facts.id));
        Ok(work::over_items(recent.len(), || self.with(live, recent, from, time, source.encoding())))
    }

    /// `recent` replaces all that finished at `from` or later.
    fn with(
        &self,
        live: Vec<Record<App>>,
        mut recent: Vec<Record<App>>,
        from: Millis,
        time: Millis,
        encoding: Encoding,
    ) -> Self {
        recent.retain(|record| record.facts.has_ended() && record.facts.finished >= from);
        recent.sort_by_key(|record| (record.facts.finished, record.facts.id));
        let times = live.iter().chain(&recent).map(|record| record.facts.started.max(record.facts.finished));
        let clock = times.max().filter(|latest| *latest > self.clock.0).map_or(self.clock, |it| (it, Instant::now()));
        // The RM's own clock shows at least this.
        let now = clock.0.saturating_add(store::millis(clock.1.elapsed()));
        let waits = |it: &&Record<App>| it.facts.finished > now - WINDING_DOWN_MS && it.is_winding_down(encoding);
        let unsettled = recent.iter().find(waits).map_or(Millis::MAX, |record| record.facts.finished);
        let settled_before = unsettled.min(now - SETTLING_MS).min(clock.0.saturating_add(1)).max(from);

        let mut next = Self { live: Segment::new(live), ended: self.ended.clone(), settled_before, time, clock };
        next.retain(|(_, last)| last >= from, |app| app.finished < from);
        let (settled, unsettled) = recent.split_at(recent.partition_point(|it| it.facts.finished < settled_before));
        let mut settled = settled.to_vec();
        if !settled.is_empty()
            && let Some(short) = next.ended.pop_if(|last| last.records.len() < SEGMENT)
        {
            settled.splice(..0, short.records.iter().cloned());
        }
        let chunks = settled.chunks(SEGMENT).chain(unsettled.chunks(SEGMENT));
        next.ended.extend(chunks.map(|chunk| Segment::new(Record::pack(chunk.to_vec(), None))));
        next
    }

    /// `may_change` is asked with the first and the last finish of each segment.
    fn retain(&mut self, may_change: impl Fn((Millis, Millis)) -> bool, keeps: impl Fn(&App) -> bool) {
        for segment in self.ended.iter_mut().filter(|segment| may_change(segment.finished())) {
            if !segment.records.iter().all(|record| keeps(&record.facts)) {
                *segment = Segment::new(segment.records.iter().filter(|it| keeps(&it.facts)).cloned().collect());
            }
        }
        self.ended.retain(|segment| !segment.records.is_empty());
    }

    pub fn segments(&self, with_ended: bool) -> impl Iterator<Item = &Arc<Segment>> + Clone {
        self.ended.iter().filter(move |_| with_ended).chain([&self.live])
    }

    pub fn ended_records(&self) -> impl DoubleEndedIterator<Item = &Record<App>> {
        self.ended.iter().flat_map(|segment| &segment.records)
    }

    /// The ended reports that `earlier` lacks, or has otherwise.
    pub fn ended_since<'s>(&'s self, earlier: &'s Self) -> Vec<&'s Record<App>> {
        let apart = |own: &'s Self, other: &Self| {
            let shared: HashSet<_> = other.ended.iter().map(|segment| Arc::as_ptr(segment).addr()).collect();
            let segments = own.ended.iter().filter(move |segment| !shared.contains(&Arc::as_ptr(segment).addr()));
            segments.flat_map(|segment| &segment.records)
        };
        let known: HashMap<_, _> = apart(earlier, self).map(|record| (record.facts.id, record)).collect();
        apart(self, earlier).filter(|new| known.get(&new.facts.id).is_none_or(|old| old.raw() != new.raw())).collect()
    }

    pub fn ended_count(&self) -> usize {
        self.ended.iter().map(|segment| segment.records.len()).sum()
    }

    pub fn len(&self) -> usize {
        self.ended_count() + self.live.records.len()
    }

    pub fn bytes(&self) -> usize {
        self.segments(true).map(|segment| segment.bytes).sum()
    }

    pub fn age(&self) -> Duration {
        Duration::from_millis((store::now() - self.time).try_into().unwrap_or_default())
    }
}

fn ids(records: &[Record<App>]) -> HashSet<Option<yarn_api::ApplicationId>> {
    records.iter().map(|record| record.facts.id).collect()
}

#[cfg(test)]
mod tests;
