//! A bounded set of connections. A connection's context fixes its user, so each caller needs its own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Caller, Exception, Failure, MissingReason};
use heddle_runtime::admission::memory::Memory;
use parking_lot::Mutex;

use super::client::{Connection, Credentials, Pending};
use super::login::{Login, ProvenServer};

/// For all pools together. One call of a user may open a connection to every member.
const MOST_IDLE: usize = 1024;
/// The idle connections are counted each time that so many have been opened.
const COUNT_EVERY: usize = 64;

type Connections = Mutex<HashMap<Destination, Arc<Connection>>>;

/// Descriptors belong to the process, so the limit on idle ones does too.
static POOLS: Mutex<Vec<Weak<Connections>>> = Mutex::new(Vec::new());
static OPENED: AtomicUsize = AtomicUsize::new(0);

/// The server's answer, which may be an exception, or why there is none.
pub type Reply = Result<Result<Bytes, Exception>, Failure>;

#[derive(Clone)]
pub struct PoolLimits {
    pub memory: Memory,
    /// When they are all open, the one that has been idle longest makes room.
    pub connections: usize,
    pub connect: Duration,
    /// Less than the 20 s after which a crowded RM closes a connection, so that no call runs into that.
    pub idle: Duration,
    pub reply_bytes: usize,
}

impl Default for PoolLimits {
    fn default() -> Self {
        Self {
            memory: Memory::default(),
            connections: 512,
            connect: Duration::from_secs(4),
            idle: Duration::from_secs(10),
            reply_bytes: 128 << 20,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Destination {
    pub address: String,
    pub caller: Caller,
    pub protocol: &'static str,
}

impl Destination {
    pub(super) fn unreachable(&self) -> Failure {
        Failure::unsent(MissingReason::Unreachable, format!("{}: no connection", self.address))
    }
}

pub struct Pool {
    limits: PoolLimits,
    login: Option<Arc<Login>>,
    connections: Arc<Connections>,
}

impl Default for Pool {
    fn default() -> Self {
        Self::new(PoolLimits::default())
    }
}

impl Pool {
    pub fn new(limits: PoolLimits) -> Self {
        let (connections, mut pools) = (Arc::default(), POOLS.lock());
        pools.retain(|pool| pool.strong_count() > 0);
        pools.push(Arc::downgrade(&connections));
        Self { limits, login: None, connections }
    }

    /// For servers with Kerberos.
    pub fn logging_in(self, login: Option<Login>) -> Self {
        Self { login: login.map(Arc::new), ..self }
    }

    /// None until a Kerberos login has worked.
    pub fn proven_server(&self) -> Option<ProvenServer> {
        self.login.as_ref()?.last_server()
    }

    /// Calls `method` at `address`, a `host:port`, and never repeats it.
    ///
    /// Only connecting has a deadline. The future may be dropped at any time; the call may then have been sent.
    pub async fn call(
        &self,
        address: &str,
        caller: &Caller,
        protocol: &'static str,
        method: &str,
        request: Bytes,
    ) -> Reply {
        // The server would take the gateway's word for a name that nobody has checked.
        if self.login.is_some() && !caller.is_authenticated() {
            return Err(Failure::unsent(MissingReason::Error, "it is secured, and the caller is not authenticated"));
        }
        let destination = Destination { address: address.to_owned(), caller: caller.clone(), protocol };
        self.start(destination, method, &request)?.reply().await
    }

    fn start(&self, destination: Destination, method: &str, request: &Bytes) -> Result<Pending, Failure> {
        let protocol = destination.protocol;
        let mut connections = self.connections.lock();
        if let Some(call) = connections.get(&destination).and_then(|open| open.start(protocol, method, request)) {
            return Ok(call);
        }
        if connections.len() >= self.limits.connections {
            connections.retain(|_, connection| connection.is_usable());
        }
        if connections.len() >= self.limits.connections {
            let idle = connections.iter().filter_map(|(key, connection)| Some((connection.idle_since()?, key)));
            let Some(oldest) = idle.min_by_key(|(since, _)| *since).map(|(_, key)| key.clone()) else {
                let detail = format!("all {} connections are busy", connections.len());
                return Err(Failure::unsent(MissingReason::Busy, detail));
            };
            connections.remove(&oldest);
        }
        let credentials = self.login.clone().map_or(Credentials::Claim, Credentials::Kerberos);
        let connection = Arc::new(Connection::open(destination.clone(), self.limits.clone(), credentials));
        let call = connection.start(protocol, method, request).ok_or_else(|| destination.unreachable())?;
        connections.insert(destination, connection);
        drop(connections);
        if OPENED.fetch_add(1, Relaxed).is_multiple_of(COUNT_EVERY) {
            close_surplus();
        }
        Ok(call)
    }
}

/// Closes the idle connections past [`MOST_IDLE`]: first those that were used only once, and the oldest first.
fn close_surplus() {
    let pools: Vec<_> = POOLS.lock().iter().filter_map(Weak::upgrade).collect();
    let worth = |connection: &Connection| Some((connection.was_reused(), connection.idle_since()?));
    let mut idle = Vec::new();
    for pool in &pools {
        let mut connections = pool.lock();
        connections.retain(|_, connection| connection.is_usable());
        idle.extend(connections.values().filter_map(|connection| worth(connection)));
    }
    let Some(surplus) = idle.len().checked_sub(MOST_IDLE) else { return };
    let least_kept = *idle.select_nth_unstable(surplus).1;
    for pool in &pools {
        pool.lock().retain(|_, connection| worth(connection).is_none_or(|worth| worth >= least_kept));
    }
}
