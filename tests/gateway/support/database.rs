//! A store that can be set back in time under running gateways.

use std::sync::Arc;

use parking_lot::Mutex;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, Connection, Executor, Row, SqliteConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::postgres::{self, Postgres};

pub enum Database {
    Sqlite(tempfile::TempDir),
    Postgres { primary: tokio::sync::Mutex<Postgres>, address: Balancer },
}

/// The ways to lose a store's newest writes.
#[derive(Clone, Copy, Debug)]
pub enum Restore {
    /// Its tables are dropped, and loaded from a dump.
    Dump,
    /// SQLite's rows are replaced, which leaves no other trace.
    Rows,
    /// `.restore`, which needs the program `sqlite3`.
    Sqlite3,
    /// PostgreSQL falls silent, and a standby that is behind takes over.
    Failover,
}

impl Database {
    pub fn sqlite() -> Self {
        Self::Sqlite(tempfile::tempdir().unwrap())
    }

    pub async fn postgres() -> Self {
        let primary = Postgres::create().await;
        Self::Postgres { address: Balancer::to(primary.port).await, primary: primary.into() }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite(_) => "SQLite",
            Self::Postgres { .. } => "PostgreSQL",
        }
    }

    /// Its table in `heddle.toml`.
    pub fn config(&self) -> String {
        let url = match self {
            Self::Sqlite(folder) => format!("sqlite:{}/heddle.db", folder.path().display()),
            Self::Postgres { address, .. } => postgres::url(address.port),
        };
        format!("[store]\nurl = {url:?}\n")
    }

    /// Runs `work`, and then makes the store forget all that was written meanwhile.
    pub async fn losing<T>(&self, how: Restore, work: impl Future<Output = T>) -> T {
        let result;
        match (self, how) {
            (Self::Postgres { primary, address }, Restore::Failover) => {
                let standby = primary.lock().await.lagging_standby().await;
                result = work.await;
                address.lead_to(standby.port);
                address.silence_open_connections();
                standby.promote().await;
                *primary.lock().await = standby;
            }
            (Self::Postgres { primary, .. }, Restore::Dump) => {
                primary.lock().await.dump().await;
                result = work.await;
                primary.lock().await.load_dump().await;
            }
            (Self::Sqlite(folder), Restore::Sqlite3) => {
                let sqlite3 = async |order| {
                    let mut command = tokio::process::Command::new("sqlite3");
                    command.args(["-cmd", ".timeout 5000", "heddle.db", order]).current_dir(folder.path());
                    assert!(command.status().await.expect("sqlite3 must be installed").success());
                };
                sqlite3(".backup backup.db").await;
                result = work.await;
                sqlite3(".restore backup.db").await;
            }
            (Self::Sqlite(folder), Restore::Dump | Restore::Rows) => {
                let file = SqliteConnectOptions::new().filename(folder.path().join("heddle.db"));
                let mut store = SqliteConnection::connect_with(&file.create_if_missing(true)).await.unwrap();
                let backup = folder.path().join(format!("backup-{}.db", rand::random::<u64>()));
                let back_up = format!("VACUUM INTO '{0}'; ATTACH '{0}' AS backup", backup.display());
                store.execute(AssertSqlSafe(back_up)).await.unwrap();
                result = work.await;
                load(&mut store, how).await;
                store.close().await.unwrap();
                std::fs::remove_file(backup).unwrap();
            }
            _ => panic!("{} has no {how:?}", self.name()),
        }
        result
    }
}

async fn load(store: &mut SqliteConnection, how: Restore) {
    let objects = "SELECT type = 'table', name, sql FROM backup.sqlite_schema WHERE sql NOT NULL ORDER BY 1 DESC";
    let mut script = "BEGIN IMMEDIATE;".to_owned();
    for object in store.fetch_all(objects).await.unwrap() {
        let (is_table, name, create): (bool, &str, &str) = (object.get(0), object.get(1), object.get(2));
        let fill = format!("INSERT INTO main.{name} SELECT * FROM backup.{name};");
        script += &match (how, is_table) {
            (Restore::Dump, true) => format!("DROP TABLE main.{name}; {create}; {fill}"),
            (Restore::Dump, false) => format!("{create};"),
            (_, true) => format!("DELETE FROM main.{name}; {fill}"),
            (_, false) => String::new(),
        };
    }
    store.execute(AssertSqlSafe(script + "COMMIT")).await.unwrap();
}

/// The address in front of PostgreSQL's servers.
pub struct Balancer {
    pub port: u16,
    target: Arc<Mutex<Target>>,
}

#[derive(Clone, Copy)]
struct Target {
    port: u16,
    /// A connection from an earlier generation is silenced.
    generation: usize,
}

impl Balancer {
    pub async fn to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let target = Arc::new(Mutex::new(Target { port, generation: 0 }));
        let balancer = Self { port: listener.local_addr().unwrap().port(), target: target.clone() };
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(forward(client, target.clone()));
            }
        });
        balancer
    }

    /// It holds for new connections.
    pub fn lead_to(&self, port: u16) {
        self.target.lock().port = port;
    }

    /// Each stays open, but passes nothing on from the worst moment: when its next transaction begins.
    pub fn silence_open_connections(&self) {
        self.target.lock().generation += 1;
    }
}

async fn forward(mut client: TcpStream, target: Arc<Mutex<Target>>) -> std::io::Result<()> {
    let Target { port, generation } = *target.lock();
    let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut question, mut answer) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    loop {
        let (peer, bytes) = tokio::select! {
            count = client.read(&mut question) => (&mut server, &question[..count?]),
            count = server.read(&mut answer) => (&mut client, &answer[..count?]),
        };
        if bytes.is_empty() {
            return Ok(());
        }
        if target.lock().generation > generation && bytes.windows(5).any(|word| word == b"BEGIN") {
            return tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop);
        }
        peer.write_all(bytes).await?;
    }
}
