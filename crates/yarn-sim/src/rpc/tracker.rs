//! The three calls of a NodeManager.

use std::sync::LazyLock;

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::proto::tracker::{self, Action, MasterKeyProto, NodeAttributesProto};
use yarn_api::proto::{encode, yarn};

use super::{Call, Outcome, required, size};
use crate::cluster::node::{Attribute, Health, NodeId, Utilization};
use crate::cluster::tracker::{Heartbeat, Order, Registration, Status};
use crate::cluster::{Cluster, Refusal, VERSION};

const KEPT_BYTES: usize = 1024;
const MAX_ATTRIBUTES: usize = 64;
const MAX_APPLICATIONS: usize = 1000;

/// A node wants keys to check tokens with. No token is ever issued, and a random key keeps others from making one.
fn key() -> Option<MasterKeyProto> {
    static SECRET: LazyLock<[u8; 32]> = LazyLock::new(rand::random);
    Some(MasterKeyProto { key_id: 1, bytes: Bytes::copy_from_slice(&*SECRET) })
}

fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].to_owned()
}

fn node_id(sent: Option<&yarn::NodeIdProto>) -> Result<NodeId, Exception> {
    let sent = required(sent)?;
    let id = Some(NodeId::new(&sent.host, sent.port)).filter(NodeId::is_plausible);
    Ok(id.ok_or_else(|| Refusal::invalid("A node's host must have from 1 to 255 bytes"))?)
}

fn status(sent: &tracker::NodeStatusProto, attributes: Option<&NodeAttributesProto>) -> Status {
    let load = |sent: Option<tracker::node_status_proto::ResourceUtilizationProto>| {
        let sent = sent.unwrap_or_default();
        Utilization { physical_mb: sent.pmem(), virtual_mb: sent.vmem(), cpu: sent.cpu() }
    };
    let health = |sent: &tracker::node_status_proto::NodeHealthStatusProto| Health {
        unhealthy: !sent.is_node_healthy(),
        report: clipped(sent.health_report()),
        time: sent.last_health_report_time(),
    };
    let attribute = |sent: &yarn::NodeAttributeProto| Attribute {
        prefix: clipped(sent.attribute_key.attribute_prefix()),
        name: clipped(&sent.attribute_key.attribute_name),
        value: clipped(sent.attribute_value()),
    };
    Status {
        health: sent.node_health_status.as_ref().map(health).unwrap_or_default(),
        utilization: load(sent.node_utilization),
        container_utilization: load(sent.containers_utilization),
        attributes: attributes.map(|sent| sent.node_attributes.iter().take(MAX_ATTRIBUTES).map(attribute).collect()),
    }
}

fn encode_order(order: Order) -> (Option<i32>, Option<String>) {
    match order {
        Order::Resync(why) => (Some(Action::Resync.into()), Some(why)),
        Order::Shutdown(why) => (Some(Action::Shutdown.into()), Some(why)),
    }
}

pub fn register(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: tracker::RegisterNodeManagerRequestProto = call.read()?;
    let completed = sent
        .container_statuses
        .iter()
        .filter(|container| container.container_state() == yarn::ContainerState::Complete);
    let registration = Registration {
        id: node_id(sent.node_id.as_ref())?,
        peer: Some(call.peer),
        http_port: sent.http_port(),
        size: sent.resource.as_ref().map(|offered| size(cluster, offered)).unwrap_or_default(),
        version: sent.nm_version.as_deref().map(clipped),
        status: status(&sent.node_status.clone().unwrap_or_default(), sent.node_attributes.as_ref()),
        applications: sent.running_applications.iter().take(MAX_APPLICATIONS).map(|id| (*id).into()).collect(),
        completed: completed.filter_map(|container| container.container_id).map(Into::into).collect(),
    };
    let reply = match cluster.register(registration) {
        Ok(identifier) => tracker::RegisterNodeManagerResponseProto {
            container_token_master_key: key(),
            nm_token_master_key: key(),
            node_action: Some(Action::Normal.into()),
            rm_identifier: Some(identifier),
            rm_version: Some(VERSION.to_owned()),
            are_node_attributes_accepted_by_rm: Some(sent.node_attributes.is_some()),
            ..Default::default()
        },
        Err(order) => {
            let (node_action, diagnostics_message) = encode_order(order);
            tracker::RegisterNodeManagerResponseProto { node_action, diagnostics_message, ..Default::default() }
        }
    };
    Ok(encode(&reply))
}

pub fn heartbeat(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: tracker::NodeHeartbeatRequestProto = call.read()?;
    let own = required(sent.node_status.as_ref())?;
    let status = status(own, sent.node_attributes.as_ref());
    let heartbeat =
        Heartbeat { id: node_id(own.node_id.as_ref())?, peer: Some(call.peer), response_id: own.response_id(), status };
    let reply = match cluster.heartbeat(heartbeat) {
        Ok(heartbeat) => tracker::NodeHeartbeatResponseProto {
            response_id: Some(heartbeat.response_id),
            node_action: Some(Action::Normal.into()),
            applications_to_cleanup: heartbeat.clean_up.into_iter().map(Into::into).collect(),
            next_heart_beat_interval: Some(heartbeat.interval_ms),
            are_node_attributes_accepted_by_rm: Some(sent.node_attributes.is_some()),
            ..Default::default()
        },
        Err(order) => {
            let (node_action, diagnostics_message) = encode_order(order);
            tracker::NodeHeartbeatResponseProto { node_action, diagnostics_message, ..Default::default() }
        }
    };
    Ok(encode(&reply))
}

pub fn unregister(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.unregister(&node_id(call.read::<tracker::UnRegisterNodeManagerRequestProto>()?.node_id.as_ref())?);
    Ok(Bytes::new())
}
