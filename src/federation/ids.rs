//! New ids. They say nothing of the home, which is chosen only when the job is known.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use hadoop_common::Caller;
use tokio::time::timeout_at;
use yarn_api::{ApplicationId, ReservationId, Resource};

use super::member_state::Freshness;
use super::{Error, Key, Scope};
use crate::model::Intent;

/// What recent ids were issued with. A smaller member may come up before their submits.
pub(super) type Offers = moka::sync::Cache<Key, Resource>;
pub(super) const OFFERS_REMEMBERED: u64 = 10_000;

/// The largest container that a job would be granted.
#[derive(Clone, Debug, Default)]
pub struct Largest {
    pub amounts: Resource,
    /// By resource name.
    pub units: BTreeMap<String, String>,
}

impl Scope<'_> {
    /// Clients size their containers by the offer, so it holds on every member that may get a job of `caller`.
    pub async fn new_application<R>(&self, caller: &Caller) -> Result<(ApplicationId, Largest), Error<R>> {
        let groups = self.groups_for_routes(caller).await?;
        let offered = self.member_set.config.routes.offered_to(caller.user(), &groups);
        let mut member_states: Vec<_> =
            self.asked(|it| it.intent() == Intent::Active && offered.contains(it.name())).collect();
        if member_states.is_empty() {
            // The submit will say why the job can go nowhere.
            member_states = self.asked(|_| true).collect();
        }
        join_all(
            member_states.iter().map(|member_state| member_state.update_largest(Freshness::Any)).collect::<Vec<_>>(),
        )
        .await;
        if member_states.iter().all(|member_state| member_state.largest().is_none()) {
            // With nothing to go on, a slow member is worth the rest of the deadline.
            let mut fetches = FuturesUnordered::new();
            for member_state in &member_states {
                fetches.push(member_state.await_largest());
            }
            let first = async { while fetches.next().await == Some(false) {} };
            _ = timeout_at(self.arrived + self.member_set.config.limits.answer_timeout, first).await;
        }
        let largest = member_states.iter().filter_map(|member_state| member_state.largest()).reduce(|mut all, one| {
            all.units.extend(one.units);
            Largest { amounts: all.amounts.least(&one.amounts), ..all }
        });
        let largest =
            largest.ok_or_else(|| Error::unavailable("no cluster has said yet how large a container may be"))?;
        let id = self.issue().await?;
        self.federation.offers.insert(id.into(), largest.amounts.clone());
        Ok((id, largest))
    }

    pub async fn new_reservation<R>(&self) -> Result<ReservationId, Error<R>> {
        let ApplicationId { timestamp, sequence } = self.issue().await?;
        Ok(ReservationId { timestamp, sequence: sequence.into() })
    }

    async fn issue<R>(&self) -> Result<ApplicationId, Error<R>> {
        let store = self.federation.working_store()?;
        loop {
            let id = store.issue().await?;
            if !self.member_set.members.iter().any(|member| member.has_issued(id.timestamp)) {
                return Ok(id);
            }
            // An RM started in the same millisecond. It would hand out these ids again, and drop those jobs.
            store.start_timestamp().await?;
        }
    }
}
