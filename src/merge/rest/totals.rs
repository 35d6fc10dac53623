//! The small documents that add up.

use yarn_api::json::Json;

use super::rules::{self, ADD_RESOURCES, GREATEST_RESOURCES, Part, Rule, Table};
use crate::merge::union;

#[rustfmt::skip]
const METRICS: Table = &[
    (Rule::Sum, &[
        "appsSubmitted", "appsCompleted", "appsPending", "appsRunning", "appsFailed", "appsKilled",
        "reservedMB", "availableMB", "allocatedMB", "pendingMB", "totalMB", "utilizedMB",
        "reservedVirtualCores", "availableVirtualCores", "allocatedVirtualCores", "pendingVirtualCores",
        "totalVirtualCores", "utilizedVirtualCores",
        "containersAllocated", "containersReserved", "containersPending", "containerAssignedPerSecond",
        "totalNodes", "activeNodes", "lostNodes", "unhealthyNodes", "decommissioningNodes", "decommissionedNodes",
        "rebootedNodes", "shutdownNodes",
        "totalAllocatedContainersAcrossPartition", "rmEventQueueSize", "schedulerEventQueueSize",
    ]),
    (ADD_RESOURCES, &[
        "totalUsedResourcesAcrossPartition", "totalClusterResourcesAcrossPartition",
        "totalReservedResourcesAcrossPartition",
    ]),
    // These cannot be recomputed: an RM's `utilizedMB` is always 0.
    (Rule::MeanBy("totalMB"), &["utilizedMBPercent"]),
    (Rule::MeanBy("totalVirtualCores"), &["utilizedVirtualCoresPercent"]),
    (Rule::Max, &["rmSchedulerBusyPercent"]),
    (Rule::All, &["crossPartitionMetricsAvailable"]),
];

const OVERVIEW: Table = &[
    (GREATEST_RESOURCES, &["maximumAllocation"]),
    (Rule::Max, &["applicationPriority", "schedulerBusy"]),
    (Rule::Sum, &["rmDispatcherEventQueueSize", "schedulerDispatcherEventQueueSize"]),
    (Rule::With(resource_types), &["schedulingResourceType"]),
];

/// A member that lacks a counter adds nothing to it.
pub fn cluster_metrics<'a>(parts: &[Json<'a>]) -> Json<'a> {
    rules::merge(parts, METRICS)
}

pub fn statistics<'a>(parts: &[Json<'a>]) -> Json<'a> {
    rules::merge(parts, &[(Rule::Keyed(&["state", "type"], &[(Rule::Sum, &["count"])]), &["statItem"])])
}

pub fn reservations<'a>(parts: &[Json<'a>]) -> Json<'a> {
    rules::merge(parts, &[(Rule::Concatenate, &["reservations"])])
}

pub fn scheduler_overview<'a>(parts: &[Json<'a>]) -> Json<'a> {
    rules::merge(parts, OVERVIEW)
}

/// A user has a right if any member grants it, since a job of theirs would go there.
pub fn queue_access<'a>(parts: &[Json<'a>]) -> Json<'a> {
    let granted = parts.iter().find(|part| part.get("allowed").is_true());
    granted.or_else(|| parts.iter().find(|part| !part.is_empty())).cloned().unwrap_or(Json::Object(Vec::new()))
}

fn resource_types<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    union(parts.iter().flat_map(|part| part.value.text().split(','))).join(",").into()
}
