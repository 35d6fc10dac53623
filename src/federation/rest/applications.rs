use std::sync::Arc;

use bytes::Bytes;
use hadoop_common::{Caller, Failure, MissingReason};
use heddle_runtime::work;
use http::StatusCode;
use tokio::time::Instant;
use yarn_api::ApplicationId;
use yarn_api::queue::QueueFilter;
use yarn_api::rest::{Application, List, Reply, Request};

use super::{Endpoint, RestResult, for_queue, is_not_found};
use crate::federation::fan_out::Kind;
use crate::federation::locate::{Found, Located};
use crate::federation::queue_names::{ambiguous, ask_by_any_name};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::join::Role;
use crate::merge::rest as merge;
use crate::merge::rest::Selection;
use crate::model::Outcome;
use crate::store;

const MINUTE_MS: i64 = 60_000;
/// How far back a list with a limit looks at first.
const RECENT_MS: i64 = 60 * MINUTE_MS;

/// One member's list, and the `queue` filter if that is still to be applied to it.
struct Listing {
    list: Arc<List<Application>>,
    queue: Option<QueueFilter>,
}

impl Scope<'_> {
    pub async fn read_applications(&self, request: &Request) -> RestResult {
        let limit = match request.query.get("limit").map(str::parse::<i64>) {
            Some(Ok(limit @ 1..)) => Some(usize::try_from(limit).unwrap_or(usize::MAX)),
            // The members refuse any other, in their own words.
            _ => None,
        };
        let outcomes = self.fan_out(|member| self.list(member, request, limit)).await;
        let Answer { value: parts, home, missing } = outcomes.check_missing(Kind::Applications)?;
        let selections: Vec<_> =
            parts.values.iter().map(|part| select(&part.list, request, part.queue.as_ref())).collect();
        let count = selections.iter().map(|part| part.list.iter().len()).sum();
        let merge = |rules: &_| work::over_items(count, || merge::applications(&selections, rules, limit));
        Ok(Answer { value: Reply::ok(self.join_applications(&parts.members, merge).await), home, missing })
    }

    /// Asks for more than the client did, where the member would leave out something that is wanted.
    async fn list(&self, member: &Member, request: &Request, limit: Option<usize>) -> Outcome<Listing, Reply> {
        let dialect = match member.dialect(self.arrived).await {
            Ok(dialect) => dialect,
            Err(failure) => return failure.into(),
        };
        let list = |queue: Option<QueueFilter>, request: Request| async move {
            let listed = match limit {
                Some(limit) => self.list_newest(member, request, queue.as_ref(), limit).await,
                None => member.applications(&request, self.arrived).await,
            };
            listed.not_here_if(lacks_queue).map(|list| Listing { list, queue })
        };
        let Some(name) = request.query.get("queue") else { return list(None, request.clone()).await };
        let tree = self.read_queue_paths(member, &request.caller);
        if dialect.filters_by_queue() {
            return ask_by_any_name(name, tree, |name| list(None, for_queue(request, &name))).await;
        }
        let tree = tree.await;
        // What it means that the member lacks the queue is for the member to say.
        if !tree.is_empty() && tree.path_of(name) == Ok(None) {
            return list(None, request.clone()).await;
        }
        let mut unfiltered = request.clone();
        unfiltered.query.remove("queue");
        match tree.filter(&[name]) {
            Ok(queue) => list(Some(queue), unfiltered).await,
            Err(error) => Outcome::Refused(ambiguous(error)),
        }
    }

    /// A list that has the member's newest `limit`. Under a limit an RM gives the first entries of a hash table, so it
    /// is asked for its recent applications instead, and for all if those are too few.
    async fn list_newest(
        &self,
        member: &Member,
        mut request: Request,
        queue: Option<&QueueFilter>,
        limit: usize,
    ) -> Outcome<Arc<List<Application>>, Reply> {
        request.query.remove("limit");
        let has_period = ["startedTimeBegin", "startedTimeEnd"].iter().any(|name| request.query.get(name).is_some());
        // A recent part of an older application would pass for a partial report.
        if has_period || self.member_set.config.merge.partial_reports {
            return member.applications(&request, self.arrived).await;
        }
        // In whole minutes, so that equal reads share a fetch.
        let since = store::now() / MINUTE_MS * MINUTE_MS - RECENT_MS;
        let mut recent = request.clone();
        recent.query.set("startedTimeBegin", &since.to_string());
        // An unmanaged one may turn out to be a part of another.
        let counts = |(_, application): &(_, &Application)| !application.unmanaged && application.started >= since;
        match member.applications(&recent, self.arrived).await {
            Outcome::Answered(list) if select(&list, &request, queue).iter().filter(counts).count() < limit => {
                drop(list);
                // With a deadline of its own, or a slow member would have only half of one for each call.
                member.applications(&request, Instant::now()).await
            }
            outcome => outcome,
        }
    }

    pub async fn read_application(&self, request: &Request, id: ApplicationId) -> RestResult {
        let report = self.whole_report(id, |member| self.fetch_report(member, request), merge::application_with_parts);
        Ok(report.await?.map(Reply::ok))
    }

    /// Reads a route below an application: its state, attempts, containers and so on.
    pub async fn read_below_application(&self, request: &Request, id: ApplicationId, route: Endpoint) -> RestResult {
        let home = self.home(&request.caller, id).await?;
        let fetched = self.fetch(home, request, route).await.not_here_if(is_not_found);
        self.answer_from_home(id, home, fetched.read(|document| route.translate(&document)))
    }

    /// Switches on the tracing of an application's allocations, and reads what was traced.
    pub async fn trigger_application_activities(
        &self,
        request: &Request,
        id: ApplicationId,
        route: Endpoint,
    ) -> RestResult {
        let home = self.home(&request.caller, id).await?;
        let outcome = match self.trigger(home, request, route.optional()).await {
            // Older releases take the id as a parameter.
            Outcome::Failed(Failure { reason: MissingReason::Unsupported, .. }) => {
                let mut request = request.at(&["scheduler", "app-activities"]);
                request.query.set("appId", &id.to_string());
                self.trigger(home, &request, route.optional()).await
            }
            outcome => outcome,
        };
        self.answer_from_home(id, home, outcome)
    }

    pub(in crate::federation) async fn home(
        &self,
        caller: &Caller,
        id: ApplicationId,
    ) -> Result<&Arc<Member>, Error<Reply>> {
        let request = Request::api(caller, &["apps", &id.to_string()]);
        let (home, _): Located<Bytes> = self.locate(id, |member| self.fetch_report(member, &request)).await?;
        Ok(home)
    }

    pub(in crate::federation) async fn fetch_report(
        &self,
        member: &Member,
        request: &Request,
    ) -> Outcome<Found<Bytes>, Reply> {
        let fetched = member.read(request, self.arrived).await.not_here_if(is_not_found);
        fetched.read(List::<Application>::scan_one).map(|one| Found {
            role: one
                .iter()
                .next()
                .map_or(Role::Managed, |application| Role::of(application.unmanaged, &application.name)),
            report: one.document().clone(),
        })
    }
}

fn lacks_queue(refusal: &Reply) -> bool {
    let says = |words| refusal.exception().is_some_and(|exception| exception.message.contains(words));
    refusal.status == StatusCode::BAD_REQUEST && (says("Unknown queue") || says("Ambiguous queue"))
}

/// Hadoop 2 ignores the `name` filter, so it is applied to every list.
fn select<'a>(list: &'a List<Application>, request: &'a Request, queue: Option<&'a QueueFilter>) -> Selection<'a> {
    Selection { list, name: request.query.get("name"), queue }
}
