//! The server. The calls of a connection run at once, and their replies overtake each other.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::channel::{self, Inlet, Outlet, Role};
use super::frame::{self, Frame, Messages, PROTOCOL_VERSION, id};
use super::gate::{self, Gate};
use super::handshake;
use super::refusal::{Fatal, Refusal};
use crate::model::{Caller, Exception};
use crate::security::sasl::Agreed;
use crate::telemetry::RequestId;
use crate::wire::proto::ipc::{Invocation, RequestHeader};

/// Smaller frames are bounded well enough by their number, and never wait for memory.
const SMALL_FRAME: usize = 16 << 10;
/// More than SASL adds to a frame.
const WRAPPING: usize = 1 << 10;

pub trait Service: Send + Sync + 'static {
    /// The protocols that it serves.
    const PROTOCOLS: &[&str];

    /// With a gate, every caller must log in. Without one, each is who it claims to be.
    fn gate(&self) -> Option<&dyn Gate> {
        None
    }

    /// Runs to its end even if the client leaves.
    fn call(&self, call: Call<'_>) -> impl Future<Output = Result<Bytes, Refusal>> + Send;
}

pub struct Call<'a> {
    pub id: RequestId,
    pub caller: &'a Caller,
    pub peer: SocketAddr,
    pub protocol: &'a str,
    pub method: &'a str,
    pub request: Bytes,
}

#[derive(Clone, Copy, Debug)]
pub struct ServerLimits {
    /// Further connections are closed at once.
    pub connections: usize,
    /// Calls running, over all connections. Further ones get a retriable error.
    pub calls: usize,
    /// Calls of one connection whose reply is unwritten. Further ones stay unread.
    pub calls_per_connection: usize,
    pub request_bytes: usize,
    /// All large requests and unwritten replies together. Further ones get a retriable error.
    pub buffered_bytes: usize,
    /// For the handshake, and for one frame to arrive or leave.
    pub transfer: Duration,
    /// Between frames. A client that awaits a reply pings every minute.
    pub idle: Duration,
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self {
            connections: 10_000,
            calls: 8192,
            calls_per_connection: 256,
            // Decoding can take 35 times as much. A real submit has a few KB.
            request_bytes: 4 << 20,
            buffered_bytes: 1 << 30,
            transfer: Duration::from_secs(30),
            idle: Duration::from_secs(150),
        }
    }
}

/// Serves until `shutdown`, and then answers the calls that it has read.
pub async fn serve(listener: TcpListener, service: impl Service, limits: ServerLimits, shutdown: CancellationToken) {
    let server = Server::new(service, limits, shutdown.clone());
    accept_all(listener, limits.connections, &shutdown, |stream, peer| server.clone().converse(stream, peer)).await;
}

/// Runs a task for each of up to `limit` connections at a time. After `shutdown` it waits for them.
pub async fn accept_all<Task: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    limit: usize,
    shutdown: &CancellationToken,
    task: impl Fn(TcpStream, SocketAddr) -> Task,
) {
    let tasks = TaskTracker::new();
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((_, peer)) if tasks.len() >= limit => tracing::warn!(%peer, "refused a connection: {limit} are open"),
            Ok((stream, peer)) => {
                let _ = stream.set_nodelay(true);
                tasks.spawn(task(stream, peer));
            }
            Err(error) => {
                // Most likely there are no file descriptors left, and trying again at once would spin.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    tasks.close();
    tasks.wait().await;
}

pub struct Server<S> {
    service: S,
    limits: ServerLimits,
    calls: Semaphore,
    memory: Arc<Semaphore>,
    shutdown: CancellationToken,
}

/// A frame's share of the server's memory, held until it is dropped.
type Charge = Option<OwnedSemaphorePermit>;

/// A reply, or nothing to hang up.
type Outgoing = (Option<Frame>, Charge);

fn overloaded(what: &str) -> Refusal {
    Exception::new(Exception::STANDBY, format!("The server is at its limit of {what}. Try again.")).into()
}

impl<S: Service> Server<S> {
    pub fn new(service: S, limits: ServerLimits, shutdown: CancellationToken) -> Arc<Self> {
        let (calls, memory) = (Semaphore::new(limits.calls), Arc::new(Semaphore::new(limits.buffered_bytes)));
        Arc::new(Self { service, limits, calls, memory, shutdown })
    }

    /// Serves one connection. Dropping the future closes it.
    pub async fn converse(self: Arc<Self>, stream: TcpStream, peer: SocketAddr) {
        let (from, mut to) = stream.into_split();
        let mut from = BufReader::with_capacity(1024, from);
        let (login, agreed) = match self.in_time(self.log_in(&mut from, &mut to)).await {
            Ok(Some(login)) => login,
            Ok(None) => return,
            Err(fatal) => {
                fatal.log(peer);
                return fatal.send(&mut from, &mut to).await;
            }
        };
        let server = self.clone();
        let (mut from, mut to) =
            channel::open((from, to), agreed, Role::Server, move |size| server.admit_wrapped(size));
        if let Err(fatal) = self.answer_all(&mut from, &mut to, login, peer).await {
            fatal.log(peer);
            fatal.send_through(&mut from, &mut to).await;
        }
    }

    /// Runs a part of the handshake, unless the server stops.
    async fn in_time<T>(&self, part: impl Future<Output = Result<T, Fatal>>) -> Result<Option<T>, Fatal> {
        self.shutdown.run_until_cancelled(timeout(self.limits.transfer, part)).await.transpose()?.transpose()
    }

    async fn log_in(
        &self,
        from: &mut BufReader<OwnedReadHalf>,
        to: &mut OwnedWriteHalf,
    ) -> Result<(Caller, Agreed), Fatal> {
        match self.service.gate() {
            // Boxed, so that an idle connection does not hold the room for it.
            Some(gate) => Box::pin(gate::log_in(gate, from, to)).await,
            None => handshake::waive_login(from, to).await.map(|()| (Caller::anonymous(), None)),
        }
    }

    async fn identify(
        &self,
        from: &mut Inlet<OwnedReadHalf>,
        login: Caller,
        peer: SocketAddr,
    ) -> Result<Caller, Fatal> {
        let users = handshake::read_context(from).await?;
        match self.service.gate() {
            Some(gate) => gate::settle(gate, login, users, peer.ip()).await,
            None => handshake::believe(users),
        }
    }

    fn admit_wrapped(&self, size: usize) -> std::io::Result<Charge> {
        let charge = (size <= self.limits.request_bytes + WRAPPING).then(|| self.charge(size)).flatten();
        charge.ok_or_else(|| std::io::Error::other(format!("there is no room for a wrapped frame of {size} bytes")))
    }

    async fn answer_all(
        self: &Arc<Self>,
        from: &mut Inlet<OwnedReadHalf>,
        to: &mut Outlet<OwnedWriteHalf>,
        login: Caller,
        peer: SocketAddr,
    ) -> Result<(), Fatal> {
        let Some(caller) = self.in_time(self.identify(from, login, peer)).await? else { return Ok(()) };

        let (replies, mut queue) = mpsc::channel(self.limits.calls_per_connection);
        let reading = self.shutdown.run_until_cancelled(self.read_calls(from, caller, peer, replies));
        // A bad frame ends the connection only after the replies to the calls before it.
        let reading = async { Ok(reading.await.unwrap_or(Ok(()))) };
        let writing = async {
            while let Some((frame, _charge)) = queue.recv().await {
                let frame = frame.ok_or_else(|| std::io::Error::from(std::io::ErrorKind::ConnectionReset))?;
                timeout(self.limits.transfer, to.send(frame)).await??;
            }
            Ok::<_, Fatal>(())
        };
        tokio::try_join!(reading, writing)?.0
    }

    async fn read_calls(
        self: &Arc<Self>,
        from: &mut Inlet<OwnedReadHalf>,
        caller: Caller,
        peer: SocketAddr,
        replies: mpsc::Sender<Outgoing>,
    ) -> Result<(), Fatal> {
        while let Ok(slot) = replies.clone().reserve_owned().await {
            match timeout(self.limits.idle, from.fill_buf()).await {
                Err(_) | Ok(Ok([])) => break,
                Ok(readable) => readable?,
            };
            let (mut messages, charge) = timeout(self.limits.transfer, self.read_frame(from)).await??;
            let header = handshake::read_header(&mut messages)?;
            match header.call_id() {
                0.. => {}
                id::PING => continue,
                id::CONTEXT => return Err(Fatal::invalid_header(&header, "Connection context already processed")),
                other => return Err(Fatal::invalid_header(&header, format!("Unknown out of band call #{other}"))),
            }
            let (invocation, request) = (messages.next::<Invocation>()?, messages.next_bytes());
            let (server, caller) = (self.clone(), caller.clone());
            tokio::spawn(async move {
                let Invocation { protocol, method, version } = &invocation;
                let result = match request {
                    Ok(request) => {
                        let id = RequestId::of_call(header.client_id(), header.call_id());
                        server.run(*version, Call { id, caller: &caller, peer, protocol, method, request }).await
                    }
                    Err(malformed) => Err(malformed.into()),
                };
                drop(charge);
                slot.send(server.reply(&header, &invocation, result));
            });
        }
        Ok(())
    }

    async fn read_frame(&self, from: &mut Inlet<OwnedReadHalf>) -> Result<(Messages, Charge), Fatal> {
        let size = Messages::read_size(from, self.limits.request_bytes).await?;
        // Hadoop's client sends the call again when its connection closes.
        let charge = self.charge(size).ok_or_else(|| std::io::Error::other("no memory is left for its request"))?;
        Ok((Messages::read_content(from, size).await?, charge))
    }

    async fn run(&self, version: u64, call: Call<'_>) -> Result<Bytes, Refusal> {
        if !S::PROTOCOLS.contains(&call.protocol) {
            return Err(Refusal::NoSuchProtocol);
        }
        if version != PROTOCOL_VERSION {
            return Err(Refusal::ProtocolVersion);
        }
        let _running = self.calls.try_acquire().map_err(|_| overloaded("calls"))?;
        self.service.call(call).await
    }

    fn reply(&self, to: &RequestHeader, invocation: &Invocation, result: Result<Bytes, Refusal>) -> Outgoing {
        let header = frame::reply_header(to);
        let charged = result.and_then(|body| Ok((self.charge(body.len()).ok_or_else(|| overloaded("memory"))?, body)));
        match charged {
            Ok((charge, body)) => (Some(Frame::new(&header).ending_in(body)), charge),
            Err(refusal) => (refusal.frame(header, invocation), None),
        }
    }

    fn charge(&self, size: usize) -> Option<Charge> {
        if size <= SMALL_FRAME {
            return Some(None);
        }
        self.memory.clone().try_acquire_many_owned(size.try_into().ok()?).ok().map(Some)
    }
}
