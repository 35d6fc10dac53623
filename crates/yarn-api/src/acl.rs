use std::fmt;

use crate::Conf;

/// Hadoop's `users groups`: two comma-separated lists with a space between them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acl {
    users: Vec<String>,
    groups: Vec<String>,
}

impl Acl {
    pub fn parse(text: &str) -> Self {
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        // Only a whole list is a wildcard: `alice,*` lets in alice alone.
        let names = |list: &str| {
            let names = list.split(',').map(str::trim);
            names.filter(|name| !name.is_empty() && (*name != "*" || list.trim() == "*")).map(str::to_owned).collect()
        };
        Self::new(names(users), names(groups))
    }

    /// Who administers an RM with these settings. That is everyone if its ACLs are off, and nobody if they are unknown.
    pub fn of_admins(conf: &Conf) -> Self {
        let is_off = conf.get("yarn.acl.enable").is_some_and(|checks| checks.eq_ignore_ascii_case("false"));
        // Not trimmed, since a space at the start means that it names only groups.
        Self::parse(if is_off { "*" } else { conf.0.get("yarn.admin.acl").map_or("", String::as_str) })
    }

    pub fn new(users: Vec<String>, groups: Vec<String>) -> Self {
        Self { users, groups }
    }

    pub fn users(&self) -> &[String] {
        &self.users
    }

    pub fn is_open(&self) -> bool {
        self.users.iter().chain(&self.groups).any(|name| name == "*")
    }

    pub fn allows(&self, user: &str, groups: &[String]) -> bool {
        self.is_open() || self.users.iter().any(|name| name == user) || groups.iter().any(|g| self.groups.contains(g))
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_open() { f.write_str("*") } else { write!(f, "{} {}", self.users.join(","), self.groups.join(",")) }
    }
}
