//! One view of a member's applications, from which all callers' lists are made. It is read as `view.user`, in rounds.
//!
//! A read uses only a round that began after it arrived. Whenever the view cannot serve it, it asks the RM itself.

mod rights;
mod select;
mod snapshot;
mod source;

use std::sync::Arc;
use std::time::Duration;

use hadoop_common::{Failure, MissingReason};
use heddle_runtime::admission::CallKind;
use heddle_runtime::work;
pub use rights::Viewer;
pub(super) use rights::{Admitted, CallersRights};
pub use select::Selection;
pub use snapshot::Snapshot;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, timeout};
use yarn_api::Encoding;

use self::source::Rm;
use super::Member;
use super::transport::Transport;
use crate::merge::apps::AppList;
use crate::model::ViewRules;

/// How long reads go without the view after a round that was slow, or that would only fail again.
const PAUSE: Duration = Duration::from_secs(30);

/// Why there is no view.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    /// The member gave no answer. What the view last showed is the last that is known of it.
    #[error("{0}")]
    Failed(Failure),
    /// The member answers, and its applications change unseen.
    #[error("{0}")]
    Unshared(String),
}

pub struct AppView {
    encoding: Encoding,
    is_wanted: Notify,
    state: watch::Sender<State>,
}

#[derive(Default)]
struct State {
    /// Of the last round that worked, with the rules of that time.
    snapshot: Option<(Arc<Snapshot>, Arc<ViewRules>)>,
    /// When the last round began, and why it failed.
    began: Option<Instant>,
    problem: Option<Problem>,
    /// While this is set, no read waits for a round. After that moment, one may start a round.
    paused_until: Option<Instant>,
}

impl Problem {
    fn no_admin() -> Self {
        Self::Unshared("view.user may not view all of its applications: add that user to its yarn.admin.acl".to_owned())
    }

    /// Whether another round at once would cost the member much, and end alike.
    pub fn lasts(&self) -> bool {
        use MissingReason::{Busy, Disabled, NotYetUp, Standby, Unreachable};
        !matches!(self, Self::Failed(Failure { reason: Unreachable | Standby | Busy | Disabled | NotYetUp, .. }))
    }
}

impl AppView {
    pub(super) fn new(encoding: Encoding) -> Arc<Self> {
        Arc::new(Self { encoding, is_wanted: Notify::new(), state: watch::Sender::default() })
    }

    /// Runs a round whenever one is wanted.
    pub(super) async fn run(self: Arc<Self>, transport: Arc<Transport>) {
        let mut last_start = None;
        loop {
            self.is_wanted.notified().await;
            let (began, start) = (Instant::now(), transport.probe_state.borrow().active_start());
            // An RM that has started again has rebuilt every report.
            let last = self.last().map(|(snapshot, _)| snapshot).filter(|_| start == last_start);
            let round = self.round(&transport, last.as_deref()).await;
            let is_slow = last.is_some() && began.elapsed() > transport.config.limits.answer_timeout / 4;
            last_start = if round.is_ok() { start } else { last_start };
            self.state.send_modify(|state| {
                let pauses = round.as_ref().map_or_else(Problem::lasts, |_| is_slow);
                state.paused_until = pauses.then(|| Instant::now() + PAUSE);
                (state.began, state.problem) = (Some(began), round.as_ref().err().cloned());
                if !matches!(round, Err(Problem::Failed(_))) {
                    state.snapshot = round.ok();
                }
            });
        }
    }

    async fn round(
        &self,
        transport: &Transport,
        last: Option<&Snapshot>,
    ) -> Result<(Arc<Snapshot>, Arc<ViewRules>), Problem> {
        let rules = transport.probe_state.borrow().view_rules()?;
        let rm = Rm { transport, encoding: self.encoding, rules: &rules };
        let next = match last {
            Some(last) => last.next(&rm).await?,
            None => None,
        };
        let snapshot = match next {
            Some(next) => next,
            None => Snapshot::load(&rm).await?,
        };
        if snapshot.bytes() > transport.config.limits.answer_bytes() {
            return Err(Problem::Unshared("its applications take more than limits.answer_mb".to_owned()));
        }
        Ok((Arc::new(snapshot), rules))
    }

    fn last(&self) -> Option<(Arc<Snapshot>, Arc<ViewRules>)> {
        self.state.borrow().snapshot.clone()
    }

    /// From a round that began at `moment` or later.
    async fn since(&self, moment: Instant) -> Result<(Arc<Snapshot>, Arc<ViewRules>), Problem> {
        let mut states = self.state.subscribe();
        if states.borrow().began < Some(moment) {
            self.is_wanted.notify_one();
            _ = states.wait_for(|state| state.began >= Some(moment)).await;
        }
        let state = states.borrow();
        state.problem.clone().map_or_else(|| state.snapshot.clone().ok_or_else(Problem::no_admin), Err)
    }

    fn is_paused(&self) -> bool {
        let now = Instant::now();
        let is_due = self.state.send_if_modified(|state| {
            state.paused_until.as_mut().filter(|until| **until <= now).map(|until| *until = now + PAUSE).is_some()
        });
        if is_due {
            self.is_wanted.notify_one();
        }
        self.state.borrow().paused_until.is_some()
    }
}

impl Member {
    /// What the RM would list for the caller. `None` if only the RM can say.
    pub async fn shared_applications(&self, selection: Selection<'_>, arrived: Instant) -> Option<AppList> {
        let (view, caller) = (self.app_view(selection.encoding), selection.caller);
        self.deadline(Instant::now()).ok()?;
        self.view_rules().filter(|_| !view.is_paused())?;
        let _waiting = self.readers.take(caller, CallKind::Read)?;
        let read = async {
            let (round, is_admitted) = tokio::join!(view.since(arrived), self.admits(caller, selection.encoding));
            let (snapshot, rules) = round.ok().filter(|_| is_admitted)?;
            let apps = selection.matching(&snapshot).map(|(segment, index)| &segment.records[index].facts);
            let viewer = self.viewer(caller, selection.encoding, rules, apps, snapshot.settled_before).await?;
            work::over_items(snapshot.len(), || selection.select(&snapshot, &viewer).ok())
        };
        timeout(self.config().limits.answer_timeout / 2, read).await.ok()?
    }

    /// Its applications as JSON, from a round that began within `age`.
    pub async fn snapshot(&self, age: Duration) -> Result<(Arc<Snapshot>, Arc<ViewRules>), Problem> {
        let now = Instant::now();
        self.deadline(now).map_err(Problem::Failed)?;
        self.app_view(Encoding::Json).since(now.checked_sub(age).unwrap_or(now)).await
    }

    /// The same from a new round, or else from the last that worked.
    pub async fn newest_snapshot(&self) -> Option<Arc<Snapshot>> {
        if !self.app_view(Encoding::Json).is_paused() {
            _ = self.snapshot(Duration::ZERO).await;
        }
        self.last_snapshot().map(|(snapshot, _)| snapshot)
    }

    /// The last that worked, however old.
    pub fn last_snapshot(&self) -> Option<(Arc<Snapshot>, Arc<ViewRules>)> {
        self.app_view(Encoding::Json).last()
    }

    /// `None` unless the settings of the RM that is active now have been read.
    pub fn view_rules(&self) -> Option<Arc<ViewRules>> {
        self.transport.probe_state.borrow().view_rules().ok()
    }

    fn app_view(&self, encoding: Encoding) -> &AppView {
        &self.app_views[encoding as usize]
    }
}
