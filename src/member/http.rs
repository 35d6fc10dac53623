//! One HTTP exchange with one RM, and what its reply means.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use arc_swap::ArcSwap;
use bytes::Bytes;
use hadoop_common::{Caller, Delivery, Failure, MissingReason};
use heddle_runtime::admission::memory::MemoryPermit;
use heddle_runtime::work;
use http::{HeaderMap, Method, StatusCode};
use rustls::ClientConfig;
use yarn_api::http::{Head, Incoming, Response};
use yarn_api::rest::{Format, Reply, Request};
use yarn_api::{gzip, http as wire, xml};

use super::connections::Connections;
use super::secured::Secured;
use super::web::{self, WebSettings};
use crate::config::{MemberConfig, WebAddress};
use crate::model::{CSRF_HEADER, Outcome};
use crate::security::tls::{self, Renewing};

/// Only short documents are asked for as XML, and reading it builds a tree.
const LONGEST_XML: usize = 16 << 20;
/// About how much larger an RM's JSON is than its gzip.
const COMPRESSION: usize = 30;
const AGENT: &str = concat!("User-Agent: heddle/", env!("CARGO_PKG_VERSION"), "\r\n");

/// What a request that changes something adds to a read.
#[derive(Clone, Debug, Default)]
pub struct Write {
    pub method: Method,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Write {
    /// The RM judges a client by its own agent and header, so the gateway adds the header for no browser that lacks it.
    fn passes_csrf_filter(&self) -> bool {
        !self.headers.contains_key(http::header::USER_AGENT) || self.headers.contains_key(CSRF_HEADER)
    }
}

/// An active RM's reply, with its body as JSON or plain text.
#[derive(Clone)]
pub struct Written {
    pub status: StatusCode,
    /// It may hold the gateway's own cookie, so it stays in this layer.
    pub(super) head: Head,
    pub body: Bytes,
}

/// It keeps no cookies, which would carry one caller's name into another's request, and follows no redirect.
pub struct Client {
    /// For each RM, with the header lines that all its requests have.
    rms: Vec<(Connections, String)>,
    settings: Vec<ArcSwap<WebSettings>>,
    own_caller: Caller,
    tls: Option<Renewing<ClientConfig>>,
    pub secured: Option<Secured>,
    answer_bytes: usize,
    /// The size of the last answer, by the hash of its route. An RM does not state the length of a long one.
    sizes: [AtomicUsize; 256],
}

impl Client {
    pub fn new(config: &MemberConfig) -> Result<Self, tls::Error> {
        let addresses = || config.resource_managers.iter().map(|rm| &rm.web);
        let encoding = if config.gzip { "Accept-Encoding: gzip\r\n" } else { "" };
        let rm = |address: &WebAddress| {
            let lines = format!("Host: {}\r\n{encoding}", address.authority());
            (Connections::new(address.clone(), config.limits.connect_within()), lines)
        };
        Ok(Self {
            rms: addresses().map(rm).collect(),
            settings: addresses().map(|_| ArcSwap::default()).collect(),
            own_caller: config.probe.caller(),
            tls: addresses().any(WebAddress::is_https).then(|| config.tls.clone().watch()).transpose()?,
            secured: Secured::of(config),
            answer_bytes: config.limits.answer_bytes(),
            sizes: [const { AtomicUsize::new(0) }; 256],
        })
    }

    pub(super) fn settings(&self, rm: usize) -> &ArcSwap<WebSettings> {
        &self.settings[rm]
    }

    pub async fn get(&self, rm: usize, request: &Request) -> Result<Outcome<Bytes, Reply>, Failure> {
        let (read, mut may_repeat) = (Write::default(), true);
        loop {
            match self.send_once(rm, request, &read).await {
                // The RM may have closed a kept connection just as it was used.
                Err(Failure { reason: MissingReason::Unreachable, delivery: Delivery::MaybeSent, .. })
                    if may_repeat =>
                {
                    may_repeat = false;
                }
                reply => return reply.map(Written::into_outcome),
            }
        }
    }

    pub async fn send(&self, rm: usize, request: &Request, write: &Write) -> Result<Written, Failure> {
        let answer = self.send_once(rm, request, write).await?;
        if !(write.passes_csrf_filter() && web::is_csrf_refusal(&answer)) {
            return Ok(answer);
        }
        // The RM has just started, and the probe has yet to read the header's name.
        let name = Box::pin(self.get(rm, &Request::setting(&self.own_caller, web::CSRF_HEADER_KEY))).await;
        let Ok(name @ Some(_)) = name.and_then(web::setting) else { return Ok(answer) };
        let csrf_header = web::csrf_header(name);
        self.settings[rm]
            .rcu(|old| Arc::new(WebSettings { csrf_header: csrf_header.clone(), proxy: old.proxy.clone() }));
        Box::pin(self.send_once(rm, request, write)).await
    }

    async fn send_once(&self, rm: usize, request: &Request, write: &Write) -> Result<Written, Failure> {
        match &self.secured {
            Some(secured) => Box::pin(secured.send(self, rm, request, write)).await,
            None => self.exchange(rm, request, &request.target(), write).await,
        }
    }

    /// Sends `request` to `target`, its path and query in the form that this RM needs.
    pub(super) async fn exchange(
        &self,
        rm: usize,
        request: &Request,
        target: &str,
        write: &Write,
    ) -> Result<Written, Failure> {
        let (connections, lines) = &self.rms[rm];
        let accept = match request.accept {
            Format::Json => "Accept: application/json\r\n",
            Format::Xml => "Accept: application/xml\r\n",
        };
        let agent = if write.headers.contains_key(http::header::USER_AGENT) { "" } else { AGENT };
        let target = connections.address.target(target);
        let bytes = {
            let csrf = &self.settings[rm].load().csrf_header;
            let adds_csrf = write.passes_csrf_filter() && !write.headers.contains_key(csrf);
            let [name, value] = if adds_csrf { [csrf.as_str(), ": heddle\r\n"] } else { [""; 2] };
            wire::request(&write.method, target, &[lines, accept, agent, name, value], &write.headers, &write.body)
        };
        let tls = self.tls.as_ref().filter(|_| connections.address.is_https()).map(|tls| tls.current().clone());

        let route = foldhash::quality::FixedState::default().hash_one((request.path(), &request.query));
        let (size, limit) = (&self.sizes[route as usize % self.sizes.len()], self.answer_bytes);
        let (incoming, mut memory_permit) =
            (Incoming::new(limit, size.load(Ordering::Relaxed)), MemoryPermit::for_answer(&request.caller));
        let response = connections.exchange(&bytes, incoming, &mut memory_permit, tls).await?;
        size.store(response.body.len(), Ordering::Relaxed);

        let is_gzip = response.head.get("content-encoding").is_some_and(|name| name.eq_ignore_ascii_case("gzip"));
        let cost = response.body.len() * if is_gzip { COMPRESSION } else { 1 };
        let unpack = move || {
            decode(if is_gzip { inflate(response, limit, &mut memory_permit)? } else { response }, memory_permit)
        };
        let written = work::sized(cost, unpack).await?;
        if request.route_is_optional && written.is_unknown_route() {
            return Err(Failure::unsent(MissingReason::Unsupported, "its version of Hadoop lacks this route"));
        }
        Ok(written)
    }
}

fn inflate(response: Response, limit: usize, memory_permit: &mut MemoryPermit) -> Result<Response, Failure> {
    let not_gzip = |error| Failure::maybe_sent(MissingReason::Invalid, format_args!("its answer is not gzip: {error}"));
    for most in [gzip::stated_size(&response.body).min(limit), limit] {
        memory_permit.grow_to(most)?;
        if let Some(body) = gzip::inflate(&response.body, most).map_err(not_gzip)? {
            return Ok(Response { body: body.into(), ..response });
        }
    }
    Err(wire::Error::TooLong(limit).into())
}

fn decode(Response { status, head, body, .. }: Response, memory_permit: MemoryPermit) -> Result<Written, Failure> {
    let media_type = head.get("content-type").unwrap_or_default();
    if is_standby(status, media_type, &body) {
        return Err(Failure::unsent(MissingReason::Standby, "the ResourceManager is standby"));
    }
    let body = if str::from_utf8(&body).is_ok() { body } else { String::from_utf8_lossy(&body).into_owned().into() };
    let is_xml = media_type.contains("/xml") && body.len() <= LONGEST_XML;
    let from_xml = is_xml.then(|| xml::to_json(&String::from_utf8_lossy(&body)).ok()).flatten();
    let body = from_xml.map_or(body, |json| json.to_string().into());
    Ok(Written { status, head, body: memory_permit.of(body.len())?.attach(body) })
}

impl Written {
    /// A route that exists words its 404 as an exception.
    fn is_unknown_route(&self) -> bool {
        self.status == StatusCode::NOT_FOUND && Reply::new(self.status, self.body.clone()).exception().is_none()
    }

    /// Tells an RM's answer and its refusal from the errors of whatever else may be at that address.
    pub fn into_outcome(self) -> Outcome<Bytes, Reply> {
        let Self { status, body, .. } = self;
        if status.is_success() {
            return Outcome::Answered(body);
        }
        let reply = Reply::new(status, body);
        let exception = reply.exception();
        let reason = match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => MissingReason::Busy,
            // A proxy's "not found" must not pass for the RM's: clients would take a live job for a dead one.
            StatusCode::NOT_FOUND if exception.is_none() => MissingReason::Invalid,
            _ if status.is_client_error() => return Outcome::Refused(reply),
            // An RM words a view ACL's refusal of an attempt or a container as a server error.
            _ if exception.as_ref().is_some_and(|it| it.message.contains("does not have privilege to see")) => {
                return Outcome::Refused(reply);
            }
            _ => MissingReason::Error,
        };
        let cause = exception.map(|exception| format!(": {:.300}", exception.to_string())).unwrap_or_default();
        Failure::maybe_sent(reason, format_args!("it answered {status}{cause}")).into()
    }
}

/// A standby redirects. When it has long known no active peer, it says so with 200 and plain text, even to a kill.
fn is_standby(status: StatusCode, media_type: &str, body: &[u8]) -> bool {
    const WORDINGS: [&[u8]; 3] = [b"This is standby RM", b"Can not find any active RM", b"There is no active RM"];
    status == StatusCode::TEMPORARY_REDIRECT
        || (media_type.starts_with("text/plain") && WORDINGS.iter().any(|wording| body.starts_with(wording)))
}
