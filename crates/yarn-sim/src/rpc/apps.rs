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
    Ok(encode(&yarn::NewApp { id, largest_container: Some(resource(cluster, cluster.largest_container())) }))
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let sent: yarn::Submission = call.item()?;
    let launch: yarn::Launch = decode(&sent.launch.clone().unwrap_or_default())?;
    let (anywhere, near): (Vec<_>, Vec<_>) = sent.master_requests.iter().partition(|request| request.place() == "*");
    let master = anywhere.first().map_or(sent.master_size.as_ref(), |request| request.size.as_ref());
    let right = |number| if number == 1 { AppRight::View } else { AppRight::Modify };
    let submission = Submission {
        name: sent.name().to_owned(),
        kind: sent.kind().to_owned(),
        queue: sent.queue().to_owned(),
        tags: sent.tags.clone(),
        priority: sent.priority.map(|priority| priority.value),
        unmanaged: sent.unmanaged(),
        max_attempts: sent.max_attempts(),
        master: master.map(|master| size(cluster, master)),
        master_label: anywhere.first().and_then(|request| request.label.clone()),
        near: near.iter().map(|request| request.place().to_owned()).collect(),
        label: sent.label.clone(),
        reservation: sent.reservation.map(Into::into),
        lifetime_seconds: sent.timeouts.first().map(|timeout| timeout.seconds()),
        acls: launch.acls.iter().map(|acl| (right(acl.right()), acl.acl().to_owned())).collect(),
    };
    cluster.submit(required(sent.id)?.into(), call.user(), submission)?;
    Ok(Bytes::new())
}

pub fn kill(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::Kill = call.read()?;
    let killed =
        cluster.kill(required(request.id)?.into(), call.user(), Some(&call.peer.to_string()), request.diagnostics());
    match killed {
        Ok(kill) => Ok(encode(&yarn::Killed { complete: kill == Kill::Complete })),
        Err(Refusal::NoApplication(id)) => {
            Err(Exception::new(Exception::APPLICATION_NOT_FOUND, format!("Trying to kill an absent application {id}")))
        }
        Err(refusal) => Err(refusal.into()),
    }
}

pub fn move_to(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::Move = call.read()?;
    cluster.move_to(required(request.id)?.into(), call.user(), request.queue())?;
    Ok(Bytes::new())
}

pub fn set_priority(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::SetPriority = call.read()?;
    let value = cluster.set_priority(required(request.id)?.into(), call.user(), required(request.priority)?.value)?;
    Ok(one(&yarn::Priority { value }))
}

pub fn set_timeouts(cluster: &mut Cluster, call: &Call) -> Outcome {
    let mut request: yarn::SetTimeouts = call.read()?;
    let none = || Refusal::invalid("At least one ApplicationTimeoutType should be configured for updating timeouts.");
    let mut expiry = request.timeouts.pop().ok_or_else(none)?;
    expiry.time = cluster.set_expiry(required(request.id)?.into(), call.user(), &expiry.time)?;
    Ok(list([expiry]))
}

pub fn fail_attempt(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.fail(call.item::<yarn::AttemptId>()?.into(), call.user())?;
    Ok(Bytes::new())
}

pub fn signal(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.signal(call.item::<yarn::ContainerId>()?.into(), call.user())?;
    Ok(Bytes::new())
}
