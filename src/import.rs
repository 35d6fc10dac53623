//! Taking over from Hadoop's Router: its members, queue policies and homes, as it keeps them in ZooKeeper.
//!
//! Only [`zookeeper`], [`homes`] and [`clusters`] do I/O.

mod clusters;
mod draft;
mod homes;
mod members;
mod records;
mod routes;
#[cfg(test)]
mod tests;
mod zookeeper;

pub use clusters::record_clusters;
pub use draft::config_text;
pub use homes::{Tally, copy_homes};
pub use members::{Member, counterparts, members};
pub use routes::routes;
pub use zookeeper::{Login, RouterStore};

/// What could not be carried over, or works otherwise in Heddle. Each is a sentence for the operator.
pub type Notes = Vec<String>;

/// What an import has to say of the Router's members and policies.
#[derive(Debug, Default)]
pub struct Findings {
    pub notes: Notes,
    /// The records that were not understood. Without them, the config would send jobs elsewhere than the Router does.
    pub unreadable: Notes,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    ZooKeeper(String),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
}
