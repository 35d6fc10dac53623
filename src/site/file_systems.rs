//! Which file systems a member's nodes can read.

use std::collections::BTreeSet;

use super::{Part, Site, distinct};
use crate::model::FileAccess;

pub const DEFAULT_FS: &str = "fs.defaultFS";
pub const NAMESERVICES: &str = "dfs.nameservices";
pub const MOUNT_TABLES: &str = "fs.viewfs.mounttable.";
/// Each is followed by a nameservice, and perhaps by the id of one of its NameNodes.
const NAMESERVICE_KEYS: [&str; 5] = [
    "dfs.ha.namenodes.",
    RPC_ADDRESS,
    "dfs.namenode.http-address.",
    "dfs.namenode.https-address.",
    "dfs.client.failover.proxy.provider.",
];
const RPC_ADDRESS: &str = "dfs.namenode.rpc-address.";

/// How routes and records spell a file system. A node's own disk is none.
pub fn file_system_name(scheme: &str, host: &str, port: Option<u16>) -> Option<String> {
    let (scheme, port) = (scheme.to_ascii_lowercase(), port.map(|port| format!(":{port}")).unwrap_or_default());
    (scheme != "file" && !host.is_empty()).then(|| format!("{scheme}://{host}{port}"))
}

/// MapReduce adds the default port to a nameservice, and Hadoop ignores it there.
pub fn without_unused_ports(sites: &[Site], file_systems: &[String]) -> Vec<String> {
    let plain = |file_system: &'_ String| {
        let name = file_system.rsplit_once(':').map(|(name, _)| name);
        name.filter(|name| sites.iter().any(|site| site.defines(name))).unwrap_or(file_system).to_owned()
    };
    distinct(file_systems.iter().map(plain))
}

/// A host can be dialled from anywhere, for all that the settings tell. A name that stands for a nameservice or a
/// mount table means something only where it is defined.
pub fn file_access(sites: &[Site], site: &Site, file_systems: &[String]) -> FileAccess {
    let is_a_name = |file_system: &&String| sites.iter().any(|other| other.defines(file_system));
    match file_systems.iter().filter(is_a_name).find(|it| !site.defines(it) && site.default_fs() != Some(it)) {
        None => FileAccess::All,
        Some(lacking) if site.shows(if lacking.starts_with("viewfs:") { Part::Core } else { Part::Hdfs }) => {
            FileAccess::Lacks(lacking.clone())
        }
        Some(_) => FileAccess::Unknown,
    }
}

/// Each nameservice, with the member whose definition clients get: its own member's, or else the first.
pub fn nameservices(sites: &[Site]) -> Vec<(&str, &Site)> {
    let names = distinct(sites.iter().flat_map(|site| site.conf.list(NAMESERVICES)));
    let definer = |name| {
        let knowing = || sites.iter().filter(move |site| site.conf.list(NAMESERVICES).any(|it| it == name));
        let own = knowing().find(|site| site.default_fs().and_then(|it| it.strip_prefix("hdfs://")) == Some(name));
        Some((name, own.or(knowing().next())?))
    };
    names.into_iter().filter_map(definer).collect()
}

impl Site {
    pub(super) fn default_fs(&self) -> Option<&str> {
        self.conf.get(DEFAULT_FS).map(|url| if url.starts_with("file:") { url } else { url.trim_end_matches('/') })
    }

    /// A path as it reads from anywhere.
    pub(super) fn qualified(&self, path: &str) -> String {
        match self.default_fs().filter(|_| path.starts_with('/')) {
            Some(url) if url.starts_with("file:") => format!("file://{path}"),
            Some(url) => format!("{url}{path}"),
            None => path.to_owned(),
        }
    }

    fn defines(&self, file_system: &str) -> bool {
        match file_system.split_once("://") {
            Some(("hdfs" | "webhdfs" | "swebhdfs", name)) => self.conf.list(NAMESERVICES).any(|it| it == name),
            Some(("viewfs", name)) => self.conf.starting_with(&format!("{MOUNT_TABLES}{name}.")).next().is_some(),
            _ => false,
        }
    }

    /// What a client needs to reach `nameservice`.
    pub(super) fn nameservice_settings(&self, nameservice: &str) -> Vec<(&str, &str)> {
        NAMESERVICE_KEYS.iter().flat_map(|prefix| self.of_nameservice(prefix, nameservice)).collect()
    }

    pub(super) fn name_nodes(&self, nameservice: &str) -> BTreeSet<&str> {
        self.of_nameservice(RPC_ADDRESS, nameservice).into_iter().map(|(_, address)| address).collect()
    }

    fn of_nameservice(&self, prefix: &str, nameservice: &str) -> Vec<(&str, &str)> {
        let own = format!("{prefix}{nameservice}");
        self.conf
            .starting_with(&own)
            .filter(|(key, _)| matches!(key[own.len()..].chars().next(), None | Some('.')))
            .collect()
    }
}
