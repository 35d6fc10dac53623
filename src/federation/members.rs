//! The config in force and its members, each tied to its cluster in the store.

mod moved;
mod replicas;
mod set;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use arc_swap::ArcSwap;
use futures::future::join_all;
use hadoop_common::Caller;
pub use replicas::ReplicaStatus;
pub use set::MemberSet;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::{Error, Locator, Origin, RequestContext};
use crate::config::Config;
use crate::member::{ClusterStatus, Member, MemberMetrics};
use crate::model::{Cluster, ClusterId, Clusters, Health, MemberName, Registration, ReplicaRecord, Replicas};
use crate::security::tls;
use crate::store::{self, Store};

/// How long a start or a reload waits for a new member's first health check. One that is slower is not yet known.
const FIRST_PROBES: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Members {
    current: Arc<ArcSwap<MemberSet>>,
    /// The config whose members the store was last told of. It is held while the clusters are read and applied, so
    /// that an older reading is not applied after a newer one.
    registered: Arc<Mutex<Option<Arc<Config>>>>,
    reload_refused: Arc<AtomicBool>,
    replicas: Arc<ArcSwap<Replicas>>,
    store: Store,
    locator: Locator,
}

impl Members {
    pub(super) async fn start(config: Config, store: Store, locator: Locator) -> Result<Self, tls::Error> {
        let current = Arc::new(ArcSwap::from_pointee(MemberSet::default().renewed(config)?));
        let own = ReplicaRecord { id: format!("{:016x}", rand::random::<u64>()), ..ReplicaRecord::default() };
        let replicas = Arc::new(ArcSwap::from_pointee(Replicas::new(own, Vec::new())));
        let (registered, reload_refused) = Default::default();
        let members = Self { current, registered, reload_refused, replicas, store, locator };
        _ = timeout(FIRST_PROBES, members.current().probed()).await;
        members.locate_unaddressed().await;
        // The store logs its own errors, and reads need no store.
        _ = members.follow_store().await;
        members.await_other_replicas().await;
        members.settle_unconfigured().await;
        Ok(members)
    }

    pub fn current(&self) -> Arc<MemberSet> {
        self.current.load_full()
    }

    pub fn config(&self) -> Arc<Config> {
        self.current.load().config.clone()
    }

    /// Begins a call about all members.
    pub fn context(&self, origin: Origin) -> RequestContext {
        RequestContext { origin, arrived: Instant::now(), accepts_partial: None, only: None, all: self.current() }
    }

    /// The same for a call that no client makes.
    pub fn own_context(&self) -> RequestContext {
        self.context(Origin::own(Caller::anonymous()))
    }

    pub fn statuses(&self) -> Vec<ClusterStatus> {
        let set = self.current.load();
        set.members.iter().map(|member| set.states[member.name()].status()).collect()
    }

    /// Of the members that are up.
    pub async fn metrics(&self) -> Vec<(MemberName, Arc<MemberMetrics>)> {
        let set = &self.current();
        let read = async |member: &Member| {
            (member.name().clone(), set.states[member.name()].metrics(set.config.metrics.refresh).await)
        };
        let up = set.members.iter().filter(|member| member.status().health == Health::Up);
        join_all(Vec::from_iter(up.map(|member| read(member)))).await
    }

    /// As this replica's config has it, if it does.
    pub(super) fn name_of(&self, cluster: &ClusterId) -> MemberName {
        let stored = || self.locator.clusters().name_of(cluster);
        self.current.load().of_cluster(cluster).map_or_else(stored, |member| member.name().clone())
    }

    pub(super) fn was_reload_refused(&self) -> bool {
        self.reload_refused.load(Relaxed)
    }

    pub(super) async fn reload(&self, loaded: Result<Config, String>) -> Result<(), String> {
        let old = self.current();
        let set = loaded.and_then(|config| match old.config.needs_restart_for(&config) {
            Some(key) => Err(format!("{key} has changed, which needs a restart")),
            None => old.renewed(config).map_err(|error| error.to_string()),
        });
        self.reload_refused.store(set.is_err(), Relaxed);
        let set = Arc::new(set?);
        _ = timeout(FIRST_PROBES, set.probed()).await;
        let mut registered = self.registered.lock().await;
        // A store that is down is told of the members when it is back.
        _ = self.register(&set, &mut registered).await;
        self.await_other_replicas().await;
        self.current.store(set.clone());
        tokio::spawn(set.learn());
        Ok(())
    }

    /// Applies what operators and other replicas have stored.
    pub(super) async fn follow_store(&self) -> Result<(), store::Error> {
        let mut registered = self.registered.lock().await;
        self.register(&self.current(), &mut registered).await
    }

    /// Stores what is new of the members, and gives each its cluster and intent. After an error they have those that
    /// follow from the last reading.
    async fn register(&self, set: &MemberSet, registered: &mut Option<Arc<Config>>) -> Result<(), store::Error> {
        let is_known = registered.as_ref().is_some_and(|config| Arc::ptr_eq(config, &set.config));
        let registration = if is_known { Registration::Repeat } else { Registration::First };
        let observed: Vec<_> = set.members.iter().map(|member| member.observed()).collect();
        let register = |clusters: &mut Clusters| clusters.register(&observed, registration);

        let mut result = self.store.clusters().await.map(|stored| self.locator.set_clusters(stored));
        let mut clusters = Clusters::clone(&self.locator.clusters());
        let mut ids = register(&mut clusters);
        if result.is_ok() && clusters != *self.locator.clusters() {
            result = self.store.change_clusters(register).await.map(|stored| {
                (ids, clusters) = stored;
                self.locator.set_clusters(clusters.clone());
            });
        }
        let stored = self.locator.clusters();
        for (member, id) in set.members.iter().zip(&ids) {
            member.set_intent(clusters.intent(id));
            member.set_cluster(stored.get(id).cloned());
        }
        result?;
        self.exchange_records(set, registration).await?;
        if !is_known {
            *registered = Some(set.config.clone());
            for cluster in set.removed(&stored) {
                tracing::info!(cluster = %cluster.name, "the cluster is not in the config, and is not forgotten");
            }
        }
        Ok(())
    }
}

/// What the store calls `member`.
pub fn cluster_of<R>(member: &Member) -> Result<Arc<Cluster>, Error<R>> {
    member.cluster().ok_or_else(|| Error::unavailable(format!("the store has no record of {} yet", member.name())))
}
