//! Settings that depend on a job's home, which its client cannot know.
//!
//! The client's config gives each as a variable with a default. A master has that config, and Hadoop fills the variable
//! in from the master's environment, which the gateway sets as it sends the job.

use std::collections::BTreeMap;

use yarn_api::Conf;

use super::Site;

/// The type of a MapReduce job.
pub const MAPREDUCE: &str = "MAPREDUCE";
pub const HISTORY_ADDRESS: &str = "mapreduce.jobhistory.address";
pub const HISTORY_WEB_ADDRESS: &str = "mapreduce.jobhistory.webapp.address";
const HISTORY_FOLDER: &str = "mapreduce.jobhistory.intermediate-done-dir";
/// With these, a master leaves its history for its home's server, and links to that.
const HISTORY: [&str; 5] = [
    HISTORY_ADDRESS,
    HISTORY_WEB_ADDRESS,
    HISTORY_FOLDER,
    "mapreduce.jobhistory.webapp.https.address",
    "mapreduce.jobhistory.http.policy",
];

/// For the application masters that a member gets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OwnMasters {
    pub environment: BTreeMap<String, String>,
    pub settings: BTreeMap<String, String>,
}

/// The value of a setting that is `default` wherever `variable` is unset.
pub fn unless_set(variable: &str, default: &str) -> String {
    // Hadoop would not find the end of a variable whose default has one of these.
    format!("${{env.{variable}:-{}}}", if default.contains(['$', '}', ' ']) { "" } else { default })
}

pub fn variable_of(key: &str) -> String {
    format!("HEDDLE_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase())
}

/// Turns each setting that depends on the home into its variable. The gateway's config may hold secrets, so no default
/// comes from there.
pub fn leave_to_home(sites: &[Site], conf: &mut Conf) {
    let shown = |key| sites.iter().find_map(|site| site.conf.get(key).filter(|value| !Conf::is_secret(key, value)));
    let own = sites.iter().flat_map(|site| site.masters.settings.keys()).map(String::as_str);
    for key in super::distinct(HISTORY.into_iter().filter(|key| shown(key).is_some()).chain(own)) {
        let value = unless_set(&variable_of(key), conf.get(key).or(shown(key)).unwrap_or_default());
        conf.set(key, value);
    }
}

impl Site {
    /// What the master of a job of this `kind` gets.
    pub fn master_environment(&self, kind: &str) -> Vec<(String, String)> {
        let history = HISTORY.into_iter().filter(|_| kind == MAPREDUCE && self.history_server().is_some());
        let history = history.filter_map(|key| {
            let value = self.conf.get(key)?;
            Some((key, if key == HISTORY_FOLDER { self.qualified(value) } else { value.to_owned() }))
        });
        let own = self.masters.settings.iter().map(|(key, value)| (key.as_str(), value.clone()));
        let settings = history.chain(own).map(|(key, value)| (variable_of(key), value));
        BTreeMap::from_iter(settings.chain(self.masters.environment.clone())).into_iter().collect()
    }
}
