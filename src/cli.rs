//! The commands: parse the arguments, wire the layers together, and report the result.

mod check;
mod client_config;
mod cluster;
mod connection;
mod demo;
mod plan;
mod ports;
mod remote;
mod route;
mod serve;
mod signals;
mod sim;
mod table;

use std::io::IsTerminal;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

/// One address for many Hadoop YARN clusters.
#[derive(Parser)]
#[command(name = "heddle", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a gateway over three simulated clusters, with jobs coming and going
    Demo(demo::Arguments),
    /// Run the gateway
    Serve(serve::Arguments),
    /// Validate the settings, probe every member, and say how to mend what is wrong
    Check(check::Arguments),
    /// List the clusters of a running gateway, and take them in and out of service
    Cluster(cluster::Arguments),
    /// Ask a running gateway where jobs go, and why
    Route(route::Arguments),
    /// Run one simulated cluster
    Sim(sim::Arguments),
    /// Print the yarn-site.xml that points clients at the gateway
    ClientConfig(client_config::Arguments),
    /// Show what each queue of a capacity-scheduler.xml really gets
    Plan(plan::Arguments),
}

/// Why a command failed, worded for the person who ran it.
type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Runs the command line. Exits with 0, with 1 for a refusal or failure, and with 2 for wrong usage.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    // The findings of `check` are its output, and the log would only repeat them.
    start_logging(if matches!(cli.command, Command::Check(_)) { "error" } else { "info" });
    let runtime = tokio::runtime::Runtime::new().map_err(Failure::from);
    match runtime.and_then(|runtime| runtime.block_on(run(cli.command))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("heddle: {failure}");
            ExitCode::FAILURE
        }
    }
}

async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Demo(arguments) => demo::run(arguments).await,
        Command::Serve(arguments) => serve::run(arguments).await,
        Command::Check(arguments) => check::run(arguments).await,
        Command::Cluster(arguments) => cluster::run(arguments).await,
        Command::Route(arguments) => route::run(arguments).await,
        Command::Sim(arguments) => sim::run(arguments).await,
        Command::ClientConfig(arguments) => client_config::run(arguments).await,
        Command::Plan(arguments) => plan::run(arguments).await,
    }
}

fn start_logging(level: &str) {
    let filter = EnvFilter::try_from_env("HEDDLE_LOG").unwrap_or_else(|_| EnvFilter::new(level));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(std::io::stderr().is_terminal())
        .with_writer(std::io::stderr)
        .init();
}
