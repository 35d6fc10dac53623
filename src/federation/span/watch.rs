//! The task of one job. It finds members to lend containers, and sees the job end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};
use yarn_api::App;

use super::job::{NotSaved, SpanningJob};
use super::{lenders, part};
use crate::model::{ClusterId, Outcome};
use crate::store;
use crate::telemetry::SPANS;

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const BUSY_PAUSE: Duration = Duration::from_millis(400);
const IDLE_PAUSE: Duration = Duration::from_secs(2);
/// A job whose home has answered a heartbeat since then is still running.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// While a job waits for containers. Rights and quotas depend on its queue, and it may be moved straight at its home.
const QUEUE_AGE: Duration = Duration::from_secs(10);
/// Between questions to the home about a job that may have ended. It starts short and doubles.
const POLLS: std::ops::Range<Duration> = Duration::from_millis(250)..Duration::from_secs(5);

struct Watch {
    job: Arc<SpanningJob>,
    parts: JoinSet<()>,
    started: BTreeSet<ClusterId>,
    /// The attempt whose owner and containers the home has confirmed.
    confirmed: i32,
    /// When the job's queue was last read.
    queue_read_at: Instant,
    /// When to ask the home next, and the pause after that.
    poll: (Instant, Duration),
}

pub async fn run(job: Arc<SpanningJob>) {
    let _counted = SPANS.carry();
    let (parts, started, confirmed) = Default::default();
    let (queue_read_at, poll) = (Instant::now(), (Instant::now() + POLLS.start, POLLS.start));
    let watch = Watch { job: job.clone(), parts, started, confirmed, queue_read_at, poll };
    // Also after a panic. The store then shows the job as left, and it is taken over again.
    let _stop = job.stop.clone().drop_guard();
    job.stop.run_until_cancelled(watch.run()).await;
    let mut jobs = job.shared.jobs.lock();
    if jobs.get(&job.claim.id).is_some_and(|carried| Arc::ptr_eq(carried, &job)) {
        jobs.remove(&job.claim.id);
    }
}

impl Watch {
    async fn run(mut self) {
        let job = self.job.clone();
        let end = loop {
            let changed = job.changed.notified();
            self.start_parts();
            if let Some(end) = Box::pin(self.look_for_end()).await {
                break end;
            }
            self.give_up_silent_parts();
            let is_asking = Box::pin(self.renew_offers()).await;
            // A heartbeat saves what it changes, and does so first.
            sleep(SHORTEST_PAUSE).await;
            if job.span.lock().is_unsaved {
                _ = Box::pin(job.save()).await;
            }
            let pause = if is_asking || !self.is_surely_running() { BUSY_PAUSE } else { IDLE_PAUSE };
            _ = timeout(pause, changed).await;
        };
        _ = job.ended.set(end);
        while self.parts.join_next().await.is_some() {}
        job.span.lock().record.end();
        while job.save().await == Err(NotSaved::Unavailable) {
            sleep(IDLE_PAUSE).await;
        }
    }

    fn start_parts(&mut self) {
        for (cluster, part) in &self.job.span.lock().record.parts {
            if part.end.is_none() && self.started.insert(cluster.clone()) {
                self.parts.spawn(part::run(self.job.clone(), cluster.clone()));
            }
        }
    }

    /// Without parts there is nothing to end, so an open connection is sign enough.
    fn is_surely_running(&self) -> bool {
        let calls = self.job.calls.lock();
        calls.connections > 0
            && (self.started.is_empty() || calls.answered_at.is_some_and(|it| it.elapsed() < HEARTBEAT))
    }

    async fn look_for_end(&mut self) -> Option<App> {
        if self.is_surely_running() {
            self.poll = (Instant::now(), POLLS.start);
            return None;
        }
        let (due, pause) = self.poll;
        if Instant::now() < due {
            return None;
        }
        self.poll = (Instant::now() + pause, POLLS.end.min(2 * pause));
        self.job.ask_for_end().await
    }

    fn give_up_silent_parts(&self) {
        let (mut span, limit) = (self.job.span.lock(), self.job.shared.members.config().span.lost_after);
        for cluster in span.silent_parts(store::now().saturating_sub(store::millis(limit))) {
            let name = self.job.shared.members.name_of(&cluster);
            span.lose_containers(&cluster, &format!("The cluster {name} has not answered for {limit:?}"));
        }
    }

    /// Says whether the master wants containers that a part could give.
    async fn renew_offers(&mut self) -> bool {
        let (job, now) = (self.job.clone(), store::now());
        let waited_since = now.saturating_sub(store::millis(job.shared.members.config().span.wait));
        let (is_asking, waiting) = {
            let span = job.span.lock();
            (span.has_open_asks(now), span.smallest_waiting(waited_since, now))
        };
        match waiting {
            Some(container) if self.confirm_attempt().await => {
                if self.queue_read_at.elapsed() >= QUEUE_AGE {
                    job.ask_home().await;
                    self.queue_read_at = Instant::now();
                }
                lenders::renew(&job, self.confirmed, &container, waited_since).await;
                self.start_parts();
            }
            _ => _ = job.span.lock().set_offers(&BTreeMap::new()),
        }
        is_asking
    }

    /// A record may be of a refused submit whose id another user then took. And the master's own container came in no reply.
    async fn confirm_attempt(&mut self) -> bool {
        let (job, attempt) = (&self.job, self.job.span.lock().attempt());
        let Some(home) = job.member(&job.home).filter(|_| self.confirmed != attempt.attempt) else {
            return self.confirmed == attempt.attempt;
        };
        let owner = job.owner_on(&home);
        let (report, numbers) = tokio::join!(job.ask_home(), home.container_numbers(&owner, attempt));
        self.queue_read_at = Instant::now();
        let mut span = job.span.lock();
        match (report.filter(|it| !it.has_ended()), numbers) {
            (Some(report), _) if report.user != job.job.user => {
                span.keep_at_home("its home has it under another user than the one who submitted it");
            }
            (Some(_), Outcome::Answered(numbers)) => {
                span.reserve_numbers(&numbers);
                self.confirmed = attempt.attempt;
            }
            (_, Outcome::Refused(refusal)) => {
                tracing::debug!(%attempt, %refusal, "cannot list a spanning job's containers")
            }
            _ => {}
        }
        self.confirmed == attempt.attempt
    }
}
