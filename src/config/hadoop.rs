//! Finds a cluster's RMs and its security in its own Hadoop config.

use std::path::Path;

use heddle_runtime::read_file;
use yarn_api::properties::Properties;

use super::address::host_and_port;
use super::security::{Authentication, MemberSecurity, Protections};
use super::{Error, ResourceManager, WebAddress};
use crate::model::Listeners;

const PREFIX: &str = "yarn.resourcemanager.";

/// Where a client finds an RM that listens everywhere, as it does by default.
const THIS_MACHINE: &str = "127.0.0.1";

/// `path` is a config folder or a `yarn-site.xml`. What it says of security fills the gaps in `own`. That is `None` for
/// a gateway without Kerberos, which uses none of it.
pub(super) fn describe(
    path: &Path,
    own: Option<&MemberSecurity>,
) -> Result<(Vec<ResourceManager>, MemberSecurity), Error> {
    let site = Site::read(path)?;
    let rms = resource_managers(&site, Some(THIS_MACHINE))?;
    Ok((rms, own.map(|own| site.security(own)).transpose()?.unwrap_or_default()))
}

/// What an RM's `/conf` says of its cluster.
pub struct Served {
    /// None if it does not name their hosts.
    pub resource_managers: Vec<WebAddress>,
    pub is_secured: bool,
}

impl Served {
    /// The document is another machine's, so it gets neither this one's files nor its environment.
    pub fn parse(url: &str, document: &[u8]) -> Result<Self, Error> {
        let (mut properties, own) = (Properties::default(), Path::new(url));
        let refused = || std::io::ErrorKind::Unsupported.into();
        properties.add_file(own, &|path| if path == own { Ok(document.to_vec()) } else { Err(refused()) })?;
        let site = Site { file: url.to_owned(), properties, has_core: true, environment: |_| None };
        Ok(Self {
            resource_managers: resource_managers(&site, None)
                .unwrap_or_default()
                .into_iter()
                .map(|rm| rm.web)
                .collect(),
            is_secured: site.authentication()? == Some(Authentication::Kerberos),
        })
    }
}

/// As in Hadoop, only an RM without HA may go unnamed. It is then on `default_host`.
fn resource_managers(site: &Site, default_host: Option<&str>) -> Result<Vec<ResourceManager>, Error> {
    if !site.value(&format!("{PREFIX}ha.enabled"))?.is_some_and(|enabled| enabled.eq_ignore_ascii_case("true")) {
        return Ok(vec![site.resource_manager("", default_host)?]);
    }
    let ids = site.value(&format!("{PREFIX}ha.rm-ids"))?.unwrap_or_default();
    let ids: Vec<_> = ids.split(',').map(str::trim).filter(|id| !id.is_empty()).collect();
    if ids.is_empty() {
        let problem = format!("HA is on, but no ResourceManager is listed: set {PREFIX}ha.rm-ids, such as rm1,rm2");
        return Err(site.error(&format!("{PREFIX}ha.enabled"), problem));
    }
    ids.iter().map(|id| site.resource_manager(&format!(".{id}"), None)).collect()
}

struct Site {
    file: String,
    properties: Properties,
    has_core: bool,
    environment: fn(&str) -> Option<String>,
}

impl Site {
    fn read(path: &Path) -> Result<Self, Error> {
        let yarn = if path.is_dir() { path.join("yarn-site.xml") } else { path.to_owned() };
        let mut properties = Properties::default();
        // Its properties may be what a `${…}` in the other refers to.
        let core = Some(yarn.with_file_name("core-site.xml")).filter(|core| core.is_file());
        for file in core.iter().chain([&yarn]) {
            properties.add_file(file, &read_file)?;
        }
        let environment = |name: &str| std::env::var(name).ok();
        Ok(Self { file: yarn.display().to_string(), properties, has_core: core.is_some(), environment })
    }

    fn authentication(&self) -> Result<Option<Authentication>, Error> {
        Ok(match self.value("hadoop.security.authentication")? {
            Some(kind) if kind.eq_ignore_ascii_case("kerberos") => Some(Authentication::Kerberos),
            // A `yarn-site.xml` alone does not tell.
            None if !self.has_core => None,
            _ => Some(Authentication::Simple),
        })
    }

    /// Reads no key that would go unused, since its value may make sense only on the RM's machine.
    fn security(&self, own: &MemberSecurity) -> Result<MemberSecurity, Error> {
        const PROTECTION: &str = "hadoop.rpc.protection";
        let mut found = MemberSecurity::default();
        if own.authentication.is_none() {
            found.authentication = self.authentication()?;
        }
        if own.authentication.or(found.authentication) == Some(Authentication::Simple) {
            return Ok(found);
        }
        if own.principal.is_none() {
            found.principal = self.value(&format!("{PREFIX}principal"))?;
        }
        if own.rpc_protection.is_none() {
            let levels = self.value(PROTECTION)?.map(|text| Protections::parse(&text)).transpose();
            found.rpc_protection = levels.map_err(|problem| self.error(PROTECTION, problem))?;
        }
        Ok(found)
    }

    fn value(&self, key: &str) -> Result<Option<String>, Error> {
        let value = self.properties.value(key, &self.environment)?.filter(|value| !value.is_empty());
        match value {
            Some(value) if value.contains("${") => Err(self.error(
                key,
                format!("{key} is {value:?}, whose variable is not set: define it, or write the value out"),
            )),
            value => Ok(value),
        }
    }

    /// `suffix` is empty, or a dot and an HA id.
    fn resource_manager(&self, suffix: &str, default_host: Option<&str>) -> Result<ResourceManager, Error> {
        let https = self.value("yarn.http.policy")?.is_some_and(|policy| policy.eq_ignore_ascii_case("HTTPS_ONLY"));
        let (scheme, key, port) = if https {
            ("https", "webapp.https.address", 8090)
        } else {
            ("http", "webapp.address", Listeners::HTTP_PORT)
        };
        let mut host = None;
        let mut web = self.address(key, suffix, port, None)?;
        if web.is_none() {
            let rpc = self.address("address", suffix, Listeners::RPC_PORT, None)?;
            let rpc_host = rpc.as_ref().and_then(|rpc| rpc.rsplit_once(':')).map(|(host, _)| host);
            host = default_host.filter(|_| rpc_host.is_none());
            web = self.address(key, suffix, port, rpc_host.or(host))?;
        }
        let web = web.ok_or_else(|| {
            let hint =
                format!("set {PREFIX}hostname{suffix} or {PREFIX}{key}{suffix}, or give the cluster's URL instead");
            self.error(&format!("{PREFIX}{key}{suffix}"), format!("it names no host for the ResourceManager: {hint}"))
        })?;
        if host.is_some() {
            tracing::warn!("{} names no host, so its ResourceManager is taken to be at {web}", self.file);
        }
        // The RM is asked for a port that the file does not give, or that needs a variable of the RM's machine.
        let optional = |service: &str, port| {
            let keys = [service, "hostname"].map(|key| format!("{PREFIX}{key}{suffix}"));
            let address = self.address(service, suffix, port, host);
            if keys.iter().any(|key| self.value(key).is_err()) { Ok(address.unwrap_or_default()) } else { address }
        };
        Ok(ResourceManager {
            web: format!("{scheme}://{web}").parse().map_err(|problem| Error::new(&self.file, problem))?,
            rpc: optional("address", Listeners::RPC_PORT)?,
            scheduler: optional("scheduler.address", Listeners::SCHEDULER_PORT)?,
            admin: optional("admin.address", Listeners::ADMIN_PORT).unwrap_or_default(),
        })
    }

    /// An address that is unset, or that only says to listen everywhere, is on the RM's `hostname`, or else on `host`.
    fn address(
        &self,
        service: &str,
        suffix: &str,
        default_port: u16,
        host: Option<&str>,
    ) -> Result<Option<String>, Error> {
        let checked = |key: String, port| -> Result<_, Error> {
            let address = self.value(&key)?.map(|text| host_and_port(&text, port)).transpose();
            address.map_err(|problem| self.error(&key, format!("{key}: {problem}")))
        };
        let port = match checked(format!("{PREFIX}{service}{suffix}"), default_port)? {
            Some(address) => match address.strip_prefix("0.0.0.0:") {
                Some(port) => port.parse().unwrap_or(default_port),
                None => return Ok(Some(address)),
            },
            None => default_port,
        };
        let named = checked(format!("{PREFIX}hostname{suffix}"), port)?.filter(|it| !it.starts_with("0.0.0.0:"));
        Ok(named.or_else(|| host.map(|host| format!("{host}:{port}"))))
    }

    fn error(&self, key: &str, problem: String) -> Error {
        match self.properties.get(key) {
            Some(property) => Error::new(format_args!("{}:{}", property.file, property.line), problem),
            None => Error::new(&self.file, problem),
        }
    }
}
