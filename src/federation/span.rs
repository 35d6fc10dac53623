//! Jobs that span members. The replica that a master calls carries its job: it keeps the job's record in the store, and
//! plays the master of each part. It takes the job from any other replica, and takes over those of replicas that are gone.

mod job;
mod lenders;
mod part;
mod status;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use futures::{StreamExt, stream};
pub use job::Master;
use parking_lot::Mutex;
pub use status::SpanStatus;
use tokio::time::Instant;
use tokio_util::sync::{CancellationToken, DropGuard};
use yarn_api::{ApplicationId, AttemptId, Role};

use self::job::SpanningJob;
use super::{Error, Members, Placer, Pool};
use crate::model::ClusterId;
use crate::routing::Job;
use crate::span::Span;
use crate::store::{self, PlacementState, Store};

/// How many jobs can be claimed at once.
const CLAIM_LOCKS: usize = 256;

pub struct Spans {
    shared: Arc<Shared>,
    claim_locks: [tokio::sync::Mutex<()>; CLAIM_LOCKS],
    _stop: DropGuard,
}

/// What the tasks of the jobs need.
struct Shared {
    store: Store,
    members: Members,
    placer: Placer,
    pool: Pool,
    jobs: Mutex<HashMap<ApplicationId, Arc<SpanningJob>>>,
    stop: CancellationToken,
}

impl Spans {
    pub(super) fn new(members: Members, placer: Placer, pool: Pool) -> Self {
        let (store, stop) = (placer.store.clone(), CancellationToken::new());
        let shared = Arc::new(Shared { store, members, placer, pool, jobs: Mutex::default(), stop: stop.clone() });
        Self { shared, claim_locks: std::array::from_fn(|_| Default::default()), _stop: stop.drop_guard() }
    }

    /// Whether the calls of the job's master may have to be read.
    pub async fn may_span(&self, id: ApplicationId) -> bool {
        self.carried(id).is_some()
            || self.placed(id).await.map_or(self.shared.members.config().spans_jobs(), |it| it.is_some())
    }

    /// For a master that its home has let in. `None` if its calls can be passed on unread.
    pub async fn connect(&self, attempt: AttemptId) -> Result<Option<Master>, Error> {
        let id = attempt.application;
        match self.carry(id, None).await {
            Ok(Some(job)) => job.connect(attempt.attempt).map(Some),
            Ok(None) => Ok(None),
            // Only the record tells which containers are a part's.
            Err(error) if self.has_part(id).await => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Lets go of the jobs that other replicas have taken, and takes those that nobody carries.
    pub(super) async fn follow_claims(&self) {
        let Ok(claims) = self.shared.store.span_claims().await else { return };
        let mut left = Vec::new();
        for claim in claims {
            match self.carried(claim.id) {
                Some(job) if job.claim.number < claim.number => job.stop.cancel(),
                None if !self.shared.members.is_other_running(&claim.replica) => left.push(claim),
                _ => {}
            }
        }
        let take = |claim: store::SpanClaim| async move { drop(self.carry(claim.id, Some(claim.number)).await) };
        stream::iter(left).for_each_concurrent(CLAIM_LOCKS, take).await;
    }

    /// Another replica can then take the jobs over.
    pub(super) fn stop(&self) {
        self.shared.stop.cancel();
    }

    fn carried(&self, id: ApplicationId) -> Option<Arc<SpanningJob>> {
        self.shared.jobs.lock().get(&id).filter(|job| !job.stop.is_cancelled()).cloned()
    }

    /// Takes the job over: from any replica, or only `from` the claim of that number.
    async fn carry(&self, id: ApplicationId, from: Option<i64>) -> Result<Option<Arc<SpanningJob>>, Error> {
        let Shared { store, members, jobs, .. } = &*self.shared;
        let _turn = self.claim_locks[id.sequence.unsigned_abs() as usize % CLAIM_LOCKS].lock().await;
        if let Some(job) = self.carried(id) {
            let stored = async { store.working()?.span_claim_number(id).await };
            if stored.await.ok().flatten().is_none_or(|number| number <= job.claim.number) {
                return Ok(Some(job));
            }
            job.stop.cancel();
        }
        let placed = self.placed(id).await?;
        if placed.is_none() && from.is_none() {
            return Ok(None);
        }
        let Some(claim) = store.claim_span(id, members.replica_id(), from).await? else { return Ok(None) };
        let mut record = store.span(id).await?.unwrap_or_default();
        let Some((home, job)) = placed else {
            // Its home was forgotten. The parts end by themselves, as nothing calls for them.
            record.end();
            return Ok(store.save_span(claim, || record).await.map(|_| None)?);
        };
        let job = SpanningJob::new(self.shared.clone(), claim, (home, job), Span::new(id, record, store::now()));
        jobs.lock().insert(id, job.clone());
        tokio::spawn(watch::run(job.clone()));
        Ok(Some(job))
    }

    /// The home and the description of a job that may span.
    async fn placed(&self, id: ApplicationId) -> Result<Option<(ClusterId, Job)>, Error> {
        let state = self.shared.placer.locator.try_placement_state(id.into()).await;
        let (cluster, home) = match state.ok_or_else(|| Error::unavailable("the store is unavailable"))? {
            PlacementState::Bound(cluster, home) | PlacementState::MaybeBound(cluster, home) => (cluster, home),
            _ => return Ok(None),
        };
        let placement = home.placement().filter(|it| it.job.span.is_some() && it.stays_home().is_none());
        Ok(placement.map(|placement| (cluster, placement.job)))
    }

    async fn has_part(&self, id: ApplicationId) -> bool {
        let members = self.shared.members.current();
        let found = join_all(members.members.iter().map(|member| member.look_up(id, Instant::now()))).await;
        found.iter().filter_map(|found| found.answer()).any(|app| app.facts.role() == Role::UnmanagedPart)
    }
}
