//! Finding the active RM of an HA set, and following it.

use serde_json::json;

use crate::support::{Fault, Gateway, Stub, cluster};

/// Probes at the start and on demand only, so that no test depends on the interval.
const QUIET: &str = "[probe]\ninterval = '1h'\n";

/// Two RMs whose metrics tell them apart.
fn pair() -> [Stub; 2] {
    [1, 2].map(|number| {
        let stub = Stub::start(number);
        stub.answer("metrics", json!({ "clusterMetrics": { "totalNodes": 10 * number } }));
        stub
    })
}

async fn over(rms: &[Stub], config: &str) -> Gateway {
    Gateway::start(&(cluster("ha", &rms.iter().map(Stub::url).collect::<Vec<_>>()) + config)).await
}

async fn nodes(gateway: &Gateway) -> i64 {
    let answer = gateway.get("metrics").await;
    assert_eq!((answer.status, answer.header("Location"), answer.header("Set-Cookie")), (200, "", ""), "{answer:?}");
    answer.json()["clusterMetrics"]["totalNodes"].as_i64().unwrap()
}

#[tokio::test]
async fn one_rm_and_an_ha_pair_work_side_by_side() {
    let (single, rms) = (Stub::start(3), pair());
    rms[1].fail(Fault::Standby).await;

    assert_eq!(nodes(&over(&rms, &cluster("single", &[single.url()])).await).await, 11);
}

#[tokio::test]
async fn the_active_rm_is_found_behind_a_standby_a_closed_port_or_a_frozen_one() {
    for fault in [Fault::Standby, Fault::Refuse, Fault::Hang] {
        let rms = pair();
        rms[0].fail(fault).await;

        assert_eq!(nodes(&over(&rms, "answer_timeout = '1h'").await).await, 20, "{fault:?}");
    }
}

#[tokio::test]
async fn an_rm_whose_info_says_standby_is_not_read() {
    let rms = pair();
    rms[0].set_info(1, "3.4.2", "STANDBY");

    assert_eq!(nodes(&over(&rms, QUIET).await).await, 20);
    assert!(rms[0].requests("metrics").is_empty());
}

#[tokio::test]
async fn the_first_read_after_a_failover_succeeds() {
    for fault in [Fault::Standby, Fault::Refuse, Fault::NoActiveText] {
        let rms = pair();
        rms[1].fail(Fault::Standby).await;
        let gateway = over(&rms, QUIET).await;
        assert_eq!(nodes(&gateway).await, 10);

        rms[0].fail(fault).await;
        rms[1].fail(Fault::None).await;

        assert_eq!(nodes(&gateway).await, 20, "{fault:?}");
    }
}

#[tokio::test]
async fn a_read_that_waits_for_a_frozen_rm_moves_to_its_successor() {
    let rms = pair();
    rms[1].fail(Fault::Standby).await;
    let gateway = over(&rms, "answer_timeout = '1h'\n[probe]\ninterval = '20ms'").await;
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
    let rms = pair();
    rms[0].fail(Fault::Refuse).await;
    rms[1].fail(Fault::NoActive).await;
    let gateway = over(&rms, QUIET).await;

    let answer = gateway.get("metrics").await;

    answer.assert_retriable();
    assert_eq!(answer.missing(), "ha=standby");
    gateway.await_health("ha", "standby").await;
}
