//! Jobs that wait at the gateway, for room or for a quota.
//!
//! The store has them. Each replica keeps a copy of the line to answer reads from, and the one with the lease releases.

mod admit;
mod change;
mod copy;
mod quotas;
mod read;
mod release;
mod rights;
mod round;
mod status;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub(super) use admit::PendingHold;
use arc_swap::ArcSwap;
pub(super) use copy::KEEP_RELEASED;
use hadoop_common::Failure;
use parking_lot::Mutex;
pub use status::{PoolStatus, QuotaStatus};
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use self::copy::LineCopy;
use self::quotas::CountedUse;
use self::read::Places;
use self::round::Findings;
use super::{Access, Locator, Members, Placer, SystemGroups};
use crate::config::Config;
use crate::model::MemberName;
use crate::pool::Totals;
use crate::store::{Lease, Store};

const BUSY_PAUSE: Duration = Duration::from_millis(150);
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// For so long after a submit, the members' room is kept up to date for the next.
const EXPECTS_SUBMITS: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Pool {
    store: Store,
    members: Members,
    locator: Locator,
    placer: Placer,
    access: Access,
    groups: SystemGroups,
    lease: Lease,
    tasks: TaskTracker,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    copy: LineCopy,
    last_round: ArcSwap<Findings>,
    places: Mutex<Arc<Places>>,
    last_submit: Mutex<Option<Instant>>,
    /// By user: the jobs that this replica is storing, and that are not yet in its copy.
    pending_holds: Mutex<HashMap<String, Totals>>,
    /// The members that a release did not reach, and when.
    unreached: Mutex<BTreeMap<MemberName, (Instant, Failure)>>,
    counted: Mutex<Option<CountedUse>>,
}

impl Pool {
    pub(super) fn new(members: Members, placer: Placer, access: Access, lease: Lease, tasks: TaskTracker) -> Self {
        let Placer { store, locator, groups, .. } = placer.clone();
        Self { store, members, locator, placer, access, groups, lease, tasks, state: Arc::default() }
    }

    /// Makes one round, and waits until the next is due.
    pub(super) async fn work(&self) {
        let expects_submits = self.state.last_submit.lock().is_some_and(|last| last.elapsed() < EXPECTS_SUBMITS);
        // The store logs its own errors.
        let pause = match self.tasks.track_future(self.round(expects_submits)).await {
            Ok(Some(least)) if least.is_zero() => least,
            Ok(Some(least)) if self.lease.is_held() || expects_submits => least.max(BUSY_PAUSE),
            Ok(None) if self.lease.is_held() && self.members.config().holds_jobs() || expects_submits => BUSY_PAUSE,
            _ => IDLE_PAUSE,
        };
        sleep(pause).await;
    }

    /// The version of the last change that this replica has read.
    pub(super) fn version(&self) -> i64 {
        self.state.copy.version()
    }

    /// Whether any job may be held. Another replica's config may hold them, though this one's does not.
    fn is_in_use(&self, config: &Config) -> bool {
        config.holds_jobs() || self.state.copy.line().jobs().len() > 0
    }
}
