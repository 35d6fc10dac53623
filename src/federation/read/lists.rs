//! One member's list of applications: from its view, or else from its RM, or else as last known.

use std::sync::Arc;

use hadoop_common::MissingReason::{Error, Standby, Timeout, Unreachable};
use tokio::time::Instant;
use yarn_api::AppQuery;
use yarn_api::queue::{QueueFilter, QueueTree};

use super::Reader;
use crate::federation::RequestContext;
use crate::member::{Member, Selection};
use crate::merge::apps::AppList;
use crate::model::{LastKnown, Outcome};
use crate::protocol::Protocol;

impl Reader {
    pub(super) async fn list<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        query: &AppQuery,
        member: &Arc<Member>,
    ) -> Outcome<AppList, P::Refusal> {
        // A call to one member gets that RM's own answer.
        let Some(filter) = query.filter.as_ref().filter(|it| context.only.is_none() && !it.is_incomplete) else {
            member.meter().lists.member.inc();
            return protocol.applications(member, query, context.arrived).await;
        };
        let (state, began) = (context.state_of(member), Instant::now());
        let (caller, memory) = (context.caller(), &context.all.memory);
        let selection = |queues| Selection { caller, memory, encoding: P::ENCODING, filter, queues, only: None };
        if !query.queues.is_empty() && member.view_rules().is_some() {
            state.renew_queues(context.config()).await;
        }
        // What it means that the member lacks a queue is for the member to say.
        let tree = &state.queues().tree;
        let queues = queue_filter(tree, &query.queues);
        if let Some(queues) = queues.as_ref().filter(|_| query.queues.iter().all(|name| tree.resolve(name).is_ok()))
            && let Some(list) = member.shared_applications(selection(queues.as_ref()), began).await
        {
            member.meter().lists.view.inc();
            return Outcome::Answered(list);
        }
        // The wait for the view must not use up the member's time.
        let outcome = protocol.applications(member, query, context.arrived + began.elapsed()).await;
        if let (Outcome::Failed(failure), Some(queues)) = (&outcome, &queues)
            && matches!(failure.reason, Unreachable | Timeout | Standby | Error)
            && context.accepts_partial != Some(false)
            && let Some((list, age)) = self.history.last_known(member, selection(queues.as_ref())).await
        {
            member.meter().lists.last_known.inc();
            let last_known = Some(LastKnown { reason: failure.reason, age });
            return Outcome::Answered(AppList { last_known, ..list });
        }
        member.meter().lists.member.inc();
        outcome
    }
}

/// `None` if a name is ambiguous.
fn queue_filter<Q>(tree: &QueueTree<Q>, names: &[String]) -> Option<Option<QueueFilter>> {
    if names.is_empty() { Some(None) } else { tree.filter(names).ok().map(Some) }
}
