//! `heddle client-config`: the Hadoop config that points clients at the gateway.

mod folder;

use std::io::{self, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use super::Failure;
use super::connection::{self, Connection, LONGEST_ANSWER};
use crate::config::WebAddress;
use crate::model::{Addresses, LISTENERS_ROUTE, Listeners, Replica};
use crate::site::{self, MasterRoutes};

const TIMEOUT: Duration = Duration::from_secs(10);
/// For a gateway that need not be running.
const SHORT_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Arguments {
    /// Each gateway as clients and nodes reach it, like gw.example.org,http=8088,rpc=8032,scheduler=8030. Ports may be
    /// left out. Clients fail over between several [default: 127.0.0.1]
    #[arg(value_name = "GATEWAY")]
    gateways: Vec<Gateway>,
    /// A running gateway or its load balancer. It is asked for its other ports. May be repeated
    #[arg(long = "url", value_name = "URL")]
    urls: Vec<WebAddress>,
    /// Send application masters straight to their cluster. The gateways need `masters.direct = true`
    #[arg(long)]
    direct: bool,
    /// Write a whole config that holds on every cluster into this folder. The gateway must be running
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Debug)]
struct Gateway(Addresses);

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
        let [mut http, mut rpc, mut scheduler] = [Listeners::HTTP_PORT, Listeners::RPC_PORT, Listeners::SCHEDULER_PORT];
        let mut is_https = false;
        for piece in pieces {
            let (port, number) = match piece.split_once('=') {
                Some(("http", number)) => (&mut http, number),
                Some(("https", number)) => {
                    is_https = true;
                    (&mut http, number)
                }
                Some(("rpc", number)) => (&mut rpc, number),
                Some(("scheduler", number)) => (&mut scheduler, number),
                _ => {
                    return Err(format!(
                        "{piece:?} is no http=, https=, rpc= or scheduler=PORT; put spaces between gateways"
                    ));
                }
            };
            *port = number.parse::<NonZeroU16>().map_err(|_| format!("{number:?} is no port"))?.get();
        }
        Ok(Self(Addresses::on(&host.to_string(), [http, rpc, scheduler], is_https)))
    }
}

pub async fn run(Arguments { gateways, urls, direct, out, connection }: Arguments) -> Result<(), Failure> {
    let is_ha_set = gateways.len() + urls.len() > 1;
    let (mut gateways, mut stores) = (Vec::from_iter(gateways.into_iter().map(|it| it.0)), Vec::new());
    let mut routes = MasterRoutes { direct, home_is_proxy: false };
    for gateway in &gateways {
        if let Ok(replica) = ask(&gateway.url, &connection, SHORT_TIMEOUT).await {
            routes.home_is_proxy |= replica.public.is_some();
            stores.extend(replica.store.map(|store| (gateway.url.clone(), store)));
        }
    }
    let source = urls.first().map(ToString::to_string).or(gateways.first().map(|it| it.url.clone()));
    for url in &urls {
        let not_a_gateway = |error| format!("{url} does not answer as a gateway: {error}");
        let replica = ask(url.as_str(), &connection, TIMEOUT).await.map_err(not_a_gateway)?;
        routes.home_is_proxy |= replica.public.is_some();
        gateways.push(addresses(url, &replica)?);
        if is_ha_set {
            let unknown = || format!("{url} does not name its store: the store is down, or the gateway is too old");
            stores.push((url.to_string(), replica.store.ok_or_else(unknown)?));
        }
    }
    if let Some([(one, _), (other, _)]) = stores.array_windows().find(|[one, other]| one.1 != other.1) {
        let hint = "Give them one PostgreSQL database with --store, or name only one of them";
        let cause =
            format!("{one} and {other} have separate stores, so a client that fails over could run a job twice");
        return Err(format!("{cause}. {hint}").into());
    }
    gateways.dedup();
    if gateways.is_empty() {
        gateways.push("127.0.0.1".parse::<Gateway>()?.0);
    }
    let mut addresses = site::address_settings(&gateways, routes);
    let Some(folder) = out else {
        addresses.0.retain(|key, _| site::file_of(key) == "yarn-site.xml");
        return Ok(write!(
            io::stdout(),
            "<?xml version=\"1.0\"?>\n<configuration>\n{}</configuration>\n",
            addresses.to_xml()
        )?);
    };
    let mut conf = folder::fetch(source.as_ref().unwrap_or(&gateways[0].url), &connection).await?;
    conf.0.retain(|key, _| !key.starts_with("yarn.resourcemanager.") || key.contains(".principal"));
    conf.0.extend(addresses.0);
    folder::write(&folder, &conf)
}

async fn ask(url: &str, connection: &Connection, timeout: Duration) -> Result<Replica, Failure> {
    let request = connection.client(url.starts_with("https:"))?.get(format!("{url}{LISTENERS_ROUTE}")).timeout(timeout);
    let reply = connection::body(connection::send(request).await?.error_for_status()?, LONGEST_ANSWER).await?;
    Ok(serde_json::from_slice(&reply)?)
}

/// A replica's own ports say nothing of those of a balancer in front of it.
fn addresses(url: &WebAddress, replica: &Replica) -> Result<Addresses, String> {
    let own = Addresses::on(url.host(), replica.listeners.ports(), url.is_https());
    match &replica.public {
        Some(public) => Ok(public.clone()),
        None if own.http == url.host_and_port() && !replica.proxied => Ok(own),
        None => Err(format!(
            "{url} leads to a gateway through a proxy, whose other ports are unknown. Set [public] in the gateway's \
             config, or give them in place of --url, as {},http=PORT,rpc=PORT,scheduler=PORT",
            url.host()
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_is_left_out_is_an_rms() {
        let Gateway(addresses) = "[::1],scheduler=2,https=3".parse().unwrap();

        assert_eq!(addresses, Addresses::on("[::1]", [3, 8032, 2], true));
    }

    #[test]
    fn what_no_client_could_dial_is_refused() {
        for text in ["", "gw:8088", "http://gw", "a,b", "gw,rpc=0", "gw,rpc=70000", "0.0.0.0", "a&b", "${x}"] {
            assert!(text.parse::<Gateway>().is_err(), "{text}");
        }
    }
}
