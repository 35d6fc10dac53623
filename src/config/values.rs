//! The kinds of value that several sections of the config file have.

use std::net::SocketAddr;
use std::time::Duration;

use hadoop_rpc::security::network;
use ipnet::IpNet;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "write a string, or a list of them")]
pub enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::Many(texts) => texts,
        }
    }
}

pub fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    const HINT: &str = r#"write a duration of up to a year, with its unit and in quotes, such as "500ms" or "10s""#;
    let text = String::deserialize(input).map_err(|_| D::Error::custom(HINT))?;
    let duration = humantime::parse_duration(text.trim()).ok().filter(|duration| duration.as_secs() <= 366 * 86_400);
    duration.ok_or_else(|| D::Error::custom(format!("{text:?} is not valid: {HINT}")))
}

/// A duration that is not zero.
pub fn wait<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    Some(duration(input)?)
        .filter(|wait| !wait.is_zero())
        .ok_or_else(|| D::Error::custom("this wait must be longer than 0"))
}

pub fn socket_address<'de, D: Deserializer<'de>>(input: D) -> Result<SocketAddr, D::Error> {
    super::address::listen_address(&String::deserialize(input)?).map_err(D::Error::custom)
}

pub fn some_socket_address<'de, D: Deserializer<'de>>(input: D) -> Result<Option<SocketAddr>, D::Error> {
    socket_address(input).map(Some)
}

pub fn origins<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    Vec::<String>::deserialize(input)?.iter().map(|text| origin(text)).collect()
}

pub fn some_origin<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    origin(&String::deserialize(input)?).map(Some)
}

fn origin<E: serde::de::Error>(text: &str) -> Result<String, E> {
    match url::Url::parse(text).map(|url| url.origin()) {
        Ok(origin) if origin.is_tuple() => Ok(origin.ascii_serialization()),
        _ => Err(E::custom(format!(r#"{text:?} is no web origin: write one such as "https://hue.example.com""#))),
    }
}

pub fn networks<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<IpNet>, D::Error> {
    let refusal = |text| D::Error::custom(format!(r#"{text:?} is no network: write one such as "10.1.0.0/16""#));
    Vec::<String>::deserialize(input)?
        .into_iter()
        .map(|text| network(text.trim()).ok_or_else(|| refusal(text)))
        .collect()
}
