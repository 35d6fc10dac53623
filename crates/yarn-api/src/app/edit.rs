//! Changes to an application's report, in either encoding.

use bytes::Bytes;

use super::App;
use crate::json::Json;
use crate::proto::yarn::{
    ApplicationReportProto, ApplicationReportTokens, ApplicationResourceUsageReportProto, ResourceProto,
};
use crate::proto::{self, Fields, Malformed};
use crate::{AttemptId, Encoding, Record, Resource};

pub(super) const UNAVAILABLE: &str = "N/A";

/// What REST gives a caller who may not view the application, in place of each field.
#[rustfmt::skip]
const MASKS: [(Option<Json<'static>>, &[&str]); 4] = [
    (Some(Json::Number(std::borrow::Cow::Borrowed("0"))), &[
        "startedTime", "launchTime", "finishedTime", "elapsedTime", "allocatedMB", "allocatedVCores", "reservedMB",
        "reservedVCores", "runningContainers",
    ]),
    (Some(Json::Number(std::borrow::Cow::Borrowed("0.0"))), &["queueUsagePercentage", "clusterUsagePercentage"]),
    (Some(Json::String(std::borrow::Cow::Borrowed(""))), &["masterNodeId"]),
    (None, &[
        "amContainerLogs", "amHostHttpAddress", "amRPCAddress", "logAggregationStatus", "resourceRequests",
        "rmClusterId",
    ]),
];

impl Record<App> {
    /// As an RM gives it to a caller who may not view the application.
    pub fn masked(&self, encoding: Encoding) -> Self {
        match encoding {
            Encoding::Json => {
                let masked =
                    self.edit_json(|key, value| match MASKS.into_iter().find(|(_, keys)| keys.contains(&key)) {
                        Some((mask, _)) => mask.map(|mask| *value = mask).is_some(),
                        None => true,
                    });
                Self { facts: App { started: 0, finished: 0, ..masked.facts }, ..masked }
            }
            Encoding::Protobuf => {
                let text = || Some(UNAVAILABLE.to_owned());
                let attempt = self.facts.id.map(|application| AttemptId { application, attempt: -1 }.into());
                let mask = ApplicationReportProto {
                    host: text(),
                    rpc_port: Some(-1),
                    tracking_url: text(),
                    original_tracking_url: text(),
                    diagnostics: text(),
                    progress: Some(0.0),
                    current_application_attempt_id: attempt,
                    app_resource_usage: Some(proto::encode(&no_usage())),
                    ..Default::default()
                };
                let hidden = ApplicationReportProto { log_aggregation_status: Some(0), ..Default::default() };
                self.edit_protobuf(|fields| fields.without(&hidden)?.with(&mask))
            }
        }
    }

    /// An RM makes the tokens in a protobuf report for the one who asked.
    pub fn without_tokens(&self) -> Self {
        let tokens =
            ApplicationReportTokens { client_to_am_token: Some(Bytes::new()), am_rm_token: Some(Bytes::new()) };
        match proto::decode(&self.raw()) {
            Ok(ApplicationReportTokens { client_to_am_token: None, am_rm_token: None }) => self.clone(),
            _ => self.edit_protobuf(|fields| fields.without(&tokens)),
        }
    }

    /// For a JSON report.
    pub fn without(&self, keys: &[&str]) -> Self {
        self.edit_json(|key, _| !keys.contains(&key))
    }

    /// Puts `note` before its diagnostics.
    pub fn with_note(&self, encoding: Encoding, note: &str) -> Self {
        let noted = |old: &str| format!("{note} {}", if old == UNAVAILABLE { "" } else { old }).trim_end().to_owned();
        match encoding {
            Encoding::Json => self.edit_json(|key, value| {
                if key == "diagnostics" {
                    *value = noted(value.text()).into();
                }
                true
            }),
            Encoding::Protobuf => self.edit_protobuf(|fields| {
                let diagnostics = Some(noted(proto::decode::<ApplicationReportProto>(&self.raw())?.diagnostics()));
                fields.with(&ApplicationReportProto { diagnostics, ..Default::default() })
            }),
        }
    }

    /// `edit` says whether to keep the field.
    fn edit_json(&self, edit: impl Fn(&str, &mut Json) -> bool) -> Self {
        let (mut report, mut text) = (self.json(), String::with_capacity(self.span.len()));
        if let Json::Object(fields) = &mut report {
            fields.retain_mut(|(key, value)| edit(key, value));
        }
        report.write(&mut text);
        Self::new(self.facts.clone(), text.into())
    }

    /// It has been decoded once, so this does not fail. If it did, nothing of the report would be left.
    fn edit_protobuf(&self, edit: impl FnOnce(Fields) -> Result<Fields, Malformed>) -> Self {
        Self::new(self.facts.clone(), Fields::read(&self.raw()).and_then(edit).unwrap_or_default().into_bytes())
    }
}

/// What an RM reports where it has no usage to show.
fn no_usage() -> ApplicationResourceUsageReportProto {
    let resource = || Some(proto::encode(&ResourceProto::from(&Resource::new(-1, -1))));
    ApplicationResourceUsageReportProto {
        num_used_containers: Some(-1),
        num_reserved_containers: Some(-1),
        used_resources: resource(),
        reserved_resources: resource(),
        needed_resources: resource(),
        memory_seconds: Some(0),
        vcore_seconds: Some(0),
        queue_usage_percentage: Some(0.0),
        cluster_usage_percentage: Some(0.0),
        preempted_memory_seconds: Some(0),
        preempted_vcore_seconds: Some(0),
        ..Default::default()
    }
}
