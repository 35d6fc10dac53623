//! Class paths that hold on every member. A JVM skips the entries that its node lacks.

use super::{Site, distinct};

pub const YARN: &str = "yarn.application.classpath";
pub const MAPREDUCE: &str = "mapreduce.application.classpath";
/// An archive of MapReduce that each job brings along, and that its class path then points into.
pub const FRAMEWORK: &str = "mapreduce.application.framework.path";
const MASTER_ENVIRONMENT: [&str; 2] = ["yarn.app.mapreduce.am.env", "yarn.app.mapreduce.am.admin.user.env"];

/// Where a release keeps its jars, by the variable that names its folder.
const MAPREDUCE_JARS: &[(&str, &str)] = &[("HADOOP_MAPRED_HOME", "mapreduce")];
const YARN_JARS: &[(&str, &str)] =
    &[("HADOOP_COMMON_HOME", "common"), ("HADOOP_HDFS_HOME", "hdfs"), ("HADOOP_YARN_HOME", "yarn")];

/// `None` if every member has Hadoop's default, which a client has too.
pub fn of_all(sites: &[Site], key: &str) -> Option<String> {
    let is_own = |site: &Site| site.class_path(key) != default(key);
    sites.iter().any(is_own).then(|| distinct(sites.iter().flat_map(|site| site.class_path(key))).join(","))
}

fn default(key: &str) -> Vec<String> {
    let (first, folders) =
        if key == YARN { (Some("$HADOOP_CONF_DIR".to_owned()), YARN_JARS) } else { (None, MAPREDUCE_JARS) };
    let jars =
        folders.iter().flat_map(|(home, part)| ["", "lib/"].map(|lib| format!("${home}/share/hadoop/{part}/{lib}*")));
    first.into_iter().chain(jars).collect()
}

impl Site {
    /// A variable that the member's own clients set is written out, since other clients do not set it.
    pub(super) fn class_path(&self, key: &str) -> Vec<String> {
        let given: Vec<_> = self.conf.list(key).map(str::to_owned).collect();
        let mut entries = if given.is_empty() { default(key) } else { given };
        let variables =
            MASTER_ENVIRONMENT.iter().flat_map(|key| self.conf.list(key)).filter_map(|it| it.split_once('='));
        for (name, folder) in variables.filter(|(_, value)| value.starts_with(['/', '$'])) {
            for spelling in [format!("${name}/"), format!("${{{name}}}/"), format!("{{{{{name}}}}}/")] {
                for entry in &mut entries {
                    if let Some(rest) = entry.strip_prefix(&spelling) {
                        *entry = format!("{}/{rest}", folder.trim_end_matches('/'));
                    }
                }
            }
        }
        entries
    }
}
