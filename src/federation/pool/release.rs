//! Sends held jobs to their members, exactly once, and ends those that cannot be sent.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Delivery, Exception};
use tokio::time::{Instant, timeout};
use yarn_api::error::RemoteError;
use yarn_api::lifetime;

use super::Pool;
use crate::federation::locate::holds;
use crate::federation::members::cluster_of;
use crate::federation::place::FailedMembers;
use crate::federation::submit::{attempt, longest_attempt, send};
use crate::federation::{Action, Error, Origin, RequestContext};
use crate::member::Member;
use crate::model::{ClusterId, MemberName, Outcome};
use crate::pool::{HeldJob, HeldState, QuotaCheck};
use crate::protocol::{Changes, Stored, Submission};
use crate::routing::{Certainty, Decision, Job, Placement};
use crate::store::{self, Attempt, AttemptReason, AttemptResult, AuditRecord, Key};
use crate::telemetry::{self, HoldEnd};

/// The next round waits so long for the members' answers. Those that are slower come in the background.
const ANSWERS_WAIT: Duration = Duration::from_millis(250);
/// How many timers, and how many jobs after a restore, one round attends to.
const AT_ONCE: usize = 64;
/// A server error may be the job's fault, so it is not tried for ever.
const MOST_TRIES: u32 = 4;

/// A member that a release did not reach gets no other for so long, even if it passes its health checks.
const UNREACHED_PAUSE: Duration = Duration::from_secs(2);

/// A job that a round has given a member.
pub struct Release {
    /// As its owner.
    context: RequestContext,
    pub held: Arc<HeldJob>,
    pub attempt: Attempt,
    /// Every other member has refused its owner too.
    is_last_resort: bool,
}

pub struct End {
    held: Arc<HeldJob>,
    is_killed: bool,
    diagnostics: String,
}

impl Release {
    pub fn new(
        context: RequestContext,
        held: Arc<HeldJob>,
        job: Job,
        member: MemberName,
        decision: Decision,
        quota: Option<QuotaCheck>,
    ) -> Result<Self, Error> {
        let (member, is_last_resort) = (&context.all.states[&member].member, decision.certainty == Certainty::Unlikely);
        let basis = AttemptReason::Placed(Box::new(Placement { job: job.abridged(), decision }));
        Ok(Self { attempt: attempt::<Exception>(member, basis, quota)?, context, held, is_last_resort })
    }
}

impl End {
    pub fn failure(held: Arc<HeldJob>, diagnostics: &str) -> Self {
        Self { held, is_killed: false, diagnostics: format!("{diagnostics:.4000}") }
    }
}

impl Pool {
    pub(super) fn lately_failed(&self) -> FailedMembers {
        let mut unreached = self.state.unreached.lock();
        unreached.retain(|_, (moment, _)| moment.elapsed() < UNREACHED_PAUSE);
        unreached.iter().map(|(name, (_, failure))| (name.clone(), failure.clone())).collect()
    }

    /// Says whether any has left the line.
    pub(super) async fn release_all(&self, releases: Vec<Release>) -> bool {
        let claim = |Release { context, held, attempt, is_last_resort }| async move {
            let home = self.lease.claim_release(&held, attempt.lasts, Some(attempt)).await.ok()??;
            let pool = self.clone();
            Some(self.tasks.spawn(async move { pool.send_home(&context, &held, &home, is_last_resort).await }))
        };
        let sending =
            Vec::from_iter(join_all(Vec::from_iter(releases.into_iter().map(claim))).await.into_iter().flatten());
        let has_released = !sending.is_empty();
        _ = timeout(ANSWERS_WAIT, join_all(sending)).await;
        has_released
    }

    pub(super) async fn end_all(&self, ends: Vec<End>) {
        // What is left is found again in the next round.
        join_all(Vec::from_iter(ends.into_iter().map(|end| self.end(end)))).await;
    }

    async fn end(&self, End { held, is_killed, diagnostics }: End) -> Result<(), store::Error> {
        let begun = Origin::own(held.owner.caller()).begin(Action::Release, held.id);
        let detail = diagnostics.lines().next().unwrap_or_default().to_owned();
        let record = AuditRecord { result: "refused".to_owned(), detail, ..begun };
        let ended =
            HeldJob { state: HeldState::Ended { is_killed, at: store::now(), diagnostics }, ..HeldJob::clone(&held) };
        if self.store.change_held(&held, ended, Some(record)).await? {
            telemetry::unheld(if is_killed { HoldEnd::Killed } else { HoldEnd::Failed });
        }
        Ok(())
    }

    /// Ends lifetimes, repeats the submits that got no answer, and checks the jobs that a restore has left in doubt.
    pub(super) async fn attend_to_due(&self, context: &RequestContext) -> Result<(), store::Error> {
        let (due, unsure) = {
            let line = self.state.copy.line();
            let is_sure = |job: &&Arc<HeldJob>| !job.may_have_been_sent(self.store.restored_at());
            let due = Vec::from_iter(line.due(store::now()).filter(is_sure).take(AT_ONCE).cloned());
            (due, Vec::from_iter(line.unsure().take(AT_ONCE).cloned()))
        };
        if due.is_empty() && unsure.is_empty() {
            return Ok(());
        }
        let checking = join_all(Vec::from_iter(unsure.iter().map(|held| self.check_unsent(context, held))));
        _ = tokio::join!(checking, join_all(Vec::from_iter(due.into_iter().map(|held| self.attend_to(context, held)))));
        self.follow().await
    }

    async fn attend_to(&self, context: &RequestContext, held: Arc<HeldJob>) -> Result<(), store::Error> {
        let HeldState::Sending { .. } = held.state else {
            let expiry = lifetime::write(held.terms.expires.unwrap_or_default());
            let diagnostics = format!("Application is killed, as its lifetime ended at {expiry} while Heddle held it.");
            return self.end(End { held, is_killed: true, diagnostics }).await;
        };
        if self.store.home(held.id.into()).await?.is_none_or(|home| home.member.is_none()) {
            return self.end(End::failure(held, "The cluster that the job was being sent to has been retired.")).await;
        }
        if let Some(home) = self.lease.claim_release(&held, longest_attempt(context), None).await? {
            let (pool, context) = (self.clone(), self.members.context(Origin::own(held.owner.caller())));
            self.tasks.spawn(async move { pool.send_home(&context, &held, &home, true).await });
        }
        Ok(())
    }

    /// A restore may have lost that the job was released. It stays in doubt while a member does not answer.
    pub(super) async fn check_unsent(&self, context: &RequestContext, held: &HeldJob) -> Result<(), Error> {
        let (key, now, restored_at) = (held.id.into(), store::now(), self.store.restored_at());
        match self.locator.find_home::<Exception>(&context.with_new_deadline(), key, "").await? {
            Some(home) => self.store.note_held_found(key, cluster_of::<Exception>(home)?.id.clone()).await?,
            // Until then, a submit from before the restore may still arrive.
            None if now < restored_at + longest_attempt(context) => {}
            None => _ = self.store.change_held(held, HeldJob { checked_at: now, ..held.clone() }, None).await?,
        }
        Ok(())
    }

    /// Makes an attempt that is on record. One that is left open is repeated later.
    async fn send_home(
        &self,
        context: &RequestContext,
        held: &HeldJob,
        home: &ClusterId,
        is_last_resort: bool,
    ) -> Result<(), Error> {
        let (store, key) = (&self.store, Key::from(held.id));
        let (home, submission) = match self.restore(context, held, home).await {
            Ok(restored) => restored,
            Err(error) => {
                store.end_attempt(key, AttemptResult::Unsent, None).await?;
                return match error {
                    Error::Refused(refusal) => self.fail(held, &refusal.value.message).await,
                    error => Err(error),
                };
            }
        };
        let changes = Changes {
            queue: Some(held.job.queue.clone()).filter(|queue| !queue.is_empty()),
            priority: held.terms.priority,
            expires: held.terms.expires,
            ..Changes::default()
        };
        let refusal = match send(context, home, &submission, changes).await {
            Outcome::Answered(()) => {
                // Clients that have seen ACCEPTED must not see an earlier state.
                home.has_rejected(context.caller(), held.id).await;
                return self.note_accepted(context, held, home).await;
            }
            Outcome::NotHere(_) if !is_last_resort => {
                context.state_of(home).note_refused(context.caller());
                return Ok(store.end_attempt(key, AttemptResult::Unsent, None).await?);
            }
            Outcome::Failed(failure) if failure.delivery == Delivery::Unsent => {
                self.state.unreached.lock().insert(home.name().clone(), (Instant::now(), failure));
                return Ok(store.end_attempt(key, AttemptResult::Unsent, None).await?);
            }
            Outcome::Failed(_) => return Ok(()),
            Outcome::Refused(refusal) | Outcome::NotHere(refusal) => refusal,
        };
        store.end_attempt(key, AttemptResult::Refused, None).await?;
        let has_tries = !matches!(held.state, HeldState::Sending { tries, .. } if tries + 1 >= MOST_TRIES);
        // An earlier try may have arrived, and a server error may come after the RM has taken the job.
        match holds(&context.with_new_deadline(), home, context.caller(), key, "").await {
            Ok(true) => self.note_accepted(context, held, home).await,
            Ok(false) if !(refusal.is_server_error() && has_tries) => {
                self.fail(held, &format!("The cluster {} refused the job: {}", home.name(), refusal.message)).await
            }
            _ => Ok(()),
        }
    }

    /// It is `Refused` if the job can never be sent.
    async fn restore<'c>(
        &self,
        context: &'c RequestContext,
        held: &HeldJob,
        home: &ClusterId,
    ) -> Result<(&'c Member, Submission<Stored>), Error> {
        let home = self.locator.member_for::<Exception>(context, held.id.into(), home)?;
        let cipher = self.store.cipher(&context.config().pool.keys)?;
        if !cipher.has_key(&held.key_id) {
            return Err(Error::unavailable("pool.key_file lacks the job's key"));
        }
        let submission =
            self.store.held_request(held, &cipher).await?.and_then(|it| Stored::read(it, context.caller()));
        let submission = submission
            .ok_or_else(|| Error::<Exception>::rejected("The job's request cannot be read from the store."))?;
        Ok((
            home,
            Submission { job: self.placer.complete::<Exception>(context, held.job.clone()).await?, ..submission },
        ))
    }

    async fn note_accepted(&self, context: &RequestContext, held: &HeldJob, home: &Member) -> Result<(), Error> {
        let (begun, cluster) = (context.origin.begin(Action::Release, held.id), Some(home.name().to_string()));
        let record = AuditRecord { cluster, result: "ok".to_owned(), ..begun };
        self.store.end_attempt(held.id.into(), AttemptResult::Accepted, Some(record)).await?;
        self.locator.remember(held.id, home);
        telemetry::released(Duration::from_millis((store::now() - held.held_at).try_into().unwrap_or_default()));
        Ok(())
    }

    /// For a job whose record has changed since `held` was read, by an attempt to send it.
    async fn fail(&self, held: &HeldJob, diagnostics: &str) -> Result<(), Error> {
        let Some(current) = self.store.held_job(held.id).await?.filter(HeldJob::is_live) else { return Ok(()) };
        Ok(self.end(End::failure(current.into(), diagnostics)).await?)
    }
}
