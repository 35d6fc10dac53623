//! The protocol of a JobHistory server, which MapReduce's client turns to once its job has ended.

use bytes::Bytes;
use hadoop_common::Exception;
use yarn_api::error::{RemoteError, Wording};
use yarn_api::proto::HistoryMethod;

use super::RpcResult;
use crate::federation::{Answer, Error, Federation, RequestContext};
use crate::model::Outcome;

pub async fn answer(
    federation: &Federation,
    context: &RequestContext,
    method: HistoryMethod,
    request: &Bytes,
) -> RpcResult {
    let id = method.application(request)?;
    let unknown = || {
        Exception::new("java.io.IOException", format!("Unknown Job {}", id.to_string().replace("application", "job")))
    };
    let ask = federation.reader.ask_history_servers(context, id, |member| async move {
        match member.ask_history_server(context.caller(), method, request, context.arrived).await {
            None => Outcome::NotHere(unknown()),
            // This one call says so with an empty reply.
            Some(Outcome::Answered(reply)) if reply.is_empty() && method == HistoryMethod::JobReport => {
                Outcome::NotHere(unknown())
            }
            Some(outcome) => outcome.not_here_if(|refusal| refusal.says(Wording::UnknownJob)),
        }
    });
    match ask.await {
        Err(Error::Refused(refusal))
            if method == HistoryMethod::JobReport && refusal.value.says(Wording::UnknownJob) =>
        {
            Ok(Answer::local(Bytes::new()))
        }
        result => result,
    }
}
