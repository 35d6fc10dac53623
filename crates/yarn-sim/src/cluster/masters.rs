//! The calls of external masters.

use std::mem::take;

use yarn_api::proto::master::ANYWHERE;
use yarn_api::{ApplicationId, AttemptId, ContainerId};

use super::app::{AppState, AttemptState, Container, FinalStatus};
use super::asks::{Ask, Asks, Request};
use super::job::MAX_CONTAINERS;
use super::node::NodeId;
use super::session::{Allocation, Exit, Session};
use super::submit::{BAD_REQUEST, MAX_TEXT};
use super::{App, Cluster, Refusal, Size, Timer};

/// The most requests that an attempt may have, and the most names on its blacklist.
const MAX_ENTRIES: usize = 1000;

pub const NOT_REGISTERED: &str = "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException";
const BAD_CALL: &str = "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException";
const BAD_RELEASE: &str = "org.apache.hadoop.yarn.exceptions.InvalidContainerReleaseException";
const BAD_BLACKLIST: &str = "org.apache.hadoop.yarn.exceptions.InvalidResourceBlacklistRequestException";

/// An ask for any node, before it is checked.
#[derive(Clone, Debug, Default)]
pub struct Wish {
    pub priority: i32,
    pub id: i64,
    pub size: Size,
    pub count: i64,
    pub label: Option<String>,
    pub relaxed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Heartbeat {
    pub response_id: i32,
    pub asks: Vec<Wish>,
    pub releases: Vec<ContainerId>,
    /// What joins the blacklist, and what leaves it.
    pub shun: Vec<String>,
    pub pardon: Vec<String>,
    pub progress: f32,
}

fn next(response_id: i32) -> i32 {
    response_id.wrapping_add(1) & i32::MAX
}

impl Cluster {
    /// An attempt that has been launched, and has not ended.
    pub fn session(&self, id: AttemptId) -> Option<(&App, &Session)> {
        let app = self.apps.get(&id.application)?;
        app.attempts.last().filter(|attempt| attempt.id == id && attempt.state != AttemptState::Scheduled)?;
        Some((app, app.session()?))
    }

    /// A managed master still runs after it has unregistered, and repeats that call until it is confirmed.
    pub fn admits_master(&self, id: AttemptId) -> bool {
        let finishing =
            |app: &App| app.state == AppState::Finished && !app.is_unmanaged() && app.current_attempt() == id;
        self.session(id).is_some() || self.app(id.application).is_ok_and(finishing)
    }

    fn live_session(&self, id: AttemptId) -> Result<(&App, &Session), Refusal> {
        self.session(id).ok_or_else(|| Refusal::Exception(BAD_CALL, format!("Application doesn't exist in cache {id}")))
    }

    pub(super) fn expect_heartbeat(&mut self, id: ApplicationId) {
        let ends = Some(self.now + self.settings.master_expiry_ms);
        let Some(run) = self.apps.get_mut(&id).and_then(|app| app.run.as_mut()) else { return };
        let before = std::mem::replace(&mut run.ends, ends);
        self.reset_timer(Timer::Job(id), before, ends);
    }

    /// Gives the containers that the master takes over, and the nodes whose tokens go with them.
    pub fn register_master(&mut self, id: AttemptId) -> Result<(Vec<Container>, Vec<NodeId>), Refusal> {
        let (app, session) = self.live_session(id)?;
        if session.registered && !(app.is_unmanaged() && app.keeps_containers) {
            let message = format!("Application Master is already registered : {}", app.id);
            return Err(Refusal::Exception(BAD_CALL, message));
        }
        let now = self.now;
        self.expect_heartbeat(id.application);
        let inherited = self.amend(id.application, |app| {
            (app.state, app.attempts.last_mut()?.state) = (AppState::Running, AttemptState::Running);
            if app.launched == 0 {
                app.launched = now;
            }
            let run = app.run.as_mut()?;
            let session = run.session.as_mut()?;
            (session.registered, session.last.id) = (true, 0);
            app.keeps_containers.then(|| {
                // As in Hadoop, these include grants that the next heartbeat brings again.
                let containers: Vec<_> = run.containers.iter().filter(|it| !it.is_master()).cloned().collect();
                session.known_nodes.clear();
                let nodes = session.introduce(&containers);
                (containers, nodes)
            })
        });
        Ok(inherited.flatten().unwrap_or_default())
    }

    /// What is granted for a heartbeat's asks comes with a later one.
    pub fn master_heartbeat(&mut self, id: AttemptId, beat: Heartbeat) -> Result<Allocation, Refusal> {
        if !self.session(id).ok_or(Refusal::NoAttempt(id))?.1.registered {
            return Err(Refusal::Exception(NOT_REGISTERED, format!("AM is not registered for {id}")));
        }
        self.expect_heartbeat(id.application);
        let (app, session) = self.live_session(id)?;
        let (expected, got) = (session.last.id, beat.response_id);
        if next(got) == expected {
            return Ok(session.last.clone());
        }
        if got != expected {
            let cause = format!("{id}, expect responseId to be {expected}, but get {got}");
            let message = format!("Invalid responseId in AllocateRequest from application attempt: {cause}");
            return Err(Refusal::Exception(BAD_CALL, message));
        }
        let asks = self.check_heartbeat(app, session, &beat)?;
        if !(beat.asks.is_empty() && beat.shun.is_empty()) {
            self.unreserve(id.application);
        }
        self.amend_run(id.application, |run| {
            run.asks = asks;
            let Some(session) = &mut run.session else { return };
            session.progress = if beat.progress.is_nan() { 0.0 } else { beat.progress.clamp(0.0, 1.0) };
            session.blacklist.extend(beat.shun);
            beat.pardon.iter().for_each(|place| _ = session.blacklist.remove(place));
        });
        for released in beat.releases {
            if self.app(id.application)?.container(released).is_some_and(|container| !container.is_master()) {
                self.release(released);
                self.amend_run(id.application, |run| {
                    run.session.as_mut().map(|it| it.complete(released, Exit::RELEASED))
                });
            }
        }
        self.reply_to_heartbeat(id.application).ok_or(Refusal::NoAttempt(id))
    }

    /// Gives the asks that the attempt has if the heartbeat is accepted.
    fn check_heartbeat(&self, app: &App, session: &Session, beat: &Heartbeat) -> Result<Asks, Refusal> {
        let (queue, mut asks) = (self.queues.get(&app.queue), app.asks().clone());
        let too_much = || {
            let message = format!("A master may have {MAX_ENTRIES} requests, and {MAX_CONTAINERS} containers");
            Refusal::Exception(BAD_REQUEST, message)
        };
        if beat.asks.len() > MAX_ENTRIES {
            return Err(too_much());
        }
        for wish in &beat.asks {
            let partition = self.partition(queue, wish.label.as_deref().or(app.label.as_deref()))?;
            let ask = Ask { partition, size: self.granted(queue, wish.size)?, is_master: false };
            asks.set(Request { priority: wish.priority, id: wish.id, ask, relaxed: wish.relaxed }, wish.count);
        }
        let held = app.containers().iter().filter(|container| !container.is_master()).count() as i64;
        let asked: i64 = asks.iter().map(|(_, count)| count).sum();
        if asks.iter().len() > MAX_ENTRIES || held + asked > MAX_CONTAINERS.into() {
            return Err(too_much());
        }
        if beat.shun.iter().any(|place| place == ANYWHERE || place.len() > 255)
            || session.blacklist.len() + beat.shun.len() > MAX_ENTRIES
        {
            let message = format!("A blacklist may have {MAX_ENTRIES} hosts or racks, and not {ANYWHERE}");
            return Err(Refusal::Exception(BAD_BLACKLIST, message));
        }
        let attempt = app.current_attempt();
        match beat.releases.iter().find(|id| id.attempt != attempt && !app.keeps_containers) {
            Some(id) => Err(Refusal::Exception(BAD_RELEASE, format!("Cannot release {id}, which is not of {attempt}"))),
            None => Ok(asks),
        }
    }

    fn reply_to_heartbeat(&mut self, id: ApplicationId) -> Option<Allocation> {
        let app = self.apps.get(&id)?;
        let held = self.metrics.of(&app.queue).users.get(&app.user).map_or(Size::ZERO, |user| user.usage("").used());
        let headroom = self.limits(self.queues.get(&app.queue)?, "").headroom(held);
        let granted: Vec<_> = app.session()?.granted.iter().filter_map(|id| app.container(*id)).cloned().collect();
        let (nodes, priority) = (self.nodes.pools().values().map(|pool| pool.nodes).sum(), app.priority);
        let session = self.apps.get_mut(&id)?.run.as_mut()?.session.as_mut()?;
        session.granted.clear();
        let (new_nodes, completed) = (session.introduce(&granted), take(&mut session.completed));
        session.last =
            Allocation { id: next(session.last.id), granted, completed, new_nodes, headroom, nodes, priority };
        Some(session.last.clone())
    }

    /// Tells whether the master may stop. A managed one must ask twice.
    pub fn finish_master(&mut self, id: AttemptId, status: FinalStatus, diagnostics: &str) -> Result<bool, Refusal> {
        if self.app(id.application).is_ok_and(App::has_ended) {
            return Ok(true);
        }
        let (app, session) = self.live_session(id)?;
        if !session.registered {
            return Err(Refusal::Exception(NOT_REGISTERED, format!("{id} cannot unregister before it registers")));
        }
        let unmanaged = app.is_unmanaged();
        self.end(id.application, AppState::Finished, status, &diagnostics[..diagnostics.floor_char_boundary(MAX_TEXT)]);
        Ok(unmanaged)
    }
}
