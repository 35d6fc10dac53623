//! Finding the active RM of an HA set, and following it.

use serde_json::json;

use crate::support::{Fault, Gateway, Sim, Stub, cluster};

/// Probes at the start and on demand only, so that no test depends on the interval.
const QUIET: &str = "[probe]\ninterval = '1h'\n";

/// Two RMs whose metrics tell them apart.
async fn pair() -> [Sim; 2] {
    tokio::join!(Sim::start("ha", 10), Sim::start("ha", 20)).into()
}

/// The same, for what no working RM does on demand.
fn stubs() -> [Stub; 2] {
    [1, 2].map(|number| {
        let stub = Stub::start(number);
        stub.answer("metrics", json!({ "clusterMetrics": { "totalNodes": 10 * number } }));
        stub
    })
}

async fn over(urls: [String; 2], config: &str) -> Gateway {
    Gateway::start(&(cluster("ha", &urls) + config)).await
}

async fn nodes(gateway: &Gateway) -> i64 {
    let answer = gateway.get("metrics").await;
    assert_eq!((answer.status, answer.header("Location"), answer.header("Set-Cookie")), (200, "", ""), "{answer:?}");
    answer.json()["clusterMetrics"]["totalNodes"].as_i64().unwrap()
}

#[tokio::test]
async fn one_rm_and_an_ha_pair_work_side_by_side() {
    let (single, rms) = tokio::join!(Sim::start("single", 1), pair());
    rms[1].fail_with(json!({ "fault": "standby", "active": rms[0].url() })).await;

    let gateway = over(rms.each_ref().map(Sim::url), &cluster("single", &[single.url()])).await;

    assert_eq!(nodes(&gateway).await, 11);
}

#[tokio::test]
async fn the_active_rm_is_found_behind_a_standby_a_closed_port_or_a_frozen_one() {
    for fault in ["standby", "refuse", "hang"] {
        let rms = pair().await;
        rms[0].fail(fault).await;

        assert_eq!(nodes(&over(rms.each_ref().map(Sim::url), "answer_timeout = '1h'").await).await, 20, "{fault}");
    }
}

#[tokio::test]
async fn an_rm_whose_info_says_standby_is_not_read() {
    let rms = stubs();
    rms[0].set_info(1, "3.4.2", "STANDBY");

    assert_eq!(nodes(&over(rms.each_ref().map(Stub::url), QUIET).await).await, 20);
    assert!(rms[0].requests("metrics").is_empty());
}

#[tokio::test]
async fn the_first_read_after_a_failover_succeeds() {
    for fault in [Fault::Standby, Fault::Refuse, Fault::NoActiveText] {
        let rms = stubs();
        rms[1].fail(Fault::Standby).await;
        let gateway = over(rms.each_ref().map(Stub::url), QUIET).await;
        assert_eq!(nodes(&gateway).await, 10);

        rms[0].fail(fault).await;
        rms[1].fail(Fault::None).await;

        assert_eq!(nodes(&gateway).await, 20, "{fault:?}");
    }
}

#[tokio::test]
async fn a_read_that_waits_for_a_frozen_rm_moves_to_its_successor() {
    let rms = stubs();
    rms[1].fail(Fault::Standby).await;
    let gateway = over(rms.each_ref().map(Stub::url), "answer_timeout = '1h'\n[probe]\ninterval = '20ms'").await;
    gateway.await_health("ha", "up").await;
    rms[0].fail(Fault::Hang).await;

    let (nodes, ()) = tokio::join!(nodes(&gateway), async {
        rms[0].await_requests("metrics", 1).await;
        rms[1].fail(Fault::None).await;
    });

    assert_eq!(nodes, 20);
}

#[tokio::test]
async fn a_pair_with_no_active_rm_is_reported_as_standby() {
    let rms = pair().await;
    rms[0].fail("refuse").await;
    rms[1].fail("standby").await;
    let gateway = over(rms.each_ref().map(Sim::url), QUIET).await;

    let answer = gateway.get("metrics").await;

    answer.assert_retriable();
    assert_eq!(answer.missing(), "ha=standby");
    gateway.await_health("ha", "standby").await;
}
