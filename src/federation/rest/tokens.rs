//! Delegation tokens over REST: their three routes, and those inside a submit.

use hadoop_common::{Caller, Exception, Failure};
use http::HeaderName;
use yarn_api::ApplicationId;
use yarn_api::json::Json;
use yarn_api::rest::Shape::Bare;
use yarn_api::rest::{Fields, Reply};
use yarn_api::token::Token;

use super::RestResult;
use super::writes::RestChange;
use crate::federation::tokens::may_handle_tokens;
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;

/// Names the token to renew or cancel. It logs nobody in.
pub const TOKEN_HEADER: HeaderName = HeaderName::from_static("hadoop-yarn-rm-delegation-token");
const ROOT: &str = "delegation-token";
const LAUNCH: &str = "am-container-spec";

impl Scope<'_> {
    pub async fn issue_token_by_rest(&self, change: &RestChange) -> RestResult {
        may_handle_tokens(&change.origin.caller).map_err(as_reply)?;
        let document = change.document()?;
        let fields = document.fields(ROOT)?;
        let (token, grant) = self.issue_token(&change.origin, fields.one("renewer")?).await.map_err(as_reply)?;
        let renewed_until = self.renewed_until(&grant, grant.issued);
        let fields = [
            ("token", token.to_url_string().into()),
            ("renewer", grant.renewer.into()),
            ("owner", grant.owner.into()),
            ("kind", token.kind.into()),
            ("expiration-time", renewed_until.into()),
            ("max-validity", grant.expires.into()),
        ];
        let given = fields.into_iter().filter(|(_, value): &(_, Json)| !value.text().is_empty());
        Ok(Answer::local(Bare(ROOT).close(Json::object(given))))
    }

    pub async fn renew_token_by_rest(&self, change: &RestChange) -> RestResult {
        let expires = self.renew_token(&change.origin.caller, &named_token(change)?).await.map_err(as_reply)?;
        Ok(Answer::local(Bare(ROOT).close(Json::object([("expiration-time", expires.into())]))))
    }

    pub async fn cancel_token_by_rest(&self, change: &RestChange) -> RestResult {
        self.cancel_token(&change.origin, &named_token(change)?).await.map_err(as_reply)?;
        Ok(Answer::local(Reply::ok("")))
    }

    pub(super) async fn note_tokens_in_document(
        &self,
        id: ApplicationId,
        submission: &Fields<'_>,
    ) -> Result<(), Error<Reply>> {
        let Some(tokens) = tokens_in(submission) else { return Ok(()) };
        let cancel_at_end = !matches!(submission.one("cancel-tokens-when-complete")?, "false" | "0");
        self.note_job_tokens(id, &tokens, cancel_at_end).await.map_err(as_reply)
    }

    /// A submission with the tokens that it should carry at `home`, if those differ.
    pub(super) async fn document_with_tokens_at<'a>(
        &self,
        home: &Member,
        caller: &Caller,
        submission: &Fields<'a>,
    ) -> Result<Option<Fields<'a>>, Failure> {
        let mut launch = submission.content.get(LAUNCH).clone();
        let Some(credentials) = launch.get_mut("credentials") else { return Ok(None) };
        let Some(tokens) = tokens_in(submission) else { return Ok(None) };
        let Some(tokens) = self.tokens_at(home, caller, &tokens).await? else { return Ok(None) };
        let entry = |(alias, token): (String, Token)| {
            Json::object([("key", alias.into()), ("value", token.to_url_string().into())])
        };
        credentials.set("tokens", Json::object([("entry", Json::Array(tokens.into_iter().map(entry).collect()))]));
        Ok(Some(submission.with(LAUNCH, launch)))
    }
}

/// None if one cannot be read, for which the RM has its own words.
fn tokens_in(submission: &Fields) -> Option<Vec<(String, Token)>> {
    let read = |entry: &Json| {
        Some((entry.get("key").text().to_owned(), Token::from_url_string(entry.get("value").text()).ok()?))
    };
    submission.content.get(LAUNCH).get("credentials").get("tokens").list("entry").map(read).collect()
}

fn named_token(change: &RestChange) -> Result<Token, Error<Reply>> {
    may_handle_tokens(&change.origin.caller).map_err(as_reply)?;
    let text = change.headers.get(TOKEN_HEADER).and_then(|value| value.to_str().ok());
    let text =
        text.ok_or_else(|| Reply::bad_request("The header Hadoop-YARN-RM-Delegation-Token must name the token"))?;
    Ok(Token::from_url_string(text).map_err(|why| Reply::bad_request(format!("Could not decode the token: {why}")))?)
}

fn as_reply(error: Error<Exception>) -> Error<Reply> {
    error.map_refusal(|exception| match exception.class.as_str() {
        Exception::INVALID_TOKEN => Reply::bad_request(exception.message),
        _ => Reply::forbidden(exception.message),
    })
}
