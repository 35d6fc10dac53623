//! The cluster as a whole.

use http::StatusCode;
use yarn_api::rest::Shape::{Bare, Wrapped};

use super::call::{Call, Outcome, ok, plain};
use crate::cluster::node::NodeState;
use crate::cluster::queue::ROOT;
use crate::cluster::{Cluster, VERSION};
use crate::document::{object, resource};

pub fn info(cluster: &Cluster, call: &Call) -> Outcome {
    let build = format!("{VERSION} simulated by heddle {}", env!("CARGO_PKG_VERSION"));
    let info = object! {
        "id": cluster.started,
        "startedOn": cluster.started,
        "state": "STARTED",
        "haState": if call.standby { "STANDBY" } else { "ACTIVE" },
        "rmStateStoreName": "org.apache.hadoop.yarn.server.resourcemanager.recovery.NullRMStateStore",
        "resourceManagerVersion": VERSION,
        "resourceManagerBuildVersion": &build,
        "resourceManagerVersionBuiltOn": "Unknown",
        "hadoopVersion": VERSION,
        "hadoopBuildVersion": &build,
        "hadoopVersionBuiltOn": "Unknown",
        "haZooKeeperConnectionState":
            "Could not find leader elector. Verify both HA and automatic failover are enabled.",
    };
    ok(Wrapped("clusterInfo"), info)
}

pub fn user(_: &Cluster, call: &Call) -> Outcome {
    ok(Bare("clusterUserInfo"), object! { "rmLoginUser": "yarn", "requestedUser": call.user })
}

pub fn token(_: &Cluster, _: &Call) -> Outcome {
    plain(
        StatusCode::FORBIDDEN,
        "Delegation token operations can only be carried out on a Kerberos authenticated channel. Expected auth type is \
         kerberos, got type SIMPLE",
    )
}

/// Up to the fields that say "across partition", this covers the default partition only.
pub fn metrics(cluster: &Cluster, _: &Call) -> Outcome {
    let root = &cluster.metrics.of(ROOT).own;
    let (apps, usage, nodes) = (root.apps, root.usage(""), &cluster.nodes);
    let available = cluster.queues.get(ROOT).map(|root| cluster.limits(root, "").available()).unwrap_or_default();
    let total = available + usage.used();
    let (allocated, reserved) = (root.total(|usage| usage.allocated), root.total(|usage| usage.reserved));
    let utilized = nodes.utilized();
    let percent = |part: i64, whole| part.saturating_mul(100).checked_div(whole).unwrap_or(0);
    let metrics = object! {
        "appsSubmitted": apps.submitted,
        "appsCompleted": apps.completed,
        "appsPending": apps.pending,
        "appsRunning": apps.running,
        "appsFailed": apps.failed,
        "appsKilled": apps.killed,
        "reservedMB": usage.reserved.size.memory(),
        "availableMB": available.memory(),
        "allocatedMB": usage.allocated.size.memory(),
        "pendingMB": usage.pending.size.memory(),
        "reservedVirtualCores": usage.reserved.size.cores(),
        "availableVirtualCores": available.cores(),
        "allocatedVirtualCores": usage.allocated.size.cores(),
        "pendingVirtualCores": usage.pending.size.cores(),
        "containersAllocated": usage.allocated.containers,
        "containersReserved": usage.reserved.containers,
        "containersPending": usage.pending.containers,
        "totalMB": total.memory(),
        // An RM never fills this one in.
        "utilizedMB": 0,
        "totalVirtualCores": total.cores(),
        "utilizedVirtualCores": utilized.cores(),
        "utilizedMBPercent": percent(utilized.memory(), total.memory()),
        "utilizedVirtualCoresPercent": percent(utilized.cores(), total.cores()),
        "rmSchedulerBusyPercent": 0,
        "totalNodes": nodes.iter().len(),
        "lostNodes": nodes.count(NodeState::Lost),
        "unhealthyNodes": nodes.count(NodeState::Unhealthy),
        "decommissioningNodes": nodes.count(NodeState::Decommissioning),
        "decommissionedNodes": nodes.count(NodeState::Decommissioned),
        "rebootedNodes": nodes.count(NodeState::Rebooted),
        "activeNodes": nodes.count(NodeState::Running),
        "shutdownNodes": nodes.count(NodeState::Shutdown),
        "containerAssignedPerSecond": 0,
        "totalUsedResourcesAcrossPartition": resource(cluster, allocated.size + reserved.size),
        "totalClusterResourcesAcrossPartition": resource(cluster, nodes.cluster_total()),
        "totalReservedResourcesAcrossPartition": resource(cluster, reserved.size),
        "totalAllocatedContainersAcrossPartition": allocated.containers + reserved.containers,
        "crossPartitionMetricsAvailable": true,
        "rmEventQueueSize": 0,
        "schedulerEventQueueSize": 0,
    };
    ok(Wrapped("clusterMetrics"), metrics)
}
