//! Reading and writing the clusters and their intents.

use std::collections::BTreeMap;

use sqlx::error::BoxDynError;
use sqlx::{Database, Decode, Type};

use super::id_counter::IdCounter;
use super::sql::{Rows, Statement, Transaction};
use super::{Error, Store, intents};
use crate::model::{Cluster, ClusterId, Clusters};
use crate::telemetry::StoreUse;

const SELECT: &str = "SELECT record FROM heddle_clusters";

impl Store {
    pub async fn clusters(&self) -> Result<Clusters, Error> {
        // In this order, since a cluster is added together with its intent.
        let by_id = decode(&self.read(Statement::new(SELECT)).await?)?;
        Ok(Clusters { by_id, intents: intents::decode(&self.read(intents::select()).await?)? })
    }

    /// Applies `change` atomically, and gives what it returned with the clusters as they are afterwards.
    pub async fn change_clusters<T>(&self, change: impl FnOnce(&mut Clusters) -> T) -> Result<(T, Clusters), Error> {
        let work = async {
            let (mut transaction, _) = IdCounter::lock(&self.backend.database).await?;
            let before = load(&mut transaction).await?;
            let mut after = before.clone();
            let result = change(&mut after);
            for statement in save(&before, &after)?.into_iter().chain(intents::save(&before.intents, &after.intents)) {
                transaction.run(statement).await?;
            }
            transaction.commit().await.map(|()| (result, after))
        };
        self.backend.watch(StoreUse::Write, work).await
    }
}

pub(super) async fn load(transaction: &mut Transaction) -> Result<Clusters, Error> {
    let by_id = decode(&transaction.run(Statement::new(SELECT)).await?)?;
    Ok(Clusters { by_id, intents: intents::decode(&transaction.run(intents::select()).await?)? })
}

impl<D: Database> Type<D> for ClusterId
where
    String: Type<D>,
{
    fn type_info() -> D::TypeInfo {
        String::type_info()
    }
}

impl<'r, D: Database> Decode<'r, D> for ClusterId
where
    String: Decode<'r, D>,
{
    fn decode(value: D::ValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(String::decode(value)?.try_into()?))
    }
}

fn save(before: &Clusters, after: &Clusters) -> Result<Vec<Statement>, Error> {
    let gone = before.by_id.keys().filter(|id| !after.by_id.contains_key(id));
    let deletes = gone.map(|id| Ok(Statement::new("DELETE FROM heddle_clusters WHERE id = ").value(id.as_str())));
    let upserts = after.by_id.values().filter(|it| before.by_id.get(&it.id) != Some(it)).map(|cluster| {
        let record = serde_json::to_string(cluster).map_err(|error| damaged(&error))?;
        Ok(Statement::new("INSERT INTO heddle_clusters (id, record)")
            .rows([[cluster.id.as_str().into(), record.as_str().into()]])
            .sql(" ON CONFLICT (id) DO UPDATE SET record = excluded.record"))
    });
    deletes.chain(upserts).collect()
}

fn decode(rows: &Rows) -> Result<BTreeMap<ClusterId, Cluster>, Error> {
    let entry = |record: String| {
        let cluster: Cluster = serde_json::from_str(&record).map_err(|error| damaged(&error))?;
        Ok((cluster.id.clone(), cluster))
    };
    rows.column()?.into_iter().map(entry).collect()
}

fn damaged(error: &serde_json::Error) -> Error {
    Error::Damaged(format!("heddle_clusters holds an invalid record ({error})"))
}
