//! Heddle stands in front of several Hadoop YARN clusters and looks like one ResourceManager.
//!
//! The product is the `heddle` binary; this library only holds its code. `docs/architecture.md` describes the layers.

mod admin;
mod admission;
mod capacity;
mod cli;
mod config;
mod federation;
#[cfg(test)]
mod fuzzing;
mod import;
mod ipc;
mod member;
mod merge;
mod model;
mod net;
#[cfg(test)]
mod recordings;
mod relay;
mod rest;
mod routing;
mod rpc;
mod security;
mod sim;
mod store;
mod telemetry;
mod wire;
mod work;

pub use cli::main;
