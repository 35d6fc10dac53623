//! Tests of the real binary, over stub and built-in clusters. One target, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod browsers;
mod campaign;
mod check;
mod failover;
mod identity;
mod layers;
mod missing;
mod operating;
mod placing;
mod reading;
mod rpc;
mod sharing;
mod sim;
mod submitting;
mod support;
mod tls;
mod writing;
