//! Why a member gave no answer.

use std::fmt;

use super::MemberName;

/// How far a request got. Only an `Unsent` submit may go to another cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Delivery {
    /// No RM can have acted on it.
    Unsent,
    MaybeSent,
}

/// The reason in `Heddle-Missing`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Absence {
    /// No connection, or one that broke.
    Unreachable,
    Timeout,
    /// None of its RMs is active.
    Standby,
    /// It answered with a server error.
    Error,
    /// It answered with something that is not the expected document, or is too large.
    Invalid,
    /// Its cap on calls in flight was reached.
    Busy,
    /// It cannot give this answer at all: its version is too old, or it has no RPC address.
    Unsupported,
    Disabled,
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unreachable => "unreachable",
            Self::Timeout => "timeout",
            Self::Standby => "standby",
            Self::Error => "error",
            Self::Invalid => "invalid",
            Self::Busy => "busy",
            Self::Unsupported => "unsupported",
            Self::Disabled => "disabled",
        })
    }
}

/// A call that brought no usable answer. An RM's refusal is an answer, not a failure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{absence}: {detail}")]
pub struct Failure {
    pub absence: Absence,
    pub delivery: Delivery,
    pub detail: String,
}

impl Failure {
    pub fn unsent(absence: Absence, detail: impl fmt::Display) -> Self {
        Self { absence, delivery: Delivery::Unsent, detail: detail.to_string() }
    }

    pub fn maybe_sent(absence: Absence, detail: impl fmt::Display) -> Self {
        Self { absence, delivery: Delivery::MaybeSent, detail: detail.to_string() }
    }
}

/// The members that an answer leaves out, in member order. It prints as `Heddle-Missing` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Missing(Vec<(MemberName, Absence)>);

impl Missing {
    pub fn push(&mut self, member: MemberName, absence: Absence) {
        self.0.push((member, absence));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a member is left out that might have answered. One that is disabled, or too old, fails no answer.
    pub fn has_outage(&self) -> bool {
        self.0.iter().any(|(_, absence)| !matches!(absence, Absence::Disabled | Absence::Unsupported))
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (member, absence)) in self.0.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{member}={absence}")?;
        }
        Ok(())
    }
}
