//! Many connections, users, ids and queries.

use std::ops::Range;

use futures::{StreamExt, stream};
use tokio::net::TcpStream;

use crate::rpc::{connect, scripted};
use crate::support::fields::sasl_state::NEGOTIATE;
use crate::support::fields::{SASL_CALL_ID, rpc_sasl as sasl};
use crate::support::raw::{drain, head, status};
use crate::support::rpc::{Proto, frame, header, read_frame};
use crate::support::{Fault, Federation, Gateway, Sim, cluster, until};

const PORTS: [&str; 3] = ["http", "rpc", "scheduler"];

/// Makes a first call, or a master's first step.
async fn is_served(gateway: &Gateway, port: &str) -> bool {
    let process = &gateway.process;
    if port == "http" {
        return status(&mut process.say(port, head("GET", "metrics", "")).await).await == Some(200);
    }
    let negotiate =
        [&b"hrpc\x09\0\xdf"[..], &frame(&[header(SASL_CALL_ID), Proto::new().int(sasl::STATE, NEGOTIATE)])].concat();
    read_frame(&mut process.say(port, negotiate).await).await.is_ok()
}

#[tokio::test]
async fn silent_connections_are_bounded_and_give_way_on_every_port() {
    let (gateway, _east, _west) =
        scripted("[limits]\nhttp_connections = 16\nrpc_connections = 16\nrelayed_connections = 16").await;
    let (process, _cap) = (&gateway.process, gateway.process.cap_growth(30));
    let (before, mut held) = (process.descriptors(), Vec::<TcpStream>::new());
    for port in PORTS {
        held.extend(stream::iter(0..15).then(|_| process.connect(port)).collect::<Vec<_>>().await);
        assert!(is_served(&gateway, port).await, "{port}");
        held.extend(stream::iter(0..300).then(|_| process.connect(port)).collect::<Vec<_>>().await);
    }

    for port in PORTS {
        until(&format!("{port} serves a newcomer"), async || is_served(&gateway, port).await.then_some(())).await;
    }

    assert!(process.descriptors() < before + 3 * 16 + 10);
    assert_eq!(drain(&mut held[0]).await, 0);
}

#[tokio::test]
async fn a_connection_with_a_call_under_way_keeps_its_place() {
    let federation = Federation::with("answer_timeout = '1h'\n[limits]\nhttp_connections = 2").await;
    let gateway = &federation.gateway.process;
    federation.west.fail_at("nodes", Fault::Hang).await;
    let mut waiting = Vec::new();
    for count in 1..=2 {
        waiting.push(gateway.say("http", head("GET", &format!("nodes?n={count}"), "")).await);
        federation.west.await_requests("nodes", count).await;
    }

    assert_eq!(status(&mut gateway.connect("http").await).await, Some(503));

    federation.west.fail(Fault::None).await;
    for stream in &mut waiting {
        assert_eq!(status(stream).await, Some(200));
    }
}

#[tokio::test]
async fn distinct_users_ids_and_queries_leave_memory_sockets_and_labels_bounded() {
    let sim = Sim::start("east", 1).await;
    let gateway = Gateway::start(&cluster("east", &[sim.url()])).await;
    let gateway = &gateway;
    let visit = async |n: usize| {
        let (user, id) = (format!("{n:0>200}"), format!("application_{n}_0001"));
        for (route, expected) in [
            (format!("apps/{id}?user.name={user}"), 404),
            (format!("nodes?user.name={user}&q{n}={}", "x".repeat(1000)), 200),
            (format!("route{n}?user.name={user}"), 404),
        ] {
            let mut stream = gateway.process.say("http", head("GET", &route, "")).await;
            assert_eq!(status(&mut stream).await, Some(expected), "{route:.80}");
        }
        let mut client = connect(gateway, &user).await;
        assert_eq!(client.report(&id).await.unwrap_err().class, "ApplicationNotFoundException");
        assert_eq!(
            client.call(&format!("method{n}"), Proto::new()).await.unwrap_err().class,
            "RpcNoSuchMethodException"
        );
    };
    let crowd = async |users: Range<usize>| {
        stream::iter(users).for_each_concurrent(8, &visit).await;
        let metrics = gateway.get("/metrics").await;
        assert_eq!(metrics.status, 200);
        metrics.body.lines().filter(|line| !line.starts_with('#')).count()
    };
    let series = crowd(1..30).await;
    let (before, _cap) = (gateway.process.descriptors(), gateway.process.cap_growth(20));

    let series_then = crowd(30..630).await;

    assert!(series_then < series + 50, "{series} series became {series_then}");
    assert!(gateway.process.descriptors() < before + 512);
}
