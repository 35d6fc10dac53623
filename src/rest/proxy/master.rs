//! Where an application master's web pages are.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use hadoop_common::Caller;
use tokio::time::timeout_at;
use url::Url;
use yarn_api::ApplicationId;
use yarn_api::proto::yarn::{
    AppState, ApplicationReportProto, ContainerReportProto, GetClusterNodesRequestProto, NodeReportProto, NodeState,
};
use yarn_api::proto::{self, Message, Method};

use crate::federation::{Error, Federation, RequestContext};
use crate::protocol::rpc::Rpc;

/// What an application's report says of its web pages.
pub enum Tracking<'a> {
    /// It has none, or none that the gateway can fetch.
    None,
    /// Its view ACL keeps the caller out.
    Hidden,
    /// It has ended, and left this link.
    Ended(Url),
    Live(Box<LivePage<'a>>),
}

pub struct LivePage<'a> {
    federation: &'a Federation,
    context: &'a RequestContext,
    pub url: Url,
    pub id: ApplicationId,
    /// One who may view the application.
    viewer: Caller,
    report: ApplicationReportProto,
}

pub async fn tracking<'a>(
    federation: &'a Federation,
    context: &'a RequestContext,
    id: ApplicationId,
) -> Result<Tracking<'a>, Error> {
    let caller = context.caller();
    let mut report = read_report(federation, context, caller, id).await?;
    let viewer = if caller.is_authenticated() { caller.clone() } else { Caller::named(report.user()) };
    // An RM tells the address and the diagnostics only to those who may view the application. Its own proxy serves
    // the pages to anyone all the same, and without Kerberos so does the gateway.
    if report.original_tracking_url() == "N/A" && report.user() != caller.user() {
        if !caller.is_authenticated() {
            report = read_report(federation, context, &viewer, id).await?;
        } else if report.diagnostics() == "N/A" {
            return Ok(Tracking::Hidden);
        }
    }
    Ok(match tracking_url(report.original_tracking_url()) {
        Some(url) if report.yarn_application_state().has_ended() => Tracking::Ended(url),
        // A master's certificate is signed by its RM's own authority, which only that RM trusts.
        Some(url) if url.scheme() == "http" && report.yarn_application_state() == AppState::Running => {
            Tracking::Live(Box::new(LivePage { federation, context, url, id, viewer, report }))
        }
        _ => Tracking::None,
    })
}

/// The address to fetch a page from, unless it is neither a node of the home nor in a listed network.
///
/// A job chooses its own URL. Without this check it could read whatever the gateway can reach.
pub async fn address(page @ LivePage { context, .. }: &LivePage<'_>) -> Result<Option<SocketAddr>, Error> {
    let host = page.url.host_str().unwrap_or_default();
    let addresses = resolve(context, host).await;
    let first_where = |allowed: &dyn Fn(&IpAddr) -> bool| {
        let port = page.url.port_or_known_default()?;
        addresses.iter().copied().find(allowed).map(|ip| SocketAddr::new(ip, port))
    };
    let networks = &context.config().masters.page_networks;
    if let Some(address) = first_where(&|ip| networks.iter().any(|network| network.contains(ip))) {
        return Ok(Some(address));
    }
    // The master may call its node by another name than the RM does.
    if let Some(attempt) = &page.report.current_application_attempt_id {
        let containers: Vec<ContainerReportProto> = list(page, Method::GetContainers, proto::one(attempt)).await?;
        let master = containers.into_iter().min_by_key(|container| container.container_id.map(|id| id.id));
        if let Some(node) = master.and_then(|master| master.node_id) {
            let own = resolve(context, &node.host).await;
            if let Some(address) = first_where(&|ip| own.contains(ip)) {
                return Ok(Some(address));
            }
        }
    }
    let states = [NodeState::Running, NodeState::Unhealthy, NodeState::Decommissioning].map(i32::from).into();
    let request = proto::encode(&GetClusterNodesRequestProto { node_states: states });
    let nodes: Vec<NodeReportProto> = list(page, Method::GetClusterNodes, request).await?;
    let hosts: HashSet<_> =
        nodes.into_iter().filter_map(|node| Some(node.node_id?.host.to_ascii_lowercase())).collect();
    Ok(first_where(&|ip| hosts.contains(host) || hosts.contains(&ip.to_string())))
}

async fn read_report(
    federation: &Federation,
    context: &RequestContext,
    caller: &Caller,
    id: ApplicationId,
) -> Result<ApplicationReportProto, Error> {
    let call = Rpc::new(caller, Method::GetApplicationReport, Bytes::new());
    let report = federation.reader.application(context, &call, id).await?.value;
    Ok(proto::decode(&report.raw())?)
}

/// What the home lists in answer to a call of the page's viewer.
async fn list<M: Message + Default>(page: &LivePage<'_>, method: Method, request: Bytes) -> Result<Vec<M>, Error> {
    let (call, context) = (Rpc::new(&page.viewer, method, request), page.context);
    let reply =
        page.federation.reader.ask_home(context, &call, page.id, |home| call.read(home, context.arrived)).await?;
    Ok(proto::items(&reply.value)?.iter().map(proto::decode).collect::<Result<_, _>>()?)
}

/// IPv4 comes first, as it does for Hadoop.
async fn resolve(context: &RequestContext, host: &str) -> Vec<IpAddr> {
    let lookup = tokio::net::lookup_host((host.trim_matches(['[', ']']), 0));
    let found = timeout_at(context.arrived + context.config().limits.answer_timeout, lookup).await;
    let mut addresses: Vec<_> =
        found.into_iter().flatten().flatten().map(|address| address.ip().to_canonical()).collect();
    addresses.sort_by_key(IpAddr::is_ipv6);
    addresses
}

/// A master may leave the scheme out.
fn tracking_url(text: &str) -> Option<Url> {
    let text = Some(text.trim()).filter(|text| !["", "N/A"].contains(text))?;
    let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") }).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}
