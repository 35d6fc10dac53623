//! From what is known and what is chosen to the lines of a screen. Pure.

use super::controls::{Controls, HELP, View};
use super::feeds::Snapshot;
use super::grid::{self, Line, Tone};
use super::panes::Pane;

/// A blank line, the title and the header.
const PANE_HEAD: usize = 3;

pub struct Frame {
    /// As many as the screen is high, and none wider than it.
    pub lines: Vec<Line>,
    /// The rows of the last pane that fit, and those that do not.
    pub page: usize,
    pub hidden: usize,
}

/// A pane with all its rows.
struct Sheet {
    title: Line,
    header: Line,
    rows: Vec<Line>,
}

pub fn render(address: &str, snapshot: &Snapshot, controls: &Controls, (width, height): (usize, usize)) -> Frame {
    let panes = controls.view.panes();
    let mut frame = Frame { lines: vec![tabs(address, controls.view)], page: 0, hidden: 0 };
    let mut room = height.saturating_sub(2 + PANE_HEAD * panes.len());
    for (index, pane) in panes.iter().enumerate() {
        let mut sheet = Sheet::of(*pane, snapshot, controls, width);
        // Each pane may take an equal share of what those above it have left.
        frame.page = room.div_ceil(panes.len() - index).min(sheet.rows.len());
        frame.hidden = sheet.rows.len() - frame.page;
        room -= frame.page;
        let first = if *pane == controls.view.focus() { controls.scroll.min(frame.hidden) } else { 0 };
        if frame.hidden > 0 && frame.page > 0 {
            sheet.title.push(&format!("  rows {}-{}", first + 1, first + frame.page), Tone::Faint);
        }
        frame.lines.extend([Line::default(), sheet.title, sheet.header]);
        frame.lines.extend(sheet.rows.into_iter().skip(first).take(frame.page));
    }
    let mut help = Line::default();
    help.push(HELP, Tone::Faint);
    frame.lines.resize_with(height.saturating_sub(1), Line::default);
    frame.lines = frame.lines.into_iter().chain([help]).take(height).map(|line| line.clipped(width)).collect();
    frame
}

/// Every pane, whole.
pub fn plain(snapshot: &Snapshot) -> String {
    let text = |pane| {
        let Sheet { title, header, rows } = Sheet::of(pane, snapshot, &Controls::default(), usize::MAX);
        [title, header].iter().chain(&rows).map(|line| line.text().trim_end().to_owned() + "\n").collect::<String>()
    };
    Pane::ALL.map(text).join("\n")
}

impl Sheet {
    fn of(pane: Pane, snapshot: &Snapshot, controls: &Controls, width: usize) -> Self {
        let (mut title, problem, known) = (Line::default(), snapshot.problem(pane), pane.rows(snapshot));
        title.push(pane.title(), Tone::Strong);
        match &known {
            Some((rows, all)) if rows.len() < *all => title.push(&format!(" ({} of {all})", rows.len()), Tone::Plain),
            Some((rows, _)) => title.push(&format!(" ({})", rows.len()), Tone::Plain),
            None if problem.is_none() => title.push("  asking…", Tone::Faint),
            None => {}
        }
        if let Some(problem) = problem {
            title.push(&format!("  {problem}"), Tone::Bad);
        }
        let (header, rows) = grid::lay_out(pane.columns(), known.unwrap_or_default().0, controls.order(pane), width);
        Self { title, header, rows }
    }
}

fn tabs(address: &str, shown: View) -> Line {
    let mut line = Line::default();
    for (number, view) in (1..).zip(View::ALL) {
        let name = if let View::Only(pane) = view { pane.title() } else { "All" };
        line.push(&format!(" {number} {name} "), if view == shown { Tone::Inverse } else { Tone::Plain });
    }
    line.push(&format!("  {address}"), Tone::Faint);
    line
}
