//! Reads of applications, over either protocol.

mod lists;
pub mod nodes;
mod parts;

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;
use heddle_runtime::work;
use parking_lot::Mutex;
use yarn_api::error::RemoteError;
use yarn_api::{App, AppQuery, ApplicationId, Encoding, Record};

use super::{Answer, Answers, Error, History, Locator, Pool, ReadKind, RequestContext, fan_out, from_member};
use crate::member::Member;
use crate::merge::MergedList;
use crate::merge::apps::{self, AppList, Rules};
use crate::merge::part_counts::ShownTotals;
use crate::model::{MemberName, Missing, Outcome};
use crate::protocol::Protocol;
use crate::store::PlacementState;

/// The most homes that one list looks up in the store.
const STORE_LOOKUPS: usize = 100;

#[derive(Clone)]
pub struct Reader {
    locator: Locator,
    history: History,
    pool: Pool,
    shown_totals: Arc<Mutex<HashMap<MemberName, ShownTotals>>>,
}

impl Reader {
    pub(super) fn new(locator: Locator, history: History, pool: Pool) -> Self {
        Self { locator, history, pool, shown_totals: Arc::default() }
    }

    pub async fn applications<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        query: &AppQuery,
    ) -> Result<Answer<MergedList<App>>, Error<P::Refusal>> {
        let held = self.pool.jobs(context).await?;
        let outcomes = fan_out(context, |member| self.list(context, protocol, query, member)).await;
        let Answer { value: lists, home, mut missing } = outcomes.check_missing(ReadKind::Applications)?;
        for (member, list) in lists.members.iter().zip(&lists.values) {
            list.last_known.inspect(|last_known| missing.push_last_known(member.name().clone(), *last_known));
        }
        let held = self.pool.list(context, &held, query, &lists.values, P::ENCODING).await?;
        let value = self.merge(context, protocol, lists, &mut missing, held, query).await;
        Ok(Answer { value, home, missing })
    }

    /// Merges lists of applications, and once more if the recorded homes settle something that it had to guess.
    pub async fn merge<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        lists: Answers<'_, AppList>,
        missing: &mut Missing,
        held: AppList,
        query: &AppQuery,
    ) -> MergedList<App> {
        let (members, mut lists) = (lists.members.clone(), lists.named());
        lists.extend((!held.records.is_empty()).then(|| (MemberName::pool(), held)));
        let count = lists.iter().map(|(_, list)| list.records.len()).sum();
        let merge = |rules: &Rules| work::over_items(count, || apps::merge(&lists, query, rules, P::add_usage));
        // One member alone shows all that it has.
        let partial_reports = context.only.is_some() || context.config().merge.partial_reports;
        let spans_jobs = context.only.is_none() && context.config().spans_jobs();
        let mut rules = Rules { partial_reports, spans_jobs, ..Rules::default() };
        let mut merged = merge(&rules);
        if let Some(id) = merged.doubled.first() {
            tracing::warn!(%id, count = merged.doubled.len(), "applications run on two clusters at once; each is listed once");
        }
        let is_known = |id: &ApplicationId| self.locator.known_home(context, *id).is_some();
        let (known, unknown): (Vec<_>, Vec<_>) = merged.undecided.drain(..).partition(is_known);
        let ids = known.into_iter().chain(unknown.into_iter().take(STORE_LOOKUPS));
        for (id, home) in join_all(ids.map(|id| self.recorded_home(context, id))).await.into_iter().flatten() {
            rules.homes.extend(members.iter().position(|member| Arc::ptr_eq(member, home)).map(|home| (id, home)));
        }
        if !rules.homes.is_empty() {
            merged = merge(&rules);
        }
        for (id, member) in merged.parts.iter().copied() {
            if self.locator.note_part(id, members[member]) {
                context.state_of(members[member]).recount_parts();
            }
        }
        if self.locator.expects_parts(context) {
            let added = merged.parts.iter().map(|(id, member)| (*id, members[*member].name())).collect();
            Box::pin(self.add_unlisted_parts(context, (protocol, query), missing, &added, &mut merged.list)).await;
        }
        merged.list
    }

    /// An application's report: from the pool, from its home, or from the history once the home has forgotten it.
    pub async fn application<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        id: ApplicationId,
    ) -> Result<Answer<Record<App>>, Error<P::Refusal>> {
        if let Some(held) = self.pool.find(context, id).await {
            return Ok(Answer::local(Box::pin(self.pool.report(context, &held, P::ENCODING)).await));
        }
        let answer = self.application_at_home(context, protocol, id).await;
        self.or_from_history(context, id, P::ENCODING, answer, |report| report).await
    }

    /// Replaces a "not found" by what `read` makes of the report in the history, if there is one.
    pub async fn or_from_history<T, R: RemoteError>(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        encoding: Encoding,
        answer: Result<Answer<T>, Error<R>>,
        read: impl FnOnce(Record<App>) -> T,
    ) -> Result<Answer<T>, Error<R>> {
        match answer {
            Err(Error::Refused(refusal)) if refusal.value.is_not_found() && context.only.is_none() => {
                let report = Box::pin(self.history.report(context, id, encoding)).await;
                report.map(|report| report.map(read)).ok_or(Error::Refused(refusal))
            }
            answer => answer,
        }
    }

    /// With the usage of its unmanaged parts.
    async fn application_at_home<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        id: ApplicationId,
    ) -> Result<Answer<Record<App>>, Error<P::Refusal>> {
        let fetch = |member| protocol.application(Arc::as_ref(member), id, context.arrived);
        let (home, report) = self.locator.locate(context, id, fetch).await?;
        let outcome = match report {
            Some(report) => Outcome::Answered(report),
            None => fetch(home).await,
        };
        let answer = self.locator.answer_from_home(context, id, home, outcome)?;
        Ok(match self.locator.expects_parts(context) {
            true => Box::pin(self.add_parts(context, protocol, id, answer)).await,
            false => answer,
        })
    }

    /// Puts any other question about an application to its home. `protocol` serves to find that.
    pub async fn ask_home<'c, P: Protocol, T, Call: Future<Output = Outcome<T, P::Refusal>>>(
        &self,
        context: &'c RequestContext,
        protocol: &P,
        id: ApplicationId,
        ask: impl FnOnce(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<P::Refusal>> {
        let (home, _) = self.locator.locate(context, id, |it| protocol.application(it, id, context.arrived)).await?;
        self.locator.answer_from_home(context, id, home, ask(home).await.not_here_if(RemoteError::is_not_found))
    }

    /// Asks about a job that has ended. Its home's JobHistory server has it, unless its config named another.
    pub async fn ask_history_servers<'c, T, R: RemoteError, Call: Future<Output = Outcome<T, R>>>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
        ask: impl Fn(&'c Arc<Member>) -> Call,
    ) -> Result<Answer<T>, Error<R>> {
        if let Some((_, home)) = self.recorded_home(context, id).await {
            match ask(home).await {
                Outcome::NotHere(_) => {}
                outcome => return from_member(home.name(), outcome),
            }
        }
        Ok(fan_out(context, ask).await.check_missing(ReadKind::Single)?.map(Answers::first))
    }

    async fn recorded_home<'c>(
        &self,
        context: &'c RequestContext,
        id: ApplicationId,
    ) -> Option<(ApplicationId, &'c Arc<Member>)> {
        if let Some(home) = self.locator.known_home(context, id) {
            return Some((id, home));
        }
        match self.locator.try_placement_state(id.into()).await? {
            PlacementState::Bound(cluster, _) => Some((id, context.all.of_cluster(&cluster)?)),
            _ => None,
        }
    }
}
