//! Ways to set up a store that must either work or be refused.

use futures::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::store_outages::site_at;
use crate::support::postgres::{self, Postgres};
use crate::support::{Federation, Gateway, Process, Stub, heddle, job};

/// What `heddle serve` says as it refuses to start.
async fn refusal(store: &str) -> String {
    let (folder, member) = (tempfile::tempdir().unwrap(), Stub::start(1));
    let cluster = format!("--cluster=a={}", member.url());
    let (code, output) = heddle(folder.path(), &["serve", "--http=127.0.0.1:0", &cluster, "--store", store]).await;
    assert_eq!(code, 1, "{output}");
    output
}

#[tokio::test]
async fn only_gateways_that_share_a_store_make_an_ha_set() {
    let (one, other) = tokio::join!(Federation::start(), Federation::start());
    let folder = one.gateway.folder.path();
    let replica = Process::start(folder, Gateway::ARGUMENTS).await;
    let by_url = |gateway: &Process| format!("--url={}", gateway.url("/"));
    let by_host = |gateway: &Process| gateway.address("http").replace(':', ",http=");

    for name in [by_url, by_host] {
        let first = name(&one.gateway.process);
        let (code, output) = heddle(folder, &["client-config", &first, &name(&replica)]).await;
        assert!(code == 0 && output.contains("heddle1,heddle2"), "{output}");

        let (code, output) = heddle(folder, &["client-config", &first, &name(&other.gateway.process)]).await;
        assert!(code == 1 && output.contains("have separate stores") && !output.contains("<?xml"), "{output}");
    }
}

#[tokio::test]
async fn a_server_on_another_host_that_offers_no_tls_is_told_nothing() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("postgres://me@db.invalid:{}/db?hostaddr=127.0.0.1", listener.local_addr().unwrap().port());
    let decline_tls = async {
        let (mut client, _) = listener.accept().await.unwrap();
        client.read_exact(&mut [0; 8]).await.unwrap();
        client.write_all(b"N").await.unwrap();
        client.read(&mut [0; 64]).await.unwrap()
    };

    let (output, bytes_in_clear) = tokio::join!(refusal(&url), decline_tls);

    assert_eq!(bytes_in_clear, 0);
    assert!(output.contains("sslrootcert=") && output.contains("sslmode=disable"), "{output}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn a_login_or_database_that_postgres_lacks_stops_the_start() {
    let server = Postgres::create().await;
    for wrong in ["user=nobody", "dbname=nothing"] {
        let output = refusal(&format!("{}?{wrong}", postgres::url(server.port))).await;

        assert!(output.contains("does not exist"), "{output}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server"]
async fn attempts_are_flushed_although_postgres_has_synchronous_commit_off() {
    let server = Postgres::create().await;
    server.execute("ALTER DATABASE postgres SET synchronous_commit = off").await;
    let site = site_at(server.port).await;

    server.execute("ALTER TABLE heddle_homes ADD CHECK (current_setting('synchronous_commit') <> 'off')").await;

    site.run(json!({})).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's server and PgBouncer"]
async fn replicas_reach_postgres_through_pgbouncer_unless_it_pools_statements() {
    let server = Postgres::create().await;
    // Two connections for ten clients, so that their transactions take turns on each.
    for (mode, connections) in [("transaction", 2), ("session", 20)] {
        let pooler = server.pooler(mode, connections).await;
        let site = site_at(pooler.port).await;
        let replica = site.replica().await;

        let submit = async |gateway: &Process| {
            gateway.write(Method::POST, "apps", job(&gateway.new_id().await, json!({}))).await.status
        };
        let statuses = join_all([&site.gateway.process, &replica].into_iter().cycle().take(60).map(submit)).await;

        assert_eq!(statuses, [202; 60], "{mode}");
        assert_eq!(site.get("apps").await.ids().len(), 60);
    }

    let pooler = server.pooler("statement", 2).await;
    let output = refusal(&postgres::url(pooler.port)).await;
    assert!(output.contains("pool_mode must be session or transaction"), "{output}");
}
