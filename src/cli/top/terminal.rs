//! The whole screen and the keyboard, until it is dropped.

use std::io::{self, Write};

use crossterm::event::{self, Event};
use crossterm::style::{ContentStyle, PrintStyledContent, Stylize};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use tokio::sync::mpsc;

use super::grid::{Line, Tone};

pub struct Terminal {
    events: mpsc::Receiver<io::Result<Event>>,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        terminal::enable_raw_mode()?;
        let (sender, events) = mpsc::channel(1);
        let taken = Self { events };
        // A terminal that thinks some character wider than we do must not wrap the line.
        execute!(io::stdout(), terminal::EnterAlternateScreen, terminal::DisableLineWrap, cursor::Hide)?;
        // Not a task: the runtime would wait for the next key before it ends.
        std::thread::spawn(move || while sender.blocking_send(event::read()).is_ok() {});
        Ok(taken)
    }

    /// Columns and rows.
    pub fn size(&self) -> io::Result<(usize, usize)> {
        terminal::size().map(|(columns, rows)| (columns.into(), rows.into()))
    }

    pub async fn event(&mut self) -> io::Result<Event> {
        self.events.recv().await.unwrap_or_else(|| Err(io::Error::other("the keyboard is gone")))
    }

    /// In one write, so that nothing flickers.
    pub fn draw(&self, lines: &[Line]) -> io::Result<()> {
        let mut bytes = Vec::new();
        for (row, line) in (0..=u16::MAX).zip(lines) {
            queue!(bytes, cursor::MoveTo(0, row), Clear(ClearType::CurrentLine))?;
            for (text, tone) in line.spans() {
                queue!(bytes, PrintStyledContent(style(*tone).apply(text)))?;
            }
        }
        let mut out = io::stdout().lock();
        out.write_all(&bytes)?;
        out.flush()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = execute!(io::stdout(), cursor::Show, terminal::EnableLineWrap, terminal::LeaveAlternateScreen);
        _ = terminal::disable_raw_mode();
    }
}

fn style(tone: Tone) -> ContentStyle {
    let plain = ContentStyle::new();
    match tone {
        Tone::Plain => plain,
        Tone::Faint => plain.dim(),
        Tone::Strong => plain.bold(),
        Tone::Inverse => plain.reverse(),
        Tone::Good => plain.dark_green(),
        Tone::Warning => plain.dark_yellow(),
        Tone::Bad => plain.red(),
    }
}
