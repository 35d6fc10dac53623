use yarn_api::rest::Reply;
use yarn_api::rest::Shape::Wrapped;

use super::call::{Call, Outcome, bad_request, illegal, list, no_constant, not_found, ok, size};
use crate::cluster::node::{Node, NodeId, NodeState, RACK};
use crate::cluster::{Cluster, Size};
use crate::document::{Value, each, object, resource};

pub fn all(cluster: &Cluster, call: &Call) -> Outcome {
    let state = |name: &str| {
        NodeState::from_name(&name.to_uppercase()).ok_or_else(|| no_constant("NodeState", &name.to_uppercase()))
    };
    let states: Vec<_> = call.values("states").map(state).collect::<Result<_, _>>()?;
    let wanted = cluster.nodes.iter().filter(|node| states.is_empty() || states.contains(&node.state));
    list(["nodes", "node"], each(wanted, |node| node.id.clone()), |cluster, id| {
        Some(info(cluster, cluster.nodes.get(&id)?))
    })
}

pub fn find<'a>(cluster: &'a Cluster, text: &str) -> Result<&'a Node, Reply> {
    let id = NodeId::parse(text).ok_or_else(|| illegal(format!("Invalid NodeId [{text}]. Expected host:port")))?;
    cluster.nodes.get(&id).ok_or_else(|| not_found(format!("nodeId, {text}, is not found")))
}

pub fn one(cluster: &Cluster, call: &Call) -> Outcome {
    ok(Wrapped("node"), info(cluster, find(cluster, call.argument(0))?))
}

pub fn resize(cluster: &mut Cluster, call: &Call) -> Outcome {
    let id = find(cluster, call.argument(0))?.id.clone();
    let size = size(call.body.get("resource"))?;
    if call.body.get("resource").is_empty() || !Size::ZERO.fits_in(size) {
        return Err(bad_request("The body needs a resource, with amounts that are not negative"));
    }
    cluster.resize_node(&id, size);
    ok(Wrapped("resourceInfo"), resource(cluster, size))
}

fn info(cluster: &Cluster, node: &Node) -> Value {
    let (own, containers, usable) = (node.utilization, node.container_utilization, node.is_usable());
    let percent = |part: f32, whole: i64| if usable { part * 100.0 / whole as f32 } else { 0.0 };
    let attributes = each(&node.attributes, |attribute| {
        object! { "prefix": &attribute.prefix, "name": &attribute.name, "type": "STRING", "value": &attribute.value }
    });
    object! {
        "rack": RACK,
        "state": node.state.name(),
        "id": node.id.to_string(),
        "nodeHostName": &node.id.host,
        "nodeHTTPAddress": if node.is_live() { node.http_address() } else { String::new() },
        "lastHealthUpdate": node.health.time,
        "version": &node.version,
        "healthReport": &node.health.report,
        "numContainers": node.containers.len(),
        "usedMemoryMB": node.used.memory(),
        "availMemoryMB": node.free().memory(),
        "usedVirtualCores": node.used.cores(),
        "availableVirtualCores": node.free().cores(),
        "memUtilization": percent(own.physical_mb as f32, node.size.memory()),
        "cpuUtilization": percent(own.cpu, node.size.cores()),
        "numRunningOpportContainers": 0,
        "usedMemoryOpportGB": 0,
        "usedVirtualCoresOpport": 0,
        "numQueuedContainers": 0,
        "nodeLabels": (!node.partition.is_empty()).then(|| vec![&node.partition]),
        "allocationTags": object! {},
        "resourceUtilization": object! {
            "nodePhysicalMemoryMB": own.physical_mb,
            "nodeVirtualMemoryMB": own.virtual_mb,
            "nodeCPUUsage": own.cpu,
            "aggregatedContainersPhysicalMemoryMB": containers.physical_mb,
            "aggregatedContainersVirtualMemoryMB": containers.virtual_mb,
            "containersCPUUsage": containers.cpu,
        },
        "usedResource": usable.then(|| resource(cluster, node.used)),
        "availableResource": usable.then(|| resource(cluster, node.free())),
        "nodeAttributesInfo": object! { "nodeAttributeInfo": attributes },
        "totalResource": resource(cluster, node.size),
    }
}
