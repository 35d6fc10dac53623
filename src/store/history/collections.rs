//! How far each cluster's history has been collected, and where it has gaps.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Change, Lease, damaged, events};
use crate::model::{ClusterId, Health, ViewRules};
use crate::store::sql::Statement;
use crate::store::{Error, Millis, Store};

/// It is stored as JSON, so a field may be added but not renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Collection {
    /// When the stored applications were last as the member had them. It is 0 if they never were.
    pub seen_at: Millis,
    /// What finished before this is stored for good. This and the next are by the RM's clock.
    pub settled_before: Millis,
    pub last_finish: Millis,
    /// How many ended applications the RM had.
    pub ended: usize,
    /// The RM's own timestamp.
    pub start: Option<i64>,
    pub rules: Option<ViewRules>,
    pub health: Health,
    /// Why nothing has been collected since `seen_at`.
    pub problem: Option<String>,
    /// The member went on unseen, so what is stored is not the last that callers knew of it.
    pub is_unshared: bool,
}

/// A time in which a cluster's history was not collected.
#[derive(Clone, Debug, PartialEq, Eq, sqlx_macros::FromRow)]
pub struct Gap {
    pub member: ClusterId,
    pub began: Millis,
    pub ended: Millis,
    /// Whether the RM may have forgotten applications meanwhile. If not, all of them were collected afterwards.
    pub may_lack: bool,
    pub cause: String,
}

impl Store {
    pub async fn collection(&self, cluster: &ClusterId) -> Result<Option<Collection>, Error> {
        let statement = Statement::new("SELECT record FROM heddle_collections WHERE member = ").value(cluster.as_str());
        self.read(statement).await?.column::<String>()?.first().map(|record| decode(record)).transpose()
    }

    pub async fn collections(&self) -> Result<BTreeMap<ClusterId, Collection>, Error> {
        let rows = self.read(Statement::new("SELECT member, record FROM heddle_collections")).await?;
        rows.decode::<(ClusterId, String)>()?.into_iter().map(|(id, record)| Ok((id, decode(&record)?))).collect()
    }

    /// Those that overlap `period`: the ones that may lack applications first, and then the latest.
    pub async fn gaps(&self, period: &Range<Millis>, limit: u32) -> Result<Vec<Gap>, Error> {
        let statement =
            Statement::new("SELECT member, began, ended, may_lack <> 0 AS may_lack, cause FROM heddle_gaps");
        let statement = statement.sql(" WHERE ended > ").value(period.start).sql(" AND began < ").value(period.end);
        self.read(statement.sql(" ORDER BY may_lack DESC, ended DESC LIMIT ").value(i64::from(limit))).await?.decode()
    }
}

impl Lease {
    /// `is_news` says that its health has changed.
    pub async fn save_collection(
        &self,
        cluster: &ClusterId,
        collection: &Collection,
        gap: Option<Gap>,
        is_news: bool,
    ) -> Result<(), Error> {
        let record = serde_json::to_string(collection).map_err(|error| damaged("heddle_collections", error))?;
        let save = Statement::new("INSERT INTO heddle_collections (member, record)")
            .rows([[cluster.as_str().into(), record.as_str().into()]])
            .sql(" ON CONFLICT (member) DO UPDATE SET record = excluded.record");
        let gap = gap.map(|Gap { member, began, ended, may_lack, cause }| {
            let row =
                [member.as_str().into(), began.into(), ended.into(), i64::from(may_lack).into(), (&*cause).into()];
            Statement::new("INSERT INTO heddle_gaps (member, began, ended, may_lack, cause)").rows([row])
        });
        let news = Vec::from_iter(is_news.then_some(Change::Cluster { health: collection.health }));
        self.write(async |transaction| {
            for statement in [Some(save), gap].into_iter().flatten() {
                transaction.run(statement).await?;
            }
            events::append(transaction, cluster, news).await
        })
        .await
    }
}

fn decode(record: &str) -> Result<Collection, Error> {
    serde_json::from_str(record).map_err(|error| damaged("heddle_collections", error))
}
