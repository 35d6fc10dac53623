//! `heddle client-config`: the `yarn-site.xml` that points clients at the gateway.

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::str::FromStr;
use std::time::Duration;

use futures::future::join_all;
use yarn_api::proto::master::{DIRECT_SLOTS, scheduler_variable, web_variable};

use super::Failure;
use super::connection::{self, Connection, LONGEST_ANSWER};
use crate::config::WebAddress;
use crate::model::{LISTENERS_ROUTE, Listeners, Replica};

/// Hadoop's 30 s would stall a job that long whenever a gateway restarts or a cluster fails over.
const RETRY_INTERVAL_MS: u32 = 2000;
const TIMEOUT: Duration = Duration::from_secs(10);
/// For a gateway that need not be running.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// Each gateway as clients and nodes reach it, like gw.example.org,http=8088,rpc=8032,scheduler=8030. Ports may be
    /// left out. Clients fail over between several [default: 127.0.0.1]
    #[arg(value_name = "GATEWAY")]
    gateways: Vec<Gateway>,
    /// A running gateway, as clients and nodes reach it. It is asked for its other ports. May be repeated
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<WebAddress>,
    /// Send application masters straight to their cluster. The gateways need `masters.direct = true`
    #[arg(long)]
    direct: bool,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Debug)]
struct Gateway {
    host: url::Host,
    http: u16,
    is_https: bool,
    rpc: u16,
    scheduler: u16,
}

impl FromStr for Gateway {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut pieces = text.split(',').map(str::trim);
        let name = pieces.next().unwrap_or_default();
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:[]".contains(c));
        let host = url::Host::parse(name).ok().filter(|_| plain);
        let host =
            host.ok_or_else(|| format!("{name:?} is no host; write it like gw.example.org,http=8088,rpc=8032"))?;
        if ["0.0.0.0", "[::]"].contains(&name) {
            return Err(format!("{name} is an address to listen on; name one that clients can dial"));
        }
        let mut gateway = Self {
            host,
            http: Listeners::HTTP_PORT,
            is_https: false,
            rpc: Listeners::RPC_PORT,
            scheduler: Listeners::SCHEDULER_PORT,
        };
        for piece in pieces {
            let (port, number) = match piece.split_once('=') {
                Some(("http", number)) => (&mut gateway.http, number),
                Some(("https", number)) => {
                    gateway.is_https = true;
                    (&mut gateway.http, number)
                }
                Some(("rpc", number)) => (&mut gateway.rpc, number),
                Some(("scheduler", number)) => (&mut gateway.scheduler, number),
                _ => {
                    return Err(format!(
                        "{piece:?} is no http=, https=, rpc= or scheduler=PORT; put spaces between gateways"
                    ));
                }
            };
            *port = number.parse::<NonZeroU16>().map_err(|_| format!("{number:?} is no port"))?.get();
        }
        Ok(gateway)
    }
}

pub async fn run(Arguments { mut gateways, urls, direct, connection }: Arguments) -> Result<(), Failure> {
    let is_ha_set = gateways.len() + urls.len() > 1;
    let mut stores = Vec::new();
    if is_ha_set {
        stores.extend(join_all(gateways.iter().map(|gateway| gateway.store(&connection))).await.into_iter().flatten());
    }
    for url in &urls {
        let not_a_gateway = |error| format!("{url} does not answer as a gateway: {error}");
        let Replica { listeners, store } = ask(url, &connection, TIMEOUT).await.map_err(not_a_gateway)?;
        if is_ha_set {
            let unknown = || format!("{url} does not name its store: the store is down, or the gateway is too old");
            stores.push((url.to_string(), store.ok_or_else(unknown)?));
        }
        gateways.push(Gateway::at(url, listeners)?);
    }
    if let Some([(one, _), (other, _)]) = stores.array_windows().find(|[one, other]| one.1 != other.1) {
        let hint = "Give them one PostgreSQL database with --store, or name only one of them";
        let cause =
            format!("{one} and {other} have separate stores, so a client that fails over could run a job twice");
        return Err(format!("{cause}. {hint}").into());
    }
    if gateways.is_empty() {
        gateways.push("127.0.0.1".parse()?);
    }
    let mut out = io::stdout().lock();
    writeln!(out, "<?xml version=\"1.0\"?>\n<configuration>")?;
    for (key, value) in settings(&gateways, direct) {
        let name = format!("<name>yarn.resourcemanager.{key}</name>");
        writeln!(out, "  <property>\n    {name}\n    <value>{value}</value>\n  </property>")?;
    }
    Ok(writeln!(out, "</configuration>")?)
}

async fn ask(address: &WebAddress, connection: &Connection, timeout: Duration) -> Result<Replica, Failure> {
    let request = connection.client(address.is_https())?.get(format!("{address}{LISTENERS_ROUTE}")).timeout(timeout);
    let reply = connection::body(connection::send(request).await?.error_for_status()?, LONGEST_ANSWER).await?;
    Ok(serde_json::from_slice(&reply)?)
}

impl Gateway {
    fn at(address: &WebAddress, Listeners { rpc, scheduler, .. }: Listeners) -> Result<Self, Failure> {
        Ok(Self {
            http: url::Url::parse(address.as_str())?.port_or_known_default().unwrap_or_default(),
            is_https: address.is_https(),
            rpc: rpc.port(),
            scheduler: scheduler.port(),
            ..address.host().parse()?
        })
    }

    /// Its address and its store's id, if it is running.
    async fn store(&self, connection: &Connection) -> Option<(String, String)> {
        let address = format!("{}://{}:{}", if self.is_https { "https" } else { "http" }, self.host, self.http);
        let store = ask(&address.parse().ok()?, connection, SHORT_TIMEOUT).await.ok()?.store?;
        Some((address, store))
    }
}

/// Keys are below `yarn.resourcemanager`.
fn settings(gateways: &[Gateway], direct: bool) -> Vec<(String, String)> {
    let mut settings = vec![("connect.retry-interval.ms".to_owned(), RETRY_INTERVAL_MS.to_string())];
    // A direct master takes its home's RMs for the HA set, so the set needs room for them all.
    let count = if direct { gateways.len().max(DIRECT_SLOTS) } else { gateways.len() };
    if count > 1 {
        let ids: Vec<_> = (1..=count).map(|slot| format!("heddle{slot}")).collect();
        settings.extend([("ha.enabled".to_owned(), "true".to_owned()), ("ha.rm-ids".to_owned(), ids.join(","))]);
    }
    for (slot, gateway) in (1..=count).zip(gateways.iter().cycle()) {
        let address = |port| format!("{}:{port}", gateway.host);
        // Without the variable, as in a client or an unmanaged master, Hadoop takes what follows `:-`.
        let unless_set = |variable, port| match direct {
            true => format!("${{env.{variable}:-{}}}", address(port)),
            false => address(port),
        };
        let suffix = if count > 1 { format!(".heddle{slot}") } else { String::new() };
        let addresses = [
            ("address", address(gateway.rpc)),
            ("admin.address", address(gateway.rpc)),
            ("scheduler.address", unless_set(scheduler_variable(slot), gateway.scheduler)),
            ("webapp.address", unless_set(web_variable(slot), gateway.http)),
        ];
        settings.extend(addresses.map(|(key, value)| (format!("{key}{suffix}"), value)));
        if gateway.is_https {
            settings.push((format!("webapp.https.address{suffix}"), unless_set(web_variable(slot), gateway.http)));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(gateways: &[&str], direct: bool) -> Vec<String> {
        let gateways: Vec<_> = gateways.iter().map(|gateway| gateway.parse().unwrap()).collect();
        settings(&gateways, direct).iter().map(|(key, value)| format!("{key}={value}")).collect()
    }

    #[test]
    fn one_gateway_needs_no_ha_set() {
        let expected = [
            "connect.retry-interval.ms=2000",
            "address=gw:1",
            "admin.address=gw:1",
            "scheduler.address=gw:8030",
            "webapp.address=gw:8088",
        ];
        assert_eq!(lines(&["gw,rpc=1"], false), expected);
    }

    #[test]
    fn several_gateways_are_an_ha_set() {
        let lines = lines(&["a", "[::1],scheduler=2"], false);
        for line in ["ha.rm-ids=heddle1,heddle2", "address.heddle1=a:8032", "scheduler.address.heddle2=[::1]:2"] {
            assert!(lines.contains(&line.to_owned()), "{line}");
        }
    }

    #[test]
    fn a_direct_master_falls_back_on_the_relay() {
        let line = "scheduler.address.heddle2=${env.HEDDLE_SCHEDULER_2:-gw:8030}".to_owned();
        assert!(lines(&["gw"], true).contains(&line));
    }

    #[test]
    fn what_no_client_could_dial_is_refused() {
        for text in ["", "gw:8088", "http://gw", "a,b", "gw,rpc=0", "gw,rpc=70000", "0.0.0.0", "a&b", "${x}"] {
            assert!(text.parse::<Gateway>().is_err(), "{text}");
        }
    }
}
