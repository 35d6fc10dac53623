//! The `[kerberos]`, `[proxy_users]` and `[tls]` sections, and what they mean for each member.

use std::path::{Path, PathBuf};

use hadoop_rpc::security::{NameRules, Protection, ProxyUsers};
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::MemberConfig;
use super::values::OneOrMany;
use crate::model::MemberName;
use crate::security::tls::{ClientFiles, Identity, ServerFiles};

/// With these settings, every caller must authenticate.
#[derive(Clone, Debug)]
pub struct Kerberos {
    pub login: Login,
    pub accept: Accept,
    pub names: NameRules,
    pub proxy_users: ProxyUsers,
}

/// Who the gateway is to its members.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub keytab: PathBuf,
    pub principal: String,
}

/// Who the gateway is to its callers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accept {
    pub keytab: PathBuf,
    /// Without one, any `HTTP` principal in the keytab: a client asks for the host that its URL names.
    pub http_principal: Option<String>,
    pub rpc_principal: String,
    /// Without any, the levels that are as strong as every member demands.
    pub rpc_protection: Option<Vec<Protection>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemberKerberos {
    pub login: Login,
    /// It may hold `_HOST`. Without one, the RM must be `rm` or `yarn` of its own host.
    pub rm_principal: Option<String>,
    pub rpc_protection: Vec<Protection>,
    /// The operator vouches that its RMs honour `doAs`, where they cannot be asked.
    pub assume_do_as: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    /// With these, the HTTP port speaks only TLS.
    pub server: Option<ServerFiles>,
    pub client: ClientFiles,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct KerberosSection {
    keytab: PathBuf,
    /// Who the gateway is to its members.
    principal: OwnPrincipal,
    /// The keys for callers' tickets, if they are not in `keytab`.
    accept_keytab: Option<PathBuf>,
    http_principal: Option<OwnPrincipal>,
    rpc_principal: Option<OwnPrincipal>,
    /// Any of `authentication`, `integrity` and `privacy`.
    #[schemars(with = "Option<OneOrMany>")]
    rpc_protection: Option<Protections>,
    /// The rules of `hadoop.security.auth_to_local`.
    auth_to_local: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct TlsSection {
    /// With this and `key`, both PEM, the HTTP port speaks only TLS.
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    /// Clients must show a certificate of these authorities.
    client_ca: Option<PathBuf>,
    /// The authorities to trust for members. The default is the system's.
    ca: Option<PathBuf>,
}

/// What a cluster's table, or its Hadoop config, says of its security.
#[derive(Clone, Default)]
pub(super) struct MemberSecurity {
    pub authentication: Option<Authentication>,
    pub principal: Option<String>,
    pub rpc_protection: Option<Protections>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Authentication {
    Simple,
    Kerberos,
}

/// Never empty.
#[derive(Clone)]
pub(super) struct Protections(Vec<Protection>);

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct OwnPrincipal(String);

impl KerberosSection {
    /// Relative paths start at `folder`.
    pub fn check(&self, proxy_users: ProxyUsers, folder: &Path) -> Result<Kerberos, String> {
        let principal = self.principal.0.clone();
        let realm = principal.rsplit('@').next().unwrap_or_default();
        let names = NameRules::parse(self.auth_to_local.as_deref().unwrap_or("DEFAULT"), realm);
        let accept = Accept {
            keytab: folder.join(self.accept_keytab.as_ref().unwrap_or(&self.keytab)),
            http_principal: self.http_principal.clone().map(|name| name.0),
            rpc_principal: self.rpc_principal.as_ref().unwrap_or(&self.principal).0.clone(),
            rpc_protection: self.rpc_protection.clone().map(|levels| levels.0),
        };
        Ok(Kerberos {
            names: names.map_err(|problem| format!("auth_to_local: {problem}"))?,
            login: Login { keytab: folder.join(&self.keytab), principal },
            accept,
            proxy_users,
        })
    }
}

impl TlsSection {
    /// Relative paths start at `folder`.
    pub fn check(&self, folder: &Path) -> Result<Tls, &'static str> {
        let path = |given: &Option<PathBuf>| given.as_ref().map(|path| folder.join(path));
        let identity = match (path(&self.certificate), path(&self.key), &self.client_ca) {
            (Some(certificate), Some(key), _) => Some(Identity { certificate, key }),
            (None, None, None) => None,
            _ => return Err("to serve HTTPS, [tls] needs both certificate and key"),
        };
        Ok(Tls {
            server: identity.clone().map(|identity| ServerFiles { identity, client_ca: path(&self.client_ca) }),
            client: ClientFiles { ca: path(&self.ca), identity },
        })
    }
}

impl MemberSecurity {
    /// Behind a gateway with Kerberos, a member is secured unless something says that it is not.
    pub fn behind(self, kerberos: Option<&Kerberos>) -> Option<MemberKerberos> {
        Some(MemberKerberos {
            login: kerberos.filter(|_| self.authentication != Some(Authentication::Simple))?.login.clone(),
            rm_principal: self.principal,
            rpc_protection: self.rpc_protection.map_or(Protection::ALL.into(), |levels| levels.0),
            assume_do_as: false,
        })
    }
}

/// Anyone can be anyone on such a member, and so take the file-system tokens of a job that runs there.
pub(super) fn plain_beside_secured(members: &[MemberConfig]) -> Vec<MemberName> {
    let any_secured = members.iter().any(|member| member.kerberos.is_some());
    members.iter().filter(|member| any_secured && member.kerberos.is_none()).map(|member| member.name.clone()).collect()
}

impl Protections {
    /// Reads levels as `hadoop.rpc.protection` lists them.
    pub fn parse(text: &str) -> Result<Self, String> {
        let level = |name: &str| {
            let known = Protection::ALL.into_iter().find(|level| level.to_string().eq_ignore_ascii_case(name.trim()));
            known.ok_or_else(|| format!("{name:?} is no protection level: write authentication, integrity or privacy"))
        };
        text.split(',').map(level).collect::<Result<_, _>>().map(Self)
    }
}

impl<'de> Deserialize<'de> for Protections {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::parse(&OneOrMany::deserialize(input)?.as_slice().join(",")).map_err(D::Error::custom)
    }
}

impl TryFrom<String> for OwnPrincipal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.trim();
        let whole = text.split_once('@').is_some_and(|(name, realm)| !name.is_empty() && !realm.is_empty());
        if !whole || text.contains("_HOST") || text.contains(char::is_control) {
            return Err(format!("write {text:?} out with its host and realm, as in heddle/gw.example.com@EXAMPLE.COM"));
        }
        Ok(Self(text.to_owned()))
    }
}
