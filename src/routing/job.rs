use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::queue::below_root;
use yarn_api::{App, ApplicationId, ReservationId, Resource};

use super::SpanSettings;

/// What placement knows of a submit. It is stored with the home, so a field may be added but not renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Job {
    pub user: String,
    #[serde(skip)]
    pub groups: Vec<String>,
    /// As the client spelled it. It may be empty.
    pub queue: String,
    /// The full path of a queue that the client named by its last part alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue_path: Option<String>,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// The node label of the job's containers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    /// The node label of its master, if that has one of its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub master_label: Option<String>,
    /// The size of the master's container. An unmanaged master has none.
    pub master: Resource,
    /// The hosts and racks that the master asks for, the most specific first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub near: Vec<String>,
    /// Of the files that its master is launched with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_systems: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservation: Option<ReservationId>,
    /// If its route lets it span members.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub span: Option<Box<SpanSettings>>,
    /// The same if it does not. A job that is held may yet get another route.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(skip)]
    pub span_if_rerouted: Option<Box<SpanSettings>>,
    /// The largest container that its client was promised with the id.
    #[serde(skip)]
    pub offered: Option<Resource>,
    #[serde(skip)]
    pub purpose: Purpose,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Purpose {
    #[default]
    Run,
    /// Book a reservation in the queue.
    Reserve,
}

impl Job {
    /// A tag that starts so asks for the member that it goes on to name.
    pub const MEMBER_TAG: &str = "heddle.cluster:";

    /// What an RM records for a job that gives none.
    pub const DEFAULT_TYPE: &str = "YARN";
    const KEPT_CHARS: usize = 256;
    const KEPT_ITEMS: usize = 32;

    /// Keeps each file system once, and no more than a record does.
    pub fn with_files_on(mut self, file_systems: impl Iterator<Item = String>) -> Self {
        for file_system in file_systems {
            if self.file_systems.len() < Self::KEPT_ITEMS && !self.file_systems.contains(&file_system) {
                self.file_systems.push(file_system);
            }
        }
        self
    }

    pub(super) fn asked_member(&self) -> Option<&str> {
        self.tags.iter().find_map(|tag| {
            let (prefix, name) = tag.split_at_checked(Self::MEMBER_TAG.len())?;
            prefix.eq_ignore_ascii_case(Self::MEMBER_TAG).then_some(name)
        })
    }

    /// The queue's path below the root: `prod.etl` for `root.prod.etl`, and for `etl` where that is known.
    pub fn queue_below_root(&self) -> &str {
        below_root(self.queue_path.as_deref().unwrap_or(&self.queue))
    }

    pub(super) fn label(&self) -> Option<&str> {
        named(&self.label)
    }

    pub(super) fn master_label(&self) -> Option<&str> {
        named(&self.master_label)
    }

    /// The job's own comes first.
    pub(super) fn labels(&self) -> impl Iterator<Item = &str> {
        self.label().into_iter().chain(self.master_label())
    }

    /// An RM takes a submit that names no queue for one to `default`.
    pub fn named_or_default(queue: &str) -> &str {
        if queue.is_empty() { "default" } else { queue }
    }

    /// What it needs of a member, whoever owns it and whatever its route.
    pub fn needs(&self) -> Self {
        let Self { queue, queue_path, label, master_label, master, file_systems, .. } = self.clone();
        let tags = self.asked_member().map(|name| format!("{}{name}", Self::MEMBER_TAG)).into_iter().collect();
        Self { queue, queue_path, label, master_label, master, file_systems, tags, ..Self::default() }
    }

    /// What an RM would report of it, but for its queue, state and times.
    pub fn facts(&self, id: ApplicationId) -> App {
        let [name, user, kind] = [&self.name, &self.user, &self.kind].map(Into::into);
        App { id: Some(id), name, user, kind, ..App::default() }
            .with_tags(self.tags.iter().map(|tag| tag.to_lowercase()))
    }

    /// The job as it is recorded: of a bounded size, whatever the client sent.
    pub fn abridged(&self) -> Self {
        let clip = |text: &str| text.chars().take(Self::KEPT_CHARS).collect::<String>();
        let clip_all = |texts: &[String]| texts.iter().take(Self::KEPT_ITEMS).map(|text| clip(text)).collect();
        Self {
            user: clip(&self.user),
            queue: clip(&self.queue),
            queue_path: self.queue_path.as_deref().map(clip),
            name: clip(&self.name),
            kind: clip(&self.kind),
            tags: clip_all(&self.tags),
            label: self.label.as_deref().map(clip),
            master_label: self.master_label.as_deref().map(clip),
            master: self.master.iter().take(Self::KEPT_ITEMS).map(|(name, amount)| (clip(name), amount)).collect(),
            near: clip_all(&self.near),
            file_systems: clip_all(&self.file_systems),
            reservation: self.reservation,
            span: self.span.clone(),
            ..Self::default()
        }
    }

    /// Whether this is what the client asked for when `recorded` was written.
    pub fn repeats(&self, recorded: &Self) -> bool {
        Self { queue_path: recorded.queue_path.clone(), span: recorded.span.clone(), ..self.abridged() } == *recorded
    }
}

fn named(label: &Option<String>) -> Option<&str> {
    label.as_deref().map(str::trim).filter(|label| !label.is_empty())
}
