//! The values of the Router's znodes.

use prost::Message;

use crate::wire::json::Json;
use crate::wire::proto::Malformed;

/// A cluster, as its active RM last registered it. Each address is `host:port`.
#[derive(Clone, PartialEq, Message)]
pub struct Membership {
    #[prost(message, required, tag = "1")]
    pub cluster: Cluster,
    #[prost(string, tag = "2")]
    pub scheduler: String,
    #[prost(string, tag = "3")]
    pub rpc: String,
    #[prost(string, tag = "5")]
    pub web: String,
    #[prost(int64, tag = "6")]
    pub heartbeat: i64,
    #[prost(enumeration = "State", tag = "7")]
    pub state: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
pub enum State {
    New = 1,
    Running = 2,
    Unhealthy = 3,
    Decommissioning = 4,
    Lost = 5,
    Unregistered = 6,
    Decommissioned = 7,
}

#[derive(Clone, PartialEq, Message)]
pub struct Cluster {
    #[prost(string, tag = "1")]
    pub id: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct Policy {
    /// As clients spell it, or `*` for all the others.
    #[prost(string, tag = "1")]
    pub queue: String,
    /// A Java class.
    #[prost(string, tag = "2")]
    pub manager: String,
    #[prost(bytes = "vec", tag = "3")]
    pub parameters: Vec<u8>,
}

#[derive(Clone, PartialEq, Message)]
struct Application {
    #[prost(message, optional, tag = "2")]
    home: Option<Cluster>,
}

impl Policy {
    /// The weight of each cluster for new jobs.
    pub fn weights(&self) -> Result<Vec<(String, f64)>, Malformed> {
        let text = String::from_utf8_lossy(&self.parameters);
        let parameters = Json::parse(&text).map_err(|error| Malformed::new(error.to_string()))?;
        let weight = |entry: &Json| {
            let weight = entry.get("value").as_f64().ok_or_else(|| Malformed::new("a weight is no number"))?;
            Ok((entry.get("key").get("id").text().to_owned(), weight))
        };
        parameters.get("routerPolicyWeights").list("entry").map(weight).collect()
    }
}

/// The cluster in an application's or a reservation's znode. Before Hadoop 3.4, both hold nothing else.
pub fn home(value: &[u8]) -> Result<String, Malformed> {
    let cluster = Application::decode(value)?.home.map_or_else(|| Cluster::decode(value), Ok)?;
    if cluster.id.is_empty() { Err(Malformed::new("it names no cluster")) } else { Ok(cluster.id) }
}
