//! What the viewer has chosen, and the keys that change it.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::panes::{Column, Kind, Pane};

pub const HELP: &str = "q quit   Tab, 1-4 view   ←→ sort   r reverse   ↑↓ PgUp PgDn scroll";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    All,
    Only(Pane),
}

#[derive(Clone, Copy)]
pub struct Controls {
    pub view: View,
    /// The rows of the view's last pane that are above the screen.
    pub scroll: usize,
    orders: [Order; 3],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order {
    pub column: usize,
    pub descending: bool,
}

/// The rows of the view's last pane that fit on the screen, and those that do not.
#[derive(Clone, Copy, Default)]
pub struct Paging {
    pub page: usize,
    pub hidden: usize,
}

/// The part of the controls that decides what is fetched.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FetchSelection {
    pub view: View,
    pub applications: Order,
}

impl View {
    pub const ALL: [Self; 4] =
        [Self::All, Self::Only(Pane::Members), Self::Only(Pane::Queues), Self::Only(Pane::Applications)];

    pub fn panes(&self) -> &[Pane] {
        match self {
            Self::All => &Pane::ALL,
            Self::Only(pane) => std::slice::from_ref(pane),
        }
    }

    /// The pane that the keys sort and scroll.
    pub fn focus(self) -> Pane {
        match self {
            Self::All => Pane::Applications,
            Self::Only(pane) => pane,
        }
    }
}

impl Order {
    /// The largest applications come first, and all else by name.
    pub fn first(pane: Pane) -> Self {
        Self::by(pane.columns(), pane.columns().iter().position(|it| it.key == "memory").unwrap_or_default())
    }

    /// Numbers come greatest first. `column` wraps around.
    fn by(columns: &[Column], column: usize) -> Self {
        let column = column % columns.len();
        Self { column, descending: columns[column].kind == Kind::Number }
    }
}

impl Default for Controls {
    fn default() -> Self {
        Self { view: View::All, scroll: 0, orders: Pane::ALL.map(Order::first) }
    }
}

impl Controls {
    pub fn order(&self, pane: Pane) -> Order {
        self.orders[pane as usize]
    }

    pub fn selection(&self) -> FetchSelection {
        FetchSelection { view: self.view, applications: self.order(Pane::Applications) }
    }

    /// `None` means to quit. `shown` is what the viewer was looking at.
    pub fn press(self, key: KeyEvent, shown: Paging) -> Option<Self> {
        let (pane, views) = (self.view.focus(), View::ALL.len());
        let (order, columns) = (self.order(pane), pane.columns());
        let show = |index: usize| Self { view: View::ALL[index % views], scroll: 0, ..self };
        let sort = |order| {
            let mut orders = self.orders;
            orders[pane as usize] = order;
            Self { orders, scroll: 0, ..self }
        };
        let scroll = |rows: isize| Self {
            scroll: self.scroll.min(shown.hidden).saturating_add_signed(rows).min(shown.hidden),
            ..self
        };
        let view = View::ALL.iter().position(|view| *view == self.view).unwrap_or_default();
        Some(match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => return None,
            KeyCode::Char('q') | KeyCode::Esc => return None,
            KeyCode::Tab => show(view + 1),
            KeyCode::BackTab => show(view + views - 1),
            KeyCode::Char(digit @ '1'..='4') => show(digit as usize - '1' as usize),
            KeyCode::Right | KeyCode::Char('s' | '>') => sort(Order::by(columns, order.column + 1)),
            KeyCode::Left | KeyCode::Char('<') => sort(Order::by(columns, order.column + columns.len() - 1)),
            KeyCode::Char('r') => sort(Order { descending: !order.descending, ..order }),
            KeyCode::Down | KeyCode::Char('j') => scroll(1),
            KeyCode::Up | KeyCode::Char('k') => scroll(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => scroll(shown.page.cast_signed()),
            KeyCode::PageUp => scroll(-shown.page.cast_signed()),
            KeyCode::End | KeyCode::Char('G') => scroll(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => scroll(isize::MIN),
            _ => self,
        })
    }
}
