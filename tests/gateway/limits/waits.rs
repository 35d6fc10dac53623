//! How long the gateway waits for a peer. These waits are not settings, so the test takes as long as the longest:
//! `cargo test in_real_time -- --ignored`.

use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::sleep;

use super::{MIB, long_node_reports, long_nodes};
use crate::rpc::relay::{closed_port, master, meet, running};
use crate::rpc::{APP, class, connect, scripted};
use crate::support::Federation;
use crate::support::fields::sasl_state::NEGOTIATE;
use crate::support::fields::{SASL_CALL_ID, rpc_sasl as sasl};
use crate::support::raw::{drain, head, status};
use crate::support::rpc::{Proto, frame, header, read_frame, read_reply};
use crate::support::rpc_stub::Script;
use crate::tls::Authority;

const LONG: usize = 16 * MIB;

/// A peer that pauses for five seconds less than `limit` gets on, and one that pauses for five more does not.
async fn waits(what: &str, limit: u64, gets_on_after: impl AsyncFn(Duration) -> bool) {
    let [under, over] = [limit - 5, limit + 5].map(Duration::from_secs);
    assert_eq!(tokio::join!(gets_on_after(under), gets_on_after(over)), (true, false), "{what}");
}

#[tokio::test]
#[ignore = "takes 155 s, nearly all of them idle"]
async fn in_real_time_slow_and_idle_clients_are_given_up() {
    let (gateway, _east, west) = scripted("").await;
    let (process, _cap) = (&gateway.process, gateway.process.cap_growth(250));
    west.web.answer("nodes", long_nodes(LONG));
    west.rpc.on("getClusterNodes", Script::Reply(long_node_reports(LONG)));
    let finish_late = async |port, bytes: &[u8], late: usize, pause| {
        let (first, last) = bytes.split_at(bytes.len() - late);
        let mut stream = process.say(port, first).await;
        sleep(pause).await;
        _ = stream.write_all(last).await;
        stream
    };
    let http = async |request: &str, late, pause| {
        status(&mut finish_late("http", request.as_bytes(), late, pause).await).await
    };
    let (get, post) = (head("GET", "metrics", ""), head("POST", "metrics", "Content-Length: 1\r\n") + " ");
    let negotiate =
        [&b"hrpc\x09\0\xdf"[..], &frame(&[header(SASL_CALL_ID), Proto::new().int(sasl::STATE, NEGOTIATE)])].concat();
    let greet = async |port, pause| read_frame(&mut finish_late(port, &negotiate, 1, pause).await).await.is_ok();

    tokio::join!(
        waits("a silent HTTP client", 60, async |pause| http(&get, get.len(), pause).await.is_some()),
        waits("a slow head", 60, async |pause| http(&get, 1, pause).await == Some(200)),
        waits("a slow body", 30, async |pause| http(&post, 1, pause).await != Some(408)),
        waits("an unread answer", 60, async |pause| {
            let mut stream = process.say("http", head("GET", "nodes", "Connection: close\r\n")).await;
            assert_eq!(status(&mut stream).await, Some(200));
            sleep(pause).await;
            drain(&mut stream).await > LONG
        }),
        waits("a TLS handshake", 10, async |pause| {
            let authority = Authority::new("ours");
            let federation = Federation::with(&authority.section()).await;
            let mut stream = federation.gateway.process.connect("http").await;
            sleep(pause).await;
            _ = stream.write_all(get.as_bytes()).await;
            status(&mut stream).await == Some(400)
        }),
        waits("an RPC handshake", 30, async |pause| greet("rpc", pause).await),
        waits("a master's handshake", 30, async |pause| greet("scheduler", pause).await),
        waits("a slow frame", 30, async |pause| {
            let (mut client, ping) = (connect(&gateway, "alice").await, frame(&[header(-4)]));
            client.stream.write_all(&ping[..5]).await.unwrap();
            sleep(pause).await;
            _ = client.stream.write_all(&ping[5..]).await;
            client.call("getClusterMetrics", Proto::new()).await.is_ok()
        }),
        waits("an unread reply", 30, async |pause| {
            let mut client = connect(&gateway, "alice").await;
            client.send("getClusterNodes", Proto::new()).await.unwrap();
            client.stream.readable().await.unwrap();
            sleep(pause).await;
            read_reply(&mut client.stream).await.1.is_ok()
        }),
        waits("a silent RPC client", 150, async |pause| {
            let mut client = connect(&gateway, "alice").await;
            sleep(pause).await;
            client.call("getClusterMetrics", Proto::new()).await.is_ok()
        }),
    );
}

#[tokio::test]
#[ignore = "takes 35 s, nearly all of them idle"]
async fn in_real_time_a_master_is_held_for_30_s_and_then_told_to_try_again() {
    waits("a home that is down", 30, async |pause| {
        let (port, address) = closed_port();
        let (gateway, _east, west) = scripted(&format!("scheduler = [{address:?}]")).await;
        west.rpc.on("getApplicationReport", running());
        let mut master = master(&gateway, APP).await;
        if tokio::time::timeout(pause, master.peek(&mut [0])).await.is_ok() {
            assert_eq!(class(read_reply(&mut master).await.1), "StandbyException");
            return false;
        }
        meet(&port.listen(8).unwrap(), &mut master).await;
        true
    })
    .await;
}
