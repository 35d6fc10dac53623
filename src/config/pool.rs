//! `[pool]` and `[[quotas]]`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use heddle_runtime::read_file;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use sha2::{Digest, Sha256};
use toml::Spanned;
use yarn_api::{Resource, text};

use super::Groups;
use super::routes::{Mistake, When};
use super::values::wait;
use crate::pool::{JOBS, Quota};

const SHORTEST_KEY: usize = 32;
const UNITS: [&str; 6] = ["", "k", "m", "g", "t", "p"];

/// For the jobs that wait at the gateway.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// After this, a job is placed anyway. It fails if it is over a quota, or if no member takes jobs.
    #[serde(deserialize_with = "wait")]
    pub max_hold: Duration,
    /// The secret that encrypts held jobs and parts' tokens. Further lines are earlier secrets. A store in PostgreSQL needs it.
    key_file: Option<PathBuf>,
    pub max_jobs: NonZero<u64>,
    pub max_jobs_per_user: NonZero<u64>,
    /// Of their requests.
    pub max_bytes: Size,
    pub max_bytes_per_user: Size,
    #[serde(skip)]
    pub keys: Vec<SecretKey>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SecretKey(pub [u8; 32]);

/// A size with its unit, such as "512 MiB" or "2 TiB". As in YARN, a kilobyte has 1,024 bytes.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(with = "String")]
pub struct Size(pub u64);

/// A limit over all members. It holds new jobs, and never kills one.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QuotaSection {
    name: Option<String>,
    #[serde(default)]
    when: When,
    /// Whether each user has the limits to themselves.
    per: Option<Per>,
    max_jobs: Option<u32>,
    max_memory: Option<Size>,
    #[serde(alias = "max_cores")]
    max_vcores: Option<u32>,
    max_gpus: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Per {
    User,
}

impl Default for Pool {
    fn default() -> Self {
        Self {
            max_hold: Duration::from_hours(1),
            key_file: None,
            max_jobs: NonZero::<u64>::MIN.saturating_add(99_999),
            max_jobs_per_user: NonZero::<u64>::MIN.saturating_add(49_999),
            max_bytes: Size(4 << 30),
            max_bytes_per_user: Size(1 << 30),
            keys: Vec::new(),
        }
    }
}

impl Pool {
    /// A relative path starts at `folder`.
    pub(super) fn with_keys(self, folder: &Path) -> Result<Self, String> {
        let Some(path) = self.key_file.as_ref().map(|file| folder.join(file)) else { return Ok(self) };
        let unusable = |cause: &dyn std::fmt::Display| {
            format!("pool.key_file {} {cause}; make one with `openssl rand -base64 32`", path.display())
        };
        let bytes = read_file(&path).map_err(|error| unusable(&format_args!("cannot be read: {error}")))?;
        let text = text::decode(&bytes).map_err(|_| unusable(&"is not text"))?;
        let lines = Vec::from_iter(text.split(['\r', '\n']).map(str::trim).filter(|line| !line.is_empty()));
        if lines.is_empty() || lines.iter().any(|line| line.len() < SHORTEST_KEY) {
            return Err(unusable(&format_args!("needs a secret of {SHORTEST_KEY} characters or more on each line")));
        }
        Ok(Self { keys: lines.into_iter().map(SecretKey::of).collect(), ..self })
    }
}

impl SecretKey {
    pub fn of(secret: &str) -> Self {
        Self(Sha256::digest(secret).into())
    }

    /// It is no secret.
    pub fn id(self) -> String {
        Sha256::digest(self.0)[..4].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

impl std::fmt::Debug for SecretKey {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.id())
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let hint = r#"write a size with its unit and in quotes, such as "512 MiB" or "2 TiB""#;
        let text = String::deserialize(input).map_err(|_| D::Error::custom(hint))?;
        let lower = text.trim().to_lowercase();
        let (number, unit) = lower.split_at(lower.find(|c: char| c.is_alphabetic()).unwrap_or(lower.len()));
        let is_unit =
            |prefix: &&str| ["", "b", "ib"].iter().any(|end| !unit.is_empty() && unit == format!("{prefix}{end}"));
        let bytes = UNITS.iter().position(is_unit).zip(number.trim().parse::<f64>().ok());
        let bytes =
            bytes.map(|(power, number)| number * (1_u64 << (10 * power)) as f64).filter(|it| (0.0..1e18).contains(it));
        bytes.map(|bytes| Self(bytes as u64)).ok_or_else(|| D::Error::custom(format!("{text:?} is not valid: {hint}")))
    }
}

pub fn quotas(sections: &[Spanned<QuotaSection>], groups: &Groups) -> Result<Vec<Quota>, Mistake> {
    let mut quotas = Vec::<Quota>::new();
    for (number, section) in (1..).zip(sections) {
        let (span, section) = (section.span(), section.get_ref());
        let name = section.name.clone().unwrap_or_else(|| format!("#{number}"));
        if name.trim().is_empty() || quotas.iter().any(|quota| quota.name == name) {
            return Err((
                span,
                format!("a quota's name {name:?} is empty or in use; give it another, or leave `name` out"),
            ));
        }
        let quota = section.check(&name, groups, &span).map_err(|(at, what)| (at, format!("quota {name:?} {what}")))?;
        quotas.push(quota);
    }
    Ok(quotas)
}

impl QuotaSection {
    fn check(&self, name: &str, groups: &Groups, span: &std::ops::Range<usize>) -> Result<Quota, Mistake> {
        let limits = [
            (JOBS, self.max_jobs.map(i64::from)),
            (Resource::MEMORY, self.max_memory.map(|size| (size.0 >> 20).cast_signed())),
            (Resource::VCORES, self.max_vcores.map(i64::from)),
            (Resource::GPU, self.max_gpus.map(i64::from)),
        ];
        let limits: Resource = limits.into_iter().filter_map(|(name, limit)| Some((name, limit?))).collect();
        let when = self.when.check(groups)?;
        let problem = if limits.iter().next().is_none() {
            "has no limit; give it max_jobs, max_memory, max_vcores or max_gpus"
        } else if when.file_system.is_some() {
            "goes by `file_system`, which an RM does not tell of a running job; use another condition"
        } else {
            return Ok(Quota { name: name.to_owned(), when, is_per_user: self.per.is_some(), limits });
        };
        Err((span.clone(), problem.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_needs_its_unit_however_that_is_spelled() {
        let read = |text: &str| serde_json::from_value::<Size>(text.into()).ok().map(|size| size.0 >> 20);

        assert_eq!(["2 TiB", "2TB", " 2 t ", "2048\u{a0}gib"].map(read), [Some(2 << 20); 4]);
        assert_eq!(["1.5 GiB", "1048576 B"].map(read), [Some(1536), Some(1)]);
        assert_eq!(["2048", "", "-1 GiB", "1,5 GiB", "2 GiBs", "inf GiB", "9999 PiB"].map(read), [None; 7]);
    }
}
