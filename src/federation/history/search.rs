//! Searches and sums of the history. Users see their own applications, and operators all.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::ApplicationId;
use yarn_api::error::{BAD_REQUEST, FORBIDDEN};

use super::History;
use crate::federation::{Error, Origin};
use crate::model::{ClusterId, MemberName};
use crate::store::{self, Gap, JobFilter, Millis, StoredJob, Usage, UsageKey, UsageQuery};

const MOST_GAPS: u32 = 100;
/// A collection that has not been confirmed for so long has stopped.
const STOPPED_MS: Millis = 90_000;
const DAY_MS: Millis = 86_400_000;

#[derive(Debug, Serialize, JsonSchema)]
pub struct EndedJob {
    id: String,
    cluster: MemberName,
    user: String,
    queue: String,
    name: String,
    #[serde(rename = "type")]
    kind: String,
    tags: Vec<String>,
    state: &'static str,
    final_status: &'static str,
    /// In milliseconds since the epoch.
    started: Millis,
    finished: Millis,
    #[serde(flatten)]
    usage: Usage,
}

/// A time in which a cluster's history was not collected.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct HistoryGap {
    pub cluster: MemberName,
    /// In milliseconds since the epoch.
    pub from: Millis,
    /// Null while it lasts.
    pub to: Option<Millis>,
    /// If not, the RM still had all of its applications afterwards.
    pub may_lack_jobs: bool,
    pub cause: String,
}

impl History {
    /// The last to finish come first. `before` continues a list.
    pub async fn ended_jobs(
        &self,
        origin: &Origin,
        filter: JobFilter<'_>,
        before: Option<ApplicationId>,
        limit: u32,
    ) -> Result<Vec<EndedJob>, Error> {
        let (user, period) =
            (self.user_filter(origin, filter.user).await?, self.within_retention(filter.period.clone()));
        let mut filter = JobFilter { user, period, ..filter };
        if let Some(id) = before {
            let job = self.store.ended_job(id).await?.filter(|job| user.is_none_or(|it| job.report.facts.user == it));
            let job = job.ok_or_else(|| Error::exception(BAD_REQUEST, format!("the history does not have {id}")))?;
            filter.after = Some((job.report.facts.finished, id));
        }
        Ok(self.store.ended_jobs(&filter, limit).await?.iter().map(|job| self.describe(job)).collect())
    }

    /// The greatest use of memory comes first, except that days are in their order.
    pub async fn usage(
        &self,
        origin: &Origin,
        query: UsageQuery<'_>,
        limit: u32,
    ) -> Result<Vec<(String, Usage)>, Error> {
        let (user, period) = (self.user_filter(origin, query.user).await?, self.within_retention(query.period));
        let mut rows = self.store.usage(&UsageQuery { user, period, by: query.by }, limit).await?;
        for (name, _) in &mut rows {
            let shown = match query.by {
                UsageKey::Cluster => name.parse().ok().map(|id| self.members.name_of(&ClusterId(id)).to_string()),
                UsageKey::Day => (name.parse::<i64>().ok())
                    .and_then(|day| jiff::Timestamp::from_millisecond(day.checked_mul(DAY_MS)?).ok())
                    .map(|start| start.strftime("%F").to_string()),
                _ => None,
            };
            *name = shown.unwrap_or(std::mem::take(name));
        }
        if query.by == UsageKey::Day {
            rows.sort_by(|(left, _), (right, _)| left.cmp(right));
        }
        Ok(rows)
    }

    /// Those that still last come first. Under Kerberos, only operators learn their causes.
    pub async fn gaps(&self, origin: &Origin, period: Range<Millis>) -> Result<Vec<HistoryGap>, Error> {
        let (period, collections, mut gaps) =
            (self.within_retention(period), self.store.collections().await?, Vec::new());
        for member in &self.members.current().members {
            let collection =
                member.cluster().and_then(|it| collections.get(it.first_id()).cloned()).unwrap_or_default();
            let has_stopped = store::now() - collection.seen_at > STOPPED_MS;
            let cause = collection.problem.or_else(|| has_stopped.then(|| "no gateway is collecting".to_owned()));
            let (cluster, from) = (member.name().clone(), collection.seen_at);
            let lasting = cause.map(|cause| HistoryGap { cluster, from, to: None, may_lack_jobs: true, cause });
            gaps.extend(lasting.filter(|_| from < period.end));
        }
        for Gap { member, began, ended, may_lack, cause } in self.store.gaps(&period, MOST_GAPS).await? {
            let cluster = self.members.name_of(&member);
            gaps.push(HistoryGap { cluster, from: began, to: Some(ended), may_lack_jobs: may_lack, cause });
        }
        if self.access.require_operator_under_kerberos(origin).await.is_err() {
            gaps.iter_mut().for_each(|gap| "they were not collected".clone_into(&mut gap.cause));
        }
        Ok(gaps)
    }

    /// The one user whose applications count, or none for all. A name that is only claimed will do, as at an RM.
    async fn user_filter<'o>(&self, origin: &'o Origin, asked: Option<&'o str>) -> Result<Option<&'o str>, Error> {
        let own = origin.caller.user();
        match asked {
            _ if self.access.is_operator(origin).await? => Ok(asked),
            Some(other) if other != own => {
                Err(Error::exception(FORBIDDEN, "Only an operator may see the history of others"))
            }
            _ => Ok(Some(own)),
        }
    }

    /// What is older may be purged in part.
    fn within_retention(&self, period: Range<Millis>) -> Range<Millis> {
        period.start.max(self.kept_since()).min(period.end)..period.end
    }

    fn describe(&self, job: &StoredJob) -> EndedJob {
        let app = &job.report.facts;
        EndedJob {
            id: app.id.map(|id| id.to_string()).unwrap_or_default(),
            cluster: self.members.name_of(&job.cluster),
            user: app.user.to_string(),
            queue: job.queue.clone(),
            name: format!("{:.256}", app.name),
            kind: app.kind.to_string(),
            tags: app.tags().map(str::to_owned).collect(),
            state: app.state.map_or("", |state| state.name()),
            final_status: app.final_status.name(),
            started: app.started,
            finished: app.finished,
            usage: Usage::of(job),
        }
    }
}
