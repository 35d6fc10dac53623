//! Lets equal reads share a fetch, but only one that starts after they arrived. So no answer is older than its
//! question, and any number of pollers cost an RM one fetch at a time.

use std::collections::HashMap;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use foldhash::fast::RandomState;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::watch;

pub trait Key: Clone + Eq + Hash + Send + Sync + 'static {}
impl<T: Clone + Eq + Hash + Send + Sync + 'static> Key for T {}

pub trait Value: Clone + Send + Sync + 'static {}
impl<T: Clone + Send + Sync + 'static> Value for T {}

pub struct Sharing<K, V> {
    /// The keys with a fetch under way, each with the one that is to follow it.
    running: Mutex<HashMap<K, Option<Fetch<V>>, RandomState>>,
}

struct Fetch<V> {
    work: BoxFuture<'static, V>,
    readers: watch::Sender<Option<V>>,
}

impl<K, V> Default for Sharing<K, V> {
    fn default() -> Self {
        Self { running: Mutex::default() }
    }
}

impl<K: Key, V: Value> Sharing<K, V> {
    /// Gives the value of `work`, or of an equal read's. `None` means that another's fetch panicked.
    pub async fn share(self: &Arc<Self>, key: &K, work: impl Fn() -> BoxFuture<'static, V>) -> Option<V> {
        if let Some(mut reader) = self.join_next(key, &work) {
            return reader.wait_for(Option::is_some).await.ok()?.clone();
        }
        // No later read may use this fetch, so it needs no task of its own.
        let _turn = Turn { sharing: self, key };
        Some(work().await)
    }

    /// `None` if no equal fetch is under way. The caller's then is.
    fn join_next(&self, key: &K, work: &impl Fn() -> BoxFuture<'static, V>) -> Option<watch::Receiver<Option<V>>> {
        let mut running = self.running.lock();
        let Some(next) = running.get_mut(key) else {
            running.insert(key.clone(), None);
            return None;
        };
        Some(next.get_or_insert_with(|| Fetch { work: work(), readers: watch::Sender::new(None) }).readers.subscribe())
    }

    /// Ends a fetch, and gives the one that is to follow it.
    fn take_next(&self, key: &K) -> Option<Fetch<V>> {
        let mut running = self.running.lock();
        let (key, next) = running.remove_entry(key)?;
        next.inspect(|_| drop(running.insert(key, None)))
    }

    async fn run(self: Arc<Self>, key: K, first: Fetch<V>) {
        let mut next = Some(first);
        while let Some(Fetch { work, readers }) = next {
            tokio::select! {
                biased;
                // Every reader has given up, or met its deadline.
                () = readers.closed() => {}
                value = AssertUnwindSafe(work).catch_unwind() => drop(readers.send_replace(value.ok())),
            }
            next = self.take_next(&key);
        }
    }
}

/// Starts the next fetch when a read ends, however it ends.
struct Turn<'a, K: Key, V: Value> {
    sharing: &'a Arc<Sharing<K, V>>,
    key: &'a K,
}

impl<K: Key, V: Value> Drop for Turn<'_, K, V> {
    fn drop(&mut self) {
        if let Some(next) = self.sharing.take_next(self.key) {
            tokio::spawn(self.sharing.clone().run(self.key.clone(), next));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;
    use std::time::Duration;

    use tokio::time::{Instant, sleep, timeout};

    use super::*;

    /// A fetch of one second, whose value is the moment at which it started.
    async fn fetch() -> Instant {
        let started = Instant::now();
        sleep(Duration::from_secs(1)).await;
        started
    }

    #[tokio::test(start_paused = true)]
    async fn reads_that_come_during_a_fetch_share_the_next() {
        let (sharing, start) = (Arc::new(Sharing::default()), Instant::now());
        let read = async |key, after| {
            sleep(Duration::from_millis(after)).await;
            (sharing.share(&key, || fetch().boxed()).await.unwrap() - start).as_millis()
        };

        let started = tokio::join!(read("a", 0), read("a", 100), read("a", 900), read("b", 500));

        assert_eq!(started, (0, 1000, 1000, 500));
        assert!(sharing.running.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_first_reader_that_gives_up_lets_the_next_fetch_start() {
        let sharing = Arc::new(Sharing::default());
        let first = timeout(Duration::from_secs(1), sharing.share(&"a", || pending().boxed()));

        let (first, second) = tokio::join!(biased; first, sharing.share(&"a", || async { 7 }.boxed()));

        assert_eq!((first.ok(), second), (None, Some(7)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_fetch_that_nobody_awaits_holds_up_no_other() {
        let sharing = Arc::new(Sharing::default());
        assert!(timeout(Duration::from_secs(1), sharing.share(&"a", || pending().boxed())).await.is_err());

        assert_eq!(timeout(Duration::from_secs(1), sharing.share(&"a", || async { 7 }.boxed())).await, Ok(Some(7)));
    }
}
