//! Merged reads and reads of one thing, with every member up.

use serde_json::{Value, json};

use crate::support::{Federation, Stub, application, recording};

const EAST: i64 = Federation::EAST;
const WEST: i64 = Federation::WEST;

fn with(mut application: Value, fields: Value) -> Value {
    application.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    application
}

/// West runs an older or a newer Hadoop.
async fn mixed(version: &str) -> Federation {
    let west = Stub::start(WEST);
    west.set_info(WEST, version, "ACTIVE");
    Federation::over(Stub::start(EAST), west, "").await
}

async fn merged_scheduler(east: &str, west: &str) -> Value {
    let federation = Federation::start().await;
    federation.east.answer("scheduler", east);
    federation.west.answer("scheduler", west);
    federation.get("scheduler").await.json()["scheduler"]["schedulerInfo"].take()
}

/// A Capacity Scheduler of `total` MB, whose one queue is guaranteed `guaranteed` and uses `used`.
fn one_queue(total: i64, guaranteed: i64, used: i64, reported: Value) -> String {
    let partition = |min: i64, reported: &Value| {
        let sizes = json!({ "partitionName": "", "effectiveMinResource": { "memory": min }, "effectiveMaxResource": { "memory": total } });
        json!({ "queueCapacitiesByPartition": [with(sizes, reported.clone())] })
    };
    let usage = json!({ "resourceUsagesByPartition": [{ "partitionName": "", "used": { "memory": used } }] });
    let queue = json!({ "queueName": "q", "capacities": partition(guaranteed, &reported), "resources": usage });
    let whole = json!({ "capacity": 100.0, "absoluteCapacity": 100.0, "usedCapacity": reported["usedCapacity"] });
    let root = json!({
        "type": "capacityScheduler", "queueName": "root", "usedCapacity": reported["usedCapacity"],
        "capacities": partition(total, &whole), "queues": { "queue": [with(queue, reported)] },
    });
    json!({ "scheduler": { "schedulerInfo": root } }).to_string()
}

#[tokio::test]
async fn a_queue_with_sixty_percent_on_each_member_has_sixty_percent() {
    let sixty = json!({ "capacity": 60.0, "absoluteCapacity": 60.0, "usedCapacity": 0.0 });
    let root = merged_scheduler(&one_queue(1000, 600, 0, sixty.clone()), &one_queue(3000, 1800, 0, sixty)).await;

    let [queue] = &root["queues"]["queue"].as_array().unwrap()[..] else { panic!("{root}") };
    assert_eq!((&queue["capacity"], &queue["absoluteCapacity"]), (&json!(60.0), &json!(60.0)));
}

#[tokio::test]
async fn a_member_with_no_nodes_does_not_dilute_the_use_of_another() {
    let reported = |used: Value| json!({ "capacity": 100.0, "absoluteCapacity": 100.0, "usedCapacity": used });
    let root = merged_scheduler(
        &one_queue(0, 0, 0, reported(json!("NaN"))),
        &one_queue(1000, 1000, 500, reported(json!(50.0))),
    )
    .await;

    assert_eq!((&root["usedCapacity"], &root["queues"]["queue"][0]["usedCapacity"]), (&json!(50.0), &json!(50.0)));
}

#[tokio::test]
async fn shares_come_from_effective_resources_where_a_member_uses_weights() {
    let percent = json!({ "capacity": 20.0, "absoluteCapacity": 20.0, "usedCapacity": 0.0, "weight": -1.0 });
    let weighted = json!({ "capacity": 0.0, "absoluteCapacity": 0.0, "usedCapacity": 0.0, "weight": 3.0 });
    let root = merged_scheduler(&one_queue(1000, 200, 0, percent), &one_queue(3000, 1800, 0, weighted)).await;

    assert_eq!(root["queues"]["queue"][0]["capacity"], 50.0);
}

#[tokio::test]
async fn fair_and_capacity_members_give_one_capacity_tree() {
    let root = merged_scheduler(&recording("3.4.2-fair/scheduler.json"), &recording("3.4.2/scheduler.json")).await;

    assert_eq!(root["type"], "capacityScheduler");
    let queues = root["queues"]["queue"].as_array().unwrap();
    let total: f64 = queues.iter().map(|queue| queue["absoluteCapacity"].as_f64().unwrap()).sum();
    assert!((total - 100.0).abs() < 0.01, "{total}");
    let prod = queues.iter().filter(|queue| queue["queueName"] == "prod").collect::<Vec<_>>();
    assert_eq!((prod.len(), &prod[0]["numApplications"]), (1, &json!(7)));
}

#[tokio::test]
async fn a_three_level_fair_tree_loses_no_queue() {
    let tree = |leaf: &str| {
        let level = |name: &str, child: Value| json!({ "queueName": name, "childQueues": { "queue": child } });
        let root = level("root", level("root.a", level("root.a.b", json!({ "queueName": leaf }))));
        json!({ "scheduler": { "schedulerInfo": { "type": "fairScheduler", "rootQueue": root } } }).to_string()
    };
    let info = merged_scheduler(&tree("root.a.b.x"), &tree("root.a.b.y")).await;

    let leaves = &info["rootQueue"]["childQueues"]["queue"][0]["childQueues"]["queue"][0]["childQueues"]["queue"];
    assert_eq!(*leaves, json!([{ "queueName": "root.a.b.x" }, { "queueName": "root.a.b.y" }]));
}

#[tokio::test]
async fn elements_pass_as_the_bytes_that_came() {
    let element = r#"{"id":"application_1000_0001", "new":1.50,"map":{"entry":{"key":"a"},"entry":{"key":"b"}}}"#;
    let federation = Federation::start().await;
    federation.east.answer("apps", format!(r#"{{"apps":{{"app":[{element}]}}}}"#));

    assert_eq!(federation.get("apps").await.body, format!(r#"{{"apps":{{"app":[{element}]}}}}"#));
    let xml = federation.gateway.get_xml("apps").await;
    assert!(
        xml.body
            .ends_with("<new>1.50</new><map><entry><key>a</key></entry><entry><key>b</key></entry></map></app></apps>")
    );
    assert!(xml.header("Content-Type").starts_with("application/xml"));
}

#[tokio::test]
async fn a_lone_element_and_an_array_of_two_give_an_array_of_three() {
    let federation = Federation::start().await;
    federation.east.answer("apps", json!({ "apps": { "app": application(EAST, 1) } }));
    federation.west.hold(&[application(WEST, 1), application(WEST, 2)]);

    assert_eq!(federation.get("apps").await.ids().len(), 3);
}

#[tokio::test]
async fn every_spelling_of_an_empty_list_counts_as_empty() {
    let federation = Federation::start().await;
    let json = [r#"{"apps":null}"#, r#"{"apps":{}}"#, r#"{"apps":""}"#, r#"{"apps":{"app":[]}}"#, "null", "{}"];

    for (media_type, body) in
        json.map(|body| ("application/json", body)).into_iter().chain([("application/xml", "<apps/>")])
    {
        federation.west.answer_with("apps", 200, media_type, body);
        assert_eq!(federation.get("apps").await.body, r#"{"apps":{}}"#, "{body}");
    }
}

#[tokio::test]
async fn an_old_and_a_new_member_keep_unknown_fields_and_the_kinds_of_numbers() {
    let federation = mixed("2.10.2").await;
    federation.east.answer("metrics", r#"{"clusterMetrics":{"totalMB":1,"pendingMB":5,"future":2.50}}"#);
    federation.west.answer("metrics", r#"{"clusterMetrics":{"totalMB":2}}"#);

    assert_eq!(federation.get("metrics").await.body, r#"{"clusterMetrics":{"totalMB":3,"pendingMB":5,"future":2.50}}"#);
}

#[tokio::test]
async fn a_node_that_moved_appears_once_as_its_new_member_reports_it() {
    let federation = Federation::start().await;
    for (stub, state) in [(&federation.east, "LOST"), (&federation.west, "RUNNING")] {
        stub.answer("nodes", json!({ "nodes": { "node": [{ "id": "n:1", "state": state }] } }));
        stub.answer("nodes/n:1", json!({ "node": { "id": "n:1", "state": state } }));
    }

    assert_eq!(federation.get("nodes").await.json()["nodes"]["node"], json!([{ "id": "n:1", "state": "RUNNING" }]));
    assert_eq!(federation.get("nodes/n:1").await.home(), "west");
}

#[tokio::test]
async fn a_queue_filter_finds_every_spelling_of_the_queue() {
    let federation = mixed("3.3.6").await;
    for (stub, timestamp) in [(&federation.east, EAST), (&federation.west, WEST)] {
        stub.answer("scheduler", recording("3.4.2/scheduler.json"));
        let queued =
            |sequence, queue, state| with(application(timestamp, sequence), json!({ "queue": queue, "state": state }));
        stub.hold(&[
            queued(1, "bi", "RUNNING"),
            queued(2, "root.prod.bi", "FINISHED"),
            queued(3, "default", "RUNNING"),
        ]);
    }

    for (filter, count) in [("bi", 4), ("root.prod.bi", 4), ("prod", 2), ("bi&limit=3", 3)] {
        assert_eq!(federation.get(&format!("apps?queue={filter}")).await.ids().len(), count, "{filter}");
    }
}

#[tokio::test]
async fn a_queue_is_unknown_only_if_every_member_says_so() {
    let federation = Federation::start().await;
    federation.east.hold(&[with(application(EAST, 1), json!({ "queue": "root.x" }))]);
    for stub in [&federation.east, &federation.west] {
        stub.answer("scheduler", recording("3.4.2/scheduler.json"));
        stub.refuse("apps?queue=nope", 400, "java.lang.Exception: Unknown queue: nope");
    }
    federation.west.refuse("apps?queue=x", 400, "java.lang.Exception: Unknown queue: x");

    assert_eq!(federation.get("apps?queue=x").await.ids().len(), 1);
    assert_eq!(federation.get("apps?queue=nope").await.status, 400);
}

#[tokio::test]
async fn the_name_filter_works_on_a_member_that_ignores_it() {
    let federation = mixed("2.10.2").await;
    federation.west.hold(&[application(WEST, 1), with(application(WEST, 2), json!({ "name": "wanted" }))]);

    assert_eq!(federation.get("apps?name=wanted&limit=1").await.ids(), ["application_2000_0002"]);
    assert!(!federation.west.requests("apps")[0].contains("limit"));
}

#[tokio::test]
async fn a_route_that_3_5_cannot_write_as_json_is_read_as_xml() {
    let federation = mixed("3.5.0").await;
    let xml = "<rmQueueAclInfo><allowed>true</allowed><user>alice</user></rmQueueAclInfo>";
    federation.west.answer_with("queues/q/access", 200, "application/xml", xml);
    federation.east.refuse("queues/q/access", 403, "no access to queue=q");

    assert_eq!(
        federation.get("queues/q/access?user=alice").await.json(),
        json!({ "allowed": "true", "user": "alice" })
    );
    assert!(federation.west.requests("queues/q/access")[0].contains("application/xml"));
}

#[tokio::test]
async fn a_member_too_old_for_a_route_is_named_and_fails_nothing() {
    let federation = mixed("2.10.2").await;
    federation.west.lack("scheduler-overview");
    federation.east.answer("scheduler-overview", json!({ "schedulerBusy": "1" }));

    let merged = federation.get("scheduler-overview?partial=false").await;
    assert_eq!((merged.status, merged.missing()), (200, "west=unsupported"));
    assert_eq!(federation.get("/clusters/west/ws/v1/cluster/scheduler-overview").await.status, 404);
}

#[tokio::test]
async fn an_application_that_was_submitted_straight_to_a_member_is_found_and_remembered() {
    let federation = Federation::start().await;
    federation.west.hold(&[application(7, 1)]);

    for route in ["apps/application_7_0001", "apps/application_7_0001/", "apps/application_7_0001/state"] {
        let answer = federation.get(route).await;
        assert_eq!((answer.status, answer.home()), (200, "west"), "{route}");
    }
    assert!(federation.east.requests("apps/application_7_0001").len() <= 1);
}

#[tokio::test]
async fn a_part_that_only_borrows_containers_is_never_the_home() {
    let federation = Federation::start().await;
    let part =
        |sequence| with(application(EAST, sequence), json!({ "name": "UnmanagedAM-x", "unmanagedApplication": true }));
    federation.east.hold(&[part(1), part(2)]);
    federation.west.hold(&[application(EAST, 1)]);

    assert_eq!(federation.get("apps/application_1000_0001").await.home(), "west");
    assert_eq!(federation.get("apps/application_1000_0002").await.status, 404);
    assert_eq!(federation.get("apps").await.ids(), ["application_1000_0001"]);
    assert_eq!(federation.get("/clusters/east/ws/v1/cluster/apps").await.ids().len(), 2);
}

#[tokio::test]
async fn a_job_that_runs_twice_is_listed_as_its_known_home_has_it_with_a_warning() {
    let federation = Federation::start().await;
    federation.west.hold(&[with(application(7, 1), json!({ "name": "at home" }))]);
    federation.get("apps/application_7_0001").await;
    federation.east.hold(&[application(7, 1)]);

    assert_eq!(federation.get("apps").await.json()["apps"]["app"][0]["name"], "at home");
    federation.gateway.process.await_output("run on two clusters").await;
}

#[tokio::test]
async fn an_id_that_every_member_lacks_gets_the_rms_own_404() {
    let federation = Federation::start().await;

    let answer = federation.get("apps/application_7_0007").await;

    assert_eq!(
        (answer.status, &answer.json()["RemoteException"]["message"]),
        (404, &json!("the stub has no such thing"))
    );
    assert!(federation.gateway.get_xml("apps/application_7_0007").await.body.contains("<exception>NotFoundException<"));
    assert_eq!(federation.get("apps/nonsense").await.status, 400);
}

#[tokio::test]
async fn a_route_about_one_cluster_needs_its_name() {
    let federation = Federation::start().await;
    federation.west.answer("scheduler-conf", json!({ "property": [{ "name": "a", "value": "1" }] }));

    assert!(federation.get("scheduler-conf").await.body.contains("/clusters/NAME"));
    assert_eq!(federation.get("/clusters/west/ws/v1/cluster/scheduler-conf").await.json()["property"][0]["name"], "a");
    assert_eq!(federation.get("/clusters/west/ws/v1/cluster/info").await.json()["clusterInfo"]["id"], WEST);
    let unknown = federation.get("/clusters/wset/ws/v1/cluster/metrics").await;
    assert!(unknown.status == 404 && unknown.body.contains("the clusters are east, west"));
}

#[tokio::test]
async fn an_applications_page_leads_to_its_home_with_path_and_query() {
    let federation = Federation::start().await;
    federation.west.hold(&[application(WEST, 1)]);

    let answer = federation.get("/proxy/application_2000_0001/x?y=1").await;

    assert_eq!(answer.header("Location"), format!("{}/proxy/application_2000_0001/x?y=1", federation.west.url()));
}
