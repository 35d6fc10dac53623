//! An RM's errors, over REST and RPC. This is the only place where Hadoop's wordings are recognised.

use hadoop_common::Exception;
use http::StatusCode;

use crate::ApplicationId;
use crate::queue::AmbiguousQueue;
use crate::rest::Reply;

// The classes that an RM's web server turns into a status of their own.
pub const BAD_REQUEST: &str = "org.apache.hadoop.yarn.webapp.BadRequestException";
pub const FORBIDDEN: &str = "org.apache.hadoop.yarn.webapp.ForbiddenException";
pub const NOT_FOUND: &str = "org.apache.hadoop.yarn.webapp.NotFoundException";
pub const CONFLICT: &str = "java.lang.IllegalStateException";

/// What an RM tells only by the words of its answer.
#[derive(Clone, Copy, Debug)]
pub enum Wording {
    /// To the loser, when two submits of one id arrive at the same moment.
    DuplicateSubmit,
    UnknownQueue,
    UnknownReservation,
    NoReservationPlan,
    SignalToAbsent,
    /// A JobHistory server's "not found".
    UnknownJob,
    /// A view ACL's refusal of an attempt or a container. It comes as a server error.
    MayNotView,
    MayNotActFor,
    /// Hadoop 3.5 fails to write a few documents as JSON.
    NoJsonWriter,
    NoCsrfHeader,
    /// A standby that has long known no active peer says so with 200, even to a kill.
    Standby,
    BadTicket,
}

impl Wording {
    /// The words by which `text` says this, if it does.
    pub fn find(self, text: &[u8]) -> Option<&'static str> {
        let phrases: &[&str] = match self {
            Self::DuplicateSubmit => &["is already present"],
            Self::UnknownQueue => &["Unknown queue", "Ambiguous queue"],
            Self::UnknownReservation => &["is unknown", "does not exist in the plan", "Reservation is not enabled"],
            Self::NoReservationPlan => &["is not managed by reservation system", "Reservation is not enabled"],
            Self::SignalToAbsent => &["Trying to signal an absent"],
            Self::UnknownJob => &["Unknown Job"],
            Self::MayNotView => &["does not have privilege to see"],
            Self::MayNotActFor => &["AuthorizationException"],
            Self::NoJsonWriter => &["MessageBodyWriter not found"],
            Self::NoCsrfHeader => &["CSRF"],
            Self::Standby => &["This is standby RM", "Can not find any active RM", "There is no active RM"],
            Self::BadTicket => {
                &["Clock skew too great", "Checksum failed", "Cannot find key", "version of key", "No rules applied"]
            }
        };
        let is_found = |phrase: &&str| match self {
            // A submit that a standby got may go elsewhere, so no quoted text of a client's may pass for this.
            Self::Standby => text.starts_with(phrase.as_bytes()),
            _ => memchr::memmem::find(text, phrase.as_bytes()).is_some(),
        };
        phrases.iter().copied().find(is_found)
    }

    pub fn is_in(self, text: impl AsRef<[u8]>) -> bool {
        self.find(text.as_ref()).is_some()
    }
}

/// A refusal in one protocol: a [`Reply`] over REST, and an [`Exception`] over RPC.
pub trait RemoteError: Clone + Send + Sync + 'static {
    fn application_not_found(id: ApplicationId) -> Self;

    fn from_exception(exception: Exception) -> Self;

    /// For a refusal that came while `id` was looked for over REST.
    fn from_reply(reply: Reply, id: ApplicationId) -> Self;

    fn message(&self) -> String;

    fn is_not_found(&self) -> bool;

    /// It is about who asks, and not about what. An RM gives such a refusal before it acts on a request.
    fn denies_caller(&self) -> bool;

    /// It blames the RM, and not the request.
    fn is_server_error(&self) -> bool;

    fn says(&self, wording: Wording) -> bool {
        wording.is_in(self.message())
    }

    fn ambiguous_queue(error: AmbiguousQueue) -> Self {
        Self::from_exception(Exception::new(Exception::YARN, error.to_string()))
    }
}

impl RemoteError for Reply {
    fn application_not_found(id: ApplicationId) -> Self {
        Self::not_found(format!("java.lang.Exception: app with id: {id} not found"))
    }

    fn from_exception(exception: Exception) -> Self {
        match exception.class.as_str() {
            FORBIDDEN => Self::error(StatusCode::FORBIDDEN, &exception),
            NOT_FOUND => Self::error(StatusCode::NOT_FOUND, &exception),
            CONFLICT => Self::error(StatusCode::CONFLICT, &exception),
            _ => Self::bad_request(exception.message),
        }
    }

    fn from_reply(reply: Reply, _: ApplicationId) -> Self {
        reply
    }

    fn message(&self) -> String {
        self.exception().map_or_else(|| String::from_utf8_lossy(&self.body.to_bytes()).into_owned(), |it| it.message)
    }

    fn is_not_found(&self) -> bool {
        self.status == StatusCode::NOT_FOUND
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
        if reply.is_not_found() { Self::application_not_found(id) } else { Self::new(Self::YARN, reply.message()) }
    }

    fn message(&self) -> String {
        self.message.clone()
    }

    fn is_not_found(&self) -> bool {
        self.class == Self::APPLICATION_NOT_FOUND
    }

    fn denies_caller(&self) -> bool {
        [Self::AUTHORIZATION, Self::ACCESS_DENIED].contains(&self.class.as_str())
    }

    /// An RM words its refusals in Hadoop's own classes.
    fn is_server_error(&self) -> bool {
        self.class.starts_with("java.") && self.class != Self::ILLEGAL_ARGUMENT
    }
}
