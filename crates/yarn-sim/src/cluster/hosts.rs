//! The include and exclude lists.

use std::collections::BTreeSet;
use std::net::IpAddr;

pub type Hosts = BTreeSet<String>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostLists {
    pub include: Hosts,
    pub exclude: Hosts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostListStatus {
    Allowed,
    Excluded,
    /// Not excluded, but missing from the include list.
    Unlisted,
}

impl HostLists {
    /// Hosts are split at white space, and a word that starts with `#` begins a comment.
    pub fn parse(text: &str) -> Hosts {
        let words = |line| str::split_whitespace(line).take_while(|word| !word.starts_with('#'));
        text.split(['\n', '\r']).flat_map(words).map(str::to_owned).collect()
    }

    pub fn list_status(&self, host: &str, address: Option<IpAddr>) -> HostListStatus {
        let has = |list: &Hosts| {
            list.contains(host) || address.is_some_and(|ip| list.contains(&ip.to_canonical().to_string()))
        };
        if has(&self.exclude) {
            HostListStatus::Excluded
        } else if self.include.is_empty() || has(&self.include) {
            HostListStatus::Allowed
        } else {
            HostListStatus::Unlisted
        }
    }
}
