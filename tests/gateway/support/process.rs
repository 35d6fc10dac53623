use std::collections::HashMap;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};

use super::until;

/// A `heddle` command that listens. It is killed when dropped.
pub struct Process {
    pub child: Child,
    addresses: HashMap<String, String>,
    output: Arc<Mutex<String>>,
}

impl Process {
    /// Waits for the line `listening NAME=ADDRESS …`.
    pub async fn start(folder: &Path, arguments: &[&str]) -> Self {
        Self::start_logging_to(folder, arguments, Stdio::piped()).await
    }

    /// Only with `Stdio::piped()` is the log part of [`Self::output`].
    pub async fn start_logging_to(folder: &Path, arguments: &[&str], log: Stdio) -> Self {
        let mut child = command(folder, arguments).stderr(log).spawn().unwrap();
        let output = Arc::new(Mutex::new(String::new()));
        let stdout = tokio::spawn(collect(child.stdout.take().unwrap(), output.clone()));
        let last = child.stderr.take().map_or(stdout, |stderr| tokio::spawn(collect(stderr, output.clone())));
        let line = until("heddle listens", async || {
            assert!(!last.is_finished(), "heddle {arguments:?} ended: {}", output.lock());
            output.lock().lines().find_map(|line| Some(line.strip_prefix("listening ")?.to_owned()))
        });
        let line = line.await;
        let addresses = line
            .split(' ')
            .filter_map(|word| word.split_once('='))
            .map(|(name, address)| (name.into(), address.into()));
        Self { child, addresses: addresses.collect(), output }
    }

    pub fn address(&self, listener: &str) -> &str {
        &self.addresses[listener]
    }

    /// A `path` with no leading slash is under `/ws/v1/cluster`.
    pub fn url(&self, path: &str) -> String {
        let prefix = if path.starts_with('/') { "" } else { "/ws/v1/cluster/" };
        format!("http://{}{prefix}{path}", self.address("http"))
    }

    /// All that it has printed or logged so far.
    pub fn output(&self) -> String {
        self.output.lock().clone()
    }

    /// Waits until it has printed or logged `text`.
    pub async fn await_output(&self, text: &str) {
        until(&format!("heddle says {text:?}"), async || self.output.lock().contains(text).then_some(())).await;
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- heddle said:\n{}", self.output.lock());
        }
    }
}

async fn collect(stream: impl AsyncRead + Unpin, output: Arc<Mutex<String>>) {
    let mut lines = BufReader::new(stream).lines();
    while let Ok(Some(line)) = lines.next_line().await {
        output.lock().extend([&line, "\n"]);
    }
}

fn command(folder: &Path, arguments: &[&str]) -> Command {
    // `HEDDLE_BIN` runs the tests against another build, such as a release. Its members stay this build's.
    let other = std::env::var_os("HEDDLE_BIN").filter(|_| arguments.first() != Some(&"sim"));
    let mut command = Command::new(other.unwrap_or_else(|| env!("CARGO_BIN_EXE_heddle").into()));
    command.args(arguments).current_dir(folder).env_remove("HEDDLE_LOG").kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs a command to its end, and gives its exit code with all that it printed.
pub async fn heddle(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output = tokio::time::timeout(super::TIMEOUT, command(folder, arguments).output()).await.unwrap().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}
