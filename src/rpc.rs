//! The RPC front end: the protocol of the `yarn` command, Spark, MapReduce and Flink.

mod authenticator;
mod queues;
mod reads;
mod writes;

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::Exception;
use hadoop_rpc::messages::{GetServiceStatusResponseProto, get_service_status_response_proto};
use hadoop_rpc::security::kerberos;
use hadoop_rpc::{Authenticator, Call, CallError, Service};
use heddle_runtime::admission::CallKind;
use heddle_runtime::admission::memory::LARGE_REQUEST;
pub use queues::acls as queue_acls;
pub use reads::merged;
use tracing::Instrument;
use yarn_api::proto::{self, CLIENT_PROTOCOL, HA_PROTOCOL, Message, Method, required, yarn};
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use self::authenticator::RpcAuthenticator;
use crate::federation::{Answer, Error, Federation, Origin};
use crate::protocol::rpc::Rpc;
use crate::rest::SchedulerReader;
use crate::telemetry::{RequestId, RpcCall, RpcOutcome};

pub type RpcResult = Result<Answer<Bytes>, Error>;

/// A filter that lists nothing but empty names is so many times larger once it is decoded.
const DECODED: usize = 32;

pub struct ClientService {
    federation: Arc<Federation>,
    scheduler: SchedulerReader,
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
        replying.instrument(RequestId::of_call(call.client_id, call.call_id).span()).await
    }
}

fn exception(error: Error) -> Exception {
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
        Ok(Self {
            authenticator: RpcAuthenticator::of(&federation)?,
            scheduler: SchedulerReader::default(),
            federation,
        })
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
            return Err(Error::rejected(message));
        }
        let kind = if writes::is_write(method) { CallKind::Write } else { CallKind::Read };
        let weight = if kind == CallKind::Read { DECODED * call.request.len() } else { 0 };
        let _under_way = self.federation.admit::<Exception>(call.caller, kind, weight)?;
        // An RM refuses a broken request even where it reads nothing from it.
        proto::Fields::read(&call.request)?;
        let context = self.federation.members.context(Origin::new(call.caller.clone(), call.peer.ip()));
        let call = Rpc::new(call.caller, method, call.request.clone());
        // The largest calls are boxed, so that the task of a poll need not hold the room for them.
        match method {
            _ if kind == CallKind::Write => Box::pin(writes::answer(&self.federation, &context, call)).await,
            Method::GetQueueInfo => Box::pin(queues::queue(&self.federation, &self.scheduler, context, &call)).await,
            _ => reads::answer(&self.federation, &context, &call).await,
        }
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

/// The id in a request's first field.
fn subject<Id: Message + Default>(call: &Rpc) -> Result<Id, Error> {
    Ok(proto::decode(&required(proto::item(&call.request)?)?)?)
}

/// The application that a call is about, or whose attempt or container it is about.
fn application(call: &Rpc) -> Result<ApplicationId, Error> {
    Ok(match call.method {
        Method::GetApplicationAttemptReport | Method::GetContainers | Method::FailApplicationAttempt => {
            AttemptId::from(subject::<yarn::ApplicationAttemptIdProto>(call)?).application
        }
        Method::GetContainerReport | Method::SignalToContainer => {
            ContainerId::from(subject::<yarn::ContainerIdProto>(call)?).attempt.application
        }
        _ => subject::<yarn::ApplicationIdProto>(call)?.into(),
    })
}
