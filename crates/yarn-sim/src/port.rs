//! A listening port that can be closed and opened again.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use heddle_runtime::admission::{self, Activity, BACKLOG, bind};
use heddle_runtime::overload::Limit;
use tokio::net::{TcpSocket, TcpStream};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: usize = 16_384;

/// Serves one connection. Dropping the future closes it.
pub type ConnectionHandler = Arc<dyn Fn(TcpStream, SocketAddr) -> BoxFuture<'static, ()> + Send + Sync>;

pub struct Port {
    pub address: SocketAddr,
    /// While the port is closed it stays bound, so connections are refused and nobody else is given its number.
    closed: Option<TcpSocket>,
    open: Option<(CancellationToken, JoinHandle<()>)>,
}

impl Port {
    /// The port starts closed.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = bind(address)?;
        Ok(Self { address: socket.local_addr()?, closed: Some(socket), open: None })
    }

    pub fn open(&mut self, connection_handler: ConnectionHandler, stop: &CancellationToken) -> io::Result<()> {
        if self.open.is_none() {
            let listener = self.closed.take().map_or_else(|| bind(self.address), Ok)?.listen(BACKLOG)?;
            let close = stop.child_token();
            let closing = close.clone();
            let serving = tokio::spawn(async move {
                let task = |stream, peer, activity: Arc<Activity>| {
                    let connection = closing.clone().run_until_cancelled_owned(connection_handler(stream, peer));
                    async move {
                        let _busy = activity.work();
                        connection.await;
                    }
                };
                // A simulated cluster serves no metrics, so the limit's name does not matter.
                let (limit, refusal) = (Limit::RpcConnections, Vec::new());
                admission::Port { listener, connections: MAX_CONNECTIONS, limit, refusal }.serve(&closing, task).await;
            });
            self.open = Some((close, serving));
        }
        Ok(())
    }

    /// Returns once the listener and every connection are gone.
    pub async fn close(&mut self) -> io::Result<()> {
        if let Some((close, serving)) = self.open.take() {
            close.cancel();
            serving.await?;
            self.closed = Some(bind(self.address)?);
        }
        Ok(())
    }
}
