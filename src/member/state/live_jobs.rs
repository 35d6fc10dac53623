//! The member's live jobs, whoever sent them, with what each holds and has asked for.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use hadoop_common::Caller;
use tokio::task::spawn_blocking;
use tokio::time::Instant;
use yarn_api::rest::Request;
use yarn_api::{App, AppFilter, AppState, ApplicationId, Record, Resource, Role};

use super::{Freshness, MemberState, PAUSE_PER_READ, SLOW_INTERVAL};
use crate::member::Member;
use crate::model::Outcome;
use crate::routing::{Job, Queues};
use crate::store::{self, Millis};

/// A list that comes quicker than this is read anew for whoever asks.
const QUICK: Duration = Duration::from_millis(100);
/// Longer than an attempt to submit lasts.
const LATELY_MS: Millis = 60_000;
const OWNERS_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct LiveJobs {
    /// It is 0 if the member has never answered.
    pub listed_at: Millis,
    pub jobs: Vec<LiveJob>,
    pub lately_ended: Vec<ApplicationId>,
    /// The member's ACLs keep other users' jobs, or their sizes, from `view.user`.
    pub is_partial: bool,
}

pub struct LiveJob {
    pub id: ApplicationId,
    /// Its master is known only while it has not started.
    pub job: Job,
    pub demand: Resource,
    /// The share of that which it has not got.
    pub asked: Resource,
    pub is_waiting: bool,
    pub is_part: bool,
}

impl MemberState {
    /// As of the last answer, if the member gives none.
    pub async fn live_jobs(&self, max_age: Duration) -> Arc<LiveJobs> {
        let took = self.live_jobs.last_fetch_took();
        let interval = if took < QUICK { max_age } else { (PAUSE_PER_READ * took).min(SLOW_INTERVAL).max(max_age) };
        let fetch = || fetch(self.member.clone(), self.queues());
        self.live_jobs.update(interval, Freshness::Latest, self.max_wait(), fetch).await;
        self.live_jobs.value()
    }

    /// For a member that has never answered: its JSON reports as they were at `time`.
    pub fn assume_live_jobs(&self, reports: &[Record<App>], time: Millis) -> Arc<LiveJobs> {
        self.live_jobs.set(LiveJobs::of(reports, &self.queues(), time));
        self.live_jobs.value()
    }
}

async fn fetch(member: Arc<Member>, queues: Arc<Queues>) -> Option<LiveJobs> {
    let (time, viewer) = (store::now(), &member.config().view_caller);
    let list = async |request: Request| member.applications(&request.serving_write(), Instant::now()).await;
    let request = |caller: &Caller, filter: AppFilter| Request::api(caller, &["apps"]).with_query(filter.to_query());
    let [live, ended] =
        [AppFilter::live(), AppFilter::ended(time - LATELY_MS..=Millis::MAX)].map(|it| request(viewer, it));
    let (live, ended) = tokio::join!(list(live), list(ended));
    let (mut live, ended) = (live.into_answer()?.to_vec(), ended.into_answer()?);

    // What the viewer may not see is read as its owners. The Capacity Scheduler names even those that a list leaves out.
    let is_filtered =
        member.view_rules().is_some_and(|rules| rules.filters_by_user && !rules.shows_all_to(viewer.user()));
    let mut owners = BTreeSet::from_iter(live.iter().filter(|it| is_masked(it)).map(|it| it.facts.user.to_string()));
    let usages = queues.tree.iter().flat_map(|(_, queue)| queue.usage.values()).filter(|_| is_filtered);
    owners.extend(usages.flat_map(|usage| usage.users.keys()).cloned());
    let of_owner = |owner: &String| {
        list(request(&member.own_caller().acting_for(owner), AppFilter::live()).with_parameter("user", owner))
    };
    for owners in Vec::from_iter(owners).chunks(OWNERS_AT_ONCE) {
        for (owner, own) in owners.iter().zip(join_all(owners.iter().map(of_owner)).await) {
            match own {
                Outcome::Answered(own) => {
                    live.retain(|report| report.facts.user != owner);
                    live.extend(own.iter().cloned());
                }
                // A list without this owner's use would let more jobs in, so the last list stands.
                Outcome::Failed(failure) if failure.reason.is_outage() => return None,
                _ => {}
            }
        }
    }

    let mut jobs = spawn_blocking(move || LiveJobs::of(&live, &queues, time)).await.ok()?;
    jobs.lately_ended = ended.iter().filter_map(|record| record.facts.id).collect();
    jobs.is_partial |= is_filtered;
    Some(jobs)
}

/// A report for a caller whom the job's ACL keeps out has neither times nor sizes.
fn is_masked(report: &Record<App>) -> bool {
    report.facts.started == 0
}

impl LiveJobs {
    fn of(reports: &[Record<App>], queues: &Queues, listed_at: Millis) -> Self {
        let live_job = |report @ Record { facts: app, .. }: &Record<App>| {
            let ((held, asked, label), is_waiting) =
                (report.held_asked_and_label(), app.state == Some(AppState::Accepted));
            // What a part asks for, its job asks for at home too.
            let is_part = app.role() == Role::UnmanagedPart;
            let asked = if is_part { Resource::default() } else { asked };
            let demand = held.plus(&asked);
            let job = Job {
                user: app.user.to_string(),
                queue: app.queue.to_string(),
                queue_path: queues.find(&app.queue).map(|(path, _)| path.to_owned()),
                name: app.name.to_string(),
                kind: app.kind.to_string(),
                tags: app.tags().map(str::to_owned).collect(),
                label,
                master: if is_waiting { demand.clone() } else { Resource::default() },
                ..Job::default()
            };
            Some(LiveJob { id: app.id?, job, demand, asked, is_waiting: is_waiting && !app.unmanaged, is_part })
        };
        let is_partial = reports.iter().any(is_masked);
        Self { listed_at, jobs: reports.iter().filter_map(live_job).collect(), lately_ended: Vec::new(), is_partial }
    }
}
