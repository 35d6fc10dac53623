//! Whether a job may span members, and whether a member would lend it containers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::Resource;
use yarn_api::proto::yarn::LogAggregationContextProto;

use super::eligibility::{self, Fit};
use super::{Candidate, Job, Placement};

/// No longer setting is kept.
const LONGEST_LOG_SETTING: usize = 1024;

/// What a job's parts need of its submit. It is stored with the home, so a field may be added but not renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SpanSettings {
    /// Whether a new attempt gets the containers of the last.
    pub keeps_containers: bool,
    /// Its master's command has `<ADD_OPENS>`, and so will its containers'. Nodes expand that from Hadoop 3.4.
    pub has_add_opens: bool,
    /// The patterns to include and to exclude, the same for rolled logs, the policy, and its parameters.
    log_aggregation: [Option<String>; 6],
}

impl SpanSettings {
    /// `launch` has the master's command in it.
    pub fn new(keeps_containers: bool, launch: &[u8], log_aggregation: [Option<&str>; 6]) -> Self {
        let clip = |setting: &str| setting.chars().take(LONGEST_LOG_SETTING).collect();
        let has_add_opens = memchr::memmem::find(launch, b"<ADD_OPENS>").is_some();
        Self { keeps_containers, has_add_opens, log_aggregation: log_aggregation.map(|setting| setting.map(clip)) }
    }

    pub fn log_aggregation(&self) -> Option<LogAggregationContextProto> {
        let [include, exclude, rolled_include, rolled_exclude, policy, parameters] = self.log_aggregation.clone();
        self.log_aggregation.iter().any(Option::is_some).then_some(LogAggregationContextProto {
            include_pattern: include,
            exclude_pattern: exclude,
            rolled_logs_include_pattern: rolled_include,
            rolled_logs_exclude_pattern: rolled_exclude,
            log_aggregation_policy_class_name: policy,
            log_aggregation_policy_parameters: parameters,
        })
    }
}

impl Placement {
    /// For a job of a route with `span`: why it runs at its home alone, whatever its master does.
    pub fn stays_home(&self) -> Option<&'static str> {
        let Self { job, decision } = self;
        let is_clipped = |setting: &String| setting.chars().count() >= LONGEST_LOG_SETTING;
        let reasons = [
            (decision.pinned, "it was submitted to one cluster by name"),
            (job.reservation.is_some(), "it runs under a reservation"),
            (job.label().is_some(), "it has a node label"),
            (
                job.span.iter().flat_map(|it| &it.log_aggregation).flatten().any(is_clipped),
                "its log aggregation context is too long",
            ),
        ];
        reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
    }
}

impl Candidate {
    /// Whether a part of `job` in `queue` would get a container of that size, room aside. The error says why not.
    pub fn would_lend(&self, job: &Job, queue: &str, container: &Resource) -> Result<(), String> {
        if let Some(closed) = eligibility::closed(self) {
            return Err(closed.to_string());
        }
        let needs = Job { master: container.clone(), master_label: None, offered: None, ..job.clone() };
        match eligibility::fit(self, &needs, queue) {
            Fit::Takes | Fit::MayTake(_) => Ok(()),
            Fit::Unanswered => Err("it has not yet told whether it would take the job".to_owned()),
            Fit::NeedsMapping(obstacle) | Fit::Refuses(obstacle) => Err(obstacle.for_container()),
        }
    }

    /// The memory that a new part could get. A part counts against the limits on masters as the smallest container.
    pub fn room_for_part(&self, job: &Job, queue: &str) -> Result<i64, String> {
        let part = Job { master: Resource::default(), master_label: None, ..job.clone() };
        let room = self.room_for(&part, queue).ok_or("it has not told its load")?;
        match room.wait {
            Some(wait) if !wait.is_guaranteed => Err(format!("it has no room for a part: {}", wait.reason)),
            // The RM would make room, so the queue's limit stands in for it.
            Some(_) => Ok(room.limit_mb as i64),
            None => Ok(room.free_mb as i64),
        }
    }
}
