//! What the Capacity Scheduler makes of a queue file: the tree, what it refuses, and each queue's share.
//!
//! The figures equal Hadoop 3.4's to the unit. That takes its float widths and its order of operations, so the
//! arithmetic here must not be tidied: 70 percent of 400 cores is 279.

mod allotment;
mod calculator;
mod configured;
pub mod description;
mod findings;
mod legacy;
mod mapping;
mod queue;
mod settings;
mod siblings;
#[cfg(test)]
mod tests;
mod tree;
mod value;
mod vector;

pub use allotment::{Allotment, Cluster, Share};
pub use calculator::Calculator;
pub use configured::Configured;
pub use findings::{LeftOut, Omission, Refusal, Warning, WarningKind};
pub use mapping::{Mapping, Source};
pub use queue::{Kind, Limits, Queue, State};
pub use settings::PREFIX;
pub use tree::{Mode, Tree, resource_types};
pub use value::{Amount, Unit};
