//! The notations of a capacity.
//!
//! Hadoop has two readers for `[memory=…]`, and runs both in either mode. So a value must get past both, while
//! only one of them decides what it means.

use std::collections::BTreeMap;

use yarn_api::Resource;

/// An amount of each resource type.
pub type Vector = BTreeMap<String, Amount>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub value: f64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Absolute,
    Percent,
    Weight,
}

/// What one reader made of a value, with each way in which that departs from what the value seems to say.
#[derive(Default)]
pub struct Reading<T> {
    pub value: Option<T>,
    pub surprises: Vec<String>,
}

/// Bytes in each unit. Hadoop knows fractions of a byte too, and `512m` does mean millibytes.
const UNITS: &[(&str, i128)] = &[
    ("p", 0),
    ("n", 0),
    ("u", 0),
    ("m", 0),
    ("k", 10_i128.pow(3)),
    ("M", 10_i128.pow(6)),
    ("G", 10_i128.pow(9)),
    ("T", 10_i128.pow(12)),
    ("P", 10_i128.pow(15)),
    ("Ki", 1 << 10),
    ("Mi", 1 << 20),
    ("Gi", 1 << 30),
    ("Ti", 1 << 40),
    ("Pi", 1 << 50),
];

/// A number as Java reads one: spaces around it and a final `f` or `d` are allowed.
pub fn float(text: &str) -> Result<f32, String> {
    let trimmed = text.trim_ascii();
    let digits = trimmed.strip_suffix(['f', 'F', 'd', 'D']).unwrap_or(trimmed);
    digits.parse().ok().filter(|number: &f32| number.is_finite()).ok_or_else(|| {
        let hint = match trimmed.chars().last() {
            Some('%') => "; write a percentage without the % sign",
            Some('w') if trimmed != text => "; a weight can have no white space after it",
            Some('w') => "; only a capacity can be a weight",
            Some(']') => "; a vector looks like [memory=4Gi,vcores=2], on one line",
            _ => "",
        };
        format!("{text:?} is not a number{hint}")
    })
}

/// `None` if `unit` is none that Hadoop knows.
pub fn mebibytes(amount: i64, unit: &str) -> Option<i64> {
    let (_, bytes) = UNITS.iter().find(|(name, _)| *name == unit)?;
    Some(i64::try_from((i128::from(amount) * bytes) >> 20).unwrap_or(i64::MAX))
}

/// Splits `4Gi` into `4` and `Gi`.
pub fn split_unit(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len())
}

pub fn resource_name<'a>(written: &str, types: &'a [String]) -> Option<&'a String> {
    let name = if written == "memory" { Resource::MEMORY } else { written };
    types.iter().find(|known| *known == name)
}

pub fn is_absolute(text: &str) -> bool {
    bracketed(text, "").is_some()
}

pub fn is_vector(text: &str) -> bool {
    vector_body(&text.replace(' ', "")).is_some()
}

/// Legacy mode's reader: whole absolute amounts only.
pub fn absolute(text: &str, types: &[String]) -> Result<Reading<Resource>, String> {
    let mut surprises = Vec::new();
    let Some(body) = bracketed(text, "") else {
        if is_vector(text) {
            let why = if text.contains('%') { "percentages in a vector" } else { "spaces around the brackets" };
            surprises.push(format!("legacy mode cannot read {why}, so Hadoop takes {text:?} as unset"));
        }
        return Ok(Reading { value: None, surprises });
    };
    let mut size: Resource = types.iter().map(|name| (name, 0)).collect();
    for (name, written) in entries(body, types, &mut surprises) {
        let (digits, unit) = split_unit(written);
        if !unit.is_empty() && mebibytes(0, unit).is_none() {
            let why = if unit == "w" { "legacy mode reads no weights in a vector".into() } else { no_unit(unit) };
            surprises.push(format!("Hadoop drops {name}={written}: {why}"));
            continue;
        }
        let amount = digits.parse().map_err(|_| {
            format!("{written:?} is not a whole number; without a % a vector can hold no fraction or space there")
        })?;
        size.set(name, convert(amount, unit, written, &mut surprises).unwrap_or(amount));
    }
    Ok(unless_without_memory(size.memory_mb() == 0, size, surprises))
}

/// Vector mode's reader, which takes bare percentages and weights too.
pub fn vector(text: &str, types: &[String]) -> Result<Reading<Vector>, String> {
    let compact = text.replace(' ', "");
    let Some(body) = vector_body(&compact) else { return uniform(text, &compact, types) };
    let mut surprises = Vec::new();
    let mut vector = same_for_all(Amount::default(), types);
    for (name, written) in entries(body, types, &mut surprises) {
        let (digits, suffix) = split_number(written);
        if suffix.contains(is_numeric) {
            surprises.push(format!("Hadoop cannot read {name}={written}, and drops it"));
            continue;
        }
        let number = float(digits).map_err(|_| format!("{written:?} is not a number"))?;
        let (value, unit) = match suffix {
            "" => (number, Unit::Absolute),
            "%" => (number, Unit::Percent),
            "w" => (number, Unit::Weight),
            _ => (scale(number, suffix, written, &mut surprises), Unit::Absolute),
        };
        vector.insert(name.clone(), Amount { value: value.into(), unit });
    }
    let lacks_memory = vector.get(Resource::MEMORY).is_none_or(|memory| memory.value == 0.0);
    Ok(unless_without_memory(lacks_memory, vector, surprises))
}

pub fn same_for_all(amount: Amount, types: &[String]) -> Vector {
    types.iter().map(|name| (name.clone(), amount)).collect()
}

fn uniform(text: &str, compact: &str, types: &[String]) -> Result<Reading<Vector>, String> {
    let (digits, suffix) = split_number(compact.lines().next().unwrap_or_default());
    let unit = match (digits, suffix) {
        ("", "-1" | "-1w") => return Ok(Reading::default()),
        (_, "") if !digits.is_empty() => Unit::Percent,
        (_, "w") if !digits.is_empty() => Unit::Weight,
        _ => {
            let why =
                if text.starts_with(char::is_whitespace) { ", which starts with a line break or tab" } else { "" };
            let surprise = format!("vector mode cannot read {text:?}{why}, so Hadoop takes it as unset");
            return Ok(Reading { value: None, surprises: vec![surprise] });
        }
    };
    let amount = Amount { value: float(digits)?.into(), unit };
    Ok(Reading { value: Some(same_for_all(amount, types)), surprises: Vec::new() })
}

fn scale(number: f32, unit: &str, written: &str, surprises: &mut Vec<String>) -> f32 {
    let Some(amount) = convert(number as i64, unit, written, surprises) else {
        surprises.push(format!("Hadoop reads {written} as plain {number}, which for memory is MiB: {}", no_unit(unit)));
        return number;
    };
    if number.fract() != 0.0 {
        surprises.push(format!("Hadoop drops the fraction of {written}, and reads {amount} MiB"));
    }
    amount as f32
}

fn convert(amount: i64, unit: &str, written: &str, surprises: &mut Vec<String>) -> Option<i64> {
    let converted = mebibytes(amount, unit)?;
    if converted == 0 && amount != 0 {
        surprises.push(format!("Hadoop reads {written} as less than 1 MiB, so as 0; write Mi or Gi"));
    }
    Some(converted)
}

fn no_unit(unit: &str) -> String {
    format!("{unit} is not a unit; write Mi, Gi or Ti")
}

fn unless_without_memory<T>(lacks_memory: bool, value: T, mut surprises: Vec<String>) -> Reading<T> {
    if lacks_memory {
        surprises.push("it gives no memory, so Hadoop takes the whole vector as unset".into());
    }
    Reading { value: (!lacks_memory).then_some(value), surprises }
}

fn entries<'a>(body: &'a str, types: &'a [String], surprises: &mut Vec<String>) -> Vec<(&'a String, &'a str)> {
    let mut known = Vec::new();
    for entry in body.trim().split(',').filter(|entry| !entry.trim().is_empty()) {
        let mut parts = entry.split('=');
        let name = parts.next().unwrap_or_default().trim();
        match (resource_name(name, types), parts.next().filter(|written| !written.is_empty())) {
            (Some(name), Some(written)) => known.push((name, written)),
            (_, None) => surprises.push(format!("Hadoop drops {:?}, which is not NAME=AMOUNT", entry.trim())),
            (None, _) => surprises.push(format!("Hadoop drops {name}: the resource types are {}", types.join(", "))),
        }
    }
    known
}

/// The names in a vector that are no resource type.
pub fn unknown_names<'a>(text: &'a str, types: &'a [String]) -> impl Iterator<Item = &'a str> {
    let entries = text.trim().trim_matches(['[', ']']).split(',').filter_map(|entry| entry.split_once('='));
    entries.map(|(name, _)| name.trim()).filter(|name| resource_name(name, types).is_none())
}

/// What stands between the brackets, if it holds only characters that Hadoop allows there.
fn bracketed<'a>(text: &'a str, also_allowed: &str) -> Option<&'a str> {
    let body = text.strip_suffix('\n').unwrap_or(text).strip_prefix('[')?.strip_suffix(']')?;
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.,-= /".contains(c) || also_allowed.contains(c);
    (!body.is_empty() && body.chars().all(allowed)).then_some(body)
}

fn vector_body(compact: &str) -> Option<&str> {
    bracketed(compact, "%").filter(|body| body.contains('=') && body.split('=').all(|part| !part.is_empty()))
}

fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches(is_numeric).len())
}

fn is_numeric(character: char) -> bool {
    character.is_ascii_digit() || character == '.'
}
