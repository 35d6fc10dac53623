//! A line that describes nodes or partitions.

use std::collections::HashSet;

use yarn_api::Resource;
use yarn_sim::capacity::description::{Node, Nodes, Partition, nodes, partitions};

pub fn check(input: &[u8]) {
    let line = String::from_utf8_lossy(input);
    let types = [Resource::MEMORY, Resource::VCORES, "gpu"].map(String::from);
    let amounts = |size: &Resource| {
        assert!(size.iter().all(|(_, amount)| amount >= 0), "{size:?}");
        types.each_ref().map(|name| size.get(name).to_string()).join(":")
    };

    if let Ok(Nodes { nodes: mut found, .. }) = nodes(&line, &types) {
        assert!((1..=200_000).contains(&found.len()));
        found.truncate(20);
        assert_eq!(found.iter().map(|node| &node.host).collect::<HashSet<_>>().len(), found.len());
        let entry = |Node { host, partition, size }: &Node| format!("{host}={partition} res={};", amounts(size));
        let written: String = found.iter().map(entry).collect();
        assert_eq!(nodes(&written, &types), Ok(Nodes { nodes: found, ignored: Vec::new() }));
    }
    if let Ok(found) = partitions(&line, &types) {
        let entry = |Partition { name, size, exclusive }: &Partition| format!("{name}={},{exclusive};", amounts(size));
        assert_eq!(partitions(&found.iter().map(entry).collect::<String>(), &types), Ok(found));
    }
}
