use std::sync::Arc;

use hadoop_common::proto::Malformed;
use hadoop_common::{Exception, Failure, MissingReason, without_errno};
use heddle_runtime::admission::memory::Full;
use yarn_api::error::RemoteError;

use crate::member::Member;
use crate::model::{MemberName, Missing, Outcome};
use crate::store;

/// A value, with where it came from and whom it leaves out.
#[derive(Clone, Debug)]
pub struct Answer<T> {
    pub value: T,
    pub home: Option<MemberName>,
    pub missing: Missing,
}

impl<T> Answer<T> {
    /// The gateway's own.
    pub fn local(value: T) -> Self {
        Self { value, home: None, missing: Missing::default() }
    }

    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Answer<U> {
        Answer { value: convert(self.value), home: self.home, missing: self.missing }
    }
}

/// Why a call has no answer. `R` is a refusal in the call's own protocol.
#[derive(Debug)]
pub enum Error<R = Exception> {
    /// An RM refused, or the client made a mistake. Asking again will not help.
    Refused(Answer<R>),
    /// A member that might have the answer gave none. The client should ask again.
    Unavailable(Answer<String>),
    /// No member is new enough to have such an answer.
    Unsupported(Answer<String>),
}

impl<R> Error<R> {
    pub fn refused(refusal: R) -> Self {
        Self::Refused(Answer::local(refusal))
    }

    pub fn unavailable(cause: impl Into<String>) -> Self {
        Self::Unavailable(Answer::local(cause.into()))
    }

    /// The same error, as that of one member.
    pub fn at(self, member: &MemberName) -> Self {
        let home = Some(member.clone());
        match self {
            Self::Refused(refusal) => Self::Refused(Answer { home, ..refusal }),
            Self::Unavailable(cause) => Self::Unavailable(Answer { home, ..cause }),
            Self::Unsupported(cause) => Self::Unsupported(Answer { home, ..cause }),
        }
    }

    pub fn map_refusal<S>(self, convert: impl FnOnce(R) -> S) -> Error<S> {
        match self {
            Self::Refused(refusal) => Error::Refused(refusal.map(convert)),
            Self::Unavailable(cause) => Error::Unavailable(cause),
            Self::Unsupported(cause) => Error::Unsupported(cause),
        }
    }
}

impl<R: RemoteError> Error<R> {
    pub fn message(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.value.message(),
            Self::Unavailable(cause) | Self::Unsupported(cause) => cause.value.clone(),
        }
    }

    /// The gateway's own lasting refusal, as an RM would throw it.
    pub fn exception(class: &str, message: impl Into<String>) -> Self {
        Self::refused(R::from_exception(Exception::new(class, message)))
    }

    /// The same, of the class that an RM uses where it has no other.
    pub fn rejected(message: impl Into<String>) -> Self {
        Self::exception(Exception::YARN, message)
    }
}

impl From<Exception> for Error {
    fn from(refusal: Exception) -> Self {
        Self::refused(refusal)
    }
}

impl From<Malformed> for Error {
    fn from(request: Malformed) -> Self {
        Self::refused(request.into())
    }
}

impl<R> From<Full> for Error<R> {
    fn from(full: Full) -> Self {
        Self::unavailable(full.to_string())
    }
}

impl<R> From<store::Error> for Error<R> {
    fn from(error: store::Error) -> Self {
        Self::unavailable(without_errno(error))
    }
}

/// The members that failed in one call.
#[derive(Default)]
pub(super) struct Failures {
    pub missing: Missing,
    causes: Vec<String>,
}

impl Failures {
    pub fn add(&mut self, member: &MemberName, failure: &Failure) {
        self.missing.push(member.clone(), failure.reason);
        let cause = match failure.reason {
            MissingReason::GatewayMemory => failure.detail.clone(),
            _ => format!("cluster {member} gave no answer ({failure})"),
        };
        if !self.causes.contains(&cause) {
            self.causes.push(cause);
        }
    }

    /// Answers stay in memory until the slowest member has given its own, so that is the one to name.
    pub fn name_slowest(&mut self, members: &[Arc<Member>]) {
        let waiting = members.iter().map(|member| (member.waiting_reads(), member.name()));
        if let Some((reads @ 1.., name)) = waiting.max_by_key(|(reads, _)| *reads) {
            self.causes.push(format!("the most reads, {reads}, are waiting for cluster {name}"));
        }
    }

    pub fn into_error<R>(self) -> Error<R> {
        let lasting = self.missing.only(MissingReason::Unsupported);
        let missing = self.missing.without(MissingReason::GatewayMemory);
        let cause = Answer { value: self.causes.join("; "), home: None, missing };
        if lasting { Error::Unsupported(cause) } else { Error::Unavailable(cause) }
    }
}

/// The answer of the one member that a call was for.
pub fn from_member<T, R>(member: &MemberName, outcome: Outcome<T, R>) -> Result<Answer<T>, Error<R>> {
    match outcome {
        Outcome::Answered(value) => Ok(Answer { home: Some(member.clone()), ..Answer::local(value) }),
        Outcome::NotHere(refusal) | Outcome::Refused(refusal) => Err(Error::refused(refusal).at(member)),
        Outcome::Failed(failure) => {
            let mut failures = Failures::default();
            failures.add(member, &failure);
            Err(failures.into_error())
        }
    }
}

impl Error {
    pub fn cause(self) -> String {
        match self {
            Self::Refused(refusal) => refusal.value.to_string(),
            Self::Unavailable(cause) | Self::Unsupported(cause) => cause.value,
        }
    }
}
