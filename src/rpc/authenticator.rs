//! Who gets in at the RPC port of a gateway with Kerberos.

use std::net::IpAddr;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use hadoop_common::{Caller, Exception};
use hadoop_rpc::Authenticator;
use hadoop_rpc::security::Protection;
use hadoop_rpc::security::kerberos::{self, Accepted, Acceptor, Cause};

use super::exception;
use crate::config::Accept;
use crate::federation::Federation;

pub struct RpcAuthenticator {
    federation: Arc<Federation>,
    settings: Accept,
    acceptor: Acceptor,
}

impl RpcAuthenticator {
    /// There is none without Kerberos.
    pub fn of(federation: &Arc<Federation>) -> Result<Option<Self>, kerberos::Error> {
        let Some(settings) = federation.config().kerberos.as_ref().map(|it| it.accept.clone()) else { return Ok(None) };
        let acceptor = Acceptor::new(&settings.keytab, Some(&settings.rpc_principal))?;
        Ok(Some(Self { federation: federation.clone(), settings, acceptor }))
    }
}

impl Authenticator for RpcAuthenticator {
    fn principal(&self) -> &str {
        &self.settings.rpc_principal
    }

    fn protections(&self) -> BoxFuture<'_, Vec<Protection>> {
        async move {
            match &self.settings.rpc_protection {
                Some(configured) => configured.clone(),
                None => self.federation.access.sufficient_protections().await,
            }
        }
        .boxed()
    }

    fn accept_ticket<'a>(&'a self, ticket: &'a [u8]) -> BoxFuture<'a, Result<(Caller, Accepted), Exception>> {
        async move {
            let accepted = self.acceptor.accept(ticket).await.map_err(|error| {
                // The detail names the gateway's files, which is for its operator alone.
                tracing::info!("refused an RPC caller's ticket: {error}");
                let class = if error.cause == Cause::Busy { Exception::STANDBY } else { Exception::SASL };
                Exception::new(class, format!("GSS initiate failed: {}", error.cause))
            })?;
            Ok((self.federation.access.caller_of(&accepted.principal).map_err(exception)?, accepted))
        }
        .boxed()
    }

    fn find_token<'a>(&'a self, identifier: &'a Bytes) -> BoxFuture<'a, Result<(Caller, Bytes), Exception>> {
        async move { self.federation.tokens.find(identifier).await.map_err(exception) }.boxed()
    }

    fn act_for<'a>(&'a self, proxy: Caller, user: &'a str, peer: IpAddr) -> BoxFuture<'a, Result<Caller, Exception>> {
        async move { self.federation.access.act_for(proxy, user, peer).await.map_err(exception) }.boxed()
    }
}
