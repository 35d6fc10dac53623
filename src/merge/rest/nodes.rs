use std::collections::BTreeSet;

use yarn_api::rest::{Body, List, ListWriter, Node};

use crate::merge::nodes::{Report, current};

/// Lists each node once, if it is in one of `states`. One that moved is shown as its new member reports it.
pub fn nodes(parts: &[&List<Node>], states: Option<&BTreeSet<&str>>) -> Body {
    let mut merged = ListWriter::default();
    for (member, index, node) in current_nodes(parts) {
        if states.is_none_or(|states| states.contains(node.state)) {
            merged.push(parts[member], index);
        }
    }
    merged.finish()
}

/// The nodes to list, each with its member's place among the `parts` and its own place in that list.
pub fn current_nodes<'a>(parts: &[&'a List<Node>]) -> Vec<(usize, usize, &'a Node)> {
    let mut nodes = Vec::with_capacity(parts.iter().map(|part| part.iter().len()).sum());
    for (member, part) in parts.iter().enumerate() {
        nodes.extend(part.iter().enumerate().map(|(index, node)| (member, index, node)));
    }
    let reports: Vec<_> = nodes.iter().map(|&(member, _, node)| report(member, node)).collect();
    nodes.into_iter().zip(current(&reports)).filter_map(|(node, listed)| listed.then_some(node)).collect()
}

/// Which of several reports of one node to believe. Each comes with its member's place.
pub fn truest_node<'a>(reports: impl IntoIterator<Item = (usize, &'a Node)>) -> Option<(usize, &'a Node)> {
    reports.into_iter().max_by_key(|&(member, node)| report(member, node).rank())
}

fn report(member: usize, node: &Node) -> Report<'_> {
    let (id, rack) = (node.id.as_bytes(), node.rack.as_bytes());
    Report { member, id, rack, gone: node.gone, health_time: node.last_health_update }
}
