//! A job with parts on other members reads as one job.

use serde_json::{Value, json};
use tokio::time::timeout;
use yarn_sim::{Master, Tasks};

use crate::agreement::world::{submit, submit_part};
use crate::support::fields::get_applications_request::SCOPE;
use crate::support::fields::get_queue_info_request::{INCLUDE_APPLICATIONS, QUEUE_NAME};
use crate::support::fields::queue_statistics::{NUM_APPS_KILLED, NUM_APPS_RUNNING, NUM_APPS_SUBMITTED};
use crate::support::fields::{RESULT, application_report as app, queue_info};
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Sim, Site, TIMEOUT, client, get, heddle, job, send, until};

const APP: &str = "application_77_0001";
const SPAN: &str = "[routing]\nspan = true\npolicy = \"priority\"\n";

/// A master on east in `etl`, which west lacks, and a part with three containers there in `default`.
async fn job_with_part(config: &str) -> Site {
    let only_west = ["root.prod.queues=lent", "root.prod.lent.capacity=100"];
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", &only_west));
    let site = Site::over(east, west, &format!("{SPAN}{config}")).await;
    submit(&site.east, "alice", APP, (0, 1), json!({ "application-name": "job", "queue": "etl" })).await;
    submit_part(&site.west, "alice", APP, "default").await;
    site
}

async fn rpc(site: &Site) -> Rpc {
    Rpc::connect(site.gateway.process.address("rpc"), "alice").await.unwrap()
}

async fn report(sim: &Sim, id: &str) -> Value {
    sim.get(&format!("apps/{id}")).await.json()["app"].take()
}

async fn kill_at(sim: &Sim) {
    let request = client().put(sim.control(&format!("apps/{APP}/state?user.name=alice")));
    send(request.header("Content-Type", "application/json").body(r#"{"state":"KILLED"}"#)).await;
    until("it is killed", async || (report(sim, APP).await["state"] == "KILLED").then_some(())).await;
}

async fn await_views(site: &Site) {
    until("both members are shared", async || {
        (site.get("/heddle/v1/usage").await.json()["gaps"].as_array()?.iter().all(|gap| !gap["to"].is_null()))
            .then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_filter_takes_the_whole_job_or_none_of_it() {
    let site = job_with_part("[merge]\npartial_reports = true\n").await;
    await_views(&site).await;
    let started = report(&site.east, APP).await["startedTime"].as_i64().unwrap();
    let (until_start, after_start) = (format!("startedTimeEnd={started}"), format!("startedTimeBegin={}", started + 1));

    for query in
        ["", "queue=etl", "name=job", "states=RUNNING", "limit=1", &until_start, "queue=etl&deSelects=resourceInfo"]
    {
        let listed = site.get(&format!("apps?user.name=alice&{query}")).await.json()["apps"]["app"].take();

        assert_eq!((listed.as_array().unwrap().len(), &listed[0]["allocatedMB"]), (1, &json!(4096)), "{query}");
        assert_eq!(listed[0]["resourceInfo"].is_null(), query.contains("deSelects"), "{query}");
    }
    // The view cannot tell what a caller without a name may see.
    assert_eq!(site.get("apps?queue=etl").await.json()["apps"]["app"][0]["allocatedMB"], 4096);
    for query in ["queue=default", &format!("name=UnmanagedAM-{APP}"), &after_start] {
        assert_eq!(site.get(&format!("apps?{query}")).await.ids(), [""; 0], "{query}");
    }
    let queue = Proto::new().put(QUEUE_NAME, "etl").int(INCLUDE_APPLICATIONS, 1);
    let listed = rpc(&site).await.call("getQueueInfo", queue).await.unwrap().get(RESULT).all(queue_info::APPLICATIONS);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| it.get(app::APP_RESOURCE_USAGE).get(1).number())), [4]);

    kill_at(&site.west).await;
    assert_eq!(site.get("apps?states=KILLED").await.ids(), [""; 0]);
}

#[tokio::test]
async fn another_users_application_under_the_jobs_id_is_not_charged_to_the_job() {
    let site = Site::start(SPAN).await;
    await_views(&site).await;
    submit(&site.east, "alice", APP, (0, 1), json!({})).await;
    submit_part(&site.west, "bob", APP, "default").await;

    assert_eq!(site.get("apps?user.name=alice").await.json()["apps"]["app"][0]["allocatedMB"], 1024);
    assert_eq!(site.get(&format!("apps/{APP}?user.name=alice")).await.json()["app"]["allocatedMB"], 1024);
    kill_at(&site.east).await;
    kill_at(&site.west).await;

    let users = async || {
        let usage = site.get("/heddle/v1/usage?by=user").await.json()["usage"].as_array()?.clone();
        Some(Vec::from_iter(usage.iter().map(|it| it["user"].as_str().unwrap().to_owned()))).filter(|it| it.len() == 2)
    };
    assert!(until("each has usage", users).await.contains(&"bob".to_owned()));
}

/// How many applications each answer counts: running, submitted and killed.
async fn counts(site: &Site) -> Vec<[i64; 3]> {
    let numbers = |record: &Value, keys: [&str; 3]| keys.map(|key| record[key].as_i64().unwrap());
    let metrics = site.get("metrics").await.json();
    let mut all = vec![numbers(&metrics["clusterMetrics"], ["appsRunning", "appsSubmitted", "appsKilled"])];
    let beans = site.get("/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root").await.json();
    all.push(numbers(&beans["beans"][0], ["AppsRunning", "AppsSubmitted", "AppsKilled"]));
    let items = site.get("appstatistics").await.json()["appStatInfo"]["statItem"].take();
    let count = |state| items.as_array().unwrap().iter().find(|it| it["state"] == state).unwrap()["count"].as_i64();
    let (running, killed) = (count("RUNNING").unwrap(), count("KILLED").unwrap());
    all.push([running, running + killed, killed]);
    let root = rpc(site).await.call("getQueueInfo", Proto::new().put(QUEUE_NAME, "root")).await.unwrap().get(RESULT);
    let fields = [NUM_APPS_RUNNING, NUM_APPS_SUBMITTED, NUM_APPS_KILLED];
    all.push(fields.map(|field| root.get(queue_info::QUEUE_STATISTICS).get(field).number()));
    all
}

#[tokio::test]
async fn a_job_counts_once_while_it_runs_and_after() {
    let site = job_with_part("").await;
    await_views(&site).await;

    assert_eq!(counts(&site).await, [[1, 1, 0]; 4]);
    let scheduler = site.get("scheduler").await.json();
    let default = &scheduler["scheduler"]["schedulerInfo"]["queues"]["queue"].as_array().unwrap();
    let default = default.iter().find(|queue| queue["queueName"] == "default").unwrap();
    let of_user = &default["users"]["user"][0]["numActiveApplications"];
    assert_eq!([&default["numApplications"], &default["numActiveApplications"], of_user], [0, 0, 0]);
    assert_eq!(default["numContainers"], 3);
    assert_eq!(site.get("/heddle/v1/queues").await.json()["root"]["applications"], 1);
    let bean = site.get("/jmx?qry=Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=default").await.json();
    assert_eq!(bean["beans"][0]["AppsRunning"], 0);

    kill_at(&site.west).await;
    assert_eq!(counts(&site).await, [[1, 1, 0]; 4]);
    kill_at(&site.east).await;
    assert_eq!(counts(&site).await, [[0, 1, 1]; 4]);
}

fn attempt(id: &str, number: i64) -> (String, Proto) {
    let path = format!("apps/{id}/appattempts/{}_{number:06}/containers", id.replace("application", "appattempt"));
    (path, Proto::about(id).int(2, number))
}

#[tokio::test]
async fn the_containers_of_a_part_belong_to_the_current_attempt() {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", &[]));
    let site = Site::over(east, west, SPAN).await;
    submit(&site.east, "alice", APP, (0, 1), json!({ "max-app-attempts": 2 })).await;
    submit_part(&site.west, "alice", APP, "default").await;
    site.get("apps").await;
    let (mut rpc, (first, first_id), (second, second_id)) = (rpc(&site).await, attempt(APP, 1), attempt(APP, 2));
    let listed = async |path: &str| site.get(path).await.json()["container"].as_array().cloned().unwrap_or_default();

    // Both members have issued the number 1.
    assert_eq!(listed(&first).await.len(), 3);
    rpc.call("failApplicationAttempt", Proto::new().put(1, &first_id)).await.unwrap();
    let all = until("the second attempt runs", async || Some(listed(&second).await).filter(|it| it.len() == 4)).await;

    assert_eq!(listed(&first).await.len(), 0);
    for (id, count) in [(&first_id, 0), (&second_id, 4)] {
        assert_eq!(rpc.call("getContainers", Proto::new().put(1, id)).await.unwrap().all(RESULT).len(), count);
    }
    let lent = all[3]["containerId"].as_str().unwrap();
    let one = site.get(&format!("{second}/{lent}")).await;
    assert_eq!((one.home(), &one.json()["logUrl"]), ("west", &all[3]["logUrl"]));
    assert_eq!(site.post(&format!("containers/{lent}/signal/OUTPUT_THREAD_DUMP"), "").await.status, 200);
    let about = |number| Proto::new().put(1, Proto::new().put(2, &first_id).int(3, number));
    for method in ["getContainerReport", "signalToContainer"] {
        rpc.call(method, about(3).int(2, 1)).await.unwrap();
    }
    assert_eq!(rpc.call("getContainerReport", about(9)).await.unwrap_err().class, "ContainerNotFoundException");

    site.west.fail("refuse").await;
    assert_eq!(site.get(&second).await.missing(), "west=unreachable");
    site.get(&format!("{second}/{lent}")).await.assert_retriable();
}

#[tokio::test]
async fn a_move_and_a_priority_reach_the_parts() {
    let any_priority = ["--set=yarn.cluster.max-application-priority=9"];
    let (east, west) = tokio::join!(Site::member("east", &any_priority), Site::member("west", &any_priority));
    let site = Site::over(east, west, SPAN).await;
    submit(&site.east, "alice", APP, (0, 1), json!({})).await;
    submit_part(&site.west, "alice", APP, "default").await;
    site.get("apps").await;
    let of_part = async || {
        let part = report(&site.west, APP).await;
        json!([part["queue"], part["priority"]])
    };

    site.put(&format!("apps/{APP}/queue"), json!({ "queue": "etl" })).await;
    site.put(&format!("apps/{APP}/priority"), json!({ "priority": 3 })).await;
    assert_eq!(of_part().await, json!(["root.prod.etl", 3]));

    let mut rpc = rpc(&site).await;
    rpc.call("moveApplicationAcrossQueues", Proto::about(APP).put(2, "default")).await.unwrap();
    rpc.call("updateApplicationPriority", Proto::about(APP).put(2, Proto::new().int(1, 5))).await.unwrap();
    assert_eq!(of_part().await, json!(["root.default", 5]));
}

#[tokio::test]
async fn a_job_that_spans_is_whole_at_once_on_another_replica_and_in_the_history() {
    let small =
        async |name: &str| Site::member(name, &[&format!("--nodes={name}1= res=4096:4"), "user-limit-factor=9"]).await;
    let config = format!("{SPAN}[span]\nwait = '10ms'\n[view]\ninterval = '50ms'\n");
    let site = Site::over(small("east").await, small("west").await, &config).await;
    let replica = site.replica().await;
    let read = async |path: &str| get(&replica.url(&format!("{path}?user.name=alice"))).await.json();
    let (id, _) = site.run(json!({ "application-tags": { "tag": ["sim:master=external"] } })).await;
    let launch = serde_json::from_value(site.east.get(&format!("/sim/apps/{id}/token")).await.json()).unwrap();
    let scheduler = site.gateway.process.address("scheduler").to_owned();
    let mut master = Master::new(launch, vec![scheduler], Tasks { count: 8, ..Tasks::default() });
    master.register().await.unwrap();

    timeout(TIMEOUT, master.beat_until(|master| master.running.len() == 7)).await.unwrap().unwrap();

    assert_eq!(read(&format!("apps/{id}")).await["app"]["runningContainers"], 8);
    assert_eq!(read(&attempt(&id, 1).0).await["container"].as_array().unwrap().len(), 8);
    assert_eq!(read(&format!("/heddle/v1/applications/{id}")).await["parts"], json!(["west"]));
    until("both members are said to be full and have been used", async || {
        master.beat().await.unwrap();
        let why = read(&format!("/heddle/v1/applications/{id}/why")).await["explanation"].to_string();
        let has_used = report(&site.west, &id).await["memorySeconds"] != 0;
        (why.contains("east has no") && why.contains("west has no") && has_used).then_some(())
    })
    .await;

    master.finish().await.unwrap();
    let seconds = until("the history has what both members counted", async || {
        let own = [report(&site.east, &id).await, report(&site.west, &id).await];
        let sum: i64 = own.iter().map(|it| it["memorySeconds"].as_i64().unwrap()).sum();
        let usage = read("/heddle/v1/usage").await["usage"][0].clone();
        (own.iter().all(|it| it["state"] == "FINISHED") && usage["memory_seconds"] == sum && usage["jobs"] == 1)
            .then_some(sum)
    })
    .await;
    let rows = read("/heddle/v1/history").await["applications"].take();
    assert_eq!((rows.as_array().unwrap().len(), &rows[0]["memory_seconds"]), (1, &json!(seconds)));
    assert_eq!(read(&format!("apps/{id}")).await["app"]["memorySeconds"], seconds);
    let metrics = read("metrics").await["clusterMetrics"].take();
    assert_eq!([&metrics["appsSubmitted"], &metrics["appsCompleted"]], [1, 1]);
}

#[tokio::test]
async fn no_list_has_the_token_of_a_part() {
    let site = Site::start("[merge]\npartial_reports = true\n").await;
    let part = job(APP, json!({ "unmanaged-AM": true, "application-name": "UnmanagedAM-x" }));
    let request = client().post(site.west.control("apps?user.name=alice")).header("Content-Type", "application/json");
    send(request.body(part.to_string())).await;
    let tokens = async |address: &str| {
        // The view has no tokens at all, and leaves a call for the caller's own applications to the RM.
        let (mut rpc, own) = (Rpc::connect(address, "alice").await.unwrap(), Proto::new().int(SCOPE, 2));
        rpc.call("getApplications", own).await.unwrap().all(RESULT)[0].all(app::AM_RM_TOKEN).len()
    };

    assert_eq!(
        [tokens(site.west.process.address("rpc")).await, tokens(site.gateway.process.address("rpc")).await],
        [1, 0]
    );
}

#[tokio::test]
async fn check_warns_of_a_spanning_route_whose_members_keep_logs_apart() {
    let logs = async |name: &str| {
        let folder = format!("--set=yarn.nodemanager.remote-app-log-dir=hdfs://one/{name}");
        Site::member(name, &["--set=yarn.log-aggregation-enable=true", &folder]).await
    };
    let site = Site::over(logs("east").await, logs("west").await, "").await;

    for (route, warns) in [
        ("span = true", true),
        ("span = true\nto = ['east']\nspan_weights = { west = 1 }", true),
        ("span = true\nto = ['east']", false),
        ("", false),
    ] {
        site.write_config("other.toml", &format!("[[routes]]\nname = 'wide'\n{route}\n"));

        let (_, output) = heddle(site.gateway.folder.path(), &["check", "--config", "other.toml"]).await;

        assert_eq!(output.contains(r#"the route "wide" keep logs apart: east has hdfs://one/east"#), warns, "{output}");
    }
}
