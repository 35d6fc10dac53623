//! What a user can do to an application that was submitted.

use yarn_api::{ApplicationId, AttemptId, ContainerId, lifetime};

use super::access::AppRight;
use super::app::App;
use super::containers::held;
use super::lifecycle::Blame;
use super::metrics::Event;
use super::submit::MAX_TEXT;
use super::{Cluster, QueuePath, Refusal, Timer};

/// An RM answers a kill before the application has stopped, so a client must ask again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kill {
    Begun,
    Complete,
}

impl Cluster {
    fn modifiable(&self, id: ApplicationId, user: &str) -> Result<&App, Refusal> {
        let app = self.app(id)?;
        let denied = || Refusal::Denied(format!("User {user} cannot perform operation MODIFY_APP on {id}"));
        self.has_app_right(user, AppRight::Modify, app).then_some(app).ok_or_else(denied)
    }

    /// `from` is the caller's address, which only RPC reveals.
    pub fn kill(&mut self, id: ApplicationId, user: &str, from: Option<&str>, reason: &str) -> Result<Kill, Refusal> {
        let app = self.modifiable(id, user)?;
        if app.has_ended() {
            return Ok(Kill::Complete);
        }
        let answer = if app.is_unmanaged() { Kill::Complete } else { Kill::Begun };
        let mut message = format!("Application {id} was killed by user {user}");
        message.extend(from.map(|address| format!(" at {address}")));
        if !reason.trim().is_empty() {
            message.extend([" with diagnostic message: ", reason.trim()]);
        }
        self.kill_now(id, &message[..message.floor_char_boundary(MAX_TEXT)]);
        Ok(answer)
    }

    pub fn move_to(&mut self, id: ApplicationId, user: &str, target: &str) -> Result<(), Refusal> {
        let app = self.modifiable(id, user)?;
        let Some(queue) = self.queues.find(target).filter(|queue| self.may_submit(user, &queue.path)) else {
            return Err(Refusal::Denied(format!(
                "User {user} cannot submit applications to target queue or the target queue doesn't exist: {target} \
                 while moving {id}"
            )));
        };
        if app.has_ended() {
            return Err(Refusal::Invalid(format!("App in {} state cannot be moved.", app.state.name())));
        }
        let leaf = self.queues.leaf_for(queue);
        if !leaf.is_leaf() {
            return Err(Refusal::Invalid(format!("The specified Queue: {target} is not a Leaf Queue.")));
        }
        let asked = app.master.iter().chain(app.asks().firsts()).map(|ask| &ask.partition).chain([&app.partition]);
        if let Some(label) = asked.into_iter().find(|label| !leaf.rules.may_access(label)) {
            let cause = format!("Specified queue={target} can't satisfy following apps label expressions =[{label}]");
            let labels = leaf.rules.labels.join(", ");
            return Err(Refusal::Invalid(format!("{cause} accessible node labels =[{labels}]")));
        }
        self.check_room(leaf, app).map_err(Refusal::Invalid)?;
        self.transfer(id, leaf.path.clone());
        Ok(())
    }

    /// The containers count as released, and as allocated again.
    pub(super) fn transfer(&mut self, id: ApplicationId, leaf: QueuePath) {
        let Some(from) = self.apps.get(&id).map(|app| app.origin()) else { return };
        self.amend(id, |app| {
            app.queue = leaf;
            // One that has no container yet must pass the new queue's limit on masters.
            app.run.iter_mut().for_each(|run| run.activated &= run.ever_allocated > 0 || run.reserved.is_some());
        });
        let Some(app) = self.apps.get(&id) else { return };
        let to = app.origin();
        for container in app.containers() {
            self.metrics.count(&from, held(container, -1));
            self.metrics.count(&from, Event::Released(&container.partition));
            self.metrics.count(&to, held(container, 1));
            self.metrics.count(&to, Event::Allocated(&container.partition, None));
        }
        self.metrics.forget_if_idle(&from);
    }

    /// Gives the priority that the application has afterwards.
    pub fn set_priority(&mut self, id: ApplicationId, user: &str, priority: i32) -> Result<i32, Refusal> {
        let app = self.modifiable(id, user)?;
        if app.has_ended() {
            return Ok(app.priority);
        }
        let priority = priority.min(self.settings.max_priority);
        self.amend(id, |app| app.priority = priority);
        Ok(priority)
    }

    /// Gives the time that was set, which the queue's longest lifetime may have brought forward.
    pub fn set_expiry(&mut self, id: ApplicationId, user: &str, expiry: &str) -> Result<String, Refusal> {
        let app = self.modifiable(id, user)?;
        if app.has_ended() {
            return Ok(expiry.to_owned());
        }
        let asked = lifetime::read(expiry, self.now).map_err(Refusal::Invalid)?;
        let longest =
            self.queues.get(&app.queue).map(|queue| queue.rules.limits.max_lifetime).filter(|seconds| *seconds > 0);
        let expires =
            longest.map_or(asked, |seconds| asked.min(app.started.saturating_add(seconds.saturating_mul(1000))));
        let before = self.amend(id, |app| app.expires.replace(expires)).flatten();
        self.reset_timer(Timer::Lifetime(id), before, Some(expires));
        Ok(lifetime::write(expires))
    }

    pub fn fail(&mut self, id: AttemptId, user: &str) -> Result<(), Refusal> {
        let app = self.modifiable(id.application, user)?;
        if !app.attempts.iter().any(|attempt| attempt.id == id) {
            return Err(Refusal::NoAttempt(id));
        }
        if !app.has_ended() && app.current_attempt() == id {
            self.fail_attempt(id.application, Blame::Application, "Attempt failed by user.");
        }
        Ok(())
    }

    /// There is no process to signal, so this only checks that it could be done.
    pub fn signal(&self, id: ContainerId, user: &str) -> Result<(), Refusal> {
        let absent = || Refusal::Invalid(format!("Trying to signal an absent container {id}"));
        self.app(id.attempt.application).map_err(|_| absent())?;
        self.modifiable(id.attempt.application, user)?.container(id).map(drop).ok_or_else(absent)
    }
}
