//! Accepts HTTP connections, within limits that no client can stretch.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Sleep, sleep};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::observe;
use crate::security::tls::{Acceptor, Renewing};

/// How long a client may take to send a request's head, stay idle, or leave its answer unread. An RM allows as much.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_HEAD: usize = 64 << 10;
const TOO_MANY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

/// Serves until `stop` is cancelled, and then until the calls in flight have their answers.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    tls: Option<Renewing<Acceptor>>,
    connections: u32,
    stop: CancellationToken,
) {
    let places = Arc::new(Semaphore::new(connections as usize));
    let shutdown = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_buf_size(LONGEST_HEAD).title_case_headers(true);
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        let (stream, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept an HTTP connection");
                // It is out of descriptors, most likely, and would be again at once.
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            _ = stream.into_std().and_then(|mut stream| io::Write::write_all(&mut stream, TOO_MANY));
            continue;
        };
        _ = stream.set_nodelay(true);
        let router = router.clone();
        let service = service_fn(move |mut request: http::Request<_>| {
            request.extensions_mut().insert(ConnectInfo(peer));
            let router = router.clone();
            observe::respond(request, peer, |request| router.oneshot(request))
        });
        let (http, watcher, stream) = (http.clone(), shutdown.watcher(), Impatient { stream, stalled: None });
        let acceptor = tls.as_ref().map(|tls| Acceptor::clone(&tls.current()));
        tokio::spawn(async move {
            match acceptor {
                None => _ = watcher.watch(http.serve_connection(TokioIo::new(stream), service)).await,
                Some(acceptor) => {
                    if let Some(stream) = Box::pin(super::tls::accept(acceptor, stream)).await {
                        _ = Box::pin(watcher.watch(http.serve_connection(TokioIo::new(stream), service))).await;
                    }
                }
            }
            drop(place);
        });
    }
    drop(listener);
    shutdown.shutdown().await;
}

/// Fails a write that makes no progress. A client that stops reading would otherwise pin its answer in memory.
struct Impatient {
    stream: TcpStream,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncWrite for Impatient {
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffers: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(context, buffers);
        if written.is_ready() {
            self.stalled = None;
            return written;
        }
        let stalled = self.stalled.get_or_insert_with(|| Box::pin(sleep(PATIENCE)));
        stalled.as_mut().poll(context).map(|()| Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_write(self: Pin<&mut Self>, context: &mut Context, buffer: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(buffer)])
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl AsyncRead for Impatient {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}
