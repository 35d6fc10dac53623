//! The client's side of a Kerberos login. It never falls back to simple authentication, which proves nothing about
//! the server.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use hadoop_common::proto::Malformed;
use hadoop_common::{Caller, Exception, Proof};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::OnceCell;

use super::authenticator::KERBEROS;
use super::channel::{Role, step};
use super::frame::{AUTH_SASL, Messages};
use super::handshake::{self, FRAME_LIMIT};
use crate::messages::rpc_response_header_proto::Status;
use crate::messages::rpc_sasl_proto::{SaslAuth, State};
use crate::messages::{RpcResponseHeaderProto, RpcSaslProto, ipc_connection_context_proto};
use crate::security::Protection;
use crate::security::kerberos::{self, Initiator, Mechanism};
use crate::security::sasl::{self, OptionalLayer, gssapi};

/// The first components of the principals that distributions of Hadoop give an RM.
const RM_SERVICES: [&str; 2] = ["rm", "yarn"];

/// How to log in to a secured server. Each caller is then named as a proxy user.
pub struct Login {
    keytab: PathBuf,
    principal: String,
    /// Made on first use, so that a bad keytab shows as the member's fault and can be mended without a restart.
    initiator: OnceCell<Initiator>,
    /// The server's principal, which may hold `_HOST`. Without it, one of [`RM_SERVICES`] at its host.
    server: Option<String>,
    protections: Vec<Protection>,
    last_server: Mutex<Option<ProvenServer>>,
}

/// What a login showed of its server.
#[derive(Clone)]
pub struct ProvenServer {
    pub principal: String,
    /// Of the protections that both sides allow.
    pub weakest: Protection,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Kerberos(#[from] kerberos::Error),
    #[error(transparent)]
    Sasl(#[from] sasl::Error),
    #[error("it refused the gateway's login: {0}")]
    Refused(Exception),
    #[error("it does not offer Kerberos: set authentication = \"simple\" for a cluster without")]
    NotOffered,
    #[error(
        "it calls itself {0:.200}, which is not rm or yarn of the host dialled: if that is right, set it as principal"
    )]
    UnexpectedPrincipal(String),
}

impl Login {
    pub fn new(keytab: PathBuf, principal: String, server: Option<String>, protections: Vec<Protection>) -> Self {
        Self { keytab, principal, initiator: OnceCell::new(), server, protections, last_server: Mutex::default() }
    }

    pub(super) fn last_server(&self) -> Option<ProvenServer> {
        self.last_server.lock().clone()
    }

    pub(super) fn users(&self, caller: &Caller) -> ipc_connection_context_proto::UserInformationProto {
        let is_own = caller.proof() == Proof::Gateway && caller.acts_for().is_none();
        let user = if is_own { &self.principal } else { caller.principal() };
        ipc_connection_context_proto::UserInformationProto {
            effective_user: Some(handshake::never_empty(Some(user))),
            real_user: None,
        }
    }

    /// From the preamble to the last message of SASL, with the server at `address`.
    pub(super) async fn perform(
        &self,
        address: &str,
        from: &mut (impl AsyncRead + Unpin),
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<OptionalLayer, Error> {
        to.write_all(&handshake::preamble(AUTH_SASL)).await?;
        let offers =
            exchange(from, to, RpcSaslProto { state: State::Negotiate.into(), ..RpcSaslProto::default() }).await?.auths;
        let offer = offers.into_iter().find(|offer| (&*offer.method, &*offer.mechanism) == KERBEROS);
        let offer = offer.ok_or(Error::NotOffered)?;

        let server = server_principal(self.server.as_deref(), address, &offer).await?;
        let initiator =
            self.initiator.get_or_try_init(|| async { Initiator::new(&self.keytab, &self.principal) }).await?;
        let (ticket, initiated) = initiator.initiate(Mechanism::Kerberos, &server).await?;
        let principal = initiated.server()?;
        let proof = exchange(from, to, RpcSaslProto { auths: vec![offer], ..step(State::Initiate, ticket) }).await?;
        let context = initiated.finish(proof.token()).await?;

        let protections = exchange(from, to, step(State::Response, "")).await?;
        let choice = gssapi::choose(context, protections.token(), &self.protections)?;
        if exchange(from, to, step(State::Response, choice.answer)).await?.state != i32::from(State::Success) {
            return Err(Malformed::new("its SASL exchange does not end").into());
        }
        *self.last_server.lock() = Some(ProvenServer { principal, weakest: choice.weakest });
        Ok(choice.agreed)
    }
}

pub(super) async fn exchange(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
    step: RpcSaslProto,
) -> Result<RpcSaslProto, Error> {
    Role::Client.sasl_frame(&step).write(to).await?;
    let mut reply = Messages::read(from, FRAME_LIMIT).await?;
    let header: RpcResponseHeaderProto = reply.next_message()?;
    if header.status != i32::from(Status::Success) {
        return Err(Error::Refused(Exception::new(header.exception_class_name(), header.error_msg())));
    }
    Ok(reply.next_message()?)
}

/// Whom to get a ticket for. The offer is unproven, and any service of the realm can prove its own name.
async fn server_principal(configured: Option<&str>, address: &str, offer: &SaslAuth) -> Result<String, Error> {
    let unexpected = || Error::UnexpectedPrincipal(format!("{}/{}", offer.protocol(), offer.server_id()));
    let pattern = match configured {
        Some(principal) if !principal.contains("/_HOST") => return Ok(principal.to_owned()),
        Some(principal) => principal.to_owned(),
        None if RM_SERVICES.contains(&offer.protocol()) => format!("{}/_HOST", offer.protocol()),
        None => return Err(unexpected()),
    };
    let dialled = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    // Hadoop would ask reverse DNS for the name of an address. A name that leads to the address is as good.
    let host = match dialled.parse() {
        Ok(ip) if resolves_to(offer.server_id(), ip).await => offer.server_id(),
        Ok(_) => return Err(unexpected()),
        Err(_) => dialled,
    };
    Ok(kerberos::expand_host(&pattern, host))
}

async fn resolves_to(host: &str, ip: IpAddr) -> bool {
    // An `@` could name another realm.
    host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        && tokio::net::lookup_host((host, 0)).await.is_ok_and(|mut found| found.any(|address| address.ip() == ip))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_server_chooses_neither_its_service_nor_its_host() {
        for (configured, address, offered, expected) in [
            (Some("rm/fixed@A"), "127.0.0.1:8032", "other/offered", Some("rm/fixed@A")),
            (Some("rm/_HOST@A"), "dialled:8032", "other/offered", Some("rm/dialled@A")),
            (Some("rm/_HOST@A"), "127.0.0.1:8032", "other/localhost", Some("rm/localhost@A")),
            (Some("rm/_HOST@A"), "127.0.0.9:8032", "rm/localhost", None),
            (None, "dialled:8032", "yarn/offered", Some("yarn/dialled")),
            (None, "127.0.0.1:8032", "rm/localhost", Some("rm/localhost")),
            (None, "127.0.0.1:8032", "rm/localhost@B", None),
            (None, "dialled:8032", "other/dialled", None),
        ] {
            let (service, host) = offered.split_once('/').unwrap();
            let offer =
                SaslAuth { protocol: Some(service.into()), server_id: Some(host.into()), ..SaslAuth::default() };

            let principal = server_principal(configured, address, &offer).await;

            assert_eq!(principal.ok().as_deref(), expected, "{configured:?} {address} {offered}");
        }
    }
}
