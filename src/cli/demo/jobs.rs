//! The demo's jobs that go through the gateway. Those that the clusters make themselves can neither be held nor span.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};
use yarn_api::ApplicationId;
use yarn_sim::{Master, Sim, Tasks};

use crate::cli::Failure;
use crate::model::Listeners;

pub const RULES: &str = "
    pool.max_hold = '5m'
    routes = [
        { name = 'dev', when.queue = 'dev', hold = true },
        { name = 'backfill', when.name = 'backfill', to = ['west'], span = true, span_weights.east = 1 },
    ]
    quotas = [{ name = 'sweeps', when.name = 'sweep-*', per = 'user', max_jobs = 2 }]";

/// More at once than one user may have of west's default queue.
const BACKFILL: Tasks =
    Tasks { count: 40, memory_mb: 4096, time: Duration::from_mins(2), heartbeat: Duration::from_secs(1) };

#[derive(Clone)]
pub struct Jobs {
    client: reqwest::Client,
    gateway: Listeners,
}

impl Jobs {
    pub fn new(gateway: Listeners) -> reqwest::Result<Self> {
        Ok(Self { client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?, gateway })
    }

    /// More than the quota admits.
    pub async fn sweep(self) {
        loop {
            for number in 1..=4 {
                // A visitor may have taken the cluster down.
                _ = self.submit(&format!("sweep-{number}"), "dev", "sim:seconds=25").await;
            }
            sleep(Duration::from_mins(1)).await;
        }
    }

    /// One spanning job after another, whatever a visitor does to the last. It never ends, so the clusters live on.
    pub async fn backfill(self, clusters: Vec<Sim>) {
        loop {
            if let Ok(id) = self.submit("backfill", "default", "sim:master=external").await
                && self.play_master(id, &clusters).await.is_err()
            {
                let kill = self.client.put(self.url(&format!("apps/{id}/state")));
                _ = kill.body(json!({ "state": "KILLED" }).to_string()).send().await;
            }
            sleep(Duration::from_secs(2)).await;
        }
    }

    async fn play_master(&self, id: ApplicationId, clusters: &[Sim]) -> Result<(), Failure> {
        let launched = async {
            loop {
                match clusters.iter().find_map(|sim| sim.launch(id).ok()) {
                    Some(launch) => return launch,
                    None => sleep(BACKFILL.heartbeat).await,
                }
            }
        };
        let launch = timeout(Duration::from_mins(1), launched).await?;
        Ok(Master::new(launch, vec![self.gateway.scheduler.to_string()], BACKFILL).run().await?)
    }

    async fn submit(&self, name: &str, queue: &str, tag: &str) -> Result<ApplicationId, Failure> {
        let offer = self.client.post(self.url("apps/new-application")).send().await?.bytes().await?;
        let id = serde_json::from_slice::<Value>(&offer)?["application-id"].as_str().unwrap_or_default().to_owned();
        let job = json!({
            "application-id": id,
            "application-name": name,
            "queue": queue,
            "resource": { "memory": 1024, "vCores": 1 },
            "application-tags": { "tag": [tag] },
        });
        self.client.post(self.url("apps")).body(job.to_string()).send().await?.error_for_status()?;
        Ok(id.parse()?)
    }

    fn url(&self, route: &str) -> String {
        format!("http://{}/ws/v1/cluster/{route}?user.name=erin", self.gateway.http)
    }
}
