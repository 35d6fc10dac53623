//! Typed access to the properties, which remembers what was read and what was misread.

use std::cell::RefCell;
use std::collections::HashSet;

use indexmap::IndexMap;
use yarn_api::Property;

use super::{Refusal, Warning, WarningKind, value};

pub const PREFIX: &str = "yarn.scheduler.capacity.";

pub struct Settings<'a> {
    by_name: IndexMap<&'a str, &'a Property>,
    /// Positions in `by_name`.
    read: RefCell<HashSet<usize>>,
    misread: RefCell<Vec<Warning>>,
}

/// One property, whether or not it is set.
pub struct Setting<'s> {
    settings: &'s Settings<'s>,
    name: String,
    queue: String,
    property: Option<&'s Property>,
}

impl<'a> Settings<'a> {
    /// Of two properties with one name, the later counts.
    pub fn new(properties: &'a [Property]) -> Self {
        let by_name = properties.iter().map(|property| (property.name.as_str(), property)).collect();
        Self { by_name, read: RefCell::default(), misread: RefCell::default() }
    }

    /// A property by its full name.
    pub fn site(&self, name: &str) -> Setting<'_> {
        let property = self.by_name.get(name).copied();
        self.read.borrow_mut().extend(self.by_name.get_index_of(name));
        Setting { settings: self, name: name.to_owned(), queue: String::new(), property }
    }

    pub fn scheduler(&self, key: &str) -> Setting<'_> {
        self.site(&format!("{PREFIX}{key}"))
    }

    pub fn queue(&self, path: &str, key: &str) -> Setting<'_> {
        Setting { queue: path.to_owned(), ..self.scheduler(&format!("{path}.{key}")) }
    }

    pub fn partition(&self, path: &str, partition: &str, key: &str) -> Setting<'_> {
        match partition {
            "" => self.queue(path, key),
            label => self.queue(path, &format!("accessible-node-labels.{label}.{key}")),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &'a Property> {
        self.by_name.values().copied()
    }

    pub fn unread(&self) -> impl Iterator<Item = &'a Property> {
        self.all().enumerate().filter(|(at, _)| !self.read.borrow().contains(at)).map(|(_, property)| property)
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.misread.take()
    }
}

impl<'s> Setting<'s> {
    pub fn text(&self) -> Option<&'s str> {
        self.property.map(|property| property.value.as_str())
    }

    pub fn or(self, fallback: Self) -> Self {
        if self.property.is_none() && fallback.property.is_some() { fallback } else { self }
    }

    pub fn float(&self, default: f32) -> Result<f32, Refusal> {
        self.text().map_or(Ok(default), |text| value::float(text).map_err(|cause| self.refuse(cause)))
    }

    pub fn integer(&self, default: i64) -> Result<i64, Refusal> {
        let refusal = |text| self.refuse(format!("{text:?} is not a whole number"));
        self.text().map_or(Ok(default), |text| text.trim().parse().map_err(|_| refusal(text)))
    }

    pub fn flag(&self, default: bool) -> bool {
        let Some(text) = self.text() else { return default };
        text.trim().to_ascii_lowercase().parse().unwrap_or_else(|_| {
            self.warn(format!("{text:?} is neither true nor false, so Hadoop takes it as {default}"));
            default
        })
    }

    pub fn list(&self) -> impl Iterator<Item = &'s str> + use<'s> {
        self.text().unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty())
    }

    pub fn refuse(&self, cause: impl Into<String>) -> Refusal {
        Refusal { place: self.place(), cause: cause.into(), misread: Vec::new() }
    }

    pub fn warn(&self, problem: impl AsRef<str>) {
        let message = format!("{}: {}", self.place(), problem.as_ref());
        let warning = Warning { kind: WarningKind::Misread, queue: self.queue.clone(), partition: None, message };
        self.settings.misread.borrow_mut().push(warning);
    }

    fn place(&self) -> String {
        match self.property {
            Some(Property { file, line: line @ 1.., .. }) => format!("{file}:{line}: {}", self.name),
            _ => self.name.clone(),
        }
    }
}
