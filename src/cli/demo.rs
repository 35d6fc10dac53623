//! `heddle demo`: a gateway over three built-in clusters, with jobs coming and going. It writes no file.

mod jobs;

use std::collections::BTreeMap;

use yarn_api::Resource;
use yarn_sim::{Sim, Spec, Workload, capacity};

use self::jobs::{Jobs, RULES};
use super::Failure;
use super::gateway::{Gateway, Options};
use crate::config::Config;
use crate::store::Store;
use crate::telemetry;

/// One of the demo's clusters.
struct Site {
    name: &'static str,
    summary: &'static str,
    nodes: &'static str,
    partitions: Option<&'static str>,
    /// `KEY=VALUE` words. A key that does not start with `yarn.` is the Capacity Scheduler's.
    settings: &'static str,
    jobs_per_minute: f64,
}

const COMMON_SETTINGS: &str = "
    yarn.scheduler.maximum-allocation-mb=32768 yarn.scheduler.maximum-allocation-vcores=8
    yarn.resourcemanager.max-completed-applications=500 yarn.cluster.max-application-priority=10
    resource-calculator=org.apache.hadoop.yarn.util.resource.DominantResourceCalculator
    maximum-am-resource-percent=0.5 user-limit-factor=2";

const SITES: [Site; 3] = [
    Site {
        name: "east",
        summary: "16 nodes, 4 of them labelled ssd; takes reservations",
        nodes: "w[01-12].east= res=32768:16;s[1-4].east=ssd res=32768:16",
        partitions: Some("ssd=0,false"),
        settings: "
            root.queues=default,prod,nightly root.default.capacity=30 root.prod.capacity=50
            root.nightly.capacity=20 root.nightly.reservable=true
            root.prod.queues=etl,bi root.prod.etl.capacity=70 root.prod.bi.capacity=30 root.prod.bi.maximum-capacity=50
            root.prod.accessible-node-labels.ssd.capacity=100 root.prod.etl.accessible-node-labels.ssd.capacity=100",
        jobs_per_minute: 30.0,
    },
    Site {
        name: "west",
        summary: "10 nodes, 2 of them in the partition gpu; queues by weight",
        nodes: "w[1-8].west= res=32768:16;g[1-2].west=gpu res=131072:32:8",
        partitions: None,
        settings: "
            yarn.resource-types=yarn.io/gpu
            root.queues=default,prod,ml root.default.capacity=1w root.prod.capacity=2w root.ml.capacity=1w
            root.prod.queues=etl root.prod.etl.capacity=100 root.ml.accessible-node-labels.gpu.capacity=1w",
        jobs_per_minute: 20.0,
    },
    Site {
        name: "north",
        summary: "3 small nodes, so jobs wait",
        nodes: "w[1-3].north= res=16384:8",
        partitions: None,
        settings: "root.queues=default,dev root.default.capacity=60 root.dev.capacity=40",
        jobs_per_minute: 8.0,
    },
];

const THINGS_TO_TRY: [(&str, &str); 7] = [
    ("/ws/v1/cluster/metrics", "all three as one ResourceManager"),
    ("/ws/v1/cluster/apps?states=RUNNING&limit=3", "running jobs"),
    ("/clusters/west/ws/v1/cluster/nodes", "one cluster alone"),
    ("/heddle/v1/clusters", "the health of each"),
    ("/heddle/v1/queues", "queues, by cluster and by user"),
    ("/heddle/v1/pool", "the jobs that wait at the gateway"),
    ("/heddle/v1/resource-types", "merged over Hadoop's RPC"),
];

// A shell that is set up for a real gateway must not lend the demo its store.
#[derive(clap::Args)]
#[command(mut_arg("store", |store| store.env(None).help("Where to keep ids, homes and the audit trail [default: in memory]")))]
pub struct Arguments {
    #[command(flatten)]
    options: Options,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let mut clusters = Vec::new();
    for (site, seed) in SITES.iter().zip(1..) {
        clusters.push(Sim::start(site.spec(seed)).await?);
    }
    let table = |(site, sim): (&Site, &Sim)| {
        format!("clusters.{}.resource_managers = ['http://{}']\n", site.name, sim.addresses().http)
    };
    let mut config =
        Config::parse("demo".as_ref(), &(String::from_iter(SITES.iter().zip(&clusters).map(table)) + RULES))?;
    config.store.url = Some(Store::IN_MEMORY.to_owned());
    config.operators.trust_loopback = true;
    let gateway = Gateway::start(config, &arguments.options).await?;
    let url = format!("http://{}", gateway.listeners().http);
    telemetry::print_line(welcome(&url, &clusters));
    let jobs = Jobs::new(gateway.listeners())?;
    tokio::spawn(jobs.clone().sweep());
    tokio::spawn(jobs.backfill(clusters));
    gateway.run(None).await
}

fn welcome(url: &str, clusters: &[Sim]) -> String {
    let mut lines = vec![format!("Heddle is at {url}, in front of three simulated clusters:\n")];
    lines.extend(SITES.iter().map(|site| format!("  {:6} {}", site.name, site.summary)));
    lines.push(format!("\nIts dashboard is at {url}/cluster"));
    lines.push("The job \"backfill\" is too large for west, so it gets containers from east too.".to_owned());
    lines.push("\nTry these in another terminal:\n".to_owned());
    let commands = THINGS_TO_TRY.map(|(path, _)| format!("curl '{url}{path}'"));
    let width = commands.iter().map(String::len).max().unwrap_or_default();
    lines
        .extend(commands.iter().zip(THINGS_TO_TRY).map(|(command, (_, what))| format!("  {command:width$}  # {what}")));
    lines.push("\nOr point Hadoop's own client at it:\n".to_owned());
    lines.push(format!("  mkdir demo-conf && heddle client-config --url {url} > demo-conf/yarn-site.xml"));
    lines.push("  yarn --config demo-conf application -list".to_owned());
    if let Some((site, sim)) = SITES.iter().zip(clusters).next_back() {
        let fault = format!("http://{}/sim/fault", sim.addresses().control);
        lines.push(format!("\nTake {} down, see the header Heddle-Missing, and bring it back:\n", site.name));
        lines.push(format!(r#"  curl -X PUT {fault} -d '{{"fault":"refuse"}}'"#));
        lines.push(format!("  curl -I {url}/ws/v1/cluster/metrics"));
        lines.push(format!("  curl -X DELETE {fault}"));
    }
    lines.push("\nCtrl-C stops it all.\n".to_owned());
    lines.join("\n")
}

impl Site {
    fn spec(&self, seed: u64) -> Spec {
        let words = COMMON_SETTINGS.split_whitespace().chain(self.settings.split_whitespace());
        let settings = words.filter_map(|word| word.split_once('=')).map(|(key, value)| {
            let prefix = if key.starts_with("yarn.") { "" } else { capacity::PREFIX };
            (format!("{prefix}{key}"), value.to_owned())
        });
        Spec {
            settings: settings.collect(),
            nodes: Some(self.nodes.to_owned()),
            partitions: self.partitions.map(str::to_owned),
            profiles: BTreeMap::from([("default".to_owned(), Resource::new(2048, 1))]),
            workload: Workload { seed, per_minute: self.jobs_per_minute, running: 4, finished: 10, reservations: 3 },
            ..Spec::default()
        }
    }
}
