//! Delegation tokens over RPC: their three methods, and those inside a submit.

use bytes::Bytes;

use super::{RpcChange, RpcResult};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::model::{Caller, Exception, Failure};
use crate::security::token::{Credentials, Token};
use crate::wire::proto::{self, master, yarn};

impl Scope<'_> {
    pub async fn issue_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        let renewer = proto::item(change.request)?.unwrap_or_default();
        let issued = self.issue_token(&change.origin, &String::from_utf8_lossy(&renewer)).await;
        Ok(Answer::local(proto::one(&yarn::Token::from(issued.map_err(as_an_rm_throws)?.0))))
    }

    pub async fn renew_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        let expires = self.renew_token(&change.origin.caller, &named_token(change)?).await.map_err(as_an_rm_throws)?;
        Ok(Answer::local(proto::encode(&yarn::Renewed { expires })))
    }

    pub async fn cancel_token_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        self.cancel_token(&change.origin, &named_token(change)?).await.map_err(as_an_rm_throws)?;
        Ok(Answer::local(Bytes::new()))
    }

    /// A submission with the tokens that it should carry at `home`.
    pub(super) async fn with_tokens_at(
        &self,
        home: &Member,
        caller: &Caller,
        submission: Bytes,
    ) -> Result<Bytes, Failure> {
        // The RM has its own words for credentials that cannot be read.
        let Some(Ok(mut credentials)) = master::credentials(&submission).map(|file| Credentials::read(&file)) else {
            return Ok(submission);
        };
        let Some(tokens) = self.tokens_at(home, caller, &credentials.tokens).await? else { return Ok(submission) };
        credentials.tokens = tokens;
        Ok(master::with_credentials(&submission, credentials.write()).unwrap_or(submission))
    }
}

fn named_token(change: &RpcChange<'_>) -> Result<Token, Error<Exception>> {
    Ok(proto::decode::<yarn::Token>(&proto::item(change.request)?.unwrap_or_default())?.into())
}

/// Clients try some other classes again.
fn as_an_rm_throws(error: Error<Exception>) -> Error<Exception> {
    error.map_refusal(|cause| Exception::new(Exception::YARN, cause.to_string()))
}
