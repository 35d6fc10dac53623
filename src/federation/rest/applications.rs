use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;

use super::{Endpoint, RestResult, is_not_found};
use crate::federation::fan_out::Kind;
use crate::federation::locate::{Located, Sighting};
use crate::federation::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::QueueFilter;
use crate::merge::join::Role;
use crate::merge::rest::{self as merge, Selection};
use crate::model::{ApplicationId, Caller, Outcome, Version};
use crate::wire::rest::{Application, List, Reply, Request, Shape};
use crate::work;

/// One member's list, and the filters that are still to be applied to it.
struct Listing<'r> {
    list: Arc<List<Application>>,
    name: Option<&'r str>,
    queue: Option<QueueFilter>,
}

impl Scope<'_> {
    pub async fn read_applications(&self, request: &Request) -> RestResult {
        let limit = match request.query.get("limit").map(str::parse::<i64>) {
            Some(Ok(limit @ 1..)) => Some(usize::try_from(limit).unwrap_or(usize::MAX)),
            // The members refuse any other, in their own words.
            _ => None,
        };
        let outcomes = self.fan_out(|member| self.list(member, request, limit.is_some())).await;
        let Answer { value: parts, home, missing } = outcomes.settle(Kind::Applications)?;
        let selections: Vec<_> = parts
            .values
            .iter()
            .map(|part| Selection { list: &part.list, name: part.name, queue: part.queue.as_ref() })
            .collect();
        let (count, limit) = (selections.iter().map(|part| part.list.iter().len()).sum(), limit.unwrap_or(usize::MAX));
        let merge = |rules: &_| work::over_items(count, || merge::applications(&selections, rules, limit));
        Ok(Answer { value: Reply::ok(self.join_applications(&parts.members, merge).await), home, missing })
    }

    /// Asks for more than the client did, where the member's own filter would miss something.
    async fn list<'r>(&self, member: &Member, request: &'r Request, limited: bool) -> Outcome<Listing<'r>, Reply> {
        let dialect = match member.dialect(self.arrived).await {
            Ok(dialect) => dialect,
            Err(failure) => return failure.into(),
        };
        let name = request.query.get("name").filter(|_| !dialect.filters_by_name());
        let queue = match request.query.get("queue").filter(|_| !dialect.filters_by_queue()) {
            Some(queue) => self.queue_filter(member, &request.caller, queue).await,
            None => None,
        };
        let mut translated = request.clone();
        if queue.is_some() {
            translated.query.remove("queue");
        }
        if limited && (name.is_some() || queue.is_some()) {
            translated.query.remove("limit");
        }
        let lacks_queue = |refusal: &Reply| {
            refusal.status == StatusCode::BAD_REQUEST
                && refusal.exception().is_some_and(|thrown| thrown.message.contains("Unknown queue"))
        };
        member.applications(&translated, self.arrived).await.not_here_if(lacks_queue).map(|list| Listing {
            list,
            name,
            queue,
        })
    }

    /// `None` if the member is known to lack the queue: what that means is then for the member to say.
    async fn queue_filter(&self, member: &Member, caller: &Caller, queue: &str) -> Option<QueueFilter> {
        let fetched = member.read(&Request::api(caller, &["scheduler"]), self.arrived).await;
        match fetched
            .as_ref()
            .read(|document| work::over_bytes(document.len(), || Shape::SCHEDULER.open_folded(document)))
        {
            Outcome::Answered(tree) if !tree.is_empty() => {
                Some(QueueFilter::new(queue, merge::queue_paths(&tree))).filter(QueueFilter::knows_queue)
            }
            _ => Some(QueueFilter::new(queue, [])),
        }
    }

    pub async fn read_application(&self, request: &Request, id: ApplicationId) -> RestResult {
        let (home, report) = self.locate(id, |member| self.look(member, request)).await?;
        let outcome = match report {
            Some(report) => Outcome::Answered(report),
            None => self.look(home, request).await.map(|sighting| sighting.report),
        };
        Ok(self.hear_home(id, home, outcome)?.map(Reply::ok))
    }

    /// Reads a route below an application: its state, attempts, containers and so on.
    pub async fn read_below_application(&self, request: &Request, id: ApplicationId, route: Endpoint) -> RestResult {
        let home = self.home(&request.caller, id).await?;
        let fetched = self.fetch(home, request, route).await.not_here_if(is_not_found);
        self.hear_home(id, home, fetched.read(|document| route.translate(&document)))
    }

    /// Switches on the tracing of an application's allocations, and reads what was traced.
    pub async fn trigger_application_activities(
        &self,
        request: &Request,
        id: ApplicationId,
        route: Endpoint,
    ) -> RestResult {
        let home = self.home(&request.caller, id).await?;
        let mut request = request.clone();
        if home.dialect(self.arrived).await.is_ok_and(|dialect| dialect.version() < Version::V3_3) {
            request = request.at(&["scheduler", "app-activities"]);
            request.query.set("appId", &id.to_string());
        }
        self.hear_home(id, home, self.trigger(home, &request, route).await)
    }

    /// Where the active RM of an application's home serves its web pages.
    pub async fn home_web_address(&self, caller: &Caller, id: ApplicationId) -> Result<Answer<String>, Error<Reply>> {
        let home = self.home(caller, id).await?;
        let address = home.dialect(self.arrived).await.map(|_| home.status().rms.swap_remove(0).web.to_string());
        self.hear_home(id, home, address.map_or_else(Outcome::Failed, Outcome::Answered))
    }

    pub(in crate::federation) async fn home(
        &self,
        caller: &Caller,
        id: ApplicationId,
    ) -> Result<&Arc<Member>, Error<Reply>> {
        let request = Request::api(caller, &["apps", &id.to_string()]);
        let (home, _): Located<Bytes> = self.locate(id, |member| self.look(member, &request)).await?;
        Ok(home)
    }

    pub(in crate::federation) async fn look(
        &self,
        member: &Member,
        request: &Request,
    ) -> Outcome<Sighting<Bytes>, Reply> {
        let fetched = member.read(request, self.arrived).await.not_here_if(is_not_found);
        fetched.read(List::<Application>::scan_one).map(|one| Sighting {
            role: one
                .iter()
                .next()
                .map_or(Role::Managed, |application| Role::of(application.unmanaged, &application.name)),
            report: one.document().clone(),
        })
    }
}
