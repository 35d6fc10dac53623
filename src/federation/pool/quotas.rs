//! Counts what the members' live jobs use of each quota.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

use super::Pool;
use crate::config::Config;
use crate::federation::place::in_queue_on;
use crate::federation::{Error, RequestContext};
use crate::member::{LiveJobs, MemberState};
use crate::pool::{Charge, QuotaState, QuotaUse};
use crate::routing::{Job, Purpose};
use crate::store;

/// The last count, with what it was made from.
pub struct CountedUse {
    config: Arc<Config>,
    lists: Vec<Arc<LiveJobs>>,
    usage: Arc<QuotaUse>,
}

impl Pool {
    /// The same as the next, but nothing is read if no quota would match `job` on any member.
    pub(super) async fn quotas_over<'c, R>(
        &self,
        context: &'c RequestContext,
        job: &Job,
        max_age: Duration,
    ) -> Result<QuotaState<'c>, Error<R>> {
        let mut quotas = context.config().quotas.iter().filter(|quota| quota.when.may_hold_for(job));
        let on_each = || context.all.states.keys().map(|member| in_queue_on(context, job, member));
        let lacks_queues = || context.all.enabled_states().any(|state| state.queues().tree.is_empty());
        let is_under_one = job.purpose == Purpose::Run
            && quotas.any(|quota| on_each().any(|job| quota.when.hold_for(&job)) || lacks_queues());
        if is_under_one { self.quota_state(context, max_age).await } else { Ok(QuotaState::default()) }
    }

    /// From lists of at most `max_age`, as far as the members answer.
    pub(in crate::federation) async fn quota_state<'c, R>(
        &self,
        context: &'c RequestContext,
        max_age: Duration,
    ) -> Result<QuotaState<'c>, Error<R>> {
        let quotas = &context.config().quotas;
        if quotas.is_empty() {
            return Ok(QuotaState::default());
        }
        let usage = self.count(context, self.live_jobs(context, max_age).await).await?;
        let admitted = self.store.working()?.admitted(&usage.listed_at).await?;
        Ok(QuotaState { quotas, usage, admitted, kept: BTreeSet::new() })
    }

    /// Of every member that is not disabled, even if the call is about one.
    pub(super) async fn live_jobs<'c>(
        &self,
        context: &'c RequestContext,
        max_age: Duration,
    ) -> Vec<(&'c MemberState, Arc<LiveJobs>)> {
        let list = |state: &'c MemberState| async move {
            let listed = state.live_jobs(max_age).await;
            (state, if listed.listed_at > 0 { listed } else { self.stored_jobs(state).await.unwrap_or(listed) })
        };
        join_all(Vec::from_iter(context.all.enabled_states().map(list))).await
    }

    /// For a member that has been down since this replica started. Its jobs may still run.
    async fn stored_jobs(&self, state: &MemberState) -> Option<Arc<LiveJobs>> {
        let (store, cluster) = (self.store.working().ok()?, state.member.cluster()?);
        let time = store.collection(cluster.first_id()).await.ok()?.map(|it| it.seen_at).filter(|time| *time > 0)?;
        Some(state.assume_live_jobs(&store.live_reports(cluster.first_id()).await.ok()?, time))
    }

    async fn count<R>(
        &self,
        context: &RequestContext,
        lists: Vec<(&MemberState, Arc<LiveJobs>)>,
    ) -> Result<Arc<QuotaUse>, Error<R>> {
        let config = &context.all.config;
        let is_current = |last: &&CountedUse| {
            Arc::ptr_eq(&last.config, config)
                && last.lists.iter().map(Arc::as_ptr).eq(lists.iter().map(|it| Arc::as_ptr(&it.1)))
        };
        if let Some(last) = self.state.counted.lock().as_ref().filter(is_current) {
            return Ok(last.usage.clone());
        }
        let (mut usage, mut groups, mut names) = (QuotaUse::default(), HashMap::new(), HashMap::new());
        let mut all = Vec::new();
        for (state, list) in &lists {
            let listed_at = if list.listed_at > 0 { list.listed_at } else { store::now() };
            usage.listed_at.extend(state.member.cluster().map(|cluster| (cluster.id.clone(), listed_at)));
            all.extend(list.jobs.iter().map(|live| (state.member.name(), live)));
        }
        all.sort_by_key(|(_, live)| live.is_part);
        for (member, live) in all {
            let user = &live.job.user;
            if !groups.contains_key(user) {
                groups.insert(user, self.placer.groups_of(config, user).await?);
            }
            // A part counts under its job's name.
            let name = *names.entry((live.id, user)).or_insert(&live.job.name);
            let job = Job { groups: groups[user].clone(), name: name.clone(), ..live.job.clone() };
            let charge = Charge::of(&config.quotas, &job, &live.demand);
            if live.is_part {
                usage.keys_of_parts.insert((live.id, member.clone()), charge.keys.clone());
            } else if live.asked.memory_mb() > 0 {
                usage.asked.insert(live.id, Charge { keys: charge.keys.clone(), amount: live.asked.clone() });
            }
            usage.add(live.id, charge);
        }
        usage.listed.extend(lists.iter().flat_map(|(_, list)| &list.lately_ended));
        let (usage, lists) = (Arc::new(usage), lists.iter().map(|(_, list)| list.clone()).collect());
        *self.state.counted.lock() = Some(CountedUse { config: config.clone(), lists, usage: usage.clone() });
        Ok(usage)
    }
}
