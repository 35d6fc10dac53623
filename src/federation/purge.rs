//! Removes old records from the store. A job's record stays for as long as its home has the job.

use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};

use super::Members;
use super::access::KEEP_REVOCATIONS;
use super::locate::holds;
use super::pool::KEEP_RELEASED;
use crate::member::Member;
use crate::model::ClusterId;
use crate::routing::{Placement, Verdict};
use crate::store::{self, Home, Key, Millis, Store};

/// The store logs its own errors, and what is left is tried again next time.
pub async fn old_records(store: &Store, members: &Members) {
    let set = members.current();
    let ago = |age| store::now() - store::millis(age);
    let cutoff = ago(set.config.store.keep_records);
    let mut purges = Vec::new();
    for (member, cluster) in set.members.iter().filter_map(|member| Some((member, member.cluster()?))) {
        purges.extend(cluster.ids().map(|id| of_member(store, members, member, id.clone(), cutoff)));
    }
    join_all(purges).await;
    _ = store.purge_held(ago(KEEP_RELEASED), cutoff).await;
    _ = store.purge_spans(cutoff).await;
    _ = of_forgotten(store, cutoff).await;
    // A replica whose clock is behind must still find that a token was cancelled.
    _ = store.purge_tokens(ago(Duration::from_hours(24))).await;
    _ = store.purge_revocations(ago(KEEP_REVOCATIONS)).await;
    _ = store.purge_audit(ago(set.config.store.keep_audit)).await;
}

/// Purges the old records that `member` has forgotten. It stops if the member is down.
async fn of_member(
    store: &Store,
    members: &Members,
    member: &Member,
    id: ClusterId,
    cutoff: Millis,
) -> Result<(), store::Error> {
    loop {
        let old = store.older_than(Some(&id), cutoff).await?;
        let (mut gone, mut done) = (Vec::new(), old.is_empty());
        for (key, home) in old {
            match still_holds(members, member, key, &home).await {
                Ok(true) => store.keep(key).await?,
                Ok(false) => gone.push(key),
                // One record for which it gives an error must not hold up those behind.
                Err(failure) if failure.reason == MissingReason::Error => store.keep(key).await?,
                Err(_) => done = true,
            }
            if done {
                break;
            }
        }
        if !gone.is_empty() {
            store.purge(&gone, cutoff).await?;
        }
        if done {
            return Ok(());
        }
    }
}

async fn still_holds(members: &Members, member: &Member, key: Key, home: &Home) -> Result<bool, Failure> {
    let context = members.own_context();
    if member.cluster().and_then(|cluster| context.all.of_cluster(&cluster.id)).is_none() {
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
    holds(&context, member, &owner, key, &queue).await
}

async fn of_forgotten(store: &Store, cutoff: Millis) -> Result<(), store::Error> {
    loop {
        let keys: Vec<_> = store.older_than(None, cutoff).await?.into_iter().map(|(key, _)| key).collect();
        if keys.is_empty() {
            return Ok(());
        }
        store.purge(&keys, cutoff).await?;
    }
}
