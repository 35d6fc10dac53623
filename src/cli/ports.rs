//! The gateway's ports: HTTP, and Hadoop RPC for clients and for application masters.

use std::net::SocketAddr;
use std::sync::Arc;

use hadoop_rpc::ServerLimits;
use heddle_runtime::admission::{BACKLOG, bind};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Failure;
use crate::config::{Listen, listen_address};
use crate::federation::Federation;
use crate::model::Listeners;
use crate::{relay, rpc};

#[derive(clap::Args)]
#[group(id = "ports")]
pub struct Options {
    /// Where to serve HTTP [default: 127.0.0.1:8088]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    http: Option<SocketAddr>,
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
    /// The HTTP port is handed over, and the two for RPC are kept.
    pub fn open(options: &Options, config: &Listen) -> Result<(TcpListener, Self), Failure> {
        let wanted = options.http.unwrap_or(config.http);
        let http = listen("--http", wanted)?;
        // Whoever lets the system choose one port does not want the others fixed.
        let beside_http = |port| SocketAddr::new(wanted.ip(), if wanted.port() == 0 { 0 } else { port });
        let rpc = listen("--rpc", options.rpc.or(config.rpc).unwrap_or(beside_http(Listeners::RPC_PORT)))?;
        let scheduler = options.scheduler.or(config.scheduler).unwrap_or(beside_http(Listeners::SCHEDULER_PORT));
        let scheduler = listen("--scheduler", scheduler)?;
        let addresses =
            Listeners { http: http.local_addr()?, rpc: rpc.local_addr()?, scheduler: scheduler.local_addr()? };
        Ok((http, Self { addresses, rpc, scheduler }))
    }

    /// Serves until `stop`, and then until the calls in flight have their answers.
    pub async fn serve(self, service: rpc::ClientService, federation: Arc<Federation>, stop: CancellationToken) {
        let limits = federation.config().limits.clone();
        let server_limits = ServerLimits {
            memory: federation.memory.clone(),
            balancers: federation.config().proxies.balancers(),
            connections: limits.rpc_connections.get() as usize,
            ..ServerLimits::default()
        };
        tokio::join!(
            hadoop_rpc::serve(self.rpc, service, server_limits, stop.clone()),
            relay::serve(self.scheduler, federation, limits.relayed_connections.get() as usize, stop),
        );
    }
}

fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, Failure> {
    let listener = bind(address).and_then(|socket| socket.listen(BACKLOG));
    listener.map_err(|error| format!("cannot listen on {address}: {error}; choose another address with {flag}").into())
}
