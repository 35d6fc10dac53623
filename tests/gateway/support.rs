//! Starts `heddle`, and talks to it.

mod cap;
pub mod database;
pub mod fields;
mod http;
pub mod postgres;
mod process;
pub mod raw;
pub mod rpc;
pub mod rpc_stub;
mod sim;
mod site;
mod stub;

use std::time::Duration;

pub use http::{Answer, client, get, send};
pub use process::{Process, heddle};
use serde_json::{Value, json};
pub use sim::Sim;
pub use site::{Site, job};
pub use stub::{Fault, Stub};

/// No test measures time. This only turns a hang into a failure.
pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Polls until `condition` gives a value.
pub async fn until<T>(what: &str, mut condition: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            if let Some(value) = condition().await {
                return value;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(TIMEOUT, poll).await.unwrap_or_else(|_| panic!("gave up waiting until {what}"))
}

/// `heddle serve`, in a folder of its own.
pub struct Gateway {
    pub process: Process,
    pub folder: tempfile::TempDir,
}

impl Gateway {
    /// Every listener is on a port that the system assigns.
    pub const ARGUMENTS: &[&str] = &["serve", "--config", "heddle.toml", "--http", "127.0.0.1:0"];

    /// `config` is the whole of `heddle.toml`.
    pub async fn start(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("heddle.toml"), config).unwrap();
        Self { process: Process::start(folder.path(), Self::ARGUMENTS).await, folder }
    }

    pub fn url(&self, path: &str) -> String {
        self.process.url(path)
    }

    /// A `path` with no leading slash is under `/ws/v1/cluster`.
    pub async fn get(&self, path: &str) -> Answer {
        get(&self.url(path)).await
    }

    pub async fn get_xml(&self, path: &str) -> Answer {
        send(client().get(self.url(path)).header("Accept", "application/xml")).await
    }

    pub async fn await_health(&self, cluster: &str, health: &str) {
        until(&format!("{cluster} is {health}"), async || {
            let clusters = self.get("/heddle/v1/clusters").await.json()["clusters"].as_array().unwrap().clone();
            clusters.iter().any(|status| status["name"] == cluster && status["health"] == health).then_some(())
        })
        .await;
    }
}

/// The table of one member in `heddle.toml`.
pub fn cluster(name: &str, urls: &[String]) -> String {
    format!("[clusters.{name}]\nresource_managers = {urls:?}\n")
}

/// A gateway over two stubs.
pub struct Federation {
    pub gateway: Gateway,
    pub east: Stub,
    pub west: Stub,
}

impl Federation {
    pub const EAST: i64 = 1000;
    pub const WEST: i64 = 2000;

    pub async fn start() -> Self {
        Self::with("").await
    }

    /// `config` follows the table of `west`, so keys at its start are that cluster's.
    pub async fn with(config: &str) -> Self {
        Self::over(Stub::start(Self::EAST), Stub::start(Self::WEST), config).await
    }

    pub async fn over(east: Stub, west: Stub, config: &str) -> Self {
        let config = format!("{}{}{config}", cluster("east", &[east.url()]), cluster("west", &[west.url()]));
        Self { gateway: Gateway::start(&config).await, east, west }
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.gateway.get(path).await
    }
}

/// The report of a running application.
pub fn application(timestamp: i64, sequence: u32) -> Value {
    let id = format!("application_{timestamp}_{sequence:04}");
    json!({ "id": id, "name": "job", "queue": "root.default", "state": "RUNNING", "unmanagedApplication": false })
}

pub fn recording(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/recordings/rest/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}
