//! Reading and writing the replicas' records.

use super::sql::Statement;
use super::{Error, Store};
use crate::model::ReplicaRecord;

impl Store {
    pub async fn replicas(&self) -> Result<Vec<ReplicaRecord>, Error> {
        let records = self.read(Statement::new("SELECT record FROM heddle_replicas ORDER BY id")).await?;
        records.column::<String>()?.iter().map(|record| serde_json::from_str(record).map_err(damaged)).collect()
    }

    pub async fn save_replica(&self, replica: &ReplicaRecord) -> Result<(), Error> {
        let record = serde_json::to_string(replica).map_err(damaged)?;
        let statement = Statement::new("INSERT INTO heddle_replicas (id, record)")
            .rows([[replica.id.as_str().into(), record.as_str().into()]])
            .sql(" ON CONFLICT (id) DO UPDATE SET record = excluded.record");
        self.execute(statement).await.map(drop)
    }

    pub async fn delete_replica(&self, id: &str) -> Result<(), Error> {
        self.execute(Statement::new("DELETE FROM heddle_replicas WHERE id = ").value(id)).await.map(drop)
    }
}

fn damaged(error: serde_json::Error) -> Error {
    Error::Damaged(format!("heddle_replicas holds an invalid record ({error})"))
}
