//! `heddle plan`: what each queue of a `capacity-scheduler.xml` really gets.

mod diff;
mod json;
mod size;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use heddle_runtime::read_file;
use yarn_api::Property;
use yarn_api::properties::Properties;
use yarn_sim::capacity::{self, Allotment, Cluster, Queue, Refusal, Share, Tree, Warning};

use super::{Failure, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// A capacity-scheduler.xml
    file: PathBuf,

    #[command(flatten)]
    size: size::Source,

    #[command(flatten)]
    connection: super::connection::Connection,

    /// Another Hadoop file that the ResourceManager reads, such as yarn-site.xml or resource-types.xml; repeatable
    #[arg(long, value_name = "FILE")]
    site: Vec<PathBuf>,

    /// Show what changes when OTHER replaces the file
    #[arg(long, value_name = "OTHER")]
    diff: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// One file, applied to one cluster.
struct Plan<'a> {
    file: &'a Path,
    cluster: &'a Cluster,
    tree: Tree,
    allotment: Allotment,
}

pub async fn run(arguments: Arguments) -> Result<(), Failure> {
    let Arguments { file, size, connection, site, diff, json } = &arguments;
    let properties = load(site, file)?;
    let cluster = size.measure(&capacity::resource_types(&properties), connection).await?;
    let plan = Plan::new(file, &properties, site, &cluster)?;
    let other = diff.as_ref().map(|other| Plan::new(other, &load(site, other)?, site, &cluster)).transpose()?;

    let mut out = BufWriter::new(io::stdout().lock());
    let written = match (json, &other) {
        (true, other) => json::write(&mut out, &plan, other.as_ref()),
        (false, Some(other)) => diff::write(&mut out, &plan, other),
        (false, None) => text::write(&mut out, &plan),
    };
    Ok(written.and_then(|()| out.flush())?)
}

impl<'a> Plan<'a> {
    fn new(file: &'a Path, properties: &[Property], site: &[PathBuf], cluster: &'a Cluster) -> Result<Self, Failure> {
        let types: Vec<_> = cluster.total.iter().map(|(name, _)| name.to_owned()).collect();
        let mut tree = Tree::read(properties, &types).map_err(|refusal| explain(&refusal, file, site))?;
        // Most of a site file has nothing to do with queues, which needs no saying.
        tree.left_out.retain(|left_out| !site.iter().any(|site| site.as_os_str() == &*left_out.property.file));
        let allotment = tree.allot(cluster);
        Ok(Self { file, cluster, tree, allotment })
    }

    fn shares(&self, partition: &str) -> impl Iterator<Item = (&Queue, &Share)> {
        self.tree.queues.iter().enumerate().map(move |(id, queue)| (queue, self.allotment.share(id, partition)))
    }

    fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.tree.warnings.iter().chain(&self.allotment.warnings)
    }
}

fn explain(refusal: &Refusal, file: &Path, site: &[PathBuf]) -> String {
    let hint = if site.is_empty() && refusal.cause.contains("yarn-site.xml") { " (give it with --site)" } else { "" };
    let lines = [format!("a ResourceManager would refuse {}", file.display()), format!("{refusal}{hint}")];
    let misread = refusal.misread.iter().map(|warning| format!("note: {}", warning.message));
    lines.into_iter().chain(misread).map(|line| table::printable(&line)).collect::<Vec<_>>().join("\n")
}

fn load(site: &[PathBuf], file: &Path) -> Result<Vec<Property>, Failure> {
    let mut properties = Properties::default();
    for path in site.iter().map(PathBuf::as_path).chain([file]) {
        properties.add_file(path, &read_file)?;
    }
    let properties = properties.expanded(&|name| std::env::var(name).ok())?;
    let other_scheduler = |it: &&Property| {
        let class = it.value.trim();
        it.name == "yarn.resourcemanager.scheduler.class"
            && (class.ends_with("FairScheduler") || class.ends_with("FifoScheduler"))
    };
    if let Some(Property { file, line, value, .. }) = properties.iter().find(other_scheduler) {
        let class = table::printable(value.trim().rsplit('.').next().unwrap_or_default());
        return Err(
            format!("{file}:{line}: the cluster runs the {class}, and plan knows only the Capacity Scheduler").into()
        );
    }
    Ok(properties)
}
