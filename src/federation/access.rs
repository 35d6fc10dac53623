//! Who a proven caller is, whom it may act for, and what it may do and see at the gateway itself.

use std::net::IpAddr;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::{Caller, Exception, Proof};
use hadoop_rpc::security::Protection;
use yarn_api::rest::Reply;

use super::{Error, Origin, Scope};
use crate::config::Kerberos;

/// How long a new RPC connection waits for the gateway's first logins to its members.
const FIRST_LOGINS: Duration = Duration::from_secs(5);

impl Scope<'_> {
    /// The caller whose ticket names `principal`.
    pub fn caller_of(&self, principal: &str) -> Result<Caller, Error<Exception>> {
        Ok(Caller::kerberos(principal, &self.short_name(principal)?))
    }

    /// `login` as a proxy for `user`, if the proxy-user rules allow that from `peer`.
    pub async fn act_for(&self, login: Caller, user: &str, peer: IpAddr) -> Result<Caller, Error<Exception>> {
        let short = self.short_name(user)?;
        let groups = self.federation.groups.of(&short, &self.member_set.config.groups).await?;
        self.kerberos()?.proxy_users.authorize(login.user(), &short, &groups, peer).await.map_err(Error::refused)?;
        Ok(login.acting_for_principal(user, &short))
    }

    /// The levels of RPC protection that no member would refuse as too weak, since a call may be for any of them.
    pub async fn sufficient_protections(&self) -> Vec<Protection> {
        let members = &self.member_set.members;
        _ = tokio::time::timeout(FIRST_LOGINS, join_all(members.iter().map(|member| member.login_tried()))).await;
        let demanded = members.iter().filter_map(|member| member.weakest_protection()).max();
        Protection::ALL.into_iter().filter(|level| Some(*level) >= demanded).collect()
    }

    /// Refuses anyone but an operator. Until some are configured, those are the callers on this host, and under
    /// Kerberos there are none.
    pub async fn admit_operator(&self, Origin { caller, is_local, .. }: &Origin) -> Result<(), Error<Reply>> {
        let (config, user) = (&self.member_set.config, caller.user());
        let problem = if caller.acts_for().is_some() {
            "An operator cannot be acted for".to_owned()
        } else if caller.proof() == Proof::Token {
            // Every job that was given the token holds it too.
            "An operator needs a Kerberos ticket, not a delegation token".to_owned()
        } else if config.operators.is_empty() && config.kerberos.is_none() {
            if *is_local {
                return Ok(());
            }
            "The gateway's config has no [operators], so only `heddle` commands on its own host may do this, and calls \
             with the key from `heddle cluster key`"
                .to_owned()
        } else if self.is_listed_operator(user).await? {
            return Ok(());
        } else {
            format!("{user} is not among the gateway's [operators]")
        };
        Err(Reply::forbidden(problem).into())
    }

    /// Under Kerberos, only operators learn about the members themselves.
    pub async fn admit_to_members(&self, origin: &Origin) -> Result<(), Error<Reply>> {
        if self.member_set.config.kerberos.is_some() { self.admit_operator(origin).await } else { Ok(()) }
    }

    /// The one user whose records a caller may see, or none for an operator. A name that is only claimed gives no right
    /// to that user's.
    pub async fn confinement<'o>(&self, origin: &'o Origin) -> Result<Option<&'o str>, Error<Reply>> {
        match self.admit_operator(origin).await {
            Err(Error::Refused(_)) if origin.caller.is_authenticated() => Ok(Some(origin.caller.user())),
            verdict => verdict.map(|()| None),
        }
    }

    /// The same, for what a gateway without Kerberos shows to all.
    pub async fn confinement_under_kerberos<'o>(&self, origin: &'o Origin) -> Result<Option<&'o str>, Error<Reply>> {
        if self.member_set.config.kerberos.is_some() { self.confinement(origin).await } else { Ok(None) }
    }

    async fn is_listed_operator(&self, user: &str) -> Result<bool, Error<Reply>> {
        let config = &self.member_set.config;
        let is_named = config.operators.users.iter().any(|name| name == user);
        if is_named || config.operators.groups.is_empty() {
            return Ok(is_named);
        }
        let groups = self.federation.groups.of(user, &config.groups).await?;
        Ok(groups.iter().any(|group| config.operators.groups.contains(group)))
    }

    pub(super) fn short_name(&self, principal: &str) -> Result<String, Error<Exception>> {
        self.kerberos()?
            .names
            .short_name(principal)
            .map_err(|error| Error::exception(Exception::ACCESS_DENIED, error.to_string()))
    }

    fn kerberos(&self) -> Result<&Kerberos, Error<Exception>> {
        self.member_set
            .config
            .kerberos
            .as_ref()
            .ok_or_else(|| Error::exception(Exception::ACCESS_DENIED, "Kerberos is not in use"))
    }
}
