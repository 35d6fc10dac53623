//! The calls of the REST API. Each takes the client's request, translates it for the members, and gives the reply of
//! one big RM.

mod applications;
mod documents;
mod gateway;
mod nodes;
mod queues;
mod scheduler;
mod submit;
mod tokens;
mod writes;

use std::sync::Arc;

use bytes::Bytes;
pub use documents::Merged;
use http::StatusCode;
pub(super) use scheduler::LastTree;
pub use tokens::TOKEN_HEADER;
pub use writes::RestChange;

use super::answer::from_member;
use super::{Action, Answer, Error, Origin, Scope};
use crate::member::{Member, Write};
use crate::model::{Absence, Failure, Outcome, Version};
use crate::wire::rest::{Format, Reply, Request, Shape, Unreadable};
use crate::work;

pub type RestResult = Result<Answer<Reply>, Error<Reply>>;

/// How one route differs between versions of Hadoop.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub shape: Shape,
    /// The first release that has it, if that is later than 2.10.
    pub since: Option<Version>,
    /// Hadoop 3.5 fails to write a few documents as JSON.
    pub broken_json: bool,
}

impl Endpoint {
    pub const fn of(shape: Shape) -> Self {
        Self { shape, since: None, broken_json: false }
    }

    pub const fn since(self, version: Version) -> Self {
        Self { since: Some(version), ..self }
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
        from_member(member.name(), self.fetch(member, request, route).await.read(|document| route.translate(&document)))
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
        match self.version_for(member, route).await {
            Ok(version) if route.broken_json && version >= Version::V3_5 => {
                let mut request = request.clone();
                request.accept = Format::Xml;
                member.read(&request, self.arrived).await
            }
            Ok(_) => member.read(request, self.arrived).await,
            Err(failure) => failure.into(),
        }
    }

    /// Sends a GET that writes: once, and for this client alone. Some of these answer with plain text.
    async fn trigger(&self, member: &Member, request: &Request, route: Endpoint) -> Outcome<Reply, Reply> {
        let sent = async {
            self.version_for(member, route).await?;
            member.write(request, &Write::default(), self.arrived).await
        };
        let outcome = sent.await.map_or_else(Outcome::Failed, |written| written.into_outcome());
        outcome.map(|body| route.translate(&body).unwrap_or_else(|_| Reply::ok(body)))
    }

    async fn version_for(&self, member: &Member, route: Endpoint) -> Result<Version, Failure> {
        let version = member.dialect(self.arrived).await?.version();
        if Some(version) < route.since {
            return Err(Failure::unsent(Absence::Unsupported, "its version of Hadoop lacks this route"));
        }
        Ok(version)
    }
}

pub(super) fn is_not_found(refusal: &Reply) -> bool {
    refusal.status == StatusCode::NOT_FOUND
}
