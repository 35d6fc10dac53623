//! The protocol of application masters.

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::AttemptId;
use yarn_api::proto::master::ANYWHERE;
use yarn_api::proto::{encode, yarn};

use super::nodes::node_id;
use super::{Call, Outcome, required, resource, size};
use crate::cluster::Cluster;
use crate::cluster::access::AppRight;
use crate::cluster::app::Container;
use crate::cluster::masters::{Heartbeat, Wish};
use crate::cluster::node::NodeId;

fn attempt(call: &Call) -> Result<AttemptId, Exception> {
    required(call.user().parse().ok())
}

pub fn register(cluster: &mut Cluster, call: &Call) -> Outcome {
    let (id, _) = (attempt(call)?, call.read::<yarn::RegisterApplicationMasterRequestProto>()?);
    let (containers, nodes) = cluster.register_master(id)?;
    let app = cluster.app(id.application)?;
    let largest = cluster.queues.get(&app.queue).map(|queue| cluster.largest_container_in(queue));
    let acls = app.acls.iter().map(|(right, acl)| yarn::ApplicationAclMapProto {
        access_type: Some(if *right == AppRight::View { 1 } else { 2 }),
        acl: Some(acl.to_string()),
    });
    Ok(encode(&yarn::RegisterApplicationMasterResponseProto {
        maximum_capability: largest.map(|size| resource(cluster, size)),
        application_ac_ls: acls.collect(),
        containers_from_previous_attempts: containers.iter().map(|it| container(cluster, call, it)).collect(),
        queue: Some(app.queue.to_string()),
        nm_tokens_from_previous_attempts: nodes.iter().map(|node| node_token(call, node)).collect(),
    }))
}

pub fn allocate(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: yarn::AllocateRequestProto = call.read()?;
    let wish = |ask: &yarn::ResourceRequestProto| {
        Ok(Wish {
            priority: required(ask.priority)?.priority,
            id: ask.allocation_request_id(),
            size: size(cluster, required(ask.capability.as_ref())?),
            count: ask.num_containers().into(),
            label: ask.node_label_expression.clone(),
            relaxed: ask.relax_locality(),
        })
    };
    let blacklist = sent.blacklist_request.clone().unwrap_or_default();
    let anywhere = sent.ask.iter().filter(|ask| ask.resource_name() == ANYWHERE);
    let beat = Heartbeat {
        response_id: sent.response_id(),
        asks: anywhere.map(wish).collect::<Result<_, Exception>>()?,
        releases: sent.release.iter().map(|id| (*id).into()).collect(),
        shun: blacklist.blacklist_additions,
        pardon: blacklist.blacklist_removals,
        progress: sent.progress(),
    };
    let reply = cluster.master_heartbeat(attempt(call)?, beat)?;
    let completed = reply.completed.iter().map(|(id, exit)| yarn::ContainerStatusProto {
        container_id: (*id).into(),
        state: Some(yarn::ContainerState::Complete.into()),
        diagnostics: Some(exit.cause.to_owned()),
        exit_status: Some(exit.status),
    });
    Ok(encode(&yarn::AllocateResponseProto {
        response_id: Some(reply.id),
        allocated_containers: reply.granted.iter().map(|it| container(cluster, call, it)).collect(),
        completed_container_statuses: completed.map(|status| encode(&status)).collect(),
        limit: Some(resource(cluster, reply.headroom)),
        num_cluster_nodes: Some(reply.nodes as i32),
        nm_tokens: reply.new_nodes.iter().map(|node| node_token(call, node)).collect(),
        application_priority: Some(yarn::PriorityProto { priority: reply.priority }),
        ..Default::default()
    }))
}

pub fn finish(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: yarn::FinishApplicationMasterRequestProto = call.read()?;
    let done = cluster.finish_master(attempt(call)?, sent.final_application_status(), sent.diagnostics())?;
    Ok(encode(&yarn::FinishApplicationMasterResponseProto { is_unregistered: Some(done) }))
}

fn container(cluster: &Cluster, call: &Call, container: &Container) -> Bytes {
    let token = call.tokens.sign("ContainerToken", container.id.to_string().into(), container.node.to_string());
    encode(&yarn::ContainerProto {
        id: container.id.into(),
        node_id: Some(node_id(&container.node)),
        node_http_address: Some(cluster.http_address(container)),
        resource: Some(resource(cluster, container.size())),
        priority: Some(yarn::PriorityProto { priority: container.request.priority }),
        container_token: Some(token),
        execution_type: Some(yarn::ExecutionTypeProto::Guaranteed.into()),
        allocation_request_id: Some(container.request.id),
    })
}

fn node_token(call: &Call, node: &NodeId) -> yarn::NmTokenProto {
    let token = call.tokens.sign("NMToken", format!("{} {node}", call.user()).into(), node.to_string());
    yarn::NmTokenProto { node_id: node_id(node), token: Some(token) }
}
