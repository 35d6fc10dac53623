//! What ended applications used, by the time of their finish.
//!
//! Each application is added to its millisecond and to its hour. A period is then the sum of its whole hours, and of the
//! milliseconds at its two ends. The same is kept once more for each tag, since an application may have several.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::Resource;

use super::jobs::{StoredJob, clip, ended_at_home, finish, is_part};
use crate::store::sql::{Statement, Value};
use crate::store::{Error, Millis, Store};

const HOUR: Millis = 3_600_000;
/// The values of `level`, for whole applications and for tags.
const BY_MILLISECOND: [i64; 2] = [0, 2];
const BY_HOUR: [i64; 2] = [1, 3];
/// An RM allows ten by default.
const MOST_TAGS: usize = 32;
/// Far above any real application's, and far enough below the end of a BIGINT.
const MOST_SECONDS: i64 = 1 << 50;
const ROWS_IN_A_STATEMENT: usize = 500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum UsageKey {
    #[default]
    User,
    Queue,
    Cluster,
    Type,
    Tag,
    Day,
}

pub struct UsageQuery<'q> {
    pub by: UsageKey,
    pub period: Range<Millis>,
    pub user: Option<&'q str>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    pub jobs: i64,
    /// In MB-seconds, as an RM counts.
    pub memory_seconds: i64,
    pub vcore_seconds: i64,
    pub gpu_seconds: i64,
}

/// The level and the time, then the user, queue, cluster, type and tag.
type RowKey = (i64, Millis, [String; 5]);

/// What a batch of reports changes.
#[derive(Default)]
pub(super) struct Additions(BTreeMap<RowKey, [i64; 4]>);

impl std::fmt::Display for UsageKey {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Usage {
    /// An unmanaged part adds to the usage, but is no job of its own.
    pub fn of(job: &StoredJob) -> Self {
        let seconds = job.report.resource_seconds();
        let [memory_seconds, vcore_seconds, gpu_seconds] =
            [Resource::MEMORY, Resource::VCORES, Resource::GPU].map(|name| seconds.get(name).min(MOST_SECONDS));
        Self { jobs: (!is_part(job)).into(), memory_seconds, vcore_seconds, gpu_seconds }
    }

    pub fn figures(self) -> [i64; 4] {
        [self.jobs, self.memory_seconds, self.vcore_seconds, self.gpu_seconds]
    }
}

impl Additions {
    /// Takes all `rows` of one id. Once a job has ended, its parts count in its queue and at its finish.
    pub fn add(&mut self, sign: i64, rows: &[StoredJob]) {
        for row in rows.iter().filter(|row| row.report.facts.has_ended()) {
            let job = ended_at_home(rows)
                .filter(|job| is_part(row) && job.report.facts.user == row.report.facts.user)
                .unwrap_or(row);
            let (app, time, figures) = (&job.report.facts, finish(job), Usage::of(row).figures());
            let tags: BTreeSet<_> = app.tags().collect();
            for (kind, tag) in [(0, "")].into_iter().chain(tags.iter().take(MOST_TAGS).map(|tag| (1, *tag))) {
                let texts = [&app.user, job.queue.as_str(), row.cluster.as_str(), &app.kind, tag].map(clip);
                for (level, time) in [(BY_MILLISECOND[kind], time), (BY_HOUR[kind], time / HOUR * HOUR)] {
                    let totals = self.0.entry((level, time, texts.clone())).or_default();
                    totals.iter_mut().zip(figures).for_each(|(total, figure)| *total += sign * figure);
                }
            }
        }
    }

    pub fn into_statements(self) -> Vec<Statement> {
        let changed: Vec<_> = self.0.iter().filter(|(_, figures)| **figures != [0; 4]).collect();
        let statement = |rows: &[(&RowKey, &[i64; 4])]| {
            let values = rows.iter().map(|((level, time, texts), figures)| {
                let key = [*level, *time].map(Value::from).into_iter().chain(texts.iter().map(|it| it.as_str().into()));
                key.chain(figures.map(Value::from))
            });
            Statement::new("INSERT INTO heddle_usage AS old").rows(values).sql(
                " ON CONFLICT (level, finished, owner, queue, member, kind, tag) DO UPDATE SET \
                 jobs = old.jobs + excluded.jobs, memory_seconds = old.memory_seconds + excluded.memory_seconds, \
                 vcore_seconds = old.vcore_seconds + excluded.vcore_seconds, \
                 gpu_seconds = old.gpu_seconds + excluded.gpu_seconds",
            )
        };
        changed.chunks(ROWS_IN_A_STATEMENT).map(statement).collect()
    }
}

/// The table, the rows, their time and its limit, for each level.
pub(super) fn old_rows(cutoff: Millis) -> [(&'static str, &'static str, &'static str, Millis); 4] {
    [("level = 0", cutoff), ("level = 1", cutoff - HOUR), ("level = 2", cutoff), ("level = 3", cutoff - HOUR)]
        .map(|(rows, cutoff)| ("heddle_usage", rows, "finished", cutoff))
}

impl Store {
    /// The greatest use of memory comes first. A day is given as the number of days since 1970.
    pub async fn usage(&self, query: &UsageQuery<'_>, limit: u32) -> Result<Vec<(String, Usage)>, Error> {
        let column = match query.by {
            UsageKey::User => "owner",
            UsageKey::Queue => "queue",
            UsageKey::Cluster => "member",
            UsageKey::Type => "kind",
            UsageKey::Tag => "tag",
            UsageKey::Day => "finished / 86400000",
        };
        let (kind, Range { start, end }) = (usize::from(query.by == UsageKey::Tag), query.period.clone());
        let first_hour = (start.saturating_add(HOUR - 1) / HOUR * HOUR).min(end);
        let last_hour = (end / HOUR * HOUR).max(first_hour);
        let mut statement = Statement::new(
            "SELECT CAST(name AS TEXT), CAST(sum(jobs) AS BIGINT), CAST(sum(memory_seconds) AS BIGINT), \
             CAST(sum(vcore_seconds) AS BIGINT), CAST(sum(gpu_seconds) AS BIGINT) FROM (",
        );
        for (join, levels, from, to) in [
            ("", BY_MILLISECOND, start, first_hour),
            (" UNION ALL ", BY_HOUR, first_hour, last_hour),
            (" UNION ALL ", BY_MILLISECOND, last_hour, end),
        ] {
            statement = statement.sql(join).sql("SELECT ").sql(column);
            statement = statement.sql(" AS name, jobs, memory_seconds, vcore_seconds, gpu_seconds FROM heddle_usage");
            statement = statement.sql(" WHERE level = ").value(levels[kind]);
            statement = statement.sql(" AND finished >= ").value(from).sql(" AND finished < ").value(to);
            if let Some(user) = query.user {
                statement = statement.sql(" AND owner = ").value(clip(user).as_str());
            }
        }
        let statement = statement.sql(") parts GROUP BY name HAVING sum(jobs) > 0 OR sum(memory_seconds) > 0");
        let rows = self.search(statement.sql(" ORDER BY 3 DESC, 1 LIMIT ").value(i64::from(limit))).await?;
        let usage = |(name, jobs, memory_seconds, vcore_seconds, gpu_seconds)| {
            (name, Usage { jobs, memory_seconds, vcore_seconds, gpu_seconds })
        };
        Ok(rows.decode()?.into_iter().map(usage).collect())
    }
}
