//! The HTTP connections to one RM. A call does its own reading and writing, so that no other task is woken for it.

use std::collections::VecDeque;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;

use hadoop_common::{Failure, MissingReason};
use heddle_runtime::admission::memory::{MemoryPermit, SHORT};
use heddle_runtime::net;
use parking_lot::Mutex;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;
use yarn_api::http::{Incoming, Response};

use crate::config::WebAddress;

/// An RM closes an idle connection after 60 s. Staying well below that, no write runs into it.
const IDLE: Duration = Duration::from_secs(20);

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

/// There are never more than the member has calls in flight, and its probe.
pub struct Connections {
    pub address: WebAddress,
    connect_timeout: Duration,
    /// Oldest first. The newest is used next, so those that a burst left behind expire.
    idle: Mutex<VecDeque<Idle>>,
}

struct Idle {
    stream: Box<dyn Stream>,
    since: Instant,
    /// The certificates under which it was opened.
    tls: Option<Arc<ClientConfig>>,
}

impl Connections {
    pub fn new(address: WebAddress, connect_timeout: Duration) -> Self {
        Self { address, connect_timeout, idle: Mutex::default() }
    }

    /// Sends a request once. Dropping the future closes the connection, whose answer is then nobody's.
    pub async fn exchange(
        &self,
        request: &[u8],
        mut incoming: Incoming,
        memory_permit: &mut MemoryPermit,
        tls: Option<Arc<ClientConfig>>,
    ) -> Result<Response, Failure> {
        let mut stream = match self.take_idle(tls.as_ref()) {
            Some(stream) => stream,
            None => Box::pin(self.connect(tls.clone())).await?,
        };
        // A server may refuse a long request and hang up before its end. Its reason can still be read.
        let sent = async { stream.write_all(request).await.and(stream.flush().await) }.await;
        loop {
            let buffer = incoming.room();
            if buffer.len() > SHORT {
                memory_permit.grow_to(buffer.capacity())?;
            }
            if stream.read_buf(buffer).await.map_err(broken)? == 0 || incoming.advance()? {
                break;
            }
        }
        let response = incoming.finish()?;
        if response.reusable && sent.is_ok() {
            self.idle.lock().push_back(Idle { stream, since: Instant::now(), tls });
        }
        Ok(response)
    }

    fn take_idle(&self, tls: Option<&Arc<ClientConfig>>) -> Option<Box<dyn Stream>> {
        let (mut idle, now) = (self.idle.lock(), Instant::now());
        while idle.pop_front_if(|oldest| now - oldest.since > IDLE).is_some() {}
        std::iter::from_fn(|| idle.pop_back()).find_map(|Idle { mut stream, tls: opened_under, .. }| {
            let is_current = opened_under.as_ref().map(Arc::as_ptr) == tls.map(Arc::as_ptr);
            (is_current && is_silent(&mut stream)).then_some(stream)
        })
    }

    async fn connect(&self, tls: Option<Arc<ClientConfig>>) -> Result<Box<dyn Stream>, Failure> {
        let failed = |error: io::Error| {
            let reason = if error.kind() == io::ErrorKind::TimedOut {
                MissingReason::Timeout
            } else {
                MissingReason::Unreachable
            };
            Failure::unsent(reason, error)
        };
        let stream = net::connect(&self.address.host_and_port(), self.connect_timeout).await.map_err(failed)?;
        let Some(tls) = tls else { return Ok(Box::new(stream)) };
        let name = ServerName::try_from(self.address.host().trim_matches(['[', ']']).to_owned());
        let name = name.map_err(|error| Failure::unsent(MissingReason::Unreachable, error))?;
        let late =
            |_| Failure::unsent(MissingReason::Timeout, format!("no TLS handshake within {:?}", self.connect_timeout));
        let handshake = timeout(self.connect_timeout, TlsConnector::from(tls).connect(name, stream));
        Ok(Box::new(handshake.await.map_err(late)?.map_err(failed)?))
    }
}

/// Whether the server has neither closed the connection nor spoken out of turn.
fn is_silent(stream: &mut Box<dyn Stream>) -> bool {
    Pin::new(stream).poll_read(&mut Context::from_waker(Waker::noop()), &mut ReadBuf::new(&mut [0])).is_pending()
}

fn broken(error: io::Error) -> Failure {
    Failure::maybe_sent(MissingReason::Unreachable, error)
}

#[cfg(test)]
mod tests {
    use tokio::net::{TcpListener, TcpStream};

    use super::*;
    use hadoop_common::{Caller, Delivery};

    struct Rig {
        server: TcpListener,
        connections: Connections,
    }

    impl Rig {
        async fn new() -> Self {
            let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = server.local_addr().unwrap().to_string().parse().unwrap();
            Self { server, connections: Connections::new(address, Duration::from_secs(60)) }
        }

        async fn ask(&self) -> Result<Response, Failure> {
            ask(&self.connections).await
        }

        /// Makes an exchange that must open a connection, and gives the server's end of it.
        async fn ask_anew(&self) -> TcpStream {
            let serve = async { answer(self.server.accept().await.unwrap().0).await };
            let (response, stream) = tokio::join!(self.ask(), serve);
            assert_eq!(response.unwrap().body, "new");
            stream
        }
    }

    async fn ask(connections: &Connections) -> Result<Response, Failure> {
        connections.exchange(b"?", Incoming::new(9, 0), &mut MemoryPermit::for_answer(&Caller::anonymous()), None).await
    }

    async fn answer(mut stream: TcpStream) -> TcpStream {
        stream.read_u8().await.unwrap();
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nnew").await.unwrap();
        stream
    }

    #[tokio::test]
    async fn a_connection_is_used_again_until_its_server_closes_it() {
        let rig = Rig::new().await;
        let kept = rig.ask_anew().await;
        let (again, kept) = tokio::join!(rig.ask(), answer(kept));
        assert!(again.is_ok());

        drop(kept);
        while is_silent(&mut rig.connections.idle.lock()[0].stream) {
            tokio::task::yield_now().await;
        }
        rig.ask_anew().await;
    }

    #[tokio::test]
    async fn the_answer_to_an_abandoned_call_reaches_no_other() {
        let rig = Rig::new().await;
        let mut kept = rig.ask_anew().await;
        tokio::select! {
            _ = rig.ask() => panic!("nothing was answered"),
            _ = kept.read_u8() => {}
        }

        assert_eq!(kept.read(&mut [0]).await.unwrap(), 0);
        rig.ask_anew().await;
    }

    #[tokio::test]
    async fn only_a_failure_to_connect_proves_a_request_unsent() {
        let rig = Rig::new().await;
        let (cut, _) = tokio::join!(rig.ask(), async { rig.server.accept().await.unwrap().0.read_u8().await });
        let nowhere = Connections::new("127.0.0.1:0".parse().unwrap(), Duration::from_secs(60));
        let refused = ask(&nowhere).await;

        assert_eq!([cut, refused].map(|result| result.unwrap_err().delivery), [Delivery::MaybeSent, Delivery::Unsent]);
    }
}
