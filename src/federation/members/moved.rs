//! Recognises a cluster by its jobs, where its address does not show which it is.

use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

use super::{MemberSet, Members};
use crate::federation::locate::holds;
use crate::member::Member;
use crate::model::{Cluster, Clusters};
use crate::store::Key;

/// How long a start waits to hear which member has the jobs of a cluster that is known only by its name.
const LOCATE_TIMEOUT: Duration = Duration::from_secs(2);

impl Members {
    /// An RM that moves to a new host has a new address and a new timestamp.
    pub(in crate::federation) async fn recognize_moved(&self) {
        let set = self.current();
        // The store logs its own errors, and a member that gave no answer is asked again next time.
        join_all(set.members.iter().map(|member| self.recognize(&set, member))).await;
    }

    async fn recognize(&self, set: &MemberSet, member: &Member) -> Option<()> {
        let own = member.cluster().filter(|own| own.is_new && !own.issued.is_empty())?;
        let (clusters, mut same) = (self.locator.clusters(), Vec::new());
        for earlier in set.removed(&clusters) {
            if self.holds_any(member, &self.store.latest_applications(earlier).await.ok()?).await? {
                tracing::info!(cluster = %member.name(), earlier = %earlier.name, "the cluster has moved");
                same.push(&earlier.id);
            }
        }
        let conclude = |clusters: &mut Clusters| {
            same.iter().for_each(|earlier| clusters.unite(&own.id, earlier));
            clusters.update(&own.id, |cluster| cluster.is_new = false);
        };
        self.store.change_clusters(conclude).await.ok()?;
        self.follow_store().await.ok()
    }

    /// A store of format 1 has only names, and the config may have changed with the upgrade. A cluster whose jobs are
    /// not found in time is taken to have kept its name.
    pub(super) async fn locate_unaddressed(&self) {
        let clusters = self.store.clusters().await.unwrap_or_default();
        let unaddressed = clusters.by_id.values().filter(|cluster| cluster.addresses.is_empty());
        join_all(unaddressed.map(|cluster| timeout(LOCATE_TIMEOUT, self.locate_cluster(cluster)))).await;
    }

    async fn locate_cluster(&self, cluster: &Cluster) -> Option<()> {
        let (set, keys) = (self.current(), &self.store.latest_applications(cluster).await.ok()?);
        let (same_name, others): (Vec<_>, Vec<_>) = set.members.iter().partition(|it| *it.name() == cluster.name);
        if let Some(member) = same_name.first()
            && self.holds_any(member, keys).await?
        {
            return Some(());
        }
        let mut asking = FuturesUnordered::new();
        for member in others {
            asking.push(async move { (member, self.holds_any(member, keys).await) });
        }
        let addresses = loop {
            if let (member, Some(true)) = asking.next().await? {
                break member.observed().addresses;
            }
        };
        let place = |clusters: &mut Clusters| clusters.update(&cluster.id, |cluster| cluster.addresses = addresses);
        self.store.change_clusters(place).await.ok().map(drop)
    }

    /// `None` if the member does not say.
    async fn holds_any(&self, member: &Member, applications: &[Key]) -> Option<bool> {
        for key in applications {
            if holds(&self.own_context(), member, &member.own_caller(), *key, "").await.ok()? {
                return Some(true);
            }
        }
        Some(false)
    }
}
