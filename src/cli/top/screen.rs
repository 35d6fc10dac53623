//! From what is known and what is chosen to a screen, or to plain text. Pure.

use std::cmp::Reverse;
use std::io::{self, Write};

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Row, Table};

use super::controls::{Controls, HELP, Order, Paging, View};
use super::feeds::Snapshot;
use super::panes::{Cell, Column, Kind, Pane};
use crate::cli::table::{self, Align, printable, width};

/// A blank line, the title and the header.
const PANE_HEAD: usize = 3;
const GAP: usize = 2;
const WIDEST_CELL: usize = 40;

pub fn draw(frame: &mut Frame, address: &str, snapshot: &Snapshot, controls: &Controls) -> Paging {
    let [top, body, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    frame.render_widget(tabs(address, controls.view), top);
    frame.render_widget(HELP.dim(), bottom);

    let panes = controls.view.panes();
    let mut room = usize::from(body.height).saturating_sub(PANE_HEAD * panes.len());
    let (mut y, mut paging) = (body.y, Paging::default());
    for (index, &pane) in panes.iter().enumerate() {
        let (mut title, header, rows) = contents(pane, snapshot, controls.order(pane));
        // Each pane may take an equal share of what those above it have left.
        let page = room.div_ceil(panes.len() - index).min(rows.len());
        let hidden = rows.len() - page;
        let first = if pane == controls.view.focus() { controls.scroll.min(hidden) } else { 0 };
        if hidden > 0 && page > 0 {
            title.push_span(format!("  rows {}-{}", first + 1, first + page).dim());
        }
        let shown = fit(pane.columns(), &header, &rows, controls.order(pane), body.width.into());
        let row = |cells: &Vec<Cell>| {
            Row::new(shown.iter().map(|&(index, size)| {
                let line = Line::from(Span::styled(clip(&cells[index].text, size), cells[index].style));
                if pane.columns()[index].kind == Kind::Number { line.right_aligned() } else { line }
            }))
        };
        let table = Table::new(rows[first..][..page].iter().map(row), shown.iter().map(|&(_, size)| size as u16))
            .header(row(&header).bold())
            .column_spacing(GAP as u16)
            .block(Block::new().title(title));
        let height = (PANE_HEAD + page) as u16;
        frame.render_widget(table, Rect { y: y + 1, height: height - 1, ..body }.intersection(body));
        (y, room, paging) = (y + height, room - page, Paging { page, hidden });
    }
    paging
}

/// Every pane, whole.
pub fn write_plain(out: &mut impl Write, snapshot: &Snapshot) -> io::Result<()> {
    for pane in Pane::ALL {
        let (title, header, rows) = contents(pane, snapshot, Order::first(pane));
        let text = |(cell, column): (Cell, &Column)| match column.kind {
            Kind::Rest => cell.text,
            Kind::Text | Kind::Number => clip(&cell.text, WIDEST_CELL),
        };
        let rows: Vec<_> =
            rows.into_iter().map(|row| row.into_iter().zip(pane.columns()).map(text).collect()).collect();
        let aligns = pane.columns().iter().map(|it| if it.kind == Kind::Number { Align::Right } else { Align::Left });
        writeln!(out, "{}{title}", if pane == Pane::Members { "" } else { "\n" })?;
        table::write(out, &header.into_iter().map(|cell| cell.text).zip(aligns).collect::<Vec<_>>(), &rows)?;
    }
    Ok(())
}

fn tabs(address: &str, shown: View) -> Line<'static> {
    let tab = |(number, view)| {
        let name = if let View::Only(pane) = view { pane.title() } else { "All" };
        let tab = Span::raw(format!(" {number} {name} "));
        if view == shown { tab.reversed() } else { tab }
    };
    (1..).zip(View::ALL).map(tab).chain([format!("  {}", printable(address)).dim()]).collect()
}

/// The title, the header and the sorted rows.
fn contents(pane: Pane, snapshot: &Snapshot, order: Order) -> (Line<'static>, Vec<Cell>, Vec<Vec<Cell>>) {
    let (mut title, problem, known) = (Line::from(pane.title().bold()), snapshot.problem(pane), pane.rows(snapshot));
    match &known {
        Some((rows, all)) if rows.len() < *all => title.push_span(format!(" ({} of {all})", rows.len())),
        Some((rows, _)) => title.push_span(format!(" ({})", rows.len())),
        None if problem.is_none() => title.push_span("  asking…".dim()),
        None => {}
    }
    if let Some(problem) = problem {
        title.push_span(format!("  {}", printable(problem)).light_red());
    }
    let mut header: Vec<_> = pane.columns().iter().map(|column| Cell::text(column.title)).collect();
    header[order.column].text.push(if order.descending { '▼' } else { '▲' });
    let mut rows = known.unwrap_or_default().0;
    rows.sort_by(|one, other| {
        let (one, other) = (&one[order.column], &other[order.column]);
        let ordering = one.value.total_cmp(&other.value).then_with(|| one.text.cmp(&other.text));
        if order.descending { ordering.reverse() } else { ordering }
    });
    (title, header, rows)
}

/// The index and the width of each column that is shown. `Table` would narrow them all instead of leaving some out.
fn fit(columns: &[Column], header: &[Cell], rows: &[Vec<Cell>], order: Order, mut room: usize) -> Vec<(usize, usize)> {
    let needs = |index: usize| {
        let widest = rows.iter().map(|row| width(&row[index].text)).fold(width(&header[index].text), usize::max);
        (index, widest.min(if columns[index].kind == Kind::Rest { WIDEST_CELL / 2 } else { WIDEST_CELL }))
    };
    let mut shown: Vec<_> = (0..columns.len()).map(needs).collect();
    let mut spare: Vec<_> = (0..columns.len()).filter(|it| columns[*it].rank > 0 && *it != order.column).collect();
    spare.sort_by_key(|index| Reverse(columns[*index].rank));
    for index in spare {
        if shown.iter().map(|(_, size)| size + GAP).sum::<usize>() - GAP > room {
            shown.retain(|(kept, _)| *kept != index);
        }
    }
    shown.retain_mut(|(index, size)| {
        *size = if columns[*index].kind == Kind::Rest { room } else { room.min(*size) };
        room = room.saturating_sub(*size + GAP);
        *size > 0
    });
    shown
}

/// At most `size` columns of a terminal, with an ellipsis if anything was cut.
fn clip(text: &str, size: usize) -> String {
    if width(text) <= size {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += width(c.encode_utf8(&mut [0; 4]));
        used < size
    };
    text.chars().take_while(fits).chain(['…']).collect()
}
