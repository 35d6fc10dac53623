//! Nodes and partitions, described in one line: `w[1-100]= res=8192:4;g1=accel res=65536:16:2`.

#[cfg(test)]
mod tests;

use indexmap::IndexMap;
use yarn_api::Resource;

const MAX_NODES: usize = 200_000;
const MAX_HOST_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub host: String,
    /// Empty for the default partition.
    pub partition: String,
    pub size: Resource,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nodes {
    pub nodes: Vec<Node>,
    /// Words that mean nothing here. Hadoop's notation allows them, but they are likely to be slips.
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partition {
    pub name: String,
    pub size: Resource,
    pub exclusive: bool,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("entry {position} of the description, {entry:?}: {problem}")]
pub struct Error {
    position: usize,
    entry: String,
    problem: String,
}

/// Reads `HOST=[PARTITION] [res=MB[:CORES[:AMOUNT…]]];…`. The amounts are of `types`, in order.
pub fn nodes(line: &str, types: &[String]) -> Result<Nodes, Error> {
    let mut by_host = IndexMap::new();
    let mut ignored = Vec::new();
    let mut named = 0;
    for_each_entry(line, |entry| {
        let (first, rest) = entry.split_once(char::is_whitespace).unwrap_or((entry, ""));
        let (pattern, partition) = first.split_once('=').ok_or("it must start with HOST= or HOST=PARTITION")?;
        if pattern == "res" && partition.starts_with(|c: char| c.is_ascii_digit()) {
            return Err("a size must follow its HOST=, in the same entry".into());
        }
        if partition.starts_with("res=") {
            return Err("put a space before res=".into());
        }
        let words = words(rest);
        let (sizes, others): (Vec<_>, Vec<_>) = words.into_iter().partition(|word| word.starts_with("res="));
        let size = size(sizes.first().map_or("0", |word| &word["res=".len()..]), types)?;
        ignored.extend(others.into_iter().chain(sizes.into_iter().skip(1)));
        let hosts = hosts(pattern, MAX_NODES - named)?;
        named += hosts.len();
        for host in hosts {
            by_host.insert(host.clone(), Node { host, partition: partition.to_owned(), size: size.clone() });
        }
        Ok(())
    })?;
    Ok(Nodes { nodes: by_host.into_values().collect(), ignored })
}

/// Reads `[PARTITION]=MB[:CORES[:AMOUNT…]],EXCLUSIVE;…`.
pub fn partitions(line: &str, types: &[String]) -> Result<Vec<Partition>, Error> {
    let mut by_name = IndexMap::new();
    for_each_entry(line, |entry| {
        const SHAPE: &str = "it must look like PARTITION=MB:CORES,true";
        let (name, rest) = entry.split_once('=').ok_or(SHAPE)?;
        let (amounts, exclusive) = rest.split_once(',').ok_or(SHAPE)?;
        let (name, exclusive) = (name.trim().to_owned(), exclusive.trim().eq_ignore_ascii_case("true"));
        by_name.insert(name.clone(), Partition { name, size: size(amounts, types)?, exclusive });
        Ok(())
    })?;
    Ok(by_name.into_values().collect())
}

/// A line end parts entries as `;` does.
fn for_each_entry(text: &str, mut read: impl FnMut(&str) -> Result<(), String>) -> Result<(), Error> {
    let mut lines: Vec<_> = text.split(['\r', '\n']).map(str::trim_end).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() {
        lines.push("");
    }
    let entries = lines.into_iter().flat_map(|line| line.strip_suffix(';').unwrap_or(line).split(';'));
    entries.zip(1..).try_for_each(|(entry, position)| {
        let result = match entry.chars().next() {
            None => Err("it is empty".into()),
            Some(first) if first.is_whitespace() => Err("it starts with a space".into()),
            Some(_) => read(entry),
        };
        result.map_err(|problem| Error { position, entry: entry.to_owned(), problem })
    })
}

/// Splits at white space, but not beside `=` or `:`, so that a stray space cannot lose a size.
fn words(text: &str) -> Vec<String> {
    const SEPARATORS: [char; 2] = ['=', ':'];
    let mut words: Vec<String> = Vec::new();
    for piece in text.split_whitespace() {
        match words.last_mut() {
            Some(word) if word.ends_with(SEPARATORS) || piece.starts_with(SEPARATORS) => word.push_str(piece),
            _ => words.push(piece.to_owned()),
        }
    }
    words
}

fn size(text: &str, types: &[String]) -> Result<Resource, String> {
    let amount = |text: &str| {
        let amount = text.trim().parse().ok().filter(|amount: &i64| *amount >= 0);
        amount.ok_or_else(|| format!("{text:?} is not a whole number, 0 or more"))
    };
    let mut amounts = text.split(':').map(amount).collect::<Result<Vec<_>, _>>()?;
    if let [memory] = amounts[..] {
        amounts.push(memory.min(1));
    }
    if amounts.len() > types.len() {
        return Err(format!("it has {} amounts, but the resource types are {}", amounts.len(), types.join(", ")));
    }
    Ok(types.iter().zip(amounts.into_iter().chain(std::iter::repeat(0))).collect())
}

/// `w[08-10].east` stands for `w08.east`, `w09.east` and `w10.east`.
fn hosts(pattern: &str, room: usize) -> Result<Vec<String>, String> {
    const RANGE: &str = "a range of hosts looks like w[1-100]";
    let too_many = || format!("a description holds at most {MAX_NODES} nodes");
    if !(1..=MAX_HOST_BYTES).contains(&pattern.len()) {
        return Err(format!("a host name has 1 to {MAX_HOST_BYTES} characters"));
    }
    let Some((before, rest)) = pattern.split_once('[') else {
        return if room == 0 { Err(too_many()) } else { Ok(vec![pattern.to_owned()]) };
    };
    let (range, after) = rest.split_once(']').filter(|(_, after)| !after.contains('[')).ok_or(RANGE)?;
    let (first, last) = range.split_once('-').ok_or(RANGE)?;
    let width = first.len();
    let (first, last) = first.parse::<usize>().ok().zip(last.parse::<usize>().ok()).ok_or(RANGE)?;
    match last.checked_sub(first) {
        None => Err(format!("the range {range} runs backwards")),
        Some(span) if span >= room => Err(too_many()),
        Some(_) => Ok((first..=last).map(|number| format!("{before}{number:0width$}{after}")).collect()),
    }
}
