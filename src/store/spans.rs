//! The records of jobs that span members. One replica at a time carries a job, under a claim whose number only rises.
//! A write under a lower number is refused.

use std::collections::BTreeMap;

use yarn_api::ApplicationId;

use super::sql::{Statement, Transaction, Value};
use super::writer::Batch;
use super::{Error, Millis, Store};
use crate::model::ClusterId;
use crate::span::SpanRecord;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpanClaim {
    pub id: ApplicationId,
    pub replica: String,
    pub number: i64,
}

/// What a transaction's writes see of the claims, and what they change.
#[derive(Default)]
pub struct SpanWrites {
    numbers: BTreeMap<ApplicationId, i64>,
    rows: BTreeMap<ApplicationId, Row>,
}

struct Row {
    replica: String,
    /// The members with parts, and the record. A mere claim leaves them as they are.
    content: Option<(String, String)>,
    ended_at: Millis,
}

impl Store {
    /// Takes a job over: from anyone, or only `from` the claim of that number.
    pub async fn claim_span(
        &self,
        id: ApplicationId,
        replica: String,
        from: Option<i64>,
    ) -> Result<Option<SpanClaim>, Error> {
        self.write_span(id, move |Batch { spans, now, .. }| {
            let last = spans.numbers.get(&id).copied();
            if from.is_some() && from != last {
                return None;
            }
            // By the clock, so that it is also above the claims that a restored store has lost.
            let number = last.map_or(*now, |last| Millis::max(last.saturating_add(1), *now));
            let content = spans.rows.remove(&id).and_then(|row| row.content);
            spans.numbers.insert(id, number);
            spans.rows.insert(id, Row { replica: replica.clone(), content, ended_at: 0 });
            Some(SpanClaim { id, replica, number })
        })
        .await
    }

    /// Says whether the claim still holds. `record` is called when its turn has come, so no write undoes a later one.
    pub async fn save_span(
        &self,
        claim: SpanClaim,
        record: impl FnOnce() -> SpanRecord + Send + 'static,
    ) -> Result<bool, Error> {
        self.write_span(claim.id, move |Batch { spans, now, .. }| {
            let holds = spans.numbers.get(&claim.id).is_none_or(|last| *last <= claim.number);
            if holds {
                let record = record();
                let clusters = Vec::from_iter(record.parts.keys().map(ClusterId::as_str)).join(" ");
                let content = serde_json::to_string(&record).ok().map(|text| (clusters, text));
                let ended_at = if record.has_ended { *now } else { 0 };
                spans.numbers.insert(claim.id, claim.number);
                spans.rows.insert(claim.id, Row { replica: claim.replica, content, ended_at });
            }
            holds
        })
        .await
    }

    pub async fn span(&self, id: ApplicationId) -> Result<Option<SpanRecord>, Error> {
        let record = self.read(select("record", id)).await?.column::<Option<String>>()?.pop().flatten();
        let damaged = |error| Error::Damaged(format!("heddle_spans holds an invalid record ({error})"));
        record.map(|record| serde_json::from_str(&record).map_err(damaged)).transpose()
    }

    /// The members on which a job has or had a part.
    pub async fn parts(&self, id: ApplicationId) -> Result<Vec<ClusterId>, Error> {
        let clusters = self.read(select("clusters", id)).await?.column::<Option<String>>()?.pop().flatten();
        Ok(clusters.iter().flat_map(|it| it.split(' ')).filter_map(|name| name.parse().ok()).map(ClusterId).collect())
    }

    pub async fn span_claim_number(&self, id: ApplicationId) -> Result<Option<i64>, Error> {
        Ok(self.read(select("claim", id)).await?.column()?.pop())
    }

    /// Of the jobs that are not known to have ended.
    pub async fn span_claims(&self) -> Result<Vec<SpanClaim>, Error> {
        let live =
            Statement::new("SELECT id_timestamp, id_sequence, replica, claim FROM heddle_spans WHERE ended_at = 0");
        let claim = |(timestamp, sequence, replica, number): (_, i64, _, _)| {
            Some(SpanClaim { id: ApplicationId { timestamp, sequence: sequence.try_into().ok()? }, replica, number })
        };
        Ok(self.read(live).await?.decode()?.into_iter().filter_map(claim).collect())
    }

    pub async fn purge_spans(&self, cutoff: Millis) -> Result<usize, Error> {
        let step =
            Statement::new("DELETE FROM heddle_spans WHERE (id_timestamp, id_sequence) IN (SELECT id_timestamp, ");
        let step = step.sql("id_sequence FROM heddle_spans WHERE ended_at > 0 AND ended_at < ").value(cutoff);
        self.repeat(step.sql(" LIMIT 200) RETURNING claim")).await
    }
}

impl SpanWrites {
    pub async fn load(transaction: &mut Transaction, ids: Vec<ApplicationId>) -> Result<Self, Error> {
        let mut writes = Self::default();
        if !ids.is_empty() {
            let select = Statement::new("SELECT id_timestamp, id_sequence, claim FROM heddle_spans");
            let select = select.sql(" WHERE (id_timestamp, id_sequence) IN (").rows(ids.into_iter().map(key)).sql(")");
            for (timestamp, sequence, number) in transaction.run(select).await?.decode::<(i64, i64, i64)>()? {
                writes
                    .numbers
                    .extend(sequence.try_into().map(|sequence| (ApplicationId { timestamp, sequence }, number)));
            }
        }
        Ok(writes)
    }

    pub async fn save(&self, transaction: &mut Transaction) -> Result<(), Error> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let values = |(id, row): (&ApplicationId, &Row)| {
            let (clusters, record) = row.content.as_ref().map(|(clusters, record)| (&**clusters, &**record)).unzip();
            let rest = [
                row.replica.as_str().into(),
                self.numbers[id].into(),
                row.ended_at.into(),
                clusters.into(),
                record.into(),
            ];
            key(*id).into_iter().chain(rest)
        };
        let save = Statement::new(
            "INSERT INTO heddle_spans (id_timestamp, id_sequence, replica, claim, ended_at, clusters, record)",
        );
        let save = save.rows(self.rows.iter().map(values)).sql(
            " ON CONFLICT (id_timestamp, id_sequence) DO UPDATE SET replica = excluded.replica, claim = excluded.claim, \
             ended_at = excluded.ended_at, clusters = coalesce(excluded.clusters, heddle_spans.clusters), \
             record = coalesce(excluded.record, heddle_spans.record)",
        );
        transaction.run(save).await.map(drop)
    }
}

fn key(id: ApplicationId) -> [Value; 2] {
    [id.timestamp.into(), i64::from(id.sequence).into()]
}

fn select(column: &'static str, id: ApplicationId) -> Statement {
    Statement::new("SELECT ").sql(column).sql(" FROM heddle_spans WHERE (id_timestamp, id_sequence) = ").tuple(key(id))
}
