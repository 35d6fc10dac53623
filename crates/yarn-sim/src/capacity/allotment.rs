//! A tree applied to a cluster of a given size.

use std::collections::BTreeMap;

use yarn_api::Resource;

use super::{Configured, Mode, Queue, Tree, Warning, calculator, legacy, vector};

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    /// By name; the default partition's is empty.
    pub partitions: BTreeMap<String, Resource>,
    pub total: Resource,
}

/// What one queue gets in one partition. The fractions run from 0 to 1, and are NaN where Hadoop's are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Share {
    pub min: Resource,
    pub max: Resource,
    /// Of the parent.
    pub capacity: f32,
    pub max_capacity: f32,
    /// Of the partition.
    pub absolute_capacity: f32,
    pub absolute_max_capacity: f32,
    pub normalized_weight: f32,
}

#[derive(Clone, Debug)]
pub struct Allotment {
    /// By queue, then by partition.
    shares: Vec<BTreeMap<String, Share>>,
    nothing: Share,
    pub warnings: Vec<Warning>,
}

/// One parent's share of one partition, to be divided among its children.
pub(super) struct Branch<'a> {
    pub tree: &'a Tree,
    pub cluster: &'a Cluster,
    pub partition: &'a str,
    /// The whole partition, with an amount for every resource type.
    pub size: &'a Resource,
    pub parent: &'a Queue,
    pub share: &'a Share,
    /// Those that have the partition.
    pub children: Vec<(&'a Queue, &'a Configured)>,
}

impl Cluster {
    pub fn new(partitions: BTreeMap<String, Resource>) -> Self {
        Self { total: partitions.values().fold(Resource::default(), Resource::plus), partitions }
    }
}

impl Share {
    /// Works the fractions out from the sizes. The dominant calculator measures them against `scale`.
    pub(super) fn derived(branch: &Branch, scale: &Resource, min: Resource, max: Resource) -> Self {
        let (calculator, above) = (branch.tree.calculator, branch.share);
        let capacity = calculator.fraction(scale, &min, &above.min);
        let max_capacity = calculator.fraction(scale, &max, &above.max);
        Self {
            min,
            max,
            capacity,
            max_capacity,
            absolute_capacity: capacity * above.absolute_capacity,
            absolute_max_capacity: max_capacity * above.absolute_max_capacity,
            normalized_weight: 0.0,
        }
    }
}

impl Allotment {
    pub fn share(&self, queue: usize, partition: &str) -> &Share {
        self.shares.get(queue).and_then(|shares| shares.get(partition)).unwrap_or(&self.nothing)
    }

    pub(super) fn is_of_empty_cluster(&self) -> bool {
        self.shares.iter().take(1).flat_map(BTreeMap::values).all(|root| calculator::is_empty(&root.max))
    }
}

impl Tree {
    pub fn allot(&self, cluster: &Cluster) -> Allotment {
        let of_every_type = |size: Option<&Resource>| -> Resource {
            self.resource_types.iter().map(|name| (name, size.map_or(0, |size| size.get(name)))).collect()
        };
        let nothing = Share { min: of_every_type(None), max: of_every_type(None), ..Share::default() };
        let mut allotment = Allotment { shares: vec![BTreeMap::new(); self.queues.len()], nothing, warnings: vec![] };
        for (id, parent) in self.queues.iter().enumerate() {
            for (partition, configured) in &parent.configured {
                let size = of_every_type(cluster.partitions.get(partition));
                if parent.parent.is_none() {
                    allotment.shares[id].insert(partition.clone(), root_share(configured, &size));
                }
                if parent.children.is_empty() {
                    continue;
                }
                let present = parent.children.iter().filter_map(|&child| {
                    let queue = &self.queues[child];
                    Some((child, (queue, queue.configured.get(partition)?)))
                });
                let (ids, children): (Vec<_>, _) = present.unzip();
                let share = &allotment.share(id, partition).clone();
                let branch = Branch { tree: self, cluster, partition, size: &size, parent, share, children };
                let shares = match self.mode {
                    Mode::Legacy => legacy::divide(&branch),
                    Mode::Vector => vector::divide(&branch, &mut allotment.warnings),
                };
                for (child, share) in ids.into_iter().zip(shares) {
                    allotment.shares[child].insert(partition.clone(), share);
                }
            }
        }
        allotment
    }
}

fn root_share(configured: &Configured, size: &Resource) -> Share {
    Share {
        min: size.clone(),
        max: size.clone(),
        capacity: 1.0,
        absolute_capacity: 1.0,
        max_capacity: configured.max_share,
        absolute_max_capacity: configured.max_share.max(0.0),
        normalized_weight: if configured.weight.is_some_and(|weight| weight > 0.0) { 1.0 } else { 0.0 },
    }
}
