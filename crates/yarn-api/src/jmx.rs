//! Which beans a call to `/jmx` asks for.

use globset::{Glob, GlobMatcher};

use crate::json::Json;
use crate::rest::Query;

/// How the name of each of an RM's own beans starts.
pub const RM_BEAN: &str = "Hadoop:service=ResourceManager,name=";
const LONGEST_PATTERN: usize = 500;

/// A JMX object name with wildcards, `DOMAIN:KEY=VALUE,…`, where a last `*` allows further keys.
pub struct BeanQuery {
    /// `None` for any.
    domain: Option<GlobMatcher>,
    keys: Vec<(String, GlobMatcher)>,
    allows_other_keys: bool,
    attribute: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("the query is no object name, such as Hadoop:name=QueueMetrics,*")]
pub struct BadObjectName;

impl BeanQuery {
    /// From the parameter `get=NAME::ATTRIBUTE`, or else from `qry=NAME`.
    pub fn of(query: &Query) -> Result<Self, BadObjectName> {
        let get = query.get("get").map(|get| get.split_once("::").ok_or(BadObjectName)).transpose()?;
        let pattern = get.map(|(name, _)| name).or(query.get("qry")).unwrap_or("*:*");
        Self::parse(pattern, get.map(|(_, attribute)| attribute)).ok_or(BadObjectName)
    }

    fn parse(pattern: &str, attribute: Option<&str>) -> Option<Self> {
        let (domain, keys) = pattern.split_once(':').filter(|_| pattern.len() <= LONGEST_PATTERN)?;
        let named = keys.split(',').filter(|key| *key != "*");
        let named = named.map(|key| key.split_once('=').and_then(|(key, value)| Some((key.to_owned(), glob(value)?))));
        Some(Self {
            domain: if domain == "*" { None } else { Some(glob(domain)?) },
            keys: named.collect::<Option<_>>()?,
            allows_other_keys: keys.split(',').any(|key| key == "*"),
            attribute: attribute.map(str::to_owned),
        })
    }

    pub fn matches(&self, name: &str) -> bool {
        let (domain, keys) = name.split_once(':').unwrap_or_default();
        let keys = || keys.split(',').filter_map(|key| key.split_once('='));
        self.domain.as_ref().is_none_or(|glob| glob.is_match(domain))
            && (self.allows_other_keys || keys().count() == self.keys.len())
            && self.keys.iter().all(|(wanted, glob)| keys().any(|(key, value)| key == wanted && glob.is_match(value)))
    }

    /// Drops the attributes of a bean that were not asked for.
    pub fn narrow(&self, bean: &mut Json) {
        if let (Json::Object(fields), Some(wanted)) = (bean, &self.attribute) {
            fields.retain(|(key, _)| ["name", "modelerType", wanted].contains(&&**key));
        }
    }
}

/// Only `*` and `?` are special.
fn glob(text: &str) -> Option<GlobMatcher> {
    let literal = |part: &str| Vec::from_iter(part.split('?').map(globset::escape)).join("?");
    let parts = text.split('*').enumerate().filter(|(index, part)| *index == 0 || !part.is_empty());
    let end = if text.ends_with('*') { "*" } else { "" };
    let pattern = Vec::from_iter(parts.map(|(_, part)| literal(part))).join("*") + end;
    Some(Glob::new(&pattern).ok()?.compile_matcher())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_as_in_jmx() {
        for (query, matches) in [
            ("", Some(true)),
            ("qry=Hadoop:*", Some(true)),
            ("qry=Hadoop:name=*Metrics,q0=ro?t,service=**", Some(true)),
            ("qry=Hadoop:service=ResourceManager,name=QueueMetrics", Some(false)),
            ("qry=java.lang:*", Some(false)),
            ("get=Hadoop:name=QueueMetrics,*::AppsRunning", Some(true)),
            ("get=Hadoop:*", None),
            ("qry=Hadoop", None),
        ] {
            let found =
                BeanQuery::of(&Query::parse(query)).map(|it| it.matches(&format!("{RM_BEAN}QueueMetrics,q0=root")));
            assert_eq!(found.ok(), matches, "{query}");
        }
    }
}
