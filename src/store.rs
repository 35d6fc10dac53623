//! What must outlive the process and be the same on every replica: ids, homes, intents, secrets and the audit trail.
//!
//! One body of code serves SQLite and PostgreSQL. Outside the [`history`], every write transaction first locks the single row of `heddle_store`,
//! so writes are serial across replicas and the rules in [`home`] can be plain Rust. Writes that arrive together share
//! one transaction, which makes that lock, and the disk's flush, cheap.

mod admitted;
mod audit;
mod cipher;
mod clusters;
mod health;
mod held;
mod history;
mod home;
mod homes;
mod id_counter;
mod import;
mod intents;
mod location;
mod postgres;
mod purge;
mod redact;
mod replicas;
mod revocations;
mod schema;
mod secrets;
mod spans;
mod sql;
#[cfg(test)]
mod tests;
mod tokens;
mod writer;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use heddle_runtime::work;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::timeout;

pub use self::audit::{AuditFilter, AuditRecord};
pub use self::cipher::Cipher;
use self::health::Outages;
pub use self::held::{HELD_PAGE, NewHold};
pub use self::history::{
    Collection, Event, Gap, JobFilter, KEEP_EVENTS, Lease, StoredJob, Usage, UsageKey, UsageQuery,
};
pub use self::home::{Attempt, AttemptReason, AttemptResult, Home, Key};
pub use self::homes::{Claim, PlacementState};
use self::id_counter::IdCounter;
pub use self::import::{ImportResult, ImportedHome, TransactionEnd};
pub use self::location::{check_url, file_of};
pub use self::revocations::Revocations;
pub use self::secrets::Keys;
pub use self::spans::SpanClaim;
use self::sql::{Database, Rows, Statement};
use crate::config::SecretKey;
use crate::model::Intents;
use crate::telemetry::{self, StoreUse};

/// The longest that anyone waits for the store.
const TIMEOUT: Duration = Duration::from_secs(5);
/// After this, a search or a migration is taken to have lost its connection.
const LONGEST_WORK: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    #[error("the store is damaged: {0}. Restore it from a backup, or name a new one with --store")]
    Damaged(String),
    #[error("the store has format {0}, and this release knows formats up to {known}. Run a newer release", known = schema::FORMAT)]
    Newer(i64),
    #[error("{0}")]
    Misnamed(String),
}

/// Milliseconds since 1970.
pub type Millis = i64;

pub fn now() -> Millis {
    millis(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub fn millis(duration: Duration) -> Millis {
    duration.as_millis().try_into().unwrap_or(Millis::MAX)
}

#[derive(Clone)]
pub struct Store {
    backend: Arc<Backend>,
    writes: mpsc::Sender<writer::Write>,
}

/// The database, and what this replica knows of it.
struct Backend {
    database: Database,
    /// Of a SQLite file, and else 0.
    inode: u64,
    file: Option<PathBuf>,
    /// For held jobs.
    own_key: OnceLock<SecretKey>,
    /// Set once the store is open.
    keys: OnceLock<Keys>,
    outages: Mutex<Outages>,
    /// The highest counters that were seen committed.
    highest: Mutex<IdCounter>,
    /// Held by the search that is running.
    search: Arc<tokio::sync::Mutex<()>>,
    /// Held by the write of the history that is running. It has the counters as they were after the last.
    history_turn: tokio::sync::Mutex<IdCounter>,
}

impl Store {
    pub const IN_MEMORY: &str = "sqlite::memory:";

    /// Creates or upgrades the store at `url`, and starts a new timestamp for ids. A store that is refused is not written.
    ///
    /// One that is only down is no error. It has an outage until [`Self::check`] can open it.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let store = Self::connect(url).await?;
        match store.finish_opening().await {
            Ok(()) | Err(Error::Unavailable(_)) => Ok(store),
            Err(refusal) => Err(refusal),
        }
    }

    /// Creates or upgrades the store for one who issues no ids, and so leaves the timestamp of running gateways alone.
    pub async fn attach(url: &str) -> Result<Self, Error> {
        let store = Self::connect(url).await?;
        store.migrate().await?;
        Ok(store)
    }

    /// The store at `url` if there is one, unchanged.
    pub async fn existing(url: &str) -> Result<Option<Self>, Error> {
        if file_of(url).is_some_and(|path| !path.metadata().is_ok_and(|file| file.len() > 0)) {
            return Ok(None);
        }
        let store = Self::connect(url).await?;
        let inspect = async { schema::inspect(&mut store.backend.database.begin().await?, schema::MIGRATIONS).await };
        let format = store.backend.watch(StoreUse::Read, inspect).await?;
        Ok((format > 0).then_some(store))
    }

    async fn connect(url: &str) -> Result<Self, Error> {
        let backend = Arc::new(Backend {
            database: location::connect(url).await?,
            inode: file_of(url).and_then(|path| path.metadata().ok()).map_or(0, |file| file.ino()),
            file: file_of(url).map(Path::to_owned),
            own_key: OnceLock::new(),
            keys: OnceLock::new(),
            outages: Mutex::default(),
            highest: Mutex::default(),
            search: Arc::default(),
            history_turn: <_>::default(),
        });
        Ok(Self { writes: writer::spawn(Arc::clone(&backend)), backend })
    }

    async fn migrate(&self) -> Result<(), Error> {
        // A migration may be slow, but a silent server must not be waited for as long.
        self.backend.watch(StoreUse::Write, self.backend.database.read(Statement::new("SELECT 1"))).await?;
        let slow = |_| Err(Error::Unavailable(format!("upgrading it took more than {LONGEST_WORK:?}")));
        timeout(LONGEST_WORK, schema::migrate(&self.backend.database, schema::MIGRATIONS)).await.unwrap_or_else(slow)
    }

    async fn finish_opening(&self) -> Result<(), Error> {
        let backend = &self.backend;
        self.migrate().await.inspect_err(|error| backend.note_outage(StoreUse::Write, error))?;
        let work = async {
            let (mut transaction, stored) = IdCounter::lock(&backend.database).await?;
            let mut id_counter = backend.notice_restore(stored, now());
            id_counter.start_timestamp(now());
            transaction.run(id_counter.save(&backend.database)).await?;
            let keys = Keys::read(&mut transaction, backend.inode).await?;
            transaction.commit().await.map(|()| (id_counter, keys))
        };
        let (id_counter, keys) = backend.watch(StoreUse::Write, work).await?;
        backend.note_committed(id_counter);
        backend.keys.get_or_init(|| keys);
        backend.end_write_outage();
        Ok(())
    }

    /// `None` while the store has been down since the start.
    pub fn keys(&self) -> Option<&Keys> {
        self.backend.keys.get()
    }

    /// Fails at once while the store is known to be unreadable. It refuses writes by itself while it cannot take them.
    pub fn working(&self) -> Result<&Self, Error> {
        self.read_outage().map_or(Ok(self), Err)
    }

    pub fn queued_writes(&self) -> usize {
        self.writes.max_capacity() - self.writes.capacity()
    }

    pub async fn close(&self) {
        let _ = timeout(TIMEOUT, self.backend.database.close()).await;
    }

    async fn read(&self, statement: Statement) -> Result<Rows, Error> {
        // Until it is open it may lack tables, which is no damage.
        if let (None, Some(outage)) = (self.keys(), self.write_outage()) {
            return Err(outage);
        }
        self.backend.watch(StoreUse::Read, self.backend.database.read(statement)).await
    }

    /// A read that may go through a whole table. One runs at a time, so that submits always find a connection, and a
    /// slow one is no outage.
    async fn search(&self, statement: Statement) -> Result<Rows, Error> {
        let slow = |_| Err(Error::Unavailable(format!("searching it took more than {TIMEOUT:?}")));
        let backend = self.backend.clone();
        let search = async move {
            let turn = backend.search.clone().lock_owned().await;
            // The database goes on when the caller gives up, so the turn must last too.
            let reading = tokio::spawn(async move {
                let _turn = turn;
                timeout(LONGEST_WORK, backend.database.read(statement)).await
            });
            work::joined(reading).await.unwrap_or_else(slow)
        };
        let started = Instant::now();
        let result = timeout(TIMEOUT, search).await.unwrap_or_else(slow);
        telemetry::store_used(StoreUse::Read, started.elapsed(), &result);
        result
    }
}
