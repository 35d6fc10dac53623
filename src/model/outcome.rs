//! What came of asking a member.

use std::fmt;
use std::time::Duration;

use hadoop_common::{Failure, MissingReason};

use super::MemberName;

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

    pub fn answer(&self) -> Option<&T> {
        if let Self::Answered(answer) = self { Some(answer) } else { None }
    }

    pub fn into_answer(self) -> Option<T> {
        if let Self::Answered(answer) = self { Some(answer) } else { None }
    }

    /// Reads the answer. One that cannot be read is the member's failure.
    pub fn read<U, E: fmt::Display>(self, read: impl FnOnce(T) -> Result<U, E>) -> Outcome<U, R> {
        let unreadable = |error: E| Outcome::Failed(Failure::maybe_sent(MissingReason::Invalid, error));
        self.and_then(|answer| read(answer).map_or_else(unreadable, Outcome::Answered))
    }

    pub fn not_here_if(self, lacks: impl Fn(&R) -> bool) -> Self {
        match self {
            Self::Refused(refusal) if lacks(&refusal) => Self::NotHere(refusal),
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

/// Why a member's part of an answer is out of date, and by how much.
#[derive(Clone, Copy, Debug)]
pub struct LastKnown {
    pub reason: MissingReason,
    pub age: Duration,
}

/// The members that gave no answer. It prints as `Heddle-Missing` does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Missing {
    reasons: Vec<(MemberName, MissingReason)>,
    /// Of those whose part is there as last known.
    ages: Vec<(MemberName, Duration)>,
}

impl Missing {
    pub fn push(&mut self, member: MemberName, reason: MissingReason) {
        self.reasons.push((member, reason));
    }

    pub fn push_last_known(&mut self, member: MemberName, LastKnown { reason, age }: LastKnown) {
        self.ages.push((member.clone(), age));
        self.push(member, reason);
    }

    /// The text of `Heddle-Stale`, if any part is as last known.
    pub fn ages(&self) -> Option<String> {
        let ages = Vec::from_iter(self.ages.iter().map(|(member, age)| format!("{member}={}", age.as_secs())));
        (!ages.is_empty()).then(|| ages.join(", "))
    }

    pub fn iter(&self) -> impl Iterator<Item = &(MemberName, MissingReason)> {
        self.reasons.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.reasons.is_empty()
    }

    pub fn any(&self, reason: MissingReason) -> bool {
        self.reasons.iter().any(|(_, own)| *own == reason)
    }

    pub fn without(mut self, reason: MissingReason) -> Self {
        self.reasons.retain(|(_, own)| *own != reason);
        self
    }

    /// Whether all are left out for this one reason.
    pub fn only(&self, reason: MissingReason) -> bool {
        self.reasons.iter().all(|(_, own)| *own == reason)
    }

    pub fn has_outage(&self) -> bool {
        self.reasons.iter().any(|(_, reason)| reason.is_outage())
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (index, (member, reason)) in self.reasons.iter().enumerate() {
            let separator = if index == 0 { "" } else { ", " };
            write!(f, "{separator}{member}={reason}")?;
        }
        Ok(())
    }
}
