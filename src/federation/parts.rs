//! The unmanaged parts that applications have beside their homes. No report tells of them and no filter finds them, so
//! they are noted from lists: those that clients read, and those of each member's new applications.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use hadoop_common::MissingReason;
use tokio::time::{Instant, timeout};
use yarn_api::ApplicationId;
use yarn_api::rest::{Query, Request};

use super::locate::Found;
use super::member_state::Freshness;
use super::{Answer, Error, Federation, RemoteError, Scope};
use crate::member::Member;
use crate::merge::join::Role;
use crate::merge::rest::AppCounts;
use crate::model::{MemberName, Outcome};

const APPLICATIONS_REMEMBERED: u64 = 100_000;
const LIVE: &str = "states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING&deSelects=resourceRequests,resourceInfo,timeouts";
/// An RM may list an application a moment after one that started later.
const OVERLAP_MS: i64 = 1000;
/// A longer list is used for a millisecond for each application, so that an RM's load hardly grows with its size.
const SHORT_LIST: usize = 100;

/// The members on which each application has a part.
pub(super) struct PartLocations(moka::sync::Cache<ApplicationId, Vec<MemberName>>);

impl Default for PartLocations {
    fn default() -> Self {
        Self(moka::sync::Cache::new(APPLICATIONS_REMEMBERED))
    }
}

impl PartLocations {
    fn has(&self, id: ApplicationId, member: &Member) -> bool {
        self.0.get(&id).is_some_and(|members| members.contains(member.name()))
    }

    /// Says whether the part is new.
    fn insert(&self, id: ApplicationId, member: &Member) -> bool {
        let is_new = !self.has(id, member);
        if is_new {
            self.0.entry(id).and_upsert_with(|known| {
                known.into_iter().flat_map(|it| it.into_value()).chain([member.name().clone()]).collect()
            });
        }
        is_new
    }
}

/// What the last list of one member's live applications showed.
#[derive(Clone, Default)]
pub(super) struct LiveParts {
    /// The member's own counts at the time. While they stay the same, so do its parts.
    all: AppCounts,
    parts: AppCounts,
    /// The start of the oldest live part, or else of the newest application. The next list begins there.
    since: i64,
    use_for: Duration,
}

impl Scope<'_> {
    /// An application's report from its home. `add_usage` adds that of its parts, if any are known.
    pub(super) async fn whole_report<'s, R: RemoteError, Fetch: Future<Output = Outcome<Found<Bytes>, R>>>(
        &'s self,
        id: ApplicationId,
        fetch_report: impl Fn(&'s Arc<Member>) -> Fetch,
        add_usage: fn(&Bytes, &[Bytes]) -> Option<Bytes>,
    ) -> Result<Answer<Bytes>, Error<R>> {
        let (home, report) = self.locate(id, &fetch_report).await?;
        let outcome = match report {
            Some(report) => Outcome::Answered(report),
            None => fetch_report(home).await.map(|found| found.report),
        };
        let mut answer = self.answer_from_home(id, home, outcome)?;
        let Some(names) = self.federation.parts.0.get(&id) else { return Ok(answer) };
        let mut asking = Vec::new();
        for member in self.members().iter().filter(|it| it.name() != home.name() && names.contains(it.name())) {
            let found = timeout(longest_wait(member), fetch_report(member));
            asking.push(async move { (member, found.await) });
        }
        let mut parts = Vec::new();
        for (member, found) in join_all(asking).await {
            match found {
                Ok(Outcome::Answered(part)) if part.role != Role::Managed => parts.push(part.report),
                Ok(Outcome::Failed(failure)) => answer.missing.push(member.name().clone(), failure.reason),
                Err(_) => answer.missing.push(member.name().clone(), MissingReason::Timeout),
                Ok(_) => {}
            }
        }
        if !parts.is_empty() {
            answer.value = add_usage(&answer.value, &parts).unwrap_or(answer.value);
        }
        Ok(answer)
    }

    /// For a part that a merged list has shown.
    pub(super) fn note_part(&self, id: ApplicationId, member: &Member) {
        if self.federation.parts.insert(id, member) {
            // It may be older than where the next list would begin.
            let live = &self.member_state(member).live_parts;
            live.set(LiveParts { all: AppCounts::default(), since: 0, ..*live.value() });
        }
    }

    /// How many of `all`, which a member's metrics count, are parts of other members' applications.
    pub(super) async fn count_parts(&self, member: &Arc<Member>, all: AppCounts) -> AppCounts {
        if self.members().len() == 1 || (all.running == 0 && all.pending == 0) {
            return AppCounts::default();
        }
        let live = &self.member_state(member).live_parts;
        let last = live.value();
        if last.all != all {
            let fetch = || self.federation.clone().list_live_parts(member.clone(), all, last.since);
            live.update(last.use_for, Freshness::Recent, longest_wait(member), fetch).await;
        }
        live.value().parts
    }
}

impl Federation {
    async fn list_live_parts(self: Arc<Self>, member: Arc<Member>, all: AppCounts, since: i64) -> Option<LiveParts> {
        let query = Query::parse(&format!("{LIVE}&startedTimeBegin={since}"));
        let request = Request::api(&member.own_caller(), &["apps"]).with_query(query);
        let Outcome::Answered(list) = member.applications(&request, Instant::now()).await else { return None };
        let (scope, mut parts) = (self.scope(), AppCounts::default());
        let mut start = list.iter().map(|application| application.started).max().unwrap_or_default();
        for (index, application) in list.iter().enumerate().filter(|(_, application)| application.unmanaged) {
            let Some(id) = application.id else { continue };
            let is_part = match scope.known_home(id) {
                Some(home) => home.name() != member.name(),
                None => Role::of(true, &application.name) == Role::UnmanagedPart || self.parts.has(id, &member),
            };
            if is_part {
                self.parts.insert(id, &member);
                parts.count(&list.tree(index));
                start = start.min(application.started);
            }
        }
        let length = Some(list.iter().len()).filter(|length| *length > SHORT_LIST).unwrap_or_default();
        let since = since.max(start.saturating_sub(OVERLAP_MS));
        Some(LiveParts { all, parts, since, use_for: Duration::from_millis(length as u64) })
    }
}

/// A part adds little to an answer, so a frozen member must not hold that up for long.
fn longest_wait(member: &Member) -> Duration {
    member.config().limits.answer_timeout / 5
}
