//! The result of placing a job. It is stored with the home, so a field may be added but not renamed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Job, Policy, Room, WaitReason};
use crate::model::{MemberName, OverQuota};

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
    /// The submit named its cluster, under `/clusters/NAME`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pinned: bool,
    #[serde(default, skip_serializing_if = "Certainty::is_known")]
    pub certainty: Certainty,
    /// One for each member, in member order.
    #[serde(rename = "clusters")]
    pub findings: Vec<Finding>,
    /// For a job that may be held: the room of each member that is as sure to take it as any.
    #[serde(skip)]
    pub rooms: Vec<(MemberName, Room)>,
    /// The members that would take the job, now or once they are open.
    #[serde(skip)]
    pub would_take: Vec<MemberName>,
    #[serde(skip)]
    pub over_quota: Option<OverQuota>,
}

/// How sure it is that the member that was picked takes the job. The surest comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    #[default]
    Known,
    Likely,
    /// The member has yet to tell.
    Unanswered,
    /// What it tells speaks against it, and its RM decides.
    Unlikely,
}

impl Certainty {
    fn is_known(&self) -> bool {
        *self == Self::Known
    }
}

impl Decision {
    pub(super) const REFUSED: &str = "No cluster can run this job.";

    /// What the client is told if the member that was picked rejects the job, where that is likely.
    pub fn if_rejected(&self) -> Option<String> {
        if self.certainty != Certainty::Unlikely {
            return None;
        }
        let offered = self.findings.iter().filter(|it| it.status != Status::Excluded);
        let reasons: Vec<_> = offered.map(|it| format!("{}: {}", it.name, it.reason)).collect();
        Some(format!("{} {}", Self::REFUSED, reasons.join("; ")))
    }

    /// Whether another user's job with the same needs would be held too.
    pub fn holds_for_every_user(&self) -> bool {
        let is_for_all = |room: &Room| {
            room.wait
                .as_ref()
                .is_some_and(|wait| !matches!(wait.reason, WaitReason::UserMasters | WaitReason::UserLimit))
        };
        matches!(self.outcome, Verdict::Held { .. }) && self.rooms.iter().all(|(_, room)| is_for_all(room))
    }

    /// For a job that stays at the gateway after all.
    pub fn with_none_picked(mut self) -> Self {
        self.findings.iter_mut().filter(|it| it.status == Status::Picked).for_each(|it| it.status = Status::Kept);
        self
    }

    pub fn barred_from(member: &MemberName) -> String {
        format!("This job may not run on the cluster {member}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "outcome", rename_all = "lowercase")]
pub enum Verdict {
    Placed {
        cluster: MemberName,
        /// As the member is to be told it.
        queue: String,
    },
    /// It waits at the gateway, for room or for a quota.
    Held { message: String },
    /// No member can take the job now, but one may later.
    Wait { message: String },
    /// Trying again would not help.
    Refused { class: String, message: String },
}

impl Verdict {
    /// Why the job is not placed.
    pub fn message(&self) -> &str {
        match self {
            Self::Placed { .. } => "",
            Self::Held { message } | Self::Wait { message } | Self::Refused { message, .. } => message,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub name: MemberName,
    pub status: Status,
    pub reason: String,
    /// From 0 to 1, for each member among which the policy `weighted` drew.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chance: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Picked,
    /// It could have run the job.
    Kept,
    /// It could not, or less surely than the one that was picked.
    Dropped,
    /// The route does not offer it.
    Excluded,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
