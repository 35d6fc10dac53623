use std::sync::Arc;

use hadoop_common::{Exception, Failure, MissingReason};
use heddle_runtime::admission::memory::Full;
use http::{Response, StatusCode};
use yarn_api::ApplicationId;
use yarn_api::rest::{Body, Format, Reply};

use crate::member::Member;
use crate::model::{HOME_HEADER, MISSING_HEADER, MemberName, Missing, Outcome};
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
pub enum Error<R> {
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

    /// The gateway's own lasting refusal, as an RM's client service would throw it.
    pub fn exception(class: &str, message: impl Into<String>) -> Self
    where
        R: RemoteError,
    {
        Self::refused(R::from_exception(Exception::new(class, message)))
    }

    pub fn map_refusal<S>(self, convert: impl FnOnce(R) -> S) -> Error<S> {
        match self {
            Self::Refused(refusal) => Error::Refused(refusal.map(convert)),
            Self::Unavailable(cause) => Error::Unavailable(cause),
            Self::Unsupported(cause) => Error::Unsupported(cause),
        }
    }
}

impl From<Reply> for Error<Reply> {
    fn from(refusal: Reply) -> Self {
        Self::refused(refusal)
    }
}

impl<R> From<Full> for Error<R> {
    fn from(full: Full) -> Self {
        Self::unavailable(full.to_string())
    }
}

impl<R> From<store::Error> for Error<R> {
    fn from(error: store::Error) -> Self {
        Self::unavailable(error.to_string())
    }
}

/// The refusals that the gateway itself must word, as an RM would in each protocol.
pub trait RemoteError: Clone {
    fn application_not_found(id: ApplicationId) -> Self;

    fn from_exception(exception: Exception) -> Self;

    /// For a refusal that came while `id` was looked for over REST.
    fn from_reply(reply: Reply, id: ApplicationId) -> Self;

    fn message(&self) -> String;

    /// It is about who asks, and not about what. An RM gives such a refusal before it acts on a request.
    fn denies_caller(&self) -> bool;

    /// It blames the RM, and not the request.
    fn is_server_error(&self) -> bool;
}

impl RemoteError for Reply {
    fn application_not_found(id: ApplicationId) -> Self {
        Self::not_found(format!("java.lang.Exception: app with id: {id} not found"))
    }

    fn from_exception(exception: Exception) -> Self {
        Self::bad_request(exception.message)
    }

    fn from_reply(reply: Reply, _: ApplicationId) -> Self {
        reply
    }

    fn message(&self) -> String {
        self.exception().map_or_else(|| String::from_utf8_lossy(&self.body.to_bytes()).into_owned(), |it| it.message)
    }

    fn denies_caller(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }

    fn is_server_error(&self) -> bool {
        self.status.is_server_error()
    }
}

impl RemoteError for Exception {
    fn application_not_found(id: ApplicationId) -> Self {
        Self::new(Self::APPLICATION_NOT_FOUND, format!("Application with id '{id}' doesn't exist in RM."))
    }

    fn from_exception(exception: Exception) -> Self {
        exception
    }

    fn from_reply(reply: Reply, id: ApplicationId) -> Self {
        match reply.status {
            StatusCode::NOT_FOUND => Self::application_not_found(id),
            _ => Self::new(Self::YARN, reply.message()),
        }
    }

    fn message(&self) -> String {
        self.message.clone()
    }

    fn denies_caller(&self) -> bool {
        [Self::AUTHORIZATION, Self::ACCESS_DENIED].contains(&self.class.as_str())
    }

    /// An RM words its refusals in Hadoop's own classes.
    fn is_server_error(&self) -> bool {
        self.class.starts_with("java.") && self.class != Self::ILLEGAL_ARGUMENT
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
pub(super) fn from_member<T, R>(member: &MemberName, outcome: Outcome<T, R>) -> Result<Answer<T>, Error<R>> {
    let home = Some(member.clone());
    match outcome {
        Outcome::Answered(value) => Ok(Answer { home, ..Answer::local(value) }),
        Outcome::NotHere(refusal) | Outcome::Refused(refusal) => {
            Err(Error::Refused(Answer { home, ..Answer::local(refusal) }))
        }
        Outcome::Failed(failure) => {
            let mut failures = Failures::default();
            failures.add(member, &failure);
            Err(failures.into_error())
        }
    }
}

impl From<Error<Reply>> for Answer<Reply> {
    fn from(error: Error<Reply>) -> Self {
        match error {
            Error::Refused(refusal) => refusal,
            Error::Unavailable(cause) => {
                tracing::debug!(cause = cause.value, "gave a retriable error");
                cause.map(Reply::unavailable)
            }
            Error::Unsupported(cause) => cause.map(Reply::not_found),
        }
    }
}

impl Answer<Reply> {
    pub fn into_response(self, format: Format) -> Response<Body> {
        let mut response = self.value.into_response(format);
        let missing = (!self.missing.is_empty()).then(|| self.missing.to_string());
        let home = self.home.as_ref().map(MemberName::as_str);
        for (name, text) in [(HOME_HEADER, home), (MISSING_HEADER, missing.as_deref())] {
            if let Some(value) = text.and_then(|text| text.parse().ok()) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}
