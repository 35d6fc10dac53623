//! Hadoop's configuration files: `<configuration><property>…`, layered and expanded as Hadoop does it.

mod expand;
mod parse;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use self::parse::Item;
use super::text;
use crate::Property;

/// How many files one file may include, directly or not.
const MAX_INCLUDES: usize = 64;
const MAX_EXPANDED_BYTES: usize = 64 << 20;

/// The properties of one or more files, in the order in which their names first appear.
#[derive(Clone, Debug, Default)]
pub struct Properties {
    by_name: IndexMap<String, Property>,
    finals: HashSet<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: Arc<str>, cause: io::Error },
    #[error("{file}: {cause}")]
    Encoding { file: Arc<str>, cause: text::Error },
    #[error("{file}:{line}: {problem}")]
    Invalid { file: Arc<str>, line: usize, problem: String },
}

/// Gives the bytes of a file.
pub type Read<'a> = &'a dyn Fn(&Path) -> io::Result<Vec<u8>>;

/// Gives the value of an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Properties {
    /// Lays a file, with those it includes, over what is here. It overrides all but `final` properties.
    pub fn add_file(&mut self, path: &Path, read: Read) -> Result<(), Error> {
        let bytes = read(path).map_err(|cause| Error::Unreadable { file: path.to_string_lossy().into(), cause })?;
        self.add_document(path, &bytes, read, &mut 0)
    }

    /// Overrides even a `final` property. `source` stands for the file in messages.
    pub fn set(&mut self, name: &str, value: &str, source: &str) {
        self.insert(Property { file: source.into(), ..Property::new(name, value) });
    }

    pub fn insert(&mut self, property: Property) {
        self.by_name.insert(property.name.clone(), property);
    }

    pub fn remove(&mut self, name: &str) {
        self.by_name.shift_remove(name);
    }

    pub fn get(&self, name: &str) -> Option<&Property> {
        self.by_name.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Property> {
        self.by_name.values()
    }

    /// A property's value, expanded and trimmed.
    pub fn value(&self, name: &str, environment: Environment) -> Result<Option<String>, Error> {
        self.get(name).map(|property| Ok(self.expand(property, environment)?.trim().to_owned())).transpose()
    }

    /// Every property, expanded.
    pub fn expanded(&self, environment: Environment) -> Result<Vec<Property>, Error> {
        let mut budget = MAX_EXPANDED_BYTES;
        let expand = |property: &Property| {
            let value = self.expand(property, environment)?;
            budget = budget.checked_sub(value.len()).ok_or_else(|| Error::Invalid {
                file: property.file.clone(),
                line: property.line,
                problem: format!("the values up to here expand to more than {MAX_EXPANDED_BYTES} bytes"),
            })?;
            Ok(Property { value, ..property.clone() })
        };
        self.iter().map(expand).collect()
    }

    /// Fills in `${name}`, `${env.X}`, `${env.X-default}` and `${env.X:-default}`. As in Hadoop, the first reference
    /// that nothing defines ends the expansion, and stays as it is.
    pub fn expand(&self, property: &Property, environment: Environment) -> Result<String, Error> {
        let other = |name: &str| self.get(name).map(|property| property.value.clone());
        expand::expand(&property.value, &other, environment).map_err(|cause| Error::Invalid {
            file: property.file.clone(),
            line: property.line,
            problem: format!("{}: {cause}", property.name),
        })
    }

    fn add_document(&mut self, path: &Path, bytes: &[u8], read: Read, includes: &mut usize) -> Result<(), Error> {
        let file: Arc<str> = path.to_string_lossy().into();
        let invalid = |line, problem| Error::Invalid { file: file.clone(), line, problem };
        let text = text::decode_xml(bytes).map_err(|cause| Error::Encoding { file: file.clone(), cause })?;
        if text::misdeclares_utf16(bytes, &text) {
            let problem = "the file is not in the encoding that it declares, so Hadoop cannot read it: make both UTF-8";
            return Err(invalid(1, problem.to_owned()));
        }
        let mut items = parse::parse(&text).map_err(|(line, problem)| invalid(line, problem))?.into_iter();
        while let Some(item) = items.next() {
            match item {
                Item::Property { name, value, is_final, line } => {
                    // Hadoop takes an empty value for none, so an earlier one stays.
                    if !value.is_empty() && !self.finals.contains(&name) {
                        let property = Property { name: name.clone(), value, file: file.clone(), line };
                        self.by_name.insert(name.clone(), property);
                    }
                    self.finals.extend(is_final.then_some(name));
                }
                Item::Include { href, line, fallback_items } => {
                    *includes += 1;
                    if *includes > MAX_INCLUDES {
                        let problem = format!("more than {MAX_INCLUDES} includes; does {href:?} include itself?");
                        return Err(invalid(line, problem));
                    }
                    let included = path.with_file_name("").join(href.strip_prefix("file:").unwrap_or(&href));
                    match (read(&included), fallback_items) {
                        (Ok(bytes), _) => {
                            self.add_document(&included, &bytes, read, includes)?;
                            items.by_ref().take(fallback_items.unwrap_or(0)).for_each(drop);
                        }
                        (Err(_), Some(_)) => {}
                        (Err(cause), None) => return Err(invalid(line, format!("cannot include {href:?}: {cause}"))),
                    }
                }
            }
        }
        Ok(())
    }
}
