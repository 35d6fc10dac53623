//! Exactly once: an application or reservation is sent to one member, however often and wherever it is submitted.
//!
//! Each attempt is on record before it is sent, and is taken back only if it is proven unsent, or if the member refused
//! the caller before it read the submit. The store moves a home only when no attempt is left. Sending again to the same
//! home is always safe, as an RM ignores an id that it knows.

mod retry;

use std::time::Duration;

use hadoop_common::{Delivery, Failure, MissingReason};
use yarn_api::error::RemoteError;

use self::retry::retry_at_home;
use super::locate::holds;
use super::members::cluster_of;
use super::place::FailedMembers;
use super::pool::PendingHold;
use super::{
    Action, Answer, Audit, DelegationTokens, Error, Locator, Placer, Pool, RequestContext, audit, from_member, tokens,
};
use crate::member::{Member, SubmitEnd};
use crate::model::{ClusterId, MemberName, Outcome};
use crate::pool::QuotaCheck;
use crate::protocol::{Changes, Payload, Storable, Submission};
use crate::routing::{Job, Placement, Purpose, Verdict};
use crate::store::{self, Attempt, AttemptReason, AttemptResult, AuditRecord, Claim, Key, PlacementState, Store};

/// How long after its deadline an attempt still counts as in flight. It covers a slow RM and the replicas' clocks.
const GRACE: Duration = Duration::from_secs(5);

type Submitted<P> = Result<Answer<<P as Payload>::Answer>, Error<<P as Payload>::Refusal>>;

pub struct Submitter {
    store: Store,
    locator: Locator,
    placer: Placer,
    pool: Pool,
    tokens: DelegationTokens,
    audit: Audit,
}

/// The attempt to make next.
struct Next<'p> {
    attempt: Attempt,
    /// What the client is told if the member, as is likely, rejects the job.
    if_rejected: Option<String>,
    pending: Option<PendingHold<'p>>,
}

impl Submitter {
    pub(super) fn new(placer: Placer, pool: Pool, tokens: DelegationTokens, audit: Audit) -> Self {
        Self { store: placer.store.clone(), locator: placer.locator.clone(), placer, pool, tokens, audit }
    }

    pub async fn submit<P: Storable>(&self, context: &RequestContext, submission: Submission<P>) -> Submitted<P> {
        let key = submission.id;
        let (action, purpose) = match key {
            Key::Application(id) => {
                self.tokens.tie_to_job(id, &submission.tokens, submission.cancels_tokens).await?;
                (Action::Submit, Purpose::Run)
            }
            Key::Reservation(_) => (Action::Reserve, Purpose::Reserve),
        };
        let job = Job { offered: self.placer.offered_with(key), purpose, ..submission.job };
        let mut record = context.origin.begin(action, key);
        let delivered = self.deliver(context, Submission { job, ..submission }, &mut record).await;
        let (result, ending) = delivered.unwrap_or_else(|error| (Err(error), None));
        if let Ok(Answer { home: None, .. }) = result {
            // The job is held, and its record was stored with it.
            return result;
        }
        let record = audit::conclude(record, &result);
        let Some(ending) = ending else {
            self.audit.record(record).await;
            return result;
        };

        // The RM has answered, so the client gets that answer whatever the store does now. An attempt that is left
        // open only keeps the id at its home.
        if self.store.end_attempt(key, ending, Some(record.clone())).await.is_err() {
            audit::log(&record);
        }
        if let (Key::Application(id), Ok(Answer { home: Some(home), .. })) = (key, &result) {
            self.locator.remember(id, &context.all.states[home].member);
        }
        result
    }

    /// Each round sends to one member. Another round follows only if that member certainly got nothing. With the result
    /// comes how the last attempt ended, if it got an answer.
    async fn deliver<P: Storable>(
        &self,
        context: &RequestContext,
        mut submission: Submission<P>,
        record: &mut AuditRecord,
    ) -> Result<(Submitted<P>, Option<AttemptResult>), Error<P::Refusal>> {
        let (store, key) = (self.store.working()?, submission.id);
        submission.job = self.placer.complete(context, submission.job).await?;
        let (mut failed, mut denial) = (FailedMembers::new(), None);
        loop {
            let Next { attempt, if_rejected, pending } = match self.next_attempt(context, &submission, &failed).await {
                // If no other member would take the job, clients know an RM's own wording best.
                Err(refusal @ Error::Refused(_)) => return Ok((denial.unwrap_or(Err(refusal)), None)),
                attempt => attempt?,
            };
            let is_new = matches!(attempt.basis, AttemptReason::Placed(_));
            let is_found = matches!(attempt.basis, AttemptReason::Found);
            let is_for_member = attempt.member != ClusterId::pool();
            let wanted = is_for_member.then(|| self.locator.member_for(context, key, &attempt.member)).transpose()?;
            record.cluster = wanted.map(|wanted| wanted.name().to_string());
            let home = match (store.claim(key, attempt, record).await?, wanted) {
                (Claim::Granted(cluster), Some(wanted)) if is_found && self.locator.has_moved_address(&cluster) => {
                    wanted
                }
                (Claim::Granted(cluster), _) => self.locator.member_for(context, key, &cluster)?,
                (Claim::Held, _) => {
                    self.pool.note_stored(pending).await;
                    return Ok((Ok(Answer::local(P::accepted())), None));
                }
                (Claim::Retired, _) => return Err(retired(key)),
                (Claim::JustRestored, _) => return Err(just_restored(key)),
                (Claim::Closed(intent), Some(wanted)) => {
                    wanted.set_intent(intent);
                    failed.insert(
                        wanted.name().clone(),
                        Failure::unsent(MissingReason::Disabled, "it takes no new jobs"),
                    );
                    continue;
                }
                (Claim::OverQuota | Claim::Closed(_), _) => continue,
            };
            let (name, state) = (home.name(), context.state_of(home));
            let outcome = send(context, home, &submission, Changes::default()).await;
            let ending = match outcome {
                Outcome::Answered(_) => {
                    // An RM accepts a job for a queue that it lacks, and fails it unless a mapping rule gives it another.
                    if let (Some(message), Key::Application(id)) = (if_rejected, key)
                        && let Some(is_rejected) = home.has_rejected(context.caller(), id).await
                    {
                        state.note_mapping(context.caller(), !is_rejected);
                        if is_rejected {
                            let message = format!("{message}. The cluster {name} has failed {key}, so take a new id");
                            return Ok((Err(Error::rejected(message)), Some(AttemptResult::Accepted)));
                        }
                    }
                    AttemptResult::Accepted
                }
                Outcome::NotHere(_) if is_new => {
                    store.end_attempt(key, AttemptResult::Unsent, None).await?;
                    state.note_refused(context.caller());
                    failed.insert(name.clone(), Failure::denied());
                    denial.get_or_insert(from_member(name, outcome));
                    continue;
                }
                Outcome::Refused(_) | Outcome::NotHere(_) => AttemptResult::Refused,
                Outcome::Failed(failure) if failure.delivery == Delivery::Unsent => {
                    store.end_attempt(key, AttemptResult::Unsent, None).await?;
                    match failed.insert(name.clone(), failure) {
                        Some(earlier) => return Err(home_unavailable(key, name, &earlier)),
                        None => continue,
                    }
                }
                Outcome::Failed(failure) => return Err(home_unavailable(key, name, &failure)),
            };
            return Ok((from_member(name, outcome), Some(ending)));
        }
    }

    /// Where the next attempt should go: to where the id may be already, or else where the routes say.
    async fn next_attempt<P: Storable>(
        &self,
        context: &RequestContext,
        submission @ Submission { id: key, job, .. }: &Submission<P>,
        failed: &FailedMembers,
    ) -> Result<Next<'_>, Error<P::Refusal>> {
        let (key, mut quota) = (*key, None);
        let state = self.locator.placement_state(key).await?;
        let found = match state {
            PlacementState::Unknown | PlacementState::MaybeBound(..) => {
                self.locator.find_home(context, key, &job.queue).await?
            }
            _ => None,
        };
        let (member, basis, if_rejected) = match (found, state) {
            (_, PlacementState::Held(_)) => return Ok(Next::at_gateway(context, AttemptReason::Repeat, None)),
            (Some(member), _) => (member, AttemptReason::Found, None),
            (None, PlacementState::Retired) => return Err(retired(key)),
            (None, PlacementState::Bound(cluster, home) | PlacementState::MaybeBound(cluster, home)) => {
                let (member, recorded) = (self.locator.member_for(context, key, &cluster)?, home.placement());
                if !recorded.as_ref().is_some_and(|recorded| job.repeats(&recorded.job)) {
                    check_id_reuse(context, key, job, member).await?;
                }
                if let (Key::Application(id), false) = (key, home.accepted) {
                    quota = Box::pin(self.pool.readmit(context, id, job, member.name())).await?;
                }
                (member, AttemptReason::Repeat, recorded.and_then(|recorded| recorded.decision.if_rejected()))
            }
            (None, PlacementState::Unknown | PlacementState::Fresh) => {
                return self.first_attempt(context, submission, failed).await;
            }
        };
        if let Some(failure) = failed.get(member.name()) {
            return Err(home_unavailable(key, member.name(), failure));
        }
        Ok(Next { attempt: attempt(member, basis, quota)?, if_rejected, pending: None })
    }

    /// For an id that no member has.
    async fn first_attempt<P: Storable>(
        &self,
        context: &RequestContext,
        Submission { id, job, payload, .. }: &Submission<P>,
        failed: &FailedMembers,
    ) -> Result<Next<'_>, Error<P::Refusal>> {
        // A client that names a cluster polls that one. An unmanaged master, and a reservation, have their own times.
        let mut may_wait = context.only.is_none() && job.master.memory_mb() > 0 && job.reservation.is_none();
        loop {
            let (decision, quota) = self.pool.admit(context, job, failed, may_wait).await?;
            match (&decision.outcome, id) {
                (Verdict::Placed { cluster, .. }, _) => {
                    let (member, if_rejected) = (&context.all.states[cluster].member, decision.if_rejected());
                    let basis = AttemptReason::Placed(Box::new(Placement { job: job.abridged(), decision }));
                    return Ok(Next { attempt: attempt(member, basis, quota)?, if_rejected, pending: None });
                }
                (Verdict::Held { .. }, Key::Application(id)) => {
                    let (terms, request) = (payload.terms(store::now()), payload.to_stored());
                    if let Some((hold, pending)) =
                        Box::pin(self.pool.prepare(context, *id, (job, decision), terms, request)).await?
                    {
                        return Ok(Next::at_gateway(context, AttemptReason::Held(hold.into()), Some(pending)));
                    }
                    may_wait = false;
                }
                (Verdict::Wait { message } | Verdict::Held { message }, _) => return Err(Error::unavailable(message)),
                (Verdict::Refused { class, message }, _) => return Err(Error::exception(class, message)),
            }
        }
    }
}

impl<'p> Next<'p> {
    fn at_gateway(context: &RequestContext, basis: AttemptReason, pending: Option<PendingHold<'p>>) -> Self {
        let attempt = Attempt { member: ClusterId::pool(), basis, lasts: longest_attempt(context), quota: None };
        Self { attempt, if_rejected: None, pending }
    }
}

pub(super) fn attempt<R>(
    member: &Member,
    basis: AttemptReason,
    quota: Option<QuotaCheck>,
) -> Result<Attempt, Error<R>> {
    Ok(Attempt { member: cluster_of(member)?.id.clone(), basis, lasts: attempt_lasts(member), quota })
}

fn attempt_lasts(member: &Member) -> store::Millis {
    store::millis(member.config().limits.answer_timeout + GRACE)
}

pub(super) fn longest_attempt(context: &RequestContext) -> store::Millis {
    context.all.members.iter().map(|member| attempt_lasts(member)).max().unwrap_or_default()
}

/// Makes an attempt that is on record. `changes` are those that were made to the job while it was held.
pub(super) async fn send<P: Payload>(
    context: &RequestContext,
    home: &Member,
    submission: &Submission<P>,
    changes: Changes,
) -> Outcome<P::Answer, P::Refusal> {
    // A slow store, or a member that was tried before, must not have used up this one's time.
    let context = &context.with_new_deadline();
    let (config, state, job) = (context.config(), context.state_of(home), &submission.job);
    let queue = context.queue_name_on(home, config.routes.matching(job).queue_on(home.name(), job)).await;
    state.begin_submit();
    let outcome = match tokens::for_home(context, home, &submission.tokens).await {
        Ok(tokens) => {
            let queue = Some(queue).filter(|queue| *queue != job.queue).or(changes.queue);
            let environment = home.master_environment(&job.kind, config.master_routes()).await;
            let changes = Changes { queue, tokens, environment, ..changes };
            let deadline = context.arrived + home.config().limits.answer_timeout;
            retry_at_home(deadline, || submission.payload.send(home, &changes, context.arrived)).await
        }
        Err(failure) => Outcome::Failed(Failure { delivery: Delivery::Unsent, ..failure }),
    };
    state.end_submit(SubmitEnd::of(&outcome));
    outcome
}

/// A refused submit leaves its id bound but unused. That must not become a way around the routes.
async fn check_id_reuse<R: RemoteError>(
    context: &RequestContext,
    key: Key,
    job: &Job,
    member: &Member,
) -> Result<(), Error<R>> {
    let home = member.name();
    if context.config().routes.permit(job, home) {
        return Ok(());
    }
    match holds(context, member, context.caller(), key, &job.queue).await {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::rejected(format!(
            "{key} was used for another job on the cluster {home}, where this one may not run. Take a new id"
        ))),
        Err(failure) => Err(home_unavailable(key, home, &failure)),
    }
}

fn home_unavailable<R>(key: Key, home: &MemberName, failure: &Failure) -> Error<R> {
    let value = format!(
        "cluster {home} gave no answer ({failure}). It may have {key}, so no other cluster gets it. Submit the same id again"
    );
    let mut cause = Answer { home: Some(home.clone()), ..Answer::local(value) };
    cause.missing.push(home.clone(), failure.reason);
    Error::Unavailable(cause)
}

fn just_restored<R>(key: Key) -> Error<R> {
    let cause = format!("the store was just restored or failed over, and a submit of {key} may still be on its way");
    Error::unavailable(format!("{cause}. Submit the same id again"))
}

fn retired<R: RemoteError>(key: Key) -> Error<R> {
    Error::rejected(format!("{key} is too old, or its cluster was retired. Take a new id"))
}
