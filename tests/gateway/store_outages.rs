//! A store that is down, full, locked or failing over.

use reqwest::Method;
use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use crate::support::database::Balancer;
use crate::support::postgres::{self, Postgres};
use crate::support::{Site, job, until};

pub async fn site_at(port: u16) -> Site {
    Site::start(&format!("[store]\nurl = {:?}", postgres::url(port))).await
}

async fn store_is_up(site: &Site) -> bool {
    site.get("/metrics")
        .await
        .body
        .lines()
        .find_map(|line| line.strip_prefix("heddle_store_up "))
        .unwrap()
        .starts_with('1')
}

async fn await_a_job_that_runs(site: &Site) {
    let runs = async || {
        let offer = site.post("apps/new-application", "").await.json();
        let answer = site.post("apps", job(offer["application-id"].as_str()?, json!({}))).await;
        (answer.status == 202).then_some(())
    };
    until("a job is taken", runs).await;
}

#[tokio::test]
async fn a_store_that_can_be_read_but_not_written_is_down_until_it_takes_writes() {
    let site = Site::start("").await;
    let (running, _) = site.run(json!({})).await;
    let fail = "BEGIN SELECT RAISE(FAIL, 'database or disk is full'); END";
    site.alter_store(&format!("CREATE TRIGGER full BEFORE INSERT ON heddle_homes {fail}")).await;
    let reads = async || {
        let scrape = site.get("/metrics").await.body;
        let counted = "heddle_store_duration_seconds_count{operation=\"read\"} ";
        scrape.lines().find_map(|line| line.strip_prefix(counted)?.parse::<u64>().ok()).unwrap()
    };

    site.submit(&site.new_id().await, json!({})).await.assert_retriable();

    let before = reads().await;
    let stays_down = async || {
        assert!(!store_is_up(&site).await);
        (reads().await > before + 3).then_some(())
    };
    until("the store was read again", stays_down).await;
    assert_eq!(site.get(&format!("apps/{running}")).await.status, 200);
    assert_eq!(site.get("apps/application_1_0001").await.status, 404);

    site.alter_store("DROP TRIGGER full").await;
    until("the store is up, with no call", async || store_is_up(&site).await.then_some(())).await;
    site.run(json!({})).await;
}

#[tokio::test]
async fn a_kill_is_answered_while_its_audit_record_waits_for_the_store() {
    let site = Site::start("").await;
    let (id, _) = site.run(json!({})).await;
    let url = format!("sqlite:{}/heddle.db", site.gateway.folder.path().display());
    let mut rival = SqliteConnection::connect(&url).await.unwrap();
    let lock = rival.begin_with("BEGIN IMMEDIATE").await.unwrap();

    assert!(site.put(&format!("apps/{id}/state"), json!({ "state": "KILLED" })).await.status < 300);

    // Had the kill waited until the write gave up, there would be no record.
    lock.rollback().await.unwrap();
    let newest = async || site.get("/heddle/v1/audit?action=kill").await.json()["records"][0].clone();
    let record = until("the kill is on record", async || Some(newest().await).filter(|it| it["result"] == "ok")).await;
    assert_eq!(record["subject"], id);
}

#[tokio::test]
async fn a_gateway_whose_store_hangs_up_starts_and_serves_reads() {
    let nowhere = Balancer::to(0).await;
    let site = site_at(nowhere.port).await;
    site.east.submit("application_7_0001", &[]).await;

    assert_eq!(site.get("apps").await.ids(), ["application_7_0001"]);
    assert_eq!(site.get("apps/application_7_0001").await.home(), "east");
    site.submit("application_7_0002", json!({})).await.assert_retriable();
    assert!(!store_is_up(&site).await);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn a_gateway_that_started_without_postgres_takes_submits_and_sets_cookies_once_it_is_back() {
    let server = Postgres::create().await;
    server.crash().await;
    let site = site_at(server.port).await;
    site.gateway.process.write(Method::POST, "apps/new-application", "").await.assert_retriable();

    server.start().await;

    await_a_job_that_runs(&site).await;
    assert!(site.get("info?user.name=alice").await.header("Set-Cookie").contains("u=alice"));
    assert!(store_is_up(&site).await);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn connections_on_which_postgres_falls_silent_are_replaced() {
    let server = Postgres::create().await;
    let address = Balancer::to(server.port).await;
    let site = site_at(address.port).await;
    futures::future::join_all((0..20).map(|_| site.run(json!({})))).await;

    address.silence_open_connections();

    await_a_job_that_runs(&site).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn a_standby_of_postgres_is_left_once_the_address_leads_to_the_primary() {
    let server = Postgres::create().await;
    let address = Balancer::to(server.port).await;
    let site = site_at(address.port).await;
    let standby = server.lagging_standby().await;
    address.lead_to(standby.port);
    server.crash().await;
    site.post("apps/new-application", "").await.assert_retriable();
    assert!(!store_is_up(&site).await);

    server.start().await;
    address.lead_to(server.port);

    await_a_job_that_runs(&site).await;
    site.gateway.process.await_output("is a standby").await;
}
