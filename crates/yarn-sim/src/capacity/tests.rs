mod recorded;
mod refusals;
mod scenarios;

use yarn_api::Property;

use super::*;

/// Reads `key=value` lines, with the scheduler's prefix left off, as the file `queues.xml`.
fn read(lines: &str) -> Result<Tree, Refusal> {
    let property = |(text, line): (&str, usize)| {
        let (key, value) = text.trim_start().split_once('=').unwrap();
        let name = if key.starts_with("yarn.") { key.to_owned() } else { format!("{PREFIX}{key}") };
        Property { name, value: value.to_owned(), file: "queues.xml".into(), line }
    };
    Tree::read(&lines.split(';').zip(1..).map(property).collect::<Vec<_>>(), &[])
}
