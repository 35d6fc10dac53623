//! Members, replicas and the store fail under a job that spans.

use std::time::Duration;

use serde_json::json;

use super::{
    SPAN, await_part, await_spread, beat_until, containers, kill, launch, master, post, site, spread, start, status,
    submit,
};
use crate::support::until;

const ABORTED: i32 = -100;

#[tokio::test]
async fn another_replica_takes_the_part_over_and_tells_what_ended_meanwhile() {
    let mut site = site(&[], SPAN).await;
    let (other, id) = (site.replica().await, submit(&site, json!({})).await);
    let mut master = master(launch(&site, &id, 1).await, &[&site.gateway.process, &other], 20).await;
    await_spread(&mut master, [3, 4]).await;
    let on_west: Vec<_> = master.running.keys().copied().filter(|id| master.given[id] == "west").collect();

    site.gateway.process.child.kill().await.unwrap();
    post(&site.west, &format!("/sim/containers/{}/complete", on_west[0]), "42").await;

    beat_until(&mut master, "it is replaced", async |it| it.given.len() == 8 && spread(it) == [3, 4]).await;
    assert_eq!(master.completed, [(on_west[0], 42)].into());
    master.finish().await.unwrap();
    await_part(&site, &id, "FINISHED").await;
}

#[tokio::test]
async fn a_part_is_taken_over_after_its_key_was_replaced() {
    let (mut site, [old, new]) = (site(&[], SPAN).await, ["o", "n"].map(|letter| letter.repeat(32)));
    site.reload_with_keys(SPAN, &new).await;
    let has_only_new = site.replica().await;
    site.reload_with_keys(SPAN, &old).await;
    let id = submit(&site, json!({})).await;
    let mut master = master(launch(&site, &id, 1).await, &[&site.gateway.process, &has_only_new], 4).await;
    await_spread(&mut master, [3, 1]).await;

    site.reload_with_keys(SPAN, &format!("{new}\n{old}")).await;
    master.tasks.count = 5;
    await_spread(&mut master, [3, 2]).await;
    site.gateway.process.child.kill().await.unwrap();

    master.tasks.count = 7;
    await_spread(&mut master, [3, 4]).await;
    assert!(master.completed.is_empty());
}

#[tokio::test]
async fn a_master_may_move_between_replicas_that_both_run() {
    // Until its RM has run for so long, a container that a part lacks is not taken for ended.
    let site = site(&[], &format!("{SPAN}lost_after = '5s'\n")).await;
    let (other, id) = (site.replica().await, submit(&site, json!({})).await);
    let mut master = master(launch(&site, &id, 1).await, &[&site.gateway.process, &other], 40).await;
    await_spread(&mut master, [3, 4]).await;
    master.tasks.time = Duration::from_millis(100);

    for done in [10, 20, 30] {
        // The home acts on the call, and the master repeats it at the next replica.
        site.east.fail_with(json!({ "fault": "lose-reply", "calls": "masters", "count": 1 })).await;
        beat_until(&mut master, "more tasks are done", async |master| master.done >= done).await;
    }

    beat_until(&mut master, "every container has completed", async |it| {
        it.done == 40 && it.completed.len() == it.given.len()
    })
    .await;
    beat_until(&mut master, "west has none", async |_| containers(&site.west).await == 0).await;
}

#[tokio::test]
async fn the_part_of_a_job_that_ended_while_no_gateway_ran_is_ended() {
    let mut site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 5).await;
    await_spread(&mut master, [3, 2]).await;
    site.gateway.process.signal(nix::sys::signal::Signal::SIGTERM);
    site.gateway.process.child.wait().await.unwrap();
    kill(&site.east.process, &id).await;

    site.gateway.process = site.replica().await;

    await_part(&site, &id, "KILLED").await;
}

#[tokio::test]
async fn containers_survive_a_restart_of_either_member() {
    let site = site(&[], SPAN).await;
    let (_, mut master) = start(&site, 4).await;
    await_spread(&mut master, [3, 1]).await;

    for (sim, count) in [(&site.west, 5), (&site.east, 6)] {
        post(sim, "/sim/restart", "").await;
        master.tasks.count = count;
        await_spread(&mut master, [3, count - 3]).await;
    }

    assert!(master.completed.is_empty());
}

#[tokio::test]
async fn a_frozen_member_holds_up_no_heartbeat_and_costs_at_worst_its_containers() {
    let site = site(&[], &format!("{SPAN}lost_after = '5s'\n")).await;
    let (_, mut master) = start(&site, 5).await;
    await_spread(&mut master, [3, 2]).await;

    site.west.fail("hang").await;
    await_spread(&mut master, [3, 0]).await;
    assert_eq!(Vec::from_iter(master.completed.values().copied()), [ABORTED; 2]);
    post(&site.west, "/sim/restart", "").await;

    await_spread(&mut master, [3, 2]).await;
    beat_until(&mut master, "the lost containers are released", async |_| containers(&site.west).await == 2).await;
}

#[tokio::test]
async fn a_part_whose_submit_is_under_way_when_the_job_ends_is_ended_too() {
    let site = site(&[], SPAN).await;
    site.west.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;
    let (id, mut master) = start(&site, 5).await;
    beat_until(&mut master, "west has the submit", async |_| site.west.get("/sim/fault").await.json()["hits"] != 0)
        .await;
    master.finish().await.unwrap();
    let is_gone = async || site.get("/metrics").await.body.contains("\nheddle_relay_connections 0\n").then_some(());
    drop(master);
    until("the master has left", is_gone).await;

    site.west.fail("none").await;

    await_part(&site, &id, "KILLED").await;
}

#[tokio::test]
async fn a_part_that_is_killed_is_reported_lost_and_the_job_goes_on() {
    let site = site(&[], SPAN).await;
    let (id, mut master) = start(&site, 5).await;
    await_spread(&mut master, [3, 2]).await;

    kill(&site.west.process, &id).await;

    await_spread(&mut master, [3, 0]).await;
    master.tasks.time = Duration::ZERO;
    beat_until(&mut master, "all tasks are done", async |master| master.done == 5).await;
    let reason = async || status(&site, &id).await["clusters"][0]["reason"].as_str().map(str::to_owned);
    assert_eq!(until("it says why", reason).await, "the job's part there has ended: it is KILLED");
}

#[tokio::test]
async fn while_the_store_refuses_writes_heartbeats_go_on_and_only_the_home_grants() {
    let site = site(&[], SPAN).await;
    let (_, mut master) = start(&site, 4).await;
    await_spread(&mut master, [3, 1]).await;

    site.alter_store("CREATE TRIGGER full BEFORE UPDATE ON heddle_spans BEGIN SELECT RAISE(FAIL, 'disk full'); END")
        .await;
    master.tasks.count = 5;
    beat_until(&mut master, "west has granted", async |_| containers(&site.west).await == 2).await;
    for _ in 0..20 {
        master.beat().await.unwrap();
    }
    assert_eq!(spread(&master), [3, 1]);
    site.alter_store("DROP TRIGGER full").await;

    await_spread(&mut master, [3, 2]).await;
}
