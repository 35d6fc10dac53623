//! The answer of `/heddle/v1/usage`, which `heddle usage` reads too.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::federation::{HistoryGap, Usage, UsageKey};

const FIGURES: &str = "jobs,memory_seconds,vcore_seconds,gpu_seconds";

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UsageReport {
    pub by: UsageKey,
    /// The greatest use of memory comes first, except that days are in their order.
    pub usage: Vec<UsageRow>,
    /// Whether rows were left out for the limit.
    pub truncated: bool,
    pub gaps: Vec<HistoryGap>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct UsageRow {
    #[serde(flatten)]
    pub usage: Usage,
    /// One field, which is named as `by` is.
    #[serde(flatten)]
    name: BTreeMap<String, String>,
}

impl UsageRow {
    pub fn name(&self) -> &str {
        self.name.values().next().map_or("", String::as_str)
    }
}

impl UsageReport {
    pub fn new(by: UsageKey, rows: Vec<(String, Usage)>, limit: usize, gaps: Vec<HistoryGap>) -> Self {
        let (truncated, row) =
            (rows.len() > limit, |(name, usage)| UsageRow { name: [(by.to_string(), name)].into(), usage });
        Self { by, usage: rows.into_iter().take(limit).map(row).collect(), truncated, gaps }
    }

    pub fn to_csv(&self) -> String {
        let line = |row: &UsageRow| {
            format!("{},{}\r\n", cell(row.name()), row.usage.figures().map(|it| it.to_string()).join(","))
        };
        format!("{},{FIGURES}\r\n{}", self.by, String::from_iter(self.usage.iter().map(line)))
    }
}

/// A spreadsheet would run a text that starts as a formula does, so that gets an apostrophe before it.
fn cell(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    let mark = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    // Some spreadsheets divide cells at semicolons.
    match text.contains([',', '"', ';']) {
        true => format!("\"{mark}{}\"", text.replace('"', "\"\"")),
        false => format!("{mark}{text}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_stays_text_in_a_spreadsheet() {
        let cells = ["alice", "=1+1", "\t@x", "a,\"b\"\n", "-1;=2"].map(cell);

        assert_eq!(cells, ["alice", "'=1+1", "' @x", "\"a,\"\"b\"\" \"", "\"'-1;=2\""]);
    }
}
