//! Gathers what `routing` needs to place a job.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use hadoop_common::{Caller, Exception, Failure};
use tokio::time::{Instant, sleep, timeout_at};
use yarn_api::ApplicationId;
use yarn_api::queue::QueueTree;
use yarn_api::rest::{Request, Shape};

use super::member_state::{Freshness, MemberState};
use super::{Error, RemoteError, Scope};
use crate::member::Member;
use crate::model::{Intent, MemberName, Outcome};
use crate::routing::{self, Certainty, Decision, Job, Placement, Scheduler, Verdict};
use crate::store::PlacementState;
use crate::telemetry::{self, Placed};

/// Between reads of a job that its scheduler has not seen yet.
const STATE_POLL: Duration = Duration::from_millis(50);

/// The members that one submit has failed to reach.
pub(super) type FailedMembers = BTreeMap<MemberName, Failure>;

impl Scope<'_> {
    /// What a submit would do now. Nothing is sent, recorded or counted.
    pub async fn explain<R: RemoteError>(&self, caller: &Caller, job: Job) -> Result<Placement, Error<R>> {
        let job = self.complete(caller, job).await?;
        let decision = self.decide(caller, &job, &FailedMembers::new(), |_, _| {}).await?;
        Ok(Placement { job, decision })
    }

    /// The name under which `member` knows `queue`.
    pub async fn queue_name_on(&self, member: &Arc<Member>, queue: &str) -> String {
        let member_state = self.member_state(member);
        if queue.contains('.') && member_state.queues().scheduler == Scheduler::Unknown {
            member_state.update_queues(&self.member_set.config, Freshness::Recent).await;
        }
        let queues = member_state.queues();
        let spelled = match queues.scheduler {
            Scheduler::Unknown if queue.contains('.') => {
                member.dialect(self.arrived).await.map_or(queue, |dialect| dialect.queue_name_on(queue))
            }
            _ => queues.name_for(queue),
        };
        spelled.to_owned()
    }

    /// Adds what rules may ask about, but a submit does not say.
    pub(super) async fn complete<R>(&self, caller: &Caller, mut job: Job) -> Result<Job, Error<R>> {
        let config = &self.member_set.config;
        caller.user().clone_into(&mut job.user);
        job.groups = self.groups_for_routes(caller).await?;
        if !job.queue.contains('.') {
            let path_on =
                |member_state: &MemberState| member_state.queues().find(&job.queue).map(|(path, _)| path.to_owned());
            let paths = || self.member_set.member_states.values().filter_map(path_on);
            if config.routes.use_queues() && !job.queue.is_empty() && paths().next().is_none() {
                join_all(
                    self.asked(|_| true).map(|member_state| member_state.update_queues(config, Freshness::Current)),
                )
                .await;
            }
            // A Fair Scheduler may have made `root.etl` on demand, where the others mean `root.prod.etl`.
            let nested: QueueTree = paths().filter(|path| path.matches('.').count() > 1).collect();
            job.queue_path = nested.resolve(&job.queue).ok().map(|(path, _)| path.to_owned());
        }
        Ok(job)
    }

    pub(super) async fn groups_for_routes<R>(&self, caller: &Caller) -> Result<Vec<String>, Error<R>> {
        match self.member_set.config.routes.use_groups() {
            true => self.federation.groups.of(caller.user(), &self.member_set.config.groups).await,
            false => Ok(Vec::new()),
        }
    }

    pub(super) async fn place<R: RemoteError>(
        &self,
        caller: &Caller,
        job: &Job,
        misses: &FailedMembers,
    ) -> Result<Decision, Error<R>> {
        let decision = self.decide(caller, job, misses, MemberState::note_pick).await?;
        let result = match &decision.outcome {
            Verdict::Placed { cluster, .. } => Placed::On(cluster),
            Verdict::Wait { .. } => Placed::Wait,
            Verdict::Refused { .. } => Placed::Refused,
        };
        telemetry::placed(decision.route.as_deref(), result);
        Ok(decision)
    }

    pub(super) fn member_state(&self, member: &Member) -> &MemberState {
        &self.member_set.member_states[member.name()]
    }

    /// The states of the `wanted` members that may be asked.
    pub(super) fn asked(&self, wanted: impl Fn(&Member) -> bool) -> impl Iterator<Item = &MemberState> {
        let members = self.members().iter().filter(move |it| it.intent() != Intent::Disabled && wanted(it));
        members.map(|member| self.member_state(member))
    }

    /// An RM accepts a job for a queue that it lacks, and fails it a moment later unless a mapping rule gives it another.
    pub(super) async fn rejects(&self, home: &Member, caller: &Caller, id: ApplicationId) -> bool {
        let deadline = Instant::now() + home.config().limits.answer_timeout / 5;
        let request = Request::api(caller, &["apps", &id.to_string()]).serving_write();
        let poll = async {
            loop {
                let Outcome::Answered(report) = home.read(&request, Instant::now()).await else { return None };
                let report = Shape::Wrapped("app").open(&report).ok()?;
                match report.get("state").text() {
                    "NEW" | "NEW_SAVING" | "SUBMITTED" => sleep(STATE_POLL).await,
                    // A job that failed after it had a master was not rejected.
                    state => return Some(state == "FAILED" && report.get("amContainerLogs").is_empty()),
                }
            }
        };
        let rejected = timeout_at(deadline, poll).await.ok().flatten();
        rejected.inspect(|rejected| self.member_state(home).note_mapping(caller, !rejected)) == Some(true)
    }

    async fn decide<R: RemoteError>(
        &self,
        caller: &Caller,
        job: &Job,
        misses: &FailedMembers,
        on_pick: fn(&MemberState, &Job),
    ) -> Result<Decision, Error<R>> {
        let config = &self.member_set.config;
        let reserved_on = self.reserved_on(caller, job).await?;
        let offers = config.routes.offered(job);
        let is_offered = |member: &Member| match &reserved_on {
            Some(home) => home == member.name(),
            None => offers.contains(&member.name()),
        };
        if let Some(named) = self.named.as_ref().filter(|named| !is_offered(named))
            && config.routes.matching(job).reject.is_none()
        {
            return Err(Error::exception(Exception::YARN, Decision::barred_from(named.name())));
        }
        // The decision is final, and counted, if it is a placement that is at least as certain as `enough`.
        let decide = |enough: Certainty| {
            // One at a time, so that each of a burst sees the picks before it.
            let _turn = self.federation.placing.lock();
            let candidate = |member: &Arc<Member>| routing::Candidate {
                missed: misses.get(member.name()).map(|failure| failure.reason),
                ..self.member_state(member).candidate(caller, job, config)
            };
            let candidates: Vec<_> = self.members().iter().map(candidate).collect();
            let decision = routing::place(&config.routes, job, reserved_on.as_ref(), &candidates, rand::random());
            let decision = Decision { pinned: self.named.is_some(), ..decision };
            match &decision.outcome {
                Verdict::Placed { cluster, .. } if decision.certainty <= enough => {
                    on_pick(&self.member_set.member_states[cluster], job);
                    Ok(decision)
                }
                _ => Err(decision),
            }
        };

        let active: Vec<_> = self.asked(|it| is_offered(it) && it.intent() == Intent::Active).collect();
        self.update_member_states(&active, caller, Freshness::Recent).await;
        let mut decision = decide(if active.len() > 1 { Certainty::Likely } else { Certainty::Unanswered });
        // A slow member's first answer is worth a wait, where the job would otherwise go to a member by guess.
        let deadline = self.arrived + config.limits.answer_timeout / 2;
        let mut answers = FuturesUnordered::new();
        for member_state in &active {
            answers.push(member_state.await_first_answers(caller));
        }
        while decision.as_ref().is_err_and(|it| it.certainty == Certainty::Unanswered) {
            let answered = timeout_at(deadline, answers.next()).await.is_ok_and(|answer| answer.is_some());
            decision = decide(if answered { Certainty::Likely } else { Certainty::Unanswered });
        }
        if decision.as_ref().is_err_and(|it| !it.findings.is_empty()) {
            // A member may have come back, or got the queue, since it was last seen.
            let members = self.members().iter().filter(|member| is_offered(member));
            join_all(members.map(|member| member.dialect(self.arrived)).collect::<Vec<_>>()).await;
            self.update_member_states(&self.asked(is_offered).collect::<Vec<_>>(), caller, Freshness::Current).await;
            decision = decide(Certainty::Unlikely);
        }
        Ok(decision.unwrap_or_else(|unplaced| unplaced))
    }

    async fn update_member_states(&self, member_states: &[&MemberState], caller: &Caller, freshness: Freshness) {
        let mut updates = Vec::new();
        for member_state in member_states {
            // With no choice to make, the member's own refusal is the best answer.
            let rights = async move {
                if member_states.len() > 1 {
                    member_state.update_rights(caller, freshness).await;
                }
            };
            let largest =
                member_state.update_largest(if freshness == Freshness::Recent { Freshness::Any } else { freshness });
            updates.push(async move {
                tokio::join!(largest, member_state.update_queues(&self.member_set.config, freshness), rights)
            });
        }
        join_all(updates).await;
    }

    /// A job whose reservation no member has is placed like any other, and fails as it would on one RM.
    async fn reserved_on<R>(&self, caller: &Caller, job: &Job) -> Result<Option<MemberName>, Error<R>> {
        let Some(key) = job.reservation.map(Into::into) else { return Ok(None) };
        Ok(match self.read_placement_state(key).await? {
            PlacementState::Bound(name, _) => Some(self.configured(key, &name)?.name().clone()),
            _ => self.find_home(caller, key, &job.queue).await?.map(|member| member.name().clone()),
        })
    }
}
