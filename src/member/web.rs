//! The settings of an RM's web server that decide how it is called, as its `/conf` gives them.

use bytes::Bytes;
use hadoop_common::{Failure, MissingReason};
use http::{HeaderName, StatusCode};
use yarn_api::error::Wording;
use yarn_api::json::Json;
use yarn_api::rest::Reply;

use super::Member;
use super::http::RmResponse;
use crate::config::WebAddress;
use crate::model::{CSRF_HEADER, Outcome};

pub const CSRF_HEADER_KEY: &str = "yarn.resourcemanager.webapp.rest-csrf.custom-header";

#[derive(Clone)]
pub struct WebSettings {
    /// What its filter against cross-site requests wants, if that is on.
    pub csrf_header: HeaderName,
    /// Where the pages of its jobs are served. `None` if `/conf` does not tell.
    pub proxy: Option<String>,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self { csrf_header: CSRF_HEADER, proxy: None }
    }
}

impl Member {
    pub fn csrf_headers(&self) -> impl Iterator<Item = HeaderName> {
        (0..self.config().resource_managers.len()).map(|rm| self.transport.http.settings(rm).load().csrf_header.clone())
    }

    /// The address that serves `/proxy` for the active RM, if its `/conf` tells.
    pub fn web_proxy(&self) -> Option<String> {
        let rm = self.transport.probe_state.borrow().best(&[])?;
        self.transport.http.settings(rm).load().proxy.clone()
    }
}

/// The value in an answer of `/conf?name=`. It is `None` if it is unset, or if the RM keeps its settings to itself. An
/// error is worth another try.
pub fn setting(answer: Outcome<Bytes, Reply>) -> Result<Option<String>, Failure> {
    match answer {
        Outcome::Answered(document) => {
            let text = String::from_utf8_lossy(&document);
            let value = Json::parse(&text).map(|json| json.get("property").get("value").text().trim().to_owned());
            Ok(value.ok().filter(|value| !value.is_empty()))
        }
        Outcome::Failed(failure) if failure.reason != MissingReason::Invalid => Err(failure),
        _ => Ok(None),
    }
}

/// `name` is the value of [`CSRF_HEADER_KEY`].
pub fn csrf_header(name: Option<String>) -> HeaderName {
    name.and_then(|name| name.parse().ok()).unwrap_or(CSRF_HEADER)
}

/// The filter answers before the RM sees the request.
pub fn is_csrf_refusal(answer: &RmResponse) -> bool {
    answer.status == StatusCode::BAD_REQUEST
        && !answer.body.starts_with(b"{")
        && Wording::NoCsrfHeader.is_in(&answer.body)
}

/// The URL of a separate proxy, from the values of `yarn.web-proxy.address` and `yarn.http.policy`.
pub fn separate_proxy(rm: &WebAddress, address: &str, policy: Option<&str>) -> Option<String> {
    let scheme = if policy.is_some_and(|policy| policy.eq_ignore_ascii_case("HTTPS_ONLY")) { "https" } else { "http" };
    let address = address.strip_prefix("0.0.0.0:").map_or(address.to_owned(), |port| format!("{}:{port}", rm.host()));
    let url = if address.contains("://") { address } else { format!("{scheme}://{address}") };
    Some(url.parse::<WebAddress>().ok()?.to_string())
}
