//! Accepts connections up to a limit. At the limit, idle ones make room, so that holding connections starves nobody.

use std::collections::HashMap;
use std::io;
use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::{self, AbortHandle, JoinSet};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::overload::{self, Limit};

/// With the usual 128, a crowd that connects at once loses packets, and waits a second to send them again.
pub const BACKLOG: u32 = 4096;

/// How long a client keeps its place while it sends its first call, or takes the next part of an answer.
const GRACE: Duration = Duration::from_secs(2);
/// The pause after a failure that would only repeat itself.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Port {
    pub listener: TcpListener,
    pub connections: usize,
    /// What its refusals are counted under.
    pub limit: Limit,
    /// What a client reads if there is no room for it.
    pub refusal: Vec<u8>,
}

impl Port {
    /// Runs a task for each connection until `stop`. Then it closes the port, and waits for them.
    pub async fn serve<Task: Future<Output = ()> + Send + 'static>(
        self,
        stop: &CancellationToken,
        task: impl Fn(TcpStream, SocketAddr, Arc<Activity>) -> Task,
    ) {
        let (mut tasks, mut open) = (JoinSet::new(), Open::default());
        loop {
            let accepted = tokio::select! {
                biased;
                () = stop.cancelled() => break,
                Some(ended) = tasks.join_next_with_id() => {
                    open.connections.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                    continue;
                }
                accepted = self.listener.accept() => accepted,
            };
            match accepted {
                Ok((stream, peer)) if open.make_room(self.connections) => {
                    _ = stream.set_nodelay(true);
                    let activity = Arc::<Activity>::default();
                    let task = tasks.spawn(task(stream, peer, activity.clone()));
                    open.connections.insert(task.id(), (activity, task));
                }
                Ok((stream, peer)) => {
                    overload::count(self.limit);
                    tracing::debug!(%peer, "refused a connection: {} are in use", self.connections);
                    _ = stream.into_std().and_then(|mut stream| stream.write_all(&self.refusal));
                }
                Err(error) => {
                    // It is out of descriptors, most likely.
                    tracing::warn!(%error, "cannot accept a connection");
                    open.close_idle();
                    sleep(PAUSE).await;
                }
            }
        }
        drop(self.listener);
        while tasks.join_next().await.is_some() {}
    }
}

#[derive(Default)]
struct Open {
    connections: HashMap<task::Id, (Arc<Activity>, AbortHandle)>,
    /// When a search last found none idle.
    searched: Option<Instant>,
}

impl Open {
    fn make_room(&mut self, limit: usize) -> bool {
        if self.connections.len() >= limit && self.searched.is_none_or(|then| then.elapsed() >= PAUSE) {
            self.close_idle();
        }
        self.connections.len() < limit
    }

    /// Closes those that have been idle longest, up to a sixteenth of all, so that a search serves many newcomers.
    fn close_idle(&mut self) {
        let now = Instant::now();
        let idle = self.connections.iter().filter_map(|(id, (activity, _))| Some((activity.idle_since()?, *id)));
        let mut idle: Vec<_> = idle.filter(|(since, _)| *since <= now).collect();
        idle.sort_unstable_by_key(|(since, _)| *since);
        idle.truncate(self.connections.len().div_ceil(16));
        self.searched = idle.is_empty().then_some(now);
        for (_, task) in idle.iter().filter_map(|(_, id)| self.connections.remove(id)) {
            task.abort();
        }
    }
}

/// Whether a connection is in use.
pub struct Activity(Mutex<Use>);

struct Use {
    calls: usize,
    /// From when it counts as idle, if it has no call.
    until: Instant,
}

/// Keeps a connection from being closed for a newcomer.
pub struct BusyGuard(Arc<Activity>);

impl Default for Activity {
    fn default() -> Self {
        Self(Mutex::new(Use { calls: 0, until: Instant::now() + GRACE }))
    }
}

impl Activity {
    pub fn work(self: &Arc<Self>) -> BusyGuard {
        self.0.lock().calls += 1;
        BusyGuard(self.clone())
    }

    /// An answer is on its way, and waits for the client.
    pub(super) fn await_client(&self) {
        self.0.lock().until = Instant::now() + GRACE;
    }

    fn idle_since(&self) -> Option<Instant> {
        let state = self.0.lock();
        (state.calls == 0).then_some(state.until)
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        let mut state = self.0.0.lock();
        *state = Use { calls: state.calls - 1, until: Instant::now() };
    }
}

/// Binds a port that a process which has just ended may have held.
pub fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_idle_connections_make_room_and_the_longest_idle_first() {
        let (mut tasks, mut open) = (JoinSet::new(), Open::default());
        let [working, silent, served, reading] = [(); 4].map(|()| {
            let (activity, task) = (Arc::<Activity>::default(), tasks.spawn(std::future::pending::<()>()));
            open.connections.insert(task.id(), (activity.clone(), task));
            activity
        });
        let _call = working.work();
        assert!(!open.make_room(4));
        sleep(2 * GRACE).await;
        drop(served.work());
        reading.await_client();

        let is_open = |activity| Arc::strong_count(activity) > 1;
        assert_eq!((open.make_room(4), is_open(&silent), is_open(&served)), (true, false, true));
        assert_eq!((open.make_room(3), is_open(&served)), (true, false));
        assert!(!open.make_room(2));
    }
}
