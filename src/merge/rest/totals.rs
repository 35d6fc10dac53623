//! The small documents that add up.

use yarn_api::json::Json;

use super::rules::{self, ADD_RESOURCES, GREATEST_RESOURCES, Part, Rule, Table};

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

/// The counters of applications in one member's metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AppCounts {
    pub submitted: i64,
    pub pending: i64,
    pub running: i64,
}

impl AppCounts {
    pub fn of(metrics: &Json) -> Self {
        let [submitted, pending, running] =
            ["appsSubmitted", "appsPending", "appsRunning"].map(|key| metrics.get(key).as_i64().unwrap_or_default());
        Self { submitted, pending, running }
    }

    /// Counts a live application's report as an RM does: it is pending until it gets its first container.
    pub fn count(&mut self, report: &Json) {
        let never_had_any =
            ["runningContainers", "memorySeconds"].iter().all(|key| report.get(key).as_i64() == Some(0));
        match report.get("state").text() {
            "RUNNING" if !never_had_any => self.running += 1,
            "RUNNING" | "ACCEPTED" => self.pending += 1,
            _ => {}
        }
    }

    /// Takes these live applications out of a member's metrics.
    pub fn subtract_from(self, metrics: &mut Json) {
        for (key, count) in [("appsPending", self.pending), ("appsRunning", self.running)] {
            if let Some(all) = metrics.get(key).as_i64().filter(|_| count > 0) {
                metrics.set(key, all.saturating_sub(count).max(0).into());
            }
        }
    }
}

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
    let names: indexmap::IndexSet<_> = parts.iter().flat_map(|part| part.value.text().split(',')).collect();
    Vec::from_iter(names).join(",").into()
}
