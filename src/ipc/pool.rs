//! A bounded set of connections. A connection's context fixes its user, so each caller needs its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;

use super::client::{Connection, Pending};
use super::login::{Login, ProvenServer};
use crate::model::{Absence, Caller, Exception, Failure};

/// The server's answer, which may be an exception, or why there is none.
pub type Reply = Result<Result<Bytes, Exception>, Failure>;

#[derive(Clone, Copy, Debug)]
pub struct PoolLimits {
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
            connections: 512,
            connect: Duration::from_secs(1),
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

#[derive(Default)]
pub struct Pool {
    limits: PoolLimits,
    login: Option<Arc<Login>>,
    connections: Mutex<HashMap<Destination, Arc<Connection>>>,
}

impl Pool {
    pub fn new(limits: PoolLimits) -> Self {
        Self { limits, ..Self::default() }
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
            return Err(Failure::unsent(Absence::Error, "it is secured, and the caller is not authenticated"));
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
                return Err(Failure::unsent(Absence::Busy, format!("all {} connections are busy", connections.len())));
            };
            connections.remove(&oldest);
        }
        let connection = Arc::new(Connection::open(destination.clone(), self.limits, self.login.clone()));
        let call = connection.start(protocol, method, request);
        let call = call
            .ok_or_else(|| Failure::unsent(Absence::Unreachable, format!("{}: no connection", destination.address)))?;
        connections.insert(destination, connection);
        Ok(call)
    }
}
