//! What one client may send.

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{MIB, entities, nested};
use crate::rpc::{class, connect, scripted};
use crate::support::fields::application_submission_context::{AM_CONTAINER_SPEC, APPLICATION_NAME, RESOURCE};
use crate::support::fields::container_launch_context::COMMAND;
use crate::support::fields::resource::{MEMORY, VIRTUAL_CORES};
use crate::support::fields::sasl_state::NEGOTIATE;
use crate::support::fields::submit_application_request::APPLICATION_SUBMISSION_CONTEXT;
use crate::support::fields::{SASL_CALL_ID, rpc_sasl as sasl};
use crate::support::raw::{drain, head, status};
use crate::support::rpc::{Proto, frame, header};
use crate::support::{Fault, Federation, Site, Stub, job, until};

const SUBMISSION: &str = "application-submission-context";
const UNKNOWN_FIELD: u32 = 15;

#[tokio::test]
async fn a_head_may_have_64_kib_and_100_headers() {
    let federation = Federation::start().await;
    let (gateway, _cap) = (&federation.gateway.process, federation.gateway.process.cap_growth(30));
    let ask =
        async |route: &str, headers: &str| status(&mut gateway.say("http", head("GET", route, headers)).await).await;
    let long = |size| format!("X: {}\r\n", "x".repeat(size));

    assert_eq!(ask("metrics", &long((64 << 10) - 100)).await, Some(200));
    assert_eq!(ask("metrics", &"X: x\r\n".repeat(99)).await, Some(200));
    assert_eq!(ask(&format!("metrics?user.name={}", "x".repeat(256)), "").await, Some(200));

    assert_eq!(ask("metrics", &long(64 * MIB)).await, Some(431));
    assert_eq!(ask("metrics", &"X: x\r\n".repeat(10_000)).await, Some(431));
    assert_eq!(ask(&"x".repeat(64 * MIB), "").await, Some(431));
    assert_eq!(ask(&format!("metrics?user.name={}", "x".repeat(60_000)), "").await, Some(400));
}

#[tokio::test]
async fn queries_count_for_what_they_take_once_parsed() {
    let federation = Federation::with("answer_timeout = '1h'\n[limits]\nbuffered_mb = 64").await;
    let (gateway, _cap) = (&federation.gateway.process, federation.gateway.process.cap_growth(120));
    federation.west.fail_at("nodes", Fault::Hang).await;

    let mut held = Vec::new();
    for n in 0..60 {
        held.push(gateway.say("http", head("GET", &format!("nodes?n={n}{}", "&a".repeat(20_000)), "")).await);
    }

    let mut answers: FuturesUnordered<_> = held.iter_mut().map(status).collect();
    for _ in 0..50 {
        assert_eq!(answers.next().await, Some(Some(503)));
    }
}

#[tokio::test]
async fn a_body_may_have_128_mib() {
    let site = Site::start("").await;
    let (gateway, _cap) = (&site.gateway.process, site.gateway.process.cap_growth(640));

    assert_eq!(site.post("apps/new-application", " ".repeat(128 * MIB)).await.status, 200);

    let chunks = format!("{MIB:x}\r\n{}\r\n", " ".repeat(MIB)).repeat(129);
    for framing in ["Transfer-Encoding: chunked\r\n", "Content-Length: 1000000000000\r\n"] {
        let mut stream = gateway.say("http", head("POST", "apps", framing) + &chunks).await;
        assert_eq!(status(&mut stream).await, Some(413), "{framing}");
    }
}

#[tokio::test]
async fn a_large_submit_reaches_its_member_if_its_copies_fit_buffered_mb() {
    let site = Site::start("[limits]\nbuffered_mb = 64").await;
    let _cap = site.gateway.process.cap_growth(100);
    let command = |size| json!({ "am-container-spec": { "commands": { "command": "x".repeat(size) } } });

    let sent = site.submit(&site.new_id().await, command(8 * MIB)).await;

    // The answer is the member's own. A simulated one takes less than an RM does.
    assert!(["east", "west"].contains(&sent.home()), "{sent:?}");
    let refused = site.submit(&site.new_id().await, command(20 * MIB)).await;
    assert!(refused.status == 503 && refused.body.contains("buffered_mb"), "{refused:?}");
}

#[tokio::test]
async fn only_the_launch_context_of_an_rpc_submit_may_be_large() {
    let site = Site::start("[limits]\nbuffered_mb = 128").await;
    let _cap = site.gateway.process.cap_growth(128);
    let submit = async |field, content: Proto| {
        let id = site.new_id().await;
        let size = Proto::new().int(MEMORY, 1024).int(VIRTUAL_CORES, 1);
        let submission = Proto::about(&id).put(RESOURCE, size).put(field, content);
        let request = Proto::new().put(APPLICATION_SUBMISSION_CONTEXT, submission);
        let reply = connect(&site.gateway, "alice").await.call("submitApplication", request).await;
        (reply.err().map(|thrown| thrown.class), site.holders(&id).await.len())
    };
    let command = |size| Proto::new().put(COMMAND, vec![b'x'; size]);

    assert_eq!(submit(AM_CONTAINER_SPEC, command(16 * MIB)).await, (None, 1));

    let empty_variables = Proto(b"\x22\0".repeat(4 * MIB));
    assert_eq!(submit(AM_CONTAINER_SPEC, empty_variables).await, (Some("YarnException".into()), 0));
    assert_eq!(submit(APPLICATION_NAME, command(8 * MIB)).await, (Some("YarnException".into()), 0));
    assert_eq!(submit(AM_CONTAINER_SPEC, command(40 * MIB)).await, (Some("io".into()), 0));
}

#[tokio::test]
async fn unfinished_uploads_share_128_mib_and_leave_room_for_others() {
    let site = Site::start("").await;
    let (gateway, _cap) = (&site.gateway.process, site.gateway.process.cap_growth(250));
    let upload = head("POST", "apps?user.name=mallory", &format!("Content-Length: {}\r\n", 4 * MIB));
    let (upload, call) = (upload + &" ".repeat(4 * MIB - 1), frame(&[Proto(vec![0; 4 * MIB - 9])]));
    let mut held = Vec::new();

    for _ in 0..50 {
        let mut client = connect(&site.gateway, "mallory").await;
        _ = client.stream.write_all(&call[..call.len() - 1]).await;
        held.push((gateway.say("http", &upload).await, client.stream));
    }

    let (last_upload, last_call) = held.last_mut().unwrap();
    assert_eq!((status(last_upload).await, drain(last_call).await), (Some(503), 0));
    site.run(json!({ "padding": "x".repeat(500_000) })).await;
    drop(held);
    until("mallory has room again", async || {
        (site.post("apps/new-application?user.name=mallory", " ".repeat(4 * MIB)).await.status == 200).then_some(())
    })
    .await;
}

#[tokio::test]
async fn bodies_count_for_what_they_take_once_parsed() {
    let site = Site::start("").await;
    let _cap = site.gateway.process.cap_growth(250);
    let id = site.new_id().await;
    for member in [&site.east, &site.west] {
        member.fail_with(json!({ "fault": "hang", "calls": "writes" })).await;
    }
    let dense = format!(r#"{{"application-id":"{id}","x":[{}0]}}"#, "0,".repeat(MIB / 3));
    let request = head("POST", "apps?user.name=alice", &format!("Content-Length: {}\r\n", dense.len())) + &dense;

    let mut held = Vec::new();
    for _ in 0..40 {
        held.push(site.gateway.process.say("http", &request).await);
    }

    let mut answers: FuturesUnordered<_> = held.iter_mut().map(status).collect();
    for _ in 0..30 {
        assert_eq!(answers.next().await, Some(Some(503)));
    }
}

#[tokio::test]
async fn json_may_nest_128_deep_and_xml_64() {
    let site = Site::start("").await;
    let _cap = site.gateway.process.cap_growth(100);
    let as_json = async |depth: usize| {
        let job = job(&site.new_id().await, json!({ "x": "here" })).to_string();
        site.post("apps", job.replace(r#""here""#, &nested("[", "]", depth - 1))).await
    };
    let as_xml = async |depth: usize| {
        let (id, deep) = (site.new_id().await, nested("<x>", "</x>", depth - 1));
        let resource = "<resource><memory>1024</memory><vCores>1</vCores></resource>";
        site.post("apps", format!("<{SUBMISSION}><application-id>{id}</application-id>{resource}{deep}</{SUBMISSION}>"))
            .await
    };

    assert_eq!((as_json(128).await.status, as_xml(64).await.status), (202, 202));

    for answer in [as_json(129).await, as_json(500_000).await, as_xml(65).await, as_xml(300_000).await] {
        assert!(answer.status == 400 && answer.body.contains("deep"), "{answer:?}");
    }
}

#[tokio::test]
async fn xml_entities_are_never_expanded() {
    let (site, outside) = (Site::start("").await, Stub::start(1));
    let _cap = site.gateway.process.cap_growth(30);
    let (id, _) = site.run(json!({})).await;
    let declared = entities(&format!("{}/entity", outside.url()));

    for (prolog, entity) in [(&declared, "&e9;"), (&declared, "&outside;")] {
        let submit =
            format!("{prolog}<{SUBMISSION}><application-id>{id}</application-id><x>{entity}</x></{SUBMISSION}>");
        let submitted = site.post("apps", submit).await;
        assert!(submitted.status == 400 && submitted.body.contains("Cannot read the request's body"), "{submitted:?}");
        // A kill's body only passes through, but an RM must not be left to expand it either.
        let kill = format!("{prolog}<appstate><state>{entity}</state></appstate>");
        let killed = site.put(&format!("apps/{id}/state"), kill).await;
        assert!(killed.status == 400 && killed.body.contains("Cannot read the request's body"), "{killed:?}");
    }
    assert_eq!(outside.requests("/entity"), [""; 0]);
}

#[tokio::test]
async fn an_rpc_request_may_have_4_mib_and_nest_100_deep() {
    let (gateway, _east, _west) = scripted("").await;
    let _cap = gateway.process.cap_growth(60);
    let ask = async |request| connect(&gateway, "alice").await.call("getClusterMetrics", request).await;
    // Groups, as `UNKNOWN_FIELD`. They are the one nesting that a reader must follow without knowing the message.
    let groups = |depth| Proto(nested("\x7b", "\x7c", depth).into());

    assert!(ask(Proto::new().put(UNKNOWN_FIELD, vec![0; 4 * MIB - 200])).await.is_ok());
    assert!(ask(groups(100)).await.is_ok());

    assert_eq!(class(ask(Proto::new().put(UNKNOWN_FIELD, vec![0; 5 * MIB])).await), "YarnException");
    assert_eq!(class(ask(Proto::new().put(UNKNOWN_FIELD, vec![0; 129 * MIB])).await), "io");
    assert_eq!(class(ask(groups(101)).await), "InvalidProtocolBufferException");
    assert_eq!(class(ask(groups(MIB)).await), "InvalidProtocolBufferException");
}

#[tokio::test]
async fn a_handshake_frame_may_have_64_kib_and_a_name_1024_bytes() {
    let (gateway, _east, _west) = scripted("").await;
    let _cap = gateway.process.cap_growth(30);
    let negotiate =
        |size| frame(&[header(SASL_CALL_ID), Proto::new().int(sasl::STATE, NEGOTIATE).put(sasl::TOKEN, vec![0; size])]);
    let answered = async |port, size| {
        let mut stream = gateway.process.say(port, [b"hrpc\x09\0\xdf".to_vec(), negotiate(size)].concat()).await;
        _ = stream.shutdown().await;
        drain(&mut stream).await > 0
    };
    let ask_as = async |size| connect(&gateway, &"x".repeat(size)).await.call("getClusterMetrics", Proto::new()).await;

    for port in ["rpc", "scheduler"] {
        assert_eq!(join_all([(64 << 10) - 100, 64 * MIB].map(|size| answered(port, size))).await, [true, false]);
    }
    assert!(ask_as(1024).await.is_ok());
    assert_eq!(class(ask_as(60_000).await), "AccessControlException");
}
