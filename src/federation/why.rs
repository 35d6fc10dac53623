//! Why an application waits: at the gateway, or on its home.

use std::sync::Arc;

use futures::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use yarn_api::error::RemoteError;
use yarn_api::{App, AppFilter, AppState, ApplicationId, Ask, Demand, MasterStage, Record};

use super::{Answer, Error, Federation, RequestContext};
use crate::member::{Freshness, MemberState};
use crate::model::MemberName;
use crate::protocol::Protocol;
use crate::protocol::rest::Rest;
use crate::routing::{Cause, Job, Obstacle, needs};

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Why {
    /// None while the gateway holds it.
    pub cluster: Option<MemberName>,
    /// None if it waits for nothing.
    pub cause: Option<Cause>,
    /// In whole sentences.
    pub explanation: String,
    /// The containers that it has asked for and not got.
    pub asks: Vec<Ask>,
    /// The jobs of its queue whose masters come first, where that matters. Only those count that the caller can list.
    pub ahead: Option<usize>,
    /// The RM's own words.
    pub diagnostics: String,
}

impl Federation {
    pub async fn why<R: RemoteError>(
        &self,
        context: &RequestContext,
        id: ApplicationId,
    ) -> Result<Answer<Why>, Error<R>> {
        let read = self.reader.application(context, &Rest::get(context.caller(), &["apps"]), id).await;
        let Answer { value: report, home, missing } =
            read.map_err(|error| error.map_refusal(|it| R::from_reply(it, id)))?;
        let (app, demand) = (&report.facts, report.demand());
        let (asks, diagnostics) = (demand.asks.clone(), demand.diagnostics.clone());
        let mut why =
            Why { cluster: home.clone(), cause: None, explanation: String::new(), asks, ahead: None, diagnostics };
        let state = home.as_ref().and_then(|home| context.all.states.get(home));
        (why.cause, why.explanation) = match (state, without_load(app, &demand)) {
            (None, _) if !app.has_ended() => {
                let needs = demand.asks.first().map(|ask| needs(false, ask, &[]) + " ").unwrap_or_default();
                (Some(Cause::Held), needs + &demand.diagnostics)
            }
            (Some(state), None) => {
                let (ask, Obstacle { cause, words }) = obstacle(context, state, app, &demand).await;
                let is_running = app.state == Some(AppState::Running);
                if cause.serves_in_order() && !is_running {
                    why.ahead = self.ahead(context, state, app, &demand).await;
                }
                let ahead = match why.ahead {
                    None | Some(0) => String::new(),
                    Some(1) => "; 1 job is ahead of it".to_owned(),
                    Some(jobs) => format!("; {jobs} jobs are ahead of it"),
                };
                let elsewhere = if is_running { self.elsewhere(context, id, state).await } else { String::new() };
                (Some(cause), format!("{} {words}{ahead}.{elsewhere}", needs(is_running, &ask, &demand.asks)))
            }
            (_, said) => said.map(|(cause, words)| (cause, words.to_owned())).unwrap_or_default(),
        };
        Ok(Answer { value: why, home, missing })
    }

    /// Why the job's other members do not give it what it waits for. Each sentence has a space before it.
    async fn elsewhere(&self, context: &RequestContext, id: ApplicationId, home: &MemberState) -> String {
        let lookup = Rest::get(context.caller(), &["apps"]);
        let fetch = |member| lookup.application(Arc::as_ref(member), id, Instant::now());
        let mut finding = Vec::new();
        for (member, outcome) in self.locator.ask_parts(context, id, Some(home.member.name()), fetch).await.0 {
            finding.extend(outcome.into_answer().map(|part| async move {
                let demand = part.demand();
                (!demand.asks.is_empty()).then_some(())?;
                let (_, found) = obstacle(context, context.state_of(member), &part.facts, &demand).await;
                (found.cause != Cause::Unknown).then(|| format!(" {}.", found.words))
            }));
        }
        let recorded = async {
            let owner =
                self.access.visible_owner(&context.origin).await.ok().filter(|_| context.config().spans_jobs())?;
            Some(self.placements.placement(owner, id.into()).await.ok()??.span?.obstacles())
        };
        join_all(finding).await.into_iter().flatten().chain(recorded.await).collect()
    }

    /// A scheduler serves a queue by priority, and then by id.
    async fn ahead(&self, context: &RequestContext, home: &MemberState, app: &App, own: &Demand) -> Option<usize> {
        let filter = AppFilter { states: vec![AppState::Accepted], ..AppFilter::default() };
        let (request, query) = Rest::listing(context.caller(), filter);
        let context = &RequestContext { accepts_partial: Some(true), ..context.with_new_deadline() };
        let accepted = self.reader.applications(context, &request, &query).await.ok()?.value;
        let (queues, partition) = (home.queues(), &own.asks.first()?.partition);
        let path = |app: &App| queues.find(&app.queue).map(|(path, _)| path);
        let is_ahead = |other: &Record<App>| {
            let theirs = other.demand();
            let competes = theirs.master != MasterStage::Assigned && theirs.master_partition == *partition;
            competes && (theirs.priority, app.id) > (own.priority, other.facts.id)
        };
        let beside = accepted.iter().filter(|(member, other)| {
            *member == home.member.name() && !other.facts.unmanaged && path(&other.facts) == path(app)
        });
        Some(beside.filter(|(_, other)| is_ahead(other)).count())
    }
}

/// What the report alone tells. With `None`, the application waits for a container.
fn without_load(app: &App, demand: &Demand) -> Option<(Option<Cause>, &'static str)> {
    Some(match app.state {
        _ if app.has_ended() => (None, "It has ended."),
        Some(AppState::Accepted) if app.unmanaged => (
            Some(Cause::Unmanaged),
            "Its master is unmanaged: whoever submitted it must start that master, which has yet to register.",
        ),
        Some(AppState::Accepted) if demand.master == MasterStage::Assigned => {
            (Some(Cause::Starting), "Its master has a container, and has yet to register with the ResourceManager.")
        }
        // An RM writes 0 for a caller whom the ACL keeps out.
        _ if app.started == 0 => (Some(Cause::Unknown), "Its ACL does not let you see what it asks for."),
        Some(AppState::Running) if demand.asks.is_empty() => (None, "It runs, and asks for no further container."),
        Some(AppState::Accepted) if demand.asks.is_empty() => {
            (Some(Cause::Unknown), "It asks for no container now, so the cause is not known.")
        }
        Some(AppState::Accepted | AppState::Running) => return None,
        _ => (Some(Cause::Starting), "The ResourceManager is still taking it in."),
    })
}

/// For the most urgent of the application's asks that meets one.
async fn obstacle(context: &RequestContext, home: &MemberState, app: &App, demand: &Demand) -> (Ask, Obstacle) {
    let find = async |freshness| {
        home.update_room(context.config(), freshness).await;
        let member = home.candidate(context.caller(), &Job::default(), context.config());
        demand.asks.iter().find_map(|ask| Some((ask.clone(), member.obstacle(app, demand, ask)?)))
    };
    let found = match find(Freshness::Latest).await {
        // These may come of labels and sizes, which are read seldom.
        None | Some((_, Obstacle { cause: Cause::NoNodes | Cause::TooLarge, .. })) => find(Freshness::Current).await,
        found => found,
    };
    let words = format!("The cause is not known: nothing that {} tells stands in its way", home.member.name());
    found.unwrap_or_else(|| {
        (demand.asks.first().cloned().unwrap_or_default(), Obstacle { cause: Cause::Unknown, words })
    })
}
