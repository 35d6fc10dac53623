//! Typed access to Hadoop's properties.

use std::str::FromStr;

use yarn_api::properties::Properties;

/// A setting that an RM would not start with, or that this one cannot imitate.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misconfigured(pub String);

#[derive(Clone, Copy)]
pub struct Conf<'a>(pub &'a Properties);

impl Conf<'_> {
    /// A value with its spaces, which matter in an ACL.
    pub fn raw(self, key: &str) -> Option<String> {
        let property = self.0.get(key)?;
        Some(self.0.expand(property, &|_| None).unwrap_or_else(|_| property.value.clone()))
    }

    pub fn text(self, key: &str) -> Option<String> {
        self.raw(key).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn list(self, key: &str) -> Vec<String> {
        items(&self.text(key).unwrap_or_default()).map(str::to_owned).collect()
    }

    /// As in Hadoop, anything but `true` and `false` leaves the default.
    pub fn flag(self, key: &str, default: bool) -> bool {
        self.text(key).and_then(|value| value.to_ascii_lowercase().parse().ok()).unwrap_or(default)
    }

    pub fn number<T: FromStr>(self, key: &str, default: T) -> Result<T, Misconfigured> {
        let Some(value) = self.text(key) else { return Ok(default) };
        value.parse().map_err(|_| self.refuse(key, &format!("{value:?} is not a number of the right kind and range")))
    }

    pub fn refuse(self, key: &str, cause: &str) -> Misconfigured {
        let place = self.0.get(key).map(|property| match property.line {
            0 => format!("{}: ", property.file),
            line => format!("{}:{line}: ", property.file),
        });
        Misconfigured(format!("{}{key}: {cause}", place.unwrap_or_default()))
    }
}

/// The items of a comma-separated list.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}
