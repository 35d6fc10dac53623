//! PostgreSQL and PgBouncer, as servers of the test's own, since they are crashed on purpose.

use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use nix::unistd::{User, geteuid};
use tokio::net::TcpStream;
use tokio::process::Child;

use super::until;

/// Below the ports that the system hands to clients, so that none takes it during a restart. Each is tried once, since
/// another test's port looks free until its server is up.
static NEXT_PORT: AtomicU16 = AtomicU16::new(31_999);

pub struct Postgres {
    pub port: u16,
    folder: tempfile::TempDir,
    /// The server refuses to run as root.
    owner: Option<User>,
}

pub struct PgBouncer {
    pub port: u16,
    _process: Child,
}

pub fn url(port: u16) -> String {
    format!("postgres://postgres@127.0.0.1:{port}/postgres")
}

fn free_port() -> u16 {
    let untried = std::iter::repeat_with(|| NEXT_PORT.fetch_sub(1, Relaxed));
    untried.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Postgres {
    pub async fn create() -> Self {
        let server = Self::empty();
        server.run("initdb", &["-U", "postgres", "--auth=trust", "--no-sync"]).await;
        server.start().await;
        server
    }

    fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let owner = geteuid().is_root().then(|| User::from_name("postgres").unwrap().expect("the user postgres"));
        chown(folder.path(), owner.as_ref().map(|owner| owner.uid.as_raw()), None).unwrap();
        Self { port: free_port(), folder, owner }
    }

    /// A standby that has everything up to now, and gets nothing more.
    pub async fn lagging_standby(&self) -> Self {
        let standby = Self::empty();
        standby.run("pg_basebackup", &["-d", &url(self.port), "-D", "data", "--checkpoint=fast", "--no-sync"]).await;
        std::fs::write(standby.folder.path().join("data/standby.signal"), "").unwrap();
        standby.start().await;
        standby
    }

    pub async fn start(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k {}", self.port, self.folder.path().display());
        self.run("pg_ctl", &["-l", "log", "-o", &options, "start"]).await;
    }

    pub async fn crash(&self) {
        self.run("pg_ctl", &["-m", "immediate", "stop"]).await;
    }

    pub async fn promote(&self) {
        self.run("pg_ctl", &["promote"]).await;
    }

    pub async fn dump(&self) {
        self.run("pg_dump", &["--clean", "--no-sync", "-f", "dump.sql", &url(self.port)]).await;
    }

    pub async fn load_dump(&self) {
        // Writers lock this table first, so the load cannot deadlock with them.
        let steps = ["-1", "-c", "LOCK heddle_store", "-f", "dump.sql"];
        self.run("psql", &[&["-X", "-v", "ON_ERROR_STOP=1", "-d", &url(self.port)], &steps[..]].concat()).await;
    }

    pub async fn execute(&self, sql: &str) {
        self.run("psql", &["-X", "-d", &url(self.port), "-c", sql]).await;
    }

    /// With PgBouncer's defaults, but for the `mode` and the number of connections to the server.
    pub async fn pooler(&self, mode: &str, connections: usize) -> PgBouncer {
        let port = free_port();
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=postgres\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = {mode}\ndefault_pool_size = {connections}\n",
            self.port
        );
        let file = format!("pgbouncer-{port}.ini");
        std::fs::write(self.folder.path().join(&file), settings).unwrap();
        let mut command = tokio::process::Command::from(self.command("pgbouncer", &["--quiet", &file]));
        let process = command.kill_on_drop(true).spawn().expect("pgbouncer must be installed");
        until("PgBouncer listens", async || TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        PgBouncer { port, _process: process }
    }

    async fn run(&self, program: &str, arguments: &[&str]) {
        let output = tokio::process::Command::from(self.command(program, arguments)).output().await;
        assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{program} {arguments:?}: {output:?}");
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(find(program));
        command.args(arguments).env("PGDATA", "data").current_dir(self.folder.path()).stdout(Stdio::null());
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        _ = self.command("pg_ctl", &["-m", "immediate", "stop"]).stderr(Stdio::null()).status();
    }
}

/// Debian keeps servers' programs off the path.
fn find(program: &str) -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    let folders = versions.map(|version| version.path().join("bin")).max().into_iter().chain(["/usr/sbin".into()]);
    folders.map(|folder| folder.join(program)).find(|path| path.exists()).unwrap_or_else(|| program.into())
}
