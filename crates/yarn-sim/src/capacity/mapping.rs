//! `queue-mappings`: which queue a user's or a group's applications go to.

use super::settings::Settings;
use super::{Kind, Refusal, Tree};

/// How many levels of queues `auto-queue-creation-v2` makes, unless it is told otherwise.
const DEFAULT_CREATION_DEPTH: i64 = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub source: Source,
    /// May hold variables, such as `%user`.
    pub queue: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    User(String),
    Group(String),
}

pub fn read(settings: &Settings, tree: &Tree) -> Result<Vec<Mapping>, Refusal> {
    if settings.scheduler("mapping-rule-format").text() == Some("json") {
        return Ok(Vec::new());
    }
    let setting = settings.scheduler("queue-mappings");
    let mapping = |entry: &str| {
        let (source, queue) = match entry.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [_, "", _] | [_, _, ""] => return Err("has an empty part".to_owned()),
            ["u", user, queue] => (Source::User(user.to_owned()), queue),
            ["g", group, queue] => (Source::Group(group.to_owned()), queue),
            _ => return Err("is neither u:USER:QUEUE nor g:GROUP:QUEUE".to_owned()),
        };
        check_target(settings, tree, queue).map_err(|problem| format!("names {problem}"))?;
        Ok(Mapping { source, queue: queue.to_owned() })
    };
    let refusal = |entry, problem| setting.refuse(format!("the mapping {entry} {problem}"));
    setting.list().map(|entry| mapping(entry).map_err(|problem| refusal(entry, problem))).collect()
}

/// Walks down the part of `target` that holds no variable.
fn check_target(settings: &Settings, tree: &Tree, target: &str) -> Result<(), String> {
    let parts: Vec<_> = target.split('.').collect();
    let fixed = parts.iter().take_while(|part| !part.starts_with('%')).count();
    let Some((first, rest)) = parts[..fixed].split_first() else { return Ok(()) };
    if tree.is_ambiguous(first) {
        return Err(format!("{first}, which several queues are called; give the full path"));
    }
    let no_queue = || "no queue that exists or can be created".to_owned();
    let mut queue = &tree.queues[tree.find(first).ok_or_else(no_queue)?];
    let mut missing = rest.len();
    for part in rest {
        let Some(child) = tree.find(&format!("{}.{part}", queue.path)) else { break };
        (queue, missing) = (&tree.queues[child], missing - 1);
    }
    let depth = settings.queue(&queue.path, "auto-queue-creation-v2.maximum-queue-depth");
    let depth = depth.or(settings.scheduler("auto-queue-creation-v2.maximum-queue-depth"));
    let creatable = match queue.kind {
        Kind::ManagedParent => 1,
        Kind::FlexibleParent => depth.integer(DEFAULT_CREATION_DEPTH).unwrap_or(DEFAULT_CREATION_DEPTH),
        _ => 0,
    };
    let has_variable = fixed < parts.len();
    match (missing, queue.kind) {
        (0, Kind::Leaf) if has_variable => Err(format!("a queue under {}, which is a leaf", queue.path)),
        (0, kind) if !has_variable && kind != Kind::Leaf => Err(format!("{}, which is not a leaf", queue.path)),
        (0, _) => Ok(()),
        _ if missing as i64 <= creatable => Ok(()),
        _ => Err(no_queue()),
    }
}
