//! `heddle wait`: blocks until an application ends.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{sleep, timeout};
use yarn_api::rest::API;
use yarn_api::{AppState, ApplicationId};

use super::remote::{Outage, Remote};
use super::table::printable;
use super::{Failure, say};
use crate::telemetry;

const POLL: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    remote: Remote,
    /// The application's id
    #[arg(value_name = "APP")]
    id: ApplicationId,
    /// Give up after this long, such as 2h [default: never]
    #[arg(long, value_parser = humantime::parse_duration, value_name = "DURATION")]
    timeout: Option<Duration>,
}

pub async fn run(Arguments { remote, id, timeout: longest }: Arguments) -> Result<(), Failure> {
    let ended = timeout(longest.unwrap_or(Duration::MAX), await_end(&remote, id)).await;
    let app = ended.map_err(|_| format!("{id} has not ended within --timeout"))??;
    let text = |key: &str| printable(app[key].as_str().unwrap_or_default().trim());
    let status = text("finalStatus");
    if remote.json {
        say(format_args!("{app:#}"));
    } else if status == "SUCCEEDED" {
        say(format_args!("{id} ended as {status}"));
    }
    if status == "SUCCEEDED" {
        Ok(())
    } else {
        Err(format!("{id} ended as {status}. {:.1000}", text("diagnostics")).into())
    }
}

/// It outlasts any outage, but not a wrong address: the first call must reach a gateway.
async fn await_end(remote: &Remote, id: ApplicationId) -> Result<Value, Failure> {
    remote.get("listeners", &[]).await?;
    let mut was_out = false;
    loop {
        match remote.get(&format!("{API}/apps/{id}"), &[]).await {
            Ok(mut answer) => {
                let app = answer["app"].take();
                if app["state"].as_str().and_then(AppState::from_name).is_some_and(AppState::has_ended) {
                    return Ok(app);
                }
                was_out = false;
            }
            Err(outage) if outage.is::<Outage>() => {
                if !std::mem::replace(&mut was_out, true) {
                    telemetry::eprint_line(format_args!("heddle: still waiting: {outage}"));
                }
            }
            Err(refusal) => return Err(refusal),
        }
        sleep(POLL).await;
    }
}
