//! Finds an application's home: from memory, from the store, by the id's timestamp as a hint, and then by asking every member.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hadoop_common::Failure;
use tokio::time::{Instant, timeout, timeout_at};
use yarn_api::ApplicationId;

use super::answer::from_member;
use super::fan_out::Kind;
use super::{Answer, Error, RemoteError, Scope};
use crate::member::Member;
use crate::merge::join::Role;
use crate::model::{ClusterId, Intent, Outcome};
use crate::store::{self, Home, Key, PlacementState};

/// How long the likely home is asked alone, and how long an unmanaged part waits for a managed one to turn up.
const HEDGE_DELAY: Duration = Duration::from_millis(250);
const HOMES_REMEMBERED: u64 = 100_000;
/// How long a read waits for the store before it goes on without.
const STORE_TIMEOUT: Duration = Duration::from_secs(1);

/// Only homes that are known to have had the application, so that their "not found" can be believed.
pub(super) struct Homes(moka::sync::Cache<ApplicationId, ClusterId>);

impl Default for Homes {
    fn default() -> Self {
        Self(moka::sync::Cache::new(HOMES_REMEMBERED))
    }
}

impl Homes {
    pub fn forget_all(&self) {
        self.0.invalidate_all();
    }

    pub fn remember(&self, id: ApplicationId, home: &Member) {
        if let Some(cluster) = home.cluster() {
            self.0.insert(id, cluster.id.clone());
        }
    }
}

/// What a member has under an id.
pub(super) struct Found<T> {
    pub role: Role,
    pub report: T,
}

/// A home, with its report if it had to be asked for one.
pub(super) type Located<'s, T> = (&'s Arc<Member>, Option<T>);

impl Scope<'_> {
    /// `fetch_report` asks one member for the application's report, and gives `NotHere` for its "not found".
    pub(super) async fn locate<'s, T, R: RemoteError, Fetch: Future<Output = Outcome<Found<T>, R>>>(
        &'s self,
        id: ApplicationId,
        fetch_report: impl Fn(&'s Arc<Member>) -> Fetch,
    ) -> Result<Located<'s, T>, Error<R>> {
        if let Some(home) = self.named.as_ref().or_else(|| self.known_home(id)) {
            return Ok((home, None));
        }
        // Boxed, so that the poll of a known application stays small.
        Box::pin(self.discover(id, fetch_report)).await
    }

    async fn discover<'s, T, R: RemoteError, Fetch: Future<Output = Outcome<Found<T>, R>>>(
        &'s self,
        id: ApplicationId,
        fetch_report: impl Fn(&'s Arc<Member>) -> Fetch,
    ) -> Result<Located<'s, T>, Error<R>> {
        let (home, report) = match self.placement_state(id.into()).await {
            Some(PlacementState::Bound(cluster, record)) => match self.configured(id.into(), &cluster) {
                Ok(home) if record.accepted => (home, None),
                Ok(home) => (home, Some(self.confirm(id, home, &record, fetch_report(home)).await?)),
                // Its RM may have moved, and not be recognized yet.
                Err(gone) => {
                    self.search(id, fetch_report).await.map(|(home, report)| (home, Some(report))).or(Err(gone))?
                }
            },
            Some(PlacementState::Outdated(cluster, record)) => match self.search(id, &fetch_report).await {
                Err(Error::Refused(_)) => {
                    let home = self.configured(id.into(), &cluster)?;
                    (home, Some(self.confirm(id, home, &record, fetch_report(home)).await?))
                }
                found => found.map(|(home, report)| (home, Some(report)))?,
            },
            placement_state => match self.search(id, fetch_report).await {
                Ok((home, report)) => {
                    if placement_state == Some(PlacementState::Unknown) {
                        home.note_found(id.timestamp);
                    }
                    (home, Some(report))
                }
                Err(Error::Refused(_)) if placement_state.is_none() => {
                    return Err(Error::unavailable(format!(
                        "no cluster has {id}, but the store, which would know of a submit under way, is unavailable"
                    )));
                }
                Err(unknown @ Error::Refused(_)) => return self.check_removed(id.into()).and(Err(unknown)),
                Err(error) => return Err(error),
            },
        };
        self.federation.homes.remember(id, home);
        Ok((home, report))
    }

    /// `None` if the store cannot say now. Reads go on without it.
    pub(super) async fn placement_state(&self, key: Key) -> Option<PlacementState> {
        timeout(STORE_TIMEOUT, self.read_placement_state(key)).await.ok()?.ok()
    }

    /// Asks a home that is not known to have got the submit. `record` was read first: had it been read afterwards, a
    /// submit could land in between, and make a stale "not found" look final.
    async fn confirm<T, R>(
        &self,
        id: ApplicationId,
        home: &Member,
        record: &Home,
        fetch_report: impl Future<Output = Outcome<Found<T>, R>>,
    ) -> Result<T, Error<R>> {
        let in_flight = record.is_in_flight(store::now());
        match fetch_report.await {
            // Once the sender's time is up, "not found" passes: it is what makes a Java client submit again.
            Outcome::NotHere(_) if in_flight => {
                let cause = Answer::local(format!("{id} is being submitted to the cluster {}", home.name()));
                Err(Error::Unavailable(Answer { home: Some(home.name().clone()), ..cause }))
            }
            outcome => {
                let report = from_member(home.name(), outcome)?.value.report;
                let store = self.federation.store.clone();
                self.federation.tasks.spawn(async move { store.mark_accepted(id.into()).await });
                Ok(report)
            }
        }
    }

    /// Turns what the home said of an application into the answer. Its "not found" is believed.
    pub(super) fn answer_from_home<T, R>(
        &self,
        id: ApplicationId,
        home: &Member,
        outcome: Outcome<T, R>,
    ) -> Result<Answer<T>, Error<R>> {
        if matches!(outcome, Outcome::NotHere(_)) && self.named.is_none() {
            // An id that has no record, and that its home has forgotten, may be used again anywhere.
            self.federation.homes.0.invalidate(&id);
        }
        from_member(home.name(), outcome)
    }

    pub(super) fn known_home(&self, id: ApplicationId) -> Option<&Arc<Member>> {
        let home = self.member_of(&self.federation.homes.0.get(&id)?)?;
        home.cluster().is_some_and(|cluster| !cluster.is_forgotten).then_some(home)
    }

    /// Ends as soon as the application is seen, so that a frozen member delays only what it may hold itself.
    async fn search<'s, T, R: RemoteError, Fetch: Future<Output = Outcome<Found<T>, R>>>(
        &'s self,
        id: ApplicationId,
        fetch_report: impl Fn(&'s Arc<Member>) -> Fetch,
    ) -> Result<(&'s Arc<Member>, T), Error<R>> {
        let ask = |member| {
            let found = fetch_report(member);
            async move { (member, found.await) }
        };
        let (likely, mut others): (Vec<_>, Vec<_>) =
            self.members().iter().partition(|member| member.may_hold(id.timestamp));
        let disabled = likely.iter().copied().find(|member| member.intent() == Intent::Disabled);
        let mut asking: FuturesUnordered<_> = likely.into_iter().map(&ask).collect();
        let mut max_wait = Some(Instant::now() + HEDGE_DELAY);
        let (mut misses, mut unmanaged) = (Vec::new(), None);
        loop {
            let next = match max_wait {
                Some(until) => timeout_at(until, asking.next()).await.unwrap_or_default(),
                None => asking.next().await,
            };
            match next {
                Some((member, Outcome::Answered(Found { role, report }))) => match role {
                    Role::Managed => return Ok((member, report)),
                    Role::Unmanaged => {
                        unmanaged.get_or_insert((member, report));
                        max_wait = Some(Instant::now() + HEDGE_DELAY);
                    }
                    Role::UnmanagedPart => misses.push((member, Outcome::NotHere(R::application_not_found(id)))),
                },
                Some((member, miss)) => misses.push((member, miss.map(drop))),
                None if !others.is_empty() => {
                    asking.extend(others.drain(..).map(&ask));
                    max_wait = unmanaged.is_some().then(|| Instant::now() + HEDGE_DELAY);
                }
                None if unmanaged.is_none() && !asking.is_empty() => max_wait = None,
                None => break,
            }
        }
        if let Some(found) = unmanaged {
            return Ok(found);
        }
        let verdict = match disabled {
            Some(member) => from_member(member.name(), Failure::disabled().into()),
            None => self.outcomes(misses).check_missing(Kind::Single).map(|answer| answer.map(drop)),
        };
        Err(verdict.err().unwrap_or_else(|| Error::refused(R::application_not_found(id))))
    }
}
