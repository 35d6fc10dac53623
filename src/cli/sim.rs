//! `heddle sim`.

mod masters;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::value_parser;
use yarn_sim::{Addresses, Sim, Spec, Workload};

use super::Failure;
use super::signals::{Signal, Signals};
use crate::telemetry;

const MAX_PRELOADED: i64 = 1_000_000;
const MAX_PER_MINUTE: f64 = 60_000.0;

#[derive(clap::Subcommand)]
enum Command {
    /// Play the masters of jobs that have the tag sim:master=external
    Masters(masters::Arguments),
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// Where to serve the REST API
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8088")]
    http: SocketAddr,
    /// Where to serve clients' RPC [default: a free port beside --http]
    #[arg(long, value_name = "ADDR")]
    rpc: Option<SocketAddr>,
    /// Where masters ask for containers [default: a free port beside --http]
    #[arg(long, value_name = "ADDR")]
    scheduler: Option<SocketAddr>,
    /// Where NodeManagers register [default: a free port beside --http]
    #[arg(long, value_name = "ADDR")]
    tracker: Option<SocketAddr>,
    /// Where to take faults and other orders. It asks for no credentials
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    control: SocketAddr,
    /// Nodes, such as 'w[1-1000]= res=8192:4;g1=accel res=65536:16'
    #[arg(long, value_name = "LINE")]
    nodes: Option<String>,
    /// Partitions and whether each is exclusive, such as '=8192:4,true;accel=65536:16,false'
    #[arg(long, value_name = "LINE")]
    partitions: Option<String>,
    /// A folder with yarn-site.xml and Hadoop's other configuration files
    #[arg(long, value_name = "DIR")]
    conf: Option<PathBuf>,
    /// A capacity-scheduler.xml [default: the one in --conf, or else one queue]
    #[arg(long, value_name = "FILE")]
    queues: Option<PathBuf>,
    /// Set a Hadoop property, over the files
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    settings: Vec<(String, String)>,
    /// How long a submitted job runs, unless its tags say [default: until it is killed]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    run_time: Option<Duration>,
    /// Make up this many jobs a minute
    #[arg(long, value_name = "RATE", default_value_t = 0.0, value_parser = rate)]
    workload: f64,
    /// Start with this many jobs that run, or wait, until they are killed
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=MAX_PRELOADED))]
    running: u32,
    /// Start with this many jobs that have ended
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=MAX_PRELOADED))]
    finished: u32,
    /// Start with this many reservations, if a queue is reservable
    #[arg(long, value_name = "N", default_value_t = 0)]
    reservations: u8,
    /// The same seed makes up the same jobs
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("write KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

fn rate(text: &str) -> Result<f64, String> {
    let rate = text.parse().ok().filter(|rate| (0.0..=MAX_PER_MINUTE).contains(rate));
    rate.ok_or_else(|| format!("give a number from 0 to {MAX_PER_MINUTE}"))
}

fn spec(arguments: Arguments) -> Spec {
    let Arguments { http, control, nodes, partitions, conf, queues, settings, run_time, .. } = arguments;
    let [rpc, scheduler, tracker] =
        [arguments.rpc, arguments.scheduler, arguments.tracker].map(|given| given.unwrap_or((http.ip(), 0).into()));
    let workload = Workload {
        seed: arguments.seed,
        per_minute: arguments.workload,
        running: arguments.running as usize,
        finished: arguments.finished as usize,
        reservations: arguments.reservations.into(),
    };
    let addresses = Addresses { http, rpc, scheduler, tracker, control };
    Spec { addresses, conf, queues, settings, nodes, partitions, run_time, workload, ..Spec::default() }
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    if let Some(Command::Masters(arguments)) = arguments.command {
        return masters::run(arguments).await;
    }
    if arguments.nodes.is_none() && arguments.partitions.is_none() {
        tracing::info!("jobs will wait until a node registers; --nodes 'w[1-10]= res=8192:4' describes some");
    }
    let sim = Sim::start(spec(arguments)).await?;
    let mut signals = Signals::new()?;
    telemetry::print_line(format_args!("listening {}", sim.addresses()));
    while signals.next().await == Signal::Reload {
        match sim.refresh() {
            Ok(()) => tracing::info!("read the queues and the host lists again"),
            Err(error) => tracing::error!("{error}"),
        }
    }
    Ok(())
}
