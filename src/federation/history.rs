//! What is kept of applications beyond their RMs: their last reports, their usage, and the changes of their states.

mod collect;
mod events;
mod last_known;
mod search;

use std::sync::Arc;
use std::time::Duration;

pub use events::Events;
pub use search::{EndedJob, HistoryGap};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use yarn_api::{App, ApplicationId, Encoding, Record};

use super::{Access, Answer, Members, RequestContext};
use crate::member::{Snapshot, Viewer};
use crate::model::{ClusterId, ViewRules};
use crate::store::{self, Lease, Millis, Store};

/// How long a read, or the end of the process, waits for the history.
const STORE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct History {
    store: Store,
    members: Members,
    access: Access,
    lease: Lease,
    stop: CancellationToken,
    /// Of members that are missing.
    stored_snapshots: moka::sync::Cache<ClusterId, Arc<Snapshot>>,
    /// Held while one is read, so that a crowd of pollers reads it once.
    loading: Arc<Mutex<()>>,
    /// The events that were last read, while anyone follows them.
    latest: watch::Sender<Option<events::Page>>,
}

impl History {
    pub(super) fn new(store: Store, members: Members, access: Access) -> Self {
        let stored_snapshots = moka::sync::Cache::builder().time_to_idle(Duration::from_mins(1)).build();
        let (lease, stop, latest) = (Lease::new(store.clone()), CancellationToken::new(), watch::Sender::default());
        Self { store, members, access, lease, stop, stored_snapshots, loading: Arc::default(), latest }
    }

    /// Stops collecting, and lets another replica go on at once.
    pub(super) async fn finish(&self) {
        self.stop.cancel();
        _ = timeout(STORE_TIMEOUT, self.lease.release()).await;
    }

    /// The report of an application that its RM has forgotten. Its view ACL is forgotten with it.
    pub(super) async fn report(
        &self,
        context: &RequestContext,
        id: ApplicationId,
        encoding: Encoding,
    ) -> Option<Answer<Record<App>>> {
        let job = timeout(STORE_TIMEOUT, self.store.working().ok()?.ended_job(id)).await.ok()?.ok()??;
        let (app, caller, home) = (&job.report.facts, context.caller(), context.all.of_cluster(&job.cluster));
        if app.finished < self.kept_since() {
            return None;
        }
        let rules = home.and_then(|home| home.view_rules()).unwrap_or_else(|| ViewRules::strictest().into());
        let viewer = Viewer::new(caller, &rules);
        let value = match home {
            Some(home) if !viewer.may_view(app) && home.is_queue_admin(caller, [&app.queue, &job.queue]).await => {
                job.report.encoded_as(encoding)
            }
            _ => viewer.show(&job.report, encoding),
        };
        Some(Answer { home: Some(self.members.name_of(&job.cluster)), ..Answer::local(value) })
    }

    fn kept_since(&self) -> Millis {
        store::now() - store::millis(self.members.config().history.keep)
    }
}
