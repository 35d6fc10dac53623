//! The routes of delegation tokens.

use hadoop_common::Exception;
use http::HeaderName;
use yarn_api::json::Json;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::Bare;
use yarn_api::token::Token;

use super::call::WriteCall;
use super::{Problem, RestResult};
use crate::federation::{Answer, Error, may_handle_tokens};

/// Names the token to renew or cancel. It logs nobody in.
pub const TOKEN_HEADER: HeaderName = HeaderName::from_static("hadoop-yarn-rm-delegation-token");
const ROOT: &str = "delegation-token";

pub async fn issue(WriteCall { federation, context, write, .. }: WriteCall) -> RestResult {
    may_handle_tokens(context.caller()).map_err(as_problem)?;
    let document = write.document()?;
    let fields = document.fields(ROOT)?;
    let (token, grant) = federation.tokens.issue(&context.origin, fields.one("renewer")?).await.map_err(as_problem)?;
    let renewed_until = federation.tokens.renewed_until(&grant, grant.issued);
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

pub async fn renew(call: WriteCall) -> RestResult {
    let expires =
        call.federation.tokens.renew(call.context.caller(), &named_token(&call)?).await.map_err(as_problem)?;
    Ok(Answer::local(Bare(ROOT).close(Json::object([("expiration-time", expires.into())]))))
}

pub async fn cancel(call: WriteCall) -> RestResult {
    call.federation.tokens.cancel(&call.context.origin, &named_token(&call)?).await.map_err(as_problem)?;
    Ok(Answer::local(Reply::ok("")))
}

fn named_token(call: &WriteCall) -> Result<Token, Problem> {
    may_handle_tokens(call.context.caller()).map_err(as_problem)?;
    let text = call.write.headers().get(TOKEN_HEADER).and_then(|value| value.to_str().ok());
    let text =
        text.ok_or_else(|| Reply::bad_request("The header Hadoop-YARN-RM-Delegation-Token must name the token"))?;
    Ok(Token::from_url_string(text).map_err(|why| Reply::bad_request(format!("Could not decode the token: {why}")))?)
}

fn as_problem(error: Error) -> Problem {
    error.map_refusal(|exception| match exception.class.as_str() {
        Exception::INVALID_TOKEN => Reply::bad_request(exception.message),
        _ => Reply::forbidden(exception.message),
    })
}
