//! Who may view a member's applications, as far as its settings tell.

use serde::{Deserialize, Serialize};
use yarn_api::{Acl, Conf, Version};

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
        conf.get("yarn.acl.enable").ok_or("its /conf does not show yarn.acl.enable")?;
        let admins = Acl::of_admins(conf);
        Ok(Self {
            is_open: admins.is_open(),
            admins: admins.users().to_vec(),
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
            ("true", "root *", Some(true)),
            ("true", "root,*", Some(false)),
            ("true", "root ops,*", Some(false)),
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
