//! `heddle health`: a health check for an image that has no curl.

use std::time::Duration;

use super::Failure;
use super::connection::{self, Connection};
use super::remote::DEFAULT_URL;
use crate::config::WebAddress;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Arguments {
    /// The gateway, or a simulated cluster
    #[arg(long, env = "HEDDLE_URL", default_value = DEFAULT_URL)]
    url: WebAddress,
    /// What to fetch there. A simulated cluster has /isActive
    #[arg(long, default_value = "/readyz")]
    path: String,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Arguments { url, path, connection }: Arguments) -> Result<(), Failure> {
    let target = format!("{url}/{}", path.trim_start_matches('/'));
    let request = connection.client(url.is_https())?.get(&target).timeout(TIMEOUT);
    let response = connection::send(request).await.map_err(|error| format!("no answer from {target}: {error}"))?;
    match response.status() {
        http::StatusCode::OK => Ok(()),
        status => Err(format!("{target} answers {status}").into()),
    }
}
