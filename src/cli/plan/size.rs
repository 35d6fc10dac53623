//! The size of each partition: from a file, a description, or a live cluster.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use heddle_runtime::read_file;
use url::Url;
use yarn_api::rest::{Shape, resource};
use yarn_api::{Resource, text};
use yarn_sim::capacity::{Cluster, description};

use super::Failure;
use crate::cli::connection::{self, Connection, LONGEST_ANSWER};
use crate::model::MISSING_HEADER;

const DEADLINE: Duration = Duration::from_secs(30);

type Partitions = BTreeMap<String, Resource>;

#[derive(clap::Args)]
#[group(id = "size", required = true, multiple = false)]
pub struct Source {
    /// JSON with each partition's size: {"": {"memory-mb": 8192, "vcores": 4}}
    #[arg(long, value_name = "FILE")]
    resources: Option<PathBuf>,

    /// The nodes, in one line: 'w[1-20]= res=8192:4;g1=accel res=65536:16'
    #[arg(long, value_name = "LINE")]
    nodes: Option<String>,

    /// A live ResourceManager or gateway, whose nodes give the size
    #[arg(long, value_name = "URL")]
    from: Option<Url>,
}

impl Source {
    pub async fn measure(&self, types: &[String], connection: &Connection) -> Result<Cluster, Failure> {
        let partitions = match (&self.resources, &self.nodes, &self.from) {
            (Some(path), ..) => from_file(path).map_err(|cause| format!("{}: {cause}", path.display()))?,
            (_, Some(line), _) => from_description(line, types)?,
            (.., Some(url)) => from_cluster(url, connection)
                .await
                .map_err(|cause| format!("cannot read the nodes of {url}: {cause}"))?,
            (None, None, None) => Partitions::new(),
        };
        Ok(Cluster::new(partitions))
    }
}

fn from_file(path: &Path) -> Result<Partitions, Failure> {
    const SHAPE: &str = r#"it should look like {"": {"memory-mb": 8192, "vcores": 4}}"#;
    let bytes = read_file(path)?;
    let partitions: Partitions = serde_json::from_str(&text::decode(&bytes)?).map_err(|e| format!("{e}; {SHAPE}"))?;
    if partitions.is_empty() {
        return Err(format!("it names no partition; {SHAPE}").into());
    }
    for (partition, size) in &partitions {
        let lacks = |wanted: &&str| size.iter().all(|(name, _)| name != *wanted);
        if let Some(name) = [Resource::MEMORY, Resource::VCORES].into_iter().find(lacks) {
            return Err(format!("the partition {partition:?} has no {name:?}; {SHAPE}").into());
        }
        if let Some((name, amount)) = size.iter().find(|(_, amount)| *amount < 0) {
            return Err(format!("the partition {partition:?} has {amount} {name}; no amount can be negative").into());
        }
        if partition.trim() != partition {
            return Err(format!("the partition {partition:?} has white space around its name").into());
        }
    }
    Ok(partitions)
}

fn from_description(line: &str, types: &[String]) -> Result<Partitions, Failure> {
    let described = description::nodes(line, types).map_err(|error| format!("--nodes: {error}"))?;
    for word in described.ignored {
        tracing::warn!("--nodes: {word:?} means nothing, and is ignored");
    }
    Ok(add_up(described.nodes.into_iter().map(|node| (node.partition, node.size))))
}

async fn from_cluster(base: &Url, connection: &Connection) -> Result<Partitions, Failure> {
    let mut url = base.clone();
    let mut path = url.path_segments_mut().map_err(|()| "an address starts with http:// or https://")?;
    path.pop_if_empty().extend(["ws", "v1", "cluster", "nodes"]);
    drop(path);
    // A gateway must not leave a member out: the plan would be for a smaller cluster.
    url.query_pairs_mut().append_pair("states", "RUNNING,DECOMMISSIONING").append_pair("partial", "false");

    let client = connection.client(url.scheme() == "https")?;
    let response = connection::send(client.get(url).timeout(DEADLINE).header("Accept", "application/json")).await?;
    match response.status().as_u16() {
        200 => {}
        401 => return Err("it wants a user; add ?user.name=NAME to the address".into()),
        _ => {
            let missing = response.headers().get(MISSING_HEADER).and_then(|members| members.to_str().ok());
            let missing = missing.map(|members| format!(" (missing: {members})")).unwrap_or_default();
            return Err(format!("it answered {}{missing}", response.status()).into());
        }
    }
    let body = connection::body(response, LONGEST_ANSWER).await?;
    let list = Shape::NODES.open_folded(&body).map_err(|error| format!("that is no node list ({error})"))?;
    // Any service may answer `{}`, where an RM with no nodes still names the list.
    if list.is_empty() && !String::from_utf8_lossy(&body).contains(Shape::NODES.root()) {
        return Err("that is no node list".into());
    }
    // A type of which there is none must not demand the dominant calculator.
    let present = |size: Resource| {
        size.iter().filter(|(_, amount)| *amount != 0).collect::<Resource>().plus(&Resource::new(0, 0))
    };
    Ok(add_up(resource::partition_sizes(list.list("node")).into_iter().map(|(name, size)| (name, present(size)))))
}

fn add_up(nodes: impl Iterator<Item = (String, Resource)>) -> Partitions {
    let mut partitions = Partitions::from([(String::new(), Resource::new(0, 0))]);
    for (partition, size) in nodes {
        let total = partitions.entry(partition).or_default();
        *total = std::mem::take(total).plus(&size);
    }
    partitions
}
