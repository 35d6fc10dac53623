//! What the handlers take and give.

use std::sync::Arc;

use axum::Json;
use axum::extract::FromRequestParts;
use axum::response::{IntoResponse, Response};
use hadoop_common::Caller;
use http::request::Parts;
use schemars::{JsonSchema, json_schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use yarn_api::rest::{Format, Query, Reply};

use super::openapi::{Described, Operation};
use crate::federation::{Answer, Error, Federation, Origin, Scope};

pub const LONGEST_PAGE: u32 = 1000;

pub type Answered<T> = Result<Json<T>, Problem>;
/// An answer of the members, which may leave some out.
pub type Gathered<T> = Result<Answer<T>, Problem>;

/// A call that fans out: who makes it, and whether they accept a partial answer.
pub struct Call {
    pub federation: Arc<Federation>,
    pub caller: Caller,
    leniency: PartialQuery,
}

#[derive(JsonSchema)]
struct PartialQuery {
    /// Whether the answer may leave a member out. The default is in the gateway's config.
    partial: Option<bool>,
}

/// The federation, for a caller who is an operator.
pub struct Operator(pub Arc<Federation>);

/// A query's parameters. A wrong one is refused with an RM's body.
pub struct Parameters<T>(pub T);

/// Any error, with an RM's body.
pub struct Problem(Answer<Reply>);

impl Call {
    pub fn scope(&self) -> Scope<'_> {
        self.federation.scope().accepting_partial(self.leniency.partial)
    }
}

impl FromRequestParts<Arc<Federation>> for Call {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, federation: &Arc<Federation>) -> Result<Self, Problem> {
        Ok(Self {
            federation: federation.clone(),
            caller: origin(head)?.caller.clone(),
            leniency: PartialQuery { partial: Query::parse(head.uri.query().unwrap_or_default()).partial()? },
        })
    }
}

impl Described for Call {
    fn describe(operation: &mut Operation) {
        operation.query::<PartialQuery>();
    }
}

impl FromRequestParts<Arc<Federation>> for Operator {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, federation: &Arc<Federation>) -> Result<Self, Problem> {
        federation.scope().admit_operator(origin(head)?).await?;
        Ok(Self(federation.clone()))
    }
}

impl Described for Operator {
    fn describe(operation: &mut Operation) {
        operation.note("Only for operators.");
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Problem> {
        let parsed = axum::extract::Query::try_from_uri(&head.uri);
        Ok(Self(parsed.map_err(|error| Reply::bad_request(error.body_text()))?.0))
    }
}

impl<T: JsonSchema> Described for Parameters<T> {
    fn describe(operation: &mut Operation) {
        operation.query::<T>();
    }
}

impl<T: Serialize> IntoResponse for Answer<T> {
    fn into_response(self) -> Response {
        let reply = |value| serde_json::to_vec(&value).map_or_else(|it| Reply::unavailable(it.to_string()), Reply::ok);
        respond(self.map(reply))
    }
}

impl<E: Into<Error<Reply>>> From<E> for Problem {
    fn from(error: E) -> Self {
        Self(error.into().into())
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        respond(self.0)
    }
}

impl Described for Problem {
    fn describe(operation: &mut Operation) {
        operation.json::<Self>("4XX", "A refusal. Asking again will not help");
        operation.json::<Self>("5XX", "A failure. After 503, ask again");
    }
}

impl JsonSchema for Problem {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Problem".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let text = json_schema!({ "type": "string" });
        json_schema!({
            "description": "A ResourceManager's form of an error.",
            "type": "object",
            "required": ["RemoteException"],
            "properties": {
                "RemoteException": {
                    "type": "object",
                    "required": ["exception", "message", "javaClassName"],
                    "properties": { "exception": text, "message": text, "javaClassName": text },
                },
            },
        })
    }
}

fn respond(answer: Answer<Reply>) -> Response {
    answer.into_response(Format::Json).into_response()
}

fn origin(head: &Parts) -> Result<&Origin, Reply> {
    head.extensions.get().ok_or_else(|| Reply::forbidden("the caller is unknown"))
}

/// The count in the parameter `name`.
pub fn bounded(name: &str, given: Option<u32>, default: u32, most: u32) -> Result<u32, Reply> {
    let refusal = || Reply::bad_request(format!("{name} must be from 1 to {most}"));
    Some(given.unwrap_or(default)).filter(|count| (1..=most).contains(count)).ok_or_else(refusal)
}
