//! Changes of applications' states and of members' health, in the order of their commits.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use yarn_api::App;

use super::damaged;
use crate::model::{ClusterId, Health};
use crate::store::sql::{Statement, Transaction, Value};
use crate::store::{Error, Millis, Store, now};

pub const KEEP_EVENTS: Duration = Duration::from_hours(24);
const IDS_PER_MS: i64 = 1000;
const PAGE: i64 = 1000;

#[derive(Clone, Debug)]
pub struct Event {
    /// It follows the clock, so a store that is restored gives none twice.
    pub id: i64,
    pub cluster: ClusterId,
    pub change: Change,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Change {
    Application {
        id: String,
        user: String,
        name: String,
        queue: String,
        state: String,
        final_status: String,
        started: Millis,
    },
    Cluster {
        health: Health,
    },
}

impl Event {
    pub fn first_id_at(time: Millis) -> i64 {
        time.saturating_mul(IDS_PER_MS)
    }

    pub fn time(&self) -> Millis {
        self.id / IDS_PER_MS
    }
}

impl Change {
    pub(super) fn of(app: &App, state: &str) -> Self {
        Self::Application {
            id: app.id.map(|id| id.to_string()).unwrap_or_default(),
            user: app.user.to_string(),
            name: format!("{:.256}", app.name),
            queue: app.queue.to_string(),
            state: state.to_owned(),
            final_status: app.final_status.name().to_owned(),
            started: app.started,
        }
    }

    /// The facts that decide who may view its application.
    pub fn app(&self) -> Option<App> {
        let Self::Application { id, user, queue, started, .. } = self else { return None };
        Some(App { id: id.parse().ok(), user: user.into(), queue: queue.into(), started: *started, ..App::default() })
    }
}

impl Store {
    /// The id of the newest, or 0.
    pub async fn last_event(&self) -> Result<i64, Error> {
        Ok(self.read(last()).await?.column()?.pop().unwrap_or_default())
    }

    /// The oldest of those after `id`. Readers that have fallen behind take turns.
    pub async fn events_after(&self, id: i64, is_behind: bool) -> Result<Vec<Event>, Error> {
        let statement = Statement::new("SELECT sequence, member, record FROM heddle_events WHERE sequence > ");
        let statement = statement.value(id).sql(" ORDER BY sequence LIMIT ").value(PAGE);
        let rows = if is_behind { self.search(statement).await? } else { self.read(statement).await? };
        // A newer replica may have kinds of its own.
        let event = |(id, cluster, record): (_, _, String)| {
            Some(Event { id, cluster, change: serde_json::from_str(&record).ok()? })
        };
        Ok(rows.decode()?.into_iter().filter_map(event).collect())
    }
}

fn last() -> Statement {
    Statement::new("SELECT sequence FROM heddle_events ORDER BY sequence DESC LIMIT 1")
}

pub(super) async fn append(
    transaction: &mut Transaction,
    cluster: &ClusterId,
    changes: Vec<Change>,
) -> Result<(), Error> {
    if changes.is_empty() {
        return Ok(());
    }
    let last: i64 = transaction.run(last()).await?.column()?.pop().unwrap_or_default();
    let mut rows = Vec::new();
    for (id, change) in (Event::first_id_at(now()).max(last + 1)..).zip(changes) {
        let record = serde_json::to_string(&change).map_err(|error| damaged("heddle_events", error))?;
        rows.push([Value::from(id), cluster.as_str().into(), record.as_str().into()]);
    }
    transaction.run(Statement::new("INSERT INTO heddle_events (sequence, member, record)").rows(rows)).await.map(drop)
}
