//! Too much work is refused, and whoever causes it starves nobody else.
//!
//! Members have an hour to answer here, so a call that queued for a frozen one would hang its test.

mod heavy_use;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::Method;
use serde_json::json;
use tokio::task::JoinSet;

use crate::rpc::{class, connect, scripted};
use crate::support::fields::RESULT;
use crate::support::fields::cluster_metrics::NUM_NODE_MANAGERS;
use crate::support::fields::get_applications_request::USERS;
use crate::support::rpc::{Proto, read_reply};
use crate::support::rpc_stub::Script;
use crate::support::{Fault, Federation, Gateway, Site, application, get};

/// Reads get 12 of these places, and one user's reads 10.
const FEW_PLACES: &str = "answer_timeout = '1h'\ncalls_in_flight = 16";
/// Reads get 24 of these. 16 may wait for one member, and 14 of one user's.
const FEW_CALLS: &str = "[limits]\nclient_calls = 32";

async fn refusals(gateway: &Gateway, limit: &str) -> usize {
    let metrics = gateway.get("/metrics").await.body;
    let line = metrics.lines().find(|line| line.contains(&format!("{{limit=\"{limit}\"}}")));
    line.map_or(0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
}

#[tokio::test]
async fn a_greedy_user_leaves_places_for_others_over_rest() {
    let federation = Federation::with(FEW_PLACES).await;
    let _cap = federation.gateway.process.cap_growth(40);
    federation.west.fail_at("nodes", Fault::Hang).await;
    let routes: Vec<_> = (0..200).map(|n| format!("nodes?partial=false&user.name=mallory&n={n}")).collect();
    let mut greedy: FuturesUnordered<_> = routes.iter().map(|route| federation.get(route)).collect();

    for _ in 0..190 {
        let refusal = greedy.next().await.unwrap();
        refusal.assert_retriable();
        assert!(refusal.missing().ends_with("west=busy"), "{refusal:?}");
    }

    let other = federation.get("metrics?user.name=alice").await;
    assert_eq!((other.status, other.missing()), (200, ""));
    assert_eq!(federation.west.requests("nodes").len(), 10);
    assert!(refusals(&federation.gateway, "member_calls").await >= 190);
}

#[tokio::test]
async fn a_greedy_user_leaves_places_for_others_over_rpc() {
    let (gateway, _east, west) = scripted(FEW_PLACES).await;
    west.rpc.on("getApplications", Script::Stall(b""));
    west.rpc.on("getClusterMetrics", Script::Reply(Proto::new().put(RESULT, Proto::new().int(NUM_NODE_MANAGERS, 7))));
    let mut greedy = connect(&gateway, "mallory").await;
    for n in 1..=200 {
        greedy.send("getApplications", Proto::new().put(USERS, format!("user{n}"))).await.unwrap();
    }

    for _ in 0..190 {
        assert_eq!(class(read_reply(&mut greedy.stream).await.1), "StandbyException");
    }

    let metrics = connect(&gateway, "alice").await.call("getClusterMetrics", Proto::new()).await;
    assert_eq!(metrics.unwrap().get(RESULT).get(NUM_NODE_MANAGERS).number(), 7);
}

#[tokio::test]
async fn reads_that_wait_for_a_frozen_member_leave_room_for_all_others() {
    let federation = Federation::with(&format!("answer_timeout = '1h'\n{FEW_CALLS}")).await;
    federation.east.hold(&[application(Federation::EAST, 1)]);
    federation.west.fail_at("nodes", Fault::Hang).await;
    let routes: Vec<_> = (0..100).map(|n| format!("/clusters/west/ws/v1/cluster/nodes?user.name=u{n}")).collect();
    let mut crowd: FuturesUnordered<_> = routes.iter().map(|route| federation.get(route)).collect();

    for _ in 0..100 - 16 {
        crowd.next().await.unwrap().assert_retriable();
    }

    assert_eq!(federation.get("apps/application_1000_0001").await.status, 200);
    let total = federation.get("metrics").await;
    assert_eq!((total.status, total.missing()), (200, "west=busy"));
    federation.west.fail(Fault::None).await;
    assert_eq!(crowd.map(|answer| answer.status).collect::<Vec<_>>().await, [200; 16]);
}

/// Submits and kills as `alice`, over REST and RPC. `known` are two running jobs.
async fn write_in_both_protocols(site: &Site, known: [&str; 2]) {
    let (id, _) = site.run(json!({})).await;
    let mut client = connect(&site.gateway, "alice").await;
    let by_rpc = client.new_id().await.unwrap();
    client.submit(Proto::job(&by_rpc, "job", "default")).await.unwrap();
    let killed = site.gateway.process.write(Method::PUT, &format!("apps/{}/state", known[0]), KILL).await;
    assert!([200, 202].contains(&killed.status), "{killed:?}");
    client.call("forceKillApplication", Proto::about(known[1])).await.unwrap();

    assert_eq!([site.holders(&id).await, site.holders(&by_rpc).await], [["east"], ["east"]]);
    for id in known {
        assert_eq!(site.east.get(&format!("apps/{id}/state")).await.json()["state"], "KILLED");
    }
}

const KILL: &str = r#"{"state":"KILLED"}"#;

#[tokio::test]
async fn writes_get_through_while_reads_hold_all_their_places_at_a_member() {
    let site =
        Site::start(&format!("{}[limits]\ncalls_in_flight = 16\n[probe]\ninterval = '1h'", Site::EAST_FIRST)).await;
    // The gateway has never seen these, so a kill must first find their home.
    let known = ["application_1_0001", "application_1_0002"];
    for id in known {
        site.east.submit(id, &[]).await;
    }
    site.east.fail_with(json!({ "fault": "hang", "calls": "reads", "count": 12 })).await;
    let users = (0..100).map(|n| if n % 2 == 0 { format!("alice&n={n}") } else { format!("u{n}") });
    let urls = users.map(|user| site.gateway.url(&format!("/clusters/east/ws/v1/cluster/nodes?user.name={user}")));
    let mut storm: JoinSet<_> = urls.map(|url| async move { get(&url).await }).collect();
    for _ in 0..100 - 12 {
        storm.join_next().await.unwrap().unwrap().assert_retriable();
    }

    write_in_both_protocols(&site, known).await;

    assert_eq!(site.get("metrics").await.missing(), "east=busy");
}

#[tokio::test]
async fn writes_get_through_while_reads_are_refused_at_the_door() {
    let site = Site::start(&format!("{}{FEW_CALLS}\n[probe]\ninterval = '1h'", Site::EAST_FIRST)).await;
    let known = [site.run(json!({})).await.0, site.run(json!({})).await.0];
    let mut storm = JoinSet::new();
    for (name, member) in [("east", &site.east), ("west", &site.west)] {
        member.fail_with(json!({ "fault": "hang", "calls": "reads" })).await;
        for n in 0..13 {
            let url = site.gateway.url(&format!("/clusters/{name}/ws/v1/cluster/nodes?user.name={name}{n}"));
            storm.spawn(async move { get(&url).await });
        }
    }
    for _ in 0..26 - 24 {
        let refusal = storm.join_next().await.unwrap().unwrap();
        refusal.assert_retriable();
        assert!(refusal.body.contains("limits.client_calls"), "{refusal:?}");
    }
    let read = connect(&site.gateway, "alice").await.call("getClusterMetrics", Proto::new()).await;
    assert_eq!((class(read), site.get("/readyz").await.status), ("StandbyException".to_owned(), 200));

    write_in_both_protocols(&site, known.each_ref().map(String::as_str)).await;

    assert_eq!(refusals(&site.gateway, "client_calls").await, 3);
}
