//! What every call to a member does, over either protocol: get a permit, choose an RM, and fail over.

use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Exception, Failure, MissingReason};
use hadoop_rpc::{Login, Pool, PoolLimits, ProvenServer};
use heddle_runtime::admission::memory::Memory;
use heddle_runtime::admission::{CallKind, Quota, QuotaPermit};
use heddle_runtime::overload::Limit;
use tokio::sync::{Notify, SetOnce, watch};
use tokio::time::{Instant, timeout_at};
use yarn_api::proto::{ADMIN_PROTOCOL, AdminMethod, CLIENT_PROTOCOL, Method};
use yarn_api::rest::{Reply, Request};

use super::http::Client;
use super::probe_state::{ProbeState, Rm};
use crate::config::{MemberConfig, MemberKerberos, WebAddress};
use crate::model::Outcome;
use crate::security::tls;
use crate::telemetry::MemberMeter;

/// How long a call may wait for a permit. A burst gets through, and a lasting backlog is refused.
const TIMEOUT: Duration = Duration::from_secs(1);
const ANOTHER_RM_MAY_ANSWER: &[MissingReason] =
    &[MissingReason::Unreachable, MissingReason::Timeout, MissingReason::Standby];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// May be repeated.
    Read,
    /// A read that a write waits for.
    Lookup,
    Write,
}

/// A method, on the port of an RM that serves it.
#[derive(Clone, Copy)]
pub struct RmMethod {
    protocol: &'static str,
    name: &'static str,
    address: fn(&Rm) -> &Option<String>,
    /// What the cluster's config calls that address.
    key: &'static str,
}

impl From<Method> for RmMethod {
    fn from(method: Method) -> Self {
        Self { protocol: CLIENT_PROTOCOL, name: method.name(), address: |rm| &rm.rpc, key: "rpc" }
    }
}

impl From<AdminMethod> for RmMethod {
    fn from(method: AdminMethod) -> Self {
        Self { protocol: ADMIN_PROTOCOL, name: method.name(), address: |rm| &rm.admin, key: "admin" }
    }
}

pub struct Transport {
    pub config: MemberConfig,
    pub http: Client,
    pub meter: MemberMeter,
    pub memory: Memory,
    pub probe_state: watch::Sender<ProbeState>,
    /// One for each RM, to wake its probe.
    pub probe_now: Vec<Notify>,
    /// Set when the first Kerberos login over RPC has worked or failed.
    pub login_tried: SetOnce<()>,
    pool: Pool,
    call_slots: Quota,
}

/// For the servers of a member that have the principal `server`.
pub fn pool(config: &MemberConfig, memory: &Memory, server: Option<String>) -> Pool {
    let (limits, usual) = (&config.limits, PoolLimits::default());
    let pool = Pool::new(PoolLimits {
        memory: memory.clone(),
        // Each call in flight may be another user's.
        connections: usual.connections.max(limits.calls_in_flight.get().into()),
        connect: limits.connect_within(),
        reply_bytes: limits.answer_bytes(),
        ..usual
    });
    let login = |it: MemberKerberos| Login::new(it.login.keytab, it.login.principal, server, it.rpc_protection);
    pool.logging_in(config.kerberos.clone().map(login))
}

impl Transport {
    pub fn new(config: MemberConfig, memory: Memory) -> Result<Self, tls::Error> {
        let call_slots = usize::from(config.limits.calls_in_flight.get());
        let pool = pool(&config, &memory, config.kerberos.as_ref().and_then(|it| it.rm_principal.clone()));
        Ok(Self {
            http: Client::new(&config, memory.clone())?,
            memory,
            meter: MemberMeter::new(&config.name),
            probe_state: watch::Sender::new(ProbeState::new(&config)),
            probe_now: config.resource_managers.iter().map(|_| Notify::new()).collect(),
            login_tried: SetOnce::new(),
            pool,
            call_slots: Quota::new(Limit::MemberCalls, call_slots).with_room_for_writes(),
            config,
        })
    }

    pub fn rpc_server(&self) -> Option<ProvenServer> {
        self.pool.proven_server()
    }

    pub fn web_address(&self, rm: usize) -> &WebAddress {
        &self.config.resource_managers[rm].web
    }

    pub fn deadline(&self, arrived: Instant) -> Instant {
        arrived + self.config.limits.answer_timeout
    }

    pub fn late(&self, delivery: Delivery) -> Failure {
        let detail = format!("no answer within {:?}", self.config.limits.answer_timeout);
        Failure { reason: MissingReason::Timeout, delivery, detail }
    }

    pub async fn get(&self, request: &Request) -> Outcome<Bytes, Reply> {
        let get = |rm| self.http.get(rm, request);
        let purpose = if request.serves_write { Purpose::Lookup } else { Purpose::Read };
        self.call(&request.caller, purpose, self.deadline(Instant::now()), get).await.unwrap_or_else(Outcome::Failed)
    }

    /// Asks one RM, whatever its state.
    pub async fn get_from(&self, rm: usize, request: &Request) -> Outcome<Bytes, Reply> {
        let fetched = timeout_at(self.deadline(Instant::now()), self.http.get(rm, request)).await;
        fetched.unwrap_or_else(|_| Err(self.late(Delivery::MaybeSent))).unwrap_or_else(Outcome::Failed)
    }

    pub async fn rpc(
        &self,
        purpose: Purpose,
        deadline: Instant,
        caller: &Caller,
        method: RmMethod,
        request: &Bytes,
    ) -> Outcome<Bytes, Exception> {
        let attempt = |rm| async move {
            let address = self.rpc_address(rm, method).await?;
            match self.pool.call(&address, caller, method.protocol, method.name, request.clone()).await? {
                Ok(reply) => Ok(Outcome::Answered(reply)),
                Err(exception) => match exception.simple_name() {
                    "StandbyException" => Err(Failure::unsent(MissingReason::Standby, exception)),
                    // Its call queue is full. A client with an HA config would try only once more.
                    "RetriableException" => Err(Failure::maybe_sent(MissingReason::Busy, exception)),
                    "RpcNoSuchMethodException" => {
                        Err(Failure::unsent(MissingReason::Unsupported, format_args!("it lacks {}", method.name)))
                    }
                    _ => Ok(Outcome::Refused(exception)),
                },
            }
        };
        self.call(caller, purpose, deadline, attempt).await.unwrap_or_else(Outcome::Failed)
    }

    async fn rpc_address(&self, rm: usize, RmMethod { address, key, .. }: RmMethod) -> Result<String, Failure> {
        if let Some(address) = address(&self.probe_state.borrow().rms[rm]) {
            return Ok(address.clone());
        }
        let mut probed = self.probe_state.subscribe();
        let known = probed.wait_for(|probed| address(&probed.rms[rm]).is_some() || probed.rms[rm].settings_asked).await;
        known.ok().and_then(|probed| address(&probed.rms[rm]).clone()).ok_or_else(|| {
            let cause = format_args!("its RPC address is unknown: set {key} in the cluster's config");
            Failure::unsent(MissingReason::NoRpc, cause)
        })
    }

    /// Runs `attempt` on the active RM, and on the next if that one proves not to be.
    pub async fn call<T, Attempt: Future<Output = Result<T, Failure>>>(
        &self,
        caller: &Caller,
        purpose: Purpose,
        deadline: Instant,
        attempt: impl Fn(usize) -> Attempt,
    ) -> Result<T, Failure> {
        let mut rm = self.choose(deadline, &[]).await?;
        let _slot = self.admit(caller, purpose, deadline).await?;
        let mut tried = Vec::new();
        loop {
            let result = tokio::select! {
                biased;
                result = timeout_at(deadline, attempt(rm)) => result.unwrap_or_else(|_| Err(self.late(Delivery::MaybeSent))),
                () = self.replaced(rm, &tried), if purpose != Purpose::Write && self.probe_now.len() > 1 => {
                    Err(Failure::maybe_sent(MissingReason::Standby, "another ResourceManager took over"))
                }
            };
            let failure = match result {
                Err(failure) if ANOTHER_RM_MAY_ANSWER.contains(&failure.reason) => failure,
                result => return result,
            };
            self.probe_now[rm].notify_one();
            if purpose == Purpose::Write && failure.delivery == Delivery::MaybeSent || Instant::now() >= deadline {
                return Err(failure);
            }
            tried.push(rm);
            rm = match self.choose(deadline, &tried).await {
                Ok(next) => next,
                Err(_) if self.probe_state.borrow().has_standby() => return Err(self.probe_state.borrow().outage()),
                Err(_) => return Err(failure),
            };
        }
    }

    /// The RM to call. If none is known to be active, the probes are woken and their result decides.
    pub async fn choose(&self, deadline: Instant, tried: &[usize]) -> Result<usize, Failure> {
        if let Some(rm) = self.probe_state.borrow().best(tried) {
            return Ok(rm);
        }
        let asked = Instant::now();
        self.probe_now.iter().for_each(Notify::notify_one);
        let mut probed = self.probe_state.subscribe();
        match timeout_at(
            deadline,
            probed.wait_for(|probed| probed.best(tried).is_some() || probed.is_fresh(asked, tried)),
        )
        .await
        {
            Ok(Ok(probed)) => probed.best(tried).ok_or_else(|| probed.outage()),
            _ => Err(self.late(Delivery::Unsent)),
        }
    }

    /// Ends when another RM has taken over, so that a read need not wait for a frozen one.
    async fn replaced(&self, rm: usize, tried: &[usize]) {
        _ = self.probe_state.subscribe().wait_for(|probed| probed.best(tried).is_some_and(|best| best != rm)).await;
    }

    pub async fn admit(&self, caller: &Caller, purpose: Purpose, deadline: Instant) -> Result<QuotaPermit, Failure> {
        let kind = if purpose == Purpose::Read { CallKind::Read } else { CallKind::Write };
        self.call_slots.take_by(deadline.min(Instant::now() + TIMEOUT), caller, kind).await.ok_or_else(|| {
            let limit = self.config.limits.calls_in_flight;
            let cause = format_args!("its limit of {limit} calls in flight is reached, or this user's share of it");
            Failure::unsent(MissingReason::Busy, cause)
        })
    }
}
