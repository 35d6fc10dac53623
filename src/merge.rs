//! Parts in, one answer out. Pure: no I/O, no clock and no config.

pub mod join;
pub mod listing;
mod queue_filter;
pub mod rest;
pub mod rpc;

pub use queue_filter::QueueFilter;
