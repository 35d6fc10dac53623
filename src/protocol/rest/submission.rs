//! Submissions over REST.

use http::StatusCode;
use tokio::time::Instant;
use url::Url;
use yarn_api::json::Json;
use yarn_api::rest::Shape::Bare;
use yarn_api::rest::{BadDocument, Document, Fields, Reply, resource};
use yarn_api::token::Token;
use yarn_api::{ApplicationId, ReservationId, Resource};

use super::{Endpoint, RestWrite};
use crate::member::Member;
use crate::model::Outcome;
use crate::pool::JobSettings;
use crate::protocol::{Changes, Payload, Storable, Submission, Tokens};
use crate::routing::{Job, SpanSettings};
use crate::site::file_system_name;

const APPLICATION: &str = "application-submission-context";
const RESERVATION: &str = "reservation-submission-context";
const LAUNCH: &str = "am-container-spec";
const LOG_AGGREGATION: [&str; 6] = [
    "log-include-pattern",
    "log-exclude-pattern",
    "rolled-log-include-pattern",
    "rolled-log-exclude-pattern",
    "log-aggregation-policy-class-name",
    "log-aggregation-policy-parameters",
];

pub enum RestPayload {
    Application(RestWrite),
    Reservation(RestWrite),
}

impl RestWrite {
    pub fn into_application(self) -> Result<Submission<RestPayload>, Reply> {
        let document = self.document()?;
        let fields = &document.fields(APPLICATION)?;
        Ok(Submission {
            id: fields.id::<ApplicationId>("application")?.into(),
            job: job(fields)?,
            tokens: tokens(fields).unwrap_or_default(),
            cancels_tokens: !matches!(fields.one("cancel-tokens-when-complete")?, "false" | "0"),
            payload: RestPayload::Application(self),
        })
    }

    fn application_id(&self) -> Option<ApplicationId> {
        self.document().ok()?.fields(APPLICATION).ok()?.id("application").ok()
    }

    pub fn into_reservation(self) -> Result<Submission<RestPayload>, Reply> {
        let document = self.document()?;
        let fields = &document.fields(RESERVATION)?;
        let id: ReservationId = fields.id("reservation")?;
        let name = fields.content.get("reservation-definition").get("reservation-name").text().to_owned();
        let job = Job { queue: fields.one("queue")?.to_owned(), name, ..Job::default() };
        Ok(Submission::without_tokens(id, job, RestPayload::Reservation(self)))
    }
}

impl Payload for RestPayload {
    type Answer = Reply;
    type Refusal = Reply;

    async fn send(&self, member: &Member, changes: &Changes, arrived: Instant) -> Outcome<Reply, Reply> {
        let (write, document, answer) = match self {
            Self::Application(write) => (write, application(write, changes), APPLICATION),
            Self::Reservation(write) => (write, reservation(write, changes), "reservation-submission-response"),
        };
        let outcome = write.send_with(document, member, Endpoint::of(Bare(answer)), arrived).await;
        // This protocol's submit has no field for a lifetime.
        if let (Outcome::Answered(_), Some(time), Some(id)) = (&outcome, changes.expires, write.application_id()) {
            member.set_expiry(&write.request.caller, id, time).await;
        }
        outcome
    }
}

impl Storable for RestPayload {
    fn accepted() -> Reply {
        Reply::new(StatusCode::ACCEPTED, "")
    }

    fn terms(&self, _: i64) -> JobSettings {
        let (Self::Application(write) | Self::Reservation(write)) = self;
        let Ok(document) = write.document() else { return JobSettings::default() };
        let content = document.fields(APPLICATION).map(|fields| fields.content).unwrap_or_default();
        let acl = |kind| {
            let entries = content.get(LAUNCH).get("application-acls").list("entry");
            entries
                .filter(|entry| entry.get("key").text() == kind)
                .last()
                .map_or("", |it| it.get("value").text())
                .to_owned()
        };
        let priority = content.get("priority").text().parse().ok();
        JobSettings { priority, expires: None, view_acl: acl("VIEW_APP"), modify_acl: acl("MODIFY_APP") }
    }

    fn to_stored(&self) -> Vec<u8> {
        let (Self::Application(write) | Self::Reservation(write)) = self;
        write.to_stored()
    }
}

/// It goes as it came, unless it must change or has a root key, which not every release takes.
fn application(write: &RestWrite, changes: &Changes) -> Result<Document, BadDocument> {
    let document = write.document()?;
    let fields = changed(document.fields(APPLICATION)?, changes);
    let is_unchanged = changes.queue.is_none()
        && changes.priority.is_none()
        && changes.tokens.is_none()
        && changes.environment.is_empty()
        && !fields.is_wrapped_json();
    if is_unchanged { Ok(document.clone()) } else { fields.bare() }
}

/// Some releases take a reservation's JSON only under its root key, and others only without. All read XML alike.
fn reservation(write: &RestWrite, changes: &Changes) -> Result<Document, BadDocument> {
    changed(write.document()?.fields(RESERVATION)?, changes).as_xml()
}

fn changed<'a>(mut fields: Fields<'a>, changes: &Changes) -> Fields<'a> {
    if let Some(queue) = &changes.queue {
        fields.content.set("queue", queue.clone().into());
    }
    if let Some(priority) = changes.priority {
        fields.content.set("priority", i64::from(priority).into());
    }
    if let Some(launch) = fields.content.get_mut(LAUNCH).filter(|_| !changes.environment.is_empty()) {
        let mut entries = launch.get_mut("environment").map(|it| it.take_list("entry")).unwrap_or_default();
        entries.retain(|entry| changes.environment.iter().all(|(name, _)| name != entry.get("key").text()));
        let added = changes.environment.iter().cloned();
        entries.extend(added.map(|(name, value)| Json::object([("key", name.into()), ("value", value.into())])));
        launch.set("environment", Json::object([("entry", Json::Array(entries))]));
    }
    let credentials = fields.content.get_mut(LAUNCH).and_then(|launch| launch.get_mut("credentials"));
    if let (Some(credentials), Some(tokens)) = (credentials, &changes.tokens) {
        let entry = |(alias, token): &(String, Token)| {
            Json::object([("key", alias.clone().into()), ("value", token.to_url_string().into())])
        };
        credentials.set("tokens", Json::object([("entry", Json::Array(tokens.iter().map(entry).collect()))]));
    }
    fields
}

fn job(fields: &Fields) -> Result<Job, Reply> {
    let given = |key| fields.one(key).map(|text| Some(text).filter(|text| !text.is_empty()));
    let managed = !matches!(fields.one("unmanaged-AM")?, "true" | "1");
    let files = fields.content.get(LAUNCH).get("local-resources").list("entry").filter_map(|entry| {
        let url = Url::parse(entry.get("value").get("resource").text()).ok()?;
        file_system_name(url.scheme(), url.host_str()?, url.port())
    });
    let keeps = matches!(fields.one("keep-containers-across-application-attempts")?, "true" | "1");
    let command = fields.content.get(LAUNCH).get("commands").get("command").text();
    let logs = LOG_AGGREGATION.map(|key| fields.content.get("log-aggregation-context").get(key).text());
    let job = Job {
        span: Some(
            SpanSettings::new(keeps, command.as_bytes(), logs.map(|text| Some(text).filter(|text| !text.is_empty())))
                .into(),
        ),
        queue: fields.one("queue")?.to_owned(),
        name: fields.one("application-name")?.to_owned(),
        kind: given("application-type")?.unwrap_or(Job::DEFAULT_TYPE).to_owned(),
        tags: fields.once("application-tags")?.list("tag").map(|tag| tag.text().to_owned()).collect(),
        label: given("app-node-label-expression")?.map(str::to_owned),
        master_label: given("am-container-node-label-expression")?.map(str::to_owned),
        master: if managed { resource::read(fields.once("resource")?) } else { Resource::default() },
        reservation: given("reservation-id")?.map(|_| fields.id("reservation")).transpose()?,
        ..Job::default()
    };
    Ok(job.with_files_on(files))
}

/// None if one cannot be read, for which the RM has its own words.
fn tokens(fields: &Fields) -> Option<Tokens> {
    let read = |entry: &Json| {
        Some((entry.get("key").text().to_owned(), Token::from_url_string(entry.get("value").text()).ok()?))
    };
    fields.content.get(LAUNCH).get("credentials").get("tokens").list("entry").map(read).collect()
}
