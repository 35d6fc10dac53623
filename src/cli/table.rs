//! Aligned columns for a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// Columns of text.
pub fn left<const N: usize>(titles: [&str; N]) -> [(String, Align); N] {
    titles.map(|title| (title.to_owned(), Align::Left))
}

/// Writes a header and rows. A column whose cells are all empty is left out.
pub fn write(out: &mut impl Write, columns: &[(String, Align)], rows: &[Vec<String>]) -> io::Result<()> {
    let rows: Vec<Vec<_>> = rows.iter().map(|row| row.iter().map(|cell| printable(cell)).collect()).collect();
    let header: Vec<_> = columns.iter().map(|(title, _)| printable(title)).collect();
    let width = |column: usize| {
        let widest = rows.iter().map(|row| row[column].width()).max().filter(|widest| *widest > 0)?;
        Some(widest.max(header[column].width()))
    };
    let widths: Vec<_> = (0..columns.len()).map(width).collect();
    for row in [&header].into_iter().chain(&rows) {
        let cells = row.iter().zip(columns).zip(&widths).filter_map(|((cell, (_, align)), width)| {
            let padding = " ".repeat((*width)? - cell.width());
            Some(if *align == Align::Left { format!("{cell}{padding}") } else { format!("{padding}{cell}") })
        });
        writeln!(out, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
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
