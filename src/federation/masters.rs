//! Application masters: where their scheduler is, and where their web pages are.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use hadoop_common::{Caller, Exception, Failure, MissingReason};
use tokio::time::timeout_at;
use url::Url;
use yarn_api::ApplicationId;
use yarn_api::proto::yarn::{
    AppState, ApplicationReportProto, ContainerReportProto, GetClusterNodesRequestProto, NodeReportProto, NodeState,
};
use yarn_api::proto::{self, Message, Method};

use super::answer::from_member;
use super::{Error, Scope};
use crate::model::{Intent, Outcome};

/// What an application's report says of its web pages.
pub enum Tracking {
    /// It has none, or none that the gateway can fetch.
    None,
    /// Its view ACL keeps the caller out.
    Hidden,
    /// It has ended, and left this link.
    Ended(Url),
    Live(Box<LivePage>),
}

pub struct LivePage {
    pub url: Url,
    id: ApplicationId,
    /// One who may view the application.
    viewer: Caller,
    report: ApplicationReportProto,
}

impl Scope<'_> {
    /// The scheduler addresses of the RMs of an application's home, the likeliest first.
    pub async fn scheduler_addresses(&self, id: ApplicationId) -> Result<Vec<String>, Error<Exception>> {
        // A master's token names no user. Anyone may learn that an application exists.
        let (home, _) =
            self.locate(id, |member| async move { self.read_role(member, &member.own_caller(), id).await }).await?;
        let addresses: Vec<_> = home.status().rms.into_iter().filter_map(|rm| rm.scheduler).collect();
        let outcome = match (home.intent(), addresses.is_empty()) {
            (Intent::Disabled, _) => Failure::disabled().into(),
            (_, true) => Failure::unsent(
                MissingReason::NoRpc,
                "its scheduler address is unknown: set it in the cluster's config",
            )
            .into(),
            _ => Outcome::Answered(addresses),
        };
        Ok(from_member(home.name(), outcome)?.value)
    }

    pub async fn tracking(&self, caller: &Caller, id: ApplicationId) -> Result<Tracking, Error<Exception>> {
        let mut report = self.decoded_report(caller, id).await?;
        let viewer = if caller.is_authenticated() { caller.clone() } else { Caller::named(report.user()) };
        // An RM tells the address and the diagnostics only to those who may view the application. Its own proxy serves
        // the pages to anyone all the same, and without Kerberos so does the gateway.
        if report.original_tracking_url() == "N/A" && report.user() != caller.user() {
            if !caller.is_authenticated() {
                report = self.decoded_report(&viewer, id).await?;
            } else if report.diagnostics() == "N/A" {
                return Ok(Tracking::Hidden);
            }
        }
        Ok(match tracking_url(report.original_tracking_url()) {
            Some(url) if report.yarn_application_state().has_ended() => Tracking::Ended(url),
            // A master's certificate is signed by its RM's own authority, which only that RM trusts.
            Some(url) if url.scheme() == "http" && report.yarn_application_state() == AppState::Running => {
                Tracking::Live(Box::new(LivePage { url, id, viewer, report }))
            }
            _ => Tracking::None,
        })
    }

    /// The address to fetch a page from, unless it is neither a node of the home nor in a listed network.
    ///
    /// A job chooses its own URL. Without this check it could read whatever the gateway can reach.
    pub async fn page_address(&self, page: &LivePage) -> Result<Option<SocketAddr>, Error<Exception>> {
        let host = page.url.host_str().unwrap_or_default();
        let addresses = self.resolve(host).await;
        let first_where = |allowed: &dyn Fn(&IpAddr) -> bool| {
            let port = page.url.port_or_known_default()?;
            addresses.iter().copied().find(allowed).map(|ip| SocketAddr::new(ip, port))
        };
        let networks = &self.member_set.config.masters.page_networks;
        if let Some(address) = first_where(&|ip| networks.iter().any(|network| network.contains(ip))) {
            return Ok(Some(address));
        }
        // The master may call its node by another name than the RM does.
        if let Some(attempt) = &page.report.current_application_attempt_id {
            let containers: Vec<ContainerReportProto> =
                self.listed(page, Method::GetContainers, &proto::one(attempt)).await?;
            let master = containers.into_iter().min_by_key(|container| container.container_id.map(|id| id.id));
            if let Some(node) = master.and_then(|master| master.node_id) {
                let own = self.resolve(&node.host).await;
                if let Some(address) = first_where(&|ip| own.contains(ip)) {
                    return Ok(Some(address));
                }
            }
        }
        let states = [NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning].map(i32::from).into();
        let nodes: Vec<NodeReportProto> = self
            .listed(page, Method::GetClusterNodes, &proto::encode(&GetClusterNodesRequestProto { node_states: states }))
            .await?;
        let hosts: HashSet<_> =
            nodes.into_iter().filter_map(|node| Some(node.node_id?.host.to_ascii_lowercase())).collect();
        Ok(first_where(&|ip| hosts.contains(host) || hosts.contains(&ip.to_string())))
    }

    async fn decoded_report(
        &self,
        caller: &Caller,
        id: ApplicationId,
    ) -> Result<ApplicationReportProto, Error<Exception>> {
        let reply = self.application_report(caller, id).await?.value;
        Ok(proto::decode(&proto::item(&reply)?.unwrap_or_default())?)
    }

    async fn listed<M: Message + Default>(
        &self,
        page: &LivePage,
        method: Method,
        request: &Bytes,
    ) -> Result<Vec<M>, Error<Exception>> {
        let reply = self.ask_home(&page.viewer, page.id, method, request).await?.value;
        Ok(proto::items(&reply)?.iter().map(proto::decode).collect::<Result<_, _>>()?)
    }

    /// IPv4 comes first, as it does for Hadoop.
    async fn resolve(&self, host: &str) -> Vec<IpAddr> {
        let lookup = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0));
        let found = timeout_at(self.arrived + self.member_set.config.limits.answer_timeout, lookup).await;
        let mut addresses: Vec<_> =
            found.into_iter().flatten().flatten().map(|address| address.ip().to_canonical()).collect();
        addresses.sort_by_key(IpAddr::is_ipv6);
        addresses
    }
}

/// A master may leave the scheme out.
fn tracking_url(text: &str) -> Option<Url> {
    let text = Some(text.trim()).filter(|text| !["", "N/A"].contains(text))?;
    let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") }).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}
