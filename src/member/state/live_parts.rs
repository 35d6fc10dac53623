//! How many of the live applications in a member's metrics are unmanaged parts of other members' applications.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use yarn_api::{App, AppCounts};

use super::{Freshness, MemberState};
use crate::member::Member;

/// An RM may list an application a moment after one that started later.
const OVERLAP_MS: i64 = 1000;
/// A longer list is used for a millisecond for each application, so that an RM's load hardly grows with its size.
const SHORT_LIST: usize = 100;

/// What the last list of live applications showed.
#[derive(Clone, Default)]
pub struct LiveParts {
    /// The member's own counts at the time. While they stay the same, so do its parts.
    all: AppCounts,
    parts: AppCounts,
    /// The start of the oldest live part, or else of the newest application. The next list begins there.
    since: i64,
    use_for: Duration,
}

impl MemberState {
    /// `all` is what its metrics count now. `recognizer` gives the test of whether an unmanaged application is a part.
    pub async fn count_parts<IsPart>(&self, all: AppCounts, recognizer: impl FnOnce() -> IsPart) -> AppCounts
    where
        IsPart: Fn(&App) -> bool + Send + 'static,
    {
        let last = self.live_parts.value();
        if last.all != all {
            let fetch = || list_parts(self.member.clone(), all, last.since, recognizer());
            self.live_parts.update(last.use_for, Freshness::Recent, self.member.short_wait(), fetch).await;
        }
        self.live_parts.value().parts
    }

    /// For a part that was seen elsewhere, and that may be older than where the next list would begin.
    pub fn recount_parts(&self) {
        self.live_parts.set(LiveParts { all: AppCounts::default(), since: 0, ..*self.live_parts.value() });
    }
}

async fn list_parts(
    member: Arc<Member>,
    all: AppCounts,
    since: i64,
    is_part: impl Fn(&App) -> bool,
) -> Option<LiveParts> {
    let apps = member.live_applications(&member.own_caller(), since, Instant::now()).await.into_answer()?;
    let (mut parts, mut start) = (AppCounts::default(), apps.iter().map(|app| app.facts.started).max());
    for part in apps.iter().filter(|app| app.facts.unmanaged && is_part(&app.facts)) {
        parts.count(part);
        start = start.min(Some(part.facts.started));
    }
    let use_for = Duration::from_millis(if apps.len() > SHORT_LIST { apps.len() as u64 } else { 0 });
    Some(LiveParts { all, parts, since: since.max(start.unwrap_or(0).saturating_sub(OVERLAP_MS)), use_for })
}
