use bytes::Bytes;
use yarn_api::proto::yarn::reservation_definition::Requests;
use yarn_api::proto::yarn::reservation_definition::requests::Request;
use yarn_api::proto::yarn::reservation_report::Allocation;
use yarn_api::proto::{self, one, yarn};

use super::{Call, Outcome, required, resource, size};
use crate::cluster::planner::{Definition, Interpreter, Stage};
use crate::cluster::reservations::Reservation;
use crate::cluster::{Cluster, Named, Refusal};

fn definition(cluster: &Cluster, sent: Option<yarn::ReservationDefinition>) -> Result<Definition, Refusal> {
    let missing = "Missing reservation definition. Please try again by specifying a reservation definition.";
    let sent = sent.ok_or_else(|| Refusal::invalid(missing))?;
    let requests = sent.requests.clone().unwrap_or_default();
    let stage = |request: &Request| Stage {
        size: request.size.as_ref().map(|asked| size(cluster, asked)).unwrap_or_default(),
        containers: request.containers(),
        concurrency: request.concurrency(),
        duration: request.duration(),
    };
    Ok(Definition {
        name: sent.name().to_owned(),
        arrival: sent.arrival(),
        deadline: sent.deadline(),
        interpreter: Interpreter::ALL.get(requests.interpreter() as usize).copied().unwrap_or(Interpreter::All),
        stages: requests.requests.iter().map(stage).collect(),
        recurrence: sent.recurrence().to_owned(),
        priority: sent.priority.map_or(-1, |priority| priority.value),
    })
}

pub fn new(cluster: &mut Cluster, _: &Call) -> Outcome {
    Ok(one(&yarn::ReservationId::from(cluster.new_reservation()?)))
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::Reserve = call.read()?;
    let definition = definition(cluster, request.definition.clone())?;
    cluster.submit_reservation(required(request.id)?.into(), call.user(), request.queue(), definition)?;
    Ok(Bytes::new())
}

pub fn update(cluster: &mut Cluster, call: &Call) -> Outcome {
    let request: yarn::ReservationUpdate = call.read()?;
    cluster.update_reservation(required(request.id)?.into(), definition(cluster, request.definition)?)?;
    Ok(Bytes::new())
}

pub fn delete(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.delete_reservation(call.item::<yarn::ReservationId>()?.into())?;
    Ok(Bytes::new())
}

pub fn list(cluster: &Cluster, call: &Call) -> Outcome {
    let query: yarn::ReservationQuery = call.read()?;
    let id = Some(query.id()).filter(|id| !id.is_empty()).map(str::parse).transpose();
    let id = id.map_err(|error| Refusal::Exception("java.io.IOException", format!("{error}")))?;
    let times = query.start().max(0)..=query.end.filter(|end| *end >= 0).unwrap_or(i64::MAX);
    let found = cluster.list_reservations(query.queue(), id, times)?;
    Ok(proto::list(found.into_iter().map(|reservation| report(cluster, reservation, query.with_allocations()))))
}

fn report(cluster: &Cluster, reservation: &Reservation, with_blocks: bool) -> yarn::ReservationReport {
    let definition = &reservation.definition;
    let requests = definition.stages.iter().map(|stage| Request {
        size: Some(resource(cluster, stage.size)),
        containers: Some(stage.containers),
        concurrency: Some(stage.concurrency),
        duration: Some(stage.duration),
    });
    let blocks = reservation.blocks.iter().filter(|_| with_blocks).map(|block| Allocation {
        start: Some(block.start),
        end: Some(block.end),
        size: Some(resource(cluster, block.size)),
    });
    yarn::ReservationReport {
        definition: Some(yarn::ReservationDefinition {
            requests: Some(Requests { requests: requests.collect(), interpreter: Some(definition.interpreter as i32) }),
            arrival: Some(definition.arrival),
            deadline: Some(definition.deadline),
            name: Some(definition.name.clone()),
            recurrence: Some(definition.recurrence.clone()),
            priority: Some(yarn::Priority { value: definition.priority }),
        }),
        allocations: blocks.collect(),
        user: Some(reservation.user.clone()),
        accepted: Some(reservation.accepted),
        id: Some(reservation.id.into()),
    }
}
