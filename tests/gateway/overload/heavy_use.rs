//! What a large site does every day is never refused, with the default settings.

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::net::TcpStream;

use crate::rpc::connect;
use crate::support::fields::RESULT;
use crate::support::raw::{drain, head, status};
use crate::support::rpc::{Proto, read_reply};
use crate::support::{Gateway, Sim, Stub, application, cluster};

/// A gateway over one cluster that takes a while over each call, so that calls pile up.
async fn slow_site(running: usize) -> (Gateway, Sim) {
    let sim = Sim::with(&["--nodes=n[1-50]= res=65536:64", &format!("--running={running}")]).await;
    let gateway = Gateway::start(&cluster("east", &[sim.url()])).await;
    gateway.await_health("east", "up").await;
    sim.fail_with(json!({ "fault": "slow", "delay": "100ms" })).await;
    (gateway, sim)
}

/// Each route is asked on a connection of its own before any answer is read.
async fn all_at_once(gateway: &Gateway, routes: impl Iterator<Item = String>) -> Vec<TcpStream> {
    let ask = |route: String| gateway.process.say("http", head("GET", &route, "Connection: close\r\n"));
    let mut streams: Vec<_> = stream::iter(routes).then(ask).collect().await;
    for stream in &mut streams {
        assert_eq!(status(stream).await, Some(200));
    }
    streams
}

#[tokio::test]
async fn a_thousand_clients_poll_one_list_as_one_user() {
    let (gateway, _sim) = slow_site(20).await;
    let _cap = gateway.process.cap_growth(150);

    all_at_once(&gateway, (0..1000).map(|_| "apps?user.name=hue".to_owned())).await;

    let mut clients: Vec<_> = stream::iter(0..1000).then(|_| connect(&gateway, "hue")).collect().await;
    for reply in join_all(clients.iter_mut().map(|client| client.call("getApplications", Proto::new()))).await {
        assert_eq!(reply.unwrap().all(RESULT).len(), 20);
    }
}

#[tokio::test]
async fn a_job_server_polls_hundreds_of_applications_at_once() {
    let (gateway, sim) = slow_site(300).await;
    let (ids, mut client) = (sim.applications().await, connect(&gateway, "livy").await);

    all_at_once(&gateway, ids.iter().map(|id| format!("apps/{id}?user.name=livy"))).await;

    for id in &ids {
        client.send("getApplicationReport", Proto::about(id)).await.unwrap();
    }
    for _ in 0..300 {
        read_reply(&mut client.stream).await.1.unwrap();
    }
}

#[tokio::test]
async fn many_users_read_thirty_members() {
    let stubs: Vec<_> = (1..=30).map(Stub::start).collect();
    let mut config = String::new();
    for (stub, timestamp) in stubs.iter().zip(1..) {
        stub.hold(&[application(timestamp, 1)]);
        config += &cluster(&format!("c{timestamp}"), &[stub.url()]);
    }
    let gateway = Gateway::start(&config).await;

    let routes: Vec<_> = (0..10).map(|n| format!("apps?user.name=u{n}")).collect();

    for answer in join_all(routes.iter().map(|route| gateway.get(route))).await {
        assert_eq!(answer.ids().len(), 30);
    }
}

#[tokio::test]
async fn eight_users_each_hold_a_list_of_35_mb() {
    let stub = Stub::start(1);
    stub.answer("nodes", crate::limits::long_nodes(35 << 20));
    let gateway = Gateway::start(&format!("{}answer_timeout = '1m'", cluster("east", &[stub.url()]))).await;
    let _cap = gateway.process.cap_growth(600);

    let mut readers = all_at_once(&gateway, (0..8).map(|n| format!("nodes?user.name=u{n}"))).await;

    assert!(join_all(readers.iter_mut().map(drain)).await.iter().all(|size| *size > 35 << 20));
}
