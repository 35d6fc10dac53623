//! Changes to what already has a home.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, timeout};
use tokio_util::task::TaskTracker;
use tracing::Instrument;
use yarn_api::error::{RemoteError, Wording};
use yarn_api::{ApplicationId, ReservationId};

use super::{Action, Answer, Answers, Audit, Error, Locator, Outcomes, Pool, ReadKind, RequestContext, from_member};
use crate::member::Member;
use crate::model::{MemberName, Outcome};
use crate::pool::{Change, HeldJob};
use crate::protocol::rest::Rest;
use crate::protocol::{ChangeReply, Protocol};
use crate::store::PlacementState;

/// How long a kill's answer waits for the unmanaged parts. They are still ended after that.
const PARTS_TIMEOUT: Duration = Duration::from_millis(250);

pub struct Updater {
    locator: Locator,
    pool: Pool,
    audit: Audit,
    tasks: TaskTracker,
}

/// A change as it is made to a job that the gateway holds, and the answer from the job and whether it has changed.
pub struct HeldChange<R, Answer> {
    pub change: Result<Change, R>,
    pub answer: Answer,
}

impl Updater {
    pub(super) fn new(locator: Locator, pool: Pool, audit: Audit, tasks: TaskTracker) -> Self {
        Self { locator, pool, audit, tasks }
    }

    /// Sends a change to an application's home and its parts, once, or makes it here if the job is held.
    pub async fn application<'c, T: ChangeReply, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        action: Action,
        id: ApplicationId,
        HeldChange { change, answer }: HeldChange<R, impl FnOnce(&HeldJob, bool) -> T>,
        send: impl Fn(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let making = async {
            let changed = match change {
                Ok(change) => Box::pin(self.pool.change(context, id, &change))
                    .await
                    .map_err(|it| it.map_refusal(R::from_exception))?,
                Err(refusal) if self.pool.find(context, id).await.is_some() => return Err(Error::refused(refusal)),
                Err(_) => None,
            };
            match changed {
                Some((held, has_changed)) => Ok(Answer::local(answer(&held, has_changed))),
                None => {
                    let of_home = self.send_home(context, id, &send).await;
                    Box::pin(self.send_to_parts(context, action, id, of_home, &send)).await
                }
            }
        };
        let was_late =
            |answer: &Answer<T>| (action == Action::Kill && answer.value.had_ended()).then_some("it had already ended");
        let result = self.audit.around_begun(context.origin.begin(action, id), making, was_late).await;
        if let (Action::Kill, None, Ok(Answer { home: Some(home), .. })) = (action, &context.only, &result) {
            let ending = kill_parts(context.clone(), id, home.clone()).in_current_span();
            _ = timeout(PARTS_TIMEOUT, self.tasks.spawn(ending)).await;
        }
        result
    }

    /// The home decides on a move or a priority, and a part that refuses it stays as it was.
    async fn send_to_parts<'c, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        action: Action,
        id: ApplicationId,
        of_home: Result<Answer<T>, Error<R>>,
        send: impl Fn(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        match (action, of_home) {
            (Action::Signal, Err(error)) => self.locator.ask_parts(context, id, None, send).await.or(error),
            // For a moment the home may have a container with the id of a part's. Only one of the two is ever started.
            (Action::Signal | Action::Move | Action::Priority, Ok(mut answer)) => {
                let parts = self.locator.ask_parts(context, id, answer.home.as_ref(), send).await;
                for (member, outcome) in parts.0.iter().filter(|_| action != Action::Signal) {
                    if let Outcome::Refused(refusal) = outcome {
                        tracing::warn!(%id, cluster = %member.name(), cause = refusal.message(), "a part refuses a change");
                    }
                }
                parts.answers(&mut answer.missing);
                Ok(answer)
            }
            (_, of_home) => of_home,
        }
    }

    /// The same without a record, and with no effect elsewhere.
    pub async fn send_home<'c, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        send: impl FnOnce(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let lookup = Rest::before_write(context.caller(), &["apps"]);
        let located = self.locator.locate(context, id, |member| lookup.application(member, id, context.arrived)).await;
        let (home, _) = located.map_err(|error| error.map_refusal(|refusal| R::from_reply(refusal, id)))?;
        let lacks = |refusal: &R| refusal.is_not_found() || refusal.says(Wording::SignalToAbsent);
        self.locator.answer_from_home(context, id, home, send(home).await.not_here_if(lacks))
    }

    /// Sends a change to a reservation's home. One that was booked straight on a member has no record, and no RM can be
    /// asked for it without its queue. So then the change itself goes from member to member until one knows the id.
    pub async fn reservation<'c, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        action: Action,
        id: ReservationId,
        send: impl Fn(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        let change = async {
            if context.only.is_none()
                && let Some(PlacementState::Bound(cluster, _)) = self.locator.try_placement_state(id.into()).await
            {
                let home = self.locator.member_for(context, id.into(), &cluster)?;
                return from_member(home.name(), send(home).await);
            }
            let mut members: Vec<_> = context.members().iter().collect();
            members.sort_by_key(|member| !member.has_issued(id.timestamp));
            let mut misses = Vec::new();
            for member in members {
                match send(member).await.not_here_if(|refusal| refusal.says(Wording::UnknownReservation)) {
                    miss @ (Outcome::NotHere(_) | Outcome::Failed(_)) => misses.push((member, miss)),
                    answer => return from_member(member.name(), answer),
                }
            }
            Ok(Outcomes::new(context, misses).check_missing(ReadKind::Single)?.map(Answers::first))
        };
        self.audit.around(&context.origin, action, id, change).await
    }
}

/// Kills the unmanaged parts that an application has beside its home. One that is missed expires by itself, as nothing
/// sends its heartbeats any more.
async fn kill_parts(context: RequestContext, id: ApplicationId, home: MemberName) {
    let (caller, started) = (context.caller(), Instant::now());
    let mut killing = Vec::new();
    for member in context.members().iter().filter(|member| *member.name() != home) {
        killing.push(async move {
            if member.look_up(id, started).await.answer().is_some_and(|app| app.facts.unmanaged) {
                let outcome = member.kill(caller, id, started).await;
                if outcome.answer().is_none() {
                    tracing::warn!(%id, cluster = %member.name(), ?outcome, "cannot kill an unmanaged part");
                }
            }
        });
    }
    join_all(killing).await;
}
