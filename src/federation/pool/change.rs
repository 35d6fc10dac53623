//! Kills, moves and the other changes to a job that no member has yet.

use std::time::Duration;

use hadoop_common::Exception;
use tokio::time::{Instant, sleep};
use yarn_api::error::FORBIDDEN;
use yarn_api::{ApplicationId, lifetime};

use super::Pool;
use super::admit::{deciding_members, queue_path, set_priority};
use crate::federation::{Error, Origin, RequestContext};
use crate::pool::{Change, HeldJob, HeldState};
use crate::routing::{Certainty, Job, Placement, Verdict};
use crate::store;
use crate::telemetry::{self, HoldEnd};

/// A change waits so long for a job that is being sent. Then it goes to that member, which may not have the job yet.
const SENDING_WAIT: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(20);
const LONGEST_QUEUE: usize = 1024;

impl Pool {
    /// Gives the job as it is afterwards and whether that differs, or `None` if the change is for its home.
    pub(in crate::federation) async fn change(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        change: &Change,
    ) -> Result<Option<(HeldJob, bool)>, Error> {
        let began = Instant::now();
        while let Some(held) = self.find(context, id).await {
            let is_late = began.elapsed() > SENDING_WAIT;
            match held.state {
                HeldState::Sending { .. } if is_late => break,
                _ if is_late => {
                    return Err(Error::unavailable(format!("{id} cannot be changed now. {}", self.reason(&held))));
                }
                HeldState::Sending { .. } => {}
                _ if held.may_have_been_sent(self.store.restored_at()) => self.check_unsent(context, &held).await?,
                _ => {
                    let changed = self.changed(context, &held, change).await?;
                    if changed == held {
                        return Ok(Some((changed, false)));
                    }
                    if self.store.change_held(&held, changed.clone(), None).await? {
                        changed.has_ended().then(|| telemetry::unheld(HoldEnd::Killed));
                        return Ok(Some((changed, true)));
                    }
                }
            }
            sleep(POLL).await;
        }
        Ok(None)
    }

    async fn changed(&self, context: &RequestContext, held: &HeldJob, change: &Change) -> Result<HeldJob, Error> {
        let (id, user, mut changed) = (held.id, context.caller().user(), held.clone());
        if !self.rights(context, &[held]).await.may_modify(held) {
            return Err(Error::exception(
                FORBIDDEN,
                format!("User {user} cannot perform operation MODIFY_APP on {id}"),
            ));
        }
        match change {
            Change::Move(_) if held.has_ended() => {
                return Err(Error::rejected(format!("App in {} state cannot be moved.", held.app_state().name())));
            }
            _ if held.has_ended() => {}
            Change::Kill(words) => {
                let words =
                    if words.is_empty() { String::new() } else { format!(" with diagnostic message: {words:.1000}") };
                let diagnostics = format!("Application {id} was killed by user {user}{words}");
                changed.state = HeldState::Ended { is_killed: true, at: store::now(), diagnostics };
            }
            Change::Move(queue) => {
                let Placement { job, decision } = self.check_move(context, held, queue).await?;
                (changed.queue, changed.clusters) = (queue_path(context, &job), deciding_members(context, &decision));
                changed.job = job;
                if let Verdict::Held { message } = decision.outcome {
                    changed.reason = message;
                }
            }
            Change::Priority(priority) => set_priority(context, &mut changed, *priority),
            Change::Expiry(time) => {
                changed.terms.expires = Some(lifetime::read(time, store::now()).map_err(Error::<Exception>::rejected)?);
            }
        }
        Ok(changed)
    }

    /// An RM asks whether the caller may submit to the queue. The owner must be allowed too, who will submit the job.
    async fn check_move(&self, context: &RequestContext, held: &HeldJob, queue: &str) -> Result<Placement, Error> {
        if queue.is_empty() || queue.len() > LONGEST_QUEUE {
            return Err(Error::rejected(format!("The target queue's name must have from 1 to {LONGEST_QUEUE} bytes")));
        }
        let job = Job { queue: queue.to_owned(), queue_path: None, ..held.job.clone() };
        let check = async |context: &RequestContext| {
            let placement = self.explain(context, job.clone()).await?;
            let refusal = match &placement.decision.outcome {
                Verdict::Refused { message, .. } => Some(message.clone()),
                Verdict::Wait { message } => return Err(Error::unavailable(message)),
                _ if placement.decision.certainty == Certainty::Unanswered => {
                    return Err(Error::unavailable("no cluster has told yet whether it has the queue"));
                }
                _ => placement.decision.if_rejected(),
            };
            let user = context.caller().user();
            refusal.map_or(Ok(placement), |it| {
                Err(Error::rejected(format!("{user} cannot submit {} to {queue}. {it}", held.id)))
            })
        };
        if context.caller().user() != held.job.user {
            check(context).await?;
        }
        check(&RequestContext { origin: Origin::own(held.owner.caller()), ..context.clone() }).await
    }
}
