//! Members that are up, but fail submits or refuse the caller.

use serde_json::{Value, json};

use super::{homes, with_both};
use crate::support::{Fault, Federation, Gateway, Site, cluster, job, until};

const ADMITS_HUE: &[&str] = &["--set=hadoop.proxyuser.hue.users=*"];
const AS_HUE: &str = "?user.name=hue&doAs=alice";

async fn east(site: &Site) -> Value {
    site.get("/heddle/v1/clusters").await.json()["clusters"][0].clone()
}

#[tokio::test]
async fn a_member_that_fails_submits_is_taken_out_shown_so_and_taken_back() {
    let site = Site::start(Site::EAST_FIRST).await;
    assert_eq!(site.run(json!({})).await.1, "east");
    site.east.fail_with(json!({ "fault": "error", "calls": "writes" })).await;

    for _ in 0..3 {
        assert_eq!(site.submit(&site.new_id().await, json!({})).await.status, 500);
    }

    assert_eq!(homes(&site, 5, json!({})).await, ["west"; 5]);
    let status = east(&site).await;
    assert_eq!((&status["health"], &status["submit_error"]), (&json!("degraded"), &json!("A simulated fault")));
    assert!(site.get("/metrics").await.body.contains("heddle_member_degraded{member=\"east\"} 1"));
    site.gateway.process.await_output("cluster fails submits").await;

    // The gateway tries it with a write of its own, and not with a user's job.
    site.east.await_hits(4).await;
    assert_eq!(site.run(json!({})).await.1, "west");
    site.east.fail("none").await;
    site.gateway.await_health("east", "up").await;
    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn a_member_that_stalls_a_submit_gets_no_more_while_that_waits() {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", &[]));
    let members = [cluster("east", &[east.url()]), cluster("west", &[west.url()])].concat();
    let config = format!("{members}[limits]\nanswer_timeout = \"20s\"\n{}", Site::EAST_FIRST);
    let site = Site { gateway: Gateway::start(&config).await, east, west };
    site.run(json!({})).await;
    site.east.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;
    let id = site.new_id().await;

    let others = async {
        let explain = async || site.get("/heddle/v1/routes/explain?queue=default").await.json()["cluster"].clone();
        until("east is avoided", async || (explain().await == "west").then_some(())).await;
        let others = homes(&site, 3, json!({})).await;
        site.east.fail("none").await;
        others
    };
    let (stalled, others) = tokio::join!(site.submit(&id, json!({})), others);

    assert_eq!((stalled.status, stalled.home(), others), (202, "east", vec!["west".to_owned(); 3]));
    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn a_member_that_refuses_the_caller_gets_no_job_and_is_missing_from_merges() {
    let site = with_both(&[], ADMITS_HUE, Site::EAST_FIRST).await;

    let submitted = site.post(&format!("apps{AS_HUE}"), job(&site.new_id().await, json!({}))).await;

    assert_eq!((submitted.status, submitted.home()), (202, "west"));
    for route in ["metrics", "apps", "nodes", "scheduler", "/heddle/v1/applications"] {
        let answer = site.get(&format!("{route}{AS_HUE}")).await;
        assert_eq!((answer.status, answer.missing()), (200, "east=denied"), "{route}: {answer:?}");
    }
    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn a_submit_that_a_member_refuses_for_its_caller_moves_on() {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", ADMITS_HUE));
    // With its RPC port closed, east cannot be asked for the caller's rights beforehand.
    let east_table = cluster("east", &[east.url()]) + "rpc = [\"127.0.0.1:1\"]\n";
    let limits = "[limits]\nanswer_timeout = \"50s\"\n";
    let config = format!("{east_table}{}{limits}{}", cluster("west", &[west.url()]), Site::EAST_FIRST);
    let site = Site { gateway: Gateway::start(&config).await, east, west };
    let id = site.new_id().await;

    let submitted = site.post(&format!("apps{AS_HUE}"), job(&id, json!({}))).await;

    assert_eq!((submitted.status, site.holders(&id).await), (202, vec!["west"]));
}

#[tokio::test]
async fn a_caller_whom_all_refuse_gets_an_rms_own_refusal() {
    let site = Site::start("").await;

    let submitted = site.post(&format!("apps{AS_HUE}"), job(&site.new_id().await, json!({}))).await;

    for answer in [submitted, site.get(&format!("metrics{AS_HUE}")).await] {
        assert!(answer.status == 403 && answer.body.contains("not allowed to impersonate"), "{answer:?}");
    }
}

#[tokio::test]
async fn a_member_that_refuses_everyone_fails_a_list_of_applications() {
    let federation = Federation::start().await;
    federation.west.fail(Fault::Status(401)).await;
    federation.gateway.await_health("west", "down").await;

    let listed = federation.get("apps").await;

    listed.assert_retriable();
    assert_eq!(listed.missing(), "west=error");
}
