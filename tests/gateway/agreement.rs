//! REST in JSON and XML, RPC and Heddle's own routes must give the same facts.

mod facts;
pub mod world;

use serde_json::{Value, json};

use self::facts::{Facts, items, queue_tree_request};
use self::world::{World, fair_member, submit, submit_part};
use crate::rpc::connect;
use crate::support::fields::{
    RESULT, application_report, get_applications_request, queue_info, reservation_list_request,
};
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Answer, Federation, Gateway, Site, Stub, application, cluster, until};

const SEEDS: std::ops::Range<u64> = 0..6;
const NAMES: [&str; 10] =
    ["root", "default", "prod", "root.dev", "etl", "prod.etl", "dev.etl", "root.prod.etl", "bi", "nowhere"];
const APP: &str = "application_7_0001";

/// What each way to filter by the queue `name` finds running. `None` is the refusal of an ambiguous name.
async fn running_in(gateway: &Gateway, client: &mut Rpc, name: &str) -> [Option<Vec<String>>; 3] {
    let ids = |answer: Answer, list: &str| {
        assert!([200, 400].contains(&answer.status), "{answer:?}");
        let listed = answer.json().pointer(list).cloned().unwrap_or_default();
        let ids = items(&listed).iter().map(|app| app["id"].as_str().unwrap().to_owned());
        (!answer.body.contains("is ambiguous")).then(|| ids.collect::<Vec<_>>())
    };
    let rest = ids(gateway.get(&format!("apps?states=RUNNING&queue={name}")).await, "/apps/app");
    let own = ids(gateway.get(&format!("/heddle/v1/applications?state=RUNNING&queue={name}")).await, "/rows");
    let reply = client.call("getApplications", Proto::new().put(get_applications_request::QUEUES, name)).await;
    let rpc = reply.inspect_err(|thrown| assert!(thrown.message.contains("is ambiguous"), "{thrown:?}")).ok();
    let rpc = rpc.map(|reply| {
        let running = reply.all(RESULT).into_iter().filter(|report| facts::state(report) == "RUNNING");
        running.map(|report| report.get(application_report::APPLICATION_ID).application_id()).collect()
    });
    [rest, own, rpc].map(|mut ids| {
        ids.iter_mut().for_each(|ids| ids.sort());
        ids
    })
}

/// The path of the queue that `getQueueInfo` gives, or the message of its exception.
async fn described(client: &mut Rpc, name: &str) -> Result<String, String> {
    let reply = client.call("getQueueInfo", queue_tree_request(name)).await.map_err(|thrown| thrown.message)?;
    Ok(reply.get(RESULT).get(queue_info::QUEUE_PATH).text())
}

#[tokio::test]
async fn every_protocol_gives_the_same_facts() {
    let found = futures::future::join_all(SEEDS.map(disagreements)).await.concat();

    assert!(found.is_empty(), "{}", found.join("\n"));
}

async fn disagreements(seed: u64) -> Vec<String> {
    let mut found = Vec::new();
    let World { gateway, jobs, leaves, .. } = &World::start(seed).await;
    let (ids, mut client) = (jobs.iter().map(|job| &*job.id).collect::<Vec<_>>(), connect(gateway, "alice").await);
    let [json, json_alone] = facts::over_rest(gateway, false, &ids).await;
    let [xml, xml_alone] = facts::over_rest(gateway, true, &ids).await;
    let [rpc, rpc_alone] = facts::over_rpc(&mut client, &ids).await;
    let mut submitted = Facts::default();
    jobs.iter().for_each(|job| submitted.add(&job.id, [("allocatedMB", (1024 * job.containers).into())]));
    for (view, facts) in [
        ("what was submitted", submitted),
        ("JSON, by id", json_alone),
        ("XML", xml),
        ("XML, by id", xml_alone),
        ("RPC", rpc),
        ("RPC, by id", rpc_alone),
        ("own routes", facts::over_own_routes(gateway).await),
    ] {
        let differences = facts.differences(&json).into_iter();
        // RPC's message for a queue of the Fair Scheduler has no partitions.
        let differences = differences.filter(|it| view != "RPC" || !it.starts_with("root.adhoc in"));
        found.extend(differences.map(|difference| format!("seed {seed}, {view}: {difference}")));
    }

    for name in NAMES {
        let is_in = |path: &str| format!(".{path}.").contains(&format!(".{name}."));
        // No two parents have one name.
        let is_ambiguous = |own: &Vec<&str>| own.iter().filter(|it| it.ends_with(&format!(".{name}"))).count() > 1;
        let running = jobs.iter().filter(|job| !job.is_killed && is_in(job.queue)).map(|job| job.id.clone());
        let expected = (!leaves.iter().any(is_ambiguous)).then(|| running.collect::<Vec<_>>());
        let listed = running_in(gateway, &mut client, name).await;
        if listed.iter().any(|ids| *ids != expected) {
            found.push(format!("seed {seed}, queue={name}: {listed:?}, not {expected:?}"));
        }
    }
    found
}

#[tokio::test]
async fn each_name_of_a_queue_means_it_in_every_call() {
    let site = Site::start("").await;
    let (id, _) = site.run(json!({ "queue": "prod.etl" })).await;
    let is_running = async || site.get(&format!("apps/{id}/state")).await.json()["state"] == "RUNNING";
    until("it runs", async || is_running().await.then_some(())).await;
    let mut client = connect(&site.gateway, "alice").await;

    for (name, path) in [("etl", "root.prod.etl"), ("prod", "root.prod"), ("prod.etl", "root.prod.etl")] {
        assert_eq!(running_in(&site.gateway, &mut client, name).await, [(); 3].map(|()| Some(vec![id.clone()])));
        assert_eq!(described(&mut client, name).await.as_deref(), Ok(path));
    }
    let moved = site.put(&format!("apps/{id}/queue"), json!({ "queue": "root.default" })).await;
    assert_eq!(moved.status, 200, "{moved:?}");
    assert_eq!(site.put(&format!("apps/{id}/queue"), json!({ "queue": "prod.etl" })).await.status, 200);
}

#[tokio::test]
async fn a_member_that_knows_a_queue_by_one_name_is_asked_by_that_one() {
    let member = Stub::start(Federation::WEST);
    let prod = json!({ "queueName": "prod", "queues": { "queue": [{ "queueName": "etl" }] } });
    let root = json!({ "type": "capacityScheduler", "queueName": "root", "queues": { "queue": [prod] } });
    member.answer("scheduler", json!({ "scheduler": { "schedulerInfo": root } }));
    member.refuse("reservation/list", 400, "is not managed by reservation system");
    member.answer("reservation/list?queue=etl", json!({ "reservations": { "user": "alice" } }));
    let federation = Federation::over(member, Stub::start(Federation::EAST), "").await;

    let listed = federation.get("/clusters/east/ws/v1/cluster/reservation/list?queue=prod.etl").await;

    assert_eq!(listed.json()["reservations"]["user"], "alice", "{listed:?}");
}

#[tokio::test]
async fn an_ambiguous_name_is_refused_with_the_paths_that_it_may_mean() {
    let with_etl_in = |parents: &[&str]| {
        let share = 100 / parents.len();
        let below = parents.iter().flat_map(|parent| {
            [format!("capacity={share}"), "queues=etl".into(), "etl.capacity=100".into()]
                .map(|setting| format!("root.{parent}.{setting}"))
        });
        let settings = below.chain([format!("root.queues={}", parents.join(","))]);
        settings.map(|setting| format!("--set=yarn.scheduler.capacity.{setting}")).collect::<Vec<_>>()
    };
    let start = async |east: &[&str], west: &[&str]| {
        let [east, west] = [east, west].map(with_etl_in);
        let [east, west] = [&east, &west].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
        Site::over(Site::member("east", &east).await, Site::member("west", &west).await, "").await
    };
    let message = "the queue name etl is ambiguous: it may be root.a.etl or root.b.etl; give the queue's path";

    let site = start(&["a"], &["b"]).await;
    let mut client = connect(&site.gateway, "alice").await;
    assert_eq!(described(&mut client, "etl").await, Err(message.to_owned()));
    assert_eq!(described(&mut client, "b.etl").await.as_deref(), Ok("root.b.etl"));

    let site = start(&["a"], &["a", "b"]).await;
    let mut client = connect(&site.gateway, "alice").await;
    assert_eq!(running_in(&site.gateway, &mut client, "etl").await, [None, None, None]);
    assert!(site.get("reservation/list?queue=etl").await.body.contains("is ambiguous"));
    let reply = client.call("listReservations", Proto::new().put(reservation_list_request::QUEUE, "etl")).await;
    assert!(reply.unwrap_err().message.contains("is ambiguous"));
    assert!(site.get("/heddle/v1/routes/explain?queue=etl").await.body.contains("is ambiguous"));
}

/// The `capacity` and `usedCapacity` of `root.default`, in whole percent, over REST and over RPC.
async fn shares_of_default(gateway: &Gateway) -> [[f64; 2]; 2] {
    let scheduler = gateway.get("scheduler").await.json();
    let queues = items(&scheduler["scheduler"]["schedulerInfo"]["queues"]["queue"]);
    let rest = queues.iter().find(|queue| queue["queueName"] == "default").unwrap_or(&Value::Null);
    let reply = connect(gateway, "alice").await.call("getQueueInfo", queue_tree_request("default")).await.unwrap();
    let rpc = [queue_info::CAPACITY, queue_info::CURRENT_CAPACITY].map(|field| reply.get(RESULT).get(field).float());
    let rest = ["capacity", "usedCapacity"].map(|key| rest[key].as_f64().unwrap_or(f64::NAN));
    [rest, rpc.map(|share| 100.0 * f64::from(share))].map(|shares| shares.map(f64::round))
}

#[tokio::test]
async fn members_with_different_calculators_give_one_used_capacity() {
    let dominant = "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator";
    // East is short of cores, but counts memory alone.
    let east = Site::member("east", &["--nodes=east[1-4]= res=262144:64"]).await;
    let site = Site::over(east, Site::member("west", &[dominant]).await, "").await;
    submit(&site.east, "alice", APP, (10, 1), json!({})).await;
    submit(&site.west, "alice", "application_7_0002", (10, 4), json!({})).await;
    let cores = site.get("metrics").await.json()["clusterMetrics"]["allocatedVirtualCores"].as_f64().unwrap();

    // The queue has 102 of each member's 256 cores.
    assert_eq!(shares_of_default(&site.gateway).await, [[40.0, (100.0 * cores / 204.0).round()]; 2]);
}

#[tokio::test]
async fn a_fair_member_weighs_in_with_its_steady_share_beside_a_capacity_scheduler() {
    let (east, (web, rpc)) = (Site::member("east", &[]).await, fair_member(2000, 16).await);
    let fair = format!("{}rpc = [{:?}]\n", cluster("fair", &[web.url()]), rpc.address);
    let gateway = Gateway::start(&(cluster("east", &[east.url()]) + &fair)).await;

    // It has 40% of 256 GB and half of 64 GB, and uses 16 GB.
    assert_eq!(shares_of_default(&gateway).await, [[42.0, 12.0]; 2]);
}

#[tokio::test]
async fn fair_members_alone_give_the_shares_of_one_fair_scheduler() {
    let members = [fair_member(1000, 8).await, fair_member(2000, 24).await];
    let table = |index: usize| {
        let (web, rpc) = &members[index];
        format!("{}rpc = [{:?}]\n", cluster(&format!("fair{index}"), &[web.url()]), rpc.address)
    };

    assert_eq!(shares_of_default(&Gateway::start(&(table(0) + &table(1))).await).await[1], [100.0, 25.0]);
}

#[tokio::test]
async fn a_job_with_an_unmanaged_part_has_one_size_and_counts_once() {
    let site = Site::start("").await;
    let running = async || site.get("metrics").await.json()["clusterMetrics"]["appsRunning"].clone();
    let memory = async |route: &str, at| site.get(route).await.json().pointer(at).cloned();
    submit(&site.east, "alice", APP, (0, 1), json!({})).await;
    assert_eq!(running().await, 1);
    submit_part(&site.west, "alice", APP, "default").await;

    assert_eq!(running().await, 1);
    assert_eq!(memory(&format!("apps/{APP}"), "/app/allocatedMB").await, Some(4096.into()));
    assert_eq!(memory("apps", "/apps/app/0/allocatedMB").await, Some(4096.into()));
    let west = "/clusters/west/ws/v1/cluster";
    assert_eq!(memory(&format!("{west}/metrics"), "/clusterMetrics/appsRunning").await, Some(1.into()));
    assert_eq!(memory(&format!("{west}/apps/{APP}"), "/app/allocatedMB").await, Some(3072.into()));

    site.west.fail("refuse").await;
    let answer = site.get(&format!("apps/{APP}")).await;
    assert_eq!((&answer.json()["app"]["allocatedMB"], answer.missing()), (&1024.into(), "west=unreachable"));
}

#[tokio::test]
async fn a_part_under_a_name_of_its_own_counts_once_after_a_list_has_shown_it() {
    let site = Site::start("").await;
    submit(&site.east, "alice", APP, (0, 1), json!({})).await;
    submit(&site.west, "alice", APP, (3, 1), json!({ "unmanaged-AM": true, "application-name": "own" })).await;
    site.get("metrics").await;

    assert_eq!(site.get("apps").await.ids(), [APP]);

    assert_eq!(site.get("metrics").await.json()["clusterMetrics"]["appsRunning"], 1);
    assert_eq!(site.get(&format!("apps/{APP}")).await.json()["app"]["allocatedMB"], 4096);
}

#[tokio::test]
async fn looking_for_parts_costs_a_poll_nothing_and_metrics_only_a_list_of_what_is_new() {
    let federation = Federation::start().await;
    let (mut job, route) = (application(Federation::WEST, 1), "apps/application_2000_0001");
    job["startedTime"] = 51_000.into();
    federation.west.hold(&[job]);
    federation.gateway.await_health("west", "up").await;

    for submitted in [1, 1, 1, 2] {
        let metrics = json!({ "clusterMetrics": { "appsSubmitted": submitted, "appsRunning": 1 } });
        federation.west.answer("metrics", metrics);
        assert_eq!([federation.get("metrics").await.status, federation.get(route).await.status], [200; 2]);
    }

    let lists = federation.west.requests("apps");
    assert!(lists.len() == 2 && lists[1].contains("startedTimeBegin=50000"), "{lists:?}");
    assert!(federation.east.requests("apps").is_empty() && federation.east.requests(route).len() <= 1);
}
