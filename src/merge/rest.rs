//! Merges of REST answers. Each takes the members' documents in member order, without their root keys, and gives the
//! content of one big RM's. A part may be empty or null.

mod applications;
pub mod held;
pub mod jmx;
mod labels;
mod rules;
pub mod scheduler;
mod totals;

pub use applications::{add_usage, containers};
pub use labels::{label_mappings, labels, node_to_labels};
pub use scheduler::queue_paths;
pub use totals::{cluster_metrics, queue_access, reservations, scheduler_overview, statistics};

#[cfg(test)]
mod tests;
