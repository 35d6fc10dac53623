//! Nodes, their labels and their attributes.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::proto::{decode, encode, items, list, one, yarn};

use super::{Call, Outcome, resource};
use crate::cluster::Cluster;
use crate::cluster::node::{Attribute, Node, NodeId, NodeState, RACK, Utilization};

/// The one type that an attribute can have.
const TEXT: i32 = 1;

pub fn node_id(id: &NodeId) -> yarn::NodeIdProto {
    yarn::NodeIdProto { host: id.host.to_string(), port: id.port }
}

/// On the wire the states count from 1.
fn number(state: NodeState) -> i32 {
    state as i32 + 1
}

pub fn text(text: &str) -> Bytes {
    Bytes::copy_from_slice(text.as_bytes())
}

/// The strings that the request lists in its first field.
pub fn names(call: &Call) -> Result<Vec<String>, Exception> {
    Ok(items(&call.request)?.iter().map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

pub fn counts(cluster: &Cluster, _: &Call) -> Outcome {
    let count = |state| cluster.nodes.count(state) as i32;
    Ok(one(&yarn::YarnClusterMetricsProto {
        num_node_managers: Some(
            count(NodeState::Running) + count(NodeState::Unhealthy) + count(NodeState::Decommissioning),
        ),
        num_decommissioned_nms: Some(count(NodeState::Decommissioned)),
        num_active_nms: Some(count(NodeState::Running)),
        num_lost_nms: Some(count(NodeState::Lost)),
        num_unhealthy_nms: Some(count(NodeState::Unhealthy)),
        num_rebooted_nms: Some(count(NodeState::Rebooted)),
        num_decommissioning_nms: Some(count(NodeState::Decommissioning)),
        num_shutdown_nms: Some(count(NodeState::Shutdown)),
    }))
}

pub fn all(cluster: &Cluster, call: &Call) -> Outcome {
    let states = call.read::<yarn::GetClusterNodesRequestProto>()?.node_states;
    let wanted = cluster.nodes.iter().filter(|node| states.is_empty() || states.contains(&number(node.state)));
    Ok(list(wanted.map(|node| report(cluster, node))))
}

fn report(cluster: &Cluster, node: &Node) -> yarn::NodeReportProto {
    let load = |load: Utilization| yarn::node_report_proto::ResourceUtilizationProto {
        pmem: Some(load.physical_mb),
        vmem: Some(load.virtual_mb),
        cpu: Some(load.cpu),
    };
    yarn::NodeReportProto {
        node_id: Some(node_id(&node.id)),
        http_address: Some(node.http_address()),
        rack_name: Some(RACK.to_owned()),
        used: Some(resource(cluster, node.used)),
        capability: Some(resource(cluster, node.size)),
        num_containers: Some(node.containers.len() as i32),
        node_state: Some(number(node.state)),
        health_report: Some(node.health.report.clone()),
        last_health_report_time: Some(node.health.time),
        node_labels: (!node.partition.is_empty()).then(|| node.partition.to_string()).into_iter().collect(),
        containers_utilization: Some(load(node.container_utilization)),
        node_utilization: Some(load(node.utilization)),
        node_attributes: node.attributes.iter().map(attribute).collect(),
    }
}

pub fn labels(cluster: &Cluster, _: &Call) -> Outcome {
    let known = &cluster.labels.known;
    let labels = known.iter().map(|(name, sharing)| yarn::NodeLabelProto {
        name: name.to_string(),
        is_exclusive: Some(sharing.is_exclusive()),
    });
    let names = known.keys().map(ToString::to_string).collect();
    Ok(encode(&yarn::GetClusterNodeLabelsResponseProto {
        deprecated_node_labels: names,
        node_labels: labels.map(|label| encode(&label)).collect(),
    }))
}

pub fn by_label(cluster: &Cluster, call: &Call) -> Outcome {
    Ok(list(cluster.labels.nodes_by_label(&names(call)?).into_iter().map(|(label, nodes)| yarn::Group {
        key: text(label),
        members: nodes.into_iter().map(|id| encode(&node_id(id))).collect(),
    })))
}

pub fn labels_by_node(cluster: &Cluster, _: &Call) -> Outcome {
    Ok(list(
        cluster
            .labels
            .mappings()
            .map(|(id, label)| yarn::Group { key: encode(&node_id(id)), members: vec![text(label)] }),
    ))
}

fn key(attribute: &Attribute) -> yarn::NodeAttributeKeyProto {
    yarn::NodeAttributeKeyProto {
        attribute_prefix: Some(attribute.prefix.clone()),
        attribute_name: attribute.name.clone(),
    }
}

fn attribute(attribute: &Attribute) -> yarn::NodeAttributeProto {
    yarn::NodeAttributeProto {
        attribute_key: key(attribute),
        attribute_type: Some(TEXT),
        attribute_value: Some(attribute.value.clone()),
    }
}

/// Attributes belong to hosts, not to nodes.
fn assignments(cluster: &Cluster) -> BTreeSet<(&str, &Attribute)> {
    let live = cluster.nodes.iter().filter(|node| node.state.is_live());
    live.flat_map(|node| node.attributes.iter().map(|attribute| (&*node.id.host, attribute))).collect()
}

fn groups(pairs: impl Iterator<Item = (Bytes, Bytes)>) -> Bytes {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    pairs.for_each(|(key, member)| groups.entry(key).or_default().push(member));
    list(groups.into_iter().map(|(key, members)| yarn::Group { key, members }))
}

pub fn attributes(cluster: &Cluster, _: &Call) -> Outcome {
    let by_key: BTreeMap<_, _> =
        assignments(cluster).into_iter().map(|(_, own)| ((&own.prefix, &own.name), own)).collect();
    Ok(list(by_key.into_values().map(|own| yarn::NodeAttributeProto { attribute_value: None, ..attribute(own) })))
}

pub fn by_attribute(cluster: &Cluster, call: &Call) -> Outcome {
    let asked: Vec<yarn::NodeAttributeKeyProto> = items(&call.request)?.iter().map(decode).collect::<Result<_, _>>()?;
    let wanted = |own: &Attribute| {
        asked.is_empty()
            || asked.iter().any(|key| key.attribute_prefix() == own.prefix && key.attribute_name == own.name)
    };
    Ok(groups(assignments(cluster).into_iter().filter(|(_, own)| wanted(own)).map(|(host, own)| {
        (encode(&key(own)), encode(&yarn::StringStringMapProto { key: host.to_owned(), value: own.value.clone() }))
    })))
}

pub fn attributes_by_host(cluster: &Cluster, call: &Call) -> Outcome {
    let asked = names(call)?;
    let wanted =
        assignments(cluster).into_iter().filter(|(host, _)| asked.is_empty() || asked.iter().any(|name| name == host));
    Ok(groups(wanted.map(|(host, own)| (text(host), encode(&attribute(own))))))
}
