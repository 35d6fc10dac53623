//! The routes that make sense only for one cluster, such as its scheduler's config.

use bytes::Bytes;
use yarn_api::rest::Shape::Bare;

use super::RestResult;
use super::call::{Call, WriteCall};
use crate::federation::{Action, Federation, RequestContext, from_member};
use crate::protocol::rest::{Endpoint, Rest, RestWrite};

pub async fn read(Call { context, rest, .. }: Call, endpoint: Endpoint) -> RestResult {
    read_document(&context, &rest, endpoint).await
}

pub async fn read_document(context: &RequestContext, rest: &Rest, endpoint: Endpoint) -> RestResult {
    let member = context.sole_member()?;
    let fetched = rest.fetch(member, endpoint, context.arrived).await;
    let _permit = context.merge_permit(fetched.answer().map_or(0, Bytes::len)).await?;
    from_member(member.name(), fetched.read(|document| endpoint.translate(&document)))
}

/// For a GET that changes something, such as one that switches tracing on.
pub async fn send_get(Call { context, rest, .. }: Call, endpoint: Endpoint) -> RestResult {
    let member = context.sole_member()?;
    from_member(member.name(), rest.send_once(member, endpoint, context.arrived).await)
}

/// This GET changes the cluster's settings, and so leaves a record.
pub async fn format_scheduler_conf(call: Call) -> RestResult {
    let (federation, origin, path) =
        (call.api.federation.clone(), call.context.origin.clone(), call.rest.0.path().to_owned());
    let (audit, change) = (federation.audit.clone(), send_get(call, Endpoint::of(Bare("format")).optional()));
    federation.detach(async move { audit.around(&origin, Action::Configure, path, change).await }).await
}

pub async fn change(WriteCall { federation, context, write, .. }: WriteCall, endpoint: Endpoint) -> RestResult {
    configure(&federation, &context, &write, endpoint).await
}

/// Sends a change of labels, nodes or the scheduler to the call's one member, and records it.
pub async fn configure(
    federation: &Federation,
    context: &RequestContext,
    write: &RestWrite,
    endpoint: Endpoint,
) -> RestResult {
    let member = context.sole_member()?;
    let sending = async { from_member(member.name(), write.send(member, endpoint, context.arrived).await) };
    federation.audit.around(&context.origin, Action::Configure, write.request.path(), sending).await
}
