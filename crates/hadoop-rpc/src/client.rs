//! One connection to a server, shared by many calls.
//!
//! A task owns the socket, so a call that is dropped can never leave half a frame behind. That task marks a call before
//! it writes its first byte, which is what makes [`Delivery`] exact.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::proto::Malformed;
use hadoop_common::{Caller, Delivery, Exception, Failure, MissingReason};
use heddle_runtime::admission::memory::SHORT;
use heddle_runtime::net::connect;
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::channel::{self, FrameReader, FrameWriter, Role};
use super::frame::{self, AUTH_NONE, Frame, Messages, PROTOCOL_VERSION};
use super::handshake;
use super::login::{self, Login};
use super::pool::{Destination, PoolLimits, Reply};
use super::token_client::TokenLogin;
use crate::messages::rpc_response_header_proto::{Code, Status};
use crate::messages::{RequestHeaderProto, RpcResponseHeaderProto};

/// A call that is given up after so long without a byte from the server casts doubt on the connection.
const SUSPICIOUS_SILENCE: Duration = Duration::from_secs(1);

const LOGIN_TIME: Duration = Duration::from_secs(30);

/// Dropping it closes the socket.
pub struct Connection {
    shared: Arc<Shared>,
    outbox: mpsc::UnboundedSender<i32>,
    _task: AbortOnDropHandle<()>,
}

/// How a connection says who calls.
#[derive(Clone)]
pub enum Credentials {
    Claim,
    Kerberos(Arc<Login>),
    Token(TokenLogin),
}

struct Shared {
    credentials: Credentials,
    client_id: Bytes,
    calls: Mutex<Calls>,
}

struct Calls {
    waiting: HashMap<i32, Waiting>,
    next_id: i32,
    /// False once it should be given no further call.
    usable: bool,
    last_used: Instant,
    last_heard: Instant,
}

struct Waiting {
    /// Taken just before it is written.
    unsent: Option<Frame>,
    reply: oneshot::Sender<Reply>,
}

/// Why a connection ended.
enum End {
    Broken(MissingReason, String),
    /// The server refused the user, and so every call.
    Refused(Exception),
}

impl From<io::Error> for End {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::Broken(MissingReason::Invalid, error.to_string()),
            io::ErrorKind::OutOfMemory => Self::Broken(MissingReason::GatewayMemory, error.to_string()),
            io::ErrorKind::UnexpectedEof => Self::Broken(MissingReason::Unreachable, "it closed the connection".into()),
            _ => Self::Broken(MissingReason::Unreachable, error.to_string()),
        }
    }
}

impl From<Malformed> for End {
    fn from(malformed: Malformed) -> Self {
        Self::Broken(MissingReason::Invalid, malformed.to_string())
    }
}

impl From<login::Error> for End {
    fn from(error: login::Error) -> Self {
        match error {
            login::Error::Io(error) => error.into(),
            // The gateway's own trouble is no answer for its caller.
            other => Self::Broken(MissingReason::Error, other.to_string()),
        }
    }
}

impl Connection {
    /// Connects in the background. Calls queue meanwhile.
    pub fn open(destination: Destination, limits: PoolLimits, credentials: Credentials) -> Self {
        let now = Instant::now();
        let calls = Calls { waiting: HashMap::new(), next_id: 0, usable: true, last_used: now, last_heard: now };
        let client_id = Bytes::copy_from_slice(&rand::random::<[u8; 16]>());
        let shared = Arc::new(Shared { credentials, client_id, calls: Mutex::new(calls) });
        let (outbox, queue) = mpsc::unbounded_channel();
        let task = tokio::spawn(shared.clone().run(destination, limits, queue));
        Self { shared, outbox, _task: AbortOnDropHandle::new(task) }
    }

    /// When its last call ended, or nothing while one is waiting.
    pub fn idle_since(&self) -> Option<Instant> {
        let calls = self.shared.calls.lock();
        calls.waiting.is_empty().then_some(calls.last_used)
    }

    /// Whether it has carried more than one call, as a poller's has.
    pub fn was_reused(&self) -> bool {
        self.shared.calls.lock().next_id > 1
    }

    pub fn is_usable(&self) -> bool {
        self.shared.calls.lock().usable
    }

    /// Queues a call, unless the connection is no longer usable.
    pub fn start(self: &Arc<Self>, protocol: &str, method: &str, request: &Bytes) -> Option<Pending> {
        let invocation = RequestHeaderProto {
            method_name: method.into(),
            declaring_class_protocol_name: protocol.into(),
            client_protocol_version: PROTOCOL_VERSION,
        };
        let (reply, receiver) = oneshot::channel();
        let mut calls = self.shared.calls.lock();
        if !calls.usable {
            return None;
        }
        let id = calls.next_id;
        calls.next_id = id.checked_add(1).unwrap_or(0);
        let header = frame::request_header(id, &self.shared.client_id);
        let unsent = Some(Frame::new(&header).and(&invocation).ending_in(request.clone()));
        calls.waiting.insert(id, Waiting { unsent, reply });
        // If the task has just ended, it is about to fail every waiting call, this one included.
        let _ = self.outbox.send(id);
        Some(Pending { connection: self.clone(), id, started: Instant::now(), receiver })
    }
}

/// A call under way. Dropping it withdraws the call if that is still unsent.
pub struct Pending {
    connection: Arc<Connection>,
    id: i32,
    started: Instant,
    receiver: oneshot::Receiver<Reply>,
}

impl Pending {
    pub async fn reply(mut self) -> Reply {
        (&mut self.receiver).await.unwrap_or_else(|error| Err(Failure::maybe_sent(MissingReason::Unreachable, error)))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let mut calls = self.connection.shared.calls.lock();
        calls.last_used = Instant::now();
        let unanswered = calls.waiting.remove(&self.id).is_some();
        // TCP takes many minutes to notice that a host is gone. The next call looks up its name afresh.
        if unanswered && calls.last_heard <= self.started && self.started.elapsed() >= SUSPICIOUS_SILENCE {
            calls.usable = false;
        }
    }
}

impl Shared {
    async fn run(self: Arc<Self>, to: Destination, limits: PoolLimits, queue: mpsc::UnboundedReceiver<i32>) {
        let Err(end) = self.connect_and_run(&to, limits, queue).await;
        let mut calls = self.calls.lock();
        calls.usable = false;
        for (_, call) in calls.waiting.drain() {
            let delivery = if call.unsent.is_some() { Delivery::Unsent } else { Delivery::MaybeSent };
            let _ = call.reply.send(match &end {
                End::Refused(exception) => Ok(Err(exception.clone())),
                End::Broken(reason, why) => {
                    Err(Failure { reason: *reason, delivery, detail: format!("{}: {why}", to.address) })
                }
            });
        }
    }

    async fn connect_and_run(
        &self,
        destination: &Destination,
        limits: PoolLimits,
        queue: mpsc::UnboundedReceiver<i32>,
    ) -> Result<Infallible, End> {
        let (from, mut to) = connect(&destination.address, limits.connect).await?.into_split();
        let (mut from, caller) = (BufReader::new(from), &destination.caller);
        let (agreed, users) = match &self.credentials {
            Credentials::Kerberos(login) => {
                let agreed =
                    timeout(LOGIN_TIME, Box::pin(login.perform(&destination.address, &mut from, &mut to))).await;
                (agreed.map_err(io::Error::from)??, login.users(caller))
            }
            Credentials::Token(login) => {
                match timeout(LOGIN_TIME, Box::pin(login.perform(&mut from, &mut to))).await.map_err(io::Error::from)? {
                    Err(login::Error::Refused(exception)) => return Err(End::Refused(exception)),
                    // A token names its user.
                    agreed => (agreed?, Default::default()),
                }
            }
            Credentials::Claim => {
                to.write_all(&handshake::preamble(AUTH_NONE)).await.map(|()| (None, handshake::claim(caller)))?
            }
        };
        let (reader, memory) = (caller.clone(), limits.memory.clone());
        let admit = move |size| Ok(memory.for_answer(&reader).of(frame::within(size, limits.reply_bytes)?)?);
        let (from, mut to) = channel::open((from, to), agreed, Role::Client, admit);
        to.send(handshake::context(&self.client_id, users, destination.protocol)).await?;
        tokio::select! {
            // A close that has already arrived must be seen before another call is written.
            biased;
            end = self.read_replies(from, caller, &limits) => end,
            end = self.write_calls(to, queue) => end,
            () = self.idle(limits.idle) => Err(End::Broken(MissingReason::Unreachable, "it was idle".into())),
        }
    }

    async fn write_calls(
        &self,
        mut to: FrameWriter<OwnedWriteHalf>,
        mut queue: mpsc::UnboundedReceiver<i32>,
    ) -> Result<Infallible, End> {
        while let Some(id) = queue.recv().await {
            let frame = self.calls.lock().waiting.get_mut(&id).and_then(|call| call.unsent.take());
            if let Some(frame) = frame
                && to.send(frame).await.is_err()
            {
                break;
            }
        }
        // The reader learns of it too, and may first find the server's reason.
        std::future::pending().await
    }

    async fn read_replies(
        &self,
        mut from: FrameReader<OwnedReadHalf>,
        caller: &Caller,
        limits: &PoolLimits,
    ) -> Result<Infallible, End> {
        loop {
            let size = Messages::read_size(&mut from, limits.reply_bytes).await?;
            let memory_permit = limits.memory.for_answer(caller).of(size);
            let mut messages =
                Messages::read_content(&mut from, if memory_permit.is_ok() { size } else { SHORT }).await?;
            if memory_permit.is_err() {
                // Its header says which call to fail. The others on this connection go on.
                tokio::io::copy(&mut (&mut from).take((size - SHORT) as u64), &mut tokio::io::sink()).await?;
            }
            let header: RpcResponseHeaderProto = messages.next_message()?;
            let exception = || Exception::new(header.exception_class_name(), header.error_msg());
            let answer = match Status::try_from(header.status) {
                Ok(Status::Success) => match memory_permit {
                    Ok(memory_permit) => Ok(Ok(memory_permit.attach(messages.next_bytes()?))),
                    Err(full) => Err(full.into()),
                },
                Ok(Status::Error) => Ok(Err(exception())),
                Ok(Status::Fatal)
                    if header.error_detail() == Code::Unauthorized
                        && header.exception_class_name() != Exception::STANDBY =>
                {
                    return Err(End::Refused(exception()));
                }
                _ => return Err(End::Broken(MissingReason::Error, exception().to_string())),
            };
            let mut calls = self.calls.lock();
            calls.last_heard = Instant::now();
            if let Some(call) = calls.waiting.remove(&header.call_id.cast_signed()) {
                let _ = call.reply.send(answer);
            }
        }
    }

    async fn idle(&self, limit: Duration) {
        loop {
            sleep(limit / 2).await;
            let mut calls = self.calls.lock();
            if calls.waiting.is_empty() && calls.last_used.elapsed() >= limit {
                calls.usable = false;
                return;
            }
        }
    }
}
