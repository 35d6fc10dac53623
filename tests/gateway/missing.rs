//! One rule for members that give no answer.

use serde_json::json;

use crate::support::{Fault, Federation, Stub, application, recording, until};

const TOTALS: [&str; 11] = [
    "metrics",
    "scheduler",
    "scheduler-overview",
    "nodes",
    "appstatistics",
    "get-node-labels",
    "get-rm-node-labels",
    "get-node-to-labels",
    "label-mappings",
    "reservation/list?queue=plan",
    "queues/default/access?user=alice",
];
const SHORT_DEADLINE: &str = "answer_timeout = '300ms'\n";
const NO_DEADLINE: &str = "answer_timeout = '1h'\n";

fn furnish(stub: &Stub) {
    TOTALS[2..].iter().for_each(|route| stub.answer(route.split('?').next().unwrap(), "{}"));
    stub.answer("scheduler", recording("merge/capacity-a-scheduler.json"));
}

fn with_parameter(route: &str, parameter: &str) -> String {
    format!("{route}{}{parameter}", if route.contains('?') { '&' } else { '?' })
}

async fn one_rule_holds(fault: Fault, reason: &str) {
    let slow = matches!(fault, Fault::Hang | Fault::Trickle);
    let federation = Federation::with(if slow { SHORT_DEADLINE } else { "" }).await;
    furnish(&federation.east);
    federation.east.hold(&[application(Federation::EAST, 1)]);
    federation.west.fail(fault).await;
    let missing = format!("west={reason}");

    for route in TOTALS {
        let answer = federation.get(route).await;
        assert_eq!((answer.status, answer.missing()), (200, &*missing), "{route}");
        federation.get(&with_parameter(route, "partial=false")).await.assert_retriable();
    }
    for route in ["apps", "apps/application_7_0007", "nodes/unknown:1", "reservation/list?queue=plan&reservation-id=r"]
    {
        let answer = federation.get(route).await;
        answer.assert_retriable();
        assert_eq!(answer.missing(), missing, "{route}");
    }
    let partial = federation.get("apps?partial=true").await;
    assert_eq!((partial.ids(), partial.missing()), (vec!["application_1000_0001".to_owned()], &*missing));

    federation.west.fail(Fault::None).await;
    until("west counts again", async || {
        (federation.get("metrics").await.json()["clusterMetrics"]["totalNodes"] == 2).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_member_that_refuses_connections_is_missing() {
    one_rule_holds(Fault::Refuse, "unreachable").await;
}

#[tokio::test]
async fn a_member_that_hangs_is_missing() {
    one_rule_holds(Fault::Hang, "timeout").await;
}

#[tokio::test]
async fn a_member_that_trickles_is_missing() {
    one_rule_holds(Fault::Trickle, "timeout").await;
}

#[tokio::test]
async fn a_member_that_answers_a_server_error_is_missing() {
    one_rule_holds(Fault::Status(500), "error").await;
    one_rule_holds(Fault::Status(503), "error").await;
}

#[tokio::test]
async fn a_member_that_sends_garbage_is_missing() {
    one_rule_holds(Fault::Garbage, "invalid").await;
}

#[tokio::test]
async fn a_member_that_cuts_its_body_is_missing() {
    one_rule_holds(Fault::Cut, "unreachable").await;
}

#[tokio::test]
async fn a_member_with_no_active_rm_is_missing_and_its_text_is_never_data() {
    one_rule_holds(Fault::NoActive, "standby").await;
    one_rule_holds(Fault::NoActiveText, "standby").await;
}

#[tokio::test]
async fn with_every_member_down_no_read_succeeds() {
    let federation = Federation::start().await;
    federation.east.fail(Fault::Refuse).await;
    federation.west.fail(Fault::Refuse).await;

    for route in TOTALS.into_iter().chain(["apps?partial=true", "/heddle/v1/queue-acls"]) {
        let answer = federation.get(route).await;
        answer.assert_retriable();
        assert_eq!(answer.missing(), "east=unreachable, west=unreachable", "{route}");
    }
}

#[tokio::test]
async fn a_frozen_member_holds_up_nothing_that_does_not_need_it() {
    let federation = Federation::with(NO_DEADLINE).await;
    // The last has west's timestamp, so west is asked first.
    federation.east.hold(&[application(Federation::EAST, 1), application(7, 1), application(Federation::WEST, 1)]);
    federation.east.answer("nodes/n:1", json!({ "node": { "id": "n:1", "state": "RUNNING" } }));
    federation.west.fail(Fault::Hang).await;

    for route in
        ["apps/application_1000_0001", "apps/application_7_0001/state", "apps/application_2000_0001", "nodes/n:1"]
    {
        let answer = federation.get(route).await;
        assert_eq!((answer.status, answer.home()), (200, "east"), "{route}");
    }
    for route in
        ["/cluster", "/ws/v1/cluster", "info", "userinfo", "/clusters/east/ws/v1/cluster/apps", "/healthz", "/readyz"]
    {
        assert_eq!(federation.get(route).await.status, 200, "{route}");
    }
}

#[tokio::test]
async fn the_gateway_starts_while_a_member_is_down() {
    let west = Stub::start(Federation::WEST);
    west.fail(Fault::Refuse).await;
    let federation = Federation::over(Stub::start(Federation::EAST), west, "").await;

    federation.gateway.await_health("west", "down").await;
    federation.gateway.await_health("east", "up").await;
    federation.west.fail(Fault::None).await;

    assert_eq!(federation.get("metrics").await.json()["clusterMetrics"]["totalNodes"], 2);
}

#[tokio::test]
async fn the_config_sets_which_answers_may_be_partial() {
    let federation = Federation::with("[reads]\npartial_totals = false\npartial_applications = true").await;
    federation.west.fail(Fault::Refuse).await;

    federation.get("metrics").await.assert_retriable();
    assert_eq!(federation.get("metrics?partial=true").await.status, 200);
    assert_eq!(federation.get("apps").await.status, 200);
    assert_eq!(federation.get("apps?partial=perhaps").await.status, 400);
}

#[tokio::test]
async fn a_refusal_passes_unchanged_and_harms_no_members_health() {
    let federation = Federation::start().await;
    federation.east.refuse("apps?states=BOGUS", 400, "Invalid application-state BOGUS");

    for _ in 0..20 {
        let answer = federation.get("apps?states=BOGUS").await;
        assert_eq!(answer.status, 400);
        assert_eq!(answer.json()["RemoteException"]["message"], "Invalid application-state BOGUS");
    }
    let next = federation.get("apps").await;
    assert_eq!((next.status, next.missing()), (200, ""));
}

#[tokio::test]
async fn a_proxys_404_is_not_taken_for_an_rms() {
    let federation = Federation::start().await;
    federation.west.answer_with("apps/application_7_0007", 404, "text/html", "<h1>No such backend</h1>");

    federation.get("apps/application_7_0007").await.assert_retriable();
}

#[tokio::test]
async fn another_document_is_not_taken_for_an_empty_list() {
    let federation = Federation::start().await;
    federation.west.answer("apps", json!({ "message": "maintenance" }));

    assert_eq!(federation.get("apps").await.missing(), "west=invalid");
}

#[tokio::test]
async fn an_answer_over_the_limit_is_refused() {
    let federation = Federation::with("[limits]\nanswer_mb = 1").await;
    let padded = |length: usize| r#"{"nodes":{}}"#.to_owned() + &" ".repeat(length - 12);
    federation.east.answer("nodes", padded(1 << 20));
    federation.west.answer("nodes", padded((1 << 20) + 1));

    assert_eq!(federation.get("nodes").await.missing(), "west=invalid");
}

#[tokio::test]
async fn calls_beyond_a_members_cap_are_refused() {
    let federation = Federation::with(&format!("{NO_DEADLINE}calls_in_flight = 2")).await;
    federation.west.fail_at("nodes", Fault::Hang).await;

    let (held, refused) = tokio::join!(federation.get("nodes"), async {
        federation.west.await_requests("nodes", 1).await;
        let refused = federation.get("metrics").await;
        federation.west.fail(Fault::None).await;
        refused
    });

    assert_eq!((held.missing(), refused.missing()), ("", "west=busy"));
}

#[tokio::test]
async fn without_an_rpc_address_only_what_needs_rpc_fails() {
    let federation = Federation::start().await;

    assert_eq!(federation.get("/heddle/v1/resource-types").await.missing(), "east=no-rpc, west=no-rpc");
    assert_eq!(federation.get("metrics").await.missing(), "");
}
