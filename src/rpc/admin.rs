//! The protocol of `yarn rmadmin`. Each RM judges the caller's rights.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Exception, Proof};
use indexmap::IndexSet;
use yarn_api::proto::yarn::List;
use yarn_api::proto::{self, AdminMethod, Method};

use super::RpcResult;
use crate::federation::{Action, Answer, Error, Federation, Member, RequestContext, nodes, on_members};
use crate::protocol::rpc::Rpc;

pub async fn answer(
    federation: &Federation,
    context: RequestContext,
    method: AdminMethod,
    request: &Bytes,
) -> RpcResult {
    let (origin, audit) = (context.origin.clone(), Some(&federation.audit).filter(|_| !method.is_read()));
    let refuse = async |error: Error| match audit {
        Some(audit) => audit.record_result(&origin, Action::Configure, method.name(), Err(error)).await,
        None => Err(error),
    };
    let context = match narrow(context, method, request) {
        Ok(context) => context,
        Err(error) => return refuse(error).await,
    };
    let requests = match split(&context, method, request).await {
        Ok(requests) => requests,
        Err(error) => return refuse(error).await,
    };
    let mut calls = Vec::new();
    for (member, request) in requests {
        calls.push((member, member.rpc_write(context.caller(), method, request, context.arrived)));
    }
    let replies = on_members(&context, audit, method.name(), calls).await?;
    // A reply is empty, or else a list of groups or of nodes.
    let mut items = IndexSet::new();
    for reply in replies.iter().filter(|_| method.is_read()) {
        items.extend(proto::items(reply)?);
    }
    Ok(Answer::local(proto::encode(&List { items: items.into_iter().collect() })))
}

fn narrow(context: RequestContext, method: AdminMethod, request: &Bytes) -> Result<RequestContext, Error> {
    // An RM takes no token here, and the members see only the gateway's own login.
    if context.caller().proof() == Proof::Token {
        return Err(Error::exception(Exception::ACCESS_DENIED, "administering a cluster needs a Kerberos ticket"));
    }
    match method.sub_cluster_id(request) {
        Some(name) => context.for_member(&name).map_err(|unknown| Error::rejected(unknown.message)),
        None => Ok(context),
    }
}

/// Each member's request. One about nodes goes only to their members, each with its own.
async fn split<'c>(
    context: &'c RequestContext,
    method: AdminMethod,
    request: &Bytes,
) -> Result<Vec<(&'c Arc<Member>, Bytes)>, Error> {
    let entries = method.nodes(request)?;
    if entries.is_empty() {
        return Ok(context.members().iter().map(|member| (member, request.clone())).collect());
    }
    let names: Vec<_> = entries.iter().map(|entry| entry.node.as_str()).collect();
    let all_nodes = Rpc::new(context.caller(), Method::GetClusterNodes, Bytes::new());
    let homes = nodes::homes(context, &all_nodes, &names, "name its cluster with -subClusterId").await;
    // Hadoop's client would repeat any other error for a quarter of an hour, in silence.
    let homes = homes.map_err(|error| Error::rejected(super::exception(error).message))?;
    let mut by_home = BTreeMap::new();
    for (home, entry) in homes.into_iter().zip(&entries) {
        by_home.entry(home.name()).or_insert((home, Vec::new())).1.push(entry);
    }
    by_home.into_values().map(|(home, own)| Ok((home, method.only(request, &own)?))).collect()
}
