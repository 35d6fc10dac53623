//! The health check of one RM. It runs at an interval, and at once when a call needs to know.

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Failure, MissingReason};
use heddle_runtime::net;
use tokio::time::{Instant, timeout, timeout_at};
use yarn_api::Version;
use yarn_api::rest::{Request, Shape, Unreadable};

use super::dialect::Scheduler;
use super::probe_state::{ProbeState, State};
use super::transport::Transport;
use super::web::{self, WebSettings};
use crate::model::Outcome;

/// An application outlives few restarts of its RM. Past these, finding its home only takes one more step.
const TIMESTAMPS_KEPT: usize = 16;

pub async fn watch(transport: Arc<Transport>, rm: usize) {
    let probe = Probe { caller: transport.config.probe.caller(), transport, rm };
    // The start of the RM whose settings were read. They may change with each.
    let mut settings_of = None;
    let mut answers = false;
    loop {
        let started = Instant::now();
        if !answers {
            // A slow name server would use up the time to connect. Later lookups can fall back on this one.
            _ = net::look_up(probe.transport.web_address(rm).host()).await;
        }
        let (state, info) = probe.ask_state().await;
        let start = info.as_ref().map(|info| info.timestamp);
        let state = probe.check_do_as(state, start.flatten()).await;
        answers = !matches!(state, State::Unreachable(_));
        probe.transport.probe_state.send_modify(|probed| probe.record(probed, state, info, started));
        if answers && settings_of != Some(start) {
            settings_of = probe.read_settings().await.is_ok().then_some(start);
            probe.transport.probe_state.send_modify(|probed| probed.rms[rm].settings_asked = true);
        }
        _ = timeout(probe.transport.config.probe.interval, probe.transport.probe_now[rm].notified()).await;
    }
}

struct Probe {
    transport: Arc<Transport>,
    rm: usize,
    caller: Caller,
}

struct Info {
    document: Bytes,
    active: bool,
    timestamp: Option<i64>,
    version: Option<Version>,
}

impl Info {
    fn read(document: Bytes) -> Result<Self, Unreadable> {
        let info = Shape::INFO.open(&document)?;
        Ok(Self {
            active: matches!(info.get("haState").text(), "ACTIVE" | ""),
            timestamp: info.get("id").as_i64(),
            version: ["resourceManagerVersion", "hadoopVersion"]
                .iter()
                .find_map(|key| Version::parse(info.get(key).text())),
            document: document.clone(),
        })
    }
}

impl Probe {
    async fn ask_state(&self) -> (State, Option<Info>) {
        let state =
            match self.transport.get_from(self.rm, &Request::api(&self.caller, &["info"])).await.read(Info::read) {
                Outcome::Answered(info) if info.active => return (State::Active { since: Instant::now() }, Some(info)),
                Outcome::Answered(info) => return (State::Standby, Some(info)),
                Outcome::Refused(reply) | Outcome::NotHere(reply) => {
                    State::Faulty(format!("it refuses the health check with {}", reply.status))
                }
                Outcome::Failed(failure) => match failure.reason {
                    MissingReason::Unreachable | MissingReason::Timeout => State::Unreachable(failure),
                    MissingReason::Standby => State::Standby,
                    _ => State::Faulty(failure.detail),
                },
            };
        (state, None)
    }

    /// A secured RM counts as active only if it honours `doAs`. It must show that again after each start.
    async fn check_do_as(&self, state: State, start: Option<i64>) -> State {
        let (http, rm) = (&self.transport.http, self.rm);
        let Some(secured) = &http.secured else { return state };
        secured.note_start(rm, start.filter(|_| matches!(state, State::Active { .. })));
        let State::Active { .. } = state else { return state };
        match timeout_at(self.transport.deadline(Instant::now()), secured.prove_do_as(http, rm)).await {
            Ok(Ok(())) => state,
            Ok(Err(failure)) => State::Faulty(failure.detail),
            Err(_) => State::Faulty(self.transport.late(Delivery::Unsent).detail),
        }
    }

    fn record(&self, probed: &mut ProbeState, state: State, info: Option<Info>, started: Instant) {
        let rm = &mut probed.rms[self.rm];
        rm.probed = Some(started);
        rm.start = info.as_ref().and_then(|info| info.timestamp);
        let changed = std::mem::discriminant(&rm.state) != std::mem::discriminant(&state);
        if changed {
            self.log(&state);
        }
        let takes_over = changed && matches!(state, State::Active { .. });
        if takes_over && probed.leader.replace(self.rm).is_some_and(|last| last != self.rm) {
            self.transport.meter.failovers.inc();
        }
        let info = info.filter(|info| info.active);
        let restarted =
            info.as_ref().and_then(|info| info.timestamp).filter(|start| !probed.timestamps.contains(start));
        if changed || restarted.is_some() || info.is_none() {
            rm.state = state;
        }
        if let Some(timestamp) = restarted {
            probed.timestamps.push_front(timestamp);
            probed.timestamps.truncate(TIMESTAMPS_KEPT);
        }
        if let Some(info) = info {
            probed.dialect.version = info.version;
            probed.info = Some(info.document);
        }
    }

    fn log(&self, state: &State) {
        let (cluster, rm) = (self.transport.config.name.as_str(), self.transport.web_address(self.rm).as_str());
        match state {
            State::Active { .. } => tracing::info!(cluster, rm, "ResourceManager is active"),
            State::Unknown | State::Standby => tracing::info!(cluster, rm, "ResourceManager is standby"),
            State::Faulty(cause) | State::Unreachable(Failure { detail: cause, .. }) => {
                tracing::warn!(cluster, rm, ?cause, "ResourceManager is down");
            }
        }
    }

    /// Learns the scheduler's kind, the web server's settings, and the addresses that the config lacks.
    async fn read_settings(&self) -> Result<(), Failure> {
        let configured = &self.transport.config.resource_managers[self.rm];
        let suffix = self.setting("ha.id").await?.map(|id| format!(".{id}")).unwrap_or_default();
        let own_address = async |key: &str| match self.setting(&format!("{key}{suffix}")).await? {
            None if !suffix.is_empty() => self.setting(key).await,
            own => Ok(own),
        };
        let address = async |configured: &Option<String>, key: &str| -> Result<_, Failure> {
            if configured.is_some() {
                return Ok(configured.clone());
            }
            let own = own_address(key).await?;
            // Only the port counts: the RM's own name for its host may be one that nobody else can dial.
            let port = own.and_then(|address| address.rsplit_once(':')?.1.parse::<u16>().ok());
            Ok(port.map(|port| format!("{}:{port}", self.transport.web_address(self.rm).host())))
        };
        let (rpc, scheduler, admin, class, own_rpc) = tokio::try_join!(
            address(&configured.rpc, "address"),
            address(&configured.scheduler, "scheduler.address"),
            address(&configured.admin, "admin.address"),
            self.setting("scheduler.class"),
            async { if self.transport.config.kerberos.is_some() { own_address("address").await } else { Ok(None) } },
        )?;
        let web = self.web_settings(class.is_some()).await?;
        self.transport.http.settings(self.rm).store(Arc::new(web));
        self.transport.probe_state.send_modify(|probed| {
            (probed.rms[self.rm].rpc, probed.rms[self.rm].scheduler) = (rpc, scheduler);
            probed.rms[self.rm].admin = admin;
            probed.rms[self.rm].own_rpc = own_rpc.filter(|address| !address.starts_with("0.0.0.0:"));
            let kind = class
                .map(|class| if class.ends_with("CapacityScheduler") { Scheduler::Capacity } else { Scheduler::Other });
            probed.dialect.scheduler = kind.or(probed.dialect.scheduler);
        });
        Ok(())
    }

    async fn web_settings(&self, conf_is_open: bool) -> Result<WebSettings, Failure> {
        let (header, address, policy) = tokio::try_join!(
            self.conf(web::CSRF_HEADER_KEY),
            self.conf("yarn.web-proxy.address"),
            self.conf("yarn.http.policy"),
        )?;
        let rm = self.transport.web_address(self.rm);
        let proxy = match address {
            Some(address) => web::separate_proxy(rm, &address, policy.as_deref()),
            None => conf_is_open.then(|| rm.to_string()),
        };
        Ok(WebSettings { csrf_header: web::csrf_header(header), proxy })
    }

    async fn setting(&self, key: &str) -> Result<Option<String>, Failure> {
        self.conf(&format!("yarn.resourcemanager.{key}")).await
    }

    async fn conf(&self, key: &str) -> Result<Option<String>, Failure> {
        web::setting(self.transport.get_from(self.rm, &Request::setting(&self.caller, key)).await)
    }
}
