//! A simulated ResourceManager. `cluster` holds its state and rules; the other modules give it a clock, files,
//! ports and faults. No process is ever launched.

pub mod capacity;
mod cluster;
mod control;
mod document;
mod faults;
mod master;
mod port;
mod rest;
mod rpc;
mod spec;
#[cfg(test)]
mod tests;
mod tokens;
mod web;

use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use std::{fmt, io};

pub use cluster::Workload;
pub use master::{Beat, Master, MasterError, Tasks};
use parking_lot::{Mutex, MutexGuard};
pub use spec::{Addresses, Spec};
pub use tokens::Launch;
use tokio_util::sync::{CancellationToken, DropGuard};
use yarn_api::{ApplicationId, properties};

use self::cluster::Cluster;
use self::cluster::conf::Misconfigured;
use self::cluster::tracker::Refresh;
use self::faults::{Fault, Faults, Kind};
use self::port::Port;
use self::tokens::Tokens;
use self::web::Listener;

/// Every call lets time pass first. This only keeps the work that is left for a call small.
const TICK: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] properties::Error),
    #[error(transparent)]
    Setting(#[from] Misconfigured),
    #[error("{0}")]
    Invalid(String),
    #[error("cannot listen on {address}: {cause}")]
    Listen { address: SocketAddr, cause: io::Error },
}

/// A cluster that is running. Dropping it stops it.
pub struct Sim {
    shared: Arc<Shared>,
    _stop: DropGuard,
}

impl Sim {
    /// Returns once every port is open.
    pub async fn start(mut spec: Spec) -> Result<Self, Error> {
        let bind = |address: &mut SocketAddr| {
            let port = Port::bind(*address).map_err(|cause| Error::Listen { address: *address, cause })?;
            *address = port.address;
            Ok::<_, Error>(port)
        };
        let Addresses { http, rpc, scheduler, tracker, control } = &mut spec.addresses;
        let ports = [bind(http)?, bind(rpc)?, bind(scheduler)?, bind(tracker)?, bind(control)?];
        let clock = Clock::start();
        let cluster = Cluster::new(spec.blueprint()?, clock.now())?;
        let stop = CancellationToken::new();
        let shared = Arc::new(Shared {
            web: spec.addresses.http.to_string(),
            spec,
            clock,
            cluster: Mutex::new(cluster),
            tokens: Tokens::default(),
            faults: Faults::new(),
            ports: tokio::sync::Mutex::new(ports),
            stop: stop.clone(),
        });
        let sim = Self { shared, _stop: stop.drop_guard() };
        sim.shared.set_fault(Fault::default()).await?;
        tokio::spawn(heddle_runtime::work::essential("the simulated clock", tick(Arc::downgrade(&sim.shared))));
        Ok(sim)
    }

    pub fn addresses(&self) -> Addresses {
        self.shared.spec.addresses
    }

    /// What the external master of an application's current attempt is started with.
    pub fn launch(&self, id: ApplicationId) -> Result<Launch, Error> {
        self.shared.launch(id)
    }

    /// Reads the queues and the host lists again.
    pub fn refresh(&self) -> Result<(), Error> {
        // A mistake in one file must not hold back the other.
        let queues = self.shared.refresh_queues();
        self.shared.refresh_nodes(Refresh::Immediate).and(queues)
    }
}

impl fmt::Display for Addresses {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { http, rpc, scheduler, tracker, control } = self;
        write!(f, "http={http} rpc={rpc} scheduler={scheduler} tracker={tracker} control={control}")
    }
}

async fn tick(shared: Weak<Shared>) {
    while shared.upgrade().map(|shared| drop(shared.cluster())).is_some() {
        tokio::time::sleep(TICK).await;
    }
}

/// The time of day, which never jumps.
struct Clock {
    started: Instant,
    millis: i64,
}

impl Clock {
    /// The start is a cluster's identifier, so no two in a process get the same.
    fn start() -> Self {
        static LAST: Mutex<i64> = Mutex::new(0);
        let mut last = LAST.lock();
        *last = jiff::Timestamp::now().as_millisecond().max(*last + 1);
        Self { started: Instant::now(), millis: *last }
    }

    fn now(&self) -> i64 {
        self.millis + self.started.elapsed().as_millis() as i64
    }
}

/// What the front ends share.
struct Shared {
    spec: Spec,
    /// The HTTP address, as it stands in links.
    web: String,
    clock: Clock,
    cluster: Mutex<Cluster>,
    tokens: Tokens,
    faults: Faults,
    /// In the order of [`Addresses`].
    ports: tokio::sync::Mutex<[Port; 5]>,
    stop: CancellationToken,
}

impl Shared {
    /// The cluster as it is now, for reading.
    fn cluster(&self) -> MutexGuard<'_, Cluster> {
        let mut cluster = self.cluster.lock();
        cluster.advance(self.clock.now());
        cluster
    }

    fn change<T>(&self, change: impl FnOnce(&mut Cluster) -> T) -> T {
        let mut cluster = self.cluster();
        let result = change(&mut cluster);
        cluster.settle();
        result
    }

    fn refresh_queues(&self) -> Result<(), Error> {
        let properties = self.spec.properties()?;
        Ok(self.change(|cluster| cluster.reload_queues(properties))?)
    }

    fn refresh_nodes(&self, refresh: Refresh) -> Result<(), Error> {
        let before = self.cluster().hosts().clone();
        let hosts = self.spec.hosts(&self.spec.properties()?, &before)?;
        self.change(|cluster| cluster.refresh_nodes(hosts, refresh));
        Ok(())
    }

    /// Cuts every connection, recovers, and comes back without a fault.
    async fn restart(self: &Arc<Self>) -> Result<(), Error> {
        self.set_fault(Fault { fault: Kind::Refuse, ..Fault::default() }).await?;
        self.change(Cluster::restart);
        self.set_fault(Fault::default()).await
    }

    /// Returns once the fault is in force, with each port open or closed as it demands.
    async fn set_fault(self: &Arc<Self>, fault: Fault) -> Result<(), Error> {
        let mut ports = self.ports.lock().await;
        let handlers = [
            (web::connection_handler(self, Listener::Public), fault.fault != Kind::Refuse),
            (rpc::clients(self), !fault.is_outage()),
            (rpc::masters(self), !fault.is_outage()),
            (rpc::nodes(self), !fault.is_outage()),
            (web::connection_handler(self, Listener::Control), true),
        ];
        self.faults.set(fault);
        for (port, (connection_handler, open)) in ports.iter_mut().zip(handlers) {
            let done = if open { port.open(connection_handler, &self.stop) } else { port.close().await };
            done.map_err(|cause| Error::Listen { address: port.address, cause })?;
        }
        Ok(())
    }
}
