//! `/jmx`: the metrics, under the names that monitoring systems scrape from an RM.

use std::collections::HashMap;

use http::StatusCode;
use yarn_api::jmx::{BeanQuery, RM_BEAN};
use yarn_api::json::Json;

use super::{Request, Response, respond, text};
use crate::cluster::metrics::{AppCounts, Record, Usage};
use crate::cluster::node::NodeState;
use crate::cluster::queue::{Queue, ROOT};
use crate::cluster::{Cluster, Size};
use crate::document::{Value, object};

/// The ages, in minutes, at which the buckets of running attempts start.
const AGES: [i64; 4] = [0, 60, 300, 1440];

pub fn answer(cluster: &Cluster, request: &Request, standby: bool) -> Response {
    let query = match BeanQuery::of(&request.query) {
        Ok(query) => query,
        Err(error) => return text(StatusCode::BAD_REQUEST, format!("{error}\n")),
    };
    let mut beans = Vec::new();
    let mut publish = |name: String, fields: &dyn Fn() -> Value| {
        if query.matches(&format!("{RM_BEAN}{name}")) {
            let mut bean =
                object! { ..object! { "name": format!("{RM_BEAN}{name}"), "modelerType": name }, ..fields(), };
            query.narrow(&mut bean);
            beans.push(bean);
        }
    };
    publish("RMInfo".into(), &|| {
        let address = cluster.conf().text("yarn.resourcemanager.address");
        object! { "State": if standby { "standby" } else { "active" }, "SecurityEnabled": false, "HostAndPort": address }
    });
    publish("ClusterMetrics".into(), &|| cluster_metrics(cluster));
    let ages = std::cell::LazyCell::new(|| ages(cluster));
    for record in cluster.metrics.published() {
        let Some(queue) = cluster.queues.get(record.queue) else { continue };
        let bean = Bean { cluster, queue, record };
        publish(format!("QueueMetrics{}", record.suffix()), &|| bean.whole(&ages));
        let mut partitions: Vec<_> = queue.shares.keys().chain(record.counters.partitions.keys()).collect();
        partitions.sort();
        partitions.dedup();
        for partition in partitions {
            let name = format!("PartitionQueueMetrics,partition={partition}");
            let fields =
                || object! { ..object! { "tag.Partition": partition }, ..bean.tags(), ..bean.usage(partition), };
            publish(format!("{name}{}", record.suffix()), &fields);
            if **record.queue == *ROOT && record.user.is_none() {
                publish(name, &fields);
            }
        }
    }
    let document = Json::object([("beans", Json::Array(beans))]);
    respond(StatusCode::OK, "application/json; charset=utf8", document.to_string())
}

fn cluster_metrics(cluster: &Cluster) -> Value {
    let nodes = &cluster.nodes;
    let (total, utilized) = (nodes.cluster_total(), nodes.utilized());
    object! {
        "tag.ClusterMetrics": "ResourceManager",
        "tag.Context": "yarn",
        "CapabilityMB": total.memory(),
        "CapabilityVirtualCores": total.cores(),
        "NumActiveNMs": nodes.count(NodeState::Running),
        "NumDecommissionedNMs": nodes.count(NodeState::Decommissioned),
        "NumDecommissioningNMs": nodes.count(NodeState::Decommissioning),
        "NumLostNMs": nodes.count(NodeState::Lost),
        "NumRebootedNMs": nodes.count(NodeState::Rebooted),
        "NumShutdownNMs": nodes.count(NodeState::Shutdown),
        "NumUnhealthyNMs": nodes.count(NodeState::Unhealthy),
        "UtilizedMB": utilized.memory(),
        "UtilizedVirtualCores": utilized.cores(),
    }
}

/// Running attempts by queue and user, in the buckets of [`AGES`].
type Ages<'a> = HashMap<(&'a str, Option<&'a str>), [i64; AGES.len()]>;

fn ages(cluster: &Cluster) -> Ages<'_> {
    let mut ages = Ages::new();
    for (app, run) in cluster.apps().filter_map(|app| Some((app, app.run.as_ref()?))) {
        let (Some(first_queue), Some(since)) = (&run.first_queue, run.since) else { continue };
        let bucket = AGES.iter().rposition(|minutes| minutes * 60_000 <= cluster.now - since).unwrap_or(0);
        for queue in cluster.queues.lineage(first_queue) {
            for user in [None, Some(&*app.user)] {
                ages.entry((&queue.path, user)).or_default()[bucket] += 1;
            }
        }
    }
    ages
}

/// Numbers whose names are put together.
fn named(numbers: impl IntoIterator<Item = (String, i64)>) -> Value {
    Json::Object(numbers.into_iter().map(|(name, number)| (name.into(), number.into())).collect())
}

fn app_counts(prefix: &str, apps: AppCounts) -> Value {
    let AppCounts { submitted, pending, running, completed, killed, failed } = apps;
    let names =
        ["Submitted", "Pending", "Running", "Completed", "Killed", "Failed"].map(|name| format!("{prefix}{name}"));
    named(names.into_iter().zip([submitted, pending, running, completed, killed, failed]))
}

#[derive(Clone, Copy)]
struct Bean<'a> {
    cluster: &'a Cluster,
    queue: &'a Queue,
    record: Record<'a>,
}

impl Bean<'_> {
    fn tags(self) -> Value {
        object! { "tag.Queue": self.record.queue, "tag.User": self.record.user, "tag.Context": "yarn" }
    }

    /// `STEMMB`, `STEMVCores`, and `OTHERS.TYPE` for each further type.
    fn size(self, stem: &str, others: Option<&str>, size: Size) -> Value {
        let further = self.cluster.settings.types.amounts(size).skip(2);
        let further = further.filter_map(|(kind, amount)| Some((format!("{}.{}", others?, kind.name), amount)));
        named(
            [(format!("{stem}MB"), size.memory()), (format!("{stem}VCores"), size.cores())].into_iter().chain(further),
        )
    }

    fn usage(self, partition: &str) -> Value {
        let usage: Usage = self.record.counters.usage(partition);
        let limits = self.cluster.limits(self.queue, partition);
        let available = match self.record.user {
            None => limits.available(),
            Some(_) if self.queue.is_leaf() => limits.headroom(usage.used()),
            Some(_) => Size::ZERO,
        };
        let gauge = |stem: &str, size| self.size(stem, Some(&format!("{stem}Resource")), size);
        object! {
            ..gauge("Available", available),
            ..gauge("Allocated", usage.allocated.size),
            ..gauge("Pending", usage.pending.size),
            ..gauge("Reserved", usage.reserved.size),
            "AllocatedContainers": usage.allocated.containers,
            "PendingContainers": usage.pending.containers,
            "ReservedContainers": usage.reserved.containers,
            "AggregateContainersAllocated": usage.ever_allocated,
            "AggregateContainersReleased": usage.ever_released,
        }
    }

    fn whole(self, ages: &Ages) -> Value {
        let Record { queue, user, counters } = self.record;
        let ages = ages.get(&(queue, user.map(|user| &**user))).copied().unwrap_or_default();
        let counts_users = self.queue.is_leaf() && user.is_none();
        object! {
            ..self.tags(),
            ..named(AGES.map(|minutes| format!("running_{minutes}")).into_iter().zip(ages)),
            ..self.capacities(),
            ..self.masters(),
            ..app_counts("Apps", counters.apps),
            ..app_counts("UnmanagedApps", counters.unmanaged),
            ..self.usage(""),
            "ActiveApplications": counters.asking,
            "ActiveUsers": if counts_users { self.cluster.metrics.of(queue).asking_users().count() } else { 0 },
            "AggregateNodeLocalContainersAllocated": counters.localities[0],
            "AggregateRackLocalContainersAllocated": counters.localities[1],
            "AggregateOffSwitchContainersAllocated": counters.localities[2],
            "AggregateContainersPreempted": counters.preempted.containers,
            "AggregateMemoryMBPreempted": counters.preempted.size.memory(),
            "AggregateVcoresPreempted": counters.preempted.size.cores(),
            "AggregateMemoryMBSecondsPreempted": counters.preempted_seconds.memory(),
            "AggregateVcoreSecondsPreempted": counters.preempted_seconds.cores(),
            // Only the Fair Scheduler samples this.
            "AppAttemptFirstContainerAllocationDelayNumOps": 0,
            "AppAttemptFirstContainerAllocationDelayAvgTime": 0.0,
        }
    }

    fn capacities(self) -> Value {
        if self.record.user.is_some() {
            return object! {};
        }
        let (share, limits) = (self.queue.share(""), self.cluster.limits(self.queue, ""));
        let part = |fraction| limits.scale.round_down(limits.scale.total.scaled(fraction));
        object! {
            ..self.size("Guaranteed", Some("GuaranteedCapacity"), part(share.absolute)),
            ..self.size("MaxCapacity", Some("MaxCapacity"), part(share.absolute_max)),
            "GuaranteedCapacity": share.capacity,
            "GuaranteedAbsoluteCapacity": share.absolute,
            "MaxCapacity": share.max_capacity,
            "MaxAbsoluteCapacity": share.absolute_max,
            "UsedCapacity": limits.used_capacity(),
            "AbsoluteUsedCapacity": limits.absolute_used_capacity(),
        }
    }

    fn masters(self) -> Value {
        let (limits, backlog) = (self.cluster.limits(self.queue, ""), &self.queue.backlog);
        let (limit, used) = match self.record.user {
            _ if !self.queue.is_leaf() => (Size::ZERO, Size::ZERO),
            None => (limits.for_masters(), backlog.masters.used("")),
            Some(user) => (limits.for_masters_of_a_user(), backlog.masters_of(user).used("")),
        };
        object! { ..self.size("AMResourceLimit", None, limit), ..self.size("UsedAMResource", None, used), }
    }
}
