//! `heddle serve`: the gateway.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio_util::sync::CancellationToken;

use super::Failure;
use super::ports::{self, Ports};
use super::signals::{Signal, Signals};
use crate::config::{ClusterFlag, Config, Sources, listen_address};
use crate::federation::Federation;
use crate::security::kerberos::Initiator;
use crate::security::tls::{Acceptor, Renewing, ServerFiles};
use crate::store::Store;
use crate::{admin, rest, rpc};

/// How long the start waits for the first health checks. A member that is slower is simply not yet known.
const FIRST_PROBES: Duration = Duration::from_millis(500);
/// With the usual 128, a crowd that connects at once loses packets, and waits a second to send them again.
const BACKLOG: u32 = 4096;

/// The members and settings. `check` takes the same.
#[derive(clap::Args)]
#[group(required = true, multiple = true)]
pub struct Input {
    /// A TOML file with the clusters and other settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A member: its ResourceManagers' web addresses, or its Hadoop config folder or yarn-site.xml
    #[arg(long = "cluster", value_name = "NAME=URL[,URL]|NAME=PATH")]
    clusters: Vec<ClusterFlag>,
}

impl Input {
    pub fn sources(&self) -> Sources {
        Sources { file: self.config.clone(), clusters: self.clusters.clone() }
    }
}

/// The flags that `serve` and `demo` share. Each overrides the config file.
#[derive(clap::Args)]
pub struct Options {
    /// Where to serve HTTP [default: 127.0.0.1:8088]
    #[arg(long, value_name = "ADDR", value_parser = listen_address)]
    http: Option<SocketAddr>,
    #[command(flatten)]
    ports: ports::Options,
    #[command(flatten)]
    store: super::store::Options,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    options: Options,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let sources = arguments.input.sources();
    let gateway = Gateway::start(Config::load(&sources)?, &arguments.options).await?;
    Gateway { sources: Some(sources), ..gateway }.run().await
}

/// A gateway whose ports are open.
pub struct Gateway {
    federation: Arc<Federation>,
    http: TcpListener,
    ports: Ports,
    front: rpc::Front,
    gate: rest::Gate,
    tls: Option<Renewing<Acceptor>>,
    signals: Signals,
    /// What SIGHUP reads again.
    sources: Option<Sources>,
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
        let address = options.http.unwrap_or(config.listen.http);
        let http = listen("--http", address)?;
        let ports = Ports::open(&options.ports, &config.listen, address, &http)?;
        let store = Store::open(&options.store.url(&config.store)?).await?;
        let cookie_secret = store.secret("cookie").await?;
        let federation = Federation::start(config, store).await?;
        let gate = rest::Gate::new(federation.clone(), &cookie_secret)?;
        _ = tokio::time::timeout(FIRST_PROBES, federation.probed()).await;
        let front = rpc::Front::new(federation.clone())?;
        Ok(Self { federation, http, ports, front, gate, tls, signals, sources: None })
    }

    pub fn http_address(&self) -> std::io::Result<SocketAddr> {
        self.http.local_addr()
    }

    /// Serves until SIGTERM or SIGINT, and then until the calls in flight have their answers.
    pub async fn run(self) -> Result<(), Failure> {
        let Self { federation, http, ports, front, gate, tls, mut signals, sources } = self;
        println!("listening {}", ports.addresses);
        let (leaving, stop) = (CancellationToken::new(), CancellationToken::new());
        let pages = rest::application_pages(federation.clone(), ports.addresses.http.ip())?;
        let others = admin::router(federation.clone(), ports.addresses, leaving.clone()).merge(pages);
        let router = rest::router(federation.clone(), gate, others);
        tokio::spawn(return_freed_memory());
        let serving_rpc = tokio::spawn(ports.serve(front, federation.clone(), stop.clone()));
        let serving = tokio::spawn(rest::serve(
            http,
            router,
            tls,
            federation.config().limits.http_connections.get(),
            stop.clone(),
        ));
        let delay = loop {
            match signals.next().await {
                Signal::Reload => reload(&federation, sources.as_ref()).await,
                Signal::Terminate => break federation.config().shutdown.delay,
                Signal::Interrupt => break Duration::ZERO,
            }
        };

        tracing::info!("stopping");
        leaving.cancel();
        let leave = async {
            // A load balancer needs this long to notice.
            tokio::time::sleep(delay).await;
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
            () = leave => {}
            () = signals.stop() => {}
        }
        Ok(())
    }
}

/// The allocator gives pages back only while it is in use, so the peak of a burst would stay with an idle gateway.
async fn return_freed_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        _ = tokio::task::spawn_blocking(|| mimalloc::collect(false)).await;
    }
}

async fn reload(federation: &Federation, sources: Option<&Sources>) {
    let Some(sources) = sources else { return };
    match federation.reload(Config::load(sources).map_err(|error| error.to_string())).await {
        Ok(()) => tracing::info!("reloaded the config"),
        Err(problem) => tracing::error!("the old config stays in force: {problem}"),
    }
}

pub(super) fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, Failure> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() };
    let listener = socket.and_then(|socket| {
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    });
    listener.map_err(|error| format!("cannot listen on {address}: {error}; choose another address with {flag}").into())
}

/// The usual soft limit of 1,024 is below the gateway's own limits on connections.
fn raise_descriptor_limit() {
    if let Err(error) =
        getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard))
    {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
}
