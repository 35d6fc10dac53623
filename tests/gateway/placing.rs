//! Routes, policies and eligibility, from the config file to the member.

mod certainty;
mod refusals;
mod room;

use futures::future::join_all;
use serde_json::{Value, json};

use crate::support::{Site, heddle, job};

async fn queue_of(site: &Site, id: &str) -> Value {
    site.get(&format!("apps/{id}/queue")).await.json()["queue"].clone()
}

async fn with_west(settings: &[&str], config: &str) -> Site {
    with_both(&[], settings, config).await
}

async fn with_both(east: &[&str], west: &[&str], config: &str) -> Site {
    let (east, west) = tokio::join!(Site::member("east", east), Site::member("west", west));
    Site::over(east, west, config).await
}

/// Of `count` jobs, one after another.
async fn homes(site: &Site, count: usize, fields: Value) -> Vec<String> {
    let mut homes = Vec::new();
    for _ in 0..count {
        homes.push(site.run(fields.clone()).await.1);
    }
    homes
}

#[tokio::test]
async fn a_users_job_with_no_queue_reaches_its_member_with_none() {
    let rule = "[[routes]]\nwhen = { user = \"alice\" }\nto = [\"west\"]";
    let site = with_west(&["queue-mappings=u:alice:etl"], rule).await;

    let (id, home) = site.run(json!({ "queue": "" })).await;

    assert_eq!((home.as_str(), queue_of(&site, &id).await), ("west", json!("root.prod.etl")));
}

#[tokio::test]
async fn a_rule_applies_to_every_spelling_of_its_queue() {
    let rules = "[[routes]]\nwhen = { queue = [\"default\", \"root.prod.*\"] }\nto = [\"west\"]";
    let site = Site::start(&format!("{}{rules}", Site::EAST_FIRST)).await;

    for queue in ["default", "root.default", "etl", "prod.etl", "root.prod.etl"] {
        assert_eq!(site.run(json!({ "queue": queue })).await.1, "west", "{queue}");
    }
}

#[tokio::test]
async fn rules_rename_reject_and_follow_groups_and_tags() {
    let config = r#"
        [routing]
        policy = "priority"
        allow_tag = true
        [groups]
        ml = ["alice"]
        [[routes]]
        when = { type = "tez" }
        reject = "Tez was retired"
        [[routes]]
        when = { group = "ml", queue = "legacy" }
        to = ["west"]
        queues = { west = "root.prod.etl" }"#;
    let site = Site::start(config).await;

    let (id, home) = site.run(json!({ "queue": "legacy" })).await;
    assert_eq!((home.as_str(), queue_of(&site, &id).await), ("west", json!("root.prod.etl")));
    assert_eq!(site.run(json!({ "application-tags": { "tag": "heddle.cluster:west" } })).await.1, "west");
    let legacy = job(&site.new_id().await, json!({ "queue": "legacy" }));
    assert_eq!(site.post("apps?user.name=bob", legacy).await.status, 400);
    let id = site.new_id().await;
    for path in ["apps", "/clusters/east/ws/v1/cluster/apps"] {
        let rejected = site.post(path, job(&id, json!({ "application-type": "TEZ" }))).await;
        assert_eq!((rejected.status, &rejected.json()["RemoteException"]["message"]), (400, &json!("Tez was retired")));
    }
}

#[tokio::test]
async fn neither_a_refused_id_nor_a_named_cluster_gets_around_a_rule() {
    let site =
        Site::start(&format!("{}[[routes]]\nwhen = {{ queue = \"etl\" }}\nto = [\"west\"]", Site::EAST_FIRST)).await;
    let id = site.new_id().await;
    let refused = site.submit(&id, json!({ "queue": "" })).await;
    assert_eq!((refused.status, refused.home()), (400, "east"));

    let again = site.submit(&id, json!({ "queue": "etl" })).await;
    let named =
        site.post("/clusters/east/ws/v1/cluster/apps", job(&site.new_id().await, json!({ "queue": "etl" }))).await;

    assert!(again.body.contains("Take a new id"), "{again:?}");
    assert!(named.body.contains("may not run on the cluster east"), "{named:?}");
    assert_eq!(site.east.applications().await, [""; 0]);
}

#[tokio::test]
async fn a_job_goes_to_the_only_member_that_can_run_it() {
    let closed =
        ["root.acl_submit_applications= ", "root.acl_administer_queue= ", "root.plan.acl_submit_applications=*"];
    let larger = [
        "root.prod.queues=etl,ml",
        "root.prod.ml.capacity=0",
        "--set=yarn.scheduler.maximum-allocation-mb=16384",
        "--nodes=w[1-2]= res=65536:64;s1=ssd res=65536:64",
        "root.accessible-node-labels.ssd.capacity=100",
        "root.default.accessible-node-labels.ssd.capacity=100",
    ];
    let (east, west) = tokio::join!(Site::member("east", &closed), Site::member("west", &larger));
    let site = Site::over(east, west, Site::EAST_FIRST).await;
    let jobs = [
        json!({ "queue": "ml" }),
        json!({ "queue": "etl" }),
        json!({ "resource": { "memory": 12000, "vCores": 1 } }),
        json!({ "app-node-label-expression": "ssd" }),
    ];

    for fields in jobs {
        assert_eq!(site.run(fields.clone()).await.1, "west", "{fields}");
    }
    let nowhere = site.submit(&site.new_id().await, json!({ "queue": "root.nope" })).await;
    assert!(nowhere.status == 400 && nowhere.body.contains("west: it has no queue root.nope"), "{nowhere:?}");
}

#[tokio::test]
async fn a_burst_between_two_surveys_spreads_over_near_equal_members() {
    let site = with_west(&["--nodes=w[1-4]= res=64000:64"], "[routing]\nsurvey_interval = \"1h\"").await;

    let homes = join_all((0..100).map(|_| site.run(json!({})))).await;

    let east = homes.iter().filter(|(_, home)| home == "east").count();
    assert!((45..=55).contains(&east), "east got {east}");
}

#[tokio::test]
async fn free_memory_in_another_partition_attracts_no_job() {
    let labelled = ["--nodes=e1= res=4096:4;s[1-50]=ssd res=65536:64"];
    let (east, west) = tokio::join!(Site::member("east", &labelled), Site::member("west", &[]));
    let site = Site::over(east, west, "").await;

    for _ in 0..5 {
        assert_eq!(site.run(json!({})).await.1, "west");
    }
}

#[tokio::test]
async fn explain_gives_each_members_reason_and_submits_nothing() {
    let route = "[[routes]]\nname = \"near\"\nwhen = { type = \"SPARK\" }\npolicy = \"locality\"";
    let site = Site::start(route).await;

    let near = site.command("route explain --type spark --queue etl --near west3 --user bob").await;
    let large = site.command("route explain --memory 99999").await.1;

    let expected = "Route:  near\nPolicy: locality\nResult: west, queue etl\n\nCluster  Status  Why\n\
                    east     kept    262144 MB free\nwest     picked  has west3, 262144 MB free\n";
    assert_eq!((near.0, near.1.as_str()), (0, expected));
    assert!(large.contains("east     dropped  the master needs 99999 memory-mb"), "{large}");
    assert_eq!(site.get("/heddle/v1/placements").await.json(), json!({ "placements": [] }));
}

#[tokio::test]
async fn replay_lists_the_placements_that_another_config_would_change() {
    let site = Site::start(Site::EAST_FIRST).await;
    let (moved, _) = site.run(json!({ "queue": "etl" })).await;
    let (kept, _) = site.run(json!({})).await;
    site.write_config("new.toml", "[[routes]]\nname = \"etl\"\nwhen = { queue = \"root.prod.*\" }\nto = [\"west\"]");
    site.write_config("bad.toml", "[[routes]]\nto = [\"wset\"]");

    let (code, output) = site.command("route replay new.toml").await;
    let (bad_code, complaint) = site.command("route replay bad.toml").await;

    assert!(code == 0 && output.ends_with("1 of 2 placements would change\n"), "{output}");
    assert!(
        output.contains(&format!("{moved}  alice  east, queue \"etl\"  go to west  etl")) && !output.contains(&kept)
    );
    assert!(
        bad_code == 1 && complaint.contains("bad.toml:8:7: route \"#1\" names the cluster \"wset\""),
        "{complaint}"
    );
    let older = site.get(&format!("/heddle/v1/placements?before={kept}")).await.json();
    assert_eq!((&older["placements"][0]["id"], &older["placements"][0]["state"]), (&json!(moved), &json!("accepted")));
}

#[tokio::test]
async fn a_mistake_in_a_route_is_refused_with_its_place() {
    let cases = [
        (
            "name = \"ml\"\nto = [\"a\", \"wset\"]",
            "7:12: route \"ml\" names the cluster \"wset\"; the clusters are a, b",
        ),
        ("when = { queue = \"a[\" }", "6:18: route \"#1\" has a bad pattern"),
        ("when = { queue = 7 }", "6:18: write a string, or a list of them"),
        ("when = { qeue = \"a\" }", "6:10: unknown key `qeue`"),
        ("policy = \"best\"", "6:10: unknown variant `best`"),
        ("name = \" \"", "6:8: a route's name is empty"),
        ("to = []", "6:6: route \"#1\" has an empty `to`"),
        ("to = [\"a\"]\nfallback = [\"a\"]", "7:13: route \"#1\" lists the cluster \"a\" twice"),
        ("to = [\"a\"]\nqueues = { b = \"q\" }", "7:12: route \"#1\" sends nothing to b"),
        ("weights = { a = -1 }", "6:17: a weight is a number"),
        ("reject = \"no\"\nto = [\"a\"]", "6:10: route \"#1\" both rejects"),
        ("hash_by = \"tag\"", "6:11: route \"#1\" has `hash_by`"),
        ("to = [\"a\"]\n[[routes]]\nname = \"x\"", "8:8: route \"x\" can never match"),
        ("[store]\nkeep_records = \"1d\"", "7:16: records must be kept for at least"),
    ];
    let folder = tempfile::tempdir().unwrap();
    let clusters =
        "[clusters.a]\nresource_managers = [\"127.0.0.1:1\"]\n[clusters.b]\nresource_managers = [\"127.0.0.1:2\"]";
    for (route, complaint) in cases {
        std::fs::write(folder.path().join("c.toml"), format!("{clusters}\n[[routes]]\n{route}\n")).unwrap();

        let (code, output) = heddle(folder.path(), &["check", "--config", "c.toml"]).await;

        assert!(code == 1 && output.contains(&format!("c.toml:{complaint}")), "{route}: {output}");
    }
}
