//! The lists that are kept: one for each caller, within a budget of memory.

use std::sync::Arc;
use std::time::Duration;

use hadoop_common::Caller;
use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep, timeout};

use crate::federation::Answer;
use crate::merge::listing::{Row, Summary};
use crate::rest::Problem;

const KEPT_FOR: Duration = Duration::from_secs(120);
/// A list stays in use for this long, or for a second for each 1,000 rows. So an RM's load hardly grows with its size.
const SHORTEST_USE: Duration = Duration::from_secs(2);
/// A fetch holds the members' whole answers in memory.
const FETCHES: usize = 4;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const OVERHEAD_BYTES: usize = 1024;

/// A caller, and whether they accept a list that leaves a member out.
type Key = (Caller, Option<bool>);

pub struct Snapshot<S> {
    pub rows: Answer<Vec<Row<S>>>,
    pub asked: Instant,
}

pub struct Snapshots<S> {
    kept: Cache<Key, Arc<Snapshot<S>>>,
    turns: Cache<Key, Arc<Mutex<()>>>,
    fetches: Semaphore,
}

impl<S: Summary> Snapshots<S> {
    pub fn start(bytes: u64) -> Arc<Self> {
        let weight = |_: &Key, snapshot: &Arc<Snapshot<S>>| {
            let rows: usize = snapshot.rows.value.iter().map(Row::weight).sum();
            u32::try_from(OVERHEAD_BYTES + rows).unwrap_or(u32::MAX)
        };
        let kept = Cache::builder().max_capacity(bytes).weigher(weight).time_to_live(KEPT_FOR);
        let snapshots = Arc::new(Self {
            kept: kept.eviction_policy(EvictionPolicy::lru()).build(),
            turns: Cache::builder().max_capacity(1000).eviction_policy(EvictionPolicy::lru()).build(),
            fetches: Semaphore::new(FETCHES),
        });
        let weak = Arc::downgrade(&snapshots);
        tokio::spawn(async move {
            // A cache that nobody uses frees nothing by itself.
            while weak.upgrade().map(|snapshots| snapshots.kept.run_pending_tasks()).is_some() {
                sleep(SHORTEST_USE).await;
            }
        });
        snapshots
    }

    /// The kept list if it is young enough, also while a newer one is on its way. Otherwise the one from `fetch`.
    pub async fn get(
        &self,
        key: Key,
        max_age: Option<Duration>,
        fetch: impl Future<Output = Result<Answer<Vec<Row<S>>>, Problem>>,
    ) -> Result<Arc<Snapshot<S>>, Problem> {
        let arrived = Instant::now();
        let use_for = |it: &Snapshot<S>| SHORTEST_USE.max(Duration::from_millis(it.rows.value.len() as u64));
        let usable = || self.kept.get(&key).filter(|it| it.asked + max_age.unwrap_or_else(|| use_for(it)) > arrived);
        if let Some(snapshot) = usable() {
            return Ok(snapshot);
        }
        let busy = |_| Problem::unavailable("too many long lists are being fetched");
        let turn = self.turns.get_with_by_ref(&key, Arc::default);
        let _turn = timeout(LONGEST_WAIT, turn.lock()).await.map_err(busy)?;
        if let Some(snapshot) = usable() {
            return Ok(snapshot);
        }
        let _place = timeout(LONGEST_WAIT, self.fetches.acquire()).await.map_err(busy)?;
        let snapshot = Arc::new(Snapshot { asked: Instant::now(), rows: fetch.await? });
        self.kept.insert(key, snapshot.clone());
        self.kept.run_pending_tasks();
        Ok(snapshot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::merge::listing::NodeSummary;

    #[tokio::test(start_paused = true)]
    async fn a_list_is_fetched_once_for_each_caller_and_again_when_it_is_too_old() {
        let (snapshots, start) = (Snapshots::<NodeSummary>::start(1 << 20), Instant::now());
        // When the list that a read gets was asked for, and when the read ends. A fetch takes 1,000 ms.
        let read = async |user, after, max_age: Option<u64>| {
            sleep(Duration::from_millis(after)).await;
            let fetch = async {
                sleep(Duration::from_secs(1)).await;
                Ok(Answer::local(Vec::new()))
            };
            let snapshot = snapshots.get((Caller::named(user), None), max_age.map(Duration::from_secs), fetch).await;
            [snapshot.unwrap().asked, Instant::now()].map(|moment| (moment - start).as_millis())
        };

        let first = tokio::join!(read("alice", 0, None), read("alice", 500, None), read("bob", 1500, None));
        assert_eq!(first, ([0, 1000], [0, 1000], [1500, 2500]));

        let later = tokio::join!(read("alice", 0, None), read("alice", 500, Some(60)), read("bob", 0, Some(0)));
        assert_eq!(later, ([2500, 3500], [0, 3000], [2500, 3500]));
    }
}
