//! Taking over from Hadoop's Router: its members, queue policies and homes, as it keeps them in ZooKeeper.
//!
//! Only [`zookeeper`] and [`homes`] do I/O.

mod draft;
mod homes;
mod members;
mod records;
mod routes;
#[cfg(test)]
mod tests;
mod zookeeper;

pub use draft::config_text;
pub use homes::{Tally, copy_homes};
pub use members::{Member, counterparts, members};
pub use routes::routes;
pub use zookeeper::{Login, RouterStore};

/// What could not be carried over, or works otherwise in Heddle. Each is a sentence for the operator.
pub type Notes = Vec<String>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    ZooKeeper(String),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
}
