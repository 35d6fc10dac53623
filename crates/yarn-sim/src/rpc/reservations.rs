use bytes::Bytes;
use yarn_api::proto::yarn::reservation_allocation_state_proto::ResourceAllocationRequestProto;
use yarn_api::proto::yarn::reservation_definition_proto::ReservationRequestsProto;
use yarn_api::proto::yarn::reservation_definition_proto::reservation_requests_proto::ReservationRequestProto;
use yarn_api::proto::{self, one, yarn};

use super::{Call, Outcome, required, resource, size};
use crate::cluster::planner::{Definition, Interpreter, Stage};
use crate::cluster::reservations::Reservation;
use crate::cluster::{Cluster, Refusal};

fn definition(cluster: &Cluster, sent: Option<yarn::ReservationDefinitionProto>) -> Result<Definition, Refusal> {
    let missing = "Missing reservation definition. Please try again by specifying a reservation definition.";
    let sent = sent.ok_or_else(|| Refusal::invalid(missing))?;
    let requests = sent.reservation_requests.clone().unwrap_or_default();
    let stage = |request: &ReservationRequestProto| Stage {
        size: request.capability.as_ref().map(|asked| size(cluster, asked)).unwrap_or_default(),
        containers: request.num_containers(),
        concurrency: request.concurrency(),
        duration: request.duration(),
    };
    Ok(Definition {
        name: sent.reservation_name().to_owned(),
        arrival: sent.arrival(),
        deadline: sent.deadline(),
        interpreter: Interpreter::ALL.get(requests.interpreter() as usize).copied().unwrap_or(Interpreter::All),
        stages: requests.reservation_resources.iter().map(stage).collect(),
        recurrence: sent.recurrence_expression().to_owned(),
        priority: sent.priority.map_or(-1, |priority| priority.priority),
    })
}

pub fn new(cluster: &mut Cluster, _: &Call) -> Outcome {
    Ok(one(&yarn::ReservationIdProto::from(cluster.new_reservation()?)))
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::ReservationSubmissionRequestProto = call.read()?;
    let definition = definition(cluster, request.reservation_definition.clone())?;
    cluster.submit_reservation(required(request.reservation_id)?.into(), call.user(), request.queue(), definition)?;
    Ok(Bytes::new())
}

pub fn update(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::ReservationUpdateRequestProto = call.read()?;
    let id = required(request.reservation_id)?.into();
    cluster.update_reservation(id, definition(cluster, request.reservation_definition)?)?;
    Ok(Bytes::new())
}

pub fn delete(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.delete_reservation(call.item::<yarn::ReservationIdProto>()?.into())?;
    Ok(Bytes::new())
}

pub fn list(cluster: &Cluster, call: &Call) -> Outcome {
    let query: yarn::ReservationListRequestProto = call.read()?;
    let id = Some(query.reservation_id()).filter(|id| !id.is_empty()).map(str::parse).transpose();
    let id = id.map_err(|error| Refusal::Exception("java.io.IOException", format!("{error}")))?;
    let times = query.start_time().max(0)..=query.end_time.filter(|end| *end >= 0).unwrap_or(i64::MAX);
    let found = cluster.list_reservations(query.queue(), id, times)?;
    Ok(proto::list(
        found.into_iter().map(|reservation| report(cluster, reservation, query.include_resource_allocations())),
    ))
}

fn report(cluster: &Cluster, reservation: &Reservation, with_blocks: bool) -> yarn::ReservationAllocationStateProto {
    let definition = &reservation.definition;
    let requests = definition.stages.iter().map(|stage| ReservationRequestProto {
        capability: Some(resource(cluster, stage.size)),
        num_containers: Some(stage.containers),
        concurrency: Some(stage.concurrency),
        duration: Some(stage.duration),
    });
    let blocks = reservation.blocks.iter().filter(|_| with_blocks).map(|block| ResourceAllocationRequestProto {
        start_time: Some(block.start),
        end_time: Some(block.end),
        resource: Some(resource(cluster, block.size)),
    });
    yarn::ReservationAllocationStateProto {
        reservation_definition: Some(yarn::ReservationDefinitionProto {
            reservation_requests: Some(ReservationRequestsProto {
                reservation_resources: requests.collect(),
                interpreter: Some(definition.interpreter as i32),
            }),
            arrival: Some(definition.arrival),
            deadline: Some(definition.deadline),
            reservation_name: Some(definition.name.clone()),
            recurrence_expression: Some(definition.recurrence.clone()),
            priority: Some(yarn::PriorityProto { priority: definition.priority }),
        }),
        allocation_requests: blocks.collect(),
        user: Some(reservation.user.clone()),
        acceptance_time: Some(reservation.accepted),
        reservation_id: Some(reservation.id.into()),
    }
}
