//! `heddle sim masters`.

use std::io::{self, Write};
use std::time::{Duration, Instant, UNIX_EPOCH};

use serde_json::{Value, json};
use tokio::task::JoinSet;
use yarn_sim::{Beat, Launch, Master, Tasks};

use crate::cli::Failure;

#[derive(clap::Args)]
#[command(after_help = "It reads answers of /sim/apps/ID/token from standard input, and runs a master for each.")]
pub struct Arguments {
    /// The scheduler port of a cluster or a gateway. Repeat it for failover
    #[arg(long, value_name = "ADDR", required = true)]
    scheduler: Vec<String>,
    /// How many tasks each master runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    tasks: u16,
    /// How long a task holds its container
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
    task_time: Duration,
    /// The size of a task's container
    #[arg(long, value_name = "MB", default_value_t = 1024)]
    memory: u32,
    /// Milliseconds between heartbeats
    #[arg(long, value_name = "MS", default_value_t = 1000)]
    heartbeat: u32,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let launches: Result<Vec<Launch>, _> = serde_json::Deserializer::from_reader(io::stdin()).into_iter().collect();
    let launches =
        launches.map_err(|cause| format!("standard input must have answers of /sim/apps/ID/token: {cause}"))?;
    let tasks = Tasks {
        count: arguments.tasks.into(),
        memory_mb: arguments.memory.into(),
        time: arguments.task_time,
        heartbeat: Duration::from_millis(arguments.heartbeat.into()),
    };
    let (count, mut masters) = (launches.len(), JoinSet::new());
    for (index, launch) in launches.into_iter().enumerate() {
        // Their heartbeats are spread evenly.
        let delay = tasks.heartbeat.mul_f64(index as f64 / count as f64);
        masters.spawn(play(
            launch.attempt.clone(),
            Master::new(launch, arguments.scheduler.clone(), tasks.clone()),
            delay,
        ));
    }
    let results = masters.join_all().await;
    results.iter().try_for_each(|result| writeln!(io::stdout(), "{result}"))?;
    match results.iter().filter(|result| !result["error"].is_null()).count() {
        0 => Ok(()),
        failed => Err(format!("{failed} of {count} masters failed").into()),
    }
}

async fn play(attempt: String, mut master: Master, delay: Duration) -> Value {
    tokio::time::sleep(delay).await;
    let start = Instant::now();
    let error = master.run().await.err().map(|error| error.to_string());
    let seconds = |beat: &Beat| {
        [beat.sent.duration_since(UNIX_EPOCH).unwrap_or_default(), beat.round_trip].map(|time| time.as_secs_f64())
    };
    json!({
        "attempt": attempt,
        "error": error,
        "seconds": start.elapsed().as_secs_f64(),
        "containers": master.given.len(),
        "heartbeats": master.beats.iter().map(seconds).collect::<Vec<_>>(),
    })
}
