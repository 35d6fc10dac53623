//! Node labels. Each names a partition, and a node is in exactly one.

use std::collections::BTreeMap;

use super::node::NodeId;
use super::nodes::MAX_NODES;
use super::{Cluster, Partition};

const MAX_LABELS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Exclusive,
    /// While it is idle, it takes containers that asked for the default partition.
    Shared,
}

impl Sharing {
    pub fn new(exclusive: bool) -> Self {
        if exclusive { Self::Exclusive } else { Self::Shared }
    }

    pub fn is_exclusive(self) -> bool {
        self == Self::Exclusive
    }
}

#[derive(Debug, Default)]
pub struct Labels {
    pub known: BTreeMap<Partition, Sharing>,
    /// A node need not exist to be mapped.
    mapped: BTreeMap<NodeId, Partition>,
}

impl Labels {
    pub fn partition_of(&self, id: &NodeId) -> Partition {
        self.mapped.get(id).or_else(|| self.mapped.get(&id.with_port(NodeId::ANY_PORT))).cloned().unwrap_or_default()
    }

    pub fn mappings(&self) -> impl Iterator<Item = (&NodeId, &Partition)> {
        self.mapped.iter().filter(|(_, label)| !label.is_empty())
    }

    /// The nodes of the given labels, or of all if none is given.
    pub fn nodes_by_label(&self, wanted: &[String]) -> BTreeMap<&Partition, Vec<&NodeId>> {
        let mut nodes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, label) in self.mappings() {
            if wanted.is_empty() || wanted.iter().any(|name| *name == **label) {
                nodes.entry(label).or_default().push(id);
            }
        }
        nodes
    }

    pub fn is_exclusive(&self, label: &str) -> bool {
        self.known.get(label).is_none_or(|sharing| sharing.is_exclusive())
    }
}

fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > 255 {
        return Err("label added is empty or exceeds 255 character(s)".into());
    }
    if name.starts_with(['-', '_']) || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Err(format!(
            "label name should only contains {{0-9, a-z, A-Z, -, _}} and should not started with {{-,_}}, now it \
             is= {name}"
        ));
    }
    Ok(())
}

/// Each call changes everything that it names, or nothing.
impl Cluster {
    fn check_labels_on(&self) -> Result<(), String> {
        let off = "Node-label-based scheduling is disabled. Please check yarn.node-labels.enabled";
        self.settings.labels.then_some(()).ok_or_else(|| off.into())
    }

    pub fn add_labels(&mut self, labels: &[(String, Sharing)]) -> Result<(), String> {
        self.check_labels_on()?;
        let mut known = self.labels.known.clone();
        for (name, sharing) in labels {
            check_name(name.trim())?;
            if known.insert(name.trim().into(), *sharing).is_some_and(|before| before != *sharing) {
                let label = format!("<{name}:exclusivity={}>", sharing.is_exclusive());
                return Err(format!("Exclusivity cannot be modified for an existing label with : {label}"));
            }
        }
        if known.len() > MAX_LABELS {
            return Err(format!("This cluster takes at most {MAX_LABELS} labels"));
        }
        self.labels.known = known;
        Ok(())
    }

    pub fn remove_labels(&mut self, labels: &[String]) -> Result<(), String> {
        self.check_labels_on()?;
        for label in labels {
            if !self.labels.known.contains_key(label.as_str()) {
                return Err(format!(
                    "Node label={label} to be removed doesn't existed in cluster node labels collection."
                ));
            }
            if let Some(queue) = self.queues.iter().find(|queue| queue.rules.labels.contains(label)) {
                return Err(format!(
                    "Cannot remove label={label}, because queue={} is using this label. Please remove label on queue \
                     before remove the label",
                    queue.path
                ));
            }
        }
        let stays = |label: &Partition| !labels.iter().any(|name| *name == **label);
        self.labels.known.retain(|label, _| stays(label));
        self.labels.mapped.retain(|_, label| stays(label));
        let orphans: Vec<_> = self.nodes.iter().filter(|n| !stays(&n.partition)).map(|node| node.id.clone()).collect();
        orphans.iter().for_each(|id| self.repartition(id));
        Ok(())
    }

    pub fn replace_labels(&mut self, changes: &[(NodeId, Vec<String>)]) -> Result<(), String> {
        self.check_labels_on()?;
        for (id, labels) in changes {
            if labels.len() > 1 {
                let (count, host) = (labels.len(), &id.host);
                return Err(format!(
                    "{count} labels specified on host={host}, please note that we do not support specifying multiple \
                     labels on a single host for now."
                ));
            }
            if let Some(label) = labels.iter().find(|label| !self.labels.known.contains_key(label.as_str())) {
                return Err(format!(
                    "Not all labels being replaced contained by known label collections, please check, new \
                     labels=[{label}]"
                ));
            }
        }
        let added = changes.iter().filter(|(id, _)| !self.labels.mapped.contains_key(id)).count();
        if self.labels.mapped.len() + added > 2 * MAX_NODES {
            return Err(format!("This cluster maps at most {} nodes and hosts to labels", 2 * MAX_NODES));
        }
        for (id, labels) in changes {
            let label: Partition = labels.first().map_or("", String::as_str).into();
            let affected = |node: &NodeId| id.port == NodeId::ANY_PORT || node == id;
            let nodes: Vec<_> = self.nodes.on_host(&id.host).map(|node| node.id.clone()).filter(affected).collect();
            for mapped in nodes.iter().chain([id]) {
                self.labels.mapped.insert(mapped.clone(), label.clone());
            }
            nodes.iter().for_each(|node| self.repartition(node));
        }
        Ok(())
    }
}
