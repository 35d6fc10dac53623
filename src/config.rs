//! Files and flags, turned into settings that are known to be valid.

mod address;
mod digests;
mod file;
mod hadoop;
mod masters;
mod members;
mod metrics;
mod operating;
mod pool;
mod proxies;
mod routes;
mod schema;
mod sections;
mod security;
mod span;
mod tokens;
mod values;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use address::{WebAddress, listen_address};
pub use hadoop::Served;
pub use masters::Masters;
pub use members::{ClusterFlag, MemberConfig, ResourceManager};
pub use metrics::Metrics;
pub use operating::{Groups, Operators, Shutdown, Store};
pub use pool::{Pool, SecretKey};
pub use proxies::Proxies;
pub use schema::{drop_nulls, schema};
pub use sections::{History, Http, Limits, Listen, Merge, Probe, Reads, View};
pub use security::{Accept, Kerberos, MemberKerberos, Tls};
pub use span::Span;
pub use tokens::{HomeToken, Tokens};

use crate::model::{Addresses, Listeners, MemberName};
use crate::pool::Quota;
use crate::routing::{Conditions, Routes};
use crate::site::MasterRoutes;

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// In the order of the file, and then of the flags. Merged lists keep this order.
    pub members: Vec<MemberConfig>,
    pub listen: Listen,
    pub http: Http,
    pub reads: Reads,
    pub view: View,
    pub history: History,
    pub merge: Merge,
    pub masters: Masters,
    pub limits: Limits,
    pub metrics: Metrics,
    pub routes: Routes,
    pub pool: Pool,
    pub quotas: Vec<Quota>,
    pub span: Span,
    pub survey_interval: Duration,
    /// The members whose schedulers may put a job in another queue than the one that it asks for.
    pub mapping_members: Vec<MemberName>,
    pub groups: Groups,
    pub store: Store,
    pub operators: Operators,
    pub shutdown: Shutdown,
    pub tokens: Tokens,
    pub kerberos: Option<Kerberos>,
    pub tls: Tls,
    pub public: Option<Addresses>,
    pub proxies: Proxies,
    /// Of each section that replicas should share.
    pub digests: BTreeMap<String, String>,
    /// `public`, or else where the gateway listens. This and the next are empty until it does.
    pub addresses: Addresses,
    pub replica_name: String,
}

/// Where the settings come from.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    pub clusters: Vec<ClusterFlag>,
}

/// It names the place, the cause and the way out.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{place}: {problem}")]
    At { place: String, problem: String },
    #[error(transparent)]
    HadoopFile(#[from] yarn_api::properties::Error),
}

impl Error {
    fn new(place: impl ToString, problem: impl ToString) -> Self {
        Self::At { place: place.to_string(), problem: without_passwords(&problem.to_string()) }
    }
}

/// An error may quote a value, such as a store's URL under the wrong key, and goes to the log and the audit trail.
fn without_passwords(problem: &str) -> String {
    let Ok(password) = regex_lite::Regex::new(r#"(://[^:/@\s]*:).*(@)|(password=)[^&"]*"#) else {
        return String::new();
    };
    password.replace_all(problem, "${1}${3}***${2}").into_owned()
}

impl Config {
    pub fn load(sources: &Sources) -> Result<Self, Error> {
        let text = sources.file.as_deref().map(file::Text::read).transpose()?.unwrap_or_default();
        text.into_config(&sources.clusters)
    }

    /// The config that `text` would be, in a file at `path`.
    pub fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        file::Text::decode(path, text.as_bytes())?.into_config(&[])
    }

    /// The routes and groups of another config file, which is called `name`. If it has no clusters, these stand in.
    /// No other file is read.
    pub fn other_routes(&self, name: &str, bytes: &[u8]) -> Result<(Routes, Groups), Error> {
        let (routes, groups) = file::Text::decode(name.as_ref(), bytes)?.into_routes(&self.routes.members)?;
        Ok((Routes { only_if_named: self.routes.only_if_named.clone(), ..routes }, groups))
    }

    /// Adds what is known once the ports are open. As an RM does, a gateway that listens everywhere goes by its host's name.
    pub fn listening_on(mut self, listeners: Listeners) -> Self {
        let machine = nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned();
        let host = match listeners.http.ip() {
            ip if ip.is_unspecified() => machine.clone(),
            IpAddr::V6(ip) => format!("[{ip}]"),
            ip => ip.to_string(),
        };
        let own = || Addresses::on(&host, listeners.ports(), self.tls.server.is_some());
        self.addresses = self.public.clone().unwrap_or_else(own);
        self.replica_name = format!("{machine}/{}", listeners.http);
        self.members.iter_mut().for_each(|member| member.gateway_url = Some(self.addresses.url.clone()));
        self
    }

    pub fn holds_jobs(&self) -> bool {
        self.routes.all().any(|route| route.hold) || !self.quotas.is_empty()
    }

    pub fn spans_jobs(&self) -> bool {
        self.routes.all().any(|route| route.span)
    }

    /// Replicas that share a database server could agree on a key only by keeping it there, beside what it protects.
    pub fn check_pool_key(&self, is_postgres: bool) -> Result<(), String> {
        let problem = "`hold`, `span` and [[quotas]] store jobs' secrets, and with PostgreSQL they need pool.key_file: \
                       make a secret with `openssl rand -base64 32`, and give every replica the same file";
        let stores_secrets = self.holds_jobs() || self.spans_jobs();
        if is_postgres && stores_secrets && self.pool.keys.is_empty() { Err(problem.to_owned()) } else { Ok(()) }
    }

    /// Of each route and each quota.
    pub fn conditions(&self) -> impl Iterator<Item = &Conditions> {
        self.routes.rules.iter().map(|route| &route.when).chain(self.quotas.iter().map(|quota| &quota.when))
    }

    pub fn master_routes(&self) -> MasterRoutes {
        MasterRoutes { direct: self.masters.direct, home_is_proxy: self.public.is_some() }
    }

    /// A key that differs in `new`, and that a running gateway cannot change.
    pub fn needs_restart_for(&self, new: &Self) -> Option<&'static str> {
        let accept = |config: &Self| config.kerberos.as_ref().map(|kerberos| kerberos.accept.clone());
        let changes = [
            ("the accepting identity in [kerberos]", accept(self) != accept(new)),
            ("a path in [tls]", self.tls.server != new.tls.server),
            ("[listen]", self.listen != new.listen),
            ("proxies.proxy_protocol", self.proxies.proxy_protocol != new.proxies.proxy_protocol),
            ("store.url", self.store.url != new.store.url),
            ("store.password_file", self.store.password_file != new.store.password_file),
            ("limits.http_connections", self.limits.http_connections != new.limits.http_connections),
            ("limits.rpc_connections", self.limits.rpc_connections != new.limits.rpc_connections),
            ("limits.relayed_connections", self.limits.relayed_connections != new.limits.relayed_connections),
        ];
        changes.into_iter().find_map(|(key, changed)| changed.then_some(key))
    }
}

#[cfg(test)]
mod tests;
