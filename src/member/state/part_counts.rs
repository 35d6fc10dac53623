//! Which of the applications in a member's counts are unmanaged parts of other members' applications.

use std::sync::Arc;
use std::time::Duration;

use heddle_runtime::work;
use tokio::time::Instant;
use yarn_api::{App, AppCounts, Record};

use super::{Freshness, MemberState};
use crate::merge::part_counts::PartCounts;
use crate::store;

/// An RM may list an application a moment after one that started later.
const OVERLAP_MS: i64 = 1000;
/// A longer list is used for a millisecond for each application, so that an RM's load hardly grows with its size.
const SHORT_LIST: usize = 100;

/// What the last list showed.
#[derive(Clone, Default)]
pub struct ListedParts {
    /// The member's own counts at the time. While they stay the same, so do its parts.
    all: Option<AppCounts>,
    began: Option<Instant>,
    parts: Arc<PartCounts>,
    /// The start of the oldest live part, or else of the newest application. The next list begins there.
    since: i64,
    use_for: Duration,
}

#[derive(Clone, Copy)]
pub struct PartQuery {
    /// What the member's metrics count, if they were read.
    pub all: Option<AppCounts>,
    /// A list that began then or later will do.
    pub asked: Instant,
    /// They come from the view, which costs the member more.
    pub with_ended: bool,
}

impl MemberState {
    /// Also says whether the counts are as new as was asked. `recognizer` gives the test of whether an unmanaged
    /// application is a part.
    pub async fn count_parts<IsPart>(
        &self,
        query: PartQuery,
        recognizer: impl Fn() -> IsPart,
    ) -> (Arc<PartCounts>, bool)
    where
        IsPart: Fn(&App) -> bool + Send + Sync + 'static,
    {
        let will_do = |it: &ListedParts| it.began >= Some(query.asked) || (query.all.is_some() && it.all == query.all);
        // The first try may only join a list that began too early.
        for _ in 0..2 {
            let last = self.parts.value();
            if !will_do(&last) {
                let fetch = || list_parts(self.clone(), query, last.since, recognizer());
                self.parts.update(last.use_for, Freshness::Recent, self.member.short_wait(), fetch).await;
            }
        }
        let last = self.parts.value();
        (last.parts.clone(), will_do(&last))
    }

    /// For a part that was seen elsewhere, and that may be older than where the next list would begin.
    pub fn recount_parts(&self) {
        self.parts.set(ListedParts { all: None, since: 0, ..ListedParts::clone(&self.parts.value()) });
    }
}

async fn list_parts(
    state: MemberState,
    PartQuery { all, with_ended, .. }: PartQuery,
    since: i64,
    is_part: impl Fn(&App) -> bool,
) -> Option<ListedParts> {
    let (member, queues, began, time) = (&state.member, state.queues(), Instant::now(), store::now());
    let count = |apps: &mut dyn Iterator<Item = &Record<App>>, live: &[Record<App>], mut parts: PartCounts| {
        let mut start = live.iter().map(|app| app.facts.started).max();
        for part @ Record { facts: app, .. } in apps.filter(|app| app.facts.unmanaged && is_part(&app.facts)) {
            parts.insert(part, queues.find(&app.queue).map_or(&app.queue, |(path, _)| path));
            start = if app.has_ended() { start } else { start.min(Some(app.started)) };
        }
        let use_for = Duration::from_millis(if live.len() > SHORT_LIST { live.len() as u64 } else { 0 });
        let since = since.max(start.unwrap_or(0).saturating_sub(OVERLAP_MS));
        ListedParts { all, began: Some(began), parts: parts.into(), since, use_for }
    };
    let list_live = async || member.live_applications(&member.own_caller(), since, Instant::now()).await.into_answer();
    if with_ended && let Some(snapshot) = member.newest_snapshot().await {
        let mut apps = snapshot.segments(true).flat_map(|segment| &segment.records);
        let parts = PartCounts::new(state.status().id);
        if snapshot.time >= time {
            return Some(work::over_items(snapshot.len(), || count(&mut apps, &snapshot.live.records, parts)));
        }
        // The view is behind, so only its ended applications are still as it has them.
        let live = list_live().await?;
        let mut apps = apps.filter(|app| app.facts.has_ended()).chain(live.iter());
        let listed = work::over_items(snapshot.len(), || count(&mut apps, &live, parts));
        return Some(ListedParts { all: None, began: None, ..listed });
    }
    let live = list_live().await?;
    Some(count(&mut live.iter(), &live, PartCounts::default()))
}
