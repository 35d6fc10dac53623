//! One application's document.

use std::collections::BTreeSet;

use yarn_api::json::Json;

use crate::cluster::access::AppRight;
use crate::cluster::app::AppState;
use crate::cluster::{App, Cluster, Size};
use crate::document::{Value, each, in_map_order, object, resource};

pub const DESELECTABLE: [&str; 5] =
    ["resourceRequests", "timeouts", "appNodeLabelExpression", "amNodeLabelExpression", "resourceInfo"];

/// Who asks, where, and what they want left out.
pub struct View {
    pub user: String,
    pub web: String,
    pub without: Vec<&'static str>,
}

impl View {
    fn wants(&self, field: &str) -> bool {
        !self.without.contains(&field)
    }

    /// A stranger gets zeros for times and usage, and no addresses or requests.
    pub fn render(&self, cluster: &Cluster, app: &App) -> Value {
        let visible = cluster.has_app_right(&self.user, AppRight::View, app);
        let shown = |number: i64| if visible { number } else { 0 };
        let counted = visible && !app.attempts.is_empty();
        let live = |number: i64| i64::from(counted) * if app.has_ended() { -1 } else { number };
        let master = app.attempts.last().and_then(|attempt| attempt.master.as_ref()).filter(|_| visible);
        let (used, reserved) = (app.used(), app.reserved().map(|(_, size)| size).unwrap_or_default());
        let (seconds, tracked) = (app.resource_seconds(cluster.now), app.state != AppState::Accepted);
        let percentages = if visible { cluster.percentages(app) } else { Default::default() };
        let preempted = app.preemptions.as_deref().cloned().unwrap_or_default();
        let preempted_types = if preempted.all.containers > 0 { usize::MAX } else { 0 };
        object! {
            "id": app.id.to_string(),
            "user": &app.user,
            "name": &app.name,
            "queue": &app.queue,
            "state": app.state.name(),
            "finalStatus": app.final_status_name(),
            "progress": app.progress(cluster.now) * 100.0,
            "trackingUI": match (tracked && !app.attempts.is_empty(), app.has_ended()) {
                (false, _) => "UNASSIGNED",
                (true, false) => "ApplicationMaster",
                (true, true) => "History",
            },
            "trackingUrl": (tracked && !app.attempts.is_empty()).then(|| app.tracking_url(&self.web)),
            "diagnostics": cluster.diagnostics(app),
            "clusterId": cluster.started,
            "rmClusterId": cluster.settings.cluster_id.as_ref().filter(|_| visible),
            "applicationType": &app.kind,
            "applicationTags": app.tags.join(","),
            "priority": app.priority,
            "startedTime": shown(app.started),
            "launchTime": shown(app.launched),
            "finishedTime": shown(app.finished),
            "elapsedTime": shown(if app.has_ended() { app.finished } else { cluster.now } - app.started),
            "amContainerLogs": master.map(|master| app.log_url(&master.http_address, master.container)),
            "amHostHttpAddress": master.map(|master| &master.http_address),
            "masterNodeId": master.map(|master| master.node.to_string()).unwrap_or_default(),
            "allocatedMB": live(used.memory()),
            "allocatedVCores": live(used.cores()),
            "reservedMB": live(reserved.memory()),
            "reservedVCores": live(reserved.cores()),
            "runningContainers": live(app.containers().len() as i64),
            "memorySeconds": seconds.memory(),
            "vcoreSeconds": seconds.cores(),
            "queueUsagePercentage": percentages.of_queue,
            "clusterUsagePercentage": percentages.of_cluster,
            "resourceSecondsMap": match (app.launched, app.has_ended()) {
                (0, true) => object! {},
                (0, false) => seconds_map(cluster, seconds, 2),
                _ => seconds_map(cluster, seconds, usize::MAX),
            },
            "preemptedResourceMB": preempted.all.size.memory(),
            "preemptedResourceVCores": preempted.all.size.cores(),
            "numNonAMContainerPreempted": preempted.all.containers - preempted.masters,
            "numAMContainerPreempted": preempted.masters,
            "preemptedMemorySeconds": preempted.seconds.memory(),
            "preemptedVcoreSeconds": preempted.seconds.cores(),
            "preemptedResourceSecondsMap": seconds_map(cluster, preempted.seconds, preempted_types),
            "resourceRequests":
                (visible && !app.asks().is_empty() && self.wants("resourceRequests")).then(|| requests(cluster, app)),
            "logAggregationStatus": visible.then_some("DISABLED"),
            "unmanagedApplication": app.is_unmanaged(),
            // An RM shows this one even when asked not to.
            "appNodeLabelExpression": app.label.as_ref(),
            "amNodeLabelExpression":
                app.master.as_ref().filter(|_| self.wants("amNodeLabelExpression")).map(|master| &master.partition),
            "resourceInfo": (!app.has_ended() && self.wants("resourceInfo")).then(|| usage(cluster, app)),
            "timeouts": self.wants("timeouts").then(|| object! { "timeout": vec![timeout(cluster, app)] }),
        }
    }
}

/// The first `count` resource types, under a key that is repeated.
fn seconds_map(cluster: &Cluster, seconds: Size, count: usize) -> Value {
    let listed = |name: &str| cluster.settings.types.0.iter().take(count).any(|kind| kind.name == name);
    let amounts = in_map_order(cluster, seconds).into_iter().filter(|(kind, _)| listed(&kind.name));
    Json::object(amounts.map(|(kind, amount)| ("entry", object! { "key": &kind.name, "value": amount.to_string() })))
}

pub fn timeout(cluster: &Cluster, app: &App) -> Value {
    let (expiry, remaining) = app.timeout(cluster.now);
    object! { "type": "LIFETIME", "expiryTime": expiry, "remainingTimeInSeconds": remaining }
}

fn requests(cluster: &Cluster, app: &App) -> Vec<Value> {
    each(app.asks().iter(), |(request, count)| {
        object! {
            "priority": request.priority,
            "allocationRequestId": request.id,
            "resourceName": "*",
            "capability": resource(cluster, request.ask.size),
            "numContainers": count,
            "relaxLocality": request.relaxed,
            "nodeLabelExpression": &request.ask.partition,
            "executionTypeRequest": object! { "executionType": "GUARANTEED", "enforceExecutionType": false },
        }
    })
}

fn usage(cluster: &Cluster, app: &App) -> Value {
    let (master, asked) = (app.master_ask(), app.asks().firsts().map(|ask| &*ask.partition));
    let held = app.containers().iter().map(|container| &*container.partition);
    let partitions: BTreeSet<&str> = held.chain(asked).chain(["", &*master.partition]).collect();
    let usages = each(partitions, |partition| {
        let here = |at: &str, size| if at == partition { size } else { Size::ZERO };
        let reserved = app.reserved().map_or(Size::ZERO, |(at, size)| here(at, size));
        let used = app.containers().iter().map(|container| here(&container.partition, container.size())).sum();
        let pending = app.asks().iter().map(|(request, count)| here(&request.ask.partition, request.ask.size * count));
        object! {
            "partitionName": partition,
            "used": resource(cluster, used),
            "reserved": resource(cluster, reserved),
            "pending": resource(cluster, pending.sum()),
            "amUsed": resource(cluster, here(&master.partition, master.size)),
            "amLimit": resource(cluster, Size::ZERO),
            "userAmLimit": resource(cluster, Size::ZERO),
        }
    });
    object! { "resourceUsagesByPartition": usages }
}
