//! Where members keep the logs of jobs that have ended.

use std::collections::HashSet;

use yarn_api::{Conf, Version};

use super::Site;

pub const ENABLED: &str = "yarn.log-aggregation-enable";
const FORMATS: &str = "yarn.log-aggregation.file-formats";
const TFILE: &str = "org.apache.hadoop.yarn.logaggregation.filecontroller.tfile.LogAggregationTFileController";

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LogFolder {
    class: String,
    pub path: String,
    /// The folder below each user's.
    suffix: String,
}

/// `yarn logs` tries each file controller in turn, so each folder of each member gets one.
pub fn settings(sites: &[Site]) -> Conf {
    let (mut conf, mut names, mut seen) = (Conf::default(), Vec::new(), HashSet::new());
    for site in sites {
        for (_, folder) in site.log_folders().into_iter().filter(|(_, folder)| seen.insert(folder.clone())) {
            // A controller's name may have only letters, digits and `_`, and starts with no digit.
            let member = site.name.as_str().replace(['-', '.'], "_");
            let name = format!("logs{}_{member}", names.len() + 1);
            conf.set(format!("yarn.log-aggregation.file-controller.{name}.class"), folder.class);
            conf.set(format!("yarn.log-aggregation.{name}.remote-app-log-dir"), folder.path);
            conf.set(format!("yarn.log-aggregation.{name}.remote-app-log-dir-suffix"), folder.suffix);
            names.push(name);
        }
    }
    if !names.is_empty() {
        conf.set(ENABLED, "true");
        conf.set(FORMATS, names.join(","));
    }
    conf
}

impl Site {
    /// Where and how its nodes write logs, unless they keep them.
    pub fn log_folder(&self) -> Option<String> {
        let (_, LogFolder { class, path, suffix }) = self.log_folders().into_iter().next()?;
        Some(format!("{path}/USER/{suffix} by {}", class.rsplit('.').next()?))
    }

    /// By format. Nodes write the first, and the others may hold older logs.
    pub(super) fn log_folders(&self) -> Vec<(&str, LogFolder)> {
        let (conf, mut formats) = (&self.conf, Vec::from_iter(self.conf.list(FORMATS)));
        if formats.is_empty() {
            formats.push("TFile");
        }
        let folder = |format: &str| {
            let own = |key: &str| conf.get(&format!("yarn.log-aggregation.{format}.{key}"));
            let class = conf.get(&format!("yarn.log-aggregation.file-controller.{format}.class")).unwrap_or(TFILE);
            let path = own("remote-app-log-dir").or(conf.get("yarn.nodemanager.remote-app-log-dir"));
            let suffix = conf.get("yarn.nodemanager.remote-app-log-dir-suffix").unwrap_or("logs");
            let suffix = match own("remote-app-log-dir-suffix") {
                Some(own) => own.to_owned(),
                None if self.version >= Version::V3_3 => format!("{suffix}-{}", format.to_lowercase()),
                None if class == TFILE => suffix.to_owned(),
                None => format!("{suffix}-ifile"),
            };
            LogFolder { class: class.to_owned(), path: self.qualified(path.unwrap_or("/tmp/logs")), suffix }
        };
        formats.into_iter().filter(|_| conf.is_true(ENABLED)).map(|format| (format, folder(format))).collect()
    }
}
