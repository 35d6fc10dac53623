//! Cleaning up, in steps small enough that submits do not notice.

use super::homes::{self, KEY, key_values};
use super::id_counter::IdCounter;
use super::sql::Statement;
use super::{Error, Home, Key, Millis, Store, clusters};
use crate::model::{ClusterId, Clusters};
use crate::telemetry::StoreUse;

const STEP: i64 = 200;

impl Store {
    /// Some of the records of `member`, or of forgotten members, that were last touched before `cutoff`.
    pub async fn older_than(&self, member: Option<&ClusterId>, cutoff: Millis) -> Result<Vec<(Key, Home)>, Error> {
        let statement = match member {
            Some(member) => homes::select_all().sql(" WHERE member = ").value(member.as_str()),
            None => homes::select_all().sql(" WHERE member IS NULL"),
        };
        let statement =
            statement.sql(" AND touched_at < ").value(cutoff).sql(" ORDER BY touched_at LIMIT ").value(STEP);
        homes::decode(&self.read(statement).await?)
    }

    /// Starts a record's age anew.
    pub async fn keep(&self, key: Key) -> Result<(), Error> {
        self.write(Some(key), move |batch| {
            if let Some(home) = batch.homes.get_mut(&key) {
                home.touched_at = batch.now;
            }
        })
        .await
    }

    /// Deletes those of `keys` that are still untouched since `cutoff`.
    ///
    /// A mark stands for each afterwards.
    pub async fn purge(&self, keys: &[Key], cutoff: Millis) -> Result<(), Error> {
        let work = async {
            let (mut transaction, id_counter) = IdCounter::lock(&self.backend.database).await?;
            let clusters = clusters::load(&mut transaction).await?;
            for &key in keys {
                let delete = Statement::new("DELETE FROM heddle_homes").where_key(key);
                let delete = delete.sql(" AND touched_at < ").value(cutoff).sql(" RETURNING kind");
                if transaction.run(delete).await?.count() > 0 {
                    transaction.run(mark(key, id_counter, &clusters)).await?;
                }
            }
            transaction.commit().await
        };
        self.backend.watch(StoreUse::Write, work).await
    }

    /// Cuts every record loose from `member`, and says how many there were. They stay until they are old, as their ids
    /// are too recent for a mark.
    pub async fn forget(&self, member: &ClusterId) -> Result<usize, Error> {
        let step = Statement::new("UPDATE heddle_homes SET member = NULL, placement = NULL WHERE ").sql(KEY);
        let step = step.sql(" IN (SELECT kind, id_timestamp, id_sequence FROM heddle_homes WHERE member = ");
        self.repeat(step.value(member.as_str()).sql(" LIMIT ").value(STEP).sql(") RETURNING kind")).await
    }

    pub async fn purge_audit(&self, cutoff: Millis) -> Result<usize, Error> {
        let step = Statement::new("DELETE FROM heddle_audit WHERE sequence IN ");
        let step = step.sql("(SELECT sequence FROM heddle_audit ORDER BY sequence LIMIT ").value(STEP);
        self.repeat(step.sql(") AND happened_at < ").value(cutoff).sql(" RETURNING sequence")).await
    }

    /// Runs a statement until it returns no rows, and counts them.
    pub(super) async fn repeat(&self, step: Statement) -> Result<usize, Error> {
        let mut total = 0;
        loop {
            match self.execute(step.clone()).await?.count() {
                0 => return Ok(total),
                count => total += count,
            }
        }
    }
}

/// Appends the number of marks that stand for `key`.
pub(super) fn count_marks(statement: Statement, key: Key) -> Statement {
    statement
        .sql("(SELECT count(*) FROM heddle_purged WHERE (kind, id_timestamp) = ")
        .tuple([key.kind().into(), key.timestamp().into()])
        .sql(" AND last_sequence >= ")
        .value(key.sequence())
        .sql(") + (SELECT count(*) FROM heddle_purged_ids")
        .where_key(key)
        .sql(")")
}

/// Ids rise, so any id below a purged one is at least as old, and one mark serves a timestamp. But a client may have
/// made the id up. Where lower ones may be yet to come, from an RM or from the counter, the mark is for this id alone.
fn mark(key: Key, id_counter: IdCounter, clusters: &Clusters) -> Statement {
    let is_ahead = (key.timestamp(), key.sequence()) > (id_counter.timestamp, id_counter.sequence);
    if is_ahead || clusters.by_id.values().any(|cluster| cluster.issued.contains(key.timestamp())) {
        let insert = Statement::new("INSERT INTO heddle_purged_ids ").sql(KEY).rows([key_values(key)]);
        return insert.sql(" ON CONFLICT DO NOTHING");
    }
    Statement::new("INSERT INTO heddle_purged (kind, id_timestamp, last_sequence)").rows([key_values(key)]).sql(
        " ON CONFLICT (kind, id_timestamp) DO UPDATE SET last_sequence = excluded.last_sequence \
         WHERE excluded.last_sequence > heddle_purged.last_sequence",
    )
}
