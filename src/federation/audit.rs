//! Every change leaves a record: who, from where, what, which member, and with what result.

use std::fmt::{self, Display};
use std::net::IpAddr;

use serde::Serialize;

use super::{Answer, Error, Federation, Refusal};
use crate::model::Caller;
use crate::store::{self, AuditFilter, AuditRecord};

/// Who asks for a change, and from where.
#[derive(Clone, Debug)]
pub struct Origin {
    pub caller: Caller,
    pub peer: IpAddr,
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
}

impl Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Origin {
    pub(super) fn record<T, R: Refusal>(
        &self,
        action: Action,
        subject: impl Display,
        result: &Result<Answer<T>, Error<R>>,
    ) -> AuditRecord {
        let (word, home, detail) = match result {
            Ok(answer) => ("ok", &answer.home, String::new()),
            Err(Error::Refused(refusal)) => ("refused", &refusal.home, refusal.value.message()),
            Err(Error::Unsupported(cause)) => ("refused", &cause.home, cause.value.clone()),
            Err(Error::Unavailable(cause)) => ("unavailable", &cause.home, cause.value.clone()),
        };
        AuditRecord {
            user: self.caller.user().to_owned(),
            proxy: self.caller.acts_for().and(self.caller.login()).map(str::to_owned),
            from: self.peer.to_canonical().to_string(),
            action: action.to_string(),
            subject: subject.to_string(),
            cluster: home.as_ref().map(ToString::to_string),
            result: word.to_owned(),
            // An exception that came over RPC ends in a stack trace.
            detail: detail.lines().next().unwrap_or_default().to_owned(),
            ..AuditRecord::default()
        }
    }
}

impl Federation {
    pub async fn audit_trail(&self, filter: &AuditFilter, limit: u32) -> Result<Vec<AuditRecord>, store::Error> {
        self.store.audit(filter, limit).await
    }

    /// Records `result`, and hands it on. A store that is down must not keep anyone from killing a job.
    pub(super) async fn audited<T, R: Refusal>(
        &self,
        origin: &Origin,
        action: Action,
        subject: impl Display,
        result: Result<Answer<T>, Error<R>>,
    ) -> Result<Answer<T>, Error<R>> {
        let record = origin.record(action, subject, &result);
        if self.working_store().is_err() || self.store.record(record.clone()).await.is_err() {
            log(&record);
        }
        result
    }
}

/// For a record that the store may not have taken.
pub(super) fn log(AuditRecord { user, proxy, from, action, subject, cluster, result, detail, .. }: &AuditRecord) {
    tracing::warn!(user, proxy, from, action, subject, cluster, result, detail, "audit record, not stored");
}
