//! New ids. They say nothing of the home, which is chosen only when the job is known.

use std::collections::BTreeMap;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::time::timeout_at;

use super::survey::Need;
use super::{Error, Scope};
use crate::model::{ApplicationId, Intent, ReservationId, Resource};

/// The largest container that some member would grant.
#[derive(Clone, Debug, Default)]
pub struct Largest {
    pub amounts: Resource,
    /// By resource name.
    pub units: BTreeMap<String, String>,
}

impl Scope<'_> {
    pub async fn new_application<R>(&self) -> Result<(ApplicationId, Largest), Error<R>> {
        let surveys = || self.members().iter().filter(|it| it.intent() != Intent::Disabled).map(|it| self.survey(it));
        join_all(surveys().map(|survey| survey.update_stock(&self.roster.config, Need::Recent))).await;
        if surveys().all(|survey| survey.largest().is_none()) {
            // With nothing to go on, a slow member is worth the rest of the deadline.
            let mut fetches = FuturesUnordered::new();
            for survey in surveys() {
                fetches.push(survey.await_largest());
            }
            let first = async { while fetches.next().await == Some(false) {} };
            _ = timeout_at(self.arrived + self.roster.config.limits.answer_timeout, first).await;
        }
        let largest = surveys().filter_map(|survey| survey.largest()).reduce(|mut all, one| {
            all.units.extend(one.units);
            Largest { amounts: all.amounts.greatest(&one.amounts), ..all }
        });
        let largest =
            largest.ok_or_else(|| Error::unavailable("no cluster has said yet how large a container may be"))?;
        Ok((self.issue().await?, largest))
    }

    pub async fn new_reservation<R>(&self) -> Result<ReservationId, Error<R>> {
        let ApplicationId { timestamp, sequence } = self.issue().await?;
        Ok(ReservationId { timestamp, sequence: sequence.into() })
    }

    async fn issue<R>(&self) -> Result<ApplicationId, Error<R>> {
        let store = self.federation.working_store()?;
        loop {
            let id = store.issue().await?;
            if !self.roster.members.iter().any(|member| member.has_issued(id.timestamp)) {
                return Ok(id);
            }
            // An RM started in the same millisecond. It would hand out these ids again, and drop those jobs.
            store.start_timestamp().await?;
        }
    }
}
