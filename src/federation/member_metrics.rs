//! Each member's capacity and queues, for a scrape. However many scrape, a member is asked once in `metrics.refresh`,
//! and not at all while nobody does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;
use yarn_api::rest::{Request, Shape};

use super::Federation;
use super::member_state::Freshness;
use crate::member::Member;
use crate::merge::rest::scheduler::QueueUsage;
use crate::model::{Health, MemberName, Outcome};

/// How long a scrape waits for figures. A slower member's go into the next one.
const TIMEOUT: Duration = Duration::from_secs(2);

/// What a member did not tell is absent, rather than left as it was.
#[derive(Default)]
pub struct MemberMetrics {
    /// When it was asked, if it told anything.
    pub taken: Option<Instant>,
    /// The numbers in its `clusterMetrics`.
    pub totals: HashMap<String, f64>,
    pub queues: Option<QueueUsage>,
}

impl Federation {
    /// Of the members that are up.
    pub async fn all_member_metrics(self: &Arc<Self>) -> Vec<(MemberName, Arc<MemberMetrics>)> {
        let member_set = &self.member_set.load_full();
        let up = member_set.members.iter().filter(|member| member.status().health == Health::Up);
        let updates = up.map(|member| async move {
            let member_metrics = &member_set.member_states[member.name()].member_metrics;
            let take = || self.clone().read_member_metrics(member.clone());
            member_metrics.update(member_set.config.metrics.refresh, Freshness::Recent, TIMEOUT, take).await;
            (member.name().clone(), member_metrics.value())
        });
        join_all(updates.collect::<Vec<_>>()).await
    }

    async fn read_member_metrics(self: Arc<Self>, member: Arc<Member>) -> Option<MemberMetrics> {
        let (scope, caller) = (self.scope(), member.own_caller());
        let request = Request::api(&caller, &["metrics"]);
        let (metrics, queues) = tokio::join!(member.read(&request, scope.arrived), scope.queues_of(&member, &caller));
        let totals = metrics.read(|document| {
            Shape::METRICS.open(&document).map(|metrics| {
                metrics.fields().iter().filter_map(|(key, value)| Some((key.to_string(), value.as_f64()?))).collect()
            })
        });
        let totals = if let Outcome::Answered(totals) = totals { totals } else { HashMap::new() };
        Some(MemberMetrics { taken: (queues.is_some() || !totals.is_empty()).then_some(scope.arrived), totals, queues })
    }
}
