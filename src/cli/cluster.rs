//! `heddle cluster`: lists a running gateway's members, and takes them in and out of service.

use std::io::{self, stdout};
use std::time::Duration;

use serde::Deserialize;

use super::Failure;
use super::remote::{Outage, Remote};
use super::table;
use crate::model::MemberName;

const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    remote: Remote,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each cluster's health, and what operators want of it
    List,
    /// Give a cluster no new jobs. Those that it has run on
    Drain {
        name: MemberName,
        /// Show progress until the cluster is empty
        #[arg(long)]
        wait: bool,
    },
    /// Ask a cluster nothing, and let it fail no answer
    Disable {
        name: MemberName,
        /// Even if it may have live jobs, whose clients are then cut off
        #[arg(long)]
        force: bool,
    },
    /// Undo a drain or a disable
    Resume { name: MemberName },
    /// Retire a disabled or removed cluster, and the records of its jobs
    Forget { name: MemberName },
    /// Print the value of the header Heddle-Operator-Key, for a gateway on this host that names no operators
    Key,
}

#[derive(Deserialize)]
pub struct Clusters {
    pub clusters: Vec<Cluster>,
}

#[derive(Deserialize)]
pub struct Cluster {
    pub name: String,
    pub health: String,
    submit_error: Option<String>,
    pub intent: String,
    pub version: Option<String>,
    pub resource_managers: Vec<ResourceManager>,
}

#[derive(Deserialize)]
pub struct ResourceManager {
    url: String,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Done {
    pub message: String,
}

#[derive(Deserialize)]
struct Occupancy {
    live: Option<u64>,
    in_flight: u64,
}

pub async fn run(Arguments { remote, command }: Arguments) -> Result<(), Failure> {
    let (name, order, force) = match &command {
        Command::List => return remote.show(remote.get("clusters", &[]).await?, list),
        Command::Key => return print_key(&remote).await,
        Command::Drain { name, .. } => (name, "drain", false),
        Command::Disable { name, force } => (name, "disable", *force),
        Command::Resume { name } => (name, "resume", false),
        Command::Forget { name } => (name, "forget", false),
    };
    let done = remote.post(&format!("clusters/{name}/{order}"), &[("force", force.to_string())], Vec::new()).await?;
    remote.show(done, |Done { message }| say(&message))?;
    match command {
        Command::Drain { name, wait: true } => wait_until_empty(&remote, &name).await,
        _ => Ok(()),
    }
}

async fn print_key(remote: &Remote) -> Result<(), Failure> {
    let absent = || format!("no gateway on this host listens at {}; name one with --url", remote.address());
    Ok(say(&remote.operator_key().await.ok_or_else(absent)?.text())?)
}

fn list(Clusters { clusters }: Clusters) -> io::Result<()> {
    let row = |Cluster { name, health, submit_error, intent, version, resource_managers: rms }| {
        let urls = rms.iter().map(|rm| rm.url.as_str()).collect::<Vec<_>>().join(" ");
        let problem = submit_error.or(rms.into_iter().find_map(|rm| rm.error));
        vec![name, health, intent, version.unwrap_or_default(), urls, problem.unwrap_or_default()]
    };
    let titles = ["Cluster", "Health", "Intent", "Version", "ResourceManagers", "Problem"];
    table::write(&mut stdout(), &table::left(titles), &clusters.into_iter().map(row).collect::<Vec<_>>())
}

/// A drain may take hours, so it outlasts a restart of the gateway or the member.
async fn wait_until_empty(remote: &Remote, name: &MemberName) -> Result<(), Failure> {
    let mut shown = String::new();
    loop {
        let progress = match remote.get(&format!("clusters/{name}/occupancy"), &[]).await {
            Ok(answer) => match serde_json::from_value(answer)? {
                Occupancy { live: Some(0), in_flight: 0 } => break,
                Occupancy { live: Some(live), in_flight } => {
                    format!("applications left on {name}: {}", live + in_flight)
                }
                Occupancy { live: None, .. } => format!("{name} does not answer"),
            },
            Err(failure) if failure.is::<Outage>() => failure.to_string(),
            Err(failure) => return Err(failure),
        };
        if progress != shown && !remote.json {
            say(&progress)?;
        }
        shown = progress;
        tokio::time::sleep(POLL).await;
    }
    if !remote.json {
        say(&format!("{name} is empty"))?;
    }
    Ok(())
}

pub fn say(line: &str) -> io::Result<()> {
    io::Write::write_all(&mut stdout(), format!("{}\n", table::printable(line)).as_bytes())
}
