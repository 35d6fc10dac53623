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
/// Ends the name of the variable that says whose value of a setting counts.
const SOURCE: &str = "_SOURCE";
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

/// Turns each setting that depends on the home into its variable.
pub fn leave_to_home(sites: &[Site], conf: &mut Conf) {
    for (key, default) in HISTORY.into_iter().filter_map(|key| Some((key, shown(sites, key)?))) {
        conf.set(key, unless_set(&variable_of(key), default));
    }
    let lacking = lacking_default(sites);
    for key in own_keys(sites).into_iter().filter(|key| !lacking.contains(key) && !HISTORY.contains(key)) {
        // These may have any text, which the default of a variable may not. So a variable picks one of two settings.
        let (variable, usual) = (variable_of(key), conf.get(key).or(shown(sites, key)).unwrap_or_default().to_owned());
        conf.set(
            format!("heddle.usual.{key}"),
            if usual.is_empty() { unless_set("HEDDLE_NOTHING", "") } else { usual },
        );
        conf.set(format!("heddle.own.{key}"), format!("${{env.{variable}}}"));
        conf.set(key, format!("${{heddle.{}.{key}}}", unless_set(&format!("{variable}{SOURCE}"), "usual")));
    }
}

/// The numbers and truths that no member shows a value of. Hadoop has no way to leave them unset for the others, and
/// cannot read an empty one.
pub fn lacking_default(sites: &[Site]) -> Vec<&str> {
    let is_text = |value: &String| value.trim().parse::<f64>().is_err() && value.trim().parse::<bool>().is_err();
    let may_be_empty = |key| sites.iter().filter_map(|site| site.masters.settings.get(key)).all(is_text);
    own_keys(sites).into_iter().filter(|key| shown(sites, key).is_none() && !may_be_empty(*key)).collect()
}

fn own_keys(sites: &[Site]) -> Vec<&str> {
    super::distinct(sites.iter().flat_map(|site| site.masters.settings.keys()).map(String::as_str))
}

/// One member's own value for its masters is no default for the others.
fn shown<'s>(sites: &'s [Site], key: &str) -> Option<&'s str> {
    sites.iter().find_map(|site| site.conf.get(key).filter(|value| !Conf::is_secret(key, value)))
}

impl Site {
    /// What the master of a job of this `kind` gets.
    pub fn master_environment(&self, kind: &str) -> Vec<(String, String)> {
        let history = HISTORY.into_iter().filter(|_| kind == MAPREDUCE && self.history_server().is_some());
        let history = history.filter_map(|key| {
            let value = self.conf.get(key)?;
            Some((key, if key == HISTORY_FOLDER { self.qualified(value) } else { value.to_owned() }))
        });
        let own = self.masters.settings.iter().flat_map(|(key, value)| {
            [(variable_of(key), value.clone()), (variable_of(key) + SOURCE, "own".to_owned())]
        });
        let settings = history.map(|(key, value)| (variable_of(key), value)).chain(own);
        BTreeMap::from_iter(settings.chain(self.masters.environment.clone())).into_iter().collect()
    }
}
