//! The RPC front end: the protocol of the `yarn` command, Spark, MapReduce and Flink.

mod authenticator;

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::Exception;
use hadoop_rpc::messages::{GetServiceStatusResponseProto, get_service_status_response_proto};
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
        let size = if method == Method::SubmitApplication {
            proto::size::weight_of_submit(&call.request)
        } else {
            call.request.len()
        };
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
            Method::GetApplicationReport => scope.application_report(caller, application(request)?).await,
            Method::GetApplicationAttempts => at_home(application(request)?).await,
            Method::GetApplicationAttemptReport | Method::GetContainers => at_home(attempt(request)?.application).await,
            Method::GetContainerReport => at_home(container(request)?.attempt.application).await,

            // The largest calls are boxed, so that the task of a poll need not hold the room for them.
            Method::GetApplications => Box::pin(scope.applications(caller, request)).await,
            Method::GetQueueInfo => Box::pin(scope.queue(caller, request)).await,
            Method::GetQueueUserAcls => scope.queue_acls(caller).await,
            Method::ListReservations => scope.reservations(caller, request).await,
            Method::GetResourceTypeInfo => scope.resource_types(caller).await,
            Method::GetResourceProfiles => scope.resource_profiles(caller).await,
            Method::GetResourceProfile => {
                let name =
                    proto::item(request)?.ok_or_else(|| proto::Malformed::new("the request names no profile"))?;
                scope.resource_profile(caller, &String::from_utf8_lossy(&name)).await
            }
            Method::GetClusterMetrics => merged(merge::metrics).await,
            Method::GetClusterNodes => scope.nodes(caller, request).await,
            Method::GetClusterNodeLabels => merged(merge::labels).await,
            Method::GetLabelsToNodes | Method::GetNodeToLabels | Method::GetNodesToAttributes => {
                merged(merge::groups).await
            }
            Method::GetClusterNodeAttributes => merged(merge::attributes).await,
            Method::GetAttributesToNodes => merged(merge::attributes_to_nodes).await,

            Method::GetNewApplication => scope.offer_application_by_rpc(&change.origin.caller).await,
            Method::SubmitApplication => Box::pin(scope.submit_by_rpc(change)).await,
            Method::MoveApplicationAcrossQueues => Box::pin(scope.move_by_rpc(change)).await,
            Method::ForceKillApplication => changed(Action::Kill, application(request)?).await,
            Method::UpdateApplicationPriority => changed(Action::Priority, application(request)?).await,
            Method::UpdateApplicationTimeouts => changed(Action::Timeout, application(request)?).await,
            Method::FailApplicationAttempt => changed(Action::FailAttempt, attempt(request)?.application).await,
            Method::SignalToContainer => changed(Action::Signal, container(request)?.attempt.application).await,

            Method::GetNewReservation => scope.offer_reservation_by_rpc().await,
            Method::SubmitReservation => Box::pin(scope.reserve_by_rpc(change)).await,
            Method::UpdateReservation => {
                let id = required(proto::decode::<yarn::ReservationUpdateRequestProto>(request)?.reservation_id)?;
                Box::pin(scope.change_reservation_by_rpc(change, Action::UpdateReservation, id.into())).await
            }
            Method::DeleteReservation => {
                let id = subject::<yarn::ReservationIdProto>(request)?;
                Box::pin(scope.change_reservation_by_rpc(change, Action::DeleteReservation, id.into())).await
            }

            Method::GetDelegationToken => scope.issue_token_by_rpc(change).await,
            Method::RenewDelegationToken => scope.renew_token_by_rpc(change).await,
            Method::CancelDelegationToken => scope.cancel_token_by_rpc(change).await,
        }
    }
}

fn call_kind(method: Method) -> CallKind {
    use Method::*;
    match method {
        GetNewApplication
        | SubmitApplication
        | MoveApplicationAcrossQueues
        | ForceKillApplication
        | UpdateApplicationPriority
        | UpdateApplicationTimeouts
        | FailApplicationAttempt
        | SignalToContainer => CallKind::Write,
        GetNewReservation | SubmitReservation | UpdateReservation | DeleteReservation => CallKind::Write,
        GetDelegationToken | RenewDelegationToken | CancelDelegationToken => CallKind::Write,
        _ => CallKind::Read,
    }
}

/// Every gateway is active, so clients can list several as an HA set.
fn ha(method: &str) -> Result<Bytes, CallError> {
    match method {
        "getServiceStatus" => Ok(proto::encode(&GetServiceStatusResponseProto {
            state: get_service_status_response_proto::State::Active.into(),
            ready_to_become_active: Some(true),
        })),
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
    subject::<yarn::ApplicationIdProto>(request).map(Into::into)
}

fn attempt(request: &Bytes) -> Parsed<AttemptId> {
    subject::<yarn::ApplicationAttemptIdProto>(request).map(Into::into)
}

fn container(request: &Bytes) -> Parsed<ContainerId> {
    subject::<yarn::ContainerIdProto>(request).map(Into::into)
}
