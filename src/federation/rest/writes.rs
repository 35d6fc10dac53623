//! The writes of the REST API that go to what exists: an application, a node, or one cluster.

use http::HeaderValue;
use http::header::CONTENT_TYPE;
use yarn_api::ApplicationId;
use yarn_api::json::Json;
use yarn_api::rest::{BadDocument, Document, Reply, Request};

use super::{Endpoint, RestResult, is_not_found};
use crate::federation::answer::from_member;
use crate::federation::{Action, Error, Origin, Scope};
use crate::member::{Member, Write};
use crate::model::Outcome;

/// A client's write, as it is passed on.
#[derive(Clone)]
pub struct RestChange {
    pub origin: Origin,
    pub request: Request,
    pub method: http::Method,
    /// Those of the client's that an RM acts on.
    pub headers: http::HeaderMap,
    pub body: bytes::Bytes,
}

impl RestChange {
    pub fn document(&self) -> Result<Document, BadDocument> {
        Document::new(self.body.clone())
    }

    pub fn with(&self, document: Document) -> Self {
        let mut change = Self { body: document.bytes, ..self.clone() };
        change.headers.insert(CONTENT_TYPE, HeaderValue::from_static(document.format.media_type()));
        change
    }
}

impl From<BadDocument> for Error<Reply> {
    fn from(error: BadDocument) -> Self {
        Self::refused(Reply::bad_request(error.to_string()))
    }
}

impl Scope<'_> {
    pub async fn write_application(
        &self,
        change: &RestChange,
        action: Action,
        id: ApplicationId,
        route: Endpoint,
    ) -> RestResult {
        self.change(&change.origin, action, id, |home| async move {
            self.pass_on(home, change, route).await.not_here_if(is_not_found)
        })
        .await
    }

    /// An RM also accepts the state that the application has already. That is no kill.
    pub async fn write_state(&self, change: &RestChange, id: ApplicationId, route: Endpoint) -> RestResult {
        let document = change.document()?;
        let fields = document.fields(route.shape.root());
        let state = fields.as_ref().ok().and_then(|fields| fields.one("state").ok());
        let Some(state) = state.filter(|state| !["", "KILLED"].contains(state)) else {
            return self.write_application(&change.with(document.clone()), Action::Kill, id, route).await;
        };
        // Nothing else of the body goes along, so no RM can read a kill in it that would have no record.
        let change = &change.with(Document::new(Json::object([("state", state.into())]).to_string().into())?);
        self.send_home(&change.origin.caller, id, |home| async move {
            self.pass_on(home, change, route).await.not_here_if(is_not_found)
        })
        .await
    }

    pub async fn move_application(&self, change: &RestChange, id: ApplicationId, route: Endpoint) -> RestResult {
        let document = change.document()?;
        let fields = &document.fields(route.shape.root())?;
        let queue = fields.one("queue")?;
        let send = |home| async move {
            match fields.with("queue", self.queue_name_on(home, queue).await.into()).bare() {
                Ok(spelled) => self.pass_on(home, &change.with(spelled), route).await.not_here_if(is_not_found),
                Err(error) => Outcome::Refused(Reply::bad_request(error.to_string())),
            }
        };
        self.change(&change.origin, Action::Move, id, send).await
    }

    /// For a route that makes sense only for one cluster.
    pub async fn write_cluster(&self, change: &RestChange, route: Endpoint) -> RestResult {
        self.configure(self.sole_member()?, change, route).await
    }

    pub async fn write_node(&self, change: &RestChange, node: &str, route: Endpoint) -> RestResult {
        let homes = self.node_homes(&change.origin.caller, &[node]).await?;
        self.configure(homes[0], change, route).await
    }

    pub(super) async fn configure(&self, member: &Member, change: &RestChange, route: Endpoint) -> RestResult {
        let sending = async { from_member(member.name(), self.pass_on(member, change, route).await) };
        self.federation.auditing(change.origin.begin(Action::Configure, change.request.path()), sending).await
    }

    /// Sends a write once, and translates the answer.
    pub(super) async fn pass_on(&self, member: &Member, change: &RestChange, route: Endpoint) -> Outcome<Reply, Reply> {
        let write = Write { method: change.method.clone(), headers: change.headers.clone(), body: change.body.clone() };
        let sent = async {
            let request = self.request_for(member, &change.request, route).await?;
            member.write(&request, &write, self.arrived).await
        };
        let written = match sent.await {
            Ok(written) => written,
            Err(failure) => return failure.into(),
        };
        let as_it_came = Reply::new(written.status, written.body.clone());
        // An RM answers some of a client's mistakes with a server error. A proxy's error has no such body.
        if written.status.is_server_error() && as_it_came.exception().is_some() {
            return Outcome::Refused(as_it_came);
        }
        written.into_outcome().map(|body| match route.translate(&body) {
            Ok(reply) if !body.is_empty() => Reply { status: as_it_came.status, ..reply },
            _ => as_it_came,
        })
    }
}
