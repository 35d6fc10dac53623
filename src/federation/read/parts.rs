//! An application and its unmanaged parts read as one: their usage is added to its report, and they count as no job.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::future::join_all;
use hadoop_common::{Failure, MissingReason};
use heddle_runtime::work;
use tokio::time::{Instant, timeout};
use yarn_api::{App, AppCounts, AppFilter, AppQuery, ApplicationId, Record, Role};

use super::Reader;
use crate::federation::locate::PartOutcomes;
use crate::federation::{Answer, RequestContext};
use crate::member::{Member, PartQuery, Selection};
use crate::merge::part_counts::{MetricsParts, PartCounts};
use crate::merge::{MergedList, apps};
use crate::model::{MemberName, Missing, Outcome};
use crate::protocol::Protocol;

/// How many parts one list reads singly from a member whose view cannot serve the caller.
const PARTS_BY_ID: usize = 20;

impl Reader {
    /// Adds the usage of its parts to a home's report.
    pub(super) async fn add_parts<P: Protocol>(
        &self,
        context: &RequestContext,
        protocol: &P,
        id: ApplicationId,
        mut answer: Answer<Record<App>>,
    ) -> Answer<Record<App>> {
        let fetch = |member| protocol.application(Arc::as_ref(member), id, context.arrived);
        let parts = self.locator.ask_parts(context, id, answer.home.as_ref(), fetch).await.answers(&mut answer.missing);
        let reports: Vec<_> = [&answer.value].into_iter().chain(parts.iter().filter(|it| it.facts.unmanaged)).collect();
        if reports.len() > 1 {
            answer.value = apps::with_parts(&reports, None, P::add_usage);
        }
        answer
    }

    /// A part has a name, a queue, a state and times of its own, so a filter may take a job and not its parts. `added`
    /// are the parts that the list has already.
    pub(super) async fn add_unlisted_parts<P: Protocol>(
        &self,
        context: &RequestContext,
        (protocol, query): (&P, &AppQuery),
        missing: &mut Missing,
        added: &HashSet<(ApplicationId, &MemberName)>,
        list: &mut MergedList<App>,
    ) {
        let homes: HashMap<_, _> = work::over_items(list.iter().len(), || {
            list.iter().filter_map(|(home, record)| Some((record.facts.id?, home))).collect()
        });
        let without = query.filter.as_ref().map(|filter| filter.without.clone()).unwrap_or_default();
        let (homes, listed, filter) = (&homes, &*list, &AppFilter { without, ..AppFilter::default() });
        let mut asking = Vec::new();
        for member in context.members() {
            let name = member.name();
            let lacks = move |id| homes.get(&id).is_some_and(|home| *home != name) && !added.contains(&(id, name));
            let finding = async move {
                let is_wanted = |app: &App| app.role() == Role::UnmanagedPart && app.id.is_some_and(lacks);
                let (caller, memory, only) = (context.caller(), &context.all.memory, Some(&is_wanted as _));
                let selection = Selection { caller, memory, encoding: P::ENCODING, filter, queues: None, only };
                if let Some(parts) = member.shared_applications(selection, context.arrived).await {
                    return Vec::from_iter(parts.records.iter().cloned().map(Outcome::Answered));
                }
                let live = listed.records().filter(|it| !it.facts.has_ended()).filter_map(|it| it.facts.id);
                let known = live.filter(|id| lacks(*id) && self.locator.has_seen_part(*id, member)).take(PARTS_BY_ID);
                let fetches = Vec::from_iter(known.map(|id| protocol.application(member, id, Instant::now())));
                join_all(fetches).await
            };
            if !homes.is_empty() && missing.iter().all(|(absent, _)| absent != name) {
                asking.push(async move {
                    let outcomes = timeout(member.short_wait(), finding).await.unwrap_or_else(|late| {
                        let has_part = homes.keys().any(|id| lacks(*id) && self.locator.has_seen_part(*id, member));
                        Vec::from_iter(has_part.then(|| Failure::maybe_sent(MissingReason::Timeout, late).into()))
                    });
                    outcomes.into_iter().map(move |outcome| (member, outcome))
                });
            }
        }
        let mut parts = PartOutcomes(join_all(asking).await.into_iter().flatten().collect()).answers(missing);
        parts.retain(|part| part.facts.unmanaged);
        work::over_items(parts.len(), || apps::add_parts(list, &parts, P::add_usage));
    }

    /// The parts on each member. It is empty while none is expected.
    pub async fn part_counts(&self, context: &RequestContext) -> BTreeMap<MemberName, Arc<PartCounts>> {
        let mut counting = Vec::new();
        for member in context.members().iter().filter(|_| self.locator.expects_parts(context)) {
            let counts = self.count_parts(context, member, None, context.arrived);
            counting.push(async move { (member.name().clone(), counts.await.0) });
        }
        join_all(counting).await.into_iter().collect()
    }

    /// Lets `subtract` take a member's parts out of its `metrics` or its beans, which count `all`.
    pub async fn subtract_parts(
        &self,
        context: &RequestContext,
        member: &Arc<Member>,
        all: AppCounts,
        subtract: impl FnOnce(MetricsParts),
    ) {
        let may_have_first = context.members().len() > 1 && (all.running > 0 || all.pending > 0);
        if !may_have_first && !self.locator.expects_parts(context) {
            return;
        }
        let (parts, are_current) = self.count_parts(context, member, Some(all), Instant::now()).await;
        if self.locator.expects_parts(context) {
            let mut shown = self.shown_totals.lock();
            subtract(MetricsParts {
                parts: &parts,
                are_current,
                shown: shown.entry(member.name().clone()).or_default(),
            });
        }
    }

    async fn count_parts(
        &self,
        context: &RequestContext,
        member: &Arc<Member>,
        all: Option<AppCounts>,
        asked: Instant,
    ) -> (Arc<PartCounts>, bool) {
        let recognizer = || {
            let (reader, context, member) = (self.clone(), context.clone(), member.clone());
            move |app: &App| app.id.is_some_and(|id| reader.note_if_part(&context, &member, id, app))
        };
        let query = PartQuery { all, asked, with_ended: self.locator.expects_parts(context) };
        context.state_of(member).count_parts(query, recognizer).await
    }

    fn note_if_part(&self, context: &RequestContext, member: &Member, id: ApplicationId, app: &App) -> bool {
        let is_part = match self.locator.known_home(context, id) {
            Some(home) => home.name() != member.name(),
            None => app.role() == Role::UnmanagedPart || self.locator.has_seen_part(id, member),
        };
        if is_part {
            self.locator.note_part(id, member);
        }
        is_part
    }
}
