//! A member's Hadoop settings, as its `/conf` shows them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::{Failure, MissingReason};
use tokio::time::{Instant, timeout};
use yarn_api::Conf;
use yarn_api::rest::{Reply, Request};

use super::Member;
use super::transport::Transport;
use super::view::{State, View};
use crate::model::Outcome;
use crate::site::{self, MasterRoutes, Site};

const RETRY: Duration = Duration::from_secs(30);

/// Reads an RM's settings after each of its starts, since only then do they change. It is apart from the health checks,
/// so that a page that hangs holds none of them up.
pub async fn watch(transport: Arc<Transport>, rm: usize) {
    let (mut views, request) = (transport.view.subscribe(), Request::conf(&transport.config.probe.caller()));
    let answers = |view: &View| !matches!(view.rms[rm].state, State::Unknown | State::Unreachable(_));
    while let Ok(seen) = views.wait_for(answers).await.map(|view| view.rms[rm].start) {
        let read = read(transport.get_from(rm, &request).await);
        let pause = if read.is_ok() { Duration::MAX } else { RETRY };
        transport.view.send_modify(|view| {
            view.rms[rm].conf_asked = true;
            match read {
                Ok(mut conf) => {
                    conf.0.extend(transport.config.conf.0.clone());
                    (view.conf, view.conf_unread) = (Arc::new(conf), None);
                }
                // What was read before stays in force.
                Err(failure) => view.conf_unread = view.conf_unread.is_some().then_some(failure),
            }
        });
        _ = timeout(pause, views.wait_for(|view| view.rms[rm].start != seen)).await;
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

impl Member {
    pub fn site(&self) -> Site {
        let view = self.transport.view.borrow();
        Site {
            name: self.name().clone(),
            conf: view.conf.clone(),
            unread: view.conf_unread.as_ref().map(|failure| failure.detail.clone()),
            version: view.dialect.version(),
            masters: self.config().masters.clone(),
        }
    }

    /// Its settings, as far as they will ever be known. It is an error if the member has yet to answer.
    pub async fn settled_site(&self) -> Result<Site, Failure> {
        _ = timeout(self.short_wait(), self.probed()).await;
        self.deadline(Instant::now())?;
        let unread = self.transport.view.borrow().conf_unread.clone();
        let may_pass = |it: &Failure| matches!(it.reason, MissingReason::Unreachable | MissingReason::Timeout);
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
