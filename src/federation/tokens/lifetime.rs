//! How long a token stays in force.
//!
//! An RM renews the tokens of a job while it runs, and cancels them when their last job ends. No RM does that for the
//! gateway's. So the gateway records which jobs carry a token, and asks their homes whenever it is shown.

use futures::StreamExt;
use futures::stream;
use hadoop_common::Exception;
use yarn_api::ApplicationId;
use yarn_api::token::Grant;

use super::{DelegationTokens, Result, invalid};
use crate::federation::Error;
use crate::model::Outcome;
use crate::protocol::Tokens;
use crate::store::{self, Millis, PlacementState};

/// The jobs of one token that are asked for at once.
const LOOKUPS: usize = 8;
/// A job needs one. Each costs the store a read, even if it is forged.
const TOKENS_PER_JOB: usize = 16;

enum JobState {
    Live,
    /// At that moment, or at 0 if its home has forgotten it.
    Ended(Millis),
    /// Its submit was refused, or never sent.
    NotStarted,
    /// Its home does not say.
    Unknown,
}

impl DelegationTokens {
    /// Ties the gateway's tokens among `tokens` to a job that is about to be submitted.
    pub(in crate::federation) async fn tie_to_job<R>(
        &self,
        job: ApplicationId,
        tokens: &Tokens,
        cancel_at_end: bool,
    ) -> std::result::Result<(), Error<R>> {
        let own = tokens.iter().map(|(_, token)| token).filter(|token| super::job::is_the_gateways(token));
        for token in Vec::from_iter(own.take(TOKENS_PER_JOB)) {
            match self.verify(token).await {
                Ok(grant) => {
                    self.store.add_token_job(grant.serial, job, !cancel_at_end).await?;
                    self.renew_at(&grant, store::now()).await?;
                }
                // The job may never use it, and must not bring it back into force.
                Err(Error::Refused(_)) => {}
                Err(Error::Unavailable(cause) | Error::Unsupported(cause)) => return Err(Error::Unavailable(cause)),
            }
        }
        Ok(())
    }

    /// When a token lapses that was issued or renewed at `moment`.
    pub fn renewed_until(&self, grant: &Grant, moment: Millis) -> Millis {
        moment.saturating_add(store::millis(self.members.config().tokens.renew_interval)).min(grant.expires)
    }

    pub(super) async fn renew_at(&self, grant: &Grant, moment: Millis) -> std::result::Result<Millis, store::Error> {
        let until = self.renewed_until(grant, moment);
        self.store.renew_token(grant.serial, until).await?;
        Ok(until)
    }

    /// Refuses a token whose last job has ended, or that neither a job nor a renewal keeps in force.
    pub(super) async fn check_use(&self, grant: &Grant) -> Result<()> {
        let (store, now) = (&self.store, store::now());
        let Some(known) = store.token_use(grant.serial).await? else { return Ok(()) };
        let is_renewed = now < known.renewed_until;
        if is_renewed && known.outlives_jobs {
            return Ok(());
        }
        let (mut ended, mut last_end, mut is_live, mut unknown) = (Vec::new(), 0, false, None);
        // The newest first: a parent that runs on would hide that its children have ended, and the list would grow.
        let states = stream::iter(known.jobs.into_iter().rev()).map(|id| async move { (id, self.job_state(id).await) });
        let mut states = states.buffered(LOOKUPS).boxed();
        while !is_live && let Some((id, state)) = states.next().await {
            match state? {
                JobState::Live => is_live = true,
                JobState::Ended(moment) => {
                    ended.push(id);
                    last_end = last_end.max(moment);
                }
                JobState::NotStarted => {}
                JobState::Unknown => unknown = Some(id),
            }
        }
        drop(states);
        if let Some(id) = unknown.filter(|_| !is_live) {
            let unknown =
                || Error::unavailable(format!("the token is in force only if {id} runs, and its home does not say"));
            return if is_renewed { Ok(()) } else { Err(unknown()) };
        }
        if !is_live && !ended.is_empty() && !known.outlives_jobs {
            store.cancel_token(grant.serial, grant.expires).await?;
            return Err(invalid("it was cancelled when its last job ended"));
        }
        if !is_renewed {
            let last_used = if is_live { now } else { last_end };
            if self.renewed_until(grant, last_used) <= now {
                return Err(invalid("it has expired, since it was not renewed"));
            }
            self.renew_at(grant, last_used).await?;
        }
        Ok(store.remove_token_jobs(grant.serial, &ended).await?)
    }

    async fn job_state(&self, id: ApplicationId) -> Result<JobState> {
        let context = &self.members.own_context();
        let (home, record, may_have_been_sent) = match self.locator.placement_state(id.into()).await? {
            PlacementState::Bound(home, record) => (home, record, false),
            PlacementState::MaybeBound(home, record) => (home, record, true),
            PlacementState::Held(_) => {
                let held = self.store.held_job(id).await?.filter(|held| held.has_ended());
                return Ok(held.map_or(JobState::Live, |held| JobState::Ended(held.facts().finished)));
            }
            PlacementState::Retired => return Ok(JobState::Ended(0)),
            PlacementState::Fresh | PlacementState::Unknown => return Ok(JobState::NotStarted),
        };
        let Ok(home) = self.locator.member_for::<Exception>(context, id.into(), &home) else {
            return Ok(JobState::Unknown);
        };
        let found = if may_have_been_sent {
            self.locator.find_home::<Exception>(context, id.into(), "").await
        } else {
            Ok(None)
        };
        let Ok(home) = found.map(|found| found.unwrap_or(home)) else { return Ok(JobState::Unknown) };
        let is_in_flight = record.is_in_flight(store::now());
        Ok(match home.look_up(id, context.arrived).await {
            Outcome::Answered(app) if app.facts.has_ended() => JobState::Ended(app.facts.finished),
            Outcome::Answered(_) => JobState::Live,
            Outcome::NotHere(_) if record.accepted => JobState::Ended(0),
            Outcome::NotHere(_) if is_in_flight => JobState::Live,
            Outcome::NotHere(_) => JobState::NotStarted,
            Outcome::Refused(_) | Outcome::Failed(_) => JobState::Unknown,
        })
    }
}
