//! Calls that make or change an application.

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::proto::{decode, encode, list, one, yarn};

use super::{Call, Outcome, required, resource, size};
use crate::cluster::access::AppRight;
use crate::cluster::commands::Kill;
use crate::cluster::submit::Submission;
use crate::cluster::{Cluster, Refusal};

pub fn new(cluster: &mut Cluster, _: &Call) -> Outcome {
    let id = cluster.new_application().into();
    Ok(encode(&yarn::GetNewApplicationResponseProto {
        application_id: id,
        maximum_capability: Some(resource(cluster, cluster.largest_container())),
    }))
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: yarn::ApplicationSubmissionContextProto = call.item()?;
    let launch: yarn::ContainerLaunchContextProto = decode(&sent.am_container_spec.clone().unwrap_or_default())?;
    let (anywhere, near): (Vec<_>, Vec<_>) =
        sent.am_container_resource_request.iter().partition(|request| request.resource_name() == "*");
    let master = anywhere.first().map_or(sent.resource.as_ref(), |request| request.capability.as_ref());
    let right = |number| if number == 1 { AppRight::View } else { AppRight::Modify };
    let submission = Submission {
        name: sent.application_name().to_owned(),
        kind: sent.application_type().to_owned(),
        queue: sent.queue().to_owned(),
        tags: sent.application_tags.clone(),
        priority: sent.priority.map(|priority| priority.priority),
        unmanaged: sent.unmanaged_am(),
        keeps_containers: sent.keep_containers_across_application_attempts(),
        max_attempts: sent.max_app_attempts(),
        master: master.map(|master| size(cluster, master)),
        master_label: anywhere.first().and_then(|request| request.node_label_expression.clone()),
        near: near.iter().map(|request| request.resource_name().to_owned()).collect(),
        label: sent.node_label_expression.clone(),
        reservation: sent.reservation_id.map(Into::into),
        lifetime_seconds: sent.application_timeouts.first().map(|timeout| timeout.timeout()),
        acls: launch.application_ac_ls.iter().map(|acl| (right(acl.access_type()), acl.acl().to_owned())).collect(),
    };
    cluster.submit(required(sent.application_id)?.into(), call.user(), submission)?;
    Ok(Bytes::new())
}

pub fn kill(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::KillApplicationRequestProto = call.read()?;
    let id = required(request.application_id)?.into();
    match cluster.kill(id, call.user(), Some(&call.peer.to_string()), request.diagnostics()) {
        Ok(kill) => Ok(encode(&yarn::KillApplicationResponseProto { is_kill_completed: kill == Kill::Complete })),
        Err(Refusal::NoApplication(id)) => {
            Err(Exception::new(Exception::APPLICATION_NOT_FOUND, format!("Trying to kill an absent application {id}")))
        }
        Err(refusal) => Err(refusal.into()),
    }
}

pub fn move_to(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::MoveApplicationAcrossQueuesRequestProto = call.read()?;
    cluster.move_to(required(request.application_id)?.into(), call.user(), request.target_queue())?;
    Ok(Bytes::new())
}

pub fn set_priority(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::UpdateApplicationPriorityRequestProto = call.read()?;
    let (id, asked) = (required(request.application_id)?.into(), required(request.application_priority)?);
    Ok(one(&yarn::PriorityProto { priority: cluster.set_priority(id, call.user(), asked.priority)? }))
}

pub fn set_timeouts(cluster: &mut Cluster, call: &Call) -> Outcome {
    let mut request: yarn::UpdateApplicationTimeoutsRequestProto = call.read()?;
    let none = || Refusal::invalid("At least one ApplicationTimeoutType should be configured for updating timeouts.");
    let mut expiry = request.application_timeouts.pop().ok_or_else(none)?;
    expiry.expire_time =
        cluster.set_expiry(required(request.application_id)?.into(), call.user(), &expiry.expire_time)?;
    Ok(list([expiry]))
}

pub fn fail_attempt(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.fail(call.item::<yarn::ApplicationAttemptIdProto>()?.into(), call.user())?;
    Ok(Bytes::new())
}

pub fn signal(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.signal(call.item::<yarn::ContainerIdProto>()?.into(), call.user())?;
    Ok(Bytes::new())
}
