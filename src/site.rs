//! What follows from the members' Hadoop settings: how they differ, which files each can read, and one config for
//! clients that holds on all. Pure: no I/O and no clock.

mod addresses;
mod class_path;
mod client;
mod differences;
mod file_systems;
mod lending;
mod logs;
mod masters;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use addresses::{MasterRoutes, address_settings, home_variables};
pub use client::{Principals, client_settings, file_of};
pub use differences::{Comparison, compare};
pub use file_systems::{file_access, file_system_name, without_unused_ports};
pub use lending::obstacle_to_containers;
pub use masters::{MAPREDUCE, OwnMasters};
use yarn_api::{Conf, Version};

use crate::model::MemberName;

/// What is known of one member's settings.
#[derive(Clone, Debug)]
pub struct Site {
    pub name: MemberName,
    /// Its `/conf`, with what the gateway's config says in its place.
    pub conf: Arc<Conf>,
    /// Why its `/conf` was not read.
    pub unread: Option<String>,
    pub version: Version,
    pub masters: Arc<OwnMasters>,
}

/// Of Hadoop. Each has a config file.
#[derive(Clone, Copy)]
enum Part {
    Core,
    Hdfs,
    Yarn,
    MapReduce,
}

impl Site {
    /// An RM shows the settings of HDFS and MapReduce only if it has their classes and has used them.
    fn shows(&self, part: Part) -> bool {
        // Every RM has a few settings that start with `dfs.` or `mapreduce.`, from the defaults of the other parts.
        let prefixes: &[&str] = match part {
            Part::Core => &["fs."],
            Part::Hdfs => &["dfs.name"],
            Part::Yarn => &["yarn."],
            Part::MapReduce => &["mapreduce.jobhistory.", "mapreduce.application."],
        };
        prefixes.iter().any(|prefix| self.conf.starting_with(prefix).next().is_some())
    }

    /// `None` for Hadoop's default, which names no host.
    fn address(&self, key: &str) -> Option<&str> {
        self.conf.get(key).filter(|address| !address.starts_with("0.0.0.0"))
    }

    /// `HOST:PORT` of its JobHistory server's RPC.
    pub fn history_server(&self) -> Option<&str> {
        self.address(masters::HISTORY_ADDRESS)
    }
}

/// Each item once, in the order of first appearance.
fn distinct<T: std::hash::Hash + Eq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    indexmap::IndexSet::<T>::from_iter(items).into_iter().collect()
}
