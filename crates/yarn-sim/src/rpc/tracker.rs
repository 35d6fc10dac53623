//! The three calls of a NodeManager.

use std::sync::LazyLock;

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::proto::tracker::{self, Action, Key, NodeAttributes};
use yarn_api::proto::{encode, yarn};

use super::{Call, Outcome, required, size};
use crate::cluster::node::{Attribute, Health, NodeId, Utilization};
use crate::cluster::tracker::{Heartbeat, Order, Registration, Status};
use crate::cluster::{Cluster, Refusal, VERSION};

const KEPT_BYTES: usize = 1024;
const MAX_ATTRIBUTES: usize = 64;
const MAX_APPLICATIONS: usize = 1000;

/// A node wants keys to check tokens with. No token is ever issued, and a random key keeps others from making one.
fn key() -> Option<Key> {
    static SECRET: LazyLock<[u8; 32]> = LazyLock::new(rand::random);
    Some(Key { id: 1, secret: Bytes::copy_from_slice(&*SECRET) })
}

fn clipped(text: &str) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].to_owned()
}

fn node_id(sent: Option<&yarn::NodeId>) -> Result<NodeId, Exception> {
    let sent = required(sent)?;
    let id = Some(NodeId::new(&sent.host, sent.port)).filter(NodeId::is_plausible);
    Ok(id.ok_or_else(|| Refusal::invalid("A node's host must have from 1 to 255 bytes"))?)
}

fn status(sent: &tracker::Status, attributes: Option<&NodeAttributes>) -> Status {
    let load = |sent: Option<tracker::status::Utilization>| {
        let sent = sent.unwrap_or_default();
        Utilization { physical_mb: sent.physical_mb(), virtual_mb: sent.virtual_mb(), cpu: sent.cpu() }
    };
    let health = |sent: &tracker::status::Health| Health {
        unhealthy: !sent.healthy(),
        report: clipped(sent.report()),
        time: sent.time(),
    };
    let attribute = |sent: &yarn::Attribute| Attribute {
        prefix: clipped(sent.key.prefix()),
        name: clipped(&sent.key.name),
        value: clipped(sent.value()),
    };
    Status {
        health: sent.health.as_ref().map(health).unwrap_or_default(),
        utilization: load(sent.node_use),
        container_utilization: load(sent.containers_use),
        attributes: attributes.map(|sent| sent.attributes.iter().take(MAX_ATTRIBUTES).map(attribute).collect()),
    }
}

fn spoken(order: Order) -> (Option<i32>, Option<String>) {
    match order {
        Order::Resync(why) => (Some(Action::Resync.into()), Some(why)),
        Order::Shutdown(why) => (Some(Action::Shutdown.into()), Some(why)),
    }
}

pub fn register(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: tracker::Register = call.read()?;
    let completed = sent.containers.iter().filter(|container| container.state() == yarn::ContainerState::Complete);
    let registration = Registration {
        id: node_id(sent.node.as_ref())?,
        peer: Some(call.peer),
        http_port: sent.http_port(),
        size: sent.resource.as_ref().map(|offered| size(cluster, offered)).unwrap_or_default(),
        version: sent.version.as_deref().map(clipped),
        status: status(&sent.status.clone().unwrap_or_default(), sent.attributes.as_ref()),
        applications: sent.running_apps.iter().take(MAX_APPLICATIONS).map(|id| (*id).into()).collect(),
        completed: completed.filter_map(|container| container.id).map(Into::into).collect(),
    };
    let reply = match cluster.register(registration) {
        Ok(identifier) => tracker::Registered {
            container_key: key(),
            node_key: key(),
            action: Some(Action::Normal.into()),
            rm_id: Some(identifier),
            rm_version: Some(VERSION.to_owned()),
            attributes_accepted: Some(sent.attributes.is_some()),
            ..Default::default()
        },
        Err(order) => {
            let (action, diagnostics) = spoken(order);
            tracker::Registered { action, diagnostics, ..Default::default() }
        }
    };
    Ok(encode(&reply))
}

pub fn heartbeat(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: tracker::Heartbeat = call.read()?;
    let own = required(sent.status.as_ref())?;
    let status = status(own, sent.attributes.as_ref());
    let beat =
        Heartbeat { id: node_id(own.node.as_ref())?, peer: Some(call.peer), response_id: own.response_id(), status };
    let reply = match cluster.heartbeat(beat) {
        Ok(beat) => tracker::Orders {
            response_id: Some(beat.response_id),
            action: Some(Action::Normal.into()),
            apps_to_clean: beat.clean_up.into_iter().map(Into::into).collect(),
            next_heartbeat_ms: Some(beat.interval_ms),
            attributes_accepted: Some(sent.attributes.is_some()),
            ..Default::default()
        },
        Err(order) => {
            let (action, diagnostics) = spoken(order);
            tracker::Orders { action, diagnostics, ..Default::default() }
        }
    };
    Ok(encode(&reply))
}

pub fn unregister(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.unregister(&node_id(call.read::<tracker::Unregister>()?.node.as_ref())?);
    Ok(Bytes::new())
}
