//! Heddle stands in front of several Hadoop YARN clusters and looks like one ResourceManager.
//!
//! The product is the `heddle` binary; this library only holds its code. `docs/architecture.md` describes the layers.

mod admin;
mod cli;
mod config;
mod federation;
mod import;
mod member;
mod merge;
mod model;
mod pool;
mod protocol;
mod relay;
mod rest;
mod routing;
mod rpc;
mod security;
mod site;
mod span;
mod store;
mod telemetry;

pub use cli::main;
