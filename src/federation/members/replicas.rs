//! Tells other replicas which members this one has, and learns which they have.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::{MemberSet, Members};
use crate::model::{Cluster, Intent, MemberName, Registration, ReplicaRecord, Replicas};
use crate::store::{self, Millis};

/// Each replica reads the store every second.
const OTHERS_HAVE_READ: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, JsonSchema)]
pub struct ReplicaStatus {
    /// Its host and its HTTP address.
    name: String,
    /// Whether it is the one that answers.
    is_this: bool,
    /// When it put its config in force, in milliseconds since the epoch.
    loaded: Millis,
    clusters: Vec<MemberName>,
    /// The sections in which its config differs from that of the one that answers.
    pub differs_in: Vec<String>,
}

impl Members {
    /// Those that are running. This one comes first.
    pub fn replicas(&self) -> Vec<ReplicaStatus> {
        let replicas = self.replicas.load();
        let status = |replica: &ReplicaRecord| ReplicaStatus {
            name: replica.name.clone(),
            is_this: replica.id == replicas.own.id,
            loaded: replica.loaded,
            clusters: replica.clusters.iter().map(|id| self.name_of(id)).collect(),
            differs_in: replica.differences(&replicas.own).into_iter().map(str::to_owned).collect(),
        };
        [&replicas.own].into_iter().chain(replicas.running_others(store::now())).map(status).collect()
    }

    pub(in crate::federation) fn replica_id(&self) -> String {
        self.replicas.load().own.id.clone()
    }

    /// Until the others' records have been read, any other replica is taken to run.
    pub(in crate::federation) fn is_other_running(&self, id: &str) -> bool {
        let replicas = self.replicas.load();
        id != replicas.own.id && (replicas.own.seen == 0 || replicas.running_others(store::now()).any(|it| it.id == id))
    }

    pub(super) async fn exchange_records(
        &self,
        set: &MemberSet,
        registration: Registration,
    ) -> Result<(), store::Error> {
        let (before, now) = (self.replicas.load_full(), store::now());
        let (stored, others): (Vec<_>, _) =
            self.store.replicas().await?.into_iter().partition(|it| it.id == before.own.id);
        let own = ReplicaRecord {
            name: set.config.replica_name.clone(),
            loaded: if registration == Registration::First { now } else { before.own.loaded },
            clusters: set.members.iter().filter_map(|member| Some(member.cluster()?.id.clone())).collect(),
            sections: set.config.digests.clone(),
            ..before.own.clone()
        };
        let mut replicas = Replicas::new(own, others);
        let clusters = self.locator.clusters();
        let is_in_use = |cluster: &&Cluster| {
            clusters.intent(&cluster.id) != Intent::Disabled && replicas.others_have(|id| cluster.has_id(id), now)
        };
        let unconfigured: Vec<_> = set.removed(&clusters).filter(is_in_use).map(|it| it.name.clone()).collect();
        let earlier = std::mem::replace(&mut *set.unconfigured.lock(), unconfigured.clone());
        for cluster in unconfigured.iter().filter(|name| !earlier.contains(name)) {
            tracing::warn!(%cluster, "another replica has this cluster, which counts as missing until this one has it too");
        }
        let is_due = stored.first() != Some(&replicas.own) || replicas.is_own_record_due(now);
        if is_due {
            replicas.own.seen = store::now();
        }
        let replicas = Arc::new(replicas);
        self.replicas.store(replicas.clone());
        if is_due {
            self.store.save_replica(&replicas.own).await?;
            for outdated in replicas.outdated(now) {
                self.store.delete_replica(&outdated.id).await?;
            }
        }
        Ok(())
    }

    /// A job on a new member must show in the next read on any replica, so those that lack it must first know of it.
    pub(super) async fn await_other_replicas(&self) {
        let replicas = self.replicas.load_full();
        let known: BTreeSet<_> = replicas.running_others(store::now()).flat_map(|other| &other.clusters).collect();
        if !known.is_empty() && replicas.own.clusters.iter().any(|id| !known.contains(id)) {
            tokio::time::sleep(OTHERS_HAVE_READ).await;
        }
    }

    /// The replica that has a member which this one lacks may have been killed a moment ago.
    /// It shows that it runs by writing its record again.
    pub(super) async fn settle_unconfigured(&self) {
        if !self.current().unconfigured.lock().is_empty() {
            tokio::time::sleep(Duration::from_millis(ReplicaRecord::NOTICE.unsigned_abs())).await;
            _ = self.follow_store().await;
        }
    }

    /// Lets the next config count at once, as this replica cannot answer it.
    pub(in crate::federation) async fn note_stop(&self) {
        let _no_other_exchange = self.registered.lock().await;
        let mut replicas = Replicas::clone(&self.replicas.load());
        (replicas.own.has_stopped, replicas.own.seen) = (true, store::now());
        self.replicas.store(Arc::new(replicas.clone()));
        if self.store.working().is_ok() && !replicas.own.name.is_empty() {
            _ = self.store.save_replica(&replicas.own).await;
        }
    }
}
