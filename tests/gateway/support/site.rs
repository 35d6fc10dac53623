//! A gateway over two simulated clusters, for tests that write.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::Method;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

use super::{Answer, Gateway, Process, Sim, client, cluster, heddle, send};

pub struct Site {
    pub gateway: Gateway,
    pub east: Sim,
    pub west: Sim,
}

impl Site {
    /// With this in the config, a job goes east whenever it can.
    pub const EAST_FIRST: &str = "[routing]\npolicy = \"priority\"\nsurvey_interval = \"1h\"\n";

    /// Starts a statement that adds records of homes.
    pub const INSERT_HOMES: &str = "INSERT INTO heddle_homes (kind, id_timestamp, id_sequence, member, attempts, \
        refusals, accepted, sending_until, placed_at, touched_at, placement)";

    /// Each cluster has the queues `default`, `prod.etl` and `plan`, which takes reservations.
    pub async fn start(config: &str) -> Self {
        let (east, west) = tokio::join!(Self::member("east", &[]), Self::member("west", &[]));
        Self::over(east, west, config).await
    }

    /// `settings` are the Capacity Scheduler's, without their prefix. An option passes as it is.
    pub async fn member(name: &str, settings: &[&str]) -> Sim {
        let usual = [
            "root.queues=default,prod,plan",
            "root.default.capacity=40",
            "root.prod.capacity=40",
            "root.prod.queues=etl",
            "root.prod.etl.capacity=100",
            "root.plan.capacity=20",
            "root.plan.reservable=true",
            "--set=yarn.resourcemanager.reservation-system.enable=true",
        ];
        let nodes = format!("--nodes={name}[1-4]= res=65536:64");
        let nodes = Some(nodes.as_str()).filter(|_| settings.iter().all(|it| !it.starts_with("--nodes")));
        let argument =
            |it: &str| if it.starts_with("--") { it.into() } else { format!("--set=yarn.scheduler.capacity.{it}") };
        let arguments: Vec<_> = usual.iter().chain(settings).copied().chain(nodes).map(argument).collect();
        Sim::with(&arguments.iter().map(String::as_str).collect::<Vec<_>>()).await
    }

    pub async fn over(east: Sim, west: Sim, config: &str) -> Self {
        let gateway = Gateway::start(&Self::config(&east, &west, config)).await;
        gateway.await_health("east", "up").await;
        gateway.await_health("west", "up").await;
        Self { gateway, east, west }
    }

    fn config(east: &Sim, west: &Sim, rest: &str) -> String {
        // Placement waits a fifth of this for a survey, which a busy machine must not outlast.
        let patient = "answer_timeout = \"50s\"\n";
        format!("{}{patient}{}{patient}{rest}", cluster("east", &[east.url()]), cluster("west", &[west.url()]))
    }

    pub fn write_config(&self, file: &str, rest: &str) {
        std::fs::write(self.gateway.folder.path().join(file), Self::config(&self.east, &self.west, rest)).unwrap();
    }

    pub async fn reload_with_keys(&self, config: &str, keys: &str) {
        std::fs::write(self.gateway.folder.path().join("pool.key"), keys).unwrap();
        self.write_config("heddle.toml", &format!("{config}[pool]\nkey_file = 'pool.key'\n"));
        let reloads = || self.gateway.process.output().matches("reloaded the config").count();
        let before = reloads();
        self.gateway.process.signal(nix::sys::signal::Signal::SIGHUP);
        super::until("it has reloaded", async || (reloads() > before).then_some(())).await;
    }

    /// Another gateway on the same store.
    pub async fn replica(&self) -> Process {
        Process::start(self.gateway.folder.path(), Gateway::ARGUMENTS).await
    }

    /// SIGKILL, and a new start.
    pub async fn restart(&mut self) {
        self.gateway.process.child.kill().await.unwrap();
        self.gateway.process = self.replica().await;
    }

    pub async fn get(&self, path: &str) -> Answer {
        self.gateway.get(path).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Answer {
        self.gateway.process.write(Method::POST, path, body).await
    }

    pub async fn put(&self, path: &str, body: impl ToString) -> Answer {
        self.gateway.process.write(Method::PUT, path, body).await
    }

    pub async fn new_id(&self) -> String {
        self.gateway.process.new_id().await
    }

    pub async fn submit(&self, id: &str, fields: Value) -> Answer {
        self.post("apps", job(id, fields)).await
    }

    /// Submits a new job that must be accepted, and gives its id and home.
    pub async fn run(&self, fields: Value) -> (String, String) {
        let id = self.new_id().await;
        let answer = self.submit(&id, fields).await;
        assert_eq!(answer.status, 202, "{answer:?}");
        (id, answer.home().to_owned())
    }

    /// The clusters that really have `id`.
    pub async fn holders(&self, id: &str) -> Vec<&'static str> {
        let held = [("east", self.east.applications().await), ("west", self.west.applications().await)];
        held.into_iter().filter(|(_, ids)| ids.iter().any(|held| held == id)).map(|(name, _)| name).collect()
    }

    /// Runs a `heddle` command against the gateway.
    pub async fn command(&self, words: &str) -> (i32, String) {
        let url = format!("--url={}", self.gateway.process.address("http"));
        heddle(self.gateway.folder.path(), &words.split(' ').chain([url.as_str()]).collect::<Vec<_>>()).await
    }

    /// Changes the store behind the gateway's back.
    pub async fn alter_store(&self, sql: &str) {
        let url = format!("sqlite:{}/heddle.db", self.gateway.folder.path().display());
        let mut connection = SqliteConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }
}

impl Process {
    /// Writes as `alice`, unless `path` names a user. Like plain `curl -d`, it calls every body a form.
    pub async fn write(&self, method: Method, path: &str, body: impl ToString) -> Answer {
        let user = if path.contains('?') { "" } else { "?user.name=alice" };
        let request = client().request(method, self.url(&format!("{path}{user}")));
        send(request.header("Content-Type", "application/x-www-form-urlencoded").body(body.to_string())).await
    }

    pub async fn new_id(&self) -> String {
        let offer = self.write(Method::POST, "apps/new-application", "").await;
        offer.json()["application-id"].as_str().unwrap_or_else(|| panic!("{offer:?}")).to_owned()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().unwrap().try_into().unwrap()), signal).unwrap();
    }
}

/// A small job for the queue `default`, with `fields` in place of its own.
pub fn job(id: &str, fields: Value) -> Value {
    let mut job = json!({ "application-id": id, "queue": "default", "resource": { "memory": 1024, "vCores": 1 } });
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    job
}
