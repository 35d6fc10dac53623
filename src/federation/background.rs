//! What the gateway does by itself: it follows the operators' intents, samples the members' load, and cleans up old records.

use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};
use tokio::time::sleep;

use super::Federation;
use super::revoke::KEEP_REVOCATIONS;
use crate::member::Member;
use crate::model::ClusterId;
use crate::routing::{Placement, Verdict};
use crate::store::{self, Home, Key, Millis};

const INTENTS: Duration = Duration::from_secs(1);
const STORE_CHECK: Duration = Duration::from_secs(1);
const WATCH: Duration = Duration::from_secs(1);
const LEARN: Duration = Duration::from_secs(5);
const CLEAN_UP: Duration = Duration::from_hours(1);

/// The tasks end with the federation.
pub(super) fn spawn(federation: &Arc<Federation>) {
    let weak = Arc::downgrade(federation);
    tokio::spawn(every(STORE_CHECK, weak.clone(), |it| async move { drop(it.store.check().await) }));
    tokio::spawn(every(INTENTS, weak.clone(), |it| async move { drop(it.follow_intents().await) }));
    tokio::spawn(every(INTENTS, weak.clone(), |it| async move { it.recognize_moved().await }));
    tokio::spawn(every(INTENTS, weak.clone(), |it| async move { drop(it.follow_revocations().await) }));
    tokio::spawn(every(WATCH, weak.clone(), |it| async move {
        it.watch_load();
        it.listings.drop_expired();
        it.last_tree.clear();
        for member_state in it.member_set.load_full().member_states.values() {
            member_state.probe_submits().await;
        }
    }));
    tokio::spawn(every(LEARN, weak.clone(), |it| it.member_set.load_full().learn()));
    tokio::spawn(every(CLEAN_UP, weak, |it| async move { it.clean_up().await }));
}

async fn every<Work: Future<Output = ()>>(pause: Duration, weak: Weak<Federation>, work: fn(Arc<Federation>) -> Work) {
    let rounds = || async {
        while let Some(federation) = weak.upgrade() {
            work(federation).await;
            sleep(pause).await;
        }
    };
    heddle_runtime::work::restarting("a periodic task", rounds).await;
}

impl Federation {
    /// The store logs its own errors, and what is left is tried again next time.
    async fn clean_up(self: &Arc<Self>) {
        let member_set = self.member_set.load_full();
        let ago = |age| store::now() - store::millis(age);
        let cutoff = ago(member_set.config.store.keep_records);
        let mut purges = Vec::new();
        for (member, cluster) in member_set.members.iter().filter_map(|member| Some((member, member.cluster()?))) {
            purges.extend(cluster.ids().map(|id| self.purge_member(member, id.clone(), cutoff)));
        }
        join_all(purges).await;
        _ = self.purge_forgotten(cutoff).await;
        // A replica whose clock is behind must still find that a token was cancelled.
        _ = self.store.purge_tokens(ago(Duration::from_hours(24))).await;
        _ = self.store.purge_revocations(ago(KEEP_REVOCATIONS)).await;
        _ = self.store.purge_audit(ago(member_set.config.store.keep_audit)).await;
    }

    /// Purges the old records that `member` has forgotten. It stops if the member is down.
    async fn purge_member(
        self: &Arc<Self>,
        member: &Arc<Member>,
        id: ClusterId,
        cutoff: Millis,
    ) -> Result<(), store::Error> {
        loop {
            let old = self.store.older_than(Some(&id), cutoff).await?;
            let (mut gone, mut done) = (Vec::new(), old.is_empty());
            for (key, home) in old {
                match self.still_holds(member, key, &home).await {
                    Ok(true) => self.store.keep(key).await?,
                    Ok(false) => gone.push(key),
                    // One record that it will not speak of must not hold up those behind.
                    Err(failure) if failure.reason == MissingReason::Error => self.store.keep(key).await?,
                    Err(_) => done = true,
                }
                if done {
                    break;
                }
            }
            if !gone.is_empty() {
                self.store.purge(&gone, cutoff).await?;
            }
            if done {
                return Ok(());
            }
        }
    }

    async fn still_holds(self: &Arc<Self>, member: &Arc<Member>, key: Key, home: &Home) -> Result<bool, Failure> {
        let scope = self.scope();
        if member.cluster().and_then(|cluster| scope.member_of(&cluster.id)).is_none() {
            return Err(Failure::unsent(MissingReason::Disabled, "a reload removed it"));
        }
        let (user, queue) = match home.placement() {
            Some(Placement { job, decision }) => match decision.outcome {
                Verdict::Placed { queue, .. } => (job.user, queue),
                _ => (job.user, job.queue),
            },
            None => Default::default(),
        };
        let gateway = member.own_caller();
        let owner = if user.is_empty() { gateway } else { gateway.acting_for(&user) };
        scope.holds(member, &owner, key, &queue).await
    }

    async fn purge_forgotten(&self, cutoff: Millis) -> Result<(), store::Error> {
        loop {
            let keys: Vec<_> = self.store.older_than(None, cutoff).await?.into_iter().map(|(key, _)| key).collect();
            if keys.is_empty() {
                return Ok(());
            }
            self.store.purge(&keys, cutoff).await?;
        }
    }
}
