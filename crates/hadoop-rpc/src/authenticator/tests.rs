//! Logins by token, which need no KDC. Those by ticket are tested against real Hadoop.

use futures::FutureExt;
use hadoop_common::Delivery;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use yarn_api::proto::CLIENT_PROTOCOL;

use super::*;
use crate::channel::{self, FrameReader, FrameWriter};
use crate::frame::{self, AUTH_SASL, Frame, PROTOCOL_VERSION};
use crate::messages::{IpcConnectionContextProto, RequestHeaderProto, RpcResponseHeaderProto};
use crate::security::sasl::digest::tests::respond;
use crate::{Call, CallError, Login, Pool, ServerLimits, Service, serve};

/// Knows one token, alice's, and lets any proxy act for bob. It answers with its caller and the request.
struct Guarded;

impl Authenticator for Guarded {
    fn principal(&self) -> &str {
        "heddle/gateway@X"
    }

    fn protections(&self) -> BoxFuture<'_, Vec<Protection>> {
        async { Protection::ALL.into() }.boxed()
    }

    fn accept_ticket<'a>(&'a self, _: &'a [u8]) -> BoxFuture<'a, Result<(Caller, Accepted), Exception>> {
        async { Err(Exception::new("a.B", "no ticket")) }.boxed()
    }

    fn find_token<'a>(&'a self, identifier: &'a Bytes) -> BoxFuture<'a, Result<(Caller, Bytes), Exception>> {
        let found = (identifier == "hers").then(|| (Caller::token("alice@X", "alice"), "secret".into()));
        async { found.ok_or_else(|| Exception::new("a.B", "no such token")) }.boxed()
    }

    fn act_for<'a>(&'a self, proxy: Caller, user: &'a str, _: IpAddr) -> BoxFuture<'a, Result<Caller, Exception>> {
        async move { (user == "bob").then(|| proxy.acting_for(user)).ok_or_else(|| Exception::new("a.B", "no")) }
            .boxed()
    }
}

impl Service for Guarded {
    const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL];

    fn authenticator(&self) -> Option<&dyn Authenticator> {
        Some(self)
    }

    async fn call(&self, call: Call<'_>) -> Result<Bytes, CallError> {
        Ok([call.caller.principal().as_bytes(), &call.request].concat().into())
    }
}

async fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let limits = ServerLimits { request_bytes: 200_000, ..ServerLimits::default() };
    tokio::spawn(serve(listener, Guarded, limits, CancellationToken::new()));
    address
}

struct Client {
    from: FrameReader<OwnedReadHalf>,
    to: FrameWriter<OwnedWriteHalf>,
}

/// The reply's body, or the server's reason.
async fn hear(from: &mut (impl AsyncRead + Unpin)) -> Result<Bytes, String> {
    let mut messages = Messages::read(from, 1 << 20).await.map_err(|_| "closed")?;
    messages
        .next_message::<RpcResponseHeaderProto>()
        .unwrap()
        .error_msg
        .map_or_else(|| Ok(messages.next_bytes().unwrap()), Err)
}

impl Client {
    async fn log_in(identifier: &str, password: &str, protection: Protection) -> Result<Self, String> {
        let (from, mut to) = TcpStream::connect(start().await).await.unwrap().into_split();
        let mut from = BufReader::new(from);
        to.write_all(&handshake::preamble(AUTH_SASL)).await.unwrap();
        Role::Client.sasl_frame(&step(State::Negotiate, "")).write(&mut to).await.unwrap();
        let offer = hadoop_common::proto::decode::<RpcSaslProto>(&hear(&mut from).await?).unwrap().auths.remove(0);
        let challenge = str::from_utf8(offer.challenge()).unwrap();
        let (response, agreed) = respond(challenge, identifier.as_bytes(), password.as_bytes(), protection, "rc4");
        let initiate = RpcSaslProto { auths: vec![offer], ..step(State::Initiate, response) };
        Role::Client.sasl_frame(&initiate).write(&mut to).await.unwrap();
        hear(&mut from).await?;
        let (from, to) = channel::open((from, to), agreed, Role::Client, |_| Ok(()));
        Ok(Self { from, to })
    }

    async fn hers(protection: Protection, claims: Option<&str>) -> Self {
        let mut client = Self::log_in("hers", "secret", protection).await.unwrap();
        let context = IpcConnectionContextProto { user_info: Some(users(claims)), protocol: None };
        client.to.send(Frame::new(&frame::request_header(id::CONTEXT, &Bytes::new())).and(&context)).await.unwrap();
        client
    }

    async fn call(&mut self, request: &str) -> Result<Bytes, String> {
        _ = self.to.send(call(request)).await;
        hear(&mut self.from).await
    }
}

fn call(request: &str) -> Frame {
    let invocation = RequestHeaderProto {
        method_name: "echo".into(),
        declaring_class_protocol_name: CLIENT_PROTOCOL.into(),
        client_protocol_version: PROTOCOL_VERSION,
    };
    Frame::new(&frame::request_header(0, &Bytes::new())).and(&invocation).ending_in(request.to_owned().into())
}

fn users(effective: Option<&str>) -> ipc_connection_context_proto::UserInformationProto {
    ipc_connection_context_proto::UserInformationProto {
        effective_user: effective.map(str::to_owned),
        real_user: Some("admin".into()),
    }
}

#[tokio::test]
async fn a_token_names_the_caller_at_every_protection_and_size() {
    for protection in Protection::ALL {
        let mut client = Client::hers(protection, None).await;
        for request in [String::new(), "x".repeat(199_000), "y".into()] {
            assert_eq!(client.call(&request).await, Ok(format!("alice@X{request}").into()));
        }
        assert_eq!(client.call(&"x".repeat(201_000)).await, Err("closed".into()));
    }
}

#[tokio::test]
async fn an_unknown_or_forged_token_is_refused() {
    let refusal = async |identifier, password| Client::log_in(identifier, password, Protection::Privacy).await.err();

    assert_eq!(refusal("his", "secret").await.unwrap(), "no such token");
    assert_eq!(refusal("hers", "guess").await.unwrap(), "the token's password is wrong");
}

#[tokio::test]
async fn a_client_without_credentials_is_refused() {
    let reply =
        Pool::default().call(&start().await, &Caller::named("admin"), CLIENT_PROTOCOL, "echo", Bytes::new()).await;

    assert!(reply.unwrap().unwrap_err().message.starts_with("SIMPLE authentication is not enabled"));
}

#[tokio::test]
async fn a_pool_that_logs_in_passes_on_no_claimed_name_and_never_falls_back() {
    struct Open;
    impl Service for Open {
        const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL];

        async fn call(&self, _: Call<'_>) -> Result<Bytes, CallError> {
            Ok(Bytes::new())
        }
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(serve(listener, Open, ServerLimits::default(), CancellationToken::new()));
    let pool = Pool::default().logging_in(Some(Login::new("none".into(), "heddle@X".into(), None, Vec::new())));

    for (caller, reason) in
        [(Caller::named("alice"), "not authenticated"), (Caller::kerberos("a@X", "a"), "not offer Kerberos")]
    {
        let failure = pool.call(&address, &caller, CLIENT_PROTOCOL, "echo", Bytes::new()).await.unwrap_err();
        assert!(failure.delivery == Delivery::Unsent && failure.detail.contains(reason), "{failure}");
    }
}

#[tokio::test]
async fn a_refusal_after_the_login_arrives_under_its_protection() {
    let refusal = Client::hers(Protection::Privacy, Some("bob")).await.call("").await;

    assert_eq!(refusal.unwrap_err(), "A token cannot act for another user than its owner");
}

#[tokio::test]
async fn a_call_without_the_agreed_protection_is_not_run() {
    let mut client = Client::hers(Protection::Integrity, None).await;
    let mut bare = Vec::new();
    call("").write(&mut bare).await.unwrap();

    client.to.send_raw(&bare).await.unwrap();

    assert_eq!(hear(&mut client.from).await, Err("closed".into()));
}

#[tokio::test]
async fn the_context_may_name_only_the_login_or_a_user_that_it_may_act_for() {
    let (ticket, token) = (Caller::kerberos("hue/h@X", "hue"), Caller::token("alice@X", "alice"));
    for (login, claims, caller) in [
        (&ticket, Some("hue/h@X"), Some("hue/h@X")),
        (&ticket, Some("bob"), Some("bob")),
        (&ticket, Some("admin"), None),
        (&ticket, Some(""), None),
        (&ticket, None, None),
        (&token, None, Some("alice@X")),
        (&token, Some("alice@X"), Some("alice@X")),
        (&token, Some("bob"), None),
        (&token, Some(""), None),
    ] {
        let settled = settle(&Guarded, login.clone(), users(claims), [127, 0, 0, 1].into()).await;
        assert_eq!(settled.as_ref().ok().map(Caller::principal), caller, "{login:?} {claims:?}");
    }
}
