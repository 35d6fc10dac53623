//! The routes of nodes.

use yarn_api::NodeState;
use yarn_api::rest::{Reply, list};

use super::call::{Call, Id, WriteCall};
use super::documents::{self, MergedRoute};
use super::{RestResult, cluster};
use crate::federation::{Error, from_member, nodes};
use crate::protocol::rest::{Endpoint, Rest};

pub const NAME_A_CLUSTER: &str = "put /clusters/NAME before the path to name one";

pub async fn list(Call { context, rest, .. }: Call) -> RestResult {
    // The members refuse a state that is unknown, in their own words.
    let states = rest.0.query.get("states").filter(|_| context.members().len() > 1);
    let states: Option<Vec<_>> = states.and_then(|states| states.split(',').map(NodeState::from_name).collect());
    let rest = if states.is_some() { Rest(rest.0.without_parameter("states")) } else { rest };
    let merged = nodes::list(&context, &rest, states.unwrap_or_default()).await?;
    Ok(merged.map(|merged| Reply::ok(list::write(merged.records()))))
}

pub async fn read(Call { context, rest, .. }: Call, Id(id): Id) -> RestResult {
    let found = nodes::locate(&context, |member| rest.node(member, &id, context.arrived)).await?;
    Ok(found.map(|(_, node)| Reply::ok(list::write_one(&node))))
}

pub async fn labels(call: Call, Id(id): Id) -> RestResult {
    let Call { context, rest, .. } = &call;
    let home = match nodes::locate(context, |member| rest.node(member, &id, context.arrived)).await {
        // A host may have labels before any node has registered from it.
        Err(Error::Refused(_)) => return documents::read(call, MergedRoute::LABELS).await,
        found => found?.value.0,
    };
    from_member(home.name(), rest.read(home, MergedRoute::LABELS.endpoint, context.arrived).await)
}

/// Switches on the tracing of one node's allocations, or of one cluster's.
pub async fn activities(call: Call, endpoint: Endpoint) -> RestResult {
    let Call { context, rest, .. } = &call;
    let Some(id) = rest.0.query.get("nodeId").filter(|id| id.contains(':') && context.members().len() > 1) else {
        return cluster::send_get(call, endpoint).await;
    };
    let (home, _) = nodes::locate(context, |member| rest.node(member, id, context.arrived)).await?.value;
    from_member(home.name(), rest.send_once(home, endpoint, context.arrived).await)
}

pub async fn change(
    Id(id): Id,
    WriteCall { federation, context, write, .. }: WriteCall,
    endpoint: Endpoint,
) -> RestResult {
    let home =
        nodes::homes(&context, &Rest::before_write(context.caller(), &["nodes"]), &[&id], NAME_A_CLUSTER).await?[0];
    cluster::configure(&federation, &context.clone().for_member(home.name().as_str())?, &write, endpoint).await
}
