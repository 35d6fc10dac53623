//! Resources and their amounts, in the words of a sentence.

use yarn_api::Resource;

/// As in `2 GiB, 1 core and 1 GPU`.
pub fn size(size: &Resource) -> String {
    let others = size.iter().filter(|(name, number)| *name != Resource::MEMORY && *number > 0);
    let mut parts = Vec::from_iter(
        [(Resource::MEMORY, size.memory_mb())].into_iter().chain(others).map(|(name, it)| amount(name, it)),
    );
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

pub fn amount(resource: &str, number: i64) -> String {
    match resource {
        Resource::MEMORY if number < 1024 => format!("{number} MiB"),
        Resource::MEMORY => format!("{} GiB", (number as f64 / 10.24).round() / 100.0),
        Resource::VCORES | Resource::GPU => counted(number, noun(resource)),
        other => format!("{number} {other}"),
    }
}

pub fn noun(resource: &str) -> &str {
    match resource {
        Resource::MEMORY => "memory",
        Resource::VCORES => "core",
        Resource::GPU => "GPU",
        other => other,
    }
}

pub fn counted(number: i64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As in `too little memory`, or `too few cores`.
pub fn too_little(resource: &str) -> String {
    match resource {
        Resource::VCORES | Resource::GPU => format!("too few {}s", noun(resource)),
        other => format!("too little {}", noun(other)),
    }
}
