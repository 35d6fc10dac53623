//! The other writes of the REST API, each to the right member.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{Sim, Site, client, job, send, until};

const WEST: &str = "/clusters/west/ws/v1/cluster";

fn booking(id: &str, containers: u32) -> Value {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() * 1000;
    let request = json!({ "duration": 3_600_000, "num-containers": containers, "min-concurrency": containers,
        "capability": { "memory": 1024, "vCores": 1 } });
    let requests = json!({ "reservation-request-interpreter": 0, "reservation-request": [request] });
    json!({ "reservation-id": id, "queue": "plan", "reservation-definition":
        { "arrival": now, "deadline": now + 3_700_000, "reservation-name": "night", "reservation-requests": requests } })
}

async fn post_directly(member: &Sim, path: &str, body: Value) {
    let request = client().post(member.control(&format!("{path}?user.name=alice")));
    let answer = send(request.header("Content-Type", "application/json").body(body.to_string())).await;
    assert_eq!(answer.status, 202, "{answer:?}");
}

#[tokio::test]
async fn a_job_is_submitted_changed_and_killed_in_xml() {
    let site = Site::start("[[routes]]\nto = [\"west\"]\nqueues = { west = \"default\" }").await;
    let offer = send(client().post(site.gateway.url("apps/new-application")).header("Accept", "application/xml")).await;
    let id = offer.body.split_once("<NewApplication><application-id>").unwrap().1.split('<').next().unwrap();
    let context = format!(
        "<application-submission-context><application-id>{id}</application-id><queue>old</queue>\
         <application-name>a &amp; b</application-name><resource><memory>1024</memory><vCores>1</vCores></resource>\
         </application-submission-context>"
    );
    assert_eq!(site.post("apps", context).await.status, 202);
    let timeout = "<timeout><type>LIFETIME</type><expiryTime>2999-01-01T00:00:00.000+0000</expiryTime></timeout>";
    let changes = [
        ("queue", "<appqueue><queue>prod.etl</queue></appqueue>", "etl"),
        ("priority", "<applicationpriority><priority>0</priority></applicationpriority>", r#"{"priority":0}"#),
        ("timeout", timeout, r#"{"timeout":{"type":"LIFETIME""#),
        ("state", "<appstate><state>KILLED</state></appstate>", r#"{"state":"#),
    ];

    for (route, body, expected) in changes {
        let answer = site.put(&format!("apps/{id}/{route}"), body).await;
        assert!(answer.status < 300 && answer.home() == "west" && answer.body.contains(expected), "{answer:?}");
    }

    let report = site.west.get(&format!("apps/{id}")).await.json()["app"].clone();
    assert_eq!([&report["name"], &report["queue"], &report["state"]], ["a & b", "root.prod.etl", "KILLED"]);
}

#[tokio::test]
async fn a_kill_finds_a_job_that_was_submitted_straight_to_a_member_and_ends_its_unmanaged_parts() {
    let site = Site::start("").await;
    let id = "application_77_0001";
    site.west.submit(id, &[]).await;
    let part = json!({ "unmanaged-AM": true, "application-name": format!("UnmanagedAM-{id}") });
    post_directly(&site.east, "apps", job(id, part)).await;

    // An RM accepts the state that a job has. That ends nothing, and is no kill on record.
    let route = &format!("apps/{id}/state");
    until("it runs", async || (site.put(route, json!({ "state": "RUNNING" })).await.status == 200).then_some(())).await;
    assert_ne!(site.east.get(route).await.json()["state"], "KILLED");
    assert_eq!(site.get("/heddle/v1/audit").await.json()["records"], json!([]));

    assert_eq!(site.put(route, json!({ "state": "KILLED" })).await.home(), "west");

    for member in [&site.west, &site.east] {
        let state = async || member.get(&format!("apps/{id}/state")).await.json()["state"].clone();
        until("each part is killed", async || (state().await == "KILLED").then_some(())).await;
    }
}

#[tokio::test]
async fn a_signal_goes_to_the_home_of_its_container() {
    let site = Site::start("[[routes]]\nto = [\"west\"]").await;
    let (id, _) = site.run(json!({})).await;
    site.get(&format!("apps/{id}")).await;
    let container = format!("{}_01_000001", id.replace("application", "container"));

    let answer = site.post(&format!("containers/{container}/signal/OUTPUT_THREAD_DUMP"), "").await;

    assert_eq!((answer.status, answer.home()), (200, "west"), "{answer:?}");
}

#[tokio::test]
async fn a_job_follows_its_reservation_against_the_policy() {
    let site = Site::start(Site::EAST_FIRST).await;
    let offer = site.post("reservation/new-reservation", "").await.json();
    let (recorded, direct) = (offer["reservation-id"].as_str().unwrap(), "reservation_77_0001");
    assert_eq!(site.post(&format!("{WEST}/reservation/submit"), booking(recorded, 2)).await.status, 202);
    post_directly(&site.west, "reservation/submit", booking(direct, 2)).await;

    for id in [recorded, direct] {
        assert_eq!(site.run(json!({ "queue": "plan", "reservation-id": id })).await.1, "west");
        let updated = site.post("reservation/update", booking(id, 3)).await;
        let deleted =
            site.post("reservation/delete", json!({ "reservation-delete-context": { "reservation-id": id } })).await;
        assert_eq!(
            [(updated.status, updated.home()), (deleted.status, deleted.home())],
            [(200, "west"); 2],
            "{updated:?}"
        );
    }

    let unknown = json!({ "reservation-id": "reservation_77_0002" });
    assert_eq!(site.post("reservation/delete", &unknown).await.status, 400);
    site.west.fail("refuse").await;
    site.post("reservation/delete", unknown).await.assert_retriable();
}

#[tokio::test]
async fn a_scheduler_change_needs_a_named_cluster_and_changes_only_that_one() {
    let mutable = ["--set=yarn.scheduler.configuration.store.class=memory"];
    let (east, west) = tokio::join!(Site::member("east", &mutable), Site::member("west", &mutable));
    let site = Site::over(east, west, "").await;
    let entry = "<entry><key>yarn.scheduler.capacity.root.default.state</key><value>STOPPED</value></entry>";
    let change = format!("<sched-conf><global-updates>{entry}</global-updates></sched-conf>");

    let unnamed = site.put("scheduler-conf", &change).await;
    let named = site.put(&format!("{WEST}/scheduler-conf"), &change).await;

    assert!(unnamed.status == 400 && unnamed.body.contains("/clusters/NAME"), "{unnamed:?}");
    assert_eq!(named.status, 200, "{named:?}");
    assert!(site.west.get("scheduler").await.body.contains("STOPPED"));
    assert!(!site.east.get("scheduler").await.body.contains("STOPPED"));
}

#[tokio::test]
async fn labels_and_resources_go_to_each_nodes_own_member() {
    let site = Site::start("").await;
    for member in ["east", "west"] {
        let path = format!("/clusters/{member}/ws/v1/cluster/add-node-labels");
        assert_eq!(site.post(&path, json!({ "nodeLabelInfo": [{ "name": "ssd" }] })).await.status, 200);
    }
    let id_on =
        async |member: &Sim| member.get("nodes").await.json()["nodes"]["node"][0]["id"].as_str().unwrap().to_owned();
    let (east, west) = (id_on(&site.east).await, id_on(&site.west).await);
    let entries = |ids: [&str; 2]| json!({ "nodeToLabels": ids.map(|id| json!({ "nodeId": id, "labels": ["ssd"] })) });
    let labelled = async |member: &Sim| member.get("get-node-to-labels").await.body;

    assert_eq!(site.post("replace-node-to-labels", entries([&east, "stranger:1"])).await.status, 404);
    assert!(!labelled(&site.east).await.contains("ssd"));
    assert_eq!(site.post("replace-node-to-labels", entries([&east, &west])).await.status, 200);
    assert!(labelled(&site.east).await.contains(&east) && !labelled(&site.east).await.contains(&west));
    assert!(labelled(&site.west).await.contains("ssd"));
    assert_eq!(site.post(&format!("nodes/{west}/replace-labels"), "").await.home(), "west");
    assert!(!labelled(&site.west).await.contains("ssd"));

    let size = json!({ "resource": { "memory": 2048, "vCores": 2 }, "overCommitTimeout": -1 });
    let resized = site.post(&format!("nodes/{west}/resource"), size).await;
    assert_eq!((resized.home(), &resized.json()["resourceInfo"]["memory"]), ("west", &json!(2048)));
}

#[tokio::test]
async fn a_bad_write_is_refused_with_its_cause_and_reaches_no_member() {
    let site = Site::start("").await;
    let id = site.new_id().await;
    let cases = [
        ("apps", r#"{"application-id":"#.to_owned(), 400, "malformed JSON"),
        ("apps", "{}".to_owned(), 400, "Could not parse application id"),
        ("apps", format!(r#"{{"application-id":"{id}","application-id":"application_1_1"}}"#), 400, "single value"),
        ("apps", job(&id, json!({ "reservation-id": "x" })).to_string(), 400, "Could not parse reservation id"),
        ("apps", "<!DOCTYPE a [<!ENTITY b \"c\">]><a/>".to_owned(), 400, "document type"),
        ("apps", "[".repeat(100_000), 400, "malformed JSON"),
        ("containers/x/signal/y", String::new(), 400, "no container id"),
        ("metrics", String::new(), 405, "does not take POST"),
    ];
    for (path, body, status, cause) in cases {
        let answer = site.post(path, body).await;
        assert!(answer.status == status && answer.body.contains(cause), "{answer:?}");
    }
    let read = site.get("apps/new-application").await;
    assert_eq!((read.status, read.header("Allow")), (405, "POST"));
    let form = client().post(site.gateway.url("apps")).header("Origin", "http://elsewhere.test");
    assert_eq!(send(form.body(job(&id, json!({})).to_string())).await.status, 403);

    assert_eq!(site.get("apps").await.ids(), [""; 0]);
}

#[tokio::test]
async fn formatting_a_schedulers_store_is_on_record_though_it_is_a_get() {
    let site = Site::start("").await;

    site.get(&format!("{WEST}/scheduler-conf/format")).await;

    let record = &site.get("/heddle/v1/audit").await.json()["records"][0];
    assert_eq!([&record["action"], &record["cluster"]], ["configure", "west"]);
}

#[tokio::test]
async fn a_submit_cannot_show_the_routes_other_tags_or_sizes_than_the_rm() {
    let site = Site::start("").await;
    for (key, value) in [("application-tags", r#"{"tag":["a"]}"#), ("resource", r#"{"memory":1024,"vCores":1}"#)] {
        let id = site.new_id().await;

        let answer = site.post("apps", format!(r#"{{"application-id":"{id}","{key}":{value},"{key}":{value}}}"#)).await;

        assert!(answer.status == 400 && answer.body.contains("must be a single value"), "{answer:?}");
        assert!(site.holders(&id).await.is_empty());
    }
}
