//! The life of a gateway, from opening its ports to its last answer. `serve` and `demo` each run one.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hadoop_rpc::security::kerberos::Initiator;
use heddle_runtime::work;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::ports::{self, Ports};
use super::signals::{Signal, Signals};
use super::{Failure, store};
use crate::config::{Config, Sources};
use crate::federation::Federation;
use crate::model::Listeners;
use crate::security::OperatorKey;
use crate::security::tls::{Acceptor, Renewing, ServerFiles};
use crate::store::Store;
use crate::{admin, rest, rpc, telemetry};

/// Each overrides the config file.
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    ports: ports::Options,
    #[command(flatten)]
    pub store: store::Options,
}

/// A gateway whose ports are open.
pub struct Gateway {
    federation: Arc<Federation>,
    http: TcpListener,
    ports: Ports,
    service: rpc::ClientService,
    authenticator: rest::HttpAuthenticator,
    tls: Option<Renewing<Acceptor>>,
    signals: Signals,
    key_socket: Option<AbortOnDropHandle<()>>,
}

impl Gateway {
    pub async fn start(config: Config, options: &Options) -> Result<Self, Failure> {
        raise_descriptor_limit();
        let signals = Signals::new()?;
        let tls = config.tls.server.clone().map(ServerFiles::watch).transpose()?;
        if let Some(kerberos) = &config.kerberos {
            // A wrong keytab stops the start. A KDC that is down does not.
            Initiator::new(&kerberos.login.keytab, &kerberos.login.principal)?;
        }
        let (http, ports) = Ports::open(&options.ports, &config.listen)?;
        let operator_key = OperatorKey::random();
        let key_socket = publish(operator_key, ports.addresses.http);
        let store = Store::open(&options.store.url(&config.store)?).await?;
        let federation = Federation::start(config.listening_on(ports.addresses), store).await?;
        let authenticator = rest::HttpAuthenticator::new(federation.clone(), operator_key)?;
        let service = rpc::ClientService::new(federation.clone())?;
        Ok(Self { federation, http, ports, service, authenticator, tls, signals, key_socket })
    }

    pub fn listeners(&self) -> Listeners {
        self.ports.addresses
    }

    /// Serves until SIGTERM or SIGINT, and then until the calls in flight have their answers.
    ///
    /// SIGHUP reads the `sources` again. Without any, it means that the terminal has closed.
    pub async fn run(self, sources: Option<Sources>) -> Result<(), Failure> {
        let Self { federation, http, ports, service, authenticator, tls, mut signals, key_socket } = self;
        telemetry::print_line(format_args!("listening {}", ports.addresses));
        let (stopping, stop) = (CancellationToken::new(), CancellationToken::new());
        let pages = rest::application_pages(federation.clone(), ports.addresses.http.ip())?;
        let others = admin::router(federation.clone(), ports.addresses, stopping.clone()).merge(pages);
        let router = rest::router(federation.clone(), authenticator, others);
        tokio::spawn(return_freed_memory());
        let listeners = ports.addresses;
        let serving_rpc = ports.serve(service, federation.clone(), stop.clone());
        let serving_rpc = tokio::spawn(work::essential("the RPC server", serving_rpc));
        let serving = rest::serve(http, router, tls, federation.clone(), stop.clone());
        let serving = tokio::spawn(work::essential("the HTTP server", serving));
        let delay = loop {
            match (signals.next().await, &sources) {
                (Signal::Reload, Some(sources)) => reload(&federation, sources, listeners).await,
                (Signal::Terminate, _) => break federation.config().shutdown.delay,
                (Signal::Interrupt | Signal::Reload, _) => break Duration::ZERO,
            }
        };

        tracing::info!("stopping");
        stopping.cancel();
        let shut_down = async {
            // A load balancer needs this long to notice.
            tokio::time::sleep(delay).await;
            // The next gateway at this address needs the socket's name.
            drop(key_socket);
            stop.cancel();
            let calls = async {
                _ = tokio::join!(serving, serving_rpc);
                federation.finish().await;
            };
            if tokio::time::timeout(federation.config().shutdown.grace, calls).await.is_err() {
                tracing::warn!("some calls were still in flight at the end of shutdown.grace");
            }
        };
        tokio::select! {
            () = shut_down => {}
            () = signals.stop() => {}
        }
        Ok(())
    }
}

/// Any user of the host can take the socket's name, which must not keep the gateway from starting.
fn publish(key: OperatorKey, http: SocketAddr) -> Option<AbortOnDropHandle<()>> {
    let serving = key.publish(http).inspect_err(|error| {
        tracing::warn!(%error, "cannot offer the operator key, so commands on this host need [operators]");
    });
    Some(AbortOnDropHandle::new(tokio::spawn(work::essential("the socket for the operator key", serving.ok()?))))
}

/// The allocator gives pages back only while it is in use, so the peak of a burst would stay with an idle gateway.
async fn return_freed_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        _ = tokio::task::spawn_blocking(|| mimalloc::collect(false)).await;
    }
}

async fn reload(federation: &Federation, sources: &Sources, listeners: Listeners) {
    let config = Config::load(sources).map(|config| config.listening_on(listeners));
    match federation.reload(config.map_err(|error| error.to_string())).await {
        Ok(()) => tracing::info!("reloaded the config"),
        Err(problem) => tracing::error!("the old config stays in force: {problem}"),
    }
}

/// The usual soft limit of 1,024 is below the gateway's own limits on connections.
fn raise_descriptor_limit() {
    if let Err(error) =
        getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard))
    {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
