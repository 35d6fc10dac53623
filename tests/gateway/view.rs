//! The view that all callers share, and what stands in for a member that is down.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::rpc::{class, connect};
use crate::support::fields::RESULT;
use crate::support::fields::application_report::{APPLICATION_ID, DIAGNOSTICS, TRACKING_URL};
use crate::support::fields::get_applications_request::APPLICATION_TAGS;
use crate::support::rpc::{Proto, Rpc};
use crate::support::{Gateway, Process, Sim, Site, cluster, send, until};

/// The gateway's user administers, and carol administers `prod`.
pub const GUARDED: [&str; 3] =
    ["--set=yarn.admin.acl=heddle", "root.acl_administer_queue=nobody", "root.prod.acl_administer_queue=carol"];
pub const OFTEN: &str = "[view]\ninterval = '100ms'\n";

/// Each job goes west.
pub async fn guarded(settings: &[&str]) -> Site {
    let settings = [&GUARDED, settings].concat();
    let (east, west) = tokio::join!(Site::member("east", &settings), Site::member("west", &settings));
    let site = Site::over(east, west, &format!("{OFTEN}[[routes]]\nto = ['west']")).await;
    await_collection(&site).await;
    site
}

pub async fn await_collection(site: &Site) {
    until("both members are collected", async || {
        let gaps = site.get("/heddle/v1/usage").await.json()["gaps"].clone();
        gaps.as_array()?.iter().all(|gap| !gap["to"].is_null()).then_some(())
    })
    .await;
}

async fn lists_from(gateway: &Gateway, source: &str) -> u64 {
    let (metrics, series) =
        (gateway.get("/metrics").await.body, format!("heddle_lists_total{{member=\"west\",source=\"{source}\"}} "));
    metrics.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
}

/// By id, and without what moves with the clock or names the server.
fn steady(list: Value) -> Vec<String> {
    let mut apps = list["apps"]["app"].as_array().cloned().unwrap_or_default();
    for app in apps.iter_mut().filter_map(Value::as_object_mut) {
        let moving = ["elapsedTime", "memorySeconds", "vcoreSeconds", "resourceSecondsMap", "trackingUrl"];
        app.retain(|key, _| !moving.contains(&key.as_str()));
    }
    let mut apps: Vec<_> = apps.iter().map(Value::to_string).collect();
    apps.sort();
    apps
}

async fn diagnostics_over_rpc(address: &str, user: &str) -> Vec<(String, String, bool)> {
    let list = Rpc::connect(address, user).await.unwrap().call("getApplications", Proto::new()).await.unwrap();
    let facts = |it: &Proto| {
        (it.get(APPLICATION_ID).application_id(), it.get(DIAGNOSTICS).text(), it.get(TRACKING_URL).text() == "N/A")
    };
    let mut reports: Vec<_> = list.all(RESULT).iter().map(facts).collect();
    reports.sort();
    reports
}

async fn assert_as_the_rm(site: &Site, users: &[&str]) {
    for user in users {
        for query in
            ["", "states=RUNNING&queue=root.prod", "applicationTags=X", "deSelects=timeouts&startedTimeBegin=1"]
        {
            let path = format!("apps?{query}&user.name={user}");
            assert_eq!(steady(site.get(&path).await.json()), steady(site.west.get(&path).await.json()), "{path}");
        }
        let [ours, theirs] =
            [&site.gateway.process, &site.west.process].map(|it| diagnostics_over_rpc(it.address("rpc"), user));
        assert_eq!(ours.await, theirs.await, "{user}");
    }
}

#[tokio::test]
async fn each_caller_gets_from_the_view_what_the_rm_gives_them() {
    for filters in [false, true] {
        let site = guarded(&[&format!("--set=yarn.webapp.filter-entity-list-by-user={filters}")]).await;
        let bob_may_view = json!({ "application-acls": { "entry": [{ "key": "VIEW_APP", "value": "bob" }] } });
        site.run(json!({ "am-container-spec": bob_may_view, "application-tags": { "tag": ["x"] } })).await;
        let (moved, _) = site.run(json!({ "queue": "etl" })).await;
        let (killed, _) = site.run(json!({ "queue": "etl" })).await;
        site.put(&format!("apps/{killed}/state"), json!({ "state": "KILLED" })).await;

        assert_as_the_rm(&site, &["alice", "bob", "carol", "dave", "heddle"]).await;
        assert_eq!(site.put(&format!("apps/{moved}/queue"), json!({ "queue": "default" })).await.status, 200);
        assert_as_the_rm(&site, &["carol"]).await;

        assert_eq!([lists_from(&site.gateway, "view").await, lists_from(&site.gateway, "member").await], [30, 0]);
    }
}

#[tokio::test]
async fn a_member_whose_view_cannot_be_trusted_is_asked_as_the_caller() {
    for (settings, cause) in [
        (&["--set=yarn.admin.acl=root"][..], "add that user to its yarn.admin.acl"),
        (&["--set=yarn.admin.acl=root", "--set=yarn.webapp.filter-entity-list-by-user=true"], "yarn.admin.acl"),
        (&["--set=yarn.apps.cache.enable=true"], "yarn.apps.cache.enable"),
    ] {
        let west = Site::member("west", &[&GUARDED, settings].concat()).await;
        west.submit("application_1_0001", &[]).await;
        let site = Site::over(Site::member("east", &[]).await, west, "").await;

        assert_as_the_rm(&site, &["alice", "dave"]).await;

        let (_, checked) =
            crate::support::heddle(site.gateway.folder.path(), &["check", "--config", "heddle.toml"]).await;
        assert!(checked.lines().any(|line| line.contains("it is not shared") && line.contains(cause)), "{checked}");
        assert!(checked.contains("all callers share one view"), "{checked}");
        site.west.fail("refuse").await;
        site.get("apps?user.name=alice").await.assert_retriable();
    }
}

#[tokio::test]
async fn a_write_straight_at_a_member_shows_in_the_next_list_whatever_the_member_evicts() {
    let site = guarded(&["--set=yarn.resourcemanager.max-completed-applications=3"]).await;
    for sequence in 1..=12 {
        let id = format!("application_1_{sequence:04}");
        site.west.submit(&id, &[]).await;
        assert_as_the_rm(&site, &["alice"]).await;
        if sequence % 4 > 0 {
            kill(&site.west, &id).await;
            assert_as_the_rm(&site, &["alice"]).await;
        }
    }
    assert_eq!((site.get("apps?user.name=alice").await.ids().len(), lists_from(&site.gateway, "member").await), (6, 0));
}

#[tokio::test]
async fn the_view_equals_a_whole_fetch_through_seeded_writes_evictions_restarts_and_failovers() {
    let settings = ["--nodes=w1= res=8192:8", "--set=yarn.resourcemanager.max-completed-applications=4"];
    let mut rms = [Sim::with(&settings).await, Sim::with(&settings).await];
    rms[1].fail("standby").await;
    let gateway = Gateway::start(&(cluster("west", &rms.each_ref().map(Sim::url)) + OFTEN)).await;
    let (mut random, mut active, mut compared) = (StdRng::seed_from_u64(1), 0, 0);

    for step in 1..=150 {
        let rm = &mut rms[active];
        match (random.random_range(0..30), rm.get("apps?states=RUNNING,ACCEPTED").await.ids().choose(&mut random)) {
            (0, _) => {
                rm.fail("standby").await;
                active = 1 - active;
                rms[active].fail("none").await;
            }
            (1, _) => {
                let http = format!("--http={}", rm.process.address("http"));
                rm.process.child.kill().await.unwrap();
                rm.process = Process::start(rm.folder.path(), &[&["sim", &http], &settings[..]].concat()).await;
            }
            (..16, Some(id)) => kill(rm, id).await,
            _ => rm.submit(&format!("application_1_{step:04}"), &[]).await,
        }

        let list = gateway.get("apps?user.name=alice").await;
        if list.status == 200 && list.missing().is_empty() {
            assert_eq!(steady(list.json()), steady(rms[active].get("apps").await.json()), "step {step}");
            compared += 1;
        }
    }
    assert!(compared > 100 && lists_from(&gateway, "view").await > 100);
}

pub async fn kill(sim: &Sim, id: &str) {
    let request = crate::support::client().put(sim.control(&format!("apps/{id}/state?user.name=alice")));
    send(request.header("Content-Type", "application/json").body(r#"{"state":"KILLED"}"#)).await;
}

#[tokio::test]
async fn a_caller_whom_the_member_refuses_gets_nothing_from_the_view() {
    let site = guarded(&["--set=yarn.admin.acl=*"]).await;
    site.run(json!({})).await;

    for route in ["apps", "nodes", "metrics", "apps", "nodes", "metrics"] {
        assert_eq!(site.get(&format!("{route}?user.name=alice")).await.status, 200);
        assert_eq!(site.get(&format!("{route}?user.name=eve&doAs=alice")).await.status, 403, "{route}");
    }
}

#[tokio::test]
async fn a_missing_members_jobs_are_listed_as_last_known_also_after_a_restart() {
    let mut site = guarded(&[]).await;
    let [(live, _), (ended, _)] = [site.run(json!({})).await, site.run(json!({})).await];
    kill(&site.west, &ended).await;
    until("it is stored", async || site.get("/heddle/v1/history").await.body.contains(&ended).then_some(())).await;
    // No round gets through, so only the record of its submit tells of the last job.
    site.west.fail_with(json!({ "fault": "error", "calls": "reads" })).await;
    let (placed, _) = site.run(json!({ "application-tags": { "tag": ["Livy-1"] } })).await;
    site.west.fail("refuse").await;

    for _ in 0..2 {
        let list = site.get("apps?user.name=alice").await;
        let (apps, age) = (list.json()["apps"]["app"].clone(), list.header("Heddle-Stale").strip_prefix("west="));
        assert_eq!(
            (list.ids(), list.missing()),
            (vec![ended.clone(), live.clone(), placed.clone()], "west=unreachable")
        );
        assert!(age.is_some_and(|age| age.parse::<u64>().is_ok()), "{list:?}");
        let is_noted =
            |app: &Value| app["diagnostics"].as_str().unwrap().starts_with("The cluster west gives no answer");
        assert_eq!([0, 1, 2].map(|it| is_noted(&apps[it])), [false, true, true]);
        assert_eq!([&apps[1]["state"], &apps[2]["state"]], ["RUNNING", "ACCEPTED"]);
        assert_eq!(site.get("apps?states=RUNNING&user.name=dave").await.json()["apps"]["app"][0]["startedTime"], 0);

        let mut client = connect(&site.gateway, "alice").await;
        let tagged = client.call("getApplications", Proto::new().put(APPLICATION_TAGS, "livy-1")).await.unwrap();
        assert_eq!(
            Vec::from_iter(tagged.all(RESULT).iter().map(|it| it.get(APPLICATION_ID).application_id())),
            [placed.as_str()]
        );
        assert_eq!(class(client.report(&live).await), "ConnectException");
        site.put(&format!("apps/{live}/state"), json!({ "state": "KILLED" })).await.assert_retriable();
        site.get("apps?partial=false").await.assert_retriable();
        site.restart().await;
    }
}
