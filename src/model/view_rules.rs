//! Who may view a member's applications, as far as its settings tell.

use serde::{Deserialize, Serialize};
use yarn_api::{Conf, Version};

/// An RM reads these settings only when it starts. Even `-refreshAdminAcls` does not change who may view all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ViewRules {
    /// Its ACLs are off, or everyone is an administrator.
    pub is_open: bool,
    /// Those that it names. Only the RM knows who is in the groups that it names.
    admins: Vec<String>,
    /// A list leaves out what its caller may not view.
    pub filters_by_user: bool,
    /// How many ended applications it keeps.
    pub keeps: usize,
}

impl ViewRules {
    /// The error says why nobody's list can be made from another's.
    pub fn of(conf: &Conf, version: Version) -> Result<Self, String> {
        if conf.is_true("yarn.apps.cache.enable") {
            return Err("it has yarn.apps.cache.enable, so its lists may be old or another caller's".to_owned());
        }
        let checks = conf.get("yarn.acl.enable").ok_or("its /conf does not show yarn.acl.enable")?;
        // A space at the start means that it names only groups.
        let acl = conf.0.get("yarn.admin.acl").map_or("", String::as_str);
        let admins = acl.split(' ').next().unwrap_or_default().split(',').filter(|name| !name.is_empty());
        Ok(Self {
            is_open: checks.eq_ignore_ascii_case("false") || acl.trim() == "*",
            admins: admins.map(str::to_owned).collect(),
            filters_by_user: conf.is_true("yarn.resourcemanager.display.per-user-apps")
                || (version >= Version::V3_0 && conf.is_true("yarn.webapp.filter-entity-list-by-user")),
            keeps: (conf.get("yarn.resourcemanager.max-completed-applications"))
                .and_then(|count| count.parse().ok())
                .unwrap_or(1000),
        })
    }

    /// For a member whose settings are unknown.
    pub fn strictest() -> Self {
        Self { is_open: false, admins: Vec::new(), filters_by_user: true, keeps: 0 }
    }

    pub fn shows_all_to(&self, user: &str) -> bool {
        self.is_open || self.admins.iter().any(|admin| admin == user)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_settings_prove_shows_all() {
        for (checks, admins, shows_all) in [
            ("false", "root", Some(true)),
            ("true", " * ", Some(true)),
            ("true", "root,alice ops", Some(true)),
            ("true", " alice", Some(false)),
            ("true", "root alice", Some(false)),
            ("yes", "", Some(false)),
            ("", "*", None),
        ] {
            let rules = ViewRules::of(
                &Conf::from_iter([("yarn.acl.enable", checks), ("yarn.admin.acl", admins)]),
                Version::V3_4,
            );

            assert_eq!(rules.ok().map(|it| it.shows_all_to("alice")), shows_all, "{checks} {admins:?}");
        }
    }
}
