//! Writes. A request goes to its member as it came, but for a queue's spelling, the job's tokens and a direct
//! master's environment.

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Exception};
use yarn_api::proto::master::{self, DIRECT_SLOTS};
use yarn_api::proto::yarn::{
    self, ApplicationSubmissionContextProto, GetNewApplicationResponseProto, MoveApplicationAcrossQueuesRequestProto,
    One, ReservationSubmissionRequestProto, StringStringMapProto,
};
use yarn_api::proto::{self, Method};
use yarn_api::{ApplicationId, ReservationId, Resource};

use super::applications::is_not_found;
use super::{RpcResult, rewritten};
use crate::federation::{Action, Answer, Error, Origin, Scope};
use crate::member::Member;
use crate::model::Outcome;
use crate::routing::Job;

/// The place in a master's request that stands for any node.
const ANYWHERE: &str = "*";

/// A call that changes something.
pub struct RpcChange<'a> {
    pub origin: Origin,
    pub method: Method,
    pub request: &'a Bytes,
}

impl Scope<'_> {
    pub async fn offer_application_by_rpc(&self, caller: &Caller) -> RpcResult {
        let (id, largest) = self.new_application(caller).await?;
        let largest_container = Some(yarn::ResourceProto::in_units(&largest.amounts, &largest.units));
        Ok(Answer::local(proto::encode(&GetNewApplicationResponseProto {
            application_id: id.into(),
            maximum_capability: largest_container,
        })))
    }

    pub async fn offer_reservation_by_rpc(&self) -> RpcResult {
        Ok(Answer::local(proto::one(&yarn::ReservationIdProto::from(self.new_reservation().await?))))
    }

    pub async fn submit_by_rpc<'s>(&'s self, change: &RpcChange<'_>) -> RpcResult {
        let original = &proto::item(change.request)?.unwrap_or_default();
        let submission: ApplicationSubmissionContextProto = proto::decode(original)?;
        let id = ApplicationId::from(required(submission.application_id)?);
        self.note_tokens_in(id, original, submission.cancel_tokens_when_complete()).await?;
        let send = |scope: Scope<'s>, member, queue| async move {
            let mut submission = rewritten(
                original,
                &ApplicationSubmissionContextProto { queue, ..ApplicationSubmissionContextProto::default() },
            );
            if self.member_set.config.masters.direct {
                submission = master::with_environment(&submission, addresses_of(member)).unwrap_or(submission);
            }
            let submission = match scope.with_tokens_at(member, &change.origin.caller, submission).await {
                Ok(submission) => submission,
                Err(failure) => return failure.into(),
            };
            scope.send(member, change, rewritten(change.request, &One { item: Some(submission) })).await
        };
        self.submit(&change.origin, id, job(submission), send).await
    }

    pub async fn change_by_rpc(&self, change: &RpcChange<'_>, action: Action, id: ApplicationId) -> RpcResult {
        // An RM has no class of its own for a signal to an application that it lacks.
        let is_absent = |exception: &Exception| {
            is_not_found(exception) || exception.message.starts_with("Trying to signal an absent")
        };
        let send =
            |member| async move { self.send(member, change, change.request.clone()).await.not_here_if(is_absent) };
        self.change(&change.origin, action, id, send).await.map_err(|error| {
            error.map_refusal(|exception| match action {
                Action::Signal if is_not_found(&exception) => Exception::new(Exception::YARN, exception.message),
                _ => exception,
            })
        })
    }

    pub async fn move_by_rpc(&self, change: &RpcChange<'_>) -> RpcResult {
        let MoveApplicationAcrossQueuesRequestProto { application_id: id, target_queue: queue } =
            proto::decode(change.request)?;
        let send = |member| async move {
            let queue = match queue {
                Some(queue) => Some(self.queue_name_on(member, &queue).await),
                None => None,
            };
            self.send(
                member,
                change,
                rewritten(
                    change.request,
                    &MoveApplicationAcrossQueuesRequestProto { application_id: None, target_queue: queue },
                ),
            )
            .await
            .not_here_if(is_not_found)
        };
        self.change(&change.origin, Action::Move, required(id)?.into(), send).await
    }

    pub async fn reserve_by_rpc<'s>(&'s self, change: &RpcChange<'_>) -> RpcResult {
        let ReservationSubmissionRequestProto { queue, reservation_definition: definition, reservation_id: id } =
            proto::decode(change.request)?;
        let name = definition.and_then(|definition| definition.reservation_name).unwrap_or_default();
        let job = Job { queue: queue.unwrap_or_default(), name, ..Job::default() };
        let send = |scope: Scope<'s>, member, queue| async move {
            scope
                .send(
                    member,
                    change,
                    rewritten(
                        change.request,
                        &ReservationSubmissionRequestProto { queue, ..ReservationSubmissionRequestProto::default() },
                    ),
                )
                .await
        };
        self.submit(&change.origin, ReservationId::from(required(id)?), job, send).await
    }

    pub async fn change_reservation_by_rpc(
        &self,
        change: &RpcChange<'_>,
        action: Action,
        id: ReservationId,
    ) -> RpcResult {
        self.change_reservation(&change.origin, action, id, |member| self.send(member, change, change.request.clone()))
            .await
    }

    async fn send(&self, member: &Arc<Member>, change: &RpcChange<'_>, request: Bytes) -> Outcome<Bytes, Exception> {
        member.rpc_write(&change.origin.caller, change.method, request, self.arrived).await
    }
}

pub fn required<Id>(id: Option<Id>) -> Result<Id, Error<Exception>> {
    id.ok_or_else(|| Error::exception(Exception::YARN, "The request lacks the id of what it is about"))
}

fn job(submission: ApplicationSubmissionContextProto) -> Job {
    let requests = &submission.am_container_resource_request;
    let anywhere = requests.iter().find(|request| request.resource_name() == ANYWHERE).or(requests.first());
    let size = anywhere.and_then(|request| request.capability.as_ref()).or(submission.resource.as_ref());
    let size = size.filter(|_| !submission.unmanaged_am()).map(Resource::from).unwrap_or_default();
    let given = |label: Option<&String>| label.filter(|label| !label.trim().is_empty()).cloned();
    // Only a rack's name starts with a slash.
    let mut near: Vec<_> = requests
        .iter()
        .map(|request| request.resource_name())
        .filter(|place| !["", ANYWHERE].contains(place))
        .collect();
    near.sort_by_key(|place| place.starts_with('/'));
    Job {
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
    }
}

/// What leads a direct master to `member`. A lone RM fills every slot.
fn addresses_of(member: &Arc<Member>) -> Vec<StringStringMapProto> {
    let rms = member.status().rms;
    let slots = (1..=DIRECT_SLOTS).zip(rms.iter().cycle());
    let variables = slots.filter_map(|(slot, rm)| {
        Some([
            (master::scheduler_variable(slot), rm.scheduler.clone()?),
            (master::web_variable(slot), rm.web.host_and_port()),
        ])
    });
    variables.flatten().map(|(key, value)| StringStringMapProto { key, value }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use yarn_api::proto::yarn::application_submission_context_proto::ResourceRequestProto;

    #[test]
    fn a_masters_size_label_and_places_are_read_from_its_requests() {
        let size = |memory| Some(yarn::ResourceProto::from(&Resource::new(memory, 0)));
        let request = |place: &str| ResourceRequestProto {
            resource_name: Some(place.into()),
            capability: size(2048),
            node_label_expression: Some("ssd".into()),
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
