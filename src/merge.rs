//! Parts in, one answer out. Pure: no I/O, no clock and no config.

pub mod join;
pub mod rest;
pub mod rpc;
