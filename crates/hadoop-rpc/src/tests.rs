use std::time::Duration;

use bytes::Bytes;
use hadoop_common::proto::decode;
use hadoop_common::{Caller, Delivery, Exception, MissingReason};
use recordings::Exchange;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use yarn_api::proto::{CLIENT_PROTOCOL, Method, yarn};

use super::frame::Messages;
use super::pool::Reply;
use super::*;
use crate::messages::{RpcResponseHeaderProto, RpcSaslProto, rpc_sasl_proto};

/// `hold` waits for `release`. The other methods tell what the server saw.
struct Echo {
    released: Semaphore,
}

impl Service for Echo {
    const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL];

    async fn call(&self, call: Call<'_>) -> Result<Bytes, CallError> {
        match call.method {
            "hold" => self.released.acquire().await.unwrap().forget(),
            "release" => self.released.add_permits(1),
            "whoami" => return Ok(format!("{:?} {:?}", call.caller.login(), call.caller.acts_for()).into()),
            "peer" => return Ok(call.peer.to_string().into()),
            "throw" => return Err(Exception::new("a.B", "no").into()),
            "echo" => {}
            known => drop((
                Method::named(known).ok_or(CallError::NoSuchMethod)?,
                decode::<yarn::KillApplicationRequestProto>(&call.request)?,
            )),
        }
        Ok(call.request)
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

async fn start(limits: ServerLimits) -> String {
    let (listener, address) = listen().await;
    tokio::spawn(serve(listener, Echo { released: Semaphore::new(0) }, limits, CancellationToken::new()));
    address
}

async fn call_as(pool: &Pool, address: &str, caller: &Caller, method: &str) -> Reply {
    pool.call(address, caller, CLIENT_PROTOCOL, method, Bytes::new()).await
}

async fn call(pool: &Pool, address: &str, method: &str) -> Reply {
    call_as(pool, address, &Caller::named("alice"), method).await
}

/// Everything that the server says to `input` before it closes.
async fn exchange(address: &str, input: &[u8]) -> Vec<u8> {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(input).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut output = Vec::new();
    stream.read_to_end(&mut output).await.unwrap();
    output
}

async fn first_header(mut output: &[u8]) -> Option<RpcResponseHeaderProto> {
    let header: RpcResponseHeaderProto = Messages::read(&mut output, 1 << 20).await.ok()?.next_message().unwrap();
    Some(RpcResponseHeaderProto { error_msg: None, client_id: None, retry_count: None, ..header })
}

#[tokio::test]
async fn a_reply_overtakes_a_slow_call_on_the_same_connection() {
    let (pool, address) = (Pool::default(), start(ServerLimits::default()).await);
    let peer = call(&pool, &address, "peer").await;

    let (held, released) = tokio::join!(call(&pool, &address, "hold"), call(&pool, &address, "release"));

    assert_eq!((held, released), (Ok(Ok(Bytes::new())), Ok(Ok(Bytes::new()))));
    assert_eq!(call(&pool, &address, "throw").await, Ok(Err(Exception::new("a.B", "no"))));
    assert_eq!(call(&pool, &address, "peer").await, peer);
}

#[tokio::test]
async fn every_call_names_its_own_user() {
    let (pool, address) = (Pool::default(), start(ServerLimits::default()).await);
    for (caller, seen) in [
        (Caller::named("alice"), r#"Some("alice") None"#),
        (Caller::named("hue").acting_for("bob"), r#"Some("hue") Some("bob")"#),
        (Caller::anonymous(), r#"Some("dr.who") None"#),
        (Caller::named(""), r#"Some("dr.who") None"#),
    ] {
        assert_eq!(call_as(&pool, &address, &caller, "whoami").await, Ok(Ok(seen.into())));
    }
}

#[tokio::test]
async fn bad_input_is_refused_as_a_real_rm_refuses_it() {
    let address = start(ServerLimits::default()).await;
    for name in [
        "unknown-method",
        "unknown-protocol",
        "protocol-version",
        "ipc-version-10",
        "http-post",
        "auth-byte",
        "no-context",
        "two-contexts",
        "negative-id",
        "bad-header",
        "bad-body",
        "op-close",
        "too-long",
        "ping",
    ] {
        let real = Exchange::read(&format!("3.4.2/stream-{name}"));
        let ours = exchange(&address, &real.sent).await;
        assert_eq!(first_header(&ours).await, first_header(&real.received).await, "{name}");
    }
    let ancient = Exchange::read("3.4.2/stream-ipc-version-8");
    assert_eq!(exchange(&address, &ancient.sent).await, ancient.received);
    assert!(exchange(&address, b"GET / HTTP/1.1\r\n\r\n").await.starts_with(b"HTTP/1.1 404 "));
}

#[tokio::test]
async fn a_context_with_no_user_is_refused() {
    let address = start(ServerLimits::default()).await;
    let mut input = b"hrpc\x09\0\0".to_vec();
    let header = frame::request_header(frame::id::CONTEXT, &Bytes::new());
    frame::Frame::new(&header).ending_in(Bytes::new()).write(&mut input).await.unwrap();

    let refusal = first_header(&exchange(&address, &input).await).await.unwrap();

    assert_eq!((refusal.status, refusal.error_detail), (2, Some(15)));
}

#[tokio::test]
async fn a_client_that_holds_a_token_is_told_to_go_on_without_sasl() {
    let address = start(ServerLimits::default()).await;
    let steps = ["sasl-negotiate", "context-carol", "getClusterMetrics-token-holder"];
    let steps = steps.map(|name| Exchange::read(&format!("3.4.2/{name}")).sent);

    let output = exchange(&address, &[b"hrpc\x09\0\xDF".as_slice(), &steps.concat()].concat()).await;

    let mut output = output.as_slice();
    let mut first = Messages::read(&mut output, 1024).await.unwrap();
    assert_eq!(first.next_message::<RpcResponseHeaderProto>().unwrap().call_id.cast_signed(), frame::id::SASL);
    assert_eq!(first.next_message::<RpcSaslProto>().unwrap().state(), rpc_sasl_proto::State::Success);
    assert_eq!(first_header(output).await.unwrap().status, 0);
}

#[tokio::test]
async fn a_refused_proxy_user_is_an_answer_and_not_a_failure() {
    let (listener, address) = listen().await;
    let server = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        stream.write_all(&Exchange::read("3.4.2/context-bob-via-carol").received).await.unwrap();
        stream
    };
    let pool = Pool::default();

    let (reply, _stream) = tokio::join!(call(&pool, &address, "echo"), server);

    assert_eq!(reply.unwrap().unwrap_err().simple_name(), "AuthorizationException");
}

#[tokio::test]
async fn a_call_is_unsent_only_if_no_byte_of_it_left() {
    let (listener, address) = listen().await;
    let pool = Pool::default();
    let hang_up = async move {
        let (mut stream, _) = listener.accept().await.unwrap();
        handshake::read_preamble(&mut stream).await.unwrap();
        handshake::read_context(&mut stream).await.unwrap();
        stream.read_u8().await.unwrap();
    };

    let (cut, ()) = tokio::join!(call(&pool, &address, "echo"), hang_up);
    let refused = call(&pool, &address, "echo").await;

    assert_eq!(cut.unwrap_err().delivery, Delivery::MaybeSent);
    assert_eq!(refused.unwrap_err().delivery, Delivery::Unsent);
}

#[tokio::test]
async fn an_oversized_reply_fails_the_call() {
    let address = start(ServerLimits::default()).await;
    let pool = Pool::new(PoolLimits { reply_bytes: 100, ..Default::default() });

    let reply = pool.call(&address, &Caller::anonymous(), CLIENT_PROTOCOL, "echo", vec![0; 100].into()).await;

    assert_eq!(reply.unwrap_err().reason, MissingReason::Invalid);
}

#[tokio::test]
async fn a_full_pool_closes_an_idle_connection_but_no_busy_one() {
    let address = start(ServerLimits::default()).await;
    let pool = Pool::new(PoolLimits { connections: 1, ..Default::default() });
    let bob = Caller::named("bob");
    let mut held = Box::pin(call(&pool, &address, "hold"));
    assert!(futures::poll!(&mut held).is_pending());

    assert_eq!(call_as(&pool, &address, &bob, "echo").await.unwrap_err().reason, MissingReason::Busy);
    drop(held);
    assert_eq!(call_as(&pool, &address, &bob, "echo").await, Ok(Ok(Bytes::new())));
}

#[tokio::test]
async fn silent_and_stalled_peers_are_closed() {
    let short = Duration::from_millis(20);
    let address = start(ServerLimits { transfer: short, idle: short, ..Default::default() }).await;
    let opening = [b"hrpc\x09\0\0".as_slice(), &Exchange::read("3.4.2/context-carol").sent].concat();
    for input in [&[][..], &opening, &[&opening[..], b"\0\0\0\x09cut"].concat()] {
        let mut stream = TcpStream::connect(&address).await.unwrap();
        stream.write_all(input).await.unwrap();
        assert_eq!(stream.read(&mut [0]).await.unwrap(), 0);
    }
}

#[tokio::test]
async fn an_idle_connection_is_closed_by_the_pool() {
    let (listener, address) = listen().await;
    let pool = Pool::new(PoolLimits { idle: Duration::from_millis(20), ..Default::default() });
    let (mut stream, _) = tokio::select! {
        _ = call(&pool, &address, "echo") => unreachable!(),
        accepted = listener.accept() => accepted.unwrap(),
    };

    assert!(stream.read_to_end(&mut Vec::new()).await.is_ok());
}
