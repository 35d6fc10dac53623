//! Attempts start and end, and with the last of them the application.

use yarn_api::{ApplicationId, AttemptId, ContainerId};

use super::app::{App, AppState, Attempt, AttemptState, Container, FinalStatus, Master, Run, Work};
use super::asks::{Ask, Request};
use super::job::{Length, Outcome};
use super::metrics::{Event, Gauge, Metrics};
use super::queues::Queues;
use super::session::Session;
use super::{Cluster, Timer};

/// How many attempts an application remembers.
const MAX_KEPT_ATTEMPTS: usize = 100;

/// Whose fault a failed attempt is. Only the application's own count against its maximum.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    Application,
    Cluster,
}

/// Enters all that follows from an application's state (`sign` 1), or takes it back (-1).
fn book(queues: &mut Queues, metrics: &mut Metrics, app: &App, sign: i64) {
    let (Some(run), Some(queue)) = (&app.run, queues.get_mut(&app.queue)) else { return };
    queue.backlog.book(app, sign);
    let origin = app.origin();
    metrics.count(&origin, Event::Attempts(run.phase(), sign));
    if !run.asks.is_empty() {
        metrics.count(&origin, Event::Asking(sign));
    }
    for (request, count) in run.asks.iter() {
        let (partition, size, count) = (&request.ask.partition, request.ask.size, sign * count);
        metrics.count(&origin, Event::Containers { gauge: Gauge::Pending, partition, size, count });
    }
    if let Some((partition, size)) = app.reserved() {
        metrics.count(&origin, Event::Containers { gauge: Gauge::Reserved, partition, size, count: sign });
    }
}

impl Cluster {
    /// The one way to change what the scheduler and the gauges know of an application.
    pub(super) fn amend<T>(&mut self, id: ApplicationId, change: impl FnOnce(&mut App) -> T) -> Option<T> {
        let app = self.apps.get_mut(&id)?;
        book(&mut self.queues, &mut self.metrics, app, -1);
        let result = change(app);
        book(&mut self.queues, &mut self.metrics, app, 1);
        Some(result)
    }

    pub(super) fn amend_run<T>(&mut self, id: ApplicationId, change: impl FnOnce(&mut Run) -> T) -> Option<T> {
        self.amend(id, |app| app.run.as_mut().map(change)).flatten()
    }

    pub(super) fn start_attempt(&mut self, id: ApplicationId) {
        let now = self.now;
        let registers = self.amend(id, |app| {
            let id = AttemptId { application: id, attempt: app.current_attempt().attempt.max(0) + 1 };
            let state = if app.is_unmanaged() { AttemptState::Launched } else { AttemptState::Scheduled };
            if app.attempts.len() == MAX_KEPT_ATTEMPTS {
                app.attempts.remove(0);
            }
            app.attempts.reserve_exact(1);
            let diagnostics = String::new();
            app.attempts.push(Attempt { id, state, started: now, finished: 0, master: None, diagnostics });
            app.state = AppState::Accepted;
            let mut run = Run { session: app.has_external_master().then(Box::default), ..Run::default() };
            if let Some(master) = &app.master {
                run.asks.add(&Request::plain(master.clone()), 1);
            }
            app.run = Some(run);
            app.is_unmanaged() && !app.has_external_master()
        });
        if registers == Some(true) {
            self.master_started(id, None);
        }
    }

    /// A built-in master is up at once, and asks for its job's containers. Any other has yet to register.
    pub(super) fn master_started(&mut self, id: ApplicationId, master: Option<Master>) {
        let now = self.now;
        self.amend(id, |app| {
            if app.launched == 0 {
                app.launched = now;
            }
            let (Some(run), Some(attempt)) = (&mut app.run, app.attempts.last_mut()) else { return };
            (attempt.state, attempt.master) = (AttemptState::Launched, master);
            if run.session.is_none() {
                let ask = Ask { partition: app.partition.clone(), size: app.job.size, is_master: false };
                run.asks.add(&Request::plain(ask), app.job.containers.into());
                (app.state, attempt.state, run.since) = (AppState::Running, AttemptState::Running, Some(now));
            }
        });
        self.new_requests = true;
        self.time_job(id);
    }

    /// Works out when the attempt will be over. Call it when its containers have changed.
    pub(super) fn time_job(&mut self, id: ApplicationId) {
        let Some(App { run: Some(run), job, master, .. }) = self.apps.get_mut(&id).map(Box::as_mut) else { return };
        let Some(since) = run.since else { return };
        // A master works only if it asks for no containers.
        let workers = if job.containers == 0 { 1 } else { run.containers.len() as i64 - i64::from(master.is_some()) };
        run.work = Work { done: run.work.done_by(self.now), at: self.now, workers };
        let ends = match job.length {
            Length::Millis(millis) => Some(since.saturating_add(millis)),
            Length::Work(all) if all <= run.work.done => Some(self.now),
            Length::Work(all) if workers > 0 => Some(self.now + (all - run.work.done + workers - 1) / workers),
            Length::Work(_) | Length::UntilKilled => None,
        };
        let before = std::mem::replace(&mut run.ends, ends);
        self.reset_timer(Timer::Job(id), before, ends);
    }

    pub(super) fn finish_job(&mut self, id: ApplicationId) {
        if let Some(app) = self.apps.get(&id).filter(|app| app.has_external_master()) {
            let cause = format!("ApplicationMaster for attempt {} timed out", app.current_attempt());
            return self.fail_attempt(id, Blame::Application, &cause);
        }
        match self.apps.get(&id).map(|app| app.job.outcome) {
            Some(Outcome::Succeeded) => self.end(id, AppState::Finished, FinalStatus::Succeeded, ""),
            Some(Outcome::Failed) => self.end(id, AppState::Finished, FinalStatus::Failed, "The simulated job failed."),
            Some(Outcome::Crashed) => self.fail_attempt(id, Blame::Application, "The simulated master crashed"),
            None => {}
        }
    }

    /// A node reports that a container has ended. That matters only if it is a current master.
    pub(super) fn master_exited(&mut self, id: ContainerId) {
        let container = self.apps.get(&id.attempt.application).and_then(|app| app.container(id));
        if container.is_some_and(|container| container.is_master()) {
            self.fail_attempt(id.attempt.application, Blame::Application, &format!("AM Container {id} exited"));
        }
    }

    pub(super) fn fail_attempt(&mut self, id: ApplicationId, blame: Blame, cause: &str) {
        let kept = self.take_kept(id, blame);
        self.end_attempt(id, AttemptState::Failed, cause);
        let Some(app) = self.apps.get_mut(&id) else { return };
        app.failures += u32::from(blame == Blame::Application);
        let (limit, global) = (app.max_attempts, self.settings.max_attempts);
        let message = if app.is_unmanaged() {
            format!("Unmanaged application {id} failed due to {cause}. Failing the application.")
        } else if app.failures >= limit {
            let limits = (limit != global).then(|| format!(" (global limit ={global}; local limit is ={limit})"));
            let limits = limits.unwrap_or_default();
            format!("Application {id} failed {limit} times{limits} due to {cause}. Failing the application.")
        } else {
            self.start_attempt(id);
            if let Some((containers, session)) = kept {
                self.amend_run(id, |run| (run.containers, run.session) = (containers, Some(Box::new(session))));
            }
            return;
        };
        self.end(id, AppState::Failed, FinalStatus::Failed, &message);
    }

    /// Takes from a failing attempt what the next one inherits, if there will be one.
    fn take_kept(&mut self, id: ApplicationId, blame: Blame) -> Option<(Vec<Container>, Session)> {
        let app = self.apps.get_mut(&id).filter(|app| app.keeps_containers && !app.is_unmanaged())?;
        let run =
            app.run.as_mut().filter(|_| app.failures + u32::from(blame == Blame::Application) < app.max_attempts)?;
        let session = run.session.as_mut()?;
        let runs = |container: &mut Container| !container.is_master() && !session.granted.contains(&container.id);
        Some((run.containers.extract_if(.., runs).collect(), session.successor()))
    }

    pub(super) fn kill_now(&mut self, id: ApplicationId, diagnostics: &str) {
        self.end(id, AppState::Killed, FinalStatus::Killed, diagnostics);
    }

    fn end_attempt(&mut self, id: ApplicationId, state: AttemptState, diagnostics: &str) {
        let Some(app) = self.apps.get(&id).filter(|app| app.run.is_some()) else { return };
        let containers: Vec<_> = app.containers().iter().rev().map(|container| container.id).collect();
        self.reset_timer(Timer::Job(id), app.run.as_ref().and_then(|run| run.ends), None);
        self.unreserve(id);
        containers.into_iter().for_each(|container| self.release(container));
        let now = self.now;
        self.amend(id, |app| {
            app.run = None;
            if let Some(attempt) = app.attempts.last_mut() {
                (attempt.state, attempt.finished, attempt.diagnostics) = (state, now, diagnostics.to_owned());
            }
        });
    }

    pub(super) fn end(&mut self, id: ApplicationId, state: AppState, status: FinalStatus, diagnostics: &str) {
        let last = if state == AppState::Killed { AttemptState::Killed } else { AttemptState::Finished };
        self.end_attempt(id, last, diagnostics);
        let Some(app) = self.apps.get_mut(&id) else { return };
        (app.state, app.final_status, app.finished) = (state, status, self.now);
        app.diagnostics = diagnostics.to_owned();
        // One that was rejected never had an attempt, and is counted nowhere.
        if !app.attempts.is_empty() {
            self.metrics.count(&app.origin(), Event::Ended(state));
            self.metrics.forget_if_idle(&app.origin());
        }
        let expires = app.expires;
        self.reset_timer(Timer::Lifetime(id), expires, None);
        self.completed.push_back(id);
        while self.completed.len() > self.settings.max_completed
            && let Some(oldest) = self.completed.pop_front()
        {
            self.apps.remove(&oldest);
        }
    }
}
