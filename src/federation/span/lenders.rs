//! Which members may lend a job containers now, and which of them gets a new part.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::join_all;
use yarn_api::Resource;

use super::job::SpanningJob;
use crate::federation::{Error, RequestContext};
use crate::member::{Freshness, Member, MemberState};
use crate::model::ClusterId;
use crate::pool::{Budget, QuotaState};
use crate::routing::{Candidate, Job};
use crate::site;
use crate::span::Offer;
use crate::store;

const MOST_PARTS: usize = 16;
/// Of the lists of jobs that quotas are counted from.
const QUOTA_AGE: Duration = Duration::from_secs(1);

/// What every member is judged against.
struct Question<'a> {
    spanning: &'a SpanningJob,
    context: &'a RequestContext,
    home: &'a Member,
    job: Job,
    container: &'a Resource,
    quotas: QuotaState<'a>,
    waited_since: store::Millis,
}

struct Lender {
    offer: Offer,
    /// For a new part, or why there is none.
    room_mb: Result<i64, String>,
    over_quota: Option<String>,
}

/// `container` is the smallest that the master of `attempt` has waited for.
pub async fn renew(spanning: &SpanningJob, attempt: i32, container: &Resource, waited_since: store::Millis) {
    let context = spanning.shared.members.own_context();
    let judged = judge_all(spanning, &context, container, waited_since).await.unwrap_or_default();
    let (mut span, now) = (spanning.span.lock(), store::now());
    if span.record.attempt != attempt {
        return;
    }
    let (mut offers, mut reasons, mut others) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
    for (member, judged) in judged {
        let known = span.record.parts.iter().find(|(cluster, _)| member.is_cluster(cluster));
        match (known, judged, member.cluster()) {
            (Some((_, part)), ..) if part.end.is_some() => {}
            (Some((cluster, _)), Ok(lender), _) => {
                offers.insert(cluster.clone(), lender.offer);
                reasons.extend(lender.over_quota.map(|reason| (cluster.clone(), reason)));
            }
            (None, Ok(Lender { offer, room_mb: Ok(room_mb), .. }), Some(cluster)) => {
                others.push((cluster.id.clone(), offer, room_mb))
            }
            (_, Ok(Lender { room_mb: Err(reason), .. }) | Err(reason), Some(cluster)) => {
                _ = reasons.insert(cluster.id.clone(), reason)
            }
            (.., None) => {}
        }
    }
    let mut has_changed = span.set_offers(&offers);
    let worth = |(_, offer, room_mb): &(ClusterId, Offer, i64)| offer.weight * *room_mb as f64;
    others.sort_by(|one, other| worth(other).total_cmp(&worth(one)));
    for (cluster, offer, room_mb) in others {
        if span.record.parts.len() < MOST_PARTS && span.needs_part(&offer, room_mb, now) {
            span.add_part(&cluster, offer, room_mb, now);
            has_changed = true;
        }
    }
    span.note_reasons(reasons, now);
    if has_changed {
        spanning.changed.notify_waiters();
    }
}

/// Without the owner's groups or the quotas' use, no member lends.
async fn judge_all<'c>(
    spanning: &SpanningJob,
    context: &'c RequestContext,
    container: &Resource,
    waited_since: store::Millis,
) -> Result<Vec<(&'c Member, Result<Lender, String>)>, Error> {
    let (shared, config) = (&spanning.shared, context.config());
    let Some(home) = context.all.of_cluster(&spanning.home) else { return Ok(Vec::new()) };
    let job = spanning.with_groups(config).await?;
    // The job and its parts may be in any queue by now.
    let may_be_limited = config.quotas.iter().any(|quota| quota.when.may_hold_for(&job));
    let quotas =
        if may_be_limited { shared.pool.quota_state(context, QUOTA_AGE).await? } else { QuotaState::default() };
    let weights = config.routes.span_weights(&job);
    let question = &Question { spanning, context, home, job, container, quotas, waited_since };
    let judge = |state: &'c MemberState| {
        let weight = weights.iter().find(|(name, _)| *name == state.member.name()).map(|(_, weight)| *weight);
        async move { (&*state.member, question.judge(state, weight).await) }
    };
    let others = context.all.states.values().filter(|state| state.member.name() != home.name());
    Ok(join_all(Vec::from_iter(others.map(judge))).await)
}

impl Question<'_> {
    async fn judge(&self, state: &MemberState, weight: Option<f64>) -> Result<Lender, String> {
        let Self { spanning, context, home, job, container, .. } = self;
        let (member, config) = (&*state.member, context.config());
        let weight = weight.ok_or("the route does not let the job use it")?;
        // Anyone can run a job under any name on a member without Kerberos.
        if member.config().kerberos.is_some() != home.config().kerberos.is_some() {
            return Err(format!("only one of it and {} has Kerberos", home.name()));
        }
        // A member that is frozen must not hold up the others, so what is known is used while it is renewed.
        let owner = spanning.owner_on(member);
        let any = Freshness::Any;
        tokio::join!(state.update_queues(config, any), state.update_largest(any), state.update_rights(&owner, any));
        let (sites, site) = (context.all.sites(), member.site());
        let file_access = site::file_access(&sites, &site, &job.file_systems);
        let candidate = Candidate { file_access, ..state.candidate(&owner, job, config) };
        let there = spanning.in_queue_on(context, job, member);
        candidate.would_lend(job, &there.queue, container)?;
        let has_add_opens = job.span.as_ref().is_some_and(|settings| settings.has_add_opens);
        site::obstacle_to_containers(&home.site(), &site, &job.kind, has_add_opens).map_or(Ok(()), Err)?;
        member.scheduler_addresses().map_err(|failure| failure.detail)?;
        let (budget, over_quota) = match self.quotas.budget_of((spanning.claim.id, member.name()), &there, container) {
            Ok(budget) => (budget, None),
            // The offer stands, so that the master still gets the containers which reached the quota.
            Err(over) => (Some(Budget { left: Resource::new(0, 0), listed_at: 0 }), Some(over.to_string())),
        };
        let grants_only_memory =
            candidate.queues.grants_only_memory() && !context.state_of(home).queues().grants_only_memory();
        let offer = Offer { weight, waited_since: self.waited_since, budget, grants_only_memory };
        if !offer.grants_all_of(container) {
            return Err("its scheduler counts only memory, and would grant less than the job asks for".to_owned());
        }
        let room_mb = over_quota.clone().map_or_else(|| candidate.room_for_part(job, &there.queue), Err);
        Ok(Lender { offer, room_mb, over_quota })
    }
}
