//! `heddle check`: probes every member, and says what is wrong and how to mend it.

mod ordering;
mod security;
mod span;
mod web;

use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use hadoop_common::Caller;
use tokio::time::Instant;
use yarn_api::json::Json;
use yarn_api::proto::Method;
use yarn_api::rest::{Request, Shape};
use yarn_api::{Combine, Version};

use super::{Failure, say, serve, store};
use crate::config::Config;
use crate::federation::{ClusterStatus, Error, Federation, from_member};
use crate::member::Member;
use crate::model::{Health, MemberName};
use crate::rest::Problem;
use crate::rpc::RpcResult;
use crate::site::{self, Comparison};
use crate::store::{Store, check_url};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Ok,
    Note,
    Warning,
    Error,
}

type Finding = (Level, String);

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    #[command(flatten)]
    serve: serve::Arguments,
    /// A user that secured members must let the gateway act for [default: probe.user]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    /// Only validate the settings, and call nobody
    #[arg(long)]
    offline: bool,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let config = Config::load(&arguments.serve.input.sources())?;
    let url = arguments.serve.options.store.given(&config.store).unwrap_or(store::DEFAULT);
    check_url(url)?;
    config.check_pool_key(url.starts_with("postgres"))?;
    if arguments.offline {
        for member in &config.members {
            let addresses: Vec<_> = member.resource_managers.iter().map(|rm| rm.web.as_str()).collect();
            say(format_args!("{}: {}", member.name, addresses.join(", ")));
        }
        say("The settings are valid.");
        return Ok(());
    }
    let own = security::gateway(&config).await;
    let mut errors = if own.is_empty() { 0 } else { report("the gateway", own) };
    // Opening the real store would change it.
    let federation = Federation::start(config, Store::open(Store::IN_MEMORY).await?).await?;
    let set = federation.members.current();
    set.probed().await;
    let clusters = federation.members.statuses();
    let user = arguments.user.as_deref();
    let findings =
        join_all(set.members.iter().zip(&clusters).map(|(member, cluster)| check(&set.config, member, cluster, user)))
            .await;
    for (index, (cluster, mut findings)) in clusters.iter().zip(findings).enumerate() {
        if let Some(twin) = clusters[..index].iter().find(|other| cluster.id.is_some() && other.id == cluster.id) {
            let advice = "if both are one cluster, everything counts twice; remove one";
            findings.push((Level::Warning, format!("it has the same cluster id as {}: {advice}", twin.name)));
        }
        errors += report(cluster.name.as_str(), findings);
    }
    report_differences(&site::compare(&set.sites()), &clusters);
    if let findings @ [_, ..] = &span::findings(&set.config.routes, &set.sites())[..] {
        report("jobs on several clusters", findings.to_vec());
    }
    match errors {
        0 => Ok(()),
        1 => Err("the check found 1 error".into()),
        _ => Err(format!("the check found {errors} errors").into()),
    }
}

/// A member that is down has been reported as such.
fn report_differences(Comparison { differences, unknown }: &Comparison, clusters: &[ClusterStatus]) {
    let is_up =
        |name: &MemberName| clusters.iter().any(|cluster| cluster.name == *name && cluster.health == Health::Up);
    let unknown = unknown.iter().filter(|(name, _)| clusters.len() > 1 && is_up(name));
    let mut findings: Vec<_> = unknown.map(|(name, what)| (Level::Note, format!("{name}: {what}"))).collect();
    for difference in differences {
        let values = Vec::from_iter(difference.values.iter().map(|(name, value)| format!("{name} has {value:.200}")));
        let text =
            format!("{}: {}. {} {}", difference.subject, values.join("; "), difference.breaks, difference.remedy);
        findings.push((if difference.cured_by_client_config { Level::Note } else { Level::Warning }, text));
    }
    if !findings.is_empty() {
        report("differences between the clusters", findings);
    }
}

/// Prints a section, and counts its errors.
fn report(title: &str, findings: Vec<Finding>) -> usize {
    say(title);
    for (level, text) in &findings {
        let label = match level {
            Level::Ok => "ok",
            Level::Note => "note",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        say(format_args!("  {label:8} {}", text.replace(char::is_control, " ")));
    }
    findings.iter().filter(|(level, _)| *level == Level::Error).count()
}

async fn check(config: &Config, member: &Member, cluster: &ClusterStatus, user: Option<&str>) -> Vec<Finding> {
    let mut findings = resource_managers(cluster);
    findings.extend(security::clock(cluster));
    if cluster.health != Health::Up {
        return findings;
    }
    let (rest, rpc) = tokio::join!(rest(member), rpc(member, cluster));
    let (rest_works, rpc_works) = (rest.0 == Level::Ok, rpc.0 == Level::Ok);
    findings.extend([rest, rpc]);
    findings.push(match member.snapshot(Duration::ZERO).await {
        Ok(_) => (Level::Ok, "all callers share one view of its applications, and its history is kept".to_owned()),
        Err(problem) => {
            let effect = "each caller's list is fetched apart, it has no history, and lists fail while it is down";
            (Level::Note, format!("it is not shared, so {effect}: {problem}"))
        }
    });
    findings.extend(security::proxy_rights(member, user.unwrap_or(&member.config().probe.user)).await);
    let adds_profiles = config.members.len() > 1 && config.merge.profiles == Combine::Add;
    if rpc_works && adds_profiles && call(member, Method::GetResourceProfiles).await.is_ok() {
        let advice = r#"if clients size containers by profile, set profiles = "largest" under [merge]"#;
        findings.push((Level::Note, format!("resource profiles are on, and those of one name are added up: {advice}")));
    }
    if rest_works {
        let (web, ordering) =
            tokio::join!(web::findings(member), async { ordering::finding(member, cluster.id?).await });
        findings.extend(web.into_iter().chain(ordering));
    }
    findings
}

fn resource_managers(cluster: &ClusterStatus) -> Vec<Finding> {
    let version = cluster.version.as_deref().unwrap_or("of an unknown version");
    let severity = if cluster.health == Health::Up { Level::Warning } else { Level::Error };
    let rms = cluster.resource_managers.iter().map(|rm| match (rm.health, &rm.error) {
        (Health::Up, _) => (Level::Ok, format!("{} is active, Hadoop {version}", rm.url)),
        (Health::Standby, _) => (Level::Ok, format!("{} is standby", rm.url)),
        (_, error) => {
            let cause = error.as_deref().unwrap_or("no answer");
            (severity, format!("{} is down ({cause}): {}", rm.url, advice(cause)))
        }
    });
    let mut findings: Vec<_> = rms.collect();
    if cluster.health == Health::Standby {
        let advice = "list every ResourceManager of the HA set, and check their election with `yarn rmadmin -getAllServiceState`";
        findings.push((Level::Error, format!("no ResourceManager is active: {advice}")));
    }
    if cluster.resource_managers.iter().filter(|rm| rm.health == Health::Up).count() > 1 {
        let advice = "if they are separate clusters, give each its own name";
        findings.push((Level::Error, format!("several ResourceManagers are active: {advice}")));
    }
    if Version::parse(version).is_some_and(|version| !(Version::V2_10..=Version::V3_5).contains(&version)) {
        findings.push((Level::Warning, format!("Heddle is tested with Hadoop 2.10 to 3.5, and this is {version}")));
    }
    findings
}

fn advice(cause: &str) -> &'static str {
    const ADVICE: &[(&str, &str)] = &[
        ("lookup", "check the host's name, and this machine's DNS"),
        ("refused", "start the ResourceManager, or give the port of its yarn.resourcemanager.webapp.address"),
        ("403", "set user under [probe] to one that the cluster admits"),
        ("404", "check that this is the ResourceManager's web port; behind Knox, end it with /resourcemanager/v1"),
        ("no answer", "the ResourceManager may be frozen, or a firewall may drop its traffic"),
        ("no connection", "a firewall may drop its traffic; for a distant cluster, raise connect_timeout"),
    ];
    let known = security::ADVICE.iter().chain(ADVICE).find(|(sign, _)| cause.contains(sign));
    known.map_or(
        "check that this is the ResourceManager's web port, and whether it takes http or https",
        |(_, advice)| advice,
    )
}

async fn rest(member: &Member) -> Finding {
    match read_metrics(member, &member.own_caller()).await {
        Ok(()) => (Level::Ok, "REST answers".into()),
        Err(error) => {
            (Level::Error, format!("its metrics cannot be read ({}): see the ResourceManager's log", cause(error)))
        }
    }
}

async fn read_metrics(member: &Member, caller: &Caller) -> Result<(), Problem> {
    from_member(member.name(), member.metrics(&Request::api(caller, &["metrics"]), Instant::now()).await).map(drop)
}

/// What `pick` makes of a document, if that can be read.
async fn read<T>(member: &Member, request: &Request, shape: Shape, pick: impl FnOnce(&Json) -> T) -> Option<T> {
    let document = member.read(request, Instant::now()).await.into_answer()?;
    Some(pick(&shape.open(&document).ok()?))
}

async fn call(member: &Member, method: Method) -> RpcResult {
    from_member(member.name(), member.rpc_read(&member.own_caller(), method, Bytes::new(), Instant::now()).await)
}

fn cause(problem: Problem) -> String {
    let reply = problem.into_answer().value;
    reply.exception().map_or_else(|| reply.status.to_string(), |exception| exception.message)
}

async fn rpc(member: &Member, cluster: &ClusterStatus) -> Finding {
    const HINT: &str = r#"set rpc = ["HOST:8032"] in the cluster's config. What needs only REST works without it"#;
    let Some(address) = cluster.resource_managers.first().and_then(|rm| rm.rpc.as_ref()) else {
        return (Level::Warning, format!("its /conf gives no RPC address: {HINT}"));
    };
    match call(member, Method::GetResourceTypeInfo).await {
        Ok(_) => (Level::Ok, format!("RPC answers at {address}")),
        Err(Error::Refused(refusal)) => {
            let (caller, cause) = (member.own_caller(), refusal.value.simple_name());
            let advice = "set user under [probe] to one that the cluster admits";
            (Level::Warning, format!("RPC at {address} refuses {} ({cause}): {advice}", caller.user()))
        }
        Err(Error::Unavailable(cause)) if ["principal", "protection"].iter().any(|it| cause.value.contains(it)) => {
            let advice = "compare the cluster's principal and rpc_protection with its ResourceManager's";
            (Level::Error, format!("RPC at {address} fails ({}): {advice}", cause.value))
        }
        Err(Error::Unavailable(cause) | Error::Unsupported(cause)) => {
            (Level::Warning, format!("RPC at {address} fails ({}): open that port, or {HINT}", cause.value))
        }
    }
}
