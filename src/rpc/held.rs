//! What the methods about one application answer while the gateway holds it.

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::error::FORBIDDEN;
use yarn_api::lifetime;
use yarn_api::proto::yarn::update_application_timeouts_request_proto::ApplicationUpdateTimeoutMapProto;
use yarn_api::proto::yarn::{
    KillApplicationRequestProto, KillApplicationResponseProto, MoveApplicationAcrossQueuesRequestProto, PriorityProto,
    UpdateApplicationPriorityRequestProto, UpdateApplicationTimeoutsRequestProto,
};
use yarn_api::proto::{self, Method};

use crate::federation::HeldChange;
use crate::pool::{Change, HeldJob};
use crate::protocol::rpc::Rpc;

const NO_ATTEMPT: &str = "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException";
const NO_CONTAINER: &str = "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException";

/// Livy asks for the attempt that the report names, and goes on after this exception.
pub fn read(held: &HeldJob, method: Method) -> Result<Bytes, Exception> {
    match method {
        Method::GetApplicationAttemptReport => {
            Err(Exception::new(NO_ATTEMPT, format!("{} has had no attempt", held.id)))
        }
        Method::GetContainerReport => Err(Exception::new(NO_CONTAINER, format!("{} has had no container", held.id))),
        _ => Ok(Bytes::new()),
    }
}

pub fn change(call: &Rpc) -> HeldChange<Exception, impl FnOnce(&HeldJob, bool) -> Bytes + use<>> {
    let method = call.method;
    let answer = move |held: &HeldJob, _| match method {
        Method::ForceKillApplication => proto::encode(&KillApplicationResponseProto { is_kill_completed: true }),
        Method::UpdateApplicationPriority => proto::one(&PriorityProto { priority: held.priority() }),
        Method::UpdateApplicationTimeouts => {
            proto::list(held.terms.expires.map(|time| ApplicationUpdateTimeoutMapProto {
                application_timeout_type: lifetime::NUMBER,
                expire_time: lifetime::write(time),
            }))
        }
        _ => Bytes::new(),
    };
    HeldChange { change: parse(call), answer }
}

fn parse(Rpc { method, request, .. }: &Rpc) -> Result<Change, Exception> {
    let lacks = |what| Exception::new(Exception::YARN, format!("The request names no {what}"));
    Ok(match method {
        Method::ForceKillApplication => {
            Change::Kill(proto::decode::<KillApplicationRequestProto>(request)?.diagnostics().trim().to_owned())
        }
        Method::MoveApplicationAcrossQueues => Change::Move(
            proto::decode::<MoveApplicationAcrossQueuesRequestProto>(request)?.target_queue.unwrap_or_default(),
        ),
        Method::UpdateApplicationPriority => {
            let asked = proto::decode::<UpdateApplicationPriorityRequestProto>(request)?.application_priority;
            Change::Priority(asked.ok_or_else(|| lacks("priority"))?.priority)
        }
        Method::UpdateApplicationTimeouts => {
            let asked = proto::decode::<UpdateApplicationTimeoutsRequestProto>(request)?.application_timeouts.pop();
            Change::Expiry(asked.ok_or_else(|| lacks("timeout"))?.expire_time)
        }
        Method::FailApplicationAttempt => return Err(Exception::new(NO_ATTEMPT, "The application has had no attempt")),
        _ => return Err(Exception::new(Exception::YARN, "Trying to signal an absent container")),
    })
}

/// The pool refuses a caller with the class that REST needs.
pub fn as_rm_throws(exception: Exception) -> Exception {
    match exception.class.as_str() {
        FORBIDDEN => Exception::new(Exception::YARN, format!("{}: {}", Exception::ACCESS_DENIED, exception.message)),
        _ => exception,
    }
}
