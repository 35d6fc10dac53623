use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use hadoop_common::Caller;
use yarn_api::Conf;

use super::security::MemberSecurity;
use super::{Error, Limits, MemberKerberos, Probe, WebAddress, hadoop};
use crate::model::{Intent, MemberName};
use crate::security::tls::ClientFiles;
use crate::site::OwnMasters;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberConfig {
    pub name: MemberName,
    /// One, or an HA set. Never empty.
    pub resource_managers: Vec<ResourceManager>,
    pub limits: Limits,
    pub probe: Probe,
    /// Whom the view of its applications is read as.
    pub view_caller: Caller,
    /// `None` for a plain member.
    pub kerberos: Option<MemberKerberos>,
    pub tls: ClientFiles,
    /// Whether to ask for compressed answers.
    pub gzip: bool,
    /// What it starts with, if the store does not know it yet.
    pub intent: Option<Intent>,
    /// It stands in for what its `/conf` says.
    pub conf: Conf,
    pub masters: Arc<OwnMasters>,
    /// Where its jobs' tracking URLs are to point.
    pub gateway_url: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceManager {
    pub web: WebAddress,
    /// The client, scheduler and admin ports, as `host:port`. The RM is asked for those that are not given.
    pub rpc: Option<String>,
    pub scheduler: Option<String>,
    pub admin: Option<String>,
}

impl From<WebAddress> for ResourceManager {
    fn from(web: WebAddress) -> Self {
        Self { web, rpc: None, scheduler: None, admin: None }
    }
}

/// `NAME=URL[,URL]` or `NAME=PATH`.
#[derive(Clone, Debug)]
pub struct ClusterFlag {
    pub(super) name: MemberName,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Addresses(Vec<WebAddress>),
    HadoopConf(PathBuf),
}

impl ClusterFlag {
    pub(super) fn describe(&self, has_kerberos: bool) -> Result<(Vec<ResourceManager>, MemberSecurity), Error> {
        match &self.place {
            Place::Addresses(addresses) => Ok((addresses.iter().cloned().map(Into::into).collect(), <_>::default())),
            Place::HadoopConf(path) => hadoop::describe(path, has_kerberos.then(MemberSecurity::default).as_ref()),
        }
    }
}

impl FromStr for ClusterFlag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, place) = text
            .split_once('=')
            .map(|(name, place)| (name.trim(), place.trim()))
            .filter(|(_, place)| !place.trim_matches([',', ' ']).is_empty())
            .ok_or("write NAME=URL[,URL] or NAME=PATH, such as east=http://rm1.example.com:8088")?;
        let looks_like_path =
            place.ends_with(".xml") || (place.trim_end_matches('/').contains('/') && !place.contains(':'));
        let place = if looks_like_path || Path::new(place).exists() {
            Place::HadoopConf(place.into())
        } else {
            let addresses = place.split(',').filter(|address| !address.trim().is_empty());
            Place::Addresses(addresses.map(str::parse).collect::<Result<_, _>>()?)
        };
        Ok(Self { name: name.parse::<MemberName>().map_err(|error| error.to_string())?, place })
    }
}
