//! What the gateway does by itself: it follows the store, samples the members' load, collects the history, releases
//! held jobs, takes over spanning jobs, and purges old records.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::{Federation, purge};
use crate::member::{LoadHistory, Member};
use crate::model::MemberName;
use crate::store::{self, Millis};

const SECOND: Duration = Duration::from_secs(1);
const MEMBER_STATE_INTERVAL: Duration = Duration::from_secs(5);
const PURGE_INTERVAL: Duration = Duration::from_hours(1);
/// While somebody looks, a sample of the load is renewed sooner. They wait for it only so long.
const WATCHED_INTERVAL: Millis = 2000;
const SAMPLE_TIMEOUT: Duration = Duration::from_millis(300);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Loads {
    /// The gateway's clock. Like every time here, it is in milliseconds since the epoch.
    time: Millis,
    clusters: BTreeMap<MemberName, LoadHistory>,
}

/// The tasks end with the federation.
pub(super) fn spawn(federation: &Arc<Federation>) {
    let weak = Arc::downgrade(federation);
    tokio::spawn(every(SECOND, weak.clone(), |it| async move { drop(it.store.check().await) }));
    tokio::spawn(every(SECOND, weak.clone(), |it| async move { drop(it.members.follow_store().await) }));
    tokio::spawn(every(SECOND, weak.clone(), |it| async move { it.members.recognize_moved().await }));
    tokio::spawn(every(SECOND, weak.clone(), |it| async move { drop(it.access.follow_revocations().await) }));
    tokio::spawn(every(SECOND, weak.clone(), |it| async move {
        // A gateway's start is busy enough, so the first sample waits its interval.
        if store::now() - it.started >= LoadHistory::INTERVAL {
            it.sample_loads(LoadHistory::INTERVAL);
        }
        for state in it.members.current().states.values() {
            state.probe_submits().await;
        }
    }));
    tokio::spawn(every(SECOND, weak.clone(), |it| async move { it.history.collect().await }));
    tokio::spawn(every(SECOND / 4, weak.clone(), |it| async move { drop(it.history.follow_events().await) }));
    tokio::spawn(every(Duration::ZERO, weak.clone(), |it| async move { it.pool.work().await }));
    tokio::spawn(every(SECOND / 4, weak.clone(), |it| async move { it.history.collect_held(it.pool.version()).await }));
    tokio::spawn(every(2 * SECOND, weak.clone(), |it| async move { it.spans.follow_claims().await }));
    tokio::spawn(every(MEMBER_STATE_INTERVAL, weak.clone(), |it| it.members.current().learn()));
    tokio::spawn(every(PURGE_INTERVAL, weak, |it| async move { purge::old_records(&it.store, &it.members).await }));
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
    pub async fn loads(&self) -> Loads {
        _ = timeout(SAMPLE_TIMEOUT, join_all(self.sample_loads(WATCHED_INTERVAL))).await;
        let clusters = self.members.current().states.iter().map(|(name, state)| (name.clone(), state.load())).collect();
        Loads { time: store::now(), clusters }
    }

    /// Renews each sample that is older than `age`.
    fn sample_loads(&self, age: Millis) -> Vec<JoinHandle<()>> {
        let context = self.members.own_context();
        let sample = |member: &Arc<Member>| {
            let (reader, context, member) = (self.reader.clone(), context.clone(), Arc::clone(member));
            tokio::spawn(async move {
                if let Some(apps) = context.state_of(&member).sample_load(age).await {
                    // So that unmanaged parts become known though no client reads a list.
                    tokio::spawn(async move { reader.subtract_parts(&context, &member, apps, |_| ()).await });
                }
            })
        };
        context.members().iter().map(sample).collect()
    }
}
