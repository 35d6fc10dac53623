//! Quotas over all members.

use futures::future::join_all;
use reqwest::Method;
use serde_json::json;

use super::{kill, occupy};
use crate::support::{Fault, Gateway, Site, Stub, cluster, job, until};

#[tokio::test]
async fn two_replicas_together_admit_no_more_than_the_quota() {
    let site = Site::start("[[quotas]]\nwhen.queue = 'default'\nmax_jobs = 5\n").await;
    let replicas = [&site.gateway.process, &site.replica().await];
    let direct = occupy(&site.east, 1, json!({})).await;
    let submit = async |number: usize| {
        let (replica, id) = (replicas[number % 2], site.new_id().await);
        assert_eq!(replica.write(Method::POST, "apps", job(&id, json!({}))).await.status, 202);
    };
    let running = async || site.get("apps?states=RUNNING").await.ids();

    join_all((0..40).map(submit)).await;

    assert_eq!((running().await.len(), site.get("apps?states=ACCEPTED").await.ids().len()), (5, 36));
    assert_ne!(site.run(json!({ "queue": "etl" })).await.1, "");
    kill(&site.east.process, &direct).await;
    until("one more runs", async || (running().await.len() == 6).then_some(())).await;
    let quota = site.get("/heddle/v1/pool").await.json()["quotas"][0].take();
    assert_eq!([&quota["used"]["jobs"], &quota["held"]], [5, 35]);
    assert_eq!(site.get("apps?states=RUNNING&queue=default").await.ids().len(), 5);
}

#[tokio::test]
async fn each_user_has_the_limit_and_a_job_over_it_fails_at_the_longest_hold() {
    let quota = "[[quotas]]\nname = 'team'\nwhen.group = 'eng'\nper = 'user'\nmax_memory = '4 GiB'\n";
    let site = Site::start(&format!("{quota}[groups]\neng = ['alice', 'bob']\n[pool]\nmax_hold = '3s'\n")).await;
    site.west.submit("application_1_0001", &["sim:containers=3"]).await;

    let id = site.hold("alice", json!({})).await;
    let of_bob = site.post("apps?user.name=bob", job(&site.new_id().await, json!({}))).await;
    let pinned = site.post("/clusters/east/ws/v1/cluster/apps", job(&site.new_id().await, json!({}))).await;
    let unmanaged = site.submit(&site.new_id().await, json!({ "unmanaged-AM": true })).await;

    assert_ne!(of_bob.home(), "");
    pinned.assert_retriable();
    unmanaged.assert_retriable();
    let diagnostics = site.await_state(&id, "FAILED").await["diagnostics"].take();
    let why = r#"It is over the quota "team" of alice, which has 4096 of 4096 MB in use"#;
    assert!(diagnostics.as_str().unwrap().ends_with(why), "{diagnostics}");
    assert_eq!(site.report("application_1_0001").await["state"], "RUNNING");
}

#[tokio::test]
async fn taken_gpus_keep_out_a_job_whose_master_needs_none() {
    let gpus = [
        "resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
        "--set=yarn.resource-types=yarn.io/gpu",
        "--nodes=e[1-4]= res=65536:64:4",
    ];
    let (east, west) = tokio::join!(Site::member("east", &gpus), Site::member("west", &[]));
    east.submit("application_1_0001", &["sim:containers=2", "sim:yarn.io/gpu=1"]).await;
    let site = Site::over(east, west, "[[quotas]]\nmax_gpus = 2\n").await;

    let id = site.hold("alice", json!({})).await;

    site.await_diagnostics(&id, "2 of 2 GPUs").await;
    kill(&site.east.process, "application_1_0001").await;
    site.await_state(&id, "RUNNING").await;
}

#[tokio::test]
async fn the_jobs_on_a_member_that_is_down_still_count() {
    let site = Site::start("[[quotas]]\nmax_jobs = 1\n").await;
    occupy(&site.east, 1, json!({})).await;
    let id = site.hold("alice", json!({})).await;

    site.east.fail("refuse").await;
    site.gateway.await_health("east", "down").await;

    site.hold("alice", json!({})).await;
    assert_eq!(site.holders(&id).await, [""; 0]);
}

#[tokio::test]
async fn an_id_whose_submit_was_refused_is_no_way_around_a_quota() {
    let site = Site::start("[[quotas]]\nmax_jobs = 1\n").await;
    let ids = [site.new_id().await, site.new_id().await];
    for id in &ids {
        assert_eq!(site.submit(id, json!({ "application-tags": { "tag": ["sim:unknown=1"] } })).await.status, 400);
    }

    assert_eq!(site.submit(&ids[0], json!({})).await.status, 202);
    site.submit(&ids[1], json!({})).await.assert_retriable();
    assert_eq!(site.submit(&ids[0], json!({})).await.status, 202);
}

#[tokio::test]
async fn a_quota_counts_the_jobs_that_the_views_user_may_not_see() {
    let closed = ["--set=yarn.acl.enable=true", "--set=yarn.admin.acl=root", "root.acl_administer_queue= "];
    let (east, west) = tokio::join!(Site::member("east", &closed), Site::member("west", &[]));
    east.submit("application_1_0001", &["sim:containers=3"]).await;
    let site = Site::over(east, west, "[[quotas]]\nmax_memory = '4 GiB'\n").await;
    assert_eq!(site.get("apps/application_1_0001?user.name=bob").await.json()["app"]["allocatedMB"], 0);

    let id = site.hold("alice", json!({})).await;

    site.await_diagnostics(&id, "4096 of 4096 MB").await;
}

#[tokio::test]
async fn an_owner_whose_jobs_cannot_be_read_counts_as_before() {
    let (stub, report) = (Stub::start(1), |started, memory| {
        let id = "application_1_0001";
        json!({ "id": id, "user": "alice", "state": "RUNNING", "startedTime": started, "allocatedMB": memory })
    });
    stub.hold(&[report(0, 0)]);
    let gateway =
        Gateway::start(&format!("{}[[quotas]]\nmax_memory = '4 GiB'\n", cluster("east", &[stub.url()]))).await;
    let used = async || gateway.get("/heddle/v1/pool").await.json()["quotas"][0]["used"]["memory-mb"].take();
    let as_owner = || Vec::from_iter(stub.requests("apps").into_iter().filter(|head| head.contains("user=alice")));
    let head = until("the owner's jobs are read", async || used().await.is_number().then(|| as_owner().pop())?).await;
    let target = head.split(' ').nth(1).unwrap();
    stub.answer(target, json!({ "apps": { "app": [report(1, 4096)] } }));
    until("they count", async || (used().await == 4096).then_some(())).await;

    stub.fail_at(target, Fault::Status(500)).await;

    let before = as_owner().len();
    let has_failed_twice = async || {
        assert_eq!(used().await, 4096);
        (as_owner().len() > before + 2).then_some(())
    };
    until("the read has failed twice", has_failed_twice).await;
}

#[tokio::test]
async fn the_id_of_a_job_that_has_ended_runs_nothing_past_a_quota() {
    let site = Site::start("[[quotas]]\nmax_jobs = 1\n").await;
    let (ended, home) = site.run(json!({})).await;
    kill(&site.gateway.process, &ended).await;
    let running = site.new_id().await;
    site.submit(&running, json!({})).await;
    site.await_state(&running, "RUNNING").await;

    assert_eq!(site.submit(&ended, json!({})).await.home(), home);

    assert_eq!(site.get("apps?states=ACCEPTED,RUNNING").await.ids(), [running]);
}
