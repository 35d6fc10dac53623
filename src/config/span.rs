//! The `[span]` section.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::wait;

/// For the jobs that get containers from several members.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Span {
    /// How long an ask waits at the job's home before other members are asked too.
    #[serde(deserialize_with = "wait")]
    pub wait: Duration,
    /// After so long without an answer from a member, a master is told that its containers there are lost.
    #[serde(deserialize_with = "wait")]
    pub lost_after: Duration,
}

impl Default for Span {
    fn default() -> Self {
        Self { wait: Duration::from_secs(2), lost_after: Duration::from_mins(2) }
    }
}
