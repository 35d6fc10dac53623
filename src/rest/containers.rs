//! An application's containers: those at its home, and those of its parts.

use std::sync::Arc;

use yarn_api::rest::Shape;
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use super::RestResult;
use super::applications::read_below;
use super::call::{AppId, Call};
use crate::merge::rest as merge;
use crate::protocol::rest::{Endpoint, Rest};

const LIST: Endpoint = Endpoint::of(Shape::Untyped("containers"));
const ONE: Endpoint = Endpoint::of(Shape::Untyped("container"));

pub async fn list(call: Call, AppId(id): AppId) -> RestResult {
    let (api, context, of_part) = (call.api.clone(), call.context.clone(), of_part(&call.rest, id, None));
    let mut answer = read_below(call, AppId(id), LIST).await?;
    let ask = |member| of_part.fetch(Arc::as_ref(member), LIST, context.arrived);
    let parts = api.federation.locator.ask_parts(&context, id, answer.home.as_ref(), ask).await;
    let mut documents = parts.answers(&mut answer.missing);
    if !documents.is_empty() {
        documents.insert(0, answer.value.body.to_bytes());
        let _permit = context.merge_permit(documents.iter().map(|document| document.len()).sum()).await?;
        let each: Vec<_> = documents.iter().map(|document| LIST.shape.open(document).unwrap_or_default()).collect();
        answer.value = LIST.shape.close(merge::containers(&each));
    }
    Ok(answer)
}

pub async fn read(call: Call, AppId(id): AppId) -> RestResult {
    let (api, context, rest) = (call.api.clone(), call.context.clone(), call.rest.clone());
    let last_segment = rest.0.path().trim_end_matches('/').rsplit('/').next();
    match (read_below(call, AppId(id), ONE).await, last_segment.and_then(|it| it.parse().ok())) {
        (Err(error), Some(container)) => {
            let of_part = of_part(&rest, id, Some(container));
            let ask = |member| of_part.read(Arc::as_ref(member), ONE, context.arrived);
            api.federation.locator.ask_parts(&context, id, None, ask).await.or(error)
        }
        (result, _) => result,
    }
}

/// A part has only one attempt, whatever the job's is.
fn of_part(rest: &Rest, application: ApplicationId, container: Option<ContainerId>) -> Rest {
    let (id, attempt) = (application.to_string(), AttemptId { application, attempt: 1 }.to_string());
    let container = container.map(|container| container.to_string());
    let path = ["apps", &id, "appattempts", &attempt, "containers"].into_iter().chain(container.as_deref());
    Rest(rest.0.at(&Vec::from_iter(path)))
}
