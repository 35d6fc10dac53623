//! The members as one cluster: reading from all, finding homes, and submitting exactly once.
//!
//! Each job is a small service that holds only what it needs. None knows a wire format: the front ends give them a
//! [`Protocol`](crate::protocol::Protocol), or a closure that asks one member.

mod access;
mod administer;
mod answer;
mod audit;
mod background;
mod change;
mod context;
mod fan_out;
mod groups;
mod history;
mod locate;
mod members;
mod operate;
mod place;
mod placements;
mod pool;
mod purge;
mod read;
mod sites;
mod span;
mod submit;
#[cfg(test)]
mod testing;
mod tokens;
mod why;

use std::sync::Arc;

use hadoop_common::{Caller, Exception};
use heddle_runtime::admission::memory::{self, Memory, MemoryPermit};
use heddle_runtime::admission::{CallKind, Quota, QuotaPermit};
use heddle_runtime::overload::Limit;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use self::access::Access;
pub use self::administer::on_members;
pub use self::answer::{Answer, Error, from_member};
pub use self::audit::Action;
use self::audit::Audit;
pub use self::background::Loads;
pub use self::change::HeldChange;
use self::change::Updater;
pub use self::context::{Origin, RequestContext};
pub use self::fan_out::{Answers, Outcomes, ReadKind, fan_out};
use self::groups::SystemGroups;
use self::history::History;
pub use self::history::{EndedJob, Events, HistoryGap};
use self::locate::Locator;
use self::members::Members;
pub use self::members::ReplicaStatus;
use self::operate::Operations;
pub use self::operate::{Command, Occupancy};
use self::place::Placer;
use self::placements::Placements;
pub use self::placements::{PlacementRecord, Replay};
use self::pool::Pool;
pub use self::pool::{PoolStatus, QuotaStatus};
use self::read::Reader;
pub use self::read::nodes;
pub use self::sites::{client_conf, comparison};
pub use self::span::Master;
use self::span::Spans;
use self::submit::Submitter;
use self::tokens::DelegationTokens;
pub use self::tokens::may_handle_tokens;
pub use self::why::Why;
use crate::config::Config;
pub use crate::member::{ClusterStatus, Member, MemberMetrics};
use crate::store::{self, Lease, Store};
pub use crate::store::{AuditFilter, AuditRecord, Event, JobFilter, Key, Usage, UsageKey, UsageQuery, now};

pub struct Federation {
    pub members: Members,
    pub locator: Locator,
    pub reader: Reader,
    pub placer: Placer,
    pub pool: Pool,
    pub spans: Spans,
    pub submitter: Submitter,
    pub updater: Updater,
    pub access: Access,
    pub tokens: DelegationTokens,
    pub operations: Operations,
    pub placements: Placements,
    pub history: History,
    pub audit: Audit,
    pub memory: Memory,
    /// In milliseconds since the epoch.
    pub started: i64,
    store: Store,
    client_calls: Quota,
    /// The writes under way.
    tasks: TaskTracker,
}

/// Of the gateway itself.
pub struct GatewayStatus {
    pub store_works: bool,
    pub queued_writes: usize,
    /// The config on disk is not the one in force.
    pub reload_refused: bool,
    /// The running replicas with another config.
    pub differing_replicas: usize,
}

impl Federation {
    /// Starts to watch the members. It hardly waits for them: one that is down is simply reported as down.
    pub async fn start(config: Config, store: Store) -> Result<Arc<Self>, Box<dyn std::error::Error + Send + Sync>> {
        config.check_pool_key(store.is_postgres())?;
        let (started, tasks, groups) = (store::now(), TaskTracker::new(), SystemGroups::default());
        let audit = Audit::new(store.clone(), tasks.clone());
        let locator = Locator::new(store.clone(), tasks.clone());
        let members = Members::start(config, store.clone(), locator.clone()).await?;
        let placer = Placer::new(store.clone(), locator.clone(), groups.clone());
        let access = Access::new(members.clone(), store.clone(), groups.clone(), audit.clone());
        let tokens = DelegationTokens::new(members.clone(), store.clone(), locator.clone(), audit.clone());
        let lease = Lease::new(store.clone());
        let history = History::new(store.clone(), members.clone(), access.clone(), lease.clone());
        let pool = Pool::new(members.clone(), placer.clone(), access.clone(), lease, tasks.clone());
        let federation = Arc::new(Self {
            reader: Reader::new(locator.clone(), history.clone(), pool.clone()),
            spans: Spans::new(members.clone(), placer.clone(), pool.clone()),
            submitter: Submitter::new(placer.clone(), pool.clone(), tokens.clone(), audit.clone()),
            updater: Updater::new(locator.clone(), pool.clone(), audit.clone(), tasks.clone()),
            operations: Operations::new(members.clone(), store.clone(), access.clone(), audit.clone()),
            placements: Placements::new(store.clone(), members.clone(), groups),
            client_calls: Quota::new(Limit::ClientCalls, 0).with_room_for_writes(),
            memory: members.current().memory.clone(),
            members,
            locator,
            placer,
            pool,
            history,
            access,
            tokens,
            audit,
            started,
            store,
            tasks,
        });
        federation.follow_limits();
        background::spawn(&federation);
        Ok(federation)
    }

    /// Puts all of a new config in force, or none of it. A config that did not load is recorded as refused too.
    pub async fn reload(&self, loaded: Result<Config, String>) -> Result<(), String> {
        let loaded = loaded.and_then(|config| config.check_pool_key(self.store.is_postgres()).map(|()| config));
        let result = self.members.reload(loaded).await;
        self.follow_limits();
        let recorded = result.clone().map(Answer::local).map_err(Error::<Exception>::rejected);
        _ = self.audit.record_result(&Origin::own(Caller::named("SIGHUP")), Action::Reload, "config", recorded).await;
        result
    }

    fn follow_limits(&self) {
        let limits = &self.config().limits;
        self.client_calls.resize(limits.client_calls.get() as usize);
        self.memory.limit_answers(limits.buffered_bytes());
    }

    /// Counts a client's call as under way, for as long as the result is held. `weight` is the memory that its question
    /// may take once it is decoded and put to one member.
    pub fn admit<R>(
        &self,
        caller: &Caller,
        kind: CallKind,
        weight: usize,
    ) -> Result<(QuotaPermit, MemoryPermit), Error<R>> {
        let full = || Error::unavailable("the calls under way fill limits.client_calls, or this user's share of it");
        let call = self.client_calls.take(caller, kind).ok_or_else(full)?;
        let copies = if weight > memory::SHORT { self.members.current().members.len() } else { 0 };
        Ok((call, self.memory.for_answer(caller).of(copies * weight)?))
    }

    /// Runs a write to its end even if its client hangs up, so that its outcome is recorded.
    pub async fn detach<T: Send + 'static>(&self, write: impl Future<Output = T> + Send + 'static) -> T {
        heddle_runtime::work::joined(self.tasks.spawn(write.in_current_span())).await
    }

    /// Waits for the writes under way, and closes the store.
    pub async fn finish(&self) {
        self.spans.stop();
        self.tasks.close();
        self.tasks.wait().await;
        self.history.finish().await;
        self.members.note_stop().await;
        self.store.close().await;
    }

    /// `None` while the store has been down since the start.
    pub fn store_keys(&self) -> Option<&store::Keys> {
        self.store.keys()
    }

    pub fn config(&self) -> Arc<Config> {
        self.members.config()
    }

    pub fn status(&self) -> GatewayStatus {
        GatewayStatus {
            store_works: self.store.read_outage().is_none() && self.store.write_outage().is_none(),
            queued_writes: self.store.queued_writes(),
            reload_refused: self.members.was_reload_refused(),
            differing_replicas: self.members.replicas().iter().filter(|it| !it.differs_in.is_empty()).count(),
        }
    }
}
