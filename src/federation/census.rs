//! Each member's capacity and queues, for a scrape. However many scrape, a member is asked once in `metrics.refresh`,
//! and not at all while nobody does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;
use yarn_api::rest::{Request, Shape};

use super::Federation;
use super::survey::Need;
use crate::member::Member;
use crate::merge::rest::scheduler::QueueUsage;
use crate::model::{Health, MemberName, Outcome};

/// How long a scrape waits for figures. A slower member's go into the next one.
const PATIENCE: Duration = Duration::from_secs(2);

/// What a member did not tell is absent, rather than left as it was.
#[derive(Default)]
pub struct Census {
    /// When it was asked, if it told anything.
    pub taken: Option<Instant>,
    /// The numbers in its `clusterMetrics`.
    pub totals: HashMap<String, f64>,
    pub queues: Option<QueueUsage>,
}

impl Federation {
    /// Of the members that are up.
    pub async fn censuses(self: &Arc<Self>) -> Vec<(MemberName, Arc<Census>)> {
        let roster = &self.roster.load_full();
        let up = roster.members.iter().filter(|member| member.status().health == Health::Up);
        let updates = up.map(|member| async move {
            let census = &roster.surveys[member.name()].census;
            let take = || self.clone().take_census(member.clone());
            census.update(roster.config.metrics.refresh, Need::Recent, PATIENCE, take).await;
            (member.name().clone(), census.value())
        });
        join_all(updates.collect::<Vec<_>>()).await
    }

    async fn take_census(self: Arc<Self>, member: Arc<Member>) -> Option<Census> {
        let (scope, caller) = (self.scope(), member.own_caller());
        let request = Request::api(&caller, &["metrics"]);
        let (metrics, queues) = tokio::join!(member.read(&request, scope.arrived), scope.queues_of(&member, &caller));
        let totals = metrics.read(|document| {
            Shape::METRICS.open(&document).map(|metrics| {
                metrics.fields().iter().filter_map(|(key, value)| Some((key.to_string(), value.as_f64()?))).collect()
            })
        });
        let totals = if let Outcome::Answered(totals) = totals { totals } else { HashMap::new() };
        Some(Census { taken: (queues.is_some() || !totals.is_empty()).then_some(scope.arrived), totals, queues })
    }
}
