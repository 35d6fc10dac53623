//! What a reverse proxy changes about a request: whom it comes from, and where that client sent it.

use std::net::{IpAddr, SocketAddr};

use axum::extract::ConnectInfo;
use http::header::HOST;
use http::uri::{Authority, PathAndQuery};
use http::{Extensions, HeaderMap, Request};

use super::header_text;
use crate::config::Proxies;

const FORWARDING_HEADERS: [&str; 4] = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];
/// A proxy for an RM's pages, such as Knox, may pass on only the paths below `/cluster`. So the API is there too.
const API_BELOW_PAGES: &str = "/cluster/api/";

/// Among the extensions of a request from a listed proxy.
#[derive(Clone, Default)]
pub struct Forwarded {
    scheme: Option<&'static str>,
    pub host: Option<Authority>,
    /// What the client put before the gateway's own path.
    prefix: String,
}

/// It comes before a route is matched.
pub fn resolve<B>(request: &mut Request<B>, mut peer: SocketAddr, proxies: &Proxies) {
    if proxies.forwards(peer.ip()) {
        peer = client(request.headers(), peer, proxies);
        let forwarded = Forwarded::read(request.headers());
        request.extensions_mut().insert(forwarded);
    }
    request.extensions_mut().insert(ConnectInfo(peer));
    let target = request.uri().path_and_query().map_or("", PathAndQuery::as_str);
    if let Some(uri) = target.strip_prefix(API_BELOW_PAGES).and_then(|rest| format!("/{rest}").parse().ok()) {
        *request.uri_mut() = uri;
    }
}

/// Whether any proxy, listed or not, says that it has passed the request on.
pub fn is_proxied(headers: &HeaderMap) -> bool {
    FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name))
}

/// One of the gateway's own paths, as the client must spell it.
pub fn public_path(extensions: &Extensions, path: &str) -> String {
    [extensions.get().map_or("", |it: &Forwarded| &it.prefix), path].concat()
}

/// The same as a whole URL, if the client named a host.
pub fn public_url(headers: &HeaderMap, extensions: &Extensions, is_https: bool, path: &str) -> String {
    let (forwarded, path) = (extensions.get::<Forwarded>(), public_path(extensions, path));
    let scheme = forwarded.and_then(|it| it.scheme).unwrap_or(if is_https { "https" } else { "http" });
    match forwarded.and_then(|it| it.host.as_ref()).map_or(header_text(headers, HOST), Authority::as_str) {
        "" => path,
        host => format!("{scheme}://{host}{path}"),
    }
}

/// Each proxy appends its own peer. What stands before the last that is no listed proxy is that client's own claim.
fn client(headers: &HeaderMap, mut peer: SocketAddr, proxies: &Proxies) -> SocketAddr {
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    for hop in lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')) {
        let hop = str::from_utf8(hop).unwrap_or_default().trim();
        let Ok(address) = hop.parse().or_else(|_| hop.parse().map(|ip: IpAddr| SocketAddr::new(ip, 0))) else { break };
        peer = address;
        if !proxies.forwards(peer.ip()) {
            break;
        }
    }
    peer
}

impl Forwarded {
    fn read(headers: &HeaderMap) -> Self {
        let first = |name: &str| Some(headers.get(name)?.to_str().ok()?.split(',').next()?.trim());
        let is_path = |text: &&str| {
            text.starts_with('/')
                && !text.starts_with("//")
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~%".contains(c))
        };
        Self {
            scheme: ["http", "https"].into_iter().find(|scheme| first("x-forwarded-proto") == Some(scheme)),
            host: first("x-forwarded-host").filter(|host| !host.contains('@')).and_then(|host| host.parse().ok()),
            prefix: first("x-forwarded-prefix").filter(is_path).unwrap_or_default().trim_end_matches('/').to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_cannot_name_itself() {
        let proxies = Proxies { forwarded_for: vec!["10.0.0.0/24".parse().unwrap()], ..Proxies::default() };
        for (peer, lines, client) in [
            ("10.0.0.1", &["1.1.1.1, 2.2.2.2"][..], "2.2.2.2"),
            ("10.0.0.1", &["1.1.1.1", "2.2.2.2:5,10.0.0.2"], "2.2.2.2"),
            ("10.0.0.1", &["1.1.1.1, unknown"], "10.0.0.1"),
            ("10.0.0.1", &["\u{e9}, fd00::1"], "fd00::1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("10.0.1.1", &["1.1.1.1"], "10.0.1.1"),
        ] {
            let headers =
                lines.iter().fold(Request::builder(), |it, line| it.header("x-forwarded-for", line.as_bytes()));
            let mut request = headers.body(()).unwrap();

            resolve(&mut request, SocketAddr::new(peer.parse().unwrap(), 1), &proxies);

            let ConnectInfo::<SocketAddr>(found) = request.extensions().get().unwrap();
            assert_eq!(found.ip().to_string(), client, "{lines:?}");
        }
    }
}
