//! The methods that change something.

use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::error::RemoteError;
use yarn_api::proto::yarn::{
    GetNewApplicationResponseProto, MoveApplicationAcrossQueuesRequestProto, RenewDelegationTokenResponseProto,
    ReservationIdProto, ReservationUpdateRequestProto, ResourceProto, TokenProto,
};
use yarn_api::proto::{self, Method, required};
use yarn_api::token::Token;

use super::{RpcResult, application, held, subject};
use crate::federation::{Action, Answer, Error, Federation, RequestContext};
use crate::protocol::rpc::Rpc;

pub fn is_write(method: Method) -> bool {
    use Method::*;
    action(method).is_some()
        || matches!(method, GetNewApplication | SubmitApplication | GetNewReservation | SubmitReservation)
        || matches!(method, GetDelegationToken | RenewDelegationToken | CancelDelegationToken)
}

/// For a change to what already has a home.
fn action(method: Method) -> Option<Action> {
    Some(match method {
        Method::ForceKillApplication => Action::Kill,
        Method::MoveApplicationAcrossQueues => Action::Move,
        Method::UpdateApplicationPriority => Action::Priority,
        Method::UpdateApplicationTimeouts => Action::Timeout,
        Method::FailApplicationAttempt => Action::FailAttempt,
        Method::SignalToContainer => Action::Signal,
        Method::UpdateReservation => Action::UpdateReservation,
        Method::DeleteReservation => Action::DeleteReservation,
        _ => return None,
    })
}

pub async fn answer(federation: &Federation, context: &RequestContext, call: Rpc) -> RpcResult {
    let Federation { placer, submitter, .. } = federation;
    match (call.method, action(call.method)) {
        (_, Some(action)) => {
            change(federation, context, &call, action).await.map_err(|it| it.map_refusal(held::as_rm_throws))
        }
        (Method::SubmitApplication, _) => submitter.submit(context, call.into_application()?).await,
        (Method::SubmitReservation, _) => submitter.submit(context, call.into_reservation()?).await,
        (Method::GetNewApplication, _) => {
            let (id, limit) = placer.new_application(context).await?;
            let maximum_capability = Some(ResourceProto::in_units(&limit.amounts, &limit.units));
            let reply = GetNewApplicationResponseProto { application_id: id.into(), maximum_capability };
            Ok(Answer::local(proto::encode(&reply)))
        }
        (Method::GetNewReservation, _) => {
            Ok(Answer::local(proto::one(&ReservationIdProto::from(placer.new_reservation(context).await?))))
        }
        _ => token(federation, context, &call).await.map(Answer::local),
    }
}

async fn change(
    Federation { updater, .. }: &Federation,
    context: &RequestContext,
    call: &Rpc,
    action: Action,
) -> RpcResult {
    let send = |member| call.write(Arc::as_ref(member), context.arrived);
    match action {
        Action::UpdateReservation => {
            let id = required(proto::decode::<ReservationUpdateRequestProto>(&call.request)?.reservation_id)?;
            updater.reservation(context, action, id.into(), send).await
        }
        Action::DeleteReservation => {
            updater.reservation(context, action, subject::<ReservationIdProto>(call)?.into(), send).await
        }
        Action::Move => {
            let queue = &proto::decode::<MoveApplicationAcrossQueuesRequestProto>(&call.request)?.target_queue;
            let send = |home| async move {
                let target_queue = match queue {
                    Some(queue) => Some(context.queue_name_on(Arc::as_ref(home), queue).await),
                    None => None,
                };
                let spelled = MoveApplicationAcrossQueuesRequestProto { application_id: None, target_queue };
                call.with(&spelled).write(home, context.arrived).await
            };
            updater.application(context, action, application(call)?, held::change(call), send).await
        }
        _ => {
            updater.application(context, action, application(call)?, held::change(call), send).await.map_err(|error| {
                error.map_refusal(|exception| match action {
                    // An RM has no class of its own for a signal to an application that it lacks.
                    Action::Signal if exception.is_not_found() => Exception::new(Exception::YARN, exception.message),
                    _ => exception,
                })
            })
        }
    }
}

async fn token(Federation { tokens, .. }: &Federation, context: &RequestContext, call: &Rpc) -> Result<Bytes, Error> {
    let argument = proto::item(&call.request)?.unwrap_or_default();
    let named = || proto::decode::<TokenProto>(&argument).map(Token::from);
    let reply = match call.method {
        Method::GetDelegationToken => {
            let issued = tokens.issue(&context.origin, &String::from_utf8_lossy(&argument)).await;
            issued.map(|(token, _)| proto::one(&TokenProto::from(token)))
        }
        Method::RenewDelegationToken => {
            let renewed = tokens.renew(context.caller(), &named()?).await;
            renewed.map(|new_expiry_time| proto::encode(&RenewDelegationTokenResponseProto { new_expiry_time }))
        }
        _ => tokens.cancel(&context.origin, &named()?).await.map(|()| Bytes::new()),
    };
    // An RM throws only this class here. Clients try some others again.
    reply.map_err(|error| error.map_refusal(|cause| Exception::new(Exception::YARN, cause.to_string())))
}
