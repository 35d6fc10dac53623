//! The kinds of value that several sections of the config file have.

use std::collections::BTreeMap;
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
    let hint = r#"write a duration of up to a year, with its unit and in quotes, such as "500ms" or "10s""#;
    duration_within(input, 0..=YEAR_SECONDS, hint)
}

pub fn years<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let hint = r#"write a duration from a second to 50 years, with its unit and in quotes, such as "90d""#;
    duration_within(input, 1..=50 * YEAR_SECONDS, hint)
}

const YEAR_SECONDS: u64 = 366 * 86_400;

fn duration_within<'de, D: Deserializer<'de>>(
    input: D,
    seconds: std::ops::RangeInclusive<u64>,
    hint: &str,
) -> Result<Duration, D::Error> {
    let text = String::deserialize(input).map_err(|_| D::Error::custom(hint))?;
    let duration = humantime::parse_duration(text.trim()).ok().filter(|duration| seconds.contains(&duration.as_secs()));
    duration.ok_or_else(|| D::Error::custom(format!("{text:?} is not valid: {hint}")))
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

/// Hadoop's settings. Without quotes, TOML reads the dots of a name as nested tables, and a value as a number or a truth.
pub fn settings<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let (mut flat, mut left) = (BTreeMap::new(), Vec::from_iter(toml::Table::deserialize(input)?));
    while let Some((name, value)) = left.pop() {
        let text = match value {
            toml::Value::Table(below) => {
                left.extend(below.into_iter().map(|(key, value)| (format!("{name}.{key}"), value)));
                continue;
            }
            toml::Value::String(text) => text,
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Boolean(truth) => truth.to_string(),
            _ => return Err(D::Error::custom(format!("write the value of {name} in quotes, as Hadoop has it"))),
        };
        if flat.insert(name.trim().to_owned(), text).is_some() {
            return Err(D::Error::custom(format!("{name} is given twice: remove one")));
        }
    }
    Ok(flat)
}

/// A node puts them into a shell script.
pub fn variables<'de, D: Deserializer<'de>>(input: D) -> Result<BTreeMap<String, String>, D::Error> {
    let variables = settings(input)?;
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    match variables.keys().find(|name| !is_name(name)) {
        Some(name) => Err(D::Error::custom(format!("{name:?} is no name of a variable: use letters, digits and '_'"))),
        None => Ok(variables),
    }
}
