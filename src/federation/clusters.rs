//! Ties each member to its cluster in the store, and a recorded home to its member.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::FuturesUnordered;
use tokio::time::timeout;

use super::member_set::MemberSet;
use super::{Error, Federation, Scope};
use crate::config::Config;
use crate::member::Member;
use crate::model::{Cluster, ClusterId, Clusters, MemberName, Registration};
use crate::store::{self, Key, PlacementState};

/// How long a start waits to hear which member has the jobs of a cluster that is known only by its name.
const LOCATE_TIMEOUT: Duration = Duration::from_secs(2);

/// The config whose members the store was last told of.
pub(super) type Registered = Option<Arc<Config>>;

impl Federation {
    pub(super) async fn follow_intents(&self) -> Result<(), store::Error> {
        // An older reading must not be applied after a newer one.
        let mut registered = self.registered.lock().await;
        self.register(&self.member_set.load_full(), &mut registered).await
    }

    /// Stores what is new of the members, and gives each its cluster and intent. After an error they have those that
    /// follow from the last reading.
    pub(super) async fn register(
        &self,
        member_set: &MemberSet,
        registered: &mut Registered,
    ) -> Result<(), store::Error> {
        let is_known = registered.as_ref().is_some_and(|config| Arc::ptr_eq(config, &member_set.config));
        let registration = if is_known { Registration::Repeat } else { Registration::First };
        let members: Vec<_> = member_set.members.iter().map(|member| member.observed()).collect();
        let register = |clusters: &mut Clusters| clusters.register(&members, registration);

        let before = self.clusters.load_full();
        let mut result = self.store.clusters().await.map(|stored| self.clusters.store(Arc::new(stored)));
        let mut clusters = Clusters::clone(&self.clusters.load());
        let mut ids = register(&mut clusters);
        if result.is_ok() && clusters != **self.clusters.load() {
            result = self.store.change_clusters(register).await.map(|stored| {
                (ids, clusters) = stored;
                self.clusters.store(Arc::new(clusters.clone()));
            });
        }
        let stored = self.clusters.load();
        if stored.confusable() != before.confusable() {
            self.homes.forget_all();
        }
        for (member, id) in member_set.members.iter().zip(&ids) {
            member.set_intent(clusters.intent(id));
            member.set_cluster(stored.get(id).cloned());
        }
        result?;
        if !is_known {
            *registered = Some(member_set.config.clone());
            for cluster in removed(&stored, member_set) {
                tracing::info!(cluster = %cluster.name, "the cluster is not in the config, and is not forgotten");
            }
        }
        Ok(())
    }

    /// An RM that moves to a new host has a new address and a new timestamp. Only its jobs show which cluster it is.
    pub(super) async fn recognize_moved(self: &Arc<Self>) {
        let member_set = self.member_set.load_full();
        // The store logs its own errors, and a member that gave no answer is asked again next time.
        join_all(member_set.members.iter().map(|member| self.recognize(&member_set, member))).await;
    }

    async fn recognize(self: &Arc<Self>, member_set: &MemberSet, member: &Arc<Member>) -> Option<()> {
        let own = member.cluster().filter(|own| own.is_new && !own.issued.is_empty())?;
        let (clusters, mut same) = (self.clusters.load_full(), Vec::new());
        for earlier in removed(&clusters, member_set) {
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
        self.follow_intents().await.ok()
    }

    /// A store of format 1 has only names, and the config may have changed with the upgrade. A cluster whose jobs are
    /// not found in time is taken to have kept its name.
    pub(super) async fn locate_unaddressed(self: &Arc<Self>) {
        let clusters = self.store.clusters().await.unwrap_or_default();
        let unaddressed = clusters.by_id.values().filter(|cluster| cluster.addresses.is_empty());
        join_all(unaddressed.map(|cluster| timeout(LOCATE_TIMEOUT, self.locate_cluster(cluster)))).await;
    }

    async fn locate_cluster(self: &Arc<Self>, cluster: &Cluster) -> Option<()> {
        let (member_set, keys) = (self.member_set.load_full(), &self.store.latest_applications(cluster).await.ok()?);
        let (namesake, others): (Vec<_>, Vec<_>) = member_set.members.iter().partition(|it| *it.name() == cluster.name);
        if let Some(member) = namesake.first()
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
    async fn holds_any(self: &Arc<Self>, member: &Arc<Member>, applications: &[Key]) -> Option<bool> {
        for key in applications {
            if self.scope().holds(member, &member.own_caller(), *key, "").await.ok()? {
                return Some(true);
            }
        }
        Some(false)
    }
}

impl Scope<'_> {
    pub(super) fn member_of(&self, cluster: &ClusterId) -> Option<&Arc<Member>> {
        self.member_set.members.iter().find(|member| member.is_cluster(cluster))
    }

    /// The member that the store names as the `home` of `key`.
    pub(super) fn configured<R>(&self, key: Key, home: &ClusterId) -> Result<&Arc<Member>, Error<R>> {
        self.member_of(home).ok_or_else(|| not_configured(key, &self.name_of(home)))
    }

    /// What the store knows of `key`, and how far its home can be believed.
    pub(super) async fn read_placement_state(&self, key: Key) -> Result<PlacementState, store::Error> {
        Ok(match self.federation.working_store()?.placement_state(key).await? {
            PlacementState::Bound(cluster, home) if self.is_confusable(&cluster) => {
                PlacementState::Outdated(cluster, home)
            }
            state => state,
        })
    }

    pub(super) fn is_confusable(&self, cluster: &ClusterId) -> bool {
        self.federation.clusters.load().confusable().contains(cluster)
    }

    /// As this replica's config has it, if it does.
    pub(super) fn name_of(&self, cluster: &ClusterId) -> MemberName {
        let stored = || self.federation.clusters.load().name_of(cluster);
        self.member_of(cluster).map_or_else(stored, |member| member.name().clone())
    }

    /// For an id that no member has. It may have been sent straight to a cluster that has left the config.
    pub(super) fn check_removed<R>(&self, key: Key) -> Result<(), Error<R>> {
        if self.member_set.members.iter().any(|member| member.has_issued(key.timestamp())) {
            return Ok(());
        }
        let clusters = self.federation.clusters.load();
        let home = removed(&clusters, &self.member_set).find(|cluster| cluster.may_hold(key.timestamp()));
        home.map_or(Ok(()), |cluster| Err(not_configured(key, &cluster.name)))
    }
}

/// What the store calls `member`.
pub(super) fn cluster_of<R>(member: &Member) -> Result<Arc<Cluster>, Error<R>> {
    member.cluster().ok_or_else(|| Error::unavailable(format!("the store has no record of {} yet", member.name())))
}

fn removed<'c>(clusters: &'c Clusters, member_set: &MemberSet) -> impl Iterator<Item = &'c Cluster> {
    clusters.by_id.values().filter(|cluster| !member_set.members.iter().any(|member| member.is_cluster(&cluster.id)))
}

fn not_configured<R>(key: Key, home: &MemberName) -> Error<R> {
    let way_out = format!("an operator must put it back, or run `heddle cluster forget {home}`");
    Error::unavailable(format!("{key} belongs to the cluster {home}, which is not in the config: {way_out}"))
}
