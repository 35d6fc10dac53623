//! The result of placing a job. It is stored with the home, so a field may be added but not renamed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, Policy};
use crate::model::MemberName;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub job: Job,
    #[serde(flatten)]
    pub decision: Decision,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// The rule that matched, if one did.
    pub route: Option<String>,
    pub policy: Policy,
    #[serde(flatten)]
    pub outcome: Verdict,
    /// One for each member, in member order.
    #[serde(rename = "clusters")]
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum Verdict {
    Placed {
        cluster: MemberName,
        /// As the member is to be told it.
        queue: String,
    },
    /// No member can take the job now, but one may later.
    Wait { message: String },
    /// Trying again would not help.
    Refused { class: String, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub name: MemberName,
    pub status: Status,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Picked,
    /// It could have run the job.
    Kept,
    /// It could not.
    Dropped,
    /// The route does not offer it.
    Excluded,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
