//! `/heddle/v1/events`: changes of applications' states and of members' health, as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use aide::axum::routing::get_with;
use aide::generate::GenContext;
use aide::openapi::{MediaType, Operation, Response as Described, StatusCode};
use aide::operation::OperationOutput;
use axum::response::sse::{Event as Message, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use hadoop_common::Proof;
use heddle_runtime::admission::CallKind;
use http::HeaderMap;
use serde_json::json;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use yarn_api::rest::Reply;

use super::{Asker, Problem, Routes, summary};
use crate::federation::{Event, Events};
use crate::model::MemberName;

const LIFETIME: Duration = Duration::from_hours(1);
const TOKEN_LIFETIME: Duration = Duration::from_mins(1);

struct EventStream(Response);

/// The streams end when the gateway is `stopping`, and their readers resume on another replica.
pub fn routes(stopping: CancellationToken) -> Routes {
    let events = move |asker, headers| events(asker, headers, stopping.clone());
    let about = summary("Changes of applications' states and of members' health. The header Last-Event-ID resumes");
    Routes::new().api_route("/heddle/v1/events", get_with(events, about))
}

async fn events(
    Asker(federation, origin): Asker,
    headers: HeaderMap,
    stopping: CancellationToken,
) -> Result<EventStream, Problem> {
    let last = headers.get("last-event-id").filter(|id| !id.is_empty()).map(|id| {
        let id = id.to_str().ok().and_then(|id| id.parse().ok()).filter(|id| *id >= 0);
        id.ok_or_else(|| Reply::bad_request("Last-Event-ID must be the id of an event"))
    });
    let under_way = federation.admit::<Reply>(&origin.caller, CallKind::Read, 0)?;
    // A token may be cancelled at any time, and a cookie expires. The reader resumes, and so logs in again.
    let lifetime = if origin.caller.proof() == Proof::Token { TOKEN_LIFETIME } else { LIFETIME };
    let events = federation.history.events(origin, last.transpose()?).await?;
    let first = gap(&events).unwrap_or_else(|| position(&events));
    let batches = stream::unfold((events, under_way), async |(mut events, under_way)| {
        let mut batch: Vec<_> = events.next().await.ok()?.into_iter().map(message).collect();
        batch.extend(gap(&events));
        // So that a reader who may see little does not resume from long ago.
        if batch.is_empty() {
            batch.push(position(&events));
        }
        Some((stream::iter(batch), (events, under_way)))
    });
    let messages =
        stream::iter([first]).chain(batches.flatten()).take_until(timeout(lifetime, stopping.cancelled_owned()));
    let sse = Sse::new(messages.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    // Otherwise nginx holds events back until its buffer is full.
    Ok(EventStream(([("x-accel-buffering", "no")], sse).into_response()))
}

fn gap(events: &Events) -> Option<Message> {
    let message =
        r#"{"message":"some events may be missing: they were purged, or a cluster did not tell your rights"}"#;
    events.has_missed.then(|| position(events).event("gap").data(message))
}

/// It has no data, so a reader only notes its id.
fn position(events: &Events) -> Message {
    Message::default().id(events.position.to_string())
}

fn message((cluster, event): (MemberName, Event)) -> Message {
    let mut data = json!(event.change);
    (data["cluster"], data["time"]) = (json!(cluster), json!(event.time()));
    let kind = if event.change.app().is_some() { "application" } else { "cluster" };
    Message::default().id(event.id.to_string()).event(kind).data(data.to_string())
}

impl IntoResponse for EventStream {
    fn into_response(self) -> Response {
        self.0
    }
}

impl OperationOutput for EventStream {
    type Inner = ();

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> Vec<(Option<StatusCode>, Described)> {
        let content = [("text/event-stream".to_owned(), MediaType::default())].into();
        vec![(
            Some(StatusCode::Code(200)),
            Described { description: "The events".to_owned(), content, ..<_>::default() },
        )]
    }
}
