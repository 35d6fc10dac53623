//! Exactly once: an application or reservation is sent to one member, however often and wherever it is submitted.
//!
//! Each attempt is on record before it is sent, and is taken back only if it is proven unsent. The store moves a home only
//! when no attempt is left. Sending again to the same home is always safe, as an RM ignores an id that it knows.

use std::sync::Arc;
use std::time::Duration;

use hadoop_common::{Delivery, Exception, Failure, MissingReason};
use tokio::time::Instant;

use super::answer::from_member;
use super::audit::{self, Action, Origin};
use super::clusters::cluster_of;
use super::member_state::SubmitEnd;
use super::placing::FailedMembers;
use super::{Answer, Error, RemoteError, Scope};
use crate::member::Member;
use crate::model::{MemberName, Outcome};
use crate::routing::{self, Job, Placement, Purpose};
use crate::store::{self, Attempt, AttemptReason, AttemptResult, AuditRecord, Claim, Key, PlacementState};

/// A submit that may have arrived is repeated after these pauses, while its deadline lasts. Then the client must repeat.
const REPEATS: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(500)];
/// How long after its deadline an attempt still counts as in flight. It covers a slow RM and the replicas' clocks.
const GRACE: Duration = Duration::from_secs(5);
/// What an RM says to the loser when two submits of one id reach it at the same moment.
const DUPLICATE: &str = "is already present";

/// A submit's result, and how its last attempt ended if it got an answer.
type Sent<T, R> = (Result<Answer<T>, Error<R>>, Option<AttemptResult>);

impl Scope<'_> {
    /// `send` makes one attempt at one member, with another queue if it is given one. It may be called several times.
    /// It is given the attempt's own scope, whose deadlines count from when the attempt was recorded.
    pub async fn submit<'s, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        origin: &Origin,
        id: impl Into<Key>,
        job: Job,
        send: impl Fn(Scope<'s>, &'s Arc<Member>, Option<String>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let key = id.into();
        let (action, purpose) = match key {
            Key::Application(_) => (Action::Submit, Purpose::Run),
            Key::Reservation(_) => (Action::Reserve, Purpose::Reserve),
        };
        let job = Job { offered: self.federation.offers.get(&key), ..job };
        let mut record = origin.begin(action, key);
        let sent = self.deliver(origin, key, Job { purpose, ..job }, &mut record, send).await;
        let (result, ending) = sent.unwrap_or_else(|error| (Err(error), None));
        let record = audit::conclude(record, &result);
        let Some(ending) = ending else {
            self.federation.record(record).await;
            return result;
        };

        // The RM has answered, so the client gets that answer whatever the store does now. An attempt that is left
        // open only keeps the id at its home.
        if self.federation.store.end_attempt(key, ending, Some(record.clone())).await.is_err() {
            audit::log(&record);
        }
        if let (Key::Application(id), Ok(Answer { home: Some(home), .. })) = (key, &result)
            && let Some(home) = self.member(home.as_str())
        {
            self.federation.homes.remember(id, home);
        }
        result
    }

    /// Each round sends to one member. Another round follows only if that member certainly got nothing.
    async fn deliver<'s, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &'s self,
        origin: &Origin,
        key: Key,
        job: Job,
        record: &mut AuditRecord,
        send: impl Fn(Scope<'s>, &'s Arc<Member>, Option<String>) -> Call,
    ) -> Result<Sent<T, R>, Error<R>> {
        let store = self.federation.working_store()?;
        let job = self.complete(&origin.caller, job).await?;
        let (mut misses, mut denial) = (FailedMembers::new(), None);
        loop {
            let (attempt, if_rejected) = match self.next_attempt(origin, key, &job, &misses).await {
                // If no other member would take the job, clients know an RM's own wording best.
                Err(refusal @ Error::Refused(_)) => return Ok((denial.unwrap_or(Err(refusal)), None)),
                attempt => attempt?,
            };
            let (is_new, is_found) =
                (matches!(attempt.basis, AttemptReason::Placed(_)), matches!(attempt.basis, AttemptReason::Found));
            let wanted = attempt.member.clone();
            record.cluster = Some(self.name_of(&wanted).to_string());
            let home = match store.claim(key, attempt, record).await? {
                Claim::Granted(cluster) if is_found && self.is_confusable(&cluster) => self.configured(key, &wanted)?,
                Claim::Granted(cluster) => self.configured(key, &cluster)?,
                Claim::Retired => return Err(retired(key)),
                Claim::TooSoon => return Err(too_soon(key)),
                Claim::Closed(intent) => {
                    self.configured(key, &wanted)?.set_intent(intent);
                    misses.insert(
                        self.name_of(&wanted),
                        Failure::unsent(MissingReason::Disabled, "it takes no new jobs"),
                    );
                    continue;
                }
            };
            let name = home.name().clone();
            // A slow store, or a member that was tried before, must not have used up this one's time.
            let attempt = self.starting_at(Instant::now());
            let queue =
                attempt.queue_name_on(home, self.member_set.config.routes.matching(&job).queue_on(&name, &job)).await;
            let queue = Some(queue).filter(|queue| *queue != job.queue);
            self.member_state(home).begin_submit();
            let outcome =
                attempt.retry_at_home(home, || send(self.starting_at(attempt.arrived), home, queue.clone())).await;
            self.member_state(home).end_submit(SubmitEnd::of(&outcome));
            let ending = match outcome {
                Outcome::Answered(_) => {
                    if let (Some(message), Key::Application(id)) = (if_rejected, key)
                        && self.rejects(home, &origin.caller, id).await
                    {
                        let message = format!("{message}. The cluster {name} has failed {key}, so take a new id");
                        return Ok((Err(Error::exception(Exception::YARN, message)), Some(AttemptResult::Accepted)));
                    }
                    AttemptResult::Accepted
                }
                Outcome::NotHere(_) if is_new => {
                    store.end_attempt(key, AttemptResult::Unsent, None).await?;
                    self.member_state(home).note_refused(&origin.caller);
                    misses.insert(name.clone(), Failure::denied());
                    denial.get_or_insert(from_member(&name, outcome));
                    continue;
                }
                Outcome::Refused(_) | Outcome::NotHere(_) => AttemptResult::Refused,
                Outcome::Failed(failure) if failure.delivery == Delivery::Unsent => {
                    store.end_attempt(key, AttemptResult::Unsent, None).await?;
                    match misses.insert(name.clone(), failure) {
                        Some(earlier) => return Err(home_unavailable(key, &name, &earlier)),
                        None => continue,
                    }
                }
                Outcome::Failed(failure) => return Err(home_unavailable(key, &name, &failure)),
            };
            return Ok((from_member(&name, outcome), Some(ending)));
        }
    }

    fn starting_at(&self, arrived: Instant) -> Scope<'_> {
        Scope { member_set: self.member_set.clone(), named: self.named.clone(), arrived, ..*self }
    }

    /// Where the next attempt should go: to where the id may be already, or else where the routes say. With it comes
    /// what the client is told if the member, as is likely, rejects the job.
    async fn next_attempt<R: RemoteError>(
        &self,
        origin: &Origin,
        key: Key,
        job: &Job,
        misses: &FailedMembers,
    ) -> Result<(Attempt, Option<String>), Error<R>> {
        let mut if_rejected = None;
        let placement_state = self.read_placement_state(key).await?;
        let found = match placement_state {
            PlacementState::Unknown | PlacementState::Outdated(..) => {
                self.find_home(&origin.caller, key, &job.queue).await?
            }
            _ => None,
        };
        let bound = match (found, placement_state) {
            (Some(member), _) => Some((member.name().clone(), AttemptReason::Found)),
            (None, PlacementState::Retired) => return Err(retired(key)),
            (None, PlacementState::Bound(cluster, home) | PlacementState::Outdated(cluster, home)) => {
                let member = self.configured(key, &cluster)?;
                let recorded = home.placement();
                if_rejected = recorded.as_ref().and_then(|recorded| recorded.decision.if_rejected());
                if !recorded.is_some_and(|recorded| job.repeats(&recorded.job)) {
                    self.check_other_job(origin, key, job, member).await?;
                }
                Some((member.name().clone(), AttemptReason::Repeat))
            }
            (None, PlacementState::Unknown | PlacementState::Fresh) => None,
        };
        let (member, basis) = match bound {
            Some((name, basis)) => match misses.get(&name) {
                Some(failure) => return Err(home_unavailable(key, &name, failure)),
                None => (name, basis),
            },
            None => {
                let decision = self.place(&origin.caller, job, misses).await?;
                if_rejected = decision.if_rejected();
                match &decision.outcome {
                    routing::Verdict::Placed { cluster, .. } => {
                        (cluster.clone(), AttemptReason::Placed(Box::new(Placement { job: job.abridged(), decision })))
                    }
                    routing::Verdict::Wait { message } => return Err(Error::unavailable(message)),
                    routing::Verdict::Refused { class, message } => return Err(Error::exception(class, message)),
                }
            }
        };
        let member =
            self.member(member.as_str()).ok_or_else(|| Error::unavailable(self.no_such_member(member.as_str())))?;
        let lasts = store::millis(member.config().limits.answer_timeout + GRACE);
        Ok((Attempt { member: cluster_of(member)?.id.clone(), basis, lasts }, if_rejected))
    }

    /// A refused submit leaves its id bound but unused. That must not become a way around the routes.
    async fn check_other_job<R: RemoteError>(
        &self,
        origin: &Origin,
        key: Key,
        job: &Job,
        member: &Arc<Member>,
    ) -> Result<(), Error<R>> {
        let home = member.name();
        if self.member_set.config.routes.permit(job, home) {
            return Ok(());
        }
        match self.holds(member, &origin.caller, key, &job.queue).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(Error::exception(
                Exception::YARN,
                format!(
                    "{key} was used for another job on the cluster {home}, where this one may not run. Take a new id"
                ),
            )),
            Err(failure) => Err(home_unavailable(key, home, &failure)),
        }
    }

    /// Sends until there is an answer. The failure is `Unsent` only if the first and only try was, and `NotHere` means
    /// that the member refused the caller before it looked at that try.
    async fn retry_at_home<T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        home: &Member,
        send: impl Fn() -> Call,
    ) -> Outcome<T, R> {
        let deadline = self.arrived + home.config().limits.answer_timeout;
        let mut pauses = REPEATS.into_iter();
        let mut doubt = None;
        loop {
            let failure = match send().await {
                Outcome::Failed(failure) => failure,
                Outcome::Refused(refusal) if refusal.message().contains(DUPLICATE) => {
                    Failure::maybe_sent(MissingReason::Busy, "another submit of this id reached it at the same moment")
                }
                Outcome::Refused(refusal) if refusal.denies_caller() && doubt.is_none() => {
                    return Outcome::NotHere(refusal);
                }
                answer => return answer,
            };
            let failure = doubt.take().unwrap_or(failure);
            let pause = pauses.next().filter(|pause| Instant::now() + *pause < deadline);
            match (failure.delivery, pause) {
                (Delivery::MaybeSent, Some(pause)) => tokio::time::sleep(pause).await,
                _ => return failure.into(),
            }
            doubt = Some(failure);
        }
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

fn too_soon<R>(key: Key) -> Error<R> {
    let cause = format!("the store was just restored or failed over, and a submit of {key} may still be on its way");
    Error::unavailable(format!("{cause}. Submit the same id again"))
}

fn retired<R: RemoteError>(key: Key) -> Error<R> {
    Error::exception(Exception::YARN, format!("{key} is too old, or its cluster was retired. Take a new id"))
}
