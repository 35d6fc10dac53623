//! Applications as the rows of a list.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use yarn_api::json::{self, Reader};
use yarn_api::queue::QueueFilter;
use yarn_api::rest::Element;
use yarn_api::{App, AppState};

use super::{Facet, Key, Row, Summary, amount, is_among, shortened};
use crate::model::MemberName;

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct ApplicationSummary {
    id: Box<str>,
    name: Box<str>,
    user: Box<str>,
    queue: Box<str>,
    #[serde(rename = "type")]
    kind: Box<str>,
    /// Joined by commas.
    tags: Box<str>,
    state: &'static str,
    final_status: &'static str,
    /// In whole percent.
    progress: i64,
    /// In milliseconds since the epoch.
    started: i64,
    /// In milliseconds.
    elapsed: i64,
    memory_mb: i64,
    vcores: i64,
    containers: i64,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
pub struct ApplicationFilter {
    /// One or more, as in `ACCEPTED,RUNNING`.
    state: Option<String>,
    /// One or more, as in `FAILED,KILLED`.
    final_status: Option<String>,
    cluster: Option<String>,
    user: Option<String>,
    /// This queue and those below it, as `root.prod.etl`, `prod.etl` or `etl`.
    pub queue: Option<String>,
    /// What `queue` means on each member.
    #[serde(skip)]
    pub queues: BTreeMap<MemberName, QueueFilter>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    sort: ApplicationOrder,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ApplicationOrder {
    #[default]
    Id,
    Name,
    User,
    Queue,
    Cluster,
    State,
    Started,
    Elapsed,
    Progress,
    Memory,
    Vcores,
    Containers,
}

impl Element for ApplicationSummary {
    const KEYS: [&'static str; 2] = App::KEYS;

    fn read_field(&mut self, key: &str, value: &mut Reader) -> Result<bool, json::Error> {
        match key {
            "progress" => self.progress = value.scalar()?.parse().unwrap_or(0.0_f64).clamp(0.0, 100.0) as i64,
            "elapsedTime" => self.elapsed = amount(value)?,
            "allocatedMB" => self.memory_mb = amount(value)?,
            "allocatedVCores" => self.vcores = amount(value)?,
            "runningContainers" => self.containers = amount(value)?,
            _ => return Ok(false),
        }
        Ok(true)
    }
}

impl Summary for ApplicationSummary {
    type Facts = App;
    type Filter = ApplicationFilter;

    fn order(app: &App) -> Option<impl Ord> {
        app.id
    }

    fn with_facts(self, app: &App) -> Self {
        let [name, user, queue, kind] = [&app.name, &app.user, &app.queue, &app.kind].map(|text| shortened(text));
        let (tags, final_status) = (shortened(&Vec::from_iter(app.tags()).join(",")), app.final_status.name());
        let id = app.id.map(|id| id.to_string()).unwrap_or_default().into();
        Self {
            id,
            name,
            user,
            queue,
            kind,
            tags,
            final_status,
            state: app.state.map_or("", AppState::name),
            started: app.started.max(0),
            ..self
        }
    }

    /// The name is first, so that sorting by these sorts by name, in any case.
    fn texts(&self) -> impl IntoIterator<Item = &str> {
        [&self.name, &self.id, &self.user, &self.queue, &self.kind, &self.tags].map(|text| &**text)
    }

    fn facets(filter: &ApplicationFilter) -> Vec<Facet<'_, Self>> {
        let facet = Facet::<Self>::new;
        // Unlike an RM's filter, this one finds ended applications under a parent too.
        let in_queue = move |_: &str, row: &Row<Self>| {
            filter.queues.get(&row.cluster).is_some_and(|queue| queue.admits(&row.summary.queue, false))
        };
        vec![
            facet("state", &filter.state, |row| row.summary.state).matching(is_among),
            facet("final_status", &filter.final_status, |row| row.summary.final_status).matching(is_among),
            facet("cluster", &filter.cluster, |row| row.cluster.as_str()),
            facet("user", &filter.user, |row| &row.summary.user),
            Facet { matches: Box::new(in_queue), ..facet("queue", &filter.queue, |row| &row.summary.queue) },
            facet("type", &filter.kind, |row| &row.summary.kind).matching(str::eq_ignore_ascii_case),
        ]
    }

    fn key<'r>(Row { cluster, summary, searched }: &'r Row<Self>, filter: &ApplicationFilter) -> Key<'r> {
        match filter.sort {
            ApplicationOrder::Id => Key::Place,
            ApplicationOrder::Name => Key::Text(searched),
            ApplicationOrder::User => Key::Text(&summary.user),
            ApplicationOrder::Queue => Key::Text(&summary.queue),
            ApplicationOrder::Cluster => Key::Text(cluster.as_str()),
            ApplicationOrder::State => Key::Text(summary.state),
            ApplicationOrder::Started => Key::Number(summary.started),
            ApplicationOrder::Elapsed => Key::Number(summary.elapsed),
            ApplicationOrder::Progress => Key::Number(summary.progress),
            ApplicationOrder::Memory => Key::Number(summary.memory_mb),
            ApplicationOrder::Vcores => Key::Number(summary.vcores),
            ApplicationOrder::Containers => Key::Number(summary.containers),
        }
    }
}
