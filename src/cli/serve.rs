//! `heddle serve`: the gateway.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::Failure;
use crate::config::{ClusterFlag, Config, Sources, listen_address};
use crate::federation::Federation;
use crate::{admin, rest};

/// How long the start waits for the first health checks. A member that is slower is simply not yet known.
const FIRST_PROBES: Duration = Duration::from_millis(500);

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
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    options: Options,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    Gateway::start(Config::load(&arguments.input.sources())?, &arguments.options).await?.run().await
}

/// A gateway whose ports are open.
pub struct Gateway {
    federation: Arc<Federation>,
    http: TcpListener,
}

impl Gateway {
    pub async fn start(config: Config, options: &Options) -> Result<Self, Failure> {
        raise_descriptor_limit();
        let http = listen("--http", options.http.unwrap_or(config.listen.http)).await?;
        let federation = Arc::new(Federation::start(config)?);
        _ = tokio::time::timeout(FIRST_PROBES, federation.probed()).await;
        Ok(Self { federation, http })
    }

    pub fn http_address(&self) -> std::io::Result<SocketAddr> {
        self.http.local_addr()
    }

    /// Serves until SIGTERM or SIGINT, and then until the calls in flight have their answers.
    pub async fn run(self) -> Result<(), Failure> {
        let Self { federation, http } = self;
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        println!("listening http={}", http.local_addr()?);
        let stop = CancellationToken::new();
        let router =
            rest::router(federation.clone(), rest::CookieKey::new(&rand::random()), admin::router(federation.clone()));
        let serving =
            tokio::spawn(rest::serve(http, router, federation.config().limits.http_connections.get(), stop.clone()));
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        stop.cancel();
        _ = tokio::time::timeout(federation.config().limits.answer_timeout, serving).await;
        Ok(())
    }
}

async fn listen(flag: &str, address: SocketAddr) -> Result<TcpListener, Failure> {
    let listener = TcpListener::bind(address).await;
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
