//! The TOML file. Values that can be wrong together keep their spans, so that each error points at its line.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hadoop_rpc::security::ProxyUsers;
use heddle_runtime::read_file;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;
use yarn_api::{Conf, text};

use super::address::host_and_port;
use super::pool::{self, Pool, QuotaSection};
use super::proxies::Public;
use super::routes::{self, RouteSection, RoutingSection, Weight};
use super::security::{Authentication, KerberosSection, MemberSecurity, Protections, TlsSection, plain_beside_secured};
use super::values::OneOrMany;
use super::{
    ClusterFlag, Config, Error, Groups, History, Http, Kerberos, Limits, Listen, Masters, MemberConfig, Merge, Metrics,
    Operators, Probe, Proxies, Reads, ResourceManager, Shutdown, Store, Tls, Tokens, View, WebAddress, digests, hadoop,
    values,
};
use crate::model::{Intent, Listeners, MemberName};
use crate::routing::Routes;
use crate::site::OwnMasters;

/// The settings of `heddle serve`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "heddle.toml")]
pub(super) struct File {
    listen: Listen,
    public: Option<Public>,
    proxies: Proxies,
    /// The members, by name. Merged lists keep their order.
    #[schemars(with = "BTreeMap<MemberName, Cluster>")]
    clusters: BTreeMap<Spanned<MemberName>, Cluster>,
    http: Http,
    reads: Reads,
    view: View,
    history: History,
    merge: Merge,
    masters: Masters,
    probe: Probe,
    limits: Limits,
    metrics: Metrics,
    routing: RoutingSection,
    /// The first that matches a job decides where it goes.
    #[schemars(with = "Vec<RouteSection>")]
    routes: Vec<Spanned<RouteSection>>,
    pool: Pool,
    /// A job must be within each that matches it.
    #[schemars(with = "Vec<QuotaSection>")]
    quotas: Vec<Spanned<QuotaSection>>,
    span: super::Span,
    /// The users of each group. They add to the operating system's.
    groups: Groups,
    store: Store,
    operators: Operators,
    shutdown: Shutdown,
    tokens: Tokens,
    /// With this section, every caller must authenticate.
    #[schemars(with = "Option<KerberosSection>")]
    kerberos: Option<Spanned<KerberosSection>>,
    proxy_users: Option<ProxyUsers>,
    #[schemars(with = "Option<TlsSection>")]
    tls: Option<Spanned<TlsSection>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Cluster {
    /// The web address of each ResourceManager of an HA set, or of the only one.
    resource_managers: Vec<WebAddress>,
    /// Instead: a Hadoop config folder, or its `yarn-site.xml`.
    hadoop_conf: Option<PathBuf>,
    /// `HOST:PORT` of each one's client port, in the same order.
    #[schemars(with = "Option<Vec<String>>")]
    rpc: Option<Spanned<Vec<String>>>,
    /// The same for the port of application masters.
    #[schemars(with = "Option<Vec<String>>")]
    scheduler: Option<Spanned<Vec<String>>>,
    /// The same for the port of `yarn rmadmin`.
    #[schemars(with = "Option<Vec<String>>")]
    admin: Option<Spanned<Vec<String>>>,
    /// What it starts with when it is added. From then on, `heddle cluster` changes that.
    intent: Option<Intent>,
    /// Hadoop settings that its `/conf` does not show, or shows otherwise than its nodes have them.
    #[serde(deserialize_with = "values::settings")]
    conf: BTreeMap<String, String>,
    masters: MasterSection,
    connect_timeout: Option<Wait>,
    answer_timeout: Option<Wait>,
    calls_in_flight: Option<NonZero<u16>>,
    weight: Weight,
    /// Whether its scheduler may put a job in another queue than the one asked for.
    maps_queues: bool,
    /// Whether to ask for compressed answers. It pays behind a slow link.
    gzip: bool,
    authentication: Option<Authentication>,
    /// Of its ResourceManagers. It may hold `_HOST`.
    principal: Option<String>,
    #[schemars(with = "Option<OneOrMany>")]
    rpc_protection: Option<Protections>,
    /// Vouches that its ResourceManagers honour `doAs`, where they cannot be asked.
    assume_do_as: bool,
    /// The authorities to trust for it, as PEM.
    ca: Option<PathBuf>,
}

/// For the application masters that a member gets.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct MasterSection {
    /// Variables, which replace the job's own.
    #[serde(deserialize_with = "values::variables")]
    environment: BTreeMap<String, String>,
    /// Hadoop settings. They reach the masters whose clients have a config from `client-config --out`.
    #[serde(deserialize_with = "values::settings")]
    settings: BTreeMap<String, String>,
}

/// What each member inherits.
struct Security {
    kerberos: Option<Kerberos>,
    tls: Tls,
}

#[derive(Deserialize, JsonSchema)]
struct Wait(#[serde(deserialize_with = "values::wait")] Duration);

/// A config file's text, and where it came from.
#[derive(Default)]
pub struct Text {
    pub path: PathBuf,
    pub text: String,
}

impl Text {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes =
            read_file(path).map_err(|error| Error::new(path.display(), format_args!("cannot be read: {error}")))?;
        Self::decode(path, &bytes)
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let text = text::decode(bytes).map_err(|error| Error::new(path.display(), error))?;
        Ok(Self { path: path.to_owned(), text: text.into_owned() })
    }

    pub fn into_config(self, flags: &[ClusterFlag]) -> Result<Config, Error> {
        let file = self.parse()?;
        let security = self.security(&file)?;
        let mut members = Vec::new();
        for (name, cluster) in file.clusters_in_order() {
            let member = self.member(name, cluster, &file, &security)?;
            add_member(&mut members, member).map_err(|problem| self.error(name.span(), problem))?;
        }
        for flag in flags {
            let member = file.member(flag.name.clone(), flag.describe(security.kerberos.is_some())?, &security);
            add_member(&mut members, member)
                .map_err(|problem| Error::new(format_args!("--cluster {}", flag.name), problem))?;
        }
        if members.is_empty() {
            let problem = "it names no cluster: add a [clusters.NAME] table with resource_managers or hadoop_conf";
            return Err(Error::new(self.path.display(), problem));
        }
        let flagged = flags.iter().map(|flag| (flag.name.clone(), Weight::default().0));
        let mut routes = self.routes(&file, file.weights().into_iter().chain(flagged).collect())?;
        routes.only_if_named = plain_beside_secured(&members);
        let mapping = file.clusters.iter().filter(|(_, cluster)| cluster.maps_queues);
        let quotas = pool::quotas(&file.quotas, &file.groups).map_err(|(span, problem)| self.error(span, problem))?;
        let pool = file.pool.with_keys(self.folder()).map_err(|problem| Error::new(self.path.display(), problem))?;
        Ok(Config {
            mapping_members: mapping.map(|(name, _)| name.get_ref().clone()).collect(),
            digests: digests::of(&self.text, &members, &pool),
            members,
            routes,
            pool,
            quotas,
            span: file.span,
            listen: file.listen,
            public: file.public.map(Into::into),
            proxies: file.proxies,
            http: file.http,
            reads: file.reads,
            view: file.view,
            history: file.history,
            merge: file.merge,
            masters: file.masters,
            limits: file.limits,
            metrics: file.metrics,
            survey_interval: file.routing.survey_interval,
            groups: file.groups,
            store: file.store.beside(&self.path),
            operators: file.operators,
            shutdown: file.shutdown,
            tokens: file.tokens,
            kerberos: security.kerberos,
            tls: security.tls,
            ..Config::default()
        })
    }

    pub fn into_routes(self, running: &[(MemberName, f64)]) -> Result<(Routes, Groups), Error> {
        let file = self.parse()?;
        let members = if file.clusters.is_empty() { running.to_vec() } else { file.weights() };
        Ok((self.routes(&file, members)?, file.groups))
    }

    fn parse(&self) -> Result<File, Error> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let hint = pasted_character(&self.text, span.start).unwrap_or_default();
            self.error(span, error.message().replace("unknown field", "unknown key") + &hint)
        })
    }

    fn routes(&self, file: &File, members: Vec<(MemberName, f64)>) -> Result<Routes, Error> {
        routes::check(&file.routing, &file.routes, members, &file.groups)
            .map_err(|(span, problem)| self.error(span, problem))
    }

    /// Relative paths start here.
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    fn security(&self, file: &File) -> Result<Security, Error> {
        if file.http.pages_origin.as_ref().is_some_and(|pages| file.http.cors_origins.contains(pages)) {
            let problem = "http.cors_origins lists http.pages_origin, so any job could call the gateway as its viewer";
            return Err(Error::new(self.path.display(), problem));
        }
        if file.proxy_users.is_some() && file.kerberos.is_none() {
            let problem = "[proxy_users] needs [kerberos]: without it, each ResourceManager applies its own rules";
            return Err(Error::new(self.path.display(), problem));
        }
        let kerberos = file.kerberos.as_ref().map(|section| {
            let checked = section.get_ref().check(file.proxy_users.clone().unwrap_or_default(), self.folder());
            checked.map_err(|problem| self.error(section.span(), problem))
        });
        let tls = file.tls.as_ref().map(|section| {
            section.get_ref().check(self.folder()).map_err(|problem| self.error(section.span(), problem))
        });
        Ok(Security { kerberos: kerberos.transpose()?, tls: tls.transpose()?.unwrap_or_default() })
    }

    fn member(
        &self,
        name: &Spanned<MemberName>,
        cluster: &Cluster,
        file: &File,
        security: &Security,
    ) -> Result<MemberConfig, Error> {
        let own = MemberSecurity {
            authentication: cluster.authentication,
            principal: cluster.principal.clone(),
            rpc_protection: cluster.rpc_protection.clone(),
        };
        let (mut rms, own) = match (&cluster.hadoop_conf, &cluster.resource_managers[..]) {
            (Some(path), []) => {
                hadoop::describe(&self.folder().join(path), security.kerberos.as_ref().map(|_| &own))
                    .map_err(|error| self.error(name.span(), format_args!("cluster \"{}\": {error}", name.get_ref())))?
            }
            (None, addresses @ [_, ..]) => (addresses.iter().cloned().map(Into::into).collect(), own),
            _ => {
                let hint = r#"either resource_managers = ["http://rm1:8088"] or hadoop_conf = "/etc/hadoop/conf""#;
                return Err(self.error(name.span(), format_args!("cluster \"{}\" needs {hint}", name.get_ref())));
            }
        };
        let mut rpc = self.addresses(cluster.rpc.as_ref(), rms.len(), Listeners::RPC_PORT)?.into_iter();
        let mut scheduler =
            self.addresses(cluster.scheduler.as_ref(), rms.len(), Listeners::SCHEDULER_PORT)?.into_iter();
        let mut admin = self.addresses(cluster.admin.as_ref(), rms.len(), Listeners::ADMIN_PORT)?.into_iter();
        for rm in &mut rms {
            rm.rpc = rpc.next().or(rm.rpc.take());
            rm.scheduler = scheduler.next().or(rm.scheduler.take());
            rm.admin = admin.next().or(rm.admin.take());
        }
        if cluster.authentication == Some(Authentication::Kerberos) && security.kerberos.is_none() {
            let problem = "a secured cluster needs [kerberos], so that only authenticated callers reach it";
            return Err(self.error(name.span(), problem));
        }
        let mut member = file.member(name.get_ref().clone(), (rms, own), security);
        member.kerberos.iter_mut().for_each(|kerberos| kerberos.assume_do_as = cluster.assume_do_as);
        member.tls.ca = cluster.ca.as_ref().map(|ca| self.folder().join(ca)).or(member.tls.ca);
        let MasterSection { environment, settings } = &cluster.masters;
        member.masters = OwnMasters { environment: environment.clone(), settings: settings.clone() }.into();
        (member.gzip, member.intent, member.conf) = (cluster.gzip, cluster.intent, Conf(cluster.conf.clone()));
        let limits = &mut member.limits;
        limits.connect_timeout = cluster.connect_timeout.as_ref().map_or(limits.connect_timeout, |wait| wait.0);
        limits.answer_timeout = cluster.answer_timeout.as_ref().map_or(limits.answer_timeout, |wait| wait.0);
        limits.calls_in_flight = cluster.calls_in_flight.unwrap_or(limits.calls_in_flight);
        Ok(member)
    }

    fn addresses(&self, given: Option<&Spanned<Vec<String>>>, count: usize, port: u16) -> Result<Vec<String>, Error> {
        let Some(given) = given else { return Ok(Vec::new()) };
        if given.get_ref().len() != count {
            let problem =
                format!("give one address for each of the cluster's {count} ResourceManagers, in their order");
            return Err(self.error(given.span(), problem));
        }
        let checked = given.get_ref().iter().map(|address| host_and_port(address, port));
        checked.collect::<Result<_, _>>().map_err(|problem| self.error(given.span(), problem))
    }

    pub fn error(&self, span: Range<usize>, problem: impl ToString) -> Error {
        let before = self.text.get(..span.start).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|c| *c != '\n').count() + 1;
        Error::new(format_args!("{}:{line}:{column}", self.path.display()), problem)
    }
}

impl File {
    fn clusters_in_order(&self) -> Vec<(&Spanned<MemberName>, &Cluster)> {
        let mut clusters = Vec::from_iter(&self.clusters);
        clusters.sort_by_key(|(name, _)| name.span().start);
        clusters
    }

    fn weights(&self) -> Vec<(MemberName, f64)> {
        self.clusters_in_order().into_iter().map(|(name, cluster)| (name.get_ref().clone(), cluster.weight.0)).collect()
    }

    fn member(
        &self,
        name: MemberName,
        (resource_managers, own): (Vec<ResourceManager>, MemberSecurity),
        security: &Security,
    ) -> MemberConfig {
        let (kerberos, tls) = (own.behind(security.kerberos.as_ref()), security.tls.client.clone());
        let (limits, probe) = (self.limits.clone(), self.probe.clone());
        let (gzip, intent, conf, masters, gateway_url) = Default::default();
        let view_caller = match &self.view.user {
            Some(user) if kerberos.is_some() => probe.caller().acting_for(user),
            Some(user) => hadoop_common::Caller::gateway(user),
            None => probe.caller(),
        };
        MemberConfig {
            name,
            resource_managers,
            limits,
            probe,
            view_caller,
            kerberos,
            tls,
            gzip,
            intent,
            conf,
            masters,
            gateway_url,
        }
    }
}

fn add_member(members: &mut Vec<MemberConfig>, new: MemberConfig) -> Result<(), String> {
    if new.name == MemberName::pool() {
        return Err(format!("the name \"{}\" stands for held jobs: give the cluster another", new.name));
    }
    for MemberConfig { name, resource_managers: known, .. } in members.iter() {
        if *name == new.name {
            let hint = "list the RMs of an HA set together, as NAME=URL,URL";
            return Err(format!("the name \"{name}\" is given twice: {hint}"));
        }
        if let Some(rm) = new.resource_managers.iter().find(|rm| known.iter().any(|known| known.web == rm.web)) {
            return Err(format!("{} already belongs to \"{name}\", and would be counted twice: remove one", rm.web));
        }
    }
    members.push(new);
    Ok(())
}

/// A remark on what a web page or a word processor has put into the line at `offset`, and is easy to overlook.
fn pasted_character(text: &str, offset: usize) -> Option<String> {
    const PASTED: &[(&[char], &str)] = &[
        (&['\u{a0}', '\u{202f}'], "a no-break space: type a plain one"),
        (&['\u{200b}', '\u{feff}'], "an invisible character: type the line again"),
        (&['“', '”', '„', '‘', '’'], "a curly quote: type a straight one"),
        (&['`'], "a backquote: remove it"),
    ];
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?.split('#').next()?;
    let (_, remark) = PASTED.iter().find(|(characters, _)| line.contains(*characters))?;
    Some(format!("; this line holds {remark}"))
}
