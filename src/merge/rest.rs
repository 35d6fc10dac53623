//! Merges of REST answers. Each takes the members' documents in member order, without their root keys, and gives the
//! content of one big RM's. A part may be empty or null.

mod applications;
mod labels;
mod nodes;
mod rules;
pub mod scheduler;
mod totals;

pub use applications::{Selection, application_with_parts, applications};
pub use labels::{label_mappings, labels, node_to_labels};
pub use nodes::{current_nodes, nodes, truest_node};
pub use scheduler::queue_paths;
pub use totals::{AppCounts, cluster_metrics, queue_access, reservations, scheduler_overview, statistics};

#[cfg(test)]
mod tests;
