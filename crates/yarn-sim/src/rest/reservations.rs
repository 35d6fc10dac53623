use http::StatusCode;
use yarn_api::ReservationId;
use yarn_api::json::Json;
use yarn_api::rest::Reply;
use yarn_api::rest::Shape::{Bare, Untyped};

use super::call::{Call, Outcome, bad_request, illegal, number, ok, plain, size, text};
use crate::cluster::planner::{Definition, Interpreter, Stage};
use crate::cluster::reservations::Reservation;
use crate::cluster::{Cluster, Named, Refusal};
use crate::document::{Value, each, object, resource};

fn refused(refusal: Refusal) -> Reply {
    match refusal {
        Refusal::Exception(_, message) => illegal(message),
        other => bad_request(other),
    }
}

fn id(call: &Call) -> Result<ReservationId, Reply> {
    call.body.get("reservation-id").text().parse().map_err(bad_request)
}

fn definition(call: &Call) -> Result<Definition, Reply> {
    let body = call.body.get("reservation-definition");
    if body.is_empty() {
        return Err(bad_request("Input ReservationDefinition should not be null"));
    }
    let requests = body.get("reservation-requests");
    let stage = |request: &Json| {
        Ok(Stage {
            size: size(request.get("capability"))?,
            containers: number(request, "num-containers")?.unwrap_or(0),
            concurrency: number(request, "min-concurrency")?.unwrap_or(0),
            duration: number(request, "duration")?.unwrap_or(0),
        })
    };
    let interpreter = Interpreter::ALL.get(number::<usize>(requests, "reservation-request-interpreter")?.unwrap_or(0));
    Ok(Definition {
        name: text(body, "reservation-name").unwrap_or_default(),
        arrival: number(body, "arrival")?.unwrap_or(0),
        deadline: number(body, "deadline")?.unwrap_or(0),
        interpreter: *interpreter.ok_or_else(|| bad_request("reservation-request-interpreter must be from 0 to 3"))?,
        stages: requests.list("reservation-request").map(stage).collect::<Result<_, Reply>>()?,
        recurrence: text(body, "recurrence-expression").unwrap_or_else(|| "0".into()),
        priority: number(body, "priority")?.unwrap_or(0),
    })
}

pub fn new(cluster: &mut Cluster, _: &Call) -> Outcome {
    ok(Bare("new-reservation"), object! { "reservation-id": cluster.new_reservation().map_err(refused)?.to_string() })
}

pub fn submit(cluster: &mut Cluster, call: &Call) -> Outcome {
    let definition = definition(call)?;
    cluster.submit_reservation(id(call)?, call.user, call.body.get("queue").text(), definition).map_err(refused)?;
    plain(StatusCode::ACCEPTED, "")
}

pub fn update(cluster: &mut Cluster, call: &Call) -> Outcome {
    let definition = definition(call)?;
    cluster.update_reservation(id(call)?, definition).map_err(refused)?;
    ok(Bare("reservation-update-response"), object! {})
}

pub fn delete(cluster: &mut Cluster, call: &Call) -> Outcome {
    cluster.delete_reservation(id(call)?).map_err(refused)?;
    ok(Bare("reservation-delete-response"), object! {})
}

pub fn list(cluster: &Cluster, call: &Call) -> Outcome {
    let time = |name| {
        call.query.get(name).map(|text| text.parse::<i64>().map_err(|_| bad_request(format!("{name} is not a number"))))
    };
    let (start, end) = (time("start-time").transpose()?, time("end-time").transpose()?);
    let times = start.unwrap_or(0)..=end.filter(|end| *end >= 0).unwrap_or(i64::MAX);
    let id = call.query.get("reservation-id").map(|id| id.parse().map_err(bad_request)).transpose()?;
    let found = cluster.list_reservations(call.query.get("queue").unwrap_or("default"), id, times).map_err(refused)?;
    let with_blocks = call.query.get("include-resource-allocations") == Some("true");
    let reservations = each(found, |reservation| info(cluster, reservation, with_blocks));
    ok(Untyped("reservationListInfo"), object! { "reservations": reservations })
}

fn info(cluster: &Cluster, reservation: &Reservation, with_blocks: bool) -> Value {
    let definition = &reservation.definition;
    let blocks = each(reservation.blocks.iter().filter(|_| with_blocks), |block| {
        object! { "resource": resource(cluster, block.size), "startTime": block.start, "endTime": block.end }
    });
    let requests = each(&definition.stages, |stage| {
        object! {
            "capability": resource(cluster, stage.size),
            "min-concurrency": stage.concurrency,
            "num-containers": stage.containers,
            "duration": stage.duration,
        }
    });
    object! {
        "acceptance-time": reservation.accepted,
        "user": &reservation.user,
        "resource-allocations": blocks,
        "reservation-id": reservation.id.to_string(),
        "reservation-definition": object! {
            "arrival": definition.arrival,
            "deadline": definition.deadline,
            "reservation-requests": object! {
                "reservation-request-interpreter": definition.interpreter as i32,
                "reservation-request": requests,
            },
            "reservation-name": &definition.name,
            "priority": definition.priority,
            "recurrence-expression": &definition.recurrence,
        },
    }
}
