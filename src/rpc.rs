//! The RPC front end: the protocol of the `yarn` command, Spark, MapReduce and Flink.

mod authenticator;

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::Exception;
use hadoop_rpc::messages::{HaStatus, ha_status};
use hadoop_rpc::security::kerberos;
use hadoop_rpc::{Authenticator, Call, CallError, Service};
use heddle_runtime::admission::CallKind;
use heddle_runtime::admission::memory::LARGE_REQUEST;
use yarn_api::proto::{self, CLIENT_PROTOCOL, HA_PROTOCOL, Message, Method, yarn};
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use self::authenticator::RpcAuthenticator;
use crate::federation::{Action, Error, Federation, Origin, RpcChange, RpcResult, required};
use crate::merge::rpc as merge;
use crate::telemetry::{RequestId, RpcCall, RpcOutcome};

/// A filter that lists nothing but empty names is so many times larger once it is decoded.
const DECODED: usize = 32;

pub struct ClientService {
    federation: Arc<Federation>,
    authenticator: Option<RpcAuthenticator>,
}

impl Service for ClientService {
    const PROTOCOLS: &[&str] = &[CLIENT_PROTOCOL, HA_PROTOCOL];

    fn authenticator(&self) -> Option<&dyn Authenticator> {
        self.authenticator.as_ref().map(|authenticator| authenticator as _)
    }

    async fn call(&self, call: Call<'_>) -> Result<Bytes, CallError> {
        let (timing, method) = (RpcCall::begin(), Method::named(call.method).filter(|_| call.protocol != HA_PROTOCOL));
        let replying = async {
            let (outcome, reply) = self.reply(method, &call).await;
            timing.end(method.map_or("other", Method::name), outcome, call.caller.user(), call.peer);
            reply
        };
        RequestId::of_call(call.client_id, call.call_id).scope(replying).await
    }
}

fn exception(error: Error<Exception>) -> Exception {
    match error {
        Error::Refused(refusal) => refusal.value,
        // The one class that every client, with one address or several, answers by trying again.
        Error::Unavailable(cause) | Error::Unsupported(cause) => {
            tracing::debug!(cause = cause.value, "gave a retriable error");
            Exception::new(Exception::STANDBY, cause.value)
        }
    }
}

impl ClientService {
    pub fn new(federation: Arc<Federation>) -> Result<Self, kerberos::Error> {
        Ok(Self { authenticator: RpcAuthenticator::of(&federation)?, federation })
    }

    async fn reply(&self, method: Option<Method>, call: &Call<'_>) -> (RpcOutcome, Result<Bytes, CallError>) {
        let reply = match method {
            None if call.protocol == HA_PROTOCOL => ha(call.method),
            None => Err(CallError::NoSuchMethod),
            Some(method) => match self.answer(method, call).await {
                Ok(answer) => Ok(answer.value),
                Err(Error::Unsupported(_)) => Err(CallError::NoSuchMethod),
                Err(error @ Error::Refused(_)) => Err(exception(error).into()),
                Err(error @ Error::Unavailable(_)) => return (RpcOutcome::Unavailable, Err(exception(error).into())),
            },
        };
        (if reply.is_ok() { RpcOutcome::Ok } else { RpcOutcome::Refused }, reply)
    }

    async fn answer(&self, method: Method, call: &Call<'_>) -> RpcResult {
        let size =
            if method == Method::Submit { proto::size::weight_of_submit(&call.request) } else { call.request.len() };
        if size > LARGE_REQUEST {
            let most = LARGE_REQUEST >> 20;
            let message = format!("A request may have up to {most} MiB, besides the launch context of a submit");
            return Err(Error::exception(Exception::YARN, message));
        }
        let call_kind = call_kind(method);
        let weight = if call_kind == CallKind::Read { DECODED * call.request.len() } else { 0 };
        let _under_way = self.federation.admit(call.caller, call_kind, weight)?;
        // An RM refuses a broken request even where it reads nothing from it.
        proto::Fields::read(&call.request)?;
        let (scope, caller, request) = (self.federation.scope(), call.caller, &call.request);
        let merged = |merge: fn(&[Bytes]) -> _| scope.ask_all(caller, method, request, merge);
        let at_home = |id| scope.ask_home(caller, id, method, request);
        let change = &RpcChange { origin: Origin::new(caller.clone(), call.peer.ip()), method, request };
        let changed = |action, id| Box::pin(scope.change_by_rpc(change, action, id));
        match method {
            Method::Report => scope.application_report(caller, application(request)?).await,
            Method::Attempts => at_home(application(request)?).await,
            Method::AttemptReport | Method::Containers => at_home(attempt(request)?.application).await,
            Method::ContainerReport => at_home(container(request)?.attempt.application).await,

            // The largest calls are boxed, so that the task of a poll need not hold the room for them.
            Method::Applications => Box::pin(scope.applications(caller, request)).await,
            Method::Queue => Box::pin(scope.queue(caller, request)).await,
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
            Method::Nodes => scope.nodes(caller, request).await,
            Method::Labels => merged(merge::labels).await,
            Method::LabelsToNodes | Method::NodesToLabels | Method::NodesToAttributes => merged(merge::groups).await,
            Method::Attributes => merged(merge::attributes).await,
            Method::AttributesToNodes => merged(merge::attributes_to_nodes).await,

            Method::NewApplication => scope.offer_application_by_rpc(&change.origin.caller).await,
            Method::Submit => Box::pin(scope.submit_by_rpc(change)).await,
            Method::Move => Box::pin(scope.move_by_rpc(change)).await,
            Method::Kill => changed(Action::Kill, application(request)?).await,
            Method::SetPriority => changed(Action::Priority, application(request)?).await,
            Method::SetTimeouts => changed(Action::Timeout, application(request)?).await,
            Method::FailAttempt => changed(Action::FailAttempt, attempt(request)?.application).await,
            Method::Signal => changed(Action::Signal, container(request)?.attempt.application).await,

            Method::NewReservation => scope.offer_reservation_by_rpc().await,
            Method::Reserve => Box::pin(scope.reserve_by_rpc(change)).await,
            Method::UpdateReservation => {
                let id = required(proto::decode::<yarn::ReservationUpdate>(request)?.id)?;
                Box::pin(scope.change_reservation_by_rpc(change, Action::UpdateReservation, id.into())).await
            }
            Method::DeleteReservation => {
                let id = subject::<yarn::ReservationId>(request)?;
                Box::pin(scope.change_reservation_by_rpc(change, Action::DeleteReservation, id.into())).await
            }

            Method::GetToken => scope.issue_token_by_rpc(change).await,
            Method::RenewToken => scope.renew_token_by_rpc(change).await,
            Method::CancelToken => scope.cancel_token_by_rpc(change).await,
        }
    }
}

fn call_kind(method: Method) -> CallKind {
    use Method::*;
    match method {
        NewApplication | Submit | Move | Kill | SetPriority | SetTimeouts | FailAttempt | Signal => CallKind::Write,
        NewReservation | Reserve | UpdateReservation | DeleteReservation => CallKind::Write,
        GetToken | RenewToken | CancelToken => CallKind::Write,
        _ => CallKind::Read,
    }
}

/// Every gateway is active, so clients can list several as an HA set.
fn ha(method: &str) -> Result<Bytes, CallError> {
    match method {
        "getServiceStatus" => {
            Ok(proto::encode(&HaStatus { state: ha_status::State::Active.into(), ready: Some(true) }))
        }
        "monitorHealth" => Ok(Bytes::new()),
        _ => Err(CallError::NoSuchMethod),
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
