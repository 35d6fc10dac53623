//! The values of the Router's znodes.

use prost::Message;
use yarn_api::json::Json;
use yarn_api::proto::Malformed;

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
    /// The weights for new jobs.
    pub const HOMES: &str = "routerPolicyWeights";
    /// The weights for their containers.
    pub const CONTAINERS: &str = "amrmPolicyWeights";

    /// The weight of each cluster in the map `name`.
    pub fn weights(&self, name: &str) -> Result<Vec<(String, f64)>, Malformed> {
        let text = String::from_utf8_lossy(&self.parameters);
        let parameters = Json::parse(&text).map_err(|error| Malformed::new(error.to_string()))?;
        let weights = parameters.fields().iter().find(|(key, _)| key == name);
        let weights = match weights {
            Some((_, weights)) if weights.is_empty() || !weights.fields().is_empty() => weights,
            None if name == Self::CONTAINERS => return Ok(Vec::new()),
            _ => return Err(Malformed::new(format!("there is no map of {name}"))),
        };
        let mut pairs = Vec::new();
        for (key, value) in weights.fields() {
            // Hadoop 3.5 writes `{"east":0.7}`, and earlier ones `{"entry":[{"key":{"id":"east"},"value":"0.7"}]}`.
            match value {
                Json::Array(_) | Json::Object(_) if key == "entry" => {
                    pairs.extend(value.items().map(|entry| (entry.get("key").get("id").text(), entry.get("value"))));
                }
                _ => pairs.push((key.as_ref(), value)),
            }
        }
        let read = |(cluster, weight): (&str, &Json)| match weight.as_f64() {
            _ if cluster.is_empty() => Err(Malformed::new("a weight names no cluster")),
            Some(weight) => Ok((cluster.to_owned(), weight)),
            None => Err(Malformed::new("a weight is no number")),
        };
        pairs.into_iter().map(read).collect()
    }
}

/// The cluster in an application's or a reservation's znode. Before Hadoop 3.4, both hold nothing else.
pub fn home(value: &[u8]) -> Result<String, Malformed> {
    let cluster = Application::decode(value)?.home.map_or_else(|| Cluster::decode(value), Ok)?;
    if cluster.id.is_empty() { Err(Malformed::new("it names no cluster")) } else { Ok(cluster.id) }
}
