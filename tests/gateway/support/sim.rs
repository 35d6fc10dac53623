//! `heddle sim` as a member.

use serde_json::{Value, json};

use super::{Answer, Process, client, get, send, until};

/// One simulated cluster, in a folder of its own.
pub struct Sim {
    pub process: Process,
    pub folder: tempfile::TempDir,
}

impl Sim {
    /// `nodes` of 64 GB and 64 cores, named after the cluster, with one queue.
    pub async fn start(name: &str, nodes: usize) -> Self {
        let id = format!("yarn.resourcemanager.cluster-id={name}");
        Self::with(&["--set", &id, "--nodes", &format!("{name}[1-{nodes}]= res=65536:64")]).await
    }

    pub async fn with(arguments: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let arguments = [&["sim", "--http", "127.0.0.1:0"], arguments].concat();
        Self { process: Process::start(folder.path(), &arguments).await, folder }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.process.address("http"))
    }

    /// The URL of `path` on the control port, which no fault touches. Without a leading slash it is a REST route.
    pub fn control(&self, path: &str) -> String {
        self.process.url(path).replace(self.process.address("http"), self.process.address("control"))
    }

    pub async fn get(&self, path: &str) -> Answer {
        get(&self.control(path)).await
    }

    /// Sets a fault that needs only its name, such as `hang`; `none` lifts it.
    pub async fn fail(&self, fault: &str) {
        self.fail_with(json!({ "fault": fault })).await;
    }

    pub async fn fail_with(&self, fault: Value) {
        let answer = send(client().put(self.control("/sim/fault")).body(fault.to_string())).await;
        assert_eq!(answer.status, 200, "{answer:?}");
    }

    /// Waits until the present fault has hit `count` calls.
    pub async fn await_hits(&self, count: u64) {
        let hit = async || (self.get("/sim/fault").await.json()["hits"].as_u64() >= Some(count)).then_some(());
        until("a call meets the fault", hit).await;
    }

    /// The ids of the applications that it holds.
    pub async fn applications(&self) -> Vec<String> {
        let listed = self.get("/sim/apps").await.json();
        listed["apps"].as_array().unwrap().iter().map(|app| app["id"].as_str().unwrap().to_owned()).collect()
    }

    /// A request that submits a job of `alice` to `default`, at `url`.
    pub fn submission(url: &str, id: &str, tags: &[&str]) -> reqwest::RequestBuilder {
        let resource = json!({ "memory": 1024, "vCores": 1 });
        let job = json!({ "application-id": id, "resource": resource, "application-tags": { "tag": tags } });
        client().post(format!("{url}?user.name=alice")).header("Content-Type", "application/json").body(job.to_string())
    }

    /// Submits a job straight to this cluster.
    pub async fn submit(&self, id: &str, tags: &[&str]) {
        let answer = send(Self::submission(&self.control("apps"), id, tags)).await;
        assert_eq!(answer.status, 202, "{answer:?}");
    }
}
