//! What the probes last saw of a member's RMs, and what follows from it.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Failure, MissingReason};
use tokio::time::Instant;
use yarn_api::Conf;

use super::{Dialect, ViewProblem};
use crate::config::{MemberConfig, WebAddress};
use crate::model::{Cluster, Health, Timestamps, ViewRules};

#[derive(Default)]
pub struct ProbeState {
    /// In the order of the config.
    pub rms: Vec<Rm>,
    pub dialect: Dialect,
    /// The RM that last became active.
    pub leader: Option<usize>,
    /// The last `info` document of an active RM.
    pub info: Option<Bytes>,
    /// The timestamps under which its RMs have issued ids, newest first.
    pub timestamps: VecDeque<i64>,
    /// Those of other ids that it was found to have, with no record.
    pub found: Timestamps,
    /// As last read from the store.
    pub cluster: Option<Arc<Cluster>>,
    /// Its `/conf`, with what the gateway's config says in its place.
    pub conf: Arc<Conf>,
    /// Why no RM's `/conf` has been read.
    pub conf_unread: Option<Failure>,
}

#[derive(Clone, Default)]
pub struct Rm {
    pub state: State,
    /// When the probe that found `state` began.
    pub probed: Option<Instant>,
    /// The timestamp that it showed then. It is new after each start and failover.
    pub start: Option<i64>,
    pub rpc: Option<String>,
    pub scheduler: Option<String>,
    pub admin: Option<String>,
    /// A secured RM's RPC address, as its own config has it.
    pub own_rpc: Option<String>,
    /// Whether it has been asked for the addresses that the config lacks.
    pub settings_asked: bool,
    /// The same for the whole of its `/conf`.
    pub conf_asked: bool,
    /// From its `/conf`.
    pub view_rules: Option<Result<Arc<ViewRules>, ViewProblem>>,
    /// The `start` that they were read for.
    pub view_rules_start: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub enum State {
    #[default]
    Unknown,
    Active {
        since: Instant,
    },
    Standby,
    /// It answers, but not as it should. Calls are still tried: only a failure of transport opens the breaker.
    Faulty(String),
    /// The breaker is open: calls fail at once, until a probe gets through.
    Unreachable(Failure),
}

/// A member as an operator sees it.
#[derive(Clone, Debug)]
pub struct Status {
    pub health: Health,
    pub info: Option<Bytes>,
    /// The RM to call comes first.
    pub rms: Vec<RmStatus>,
}

#[derive(Clone, Debug)]
pub struct RmStatus {
    pub web: WebAddress,
    pub rpc: Option<String>,
    pub scheduler: Option<String>,
    pub health: Health,
    pub error: Option<String>,
}

impl ProbeState {
    pub fn new(config: &MemberConfig) -> Self {
        let rms = config.resource_managers.iter().map(|rm| Rm {
            rpc: rm.rpc.clone(),
            scheduler: rm.scheduler.clone(),
            admin: rm.admin.clone(),
            ..Rm::default()
        });
        Self {
            rms: rms.collect(),
            conf: Arc::new(config.conf.clone()),
            conf_unread: Some(Failure::unsent(MissingReason::Unreachable, "it has not answered yet")),
            ..Self::default()
        }
    }

    /// The RM to call next. Of two that seem active, the one that became so later has replaced the other.
    pub fn best(&self, tried: &[usize]) -> Option<usize> {
        let untried = self.rms.iter().enumerate().filter(|(index, _)| !tried.contains(index));
        let callable = untried.filter_map(|(index, rm)| match rm.state {
            State::Active { since } => Some((Some(since), Reverse(index))),
            State::Faulty(_) => Some((None, Reverse(index))),
            State::Unknown | State::Standby | State::Unreachable(_) => None,
        });
        callable.max().map(|(_, Reverse(index))| index)
    }

    /// Whether nothing more is worth waiting for: each untried RM was probed after `moment`, or is known to hang.
    pub fn is_fresh(&self, moment: Instant, tried: &[usize]) -> bool {
        self.rms.iter().enumerate().all(|(index, rm)| {
            let hangs = matches!(&rm.state, State::Unreachable(failure) if failure.reason == MissingReason::Timeout);
            tried.contains(&index) || hangs || rm.probed >= Some(moment)
        })
    }

    pub fn active_start(&self) -> Option<i64> {
        self.rms[self.best(&[])?].start
    }

    /// Those of an earlier start, or of another RM, may be laxer than the active one's.
    pub fn view_rules(&self) -> Result<Arc<ViewRules>, ViewProblem> {
        let rm = &self.rms[self.best(&[]).ok_or_else(|| ViewProblem::Failed(self.outage()))?];
        match (&rm.state, &rm.view_rules) {
            (State::Faulty(cause), _) => Err(ViewProblem::Failed(Failure::unsent(MissingReason::Error, cause))),
            (_, Some(rules)) if rm.view_rules_start == rm.start => rules.clone(),
            _ => Err(ViewProblem::Failed(Failure::unsent(MissingReason::Busy, "its settings are being read"))),
        }
    }

    pub fn is_probed(&self) -> bool {
        self.rms.iter().all(|rm| (rm.settings_asked && rm.conf_asked) || matches!(rm.state, State::Unreachable(_)))
    }

    pub fn has_standby(&self) -> bool {
        self.rms.iter().any(|rm| matches!(rm.state, State::Standby))
    }

    /// Why no RM can be called.
    pub fn outage(&self) -> Failure {
        let unreachable = self.rms.iter().find_map(|rm| match &rm.state {
            State::Unreachable(failure) if !self.has_standby() => {
                Some(Failure::unsent(failure.reason, &failure.detail))
            }
            _ => None,
        });
        unreachable.unwrap_or_else(|| Failure::unsent(MissingReason::Standby, "none of its ResourceManagers is active"))
    }

    pub fn status(&self, config: &MemberConfig) -> Status {
        let statuses = self.rms.iter().zip(&config.resource_managers).map(|(rm, configured)| {
            let (health, error) = match &rm.state {
                State::Unknown => (Health::Unknown, None),
                State::Active { .. } => (Health::Up, None),
                State::Standby => (Health::Standby, None),
                State::Faulty(problem) => (Health::Down, Some(problem.clone())),
                State::Unreachable(failure) => (Health::Down, Some(failure.detail.clone())),
            };
            RmStatus {
                web: configured.web.clone(),
                rpc: rm.rpc.clone(),
                scheduler: rm.scheduler.clone(),
                health,
                error,
            }
        });
        let mut rms: Vec<_> = statuses.collect();
        if let Some(best) = self.best(&[]) {
            rms[..=best].rotate_right(1);
        }
        let best_first = [Health::Up, Health::Unknown, Health::Standby];
        let health = best_first.into_iter().find(|health| rms.iter().any(|rm| rm.health == *health));
        Status { health: health.unwrap_or(Health::Down), info: self.info.clone(), rms }
    }
}
