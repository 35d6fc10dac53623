//! `heddle revoke`: ends a user's cookies and delegation tokens.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::Failure;
use super::cluster::{Done, say};
use super::remote::Remote;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    remote: Remote,
    /// A short name or a principal
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: String,
}

pub async fn run(Arguments { remote, user }: Arguments) -> Result<(), Failure> {
    let route = format!("users/{}/revoke", utf8_percent_encode(&user, NON_ALPHANUMERIC));
    remote.show(remote.post(&route, &[], Vec::new()).await?, |Done { message }| say(&message))
}
