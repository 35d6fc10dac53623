//! What replacing one file with another does to each queue.

use std::collections::HashSet;
use std::io::{self, Write};

use indexmap::IndexMap;
use yarn_sim::capacity::{Queue, Share, Warning, WarningKind};

use super::{Plan, text};
use crate::cli::table::{self, Align};

/// A queue in one partition. It is missing from one side if it is added or removed.
#[derive(Default)]
pub struct Change<'a> {
    pub before: Option<(&'a Queue, &'a Share)>,
    pub after: Option<(&'a Queue, &'a Share)>,
}

/// The queues that differ, by path.
pub fn changes<'a>(before: &'a Plan, after: &'a Plan, partition: &'a str) -> IndexMap<&'a str, Change<'a>> {
    let mut changes = IndexMap::<_, Change>::new();
    for side @ (queue, _) in before.shares(partition) {
        changes.entry(queue.path.as_str()).or_default().before = Some(side);
    }
    for side @ (queue, _) in after.shares(partition) {
        changes.entry(queue.path.as_str()).or_default().after = Some(side);
    }
    let visible = |(queue, share): (&Queue, &'a Share)| (&share.min, &share.max, text::notes(queue, partition));
    changes.retain(|_, change| change.before.map(visible) != change.after.map(visible));
    changes
}

pub fn write(out: &mut impl Write, before: &Plan, after: &Plan) -> io::Result<()> {
    writeln!(out, "From {} to {}", before.file.display(), after.file.display())?;
    let types = &after.tree.resource_types;
    let mut columns = vec![("queue".to_owned(), Align::Left)];
    columns.extend(text::size_columns(types).chain([("notes".to_owned(), Align::Left)]));
    for partition in after.cluster.partitions.keys() {
        text::write_heading(out, after, partition)?;
        let changes = changes(before, after, partition);
        let rows: Vec<_> = changes.iter().map(|(path, change)| change.row(path, partition, types)).collect();
        if rows.is_empty() {
            writeln!(out, "No queue changes.")?;
        } else {
            table::write(out, &columns, &rows)?;
        }
    }
    text::write_warnings(out, "New warnings", only_in(after, before))?;
    text::write_warnings(out, "Warnings that go away", only_in(before, after))
}

fn only_in<'a>(plan: &'a Plan, other: &'a Plan) -> impl Iterator<Item = &'a Warning> {
    // The text of a misreading starts with its file and line, which differ although the problem is the same.
    let identity = |Warning { kind, queue, partition, message }: &'a Warning| {
        let problem = message.split_once(": ").filter(|_| *kind == WarningKind::Misread).map(|(_, problem)| problem);
        (kind.to_string(), queue, partition, problem)
    };
    let others: HashSet<_> = other.warnings().map(identity).collect();
    text::shown_warnings(plan).filter(move |warning| !others.contains(&identity(warning)))
}

impl Change<'_> {
    fn row(&self, path: &str, partition: &str, types: &[String]) -> Vec<String> {
        let amounts = |side: Option<(&Queue, &Share)>| -> Vec<i64> {
            let share = side.map(|(_, share)| share.clone()).unwrap_or_default();
            [share.min, share.max].iter().flat_map(|size| types.iter().map(|name| size.get(name))).collect()
        };
        let cells = amounts(self.before)
            .into_iter()
            .zip(amounts(self.after))
            .map(|(before, after)| if before == after { after.to_string() } else { format!("{before} → {after}") });
        let notes = |(queue, _)| Some(text::notes(queue, partition)).filter(|notes| !notes.is_empty());
        let note = match (self.before.map(notes), self.after.map(notes)) {
            (None, _) => "added".to_owned(),
            (_, None) => "removed".to_owned(),
            (Some(before), Some(after)) if before == after => String::new(),
            (_, Some(Some(after))) => format!("now {after}"),
            (Some(before), Some(None)) => format!("was {}", before.unwrap_or_default()),
        };
        [path.to_owned()].into_iter().chain(cells).chain([note]).collect()
    }
}
