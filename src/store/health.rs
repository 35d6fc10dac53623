//! Whether the store works. Reads and writes count apart, since a full disk fails only writes.

use std::time::Instant;

use tokio::time::timeout;

use super::id_counter::IdCounter;
use super::sql::{Statement, Value};
use super::{AuditRecord, Backend, Error, Store, TIMEOUT, audit};
use crate::telemetry::{self, StoreUse};

/// A test write has this many homes and audit records, of a kilobyte each. A smaller one could fit into the last free
/// pages of a disk on which submits fail.
const TEST_ROWS: i64 = 16;

#[derive(Default)]
pub struct Outages {
    /// The next read that works ends it.
    read: Option<Error>,
    /// Only [`Store::check`] ends it. Until then, clients' writes fail at once.
    write: Option<Error>,
}

impl Store {
    /// Why the store cannot be read, if it cannot.
    pub fn read_outage(&self) -> Option<Error> {
        self.backend.outages.lock().read.clone()
    }

    /// Why it cannot be written, if it cannot.
    pub fn write_outage(&self) -> Option<Error> {
        self.backend.outages.lock().write.clone()
    }

    /// Call it every second. It opens a store that was down at the start, ends outages, and notices a restore while no
    /// client writes. Errors are logged.
    pub async fn check(&self) -> Result<(), Error> {
        if self.keys().is_none() {
            return self.finish_opening().await;
        }
        let highest = *self.backend.highest.lock();
        let stored = IdCounter::decode(&self.read(IdCounter::select(&self.backend.database)).await?)?;
        self.backend.note_committed(stored);
        if self.write_outage().is_some() {
            self.backend.watch(StoreUse::Write, self.test_write()).await?;
            self.backend.end_write_outage();
        }
        if stored.was_restored(highest) {
            // Any write deals with it.
            self.write(None, |_| ()).await?;
        }
        Ok(())
    }

    /// Adds rows where a submit does, and deletes them before anyone can see them.
    async fn test_write(&self) -> Result<(), Error> {
        let (mut transaction, _) = IdCounter::lock(&self.backend.database).await?;
        let filler = "x".repeat(1024);
        let home =
            |row| ["test", &filler].map(Value::from).into_iter().chain([row, 0, 0, 0, 0, 0, 0, 0].map(Value::from));
        let homes = Statement::new("INSERT INTO heddle_homes (kind, placement, id_sequence, id_timestamp, ")
            .sql("attempts, refusals, accepted, sending_until, placed_at, touched_at)")
            .rows((0..TEST_ROWS).map(home));
        let record = |sequence| AuditRecord { sequence, detail: filler.clone(), ..AuditRecord::default() };
        let records: Vec<_> = (-TEST_ROWS..0).map(record).collect();
        transaction.run(homes).await?;
        transaction.run(audit::save(&records)).await?;
        transaction.run(Statement::new("DELETE FROM heddle_homes WHERE kind = 'test'")).await?;
        transaction.run(Statement::new("DELETE FROM heddle_audit WHERE sequence < 0")).await?;
        transaction.commit().await
    }
}

impl Backend {
    /// Bounds the wait for `work`, and notes how it went.
    pub async fn watch<T>(&self, kind: StoreUse, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let silence = |_| Err(Error::Unavailable(format!("it gave no answer within {TIMEOUT:?}")));
        let started = Instant::now();
        let result = timeout(TIMEOUT, work).await.unwrap_or_else(silence);
        telemetry::store_used(kind, started.elapsed(), &result);
        match (&result, kind) {
            (Err(error), _) => self.note_outage(kind, error),
            (Ok(_), StoreUse::Read) => {
                if self.outages.lock().read.take().is_some() {
                    tracing::info!("the store answers again");
                }
            }
            (Ok(_), StoreUse::Write) => {}
        }
        result
    }

    /// Logs each cause once, however often it recurs in a row.
    pub fn note_outage(&self, kind: StoreUse, error: &Error) {
        let mut outages = self.outages.lock();
        let (outage, operation) = match kind {
            StoreUse::Read => (&mut outages.read, "read"),
            StoreUse::Write => (&mut outages.write, "write"),
        };
        if outage.replace(error.clone()).as_ref() != Some(error) {
            tracing::error!(operation, "{error}");
        }
    }

    pub fn end_write_outage(&self) {
        if self.outages.lock().write.take().is_some() {
            tracing::info!("the store takes writes again");
        }
    }
}
