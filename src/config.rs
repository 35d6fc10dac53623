//! Files and flags, turned into settings that are known to be valid.

mod address;
mod file;
mod hadoop;
mod members;
mod sections;

use std::path::PathBuf;

pub use address::{WebAddress, listen_address};
pub use members::{ClusterFlag, MemberConfig, ResourceManager};
pub use sections::{Http, Limits, Listen, Merge, Probe, Profiles, Reads};

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// In the order of the file, and then of the flags. Merged lists keep this order.
    pub members: Vec<MemberConfig>,
    pub listen: Listen,
    pub http: Http,
    pub reads: Reads,
    pub merge: Merge,
    pub limits: Limits,
}

/// Where the settings come from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub clusters: Vec<ClusterFlag>,
}

/// It names the place, the cause and the way out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{place}: {problem}")]
    At { place: String, problem: String },
    #[error(transparent)]
    HadoopFile(#[from] crate::wire::properties::Error),
}

impl Error {
    fn new(place: impl ToString, problem: impl ToString) -> Self {
        Self::At { place: place.to_string(), problem: problem.to_string() }
    }
}

impl Config {
    pub fn load(sources: &Sources) -> Result<Self, Error> {
        let text = sources.file.as_deref().map(file::Text::read).transpose()?.unwrap_or_default();
        text.into_config(&sources.clusters)
    }
}

#[cfg(test)]
mod tests;
