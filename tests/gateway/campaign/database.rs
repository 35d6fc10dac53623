//! The campaign's store. PostgreSQL is a server of its own, since it is crashed on purpose.

use std::net::TcpListener;
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use nix::unistd::{User, geteuid};

/// Below the ports that the system hands to clients, so that none takes it during a restart. Each is tried once, since
/// another campaign's port looks free until its server is up.
static NEXT_PORT: AtomicU16 = AtomicU16::new(31_999);

pub enum Database {
    /// It stops and recovers with each killed gateway.
    Sqlite,
    Postgres(Server),
}

pub struct Server {
    folder: tempfile::TempDir,
    port: u16,
    /// The server refuses to run as root.
    owner: Option<User>,
}

impl Database {
    pub async fn postgres() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let owner = geteuid().is_root().then(|| User::from_name("postgres").unwrap().expect("the user postgres"));
        chown(folder.path(), owner.as_ref().map(|owner| owner.uid.as_raw()), None).unwrap();
        let untried = std::iter::repeat_with(|| NEXT_PORT.fetch_sub(1, Relaxed));
        let port = untried.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
        let server = Server { folder, port, owner };
        server.run("initdb", &["-U", "postgres", "--auth=trust", "--no-sync"]).await;
        server.start().await;
        Self::Postgres(server)
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres(_) => "PostgreSQL",
        }
    }

    pub fn url(&self) -> String {
        match self {
            Self::Sqlite => "sqlite:heddle.db".to_owned(),
            Self::Postgres(server) => format!("postgres://postgres@127.0.0.1:{}/postgres", server.port),
        }
    }

    /// Whether there was a server to crash.
    pub async fn crash_and_restart(&self) -> bool {
        let Self::Postgres(server) = self else { return false };
        server.run("pg_ctl", &["-m", "immediate", "stop"]).await;
        server.start().await;
        true
    }
}

impl Server {
    async fn start(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k {}", self.port, self.folder.path().display());
        self.run("pg_ctl", &["-l", "log", "-o", &options, "start"]).await;
    }

    async fn run(&self, program: &str, arguments: &[&str]) {
        let status = tokio::process::Command::from(self.command(program, arguments)).status().await;
        assert!(status.as_ref().is_ok_and(|status| status.success()), "{program} {arguments:?}: {status:?}");
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(programs().join(program));
        command.args(["-D", "data"]).args(arguments).current_dir(self.folder.path()).stdout(Stdio::null());
        if let Some(owner) = &self.owner {
            command.uid(owner.uid.as_raw()).gid(owner.gid.as_raw());
        }
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.command("pg_ctl", &["-m", "immediate", "stop"]).status();
    }
}

/// Debian keeps the server's programs off the path.
fn programs() -> PathBuf {
    let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
    versions.map(|version| version.path().join("bin")).max().unwrap_or_default()
}
