//! Who may act for whom, and from where: the meaning of `hadoop.proxyuser.NAME.{hosts,users,groups}`.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use hadoop_common::Exception;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::Deserialize;

const ANY: &str = "*";
const LOOKUP_TIME: Duration = Duration::from_secs(2);

/// The rule of each proxy, by its short name.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ProxyUsers(BTreeMap<String, Rule>);

/// The proxy must call from one of the hosts, for one of the users or a member of one of the groups.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    /// Addresses, networks, names or `*`.
    #[schemars(with = "Vec<String>")]
    hosts: Vec<Host>,
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
enum Host {
    Any,
    Network(IpNet),
    Name(String),
}

impl TryFrom<String> for Host {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_name = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        match network(&text) {
            Some(network) => Ok(Self::Network(network)),
            None if text == ANY => Ok(Self::Any),
            None if is_name => Ok(Self::Name(text)),
            None => Err(format!("{text:?} is not an address, a network such as 10.0.0.0/8, a host's name or \"*\"")),
        }
    }
}

impl Host {
    async fn holds(&self, peer: IpAddr) -> bool {
        match self {
            Self::Any => true,
            Self::Network(network) => network.contains(&peer),
            // The name is resolved, not the peer: whoever owns an address decides what its reverse lookup says.
            Self::Name(name) => match tokio::time::timeout(LOOKUP_TIME, tokio::net::lookup_host((&**name, 0))).await {
                Ok(Ok(mut addresses)) => addresses.any(|address| address.ip() == peer),
                _ => false,
            },
        }
    }
}

impl ProxyUsers {
    /// `proxy` and `user` are short names, and `groups` are the user's. A refusal is in Hadoop's words.
    pub async fn authorize(&self, proxy: &str, user: &str, groups: &[String], peer: IpAddr) -> Result<(), Exception> {
        let refusal = |message| Exception::new(Exception::AUTHORIZATION, message);
        let covers = |rule: &&Rule| {
            rule.users.iter().any(|name| name == ANY || name == user)
                || rule.groups.iter().any(|name| name == ANY || groups.contains(name))
        };
        let Some(rule) = self.0.get(proxy).filter(covers) else {
            return Err(refusal(format!("User: {proxy} is not allowed to impersonate {user}")));
        };
        let peer = peer.to_canonical();
        for host in &rule.hosts {
            if host.holds(peer).await {
                return Ok(());
            }
        }
        Err(refusal(format!("Unauthorized connection for super-user: {proxy} from IP {peer}")))
    }
}

/// A network, or a lone address.
pub fn network(text: &str) -> Option<IpNet> {
    text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_proxy_needs_both_a_listed_host_and_a_listed_user_or_group() {
        let rules = r#"
            hue = { hosts = ["10.1.0.0/16", "localhost"], users = ["alice"], groups = ["etl"] }
            knox = { hosts = ["*"], groups = ["*"] }
            idle = { hosts = ["*"] }"#;
        let rules: ProxyUsers = toml::from_str(rules).unwrap();
        for (proxy, user, group, peer, refusal) in [
            ("hue", "alice", "staff", "10.1.2.3", None),
            ("hue", "bob", "etl", "::ffff:10.1.2.3", None),
            ("hue", "alice", "staff", "127.0.0.1", None),
            ("knox", "bob", "staff", "10.9.9.9", None),
            ("hue", "alice", "staff", "10.2.0.1", Some("Unauthorized connection for super-user: hue from IP 10.2.0.1")),
            ("hue", "bob", "staff", "10.1.2.3", Some("User: hue is not allowed to impersonate bob")),
            ("idle", "bob", "staff", "10.1.2.3", Some("User: idle is not allowed to impersonate bob")),
            ("bob", "alice", "staff", "10.1.2.3", Some("User: bob is not allowed to impersonate alice")),
        ] {
            let verdict = rules.authorize(proxy, user, &[group.to_owned()], peer.parse().unwrap()).await;
            assert_eq!(verdict.err().map(|exception| exception.message).as_deref(), refusal);
        }
    }

    #[test]
    fn a_host_that_can_never_match_is_an_error() {
        let error = toml::from_str::<ProxyUsers>(r#"hue = { hosts = ["a, b"] }"#).unwrap_err();
        assert!(error.message().contains("is not an address"), "{error}");
    }
}
