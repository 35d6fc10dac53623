//! A job goes where it is known to run, and is refused only where it is known not to.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{homes, queue_of, with_both, with_west};
use crate::support::{Fault, Federation, Gateway, Site, Stub, cluster, job};

const NO_DEFAULT: &[&str] = &["root.queues=other,prod,plan", "root.other.capacity=40"];
const WITH_ML: &[&str] = &["root.prod.queues=etl,ml", "root.prod.ml.capacity=0"];

/// A Capacity Scheduler whose root has these parents, each with one leaf.
fn set_queues(stub: &Stub, parents: &[(&str, &str, &str)]) {
    let parents = parents.iter().map(|(name, leaf, creation)| {
        json!({ "queueName": name, "autoCreationEligibility": creation, "queues": { "queue": [{ "queueName": leaf }] } })
    });
    let root = json!({ "type": "capacityScheduler", "queues": { "queue": parents.collect::<Vec<_>>() } });
    stub.answer("scheduler", json!({ "scheduler": { "schedulerInfo": root } }));
}

async fn explained(federation: &Federation, query: &str) -> String {
    let decision = federation.get(&format!("/heddle/v1/routes/explain?{query}")).await.json();
    format!("{} {}", decision["cluster"].as_str().unwrap(), decision["queue"].as_str().unwrap())
}

#[tokio::test]
async fn a_job_for_default_goes_to_the_member_that_has_it() {
    let site = with_both(NO_DEFAULT, &[], "").await;

    assert_eq!(homes(&site, 6, json!({})).await, ["west"; 6]);
}

#[tokio::test]
async fn a_parent_that_creates_queues_does_not_attract_every_short_name() {
    let (east, west) = (Stub::start(Federation::EAST), Stub::start(Federation::WEST));
    set_queues(&east, &[("users", "bob", "flexible")]);
    set_queues(&west, &[("prod", "etl", "off")]);
    let federation = Federation::over(east, west, &format!("answer_timeout = \"50s\"\n{}", Site::EAST_FIRST)).await;

    assert_eq!(explained(&federation, "queue=etl").await, "west etl");
    assert_eq!(explained(&federation, "queue=root.users.alice").await, "east root.users.alice");
}

#[tokio::test]
async fn a_member_that_has_not_answered_gets_no_job_that_another_is_known_to_take() {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", WITH_ML));
    let silent = Stub::start(Federation::EAST);
    silent.fail_at("scheduler", Fault::Hang).await;
    let members = [cluster("east", &[silent.url()]), cluster("west", &[west.url()])];
    let config = format!("{}{}answer_timeout = \"50s\"\n{}", members[0], members[1], Site::EAST_FIRST);
    let site = Site { gateway: Gateway::start(&config).await, east, west };

    assert_eq!(homes(&site, 3, json!({ "queue": "ml" })).await, ["west"; 3]);
}

#[tokio::test]
async fn members_are_learned_at_the_start_and_stay_known_over_a_reload() {
    let (east, west) = (Stub::start(Federation::EAST), Stub::start(Federation::WEST));
    set_queues(&east, &[("prod", "etl", "off")]);
    set_queues(&west, &[("prod", "ml", "off")]);
    let federation = Federation::over(east, west, Site::EAST_FIRST).await;
    federation.west.await_requests("scheduler", 1).await;
    crate::support::until("both are known", async || {
        (explained(&federation, "queue=ml").await == "west ml").then_some(())
    })
    .await;
    for stub in [&federation.east, &federation.west] {
        stub.fail_at("scheduler", Fault::Hang).await;
    }

    let path = federation.gateway.folder.path().join("heddle.toml");
    std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "[limits]\nanswer_timeout = \"9s\"\n").unwrap();
    federation.gateway.process.signal(Signal::SIGHUP);
    federation.gateway.process.await_output("reloaded the config").await;

    assert_eq!(explained(&federation, "queue=ml").await, "west ml");
}

#[tokio::test]
async fn a_job_whose_queue_a_mapping_rule_overrides_runs() {
    let mapping = ["queue-mappings=u:alice:etl", "queue-mappings-override.enable=true"];
    let site = with_west(&mapping, Site::EAST_FIRST).await;
    let legacy = json!({ "queue": "legacy" });

    // No RM tells its rules, so the first try finds out that east has none for alice.
    let id = site.new_id().await;
    for fields in [legacy.clone(), json!({ "queue": "etl" })] {
        let refused = site.submit(&id, fields).await;
        assert!(refused.status == 400 && refused.body.contains("take a new id"), "{refused:?}");
    }
    let (id, home) = site.run(legacy.clone()).await;
    assert_eq!((home.as_str(), queue_of(&site, &id).await), ("west", json!("root.prod.etl")));

    let named = site.post("/clusters/west/ws/v1/cluster/apps", job(&site.new_id().await, legacy)).await;
    assert_eq!(named.status, 202, "{named:?}");
}

#[tokio::test]
async fn while_a_member_drains_only_a_job_that_it_would_take_waits_for_it() {
    let site = with_west(WITH_ML, "").await;
    site.run(json!({})).await;
    assert_eq!(site.command("cluster drain west").await.0, 0);

    let mistyped = site.submit(&site.new_id().await, json!({ "queue": "mk" })).await;
    let waiting = site.submit(&site.new_id().await, json!({ "queue": "ml" })).await;

    assert!(mistyped.status == 400 && mistyped.body.contains("east: it has no queue mk"), "{mistyped:?}");
    waiting.assert_retriable();
}

#[tokio::test]
async fn a_submit_does_not_wait_for_a_member_that_its_route_excludes() {
    let (east, west) = tokio::join!(Site::member("east", &[]), Site::member("west", &[]));
    let members = [cluster("east", &[east.url()]), cluster("west", &[west.url()])].concat();
    // A fifth of this is longer than any test waits.
    let config = format!("{members}[limits]\nanswer_timeout = \"10m\"\n[[routes]]\nto = [\"east\"]");
    let site = Site { gateway: Gateway::start(&config).await, east, west };
    site.gateway.await_health("west", "up").await;
    site.west.fail("hang").await;

    assert_eq!(site.run(json!({})).await.1, "east");
}

#[tokio::test]
async fn the_largest_container_on_offer_is_granted_wherever_the_users_job_may_go() {
    let route = "[[routes]]\nwhen = { user = \"bob\" }\nto = [\"west\"]";
    let site = with_west(&["--set=yarn.scheduler.maximum-allocation-mb=16384"], route).await;
    let offer = async |path: &str| site.post(path, "").await.json()["maximum-resource-capability"]["memory"].clone();

    assert_eq!(offer("apps/new-application?user.name=alice").await, 8192);
    assert_eq!(offer("apps/new-application?user.name=bob").await, 16384);
    assert_eq!(offer("/clusters/west/ws/v1/cluster/apps/new-application").await, 16384);
}

#[tokio::test]
async fn a_vendors_build_under_an_old_version_number_gets_a_queues_whole_path() {
    let (east, west) = (Stub::start(Federation::EAST), Stub::start(Federation::WEST));
    east.set_info(Federation::EAST, "3.1.1.7.1.9.0-1", "ACTIVE");
    west.set_info(Federation::WEST, "2.10.2", "ACTIVE");
    set_queues(&east, &[("one", "etl", "off"), ("two", "etl", "off")]);
    set_queues(&west, &[("three", "etl", "off")]);
    let federation = Federation::over(east, west, "").await;

    assert_eq!(explained(&federation, "queue=root.one.etl").await, "east root.one.etl");
    assert_eq!(explained(&federation, "queue=root.three.etl").await, "west etl");
}

#[tokio::test]
async fn replay_knows_that_a_submit_named_its_cluster() {
    let site = Site::start(Site::EAST_FIRST).await;
    let pinned = site.post("/clusters/west/ws/v1/cluster/apps", job(&site.new_id().await, json!({}))).await;
    assert_eq!(pinned.status, 202);
    site.write_config("east.toml", "[[routes]]\nto = [\"east\"]");

    let (same, east_only) =
        (site.command("route replay heddle.toml").await.1, site.command("route replay east.toml").await.1);

    assert!(same.ends_with("0 of 1 placements would change\n"), "{same}");
    assert!(east_only.contains("be refused: This job may not run on the cluster west"), "{east_only}");
}

#[tokio::test]
async fn a_disabled_member_that_was_never_read_holds_up_no_job() {
    let mut site = with_both(&["queue-mappings=u:alice:etl", "queue-mappings-override.enable=true"], &[], "").await;
    assert_eq!(site.command("cluster disable west").await.0, 0);

    site.restart().await;

    assert_eq!(site.run(json!({ "queue": "legacy" })).await.1, "east");
}

#[tokio::test]
async fn a_smaller_member_that_comes_up_after_the_offer_does_not_get_that_job() {
    let site = with_both(&["--set=yarn.scheduler.maximum-allocation-mb=2048"], &[], Site::EAST_FIRST).await;
    assert_eq!(site.command("cluster drain east").await.0, 0);
    let id = site.new_id().await;

    assert_eq!(site.command("cluster resume east").await.0, 0);

    assert_eq!(site.submit(&id, json!({})).await.home(), "west");
    assert_eq!(site.run(json!({})).await.1, "east");
}
