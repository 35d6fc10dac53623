//! Which store a command uses, and its password.

use std::path::{Path, PathBuf};

use super::Failure;
use crate::config;

pub const DEFAULT: &str = "sqlite:heddle.db";

/// Each overrides the config file.
#[derive(clap::Args)]
#[group(id = "store-options")]
pub struct Options {
    /// Where to keep ids, homes and the audit trail: sqlite:PATH or postgres://… [default: sqlite:heddle.db]
    #[arg(long, value_name = "URL", env = "HEDDLE_STORE", hide_env_values = true)]
    store: Option<String>,
    /// A file that holds PostgreSQL's password
    #[arg(long, value_name = "FILE", env = "HEDDLE_STORE_PASSWORD_FILE")]
    store_password_file: Option<PathBuf>,
}

impl Options {
    /// The URL as the operator gave it.
    pub fn given<'a>(&'a self, config: &'a config::Store) -> Option<&'a str> {
        self.store.as_deref().filter(|url| !url.is_empty()).or(config.url.as_deref())
    }

    /// None for a store that takes no password.
    pub fn password_file<'a>(&'a self, config: &'a config::Store) -> Option<&'a Path> {
        self.given(config).filter(|url| url.starts_with("postgres"))?;
        self.store_password_file.as_deref().or(config.password_file.as_deref())
    }

    /// The URL to connect to. Never show it.
    pub fn url(&self, config: &config::Store) -> Result<String, Failure> {
        let url = self.given(config).unwrap_or(DEFAULT);
        let Some(file) = self.password_file(config) else { return Ok(url.to_owned()) };
        let mut url = url::Url::parse(url).map_err(|error| format!("the store's URL: {error}"))?;
        let password = read_secret(file)?;
        if password.trim() != password {
            tracing::warn!(
                "the password in {} starts or ends with a space, which counts as part of it",
                file.display()
            );
        }
        url.query_pairs_mut().append_pair("password", &password);
        Ok(url.into())
    }
}

/// The one line of a file, without the line end and the blank lines that an editor or `echo` adds.
pub fn read_secret(path: &Path) -> Result<String, Failure> {
    let unusable = |cause: &dyn std::fmt::Display| format!("cannot read the secret in {}: {cause}", path.display());
    let bytes = heddle_runtime::read_file(path).map_err(|error| unusable(&error))?;
    let text = yarn_api::text::decode(&bytes).map_err(|_| unusable(&"it is not UTF-8 text"))?;
    let mut lines = text.split(['\r', '\n']).filter(|line| !line.trim().is_empty());
    match (lines.next(), lines.next()) {
        (None, _) => Err(unusable(&"it is empty").into()),
        (Some(secret), None) => Ok(secret.to_owned()),
        _ => Err(unusable(&"it has more than one line").into()),
    }
}

/// A PostgreSQL URL that may be shown, and written to a file.
pub fn without_password(url: &str) -> Result<String, Failure> {
    let mut url = url::Url::parse(url).map_err(|error| format!("the store's URL: {error}"))?;
    _ = url.set_password(None);
    let kept: Vec<_> = url.query_pairs().into_owned().filter(|(key, _)| !key.contains("password")).collect();
    url.set_query(None);
    if !kept.is_empty() {
        url.query_pairs_mut().extend_pairs(kept);
    }
    Ok(url.into())
}
