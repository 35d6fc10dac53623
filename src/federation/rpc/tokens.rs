//! Delegation tokens over RPC: their three methods, and those inside a submit.

use bytes::Bytes;
use hadoop_common::{Caller, Exception, Failure};
use yarn_api::ApplicationId;
use yarn_api::proto::{self, master, yarn};
use yarn_api::token::{Credentials, Token};

use super::{RpcChange, RpcResult};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;

impl Scope<'_> {
    pub async fn issue_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        let renewer = proto::item(change.request)?.unwrap_or_default();
        let issued = self.issue_token(&change.origin, &String::from_utf8_lossy(&renewer)).await;
        Ok(Answer::local(proto::one(&yarn::TokenProto::from(issued.map_err(as_an_rm_throws)?.0))))
    }

    pub async fn renew_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        let expires = self.renew_token(&change.origin.caller, &named_token(change)?).await.map_err(as_an_rm_throws)?;
        Ok(Answer::local(proto::encode(&yarn::RenewDelegationTokenResponseProto { new_expiry_time: expires })))
    }

    pub async fn cancel_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        self.cancel_token(&change.origin, &named_token(change)?).await.map_err(as_an_rm_throws)?;
        Ok(Answer::local(Bytes::new()))
    }

    pub(super) async fn note_tokens_in(
        &self,
        id: ApplicationId,
        submission: &Bytes,
        cancel_at_end: bool,
    ) -> Result<(), Error<Exception>> {
        let Some(credentials) = credentials_in(submission) else { return Ok(()) };
        self.note_job_tokens(id, &credentials.tokens, cancel_at_end).await
    }

    /// A submission with the tokens that it should carry at `home`.
    pub(super) async fn with_tokens_at(
        &self,
        home: &Member,
        caller: &Caller,
        submission: Bytes,
    ) -> Result<Bytes, Failure> {
        let Some(mut credentials) = credentials_in(&submission) else { return Ok(submission) };
        let Some(tokens) = self.tokens_at(home, caller, &credentials.tokens).await? else { return Ok(submission) };
        credentials.tokens = tokens;
        Ok(master::with_credentials(&submission, credentials.write()).unwrap_or(submission))
    }
}

/// None if they cannot be read, for which the RM has its own words.
fn credentials_in(submission: &Bytes) -> Option<Credentials> {
    Credentials::read(&master::credentials(submission)?).ok()
}

fn named_token(change: &RpcChange<'_>) -> Result<Token, Error<Exception>> {
    Ok(proto::decode::<yarn::TokenProto>(&proto::item(change.request)?.unwrap_or_default())?.into())
}

/// Clients try some other classes again.
fn as_an_rm_throws(error: Error<Exception>) -> Error<Exception> {
    error.map_refusal(|cause| Exception::new(Exception::YARN, cause.to_string()))
}
