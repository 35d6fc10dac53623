//! The merged `scheduler` document.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hadoop_common::{Failure, MissingReason};
use heddle_runtime::work;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use yarn_api::rest::{Reply, Shape};

use super::call::Call;
use super::{RestResult, cluster, documents};
use crate::federation::{Answer, Federation, Outcomes, ReadKind, RequestContext, fan_out};
use crate::merge::part_counts::PartCounts;
use crate::merge::rest::held;
use crate::merge::rest::scheduler::{self, Kind, Part};
use crate::model::{MemberName, Outcome};
use crate::protocol::rest::{Endpoint, Rest, SchedulerDocument};

/// The documents count against `limits.buffered_mb` for as long as they are kept.
const KEPT_FOR: Duration = Duration::from_secs(1);

/// The merge of whole, readable answers, once a reader has made it.
type SharedMerge = Arc<OnceCell<Answer<Reply>>>;

/// Lets readers that shared every fetch share the merge too, which costs more than the fetches.
#[derive(Default)]
pub struct SchedulerReader {
    last: Arc<Mutex<(Vec<SchedulerDocument>, SharedMerge)>>,
}

pub async fn read(Call { api, context, rest }: Call) -> RestResult {
    let pending = api.federation.pool.pending(&context).await;
    let answer = api.scheduler.read(&api.federation, &context, &rest).await?;
    if pending.is_empty() {
        return Ok(answer);
    }
    let _permit = context.merge_permit(answer.value.body.size()).await?;
    Ok(documents::edit(answer, Shape::SCHEDULER, |it| held::add_to_scheduler(it, &pending)))
}

impl SchedulerReader {
    pub async fn read(&self, federation: &Federation, context: &RequestContext, rest: &Rest) -> RestResult {
        if context.members().len() == 1 {
            return cluster::read_document(context, rest, Endpoint::of(Shape::SCHEDULER)).await;
        }
        let outcomes = fan_out(context, |member| member.scheduler(&rest.0, context.arrived));
        let (outcomes, parts) = tokio::join!(outcomes, federation.reader.part_counts(context));
        let documents: Vec<_> = outcomes.answers().cloned().collect();
        if documents.len() < context.members().len() {
            return merge(context, &outcomes, &parts).await;
        }
        let whole = || async {
            match merge(context, &outcomes, &parts).await {
                Ok(answer) if answer.missing.is_empty() => Ok(answer),
                not_to_share => Err(not_to_share),
            }
        };
        self.merge_of(documents).get_or_try_init(whole).await.cloned().or_else(|own| own)
    }

    fn merge_of(&self, documents: Vec<SchedulerDocument>) -> SharedMerge {
        let mut last = self.last.lock();
        if last.0.len() != documents.len() || !last.0.iter().zip(&documents).all(|(a, b)| a.is_same_fetch(b)) {
            *last = (documents, SharedMerge::default());
            let (kept, merge) = (self.last.clone(), Arc::downgrade(&last.1));
            tokio::spawn(async move {
                tokio::time::sleep(KEPT_FOR).await;
                let mut kept = kept.lock();
                if merge.ptr_eq(&Arc::downgrade(&kept.1)) {
                    *kept = Default::default();
                }
            });
        }
        last.1.clone()
    }
}

async fn merge(
    context: &RequestContext,
    outcomes: &Outcomes<'_, SchedulerDocument, Reply>,
    parts: &BTreeMap<MemberName, Arc<PartCounts>>,
) -> RestResult {
    let bytes = outcomes.answers().map(|document| document.bytes.len()).sum();
    let _permit = context.merge_permit(bytes).await?;
    work::over_bytes(bytes, || {
        let trees = outcomes.read(SchedulerDocument::open);
        let has_queues = |tree: &Part| Kind::of(&tree.document) != Kind::Other;
        let any_has_queues = trees.answers().any(has_queues);
        let trees = trees.and_then(|tree| match any_has_queues && !has_queues(&tree) && !tree.document.is_empty() {
            true => Failure::unsent(MissingReason::Unsupported, "its scheduler has no queues to merge").into(),
            false => Outcome::Answered(tree),
        });
        let mut trees = trees.check_missing(ReadKind::Total)?;
        for (member, tree) in trees.value.members.iter().zip(&mut trees.value.values) {
            parts.get(member.name()).inspect(|parts| parts.subtract_from_scheduler(&mut tree.document));
        }
        Ok(trees.map(|trees| Shape::SCHEDULER.close(scheduler::merge(trees.values))))
    })
}
