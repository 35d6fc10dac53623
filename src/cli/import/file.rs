//! The config file that an import writes, or finds.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf, absolute};

use crate::cli::{Failure, store};
use crate::config::{self, Config, Sources};
use crate::store::TransactionEnd;

pub struct ConfigFile {
    path: PathBuf,
    /// The bytes that are there.
    found: Option<Vec<u8>>,
    loaded: Option<Config>,
    may_replace: bool,
}

impl ConfigFile {
    pub fn read(path: &Path, may_replace: bool) -> Result<Self, Failure> {
        let found = match heddle_runtime::read_file(path) {
            Ok(bytes) => Some(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(format!("cannot read {}: {error}", path.display()).into()),
        };
        let load = || Config::load(&Sources { file: Some(path.to_owned()), clusters: Vec::new() });
        let loaded = match found.is_some().then(load) {
            Some(Err(error)) if !may_replace => return Err(format!("{error}. Mend it, or use --force").into()),
            loaded => loaded.and_then(Result::ok),
        };
        Ok(Self { path: path.to_owned(), found, loaded, may_replace })
    }

    /// The settings of the store that a gateway with this file uses. A new file gets one beside it.
    pub fn store(&self) -> config::Store {
        let beside = || format!("sqlite:{}", self.path.with_file_name("heddle.db").display());
        let new = || config::Store { url: Some(beside()), ..config::Store::default() };
        self.loaded.as_ref().map_or_else(new, |config| config.store.clone())
    }

    /// `url` as this file must spell it: a path counts from the file, and a password stays out.
    pub fn store_url(&self, url: Option<&str>) -> Result<String, Failure> {
        let url = url.unwrap_or(store::DEFAULT);
        let Some(path) = crate::store::file_of(url) else { return store::without_password(url) };
        Ok(format!("sqlite:{}", self.spell(path)?))
    }

    /// `path` as counted from this file.
    pub fn spell(&self, path: &Path) -> Result<String, Failure> {
        let (path, folder) = (absolute(path)?, absolute(&self.path)?.with_file_name(""));
        Ok(path.strip_prefix(folder).unwrap_or(&path).display().to_string())
    }

    /// The config that the gateway will have, once `text` is saved or refused.
    pub fn in_force(&self, text: &str) -> Result<Config, Failure> {
        match &self.loaded {
            Some(config) if !self.may_replace => Ok(config.clone()),
            _ => Ok(Config::parse(&self.path, text)?),
        }
    }

    /// Says what became of the file.
    pub fn save(&self, text: &str, then: TransactionEnd) -> Result<String, Failure> {
        let (shown, old) = (self.path.display(), self.path.with_added_extension("old"));
        let verdict = match &self.found {
            Some(found) if found == text.as_bytes() => return Ok(format!("{shown} is up to date")),
            Some(_) if !self.may_replace => {
                return Ok(format!("{shown} differs, and is kept. --dry-run shows the new one, and --force writes it"));
            }
            _ if then == TransactionEnd::RollBack => return Ok(format!("{shown} would be written")),
            Some(_) => {
                fs::copy(&self.path, &old).map_err(|error| format!("cannot write {}: {error}", old.display()))?;
                format!("{shown} is replaced, and the old one is {}", old.display())
            }
            None => format!("{shown} is written"),
        };
        fs::write(&self.path, text).map_err(|error| format!("cannot write {shown}: {error}"))?;
        Ok(verdict)
    }
}
