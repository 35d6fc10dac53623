//! All that another replica needs to take a job over. It is stored as JSON, so a field may be added but not renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::known::Known;
use crate::model::ClusterId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SpanRecord {
    /// It is 0 until a master has called.
    pub attempt: i32,
    /// Whether this attempt's registration was seen.
    pub is_registered: bool,
    /// Why this attempt gets nothing from parts.
    pub at_home: Option<String>,
    /// These two are as the home has them. An ACL is by its access type.
    pub acls: BTreeMap<i32, String>,
    pub priority: Option<i32>,
    /// A part is here before it is submitted.
    pub parts: BTreeMap<ClusterId, PartRecord>,
    /// Why a member lent nothing when the job last wanted more.
    pub reasons: BTreeMap<ClusterId, String>,
    /// The job has ended, and so have its parts.
    pub has_ended: bool,
    /// What the master is sure to know.
    pub(super) known: Known,
    /// The response id of a call, and what the master knows if it has got the reply.
    pub(super) sent: Option<(i32, Known)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartRecord {
    /// Encrypted. An RM shows it only until the part registers.
    pub token: Option<String>,
    /// Why it has ended. Its RM then ignores the job's id, so that member gets no other.
    pub end: Option<String>,
}

impl SpanRecord {
    pub(super) fn latest(&self) -> &Known {
        self.sent.as_ref().map_or(&self.known, |(_, known)| known)
    }

    /// How many containers the master has there.
    pub fn containers_on(&self, cluster: &ClusterId) -> usize {
        self.latest().containers.in_part(cluster).count()
    }

    /// Keeps only what is shown of a job that has ended.
    pub fn end(&mut self) {
        (self.known, self.sent, self.acls) = Default::default();
        self.parts.values_mut().for_each(|part| part.token = None);
        self.has_ended = true;
    }
}
