//! The RPC front end: the protocol of the `yarn` command, Spark, MapReduce and Flink.

use std::sync::Arc;

use bytes::Bytes;

use crate::federation::{Action, Error, Federation, Origin, RpcChange, RpcResult, required};
use crate::ipc::{Call, Refusal, Service};
use crate::merge::rpc as merge;
use crate::model::{ApplicationId, AttemptId, ContainerId, Exception};
use crate::wire::proto::ipc::{HaStatus, ha_status};
use crate::wire::proto::{self, CLIENT_PROTOCOL, HA_PROTOCOL, Message, Method, yarn};

pub struct Front {
    pub federation: Arc<Federation>,
}

impl Service for Front {
    const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL, HA_PROTOCOL];

    async fn call(&self, call: Call<'_>) -> Result<Bytes, Refusal> {
        if call.protocol == HA_PROTOCOL {
            return ha(call.method);
        }
        let method = Method::named(call.method).ok_or(Refusal::NoSuchMethod)?;
        // An RM refuses a broken request even where it reads nothing from it.
        proto::Fields::read(&call.request)?;
        match self.answer(method, &call).await {
            Ok(answer) => Ok(answer.value),
            Err(Error::Refused(refusal)) => Err(refusal.value.into()),
            // The one class that every client, with one address or several, answers by trying again.
            Err(Error::Unavailable(cause)) => Err(Exception::new(Exception::STANDBY, cause.value).into()),
            Err(Error::Unsupported(_)) => Err(Refusal::NoSuchMethod),
        }
    }
}

impl Front {
    async fn answer(&self, method: Method, call: &Call<'_>) -> RpcResult {
        let (scope, caller, request) = (self.federation.scope(), call.caller, &call.request);
        let merged = |merge: fn(&[Bytes]) -> _| scope.ask_all(caller, method, request, merge);
        let at_home = |id| scope.ask_home(caller, id, method, request);
        let change = &RpcChange { origin: Origin { caller: caller.clone(), peer: call.peer.ip() }, method, request };
        let changed = |action, id| scope.change_by_rpc(change, action, id);
        match method {
            Method::Report => scope.application_report(caller, application(request)?).await,
            Method::Attempts => at_home(application(request)?).await,
            Method::AttemptReport | Method::Containers => at_home(attempt(request)?.application).await,
            Method::ContainerReport => at_home(container(request)?.attempt.application).await,

            Method::Applications => scope.applications(caller, request).await,
            Method::Queue => scope.queue(caller, request).await,
            Method::QueueAcls => scope.queue_acls(caller).await,
            Method::Reservations => scope.reservations(caller, request).await,
            Method::ResourceTypes => scope.resource_types(caller).await,
            Method::Profiles => scope.resource_profiles(caller).await,
            Method::Profile => {
                let name =
                    proto::item(request)?.ok_or_else(|| proto::Malformed::new("the request names no profile"))?;
                scope.resource_profile(caller, &String::from_utf8_lossy(&name)).await
            }
            Method::Metrics => merged(merge::metrics).await,
            Method::Nodes => merged(merge::nodes).await,
            Method::Labels => merged(merge::labels).await,
            Method::LabelsToNodes | Method::NodesToLabels | Method::NodesToAttributes => merged(merge::groups).await,
            Method::Attributes => merged(merge::attributes).await,
            Method::AttributesToNodes => merged(merge::attributes_to_nodes).await,

            Method::NewApplication => scope.offer_application_by_rpc().await,
            Method::Submit => scope.submit_by_rpc(change).await,
            Method::Move => scope.move_by_rpc(change).await,
            Method::Kill => changed(Action::Kill, application(request)?).await,
            Method::SetPriority => changed(Action::Priority, application(request)?).await,
            Method::SetTimeouts => changed(Action::Timeout, application(request)?).await,
            Method::FailAttempt => changed(Action::FailAttempt, attempt(request)?.application).await,
            Method::Signal => changed(Action::Signal, container(request)?.attempt.application).await,

            Method::NewReservation => scope.offer_reservation_by_rpc().await,
            Method::Reserve => scope.reserve_by_rpc(change).await,
            Method::UpdateReservation => {
                let id = required(proto::decode::<yarn::ReservationUpdate>(request)?.id)?;
                scope.change_reservation_by_rpc(change, Action::UpdateReservation, id.into()).await
            }
            Method::DeleteReservation => {
                let id = subject::<yarn::ReservationId>(request)?;
                scope.change_reservation_by_rpc(change, Action::DeleteReservation, id.into()).await
            }

            Method::GetToken | Method::RenewToken | Method::CancelToken => {
                let message = "Heddle has no delegation tokens: it serves clusters with simple authentication";
                Err(Error::refused(Exception::new(Exception::YARN, message)))
            }
        }
    }
}

/// Every gateway is active, so clients can list several as an HA set.
fn ha(method: &str) -> Result<Bytes, Refusal> {
    match method {
        "getServiceStatus" => {
            Ok(proto::encode(&HaStatus { state: ha_status::State::Active.into(), ready: Some(true) }))
        }
        "monitorHealth" => Ok(Bytes::new()),
        _ => Err(Refusal::NoSuchMethod),
    }
}

type Parsed<T> = Result<T, Error<Exception>>;

/// The id in a request's first field.
fn subject<Id: Message + Default>(request: &Bytes) -> Parsed<Id> {
    Ok(proto::decode(&required(proto::item(request)?)?)?)
}

fn application(request: &Bytes) -> Parsed<ApplicationId> {
    subject::<yarn::AppId>(request).map(Into::into)
}

fn attempt(request: &Bytes) -> Parsed<AttemptId> {
    subject::<yarn::AttemptId>(request).map(Into::into)
}

fn container(request: &Bytes) -> Parsed<ContainerId> {
    subject::<yarn::ContainerId>(request).map(Into::into)
}
