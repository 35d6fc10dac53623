//! What members may send, and how much of it the gateway holds for clients that do not read.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::{MIB, entities, long_node_reports, long_nodes, nested};
use crate::rpc::{APP, class, connect, report, scripted};
use crate::support::fields::application_report::DIAGNOSTICS;
use crate::support::fields::get_queue_info_request::{INCLUDE_CHILD_QUEUES, RECURSIVE};
use crate::support::fields::queue_info::CHILD_QUEUES;
use crate::support::fields::yarn_application_state::RUNNING;
use crate::support::fields::{RESULT, get_queue_info_request as queue_request, queue_info};
use crate::support::raw::{drain, head, status};
use crate::support::rpc::Proto;
use crate::support::rpc_stub::Script;
use crate::support::{Federation, Gateway, application, cluster, until};

const BUDGET: &str = "[limits]\nbuffered_mb = 64";
/// More than the sockets between a gateway and its client hold.
const LONG: usize = 6 * MIB;

/// The address of a server whose every answer is `start`, and then `chunk` without end.
async fn flood(start: Vec<u8>, chunk: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            let (start, chunk) = (start.clone(), chunk.clone());
            tokio::spawn(async move {
                _ = stream.read(&mut [0; 4096]).await;
                _ = stream.write_all(&start).await;
                while stream.write_all(chunk.as_bytes()).await.is_ok() {}
            });
        }
    });
    format!("http://{address}")
}

#[tokio::test]
async fn a_members_answer_may_have_answer_mb() {
    let (gateway, east, west) = scripted("[limits]\nanswer_mb = 1").await;
    let _cap = gateway.process.cap_growth(30);
    east.web.answer("nodes", long_nodes(MIB));
    west.web.answer("nodes", long_nodes(MIB + 1));
    east.rpc.on("getClusterNodes", Script::Reply(long_node_reports(MIB - 100)));
    west.rpc.on("getClusterNodes", Script::Reply(long_node_reports(64 * MIB)));

    let (rest, rpc) =
        (gateway.get("nodes").await, connect(&gateway, "alice").await.call("getClusterNodes", Proto::new()).await);

    assert_eq!((rest.missing(), rest.body.len()), ("west=invalid", MIB));
    assert!(rpc.unwrap() == long_node_reports(MIB - 100));
}

#[tokio::test]
async fn an_endless_answer_is_cut_off_and_so_is_one_that_inflates_hugely() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(&[b' '; 1 << 16]).unwrap();
    let gzip = gzip.finish().unwrap();
    let bomb = gzip.repeat(MIB / gzip.len());
    let bomb_head = format!("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: {}\r\n\r\n", bomb.len());
    let spaces = " ".repeat(1 << 16);
    let floods = [
        ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", format!("10000\r\n{spaces}\r\n")),
        ("HTTP/1.1 200 OK\r\nContent-Length: 1000000000000\r\n\r\n", spaces.clone()),
        ("HTTP/1.1 200 OK\r\n\r\n", spaces),
        ("HTTP/1.1 200 OK\r\nX: ", "x".repeat(1 << 16)),
    ];
    let mut config = cluster("gzip", &[flood([bomb_head.into_bytes(), bomb].concat(), " ".repeat(1 << 16)).await]);
    for (index, (start, chunk)) in floods.into_iter().enumerate() {
        config += &cluster(&format!("c{index}"), &[flood(start.into(), chunk).await]);
    }
    let gateway = Gateway::start(&(config + "[limits]\nanswer_mb = 1\nanswer_timeout = '1h'")).await;
    let _cap = gateway.process.cap_growth(40);

    let answer = gateway.get("nodes").await;

    answer.assert_retriable();
    assert!(answer.missing().starts_with("gzip=invalid, c0=invalid, c1=invalid, c2=invalid, c3="), "{answer:?}");
}

#[tokio::test]
async fn a_members_document_may_not_nest_deeply_or_declare_entities() {
    let federation = Federation::start().await;
    let (west, _cap) = (&federation.west, federation.gateway.process.cap_growth(40));
    let json = |depth: usize| format!(r#"{{"clusterMetrics":{{"x":{}}}}}"#, nested("[", "]", depth - 2));
    let xml = |prolog: &str, content: &str| format!("{prolog}<clusterMetrics>{content}</clusterMetrics>");
    let declared = entities(&format!("{}/entity", west.url()));

    for (media_type, document, missing) in [
        ("application/json", json(128), ""),
        ("application/json", json(MIB), "west=invalid"),
        ("application/xml", xml("", &nested("<x>", "</x>", 63)), ""),
        ("application/xml", xml("", &nested("<x>", "</x>", 300_000)), "west=invalid"),
        ("application/xml", xml(&declared, "<x>&e9;&outside;</x>"), "west=invalid"),
    ] {
        west.answer_with("metrics", 200, media_type, &document);
        for answer in [federation.get("metrics").await, federation.gateway.get_xml("metrics").await] {
            assert_eq!((answer.status, answer.missing()), (200, missing), "{document:.100}");
        }
    }
    assert_eq!(west.requests("/entity"), [""; 0]);
}

#[tokio::test]
async fn a_list_may_not_be_all_tiny_elements() {
    let federation = Federation::start().await;
    let _cap = federation.gateway.process.cap_growth(80);
    let list = |count: usize| format!(r#"{{"nodes":{{"node":[{}{{}}]}}}}"#, r#"{"a":1},"#.repeat(count));
    federation.east.answer("nodes", list(100_000));
    federation.west.answer("nodes", list(2 * MIB));

    assert_eq!(federation.get("nodes").await.missing(), "west=invalid");
}

#[tokio::test]
async fn a_members_queues_may_nest_64_deep() {
    let (gateway, east, west) = scripted("").await;
    let _cap = gateway.process.cap_growth(40);
    let list = async |depth| {
        let tree = (0..depth).fold(Proto::new().put(queue_info::QUEUE_NAME, "q"), |child, _| {
            Proto::new().put(queue_info::QUEUE_NAME, "q").put(CHILD_QUEUES, child)
        });
        for member in [&east, &west] {
            let root = tree.clone().put(queue_info::QUEUE_NAME, "root");
            member.rpc.on("getQueueInfo", Script::Reply(Proto::new().put(RESULT, root)));
        }
        let query = Proto::new().put(queue_request::QUEUE_NAME, "root").int(INCLUDE_CHILD_QUEUES, 1).int(RECURSIVE, 1);
        connect(&gateway, "alice").await.call("getQueueInfo", query).await
    };

    assert!(list(64).await.is_ok());
    assert_eq!(class(list(20_000).await), "StandbyException");
}

/// Without a bound, these readers would hold 360 MB, or twice that.
async fn unread_answers_are_bounded(config: &str, accept: &str, route: impl Fn(usize) -> String) {
    let federation = Federation::with(&format!("{BUDGET}\n{config}")).await;
    let (gateway, _cap) = (&federation.gateway.process, federation.gateway.process.cap_growth(200));
    federation.west.answer("nodes", long_nodes(LONG));
    federation.east.hold(&[application(Federation::EAST, 1)]);
    let (mut held, accept) = (Vec::new(), format!("Accept: {accept}\r\n"));

    for index in 0..60 {
        let mut stream = gateway.say("http", head("GET", &route(index), &accept)).await;
        held.push((status(&mut stream).await.unwrap(), stream));
        if held.iter().filter(|(status, _)| *status == 503).count() == 10 {
            break;
        }
    }

    // On a slow machine, readers are dropped meanwhile and make room again.
    assert!(held.iter().any(|(status, _)| *status == 503));
    assert_eq!((held[0].0, federation.get("apps/application_1000_0001").await.status), (200, 200));
    until("those who do not read have lost their answers", async || {
        let mut stream = gateway.say("http", head("GET", &route(60), &accept)).await;
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        (status(&mut stream).await == Some(200)).then_some(())
    })
    .await;
    // Each runs out of patience in its own time. One that has not would be served in full, and stay open.
    let answered = held.iter_mut().filter(|(status, _)| *status == 200);
    let (first_to_end, ..) = futures::future::select_all(answered.map(|(_, stream)| Box::pin(drain(stream)))).await;
    assert!(first_to_end < LONG);
}

#[tokio::test]
async fn unread_json_is_bounded_however_many_users_ask() {
    unread_answers_are_bounded("", "application/json", |index| format!("nodes?partial=false&user.name=u{index}")).await;
}

#[tokio::test]
async fn unread_json_is_bounded_though_the_cache_had_it() {
    let accept = "application/json\r\nCache-Control: no-cache";
    unread_answers_are_bounded("[reads]\ncache_for = '1h'", accept, |_| "nodes?partial=false".to_owned()).await;
}

#[tokio::test]
async fn unread_xml_is_bounded() {
    unread_answers_are_bounded("", "application/xml", |_| "nodes?partial=false".to_owned()).await;
}

#[tokio::test]
async fn unread_rpc_replies_are_bounded_and_leave_room_for_others() {
    let (gateway, _east, west) = scripted(&format!("{BUDGET}\n[reads]\npartial_totals = false")).await;
    let _cap = gateway.process.cap_growth(200);
    west.rpc.on("getClusterNodes", Script::Reply(long_node_reports(LONG)));
    let long_report = report(APP, RUNNING).put(DIAGNOSTICS, vec![b'x'; MIB]);
    west.rpc.on("getApplications", Script::Reply(Proto::new().put(RESULT, long_report)));
    let mut held = Vec::new();

    for _ in 0..30 {
        let mut client = connect(&gateway, "mallory").await;
        client.send("getClusterNodes", Proto::new()).await.unwrap();
        held.push((client.stream.read_u32().await.unwrap() as usize > LONG, client));
    }

    assert!(held[0].0 && held.iter().any(|(answered, _)| !answered));
    assert!(connect(&gateway, "alice").await.call("getApplications", Proto::new()).await.is_ok());
    assert!(
        connect(&gateway, "mallory")
            .await
            .report("application_1_0001")
            .await
            .is_err_and(|it| it.class.contains("NotFound"))
    );
}
