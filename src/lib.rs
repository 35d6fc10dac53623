//! Heddle stands in front of several Hadoop YARN clusters and looks like one ResourceManager.
//!
//! The product is the `heddle` binary; this library only holds its code. `docs/architecture.md` describes the layers.

mod capacity;
mod cli;
mod ipc;
mod merge;
mod model;
#[cfg(test)]
mod recordings;
mod wire;

pub use cli::main;
