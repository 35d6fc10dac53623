use serde_json::json;

use super::JOB;
use crate::support::{Gateway, Sim, client, cluster, get, send, until};

fn submit(sim: &Sim, id: &str) -> reqwest::RequestBuilder {
    Sim::submission(&sim.process.url("apps"), id, &[])
}

#[tokio::test]
async fn a_hung_submit_runs_after_the_thaw_though_its_client_has_left() {
    let sim = Sim::start("east", 1).await;
    sim.fail("hang").await;

    tokio::select! {
        answer = submit(&sim, JOB).send() => panic!("{answer:?}"),
        () = sim.await_hits(1) => {}
    }
    assert_eq!(sim.applications().await, [""; 0]);
    sim.fail("none").await;

    until("the job is there", async || (sim.applications().await == [JOB]).then_some(())).await;
}

#[tokio::test]
async fn a_hung_submit_dies_with_the_process() {
    let sim = Sim::start("east", 1).await;
    sim.fail("hang").await;

    let (answer, ()) = tokio::join!(submit(&sim, JOB).send(), async {
        sim.await_hits(1).await;
        sim.fail("refuse").await;
    });
    assert!(answer.is_err() && client().get(sim.url()).send().await.unwrap_err().is_connect());
    sim.fail("none").await;

    assert_eq!(get(&sim.process.url("apps")).await.ids(), [""; 0]);
}

#[tokio::test]
async fn a_lost_reply_hits_only_the_calls_that_it_names() {
    let sim = Sim::start("east", 1).await;
    sim.fail_with(json!({ "fault": "lose-reply", "calls": "writes", "count": 1 })).await;

    assert_eq!(send(client().post(sim.process.url("apps/new-application"))).await.status, 200);
    assert!(submit(&sim, JOB).send().await.is_err());
    assert_eq!(sim.applications().await, [JOB]);
    assert_eq!(send(submit(&sim, JOB)).await.status, 202);
}

#[tokio::test]
async fn an_error_does_not_run_the_call() {
    let sim = Sim::start("east", 1).await;
    sim.fail("error").await;

    assert_eq!(send(submit(&sim, JOB)).await.status, 500);
    assert_eq!(sim.applications().await, [""; 0]);
}

#[tokio::test]
async fn a_slow_call_runs_after_its_delay_or_when_the_fault_is_lifted() {
    let sim = Sim::start("east", 1).await;
    sim.fail_with(json!({ "fault": "slow", "delay": "10ms" })).await;
    assert_eq!(get(&sim.process.url("info")).await.status, 200);
    sim.fail_with(json!({ "fault": "slow", "delay": "1h" })).await;

    let (answer, held) = tokio::join!(send(submit(&sim, JOB)), async {
        sim.await_hits(1).await;
        let held = sim.applications().await;
        sim.fail("none").await;
        held
    });

    assert_eq!((answer.status, held.len()), (202, 0));
}

#[tokio::test]
async fn a_standby_answers_only_for_itself() {
    let sim = Sim::start("east", 1).await;
    sim.fail_with(json!({ "fault": "standby", "active": "http://active.invalid:1/" })).await;

    let redirect = send(submit(&sim, JOB)).await;

    assert_eq!(
        (redirect.status, redirect.header("Location")),
        (307, "http://active.invalid:1/ws/v1/cluster/apps?user.name=alice")
    );
    assert_eq!(get(&sim.process.url("info")).await.json()["clusterInfo"]["haState"], "STANDBY");
    assert!(tokio::net::TcpStream::connect(sim.process.address("rpc")).await.is_err());
    assert_eq!(sim.applications().await, [""; 0]);
}

#[tokio::test]
async fn a_fault_that_makes_no_sense_is_refused() {
    let sim = Sim::start("east", 1).await;
    for (fault, cause) in [
        (json!({ "fault": "hnag" }), "expected one of"),
        (json!({ "fault": "slow" }), "slow needs a delay"),
        (json!({ "fault": "refuse", "count": 1 }), "neither count nor calls"),
        (json!({ "fault": "hang", "for": "1s" }), "unknown field"),
    ] {
        let answer = send(client().put(sim.control("/sim/fault")).body(fault.to_string())).await;
        assert!(answer.status == 400 && answer.body.contains(cause), "{answer:?}");
    }
    assert_eq!(send(client().put(sim.process.url("/sim/fault"))).await.status, 404);
}

#[tokio::test]
async fn a_gateway_names_each_fault_over_rest_and_rpc() {
    let (east, west) = tokio::join!(Sim::start("east", 1), Sim::start("west", 1));
    let members = cluster("east", &[east.url()]) + &cluster("west", &[west.url()]);
    let gateway = Gateway::start(&members).await;

    for (fault, reason) in [("refuse", "unreachable"), ("lose-reply", "unreachable"), ("standby", "standby")] {
        for route in ["metrics", "/heddle/v1/resource-types"] {
            west.fail("none").await;
            until("west answers", async || gateway.get(route).await.missing().is_empty().then_some(())).await;
            west.fail(fault).await;

            let answer = gateway.get(route).await;

            // A standby's RPC port is closed, which looks like any other outage.
            let expected = [format!("west={reason}"), "west=unreachable".to_owned()];
            let allowed = &expected[..if route == "metrics" { 1 } else { 2 }];
            assert!(answer.status == 200 && allowed.iter().any(|text| text == answer.missing()), "{fault}: {answer:?}");
        }
    }
}
