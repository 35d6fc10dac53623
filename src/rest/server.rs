//! Accepts HTTP connections, within limits that no client can stretch.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use futures::FutureExt;
use heddle_runtime::admission::{Activity, Port, WriteTimeout};
use heddle_runtime::overload::Limit;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulConnection;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;
use yarn_api::rest::Reply;

use super::forwarded;
use crate::federation::Federation;
use crate::security::tls::{Acceptor, Renewing};

/// How long a client may take to send a request's head, or stay idle. An RM allows as much.
const TIMEOUT: Duration = Duration::from_secs(60);
const LONGEST_HEAD: usize = 64 << 10;

/// Serves until `stop` is cancelled, and then until the calls in flight have their answers.
pub async fn serve(
    listener: TcpListener,
    router: Router,
    tls: Option<Renewing<Acceptor>>,
    federation: Arc<Federation>,
    stop: CancellationToken,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(TIMEOUT).max_buf_size(LONGEST_HEAD).title_case_headers(true);
    let (connections, balancers) =
        (federation.config().limits.http_connections.get(), federation.config().proxies.balancers());
    let port = Port { listener, connections: connections as usize, limit: Limit::HttpConnections, refusal: refusal() };
    let serve_connection = |mut stream: TcpStream, peer: SocketAddr, activity: Arc<Activity>| {
        let (router, federation, balancers) = (router.clone(), federation.clone(), balancers.clone());
        // A token of its own, since each poll of one takes its lock.
        let (http, stop, tls) =
            (http.clone(), stop.child_token(), tls.as_ref().map(|tls| Acceptor::clone(&tls.current())));
        async move {
            let Some(Ok(peer)) = stop.run_until_cancelled(balancers.client(&mut stream, peer)).await else { return };
            let stream = WriteTimeout::new(stream, activity.clone(), federation.memory.clone());
            let service = service_fn(move |mut request: http::Request<_>| {
                forwarded::resolve(&mut request, peer, &federation.config().proxies);
                let working = activity.work();
                router.clone().oneshot(request).inspect(move |_| drop(working))
            });
            match tls {
                None => until_stopped(http.serve_connection(TokioIo::new(stream), service), stop).await,
                Some(acceptor) => {
                    if let Some(stream) = Box::pin(super::tls::accept(acceptor, stream)).await {
                        Box::pin(until_stopped(http.serve_connection(TokioIo::new(stream), service), stop)).await;
                    }
                }
            }
        }
    };
    port.serve(&stop, serve_connection).await;
}

async fn until_stopped(connection: impl GracefulConnection, stop: CancellationToken) {
    let mut connection = pin!(connection);
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}

fn refusal() -> Vec<u8> {
    let body = Reply::unavailable("all of limits.http_connections are in use").body.to_bytes();
    let head =
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Type: application/json";
    [format!("{head}\r\nContent-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat()
}
