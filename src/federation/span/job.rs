//! A job that this replica carries, and the calls of its master.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hadoop_common::Caller;
use hadoop_common::proto::Malformed;
use parking_lot::Mutex;
use tokio::sync::{Notify, SetOnce};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use yarn_api::{App, AppState, Record};

use super::Shared;
use crate::config::Config;
use crate::federation::place::in_queue_on;
use crate::federation::{Error, RequestContext};
use crate::member::Member;
use crate::model::{ClusterId, Outcome};
use crate::routing::Job;
use crate::site;
use crate::span::{AllocateRequest, AllocateResponse, Grants, RegisterResponse, Span};
use crate::store::{self, SpanClaim};

/// The longest that a reply to a master waits for the store.
const SAVE_TIMEOUT: Duration = Duration::from_millis(500);
/// The longest that a new master waits for the containers that it keeps in parts.
const LIST_TIMEOUT: Duration = Duration::from_secs(3);
const LIST_POLL: Duration = Duration::from_millis(20);

pub struct SpanningJob {
    pub(super) shared: Arc<Shared>,
    pub claim: SpanClaim,
    pub home: ClusterId,
    pub job: Job,
    /// As the home last reported it.
    queue_at_home: Mutex<Option<String>>,
    pub span: Mutex<Span>,
    pub calls: Mutex<Calls>,
    /// Wakes the job's tasks when they may have work.
    pub changed: Notify,
    /// With the home's last report.
    pub ended: SetOnce<App>,
    /// This replica no longer carries the job.
    pub stop: CancellationToken,
}

#[derive(Default)]
pub struct Calls {
    pub connections: usize,
    /// When the home last answered a heartbeat.
    pub answered_at: Option<Instant>,
    /// Counts the calls. Only the latest may be answered, since the master has given the others up.
    latest: u64,
}

/// One connection of a master. After an error it must be closed, and the master then repeats its call.
pub struct Master {
    job: Arc<SpanningJob>,
    attempt: i32,
    call: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NotSaved {
    Unavailable,
    TakenOver,
}

impl SpanningJob {
    pub(super) fn new(shared: Arc<Shared>, claim: SpanClaim, (home, job): (ClusterId, Job), span: Span) -> Arc<Self> {
        let (queue_at_home, calls, changed, ended) = Default::default();
        let stop = shared.stop.child_token();
        Arc::new(Self { shared, claim, home, job, queue_at_home, span: Mutex::new(span), calls, changed, ended, stop })
    }

    pub fn connect(self: Arc<Self>, attempt: i32) -> Result<Master, Error> {
        self.span.lock().begin_attempt(attempt);
        self.calls.lock().connections += 1;
        self.changed.notify_waiters();
        let master = Master { job: self, attempt, call: 0 };
        master.check().map(|()| master)
    }

    pub fn member(&self, cluster: &ClusterId) -> Option<Arc<Member>> {
        self.shared.members.current().of_cluster(cluster).cloned()
    }

    /// A member judges the owner's rights itself.
    pub fn owner_on(&self, member: &Member) -> Caller {
        member.own_caller().acting_for(&self.job.user)
    }

    /// As routes and quotas judge it.
    pub async fn with_groups(&self, config: &Config) -> Result<Job, Error> {
        Ok(Job { groups: self.shared.placer.groups_of(config, &self.job.user).await?, ..self.job.clone() })
    }

    /// `job` in the queue that it gets on `member`. That is the route's, unless the home has moved or mapped it to
    /// another which the member has too.
    pub fn in_queue_on(&self, context: &RequestContext, job: &Job, member: &Member) -> Job {
        let path_on = |member, queue: &str| Some(context.state_of(member).queues().find(queue)?.0.to_owned());
        let moved = context.all.of_cluster(&self.home).and_then(|home| {
            let at_home = path_on(home, self.queue_at_home.lock().as_ref()?)?;
            let as_routed = in_queue_on(context, job, home.name()).queue_path;
            path_on(member, &at_home).filter(|_| as_routed.as_ref() != Some(&at_home))
        });
        match moved {
            Some(path) => Job { queue: path.clone(), queue_path: Some(path), ..job.clone() },
            None => in_queue_on(context, job, member.name()),
        }
    }

    /// A job that the home has forgotten counts as killed. After a move, the members must be judged anew.
    pub async fn ask_home(&self) -> Option<App> {
        match self.member(&self.home)?.look_up(self.claim.id, Instant::now()).await {
            Outcome::Answered(Record { facts: app, .. }) => {
                let before = self.queue_at_home.lock().replace(app.queue.to_string());
                if before.is_some_and(|queue| queue != *app.queue) {
                    self.span.lock().set_offers(&BTreeMap::new());
                }
                Some(app)
            }
            Outcome::NotHere(_) => Some(App { state: Some(AppState::Killed), ..App::default() }),
            Outcome::Refused(_) | Outcome::Failed(_) => None,
        }
    }

    /// The home's report, if that says that the job has ended.
    pub async fn ask_for_end(&self) -> Option<App> {
        self.ask_home().await.filter(App::has_ended)
    }

    /// It also shows that this replica still carries the job.
    pub async fn save(self: &Arc<Self>) -> Result<(), NotSaved> {
        let job = self.clone();
        let record = move || {
            let mut span = job.span.lock();
            span.is_unsaved = false;
            span.record.clone()
        };
        match self.shared.store.save_span(self.claim.clone(), record).await {
            Ok(true) => Ok(()),
            Ok(false) => {
                self.stop.cancel();
                Err(NotSaved::TakenOver)
            }
            Err(_) => {
                self.span.lock().is_unsaved = true;
                Err(NotSaved::Unavailable)
            }
        }
    }

    async fn save_in_time(self: &Arc<Self>) -> Result<(), NotSaved> {
        let saved = timeout(SAVE_TIMEOUT, self.save()).await.unwrap_or(Err(NotSaved::Unavailable));
        saved.inspect_err(|_| self.span.lock().is_unsaved = true)
    }
}

impl Master {
    /// Whose memory its calls count against.
    pub fn owner(&self) -> Caller {
        Caller::named(&self.job.job.user)
    }

    pub fn keep_at_home(&self, reason: &str) {
        self.job.span.lock().keep_at_home(reason);
        self.job.changed.notify_waiters();
    }

    /// Makes the master's heartbeat into the home's.
    pub fn ask(&mut self, request: &mut AllocateRequest) -> Result<(), Error> {
        let job = self.job.clone();
        let mut span = job.span.lock();
        self.begin_call(&span)?;
        span.ask(request, store::now());
        if span.is_unsaved {
            job.changed.notify_waiters();
        }
        Ok(())
    }

    /// Makes the home's reply into the master's. It waits for no part.
    pub async fn answer(&self, home: &AllocateResponse) -> Result<AllocateResponse, Error> {
        let merge = |grants| {
            let mut span = self.job.span.lock();
            self.check_call(&span)?;
            self.job.calls.lock().answered_at = Some(Instant::now());
            let reply = span.answer(home, grants, store::now()).map_err(unreadable)?;
            Ok::<_, Error>((reply, span.is_unsaved || span.has_reply_to_save()))
        };
        match merge(Grants::OfAll)? {
            (_, true) if Box::pin(self.job.save_in_time()).await.is_err() => Ok(merge(Grants::OfHome)?.0),
            (reply, _) => Ok(reply),
        }
    }

    /// Makes the home's reply to a registration into the master's.
    pub async fn register(&mut self, reply: &mut RegisterResponse) -> Result<(), Error> {
        let job = self.job.clone();
        let keeps = job.job.span.as_ref().is_some_and(|settings| settings.keeps_containers);
        let listed = async {
            while keeps && job.span.lock().awaits_lists() {
                sleep(LIST_POLL).await;
            }
        };
        _ = timeout(LIST_TIMEOUT, listed).await;
        {
            let mut span = job.span.lock();
            self.begin_call(&span)?;
            span.register(reply, keeps).map_err(unreadable)?;
            // A task takes the attempt from its container's id, which in a part is always the first. It would then put
            // its output where the master of a later attempt does not look.
            if job.job.kind == site::MAPREDUCE && self.attempt > 1 {
                span.keep_at_home("a part's MapReduce tasks would commit their output to the first attempt");
            }
        }
        job.changed.notify_waiters();
        // The home takes no second registration, so the master must get this one whatever the store does.
        _ = job.save_in_time().await;
        Ok(())
    }

    /// The master has unregistered, or its home has refused a call.
    pub fn may_have_ended(&self) {
        self.job.calls.lock().answered_at = None;
        self.job.changed.notify_waiters();
    }

    fn begin_call(&mut self, span: &Span) -> Result<(), Error> {
        self.call = {
            let mut calls = self.job.calls.lock();
            calls.latest += u64::from(span.record.attempt == self.attempt);
            calls.latest
        };
        self.check_call(span)
    }

    fn check(&self) -> Result<(), Error> {
        let is_current = self.job.span.lock().record.attempt == self.attempt;
        if is_current { Ok(()) } else { Err(Error::unavailable("a later attempt has begun")) }
    }

    fn check_call(&self, span: &Span) -> Result<(), Error> {
        let is_current = span.record.attempt == self.attempt && self.job.calls.lock().latest == self.call;
        // A job that has ended is let go, and its home tells the master.
        let is_carried = !self.job.stop.is_cancelled() || self.job.ended.initialized();
        if is_current && is_carried { Ok(()) } else { Err(Error::unavailable("the master has another connection")) }
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        self.job.calls.lock().connections -= 1;
        self.job.changed.notify_waiters();
    }
}

fn unreadable(malformed: Malformed) -> Error {
    Error::unavailable(format!("the home's reply cannot be read: {malformed}"))
}
