//! A member as the gateway sees it. None of this asks the member, so it is quick whatever its state.

use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::rest::Shape;

use super::MemberState;
use crate::member::RmStatus;
use crate::model::{Health, Intent, MemberName};

#[derive(Debug, Serialize, JsonSchema)]
pub struct ClusterStatus {
    pub name: MemberName,
    pub health: Health,
    /// Why it is `degraded`: it gets no new job that another member would take.
    pub submit_error: Option<String>,
    pub intent: Intent,
    /// Of Hadoop, as its last active RM gave it.
    pub version: Option<String>,
    /// The timestamp in the ids that its last active RM issued.
    pub id: Option<i64>,
    /// In seconds, for a secured member.
    #[serde(skip)]
    pub clock_skew: Option<u64>,
    /// The active one comes first.
    pub resource_managers: Vec<ResourceManagerStatus>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ResourceManagerStatus {
    pub url: String,
    pub rpc: Option<String>,
    pub scheduler: Option<String>,
    pub health: Health,
    pub error: Option<String>,
}

impl MemberState {
    pub fn status(&self) -> ClusterStatus {
        let (member, status) = (&self.member, self.member.status());
        let submit_error = self.breaker.lock().cause().map(str::to_owned);
        let submit_error = submit_error.filter(|_| status.health == Health::Up);
        let info = status.info.as_deref().map(|document| Shape::INFO.open(document).unwrap_or_default());
        let version = info.as_ref().map(|info| info.get("resourceManagerVersion").text().to_owned());
        let id = info.and_then(|info| info.get("id").as_i64());
        let rms = status.rms.into_iter().map(|RmStatus { web, rpc, scheduler, health, error }| ResourceManagerStatus {
            url: web.to_string(),
            rpc,
            scheduler,
            health,
            error,
        });
        ClusterStatus {
            name: member.name().clone(),
            health: if submit_error.is_some() { Health::Degraded } else { status.health },
            submit_error,
            intent: member.intent(),
            version,
            id,
            clock_skew: member.clock_skew(),
            resource_managers: rms.collect(),
        }
    }
}
