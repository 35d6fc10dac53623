//! From a store's URL to connections.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlitePool};

use super::sql::{Database, Statement};
use super::{Error, Store, TIMEOUT, postgres, schema};

const READERS: u32 = 4;
/// A file up to this size is checked page by page at the start. A larger one would take too long.
const CHECKED_BYTES: u64 = 32 << 20;

pub async fn connect(url: &str) -> Result<Database, Error> {
    check_url(url)?;
    match file_of(url) {
        Some(path) => file(path).await,
        None if url == Store::IN_MEMORY => in_memory().await,
        None => Ok(Database::Postgres(postgres::Pool::new(url, READERS as usize)?.into())),
    }
}

/// Refuses what names neither kind of store.
pub fn check_url(url: &str) -> Result<(), Error> {
    match url.split_once(':') {
        Some(("sqlite", path)) if !path.is_empty() => Ok(()),
        Some(("postgres" | "postgresql", _)) => Ok(()),
        // The URL is not repeated: it may hold a password.
        _ => Err(Error::Misnamed("the store must be sqlite:PATH or postgres://USER@HOST/DATABASE".into())),
    }
}

/// The file that a SQLite store's URL names.
pub fn file_of(url: &str) -> Option<&Path> {
    let path = url.strip_prefix("sqlite:").filter(|path| !path.is_empty() && url != Store::IN_MEMORY)?;
    Some(Path::new(path.strip_prefix("//").unwrap_or(path)))
}

fn pool(size: u32, options: SqliteConnectOptions) -> SqlitePool {
    PoolOptions::new()
        .max_connections(size)
        .acquire_timeout(TIMEOUT)
        .connect_lazy_with(options.disable_statement_logging())
}

async fn in_memory() -> Result<Database, Error> {
    let options: SqliteConnectOptions = Store::IN_MEMORY.parse()?;
    let anchor = options.connect().await?;
    let only = pool(1, options);
    Ok(Database::Sqlite { readers: only.clone(), writer: only, _anchor: Some(anchor.into()) })
}

async fn file(path: &Path) -> Result<Database, Error> {
    let unusable = |error| Error::Misnamed(format!("cannot open the store {}: {error}", path.display()));
    // It holds secrets, so only its owner may read it. SQLite gives its log the same mode.
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(unusable(error)),
        _ => {}
    }
    let options = SqliteConnectOptions::new().filename(path).busy_timeout(TIMEOUT);
    check_file(options.clone().read_only(true), path.metadata().map_err(unusable)?.len()).await?;

    let writing = options.clone().journal_mode(SqliteJournalMode::Wal).synchronous(SqliteSynchronous::Full);
    // SQLite does not wait for the lock that the change of journal needs, and another gateway may be starting too.
    for _ in 0..20 {
        match writing.connect().await {
            Ok(connection) => {
                connection.close().await?;
                break;
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
    Ok(Database::Sqlite { readers: pool(READERS, options), writer: pool(1, writing), _anchor: None })
}

/// Looks at a file through a connection that cannot change it.
async fn check_file(read_only: SqliteConnectOptions, size: u64) -> Result<(), Error> {
    let connections = pool(1, read_only);
    let verdict = async {
        let mut transaction = super::sql::Transaction::Sqlite(connections.begin().await?);
        schema::inspect(&mut transaction, schema::MIGRATIONS).await?;
        if size <= CHECKED_BYTES {
            let findings: Vec<String> = transaction.run(Statement::new("PRAGMA quick_check(1)")).await?.column()?;
            if let Some(finding) = findings.iter().find(|finding| *finding != "ok") {
                return Err(Error::Damaged(finding.replace('\n', " ")));
            }
        }
        Ok(())
    };
    let verdict = verdict.await;
    connections.close().await;
    verdict
}
