//! The RM tokens inside a submit. Those of file systems and other services are none of the gateway's business.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Failure, Proof};
use yarn_api::token::{Grant, Token};

use crate::config::HomeToken;
use crate::federation::RequestContext;
use crate::member::Member;
use crate::protocol::Tokens;
use crate::protocol::rpc::fetch_token;

const LOOKUP_TIME: Duration = Duration::from_secs(1);

/// Each way in which a token's service may name a cluster's RMs: `host:port` and `ip:port`.
type Addresses = BTreeSet<String>;

/// What a job that carries `tokens` should carry at `home`, if that differs.
pub async fn for_home(context: &RequestContext, home: &Member, tokens: &Tokens) -> Result<Option<Tokens>, Failure> {
    // An RM without Kerberos looks at no token.
    if home.config().kerberos.is_none() || !tokens.iter().any(|(_, token)| token.kind == Token::DELEGATION) {
        return Ok(None);
    }
    let at_home = addresses(home).await;
    let mut elsewhere = Addresses::new();
    if tokens.iter().any(|(_, token)| is_an_rms(token)) {
        elsewhere
            .extend(join_all(context.all.members.iter().map(|member| addresses(member))).await.into_iter().flatten());
    }
    // Behind NAT, two clusters may have the same address of their own.
    elsewhere.retain(|address| !at_home.contains(address));
    // A child job inherits the token of its parent's home. Any other RM would fail the job over it.
    let is_foreign = |token: &Token| is_an_rms(token) && serves(token, &elsewhere);
    let mut kept: Tokens = tokens.iter().filter(|(_, token)| !is_foreign(token)).cloned().collect();

    let is_allowed = match context.config().tokens.add_home_token {
        HomeToken::Kerberos => context.caller().proof() == Proof::Kerberos,
        HomeToken::Always => true,
        HomeToken::Never => false,
    };
    let is_wanted = kept.iter().any(|(_, token)| is_the_gateways(token))
        && !kept.iter().any(|(_, token)| is_an_rms(token) && serves(token, &at_home));
    if is_allowed
        && is_wanted
        && let Some(token) = home_token(context, home).await?
    {
        let service = Vec::from_iter(at_home).join(",");
        kept.push((format!("heddle-home:{}", home.name()), Token { service, ..token }));
    } else if kept.len() == tokens.len() {
        return Ok(None);
    }
    Ok(Some(kept))
}

/// A container that dials its own RM cannot show the gateway's token there.
async fn home_token(context: &RequestContext, home: &Member) -> Result<Option<Token>, Failure> {
    let fetched = fetch_token(home, context.caller(), context.arrived).await?;
    // If the user may not submit either, the submit's own refusal says so best.
    let log = |why: &_| tracing::warn!(cluster = %home.name(), user = context.caller().user(), "a job gets no token of its home: {why}");
    Ok(fetched.inspect_err(log).ok())
}

pub(super) fn is_the_gateways(token: &Token) -> bool {
    token.kind == Token::DELEGATION && Grant::read(&token.identifier).is_some()
}

fn is_an_rms(token: &Token) -> bool {
    token.kind == Token::DELEGATION && !is_the_gateways(token)
}

fn serves(token: &Token, addresses: &Addresses) -> bool {
    token.service.split(',').any(|address| addresses.contains(address))
}

async fn addresses(member: &Member) -> Addresses {
    let mut addresses = Addresses::new();
    // A container picks its token by the address in its cluster's config, whichever the gateway dials.
    let dialled = member.status().rms.into_iter().filter_map(|rm| rm.rpc);
    for address in dialled.chain(member.own_rpc_addresses()).collect::<Addresses>() {
        if let Ok(Ok(found)) = tokio::time::timeout(LOOKUP_TIME, tokio::net::lookup_host(&address)).await {
            // Hadoop splits a service at its first colon.
            addresses.extend(found.filter(|socket| socket.is_ipv4()).map(|socket| socket.to_string()));
        }
        addresses.insert(address);
    }
    addresses
}
