//! Submissions over RPC.

use bytes::Bytes;
use hadoop_common::Exception;
use tokio::time::Instant;
use yarn_api::proto::master::{self, ANYWHERE};
use yarn_api::proto::yarn::application_submission_context_proto::ApplicationTimeoutMapProto;
use yarn_api::proto::yarn::{
    ApplicationSubmissionContextProto, ContainerLaunchContextProto, One, PriorityProto,
    ReservationSubmissionRequestProto, StringStringMapProto,
};
use yarn_api::proto::{self, Method, required};
use yarn_api::token::Credentials;
use yarn_api::{ApplicationId, ReservationId, Resource, lifetime};

use super::{Rpc, edited};
use crate::member::Member;
use crate::model::Outcome;
use crate::pool::JobSettings;
use crate::protocol::{Changes, Payload, Storable, Submission, stored};
use crate::routing::{Job, SpanSettings};
use crate::site::file_system_name;
use crate::store;

impl Rpc {
    pub fn into_application(self) -> Result<Submission<Self>, Exception> {
        let encoded = self.submission_context()?;
        let context: ApplicationSubmissionContextProto = proto::decode(&encoded)?;
        Ok(Submission {
            id: ApplicationId::from(required(context.application_id)?).into(),
            tokens: credentials(&encoded).map(|credentials| credentials.tokens).unwrap_or_default(),
            cancels_tokens: context.cancel_tokens_when_complete(),
            job: job(context),
            payload: self,
        })
    }

    pub fn into_reservation(self) -> Result<Submission<Self>, Exception> {
        let request: ReservationSubmissionRequestProto = proto::decode(&self.request)?;
        let id = ReservationId::from(required(request.reservation_id)?);
        let name = request.reservation_definition.and_then(|it| it.reservation_name).unwrap_or_default();
        let job = Job { queue: request.queue.unwrap_or_default(), name, ..Job::default() };
        Ok(Submission::without_tokens(id, job, self))
    }

    fn submission_context(&self) -> Result<Bytes, Exception> {
        Ok(proto::item(&self.request)?.unwrap_or_default())
    }
}

impl Payload for Rpc {
    type Answer = Bytes;
    type Refusal = Exception;

    async fn send(&self, member: &Member, changes: &Changes, arrived: Instant) -> Outcome<Bytes, Exception> {
        let call = match self.method {
            Method::SubmitReservation => {
                self.with(&ReservationSubmissionRequestProto { queue: changes.queue.clone(), ..Default::default() })
            }
            _ => self.with(&One { item: self.submission_context().ok().map(|it| changed(&it, changes)) }),
        };
        call.write(member, arrived).await
    }
}

impl Storable for Rpc {
    fn accepted() -> Bytes {
        Bytes::new()
    }

    fn terms(&self, now: i64) -> JobSettings {
        let context = self.submission_context().ok().and_then(|encoded| proto::decode(&encoded).ok());
        let context: ApplicationSubmissionContextProto = context.unwrap_or_default();
        let launch: ContainerLaunchContextProto =
            proto::decode(&context.am_container_spec.unwrap_or_default()).unwrap_or_default();
        let acl = |kind| {
            launch.application_ac_ls.iter().rfind(|it| it.access_type() == kind).map_or("", |it| it.acl()).to_owned()
        };
        let seconds = context.application_timeouts.last().map(|it| it.timeout()).filter(|seconds| *seconds > 0);
        JobSettings {
            priority: context.priority.map(|it| it.priority),
            expires: seconds.map(|seconds| now.saturating_add(seconds.saturating_mul(1000))),
            view_acl: acl(1),
            modify_acl: acl(2),
        }
    }

    fn to_stored(&self) -> Vec<u8> {
        [&[stored::RPC], &self.request[..]].concat()
    }
}

fn changed(context: &Bytes, changes: &Changes) -> Bytes {
    // An RM counts a lifetime from its own submit, and takes 0 for none.
    let lifetime = changes.expires.map(|time| ApplicationTimeoutMapProto {
        application_timeout_type: Some(lifetime::NUMBER),
        timeout: Some((time.saturating_sub(store::now()).saturating_add(999) / 1000).max(1)),
    });
    let plain = ApplicationSubmissionContextProto {
        queue: changes.queue.clone(),
        priority: changes.priority.map(|priority| PriorityProto { priority }),
        application_timeouts: Vec::from_iter(lifetime),
        ..Default::default()
    };
    let mut context = edited(context, |fields| fields.with(&plain));
    if !changes.environment.is_empty() {
        let variables = changes.environment.iter().cloned().map(|(key, value)| StringStringMapProto { key, value });
        context = master::with_environment(&context, variables.collect()).unwrap_or(context);
    }
    if let Some(tokens) = &changes.tokens
        && let Some(mut credentials) = credentials(&context)
    {
        credentials.tokens.clone_from(tokens);
        context = master::with_credentials(&context, credentials.write()).unwrap_or(context);
    }
    context
}

/// None if they cannot be read, for which the RM has its own words.
fn credentials(context: &Bytes) -> Option<Credentials> {
    Credentials::read(&master::credentials(context)?).ok()
}

fn job(submission: ApplicationSubmissionContextProto) -> Job {
    let requests = &submission.am_container_resource_request;
    let anywhere = requests.iter().find(|request| request.resource_name() == ANYWHERE).or(requests.first());
    let size = anywhere.and_then(|request| request.capability.as_ref()).or(submission.resource.as_ref());
    let size = size.filter(|_| !submission.unmanaged_am()).map(Resource::from).unwrap_or_default();
    let given = |label: Option<&String>| label.filter(|label| !label.trim().is_empty()).cloned();
    // Only a rack's name starts with a slash.
    let places = requests.iter().map(|request| request.resource_name());
    let mut near: Vec<_> = places.filter(|place| !["", ANYWHERE].contains(place)).collect();
    near.sort_by_key(|place| place.starts_with('/'));
    let launch = submission.am_container_spec.clone().unwrap_or_default();
    let files =
        master::file_locations(&launch).filter_map(|(scheme, host, port)| file_system_name(&scheme, &host, port));
    let logs = submission.log_aggregation_context.clone().unwrap_or_default();
    let logs = [
        &logs.include_pattern,
        &logs.exclude_pattern,
        &logs.rolled_logs_include_pattern,
        &logs.rolled_logs_exclude_pattern,
        &logs.log_aggregation_policy_class_name,
        &logs.log_aggregation_policy_parameters,
    ];
    let span = SpanSettings::new(
        submission.keep_containers_across_application_attempts(),
        &launch,
        logs.map(Option::as_deref),
    );
    let job = Job {
        span: Some(span.into()),
        queue: submission.queue().to_owned(),
        name: submission.application_name().to_owned(),
        kind: submission.application_type().to_owned(),
        label: given(submission.node_label_expression.as_ref()),
        master_label: given(anywhere.and_then(|request| request.node_label_expression.as_ref())),
        // A client lists every resource type that it knows of, wanted or not.
        master: size.iter().filter(|(_, amount)| *amount != 0).collect(),
        near: near.into_iter().map(str::to_owned).collect(),
        reservation: submission.reservation_id.map(Into::into),
        tags: submission.application_tags,
        ..Job::default()
    };
    job.with_files_on(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use yarn_api::proto::yarn;
    use yarn_api::proto::yarn::ResourceRequestProto;

    #[test]
    fn a_masters_size_label_and_places_are_read_from_its_requests() {
        let size = |memory| Some(yarn::ResourceProto::from(&Resource::new(memory, 0)));
        let request = |place: &str| ResourceRequestProto {
            resource_name: Some(place.into()),
            capability: size(2048),
            node_label_expression: Some("ssd".into()),
            ..ResourceRequestProto::default()
        };
        let master_requests = vec![request("/rack"), request("*"), request("host")];

        let job = job(ApplicationSubmissionContextProto {
            resource: size(1),
            am_container_resource_request: master_requests,
            ..ApplicationSubmissionContextProto::default()
        });

        assert_eq!(job.master.iter().collect::<Vec<_>>(), [("memory-mb", 2048)]);
        assert_eq!((job.master_label.as_deref(), job.queue.as_str()), (Some("ssd"), "default"));
        assert_eq!(job.near, ["host", "/rack"]);
    }
}
