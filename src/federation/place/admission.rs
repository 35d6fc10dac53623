//! What can keep a job from a member that would take it: a lack of room, and quotas.

use std::borrow::Cow;

use crate::federation::RequestContext;
use crate::model::MemberName;
use crate::pool::{QuotaCheck, QuotaState};
use crate::routing::{Decision, Hold, Job, Verdict};

pub struct Admission<'a> {
    pub hold: Option<Hold<'a>>,
    /// If not, a job that is over a quota gets the retriable error.
    pub may_wait: bool,
    pub quotas: Cow<'a, QuotaState<'a>>,
}

impl Admission<'_> {
    /// A job that waits for a quota keeps no room, since it could not use any.
    pub fn apply_quotas(&self, context: &RequestContext, job: &Job, decision: Decision) -> Decision {
        let (Verdict::Placed { .. } | Verdict::Held { .. }) = decision.outcome else { return decision };
        let Some(Err(over)) = self.in_its_queue(context, job, &decision).map(|job| self.quotas.judge(&job)) else {
            return decision;
        };
        let message = over.to_string();
        let outcome = if self.may_wait { Verdict::Held { message } } else { Verdict::Wait { message } };
        Decision { outcome, rooms: Vec::new(), over_quota: Some(over), ..decision.with_none_picked() }
    }

    /// What the store must check when it records the placement.
    pub fn quota_for(&self, context: &RequestContext, job: &Job, decision: &Decision) -> Option<QuotaCheck> {
        self.quotas.check_for(&self.in_its_queue(context, job, decision)?)
    }

    fn in_its_queue(&self, context: &RequestContext, job: &Job, decision: &Decision) -> Option<Job> {
        let member = match &decision.outcome {
            _ if self.quotas.quotas.is_empty() => None,
            Verdict::Placed { cluster, .. } => Some(cluster),
            _ => decision.would_take.first(),
        };
        Some(in_queue_on(context, job, member?))
    }
}

/// A quota counts a running job under the queue that it has on its member, so it admits it under that one too.
pub fn in_queue_on(context: &RequestContext, job: &Job, member: &MemberName) -> Job {
    let queue = Job::named_or_default(context.config().routes.matching(job).queue_on(member, job));
    let queue_path = context.all.states[member].queues().find(queue).map(|(path, _)| path.to_owned());
    Job { queue: queue.to_owned(), queue_path, ..job.clone() }
}
