//! The routes of reservations.

use yarn_api::json::Json;
use yarn_api::rest::Shape::{self, Bare};

use super::RestResult;
use super::call::{Call, WriteCall};
use crate::federation::{Action, Answer, ReadKind, fan_out};
use crate::merge;
use crate::protocol::rest::Endpoint;

pub async fn list(Call { context, rest, .. }: Call) -> RestResult {
    let outcomes = fan_out(&context, |member| rest.reservations(member, context.arrived)).await;
    let lists = outcomes.read(|document| Shape::RESERVATIONS.open(document));
    let any_is_found = lists.answers().any(|list| list.list("reservations").next().is_some());
    let lists =
        lists.check_missing(ReadKind::of_reservations(rest.0.query.get("reservation-id").is_some(), any_is_found))?;
    Ok(lists.map(|lists| Shape::RESERVATIONS.close(merge::rest::reservations(&lists.values))))
}

pub async fn new_id(WriteCall { federation, context, .. }: WriteCall) -> RestResult {
    let id = federation.placer.new_reservation(&context).await?;
    Ok(Answer::local(Bare("new-reservation").close(Json::object([("reservation-id", id.to_string().into())]))))
}

pub async fn submit(WriteCall { federation, context, write, .. }: WriteCall) -> RestResult {
    federation.submitter.submit(&context, write.into_reservation()?).await
}

pub async fn update(call: WriteCall) -> RestResult {
    change(call, Action::UpdateReservation, "reservation-update-context", "reservation-update-response").await
}

pub async fn delete(call: WriteCall) -> RestResult {
    change(call, Action::DeleteReservation, "reservation-delete-context", "reservation-delete-response").await
}

/// As a submit, it is sent as XML, which all releases read alike.
async fn change(call: WriteCall, action: Action, request_root: &str, answer_root: &'static str) -> RestResult {
    let WriteCall { federation, context, write, .. } = call;
    let document = write.document()?;
    let fields = document.fields(request_root)?;
    let (id, write, endpoint) =
        (fields.id("reservation")?, write.with(fields.as_xml()?), Endpoint::of(Bare(answer_root)));
    federation.updater.reservation(&context, action, id, |member| write.send(member, endpoint, context.arrived)).await
}
