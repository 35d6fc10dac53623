use bytes::Bytes;

use super::RestResult;
use crate::federation::Scope;
use crate::federation::fan_out::Kind;
use crate::member::Member;
use crate::merge::rest::scheduler::{self, Part, SizeSource, Sizes};
use crate::model::{Absence, Caller, Failure, Outcome};
use crate::wire::rest::{Reply, Request, Shape, Unreadable};

pub(in crate::federation) const SCHEDULER: Shape = Shape::Wrapped("scheduler");

/// One member's scheduler document, and the sizes of its partitions if the document lacks them.
pub(in crate::federation) struct SizedTree {
    document: Bytes,
    sizes: Sizes,
}

impl SizedTree {
    pub fn open(&self) -> Result<Part<'_>, Unreadable> {
        Ok(Part { document: SCHEDULER.open(&self.document)?, sizes: self.sizes.clone() })
    }
}

impl Scope<'_> {
    pub async fn read_scheduler(&self, request: &Request) -> RestResult {
        if self.members().len() == 1 {
            return self.read_cluster(request, super::Route::of(SCHEDULER)).await;
        }
        let outcomes = self.fan_out(|member| self.sized_tree(member, request)).await;
        let parts = outcomes.read(SizedTree::open);
        let has_queues = |part: &Part| scheduler::Kind::of(&part.document) != scheduler::Kind::Other;
        let any_has_queues = parts.answers().any(has_queues);
        let parts = parts.and_then(|part| {
            if any_has_queues && !has_queues(&part) && !part.document.is_empty() {
                Failure::unsent(Absence::Unsupported, "its scheduler has no queues to merge").into()
            } else {
                Outcome::Answered(part)
            }
        });
        Ok(parts.settle(Kind::Total)?.map(|parts| SCHEDULER.close(scheduler::merge(parts.values))))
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
        let self_contained = has_effective_resources(document);
        let source = (!self_contained).then(|| scheduler::size_source(&SCHEDULER.open(document).ok()?)).flatten();
        let Some(source) = source else { return Ok(Sizes::new()) };
        let (route, shape) = match source {
            SizeSource::Metrics => ("metrics", Shape::Wrapped("clusterMetrics")),
            SizeSource::Nodes => ("nodes", Shape::Wrapped("nodes")),
        };
        let fetched = member.read(&Request::api(caller, &[route]), self.arrived).await;
        match fetched.as_ref().read(|document| shape.open(document)) {
            Outcome::Answered(content) => Ok(scheduler::sizes(source, &content)),
            Outcome::Failed(failure) if failure.absence != Absence::Invalid => Err(failure),
            // It will never say. Its queues are still worth showing.
            _ => Ok(Sizes::new()),
        }
    }
}

/// A glance that saves parsing the document twice.
fn has_effective_resources(document: &[u8]) -> bool {
    memchr::memmem::find(document, b"\"effectiveMaxResource\"").is_some()
}
