//! Members whose version number says little of what they can do.

use reqwest::Method;
use serde_json::json;

use crate::support::{Fault, Federation, Stub, application};

pub const VENDOR: &str = "3.1.1.7.1.9.0-1";
const WEST: &str = "/clusters/west/ws/v1/cluster";
const APP: &str = "application_2000_0001";

/// West says that it runs `version`. It has one application, and the queues `one.etl`, `two.etl` and `two.plan`.
async fn federation(version: &str) -> Federation {
    let west = Stub::start(Federation::WEST);
    west.set_info(Federation::WEST, version, "ACTIVE");
    west.hold(&[application(Federation::WEST, 1)]);
    let [etl, plan] = ["etl", "plan"].map(|name| json!({ "queueName": name }));
    let parents = json!([
        { "queueName": "one", "queues": { "queue": [etl] } },
        { "queueName": "two", "queues": { "queue": [etl, plan] } },
    ]);
    let root = json!({ "type": "capacityScheduler", "queueName": "root", "queues": { "queue": parents } });
    west.answer("scheduler", json!({ "scheduler": { "schedulerInfo": root } }));
    let federation = Federation::over(Stub::start(Federation::EAST), west, "").await;
    federation.gateway.await_health("west", "up").await;
    federation
}

#[tokio::test]
async fn a_route_is_unsupported_only_if_the_member_lacks_it() {
    let signal = "containers/container_2000_0001_01_000001/signal/OUTPUT_THREAD_DUMP";
    for version in [VENDOR, "3.4.2"] {
        let federation = federation(version).await;
        for (method, route) in [
            (Method::GET, "scheduler-overview"),
            (Method::GET, "get-rm-node-labels"),
            (Method::GET, "queues/q/access"),
            (Method::GET, "userinfo"),
            (Method::GET, "scheduler-conf/version"),
            (Method::GET, "scheduler/bulk-activities"),
            (Method::POST, "scheduler-conf/validate"),
            (Method::POST, "nodes/n:1/resource"),
            (Method::POST, signal),
        ] {
            let path = format!("{WEST}/{route}");
            let body = if method == Method::POST { "{}" } else { "" };
            let call = async || federation.gateway.process.write(method.clone(), &path, body).await;

            federation.west.answer(route, "{}");
            assert_eq!(call().await.status, 200, "{version} {route}");
            federation.west.lack(route);
            let answer = call().await;
            assert_eq!((answer.status, answer.missing()), (404, "west=unsupported"), "{version} {route}");
        }
    }
}

#[tokio::test]
async fn a_proxy_that_lacks_every_route_is_an_outage() {
    let federation = federation(VENDOR).await;
    federation.west.lack("scheduler-overview");
    federation.west.fail_at("info", Fault::Status(404)).await;
    federation.gateway.await_health("west", "down").await;

    federation.get(&format!("{WEST}/scheduler-overview")).await.assert_retriable();
}

#[tokio::test]
async fn an_applications_activities_are_read_at_the_route_that_its_home_has() {
    let (federation, route) = (federation(VENDOR).await, &format!("scheduler/app-activities/{APP}"));
    let diagnostic = async || federation.get(route).await.json()["appActivities"]["diagnostic"].clone();

    federation.west.answer(route, json!({ "appActivities": { "diagnostic": "by path" } }));
    assert_eq!(diagnostic().await, "by path");
    federation.west.lack(route);
    federation.west.answer(&format!("scheduler/app-activities?appId={APP}"), json!({ "diagnostic": "by query" }));
    assert_eq!(diagnostic().await, "by query");
}

#[tokio::test]
async fn a_document_that_a_member_fails_to_write_as_json_is_read_as_xml() {
    let federation = federation(VENDOR).await;
    let route = &format!("apps/{APP}/appattempts/appattempt_2000_0001_000001");
    federation.west.refuse(route, 503, "MessageBodyWriter not found for media type=application/json");
    federation.west.answer_xml(route, "<appAttempt><host>h</host></appAttempt>");

    assert_eq!(federation.get(route).await.json(), json!({ "host": "h" }));
}

#[tokio::test]
async fn the_name_filter_holds_whatever_version_a_member_claims() {
    assert_eq!(federation("3.4.2").await.get("apps?name=other").await.ids(), [""; 0]);
}

#[tokio::test]
async fn a_short_name_that_two_queues_have_is_for_the_member_to_refuse() {
    let federation = federation(VENDOR).await;
    federation.west.refuse("apps?queue=etl", 400, "Unknown queue: etl");

    assert_eq!(federation.get(&format!("{WEST}/apps?queue=etl")).await.status, 400);
}

#[tokio::test]
async fn a_plan_is_asked_for_by_its_path_and_then_by_its_short_name() {
    let federation = federation(VENDOR).await;
    federation.west.refuse("reservation/list", 400, "is not managed by reservation system");
    for queue in ["root.one.etl", "plan"] {
        federation
            .west
            .answer(&format!("reservation/list?queue={queue}"), json!({ "reservations": { "user": queue } }));
    }
    let list = async |queue| federation.get(&format!("{WEST}/reservation/list?queue={queue}")).await;

    assert_eq!(list("root.one.etl").await.json()["reservations"]["user"], "root.one.etl");
    assert_eq!(list("root.two.plan").await.json()["reservations"]["user"], "plan");
    assert_eq!(list("root.one.plan").await.status, 400);
}

#[tokio::test]
async fn a_reservation_is_sent_as_xml_which_every_release_reads_alike() {
    let federation = federation(VENDOR).await;
    federation.west.answer("reservation/delete", "{}");
    let body = json!({ "reservation-id": "reservation_2000_0001" });

    let answer = federation.gateway.process.write(Method::POST, "reservation/delete", body).await;

    assert_eq!((answer.status, answer.home()), (200, "west"));
    assert!(federation.west.requests("reservation/delete")[0].to_lowercase().contains("content-type: application/xml"));
}
