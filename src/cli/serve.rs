//! `heddle serve`: the gateway.

use std::path::PathBuf;

use super::Failure;
use super::gateway::{Gateway, Options};
use crate::config::{ClusterFlag, Config, Sources};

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

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub options: Options,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let sources = arguments.input.sources();
    Gateway::start(Config::load(&sources)?, &arguments.options).await?.run(Some(sources)).await
}
