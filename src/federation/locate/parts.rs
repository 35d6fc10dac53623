//! Finds the unmanaged parts that an application has beside its home. Those of a spanning job are on record. No report
//! tells of any others and no filter finds them, so they are noted from lists.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};
use tokio::time::timeout;
use yarn_api::ApplicationId;
use yarn_api::error::RemoteError;

use super::{Locator, STORE_TIMEOUT};
use crate::federation::{Answer, Error, RequestContext, from_member};
use crate::member::Member;
use crate::model::{MemberName, Missing, Outcome};
use crate::store::PlacementState;

const APPLICATIONS_REMEMBERED: u64 = 100_000;

/// The members on which each application was seen to have a part.
#[derive(Clone)]
pub struct PartLocations {
    members: moka::sync::Cache<ApplicationId, Vec<MemberName>>,
    has_any: Arc<AtomicBool>,
    /// Whether a job's route had `span` when it was placed. Polls of the others then cost the store nothing.
    may_span: moka::sync::Cache<ApplicationId, bool>,
}

/// What each part's member said.
pub struct PartOutcomes<'c, T, R>(pub Vec<(&'c Arc<Member>, Outcome<T, R>)>);

impl Default for PartLocations {
    fn default() -> Self {
        let (members, may_span) =
            (moka::sync::Cache::new(APPLICATIONS_REMEMBERED), moka::sync::Cache::new(APPLICATIONS_REMEMBERED));
        Self { members, has_any: Arc::default(), may_span }
    }
}

impl Locator {
    /// While this is false, no call does any work for parts.
    pub fn expects_parts(&self, context: &RequestContext) -> bool {
        context.members().len() > 1 && (self.parts.has_any.load(Relaxed) || context.config().spans_jobs())
    }

    pub(in crate::federation) fn has_seen_part(&self, id: ApplicationId, member: &Member) -> bool {
        self.parts.members.get(&id).is_some_and(|members| members.contains(member.name()))
    }

    /// Says whether the part is new.
    pub(in crate::federation) fn note_part(&self, id: ApplicationId, member: &Member) -> bool {
        let is_new = !self.has_seen_part(id, member);
        if is_new {
            self.parts.has_any.store(true, Relaxed);
            self.parts.members.entry(id).and_upsert_with(|known| {
                known.into_iter().flat_map(|it| it.into_value()).chain([member.name().clone()]).collect()
            });
        }
        is_new
    }

    /// The members that have a part of the application, or had one.
    pub async fn parts_of<'c>(&self, context: &'c RequestContext, id: ApplicationId) -> Vec<&'c Arc<Member>> {
        if !self.expects_parts(context) {
            return Vec::new();
        }
        let recorded = async {
            let store = self.store.working().ok().filter(|_| context.config().spans_jobs())?;
            self.may_span(id).await.filter(|may_span| *may_span)?;
            timeout(STORE_TIMEOUT, store.parts(id)).await.ok()?.ok()
        };
        let mut names = self.parts.members.get(&id).unwrap_or_default();
        let recorded = recorded.await.unwrap_or_default();
        names.extend(recorded.iter().filter_map(|cluster| Some(context.all.of_cluster(cluster)?.name().clone())));
        context.members().iter().filter(|member| names.contains(member.name())).collect()
    }

    async fn may_span(&self, id: ApplicationId) -> Option<bool> {
        if let Some(known) = self.parts.may_span.get(&id) {
            return Some(known);
        }
        let (PlacementState::Bound(_, home) | PlacementState::MaybeBound(_, home)) =
            self.try_placement_state(id.into()).await?
        else {
            return None;
        };
        let may_span = home.placement().is_some_and(|placement| placement.job.span.is_some());
        if home.accepted {
            self.parts.may_span.insert(id, may_span);
        }
        Some(may_span)
    }

    /// Asks each of those but the `home`. A frozen one does not hold the call up for long.
    pub async fn ask_parts<'c, T, R, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        home: Option<&MemberName>,
        ask: impl Fn(&'c Arc<Member>) -> Call,
    ) -> PartOutcomes<'c, T, R> {
        let mut asking = Vec::new();
        for member in self.parts_of(context, id).await {
            if Some(member.name()) != home {
                let outcome = timeout(member.short_wait(), ask(member));
                let slow = |_| Failure::maybe_sent(MissingReason::Timeout, "its part of the job was not waited for");
                asking.push(async move { (member, outcome.await.map_err(slow).unwrap_or_else(Outcome::Failed)) });
            }
        }
        PartOutcomes(join_all(asking).await)
    }
}

impl<T, R: RemoteError> PartOutcomes<'_, T, R> {
    /// The members that failed are added to `missing`.
    pub fn answers(self, missing: &mut Missing) -> Vec<T> {
        let mut answers = Vec::new();
        for (member, outcome) in self.0 {
            match outcome {
                Outcome::Answered(answer) => answers.push(answer),
                Outcome::Failed(failure) if missing.iter().all(|(name, _)| name != member.name()) => {
                    missing.push(member.name().clone(), failure.reason);
                }
                _ => {}
            }
        }
        answers
    }

    /// For a call about one container that has failed at the home. That it does not exist needs the word of every part.
    pub fn or(self, mut error: Error<R>) -> Result<Answer<T>, Error<R>> {
        for (member, outcome) in self.0 {
            let is_final = matches!(&error, Error::Refused(refusal) if !refusal.value.denies_caller());
            match &outcome {
                Outcome::Answered(_) => return from_member(member.name(), outcome),
                Outcome::Failed(failure) if is_final && failure.reason.is_outage() => {
                    error = from_member(member.name(), outcome).err().unwrap_or(error);
                }
                _ => {}
            }
        }
        Err(error)
    }
}
