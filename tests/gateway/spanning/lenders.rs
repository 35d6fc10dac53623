//! Which members lend containers.

use serde_json::json;
use yarn_sim::Master;

use super::{
    SPAN, await_spread, beat_until, containers, launch, master, post, put, site, small, spread, start, status, submit,
};
use crate::support::{Site, until};

async fn await_reason(site: &Site, id: &str, master: &mut Master, words: &str) {
    let reason = async || status(site, id).await["clusters"][0]["reason"].clone();
    beat_until(master, words, async |_| reason().await.as_str().is_some_and(|it| it.contains(words))).await;
}

#[tokio::test]
async fn a_member_gets_no_part_where_the_route_the_rights_or_its_settings_forbid_and_the_placement_says_why() {
    let closed = [
        "root.acl_submit_applications= ",
        "root.acl_administer_queue= ",
        "--set=yarn.acl.enable=true",
        "--set=yarn.admin.acl=root",
    ];
    let own_route = "[[routes]]\nspan_weights = { east = 1, west = 0 }\n";
    for (on_east, on_west, config, reason) in [
        (&[][..], &[][..], own_route, "the route does not let the job use it"),
        (&[], &closed, "", "it denies this user the queue root.default"),
        (&[], &["root.default.state=STOPPED"], "", "its queue root.default is stopped"),
        (
            &["--set=yarn.nodemanager.aux-services=spark_shuffle"],
            &[],
            "",
            "it differs from east in the shuffle services",
        ),
        (&[], &[], "[[quotas]]\nname = 'all'\nmax_memory = '4 GiB'\n", "4096 of 4096 MB"),
    ] {
        let (east, west) = tokio::join!(small("east", on_east), small("west", on_west));
        let site = Site::over(east, west, &format!("{SPAN}{config}")).await;
        let (id, mut master) = start(&site, 5).await;

        await_reason(&site, &id, &mut master, reason).await;

        assert_eq!(site.holders(&id).await, ["east"], "{reason}");
    }
}

#[tokio::test]
async fn a_part_gets_what_the_quota_of_its_jobs_name_or_of_its_jobs_new_queue_leaves() {
    for when in ["", "when.name = 'nightly'", "when.queue = 'etl'"] {
        let site = site(&[], &format!("{SPAN}[[quotas]]\nmax_memory = '6 GiB'\n{when}\n")).await;
        let id = submit(&site, json!({ "application-name": "nightly" })).await;
        let mut master = master(launch(&site, &id, 1).await, &[&site.gateway.process], 20).await;
        site.put(&format!("apps/{id}/queue"), json!({ "queue": "etl" })).await;

        await_reason(&site, &id, &mut master, "6144 of 6144").await;

        await_spread(&mut master, [3, 2]).await;
        assert_eq!(containers(&site.west).await, 2, "{when}");
    }
}

#[tokio::test]
async fn a_part_in_another_queue_than_its_job_is_under_its_own_queues_quota() {
    let site = site(&[], &format!("{SPAN}[[quotas]]\nwhen.queue = 'etl'\nmax_memory = '2 GiB'\n")).await;
    let (id, mut master) = start(&site, 4).await;
    await_spread(&mut master, [3, 1]).await;
    put(&site.west.process, &format!("apps/{id}/queue"), json!({ "queue": "etl" })).await;
    let used = async || site.get("/heddle/v1/pool").await.json()["quotas"][0]["used"]["memory-mb"].take();
    beat_until(&mut master, "the part counts in etl", async |_| used().await == 1024).await;

    master.tasks.count = 20;

    await_reason(&site, &id, &mut master, "2048 of 2048").await;
    await_spread(&mut master, [3, 2]).await;
}

#[tokio::test]
async fn a_part_is_no_job_of_a_quota() {
    // The home comes after the lender.
    let route = "[[routes]]\nto = ['west']\nfallback = ['east']\nqueues = { east = 'etl' }\n";
    let quota = |queue| format!("[[quotas]]\nwhen.queue = '{queue}'\nmax_jobs = 5\nmax_memory = '9 GiB'\n");
    let site = site(&[], &format!("{SPAN}{route}{}{}", quota("default"), quota("etl"))).await;
    let (id, home) = site.run(json!({ "application-tags": { "tag": ["sim:master=external"] } })).await;
    let token = async || serde_json::from_str(&site.west.get(&format!("/sim/apps/{id}/token")).await.body).ok();
    let mut master = master(until("it is launched", token).await, &[&site.gateway.process], 4).await;
    await_spread(&mut master, [1, 3]).await;

    let used = async || {
        let quotas = site.get("/heddle/v1/pool").await.json()["quotas"].take();
        Some([0, 1].map(|it| quotas[it]["used"]["jobs"].as_i64().unwrap_or(0)))
            .filter(|_| quotas[1]["used"]["memory-mb"] == 1024)
    };

    assert_eq!((&*home, until("the part is counted", used).await), ("west", [1, 0]));
}

#[tokio::test]
async fn a_draining_member_keeps_its_containers_and_lends_no_more() {
    let site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 4).await;
    await_spread(&mut master, [3, 1]).await;

    assert_eq!(site.command("cluster drain west").await.0, 0);
    master.tasks.count = 6;
    await_reason(&site, &id, &mut master, "it is draining").await;
    assert_eq!((spread(&master), containers(&site.west).await), ([3, 1], 1));

    assert_eq!(site.command("cluster resume west").await.0, 0);
    await_spread(&mut master, [3, 3]).await;
}

#[tokio::test]
async fn the_part_is_in_the_routes_queue_and_its_preempted_container_is_reported() {
    let site = site(&[], &format!("{SPAN}[[routes]]\nqueues = {{ west = 'etl' }}\n")).await;
    let (id, mut master) = start(&site, 4).await;
    await_spread(&mut master, [3, 1]).await;
    let on_west = *master.running.keys().find(|id| master.given[id] == "west").unwrap();

    post(&site.west, &format!("/sim/containers/{on_west}/preempt"), "").await;

    beat_until(&mut master, "it is told", async |master| master.completed.get(&on_west) == Some(&-102)).await;
    assert_eq!(site.west.get(&format!("apps/{id}")).await.json()["app"]["queue"], "root.prod.etl");
}

#[tokio::test]
async fn a_part_starts_in_the_queue_that_its_job_was_moved_to() {
    let site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 3).await;
    await_spread(&mut master, [3, 0]).await;

    site.put(&format!("apps/{id}/queue"), json!({ "queue": "etl" })).await;
    master.tasks.count = 4;

    await_spread(&mut master, [3, 1]).await;
    assert_eq!(site.west.get(&format!("apps/{id}")).await.json()["app"]["queue"], "root.prod.etl");
}

#[tokio::test]
async fn a_master_whose_calls_cannot_be_read_runs_at_home() {
    for protection in ["integrity", "privacy"] {
        let setting = format!("--set=hadoop.rpc.protection={protection}");
        let (east, west) = (small("east", &[&setting]).await, small("west", &[]).await);
        let site = Site::over(east, west, SPAN).await;
        let (id, mut master) = start(&site, 5).await;

        let says_why = async |_: &_| {
            status(&site, &id).await["at_home"].as_str().is_some_and(|it| it.contains("signed or encrypted"))
        };
        beat_until(&mut master, "it says why", says_why).await;

        await_spread(&mut master, [3, 0]).await;
    }
}

#[tokio::test]
async fn a_lender_may_encrypt_its_own_calls() {
    let site = site(&["--set=hadoop.rpc.protection=privacy"], SPAN).await;

    await_spread(&mut start(&site, 5).await.1, [3, 2]).await;
}

#[tokio::test]
async fn a_job_of_another_route_keeps_the_byte_relay() {
    let site = site(&[], &format!("{SPAN}[[routes]]\nwhen.tag = 'local'\nspan = false\n")).await;
    let id = submit(&site, json!({ "tag": "local" })).await;
    let mut master = master(launch(&site, &id, 1).await, &[&site.gateway.process], 5).await;

    await_spread(&mut master, [3, 0]).await;

    assert!(site.get("/metrics").await.body.contains("\nheddle_span_jobs 0\n"));
    assert!(status(&site, &id).await.is_null());
}

#[tokio::test]
async fn a_member_on_which_the_jobs_containers_fail_lends_no_more() {
    let site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 5).await;
    await_spread(&mut master, [3, 2]).await;

    for container in master.running.keys().filter(|id| master.given[id] == "west") {
        post(&site.west, &format!("/sim/containers/{container}/complete"), "-1000").await;
    }

    await_reason(&site, &id, &mut master, "the job's last containers there have failed").await;
    await_spread(&mut master, [3, 0]).await;
}
