//! A master dials the gateway's scheduler port, and ends up talking to its home.

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

use super::{APP, Scripted, class, report, scripted};
use crate::support::fields::amrm_token_identifier::{APP_ATTEMPT_ID, KEY_ID};
use crate::support::fields::application_attempt_id::ATTEMPT_ID;
use crate::support::fields::rpc_response_header::{CALL_ID, STATUS};
use crate::support::fields::rpc_status::SUCCESS;
use crate::support::fields::sasl_auth::CHALLENGE;
use crate::support::fields::sasl_state::{INITIATE, NEGOTIATE};
use crate::support::fields::yarn_application_state::RUNNING;
use crate::support::fields::{RESULT, SASL_CALL_ID, rpc_sasl as sasl};
use crate::support::rpc::{Proto, frame, header, read_frame, read_reply};
use crate::support::rpc_stub::Script;
use crate::support::{Gateway, TIMEOUT, cluster, until};

fn opening() -> Vec<u8> {
    [&b"hrpc\x09\0\xdf"[..], &frame(&[header(SASL_CALL_ID), Proto::new().int(sasl::STATE, NEGOTIATE)])].concat()
}

/// Goes through a master's handshake, up to the point where it has shown its token.
pub async fn master(gateway: &Gateway, id: &str) -> TcpStream {
    let mut stream = TcpStream::connect(gateway.process.address("scheduler")).await.unwrap();
    stream.write_all(&opening()).await.unwrap();
    let offer = read_reply(&mut stream).await.1.unwrap().get(sasl::AUTHS);
    assert!(offer.get(CHALLENGE).text().contains(r#"qop="auth,auth-int,auth-conf""#));
    let identifier =
        BASE64_STANDARD.encode(Proto::new().put(APP_ATTEMPT_ID, Proto::about(id).int(ATTEMPT_ID, 1)).int(KEY_ID, -7));
    let response = format!(r#"charset=utf-8,username="{identifier}",realm="default""#);
    let initiate = Proto::new().int(sasl::STATE, INITIATE).put(sasl::TOKEN, response);
    stream.write_all(&frame(&[header(SASL_CALL_ID), initiate])).await.unwrap();
    stream
}

/// Plays the RM: it must get the master's own first bytes, and the master its offer.
pub async fn meet(scheduler: &TcpListener, master: &mut TcpStream) -> TcpStream {
    let (mut rm, _) = tokio::time::timeout(TIMEOUT, scheduler.accept()).await.unwrap().unwrap();
    let mut heard = vec![0; opening().len()];
    rm.read_exact(&mut heard).await.unwrap();
    assert_eq!(heard, opening());
    let offer =
        [Proto::new().int(CALL_ID, 0xffff_ffdf).int(STATUS, SUCCESS), Proto::new().put(sasl::TOKEN, "the RM's own")];
    rm.write_all(&frame(&offer)).await.unwrap();
    assert_eq!(read_frame(master).await.unwrap(), offer);
    rm
}

/// A port that refuses connections until it is told to listen.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

pub fn running() -> Script {
    Script::Reply(Proto::new().put(RESULT, report(APP, RUNNING)))
}

#[tokio::test]
async fn bytes_flow_both_ways_until_either_side_closes() {
    let (port, address) = closed_port();
    let scheduler = port.listen(8).unwrap();
    let (gateway, _east, west) = scripted(&format!("scheduler = [{address:?}]")).await;
    west.rpc.on("getApplicationReport", running());

    for master_closes in [true, false] {
        let mut master = master(&gateway, APP).await;
        let rm = meet(&scheduler, &mut master).await;
        let (mut sender, mut receiver) = if master_closes { (master, rm) } else { (rm, master) };
        let sent: Vec<u8> = (0..3_000_000_u32).map(|index| (index % 251) as u8).collect();
        let mut received = Vec::new();

        let send = async {
            sender.write_all(&sent).await.unwrap();
            drop(sender);
        };
        tokio::join!(send, receiver.read_to_end(&mut received)).1.unwrap();

        assert!(received == sent);
    }
    let counted = [
        r#"heddle_relay_handshakes_total{outcome="relayed"} 2"#,
        r#"heddle_relay_bytes_total{to="master"} 3000000"#,
        "heddle_relay_connections 0",
    ];
    let has_all = |metrics: String| counted.iter().all(|sample| metrics.lines().any(|line| line == *sample));
    until("both are counted", async || has_all(gateway.get("/metrics").await.body).then_some(())).await;
}

#[tokio::test]
async fn a_master_is_held_until_one_of_its_homes_rms_listens() {
    let (first, second) = (Scripted::start(2000).await, Scripted::start(2001).await);
    second.web.set_info(2001, "3.4.2", "STANDBY");
    first.rpc.on("getApplicationReport", running());
    let ((_never, refusing), (later, address)) = (closed_port(), closed_port());
    let (rms, rpc) = (cluster("west", &[first.web.url(), second.web.url()]), [&first.rpc.address, &second.rpc.address]);
    let gateway = Gateway::start(&format!("{rms}rpc = {rpc:?}\nscheduler = {:?}", [refusing, address])).await;

    let mut master = master(&gateway, APP).await;
    until("the home is found", async || first.rpc.heard("getApplicationReport").pop()).await;

    meet(&later.listen(8).unwrap(), &mut master).await;
}

#[tokio::test]
async fn a_token_is_called_invalid_only_once_every_member_has_denied_the_application() {
    let (gateway, _east, west) = scripted("").await;
    west.rpc.on("getApplicationReport", Script::Cut(b""));
    let mut master = master(&gateway, APP).await;
    until("it has asked again", async || (west.rpc.heard("getApplicationReport").len() > 1).then_some(())).await;

    west.rpc
        .on("getApplicationReport", Script::Throw("org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException"));

    assert_eq!(class(read_reply(&mut master).await.1), "SecretManager$InvalidToken");
}
