//! One HTTP exchange with one RM, and what its reply means.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, Method, StatusCode};
use reqwest::RequestBuilder;

use super::secured::Secured;
use crate::config::{MemberConfig, WebAddress};
use crate::model::{Absence, Delivery, Failure, Outcome};
use crate::security::tls::{self, Renewing};
use crate::wire::rest::{Format, Reply, Request};
use crate::wire::xml;

/// An RM closes an idle connection after 60 s. Staying well below that, no write runs into it.
const IDLE: Duration = Duration::from_secs(20);
/// Only short documents are asked for as XML, and reading it builds a tree.
const LONGEST_XML: usize = 16 << 20;

/// What a request that changes something adds to a read.
#[derive(Clone, Debug, Default)]
pub struct Write {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
}

/// An active RM's reply, with its body as JSON or plain text.
#[derive(Clone, Debug)]
pub struct Written {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

pub struct Client {
    client: Renewing<reqwest::Client>,
    pub secured: Option<Secured>,
    answer_bytes: usize,
}

/// It keeps no cookies, which would carry one caller's name into another's request, and follows no redirect.
pub fn client_builder(https: bool) -> reqwest::ClientBuilder {
    let builder = reqwest::Client::builder()
        .user_agent(concat!("heddle/", env!("CARGO_PKG_VERSION")))
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never());
    // Loading the system's roots takes time, and fails where there are none.
    if https { builder } else { builder.tls_certs_only([]) }
}

impl Client {
    pub fn new(config: &MemberConfig) -> Result<Self, tls::Error> {
        let (https, patience) =
            (config.resource_managers.iter().any(|rm| rm.web.is_https()), config.limits.connect_timeout);
        let files = if https { config.tls.clone() } else { tls::ClientFiles::default() };
        let client = files.watch(move || client_builder(https).connect_timeout(patience).pool_idle_timeout(IDLE))?;
        Ok(Self { client, secured: Secured::of(config), answer_bytes: config.limits.answer_bytes() })
    }

    pub async fn get(&self, rm: &WebAddress, request: &Request) -> Result<Outcome<Bytes, Reply>, Failure> {
        let read = Write::default();
        let reply = match self.send(rm, request, &read).await {
            // The RM may have closed a kept connection just as it was used.
            Err(Failure { absence: Absence::Unreachable, delivery: Delivery::MaybeSent, .. }) => {
                self.send(rm, request, &read).await
            }
            reply => reply,
        };
        reply.map(Written::into_outcome)
    }

    pub async fn send(&self, rm: &WebAddress, request: &Request, write: &Write) -> Result<Written, Failure> {
        let start = |target: &str| {
            let started = self.start(write.method.clone(), rm, target, request.accept);
            started.headers(write.headers.clone()).body(write.body.clone())
        };
        match &self.secured {
            Some(secured) => Box::pin(secured.send(self, rm, request, start)).await,
            None => self.exchange(start(&request.target())).await,
        }
    }

    pub(super) fn start(&self, method: Method, rm: &WebAddress, target: &str, accept: Format) -> RequestBuilder {
        self.client.current().request(method, format!("{rm}{target}")).header(ACCEPT, accept.media_type())
    }

    pub(super) async fn exchange(&self, request: RequestBuilder) -> Result<Written, Failure> {
        let mut response = request.send().await.map_err(transport_failure)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(transport_failure)? {
            if body.len() + chunk.len() > self.answer_bytes {
                let detail =
                    format!("its answer is longer than {} MiB: raise limits.answer_mb", self.answer_bytes >> 20);
                return Err(Failure::maybe_sent(Absence::Invalid, detail));
            }
            body.extend_from_slice(&chunk);
        }
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        if is_standby(status, media_type, &body) {
            return Err(Failure::unsent(Absence::Standby, "the ResourceManager is standby"));
        }
        let text =
            String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        let from_xml =
            (media_type.contains("/xml") && text.len() <= LONGEST_XML).then(|| xml::to_json(&text).ok()).flatten();
        Ok(Written { status, headers, body: from_xml.map_or(text, |json| json.to_string()).into() })
    }
}

impl Written {
    /// Tells an RM's answer and its refusal from the errors of whatever else may be at that address.
    pub fn into_outcome(self) -> Outcome<Bytes, Reply> {
        let Self { status, body, .. } = self;
        if status.is_success() {
            return Outcome::Answered(body);
        }
        let reply = Reply::new(status, body);
        let exception = reply.exception();
        let absence = match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Absence::Busy,
            // A proxy's "not found" must not pass for the RM's: clients would take a live job for a dead one.
            StatusCode::NOT_FOUND if exception.is_none() => Absence::Invalid,
            _ if status.is_client_error() => return Outcome::Refused(reply),
            // An RM words a view ACL's refusal of an attempt or a container as a server error.
            _ if exception.as_ref().is_some_and(|it| it.message.contains("does not have privilege to see")) => {
                return Outcome::Refused(reply);
            }
            _ => Absence::Error,
        };
        let cause = exception.map(|exception| format!(": {:.300}", exception.to_string())).unwrap_or_default();
        Failure::maybe_sent(absence, format_args!("it answered {status}{cause}")).into()
    }
}

/// A standby redirects. When it has long known no active peer, it says so with 200 and plain text, even to a kill.
fn is_standby(status: StatusCode, media_type: &str, body: &[u8]) -> bool {
    const WORDINGS: [&[u8]; 3] = [b"This is standby RM", b"Can not find any active RM", b"There is no active RM"];
    status == StatusCode::TEMPORARY_REDIRECT
        || (media_type.starts_with("text/plain") && WORDINGS.iter().any(|wording| body.starts_with(wording)))
}

fn transport_failure(error: reqwest::Error) -> Failure {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    Failure {
        absence: if error.is_timeout() { Absence::Timeout } else { Absence::Unreachable },
        delivery: if error.is_connect() || error.is_builder() { Delivery::Unsent } else { Delivery::MaybeSent },
        detail: causes.last().map(ToString::to_string).unwrap_or_default(),
    }
}
