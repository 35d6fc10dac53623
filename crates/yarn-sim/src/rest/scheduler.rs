//! The scheduler's routes.

use http::StatusCode;
use yarn_api::rest::Shape::{Untyped, Wrapped};

use super::call::{Call, Outcome, bad_request, forbidden, illegal, not_found, ok, plain, unauthorized};
use super::queue_info::QueueInfo;
use crate::cluster::access::QueueRight;
use crate::cluster::containers::Operation;
use crate::cluster::queue::ROOT;
use crate::cluster::{Cluster, Size, time};
use crate::document::{Value, each, object, resource};

pub fn tree(cluster: &Cluster, _: &Call) -> Outcome {
    let queue = cluster.queues.get(ROOT).ok_or_else(|| not_found("There is no root queue"))?;
    ok(Wrapped("scheduler"), object! { "schedulerInfo": QueueInfo { cluster, queue }.root(health(cluster)) })
}

fn health(cluster: &Cluster) -> Value {
    let last = &cluster.operations;
    let operations = [
        ("last-allocation", &last.allocation),
        ("last-release", &last.release),
        ("last-preemption", &last.preemption),
        ("last-reservation", &last.reservation),
    ];
    let describe = |(name, operation): (&str, &Option<Operation>)| {
        let or_none = |text: Option<String>| text.unwrap_or_else(|| "N/A".into());
        let operation = operation.as_ref();
        object! {
            "operation": name,
            "nodeId": or_none(operation.map(|operation| operation.node.to_string())),
            "containerId": or_none(operation.and_then(|operation| operation.container).map(|id| id.to_string())),
            "queue": or_none(operation.map(|operation| operation.queue.to_string())),
        }
    };
    let idle = |name| object! { "operation": name, "count": 0, "resources": resource(cluster, Size::ZERO) };
    object! {
        "lastrun": operations.iter().filter_map(|(_, operation)| Some(operation.as_ref()?.time)).max().unwrap_or(0),
        "operationsInfo": each(operations, describe),
        "lastRunDetails": each(["releases", "allocations", "reservations"], idle),
    }
}

pub fn overview(cluster: &Cluster, _: &Call) -> Outcome {
    let types = each(&cluster.settings.types.0, |kind| match kind.units.as_str() {
        "" => kind.name.clone(),
        units => format!("{} (unit={units})", kind.name),
    });
    let overview = object! {
        "schedulerType": "Capacity Scheduler",
        "schedulingResourceType": types.join(","),
        "minimumAllocation": resource(cluster, cluster.settings.minimum_allocation),
        "maximumAllocation": resource(cluster, cluster.largest_container()),
        "applicationPriority": cluster.settings.max_priority,
        "schedulerBusy": 0,
        "rmDispatcherEventQueueSize": 0,
        "schedulerDispatcherEventQueueSize": 0,
    };
    ok(Untyped("scheduler"), overview)
}

const NO_NODES: &str = "No node manager running in the cluster";

/// Nothing is traced, so these three answer as an RM does before its first sample.
pub fn activities(cluster: &Cluster, _: &Call) -> Outcome {
    let diagnostic = if cluster.nodes.pools().is_empty() { NO_NODES } else { "waiting for next allocation" };
    ok(Wrapped("activities"), object! { "diagnostic": diagnostic })
}

pub fn bulk_activities(cluster: &Cluster, _: &Call) -> Outcome {
    if cluster.nodes.pools().is_empty() {
        Err(bad_request(NO_NODES))
    } else {
        ok(Wrapped("bulkActivities"), object! {})
    }
}

pub fn app_activities(cluster: &Cluster, call: &Call) -> Outcome {
    let activities = object! {
        "applicationId": call.app_id()?.to_string(),
        "diagnostic": "waiting for display",
        "timestamp": cluster.now,
        "dateTime": time::diagnostic_time(cluster.now).replace("+0000", "UTC"),
    };
    ok(Wrapped("appActivities"), activities)
}

pub fn logs(cluster: &Cluster, call: &Call) -> Outcome {
    if !cluster.settings.access.is_admin(call.user) {
        return Err(unauthorized("Only admins can carry out this operation.".into()));
    }
    match call.body.get("time").as_i64() {
        Some(1..) => plain(StatusCode::OK, "Capacity scheduler logs are being created."),
        _ => Err(bad_request("Period must be greater than 0")),
    }
}

pub fn access(cluster: &Cluster, call: &Call) -> Outcome {
    let (name, caller) = (call.argument(0), call.user);
    let may =
        |user, right| cluster.queues.find(name).is_some_and(|queue| cluster.has_queue_right(user, right, &queue.path));
    if !may(caller, QueueRight::Administer) {
        return Err(forbidden(format!(
            "User={caller} doesn't haven access to queue={name} so it cannot check ACLs for other users."
        )));
    }
    let user = call.query.get("user").ok_or_else(|| illegal("Null user"))?;
    let kind = call.query.get("queue-acl-type").unwrap_or("SUBMIT_APPLICATIONS");
    let allowed = match kind {
        "SUBMIT_APPLICATIONS" => may(user, QueueRight::Submit),
        "ADMINISTER_QUEUE" => may(user, QueueRight::Administer),
        _ => {
            return Err(bad_request(format!(
                "Specified queueAclType={kind} is not a valid type, valid queue acl \
                 types={{SUBMIT_APPLICATIONS/ADMINISTER_QUEUE}}"
            )));
        }
    };
    let why = (!allowed).then(|| format!("User={user} doesn't have access to queue={name} with acl-type={kind}"));
    ok(Untyped("rmQueueAclInfo"), object! { "allowed": allowed, "user": user, "diagnostics": why.unwrap_or_default() })
}
