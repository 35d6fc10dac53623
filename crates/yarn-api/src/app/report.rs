//! What a report holds beyond its facts, and a JSON report as protobuf.

use bytes::Bytes;

use super::App;
use super::edit::UNAVAILABLE;
use crate::json::Json;
use crate::proto::yarn::application_report_proto::AppTimeoutsMapProto;
use crate::proto::yarn::application_report_proto::app_timeouts_map_proto::ApplicationTimeoutProto;
use crate::proto::yarn::{
    ApplicationReportProto, ApplicationResourceUsageReportProto, PriorityProto, ResourceProto, StringLongMapProto,
};
use crate::queue::partition_name;
use crate::rest::{Unreadable, list, resource};
use crate::{AttemptId, ContainerId, Encoding, Record, Resource, lifetime, proto};

/// Each one's number in protobuf is its place here, counted from 1.
const LOG_STATES: [&str; 7] =
    ["DISABLED", "NOT_START", "RUNNING", "SUCCEEDED", "FAILED", "TIME_OUT", "RUNNING_WITH_FAILURE"];

impl Record<App> {
    /// Reads a JSON report on its own.
    pub fn of_json(report: &str) -> Result<Self, Unreadable> {
        list::scan_one(format!(r#"{{"app":{report}}}"#).into())
    }

    /// Whether an application that has ended still holds containers, or waits for its logs. Its report will change.
    pub fn is_winding_down(&self, encoding: Encoding) -> bool {
        let (containers, logs) = match encoding {
            Encoding::Json => {
                let report = self.json();
                (report.get("runningContainers").as_i64(), log_state(report.get("logAggregationStatus").text()))
            }
            Encoding::Protobuf => {
                let report: ApplicationReportProto = proto::decode(&self.raw()).unwrap_or_default();
                let usage = proto::decode(&report.app_resource_usage.unwrap_or_default());
                let usage: ApplicationResourceUsageReportProto = usage.unwrap_or_default();
                (usage.num_used_containers.map(i64::from), report.log_aggregation_status)
            }
        };
        containers > Some(0) || ["NOT_START", "RUNNING", "RUNNING_WITH_FAILURE"].map(log_state).contains(&logs)
    }

    /// Of a JSON report: each amount that the application held, times the seconds for which it did.
    pub fn resource_seconds(&self) -> Resource {
        seconds(&self.json(), ["resourceSecondsMap", "memorySeconds", "vcoreSeconds"])
    }

    /// Of a live application's JSON report: what it holds, what it has asked for, and its node label.
    pub fn held_asked_and_label(&self) -> (Resource, Resource, Option<String>) {
        let report = self.json();
        let [memory, vcores] =
            ["allocatedMB", "allocatedVCores"].map(|key| report.get(key).as_i64().unwrap_or(0).max(0));
        let usages = report.get("resourceInfo").list("resourceUsagesByPartition");
        let held = usages.fold(Resource::default(), |all, usage| all.plus(&resource::read(usage.get("used"))));
        // A request for a host or a rack is counted again in the one for any node.
        let requests = report.list("resourceRequests").filter(|request| request.get("resourceName").text() == "*");
        let asked = requests.fold(Resource::default(), |all, request| {
            let (each, count) = (resource::read(request.get("capability")), request.get("numContainers").as_i64());
            all.plus(
                &each
                    .iter()
                    .map(|(name, amount)| (name, amount.max(0).saturating_mul(count.unwrap_or(0).max(0))))
                    .collect(),
            )
        });
        let label = Some(report.get("appNodeLabelExpression").text().to_owned()).filter(|label| !label.is_empty());
        (held.greatest(&Resource::new(memory, vcores)), asked, label)
    }

    /// A JSON report in `encoding`. JSON lacks the master's own tracking URL, and all tokens.
    pub fn encoded_as(&self, encoding: Encoding) -> Self {
        match encoding {
            Encoding::Json => self.clone(),
            Encoding::Protobuf => Self::new(self.facts.clone(), to_protobuf(&self.facts, &self.json())),
        }
    }
}

fn log_state(name: &str) -> Option<i32> {
    (1..).zip(LOG_STATES).find_map(|(number, known)| (known == name).then_some(number))
}

fn seconds(report: &Json, [map, memory, vcores]: [&str; 3]) -> Resource {
    let listed = report.get(map).list("entry").map(|entry| (entry.get("key").text(), entry.get("value")));
    let amounts = listed.chain([(Resource::MEMORY, report.get(memory)), (Resource::VCORES, report.get(vcores))]);
    amounts.map(|(name, amount)| (name, amount.as_i64().unwrap_or_default().max(0))).collect()
}

fn to_protobuf(app: &App, report: &Json) -> Bytes {
    let text =
        |key, unset: &str| Some(Some(report.get(key).text()).filter(|it| !it.is_empty()).unwrap_or(unset).into());
    let master = report.get("amRPCAddress").text().rsplit_once(':');
    let container = report.get("amContainerLogs").text().split('/').find_map(|it| it.parse::<ContainerId>().ok());
    let first_attempt = app.id.map(|application| AttemptId { application, attempt: 1 });
    let label = |key| Some(report.get(key)).filter(|it| **it != Json::Null).map(|it| partition_name(it.text()).into());
    let timeout = |timeout: &Json| AppTimeoutsMapProto {
        application_timeout_type: lifetime::NUMBER,
        application_timeout: ApplicationTimeoutProto {
            application_timeout_type: lifetime::NUMBER,
            expire_time: Some(timeout.get("expiryTime").text().to_owned()),
            remaining_time: timeout.get("remainingTimeInSeconds").as_i64(),
        },
    };
    proto::encode(&ApplicationReportProto {
        application_id: app.id.map(Into::into),
        user: Some(app.user.to_string()),
        queue: Some(app.queue.to_string()),
        name: Some(app.name.to_string()),
        host: Some(master.map_or(UNAVAILABLE, |(host, _)| host).to_owned()),
        rpc_port: Some(master.and_then(|(_, port)| port.parse().ok()).unwrap_or(-1)),
        yarn_application_state: app.state.map(Into::into),
        tracking_url: text("trackingUrl", UNAVAILABLE),
        original_tracking_url: Some(UNAVAILABLE.to_owned()),
        diagnostics: text("diagnostics", ""),
        start_time: Some(app.started),
        launch_time: report.get("launchTime").as_i64(),
        finish_time: Some(app.finished),
        final_application_status: Some(app.final_status.into()),
        app_resource_usage: Some(proto::encode(&usage(report))),
        current_application_attempt_id: container.map(|it| it.attempt).or(first_attempt).map(Into::into),
        progress: Some(report.get("progress").as_f64().unwrap_or_default() as f32 / 100.0),
        application_type: Some(app.kind.to_string()),
        application_tags: app.tags().map(str::to_owned).collect(),
        log_aggregation_status: log_state(report.get("logAggregationStatus").text()),
        unmanaged_application: Some(app.unmanaged),
        priority: Some(PriorityProto { priority: report.get("priority").text().parse().unwrap_or_default() }),
        app_node_label_expression: label("appNodeLabelExpression").or(Some("<Not set>".to_owned())),
        am_node_label_expression: label("amNodeLabelExpression"),
        app_timeouts: report.get("timeouts").list("timeout").map(timeout).collect(),
    })
}

fn usage(report: &Json) -> ApplicationResourceUsageReportProto {
    let number = |key| report.get(key).as_i64().unwrap_or_default();
    let resource = |memory, vcores| Some(proto::encode(&ResourceProto::from(&Resource::new(memory, vcores))));
    let [memory, vcores, reserved_memory, reserved_vcores] =
        ["allocatedMB", "allocatedVCores", "reservedMB", "reservedVCores"].map(number);
    let needed = |used: i64, reserved: i64| used.saturating_add(reserved.max(0));
    let listed = |keys| {
        let amounts = seconds(report, keys);
        amounts.iter().map(|(key, value)| StringLongMapProto { key: key.to_owned(), value }).collect()
    };
    let percentage = |key| report.get(key).as_f64().map(|share| share as f32);
    let containers = number("runningContainers").try_into().unwrap_or(-1);
    ApplicationResourceUsageReportProto {
        num_used_containers: Some(containers),
        num_reserved_containers: Some(containers.min(0)),
        used_resources: resource(memory, vcores),
        reserved_resources: resource(reserved_memory, reserved_vcores),
        needed_resources: resource(needed(memory, reserved_memory), needed(vcores, reserved_vcores)),
        memory_seconds: Some(number("memorySeconds")),
        vcore_seconds: Some(number("vcoreSeconds")),
        queue_usage_percentage: percentage("queueUsagePercentage"),
        cluster_usage_percentage: percentage("clusterUsagePercentage"),
        preempted_memory_seconds: Some(number("preemptedMemorySeconds")),
        preempted_vcore_seconds: Some(number("preemptedVcoreSeconds")),
        application_resource_usage_map: listed(["resourceSecondsMap", "memorySeconds", "vcoreSeconds"]),
        application_preempted_resource_usage_map: listed([
            "preemptedResourceSecondsMap",
            "preemptedMemorySeconds",
            "preemptedVcoreSeconds",
        ]),
    }
}
