//! One member cluster: how to reach its active RM, what it speaks, and how much may be asked of it at once.

mod app_view;
mod cluster;
mod conf;
mod dialect;
mod history;
mod http;
mod parts;
mod probe;
mod probe_state;
mod queries;
mod rpc_login;
mod scheduler;
mod secured;
mod single_flight;
mod state;
mod transport;
mod web;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

pub use app_view::{Problem as ViewProblem, Selection, Snapshot, Viewer};
use bytes::Bytes;
pub use dialect::Dialect;
use futures::FutureExt;
use futures::future::BoxFuture;
use hadoop_common::{Caller, Exception, Failure, MissingReason, Proof};
use heddle_runtime::admission::memory::Memory;
use heddle_runtime::admission::{CallKind, Quota};
use heddle_runtime::overload::Limit;
use heddle_runtime::work;
pub use http::{RmResponse, Write};
use parking_lot::Mutex;
pub use parts::PartClient;
pub use probe_state::{RmStatus, Status};
pub use scheduler::SchedulerDocument;
pub use state::{
    ClusterStatus, ContainerLimit, Freshness, LiveJobs, LoadHistory, MemberMetrics, MemberState, PartQuery, SubmitEnd,
};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;
use yarn_api::proto::Method;
use yarn_api::rest::{Element, Reply, Request, list};
use yarn_api::{App, Encoding, Node, Records};

use self::app_view::{Admitted, AppView, CallersRights};
use self::history::HistoryPool;
use self::single_flight::SingleFlight;
use self::transport::{Purpose, RmMethod, Transport};
use crate::config::MemberConfig;
use crate::model::{Intent, MemberName, Outcome};
use crate::security::tls;
use crate::telemetry::{CallMeter, MemberMeter};

type Shared<Key, T, R> = Arc<SingleFlight<Key, Outcome<T, R>>>;

/// Whose share of the waiting reads it counts against. A read that a write waits for counts against none.
fn reader_of(request: &Request) -> Option<&Caller> {
    (!request.serves_write).then_some(&request.caller)
}

/// Each call takes the moment at which the client's own call `arrived`, since the deadline counts from there.
pub struct Member {
    transport: Arc<Transport>,
    intent: Mutex<Intent>,
    /// Any number of reads can share a fetch. If the member froze, they would take all the room for clients' calls.
    readers: Quota,
    history: HistoryPool,
    /// One for each encoding.
    app_views: [Arc<AppView>; 2],
    rights: CallersRights,
    documents: Shared<Request, Bytes, Reply>,
    applications: Shared<Request, Records<App>, Reply>,
    nodes: Shared<Request, Records<Node>, Reply>,
    calls: Shared<(Caller, Method, Bytes), Bytes, Exception>,
    _probes: JoinSet<()>,
}

impl Member {
    /// Starts to watch the cluster's RMs, until the member is dropped.
    pub fn start(config: MemberConfig, memory: Memory) -> Result<Self, tls::Error> {
        let readers = Quota::new(Limit::WaitingReads, config.limits.client_calls.get().div_ceil(2) as usize);
        // However many poll a slow member, it then has about ten equal fetches under way at most.
        let wait = config.limits.answer_timeout / 10;
        let transport = Arc::new(Transport::new(config, memory)?);
        let mut probes = JoinSet::new();
        for rm in 0..transport.config.resource_managers.len() {
            let (probed, read) = (transport.clone(), transport.clone());
            probes.spawn(work::restarting("a probe", move || probe::watch(probed.clone(), rm)));
            probes.spawn(work::restarting("a reader of settings", move || conf::watch(read.clone(), rm)));
        }
        let app_views = Encoding::ALL.map(AppView::new);
        for view in app_views.clone() {
            let transport = transport.clone();
            probes.spawn(work::restarting("a view of applications", move || view.clone().run(transport.clone())));
        }
        let secured = transport.clone();
        probes.spawn(work::restarting("an RPC login", move || rpc_login::watch(secured.clone())));
        Ok(Self {
            _probes: probes,
            transport,
            intent: Mutex::default(),
            readers,
            history: HistoryPool::default(),
            app_views,
            rights: CallersRights::default(),
            documents: SingleFlight::new(wait),
            applications: SingleFlight::new(wait),
            nodes: SingleFlight::new(wait),
            calls: SingleFlight::new(wait),
        })
    }

    pub fn name(&self) -> &MemberName {
        &self.transport.config.name
    }

    pub fn config(&self) -> &MemberConfig {
        &self.transport.config
    }

    /// Whom the gateway asks as, when it asks for itself.
    pub fn own_caller(&self) -> Caller {
        self.config().probe.caller()
    }

    pub fn meter(&self) -> &MemberMeter {
        &self.transport.meter
    }

    /// The longest that an answer waits for something that would only improve it.
    pub fn short_wait(&self) -> Duration {
        self.config().limits.answer_timeout / 5
    }

    /// How many reads of clients are waiting for its answer.
    pub fn waiting_reads(&self) -> usize {
        self.readers.taken()
    }

    pub fn intent(&self) -> Intent {
        *self.intent.lock()
    }

    pub fn set_intent(&self, intent: Intent) {
        *self.intent.lock() = intent;
    }

    pub fn status(&self) -> Status {
        self.transport.probe_state.borrow().status(&self.transport.config)
    }

    /// Where masters call its RMs, the likeliest first.
    pub fn scheduler_addresses(&self) -> Result<Vec<String>, Failure> {
        self.deadline(Instant::now())?;
        let addresses: Vec<_> = self.status().rms.into_iter().filter_map(|rm| rm.scheduler).collect();
        let unknown = || {
            Failure::unsent(MissingReason::NoRpc, "its scheduler address is unknown: set it in the cluster's config")
        };
        Some(addresses).filter(|addresses| !addresses.is_empty()).ok_or_else(unknown)
    }

    /// By how many seconds a secured member's clock differed from this machine's at the last login.
    pub fn clock_skew(&self) -> Option<u64> {
        self.transport.http.secured.as_ref()?.clock_skew()
    }

    /// Waits until each RM has been probed once, and asked for its settings if it answers.
    pub async fn probed(&self) {
        _ = self.transport.probe_state.subscribe().wait_for(probe_state::ProbeState::is_probed).await;
    }

    /// What the active RM speaks. If it cannot be reached, neither can any call that would need to know.
    pub async fn dialect(&self, arrived: Instant) -> Result<Dialect, Failure> {
        self.transport.choose(self.deadline(arrived)?, &[]).await?;
        Ok(self.transport.probe_state.borrow().dialect)
    }

    pub fn note_queue_paths(&self, shown: bool) {
        self.transport
            .probe_state
            .send_if_modified(|state| std::mem::replace(&mut state.dialect.shows_paths, shown) != shown);
    }

    /// Reads a document, as JSON. Equal reads share a fetch.
    pub async fn read(&self, request: &Request, arrived: Instant) -> Outcome<Bytes, Reply> {
        let fetch = |transport: Arc<Transport>, request: Request| async move { transport.get(&request).await }.boxed();
        self.share_rest(&self.documents, request, arrived, fetch).await
    }

    pub async fn applications(&self, request: &Request, arrived: Instant) -> Outcome<Records<App>, Reply> {
        self.share_rest(&self.applications, request, arrived, fetch_list).await
    }

    pub async fn nodes(&self, request: &Request, arrived: Instant) -> Outcome<Records<Node>, Reply> {
        self.share_rest(&self.nodes, request, arrived, fetch_list).await
    }

    /// Sends a request that may change something. It is never shared, and never repeated once an RM may have it.
    /// Whatever an active RM replies is returned, a server error too.
    pub async fn write(&self, request: &Request, write: &Write, arrived: Instant) -> Result<RmResponse, Failure> {
        let send = |rm| self.transport.http.send(rm, request, write);
        let (deadline, started) = (self.deadline(arrived)?, Instant::now());
        let result = self.transport.call(&request.caller, Purpose::Write, deadline, send).await;
        let reason = match &result {
            Ok(written) => written.status.is_server_error().then_some(MissingReason::Error),
            Err(failure) => Some(failure.reason),
        };
        self.meter().rest.record_failure(reason, started.elapsed());
        result
    }

    /// Makes an RPC call that changes nothing. Equal calls share a fetch.
    pub async fn rpc_read(
        &self,
        caller: &Caller,
        method: Method,
        request: Bytes,
        arrived: Instant,
    ) -> Outcome<Bytes, Exception> {
        let fetch = |transport: Arc<Transport>, (caller, method, request): (_, Method, _)| {
            async move {
                transport.rpc(Purpose::Read, transport.deadline(Instant::now()), &caller, method.into(), &request).await
            }
            .boxed()
        };
        let is_alike = matches!(method, Method::GetClusterMetrics | Method::GetClusterNodes);
        let ask = async |other: Option<&Caller>| {
            let key = (other.unwrap_or(caller).clone(), method, request.clone());
            self.share(&self.calls, &self.meter().rpc, &key, Some(caller), arrived, fetch).await
        };
        self.ask_for(caller, is_alike.then_some(Admitted::Method(method)), ask).await
    }

    /// Makes an RPC call under the rules of [`Self::write`].
    pub async fn rpc_write(
        &self,
        caller: &Caller,
        method: impl Into<RmMethod>,
        request: Bytes,
        arrived: Instant,
    ) -> Outcome<Bytes, Exception> {
        let (deadline, started) = match self.deadline(arrived) {
            Ok(deadline) => (deadline, Instant::now()),
            Err(failure) => return failure.into(),
        };
        let outcome = self.transport.rpc(Purpose::Write, deadline, caller, method.into(), &request).await;
        self.meter().rpc.record(&outcome, started.elapsed());
        outcome
    }

    async fn share_rest<T: single_flight::Value>(
        &self,
        single_flight: &Shared<Request, T, Reply>,
        request: &Request,
        arrived: Instant,
        fetch: fn(Arc<Transport>, Request) -> BoxFuture<'static, Outcome<T, Reply>>,
    ) -> Outcome<T, Reply> {
        let ask = async |other: Option<&Caller>| {
            let key = other.map(|other| request.made_as(other));
            self.share(
                single_flight,
                &self.meter().rest,
                key.as_ref().unwrap_or(request),
                reader_of(request),
                arrived,
                fetch,
            )
            .await
        };
        self.ask_for(&request.caller, request.route_alike_for_all().map(Admitted::Route), ask).await
    }

    /// What is `alike` for all callers is asked for as the view's user, so that all share a fetch. That needs an RM
    /// whose settings are known, and that has lately answered the same call of `caller`.
    async fn ask_for<'m, T, R, Call: Future<Output = Outcome<T, R>>>(
        &'m self,
        caller: &Caller,
        alike: Option<Admitted>,
        ask: impl Fn(Option<&'m Caller>) -> Call,
    ) -> Outcome<T, R> {
        let Some(call) = alike.filter(|_| caller.proof() != Proof::Gateway && self.view_rules().is_some()) else {
            return ask(None).await;
        };
        if self.rights.is_admitted(caller, call) {
            match ask(Some(&self.config().view_caller)).await {
                Outcome::Refused(_) => {}
                outcome => return outcome,
            }
        }
        let outcome = ask(None).await;
        self.rights.note(caller, call, &outcome);
        outcome
    }

    async fn share<Key: single_flight::Key, T: single_flight::Value, R: single_flight::Value>(
        &self,
        single_flight: &Shared<Key, T, R>,
        meter: &CallMeter,
        key: &Key,
        reader: Option<&Caller>,
        arrived: Instant,
        fetch: fn(Arc<Transport>, Key) -> BoxFuture<'static, Outcome<T, R>>,
    ) -> Outcome<T, R> {
        let deadline = match self.deadline(arrived) {
            Ok(deadline) => deadline,
            Err(failure) => return failure.into(),
        };
        let (started, is_own) = (Instant::now(), AtomicBool::new(false));
        let own_fetch = || {
            is_own.store(true, Relaxed);
            fetch(self.transport.clone(), key.clone())
        };
        let waiting = reader.map(|caller| self.readers.take(caller, CallKind::Read));
        if let Some(None) = waiting {
            meter.record_failure(Some(MissingReason::Busy), started.elapsed());
            return Failure::unsent(MissingReason::Busy, "the reads that wait for it fill half of limits.client_calls")
                .into();
        }
        let outcome = match single_flight.share(key, deadline, own_fetch).await {
            Ok(outcome) => outcome,
            Err(single_flight::Error::Aborted) => {
                Failure::maybe_sent(MissingReason::Error, "the fetch was cut short").into()
            }
            Err(single_flight::Error::Timeout) => self.transport.late(hadoop_common::Delivery::MaybeSent).into(),
        };
        if !is_own.into_inner() {
            meter.shared.inc();
        }
        meter.record(&outcome, started.elapsed());
        outcome
    }

    /// Every call starts here, so a disabled member is never asked.
    fn deadline(&self, arrived: Instant) -> Result<Instant, Failure> {
        match self.intent() {
            Intent::Disabled => Err(Failure::disabled()),
            _ if self.is_not_yet_up() => Err(Failure::unsent(MissingReason::NotYetUp, "it has never been seen active")),
            Intent::Active | Intent::Draining => Ok(self.transport.deadline(arrived)),
        }
    }
}

fn fetch_list<E: Element + Send + Sync + 'static>(
    transport: Arc<Transport>,
    request: Request,
) -> BoxFuture<'static, Outcome<Records<E>, Reply>> {
    let fetch = async move {
        let fetched = transport.get(&request).await;
        let size = fetched.answer().map_or(0, Bytes::len);
        work::offload_if_large(size, move || fetched.read(list::scan)).await.map(Arc::new)
    };
    // A list comes in hundreds of pieces. In a task of its own, each wakes only this and not the whole of a call.
    Box::pin(async move { work::joined(AbortOnDropHandle::new(tokio::spawn(fetch))).await })
}
