//! What calls that span members hold: memory for their merges, and a connection to each member.

use futures::future::join_all;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{MIB, long_nodes};
use crate::rpc::connect;
use crate::support::raw::{drain, head, status};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::RpcStub;
use crate::support::{Fault, Federation, Gateway, Stub, cluster, recording};

/// A real RM's document, with copies of one leaf queue that make it about `size` bytes long.
fn long_scheduler(size: usize) -> String {
    let mut document: Value = serde_json::from_str(&recording("3.4.2/scheduler.json")).unwrap();
    let queues = &mut document["scheduler"]["schedulerInfo"]["queues"]["queue"];
    let leaf = queues.as_array().unwrap().iter().find(|queue| queue["queueName"] == "default").unwrap().clone();
    let copy = |n| {
        let mut leaf = leaf.clone();
        (leaf["queueName"], leaf["queuePath"]) = (json!(format!("q{n}")), json!(format!("root.q{n}")));
        leaf
    };
    *queues = (0..size / leaf.to_string().len()).map(copy).collect();
    document.to_string()
}

#[tokio::test]
async fn merges_of_queue_trees_stay_within_buffered_mb() {
    let federation = Federation::with("[limits]\nbuffered_mb = 128\nanswer_timeout = '1m'").await;
    let (gateway, document) = (&federation.gateway.process, long_scheduler(2 * MIB));
    federation.east.answer("scheduler", &document);
    federation.west.answer("scheduler", &document);
    let _cap = gateway.cap_growth(170);
    let read = async |user| {
        let request = head("GET", &format!("scheduler?user.name=u{user}"), "Connection: close\r\n");
        let mut stream = gateway.say("http", request).await;
        (status(&mut stream).await, drain(&mut stream).await > MIB)
    };

    assert_eq!(join_all((0..20).map(read)).await, [(Some(200), true); 20]);
}

#[tokio::test]
async fn healthy_members_are_not_blamed_for_the_memory_that_a_slow_one_ties_up() {
    let federation = Federation::with("answer_timeout = '1h'\n[limits]\nbuffered_mb = 16").await;
    federation.east.answer("nodes", long_nodes(5 * MIB));
    federation.west.fail_at("nodes?user.name=waiting", Fault::Hang).await;
    let mut waiting = Vec::new();

    let refused = loop {
        let route = format!("nodes?user.name=waiting{}", waiting.len());
        waiting.push(federation.gateway.process.say("http", head("GET", &route, "")).await);
        federation.east.await_requests("nodes", 2 * waiting.len() - 1).await;
        let answer = federation.get("nodes?user.name=late").await;
        if answer.body.len() < MIB {
            break answer;
        }
    };

    assert_eq!((refused.status, refused.missing()), (503, ""));
    assert!(refused.body.contains("buffered_mb") && refused.body.contains("waiting for cluster west"), "{refused:?}");
}

#[tokio::test]
async fn idle_connections_do_not_grow_with_users_times_members() {
    let (rpc, stubs) = (RpcStub::start().await, Vec::from_iter((1..=10).map(Stub::start)));
    let member =
        |(n, stub): (usize, &Stub)| format!("{}rpc = ['{}']\n", cluster(&format!("c{n}"), &[stub.url()]), rpc.address);
    let gateway = Gateway::start(&stubs.iter().enumerate().map(member).collect::<String>()).await;
    // This raises the test's own limit on open files.
    drop(gateway.process.connect("http").await);
    let before = gateway.process.descriptors();
    let call = async |user| {
        connect(&gateway, &format!("u{user}")).await.call("getClusterMetrics", Proto::new()).await.unwrap();
        gateway.process.descriptors().saturating_sub(before)
    };

    let open: Vec<_> = stream::iter(0..250).then(call).collect().await;

    let most = open.into_iter().max().unwrap();
    assert!(most < 1200, "{most} descriptors");
}
