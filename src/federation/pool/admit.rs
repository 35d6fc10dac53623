//! Whether a new job goes to a member now, or joins the line.

use std::borrow::Cow;
use std::time::Duration;

use heddle_runtime::overload::{self, Limit};
use tokio::time::Instant;
use yarn_api::ApplicationId;
use yarn_api::error::RemoteError;

use super::round::Findings;
use super::{Pool, State};
use crate::federation::place::{Admission, FailedMembers, in_queue_on};
use crate::federation::{Error, RequestContext};
use crate::model::MemberName;
use crate::pool::{HeldJob, HeldState, JobSettings, Owner, QuotaCheck, Totals};
use crate::routing::{Decision, Hold, Job, Placement};
use crate::store::{self, NewHold};

/// A job with a larger request, or with more text beside it, is not held.
const LARGEST_REQUEST: usize = 1 << 20;
const LARGEST_RECORD: usize = 4096;

/// A job's share of the limits on held jobs, from before it is stored until the copy of the line has it.
pub struct PendingHold<'p> {
    state: &'p State,
    user: String,
    bytes: u64,
}

impl Pool {
    /// What a submit would do now. Nothing is sent, recorded or counted.
    pub async fn explain(&self, context: &RequestContext, job: Job) -> Result<Placement, Error> {
        let (job, round) = (self.placer.complete(context, job).await?, self.state.last_round.load_full());
        let admission = self.admission(context, &job, job.reservation.is_none(), &round).await?;
        let decision = self.placer.decide(context, &job, &FailedMembers::new(), &admission, |_, _| {}).await?;
        Ok(Placement { job, decision })
    }

    /// Where a new job goes, with the quotas that the store must still check. It is held only if it `may_wait`.
    pub(in crate::federation) async fn admit<R: RemoteError>(
        &self,
        context: &RequestContext,
        job: &Job,
        failed: &FailedMembers,
        may_wait: bool,
    ) -> Result<(Decision, Option<QuotaCheck>), Error<R>> {
        let round = self.state.last_round.load_full();
        let admission = self.admission(context, job, may_wait, &round).await?;
        if admission.hold.is_some() {
            *self.state.last_submit.lock() = Some(Instant::now());
        }
        let decision = self.placer.place(context, job, failed, &admission).await?;
        let quota = admission.quota_for(context, job, &decision);
        Ok((decision, quota))
    }

    /// For a job whose earlier submit `home` has refused or may never have got. It cannot be held, as its id is bound.
    pub(in crate::federation) async fn readmit<R>(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        job: &Job,
        home: &MemberName,
    ) -> Result<Option<QuotaCheck>, Error<R>> {
        let (mut state, job) = (self.quotas_over(context, job, Duration::ZERO).await?, in_queue_on(context, job, home));
        if state.usage.listed.contains(&id) {
            return Ok(None);
        }
        state.admitted.retain(|earlier| earlier.id != id);
        state.judge(&job).map_err(|over| Error::unavailable(over.to_string()))?;
        Ok(state.check_for(&job))
    }

    async fn admission<'a, R>(
        &self,
        context: &'a RequestContext,
        job: &Job,
        may_wait: bool,
        round: &'a Findings,
    ) -> Result<Admission<'a>, Error<R>> {
        let config = context.config();
        let hold =
            (may_wait && config.routes.matching(job).hold).then_some(Hold { kept: &round.kept, is_in_line: false });
        let mut quotas = self.quotas_over(context, job, Duration::ZERO).await?;
        quotas.kept.extend(round.quotas.keys().filter(|_| may_wait && !quotas.quotas.is_empty()).cloned());
        Ok(Admission { hold, may_wait, quotas: Cow::Owned(quotas) })
    }

    /// Makes the record of a job that is to be held. `None` if the job is too large for that.
    pub(in crate::federation) async fn prepare<R>(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        (job, decision): (&Job, Decision),
        terms: JobSettings,
        request: Vec<u8>,
    ) -> Result<Option<(NewHold, PendingHold<'_>)>, Error<R>> {
        let size = serde_json::to_vec(&(job, &terms)).map_or(usize::MAX, |text| text.len());
        if request.len() > LARGEST_REQUEST || size > LARGEST_RECORD {
            return Ok(None);
        }
        let (cipher, clusters) =
            (self.store.cipher(&context.config().pool.keys)?, deciding_members(context, &decision));
        let mut held = HeldJob {
            id,
            owner: Owner::of(context.caller()),
            job: job.clone(),
            queue: queue_path(context, job),
            terms,
            clusters,
            is_priority_unchecked: false,
            state: HeldState::Waiting,
            held_at: store::now(),
            reason: decision.outcome.message().to_owned(),
            checked_at: 0,
            bytes: request.len() as u64,
            key_id: cipher.key_id(),
            version: 0,
        };
        if let Some(priority) = held.terms.priority.take().filter(|it| *it >= 0) {
            set_priority(context, &mut held, priority);
        }
        let pending = self.count_pending(context, &held).await?;
        let hold = NewHold::new(held, Placement { job: job.abridged(), decision }, request, &cipher);
        Ok(Some((hold.ok_or_else(|| Error::unavailable("the job cannot be encrypted"))?, pending)))
    }

    async fn count_pending<R>(
        &self,
        context: &RequestContext,
        HeldJob { job, bytes, .. }: &HeldJob,
    ) -> Result<PendingHold<'_>, Error<R>> {
        self.follow().await?;
        let (limits, mut pending_holds, line) =
            (&context.config().pool, self.state.pending_holds.lock(), self.state.copy.line());
        let with = |mut totals: Totals, more: &Totals| {
            (totals.jobs, totals.bytes) = (totals.jobs + more.jobs, totals.bytes + more.bytes);
            totals
        };
        let all = pending_holds.values().fold(line.totals(), with);
        let own = pending_holds.get(&job.user).into_iter().fold(line.totals_of(&job.user), with);
        let reached = [
            ("max_jobs_per_user", own.jobs >= limits.max_jobs_per_user.get()),
            ("max_bytes_per_user", own.bytes + bytes > limits.max_bytes_per_user.0),
            ("max_jobs", all.jobs >= limits.max_jobs.get()),
            ("max_bytes", all.bytes + bytes > limits.max_bytes.0),
        ];
        if let Some((key, _)) = reached.into_iter().find(|(_, is_reached)| *is_reached) {
            overload::count(Limit::HeldJobs);
            return Err(Error::unavailable(format!("the job would have to wait, and the held jobs fill pool.{key}")));
        }
        pending_holds.entry(job.user.clone()).or_default().add(*bytes);
        Ok(PendingHold { state: &self.state, user: job.user.clone(), bytes: *bytes })
    }

    /// The limits count the job by its `pending` until the copy of the line has it.
    pub(in crate::federation) async fn note_stored(&self, pending: Option<PendingHold<'_>>) {
        _ = self.follow().await;
        drop(pending);
    }

    /// Brings the copy of the line up to date.
    pub(super) async fn follow(&self) -> Result<(), store::Error> {
        self.state.copy.follow(&self.store, &self.members.config()).await
    }
}

impl Drop for PendingHold<'_> {
    fn drop(&mut self) {
        let mut pending_holds = self.state.pending_holds.lock();
        pending_holds.get_mut(&self.user).into_iter().for_each(|totals| totals.remove(self.bytes));
        pending_holds.retain(|_, totals| totals.jobs > 0);
    }
}

/// Those whose ACLs apply to a held job.
pub(super) fn deciding_members(context: &RequestContext, decision: &Decision) -> Vec<MemberName> {
    if decision.would_take.is_empty() {
        context.all.states.keys().cloned().collect()
    } else {
        decision.would_take.clone()
    }
}

/// As the first member that knows it has it.
pub(super) fn queue_path(context: &RequestContext, job: &Job) -> String {
    let name = job.queue_path.as_deref().unwrap_or(Job::named_or_default(&job.queue));
    let path = context.all.enabled_states().find_map(|state| Some(state.queues().find(name)?.0.to_owned()));
    path.unwrap_or_else(|| name.to_owned())
}

/// An RM lowers a priority to its maximum.
pub(super) fn set_priority(context: &RequestContext, job: &mut HeldJob, priority: i32) {
    let members = job.clusters.iter().filter_map(|name| context.all.get(name.as_str()));
    let told =
        members.filter_map(|member| member.site().conf.get("yarn.cluster.max-application-priority")?.parse().ok());
    let highest: Option<i32> = told.max();
    (job.terms.priority, job.is_priority_unchecked) =
        (Some(priority.min(highest.unwrap_or(priority))), highest.is_none());
}
