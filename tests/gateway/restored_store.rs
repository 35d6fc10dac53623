//! A store that goes back in time under running gateways loses no job, and runs none twice.

use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;

use crate::support::database::{Database, Restore};
use crate::support::{Answer, Gateway, Process, Site, cluster, job, until};

async fn site_on(database: &Database) -> Site {
    Site::start(&format!("{}{}", Site::EAST_FIRST, database.config())).await
}

/// Repeats a write for as long as a client would.
async fn insist(gateway: &Process, path: &str, body: impl ToString) -> Answer {
    let answered =
        async || Some(gateway.write(Method::POST, path, body.to_string()).await).filter(|it| it.status != 503);
    until(&format!("{path} is answered"), answered).await
}

/// Jobs go west while east is drained, and the restore takes back both the jobs' homes and the drain.
async fn run_west(site: &Site) -> Vec<String> {
    assert_eq!(site.command("cluster drain east").await.0, 0);
    let mut ids = Vec::new();
    for _ in 0..3 {
        ids.push(site.run(json!({})).await.0);
    }
    ids
}

async fn assert_ids_are_new_and_homes_are_found(site: &Site, gateway: &Process, lost: &[String]) {
    let offer = insist(gateway, "apps/new-application", "").await.json();
    let id = offer["application-id"].as_str().unwrap();
    assert!(lost.iter().all(|old| id > old.as_str()), "{id} after {lost:?}");
    assert_eq!(insist(gateway, "apps", job(id, json!({}))).await.status, 202);
    for id in lost {
        assert_eq!(insist(gateway, "apps", job(id, json!({}))).await.home(), "west");
        assert_eq!(site.holders(id).await, ["west"]);
    }
    gateway.await_output("may have lost writes").await;
}

async fn the_gateway_notices(database: Database, how: Restore) {
    let site = site_on(&database).await;

    let lost = database.losing(how, run_west(&site)).await;

    assert_ids_are_new_and_homes_are_found(&site, &site.gateway.process, &lost).await;
}

async fn a_replica_that_saw_none_of_the_lost_writes_notices(database: Database, how: Restore) {
    let mut site = site_on(&database).await;
    let replica = site.replica().await;
    replica.new_id().await;
    until("the replica is stopped without the store's lock", async || {
        replica.signal(Signal::SIGCONT);
        replica.signal(Signal::SIGSTOP);
        (site.post("apps/new-application", "").await.status == 200).then_some(())
    })
    .await;

    let work = async {
        let lost = run_west(&site).await;
        site.gateway.process.child.kill().await.unwrap();
        lost
    };
    let lost = database.losing(how, work).await;
    replica.signal(Signal::SIGCONT);

    assert_ids_are_new_and_homes_are_found(&site, &replica, &lost).await;
}

#[tokio::test]
async fn counters_that_fell_are_noticed() {
    the_gateway_notices(Database::sqlite(), Restore::Rows).await;
}

#[tokio::test]
async fn a_loaded_dump_is_noticed_by_any_replica() {
    a_replica_that_saw_none_of_the_lost_writes_notices(Database::sqlite(), Restore::Dump).await;
}

#[tokio::test]
#[ignore = "needs sqlite3"]
async fn a_restore_by_sqlite3_is_noticed_by_any_replica() {
    a_replica_that_saw_none_of_the_lost_writes_notices(Database::sqlite(), Restore::Sqlite3).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn a_dump_loaded_into_postgres_is_noticed_by_any_replica() {
    a_replica_that_saw_none_of_the_lost_writes_notices(Database::postgres().await, Restore::Dump).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn a_failover_of_postgres_is_noticed_by_any_replica() {
    a_replica_that_saw_none_of_the_lost_writes_notices(Database::postgres().await, Restore::Failover).await;
}

#[tokio::test]
async fn a_submit_that_is_on_its_way_when_its_record_is_lost_goes_nowhere_else() {
    let database = Database::sqlite();
    let site = site_on(&database).await;
    let id = site.new_id().await;
    site.west.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;

    let work = async {
        site.command("cluster drain east").await;
        tokio::select! {
            answer = site.submit(&id, json!({})) => panic!("{answer:?}"),
            () = site.west.await_hits(1) => {}
        }
    };
    database.losing(Restore::Dump, work).await;
    site.command("cluster resume east").await;

    site.submit(&id, json!({})).await.assert_retriable();
    site.west.fail("none").await;
    assert_eq!(insist(&site.gateway.process, "apps", job(&id, json!({}))).await.home(), "west");
    assert_eq!(site.holders(&id).await, ["west"]);
}

#[tokio::test]
async fn a_restored_attempt_that_ended_unsent_does_not_hide_the_real_home() {
    let database = Database::sqlite();
    let mut site = site_on(&database).await;
    let replica = site.replica().await;
    let id = site.new_id().await;
    site.east.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;
    tokio::select! {
        answer = site.submit(&id, json!({})) => panic!("{answer:?}"),
        () = site.east.await_hits(1) => {}
    }
    site.gateway.process.child.kill().await.unwrap();
    site.east.fail("standby").await;

    // The backup has the open attempt at east. The one that followed it, at west, is lost.
    database.losing(Restore::Dump, site.west.submit(&id, &[])).await;
    site.east.fail("none").await;
    site.gateway.process = replica;
    site.gateway.await_health("east", "up").await;

    assert_eq!(insist(&site.gateway.process, "apps", job(&id, json!({}))).await.home(), "west");
    assert_eq!(site.holders(&id).await, ["west"]);
    let poll = site.get(&format!("apps/{id}")).await;
    assert_eq!((poll.status, poll.home()), (200, "west"));
}

#[tokio::test]
async fn an_id_that_was_taken_before_a_restore_can_be_used_after_it() {
    let (database, east) = (Database::sqlite(), Site::member("east", &[]).await);
    let config = format!("{}answer_timeout = \"1s\"\n{}", cluster("east", &[east.url()]), database.config());
    let gateway = Gateway::start(&config).await;

    let offer = database.losing(Restore::Dump, insist(&gateway.process, "apps/new-application", "")).await.json();

    let id = offer["application-id"].as_str().unwrap();
    assert_eq!(insist(&gateway.process, "apps", job(id, json!({}))).await.status, 202);
    assert_eq!(east.applications().await, [id]);
}
