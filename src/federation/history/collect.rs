//! Copies what changes in the members' views into the store. Only the replica that holds the lease does so.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::{Instant, sleep};
use yarn_api::{App, Record};

use super::History;
use crate::config::Config;
use crate::member::{MemberState, Snapshot, ViewProblem};
use crate::model::{ClusterId, Health, ViewRules};
use crate::store::{self, Collection, Gap, Millis, StoredJob};

const LEASE_RENEWAL: Duration = Duration::from_secs(3);
/// The pause is so many times the round, so that an RM spends little of its time on rounds that nobody waits for.
const PAUSE_PER_ROUND: u32 = 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// While nothing changes, the store is told only this often that its copy still holds.
const CONFIRM_MS: Millis = 10_000;
/// A shorter interruption is a gap only if it may have lost something.
const SHORTEST_GAP_MS: Millis = 15_000;
/// A live application's progress and usage are stored this often, and otherwise when its state or its queue changes.
const LIVE_REFRESH: Duration = Duration::from_mins(5);

/// Collects the history of one member.
struct Collector<'h> {
    history: &'h History,
    state: &'h MemberState,
    config: &'h Config,
    /// What the store has, unless it was restored or another replica has written since.
    last: Option<(Collection, Arc<Snapshot>)>,
    refreshed: Instant,
}

impl History {
    /// Collects for as long as this replica holds the lease and the config stays.
    pub(in crate::federation) async fn collect(&self) {
        let set = self.members.current();
        let leading = async {
            if !self.lease.take().await {
                return;
            }
            let collector =
                |state| Collector { history: self, state, config: &set.config, last: None, refreshed: Instant::now() };
            let collecting = join_all(Vec::from_iter(set.states.values().map(|state| collector(state).run())));
            let renewing = async {
                while Arc::ptr_eq(&set, &self.members.current()) && self.lease.take().await {
                    sleep(LEASE_RENEWAL).await;
                }
            };
            tokio::select! {
                () = renewing => {}
                _ = async { tokio::join!(collecting, self.purge(set.config.history.keep)) } => {}
            }
        };
        self.stop.run_until_cancelled(leading).await;
    }

    async fn purge(&self, keep: Duration) {
        loop {
            // What is left is tried again next time.
            _ = self.lease.purge(self.kept_since()).await;
            sleep((keep / 10).clamp(LEASE_RENEWAL, Duration::from_hours(1))).await;
        }
    }
}

impl Collector<'_> {
    async fn run(mut self) {
        let (member, interval, mut last_error) = (&self.state.member, self.config.view.interval, None);
        loop {
            let began = Instant::now();
            // An older round might undo what another replica has stored.
            let round = member.snapshot(if self.last.is_some() { interval / 2 } else { Duration::ZERO }).await;
            let pause = match &round {
                Err(problem) if problem.lasts() => LONGEST_PAUSE,
                Err(_) => Duration::ZERO,
                Ok(_) => (PAUSE_PER_ROUND * began.elapsed()).min(LONGEST_PAUSE),
            };
            let error = self.store(round).await.err();
            if let Some(error) = error.as_ref().filter(|_| error != last_error) {
                tracing::warn!(cluster = %member.name(), %error, "cannot store the history");
            }
            last_error = error;
            self.pause(interval, pause).await;
        }
    }

    /// A change of the member's health ends it after any `interval`.
    async fn pause(&self, interval: Duration, longest: Duration) {
        let (began, health) = (Instant::now(), self.state.status().health);
        sleep(interval).await;
        while began.elapsed() < longest && self.state.status().health == health {
            sleep(interval).await;
        }
    }

    async fn store(&mut self, round: Result<(Arc<Snapshot>, Arc<ViewRules>), ViewProblem>) -> Result<(), store::Error> {
        // A new one may yet prove to be a cluster whose applications are stored already.
        let Some(cluster) = self.state.member.cluster().filter(|cluster| !cluster.is_new) else { return Ok(()) };
        let (cluster, status) = (cluster.first_id(), self.state.status());
        let stored = self.history.store.collection(cluster).await?.unwrap_or_default();
        let last = self.last.take().filter(|(collection, _)| *collection == stored).map(|(_, snapshot)| snapshot);
        let health = if status.health == Health::Unknown { stored.health } else { status.health };
        let (mut next, mut gap) = (Collection { health, ..stored.clone() }, None);
        match &round {
            Err(ViewProblem::Unshared(cause)) => (next.problem, next.is_unshared) = (Some(cause.clone()), true),
            Err(ViewProblem::Failed(failure)) => next.problem = Some(format!("it gave no answer ({})", failure.reason)),
            Ok((snapshot, rules)) => {
                let (changed, lost) = self.store_jobs(cluster, &stored, last.as_deref(), snapshot).await?;
                (next.rules, next.start) = (Some(ViewRules::clone(rules)), status.id);
                (next.problem, next.is_unshared, next.ended) = (None, false, snapshot.ended_count());
                next.last_finish = snapshot.ended_records().next_back().map_or(0, |record| record.facts.finished);
                gap = find_gap(cluster, &stored, &next, snapshot, last.is_none(), lost);
                if changed || next != stored || (snapshot.time - stored.seen_at).abs() >= CONFIRM_MS {
                    (next.seen_at, next.settled_before) = (snapshot.time, snapshot.settled_before);
                }
            }
        }
        if next != stored {
            let is_news = health != stored.health && stored.health != Health::Unknown;
            self.history.lease.save_collection(cluster, &next, gap, is_news).await?;
        }
        self.last = round.ok().map(|(snapshot, _)| (next, snapshot));
        Ok(())
    }

    /// Says whether anything has changed, and whether the RM has lost a live application.
    async fn store_jobs(
        &mut self,
        cluster: &ClusterId,
        stored: &Collection,
        last: Option<&Snapshot>,
        snapshot: &Snapshot,
    ) -> Result<(bool, bool), store::Error> {
        let History { store, lease, .. } = self.history;
        let in_store = if last.is_none() { store.live_reports(cluster).await? } else { Vec::new() };
        let was_live = last.map_or(&in_store, |last| &last.live.records);
        let mut was_live: HashMap<_, &App> = was_live.iter().map(|record| (record.facts.id, &record.facts)).collect();
        let mut changed: Vec<_> = match last {
            Some(last) => snapshot.ended_since(last),
            None => (snapshot.ended_records())
                .filter(|it| it.facts.finished >= stored.settled_before || was_live.contains_key(&it.facts.id))
                .collect(),
        };
        changed.iter().for_each(|record| _ = was_live.remove(&record.facts.id));
        let refreshes = self.refreshed.elapsed() >= LIVE_REFRESH;
        if refreshes {
            self.refreshed = Instant::now();
        }
        for record @ Record { facts: app, .. } in &snapshot.live.records {
            let is_same =
                was_live.remove(&app.id).is_some_and(|old| (old.state, &old.queue) == (app.state, &app.queue));
            changed.extend((refreshes || !is_same).then_some(record));
        }
        let (jobs, lost) = (self.with_paths(cluster, &changed).await, Vec::from_iter(was_live.into_values().cloned()));
        lease.save_jobs(&jobs, self.history.kept_since(), stored.seen_at > 0).await?;
        lease.lose_jobs(cluster, &lost).await?;
        Ok((!jobs.is_empty() || !lost.is_empty(), !lost.is_empty()))
    }

    /// Older RMs report a queue by its short name, and its usage must not count apart from the same queue's elsewhere.
    async fn with_paths(&self, cluster: &ClusterId, reports: &[&Record<App>]) -> Vec<StoredJob> {
        let path = |app: &App| self.state.queues().tree.path_of(&app.queue).ok().flatten().map(str::to_owned);
        if reports.iter().any(|it| !yarn_api::queue::is_path(&it.facts.queue) && path(&it.facts).is_none()) {
            self.state.renew_queues(self.config).await;
        }
        let job = |report: &&Record<App>| StoredJob {
            cluster: cluster.clone(),
            queue: path(&report.facts).unwrap_or_else(|| report.facts.queue.to_string()),
            report: Record::clone(report),
        };
        reports.iter().map(job).collect()
    }
}

/// An RM that still has the last application that was stored has forgotten none that ended later.
fn find_gap(
    cluster: &ClusterId,
    stored: &Collection,
    next: &Collection,
    snapshot: &Snapshot,
    was_interrupted: bool,
    has_lost_live: bool,
) -> Option<Gap> {
    let is_first = stored.seen_at == 0;
    let oldest = snapshot.ended_records().next().map(|record| record.facts.finished);
    let overlaps = oldest.is_some_and(|finished| finished <= stored.last_finish);
    let is_full = next.ended > 0 && next.rules.as_ref().is_some_and(|rules| next.ended >= rules.keeps);
    let may_lack = has_lost_live || (!overlaps && (is_full || (!is_first && next.start != stored.start)));
    let cause = match &stored.problem {
        _ if is_first => "the history had not begun",
        Some(problem) => problem,
        None if was_interrupted => "no gateway was collecting",
        None => "its ResourceManager forgot applications before they were collected",
    };
    let is_long = was_interrupted && !is_first && snapshot.time - stored.seen_at >= SHORTEST_GAP_MS;
    let ended = oldest.filter(|_| is_first).unwrap_or(snapshot.time);
    (may_lack || is_long).then(|| Gap {
        member: cluster.clone(),
        began: stored.seen_at,
        ended,
        may_lack,
        cause: cause.to_owned(),
    })
}
