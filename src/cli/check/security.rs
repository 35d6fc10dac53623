//! The checks of keytabs, certificates, clocks and proxy-user rights.

use hadoop_rpc::security::kerberos::{self, Acceptor, Cause, Initiator};

use super::{Finding, Level, cause, read_metrics};
use crate::config::{Config, Kerberos};
use crate::federation::{ClusterStatus, Error};
use crate::member::Member;

/// Kerberos refuses tickets past 300 s, unless `krb5.conf` says otherwise.
const SKEW_REFUSED: u64 = 300;
const SKEW_SUSPECT: u64 = 60;

/// By a sign in the cause of a member's failure. The first match wins.
pub const ADVICE: &[(&str, &str)] = &[
    ("UnknownIssuer", "its certificate is not trusted: name the issuer's PEM file as ca, under [tls] or the cluster"),
    ("BadSignature", "its certificate is not trusted: ca names another authority of the same name"),
    ("not valid for name", "name the ResourceManager as its certificate does"),
    ("peer certificate", "renew its certificate, or check this machine's clock"),
    ("received fatal alert", "it may want a client certificate: set certificate and key under [tls]"),
    ("clocks are too far", "synchronise the clocks of this machine and the KDC"),
    ("Clock skew", "synchronise the clocks of this machine and the ResourceManager"),
    ("server's principal", r#"name the host as its HTTP principal does, or set authentication = "simple" for it"#),
    ("no ticket", "mend the gateway's login, above"),
    ("refuses the gateway's ticket", "check its HTTP keytab, and that its auth_to_local maps the gateway's principal"),
    (
        "does not ask for Kerberos",
        r#"set its hadoop.http.authentication.type to kerberos, or here authentication = "simple""#,
    ),
    (
        "ignores doAs",
        "add ProxyUserAuthenticationFilterInitializer to its hadoop.http.filter.initializers, or set its yarn.resourcemanager.webapp.delegation-token-auth-filter.enabled to true",
    ),
    (
        "cannot prove",
        "see that it runs a call with doAs as that user, and then set assume_do_as = true for the cluster",
    ),
    ("with 401", r#"it requires Kerberos: add [kerberos], and leave out authentication = "simple""#),
];

/// What concerns the gateway itself. It is empty if that has neither Kerberos nor TLS.
pub async fn gateway(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(files) = &config.tls.server {
        findings.push(match files.acceptor() {
            Ok(_) => (Level::Ok, format!("HTTPS is served with {}", files.identity.certificate.display())),
            Err(error) => (Level::Error, error.to_string()),
        });
    }
    let Some(kerberos) = &config.kerberos else { return findings };
    findings.extend(identities(kerberos).await);
    if config.tls.server.is_none() {
        let advice = "set certificate and key under [tls], unless a proxy in front ends TLS";
        findings.push((Level::Warning, format!("cookies and tokens travel in the clear: {advice}")));
    }
    if config.operators.is_empty() {
        findings
            .push((Level::Warning, "nobody may operate the gateway: name users or groups under [operators]".into()));
    }
    if config.http.pages_origin.is_none() {
        let text = "the pages of jobs are sandboxed, which stops some of their scripts: set http.pages_origin";
        findings.push((Level::Note, text.into()));
    }
    findings
}

async fn identities(Kerberos { login, accept, .. }: &Kerberos) -> [Finding; 3] {
    let log_in = async { Initiator::new(&login.keytab, &login.principal)?.log_in().await };
    let accepts = |protocol, principal: Option<&str>| {
        let who = principal.map_or_else(|| format!("any principal in {}", accept.keytab.display()), str::to_owned);
        finding(&format!("accept {protocol} as {who}"), Acceptor::new(&accept.keytab, principal).map(drop))
    };
    [
        finding(&format!("log in as {}", login.principal), log_in.await),
        accepts("HTTP", accept.http_principal.as_deref()),
        accepts("RPC", Some(&accept.rpc_principal)),
    ]
}

fn finding(task: &str, result: Result<(), kerberos::Error>) -> Finding {
    let Err(error) = result else { return (Level::Ok, format!("it can {task}")) };
    let advice = match error.cause {
        Cause::NoLibrary => "install it",
        Cause::Keytab => "check the path under [kerberos], and that this user may read the file",
        Cause::NotInKeytab => "compare the name with what `klist -k` lists",
        Cause::UnknownClient => "create the principal with kadmin's addprinc",
        Cause::WrongKey => "write a new keytab with kadmin's ktadd",
        Cause::ClockSkew => "synchronise the clocks of this machine and the KDC",
        Cause::NoKdc => "check the realm's kdc in krb5.conf",
        _ => "run the check again with KRB5_TRACE=/dev/stderr",
    };
    (Level::Error, format!("it cannot {task} ({error}): {advice}"))
}

/// The library makes up for a wrong clock when it calls, but not when it accepts. So a login that works proves nothing.
pub fn clock(cluster: &ClusterStatus) -> Option<Finding> {
    let skew = cluster.clock_skew.filter(|skew| *skew > SKEW_SUSPECT)?;
    let level = if skew >= SKEW_REFUSED { Level::Error } else { Level::Warning };
    Some((level, format!("clock skew of {skew} s between it and this machine: synchronise them, or tickets will fail")))
}

/// Whether a secured member lets the gateway act for `user`.
pub async fn proxy_rights(member: &Member, user: &str) -> Option<Finding> {
    let login = &member.config().kerberos.as_ref()?.login.principal;
    let cause = match read_metrics(member, &member.own_caller().acting_for(user)).await {
        Ok(()) => return Some((Level::Ok, format!("it lets {login} act for {user}"))),
        Err(refusal @ Error::Refused(_)) => cause(refusal),
        // The check of REST says why.
        Err(_) => return None,
    };
    let advice = "set its hadoop.proxyuser.NAME.hosts and .users or .groups, where NAME is the gateway's short name; \
                  if they admit only some users, name one with --as";
    Some((Level::Error, format!("it gives {login} no proxy-user right for {user} ({cause}): {advice}")))
}
