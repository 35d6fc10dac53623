//! A member's Hadoop settings, as its `/conf` shows them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Failure, MissingReason};
use tokio::time::{Instant, timeout};
use yarn_api::rest::{Reply, Request};
use yarn_api::{Conf, Version};

use super::probe_state::{ProbeState, State};
use super::transport::Transport;
use super::{Member, ViewProblem};
use crate::model::{Outcome, ViewRules};
use crate::site::{self, MasterRoutes, Site};

const RETRY: Duration = Duration::from_secs(30);
/// So many health checks lie between two reads while an RM keeps its role.
const CHECKS_BETWEEN_READS: u32 = 150;

/// Reads an RM's settings after each start and change of role, and then now and again. An RM adds `hdfs-site.xml` and
/// `mapred-site.xml` only when it first uses their classes, so one that is not yet active shows too little. This is
/// apart from the health checks, so that a page that hangs holds none of them up.
pub async fn watch(transport: Arc<Transport>, rm: usize) {
    let (mut changes, request) = (transport.probe_state.subscribe(), Request::conf(&transport.config.probe.caller()));
    let answers = |probed: &ProbeState| !matches!(probed.rms[rm].state, State::Unknown | State::Unreachable(_));
    let role_in = |probed: &ProbeState| (probed.rms[rm].start, matches!(probed.rms[rm].state, State::Standby));
    let interval = transport.config.probe.interval.saturating_mul(CHECKS_BETWEEN_READS);
    let mut read_in = None;
    while let Ok(role @ (start, is_standby)) = changes.wait_for(answers).await.map(|probed| role_in(&probed)) {
        let read = read(transport.get_from(rm, &request).await);
        let pause = if read.is_ok() { interval } else { RETRY };
        transport.probe_state.send_modify(|probed| {
            probed.rms[rm].conf_asked = true;
            // A later page may show an edited file, which is not in force before the RM starts again.
            if read_in != Some(role) {
                let rules = view_rules(read.as_ref(), probed.dialect.version());
                (probed.rms[rm].view_rules, probed.rms[rm].view_rules_start) = (Some(rules), start);
                read_in = read.is_ok().then_some(role);
            }
            match read {
                Ok(_) if is_standby && probed.conf_unread.is_none() => {}
                Ok(mut conf) => {
                    conf.0.extend(transport.config.conf.0.clone());
                    (probed.conf, probed.conf_unread) = (Arc::new(conf), None);
                }
                // What was read before stays in force.
                Err(failure) => probed.conf_unread = probed.conf_unread.is_some().then_some(failure),
            }
        });
        _ = timeout(pause, changes.wait_for(|probed| role_in(probed) != role)).await;
    }
}

fn read(document: Outcome<Bytes, Reply>) -> Result<Conf, Failure> {
    match document.read(|document| Conf::read(&document)) {
        Outcome::Answered(conf) => Ok(conf),
        Outcome::Failed(failure) => Err(failure),
        Outcome::Refused(reply) | Outcome::NotHere(reply) => {
            Err(Failure::unsent(MissingReason::Denied, format_args!("it answered {}", reply.status)))
        }
    }
}

fn view_rules(read: Result<&Conf, &Failure>, version: Version) -> Result<Arc<ViewRules>, ViewProblem> {
    match read {
        Ok(conf) => ViewRules::of(conf, version).map(Arc::new).map_err(ViewProblem::Unshared),
        Err(failure) if may_pass(failure) => Err(ViewProblem::Failed(failure.clone())),
        Err(failure) => Err(ViewProblem::Unshared(format!("its /conf cannot be read ({})", failure.reason))),
    }
}

fn may_pass(failure: &Failure) -> bool {
    matches!(failure.reason, MissingReason::Unreachable | MissingReason::Timeout)
}

impl Member {
    pub fn site(&self) -> Site {
        let probed = self.transport.probe_state.borrow();
        Site {
            name: self.name().clone(),
            conf: probed.conf.clone(),
            unread: probed.conf_unread.as_ref().map(|failure| failure.detail.clone()),
            version: probed.dialect.version(),
            masters: self.config().masters.clone(),
        }
    }

    /// Its settings, as far as they will ever be known. It is an error if the member has yet to answer.
    pub async fn settled_site(&self) -> Result<Site, Failure> {
        _ = timeout(self.short_wait(), self.probed()).await;
        self.deadline(Instant::now())?;
        let unread = self.transport.probe_state.borrow().conf_unread.clone();
        unread.filter(may_pass).map_or_else(|| Ok(self.site()), Err)
    }

    /// The variables to add to the master of a job of this `kind`.
    pub async fn master_environment(&self, kind: &str, routes: MasterRoutes) -> Vec<(String, String)> {
        if kind == site::MAPREDUCE {
            _ = self.settled_site().await;
        }
        let site = self.site();
        let separate_proxy = site.conf.get("yarn.web-proxy.address").and_then(|_| self.web_proxy()?.parse().ok());
        let addresses =
            |rm: super::RmStatus| (rm.scheduler, separate_proxy.as_ref().unwrap_or(&rm.web).host_and_port());
        let mut variables = site::home_variables(&Vec::from_iter(self.status().rms.into_iter().map(addresses)), routes);
        variables.extend(site.master_environment(kind));
        variables
    }
}
