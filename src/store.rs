//! What must outlive the process and be the same on every replica: ids, homes, intents, secrets and the audit trail.
//!
//! One body of code serves SQLite and PostgreSQL. Every write transaction first locks the single row of `heddle_store`,
//! so writes are serial across replicas and the rules in [`home`] can be plain Rust. Writes that arrive together share
//! one transaction, which makes that lock, and the disk's flush, cheap.

mod adopt;
mod audit;
mod clusters;
mod discreet;
mod home;
mod homes;
mod intents;
mod ledger;
mod location;
mod purge;
mod revocations;
mod schema;
mod secrets;
mod sql;
#[cfg(test)]
mod tests;
mod tokens;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::timeout;

pub use self::adopt::{Adoption, Foreign, Then};
pub use self::audit::{AuditFilter, AuditRecord};
pub use self::home::{Attempt, Basis, Ending, Home, Key};
pub use self::homes::{Claim, Standing};
pub use self::location::{check_url, file_of};
pub use self::revocations::Revocations;
use self::sql::Database;
use crate::model::Intents;
use crate::telemetry::{self, StoreUse};
use crate::work;

/// The longest that anyone waits for the store.
const PATIENCE: Duration = Duration::from_secs(5);
/// After this, a search is taken to have lost its connection.
const LONGEST_SEARCH: Duration = Duration::from_mins(1);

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
    link: Arc<Link>,
    writes: mpsc::Sender<writer::Write>,
}

/// The database, and how the last use of it went.
struct Link {
    database: Database,
    outage: Mutex<Option<Error>>,
    /// Held by the search that is running.
    search: Arc<tokio::sync::Mutex<()>>,
}

impl Store {
    pub const IN_MEMORY: &str = "sqlite::memory:";

    /// Creates or upgrades the store at `url`, and starts a new timestamp for ids. A store that is refused is not written.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let store = Self::attach(url).await?;
        store.start_timestamp().await?;
        Ok(store)
    }

    /// The same for one who issues no ids, and so leaves the timestamp of running gateways alone.
    pub async fn attach(url: &str) -> Result<Self, Error> {
        let database = location::connect(url).await?;
        schema::migrate(&database, schema::MIGRATIONS).await?;
        Ok(Self::over(database))
    }

    /// The store at `url` if there is one, unchanged.
    pub async fn existing(url: &str) -> Result<Option<Self>, Error> {
        if file_of(url).is_some_and(|path| !path.metadata().is_ok_and(|file| file.len() > 0)) {
            return Ok(None);
        }
        let database = location::connect(url).await?;
        let format = schema::inspect(&mut database.begin().await?, schema::MIGRATIONS).await?;
        Ok((format > 0).then(|| Self::over(database)))
    }

    fn over(database: Database) -> Self {
        let link = Arc::new(Link { database, outage: Mutex::default(), search: Arc::default() });
        Self { writes: writer::spawn(Arc::clone(&link)), link }
    }

    /// Why the last use of the store failed, if it did.
    pub fn outage(&self) -> Option<Error> {
        self.link.outage.lock().clone()
    }

    pub fn queued_writes(&self) -> usize {
        self.writes.max_capacity() - self.writes.capacity()
    }

    pub async fn close(&self) {
        let _ = timeout(PATIENCE, self.link.database.close()).await;
    }

    async fn read(&self, statement: sql::Statement) -> Result<Vec<sql::Row>, Error> {
        self.link.watch(StoreUse::Read, self.link.database.read(statement)).await
    }

    /// A read that may go through a whole table. One runs at a time, so that submits always find a connection, and a
    /// slow one is no outage.
    async fn search(&self, statement: sql::Statement) -> Result<Vec<sql::Row>, Error> {
        let slow = |_| Err(Error::Unavailable(format!("searching it took more than {PATIENCE:?}")));
        let link = self.link.clone();
        let search = async move {
            let turn = link.search.clone().lock_owned().await;
            // The database goes on when the caller gives up, so the turn must last too.
            let reading = tokio::spawn(async move {
                let _turn = turn;
                timeout(LONGEST_SEARCH, link.database.read(statement)).await
            });
            work::joined(reading).await.unwrap_or_else(slow)
        };
        let started = Instant::now();
        let result = timeout(PATIENCE, search).await.unwrap_or_else(slow);
        telemetry::store_used(StoreUse::Read, started.elapsed(), &result);
        result
    }
}

impl Link {
    /// Bounds the wait for `work`, and notes how it went.
    async fn watch<T>(&self, kind: StoreUse, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let silence = |_| Err(Error::Unavailable(format!("it gave no answer within {PATIENCE:?}")));
        let started = Instant::now();
        let result = timeout(PATIENCE, work).await.unwrap_or_else(silence);
        telemetry::store_used(kind, started.elapsed(), &result);
        let before = std::mem::replace(&mut *self.outage.lock(), result.as_ref().err().cloned());
        match (before, &result) {
            (None, Err(error)) => tracing::error!("{error}"),
            (Some(_), Ok(_)) => tracing::info!("the store answers again"),
            _ => {}
        }
        result
    }
}
