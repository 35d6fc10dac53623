//! SPNEGO: a Kerberos ticket in an `Authorization` header.

use base64::prelude::{BASE64_STANDARD, Engine};
use hadoop_rpc::security::kerberos::{Acceptor, Cause, negotiate_header};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, StatusCode};
use yarn_api::rest::Reply;

pub const SCHEME: &str = "Negotiate";

/// The caller's principal, and the `WWW-Authenticate` that proves the gateway to the caller.
pub async fn accept(acceptor: &Acceptor, headers: &HeaderMap) -> Result<(String, Option<HeaderValue>), Reply> {
    let header = headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
    let Some((_, token)) = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case(SCHEME)) else {
        let advice = "Authentication required: get a ticket with kinit, and send it as `curl --negotiate -u :` does";
        return Err(Reply::declined(StatusCode::UNAUTHORIZED, advice));
    };
    let token = BASE64_STANDARD.decode(token.trim()).map_err(|_| Reply::forbidden("the ticket is not in base64"))?;
    let accepted = acceptor.accept(&token).await.map_err(|error| {
        // The detail names the gateway's files, which is for its operator alone.
        tracing::info!("refused an HTTP caller's ticket: {error}");
        let message = format!("the ticket is refused: {}", error.cause);
        if error.cause == Cause::Busy { Reply::unavailable(message) } else { Reply::forbidden(message) }
    })?;
    let proof = (!accepted.reply.is_empty()).then(|| negotiate_header(&accepted.reply));
    Ok((accepted.principal, proof.and_then(|proof| proof.parse().ok())))
}
