//! Tests of the real binary, over stub and built-in clusters. One target, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod broken_log;
mod browsers;
mod campaign;
mod check;
mod compression;
mod dashboard;
mod demo;
mod failover;
mod identity;
mod labels;
mod layers;
mod limits;
mod lists;
mod missing;
mod monitoring;
mod operating;
mod overload;
mod placing;
mod plan;
mod reading;
mod refusals;
mod renaming;
mod rpc;
mod safe_defaults;
mod secrets;
mod setups;
mod sharing;
mod sim;
mod split;
mod submitting;
mod support;
mod tls;
mod vendors;
mod writing;
