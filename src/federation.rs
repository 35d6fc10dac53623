//! The members as one cluster: fan out, find homes, and decide what a missing member means. Every front end calls this.

mod access;
mod answer;
mod audit;
mod background;
mod change;
mod clusters;
mod fan_out;
mod find_home;
mod groups;
mod history;
mod ids;
mod join;
mod listing;
mod load;
mod locate;
mod masters;
mod member_metrics;
mod member_set;
mod member_state;
mod operate;
mod parts;
mod placing;
mod queue_names;
mod rest;
mod revoke;
mod rpc;
mod status;
mod submit;
mod tokens;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use answer::{Answer, Error, RemoteError};
use arc_swap::{ArcSwap, ArcSwapOption};
pub use audit::{Action, Origin};
use hadoop_common::Caller;
use heddle_runtime::admission::memory::{self, MemoryPermit};
use heddle_runtime::admission::{CallKind, Quota, QuotaPermit};
use heddle_runtime::overload::Limit;
pub use history::{PlacementRecord, Replay};
pub use ids::Largest;
pub use listing::{Listing, Paging};
pub use load::Loads;
pub use masters::{LivePage, Tracking};
pub use member_metrics::MemberMetrics;
use moka::policy::EvictionPolicy;
pub use operate::{Command, Occupancy};
pub use rest::{Endpoint, Merged, RestChange, RestResult, TOKEN_HEADER};
pub use rpc::{RpcChange, RpcResult, required};
pub use status::{ClusterStatus, GatewayStatus};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use self::groups::SystemGroups;
use self::locate::Homes;
use self::member_set::MemberSet;
use crate::config::Config;
use crate::member::Member;
use crate::model::Clusters;
use crate::store::{self, Store};
pub use crate::store::{AuditFilter, AuditRecord, Key};
use crate::telemetry::in_request;

pub struct Federation {
    member_set: ArcSwap<MemberSet>,
    store: Store,
    homes: Homes,
    offers: ids::Offers,
    parts: parts::PartLocations,
    last_tree: rest::LastTree,
    listings: listing::Listings,
    load_histories: load::LoadHistories,
    /// As last read from the store.
    clusters: ArcSwap<Clusters>,
    /// Held while the clusters are read and applied.
    registered: tokio::sync::Mutex<clusters::Registered>,
    /// As last read from the store, under Kerberos.
    revocations: ArcSwapOption<store::Revocations>,
    reading_revocations: tokio::sync::Mutex<()>,
    groups: SystemGroups,
    /// Held while a job is placed.
    placing: parking_lot::Mutex<()>,
    /// Of clients.
    calls: Quota,
    /// The writes under way.
    tasks: TaskTracker,
    reload_refused: AtomicBool,
    /// In milliseconds since the epoch.
    started: i64,
}

/// The members that one client's call is about, and the moment from which its deadlines count.
pub struct Scope<'f> {
    federation: &'f Arc<Federation>,
    member_set: Arc<MemberSet>,
    /// The member that the call names, if it is about one alone.
    named: Option<Arc<Member>>,
    arrived: Instant,
    /// Whether the client accepts an answer that leaves a member out, if it said.
    partial: Option<bool>,
}

impl Federation {
    /// Starts to watch the members. It hardly waits for them: one that is down is simply reported as down.
    pub async fn start(config: Config, store: Store) -> Result<Arc<Self>, Box<dyn std::error::Error + Send + Sync>> {
        let federation = Arc::new(Self {
            member_set: ArcSwap::from_pointee(MemberSet::default().renewed(config)?),
            store,
            homes: Homes::default(),
            offers: ids::Offers::builder()
                .max_capacity(ids::OFFERS_REMEMBERED)
                .eviction_policy(EvictionPolicy::lru())
                .build(),
            parts: parts::PartLocations::default(),
            last_tree: rest::LastTree::default(),
            listings: listing::Listings::default(),
            load_histories: load::LoadHistories::default(),
            clusters: ArcSwap::default(),
            registered: tokio::sync::Mutex::default(),
            revocations: ArcSwapOption::empty(),
            reading_revocations: tokio::sync::Mutex::default(),
            groups: SystemGroups::default(),
            placing: parking_lot::Mutex::default(),
            calls: Quota::new(Limit::ClientCalls, 0).with_room_for_writes(),
            tasks: TaskTracker::new(),
            reload_refused: AtomicBool::new(false),
            started: store::now(),
        });
        federation.follow_limits();
        _ = tokio::time::timeout(member_set::FIRST_PROBES, federation.probed()).await;
        federation.locate_unaddressed().await;
        // The store logs its own errors, and reads need no store.
        _ = federation.follow_intents().await;
        background::spawn(&federation);
        Ok(federation)
    }

    fn follow_limits(&self) {
        let limits = &self.config().limits;
        self.calls.resize(limits.client_calls.get() as usize);
        memory::limit_answers(limits.buffered_bytes());
    }

    /// Counts a client's call as under way, for as long as the result is held. `weight` is the memory that its question
    /// may take once it is decoded and put to one member.
    pub fn admit<R>(
        &self,
        caller: &Caller,
        call_kind: CallKind,
        weight: usize,
    ) -> Result<(QuotaPermit<'_>, MemoryPermit), Error<R>> {
        let full = || Error::unavailable("the calls under way fill limits.client_calls, or this user's share of it");
        let quota_permit = self.calls.take(caller, call_kind).ok_or_else(full)?;
        let copies = if weight > memory::SHORT { self.member_set.load().members.len() } else { 0 };
        Ok((quota_permit, MemoryPermit::for_answer(caller).of(copies * weight)?))
    }

    /// Runs a write to its end even if its client hangs up, so that its outcome is recorded.
    pub async fn detach<T: Send + 'static>(&self, write: impl Future<Output = T> + Send + 'static) -> T {
        heddle_runtime::work::joined(self.tasks.spawn(in_request(write))).await
    }

    /// Waits for the writes under way, and closes the store.
    pub async fn finish(&self) {
        self.tasks.close();
        self.tasks.wait().await;
        self.store.close().await;
    }

    /// Fails at once while the store is known to be unreadable. It refuses writes by itself while it cannot take them.
    fn working_store(&self) -> Result<&Store, store::Error> {
        self.store.read_outage().map_or(Ok(&self.store), Err)
    }

    /// `None` while the store has been down since the start.
    pub fn store_keys(&self) -> Option<&store::Keys> {
        self.store.keys()
    }

    pub fn config(&self) -> Arc<Config> {
        self.member_set.load().config.clone()
    }

    /// Begins a call about all members.
    pub fn scope(self: &Arc<Self>) -> Scope<'_> {
        Scope {
            federation: self,
            member_set: self.member_set.load_full(),
            named: None,
            arrived: Instant::now(),
            partial: None,
        }
    }
}

impl Scope<'_> {
    /// Narrows the call to one member. The error says which there are.
    pub fn named(self, name: &str) -> Result<Self, String> {
        match self.member(name) {
            Some(member) => Ok(Self { named: Some(member.clone()), ..self }),
            None => Err(self.no_such_member(name)),
        }
    }

    pub fn accepting_partial(self, partial: Option<bool>) -> Self {
        Self { partial, ..self }
    }

    fn members(&self) -> &[Arc<Member>] {
        self.named.as_ref().map_or(&self.member_set.members, std::slice::from_ref)
    }

    fn member(&self, name: &str) -> Option<&Arc<Member>> {
        self.member_set.members.iter().find(|member| member.name().as_str() == name)
    }

    fn no_such_member(&self, name: &str) -> String {
        format!("there is no cluster {name:?}; the clusters are {}", self.names())
    }

    fn names(&self) -> String {
        self.member_set.members.iter().map(|member| member.name().as_str()).collect::<Vec<_>>().join(", ")
    }
}
