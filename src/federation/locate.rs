//! Finds an application's home: from memory, from the store, by the id's timestamp as a hint, and then by asking every member.

mod find_home;
mod parts;
mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
pub use find_home::holds;
pub(super) use parts::PartOutcomes;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;
use yarn_api::error::RemoteError;
use yarn_api::{App, ApplicationId, Record};

use self::parts::PartLocations;
use self::search::search;
use super::{Answer, Error, RequestContext, from_member};
use crate::member::Member;
use crate::model::{ClusterId, Clusters, MemberName, Outcome};
use crate::store::{self, Home, Key, PlacementState, Store};

const HOMES_REMEMBERED: u64 = 100_000;
/// How long a read waits for the store before it goes on without.
const STORE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Locator {
    /// Only homes that are known to have had the application, so that their "not found" can be believed.
    homes: moka::sync::Cache<ApplicationId, ClusterId>,
    /// As last read from the store.
    clusters: Arc<ArcSwap<Clusters>>,
    parts: PartLocations,
    store: Store,
    tasks: TaskTracker,
}

/// A home, with its report if it had to be asked for one.
type Located<'c> = (&'c Arc<Member>, Option<Record<App>>);

impl Locator {
    pub(super) fn new(store: Store, tasks: TaskTracker) -> Self {
        let homes = moka::sync::Cache::new(HOMES_REMEMBERED);
        Self { homes, clusters: Arc::default(), parts: PartLocations::default(), store, tasks }
    }

    /// `fetch` asks one member for the application's report, and gives `NotHere` for its "not found".
    pub async fn locate<'c, R: RemoteError, Fetch: Future<Output = Outcome<Record<App>, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        fetch: impl Fn(&'c Arc<Member>) -> Fetch,
    ) -> Result<Located<'c>, Error<R>> {
        if let Some(home) = context.only.as_ref().or_else(|| self.known_home(context, id)) {
            return Ok((home, None));
        }
        // Boxed, so that the poll of a known application stays small.
        Box::pin(self.discover(context, id, fetch)).await
    }

    async fn discover<'c, R: RemoteError, Fetch: Future<Output = Outcome<Record<App>, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        fetch: impl Fn(&'c Arc<Member>) -> Fetch,
    ) -> Result<Located<'c>, Error<R>> {
        let key = id.into();
        let (home, report) = match self.try_placement_state(key).await {
            Some(PlacementState::Bound(cluster, record)) => match self.member_for(context, key, &cluster) {
                Ok(home) if record.accepted => (home, None),
                Ok(home) => (home, Some(self.confirm(id, home, &record, fetch(home)).await?)),
                // Its RM may have moved, and not be recognized yet.
                Err(removed) => search(context, id, fetch).await.or(Err(removed))?,
            },
            Some(PlacementState::Held(home)) => self.confirm_release(context, id, home, fetch).await?,
            Some(PlacementState::MaybeBound(cluster, record)) => match search(context, id, &fetch).await {
                Err(Error::Refused(_)) => {
                    let home = self.member_for(context, key, &cluster)?;
                    (home, Some(self.confirm(id, home, &record, fetch(home)).await?))
                }
                found => found?,
            },
            state => match search(context, id, fetch).await {
                Ok((home, report)) => {
                    if state == Some(PlacementState::Unknown) {
                        home.note_found(id.timestamp);
                    }
                    (home, report)
                }
                Err(Error::Refused(_)) if state.is_none() => {
                    return Err(Error::unavailable(format!(
                        "no cluster has {id}, but the store, which would know of a submit under way, is unavailable"
                    )));
                }
                Err(unknown @ Error::Refused(_)) => return self.check_removed(context, key).and(Err(unknown)),
                Err(error) => return Err(error),
            },
        };
        self.remember(id, home);
        Ok((home, report))
    }

    /// Asks a home that is not known to have got the submit. `record` was read first: had it been read afterwards, a
    /// submit could land in between, and make a stale "not found" look final.
    async fn confirm<R>(
        &self,
        id: ApplicationId,
        home: &Member,
        record: &Home,
        fetch: impl Future<Output = Outcome<Record<App>, R>>,
    ) -> Result<Record<App>, Error<R>> {
        let in_flight = record.is_in_flight(store::now());
        match fetch.await {
            // Once the sender's time is up, "not found" passes: it is what makes a Java client submit again.
            Outcome::NotHere(_) if in_flight => {
                let cause = Answer::local(format!("{id} is being submitted to the cluster {}", home.name()));
                Err(Error::Unavailable(Answer { home: Some(home.name().clone()), ..cause }))
            }
            outcome => {
                let report = from_member(home.name(), outcome)?.value;
                let store = self.store.clone();
                self.tasks.spawn(async move { store.mark_accepted(id.into()).await });
                Ok(report)
            }
        }
    }

    /// A held job has a home only if the member that it is being sent to has got it. Its "not found" is never final.
    async fn confirm_release<'c, R, Fetch: Future<Output = Outcome<Record<App>, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        home: Option<ClusterId>,
        fetch: impl Fn(&'c Arc<Member>) -> Fetch,
    ) -> Result<Located<'c>, Error<R>> {
        let no_home = || Error::unavailable(format!("{id} is held by the gateway, and no cluster has it"));
        let home = self.member_for(context, id.into(), &home.ok_or_else(no_home)?)?;
        let report = fetch(home).await.into_answer().ok_or_else(no_home)?;
        self.store.mark_accepted(id.into()).await?;
        Ok((home, Some(report)))
    }

    /// Turns what the home said of an application into the answer. Its "not found" is believed.
    pub(super) fn answer_from_home<T, R>(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        home: &Member,
        outcome: Outcome<T, R>,
    ) -> Result<Answer<T>, Error<R>> {
        if matches!(outcome, Outcome::NotHere(_)) && context.only.is_none() {
            // An id that has no record, and that its home has forgotten, may be used again anywhere.
            self.homes.invalidate(&id);
        }
        from_member(home.name(), outcome)
    }

    pub(super) fn remember(&self, id: ApplicationId, home: &Member) {
        if let Some(cluster) = home.cluster() {
            self.homes.insert(id, cluster.id.clone());
        }
    }

    pub(super) fn known_home<'c>(&self, context: &'c RequestContext, id: ApplicationId) -> Option<&'c Arc<Member>> {
        let home = context.all.of_cluster(&self.homes.get(&id)?)?;
        home.cluster().is_some_and(|cluster| !cluster.is_forgotten).then_some(home)
    }

    /// What the store knows of `key`, and how far its home can be believed.
    pub(super) async fn placement_state(&self, key: Key) -> Result<PlacementState, store::Error> {
        Ok(match self.store.working()?.placement_state(key).await? {
            PlacementState::Bound(cluster, home) if self.has_moved_address(&cluster) => {
                PlacementState::MaybeBound(cluster, home)
            }
            state => state,
        })
    }

    /// `None` if the store cannot say now. Reads go on without it.
    pub(super) async fn try_placement_state(&self, key: Key) -> Option<PlacementState> {
        timeout(STORE_TIMEOUT, self.placement_state(key)).await.ok()?.ok()
    }

    /// The member that the store names as the `home` of `key`.
    pub(super) fn member_for<'c, R>(
        &self,
        context: &'c RequestContext,
        key: Key,
        home: &ClusterId,
    ) -> Result<&'c Arc<Member>, Error<R>> {
        context.all.of_cluster(home).ok_or_else(|| not_configured(key, &self.clusters.load().name_of(home)))
    }

    pub(super) fn clusters(&self) -> Arc<Clusters> {
        self.clusters.load_full()
    }

    pub(super) fn set_clusters(&self, clusters: Clusters) {
        let clusters = Arc::new(clusters);
        if self.clusters.swap(clusters.clone()).with_moved_address() != clusters.with_moved_address() {
            self.homes.invalidate_all();
        }
    }

    pub(super) fn has_moved_address(&self, cluster: &ClusterId) -> bool {
        self.clusters.load().with_moved_address().contains(cluster)
    }

    /// For an id that no member has. It may have been sent straight to a cluster that has left the config.
    fn check_removed<R>(&self, context: &RequestContext, key: Key) -> Result<(), Error<R>> {
        let clusters = self.clusters.load();
        match context.all.removed(&clusters).find(|cluster| cluster.may_hold(key.timestamp())) {
            Some(cluster) if !context.all.has_issued(key.timestamp()) => Err(not_configured(key, &cluster.name)),
            _ => Ok(()),
        }
    }
}

fn not_configured<R>(key: Key, home: &MemberName) -> Error<R> {
    let hint = format!("an operator must put it back, or run `heddle cluster forget {home}`");
    Error::unavailable(format!("{key} belongs to the cluster {home}, which is not in the config: {hint}"))
}
