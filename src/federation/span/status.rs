//! Where a spanning job has its containers, and why not elsewhere.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::federation::Members;
use crate::model::MemberName;
use crate::routing::Placement;
use crate::span::SpanRecord;

#[derive(Debug, Serialize, JsonSchema)]
pub struct SpanStatus {
    /// Why the job runs at its home alone, if it must.
    at_home: Option<String>,
    /// The other members, as they were when the job last waited for containers.
    clusters: Vec<LenderStatus>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct LenderStatus {
    name: MemberName,
    /// Whether the job has or had a part there.
    has_part: bool,
    /// Those that the master has there now.
    containers: usize,
    /// Why it lends nothing.
    reason: Option<String>,
}

impl SpanStatus {
    pub fn of(placement: &Placement, record: Option<SpanRecord>, members: &Members) -> Self {
        let unseen = record.is_none().then_some("no master of it has called the gateway's scheduler port");
        let record = record.unwrap_or_default();
        let status = |cluster| LenderStatus {
            name: members.name_of(cluster),
            has_part: record.parts.contains_key(cluster),
            containers: record.containers_on(cluster),
            reason: record.reasons.get(cluster).cloned(),
        };
        Self {
            at_home: placement.stays_home().or(unseen).map(str::to_owned).or(record.at_home.clone()),
            clusters: BTreeSet::from_iter(record.parts.keys().chain(record.reasons.keys()))
                .into_iter()
                .map(status)
                .collect(),
        }
    }

    /// In sentences, each with a space before it.
    pub fn obstacles(&self) -> String {
        if let Some(reason) = &self.at_home {
            return format!(" It runs only at its home: {reason}.");
        }
        self.clusters
            .iter()
            .filter_map(|it| Some(format!(" {} lends nothing: {}.", it.name, it.reason.as_ref()?)))
            .collect()
    }
}
