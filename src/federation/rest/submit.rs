//! The writes of the REST API that make applications and reservations.

use std::str::FromStr;
use std::sync::Arc;

use hadoop_common::Caller;
use yarn_api::json::Json;
use yarn_api::rest::Shape::{self, Bare};
use yarn_api::rest::{BadDocument, Document, Fields, Reply, resource};
use yarn_api::{ApplicationId, ReservationId, Resource};

use super::writes::RestChange;
use super::{Endpoint, RestResult};
use crate::federation::{Action, Answer, Error, Scope};
use crate::member::Member;
use crate::model::Outcome;
use crate::routing::Job;

const SUBMISSION: &str = "application-submission-context";

impl Scope<'_> {
    pub async fn offer_application(&self, caller: &Caller) -> RestResult {
        let (id, largest) = self.new_application(caller).await?;
        let capability = resource::write_in(&largest.amounts, &largest.units);
        let offer = [("application-id", id.to_string().into()), ("maximum-resource-capability", capability)];
        Ok(Answer::local(Shape::NEW_APPLICATION.close(Json::object(offer))))
    }

    pub async fn offer_reservation(&self) -> RestResult {
        let id = self.new_reservation().await?;
        Ok(Answer::local(Bare("new-reservation").close(Json::object([("reservation-id", id.to_string().into())]))))
    }

    /// The answer comes with the id that was submitted.
    pub async fn submit_application<'s>(
        &'s self,
        change: &RestChange,
    ) -> Result<(ApplicationId, Answer<Reply>), Error<Reply>> {
        let document = &change.document()?;
        let fields = &document.fields(SUBMISSION)?;
        let id = parse(fields.one("application-id")?, "application")?;
        self.note_tokens_in_document(id, fields).await?;
        let send = |scope: Scope<'s>, member: &'s Arc<Member>, queue: Option<String>| async move {
            let renamed = queue.map(|queue| fields.with("queue", queue.into()));
            let changed = match scope
                .document_with_tokens_at(member, &change.origin.caller, renamed.as_ref().unwrap_or(fields))
                .await
            {
                Ok(with_tokens) => with_tokens.or(renamed),
                Err(failure) => return failure.into(),
            };
            let translated = match changed {
                Some(changed) => changed.bare(),
                None if fields.is_wrapped_json() => fields.bare(),
                None => Ok(document.clone()),
            };
            scope.send_document(member, change, translated, Endpoint::of(Bare(SUBMISSION))).await
        };
        Ok((id, self.submit(&change.origin, id, job(fields)?, send).await?))
    }

    pub async fn submit_reservation<'s>(&'s self, change: &RestChange) -> RestResult {
        let document = change.document()?;
        let fields = &document.fields("reservation-submission-context")?;
        let id: ReservationId = parse(fields.one("reservation-id")?, "reservation")?;
        let name = fields.content.get("reservation-definition").get("reservation-name").text().to_owned();
        let job = Job { queue: fields.one("queue")?.to_owned(), name, ..Job::default() };
        let send = |scope: Scope<'s>, member, queue: Option<String>| async move {
            let renamed = queue.map(|queue| fields.with("queue", queue.into()));
            scope
                .send_reservation(member, change, renamed.as_ref().unwrap_or(fields), "reservation-submission-response")
                .await
        };
        self.submit(&change.origin, id, job, send).await
    }

    pub async fn update_reservation(&self, change: &RestChange) -> RestResult {
        let roots = ["reservation-update-context", "reservation-update-response"];
        self.write_reservation(change, Action::UpdateReservation, roots).await
    }

    pub async fn delete_reservation(&self, change: &RestChange) -> RestResult {
        let roots = ["reservation-delete-context", "reservation-delete-response"];
        self.write_reservation(change, Action::DeleteReservation, roots).await
    }

    async fn write_reservation(
        &self,
        change: &RestChange,
        action: Action,
        [asked, answered]: [&'static str; 2],
    ) -> RestResult {
        let document = change.document()?;
        let fields = &document.fields(asked)?;
        let id = parse(fields.one("reservation-id")?, "reservation")?;
        let send = |member| self.send_reservation(member, change, fields, answered);
        self.change_reservation(&change.origin, action, id, send).await
    }

    /// Some releases take a reservation's JSON only under its root key, and others only without. All read XML alike.
    async fn send_reservation(
        &self,
        member: &Arc<Member>,
        change: &RestChange,
        fields: &Fields<'_>,
        answer_root: &'static str,
    ) -> Outcome<Reply, Reply> {
        self.send_document(member, change, fields.as_xml(), Endpoint::of(Bare(answer_root))).await
    }

    async fn send_document(
        &self,
        member: &Member,
        change: &RestChange,
        document: Result<Document, BadDocument>,
        route: Endpoint,
    ) -> Outcome<Reply, Reply> {
        match document {
            Ok(document) => self.pass_on(member, &change.with(document), route).await,
            Err(error) => Outcome::Refused(Reply::bad_request(error.to_string())),
        }
    }
}

fn parse<Id: FromStr>(text: &str, kind: &str) -> Result<Id, Error<Reply>> {
    let refusal = |_| Reply::bad_request(format!("java.lang.Exception: Could not parse {kind} id {text:.256}"));
    text.parse().map_err(refusal).map_err(Error::refused)
}

fn job(fields: &Fields) -> Result<Job, Error<Reply>> {
    let given = |key| fields.one(key).map(|text| Some(text).filter(|text| !text.is_empty()));
    let managed = !matches!(fields.one("unmanaged-AM")?, "true" | "1");
    Ok(Job {
        queue: fields.one("queue")?.to_owned(),
        name: fields.one("application-name")?.to_owned(),
        kind: given("application-type")?.unwrap_or(Job::DEFAULT_TYPE).to_owned(),
        tags: fields.once("application-tags")?.list("tag").map(|tag| tag.text().to_owned()).collect(),
        label: given("app-node-label-expression")?.map(str::to_owned),
        master_label: given("am-container-node-label-expression")?.map(str::to_owned),
        master: if managed { resource::read(fields.once("resource")?) } else { Resource::default() },
        reservation: given("reservation-id")?.map(|id| parse(id, "reservation")).transpose()?,
        ..Job::default()
    })
}
