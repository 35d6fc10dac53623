//! The gateway's two Hadoop RPC ports: one for clients, and one for application masters.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::serve::listen;
use crate::config::{Listen, Listeners, listen_address};
use crate::federation::Federation;
use crate::ipc::{self, ServerLimits};
use crate::{relay, rpc};

#[derive(clap::Args)]
#[group(id = "ports")]
pub struct Options {
    /// Where to serve Hadoop RPC to clients [default: port 8032, beside HTTP]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    rpc: Option<SocketAddr>,
    /// Where to relay application masters to their clusters [default: port 8030, beside HTTP]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    scheduler: Option<SocketAddr>,
}

pub struct Ports {
    pub addresses: Listeners,
    rpc: TcpListener,
    scheduler: TcpListener,
}

impl Ports {
    pub fn open(options: &Options, config: &Listen, http: SocketAddr, open: &TcpListener) -> Result<Self, Failure> {
        // Whoever lets the system choose one port does not want the others fixed.
        let beside_http = |port| SocketAddr::new(http.ip(), if http.port() == 0 { 0 } else { port });
        let rpc = listen("--rpc", options.rpc.or(config.rpc).unwrap_or(beside_http(Listeners::RPC_PORT)))?;
        let scheduler = options.scheduler.or(config.scheduler).unwrap_or(beside_http(Listeners::SCHEDULER_PORT));
        let scheduler = listen("--scheduler", scheduler)?;
        let addresses =
            Listeners { http: open.local_addr()?, rpc: rpc.local_addr()?, scheduler: scheduler.local_addr()? };
        Ok(Self { addresses, rpc, scheduler })
    }

    /// Serves until `stop`, and then until the calls in flight have their answers.
    pub async fn serve(self, front: rpc::Front, federation: Arc<Federation>, stop: CancellationToken) {
        let limits = federation.config().limits.clone();
        let server_limits =
            ServerLimits { connections: limits.rpc_connections.get() as usize, ..ServerLimits::default() };
        tokio::join!(
            ipc::serve(self.rpc, front, server_limits, stop.clone()),
            relay::serve(self.scheduler, federation, limits.relayed_connections.get() as usize, stop),
        );
    }
}
