//! Lets equal reads share a fetch, but only one that starts after they arrived, so no answer is older than its
//! question. That fetch starts when the one before it ends, or after a limited wait if the member is slow.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use foldhash::fast::RandomState;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio::time::{Instant, timeout_at};

pub trait Key: Clone + Eq + Hash + Send + Sync + 'static {}
impl<T: Clone + Eq + Hash + Send + Sync + 'static> Key for T {}

pub trait Value: Clone + Send + Sync + 'static {}
impl<T: Clone + Send + Sync + 'static> Value for T {}

pub struct SingleFlight<K, V> {
    /// The keys with a fetch under way.
    running: Mutex<HashMap<K, Running<V>, RandomState>>,
    next_id: AtomicU64,
    longest_wait: Duration,
}

struct Running<V> {
    /// The id of the fetch that started last.
    newest: u64,
    next: Option<Queued<V>>,
}

/// A fetch that reads may still join.
struct Queued<V> {
    readers: watch::Sender<Option<V>>,
    starts_by: Instant,
    /// Dropping it starts the fetch sooner.
    hold: Option<oneshot::Sender<()>>,
}

/// Whose fetch a read uses.
enum Role<V> {
    Fetches { id: u64 },
    Waits { reader: watch::Receiver<Option<V>>, starts_by: Instant },
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    Timeout,
    /// The shared fetch panicked.
    Aborted,
}

impl<K: Key, V: Value> SingleFlight<K, V> {
    pub fn new(longest_wait: Duration) -> Arc<Self> {
        Arc::new(Self { running: Mutex::default(), next_id: AtomicU64::new(0), longest_wait })
    }

    /// Gives the value of `work`, or of an equal read's. The wait for a fetch to start is added to the `deadline`.
    pub async fn share(
        self: &Arc<Self>,
        key: &K,
        deadline: Instant,
        work: impl Fn() -> BoxFuture<'static, V>,
    ) -> Result<V, Error> {
        match self.join(key, &work) {
            // No later read may use this fetch, so it needs no task of its own.
            Role::Fetches { id } => {
                let _guard = FetchGuard { single_flight: self, key, id };
                timeout_at(deadline, work()).await.map_err(|_| Error::Timeout)
            }
            Role::Waits { mut reader, starts_by } => {
                let deadline = deadline + starts_by.saturating_duration_since(Instant::now());
                let value = timeout_at(deadline, reader.wait_for(Option::is_some)).await.map_err(|_| Error::Timeout)?;
                value.ok().and_then(|value| value.clone()).ok_or(Error::Aborted)
            }
        }
    }

    fn join(self: &Arc<Self>, key: &K, work: &impl Fn() -> BoxFuture<'static, V>) -> Role<V> {
        let mut running = self.running.lock();
        let Some(Running { next, .. }) = running.get_mut(key) else {
            let id = self.next_id.fetch_add(1, Relaxed);
            running.insert(key.clone(), Running { newest: id, next: None });
            return Role::Fetches { id };
        };
        let queued = next.get_or_insert_with(|| {
            let ((hold, released), starts_by) = (oneshot::channel(), Instant::now() + self.longest_wait);
            let (single_flight, key, work) = (self.clone(), key.clone(), work());
            tokio::spawn(async move {
                _ = timeout_at(starts_by, released).await;
                single_flight.run_queued(&key, work).await;
            });
            Queued { readers: watch::Sender::new(None), starts_by, hold: Some(hold) }
        });
        Role::Waits { reader: queued.readers.subscribe(), starts_by: queued.starts_by }
    }

    async fn run_queued(&self, key: &K, work: BoxFuture<'static, V>) {
        let id = self.next_id.fetch_add(1, Relaxed);
        let started = Running { newest: id, next: None };
        let before = self.running.lock().insert(key.clone(), started);
        let _guard = FetchGuard { single_flight: self, key, id };
        let Some(Queued { readers, .. }) = before.and_then(|before| before.next) else { return };
        tokio::select! {
            biased;
            // Every reader has given up, or met its deadline.
            () = readers.closed() => {}
            value = work => drop(readers.send_replace(Some(value))),
        }
    }
}

/// Starts the queued fetch when the newest one ends, however that ends.
struct FetchGuard<'a, K: Key, V> {
    single_flight: &'a SingleFlight<K, V>,
    key: &'a K,
    id: u64,
}

impl<K: Key, V> Drop for FetchGuard<'_, K, V> {
    fn drop(&mut self) {
        let mut running = self.single_flight.running.lock();
        match running.get_mut(self.key).filter(|running| running.newest == self.id) {
            Some(Running { next: Some(queued), .. }) => queued.hold = None,
            Some(_) => drop(running.remove(self.key)),
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures::FutureExt;
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    /// When the fetch of each read started. Reads are keys and times of arrival, and all times are in milliseconds.
    async fn starts<const N: usize>(fetch_takes: u64, reads: [(&'static str, u64); N]) -> Vec<Result<u128, Error>> {
        let (single_flight, start) = (SingleFlight::new(SECOND), Instant::now());
        let fetch = async move || {
            let started = start.elapsed().as_millis();
            sleep(Duration::from_millis(fetch_takes)).await;
            started
        };
        let read = async |(key, after)| {
            sleep(Duration::from_millis(after)).await;
            single_flight.share(&key, Instant::now() + 10 * SECOND, || async move { fetch().await }.boxed()).await
        };
        let started = join_all(reads.map(read)).await;
        sleep(SECOND).await;
        assert!(single_flight.running.lock().is_empty());
        started
    }

    #[tokio::test(start_paused = true)]
    async fn reads_that_come_during_a_fetch_share_the_next() {
        assert_eq!(starts(800, [("a", 0), ("a", 100), ("a", 700), ("b", 500)]).await, [0, 800, 800, 500].map(Ok));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_member_has_its_whole_time_for_every_read_and_no_more() {
        let reads = [("a", 0), ("a", 100), ("a", 900), ("a", 1500)];

        assert_eq!(starts(9_900, reads).await, [0, 1100, 1100, 2500].map(Ok));
        assert_eq!(starts(10_100, reads).await, [const { Err(Error::Timeout) }; 4]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_first_reader_that_gives_up_lets_the_next_fetch_start() {
        let (single_flight, start) = (SingleFlight::new(60 * SECOND), Instant::now());
        let first = single_flight.share(&"a", start + SECOND, || pending().boxed());

        let results =
            tokio::join!(biased; first, single_flight.share(&"a", start + 60 * SECOND, || async { 7 }.boxed()));

        assert_eq!((results, start.elapsed()), ((Err(Error::Timeout), Ok(7)), SECOND));
    }

    #[tokio::test(start_paused = true)]
    async fn a_shared_fetch_that_panics_fails_only_its_own_readers() {
        let (single_flight, deadline) = (SingleFlight::new(SECOND), Instant::now() + 5 * SECOND);
        let first = single_flight.share(&"a", deadline, || pending().boxed());

        let (_, second) =
            tokio::join!(biased; first, single_flight.share(&"a", deadline, || async { panic!() }.boxed()));

        assert_eq!(
            (second, single_flight.share(&"a", deadline, || async { 7 }.boxed()).await),
            (Err(Error::Aborted), Ok(7))
        );
    }
}
