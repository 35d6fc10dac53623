//! What came of asking a member.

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
    /// The gateway had no memory for its answer, which is not the member's fault.
    GatewayMemory,
    /// The answer needs RPC, and neither the config nor the member gave an address for that.
    NoRpc,
    /// Its version or its scheduler has no such answer.
    Unsupported,
    Disabled,
    /// It refuses this caller, whom another member serves.
    Denied,
}

impl Absence {
    /// In the order of their discriminants.
    pub const ALL: [Self; 11] = {
        use Absence::*;
        [Unreachable, Timeout, Standby, Error, Invalid, Busy, GatewayMemory, NoRpc, Unsupported, Disabled, Denied]
    };

    /// Whether the member might answer, were it asked again.
    pub fn is_outage(self) -> bool {
        !matches!(self, Self::Disabled | Self::Unsupported | Self::Denied)
    }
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
            Self::GatewayMemory => "gateway-memory",
            Self::NoRpc => "no-rpc",
            Self::Unsupported => "unsupported",
            Self::Disabled => "disabled",
            Self::Denied => "denied",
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

    pub fn disabled() -> Self {
        Self::unsent(Absence::Disabled, "an operator disabled it")
    }

    pub fn denied() -> Self {
        Self::unsent(Absence::Denied, "it refuses this caller")
    }

    pub fn maybe_sent(absence: Absence, detail: impl fmt::Display) -> Self {
        Self { absence, delivery: Delivery::MaybeSent, detail: detail.to_string() }
    }
}

/// What came of one call to one member. `R` is a refusal in the call's own protocol, to be passed on unchanged.
#[derive(Clone, Debug)]
pub enum Outcome<T, R> {
    Answered(T),
    /// A refusal that says only that this member lacks the thing. Another may have it.
    NotHere(R),
    Refused(R),
    Failed(Failure),
}

impl<T, R> Outcome<T, R> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U, R> {
        self.and_then(|answer| Outcome::Answered(convert(answer)))
    }

    pub fn and_then<U>(self, next: impl FnOnce(T) -> Outcome<U, R>) -> Outcome<U, R> {
        match self {
            Self::Answered(answer) => next(answer),
            Self::NotHere(refusal) => Outcome::NotHere(refusal),
            Self::Refused(refusal) => Outcome::Refused(refusal),
            Self::Failed(failure) => Outcome::Failed(failure),
        }
    }

    /// Reads the answer. One that cannot be read is the member's failure.
    pub fn read<U, E: fmt::Display>(self, read: impl FnOnce(T) -> Result<U, E>) -> Outcome<U, R> {
        self.and_then(|answer| {
            read(answer).map_or_else(|error| Failure::maybe_sent(Absence::Invalid, error).into(), Outcome::Answered)
        })
    }

    pub fn not_here_if(self, lacks: impl FnOnce(&R) -> bool) -> Self {
        match self {
            Self::Refused(refusal) => {
                if lacks(&refusal) {
                    Self::NotHere(refusal)
                } else {
                    Self::Refused(refusal)
                }
            }
            other => other,
        }
    }

    /// Borrows the answer, and copies anything else.
    pub fn as_ref(&self) -> Outcome<&T, R>
    where
        R: Clone,
    {
        match self {
            Self::Answered(answer) => Outcome::Answered(answer),
            Self::NotHere(refusal) => Outcome::NotHere(refusal.clone()),
            Self::Refused(refusal) => Outcome::Refused(refusal.clone()),
            Self::Failed(failure) => Outcome::Failed(failure.clone()),
        }
    }
}

impl<T, R> From<Failure> for Outcome<T, R> {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// The members that an answer leaves out, in member order. It prints as `Heddle-Missing` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Missing(Vec<(MemberName, Absence)>);

impl Missing {
    pub fn push(&mut self, member: MemberName, absence: Absence) {
        self.0.push((member, absence));
    }

    pub fn iter(&self) -> impl Iterator<Item = &(MemberName, Absence)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn any(&self, absence: Absence) -> bool {
        self.0.iter().any(|(_, reason)| *reason == absence)
    }

    pub fn without(mut self, absence: Absence) -> Self {
        self.0.retain(|(_, reason)| *reason != absence);
        self
    }

    /// Whether all are left out for this one reason.
    pub fn only(&self, absence: Absence) -> bool {
        self.0.iter().all(|(_, reason)| *reason == absence)
    }

    pub fn has_outage(&self) -> bool {
        self.0.iter().any(|(_, absence)| absence.is_outage())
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
