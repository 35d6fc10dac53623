//! Cells, sorted and laid out in columns that fit a width.

use std::cmp::Reverse;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::cli::table::printable;

const GAP: usize = 2;
const WIDEST_CELL: usize = 40;
const BAR: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Faint,
    Strong,
    Inverse,
    Good,
    Warning,
    Bad,
}

/// Its text holds no control character, as only [`Line::push`] adds any.
#[derive(Debug, Default)]
pub struct Line(Vec<(String, Tone)>);

pub struct Column {
    pub title: &'static str,
    /// What the gateway calls it, where the gateway sorts.
    pub key: &'static str,
    pub kind: Kind,
    /// On a narrow screen, the column with the highest rank goes first. One with rank 0 stays.
    pub rank: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Text,
    Number,
    /// Text that takes the rest of the line.
    Rest,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub column: usize,
    pub descending: bool,
}

pub struct Cell {
    text: String,
    tone: Tone,
    /// It is sorted by this, and then by its text.
    value: f64,
}

impl Line {
    pub fn push(&mut self, text: &str, tone: Tone) {
        self.0.push((printable(text), tone));
    }

    pub fn spans(&self) -> &[(String, Tone)] {
        &self.0
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn clipped(mut self, mut width: usize) -> Self {
        for (text, _) in &mut self.0 {
            *text = clip(text, width);
            width = width.saturating_sub(text.width());
        }
        self
    }
}

impl Order {
    /// Numbers come greatest first. `column` wraps around.
    pub fn by(columns: &[Column], column: usize) -> Self {
        let column = column % columns.len();
        Self { column, descending: columns[column].kind == Kind::Number }
    }
}

impl Cell {
    pub fn text(text: &str) -> Self {
        Self::valued(text, 0.0)
    }

    pub fn valued(text: &str, value: f64) -> Self {
        Self { text: printable(text), tone: Tone::Plain, value }
    }

    /// `share` may exceed 1, as a queue may use more than its guarantee.
    pub fn bar(share: f64) -> Self {
        let full = ((share * BAR as f64).round() as usize).min(BAR);
        Self::valued(&format!("{}{} {:3.0}%", "█".repeat(full), "░".repeat(BAR - full), share * 100.0), share)
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

/// A header, and a line for each row.
pub fn lay_out(columns: &[Column], mut rows: Vec<Vec<Cell>>, order: Order, width: usize) -> (Line, Vec<Line>) {
    rows.sort_by(|one, other| {
        let (one, other) = (&one[order.column], &other[order.column]);
        let ordering = one.value.total_cmp(&other.value).then_with(|| one.text.cmp(&other.text));
        if order.descending { ordering.reverse() } else { ordering }
    });
    let title = |(index, column): (usize, &Column)| {
        let mark = if index != order.column { "" } else { ["▲", "▼"][usize::from(order.descending)] };
        Cell::text(&format!("{}{mark}", column.title)).toned(Tone::Strong)
    };
    let header: Vec<_> = columns.iter().enumerate().map(title).collect();
    let widest = |index: usize| rows.iter().chain([&header]).map(|row| row[index].text.width()).max();
    let mut shown: Vec<_> = (0..columns.len()).map(|index| (index, widest(index).unwrap_or_default())).collect();
    let needs = |&(index, size): &(usize, usize)| {
        GAP + size.min(if columns[index].kind == Kind::Rest { WIDEST_CELL / 2 } else { WIDEST_CELL })
    };
    let mut spare: Vec<_> = (0..columns.len()).filter(|it| columns[*it].rank > 0 && *it != order.column).collect();
    spare.sort_by_key(|index| Reverse(columns[*index].rank));
    for index in spare {
        if shown.iter().map(needs).sum::<usize>() - GAP > width {
            shown.retain(|(kept, _)| *kept != index);
        }
    }

    let line = |row: &Vec<Cell>| {
        let mut line = Line::default();
        for &(index, size) in &shown {
            let (Cell { text, tone, .. }, size) = (&row[index], size.min(WIDEST_CELL));
            let cut = clip(text, size);
            let (padding, gap) = (" ".repeat(size.saturating_sub(cut.width())), " ".repeat(GAP));
            match columns[index].kind {
                Kind::Text => line.push(&format!("{cut}{padding}{gap}"), *tone),
                Kind::Number => line.push(&format!("{padding}{cut}{gap}"), *tone),
                Kind::Rest => line.push(text, *tone),
            }
        }
        line
    };
    (line(&header), rows.iter().map(line).collect())
}

/// At most `width` columns of a terminal, with an ellipsis if more than spaces were cut.
fn clip(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mark = if text.trim_end().width() > width && width > 0 { "…" } else { "" };
    let mut used = mark.width();
    let fits = |c: &char| {
        used += c.width().unwrap_or_default();
        used <= width
    };
    text.chars().take_while(fits).chain(mark.chars()).collect()
}
