//! The nodes, with totals and indexes that are kept up to date on every change.

use std::collections::{BTreeMap, BTreeSet};

use super::node::{Node, NodeId, NodeState};
use super::size::Scale;
use super::{Partition, Size};

pub const MAX_NODES: usize = 100_000;

/// The usable nodes of one partition.
#[derive(Debug, Default)]
pub struct Pool {
    pub total: Size,
    pub nodes: usize,
    /// The nodes that take containers, by their free room. Clusters have many nodes but few sizes, so a search that
    /// finds nothing is short.
    open: BTreeMap<Size, BTreeSet<NodeId>>,
}

#[derive(Debug, Default)]
pub struct Nodes {
    by_id: BTreeMap<NodeId, Node>,
    pools: BTreeMap<Partition, Pool>,
    gauges: BTreeMap<NodeState, usize>,
    /// How many usable nodes there are of each size.
    sizes: BTreeMap<Size, usize>,
}

impl Nodes {
    pub fn get(&self, id: &NodeId) -> Option<&Node> {
        self.by_id.get(id)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Node> {
        self.by_id.values()
    }

    pub fn on_host(&self, host: &str) -> impl Iterator<Item = &Node> + use<'_> {
        self.by_id.range(NodeId::new(host, i32::MIN)..=NodeId::new(host, i32::MAX)).map(|(_, node)| node)
    }

    pub fn count(&self, state: NodeState) -> usize {
        self.gauges.get(&state).copied().unwrap_or(0)
    }

    pub fn has_room_for(&self, id: &NodeId) -> bool {
        self.by_id.len() < MAX_NODES || self.by_id.contains_key(id)
    }

    pub fn pools(&self) -> &BTreeMap<Partition, Pool> {
        &self.pools
    }

    pub fn total(&self, partition: &str) -> Size {
        self.pools.get(partition).map_or(Size::ZERO, |pool| pool.total)
    }

    pub fn cluster_total(&self) -> Size {
        self.pools.values().map(|pool| pool.total).sum()
    }

    /// The memory and the cores that the nodes say are really in use.
    pub fn utilized(&self) -> Size {
        let usable = self.iter().filter(|node| node.is_usable()).map(|node| node.utilization);
        usable.map(|own| Size::new(own.physical_mb.into(), own.cpu as i64)).sum()
    }

    /// The most that any one node has of each resource.
    pub fn largest(&self) -> Option<Size> {
        self.sizes.keys().copied().reduce(|a, b| a.zip(b, i64::max))
    }

    /// The node with the most free memory among the accepted ones that have room for `size`.
    pub fn with_room(
        &self,
        partition: &str,
        size: Size,
        scale: Scale,
        accepted: impl Fn(&NodeId) -> bool,
    ) -> Option<&NodeId> {
        let roomy = self.pools.get(partition)?.open.range(Size::new(size.memory(), i64::MIN)..).rev();
        roomy.filter(|(free, _)| scale.fits(size, **free)).flat_map(|(_, ids)| ids).find(|id| accepted(id))
    }

    /// A node that has some room, and will have enough for `size` once other containers end.
    pub fn worth_waiting_for(&self, partition: &str, size: Size, scale: Scale) -> Option<&NodeId> {
        let open = self.pools.get(partition)?.open.iter().rev().filter(|(free, _)| scale.fits(scale.step, **free));
        open.filter_map(|(_, ids)| ids.first()).find(|id| self.get(id).is_some_and(|node| scale.fits(size, node.size)))
    }

    pub fn update<T>(&mut self, id: &NodeId, change: impl FnOnce(&mut Node) -> T) -> Option<T> {
        let mut node = self.remove(id)?;
        let result = change(&mut node);
        self.insert(node);
        Some(result)
    }

    pub fn insert(&mut self, node: Node) {
        self.remove(&node.id);
        let node = &*self.by_id.entry(node.id.clone()).or_insert(node);
        *self.gauges.entry(node.state).or_default() += 1;
        if !node.is_usable() {
            return;
        }
        *self.sizes.entry(node.size).or_default() += 1;
        let pool = self.pools.entry(node.partition.clone()).or_default();
        pool.total += node.offered();
        pool.nodes += 1;
        if node.state == NodeState::Running && node.reserved_for.is_none() {
            pool.open.entry(node.free()).or_default().insert(node.id.clone());
        }
    }

    pub fn remove(&mut self, id: &NodeId) -> Option<Node> {
        let node = self.by_id.remove(id)?;
        self.leave(&node);
        Some(node)
    }

    fn leave(&mut self, node: &Node) {
        *self.gauges.entry(node.state).or_default() -= 1;
        let Some(pool) = self.pools.get_mut(&node.partition).filter(|_| node.is_usable()) else { return };
        pool.total -= node.offered();
        pool.nodes -= 1;
        if pool.open.get_mut(&node.free()).is_some_and(|ids| ids.remove(&node.id) && ids.is_empty()) {
            pool.open.remove(&node.free());
        }
        if pool.nodes == 0 {
            self.pools.remove(&node.partition);
        }
        match self.sizes.get_mut(&node.size) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.sizes.remove(&node.size)),
        }
    }
}
