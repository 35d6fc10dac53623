//! Compares two answers leaf by leaf.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

/// What names an element of a list whose order means nothing.
const IDENTITIES: [&str; 9] =
    ["id", "queuePath", "path", "partitionName", "username", "accessType", "name", "state", "key"];

/// How far a figure may be off. It holds for all below the key that it is given for.
#[derive(Clone, Copy)]
pub enum Tolerance {
    /// Percentages may differ in their last digits.
    Exact,
    /// Each member rounds down on its own, in each of two partitions.
    Rounding,
    Percent(f64),
    Any,
}

type Leaves<'a> = BTreeMap<String, (&'a Value, Tolerance)>;

pub fn differences(
    route: &str,
    merged: &Value,
    whole: &Value,
    tolerances: &[(Tolerance, &[&str])],
    members: usize,
) -> Vec<String> {
    let [merged, whole] = [merged, whole].map(|answer| {
        let mut leaves = Leaves::new();
        flatten(answer, route.to_owned(), Tolerance::Exact, tolerances, &mut leaves);
        leaves
    });
    let paths: BTreeSet<_> = merged.keys().chain(whole.keys()).collect();
    let differing = paths.into_iter().filter_map(|path| {
        let [merged, whole] = [&merged, &whole].map(|leaves| leaves.get(path));
        let agree = merged.zip(whole).is_some_and(|((a, tolerance), (b, _))| tolerance.allows(a, b, members));
        let [merged, whole] = [merged, whole].map(|leaf| leaf.map(|(value, _)| value.to_string()));
        (!agree).then(|| format!("{path}: merged {merged:?}, whole {whole:?}"))
    });
    differing.collect()
}

fn flatten<'a>(value: &'a Value, path: String, own: Tolerance, all: &[(Tolerance, &[&str])], leaves: &mut Leaves<'a>) {
    match value {
        _ if matches!(own, Tolerance::Any) => {}
        Value::Object(fields) => {
            // An RM leaves a weighted queue's capacity at 0, where the merge works out its share.
            let is_weighted = value["weight"].as_f64().is_some_and(|weight| weight >= 0.0);
            for (key, inner) in fields.iter().filter(|(key, _)| !(is_weighted && *key == "capacity")) {
                let listed = all.iter().find(|(_, keys)| keys.contains(&key.as_str()));
                flatten(inner, format!("{path}/{key}"), listed.map_or(own, |(tolerance, _)| *tolerance), all, leaves);
            }
        }
        Value::Array(items) => {
            for item in items {
                let identity = IDENTITIES.iter().find_map(|key| item.get(key)).unwrap_or(item);
                flatten(item, format!("{path}[{identity}]"), own, all, leaves);
            }
        }
        leaf => assert!(leaves.insert(path.clone(), (leaf, own)).is_none(), "{path} is listed twice"),
    }
}

impl Tolerance {
    fn allows(self, merged: &Value, whole: &Value, members: usize) -> bool {
        let Some((a, b)) = merged.as_f64().zip(whole.as_f64()) else { return merged == whole };
        let slack = match self {
            Self::Exact if whole.is_f64() => 1e-5 * b.abs(),
            Self::Exact | Self::Any => 0.0,
            Self::Rounding => 2.0 * members as f64,
            Self::Percent(percent) => percent / 100.0 * b.abs() + if whole.is_f64() { 0.0 } else { members as f64 },
        };
        merged.is_f64() == whole.is_f64() && (a - b).abs() <= slack
    }
}
