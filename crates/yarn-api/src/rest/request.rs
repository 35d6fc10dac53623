use hadoop_common::{Caller, Exception};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{Format, Query, Reply};
use crate::ApplicationId;

/// The path that every route of the REST API starts with.
pub const API: &str = "/ws/v1/cluster";

/// A real one has 200 KB, and more with thousands of queues.
const LONGEST_CONF: usize = 8 << 20;
const SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':');

/// What to ask of an RM, and for whom. Equal requests may share a fetch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub caller: Caller,
    path: String,
    pub query: Query,
    pub accept: Format,
    /// A read that a write waits for may use the room that is kept for writes.
    pub serves_write: bool,
    /// The RM may lack the route, and then answers with its web server's own 404.
    pub route_is_optional: bool,
    /// The most bytes that its answer may have.
    pub longest_answer: usize,
    /// It is never made as anyone else.
    pub is_personal: bool,
    keeps_tracking_urls: bool,
}

impl Request {
    /// A request for the route whose decoded path segments follow [`API`].
    pub fn api<S: AsRef<str>>(caller: &Caller, segments: &[S]) -> Self {
        Self {
            caller: caller.clone(),
            path: api_path(segments),
            query: Query::default(),
            accept: Format::Json,
            serves_write: false,
            route_is_optional: false,
            longest_answer: usize::MAX,
            is_personal: false,
            keeps_tracking_urls: false,
        }
    }

    /// A request for the RM's own settings. Hadoop 2.7 goes by the parameter, and later releases by `Accept`.
    pub fn conf(caller: &Caller) -> Self {
        let request = Self { path: "/conf".to_owned(), longest_answer: LONGEST_CONF, ..Self::api(caller, &["conf"]) };
        request.with_parameter("format", "json")
    }

    /// The same for one setting.
    pub fn setting(caller: &Caller, name: &str) -> Self {
        Self::conf(caller).without_parameter("format").with_parameter("name", name)
    }

    pub fn jmx(caller: &Caller) -> Self {
        Self { path: "/jmx".to_owned(), ..Self::api(caller, &["jmx"]) }
    }

    pub fn with_query(self, query: Query) -> Self {
        Self { query, ..self }
    }

    pub fn with_parameter(mut self, name: &str, value: &str) -> Self {
        self.query.set(name, value);
        self
    }

    pub fn without_parameter(mut self, name: &str) -> Self {
        self.query.remove(name);
        self
    }

    pub fn serving_write(self) -> Self {
        Self { serves_write: true, ..self }
    }

    pub fn keeping_tracking_urls(self) -> Self {
        Self { keeps_tracking_urls: true, ..self }
    }

    /// Whether its answer may hold reports whose tracking URLs are to name the gateway.
    pub fn wants_gateway_urls(&self) -> bool {
        !self.keeps_tracking_urls && self.path.strip_prefix(API).is_some_and(|route| route.starts_with("/apps"))
    }

    /// Its route, if an RM gives the same answer there to every caller whom it answers at all.
    pub fn route_alike_for_all(&self) -> Option<&'static str> {
        let route = self.path.strip_prefix(API).unwrap_or(&self.path);
        ["/metrics", "/nodes", "/scheduler", "/jmx"].into_iter().find(|alike| *alike == route && !self.is_personal)
    }

    pub fn made_as(&self, caller: &Caller) -> Self {
        Self { caller: caller.clone(), ..self.clone() }
    }

    pub fn for_optional_route(self) -> Self {
        Self { route_is_optional: true, ..self }
    }

    /// The same caller and parameters, for another route.
    pub fn at(&self, segments: &[&str]) -> Self {
        Self { path: api_path(segments), caller: self.caller.clone(), query: self.query.clone(), ..*self }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// The encoded path and query, for a plain RM.
    pub fn target(&self) -> String {
        self.join(self.query.upstream(&self.caller))
    }

    /// The same for a secured RM, to which the gateway has logged in as itself.
    pub fn target_as(&self, do_as: Option<&str>) -> String {
        self.join(self.query.with_identity(None, do_as))
    }

    fn join(&self, query: String) -> String {
        if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) }
    }
}

fn api_path(segments: &[impl AsRef<str>]) -> String {
    let mut path = API.to_owned();
    for segment in segments.iter().map(AsRef::as_ref) {
        path.push('/');
        // A URL would resolve these, however they are encoded, and so reach another route.
        let segment = if matches!(segment, "." | "..") { "..." } else { segment };
        path.extend(utf8_percent_encode(segment, SEGMENT));
    }
    path
}

/// Reads the id in a path, or refuses it in an RM's words.
pub fn application_id(text: &str) -> Result<ApplicationId, Reply> {
    let cause = || match text.starts_with("application_") {
        true => format!("Invalid ApplicationId: {text}"),
        false => format!(
            "Invalid ApplicationId prefix: {text}. The valid ApplicationId should start with prefix application"
        ),
    };
    text.parse().map_err(|_| Reply::bad_request(format!("{}: {}", Exception::ILLEGAL_ARGUMENT, cause())))
}
