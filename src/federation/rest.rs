//! The calls of the REST API. Each takes the client's request, translates it for the members, and gives the reply of
//! one big RM.

mod applications;
mod documents;
mod gateway;
mod labels;
mod nodes;
mod queues;
mod scheduler;
mod submit;
mod tokens;
mod web;
mod writes;

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
pub use documents::Merged;
use hadoop_common::{Caller, Failure, MissingReason};
use heddle_runtime::work;
use http::StatusCode;
pub(super) use scheduler::LastTree;
pub use tokens::TOKEN_HEADER;
pub use writes::RestChange;
use yarn_api::Version;
use yarn_api::json::Json;
use yarn_api::queue::QueueTree;
use yarn_api::rest::{Format, Reply, Request, Shape, Unreadable};

use super::answer::from_member;
use super::{Action, Answer, Error, Origin, Scope};
use crate::member::{Member, Write};
use crate::merge::rest::queue_paths;
use crate::model::{Health, Outcome};

pub type RestResult = Result<Answer<Reply>, Error<Reply>>;

/// How one route differs between versions of Hadoop.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub shape: Shape,
    /// Older releases lack it. Vendors add routes under old version numbers, so every member is asked.
    pub optional: bool,
    /// Hadoop 3.5 fails to write a few documents as JSON.
    pub broken_json: bool,
}

impl Endpoint {
    pub const fn of(shape: Shape) -> Self {
        Self { shape, optional: false, broken_json: false }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub const fn with_broken_json(self) -> Self {
        Self { broken_json: true, ..self }
    }

    /// A member's document in Hadoop 3.4's dialect. Most need no change, and pass as they came.
    fn translate(self, document: &Bytes) -> Result<Reply, Unreadable> {
        let content = work::over_bytes(document.len(), || self.shape.open(document))?;
        let unchanged = matches!(self.shape, Shape::Wrapped(_)) && !content.is_empty();
        Ok(if unchanged { Reply::ok(document.clone()) } else { self.shape.close(content) })
    }
}

impl Scope<'_> {
    /// Reads a route that makes sense only for one cluster, such as its scheduler's config.
    pub async fn read_cluster(&self, request: &Request, route: Endpoint) -> RestResult {
        let member = self.sole_member()?;
        let fetched = self.fetch(member, request, route).await;
        let bytes = if let Outcome::Answered(document) = &fetched { document.len() } else { 0 };
        let _permit = self.merge_permit(&request.caller, bytes).await?;
        from_member(member.name(), fetched.read(|document| route.translate(&document)))
    }

    /// The same for a GET that changes something, such as one that switches tracing on.
    pub async fn trigger_cluster(&self, request: &Request, route: Endpoint) -> RestResult {
        let member = self.sole_member()?;
        from_member(member.name(), self.trigger(member, request, route).await)
    }

    /// The same for one that changes the cluster's settings, and so leaves a record.
    pub async fn configure_by_get(&self, origin: &Origin, request: &Request, route: Endpoint) -> RestResult {
        let (federation, named, origin, request) =
            (self.federation.clone(), self.named.clone(), origin.clone(), request.clone());
        let change = async move {
            let (scope, begun) =
                (Scope { named, ..federation.scope() }, origin.begin(Action::Configure, request.path()));
            federation.auditing(begun, scope.trigger_cluster(&request, route)).await
        };
        self.federation.detach(change).await
    }

    fn sole_member(&self) -> Result<&Arc<Member>, Error<Reply>> {
        match self.members() {
            [member] => Ok(member),
            _ => Err(Error::refused(Reply::bad_request(format!(
                "this route is about one cluster: put /clusters/NAME before its path; the clusters are {}",
                self.names()
            )))),
        }
    }

    async fn fetch(&self, member: &Member, request: &Request, route: Endpoint) -> Outcome<Bytes, Reply> {
        let request = match self.request_for(member, request, route).await {
            Ok(request) => request,
            Err(failure) => return failure.into(),
        };
        // Where the version says that JSON will fail, the RM is spared the error. Elsewhere its answer shows it.
        let is_known_to_fail = route.broken_json
            && member.dialect(self.arrived).await.is_ok_and(|dialect| dialect.version() >= Version::V3_5);
        if !is_known_to_fail {
            match member.read(&request, self.arrived).await {
                Outcome::Failed(failure) if route.broken_json && lacks_json_writer(&failure) => {}
                outcome => return outcome,
            }
        }
        let mut request = request.into_owned();
        request.accept = Format::Xml;
        member.read(&request, self.arrived).await
    }

    /// Sends a GET that writes: once, and for this client alone. Some of these answer with plain text.
    async fn trigger(&self, member: &Member, request: &Request, route: Endpoint) -> Outcome<Reply, Reply> {
        let sent = async {
            let request = self.request_for(member, request, route).await?;
            member.write(&request, &Write::default(), self.arrived).await
        };
        let outcome = sent.await.map_or_else(Outcome::Failed, |written| written.into_outcome());
        outcome.map(|body| route.translate(&body).unwrap_or_else(|_| Reply::ok(body)))
    }

    /// A 404 page shows that an RM lacks a route only if that RM is up. A proxy before one that is down may send it too.
    async fn request_for<'r>(
        &self,
        member: &Member,
        request: &'r Request,
        route: Endpoint,
    ) -> Result<Cow<'r, Request>, Failure> {
        member.dialect(self.arrived).await?;
        let is_optional = route.optional && member.status().health == Health::Up;
        Ok(if is_optional { Cow::Owned(request.clone().for_optional_route()) } else { Cow::Borrowed(request) })
    }

    /// Empty if the member does not say.
    async fn read_queue_paths(&self, member: &Member, caller: &Caller) -> QueueTree {
        self.read_queues(member, caller, queue_paths).await.unwrap_or_default()
    }

    /// What `read` finds in a member's `scheduler` document, unless the member does not show it.
    pub(super) async fn read_queues<T>(&self, member: &Member, caller: &Caller, read: fn(&Json) -> T) -> Option<T> {
        let Outcome::Answered(document) = member.read(&Request::api(caller, &["scheduler"]), self.arrived).await else {
            return None;
        };
        let _permit = self.merge_permit(caller, document.len()).await.ok()?;
        work::over_bytes(document.len(), || {
            Shape::SCHEDULER.open_folded(&document).ok().filter(|tree| !tree.is_empty()).map(|tree| read(&tree))
        })
    }
}

fn for_queue(request: &Request, queue: &str) -> Request {
    let mut request = request.clone();
    request.query.set("queue", queue);
    request
}

fn lacks_json_writer(failure: &Failure) -> bool {
    failure.reason == MissingReason::Error && failure.detail.contains("MessageBodyWriter not found")
}

pub(super) fn is_not_found(refusal: &Reply) -> bool {
    refusal.status == StatusCode::NOT_FOUND
}
