//! What a simulated cluster is to be like, and the files that say so.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::env;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heddle_runtime::read_file;
use yarn_api::properties::Properties;
use yarn_api::{Resource, text, xml};

use super::Error;
use super::cluster::conf::{Conf, items};
use super::cluster::hosts::{HostLists, Hosts};
use super::cluster::labels::Sharing;
use super::cluster::{Blueprint, Workload};
use crate::capacity::{self, PREFIX, description};

const BUILT_IN: &str = "built-in";
const FILES: [&str; 4] = ["core-site.xml", "yarn-site.xml", "resource-types.xml", "capacity-scheduler.xml"];

/// Where these differ from Hadoop's defaults, they switch a feature on or keep more.
const DEFAULTS: [(&str, &str); 6] = [
    ("yarn.acl.enable", "true"),
    ("yarn.node-labels.enabled", "true"),
    ("yarn.resourcemanager.reservation-system.enable", "true"),
    ("yarn.resourcemanager.resource-profiles.enabled", "true"),
    ("yarn.resourcemanager.max-completed-applications", "100000"),
    ("yarn.scheduler.configuration.store.class", "memory"),
];

/// The scheduler's settings when nothing names any queues.
const DEFAULT_QUEUES: [(&str, &str); 5] = [
    ("root.queues", "default"),
    ("root.default.capacity", "100"),
    ("resource-calculator", "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"),
    ("maximum-applications", "1000000"),
    ("maximum-am-resource-percent", "0.5"),
];

#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub http: SocketAddr,
    pub rpc: SocketAddr,
    pub scheduler: SocketAddr,
    pub tracker: SocketAddr,
    pub control: SocketAddr,
}

impl Default for Addresses {
    /// Ports on loopback that the system assigns.
    fn default() -> Self {
        let any = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
        Self { http: any, rpc: any, scheduler: any, tracker: any, control: any }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub addresses: Addresses,
    /// A folder of Hadoop's configuration files.
    pub conf: Option<PathBuf>,
    /// A `capacity-scheduler.xml`, in place of the folder's.
    pub queues: Option<PathBuf>,
    /// Properties that override the files.
    pub settings: Vec<(String, String)>,
    pub nodes: Option<String>,
    pub partitions: Option<String>,
    /// Resource profiles, beside those of the folder's `resource-profiles.json`.
    pub profiles: BTreeMap<String, Resource>,
    pub run_time: Option<Duration>,
    pub workload: Workload,
}

fn in_file(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("{}: {cause}", path.display()))
}

/// Whether a key says where a real cluster's managers are. Served at `/conf`, it would send clients there.
fn locates_a_manager(key: &str) -> bool {
    let locates = |rest: &str| rest.starts_with("ha.") || rest.starts_with("hostname") || rest.contains("address");
    key.strip_prefix("yarn.resourcemanager.").is_some_and(locates)
}

impl Spec {
    pub(super) fn blueprint(&self) -> Result<Blueprint, Error> {
        let properties = self.properties()?;
        let (nodes, labels) = self.described(&properties)?;
        Ok(Blueprint {
            profiles: self.profiles(&properties)?,
            hosts: self.hosts(&properties, &HostLists::default())?,
            properties,
            nodes,
            labels,
            run_ms: self.run_time.map(|time| time.as_millis().try_into().unwrap_or(i64::MAX)),
            workload: self.workload.clone(),
        })
    }

    /// Reads the files as they are now.
    pub(super) fn properties(&self) -> Result<Properties, Error> {
        let mut layered = Properties::default();
        for (key, value) in DEFAULTS {
            layered.set(key, value, BUILT_IN);
        }
        for file in self.files()? {
            layered.add_file(&file, &read_file)?;
        }
        for (key, value) in &self.settings {
            layered.set(key, value, "--set");
        }
        let mut properties = Properties::default();
        for property in layered.expanded(&|name| env::var(name).ok())? {
            if !locates_a_manager(&property.name) {
                properties.insert(property);
            }
        }
        if self.queues.is_none() && properties.get(&format!("{PREFIX}root.queues")).is_none() {
            self.add_default_queues(&mut properties)?;
        }
        let Addresses { http, rpc, scheduler, tracker, .. } = self.addresses;
        for (key, address) in [
            ("webapp.address", http),
            ("address", rpc),
            ("admin.address", rpc),
            ("scheduler.address", scheduler),
            ("resource-tracker.address", tracker),
        ] {
            properties.set(&format!("yarn.resourcemanager.{key}"), &address.to_string(), BUILT_IN);
        }
        Ok(properties)
    }

    fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let Some(folder) = &self.conf else { return Ok(self.queues.iter().cloned().collect()) };
        let names = &FILES[..FILES.len() - usize::from(self.queues.is_some())];
        let present: Vec<_> = names.iter().map(|name| folder.join(name)).filter(|file| file.exists()).collect();
        if present.is_empty() {
            return Err(in_file(folder, format!("this is no folder with any of {}", names.join(", "))));
        }
        Ok(present.into_iter().chain(self.queues.clone()).collect())
    }

    /// One queue, which has all of every partition.
    fn add_default_queues(&self, properties: &mut Properties) -> Result<(), Error> {
        let (nodes, labels) = self.described(properties)?;
        let labels = nodes.iter().map(|node| &node.partition).chain(labels.iter().map(|(name, _)| name));
        let shares = labels.filter(|label| !label.is_empty()).flat_map(|label| {
            ["root", "root.default"].map(|queue| (format!("{queue}.accessible-node-labels.{label}.capacity"), "100"))
        });
        for (key, value) in DEFAULT_QUEUES.map(|(key, value)| (key.to_owned(), value)).into_iter().chain(shares) {
            let key = format!("{PREFIX}{key}");
            if properties.get(&key).is_none() {
                properties.set(&key, value, BUILT_IN);
            }
        }
        Ok(())
    }

    /// A partition that has a size and no nodes gets one node of that size.
    fn described(&self, properties: &Properties) -> Result<Described, Error> {
        let types = capacity::resource_types(&properties.iter().cloned().collect::<Vec<_>>());
        let mut nodes = self.nodes.as_ref().map(|line| nodes(line, &types)).transpose()?.unwrap_or_default();
        let partitions = self.partitions.as_ref().map(|line| description::partitions(line, &types)).transpose();
        let mut labels = Vec::new();
        for description::Partition { name, size, exclusive } in partitions.map_err(invalid)?.unwrap_or_default() {
            labels.extend((!name.is_empty()).then(|| (name.clone(), Sharing::new(exclusive))));
            if size.memory_mb() > 0 && !nodes.iter().any(|node| node.partition == name) {
                let host = format!("{}-pool", if name.is_empty() { "default" } else { &name });
                nodes.push(description::Node { host, partition: name, size });
            }
        }
        Ok((nodes, labels))
    }

    fn profiles(&self, properties: &Properties) -> Result<BTreeMap<String, Resource>, Error> {
        let named = Conf(properties).text("yarn.resourcemanager.resource-profiles.source-file");
        let file = self.resolve(named.as_deref().unwrap_or("resource-profiles.json"));
        let mut profiles = BTreeMap::new();
        if named.is_some() || self.conf.is_some() && file.exists() {
            let bytes = read_file(&file).map_err(|cause| in_file(&file, cause))?;
            let text = text::decode(&bytes).map_err(|cause| in_file(&file, cause))?;
            profiles = serde_json::from_str(&text).map_err(|cause| in_file(&file, cause))?;
        }
        profiles.extend(self.profiles.clone());
        Ok(profiles)
    }

    /// A path that is no longer set keeps its list from `before`. An unreadable file switches both lists off, as in
    /// Hadoop; but one that is not text is an error, since ignoring it would let every excluded host back in.
    pub(super) fn hosts(&self, properties: &Properties, before: &HostLists) -> Result<HostLists, Error> {
        let mut lists = before.clone();
        for (kind, list) in [("include", &mut lists.include), ("exclude", &mut lists.exclude)] {
            let Some(path) = Conf(properties).text(&format!("yarn.resourcemanager.nodes.{kind}-path")) else {
                continue;
            };
            let file = self.resolve(&path);
            match read_file(&file) {
                Ok(bytes) => *list = host_file(&file, &bytes)?,
                Err(cause) => {
                    tracing::warn!("cannot read {}, so every host is allowed: {cause}", file.display());
                    return Ok(HostLists::default());
                }
            }
        }
        Ok(lists)
    }

    fn resolve(&self, path: &str) -> PathBuf {
        self.conf.clone().unwrap_or_default().join(path)
    }
}

type Described = (Vec<description::Node>, Vec<(String, Sharing)>);

fn invalid(cause: impl ToString) -> Error {
    Error::Invalid(cause.to_string())
}

pub(super) fn nodes(line: &str, types: &[String]) -> Result<Vec<description::Node>, Error> {
    let described = description::nodes(line, types).map_err(invalid)?;
    if let Some(word) = described.ignored.first() {
        tracing::warn!("{word:?} means nothing in a description of nodes, and is ignored");
    }
    Ok(described.nodes)
}

/// Plain text, or `<hosts><host><name>…` if the name ends in `.xml`.
fn host_file(file: &Path, bytes: &[u8]) -> Result<Hosts, Error> {
    if file.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("xml")) {
        return Ok(HostLists::parse(&text::decode(bytes).map_err(|cause| in_file(file, cause))?));
    }
    let text = text::decode_xml(bytes).map_err(|cause| in_file(file, cause))?;
    let document = xml::to_json(&text).map_err(|cause| in_file(file, cause))?;
    let hosts = document.get("hosts").list("host").flat_map(|host| items(host.get("name").text()));
    Ok(hosts.map(str::to_owned).collect())
}
