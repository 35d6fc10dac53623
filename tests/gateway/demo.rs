//! `heddle demo`.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Process, get, until};

async fn start() -> (Process, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    (Process::start(folder.path(), &["demo", "--http", "127.0.0.1:0"]).await, folder)
}

#[tokio::test]
async fn it_shows_three_busy_clusters_as_one() {
    let (demo, _folder) = start().await;

    let answer = get(&demo.url("/heddle/v1/queues")).await;

    let root = &answer.json()["root"];
    assert_eq!(answer.missing(), "");
    assert!(root["members"].as_object().unwrap().keys().eq(["east", "north", "west"]));
    assert!(root["partitions"].as_object().unwrap().keys().eq(["", "gpu", "ssd"]));
    assert!(root["partitions"]["gpu"]["used"]["yarn.io/gpu"].as_i64() > Some(0));
    assert!(get(&demo.url("reservation/list?queue=nightly")).await.body.contains("reservation_"));
    let submitted = async || get(&demo.url("metrics")).await.json()["clusterMetrics"]["appsSubmitted"].as_i64();
    let at_first = submitted().await;
    until("another job arrives", async || (submitted().await > at_first).then_some(())).await;
}

#[tokio::test]
async fn it_holds_jobs() {
    let (demo, _folder) = start().await;

    let holds = async || get(&demo.url("apps?states=ACCEPTED")).await.body.contains("Held by Heddle").then_some(());

    until("a job is held", holds).await;
}

#[tokio::test]
async fn it_runs_a_job_on_two_clusters() {
    let (demo, _folder) = start().await;
    let running = async |cluster: &str| {
        let listed = get(&demo.url(&format!("/clusters/{cluster}/ws/v1/cluster/apps?user=erin"))).await.json();
        let apps = listed["apps"]["app"].as_array().cloned().unwrap_or_default();
        apps.into_iter().filter(|app| app["runningContainers"].as_i64() > Some(1)).collect::<Vec<_>>()
    };

    let part = until("east lends containers", async || {
        running("east").await.into_iter().find(|app| app["unmanagedApplication"] == true)
    })
    .await;

    assert!(running("west").await.iter().any(|app| app["id"] == part["id"] && app["name"] == "backfill"));
}

#[tokio::test]
async fn every_address_that_it_suggests_answers() {
    let (demo, _folder) = start().await;

    let output = demo.output();
    let suggested: Vec<_> = output.split("curl '").skip(1).map(|rest| rest.split('\'').next().unwrap()).collect();

    assert!(suggested.len() >= 5, "{output}");
    for url in suggested {
        assert_eq!(get(url).await.status, 200, "{url}");
    }
}

#[tokio::test]
async fn it_stops_on_an_interrupt_or_when_its_terminal_closes_and_leaves_no_file() {
    for signal in [Signal::SIGINT, Signal::SIGHUP] {
        let (mut demo, folder) = start().await;

        kill(Pid::from_raw(demo.child.id().unwrap() as i32), signal).unwrap();

        assert!(until("it ends", async || demo.child.try_wait().unwrap()).await.success());
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
