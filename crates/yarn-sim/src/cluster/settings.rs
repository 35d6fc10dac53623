//! What `yarn-site.xml` and `resource-types.xml` say, read once at the start.

use std::collections::BTreeMap;

use hadoop_rpc::security::Protection;
use yarn_api::Resource;

use super::access::Access;
use super::conf::{Conf, Misconfigured};
use super::preemption::Monitor;
use super::size::{MAX_TYPES, Size, Type, Types};

/// The release that this manager imitates.
pub const VERSION: &str = "3.4.2";

#[derive(Clone, Debug)]
pub struct Settings {
    pub cluster_id: Option<String>,
    pub access: Access,
    pub types: Types,
    pub minimum_allocation: Size,
    pub maximum_allocation: Size,
    /// `None` while profiles are switched off.
    pub profiles: Option<BTreeMap<String, Size>>,
    pub labels: bool,
    pub reservations: bool,
    pub max_priority: i32,
    pub max_attempts: u32,
    pub max_completed: usize,
    pub first_epoch: i64,
    /// How long a master may be silent.
    pub master_expiry_ms: i64,
    pub protections: Vec<Protection>,
    pub monitor: Option<Monitor>,
    pub tracker: TrackerSettings,
}

#[derive(Clone, Debug)]
pub struct TrackerSettings {
    pub minimum_version: Option<String>,
    pub heartbeat_ms: i64,
    pub expiry_ms: i64,
    pub drain_seconds: i32,
    pub work_preserving: bool,
    /// Hadoop 3.4 counts a node that only left the include list as shut down, not as decommissioned.
    pub unlisted_is_shutdown: bool,
}

impl Settings {
    pub fn read(conf: Conf, profiles: &BTreeMap<String, Resource>) -> Result<Self, Misconfigured> {
        let types = types(conf)?;
        let minimum_allocation = allocation(conf, &types, "minimum", [1024, 1, 0])?;
        let maximum_allocation = allocation(conf, &types, "maximum", [8192, 4, i64::MAX])?;
        if !Size::new(1, 1).fits_in(minimum_allocation) || !minimum_allocation.fits_in(maximum_allocation) {
            let (minimum, maximum) = (types.show(minimum_allocation), types.show(maximum_allocation));
            let cause = format!("the minimum {minimum} must be above 0, and fit in the maximum {maximum}");
            return Err(Misconfigured(format!("yarn.scheduler.minimum-allocation-*: {cause}")));
        }
        let profiles = profiles.iter().map(|(name, resource)| (name.clone(), types.size(resource)));
        let bounds = [("minimum".to_owned(), minimum_allocation), ("maximum".to_owned(), maximum_allocation)];
        let profiles = profiles.chain(bounds).collect();
        Ok(Self {
            cluster_id: conf.text("yarn.resourcemanager.cluster-id"),
            access: Access::read(conf),
            profiles: conf.flag("yarn.resourcemanager.resource-profiles.enabled", false).then_some(profiles),
            labels: conf.flag("yarn.node-labels.enabled", false),
            reservations: conf.flag("yarn.resourcemanager.reservation-system.enable", false),
            max_priority: conf.number("yarn.cluster.max-application-priority", 0)?,
            max_attempts: conf.number::<u16>("yarn.resourcemanager.am.max-attempts", 2)?.max(1).into(),
            max_completed: conf.number("yarn.resourcemanager.max-completed-applications", 1000)?,
            first_epoch: conf.number::<u16>("yarn.resourcemanager.epoch", 0)?.into(),
            master_expiry_ms: conf.number::<u32>("yarn.am.liveness-monitor.expiry-interval-ms", 600_000)?.into(),
            protections: protections(conf)?,
            monitor: Monitor::read(conf)?,
            tracker: TrackerSettings::read(conf)?,
            types,
            minimum_allocation,
            maximum_allocation,
        })
    }
}

impl TrackerSettings {
    fn read(conf: Conf) -> Result<Self, Misconfigured> {
        let minimum_version = match conf.text("yarn.resourcemanager.nodemanager.minimum.version").as_deref() {
            None | Some("NONE") => None,
            Some("EqualToRM") => Some(VERSION.to_owned()),
            Some(version) => Some(version.to_owned()),
        };
        Ok(Self {
            minimum_version,
            heartbeat_ms: conf.number::<u32>("yarn.resourcemanager.nodemanagers.heartbeat-interval-ms", 1000)?.into(),
            expiry_ms: conf.number::<u32>("yarn.nm.liveness-monitor.expiry-interval-ms", 600_000)?.into(),
            drain_seconds: conf.number("yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs", 3600)?,
            work_preserving: conf.flag("yarn.resourcemanager.work-preserving-recovery.enabled", true),
            unlisted_is_shutdown: conf.flag("heddle.sim.unlisted-nodes-shut-down", false),
        })
    }
}

fn protections(conf: Conf) -> Result<Vec<Protection>, Misconfigured> {
    const KEY: &str = "hadoop.rpc.protection";
    let level = |name: &String| {
        let known = Protection::ALL.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(name));
        known.ok_or_else(|| conf.refuse(KEY, &format!("{name:?} is not authentication, integrity or privacy")))
    };
    match &conf.list(KEY)[..] {
        [] => Ok(vec![Protection::Authentication]),
        names => names.iter().map(level).collect(),
    }
}

fn types(conf: Conf) -> Result<Types, Misconfigured> {
    const KEY: &str = "yarn.resource-types";
    let mut types = vec![
        Type { name: Resource::MEMORY.into(), units: "Mi".into() },
        Type { name: Resource::VCORES.into(), units: String::new() },
    ];
    for name in conf.list(KEY) {
        if name == "memory" || types.iter().any(|known| known.name == name) {
            return Err(conf.refuse(KEY, &format!("{name} is a resource type already")));
        }
        types.push(Type { units: conf.text(&format!("{KEY}.{name}.units")).unwrap_or_default(), name });
    }
    if types.len() > MAX_TYPES {
        return Err(conf.refuse(KEY, &format!("at most {} types can be added", MAX_TYPES - 2)));
    }
    Ok(Types(types))
}

/// The defaults are for memory, for cores and for any other type.
fn allocation(conf: Conf, types: &Types, bound: &str, defaults: [i64; 3]) -> Result<Size, Misconfigured> {
    let mut size = Size::ZERO;
    for (index, kind) in types.0.iter().enumerate() {
        let mut amount = defaults[index.min(2)];
        if let Some(suffix) = ["mb", "vcores"].get(index) {
            amount = conf.number(&format!("yarn.scheduler.{bound}-allocation-{suffix}"), amount)?;
        }
        size.0[index] = conf.number(&format!("yarn.resource-types.{}.{bound}-allocation", kind.name), amount)?;
    }
    Ok(size)
}
