//! A held job. It is stored as JSON, so a field may be added but not renamed.

use hadoop_common::{Caller, Proof};
use serde::{Deserialize, Serialize};
use yarn_api::proto::yarn::FinalStatus;
use yarn_api::{App, AppState, ApplicationId, Unstarted};

use super::Millis;
use crate::model::MemberName;
use crate::routing::Job;

/// All but its request, which is stored apart and encrypted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldJob {
    pub id: ApplicationId,
    pub owner: Owner,
    pub job: Job,
    /// Its path, if a member knows it.
    pub queue: String,
    /// The members that may get it. Their ACLs apply to it.
    pub clusters: Vec<MemberName>,
    pub terms: JobSettings,
    /// No member has told its highest priority, to which it would lower this job's.
    #[serde(default)]
    pub is_priority_unchecked: bool,
    pub state: HeldState,
    pub held_at: Millis,
    /// Why it was held.
    pub reason: String,
    /// When it was last known that no member has it. A store that was restored since may have lost its release.
    pub checked_at: Millis,
    /// Of its request, and of the key that encrypted that.
    pub bytes: u64,
    pub key_id: String,
    /// It rises with each change of any held job. It is 0 until the change is stored.
    #[serde(skip)]
    pub version: i64,
}

/// The caller who submitted a job, and as whom it is sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    login: Login,
    /// The principal and the short name of the user that the login acted for.
    acts_for: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Login {
    Anonymous,
    Named(String),
    Kerberos(String, String),
    Token(String, String),
}

/// What a submit says that placement does not read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobSettings {
    pub priority: Option<i32>,
    /// When its lifetime ends.
    pub expires: Option<Millis>,
    pub view_acl: String,
    pub modify_acl: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum HeldState {
    Waiting,
    /// A member may have it, so it goes to no other. It is sent there again at `retry_at`.
    Sending {
        retry_at: Millis,
        tries: u32,
    },
    /// Its home answers for it. The record stays only so that each replica learns of that.
    Released,
    Ended {
        is_killed: bool,
        at: Millis,
        diagnostics: String,
    },
}

/// What a client may change.
#[derive(Clone, Debug)]
pub enum Change {
    /// With the client's own words, if any.
    Kill(String),
    Move(String),
    Priority(i32),
    /// As the client wrote the time.
    Expiry(String),
}

impl HeldJob {
    pub fn has_ended(&self) -> bool {
        matches!(self.state, HeldState::Ended { .. })
    }

    pub fn is_live(&self) -> bool {
        matches!(self.state, HeldState::Waiting | HeldState::Sending { .. })
    }

    pub fn may_have_been_sent(&self, restored_at: Millis) -> bool {
        self.is_live() && self.checked_at <= restored_at
    }

    /// Without a check, anyone could go to the front of the line.
    pub fn priority_in_line(&self) -> i32 {
        if self.is_priority_unchecked { 0 } else { self.priority() }
    }

    pub fn priority(&self) -> i32 {
        self.terms.priority.unwrap_or_default()
    }

    pub fn app_state(&self) -> AppState {
        match self.state {
            HeldState::Ended { is_killed: true, .. } => AppState::Killed,
            HeldState::Ended { .. } => AppState::Failed,
            _ => AppState::Accepted,
        }
    }

    pub fn facts(&self) -> App {
        let (final_status, finished) = match self.state {
            HeldState::Ended { is_killed: true, at, .. } => (FinalStatus::Killed, at),
            HeldState::Ended { at, .. } => (FinalStatus::Failed, at),
            _ => (FinalStatus::Undefined, 0),
        };
        App {
            queue: self.queue.as_str().into(),
            state: Some(self.app_state()),
            final_status,
            started: self.held_at,
            finished,
            ..self.job.facts(self.id)
        }
    }

    /// The rest of its report. `waiting` is its diagnostics, unless it has ended.
    pub fn details(&self, waiting: impl FnOnce() -> String, now: Millis) -> Unstarted<'_> {
        let diagnostics = match &self.state {
            HeldState::Ended { diagnostics, .. } => diagnostics.clone(),
            _ => waiting(),
        };
        Unstarted {
            diagnostics,
            priority: self.priority(),
            expires: self.terms.expires,
            master: Some(&self.job.master),
            label: self.job.label.as_deref(),
            master_label: self.job.master_label.as_deref().or(self.job.label.as_deref()),
            gateway: None,
            now,
        }
    }
}

impl Owner {
    pub fn of(caller: &Caller) -> Self {
        let login = match (caller.proof(), caller.login_principal().zip(caller.login())) {
            (_, None) => Login::Anonymous,
            (Proof::Kerberos, Some((full, short))) => Login::Kerberos(full.into(), short.into()),
            (Proof::Token, Some((full, short))) => Login::Token(full.into(), short.into()),
            (Proof::Claimed | Proof::Gateway, Some((full, _))) => Login::Named(full.into()),
        };
        Self { login, acts_for: caller.acts_for().map(|short| (caller.principal().into(), short.into())) }
    }

    pub fn caller(&self) -> Caller {
        let login = match &self.login {
            Login::Anonymous => Caller::anonymous(),
            Login::Named(name) => Caller::named(name),
            Login::Kerberos(full, short) => Caller::kerberos(full, short),
            Login::Token(full, short) => Caller::token(full, short),
        };
        self.acts_for.iter().fold(login, |login, (full, short)| login.acting_for_principal(full, short))
    }
}
