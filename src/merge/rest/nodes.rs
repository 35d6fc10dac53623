use std::collections::HashMap;

use foldhash::fast::RandomState;

use crate::wire::rest::{Body, List, ListWriter, Node};

/// Lists each node once. One that moved between members is shown as its new member reports it.
pub fn nodes(parts: &[&List<Node>]) -> Body {
    let count = parts.iter().map(|part| part.iter().len()).sum();
    let mut truest = HashMap::<&str, &Node, _>::with_capacity_and_hasher(count, RandomState::default());
    for node in parts.iter().flat_map(|part| part.iter()) {
        let known = truest.entry(&node.id).or_insert(node);
        if standing(node) > standing(known) {
            *known = node;
        }
    }
    let mut merged = ListWriter::new();
    for part in parts {
        for (index, node) in part.iter().enumerate() {
            if node.id.is_empty() || std::ptr::eq(truest[&*node.id], node) {
                merged.push(part, index);
            }
        }
    }
    merged.finish()
}

/// Which of several members' reports of one node to believe.
pub fn truest_node<'a>(reports: impl DoubleEndedIterator<Item = &'a List<Node>> + ExactSizeIterator) -> Option<usize> {
    reports.enumerate().rev().max_by_key(|(_, report)| report.iter().next().map(standing)).map(|(index, _)| index)
}

/// The old member lists a moved node as running for ten minutes more, but hears nothing new of its health.
fn standing(node: &Node) -> (bool, i64) {
    (!node.gone, node.last_health_update)
}
