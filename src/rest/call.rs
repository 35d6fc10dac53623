//! What the handlers of the REST API take from a request.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, USER_AGENT};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use yarn_api::ApplicationId;
use yarn_api::rest::{self, API, Query, Reply, application_id};

use super::tokens::TOKEN_HEADER;
use super::{Problem, SchedulerReader, forwarded};
use crate::federation::{Federation, Origin, RequestContext};
use crate::model::CSRF_HEADER;
use crate::protocol::rest::{Rest, RestWrite};

/// An RM's filter against cross-site requests goes by the last two, together.
const PASSED_ON: [HeaderName; 4] = [TOKEN_HEADER, CONTENT_TYPE, USER_AGENT, CSRF_HEADER];

/// What all handlers share.
pub struct Api {
    pub federation: Arc<Federation>,
    pub scheduler: SchedulerReader,
    /// The user that the gateway runs as.
    pub login: String,
}

/// A GET.
pub struct Call {
    pub api: Arc<Api>,
    pub context: RequestContext,
    pub rest: Rest,
}

/// A POST, PUT or DELETE.
pub struct WriteCall {
    pub federation: Arc<Federation>,
    pub context: RequestContext,
    pub write: RestWrite,
    /// Its own address, as the client knows it.
    pub url: String,
}

/// A write whose body is JSON or XML. It is passed on under the media type that it really has.
pub struct WithDocument(pub WriteCall);

/// The `{id}` in the route.
pub struct Id(pub String);

/// The same, refused in an RM's words unless it is an application's.
pub struct AppId(pub ApplicationId);

/// Begins a call about all members, for the caller that the identity layer has found.
pub fn context(federation: &Federation, head: &Parts, query: &Query) -> Result<RequestContext, Problem> {
    let origin: &Origin = head.extensions.get().ok_or_else(|| Reply::forbidden("the caller is unknown"))?;
    let mut context = federation.members.context(origin.clone());
    context.accepts_partial = query.partial()?;
    Ok(context)
}

impl FromRequestParts<Arc<Api>> for Call {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, api: &Arc<Api>) -> Result<Self, Problem> {
        let mut query = Query::parse(head.uri.query().unwrap_or_default());
        let mut context = context(&api.federation, head, &query)?;
        let (_, route) = head.uri.path().split_once(API).unwrap_or_default();
        if let Some((name, _)) = head.uri.path().strip_prefix("/clusters/").and_then(|rest| rest.split_once('/')) {
            context = context.for_member(name)?;
        }
        query.retain_forwarded();
        let segments = route.split_terminator('/').skip(1).map(|it| percent_decode_str(it).decode_utf8_lossy());
        let mut request = rest::Request::api(context.caller(), &Vec::from_iter(segments)).with_query(query);
        request.is_personal = context.only.is_some();
        Ok(Self { api: api.clone(), context, rest: Rest(request) })
    }
}

impl FromRequest<Arc<Api>> for WriteCall {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &Arc<Api>) -> Result<Self, Problem> {
        let (mut head, body) = request.into_parts();
        let Call { context, rest, .. } = Call::from_request_parts(&mut head, api).await?;
        let passed_on = PASSED_ON.into_iter().filter_map(|name| Some((name.clone(), head.headers.get(name)?.clone())));
        let mut headers: HeaderMap = passed_on.collect();
        // A client cannot know which member gets its call, so the header that any of them wants will do.
        if context.members().iter().flat_map(|it| it.csrf_headers()).any(|name| head.headers.contains_key(name)) {
            headers.entry(CSRF_HEADER).or_insert(HeaderValue::from_static("heddle"));
        }
        let is_https = context.config().tls.server.is_some();
        let url =
            forwarded::public_url(&head.headers, &head.extensions, is_https, head.uri.path().trim_end_matches('/'));
        let method = head.method.clone();
        let body = Bytes::from_request(Request::from_parts(head, body), api).await;
        let write = RestWrite::new(rest.0, method, headers, body.map_err(|it| Reply::bad_request(it.body_text()))?);
        Ok(Self { federation: api.federation.clone(), context, write, url })
    }
}

impl FromRequest<Arc<Api>> for WithDocument {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &Arc<Api>) -> Result<Self, Problem> {
        let call = WriteCall::from_request(request, api).await?;
        Ok(Self(WriteCall { write: call.write.with(call.write.document()?), ..call }))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, Problem> {
        let parameters = RawPathParams::from_request_parts(head, state).await;
        let parameters = parameters.map_err(|error| Reply::bad_request(error.body_text()))?;
        Ok(Self(parameters.iter().find(|(name, _)| *name == "id").unwrap_or_default().1.to_owned()))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for AppId {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, Problem> {
        Ok(Self(application_id(&Id::from_request_parts(head, state).await?.0)?))
    }
}
