//! Jobs wait at the gateway while no member has room.

mod changes;
mod line;
mod quotas;
mod storing;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::history::Stream;
use crate::support::fields::RESULT;
use crate::support::fields::application_report::{DIAGNOSTICS, YARN_APPLICATION_STATE};
use crate::support::fields::get_queue_info_request::{INCLUDE_APPLICATIONS, QUEUE_NAME};
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Process, Sim, Site, client, job, send, until};

const HOLD: &str = "[routing]\nhold = true\n";
const ACCEPTED: i64 = 4;

/// One node of 4 GB, on which only the size limits a job.
async fn small(name: &str, settings: &[&str]) -> Sim {
    let nodes = format!("--nodes={name}= res=4096:4");
    let nodes = Some(nodes.as_str()).filter(|_| settings.iter().all(|it| !it.starts_with("--nodes")));
    let unlimited = ["maximum-am-resource-percent=1", "user-limit-factor=10"];
    Site::member(name, &Vec::from_iter(unlimited.into_iter().chain(nodes).chain(settings.iter().copied()))).await
}

fn as_alice(method: Method, url: String, body: Value) -> RequestBuilder {
    client().request(method, url + "?user.name=alice").header("Content-Type", "application/json").body(body.to_string())
}

/// Starts a job of `alice` straight on a member.
async fn occupy(sim: &Sim, number: u32, fields: Value) -> String {
    let id = format!("application_{}_{number:04}", sim.get("info").await.json()["clusterInfo"]["id"]);
    let answer = send(as_alice(Method::POST, sim.control("apps"), job(&id, fields))).await;
    assert_eq!(answer.status, 202, "{answer:?}");
    id
}

fn sized(memory: i64) -> Value {
    json!({ "resource": { "memory": memory, "vCores": 1 } })
}

async fn kill(at: &Process, id: &str) {
    let answer = send(as_alice(Method::PUT, at.url(&format!("apps/{id}/state")), json!({ "state": "KILLED" }))).await;
    assert!([200, 202].contains(&answer.status), "{answer:?}");
}

/// Both members are full. With it come the jobs on east, of 1 GB each.
async fn full(settings: &[&str], config: &str) -> (Site, Vec<String>) {
    let (east, west) = tokio::join!(small("east", settings), small("west", settings));
    let mut on_east = Vec::new();
    for number in 1..=4 {
        on_east.push(occupy(&east, number, json!({})).await);
        occupy(&west, number + 4, json!({})).await;
    }
    (Site::over(east, west, config).await, on_east)
}

impl Site {
    /// Submits a job that must be held.
    async fn hold(&self, user: &str, fields: Value) -> String {
        let id = self.new_id().await;
        let answer = self.post(&format!("apps?user.name={user}"), job(&id, fields)).await;
        assert_eq!((answer.status, answer.home()), (202, ""), "{answer:?}");
        id
    }

    async fn report(&self, id: &str) -> Value {
        self.get(&format!("apps/{id}?user.name=alice")).await.json()["app"].take()
    }

    async fn await_state(&self, id: &str, state: &str) -> Value {
        until(&format!("{id} is {state}"), async || Some(self.report(id).await).filter(|it| it["state"] == state)).await
    }

    async fn await_diagnostics(&self, id: &str, words: &str) {
        let says = async || self.report(id).await["diagnostics"].as_str().unwrap().contains(words).then_some(());
        until(&format!("{id} says {words:?}"), says).await;
    }
}

#[tokio::test]
async fn a_job_waits_while_every_member_is_full_and_goes_to_the_first_with_room() {
    let (site, on_east) = full(&[], HOLD).await;

    let id = site.hold("alice", json!({})).await;

    let report = site.report(&id).await;
    let why = "No cluster has room for this job. east, west: the master would find too little memory free.";
    assert_eq!(report["diagnostics"], format!("Held by Heddle, at place 1 of 1 in line. {why}"));
    assert_eq!([&report["state"], &report["queue"], &report["user"]], ["ACCEPTED", "root.default", "alice"]);
    assert_eq!(site.holders(&id).await, [""; 0]);
    let (_, explained) = site.command("route explain --queue default --memory 1024").await;
    assert!(explained.contains("Result: would be held: No cluster has room"), "{explained}");
    assert!(site.command("pool").await.1.contains(&id));

    kill(&site.east.process, &on_east[0]).await;

    site.await_state(&id, "RUNNING").await;
    assert_eq!(site.holders(&id).await, ["east"]);
    let trail = site.get(&format!("/heddle/v1/audit?subject={id}")).await.body;
    assert!(trail.contains(r#""action":"release""#) && trail.contains(r#""detail":"held""#), "{trail}");
}

#[tokio::test]
async fn a_held_job_that_is_moved_to_a_spanning_route_keeps_the_settings_of_its_submit() {
    let (site, on_east) = full(&[], &format!("{HOLD}[[routes]]\nwhen.queue = 'etl'\nspan = true\n")).await;
    let id = site.hold("alice", json!({ "keep-containers-across-application-attempts": true })).await;

    site.put(&format!("apps/{id}/queue"), json!({ "queue": "etl" })).await;
    kill(&site.east.process, &on_east[0]).await;

    site.await_state(&id, "RUNNING").await;
    let placed = site.get(&format!("/heddle/v1/placements/{id}?user.name=alice")).await.json();
    assert_eq!(placed["placement"]["job"]["span"]["keeps_containers"], true, "{placed}");
}

#[tokio::test]
async fn a_job_that_fits_goes_at_once_to_the_member_with_room_whatever_the_policy() {
    let (east, west) = tokio::join!(small("east", &[]), small("west", &[]));
    occupy(&east, 1, sized(4096)).await;
    let site = Site::over(east, west, "[routing]\nhold = true\npolicy = 'priority'\n").await;

    assert_eq!(site.run(json!({})).await.1, "west");
}

#[tokio::test]
async fn a_held_job_is_in_every_read_on_every_replica() {
    let (site, _) = full(&[], HOLD).await;
    let (other, mut events) = (site.replica().await, Stream::open(&site.gateway.process, "alice", "").await);
    let tagged = json!({ "queue": "etl", "application-type": "SPARK", "application-tags": { "tag": ["Livy-1"] } });

    let id = site.hold("alice", tagged).await;

    let get = async |path: &str| crate::support::get(&other.url(path)).await;
    for query in
        ["states=ACCEPTED", "applicationTags=livy-1&other=1", "queue=prod", "applicationTypes=spark", "limit=1"]
    {
        assert_eq!(get(&format!("apps?{query}")).await.ids(), [id.as_str()], "{query}");
    }
    for query in ["states=RUNNING", "queue=default", "user=bob", "finishedTimeBegin=1"] {
        assert!(!get(&format!("apps?{query}")).await.ids().contains(&id), "{query}");
    }
    assert_eq!(get("/clusters/east/ws/v1/cluster/apps?states=ACCEPTED").await.ids(), [""; 0]);
    assert_eq!(get(&format!("apps/{id}/state")).await.json()["state"], "ACCEPTED");
    assert_eq!(get(&format!("apps/{id}/appattempts")).await.json()["appAttempts"]["appAttempt"], json!([]));
    assert_eq!(get("metrics").await.json()["clusterMetrics"]["appsPending"], 1);
    assert_eq!(get("appstatistics?states=accepted").await.json()["appStatInfo"]["statItem"][0]["count"], 1);
    let beans = get("/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=prod").await.json();
    assert_eq!(beans["beans"][0]["AppsPending"], 1);
    let queues = get("scheduler").await.json()["scheduler"]["schedulerInfo"]["queues"]["queue"].take();
    let prod = queues.as_array().unwrap().iter().find(|queue| queue["queueName"] == "prod").unwrap();
    assert_eq!([&prod["numApplications"], &prod["queues"]["queue"][0]["numPendingApplications"]], [1, 1]);
    assert!(get("/heddle/v1/applications?queue=etl").await.body.contains(&id));
    assert!(get("/metrics").await.body.contains("\nheddle_held_jobs 1"));
    assert!(site.gateway.get_xml(&format!("apps/{id}")).await.body.contains("<state>ACCEPTED</state>"));

    let mut rpc = Rpc::connect(other.address("rpc"), "alice").await.unwrap();
    let report = rpc.report(&id).await.unwrap();
    assert_eq!(report.get(YARN_APPLICATION_STATE).number(), ACCEPTED);
    assert!(report.get(DIAGNOSTICS).text().starts_with("Held by Heddle"));
    assert_eq!(rpc.call("getApplications", Proto::new()).await.unwrap().all(RESULT).len(), 9);
    let queue = rpc.call("getQueueInfo", Proto::new().put(QUEUE_NAME, "etl").int(INCLUDE_APPLICATIONS, 1)).await;
    assert!(String::from_utf8_lossy(&queue.unwrap().0).contains("Held by Heddle"));

    let event = until("its event comes", async || Some(events.next().await).filter(|it| it["id"] == id)).await;
    assert_eq!([&event["state"], &event["cluster"]], ["ACCEPTED", "heddle.pool"]);
    kill(&other, &id).await;
    let event = until("its end comes", async || Some(events.next().await).filter(|it| it["id"] == id)).await;
    assert_eq!(event["state"], "KILLED");
    assert!(site.get("/heddle/v1/history").await.body.contains(&id));
}

#[tokio::test]
async fn a_master_that_fits_no_node_is_held_though_the_cluster_has_room() {
    let two_nodes = ["--nodes=n[1-2]= res=4096:4"];
    let (east, west) = tokio::join!(small("east", &two_nodes), small("west", &two_nodes));
    for (number, sim) in (1..).zip([&east, &east, &west, &west]) {
        occupy(sim, number, sized(2048)).await;
    }
    let site = Site::over(east, west, HOLD).await;

    let id = site.hold("alice", sized(3072)).await;

    site.await_diagnostics(&id, "no node has room for the master").await;
    let explain = async || site.get("/heddle/v1/routes/explain?queue=default&memory=1024").await.json();
    until("later jobs would join the line", async || (explain().await["outcome"] == "held").then_some(())).await;

    let smaller = site.hold("bob", json!({})).await;

    site.await_state(&smaller, "RUNNING").await;
    assert_eq!(site.holders(&id).await.len(), 1, "it goes ahead of a later job, for the RM to reserve a node");
}

#[tokio::test]
async fn a_job_that_an_rm_would_preempt_for_or_refuse_is_not_held() {
    let preempting = ["--set=yarn.resourcemanager.scheduler.monitor.enable=true"];
    let (site, _) = full(&preempting, HOLD).await;

    let (_, home) = site.run(json!({ "queue": "etl" })).await;
    let unmanaged = site.run(json!({ "unmanaged-AM": true })).await.1;
    let unknown = site.submit(&site.new_id().await, json!({ "queue": "nowhere" })).await;
    let pinned = site.post("/clusters/west/ws/v1/cluster/apps", job(&site.new_id().await, json!({}))).await;

    assert!(!home.is_empty() && !unmanaged.is_empty());
    assert_eq!((unknown.status, pinned.status, pinned.home()), (400, 202, "west"));
    site.hold("alice", json!({})).await;
}

#[tokio::test]
async fn after_the_longest_hold_a_job_is_placed_anyway() {
    let (site, _) = full(&[], &format!("{HOLD}[pool]\nmax_hold = '1s'\n")).await;

    let id = site.hold("alice", json!({})).await;

    until("a member has it", async || (site.holders(&id).await.len() == 1).then_some(())).await;
    assert_eq!(site.report(&id).await["state"], "ACCEPTED");
}

#[tokio::test]
async fn a_job_waits_for_members_that_are_draining_or_down() {
    let site = Site::start(HOLD).await;
    site.run(json!({})).await;
    assert_eq!(site.command("cluster drain east").await.0, 0);
    site.west.fail("refuse").await;
    site.gateway.await_health("west", "down").await;

    let id = site.hold("alice", json!({})).await;

    site.await_diagnostics(&id, "east: it is draining; west: it is down").await;
    site.west.fail("none").await;
    site.await_state(&id, "RUNNING").await;
    assert_eq!(site.holders(&id).await, ["west"]);
}

#[tokio::test]
async fn a_refusal_at_the_release_fails_the_job_in_the_rms_words() {
    let (site, on_east) = full(&[], HOLD).await;
    let id = site.hold("alice", json!({ "application-tags": { "tag": ["sim:unknown=1"] } })).await;

    kill(&site.east.process, &on_east[0]).await;

    let report = site.await_state(&id, "FAILED").await;
    let diagnostics = report["diagnostics"].as_str().unwrap();
    assert!(diagnostics.starts_with("The cluster east refused the job") && diagnostics.contains("sim:unknown"));
    assert_eq!(site.get("apps?finalStatus=FAILED").await.ids(), [id]);
}

#[tokio::test]
async fn without_holding_the_pool_names_jobs_that_wait_beside_free_room() {
    let (east, west) = tokio::join!(small("east", &[]), small("west", &[]));
    occupy(&east, 1, sized(4096)).await;
    occupy(&east, 2, json!({})).await;
    let site = Site::over(east, west, "").await;

    let status =
        async || send(client().get(site.gateway.url("/heddle/v1/pool"))).await.json()["misplaced"].get(0).cloned();

    let expected = json!({ "queue": "root.default", "jobs": 1, "waiting_on": "east", "room_on": "west" });
    assert_eq!(until("it is noticed", status).await, expected);
    assert!(site.command("pool").await.1.contains("hold = true"));
    assert!(!site.gateway.folder.path().join("heddle.db.key").exists());
}
