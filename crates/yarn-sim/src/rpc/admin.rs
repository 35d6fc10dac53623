//! The calls of `yarn rmadmin`.

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::proto::{AdminMethod, decode, encode, item, items, list, yarn};

use super::nodes::{names, node_id, text};
use super::{Call, Outcome, required, size};
use crate::Shared;
use crate::cluster::Cluster;
use crate::cluster::labels::Sharing;
use crate::cluster::node::{Attribute, NodeId, NodeState};
use crate::cluster::tracker::Refresh;

const GRACEFUL: i32 = 2;
const REPLACE: i32 = 1;
const REMOVE: i32 = 3;

pub(super) fn answer(shared: &Shared, method: AdminMethod, call: &Call) -> Outcome {
    if method != AdminMethod::GetGroupsForUser && !shared.cluster().settings.access.is_admin(call.user()) {
        let cause = format!("User {} doesn't have permission to call '{}'", call.user(), method.name());
        return Err(refusal(format!("{}: {cause}", Exception::ACCESS_DENIED)));
    }
    match method {
        AdminMethod::GetGroupsForUser => {
            let user = String::from_utf8_lossy(&required(item(&call.request)?)?).into_owned();
            let items = shared.cluster().settings.access.groups(&user).iter().map(|group| text(group)).collect();
            return Ok(encode(&yarn::List { items }));
        }
        AdminMethod::CheckForDecommissioningNodes => {
            let cluster = shared.cluster();
            let draining = cluster.nodes.iter().filter(|node| node.state == NodeState::Decommissioning);
            return Ok(list(draining.map(|node| node_id(&node.id))));
        }
        AdminMethod::RefreshQueues => shared.refresh_queues().map_err(refusal)?,
        AdminMethod::RefreshNodes => {
            let request: yarn::RefreshNodesRequestProto = call.read()?;
            let is_graceful = request.decommission_type() == GRACEFUL;
            let refresh =
                if is_graceful { Refresh::Graceful(request.decommission_timeout) } else { Refresh::Immediate };
            shared.refresh_nodes(refresh).map_err(refusal)?;
        }
        AdminMethod::AddToClusterNodeLabels => {
            let labels = call.read::<yarn::AddToClusterNodeLabelsRequestProto>()?.node_labels;
            let labels = Vec::from_iter(labels.iter().map(|it| (it.name.clone(), Sharing::new(it.is_exclusive()))));
            shared.change(|cluster| cluster.add_labels(&labels)).map_err(refusal)?;
        }
        AdminMethod::RemoveFromClusterNodeLabels => {
            let labels = names(call)?;
            shared.change(|cluster| cluster.remove_labels(&labels)).map_err(refusal)?;
        }
        AdminMethod::ReplaceLabelsOnNodes => shared.change(|cluster| replace_labels(cluster, call))?,
        AdminMethod::UpdateNodeResource => shared.change(|cluster| resize_nodes(cluster, call))?,
        AdminMethod::MapAttributesToNodes => shared.change(|cluster| map_attributes(cluster, call))?,
        // A simulated cluster reads these settings only at its start.
        AdminMethod::RefreshNodesResources
        | AdminMethod::RefreshSuperUserGroupsConfiguration
        | AdminMethod::RefreshUserToGroupsMappings
        | AdminMethod::RefreshAdminAcls
        | AdminMethod::RefreshServiceAcls
        | AdminMethod::RefreshClusterMaxPriority => {}
    }
    Ok(Bytes::new())
}

fn refusal(cause: impl ToString) -> Exception {
    Exception::new(Exception::YARN, cause.to_string())
}

fn unknown_node(name: &str) -> Exception {
    refusal(format!("the cluster has no node {name:.256}"))
}

fn replace_labels(cluster: &mut Cluster, call: &Call) -> Result<(), Exception> {
    let request: yarn::ReplaceLabelsOnNodeRequestProto = call.read()?;
    let mut changes = Vec::new();
    for entry in &request.node_to_labels {
        let id = NodeId::new(&entry.node_id.host, entry.node_id.port);
        let is_known = cluster.nodes.on_host(&id.host).any(|node| [node.id.port, NodeId::ANY_PORT].contains(&id.port));
        if !id.is_plausible() || request.fail_on_unknown_nodes() && !is_known {
            return Err(unknown_node(&id.host));
        }
        changes.push((id, entry.node_labels.clone()));
    }
    cluster.replace_labels(&changes).map_err(refusal)
}

fn resize_nodes(cluster: &mut Cluster, call: &Call) -> Result<(), Exception> {
    let mut changes = Vec::new();
    for entry in items(&call.request)? {
        let yarn::NodeResourceMapProto { node_id, resource_option } = decode(&entry)?;
        let node = cluster.nodes.get(&NodeId::new(&node_id.host, node_id.port));
        let size = size(cluster, &required(resource_option.resource)?);
        if !crate::cluster::Size::ZERO.fits_in(size) {
            return Err(refusal("a node's resources cannot be negative"));
        }
        changes.push((node.ok_or_else(|| unknown_node(&node_id.host))?.id.clone(), size));
    }
    changes.iter().for_each(|(id, size)| cluster.resize_node(id, *size));
    Ok(())
}

fn map_attributes(cluster: &mut Cluster, call: &Call) -> Result<(), Exception> {
    let request: yarn::NodesToAttributesMappingRequestProto = call.read()?;
    for entry in &request.node_to_attributes {
        let yarn::NodeToAttributesProto { node: host, node_attributes } = decode(entry)?;
        let given = Vec::from_iter(node_attributes.iter().map(|attribute| Attribute {
            prefix: attribute.attribute_key.attribute_prefix().to_owned(),
            name: attribute.attribute_key.attribute_name.clone(),
            value: attribute.attribute_value().to_owned(),
        }));
        let ids = Vec::from_iter(cluster.nodes.on_host(&host).map(|node| node.id.clone()));
        if ids.is_empty() && request.fail_on_unknown_nodes() {
            return Err(unknown_node(&host));
        }
        let is_given = |old: &Attribute| given.iter().any(|new| (&new.prefix, &new.name) == (&old.prefix, &old.name));
        // What a node reports of itself has another prefix, and stays.
        let is_replaced = |old: &Attribute| request.operation() == REPLACE && old.prefix == "rm.yarn.io";
        for id in &ids {
            cluster.nodes.update(id, |node| {
                node.attributes.retain(|old| !is_given(old) && !is_replaced(old));
                node.attributes.extend(given.iter().filter(|_| request.operation() != REMOVE).cloned());
            });
        }
    }
    Ok(())
}
