//! A plan as a tree for each partition, then its warnings and what it left out.

use std::collections::BTreeMap;
use std::io::{self, Write};

use yarn_api::Resource;
use yarn_sim::capacity::{Calculator, Configured, Kind, Mode, Queue, State, Tree, Unit, Warning};

use super::Plan;
use crate::cli::table::{self, Align, printable};

pub fn write(out: &mut impl Write, plan: &Plan) -> io::Result<()> {
    let Tree { mode, calculator, .. } = plan.tree;
    let mode = if mode == Mode::Legacy { "legacy" } else { "vector" };
    let compared = if calculator == Calculator::Memory { "memory alone" } else { "dominant share" };
    writeln!(out, "{}: {mode} mode, sizes compared by {compared}", plan.file.display())?;

    let branches = branches(&plan.tree);
    for partition in plan.cluster.partitions.keys() {
        write_heading(out, plan, partition)?;
        if plan.tree.queues.iter().any(|queue| queue.configured.contains_key(partition)) {
            write_tree(out, plan, partition, &branches)?;
        } else {
            writeln!(out, "No queue has a capacity here.")?;
        }
    }
    let configured = plan.tree.queues.iter().take(1).flat_map(|root| root.configured.keys());
    for partition in configured.filter(|partition| !plan.cluster.partitions.contains_key(*partition)) {
        writeln!(out, "\n{}: the file gives it capacities, but it has no nodes.", title(partition))?;
    }
    write_warnings(out, "Warnings", shown_warnings(plan))?;
    write_left_out(out, plan)
}

pub fn write_heading(out: &mut impl Write, plan: &Plan, partition: &str) -> io::Result<()> {
    let size = plan.cluster.partitions.get(partition).cloned().unwrap_or_default();
    let amounts: Vec<_> = plan.tree.resource_types.iter().map(|t| format!("{} {}", size.get(t), unit(t))).collect();
    writeln!(out, "\n{}: {}", title(partition), printable(&amounts.join(", ")))
}

/// The columns for the minimum and the maximum of each resource.
pub fn size_columns(types: &[String]) -> impl Iterator<Item = (String, Align)> {
    let of = |bound| types.iter().map(move |name| (format!("{bound} {}", unit(name)), Align::Right));
    of("min").chain(of("max"))
}

/// In a partition without nodes every queue gets nothing, and a warning for each would drown the others.
pub fn shown_warnings<'a>(plan: &'a Plan) -> impl Iterator<Item = &'a Warning> {
    plan.warnings().filter(|it| it.partition.as_ref().is_none_or(|name| plan.cluster.partitions.contains_key(name)))
}

pub fn write_warnings<'a>(
    out: &mut impl Write,
    heading: &str,
    warnings: impl Iterator<Item = &'a Warning>,
) -> io::Result<()> {
    for (index, Warning { kind, queue, partition, message }) in warnings.enumerate() {
        if index == 0 {
            writeln!(out, "\n{heading}")?;
        }
        let line = match partition.as_deref() {
            None => format!("{kind} {message}"),
            Some("") => format!("{kind} {queue}: {message}"),
            Some(partition) => format!("{kind} {queue} in {partition}: {message}"),
        };
        writeln!(out, "  {}", printable(&line))?;
    }
    Ok(())
}

pub fn notes(queue: &Queue, partition: &str) -> String {
    let notes = [
        (queue.state == State::Stopped, "stopped"),
        (queue.kind == Kind::Reservable, "reservable"),
        (matches!(queue.kind, Kind::ManagedParent | Kind::FlexibleParent), "creates queues"),
        (!queue.may_use(partition), "no access"),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect::<Vec<_>>().join(", ")
}

fn write_tree(out: &mut impl Write, plan: &Plan, partition: &str, branches: &[String]) -> io::Result<()> {
    let types = &plan.tree.resource_types;
    let left = |title: &str| (title.to_owned(), Align::Left);
    let mut columns = vec![left("queue"), left("capacity"), ("share".to_owned(), Align::Right)];
    columns.extend(size_columns(types).chain([left("notes")]));
    let mut rows = Vec::new();
    for ((queue, share), branch) in plan.shares(partition).zip(branches) {
        let configured = queue.configured.get(partition).filter(|_| queue.parent.is_some());
        let percent = Some(share.absolute_capacity * 100.0).filter(|percent| percent.is_finite()).unwrap_or(0.0);
        let mut row = vec![
            format!("{branch}{}", queue.name),
            configured.map(|configured| as_read(configured, &plan.tree)).unwrap_or_default(),
            format!("{percent:.1}%"),
        ];
        row.extend([&share.min, &share.max].iter().flat_map(|size| types.iter().map(|t| size.get(t).to_string())));
        row.push(notes(queue, partition));
        rows.push(row);
    }
    table::write(out, &columns, &rows)
}

fn write_left_out(out: &mut impl Write, plan: &Plan) -> io::Result<()> {
    let mut by_reason = BTreeMap::<_, Vec<_>>::new();
    for left_out in &plan.tree.left_out {
        by_reason.entry(left_out.reason).or_default().push(&left_out.property);
    }
    for (reason, properties) in by_reason {
        writeln!(out, "\nLeft out: {reason}")?;
        for property in properties {
            writeln!(out, "  {}:{}: {}", property.file, property.line, printable(&property.name))?;
        }
    }
    Ok(())
}

/// The capacity as Hadoop understood it, which may not be as it was written.
fn as_read(configured: &Configured, tree: &Tree) -> String {
    let suffix = |unit| match unit {
        Unit::Absolute => "",
        Unit::Percent => "%",
        Unit::Weight => "w",
    };
    let mut amounts: Vec<_> = match (tree.mode, configured) {
        (Mode::Legacy, Configured { absolute_min: Some(size), .. }) => {
            tree.resource_types.iter().map(|name| size.get(name).to_string()).collect()
        }
        (Mode::Legacy, Configured { weight: Some(weight), .. }) => vec![format!("{weight}w")],
        (Mode::Legacy, Configured { share, .. }) => vec![format!("{}%", (f64::from(*share) * 1e6).round() / 1e4)],
        (Mode::Vector, Configured { vector: None, .. }) => vec!["unset".to_owned()],
        (Mode::Vector, Configured { vector: Some(vector), .. }) => {
            let amounts = tree.resource_types.iter().filter_map(|name| vector.get(name));
            amounts.map(|amount| format!("{}{}", amount.value as f32, suffix(amount.unit))).collect()
        }
    };
    if amounts.iter().all(|amount| *amount == amounts[0] && !amount.ends_with(|c: char| c.is_ascii_digit())) {
        return amounts.swap_remove(0);
    }
    format!("[{}]", amounts.join(", "))
}

/// The lines that lead to each queue's name.
fn branches(tree: &Tree) -> Vec<String> {
    let mut branches = vec![String::new(); tree.queues.len()];
    for (id, queue) in tree.queues.iter().enumerate() {
        let trunk = branches[id].replace("├─ ", "│  ").replace("└─ ", "   ");
        for child in &queue.children {
            branches[*child] = format!("{trunk}{}", if queue.children.last() == Some(child) { "└─ " } else { "├─ " });
        }
    }
    branches
}

fn title(partition: &str) -> String {
    if partition.is_empty() { "Default partition".to_owned() } else { format!("Partition {}", printable(partition)) }
}

fn unit(resource: &str) -> &str {
    if resource == Resource::MEMORY { "MB" } else { resource }
}
