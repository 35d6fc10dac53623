//! Every change leaves a record: who, from where, what, which member, and with what result.

use std::fmt::{self, Display};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use hadoop_common::Caller;
use serde::Serialize;
use tokio::time::timeout;

use super::{Answer, Error, Federation, RemoteError};
use crate::store::{self, AuditFilter, AuditRecord};
use crate::telemetry::in_request;

/// How long a change, and then its answer, waits for its record. The write goes on after that.
const STORE_TIMEOUT: Duration = Duration::from_secs(1);

/// Who asks for a change, and from where.
#[derive(Clone, Debug)]
pub struct Origin {
    pub caller: Caller,
    pub peer: IpAddr,
    /// Whether the caller has shown that it runs on the gateway's host. A loopback `peer` may be a proxy.
    pub is_local: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Submit,
    Kill,
    Move,
    Priority,
    Timeout,
    Signal,
    FailAttempt,
    Reserve,
    UpdateReservation,
    DeleteReservation,
    GetToken,
    CancelToken,
    /// A change to a member's labels, nodes or scheduler.
    Configure,
    Drain,
    Disable,
    Resume,
    Forget,
    Reload,
    Revoke,
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Origin {
    pub fn new(caller: Caller, peer: IpAddr) -> Self {
        Self { caller, peer, is_local: false }
    }

    /// The record of a change that has begun. It stays so if the gateway dies.
    pub(super) fn begin(&self, action: Action, subject: impl Display) -> AuditRecord {
        AuditRecord {
            user: self.caller.user().to_owned(),
            proxy: self.caller.acts_for().and(self.caller.login()).map(str::to_owned),
            from: self.peer.to_canonical().to_string(),
            action: action.to_string(),
            subject: subject.to_string(),
            result: "unknown".to_owned(),
            ..AuditRecord::default()
        }
    }
}

pub(super) fn conclude<T, R: RemoteError>(begun: AuditRecord, result: &Result<Answer<T>, Error<R>>) -> AuditRecord {
    let (word, home, detail) = match result {
        Ok(answer) => ("ok", &answer.home, String::new()),
        Err(Error::Refused(refusal)) => ("refused", &refusal.home, refusal.value.message()),
        Err(Error::Unsupported(cause)) => ("refused", &cause.home, cause.value.clone()),
        Err(Error::Unavailable(cause)) => ("unavailable", &cause.home, cause.value.clone()),
    };
    AuditRecord {
        cluster: home.as_ref().map(ToString::to_string),
        result: word.to_owned(),
        // An exception that came over RPC ends in a stack trace.
        detail: detail.lines().next().unwrap_or_default().to_owned(),
        ..begun
    }
}

impl Federation {
    pub async fn audit_trail(&self, filter: &AuditFilter, limit: u32) -> Result<Vec<AuditRecord>, store::Error> {
        self.store.audit(filter, limit).await
    }

    /// Records a change before it is made, and its outcome afterwards. A store that is down or slow must not keep
    /// anyone from killing a job.
    pub(super) async fn auditing<T, R: RemoteError>(
        self: &Arc<Self>,
        begun: AuditRecord,
        change: impl Future<Output = Result<Answer<T>, Error<R>>>,
    ) -> Result<Answer<T>, Error<R>> {
        let (federation, record) = (self.clone(), begun.clone());
        let storing = async move { federation.working_store().ok()?.record(record).await.ok() }.boxed().shared();
        let is_prompt = timeout(STORE_TIMEOUT, storing.clone()).await.is_ok();
        let result = change.await;
        let (federation, concluded) = (self.clone(), conclude(begun, &result));
        let concluding = self.tasks.spawn(in_request(async move {
            let AuditRecord { sequence, time, .. } = storing.await.unwrap_or_default();
            federation.record(AuditRecord { sequence, time, ..concluded }).await;
        }));
        if is_prompt {
            _ = timeout(STORE_TIMEOUT, concluding).await;
        }
        result
    }

    /// Records `result`, and hands it on. This is for a change that no member takes part in.
    pub(super) async fn audited<T, R: RemoteError>(
        &self,
        origin: &Origin,
        action: Action,
        subject: impl Display,
        result: Result<Answer<T>, Error<R>>,
    ) -> Result<Answer<T>, Error<R>> {
        self.record(conclude(origin.begin(action, subject), &result)).await;
        result
    }

    pub(super) async fn record(&self, record: AuditRecord) {
        if self.working_store().is_err() || self.store.record(record.clone()).await.is_err() {
            log(&record);
        }
    }
}

/// For a record that the store may not have taken.
pub(super) fn log(AuditRecord { user, proxy, from, action, subject, cluster, result, detail, .. }: &AuditRecord) {
    tracing::warn!(user, proxy, from, action, subject, cluster, result, detail, "audit record, not stored");
}
