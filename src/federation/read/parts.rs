//! The unmanaged parts that applications have beside their homes. No report tells of them and no filter finds them, so
//! they are noted from lists: those that clients read, and those of each member's new applications.

use std::sync::Arc;

use futures::future::join_all;
use hadoop_common::MissingReason;
use tokio::time::timeout;
use yarn_api::{App, AppCounts, ApplicationId, Record, Role};

use super::Reader;
use crate::federation::{Answer, RequestContext};
use crate::member::Member;
use crate::merge::apps;
use crate::model::{MemberName, Outcome};
use crate::protocol::Protocol;

const APPLICATIONS_REMEMBERED: u64 = 100_000;

/// The members on which each application has a part.
#[derive(Clone)]
pub struct PartLocations(moka::sync::Cache<ApplicationId, Vec<MemberName>>);

impl Default for PartLocations {
    fn default() -> Self {
        Self(moka::sync::Cache::new(APPLICATIONS_REMEMBERED))
    }
}

impl PartLocations {
    pub fn members_of(&self, id: ApplicationId) -> Option<Vec<MemberName>> {
        self.0.get(&id)
    }

    fn has(&self, id: ApplicationId, member: &Member) -> bool {
        self.0.get(&id).is_some_and(|members| members.contains(member.name()))
    }

    /// Says whether the part is new.
    pub fn insert(&self, id: ApplicationId, member: &Member) -> bool {
        let is_new = !self.has(id, member);
        if is_new {
            self.0.entry(id).and_upsert_with(|known| {
                known.into_iter().flat_map(|it| it.into_value()).chain([member.name().clone()]).collect()
            });
        }
        is_new
    }
}

impl Reader {
    /// How many of `all`, which a member's metrics count, are parts of other members' applications.
    pub async fn count_parts(&self, context: &RequestContext, member: &Arc<Member>, all: AppCounts) -> AppCounts {
        if context.members().len() == 1 || (all.running == 0 && all.pending == 0) {
            return AppCounts::default();
        }
        let recognizer = || {
            let (reader, context, member) = (self.clone(), context.clone(), member.clone());
            move |app: &App| app.id.is_some_and(|id| reader.note_if_part(&context, &member, id, app))
        };
        context.state_of(member).count_parts(all, recognizer).await
    }

    fn note_if_part(&self, context: &RequestContext, member: &Member, id: ApplicationId, app: &App) -> bool {
        let is_part = match self.locator.known_home(context, id) {
            Some(home) => home.name() != member.name(),
            None => app.role() == Role::UnmanagedPart || self.parts.has(id, member),
        };
        if is_part {
            self.parts.insert(id, member);
        }
        is_part
    }
}

/// Adds the usage of the parts on `members` to a home's report. A frozen member does not hold that up for long.
pub async fn add_to<P: Protocol>(
    mut answer: Answer<Record<App>>,
    context: &RequestContext,
    protocol: &P,
    id: ApplicationId,
    members: &[MemberName],
) -> Answer<Record<App>> {
    let mut asking = Vec::new();
    for member in context.members() {
        if Some(member.name()) != answer.home.as_ref() && members.contains(member.name()) {
            let found = timeout(member.short_wait(), protocol.application(member, id, context.arrived));
            asking.push(async move { (member.name().clone(), found.await) });
        }
    }
    let found = join_all(asking).await;
    let mut reports = vec![&answer.value];
    for (member, found) in &found {
        match found {
            Ok(Outcome::Answered(part)) if part.facts.unmanaged => reports.push(part),
            Ok(Outcome::Failed(failure)) => answer.missing.push(member.clone(), failure.reason),
            Err(_) => answer.missing.push(member.clone(), MissingReason::Timeout),
            Ok(_) => {}
        }
    }
    if reports.len() > 1 {
        answer.value = apps::with_parts(&reports, None, P::add_usage);
    }
    answer
}
