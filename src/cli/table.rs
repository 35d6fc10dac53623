//! Aligned columns for a terminal.

use std::io::{self, Write};

use ratatui::text::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns of text.
pub fn left<const N: usize>(titles: [&str; N]) -> [(String, Align); N] {
    titles.map(|title| (title.to_owned(), Align::Left))
}

/// Writes a header and rows. A column that has cells, all of them empty, is left out.
pub fn write(out: &mut impl Write, columns: &[(String, Align)], rows: &[Vec<String>]) -> io::Result<()> {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let header: Vec<_> = columns.iter().map(|(title, _)| printable(title)).collect();
    let size = |column: usize| {
        let widest = rows.iter().map(|row| width(&row[column])).max();
        (widest != Some(0)).then(|| widest.unwrap_or_default().max(width(&header[column])))
    };
    let sizes: Vec<_> = (0..columns.len()).map(size).collect();
    for row in [&header].into_iter().chain(&rows) {
        let cells = row.iter().zip(columns).zip(&sizes).filter_map(|((cell, (_, align)), size)| {
            let padding = " ".repeat((*size)? - width(cell));
            Some(if *align == Align::Left { format!("{cell}{padding}") } else { format!("{padding}{cell}") })
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

/// In columns of a terminal.
pub fn width(text: &str) -> usize {
    Span::raw(text).width()
}

/// Spells out control characters and changes of direction, so that a user's text cannot steer the terminal.
pub fn printable(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            spelled.extend(c.escape_default());
        } else {
            spelled.push(c);
        }
    }
    spelled
}
