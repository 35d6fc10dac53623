//! The names of queues and partitions. A queue goes by its path, `root.prod.etl`, by `prod.etl`, and by `etl`.

/// The last part of a path.
pub fn leaf(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or(path)
}

pub fn below_root(path: &str) -> &str {
    path.strip_prefix("root.").unwrap_or(path)
}

/// Whether `path` lies somewhere under `parent`. Both must be spelled from the same level.
pub fn is_under(path: &str, parent: &str) -> bool {
    path.strip_prefix(parent).is_some_and(|rest| rest.starts_with('.'))
}

/// Whether `name` is `path` without some of its first parts.
pub fn is_short_for(name: &str, path: &str) -> bool {
    path.strip_suffix(name).is_some_and(|rest| rest.ends_with('.'))
}

/// A partition's name as an RM shows it to people.
pub fn partition_name(label: &str) -> &str {
    if label.is_empty() { "<DEFAULT_PARTITION>" } else { label }
}
