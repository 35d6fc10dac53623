//! `getQueueInfo` and `getQueueUserAcls`.

use bytes::Bytes;
use futures::future::join_all;
use hadoop_common::Exception;
use heddle_runtime::work;
use yarn_api::error::RemoteError;
use yarn_api::proto;
use yarn_api::proto::yarn::GetQueueInfoRequestProto;
use yarn_api::queue::{QueueTree, UnknownOrAmbiguous};
use yarn_api::rest::Shape;
use yarn_api::{AppFilter, AppQuery, Encoding};

use super::RpcResult;
use super::reads::{merge_replies, or_unavailable};
use crate::federation::{Answer, Answers, Error, Federation, ReadKind, RequestContext, fan_out};
use crate::merge::rpc as merge;
use crate::protocol::rest::Rest;
use crate::protocol::rpc::Rpc;
use crate::rest::SchedulerReader;

pub async fn queue(
    federation: &Federation,
    scheduler: &SchedulerReader,
    context: RequestContext,
    call: &Rpc,
) -> RpcResult {
    let query: GetQueueInfoRequestProto = proto::decode(&call.request)?;
    let context = &match query.sub_cluster_id() {
        "" => context,
        name => context.for_member(name).map_err(|unknown| Error::<Exception>::rejected(unknown.message))?,
    };
    let held =
        if query.include_applications() { federation.pool.jobs::<Exception>(context).await? } else { Vec::new() };
    let described = fan_out(context, |member| call.queue(member, &query, context.arrived));
    let (outcomes, scheduler, mut unmanaged_parts) = tokio::join!(
        described,
        merged_scheduler(federation, scheduler, context),
        federation.reader.part_counts(context)
    );
    let Answer { value: Answers { members, values }, home, mut missing } = outcomes.check_missing(ReadKind::Total)?;
    let (mut parts, lists): (Vec<_>, Vec<_>) = values.into_iter().unzip();
    for (member, part) in members.iter().zip(&mut parts) {
        part.unmanaged_parts = unmanaged_parts.remove(member.name()).unwrap_or_default();
    }
    let trees: Vec<_> = parts.iter().map(|part| part.root.paths()).collect();
    let path = match QueueTree::resolve_in_all(&trees, query.queue_name()) {
        Ok(path) => path,
        Err(UnknownOrAmbiguous::Ambiguous(error)) => return Err(Exception::ambiguous_queue(error).into()),
        // "No such queue" needs the word of every member.
        Err(UnknownOrAmbiguous::Unknown) if missing.has_outage() => {
            let value = format!("the queue may be on a cluster that is missing: {missing}");
            return Err(Error::Unavailable(Answer { value, home, missing }));
        }
        Err(UnknownOrAmbiguous::Unknown) => return Ok(Answer { value: Bytes::new(), home, missing }),
    };
    let scheduler = scheduler?;
    // Where two members have active users in a queue, it takes their names to count each once.
    let (needed, mut naming) =
        (merge::parts_that_may_share_users(&parts, path, query.include_child_queues()), Vec::new());
    for ((member, part), _) in members.iter().zip(&mut parts).zip(needed).filter(|(_, needed)| *needed) {
        naming.push(async move { part.active_users = call.active_users(member, &part.root, context.arrived).await });
    }
    join_all(naming).await;
    let in_queue = AppQuery {
        queues: vec![path.to_owned()],
        filter: Some(AppFilter { only_viewable: true, ..AppFilter::live() }),
        ..AppQuery::default()
    };
    let held = federation.pool.list::<Exception>(context, &held, &in_queue, &lists, Encoding::Protobuf).await?;
    let apps = federation
        .reader
        .merge(context, call, Answers { members, values: lists }, &mut missing, held, &AppQuery::default())
        .await;
    let _permit = context.merge_permit(scheduler.len()).await?;
    let value = work::over_bytes(scheduler.len(), || {
        let scheduler = Shape::SCHEDULER.open_folded(&scheduler).unwrap_or_default();
        merge::queue(&parts, &scheduler, path, &query, apps.records().map(|app| app.raw()).collect())
    });
    or_unavailable(Answer { value, home, missing })
}

pub async fn acls(context: &RequestContext, call: &Rpc) -> RpcResult {
    let outcomes = fan_out(context, |member| call.queue_acls(member, context.arrived)).await;
    merge_replies(outcomes, ReadKind::Total, merge::queue_acls)
}

/// The document that REST gives, for its shares. It is empty for one member, whose own shares are right.
async fn merged_scheduler(
    federation: &Federation,
    scheduler: &SchedulerReader,
    context: &RequestContext,
) -> Result<Bytes, Error> {
    if context.members().len() == 1 {
        return Ok(Bytes::new());
    }
    match scheduler.read(federation, context, &Rest::get(context.caller(), &["scheduler"])).await {
        Ok(answer) => Ok(answer.value.body.to_bytes()),
        Err(Error::Unavailable(cause)) => Err(Error::Unavailable(cause)),
        // They will never say. The queues are still worth showing.
        Err(_) => Ok(Bytes::new()),
    }
}
