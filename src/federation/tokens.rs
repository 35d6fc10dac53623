//! The gateway's delegation tokens.

mod job;
mod lifetime;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use hadoop_common::{Caller, Exception, Proof};
pub use job::for_home;
use subtle::ConstantTimeEq;
use yarn_api::token::{Grant, SigningKey, Token};

use super::access::short_name;
use super::{Action, Answer, Audit, Error, Locator, Members, Origin};
use crate::store::{self, Store};

type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct DelegationTokens {
    members: Members,
    store: Store,
    locator: Locator,
    audit: Audit,
}

impl DelegationTokens {
    pub(super) fn new(members: Members, store: Store, locator: Locator, audit: Audit) -> Self {
        Self { members, store, locator, audit }
    }

    /// `renewer` may be empty.
    pub async fn issue(&self, origin: &Origin, renewer: &str) -> Result<(Token, Grant)> {
        let config = self.members.config();
        let (caller, settings, now) = (&origin.caller, &config.tokens, store::now());
        may_handle_tokens(caller)?;
        // A key is named by the second from which it is used, so replicas agree on it by their clocks.
        let turn = store::millis(settings.roll_keys).max(1000);
        let grant = Grant {
            serial: rand::random(),
            owner: caller.principal().to_owned(),
            renewer: if renewer.is_empty() { String::new() } else { short_name(&config, renewer)? },
            proxy: caller.acts_for().and(caller.login_principal()).unwrap_or_default().to_owned(),
            issued: now,
            expires: now.saturating_add(store::millis(settings.lifetime)),
            key: ((now - now % turn) / 1000) as u32,
        };
        let key = self.store.working()?.token_key(grant.key, grant.expires).await?;
        self.store.add_token(grant.serial, caller.user(), self.renewed_until(&grant, now), grant.expires).await?;
        self.record(origin, Action::GetToken, &grant, Ok(())).await?;
        Ok((grant.sign(SigningKey::new(&key)), grant))
    }

    /// When the token needs its next renewal.
    pub async fn renew(&self, caller: &Caller, token: &Token) -> Result<i64> {
        may_handle_tokens(caller)?;
        let grant = self.verify(token).await?;
        if grant.renewer != caller.user() {
            return Err(denied(format!("{} is not the token's renewer", caller.user())));
        }
        Ok(self.renew_at(&grant, store::now()).await?)
    }

    pub async fn cancel(&self, origin: &Origin, token: &Token) -> Result<()> {
        let caller = &origin.caller;
        may_handle_tokens(caller)?;
        let grant = self.verify(token).await?;
        let result = if grant.owner == caller.principal() || grant.renewer == caller.user() {
            self.store.cancel_token(grant.serial, grant.expires).await.map_err(Error::from)
        } else {
            Err(denied(format!("{} is not authorized to cancel the token", caller.principal())))
        };
        self.record(origin, Action::CancelToken, &grant, result).await
    }

    /// The caller who shows a whole token, as over REST.
    pub async fn log_in_with(&self, token: &Token) -> Result<Caller> {
        self.owner(&self.verify(token).await?)
    }

    /// The owner of a token that is in force, and the password that its holder has yet to prove.
    pub async fn find(&self, identifier: &Bytes) -> Result<(Caller, Bytes)> {
        let (grant, password) = self.in_force(identifier).await?;
        Ok((self.owner(&grant)?, password))
    }

    fn owner(&self, grant: &Grant) -> Result<Caller> {
        Ok(Caller::token(&grant.owner, &short_name(&self.members.config(), &grant.owner)?))
    }

    async fn verify(&self, token: &Token) -> Result<Grant> {
        let (grant, password) = self.in_force(&token.identifier).await?;
        if password.ct_eq(&token.password).into() { Ok(grant) } else { Err(invalid("its password is wrong")) }
    }

    /// The store is asked every time, so a cancelled token is refused by every replica at once.
    async fn in_force(&self, identifier: &Bytes) -> Result<(Grant, Bytes)> {
        let grant = Grant::read(identifier).ok_or_else(|| invalid("this gateway did not issue it"))?;
        if grant.expires <= store::now() {
            return Err(invalid("it has expired"));
        }
        let key = self.store.working()?.key_of_token(grant.key, grant.serial).await?;
        let key = key.ok_or_else(|| invalid("it was cancelled, or this gateway did not issue it"))?;
        self.check_use(&grant).await?;
        Ok((grant, SigningKey::new(&key).password(identifier)))
    }

    async fn record(&self, origin: &Origin, action: Action, grant: &Grant, result: Result<()>) -> Result<()> {
        let subject = format!("token_{}", grant.sequence());
        self.audit.record_result(origin, action, subject, result.map(Answer::local)).await.map(drop)
    }
}

/// An RM sees only the gateway's ticket, so it cannot keep a token's holder from getting the next one.
pub fn may_handle_tokens(caller: &Caller) -> Result<()> {
    match caller.proof() {
        Proof::Kerberos => Ok(()),
        Proof::Token => Err(denied("A delegation token can be got, renewed or cancelled only with a Kerberos ticket")),
        Proof::Claimed | Proof::Gateway => Err(denied("Delegation tokens need Kerberos, which is not in use")),
    }
}

fn denied(message: impl Into<String>) -> Error {
    Error::exception(Exception::ACCESS_DENIED, message)
}

fn invalid(why: &str) -> Error {
    Error::exception(Exception::INVALID_TOKEN, format!("The delegation token is not valid: {why}"))
}
