//! One job on two members. Its master fails a test on a container's number or a completion that comes twice.

mod calls;
mod faults;
mod lenders;

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};
use yarn_sim::{Launch, Master, Tasks};

use crate::support::{Process, Sim, Site, client, send, until};

const SPAN: &str = "[routing]\nspan = true\npolicy = 'priority'\nsurvey_interval = '100ms'\n[span]\nwait = '50ms'\n";

/// One node of 4 GB, on which only the size limits a job.
async fn small(name: &str, settings: &[&str]) -> Sim {
    let nodes = format!("--nodes={name}= res=4096:4");
    Site::member(name, &[&["maximum-am-resource-percent=1", "user-limit-factor=10", &nodes], settings].concat()).await
}

/// Jobs go to east. `on_west` are the other member's settings.
async fn site(on_west: &[&str], config: &str) -> Site {
    let (east, west) = tokio::join!(small("east", &[]), small("west", on_west));
    Site::over(east, west, config).await
}

/// Submits a job of 1 GB whose master is left to the test.
async fn submit(site: &Site, mut fields: Value) -> String {
    fields["application-tags"]["tag"] = json!(["sim:master=external", fields["tag"].as_str().unwrap_or("plain")]);
    fields["max-app-attempts"] = 2.into();
    fields.as_object_mut().unwrap().remove("tag");
    let (id, home) = site.run(fields).await;
    assert_eq!(home, "east");
    id
}

async fn launch(site: &Site, id: &str, attempt: u32) -> Launch {
    let token =
        async || serde_json::from_str::<Launch>(&site.east.get(&format!("/sim/apps/{id}/token")).await.body).ok();
    until("the attempt is launched", async || token().await.filter(|it| it.attempt.ends_with(&format!("0{attempt}"))))
        .await
}

/// A master that has registered through the first of `gateways`, and wants `count` containers of 1 GB.
async fn master(launch: Launch, gateways: &[&Process], count: usize) -> Master {
    let schedulers = gateways.iter().map(|gateway| gateway.address("scheduler").to_owned()).collect();
    let mut master = Master::new(launch, schedulers, Tasks { count, ..Tasks::default() });
    master.register().await.unwrap();
    master
}

async fn start(site: &Site, count: usize) -> (String, Master) {
    let id = submit(site, json!({})).await;
    let master = master(launch(site, &id, 1).await, &[&site.gateway.process], count).await;
    (id, master)
}

/// Sends heartbeats meanwhile.
async fn beat_until(master: &mut Master, what: &str, condition: impl AsyncFn(&Master) -> bool) {
    until(what, async || {
        master.beat().await.unwrap();
        condition(master).await.then_some(())
    })
    .await;
}

/// How many containers it runs on east and on west.
fn spread(master: &Master) -> [usize; 2] {
    ["east", "west"].map(|host| master.running.keys().filter(|id| master.given[id] == host).count())
}

async fn await_spread(master: &mut Master, wanted: [usize; 2]) {
    beat_until(master, &format!("it runs {wanted:?}"), async |master| spread(master) == wanted).await;
}

async fn containers(sim: &Sim) -> i64 {
    sim.get("metrics").await.json()["clusterMetrics"]["containersAllocated"].as_i64().unwrap()
}

async fn await_part(site: &Site, id: &str, state: &str) -> Value {
    let report = async || site.west.get(&format!("apps/{id}")).await.json()["app"].take();
    let part =
        until(&format!("the part is {state}"), async || Some(report().await).filter(|it| it["state"] == state)).await;
    assert!(state == "RUNNING" || containers(&site.west).await == 0);
    part
}

async fn status(site: &Site, id: &str) -> Value {
    site.get(&format!("/heddle/v1/placements/{id}?user.name=alice")).await.json()["span"].take()
}

async fn post(sim: &Sim, path: &str, body: &str) {
    let answer = send(client().post(sim.control(path)).body(body.to_owned())).await;
    assert_eq!(answer.status, 200, "{answer:?}");
}

async fn put(at: &Process, path: &str, body: Value) {
    let request = client().request(Method::PUT, at.url(&format!("{path}?user.name=alice")));
    let answer = send(request.header("Content-Type", "application/json").body(body.to_string())).await;
    assert!([200, 202].contains(&answer.status), "{answer:?}");
}

async fn kill(at: &Process, id: &str) {
    put(at, &format!("apps/{id}/state"), json!({ "state": "KILLED" })).await;
}

#[tokio::test]
async fn a_job_fills_both_members_whatever_their_epochs_and_its_part_ends_with_it() {
    for epoch in ["--set=yarn.resourcemanager.epoch=0", "--set=yarn.resourcemanager.epoch=7"] {
        let site = site(&[epoch], SPAN).await;
        let (id, mut master) = start(&site, 30).await;
        await_spread(&mut master, [3, 4]).await;
        let part = await_part(&site, &id, "RUNNING").await;
        assert_eq!([&part["user"], &part["name"]], ["alice", &format!("UnmanagedAM-{id}")]);
        assert_eq!(status(&site, &id).await["clusters"][0]["containers"], 4);

        master.tasks.time = Duration::from_millis(100);
        beat_until(&mut master, "every container has completed", async |it| {
            it.done == 30 && it.completed.len() == it.given.len()
        })
        .await;
        master.finish().await.unwrap();

        assert_eq!(await_part(&site, &id, "FINISHED").await["finalStatus"], "SUCCEEDED");
    }
}

#[tokio::test]
async fn a_kill_by_any_road_ends_the_part() {
    let site = site(&[], SPAN).await;
    for road in [&site.gateway.process, &site.east.process] {
        let (id, mut master) = start(&site, 5).await;
        await_spread(&mut master, [3, 2]).await;

        kill(road, &id).await;
        drop(master);

        await_part(&site, &id, "KILLED").await;
    }
    let is_let_go = async || site.get("/metrics").await.body.contains("\nheddle_span_jobs 0\n").then_some(());
    until("no job is carried", is_let_go).await;
    assert!(site.get("/metrics").await.body.contains("\nheddle_span_lost_parts_total 0\n"));
}

#[tokio::test]
async fn a_second_attempt_gets_the_parts_containers_only_if_the_job_keeps_them() {
    let site = site(&[], SPAN).await;
    for keeps in [true, false] {
        let id = submit(&site, json!({ "keep-containers-across-application-attempts": keeps })).await;
        let first = launch(&site, &id, 1).await;
        let mut before = master(first.clone(), &[&site.gateway.process], 7).await;
        await_spread(&mut before, [3, 4]).await;

        post(&site.east, &format!("/sim/containers/{}/complete", first.container.unwrap()), "1").await;
        let mut after = master(launch(&site, &id, 2).await, &[&site.gateway.process], 7).await;

        assert_eq!(spread(&after)[1], if keeps { 4 } else { 0 });
        beat_until(&mut after, "west is full again", async |after| spread(after)[1] == 4).await;
        let is_inherited = |id: &&_| after.given[*id] == "west" && before.given.contains_key(*id);
        assert_eq!(after.running.keys().filter(is_inherited).count(), if keeps { 4 } else { 0 });
        after.finish().await.unwrap();
        await_part(&site, &id, "FINISHED").await;
    }
}

#[tokio::test]
async fn the_second_attempt_of_a_mapreduce_job_stays_at_home() {
    let site = site(&[], SPAN).await;
    let id = submit(&site, json!({ "application-type": "MAPREDUCE" })).await;
    let first = launch(&site, &id, 1).await;
    await_spread(&mut master(first.clone(), &[&site.gateway.process], 5).await, [3, 2]).await;

    post(&site.east, &format!("/sim/containers/{}/complete", first.container.unwrap()), "1").await;
    let mut second = master(launch(&site, &id, 2).await, &[&site.gateway.process], 5).await;

    assert!(status(&site, &id).await["at_home"].as_str().unwrap().contains("commit their output"));
    beat_until(&mut second, "west has none", async |it| spread(it) == [3, 0] && containers(&site.west).await == 0)
        .await;
}
