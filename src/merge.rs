//! The members' answers in, one answer out. Pure: no I/O, no clock and no config.

pub mod apps;
mod list;
pub mod listing;
pub mod nodes;
pub mod rest;
pub mod rpc;

pub use list::MergedList;

/// Takes pairs of a value and its weight. Where nothing has weight, all count equally.
fn weighted_mean(values: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let total: f64 = values.clone().map(|(_, weight)| weight).sum();
    if total > 0.0 {
        values.map(|(value, weight)| value * weight).sum::<f64>() / total
    } else {
        values.clone().map(|(value, _)| value).sum::<f64>() / values.count().max(1) as f64
    }
}
