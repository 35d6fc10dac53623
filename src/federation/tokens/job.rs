//! The RM tokens inside a submit. Those of file systems and other services are none of the gateway's business.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Caller, Failure, MissingReason, Proof};
use yarn_api::proto::{self, Method, yarn};
use yarn_api::token::{Grant, Token};

use crate::config::HomeToken;
use crate::federation::Scope;
use crate::member::Member;
use crate::model::Outcome;

const LOOKUP_TIME: Duration = Duration::from_secs(1);

/// Tokens by their aliases.
type Tokens = Vec<(String, Token)>;

/// Each way in which a token's service may name a cluster's RMs: `host:port` and `ip:port`.
type Addresses = BTreeSet<String>;

impl Scope<'_> {
    /// What a job that carries `tokens` should carry at `home`, if that differs. No failure here has sent the job.
    pub(in crate::federation) async fn tokens_at(
        &self,
        home: &Member,
        caller: &Caller,
        tokens: &[(String, Token)],
    ) -> Result<Option<Tokens>, Failure> {
        // An RM without Kerberos looks at no token.
        if home.config().kerberos.is_none() || !tokens.iter().any(|(_, token)| token.kind == Token::DELEGATION) {
            return Ok(None);
        }
        let at_home = addresses(home).await;
        let mut elsewhere = Addresses::new();
        if tokens.iter().any(|(_, token)| is_an_rms(token)) {
            elsewhere.extend(
                join_all(self.member_set.members.iter().map(|member| addresses(member))).await.into_iter().flatten(),
            );
        }
        // Behind NAT, two clusters may have the same address of their own.
        elsewhere.retain(|address| !at_home.contains(address));
        // A child job inherits the token of its parent's home. Any other RM would fail the job over it.
        let is_foreign = |token: &Token| is_an_rms(token) && serves(token, &elsewhere);
        let mut kept: Tokens = tokens.iter().filter(|(_, token)| !is_foreign(token)).cloned().collect();

        let is_allowed = match self.member_set.config.tokens.add_home_token {
            HomeToken::Kerberos => caller.proof() == Proof::Kerberos,
            HomeToken::Always => true,
            HomeToken::Never => false,
        };
        let is_wanted = kept.iter().any(|(_, token)| is_the_gateways(token))
            && !kept.iter().any(|(_, token)| is_an_rms(token) && serves(token, &at_home));
        if is_allowed
            && is_wanted
            && let Some(token) = self.fetch_token(home, caller).await?
        {
            let service = Vec::from_iter(at_home).join(",");
            kept.push((format!("heddle-home:{}", home.name()), Token { service, ..token }));
        } else if kept.len() == tokens.len() {
            return Ok(None);
        }
        Ok(Some(kept))
    }

    /// A container that dials its own RM cannot show the gateway's token there.
    async fn fetch_token(&self, home: &Member, caller: &Caller) -> Result<Option<Token>, Failure> {
        // An RM that does not find its own address in the token calls itself, and may then cancel it only as its renewer.
        let fetched = match home.rm_principal(self.arrived).await {
            Ok(renewer) => {
                let request = proto::encode(&yarn::One { item: Some(renewer.into()) });
                home.rpc_write(caller, Method::GetDelegationToken, request, self.arrived).await
            }
            Err(failure) => failure.into(),
        };
        let why =
            match fetched.read(|reply| proto::decode::<yarn::TokenProto>(&proto::item(&reply)?.unwrap_or_default())) {
                Outcome::Answered(token) => return Ok(Some(token.into())),
                Outcome::Failed(failure) if failure.reason == MissingReason::NoRpc => failure.to_string(),
                Outcome::Failed(failure) => return Err(Failure::unsent(failure.reason, failure.detail)),
                // If the user may not submit either, the submit's own refusal says so best.
                Outcome::Refused(exception) | Outcome::NotHere(exception) => exception.class,
            };
        tracing::warn!(cluster = %home.name(), user = caller.user(), "a job gets no token of its home: {why}");
        Ok(None)
    }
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
