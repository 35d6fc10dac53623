//! One config for clients that holds on every member. Only the settings that are named here leave a member.

use yarn_api::Conf;

use super::file_systems::{DEFAULT_FS, MOUNT_TABLES, NAMESERVICES, nameservices};
use super::{Site, class_path, distinct, logs, masters};

const PROTECTION: &str = "hadoop.rpc.protection";
pub const RM_PRINCIPAL: &str = "yarn.resourcemanager.principal";
const TIMELINE: &str = "yarn.timeline-service.";

/// A client can have only one of each, so it gets the first member's.
const FROM_FIRST: [&str; 10] = [
    DEFAULT_FS,
    "dfs.replication",
    "dfs.http.policy",
    "dfs.client.use.datanode.hostname",
    "dfs.namenode.kerberos.principal",
    "hadoop.security.auth_to_local",
    "hadoop.security.token.service.use_ip",
    "mapreduce.shuffle.port",
    "yarn.app.mapreduce.am.staging-dir",
    class_path::FRAMEWORK,
];
/// Lists from which a client and a server agree on one.
const FROM_ALL: [&str; 2] = [PROTECTION, "dfs.data.transfer.protection"];
const TIMELINE_KEYS: [&str; 6] =
    ["enabled", "version", "address", "webapp.address", "webapp.https.address", "principal"];

/// Of a gateway with Kerberos.
pub struct Principals<'a> {
    pub rpc: &'a str,
    /// Those that it accepts, if its config names them.
    pub protections: Vec<String>,
}

/// All but the gateway's addresses.
pub fn client_settings(sites: &[Site], kerberos: Option<Principals>) -> Conf {
    let mut conf = logs::settings(sites);
    conf.set("mapreduce.framework.name", "yarn");
    // The first of several counts.
    for site in sites.iter().rev() {
        let given = FROM_FIRST.into_iter().filter_map(|key| Some((key, site.conf.get(key)?)));
        for (key, value) in given.chain(site.conf.starting_with(MOUNT_TABLES)) {
            conf.set(key, if key == class_path::FRAMEWORK { site.qualified(value) } else { value.to_owned() });
        }
    }
    for key in FROM_ALL {
        let own =
            kerberos.iter().filter(|_| key == PROTECTION).flat_map(|it| it.protections.iter().map(String::as_str));
        conf.set(key, distinct(sites.iter().flat_map(|site| site.conf.list(key)).chain(own)).join(","));
    }
    for key in [class_path::YARN, class_path::MAPREDUCE] {
        conf.set(key, class_path::of_all(sites, key).unwrap_or_default());
    }
    let nameservices = nameservices(sites);
    conf.set(NAMESERVICES, Vec::from_iter(nameservices.iter().map(|(name, _)| *name)).join(","));
    for (key, value) in nameservices.iter().flat_map(|(name, site)| site.nameservice_settings(name)) {
        conf.set(key, value);
    }
    if let [Some(_)] = distinct(sites.iter().map(Site::timeline_server))[..] {
        for key in TIMELINE_KEYS.map(|key| format!("{TIMELINE}{key}")) {
            conf.set(&key, sites[0].conf.get(&key).unwrap_or_default());
        }
    }
    if let Some(Principals { rpc, .. }) = kerberos {
        add_kerberos(sites, rpc, &mut conf);
    }
    // The other names are known, and only a nameservice's could make one look like a secret's.
    conf.0.retain(|key, value| {
        !value.is_empty() && !Conf::is_secret(if key.starts_with(MOUNT_TABLES) { key } else { "" }, value)
    });
    masters::leave_to_home(sites, &mut conf);
    conf
}

fn add_kerberos(sites: &[Site], principal: &str, conf: &mut Conf) {
    conf.set("hadoop.security.authentication", "kerberos");
    // The first is the renewer of a job's file-system tokens, so it must stay the RMs'. A pattern admits the gateway.
    let (service, realm) = (principal.split(['/', '@']).next(), principal.rsplit_once('@').map(|(_, realm)| realm));
    let pattern = format!("{}/*@{}", service.unwrap_or_default(), realm.unwrap_or("*"));
    for key in [RM_PRINCIPAL, "mapreduce.jobhistory.principal"] {
        conf.set(key, sites.iter().find_map(|site| site.conf.get(key)).unwrap_or(principal));
        conf.set(format!("{key}.pattern"), &pattern);
    }
    // A job's logs and history go to its home's HDFS, and its client must get the tokens before the home is known.
    let is_secured = |site: &&Site| site.conf.get("hadoop.security.authentication") == Some("kerberos");
    let homes = sites.iter().filter(is_secured).filter_map(Site::default_fs).filter(|url| !url.starts_with("file:"));
    let homes = distinct(homes).join(",");
    for key in ["mapreduce.job.hdfs-servers", "tez.job.fs-servers", "spark.kerberos.access.hadoopFileSystems"] {
        conf.set(key, &homes);
    }
}

/// The file of a config folder in which a setting belongs.
pub fn file_of(key: &str) -> &'static str {
    match key.split('.').next() {
        Some("mapreduce") => "mapred-site.xml",
        Some("yarn") if key.starts_with("yarn.app.mapreduce.") => "mapred-site.xml",
        Some("yarn") => "yarn-site.xml",
        Some("dfs") => "hdfs-site.xml",
        Some("spark") => "spark-defaults.conf",
        _ => "core-site.xml",
    }
}

impl Site {
    pub(super) fn timeline_server(&self) -> Option<&str> {
        self.conf.get(&format!("{TIMELINE}webapp.address")).filter(|_| self.conf.is_true(&format!("{TIMELINE}enabled")))
    }
}
