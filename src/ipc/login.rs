//! The client's side of a Kerberos login. It never falls back to simple authentication, which proves nothing about
//! the server.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::OnceCell;

use super::channel::{Role, step};
use super::frame::{AUTH_SASL, Messages};
use super::gate::KERBEROS;
use super::handshake::{self, FRAME_LIMIT};
use crate::model::{Caller, Exception, Proof};
use crate::security::Protection;
use crate::security::kerberos::{self, Initiator, Mechanism};
use crate::security::sasl::{self, Agreed, gssapi};
use crate::wire::proto::Malformed;
use crate::wire::proto::ipc::reply_header::Status;
use crate::wire::proto::ipc::sasl::{Offer, State};
use crate::wire::proto::ipc::{ReplyHeader, Sasl, context};

/// How to log in to a secured server. Each caller is then named as a proxy user.
pub struct Login {
    keytab: PathBuf,
    principal: String,
    /// Made on first use, so that a bad keytab shows as the member's fault and can be mended without a restart.
    initiator: OnceCell<Initiator>,
    /// The server's principal, which may hold `_HOST`. Without it, the server is taken at its word.
    server: Option<String>,
    protections: Vec<Protection>,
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
}

impl Login {
    pub fn new(keytab: PathBuf, principal: String, server: Option<String>, protections: Vec<Protection>) -> Self {
        Self { keytab, principal, initiator: OnceCell::new(), server, protections }
    }

    pub(super) fn users(&self, caller: &Caller) -> context::Users {
        let is_own = caller.proof() == Proof::Gateway && caller.acts_for().is_none();
        let user = if is_own { &self.principal } else { caller.principal() };
        context::Users { effective: Some(handshake::never_empty(Some(user))), real: None }
    }

    /// From the preamble to the last word of SASL, with the server at `address`.
    pub(super) async fn perform(
        &self,
        address: &str,
        from: &mut (impl AsyncRead + Unpin),
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<Agreed, Error> {
        to.write_all(&handshake::preamble(AUTH_SASL)).await?;
        let offers = exchange(from, to, Sasl { state: State::Negotiate.into(), ..Sasl::default() }).await?.offers;
        let offer = offers.into_iter().find(|offer| (&*offer.method, &*offer.mechanism) == KERBEROS);
        let offer = offer.ok_or(Error::NotOffered)?;

        let server = server_principal(self.server.as_deref(), address, &offer);
        let initiator =
            self.initiator.get_or_try_init(|| async { Initiator::new(&self.keytab, &self.principal) }).await?;
        let (ticket, initiated) = initiator.initiate(Mechanism::Kerberos, &server).await?;
        let proof = exchange(from, to, Sasl { offers: vec![offer], ..step(State::Initiate, ticket) }).await?;
        let context = initiated.finish(proof.token()).await?;

        let protections = exchange(from, to, step(State::Response, "")).await?;
        let (choice, agreed) = gssapi::choose(context, protections.token(), &self.protections)?;
        match exchange(from, to, step(State::Response, choice)).await?.state {
            state if state == i32::from(State::Success) => Ok(agreed),
            _ => Err(Malformed::new("its SASL exchange does not end").into()),
        }
    }
}

async fn exchange(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
    step: Sasl,
) -> Result<Sasl, Error> {
    Role::Client.sasl_frame(&step).write(to).await?;
    let mut reply = Messages::read(from, FRAME_LIMIT).await?;
    let header: ReplyHeader = reply.next()?;
    if header.status != i32::from(Status::Success) {
        return Err(Error::Refused(Exception::new(header.class(), header.message())));
    }
    Ok(reply.next()?)
}

/// For an address that is no name, Hadoop would ask reverse DNS. The server's own word is as good.
fn server_principal(configured: Option<&str>, address: &str, offer: &Offer) -> String {
    let host = address.rsplit_once(':').map_or(address, |(host, _)| host).trim_matches(['[', ']']);
    // An `@` in the offer could name another realm.
    let offered_host = offer.server().split('@').next().unwrap_or_default();
    match configured {
        Some(principal) if host.parse::<IpAddr>().is_ok() => kerberos::expand_host(principal, offered_host),
        Some(principal) => kerberos::expand_host(principal, host),
        None => format!("{}/{offered_host}", offer.protocol()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_configured_principal_is_not_replaced_by_the_offer() {
        let offer = Offer { protocol: Some("other".into()), server: Some("offered@B".into()), ..Offer::default() };
        for (configured, address, principal) in [
            (Some("rm/fixed@A"), "dialled:8032", "rm/fixed@A"),
            (Some("rm/_HOST@A"), "dialled:8032", "rm/dialled@A"),
            (Some("rm/_HOST"), "[::1]:8032", "rm/offered"),
            (None, "dialled:8032", "other/offered"),
        ] {
            assert_eq!(server_principal(configured, address, &offer), principal);
        }
    }
}
