//! Lets equal reads share a fetch, but only one that starts after they arrived. So no answer is older than its
//! question, and any number of pollers cost an RM one fetch at a time.

use std::collections::HashMap;
use std::hash::Hash;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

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
    running: Mutex<HashMap<K, Option<Fetch<V>>>>,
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
    /// Gives the value of `work`, or of an equal read's. `None` means that the fetch panicked.
    pub async fn share(self: &Arc<Self>, key: &K, work: impl Future<Output = V> + Send + 'static) -> Option<V> {
        let mut reader = self.join(key, work);
        reader.wait_for(Option::is_some).await.ok()?.clone()
    }

    fn join(self: &Arc<Self>, key: &K, work: impl Future<Output = V> + Send + 'static) -> watch::Receiver<Option<V>> {
        let new = || Fetch { work: work.boxed(), readers: watch::Sender::new(None) };
        let mut running = self.running.lock();
        if let Some(next) = running.get_mut(key) {
            return next.get_or_insert_with(new).readers.subscribe();
        }
        running.insert(key.clone(), None);
        drop(running);
        let first = new();
        let reader = first.readers.subscribe();
        tokio::spawn(self.clone().run(key.clone(), first));
        reader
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
            let mut running = self.running.lock();
            next = running.get_mut(&key).and_then(Option::take);
            if next.is_none() {
                running.remove(&key);
            }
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
            (sharing.share(&key, fetch()).await.unwrap() - start).as_millis()
        };

        let started = tokio::join!(read("a", 0), read("a", 100), read("a", 900), read("b", 500));

        assert_eq!(started, (0, 1000, 1000, 500));
        assert!(sharing.running.lock().is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn a_fetch_that_nobody_awaits_holds_up_no_other() {
        let sharing = Arc::new(Sharing::default());
        assert!(timeout(Duration::from_secs(1), sharing.share(&"a", pending())).await.is_err());

        assert_eq!(timeout(Duration::from_secs(1), sharing.share(&"a", async { 7 })).await, Ok(Some(7)));
    }
}
