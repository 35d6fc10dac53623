//! The server's side of a login, by a Kerberos ticket or a delegation token.

#[cfg(test)]
mod tests;

use std::net::IpAddr;

use bytes::Bytes;
use futures::future::BoxFuture;
use hadoop_common::{Caller, Exception, Proof};
use tokio::io::{AsyncRead, AsyncWrite};

use super::channel::{Role, step};
use super::error::FatalError;
use super::frame::{Messages, id};
use super::handshake::{self, FRAME_LIMIT};
use crate::messages::rpc_sasl_proto::{SaslAuth, State};
use crate::messages::{RpcSaslProto, ipc_connection_context_proto};
use crate::security::Protection;
use crate::security::kerberos::Accepted;
use crate::security::sasl::digest::{self, Challenge, Response};
use crate::security::sasl::{self, OptionalLayer, gssapi};

pub const TOKEN: (&str, &str) = ("TOKEN", "DIGEST-MD5");
pub const KERBEROS: (&str, &str) = ("KERBEROS", "GSSAPI");

/// What a server must know to let in only callers who prove their names.
pub trait Authenticator: Send + Sync {
    /// The server's own, as `service/host@REALM`.
    fn principal(&self) -> &str;

    /// The levels to offer a new connection.
    fn protections(&self) -> BoxFuture<'_, Vec<Protection>>;

    fn accept_ticket<'a>(&'a self, ticket: &'a [u8]) -> BoxFuture<'a, Result<(Caller, Accepted), Exception>>;

    /// The owner of a token that is in force, and the password that the client must prove to know.
    fn find_token<'a>(&'a self, identifier: &'a Bytes) -> BoxFuture<'a, Result<(Caller, Bytes), Exception>>;

    fn act_for<'a>(&'a self, proxy: Caller, user: &'a str, peer: IpAddr) -> BoxFuture<'a, Result<Caller, Exception>>;
}

/// From the preamble to the last message of SASL.
pub async fn log_in(
    authenticator: &dyn Authenticator,
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> Result<(Caller, OptionalLayer), FatalError> {
    if !handshake::wants_sasl(&handshake::read_preamble(from).await?) {
        return Err(FatalError::access_denied(
            id::SASL,
            "SIMPLE authentication is not enabled.  Available:[TOKEN, KERBEROS]",
        ));
    }
    let protections = authenticator.protections().await;
    let (mut exchange, challenge) = (SaslExchange { from, to }, Challenge::new(&protections));
    let mut first = exchange.hear(&[State::Negotiate, State::Initiate]).await?;
    if first.state() == State::Negotiate {
        let offers = vec![token_offer(challenge.text()), kerberos_offer(authenticator.principal())];
        exchange.say(&RpcSaslProto { state: State::Negotiate.into(), token: None, auths: offers }).await?;
        first = exchange.hear(&[State::Initiate]).await?;
    }
    let token = first.token.unwrap_or_default();
    match first.auths.first().map(|offer| (offer.method.as_str(), offer.mechanism.as_str())) {
        Some(KERBEROS) => exchange.by_ticket(authenticator, &protections, &token).await,
        Some(TOKEN) => exchange.by_token(authenticator, challenge, token).await,
        _ => {
            Err(FatalError::access_denied(id::SASL, "That authentication is not enabled.  Available:[TOKEN, KERBEROS]"))
        }
    }
}

/// Whom the calls are for, given who logged in and what the connection context says.
pub async fn settle(
    authenticator: &dyn Authenticator,
    login: Caller,
    users: ipc_connection_context_proto::UserInformationProto,
    peer: IpAddr,
) -> Result<Caller, FatalError> {
    let denied = |message: &str| Err(FatalError::access_denied(id::CONTEXT, message));
    match (users.effective_user.as_deref(), login.proof()) {
        // A token names its user, so Hadoop's client does not.
        (None, Proof::Token) => Ok(login),
        (None | Some(""), _) => denied("The connection context must name a user"),
        (Some(user), _) if user == login.principal() => Ok(login),
        (Some(_), Proof::Token) => denied("A token cannot act for another user than its owner"),
        (Some(user), _) => {
            authenticator.act_for(login, user, peer).await.map_err(|why| FatalError::unauthorized(id::CONTEXT, why))
        }
    }
}

pub fn token_offer(challenge: String) -> SaslAuth {
    SaslAuth { challenge: Some(challenge.into()), ..offer(TOKEN, "", digest::REALM) }
}

fn kerberos_offer(principal: &str) -> SaslAuth {
    let name = principal.split('@').next().unwrap_or_default();
    let (service, host) = name.split_once('/').unwrap_or((name, ""));
    offer(KERBEROS, service, host)
}

fn offer((method, mechanism): (&str, &str), protocol: &str, server: &str) -> SaslAuth {
    let (protocol, server) = (Some(protocol.into()), Some(server.into()));
    SaslAuth { method: method.into(), mechanism: mechanism.into(), protocol, server_id: server, challenge: None }
}

impl From<sasl::Error> for FatalError {
    fn from(error: sasl::Error) -> Self {
        refused(Exception::new(Exception::SASL, error.to_string()))
    }
}

fn refused(exception: Exception) -> FatalError {
    FatalError::unauthorized(id::SASL, exception)
}

struct SaslExchange<'a, R, W> {
    from: &'a mut R,
    to: &'a mut W,
}

impl<R: AsyncRead + Unpin, W: AsyncWrite + Unpin> SaslExchange<'_, R, W> {
    async fn by_ticket(
        &mut self,
        authenticator: &dyn Authenticator,
        protections: &[Protection],
        ticket: &[u8],
    ) -> Result<(Caller, OptionalLayer), FatalError> {
        let (caller, Accepted { principal, reply, mut context }) =
            authenticator.accept_ticket(ticket).await.map_err(refused)?;
        if !reply.is_empty() {
            self.ask(reply).await?;
        }
        let choice = self.ask(gssapi::offer(&mut context, protections)?).await?;
        let agreed = gssapi::confirm(context, &choice, protections, &principal)?;
        self.say(&RpcSaslProto { state: State::Success.into(), ..RpcSaslProto::default() }).await?;
        Ok((caller, agreed))
    }

    async fn by_token(
        &mut self,
        authenticator: &dyn Authenticator,
        challenge: Challenge,
        first: Bytes,
    ) -> Result<(Caller, OptionalLayer), FatalError> {
        // A client that skipped the offers has yet to see the challenge.
        let response = if first.is_empty() { self.ask(challenge.text().into()).await? } else { first };
        let response = Response::parse(&response)?;
        let (caller, password) =
            authenticator.find_token(&response.token_identifier()?.into()).await.map_err(refused)?;
        let (proof, agreed) = challenge.verify(&response, &password)?;
        self.say(&step(State::Success, proof)).await?;
        Ok((caller, agreed))
    }

    async fn ask(&mut self, challenge: Vec<u8>) -> Result<Bytes, FatalError> {
        self.say(&step(State::Challenge, challenge)).await?;
        Ok(self.hear(&[State::Response]).await?.token.unwrap_or_default())
    }

    async fn say(&mut self, step: &RpcSaslProto) -> Result<(), FatalError> {
        Ok(Role::Server.sasl_frame(step).write(self.to).await?)
    }

    async fn hear(&mut self, expected: &[State]) -> Result<RpcSaslProto, FatalError> {
        Ok(handshake::sasl_step(Messages::read(self.from, FRAME_LIMIT).await?, expected)?.1)
    }
}
