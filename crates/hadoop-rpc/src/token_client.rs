//! A client that logs in with a token, as an application master does. It has one connection.

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::Caller;
use hadoop_common::proto::Malformed;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

use super::authenticator::TOKEN;
use super::channel::step;
use super::client::{Connection, Credentials};
use super::frame::AUTH_SASL;
use super::handshake;
use super::login::{Error, exchange};
use super::pool::{Destination, PoolLimits, Reply};
use crate::messages::RpcSaslProto;
use crate::messages::rpc_sasl_proto::{SaslAuth, State};
use crate::security::sasl::OptionalLayer;
use crate::security::sasl::digest::Attempt;

/// A relay makes an offer of its own before it passes on the server's.
const MOST_OFFERS: usize = 2;

pub struct TokenClient {
    login: TokenLogin,
    /// Whose memory the replies count against.
    caller: Caller,
    limits: PoolLimits,
    open: Option<(Destination, Arc<Connection>)>,
}

#[derive(Clone)]
pub struct TokenLogin {
    identifier: Bytes,
    password: Bytes,
}

impl TokenClient {
    pub fn new(identifier: Bytes, password: Bytes, caller: Caller, limits: PoolLimits) -> Self {
        Self { login: TokenLogin { identifier, password }, caller, limits, open: None }
    }

    /// Like [`Pool::call`](crate::Pool::call). A token that the server refuses gives its exception.
    pub async fn call(&mut self, address: &str, protocol: &'static str, method: &str, request: Bytes) -> Reply {
        let open = self.open.as_ref().filter(|(to, _)| to.address == address && to.protocol == protocol);
        if let Some(call) = open.and_then(|(_, connection)| connection.start(protocol, method, &request)) {
            return call.reply().await;
        }
        let destination = Destination { address: address.to_owned(), caller: self.caller.clone(), protocol };
        let connection =
            Connection::open(destination.clone(), self.limits.clone(), Credentials::Token(self.login.clone()));
        let (destination, connection) = self.open.insert((destination, Arc::new(connection)));
        connection.start(protocol, method, &request).ok_or_else(|| destination.unreachable())?.reply().await
    }
}

impl TokenLogin {
    /// From the preamble to the last message of SASL.
    pub(super) async fn perform(
        &self,
        from: &mut (impl AsyncRead + Unpin),
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<OptionalLayer, Error> {
        to.write_all(&handshake::preamble(AUTH_SASL)).await?;
        let mut heard =
            exchange(from, to, RpcSaslProto { state: State::Negotiate.into(), ..Default::default() }).await?;
        for _ in 0..MOST_OFFERS {
            let offer = heard.auths.into_iter().find(|offer| (&*offer.method, &*offer.mechanism) == TOKEN);
            let offer = offer.ok_or_else(|| Malformed::new("it takes no tokens"))?;
            let attempt = Attempt::new(offer.challenge(), &self.identifier, &self.password)?;
            let auths = vec![SaslAuth { challenge: None, ..offer }];
            heard =
                exchange(from, to, RpcSaslProto { auths, ..step(State::Initiate, attempt.response.clone()) }).await?;
            if heard.state == i32::from(State::Success) {
                return Ok(attempt.finish(heard.token())?);
            }
        }
        Err(Malformed::new("its SASL exchange does not end").into())
    }
}
