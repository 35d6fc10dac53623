//! Parts in, one answer out. Pure: no I/O, no clock and no config.

pub mod join;
pub mod rpc;
