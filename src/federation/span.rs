//! Jobs that span members. The replica that a master calls carries its job: it keeps the job's record in the store, and
//! plays the master of each part. It takes the job from any other replica, and takes over those of replicas that are gone.

mod job;
mod lenders;
mod part;
mod status;
mod watch;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use hadoop_common::MissingReason;
pub use job::Master;
use parking_lot::Mutex;
pub use status::SpanStatus;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};
use yarn_api::{ApplicationId, AttemptId, Role};

use self::job::SpanningJob;
use super::{Error, Members, Placer, Pool};
use crate::model::{ClusterId, Outcome};
use crate::routing::Job;
use crate::span::Span;
use crate::store::{self, PlacementState, Store};

/// How many jobs can be claimed at once.
const CLAIM_LOCKS: usize = 256;
const READS_AT_ONCE: usize = 2;
/// How long a master that connects waits for a store that is down.
const STORE_WAIT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(500);

pub struct Spans {
    shared: Arc<Shared>,
    claim_locks: [tokio::sync::Mutex<()>; CLAIM_LOCKS],
    reads: Semaphore,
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
        let claim_locks = std::array::from_fn(|_| Default::default());
        Self { shared, claim_locks, reads: Semaphore::new(READS_AT_ONCE), _stop: stop.drop_guard() }
    }

    /// Whether the calls of the job's master may have to be read. Its route may have lost `span` since it was placed.
    pub async fn may_span(&self, id: ApplicationId) -> bool {
        let Shared { members, placer, .. } = &*self.shared;
        members.config().spans_jobs()
            || self.carried(id).is_some()
            || placer.locator.try_placement_state(id.into()).await.and_then(spanning).is_some()
    }

    /// For a master that its home has let in. `None` if its calls can be passed on unread.
    pub async fn connect(&self, attempt: AttemptId) -> Result<Option<Master>, Error> {
        let (id, until) = (attempt.application, Instant::now() + STORE_WAIT);
        let error = loop {
            match self.carry(id, None).await {
                Ok(job) => return job.map(|job| job.connect(attempt.attempt)).transpose(),
                Err(error) if Instant::now() >= until => break error,
                Err(_) => sleep(RETRY).await,
            }
        };
        // Only the record tells which containers are a part's.
        if self.may_have_part(id).await {
            return Err(error);
        }
        tracing::warn!(%id, cause = error.cause(), "a master is relayed unread, so its job cannot span");
        Ok(None)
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
        let Shared { store, members, placer, jobs, .. } = &*self.shared;
        let _turn = self.claim_locks[id.sequence.unsigned_abs() as usize % CLAIM_LOCKS].lock().await;
        if let Some(job) = self.carried(id) {
            if self
                .read(store.span_claim_number(id))
                .await
                .ok()
                .flatten()
                .is_none_or(|number| number <= job.claim.number)
            {
                return Ok(Some(job));
            }
            job.stop.cancel();
        }
        let placed = spanning(self.read(placer.locator.placement_state(id.into())).await?);
        if placed.is_none() && from.is_none() {
            return Ok(None);
        }
        let Some(claim) = store.claim_span(id, members.replica_id(), from).await? else { return Ok(None) };
        let mut record = self.read(store.span(id)).await?.unwrap_or_default();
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

    /// The masters of a replica that has died all come at once, and must leave the store to other calls too.
    async fn read<T>(&self, read: impl Future<Output = Result<T, store::Error>>) -> Result<T, store::Error> {
        let _turn = self.reads.acquire().await;
        self.shared.store.working()?;
        read.await
    }

    async fn may_have_part(&self, id: ApplicationId) -> bool {
        let members = self.shared.members.current();
        let found = join_all(members.members.iter().map(|member| member.look_up(id, Instant::now()))).await;
        found.iter().any(|found| match found {
            Outcome::Answered(app) => app.facts.role() == Role::UnmanagedPart,
            Outcome::Failed(failure) => !matches!(failure.reason, MissingReason::Disabled | MissingReason::NotYetUp),
            Outcome::Refused(_) => true,
            Outcome::NotHere(_) => false,
        })
    }
}

/// The home and the description of a job that may span.
fn spanning(state: PlacementState) -> Option<(ClusterId, Job)> {
    let (PlacementState::Bound(cluster, home) | PlacementState::MaybeBound(cluster, home)) = state else { return None };
    let placement = home.placement().filter(|it| it.job.span.is_some() && it.stays_home().is_none())?;
    Some((cluster, placement.job))
}
