//! Each application's last report, as JSON. One that is live has 0 as its finish.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use yarn_api::{App, ApplicationId, Record, Role};

use super::usage::Additions;
use super::{Change, Lease, damaged, events};
use crate::merge::{apps, rest};
use crate::model::ClusterId;
use crate::store::sql::{Rows, Statement, Transaction, Value};
use crate::store::{Error, Millis, Store, now};

/// How many one transaction writes.
const BATCH: usize = 100;
const COLUMNS: &str = "member, queue, report";
const SEARCHED_BYTES: usize = 2048;
/// The state in an event of a live application that its RM no longer has.
const LOST: &str = "LOST";

#[derive(Clone, Debug)]
pub struct StoredJob {
    pub cluster: ClusterId,
    /// Its path, if that was known.
    pub queue: String,
    pub report: Record<App>,
}

pub struct JobFilter<'f> {
    pub user: Option<&'f str>,
    /// Words, in any case. A job must have them all.
    pub words: &'f str,
    /// Of its finish.
    pub period: Range<Millis>,
    /// Only those that come after this finish and id.
    pub after: Option<(Millis, ApplicationId)>,
}

impl Store {
    /// An ended application, as its home had it, with the usage of its parts.
    pub async fn ended_job(&self, id: ApplicationId) -> Result<Option<StoredJob>, Error> {
        let statement = select().sql(" WHERE (id_timestamp, id_sequence) = ").tuple(id_values(id));
        let rows = decode(&self.read(statement).await?)?;
        Ok(ended_at_home(&rows).map(|job| with_parts(job, &rows)))
    }

    pub async fn live_reports(&self, cluster: &ClusterId) -> Result<Vec<Record<App>>, Error> {
        reports(&self.read(of_cluster(cluster).sql(" AND finished = 0")).await?)
    }

    /// The last to finish come first.
    pub async fn ended_reports(&self, cluster: &ClusterId, limit: usize) -> Result<Vec<Record<App>>, Error> {
        let statement = of_cluster(cluster).sql(" AND finished > 0 ORDER BY finished DESC LIMIT ");
        reports(&self.read(statement.value(i64::try_from(limit).unwrap_or(i64::MAX))).await?)
    }

    /// The last to finish come first.
    pub async fn ended_jobs(&self, filter: &JobFilter<'_>, limit: u32) -> Result<Vec<StoredJob>, Error> {
        let mut statement = select().sql(" WHERE finished >= ").value(filter.period.start.max(1));
        statement = statement.sql(" AND finished < ").value(filter.period.end);
        statement = statement.sql(" AND searched <> ''");
        if let Some(user) = filter.user {
            statement = statement.sql(" AND owner = ").value(clip(user).as_str());
        }
        if let Some((finished, id)) = filter.after {
            statement = statement.sql(" AND finished <= ").value(finished).sql(" AND (finished < ").value(finished);
            statement = statement.sql(" OR (id_timestamp, id_sequence) < ").tuple(id_values(id)).sql(")");
        }
        for word in filter.words.to_lowercase().split_whitespace() {
            let pattern = format!("%{}%", word.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
            statement = statement.sql(" AND searched LIKE ").value(pattern.as_str()).sql(" ESCAPE '!'");
        }
        let order = " ORDER BY finished DESC, id_timestamp DESC, id_sequence DESC LIMIT ";
        let jobs = decode(&self.search(statement.sql(order).value(i64::from(limit))).await?)?;
        let ids: BTreeSet<_> = jobs.iter().filter_map(|job| job.report.facts.id).collect();
        if ids.is_empty() {
            return Ok(jobs);
        }
        let parts = by_id(&self.search(of_ids(ids).sql(" AND searched = ''")).await?)?;
        Ok(jobs.iter().map(|job| with_parts(job, parts.get(&job.report.facts.id).map_or(&[], Vec::as_slice))).collect())
    }
}

impl Lease {
    /// Stores these reports, with what they add to the usage. Doing so twice changes nothing. One that finished before
    /// `cutoff` may have been purged, and is not added again.
    pub async fn save_jobs(&self, jobs: &[StoredJob], cutoff: Millis, with_events: bool) -> Result<(), Error> {
        for batch in jobs.chunks(BATCH) {
            self.write(async |transaction| save(transaction, batch, cutoff, with_events).await).await?;
        }
        Ok(())
    }

    /// Deletes live applications that their RM no longer has.
    pub async fn lose_jobs(&self, cluster: &ClusterId, apps: &[App]) -> Result<(), Error> {
        for batch in apps.chunks(BATCH) {
            self.write(async |transaction| {
                let mut changes = Vec::new();
                for app in batch {
                    let delete = Statement::new("DELETE FROM heddle_jobs WHERE (id_timestamp, id_sequence, member) = ");
                    let key = app.id.into_iter().flat_map(id_values).chain([cluster.as_str().into()]);
                    let deleted = transaction.run(delete.tuple(key).sql(" AND +finished = 0 RETURNING 1")).await?;
                    changes.extend(
                        (deleted.count() > 0 && app.role() != Role::UnmanagedPart).then(|| Change::of(app, LOST)),
                    );
                }
                events::append(transaction, cluster, changes).await
            })
            .await?;
        }
        Ok(())
    }
}

/// All of `jobs` are of one cluster.
pub(super) async fn save(
    transaction: &mut Transaction,
    jobs: &[StoredJob],
    cutoff: Millis,
    with_events: bool,
) -> Result<(), Error> {
    let mut jobs: BTreeMap<_, _> = jobs.iter().filter_map(|job| Some((job.report.facts.id?, job))).collect();
    let Some(cluster) = jobs.values().next().map(|job| &job.cluster) else { return Ok(()) };
    let mut stored = by_id(&transaction.run(of_ids(jobs.keys().copied())).await?)?;
    let is_stored = |id| stored.get(&Some(id)).is_some_and(|rows| rows.iter().any(|row| row.cluster == *cluster));
    jobs.retain(|id, job| is_stored(*id) || !job.report.facts.has_ended() || finish(job) >= cutoff);

    let (mut additions, mut changes) = (Additions::default(), Vec::new());
    for job in jobs.values() {
        let app = &job.report.facts;
        let mut rows = stored.remove(&app.id).unwrap_or_default();
        additions.add(-1, &rows);
        let old = rows.extract_if(.., |row| row.cluster == *cluster).next();
        rows.push(StoredJob::clone(job));
        additions.add(1, &rows);
        if with_events && !is_part(job) && old.is_none_or(|old| old.report.facts.state != app.state) {
            changes.extend(app.state.map(|state| Change::of(app, state.name())));
        }
    }
    let save = Statement::new("INSERT INTO heddle_jobs (id_timestamp, id_sequence, ").sql(COLUMNS);
    let save =
        save.sql(", owner, finished, stored_at, searched)").rows(jobs.iter().map(|(id, job)| row(*id, job))).sql(
            " ON CONFLICT (id_timestamp, id_sequence, member) DO UPDATE SET queue = excluded.queue, \
         report = excluded.report, owner = excluded.owner, finished = excluded.finished, \
         stored_at = excluded.stored_at, searched = excluded.searched",
        );
    for statement in (!jobs.is_empty()).then_some(save).into_iter().chain(additions.into_statements()) {
        transaction.run(statement).await?;
    }
    events::append(transaction, cluster, changes).await
}

fn row(id: ApplicationId, job: &StoredJob) -> impl Iterator<Item = Value> {
    let App { user, name, kind, tags, state, final_status, .. } = &job.report.facts;
    let (cluster, queue, state, status) =
        (&job.cluster, &job.queue, state.map_or("", |it| it.name()), final_status.name());
    let searched = format!("{id} {user} {queue} {cluster} {kind} {state} {status} {name:.256} {tags}").to_lowercase();
    // A part that a gateway made is no job of its own, so no search finds it.
    let searched = if is_part(job) && name.ends_with(&id.to_string()) { "" } else { &searched };
    let report = job.report.without(&["resourceRequests", "resourceInfo"]);
    id_values(id).into_iter().chain([
        cluster.as_str().into(),
        queue.as_str().into(),
        report.text().into(),
        clip(user).as_str().into(),
        finish(job).into(),
        now().into(),
        searched[..searched.floor_char_boundary(SEARCHED_BYTES)].into(),
    ])
}

pub(super) fn is_part(job: &StoredJob) -> bool {
    job.report.facts.role() == Role::UnmanagedPart
}

/// Among the `rows` of one id.
pub(super) fn ended_at_home(rows: &[StoredJob]) -> Option<&StoredJob> {
    rows.iter()
        .filter(|job| job.report.facts.has_ended() && !is_part(job))
        .min_by_key(|job| (job.report.facts.role(), &job.cluster))
}

fn with_parts(job: &StoredJob, rows: &[StoredJob]) -> StoredJob {
    let reports: Vec<_> =
        [job].into_iter().chain(rows.iter().filter(|row| is_part(row))).map(|it| &it.report).collect();
    match reports.len() {
        1 => job.clone(),
        _ => StoredJob { report: apps::with_parts(&reports, None, rest::add_usage), ..job.clone() },
    }
}

pub(super) fn finish(job: &StoredJob) -> Millis {
    let app = &job.report.facts;
    if app.has_ended() { app.finished.max(1) } else { 0 }
}

/// For a text in a key. PostgreSQL refuses NUL, and an index entry over 2.7 kB.
pub(super) fn clip(text: &str) -> String {
    let text = text.replace('\0', "\u{FFFD}");
    text[..text.floor_char_boundary(512)].to_owned()
}

fn id_values(id: ApplicationId) -> [Value; 2] {
    [id.timestamp.into(), i64::from(id.sequence).into()]
}

fn select() -> Statement {
    Statement::new("SELECT ").sql(COLUMNS).sql(" FROM heddle_jobs")
}

/// A join, because SQLite scans the table for `IN` with several columns.
fn of_ids(ids: impl IntoIterator<Item = ApplicationId>) -> Statement {
    let wanted = Statement::new("WITH wanted (t, s) AS (").rows(ids.into_iter().map(id_values)).sql(") SELECT ");
    wanted.sql(COLUMNS).sql(" FROM wanted CROSS JOIN heddle_jobs WHERE id_timestamp = t AND id_sequence = s")
}

fn of_cluster(cluster: &ClusterId) -> Statement {
    select().sql(" WHERE member = ").value(cluster.as_str())
}

fn decode(rows: &Rows) -> Result<Vec<StoredJob>, Error> {
    let job = |(cluster, queue, report): (_, _, String)| {
        Ok(StoredJob {
            cluster,
            queue,
            report: Record::of_json(&report).map_err(|error| damaged("heddle_jobs", error))?,
        })
    };
    rows.decode()?.into_iter().map(job).collect()
}

fn by_id(rows: &Rows) -> Result<HashMap<Option<ApplicationId>, Vec<StoredJob>>, Error> {
    let mut groups = HashMap::<_, Vec<_>>::new();
    decode(rows)?.into_iter().for_each(|job| groups.entry(job.report.facts.id).or_default().push(job));
    Ok(groups)
}

fn reports(rows: &Rows) -> Result<Vec<Record<App>>, Error> {
    Ok(decode(rows)?.into_iter().map(|job| job.report).collect())
}
