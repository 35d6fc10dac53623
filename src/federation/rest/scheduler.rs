use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Failure, MissingReason};
use heddle_runtime::work;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use yarn_api::rest::{Reply, Request, Shape, Unreadable};

use super::RestResult;
use crate::federation::fan_out::{Kind, Outcomes};
use crate::federation::{Answer, Scope};
use crate::member::Member;
use crate::merge::rest::scheduler::{self, Part, SizeSource, Sizes};
use crate::model::Outcome;

/// One member's scheduler document, and the sizes of its partitions if the document lacks them.
#[derive(Clone)]
pub(in crate::federation) struct SizedTree {
    document: Bytes,
    sizes: Sizes,
}

impl SizedTree {
    pub fn bytes(&self) -> usize {
        self.document.len()
    }

    pub fn open(&self) -> Result<Part<'_>, Unreadable> {
        Ok(Part { document: Shape::SCHEDULER.open_folded(&self.document)?, sizes: self.sizes.clone() })
    }
}

/// The merge of whole, readable answers, once a reader has made it.
type SharedMerge = Arc<OnceCell<Answer<Reply>>>;

/// Lets readers that shared every fetch share the merge too, which costs more than the fetches.
#[derive(Default)]
pub(in crate::federation) struct LastTree(Mutex<(Vec<SizedTree>, SharedMerge)>);

impl LastTree {
    /// Documents count as the same only if they are the same buffers. Keeping those keeps their addresses unique.
    fn of(&self, trees: Vec<SizedTree>) -> SharedMerge {
        let mut last = self.0.lock();
        let same = |(a, b): (&SizedTree, &SizedTree)| std::ptr::eq(&*a.document, &*b.document) && a.sizes == b.sizes;
        if last.0.len() != trees.len() || !last.0.iter().zip(&trees).all(same) {
            *last = (trees, SharedMerge::default());
        }
        last.1.clone()
    }

    /// The documents count against `limits.buffered_mb` for as long as they are kept.
    pub fn clear(&self) {
        *self.0.lock() = Default::default();
    }
}

impl Scope<'_> {
    pub async fn read_scheduler(&self, request: &Request) -> RestResult {
        if self.members().len() == 1 {
            return self.read_cluster(request, super::Endpoint::of(Shape::SCHEDULER)).await;
        }
        let outcomes = self.fan_out(|member| self.sized_tree(member, request)).await;
        let trees: Vec<_> = outcomes.answers().cloned().collect();
        if trees.len() < self.members().len() {
            return self.merge_trees(&request.caller, &outcomes).await;
        }
        let whole = || async {
            match self.merge_trees(&request.caller, &outcomes).await {
                Ok(answer) if answer.missing.is_empty() => Ok(answer),
                not_to_share => Err(not_to_share),
            }
        };
        let shared = self.federation.last_tree.of(trees);
        shared.get_or_try_init(whole).await.cloned().or_else(|own| own)
    }

    async fn merge_trees(&self, caller: &Caller, outcomes: &Outcomes<'_, SizedTree, Reply>) -> RestResult {
        let bytes = outcomes.answers().map(SizedTree::bytes).sum();
        let _permit = self.merge_permit(caller, bytes).await?;
        work::over_bytes(bytes, || open_and_merge(outcomes))
    }

    pub(super) async fn sized_tree(&self, member: &Member, request: &Request) -> Outcome<SizedTree, Reply> {
        let fetched = member.read(request, self.arrived).await;
        let sizes = match &fetched {
            Outcome::Answered(document) => self.sizes(member, &request.caller, document).await,
            _ => Ok(Sizes::new()),
        };
        sizes.map_or_else(Outcome::Failed, |sizes| fetched.map(|document| SizedTree { document, sizes }))
    }

    async fn sizes(&self, member: &Member, caller: &Caller, document: &Bytes) -> Result<Sizes, Failure> {
        if has_effective_resources(document) {
            return Ok(Sizes::new());
        }
        let permit = self.merge_permit(caller, document.len()).await?;
        let source =
            work::over_bytes(document.len(), || scheduler::size_source(&Shape::SCHEDULER.open_folded(document).ok()?));
        drop(permit);
        let Some(source) = source else { return Ok(Sizes::new()) };
        let (route, shape) = match source {
            SizeSource::Metrics => ("metrics", Shape::METRICS),
            SizeSource::Nodes => ("nodes", Shape::NODES),
        };
        let fetched = member.read(&Request::api(caller, &[route]), self.arrived).await;
        let bytes = if let Outcome::Answered(document) = &fetched { document.len() } else { 0 };
        let _permit = self.merge_permit(caller, bytes).await?;
        match fetched.as_ref().read(|document| work::over_bytes(bytes, || shape.open_folded(document))) {
            Outcome::Answered(content) => Ok(scheduler::sizes(source, &content)),
            Outcome::Failed(failure) if failure.reason != MissingReason::Invalid => Err(failure),
            // It will never say. Its queues are still worth showing.
            _ => Ok(Sizes::new()),
        }
    }
}

fn open_and_merge(outcomes: &Outcomes<SizedTree, Reply>) -> RestResult {
    let parts = outcomes.read(SizedTree::open);
    let has_queues = |part: &Part| scheduler::Kind::of(&part.document) != scheduler::Kind::Other;
    let any_has_queues = parts.answers().any(has_queues);
    let parts = parts.and_then(|part| {
        if any_has_queues && !has_queues(&part) && !part.document.is_empty() {
            Failure::unsent(MissingReason::Unsupported, "its scheduler has no queues to merge").into()
        } else {
            Outcome::Answered(part)
        }
    });
    Ok(parts.check_missing(Kind::Total)?.map(|parts| Shape::SCHEDULER.close(scheduler::merge(parts.values))))
}

/// A glance that saves parsing the document twice.
fn has_effective_resources(document: &[u8]) -> bool {
    memchr::memmem::find(document, b"\"effectiveMaxResource\"").is_some()
}
