//! The members' answers in, one answer out. Pure: no I/O, no clock and no config.

mod app_partitions;
pub mod apps;
mod list;
pub mod listing;
pub mod nodes;
pub mod part_counts;
pub mod rest;
pub mod rpc;

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
pub use list::MergedList;

/// Gathers the items that have the same key, in order of first appearance.
fn group<T, Key: Hash + Eq>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> Key) -> IndexMap<Key, Vec<T>> {
    let mut groups = IndexMap::<Key, Vec<T>>::new();
    items.for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// Each value once, in order of first appearance.
fn union<T: Hash + Eq>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    values.into_iter().collect::<IndexSet<_>>().into_iter().collect()
}

/// Takes pairs of a value and its weight. Where nothing has weight, all count equally.
fn weighted_mean(values: impl Iterator<Item = (f64, f64)> + Clone) -> f64 {
    let total: f64 = values.clone().map(|(_, weight)| weight).sum();
    if total > 0.0 {
        values.map(|(value, weight)| value * weight).sum::<f64>() / total
    } else {
        values.clone().map(|(value, _)| value).sum::<f64>() / values.count().max(1) as f64
    }
}
