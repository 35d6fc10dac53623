//! A member is added to a federation that is running.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::rpc::{class, connect};
use crate::support::rpc::Proto;
use crate::support::{Process, Sim, Site, cluster, get, job, until};

async fn reload(gateway: &Process) {
    let before = gateway.output().matches("reloaded").count();
    gateway.signal(Signal::SIGHUP);
    until("it has reloaded", async || (gateway.output().matches("reloaded").count() > before).then_some(())).await;
}

async fn replicas(site: &Site) -> Vec<Value> {
    let listed = site.get("/heddle/v1/replicas").await.json();
    listed["replicas"].as_array().unwrap().iter().map(|replica| replica["differs_in"].clone()).collect()
}

#[tokio::test]
async fn a_replica_that_lacks_the_member_treats_it_as_missing_until_it_reloads() {
    let (site, north) = (Site::start("").await, Sim::start("north", 1).await);
    let other = site.replica().await;
    site.write_config("heddle.toml", &cluster("north", &[north.url()]));
    reload(&other).await;
    let id = other.new_id().await;
    let submit = other.write(reqwest::Method::POST, "/clusters/north/ws/v1/cluster/apps", job(&id, json!({})));
    assert_eq!(submit.await.status, 202);

    let (list, metrics) = (site.get("apps").await, site.get("metrics").await);
    let over_rpc = connect(&site.gateway, "alice").await.call("getApplications", Proto::new()).await;

    list.assert_retriable();
    site.get("apps/application_1_0001").await.assert_retriable();
    assert_eq!([list.missing(), metrics.missing()], ["north=not-configured"; 2]);
    assert_eq!((metrics.status, class(over_rpc)), (200, "StandbyException".to_owned()));
    assert_eq!(site.get("/clusters/east/ws/v1/cluster/apps").await.status, 200);
    assert_eq!(replicas(&site).await, [json!([]), json!(["clusters"])]);
    assert!(site.get("/metrics").await.body.contains("heddle_differing_replicas 1"));

    reload(&site.gateway.process).await;

    assert_eq!(site.get("apps").await.ids(), [id]);
    assert_eq!(replicas(&site).await, [json!([]), json!([])]);
}

#[tokio::test]
async fn a_member_that_every_replica_has_dropped_is_not_missing() {
    let north = Sim::start("north", 1).await;
    let site = Site::start(&cluster("north", &[north.url()])).await;
    let other = site.replica().await;
    site.write_config("heddle.toml", "");

    reload(&other).await;
    assert_eq!(get(&other.url("apps")).await.missing(), "north=not-configured");
    reload(&site.gateway.process).await;

    until("the list is whole", async || (get(&other.url("apps")).await.status == 200).then_some(())).await;
}

#[tokio::test]
async fn a_member_can_be_added_drained_and_before_it_is_up() {
    let (mut site, north) = (Site::start("").await, Sim::start("north", 100).await);
    north.fail("refuse").await;
    site.write_config("heddle.toml", &format!("{}intent = 'draining'", cluster("north", &[north.url()])));
    let intent = async |site: &Site| site.get("/heddle/v1/clusters").await.json()["clusters"][2]["intent"].clone();

    reload(&site.gateway.process).await;

    let list = site.get("apps").await;
    assert_eq!((list.status, list.missing()), (200, "north=not-yet-up"));
    assert_eq!(site.get("apps/application_1_0001").await.status, 404);

    north.fail("none").await;
    site.gateway.await_health("north", "up").await;
    assert_eq!((site.get("apps").await.missing(), intent(&site).await), ("", json!("draining")));
    assert_ne!(site.run(json!({})).await.1, "north");

    site.command("cluster resume north").await;
    north.fail("refuse").await;
    site.restart().await;
    assert_eq!(intent(&site).await, "active");
    site.get("apps").await.assert_retriable();
}
