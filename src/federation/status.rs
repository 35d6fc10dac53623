//! The members as the gateway sees them. None of this asks a member, so it is quick whatever their state.

use std::sync::atomic::Ordering::Relaxed;

use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::json::Json;
use yarn_api::rest::Shape;

use super::Federation;
use crate::member::{Member, RmStatus};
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

/// Of the gateway itself.
pub struct GatewayStatus {
    pub store_works: bool,
    pub queued_writes: usize,
    /// The config on disk is not the one in force.
    pub reload_refused: bool,
}

impl Federation {
    pub fn status(&self) -> GatewayStatus {
        GatewayStatus {
            store_works: self.store.read_outage().is_none() && self.store.write_outage().is_none(),
            queued_writes: self.store.queued_writes(),
            reload_refused: self.reload_refused.load(Relaxed),
        }
    }

    pub fn clusters(&self) -> Vec<ClusterStatus> {
        let member_set = self.member_set.load();
        member_set
            .members
            .iter()
            .map(|it| ClusterStatus::of(it, member_set.member_states[it.name()].submit_error()))
            .collect()
    }

    /// Waits until every RM of every member has been probed once.
    pub async fn probed(&self) {
        for member in &self.member_set.load_full().members {
            member.probed().await;
        }
    }
}

impl ClusterStatus {
    fn of(member: &Member, submit_error: Option<String>) -> Self {
        let status = member.status();
        let submit_error = submit_error.filter(|_| status.health == Health::Up);
        let info = status.info.as_deref().map(open_info);
        let version = info.as_ref().map(|info| info.get("resourceManagerVersion").text().to_owned());
        let id = info.and_then(|info| info.get("id").as_i64());
        let rms = status.rms.into_iter().map(|RmStatus { web, rpc, scheduler, health, error }| ResourceManagerStatus {
            url: web.to_string(),
            rpc,
            scheduler,
            health,
            error,
        });
        Self {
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

pub(super) fn open_info(document: &[u8]) -> Json<'_> {
    Shape::INFO.open(document).unwrap_or_default()
}
