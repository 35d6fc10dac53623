//! What reading a queue file can turn up.

use std::fmt;

use yarn_api::Property;

/// Why a ResourceManager would not load the file.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct Refusal {
    /// `file:line: property`, or as much of that as there is.
    pub place: String,
    pub cause: String,
    /// What Hadoop had misread by then, which is often the deeper cause.
    pub misread: Vec<Warning>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    /// Empty if it concerns the whole file.
    pub queue: String,
    pub partition: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// Hadoop accepts a value, but does not read it as its author meant it.
    Misread,
    MaxExceedsParent,
    MinExceedsMax,
    Overutilized,
    ZeroResource,
    Downscaled,
    Underutilized,
}

/// All but the first are Hadoop's own names.
impl fmt::Display for WarningKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Misread => "MISREAD",
            Self::MaxExceedsParent => "QUEUE_MAX_RESOURCE_EXCEEDS_PARENT",
            Self::MinExceedsMax => "QUEUE_EXCEEDS_MAX_RESOURCE",
            Self::Overutilized => "QUEUE_OVERUTILIZED",
            Self::ZeroResource => "QUEUE_ZERO_RESOURCE",
            Self::Downscaled => "BRANCH_DOWNSCALED",
            Self::Underutilized => "BRANCH_UNDERUTILIZED",
        })
    }
}

/// A property that played no part in the tree.
#[derive(Clone, Debug)]
pub struct LeftOut {
    pub property: Property,
    pub reason: Omission,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    Template,
    UnlistedQueue,
    NotModelled,
}

impl fmt::Display for Omission {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Template => "concerns auto-created queues",
            Self::UnlistedQueue => "concerns a queue that no `queues` property lists",
            Self::NotModelled => "not modelled",
        })
    }
}
