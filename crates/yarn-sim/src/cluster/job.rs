//! What an application pretends to do. No process runs, so its tags tell the story.

use super::size::{Size, Types};

/// The most containers that one application may ask for.
pub const MAX_CONTAINERS: u32 = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Succeeded,
    /// The master ends in good order, and reports a failure.
    Failed,
    /// The master dies, and is started again while attempts remain.
    Crashed,
}

/// When an attempt is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    UntilKilled,
    Millis(i64),
    /// In container-milliseconds, so that it takes longer with fewer containers.
    Work(i64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// How many containers the master asks for.
    pub containers: u32,
    pub size: Size,
    pub length: Length,
    pub outcome: Outcome,
    /// The master is left to the caller, so the other fields do not count.
    pub external: bool,
}

impl Job {
    pub fn idle(run_ms: Option<i64>) -> Self {
        let length = run_ms.map_or(Length::UntilKilled, Length::Millis);
        Self { containers: 0, size: Size::new(1024, 1), length, outcome: Outcome::Succeeded, external: false }
    }

    /// Applies the tags of the form `sim:KEY=VALUE`.
    pub fn with_tags(mut self, tags: &[String], types: &Types) -> Result<Self, String> {
        for (tag, setting) in tags.iter().filter_map(|tag| Some((tag, tag.strip_prefix("sim:")?))) {
            self.set(setting, types).ok_or_else(|| {
                format!(
                    "The tag {tag} means nothing here. Use sim:containers=N (up to {MAX_CONTAINERS}), sim:memory=MB, \
                     sim:vcores=N, sim:RESOURCE=N, sim:seconds=N, sim:work=N, sim:outcome=succeeded|failed|crashed \
                     or sim:master=external"
                )
            })?;
        }
        Ok(self)
    }

    fn set(&mut self, setting: &str, types: &Types) -> Option<()> {
        let (key, value) = setting.split_once('=')?;
        let number = value.parse::<u32>().ok();
        match (key, value) {
            ("containers", _) => self.containers = number.filter(|count| *count <= MAX_CONTAINERS)?,
            ("seconds", _) => self.length = Length::Millis(i64::from(number?) * 1000),
            ("work", _) => self.length = Length::Work(i64::from(number?) * 1000),
            ("outcome", "succeeded") => self.outcome = Outcome::Succeeded,
            ("outcome", "failed") => self.outcome = Outcome::Failed,
            ("outcome", "crashed") => self.outcome = Outcome::Crashed,
            ("master", "external") => self.external = true,
            ("memory", _) => self.size.0[0] = number?.into(),
            _ => self.size.0[types.0.iter().position(|kind| kind.name.eq_ignore_ascii_case(key))?] = number?.into(),
        }
        Some(())
    }
}
