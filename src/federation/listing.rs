//! Pages of the long lists. Each caller's list is kept for a while, so that a key press costs the RMs nothing.

mod snapshots;

use std::time::Duration;

use futures::future::join_all;
use hadoop_common::Caller;
use heddle_runtime::work;
use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::rest::{List, Reply, Request};

use self::snapshots::{Snapshot, Snapshots};
use super::fan_out::{Kind, Parts};
use super::member_state::Freshness;
use super::queue_names::ambiguous;
use super::{Answer, Error, Scope};
use crate::member::Member;
use crate::merge::join;
use crate::merge::listing::{
    self, ApplicationFilter, ApplicationSummary, NodeFilter, NodeSummary, Page, Row, Summary, Window,
};
use crate::model::{MemberName, Outcome};

type Listed<T> = Result<Answer<T>, Error<Reply>>;

pub(super) struct Listings {
    applications: Snapshots<ApplicationSummary>,
    nodes: Snapshots<NodeSummary>,
}

/// Which rows, of how old a list.
pub struct Paging {
    pub window: Window,
    /// Without one, a longer list may be older.
    pub max_age: Option<Duration>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{S}Listing")]
pub struct Listing<S> {
    /// How long ago the members were asked, in milliseconds.
    age_ms: u64,
    #[serde(flatten)]
    page: Page<S>,
}

impl Default for Listings {
    fn default() -> Self {
        Self { applications: Snapshots::new(256 << 20), nodes: Snapshots::new(64 << 20) }
    }
}

impl Listings {
    pub fn drop_expired(&self) {
        self.applications.drop_expired();
        self.nodes.drop_expired();
    }
}

impl Scope<'_> {
    pub async fn list_applications(
        &self,
        caller: &Caller,
        mut filter: ApplicationFilter,
        paging: &Paging,
    ) -> Listed<Listing<ApplicationSummary>> {
        if let Some(name) = filter.queue.as_ref().filter(|name| !name.is_empty()) {
            // The trees that placement keeps serve here too, so that a key press costs the RMs nothing.
            let updates = self
                .asked(|_| true)
                .map(|member_state| member_state.update_queues(&self.member_set.config, Freshness::Recent));
            join_all(updates.collect::<Vec<_>>()).await;
            for member in self.members() {
                let queue = self.member_state(member).queues().tree.filter(&[name]).map_err(ambiguous::<Reply>)?;
                filter.queues.insert(member.name().clone(), queue);
            }
        }
        let fetch = async { self.begun_anew().application_rows(caller).await };
        let snapshot = self.federation.listings.applications.get((caller.clone(), self.partial), paging.max_age, fetch);
        Ok(snapshot.await?.page(&filter, &paging.window))
    }

    pub async fn list_nodes(
        &self,
        caller: &Caller,
        filter: &NodeFilter,
        paging: &Paging,
    ) -> Listed<Listing<NodeSummary>> {
        let fetch = async { self.begun_anew().node_rows(caller).await };
        let snapshot = self.federation.listings.nodes.get((caller.clone(), self.partial), paging.max_age, fetch);
        Ok(snapshot.await?.page(filter, &paging.window))
    }

    /// The wait for a turn to fetch must not use up the members' deadlines.
    fn begun_anew(&self) -> Scope<'_> {
        self.federation.scope().accepting_partial(self.partial)
    }

    async fn application_rows(&self, caller: &Caller) -> Listed<Vec<Row<ApplicationSummary>>> {
        let mut request = Request::api(caller, &["apps"]);
        // These are two thirds of a running application's report.
        request.query.set("deSelects", "resourceRequests,resourceInfo,timeouts");
        let outcomes = self.fan_out(|member| self.summaries::<ApplicationSummary>(member, &request)).await;
        let parts = outcomes.check_missing(Kind::Applications)?;
        let (lists, count) = (&parts.value.values, row_count(&parts.value));
        let merge = |rules: &_| {
            let mut join = work::over_items(count, || join::join(listing::application_parts(lists), rules));
            (std::mem::take(&mut join.applications), join)
        };
        let joined = self.join_applications(&parts.value.members, merge).await;
        Ok(parts.map(|parts| {
            work::over_items(count, move || listing::application_rows(&names(&parts), &parts.values, joined))
        }))
    }

    async fn node_rows(&self, caller: &Caller) -> Listed<Vec<Row<NodeSummary>>> {
        let request = Request::api(caller, &["nodes"]);
        let parts =
            self.fan_out(|member| self.summaries::<NodeSummary>(member, &request)).await.check_missing(Kind::Total)?;
        Ok(parts.map(|parts| work::over_items(row_count(&parts), || listing::node_rows(&names(&parts), &parts.values))))
    }

    /// The member's answer is freed here, without waiting for the others'.
    async fn summaries<S: Summary>(&self, member: &Member, request: &Request) -> Outcome<Vec<S>, Reply> {
        let fetched = member.read(request, self.arrived).await;
        let bytes = if let Outcome::Answered(document) = &fetched { document.len() } else { 0 };
        work::sized(bytes, move || fetched.read(List::<S>::scan).map(|list| list.iter().cloned().collect())).await
    }
}

impl<S: Summary> Snapshot<S> {
    fn page(&self, filter: &S::Filter, window: &Window) -> Answer<Listing<S>> {
        let page = work::over_items(self.rows.value.len(), || listing::page(&self.rows.value, filter, window));
        let age_ms = self.asked.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        Answer { missing: self.rows.missing.clone(), ..Answer::local(Listing { age_ms, page }) }
    }
}

fn names<T>(parts: &Parts<T>) -> Vec<MemberName> {
    parts.members.iter().map(|member| member.name().clone()).collect()
}

fn row_count<S>(parts: &Parts<Vec<S>>) -> usize {
    parts.values.iter().map(Vec::len).sum()
}
