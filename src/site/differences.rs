//! The differences between members that matter to jobs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::Conf;

use super::client::RM_PRINCIPAL;
use super::file_systems::{NAMESERVICES, nameservices};
use super::{Part, Site, class_path, distinct, masters};
use crate::model::MemberName;

pub const SHUFFLE_SERVICES: &str = "yarn.nodemanager.aux-services";
pub const SHUFFLE_SUBJECT: &str = "shuffle services";
const NONE: &str = "none";
const CLIENT_CONFIG: &str = "Give clients the folder that `heddle client-config --out` writes.";

#[derive(Debug, Serialize, JsonSchema)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// By member, what could not be compared, and why.
    pub unknown: BTreeMap<MemberName, String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub subject: String,
    /// Of the members that tell.
    pub values: BTreeMap<MemberName, String>,
    pub breaks: &'static str,
    pub remedy: &'static str,
    /// Whether a generated client config is all that it takes.
    pub cured_by_client_config: bool,
    /// Whether it can keep a job that spans members from using one of them.
    pub stops_containers: bool,
}

struct Subject {
    name: &'static str,
    part: Part,
    value: fn(&Site) -> String,
    breaks: &'static str,
    /// `None` where a generated client config is the remedy.
    remedy: Option<&'static str>,
}

const SUBJECTS: &[Subject] = &[
    Subject {
        name: "default file system",
        part: Part::Core,
        value: |site| or_none(site.default_fs()),
        breaks: "A path that names no file system means other files in a master that reads its node's config.",
        remedy: None,
    },
    Subject {
        name: "HDFS nameservices",
        part: Part::Hdfs,
        value: |site| sorted(site.conf.list(NAMESERVICES)),
        breaks: "A job cannot start on a member that lacks the nameservice of its files, so it is not sent there.",
        remedy: Some("Add the other members' nameservices to the hdfs-site.xml of each node and ResourceManager."),
    },
    Subject {
        name: "MapReduce class path",
        part: Part::MapReduce,
        value: |site| site.class_path(class_path::MAPREDUCE).join(","),
        breaks: "With another member's config, MapReduce fails with ClassNotFoundException.",
        remedy: None,
    },
    Subject {
        name: "MapReduce framework archive",
        part: Part::MapReduce,
        value: |site| or_none(site.conf.get(class_path::FRAMEWORK).map(|path| site.qualified(path)).as_deref()),
        breaks: "Every MapReduce job needs the first member's archive, and can run only where that can be read.",
        remedy: Some("Name one archive that all members can read in mapreduce.application.framework.path."),
    },
    Subject {
        name: "YARN class path",
        part: Part::Yarn,
        value: |site| site.class_path(class_path::YARN).join(","),
        breaks: "With another member's config, a master that uses its node's Hadoop fails with ClassNotFoundException.",
        remedy: None,
    },
    Subject {
        name: "log aggregation",
        part: Part::Yarn,
        value: |site| if site.log_folders().is_empty() { "off" } else { "on" }.to_owned(),
        breaks: "Where it is off, `yarn logs` finds nothing once a job has ended.",
        remedy: Some("Set yarn.log-aggregation-enable to true on every member."),
    },
    Subject {
        name: "log folders and formats",
        part: Part::Yarn,
        value: |site| sorted(site.log_folders().iter().map(|(format, folder)| format!("{} as {format}", folder.path))),
        breaks: "With another member's config, `yarn logs` finds nothing once a job has ended.",
        remedy: None,
    },
    Subject {
        name: "JobHistory server",
        part: Part::MapReduce,
        value: |site| or_none(site.history_server()),
        breaks: "With another member's config, a MapReduce job's status, counters and history link are lost when it \
                 ends, which can fail its client.",
        remedy: None,
    },
    Subject {
        name: "timeline server",
        part: Part::Yarn,
        value: |site| or_none(site.timeline_server()),
        breaks: "A client knows only one, so a generated config names none, and Tez records no history there.",
        remedy: Some("Point every member at one timeline server."),
    },
    Subject {
        name: SHUFFLE_SUBJECT,
        part: Part::Yarn,
        value: |site| sorted(site.conf.list(SHUFFLE_SERVICES)),
        breaks: "A job's tasks fail to start on a member that lacks the shuffle service that it needs.",
        remedy: Some("Run the same yarn.nodemanager.aux-services on every member, or route those jobs by their type."),
    },
    Subject {
        name: "ResourceManager's Kerberos name",
        part: Part::Yarn,
        value: |site| or_none(site.conf.get(RM_PRINCIPAL).and_then(|principal| principal.split(['/', '@']).next())),
        breaks: "A client names one renewer in its HDFS tokens, and a ResourceManager with another name refuses the job.",
        remedy: Some("Map all to one short name in the hadoop.security.auth_to_local of clients and NameNodes."),
    },
    Subject {
        name: "web proxy",
        part: Part::Yarn,
        value: |site| {
            if site.conf.get("yarn.web-proxy.address").is_some() { "separate" } else { "in the RM" }.to_owned()
        },
        breaks: "With another member's config, a master redirects its pages to a proxy that does not know the job.",
        remedy: None,
    },
];

pub fn compare(sites: &[Site]) -> Comparison {
    let mut differences = Vec::new();
    for Subject { name, part, value, breaks, remedy } in SUBJECTS {
        let values = sites.iter().filter(|site| site.shows(*part)).map(|site| (site, value(site)));
        let found = difference((*name).to_owned(), values, breaks, *remedy);
        differences.extend(found.map(|it| Difference { stops_containers: *name == SHUFFLE_SUBJECT, ..it }));
    }
    for (name, _) in nameservices(sites) {
        let values = sites.iter().map(|site| (site, sorted(site.name_nodes(name)))).filter(|(_, it)| it != NONE);
        let breaks = "One name stands for different NameNodes, so a job may look for its files on the wrong HDFS.";
        let remedy = "Give each HDFS a nameservice of its own, or route each member's jobs to it alone.";
        let found = difference(format!("nameservice {name}"), values, breaks, Some(remedy));
        differences.extend(found.map(|it| Difference { stops_containers: true, ..it }));
    }
    for key in masters::lacking_default(sites) {
        let own = |site: &Site| if site.masters.settings.contains_key(key) { "a value" } else { NONE }.to_owned();
        differences.push(Difference {
            subject: format!("{key} in masters.settings"),
            values: sites.iter().map(|site| (site.name.clone(), own(site))).collect(),
            breaks: "No member shows a value for everyone else, so a generated config leaves it out, and it has no effect.",
            remedy: "Give the usual value in the conf of any cluster in the gateway's config.",
            cured_by_client_config: false,
            stops_containers: false,
        });
    }
    Comparison { differences, unknown: sites.iter().filter_map(|it| Some((it.name.clone(), unknown(it)?))).collect() }
}

fn difference<'s>(
    subject: String,
    values: impl Iterator<Item = (&'s Site, String)>,
    breaks: &'static str,
    remedy: Option<&'static str>,
) -> Option<Difference> {
    let mut values: BTreeMap<_, _> = values.map(|(site, value)| (site.name.clone(), value)).collect();
    let differs = distinct(values.values()).len() > 1;
    values.values_mut().filter(|value| Conf::is_secret("", value)).for_each(|value| *value = "(holds a secret)".into());
    let cured_by_client_config = remedy.is_none();
    differs.then(|| Difference {
        subject,
        values,
        breaks,
        remedy: remedy.unwrap_or(CLIENT_CONFIG),
        cured_by_client_config,
        stops_containers: false,
    })
}

fn unknown(site: &Site) -> Option<String> {
    let subjects = Vec::from_iter(SUBJECTS.iter().filter(|it| !site.shows(it.part)).map(|it| it.name)).join(", ");
    let cause = match &site.unread {
        Some(cause) => format!("Its /conf cannot be read ({cause})"),
        None if subjects.is_empty() => return None,
        None => "Its ResourceManager does not load all of Hadoop's config files".to_owned(),
    };
    let subjects = if subjects.is_empty() { "all but what the gateway's config says" } else { &subjects };
    Some(format!(
        "{cause}, so these are unknown: {subjects}. State what clients need as conf under [clusters.{}].",
        site.name
    ))
}

fn or_none(value: Option<&str>) -> String {
    value.unwrap_or(NONE).to_owned()
}

fn sorted(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    items.sort();
    or_none(Some(&*items.join(", ")).filter(|text| !text.is_empty()))
}
