//! The server. The calls of a connection run at once, and their replies overtake each other.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Caller, Exception};
use heddle_runtime::admission::memory::{self, Full, Memory, MemoryPermit};
use heddle_runtime::admission::{Activity, Port, WriteTimeout};
use heddle_runtime::overload::Limit;
use heddle_runtime::proxy_protocol::Balancers;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::authenticator::{self, Authenticator};
use super::channel::{self, FrameReader, FrameWriter, Role};
use super::error::{CallError, FatalError};
use super::frame::{self, Frame, Messages, PROTOCOL_VERSION, id};
use super::{caller_context, handshake};
use crate::messages::{RequestHeaderProto, RpcRequestHeaderProto};
use crate::security::sasl::OptionalLayer;

/// Beyond so many unanswered calls on a connection, even short replies count against the limit on memory.
const FEW_CALLS: usize = 4;
/// The most replies that leave in one write.
const BATCH: usize = 16;
/// More than SASL adds to a frame.
const WRAPPING: usize = 1 << 10;

pub trait Service: Send + Sync + 'static {
    /// The protocols that it serves.
    const PROTOCOLS: &[&str];

    /// With an authenticator, every caller must log in. Without one, each is who it claims to be.
    fn authenticator(&self) -> Option<&dyn Authenticator> {
        None
    }

    /// Runs to its end even if the client leaves.
    fn call(&self, call: Call<'_>) -> impl Future<Output = Result<Bytes, CallError>> + Send;
}

pub struct Call<'a> {
    /// Hadoop's client names itself, and numbers its calls.
    pub client_id: &'a [u8],
    pub call_id: i32,
    pub caller: &'a Caller,
    pub peer: SocketAddr,
    pub protocol: &'a str,
    pub method: &'a str,
    pub request: Bytes,
}

#[derive(Clone)]
pub struct ServerLimits {
    pub memory: Memory,
    pub balancers: Balancers,
    pub connections: usize,
    /// Calls of one connection whose reply is unwritten. Further ones stay unread.
    pub calls_per_connection: usize,
    pub request_bytes: usize,
    /// For the handshake, and for one frame to arrive or leave.
    pub transfer: Duration,
    /// Between frames. A client that awaits a reply pings every minute.
    pub idle: Duration,
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self {
            memory: Memory::default(),
            balancers: Balancers::default(),
            connections: 10_000,
            calls_per_connection: 256,
            request_bytes: memory::LONGEST_REQUEST,
            transfer: Duration::from_secs(30),
            idle: Duration::from_secs(150),
        }
    }
}

/// Serves until `shutdown`, and then answers the calls that it has read.
pub async fn serve(listener: TcpListener, service: impl Service, limits: ServerLimits, shutdown: CancellationToken) {
    let port = Port { listener, connections: limits.connections, limit: Limit::RpcConnections, refusal: Vec::new() };
    let server = Server::new(service, limits, shutdown.clone());
    port.serve(&shutdown, |stream, peer, activity| server.clone().serve_connection(stream, peer, activity)).await;
}

pub struct Server<S> {
    service: S,
    limits: ServerLimits,
    shutdown: CancellationToken,
}

/// The other end of a connection.
struct Client {
    caller: Caller,
    peer: SocketAddr,
    activity: Arc<Activity>,
}

type Writer = WriteTimeout<OwnedWriteHalf>;

/// A reply and its share of memory, or nothing to hang up.
type Outgoing = Option<(Frame, MemoryPermit)>;

impl<S: Service> Server<S> {
    pub fn new(service: S, limits: ServerLimits, shutdown: CancellationToken) -> Arc<Self> {
        Arc::new(Self { service, limits, shutdown })
    }

    /// Serves one connection. Dropping the future closes it.
    pub async fn serve_connection(self: Arc<Self>, mut stream: TcpStream, peer: SocketAddr, activity: Arc<Activity>) {
        let client = self.shutdown.run_until_cancelled(self.limits.balancers.client(&mut stream, peer));
        let Some(Ok(peer)) = client.await else { return };
        let (from, to) = stream.into_split();
        let (mut from, memory) = (BufReader::with_capacity(1024, from), self.limits.memory.clone());
        let mut to = WriteTimeout::new(to, activity.clone(), memory.clone());
        let (login, agreed) = match self.in_time(self.log_in(&mut from, &mut to)).await {
            Ok(Some(login)) => login,
            Ok(None) => return,
            Err(fatal) => {
                fatal.log(peer);
                return fatal.send(&mut from, &mut to).await;
            }
        };
        let (longest, sender) = (self.limits.request_bytes + WRAPPING, login.clone());
        let admit = move |size| request_permit(&memory, &sender, frame::within(size, longest)?);
        let (mut from, mut to) = channel::open((from, to), agreed, Role::Server, admit);
        if let Err(fatal) = self.answer_all(&mut from, &mut to, Client { caller: login, peer, activity }).await {
            fatal.log(peer);
            fatal.send_through(&mut from, &mut to).await;
        }
    }

    /// Runs a part of the handshake, unless the server stops.
    async fn in_time<T>(&self, part: impl Future<Output = Result<T, FatalError>>) -> Result<Option<T>, FatalError> {
        self.shutdown.run_until_cancelled(timeout(self.limits.transfer, part)).await.transpose()?.transpose()
    }

    async fn log_in(
        &self,
        from: &mut BufReader<OwnedReadHalf>,
        to: &mut Writer,
    ) -> Result<(Caller, OptionalLayer), FatalError> {
        match self.service.authenticator() {
            // Boxed, so that an idle connection does not hold the room for it.
            Some(authenticator) => Box::pin(authenticator::log_in(authenticator, from, to)).await,
            None => handshake::skip_login(from, to).await.map(|()| (Caller::anonymous(), None)),
        }
    }

    async fn identify(
        &self,
        from: &mut FrameReader<OwnedReadHalf>,
        login: Caller,
        peer: SocketAddr,
    ) -> Result<Caller, FatalError> {
        let users = handshake::read_context(from).await?;
        match self.service.authenticator() {
            Some(authenticator) => authenticator::settle(authenticator, login, users, peer.ip()).await,
            None => handshake::trust_claimed_user(users),
        }
    }

    async fn answer_all(
        self: &Arc<Self>,
        from: &mut FrameReader<OwnedReadHalf>,
        to: &mut FrameWriter<Writer>,
        login: Client,
    ) -> Result<(), FatalError> {
        let Some(caller) = self.in_time(self.identify(from, login.caller, login.peer)).await? else { return Ok(()) };

        let (replies, mut queue) = mpsc::channel(self.limits.calls_per_connection);
        let reading = self.shutdown.run_until_cancelled(self.read_calls(from, Client { caller, ..login }, replies));
        // A bad frame ends the connection only after the replies to the calls before it.
        let reading = async { Ok(reading.await.unwrap_or(Ok(()))) };
        let writing = async {
            let mut batch = Vec::new();
            while let Some(first) = queue.recv().await {
                // Calls that shared a fetch end together. One write then serves them all. The reader holds one slot.
                if queue.max_capacity() - queue.capacity() > 1 {
                    tokio::task::yield_now().await;
                }
                batch.extend([first].into_iter().chain(std::iter::from_fn(|| queue.try_recv().ok()).take(BATCH - 1)));
                let hangs_up = batch.iter().any(Option::is_none);
                let (frames, _permits): (Vec<_>, Vec<_>) = batch.drain(..).map_while(|reply| reply).unzip();
                timeout(self.limits.transfer, to.send_all(frames)).await??;
                if hangs_up {
                    return Err(io::Error::from(io::ErrorKind::ConnectionReset).into());
                }
            }
            Ok::<_, FatalError>(())
        };
        tokio::try_join!(reading, writing)?.0
    }

    async fn read_calls(
        self: &Arc<Self>,
        from: &mut FrameReader<OwnedReadHalf>,
        Client { caller, peer, activity }: Client,
        replies: mpsc::Sender<Outgoing>,
    ) -> Result<(), FatalError> {
        while let Ok(slot) = replies.clone().reserve_owned().await {
            match timeout(self.limits.idle, from.fill_buf()).await {
                Err(_) | Ok(Ok([])) => break,
                Ok(readable) => readable?,
            };
            let reading = Messages::read_request(from, self.limits.request_bytes, &self.limits.memory, &caller);
            let (mut messages, memory_permit) = timeout(self.limits.transfer, reading).await??;
            let header = handshake::read_header(&mut messages)?;
            match header.call_id() {
                0.. => {}
                id::PING => continue,
                id::CONTEXT => return Err(FatalError::invalid_header(&header, "Connection context already processed")),
                other => return Err(FatalError::invalid_header(&header, format!("Unknown out of band call #{other}"))),
            }
            let (invocation, request) = (messages.next_message::<RequestHeaderProto>()?, messages.next_bytes());
            let (server, caller, working) = (self.clone(), caller.clone(), activity.work());
            let least = if replies.max_capacity() - replies.capacity() > FEW_CALLS { memory::SHORT + 1 } else { 0 };
            tokio::spawn(async move {
                let (protocol, method) = (&invocation.declaring_class_protocol_name, &invocation.method_name);
                let version = invocation.client_protocol_version;
                let result = match request {
                    Ok(request) => {
                        let (client_id, call_id) = (header.client_id(), header.call_id());
                        let call = Call { client_id, call_id, caller: &caller, peer, protocol, method, request };
                        caller_context::scope(header.caller_context.clone(), server.run(version, call)).await
                    }
                    Err(malformed) => Err(malformed.into()),
                };
                drop(memory_permit);
                let memory_permit = |size: usize| server.limits.memory.for_answer(&caller).of(size.max(least));
                slot.send(reply(&header, &invocation, result, memory_permit));
                drop(working);
            });
        }
        Ok(())
    }

    async fn run(&self, version: u64, call: Call<'_>) -> Result<Bytes, CallError> {
        if !S::PROTOCOLS.contains(&call.protocol) {
            return Err(CallError::NoSuchProtocol);
        }
        if version != PROTOCOL_VERSION {
            return Err(CallError::ProtocolVersion);
        }
        self.service.call(call).await
    }
}

/// Without room the connection closes, and Hadoop's client then sends the call again.
fn request_permit(memory: &Memory, caller: &Caller, size: usize) -> io::Result<MemoryPermit> {
    let mut memory_permit = memory.for_request(caller);
    memory_permit.grow_request(caller, size, 0)?;
    Ok(memory_permit)
}

fn reply(
    to: &RpcRequestHeaderProto,
    invocation: &RequestHeaderProto,
    result: Result<Bytes, CallError>,
    memory_permit: impl Fn(usize) -> Result<MemoryPermit, Full>,
) -> Outgoing {
    let header = frame::reply_header(to);
    let retry = |full: Full| Exception::new(Exception::STANDBY, full.to_string());
    match result.and_then(|body| Ok((memory_permit(body.len()).map_err(retry)?, body))) {
        Ok((memory_permit, body)) => Some((Frame::new(&header).ending_in(body), memory_permit)),
        Err(refusal) => {
            let frame = refusal.frame(header, invocation)?;
            memory_permit(frame.size()).ok().map(|memory_permit| (frame, memory_permit))
        }
    }
}
