//! Connections to PostgreSQL that survive a failover and work through a pooler.
//!
//! Every statement runs in a transaction, and none is prepared under a name, so no state has to outlast a transaction.
//! A connection is used again only after a commit. sqlx's pool instead pings each one that comes back, with no time-out,
//! so a server that fell silent would keep the writer's only connection for as long as TCP does.

use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::net::IpAddr;
use std::sync::Arc;

use parking_lot::Mutex;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Error;
use super::redact::redacted;

/// - The first time-out frees the store's lock from a replica that froze while holding it.
/// - The second ends a session whose client has given up waiting for that lock.
/// - An attempt must be on disk before it is sent, whatever the server's default is.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; \
    SET LOCAL idle_in_transaction_session_timeout = '4s'; SET LOCAL lock_timeout = '5s'; \
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
/// A standby refuses `READ WRITE`. It must not be read, since it may lack the newest homes and cancelled tokens.
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; \
    SET LOCAL idle_in_transaction_session_timeout = '4s'; SET LOCAL lock_timeout = '5s'";
/// PgBouncer gives all its errors one code. These are the ones that waiting does not mend.
const POOLER_REFUSALS: [&str; 4] = ["authentication failed", "no such", "unsupported startup", "SSL required"];

pub struct Pool {
    options: PgConnectOptions,
    idle: Mutex<Vec<PgConnection>>,
    readers: Arc<Semaphore>,
    writer: Arc<Semaphore>,
    aside: Arc<Semaphore>,
}

/// Dropping it closes its connection, which rolls it back.
pub struct Transaction {
    pub connection: PgConnection,
    permit: Permit,
}

/// The right to have one connection open.
struct Permit {
    pool: Arc<Pool>,
    committed: bool,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    /// It connects on first use.
    pub fn new(url: &str, readers: usize) -> Result<Self, Error> {
        Ok(Self {
            options: options(url, |name| std::env::var(name).ok())?,
            idle: Mutex::default(),
            readers: Semaphore::new(readers).into(),
            writer: Semaphore::new(1).into(),
            aside: Semaphore::new(1).into(),
        })
    }

    pub async fn begin_read(self: &Arc<Self>) -> Result<Transaction, Error> {
        self.begin(&self.readers, BEGIN_READ).await
    }

    pub async fn begin_write(self: &Arc<Self>) -> Result<Transaction, Error> {
        self.begin(&self.writer, BEGIN_WRITE).await
    }

    pub async fn begin_aside(self: &Arc<Self>) -> Result<Transaction, Error> {
        self.begin(&self.aside, BEGIN_READ).await
    }

    async fn begin(self: &Arc<Self>, limit: &Arc<Semaphore>, begin: &'static str) -> Result<Transaction, Error> {
        let permit = limit.clone().acquire_owned().await.map_err(|_| Error::Unavailable("it is closed".into()))?;
        let permit = Permit { pool: self.clone(), committed: false, _permit: permit };
        let idle = self.idle.lock().pop();
        if let Some(mut connection) = idle {
            if connection.execute(begin).await.is_ok() {
                return Ok(Transaction { connection, permit });
            }
            self.idle.lock().clear();
        }
        let mut connection = self.options.connect().await.map_err(|error| self.explain(&error))?;
        connection.execute(begin).await.map_err(|error| self.explain(&error))?;
        Ok(Transaction { connection, permit })
    }

    /// Tells a server that is down from settings that are wrong.
    fn explain(&self, error: &sqlx::Error) -> Error {
        let place = format!("{}:{}", self.options.get_host(), self.options.get_port());
        let refused = |cause: &dyn std::fmt::Display| Error::Misnamed(format!("cannot use the store {place}: {cause}"));
        let insecure = |cause: &dyn std::fmt::Display| {
            let hint =
                "Name its authority with ?sslrootcert=FILE, or, if nobody else is on the network, add ?sslmode=disable";
            refused(&format_args!("no verified TLS ({cause}). {hint}"))
        };
        let is_tcp = self.options.get_socket().is_none() && !self.options.get_host().starts_with('/');
        match error {
            sqlx::Error::Io(cause) if is_tcp && matches!(cause.kind(), NotFound | PermissionDenied) => {
                refused(&format_args!("{cause}. Check the files in sslrootcert, sslcert and sslkey"))
            }
            sqlx::Error::Tls(cause) => insecure(cause),
            sqlx::Error::Io(cause) if cause.get_ref().is_some_and(|it| it.is::<rustls::Error>()) => insecure(cause),
            sqlx::Error::Configuration(cause) => refused(cause),
            sqlx::Error::Database(cause) => match (cause.code().as_deref().unwrap_or_default(), cause.message()) {
                // The login, its password, the database, or the right to connect.
                ("28000" | "28P01" | "3D000" | "42501", message) => refused(&message),
                ("08P01", message) if POOLER_REFUSALS.iter().any(|words| message.contains(words)) => refused(&message),
                ("08P01", message) if message.contains("statement pooling") => {
                    refused(&"PgBouncer's pool_mode must be session or transaction, not statement")
                }
                ("0A000", _) => Error::Unavailable(format!("{place} is a standby")),
                (_, message) => Error::Unavailable(format!("{place}: {message}")),
            },
            _ => Error::Unavailable(format!("{place}: {error}")),
        }
    }

    pub async fn close(&self) {
        self.readers.close();
        self.writer.close();
        self.aside.close();
        let idle = std::mem::take(&mut *self.idle.lock());
        for connection in idle {
            _ = connection.close().await;
        }
    }
}

impl Transaction {
    pub async fn commit(self) -> Result<(), Error> {
        let Self { mut connection, mut permit } = self;
        connection.execute("COMMIT").await?;
        permit.committed = true;
        permit.pool.idle.lock().push(connection);
        Ok(())
    }
}

impl Drop for Permit {
    /// The idle connections lead to the server that just failed, and each would take a time-out to find that out.
    fn drop(&mut self) {
        if !self.committed {
            self.pool.idle.lock().clear();
        }
    }
}

/// The store holds the keys of all cookies and tokens. So unless an `sslmode` is given, a server on another host must
/// prove its name.
fn options(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<PgConnectOptions, Error> {
    let invalid = |cause: &dyn std::fmt::Display| Error::Misnamed(format!("the store's URL: {cause}"));
    let url = url::Url::parse(url).map_err(|error| invalid(&error))?;
    let mut options = redacted(|| PgConnectOptions::from_url(&url)).map_err(|error| invalid(&error))?;
    let host = options.get_host();
    if host.contains(',') {
        return Err(invalid(&"it names several hosts. Name the one address that leads to the primary"));
    }
    let setting = |keys: &[&str], name| {
        let given = url.query_pairs().filter(|(key, _)| keys.contains(&&**key)).last();
        given.map(|(_, value)| value.into_owned()).or_else(|| variable(name))
    };
    let is_local = options.get_socket().is_some()
        || (is_this_host(host) && setting(&["hostaddr"], "PGHOSTADDR").is_none_or(|address| is_this_host(&address)));
    match setting(&["sslmode", "ssl-mode"], "PGSSLMODE") {
        // sqlx would take a mistyped variable for `prefer`.
        Some(mode) => options = options.ssl_mode(mode.parse().map_err(|error: sqlx::Error| invalid(&error))?),
        None if is_local => {}
        None => options = options.ssl_mode(PgSslMode::VerifyFull),
    }
    // PgBouncer refuses `extra_float_digits`, and the store has no floats.
    Ok(options.application_name("heddle").extra_float_digits(None).disable_statement_logging())
}

fn is_this_host(host: &str) -> bool {
    let is_loopback = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    is_loopback || host == "localhost" || host.starts_with('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_host_must_prove_its_name_unless_a_mode_is_given() {
        let cases = [
            ("postgres://db.example.org/heddle", None, Some(true)),
            ("postgres://10.0.0.1/heddle", None, Some(true)),
            ("postgres://localhost/heddle?host=db.example.org", None, Some(true)),
            ("postgres://localhost/heddle?hostaddr=10.0.0.1", None, Some(true)),
            ("postgres://db.example.org/heddle?sslmode=disable", None, Some(false)),
            ("postgres://db.example.org/heddle", Some("require"), Some(false)),
            ("postgres://db.example.org/heddle", Some("verify_full"), None),
            ("postgres://localhost/heddle", None, Some(false)),
            ("postgres://[::1]/heddle", None, Some(false)),
            ("postgres:///heddle?host=/run/postgresql", None, Some(false)),
            ("postgres://one,two/heddle", None, None),
        ];
        for (url, mode, verifies) in cases {
            let options = options(url, |name| mode.filter(|_| name == "PGSSLMODE").map(str::to_owned));

            assert_eq!(options.ok().map(|it| matches!(it.get_ssl_mode(), PgSslMode::VerifyFull)), verifies, "{url}");
        }
    }
}
