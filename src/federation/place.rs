//! Gathers what `routing` needs to place a job.

mod admission;
mod ids;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use admission::{Admission, in_queue_on};
use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use hadoop_common::{Caller, Failure};
use moka::policy::EvictionPolicy;
use parking_lot::Mutex;
use tokio::time::timeout_at;
use yarn_api::Resource;
use yarn_api::error::RemoteError;
use yarn_api::queue::QueueTree;

use super::{Error, Locator, RequestContext, SystemGroups};
use crate::config::Config;
use crate::member::{Freshness, Member, MemberState};
use crate::model::{Intent, MemberName};
use crate::routing::{self, Certainty, Decision, Job, Verdict};
use crate::site;
use crate::store::{Key, PlacementState, Store};
use crate::telemetry::{self, Placed};

const OFFERS_REMEMBERED: u64 = 10_000;

/// The members that one submit has failed to reach.
pub type FailedMembers = BTreeMap<MemberName, Failure>;

#[derive(Clone)]
pub struct Placer {
    pub(super) store: Store,
    pub(super) locator: Locator,
    pub(super) groups: SystemGroups,
    /// The largest container that each recent id was issued with. A smaller member may come up before its submit.
    offers: moka::sync::Cache<Key, Resource>,
    /// Held while a job is placed, so that each of a burst sees the picks before it.
    placing: Arc<Mutex<()>>,
}

impl Placer {
    pub(super) fn new(store: Store, locator: Locator, groups: SystemGroups) -> Self {
        let offers =
            moka::sync::Cache::builder().max_capacity(OFFERS_REMEMBERED).eviction_policy(EvictionPolicy::lru());
        Self { store, locator, groups, offers: offers.build(), placing: Arc::default() }
    }

    /// Adds what routes may ask about, but a submit does not say.
    pub(super) async fn complete<R>(&self, context: &RequestContext, mut job: Job) -> Result<Job, Error<R>> {
        let config = context.config();
        context.caller().user().clone_into(&mut job.user);
        job.groups = self.groups_of(config, &job.user).await?;
        if !job.file_systems.is_empty() {
            job.file_systems = site::without_unused_ports(&context.all.sites(), &job.file_systems);
        }
        if !job.queue.contains('.') {
            let path_on = |state: &MemberState| state.queues().find(&job.queue).map(|(path, _)| path.to_owned());
            let paths = || context.all.states.values().filter_map(path_on);
            if config.routes.use_queues() && !job.queue.is_empty() && paths().next().is_none() {
                join_all(context.enabled_states().map(|state| state.update_queues(config, Freshness::Current))).await;
            }
            // A Fair Scheduler may have made `root.etl` on demand, where the others mean `root.prod.etl`.
            let nested: QueueTree = paths().filter(|path| path.matches('.').count() > 1).collect();
            job.queue_path = nested.resolve(&job.queue).ok().map(|(path, _)| path.to_owned());
        }
        let settings = job.span.take().or(job.span_if_rerouted.take()).unwrap_or_default();
        if config.routes.matching(&job).span {
            job.span = Some(settings);
        } else if settings != Box::default() {
            job.span_if_rerouted = Some(settings);
        }
        Ok(job)
    }

    pub(super) async fn place<R: RemoteError>(
        &self,
        context: &RequestContext,
        job: &Job,
        failed: &FailedMembers,
        admission: &Admission<'_>,
    ) -> Result<Decision, Error<R>> {
        let decision = self.decide(context, job, failed, admission, MemberState::note_placement).await?;
        count(&decision);
        Ok(decision)
    }

    /// The same from what is known already. Nothing is read or counted.
    pub(super) fn assess(
        &self,
        context: &RequestContext,
        job: &Job,
        failed: &FailedMembers,
        admission: &Admission,
    ) -> Decision {
        assess(context, job, None, failed, admission)
    }

    /// Places it from what is known already.
    pub(super) fn place_now(
        &self,
        context: &RequestContext,
        job: &Job,
        failed: &FailedMembers,
        admission: &Admission,
    ) -> Decision {
        let assess = || assess(context, job, None, failed, admission);
        let picked = self.pick(context, assess, Certainty::Unlikely, |state| state.note_placement(job));
        picked.inspect(count).unwrap_or_else(|unplaced| *unplaced)
    }

    /// A decision is final, and noted on its member, if it is a placement that is at least as certain as `enough`.
    fn pick(
        &self,
        context: &RequestContext,
        assess: impl FnOnce() -> Decision,
        enough: Certainty,
        note: impl FnOnce(&MemberState),
    ) -> Result<Decision, Box<Decision>> {
        let _turn = self.placing.lock();
        let decision = assess();
        match &decision.outcome {
            Verdict::Placed { cluster, .. } if decision.certainty <= enough => {
                note(&context.all.states[cluster]);
                Ok(decision)
            }
            _ => Err(Box::new(decision)),
        }
    }

    pub(super) async fn decide<R: RemoteError>(
        &self,
        context: &RequestContext,
        job: &Job,
        failed: &FailedMembers,
        admission: &Admission<'_>,
        on_pick: fn(&MemberState, &Job),
    ) -> Result<Decision, Error<R>> {
        let (config, caller) = (context.config(), context.caller());
        let (reserved_on, may_hold) = (self.reserved_on(context, job).await?, admission.hold.is_some());
        let offers = config.routes.offered(job);
        let is_offered = |member: &Member| match &reserved_on {
            Some(home) => home == member.name(),
            None => offers.contains(&member.name()),
        };
        if let Some(only) = context.only.as_ref().filter(|only| !is_offered(only))
            && config.routes.matching(job).reject.is_none()
        {
            return Err(Error::rejected(Decision::barred_from(only.name())));
        }
        let assess = || assess(context, job, reserved_on.as_ref(), failed, admission);
        let decide = |enough| self.pick(context, assess, enough, |state| on_pick(state, job));

        let offered: Vec<_> = context.enabled_states().filter(|state| is_offered(&state.member)).collect();
        let active: Vec<_> = offered.iter().copied().filter(|state| state.member.intent() == Intent::Active).collect();
        update(&active, config, caller, Freshness::Recent, may_hold).await;
        let mut decision = decide(if active.len() > 1 { Certainty::Likely } else { Certainty::Unanswered });
        // A slow member's first answer is worth a wait, where the job would otherwise go to a member by guess.
        let deadline = context.arrived + config.limits.answer_timeout / 2;
        let mut answers = FuturesUnordered::new();
        for state in &active {
            answers.push(state.await_first_answers(caller));
        }
        while decision.as_ref().is_err_and(|it| it.certainty == Certainty::Unanswered) {
            let answered = timeout_at(deadline, answers.next()).await.is_ok_and(|answer| answer.is_some());
            decision = decide(if answered { Certainty::Likely } else { Certainty::Unanswered });
        }
        if decision.as_ref().is_err_and(|it| !it.findings.is_empty()) {
            // A member may have come back, or got the queue, since it was last seen.
            join_all(Vec::from_iter(offered.iter().map(|state| state.member.dialect(context.arrived)))).await;
            update(&offered, config, caller, Freshness::Current, may_hold).await;
            decision = decide(Certainty::Unlikely);
        }
        let decision = decision.unwrap_or_else(|unplaced| *unplaced);
        let has_no_place = decision.certainty == Certainty::Unlikely
            || matches!(decision.outcome, Verdict::Refused { .. }) && !decision.findings.is_empty();
        let elsewhere = context.unconfigured();
        // The member that this replica lacks may be the one for the job.
        if has_no_place && !elsewhere.missing.is_empty() { Err(elsewhere.into_error()) } else { Ok(decision) }
    }

    /// None unless a route or a quota asks for them.
    pub(super) async fn groups_of<R>(&self, config: &Config, user: &str) -> Result<Vec<String>, Error<R>> {
        let are_used = config.conditions().any(|when| when.group.is_some());
        if are_used { self.groups.of(user, &config.groups).await } else { Ok(Vec::new()) }
    }

    /// A job whose reservation no member has is placed like any other, and fails as it would on one RM.
    async fn reserved_on<R>(&self, context: &RequestContext, job: &Job) -> Result<Option<MemberName>, Error<R>> {
        let Some(key) = job.reservation.map(Into::into) else { return Ok(None) };
        let home = match self.locator.placement_state(key).await? {
            PlacementState::Bound(cluster, _) => Some(self.locator.member_for(context, key, &cluster)?),
            _ => self.locator.find_home(context, key, &job.queue).await?,
        };
        Ok(home.map(|member| member.name().clone()))
    }
}

fn count(decision: &Decision) {
    let result = match &decision.outcome {
        Verdict::Placed { cluster, .. } => Placed::On(cluster),
        Verdict::Held { .. } => Placed::Held,
        Verdict::Wait { .. } => Placed::Wait,
        Verdict::Refused { .. } => Placed::Refused,
    };
    telemetry::placed(decision.route.as_deref(), result);
}

fn assess(
    context: &RequestContext,
    job: &Job,
    reserved_on: Option<&MemberName>,
    failed: &FailedMembers,
    admission: &Admission,
) -> Decision {
    let (config, sites) =
        (context.config(), if job.file_systems.is_empty() { Vec::new() } else { context.all.sites() });
    let file_access = |member: &Member| {
        let own = sites.iter().find(|site| site.name == *member.name());
        own.map(|own| site::file_access(&sites, own, &job.file_systems)).unwrap_or_default()
    };
    let candidate = |member: &Arc<Member>| routing::Candidate {
        missed: failed.get(member.name()).map(|failure| failure.reason),
        file_access: file_access(member),
        ..context.state_of(member).candidate(context.caller(), job, config)
    };
    let candidates: Vec<_> = context.members().iter().map(candidate).collect();
    let decision = routing::place(&config.routes, job, reserved_on, &candidates, admission.hold, rand::random());
    admission.apply_quotas(context, job, Decision { pinned: context.only.is_some(), ..decision })
}

async fn update(states: &[&MemberState], config: &Config, caller: &Caller, freshness: Freshness, may_hold: bool) {
    let mut updates = Vec::new();
    for state in states {
        // With no choice to make, the member's own refusal is the best answer.
        let rights = async move {
            if states.len() > 1 || may_hold {
                state.update_rights(caller, freshness).await;
            }
        };
        let load = async move {
            if may_hold {
                state.update_room(config, freshness).await
            } else {
                state.update_queues(config, freshness).await
            }
        };
        let largest = state.update_largest(if freshness == Freshness::Recent { Freshness::Any } else { freshness });
        updates.push(async move { tokio::join!(largest, load, rights) });
    }
    join_all(updates).await;
}
