//! What the merged lists of applications and of nodes keep, and what they leave out.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::{Federation, Site, Stub, application, client, job, send, until};

const EAST: i64 = Federation::EAST;
const WEST: i64 = Federation::WEST;

fn started(timestamp: i64, sequence: u32, time: i64) -> Value {
    let mut application = application(timestamp, sequence);
    application["startedTime"] = time.into();
    application
}

fn listing(applications: &[Value]) -> Value {
    json!({ "apps": { "app": applications } })
}

fn node(id: &str, state: &str, minute: i64) -> Value {
    json!({ "id": id, "state": state, "rack": "/r1", "lastHealthUpdate": minute * 60_000 })
}

fn hold_nodes(stub: &Stub, nodes: &[Value]) {
    stub.answer("nodes", json!({ "nodes": { "node": nodes } }));
    for state in ["RUNNING", "UNHEALTHY", "LOST"] {
        let nodes: Vec<_> = nodes.iter().filter(|node| node["state"] == state).collect();
        stub.answer(&format!("nodes?states={state}"), json!({ "nodes": { "node": nodes } }));
    }
    for node in nodes {
        stub.answer(&format!("nodes/{}", node["id"].as_str().unwrap()), json!({ "node": node }));
    }
}

/// The nodes of an RM's route or of Heddle's own, each as its id and state.
async fn nodes(federation: &Federation, route: &str) -> Vec<String> {
    let answer = federation.get(route).await.json();
    let nodes = answer["rows"].as_array().or(answer["nodes"]["node"].as_array()).into_iter().flatten();
    nodes.map(|node| format!("{} {}", node["id"].as_str().unwrap(), node["state"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_limit_keeps_the_newest_of_all_members() {
    let federation = Federation::start().await;
    federation.east.hold(&[started(EAST, 1, 10), started(EAST, 2, 50), started(EAST, 3, 30)]);
    federation.west.hold(&[started(WEST, 1, 20), started(WEST, 2, 30), started(WEST, 3, 60)]);
    // Under a limit, an RM gives any of its applications.
    federation.west.answer("apps?limit=", listing(&[started(WEST, 1, 20)]));

    let ids = ["2000_0003", "1000_0002", "2000_0002"].map(|id| format!("application_{id}"));
    assert_eq!(federation.get("apps?limit=3").await.ids(), ids);
    assert_eq!(federation.get("/clusters/west/ws/v1/cluster/apps?limit=1").await.ids(), ids[..1]);
    let xml = federation.gateway.get_xml("apps?limit=1").await.body;
    assert!(xml.contains(&ids[0]) && xml.matches("<app>").count() == 1, "{xml}");
}

#[tokio::test]
async fn a_member_with_enough_recent_applications_is_not_asked_for_all() {
    let federation = Federation::start().await;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let recent = [started(EAST, 2, now - 2), started(EAST, 3, now - 1)];
    federation.east.hold(&[&[started(EAST, 1, 5)], &recent[..]].concat());
    federation.east.answer("apps?startedTimeBegin=", listing(&recent));

    assert_eq!(federation.get("apps?limit=2").await.ids(), ["application_1000_0003", "application_1000_0002"]);
    assert_eq!(federation.east.requests("apps").len(), 1);
    assert_eq!(federation.get("apps?limit=3").await.ids()[2], "application_1000_0001");
}

#[tokio::test]
async fn a_part_that_is_not_listed_does_not_count_against_a_limit() {
    let federation = Federation::start().await;
    let mut part = started(EAST, 2, i64::MAX);
    (part["name"], part["unmanagedApplication"]) = ("UnmanagedAM-x".into(), true.into());
    federation.east.hold(&[part.clone(), started(EAST, 1, 5)]);
    for query in ["limit", "startedTimeBegin"] {
        federation.east.answer(&format!("apps?{query}="), listing(std::slice::from_ref(&part)));
    }

    assert_eq!(federation.get("apps?limit=1").await.ids(), ["application_1000_0001"]);
}

#[tokio::test]
async fn a_job_of_hadoops_own_unmanaged_launcher_is_listed_read_and_killed() {
    let (site, id) = (Site::start("").await, "application_77_0001");
    let body = job(id, json!({ "unmanaged-AM": true, "application-name": "UnmanagedAM" })).to_string();
    let request = client().post(site.west.control("apps?user.name=alice")).header("Content-Type", "application/json");
    assert_eq!(send(request.body(body)).await.status, 202);

    assert_eq!(site.get("apps").await.ids(), [id]);
    assert_eq!(site.get("/heddle/v1/applications").await.json()["rows"][0]["id"], id);
    let route = &format!("apps/{id}/state");
    assert_eq!(site.put(route, json!({ "state": "KILLED" })).await.home(), "west");
    until("it is killed", async || (site.get(route).await.json()["state"] == "KILLED").then_some(())).await;
}

#[tokio::test]
async fn a_moved_node_is_in_the_state_that_its_new_member_reports_under_any_filter() {
    let federation = Federation::start().await;
    hold_nodes(&federation.east, &[node("a:1", "LOST", 1), node("b:1", "RUNNING", 15), node("c:1", "LOST", 1)]);
    hold_nodes(&federation.west, &[node("a:1", "RUNNING", 20), node("b:1", "UNHEALTHY", 20)]);
    federation.west.refuse("nodes?states=BOGUS", 400, "No enum constant");
    federation.east.refuse("nodes?states=BOGUS", 400, "No enum constant");

    assert_eq!(nodes(&federation, "nodes?states=LOST").await, ["c:1 LOST"]);
    assert_eq!(nodes(&federation, "nodes?states=RUNNING").await, ["a:1 RUNNING"]);
    assert_eq!(nodes(&federation, "nodes?states=unhealthy,Lost").await, ["c:1 LOST", "b:1 UNHEALTHY"]);
    assert_eq!(federation.get("nodes?states=BOGUS").await.status, 400);
    // A busy machine may outlast the wait for the later report.
    until("the node is read from west", async || (federation.get("nodes/b:1").await.home() == "west").then_some(()))
        .await;
}

#[tokio::test]
async fn a_lost_node_is_listed_beside_another_machine_of_its_name() {
    let mut elsewhere = node("a:1", "RUNNING", 20);
    elsewhere["rack"] = "/r2".into();
    let alike = ["b:1", "c:1", "d:1"].map(|id| node(id, "RUNNING", 20));
    for (lost_at, other, on_both) in
        [(1, elsewhere, &[][..]), (21, node("a:1", "RUNNING", 20), &[]), (1, node("a:1", "RUNNING", 20), &alike)]
    {
        let federation = Federation::start().await;
        hold_nodes(&federation.east, &[&[node("a:1", "LOST", lost_at)], on_both].concat());
        hold_nodes(&federation.west, &[&[other], on_both].concat());

        for route in ["nodes", "/heddle/v1/nodes"] {
            let listed = nodes(&federation, route).await;
            assert!(listed[0] == "a:1 LOST" && listed.len() == 2 + 2 * on_both.len(), "{route}: {listed:?}");
        }
    }
}

#[tokio::test]
async fn a_write_goes_to_a_moved_nodes_new_member_and_to_neither_of_two_machines_of_one_name() {
    let federation = Federation::start().await;
    let mut elsewhere = node("b:1", "RUNNING", 20);
    elsewhere["rack"] = "/r2".into();
    hold_nodes(&federation.east, &[node("a:1", "RUNNING", 20), elsewhere]);
    hold_nodes(&federation.west, &[node("a:1", "RUNNING", 15), node("b:1", "RUNNING", 20)]);
    let write = async |id| {
        federation.gateway.process.write(reqwest::Method::POST, &format!("nodes/{id}/replace-labels"), "").await
    };

    assert_eq!(write("a:1").await.home(), "east");
    let refusal = write("b:1").await;
    assert!(refusal.status == 400 && refusal.body.contains("east and west each have a node b:1"), "{refusal:?}");
}
