//! The store's format and its history.
//!
//! Replicas are upgraded one at a time, so the first new one migrates the store under the feet of the old ones. A
//! migration may therefore only add: tables, indexes, and columns with defaults. One that must do more raises
//! `oldest_format`, and older replicas then stop writing.

use super::Error;
use super::sql::{Database, Statement, Transaction};

pub struct Migration {
    /// The oldest format whose code can still use the store afterwards.
    pub oldest_format: i64,
    pub statements: &'static [&'static str],
    /// Queries that fail if something that it made is gone.
    pub probes: &'static [&'static str],
}

/// The format of a store is the number of migrations that it has had. Never edit one that was released.
pub const MIGRATIONS: &[Migration] = &[FIRST, SECOND, THIRD, FOURTH, FIFTH, SIXTH];

const FIRST: Migration = Migration {
    oldest_format: 1,
    statements: &[
        "CREATE TABLE heddle_store (
            format BIGINT NOT NULL,
            oldest_format BIGINT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            audit_sequence BIGINT NOT NULL)",
        "INSERT INTO heddle_store VALUES (0, 0, 0, 0, 0)",
        "CREATE TABLE heddle_homes (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            member TEXT,
            attempts BIGINT NOT NULL,
            refusals BIGINT NOT NULL,
            accepted BIGINT NOT NULL,
            sending_until BIGINT NOT NULL,
            placed_at BIGINT NOT NULL,
            touched_at BIGINT NOT NULL,
            placement TEXT,
            PRIMARY KEY (kind, id_timestamp, id_sequence))",
        "CREATE INDEX heddle_homes_by_member ON heddle_homes (member, touched_at)",
        "CREATE INDEX heddle_homes_by_age ON heddle_homes (placed_at)",
        "CREATE TABLE heddle_purged (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            last_sequence BIGINT NOT NULL,
            PRIMARY KEY (kind, id_timestamp))",
        "CREATE TABLE heddle_intents (member TEXT NOT NULL PRIMARY KEY, intent TEXT NOT NULL)",
        "CREATE TABLE heddle_secrets (name TEXT NOT NULL PRIMARY KEY, value TEXT NOT NULL)",
        "CREATE TABLE heddle_token_keys (id BIGINT NOT NULL PRIMARY KEY, secret TEXT NOT NULL, expires_at BIGINT NOT NULL)",
        "CREATE TABLE heddle_cancelled_tokens (serial TEXT NOT NULL PRIMARY KEY, expires_at BIGINT NOT NULL)",
        "CREATE TABLE heddle_audit (
            sequence BIGINT NOT NULL PRIMARY KEY,
            happened_at BIGINT NOT NULL,
            actor TEXT NOT NULL,
            proxy TEXT,
            peer TEXT NOT NULL,
            action TEXT NOT NULL,
            subject TEXT NOT NULL,
            member TEXT,
            result TEXT NOT NULL,
            detail TEXT NOT NULL)",
        "CREATE INDEX heddle_audit_by_subject ON heddle_audit (subject, sequence)",
    ],
    probes: &[
        "SELECT * FROM heddle_homes LIMIT 1",
        "SELECT * FROM heddle_purged LIMIT 1",
        "SELECT * FROM heddle_intents LIMIT 1",
        "SELECT * FROM heddle_secrets LIMIT 1",
        "SELECT * FROM heddle_token_keys LIMIT 1",
        "SELECT * FROM heddle_cancelled_tokens LIMIT 1",
        "SELECT * FROM heddle_audit LIMIT 1",
    ],
};

/// The column `member` of homes and intents holds a cluster's id, and each name that it held before becomes one.
const SECOND: Migration = Migration {
    oldest_format: 1,
    statements: &[
        "CREATE TABLE heddle_clusters (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL)",
        r#"INSERT INTO heddle_clusters SELECT member, '{"id":"' || member || '","name":"' || member || '"}'
            FROM (SELECT DISTINCT member FROM heddle_homes UNION SELECT member FROM heddle_intents) names
            WHERE member IS NOT NULL"#,
        "CREATE TABLE heddle_purged_ids (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            PRIMARY KEY (kind, id_timestamp, id_sequence))",
        "CREATE TABLE heddle_tokens (
            serial TEXT NOT NULL PRIMARY KEY,
            owner TEXT NOT NULL,
            renewed_until BIGINT NOT NULL,
            outlives_jobs BIGINT NOT NULL,
            expires_at BIGINT NOT NULL)",
        "CREATE TABLE heddle_token_jobs (serial TEXT NOT NULL, application TEXT NOT NULL, PRIMARY KEY (serial, application))",
        "CREATE TABLE heddle_revocations (login TEXT NOT NULL PRIMARY KEY, revoked_at BIGINT NOT NULL)",
        "ALTER TABLE heddle_store ADD COLUMN instance TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE heddle_store ADD COLUMN restored_at BIGINT NOT NULL DEFAULT 0",
    ],
    probes: &[
        "SELECT * FROM heddle_clusters LIMIT 1",
        "SELECT * FROM heddle_purged_ids LIMIT 1",
        "SELECT * FROM heddle_tokens LIMIT 1",
        "SELECT * FROM heddle_token_jobs LIMIT 1",
        "SELECT * FROM heddle_revocations LIMIT 1",
    ],
};

const THIRD: Migration = Migration {
    oldest_format: 1,
    statements: &["CREATE TABLE heddle_replicas (id TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL)"],
    probes: &["SELECT * FROM heddle_replicas LIMIT 1"],
};

/// The history.
const FOURTH: Migration = Migration {
    oldest_format: 1,
    statements: &[
        "CREATE TABLE heddle_lease (holder TEXT NOT NULL, held_until BIGINT NOT NULL)",
        "INSERT INTO heddle_lease VALUES ('', 0)",
        "CREATE TABLE heddle_collections (member TEXT NOT NULL PRIMARY KEY, record TEXT NOT NULL)",
        "CREATE TABLE heddle_gaps (
            member TEXT NOT NULL,
            began BIGINT NOT NULL,
            ended BIGINT NOT NULL,
            may_lack BIGINT NOT NULL,
            cause TEXT NOT NULL)",
        "CREATE TABLE heddle_jobs (
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            member TEXT NOT NULL,
            owner TEXT NOT NULL,
            queue TEXT NOT NULL,
            finished BIGINT NOT NULL,
            stored_at BIGINT NOT NULL,
            searched TEXT NOT NULL,
            report TEXT NOT NULL,
            PRIMARY KEY (id_timestamp, id_sequence, member))",
        "CREATE INDEX heddle_jobs_by_finish ON heddle_jobs (finished)",
        "CREATE INDEX heddle_jobs_by_member ON heddle_jobs (member, finished)",
        "CREATE INDEX heddle_jobs_by_owner ON heddle_jobs (owner, finished)",
        "CREATE TABLE heddle_usage (
            level BIGINT NOT NULL,
            finished BIGINT NOT NULL,
            owner TEXT NOT NULL,
            queue TEXT NOT NULL,
            member TEXT NOT NULL,
            kind TEXT NOT NULL,
            tag TEXT NOT NULL,
            jobs BIGINT NOT NULL,
            memory_seconds BIGINT NOT NULL,
            vcore_seconds BIGINT NOT NULL,
            gpu_seconds BIGINT NOT NULL,
            PRIMARY KEY (level, finished, owner, queue, member, kind, tag))",
        "CREATE TABLE heddle_events (sequence BIGINT NOT NULL PRIMARY KEY, member TEXT NOT NULL, record TEXT NOT NULL)",
    ],
    probes: &[
        "SELECT * FROM heddle_lease LIMIT 1",
        "SELECT * FROM heddle_collections LIMIT 1",
        "SELECT * FROM heddle_gaps LIMIT 1",
        "SELECT * FROM heddle_jobs LIMIT 1",
        "SELECT * FROM heddle_usage LIMIT 1",
        "SELECT * FROM heddle_events LIMIT 1",
    ],
};

/// Held jobs and quotas. To older code, a held job's home is a cluster that its config lacks, so it is never placed twice.
const FIFTH: Migration = Migration {
    oldest_format: 1,
    statements: &[
        "ALTER TABLE heddle_homes ADD COLUMN is_held BIGINT NOT NULL DEFAULT 0",
        "ALTER TABLE heddle_homes ADD COLUMN quotas TEXT",
        "CREATE INDEX heddle_homes_under_quota ON heddle_homes (member, sending_until) WHERE quotas IS NOT NULL",
        "ALTER TABLE heddle_lease ADD COLUMN held_version BIGINT NOT NULL DEFAULT 0",
        "CREATE TABLE heddle_held (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            version BIGINT NOT NULL,
            state TEXT NOT NULL,
            record TEXT NOT NULL,
            PRIMARY KEY (kind, id_timestamp, id_sequence))",
        "CREATE INDEX heddle_held_by_version ON heddle_held (version, state)",
        "CREATE TABLE heddle_held_requests (
            kind TEXT NOT NULL,
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            request TEXT NOT NULL,
            PRIMARY KEY (kind, id_timestamp, id_sequence))",
    ],
    probes: &["SELECT * FROM heddle_held LIMIT 1", "SELECT * FROM heddle_held_requests LIMIT 1"],
};

/// Jobs that span members.
const SIXTH: Migration = Migration {
    oldest_format: 1,
    statements: &[
        "CREATE TABLE heddle_spans (
            id_timestamp BIGINT NOT NULL,
            id_sequence BIGINT NOT NULL,
            replica TEXT NOT NULL,
            claim BIGINT NOT NULL,
            ended_at BIGINT NOT NULL,
            clusters TEXT,
            record TEXT,
            PRIMARY KEY (id_timestamp, id_sequence))",
        "CREATE INDEX heddle_spans_by_end ON heddle_spans (ended_at)",
    ],
    probes: &["SELECT * FROM heddle_spans LIMIT 1"],
};

pub const FORMAT: i64 = MIGRATIONS.len() as i64;

/// How many of `known` the store has had. It only reads.
pub async fn inspect(transaction: &mut Transaction, known: &[Migration]) -> Result<usize, Error> {
    let tables = transaction.tables().await?;
    if tables.is_empty() {
        return Ok(0);
    }
    if !tables.iter().any(|table| table == "heddle_store") {
        return Err(Error::Damaged(format!("it has the table {}, but not heddle_store", tables[0])));
    }
    let format =
        match transaction.run(Statement::new("SELECT format FROM heddle_store")).await?.column::<i64>()?.as_slice() {
            [format] => *format,
            rows => return Err(Error::Damaged(format!("heddle_store has {} rows instead of one", rows.len()))),
        };
    let applied = match usize::try_from(format) {
        Ok(0) | Err(_) => return Err(Error::Damaged(format!("its format is {format}"))),
        Ok(count) => known.get(..count).ok_or(Error::Newer(format))?,
    };
    for probe in applied.iter().flat_map(|migration| migration.probes) {
        transaction.run(Statement::new(probe)).await.map_err(|error| match error {
            Error::Unavailable(cause) if cause.starts_with("no such table") => Error::Damaged(cause),
            other => other,
        })?;
    }
    Ok(applied.len())
}

/// Applies the migrations that the store lacks: all of them, or none.
pub async fn migrate(database: &Database, known: &[Migration]) -> Result<(), Error> {
    let mut transaction = database.begin().await?;
    transaction.exclude_others().await?;
    let applied = inspect(&mut transaction, known).await?;
    for (format, migration) in (1..).zip(known).skip(applied) {
        for statement in migration.statements {
            transaction.run(Statement::new(statement)).await?;
        }
        let stamp = Statement::new("UPDATE heddle_store SET format = ").value(format);
        // A change of schema would otherwise look like a restore.
        let stamp = stamp.sql(if format > 1 { ", instance = ''" } else { "" });
        transaction.run(stamp.sql(", oldest_format = ").value(migration.oldest_format)).await?;
    }
    transaction.commit().await
}
