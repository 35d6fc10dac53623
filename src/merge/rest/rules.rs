//! Merges records field by field, as a table says.

use std::borrow::Cow;

use indexmap::IndexMap;
use yarn_api::json::Json;
use yarn_api::rest::resource;

use crate::merge::weighted_mean;

/// An RM's records have fewer than 100. The work grows with the square.
const MOST_KEYS: usize = 1024;

/// The rule for each group of fields. A field that no rule names, known or not, comes from the first part that has it.
pub type Table = &'static [(Rule, &'static [&'static str])];

#[derive(Clone, Copy)]
pub enum Rule {
    /// Saturates, since the greatest value stands for "no limit".
    Sum,
    Max,
    /// Weighted by the size of each part.
    Mean,
    /// Weighted by another field of the same record.
    MeanBy(&'static str),
    /// True if it is true in every part. A part that lacks the field counts as false.
    All,
    /// This text if any part has it.
    Prefer(&'static str),
    /// A list with each item once.
    Union,
    /// A list with every item.
    Concatenate,
    Record(Table),
    /// A list whose records are merged where they agree in these fields. `a/b` is field `b` of field `a`.
    Keyed(&'static [&'static str], Table),
    With(for<'a> fn(&[Part<'_, 'a>]) -> Json<'a>),
}

pub const ADD_RESOURCES: Rule =
    Rule::Record(&[(Rule::Sum, &["memory", "vCores"]), (Rule::With(add_types), &[resource::TYPES])]);
pub const GREATEST_RESOURCES: Rule =
    Rule::Record(&[(Rule::Max, &["memory", "vCores"]), (Rule::With(greatest_types), &[resource::TYPES])]);

fn add_types<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    types(parts, add, &[(Rule::Keyed(&["name"], &[(Rule::Sum, &["value"])]), &["resourceInformation"])])
}

fn greatest_types<'a>(parts: &[Part<'_, 'a>]) -> Json<'a> {
    types(parts, i64::max, &[(Rule::Keyed(&["name"], &[(Rule::Max, &["value"])]), &["resourceInformation"])])
}

/// Merges lists of resource types by `table`, or to the same effect by `combine` while they are still folded.
fn types<'a>(parts: &[Part<'_, 'a>], combine: fn(i64, i64) -> i64, table: Table) -> Json<'a> {
    if !parts.iter().any(|part| matches!(part.value, Json::Folded(_))) {
        return record(parts, table);
    }
    let quickly = parts[1..].iter().try_fold(parts[0].value.clone(), |sum, part| match (&sum, part.value) {
        (Json::Folded(sum), Json::Folded(next)) => {
            Some(Json::Folded(resource::combine_folded(sum, next, combine)?.into()))
        }
        _ => None,
    });
    quickly.unwrap_or_else(|| {
        let trees: Vec<_> = parts.iter().map(|part| part.value.unfold().into_owned()).collect();
        Json::Folded(merge(&trees, table).to_string().into())
    })
}

/// One member's value, and how much that member counts in a mean.
#[derive(Clone, Copy)]
pub struct Part<'p, 'a> {
    pub value: &'p Json<'a>,
    pub weight: f64,
}

/// Merges records that count equally.
pub fn merge<'a>(records: &[Json<'a>], table: Table) -> Json<'a> {
    record(&records.iter().map(|value| Part { value, weight: 1.0 }).collect::<Vec<_>>(), table)
}

pub fn record<'a>(records: &[Part<'_, 'a>], table: Table) -> Json<'a> {
    if let [Part { value: only @ Json::Object(_), .. }] = records {
        return (*only).clone();
    }
    let mut merged = Vec::new();
    for key in keys(records) {
        match table.iter().find(|(_, names)| names.contains(&&**key)) {
            Some((rule, _)) => merged.push((key.clone(), apply(*rule, key, records))),
            None => {
                let holder = records.iter().find(|part| *part.value.get(key) != Json::Null);
                let fields = holder.into_iter().flat_map(|part| part.value.fields());
                merged.extend(fields.filter(|(name, _)| name == key).cloned());
                merged.extend(holder.is_none().then(|| (key.clone(), Json::Null)));
            }
        }
    }
    Json::Object(merged)
}

/// Every key once. A key that only a later part has goes where that part has it, since XML readers may rely on order.
pub fn keys<'p, 'a>(records: &[Part<'p, 'a>]) -> Vec<&'p Cow<'a, str>> {
    let mut keys = Vec::new();
    for part in records {
        let mut next = 0;
        for (key, _) in part.value.fields() {
            let known =
                if keys.get(next) == Some(&key) { Some(next) } else { keys.iter().position(|known| *known == key) };
            if known.is_none() {
                if keys.len() == MOST_KEYS {
                    return keys;
                }
                keys.insert(next, key);
            }
            next = known.unwrap_or(next) + 1;
        }
    }
    keys
}

fn apply<'a>(rule: Rule, key: &str, records: &[Part<'_, 'a>]) -> Json<'a> {
    let values = || {
        let values = records.iter().map(|part| Part { value: part.value.get(key), ..*part });
        values.filter(|part| *part.value != Json::Null)
    };
    let items = || records.iter().flat_map(|part| part.value.list(key).map(|value| Part { value, ..*part }));
    let merged = match rule {
        Rule::Sum => sum(values()),
        Rule::Max => greatest(values()),
        Rule::Mean => mean(values()),
        Rule::MeanBy(weight) => mean(records.iter().map(|part| Part {
            value: part.value.get(key),
            weight: part.value.get(weight).as_f64().unwrap_or_default(),
        })),
        Rule::All => {
            Some(Json::Bool(records.iter().all(|part| part.value.is_empty() || part.value.get(key).is_true())))
        }
        Rule::Prefer(text) => values().find(|part| part.value.text() == text).map(|part| part.value.clone()),
        Rule::Union => {
            let distinct = group(items(), |item| item.text());
            Some(Json::Array(distinct.values().map(|same| same[0].value.clone()).collect()))
        }
        Rule::Concatenate => Some(Json::Array(items().map(|part| part.value.clone()).collect())),
        Rule::Record(table) => Some(record(&values().collect::<Vec<_>>(), table)),
        Rule::Keyed(fields, table) => {
            let groups = group(items(), |item| fields.iter().map(|path| text_at(item, path)).collect::<Vec<_>>());
            Some(Json::Array(groups.values().map(|same| record(same, table)).collect()))
        }
        Rule::With(merge) => Some(merge(&values().collect::<Vec<_>>())),
    };
    merged.or_else(|| values().next().map(|part| part.value.clone())).unwrap_or_default()
}

fn text_at<'p>(item: &'p Json, path: &str) -> &'p str {
    path.split('/').fold(item, |value, key| value.get(key)).text()
}

/// Gathers the parts that have the same key, in order of first appearance.
pub fn group<'p, 'a, Key: std::hash::Hash + Eq>(
    parts: impl Iterator<Item = Part<'p, 'a>>,
    key: impl Fn(&'p Json<'a>) -> Key,
) -> IndexMap<Key, Vec<Part<'p, 'a>>> {
    let mut groups = IndexMap::<Key, Vec<Part>>::new();
    for part in parts {
        groups.entry(key(part.value)).or_default().push(part);
    }
    groups
}

/// The greatest `int` and the greatest `long` both stand for "no limit", and stay so.
fn add(a: i64, b: i64) -> i64 {
    let (sum, no_limit) = (a.saturating_add(b), i64::from(i32::MAX));
    if sum < i64::MAX && [a, b].contains(&no_limit) { no_limit } else { sum }
}

pub fn sum<'p, 'a: 'p>(parts: impl Iterator<Item = Part<'p, 'a>>) -> Option<Json<'a>> {
    let (mut whole, mut fraction, mut first) = (0_i64, None, None);
    for Part { value, .. } in parts {
        match value.as_i64() {
            Some(number) => whole = add(whole, number),
            None if value.as_f64().is_none() => continue,
            None => *fraction.get_or_insert(0.0) += value.as_f64().unwrap_or_default(),
        }
        first.get_or_insert(value);
    }
    let total = fraction.map_or_else(|| whole.into(), |fraction| Json::float(whole as f64 + fraction));
    Some(if matches!(first?, Json::String(_)) { total.text().to_owned().into() } else { total })
}

pub fn greatest<'p, 'a: 'p>(parts: impl Iterator<Item = Part<'p, 'a>>) -> Option<Json<'a>> {
    let numbers = parts.filter_map(|part| Some((part.value.as_f64()?, part.value)));
    numbers.max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, value)| value.clone())
}

/// Equal settings stay as they are written, and a mean of integers is an integer.
pub fn mean<'p, 'a: 'p>(parts: impl Iterator<Item = Part<'p, 'a>>) -> Option<Json<'a>> {
    let numbers: Vec<_> = parts.filter_map(|part| Some((part.value.as_f64()?, part))).collect();
    let (first, Part { value: spelling, .. }) = numbers.first()?;
    if numbers.iter().all(|(number, _)| number == first) {
        return Some((*spelling).clone());
    }
    let mean = weighted_mean(numbers.iter().map(|(number, part)| (*number, part.weight)));
    let integers = numbers.iter().all(|(_, part)| part.value.as_i64().is_some());
    Some(if integers { (mean.round() as i64).into() } else { Json::float(mean) })
}
