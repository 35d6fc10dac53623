//! A restart of the RM that preserves work. Nodes and built-in masters are back at once.

use yarn_api::ApplicationId;

use super::Cluster;
use super::app::{AppState, AttemptState};
use super::asks::Asks;

impl Cluster {
    pub fn restart(&mut self) {
        self.epoch += 1;
        (self.started, self.last_application) = (self.now.max(self.started + 1), 0);
        let launched = self.apps().filter(|app| self.session(app.current_attempt()).is_some());
        for id in launched.map(|app| app.id).collect::<Vec<_>>() {
            self.recover(id);
        }
    }

    /// Asks are not stored, and only containers that have been started are reported by their nodes.
    fn recover(&mut self, id: ApplicationId) {
        self.unreserve(id);
        let forgotten = self.amend(id, |app| {
            (app.state, app.attempts.last_mut()?.state) = (AppState::Accepted, AttemptState::Launched);
            let run = app.run.as_mut()?;
            run.asks = Asks::NONE;
            let successor = run.session.as_mut()?.successor();
            run.session.replace(Box::new(successor))
        });
        let Some(session) = forgotten.flatten() else { return };
        session.granted.into_iter().for_each(|container| self.release(container));
        if session.registered {
            self.expect_heartbeat(id);
        }
    }
}
