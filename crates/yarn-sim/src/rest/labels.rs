use http::StatusCode;
use yarn_api::queue::partition_name;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::Untyped;

use super::call::{Call, Outcome, illegal, ok, plain, unauthorized};
use crate::cluster::labels::Sharing;
use crate::cluster::node::NodeId;
use crate::cluster::{Cluster, Size};
use crate::document::{Value, each, object, resource};

fn label(cluster: &Cluster, name: &str) -> Value {
    object! {
        "name": partition_name(name),
        "exclusivity": cluster.labels.is_exclusive(name),
    }
}

fn partition(cluster: &Cluster, size: Size) -> Value {
    object! { "resourceAvailable": resource(cluster, size) }
}

fn sized(cluster: &Cluster, name: &str) -> Value {
    object! { ..label(cluster, name), "partitionInfo": partition(cluster, cluster.nodes.total(name)) }
}

pub fn all(cluster: &Cluster, _: &Call) -> Outcome {
    ok(
        Untyped("nodeLabelsInfo"),
        object! { "nodeLabelInfo": each(cluster.labels.known.keys(), |name| sized(cluster, name)) },
    )
}

pub fn partitions(cluster: &Cluster, _: &Call) -> Outcome {
    let names = [""].into_iter().chain(cluster.labels.known.keys().map(|name| &**name));
    let nodes = |name| cluster.nodes.pools().get(name).map_or(0, |pool| pool.nodes);
    let partitions = each(names, |name| object! { ..sized(cluster, name), "activeNMs": nodes(name) });
    ok(Untyped("nodeLabelsInfo"), object! { "nodeLabelInfo": partitions })
}

pub fn by_node(cluster: &Cluster, _: &Call) -> Outcome {
    let entries = each(cluster.labels.mappings(), |(id, name)| {
        object! { "key": id.to_string(), "value": object! { "nodeLabelInfo": label(cluster, name) } }
    });
    ok(Untyped("nodeToLabelsInfo"), object! { "nodeToLabels": object! { "entry": entries } })
}

pub fn mappings(cluster: &Cluster, call: &Call) -> Outcome {
    let wanted = each(call.query.all("labels"), str::to_owned);
    let entries = each(cluster.labels.nodes_by_label(&wanted), |(name, nodes)| {
        let size = partition(cluster, cluster.nodes.total(name));
        object! {
            "key": label(cluster, name),
            "value": object! { "nodes": each(nodes, NodeId::to_string), "partitionInfo": size },
        }
    });
    ok(Untyped("labelsToNodesInfo"), object! { "labelsToNodes": object! { "entry": entries } })
}

/// A host without a port stands for all its nodes.
fn node_id(text: &str) -> Result<NodeId, Reply> {
    let id = if text.contains(':') { NodeId::parse(text) } else { Some(NodeId::new(text, NodeId::ANY_PORT)) };
    id.filter(NodeId::is_plausible).ok_or_else(|| illegal(format!("Invalid NodeId [{text}]. Expected host:port")))
}

pub fn of_node(cluster: &Cluster, call: &Call) -> Outcome {
    let name = cluster.labels.partition_of(&node_id(call.argument(0))?);
    ok(Untyped("nodeLabelsInfo"), object! { "nodeLabelInfo": (!name.is_empty()).then(|| label(cluster, &name)) })
}

fn as_admin(
    cluster: &mut Cluster,
    call: &Call,
    route: &str,
    change: impl FnOnce(&mut Cluster) -> Result<(), String>,
) -> Outcome {
    if !cluster.settings.access.is_admin(call.user) {
        return Err(unauthorized(format!("User {} not authorized for post to .../{route} ", call.user)));
    }
    change(cluster).map_err(|cause| Reply::bad_request(format!("java.io.IOException: {cause}")))?;
    plain(StatusCode::OK, "")
}

pub fn add(cluster: &mut Cluster, call: &Call) -> Outcome {
    let labels = each(call.body.list("nodeLabelInfo"), |label| {
        (label.get("name").text().to_owned(), Sharing::new(label.get("exclusivity").is_true()))
    });
    as_admin(cluster, call, "add-node-labels", |cluster| cluster.add_labels(&labels))
}

fn named_labels(call: &Call) -> Vec<String> {
    each(call.query.all("labels").filter(|name| !name.is_empty()), str::to_owned)
}

pub fn remove(cluster: &mut Cluster, call: &Call) -> Outcome {
    as_admin(cluster, call, "remove-node-labels", |cluster| cluster.remove_labels(&named_labels(call)))
}

pub fn replace_on_node(cluster: &mut Cluster, call: &Call) -> Outcome {
    let change = [(node_id(call.argument(0))?, named_labels(call))];
    as_admin(cluster, call, "nodes/nodeid/replace-labels", |cluster| cluster.replace_labels(&change))
}

pub fn replace(cluster: &mut Cluster, call: &Call) -> Outcome {
    let mut changes = Vec::new();
    for entry in call.body.list("nodeToLabels") {
        changes.push((node_id(entry.get("nodeId").text())?, each(entry.list("labels"), |name| name.text().to_owned())));
    }
    as_admin(cluster, call, "replace-node-to-labels", |cluster| cluster.replace_labels(&changes))
}
