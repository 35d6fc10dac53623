//! Tests of the real binary, over stub and built-in clusters. One target, so that it is linked once.
#![allow(clippy::unwrap_used)]

mod browsers;
mod check;
mod failover;
mod identity;
mod layers;
mod missing;
mod reading;
mod rpc;
mod sharing;
mod sim;
mod support;
mod tls;
