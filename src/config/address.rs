//! Addresses, as people write them.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::model::Listeners;

/// Knox offers what an RM has below `/ws/v1` at `/gateway/TOPOLOGY` and this path.
const KNOX_API: &str = "/resourcemanager/v1";

/// Where an RM serves HTTP: a scheme, a host, a port and perhaps a proxy's path, with no slash at the end.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct WebAddress(Url);

impl WebAddress {
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn host_and_port(&self) -> String {
        format!("{}:{}", self.host(), self.0.port_or_known_default().unwrap_or_default())
    }

    /// The URL at this address that leads to the RM's own `target`.
    pub fn url(&self, target: &str) -> String {
        let base = self.as_str();
        [base, target.strip_prefix("/ws/v1").filter(|_| base.ends_with(KNOX_API)).unwrap_or(target)].concat()
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }
}

impl FromStr for WebAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let refuse = |cause: &dyn fmt::Display| {
            format!("{text:?} is no ResourceManager address ({cause}): write one such as http://rm1.example.com:8088")
        };
        let has_scheme = text.contains("://");
        let mut url = Url::parse(&if has_scheme { text.to_owned() } else { format!("http://{text}") })
            .map_err(|error| refuse(&error))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "a ResourceManager address holds a user name or password: remove it, since Heddle calls as each client"
                    .into(),
            );
        }
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refuse(&"the scheme is neither http nor https"));
        }
        if !has_scheme && !has_port(text.split('/').next().unwrap_or_default()) {
            url.set_port(Some(Listeners::HTTP_PORT)).map_err(|()| refuse(&"it has no host"))?;
        }
        url.set_path(&base_path(url.path()));
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self(url))
    }
}

impl TryFrom<String> for WebAddress {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for WebAddress {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// People paste the address of a page, or of the API.
fn base_path(path: &str) -> String {
    let path = format!("{}/", path.trim_end_matches('/'));
    if let Some((knox, _)) = path.split_once(&format!("{KNOX_API}/")) {
        return format!("{knox}{KNOX_API}");
    }
    if let ["", "gateway", topology, "resourcemanager", ""] = path.split('/').collect::<Vec<_>>()[..] {
        return format!("/gateway/{topology}{KNOX_API}");
    }
    let page = ["/ws/v1/", "/cluster/", "/ui2/"].iter().filter_map(|page| path.find(page)).min();
    path[..page.unwrap_or(path.len())].trim_end_matches('/').to_owned()
}

fn has_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(_, port)| !port.contains(']'))
}

/// Checks a `host[:port]`, and gives it its port.
pub fn host_and_port(text: &str, default_port: u16) -> Result<String, String> {
    let text = text.trim();
    let address = if has_port(text) { text.to_owned() } else { format!("{text}:{default_port}") };
    match address.rsplit_once(':') {
        Some((host, port)) if url::Host::parse(host).is_ok() && port.parse::<u16>().is_ok() => Ok(address),
        _ => Err(format!("{text:?} is no address: write HOST:PORT, such as rm1.example.com:{default_port}")),
    }
}

/// Reads `IP:PORT`. A port alone, or with `localhost`, is on loopback.
pub fn listen_address(text: &str) -> Result<SocketAddr, String> {
    let text = text.trim();
    let on_loopback =
        text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| format!("{text:?} is no address to listen on: write IP:PORT, such as 0.0.0.0:8088"))
}
