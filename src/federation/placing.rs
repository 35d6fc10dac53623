//! Gathers what `routing` needs to place a job.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;

use super::survey::{Need, Survey};
use super::{Error, Refusal, Scope};
use crate::member::Member;
use crate::model::{Caller, Exception, Failure, Intent, MemberName};
use crate::routing::{self, Decision, Job, Placement, Scheduler, Verdict};
use crate::store::Standing;
use crate::telemetry::{self, Placed};

/// The members that one submit has failed to reach.
pub(super) type Misses = BTreeMap<MemberName, Failure>;

impl Scope<'_> {
    /// What a submit would do now. Nothing is sent, recorded or counted.
    pub async fn explain<R: Refusal>(&self, caller: &Caller, job: Job) -> Result<Placement, Error<R>> {
        let job = self.complete(caller, job).await?;
        let decision = self.decide(caller, &job, &Misses::new(), |_| {}).await?;
        Ok(Placement { job, decision })
    }

    /// The name under which `member` knows `queue`.
    pub async fn spell_queue(&self, member: &Arc<Member>, queue: &str) -> String {
        let survey = self.survey(member);
        if queue.contains('.') && survey.queues().scheduler == Scheduler::Unknown {
            survey.update_queues(&self.roster.config, Need::Recent).await;
        }
        let queues = survey.queues();
        let spelled = match queues.scheduler {
            Scheduler::Unknown if queue.contains('.') => {
                member.dialect(self.arrived).await.map_or(queue, |dialect| dialect.spell_queue(queue))
            }
            _ => queues.spell(queue),
        };
        spelled.to_owned()
    }

    /// Adds what rules may ask about, but a submit does not say.
    pub(super) async fn complete<R>(&self, caller: &Caller, mut job: Job) -> Result<Job, Error<R>> {
        caller.user().clone_into(&mut job.user);
        if self.roster.config.routes.use_groups() {
            job.groups = self.federation.groups.of(&job.user, &self.roster.config.groups).await?;
        }
        self.update_surveys(caller, Need::Recent).await;
        if !job.queue.contains('.') {
            let path_on = |survey: &Arc<Survey>| survey.queues().find(&job.queue).map(|(path, _)| path.to_owned());
            // A Fair Scheduler may have made `root.etl` on demand, where the others mean `root.prod.etl`.
            let paths = self.roster.surveys.values().filter_map(path_on);
            job.queue_path =
                paths.max_by_key(|path| path.matches('.').count()).filter(|path| path.matches('.').count() > 1);
        }
        Ok(job)
    }

    pub(super) async fn place<R: Refusal>(
        &self,
        caller: &Caller,
        job: &Job,
        misses: &Misses,
    ) -> Result<Decision, Error<R>> {
        let decision = self.decide(caller, job, misses, Survey::count_pick).await?;
        let result = match &decision.outcome {
            Verdict::Placed { cluster, .. } => Placed::On(cluster),
            Verdict::Wait { .. } => Placed::Wait,
            Verdict::Refused { .. } => Placed::Refused,
        };
        telemetry::placed(decision.route.as_deref(), result);
        Ok(decision)
    }

    pub(super) fn survey(&self, member: &Member) -> &Survey {
        &self.roster.surveys[member.name()]
    }

    async fn decide<R: Refusal>(
        &self,
        caller: &Caller,
        job: &Job,
        misses: &Misses,
        on_pick: fn(&Survey),
    ) -> Result<Decision, Error<R>> {
        let config = &self.roster.config;
        let reserved_on = self.reserved_on(caller, job).await?;
        if let Some(named) = self.named.as_ref().map(|member| member.name())
            && !reserved_on.as_ref().map_or_else(|| config.routes.permit(job, named), |home| home == named)
            && config.routes.matching(job).reject.is_none()
        {
            return Err(Error::thrown(Exception::YARN, format!("This job may not run on the cluster {named}")));
        }
        let decide = || {
            // One at a time, so that each of a burst sees the picks before it.
            let _turn = self.federation.placing.lock();
            let candidate = |member: &Arc<Member>| routing::Candidate {
                missed: misses.get(member.name()).map(|failure| failure.absence),
                ..self.survey(member).candidate(caller, config)
            };
            let candidates: Vec<_> = self.members().iter().map(candidate).collect();
            let decision = routing::place(&config.routes, job, reserved_on.as_ref(), &candidates, rand::random());
            if let Verdict::Placed { cluster, .. } = &decision.outcome {
                on_pick(&self.roster.surveys[cluster]);
            }
            decision
        };
        let decision = decide();
        if matches!(decision.outcome, Verdict::Placed { .. }) || decision.findings.is_empty() {
            return Ok(decision);
        }
        // A member may have come back, or got the queue, since it was last seen.
        join_all(self.members().iter().map(|member| member.dialect(self.arrived))).await;
        self.update_surveys(caller, Need::Current).await;
        Ok(decide())
    }

    async fn update_surveys(&self, caller: &Caller, need: Need) {
        let config = &self.roster.config;
        let mut updates = Vec::new();
        for member in self.members().iter().filter(|member| member.intent() == Intent::Active) {
            let survey = self.survey(member);
            // With no choice to make, the member's own refusal is the best answer.
            let rights = async move {
                if self.members().len() > 1 {
                    survey.update_rights(caller, need).await;
                }
            };
            updates.push(async move {
                tokio::join!(survey.update_stock(config, need), survey.update_queues(config, need), rights)
            });
        }
        join_all(updates).await;
    }

    /// A job whose reservation no member has is placed like any other, and fails as it would on one RM.
    async fn reserved_on<R>(&self, caller: &Caller, job: &Job) -> Result<Option<MemberName>, Error<R>> {
        let Some(key) = job.reservation.map(Into::into) else { return Ok(None) };
        Ok(match self.federation.store.standing(key).await? {
            Standing::Bound(name, _) => Some(self.configured(key, &name)?.name().clone()),
            _ => self.holder(caller, key, &job.queue).await?.map(|member| member.name().clone()),
        })
    }
}
