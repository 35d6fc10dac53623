//! Homes that another gateway recorded.

use std::collections::{BTreeMap, HashMap};

use super::id_counter::IdCounter;
use super::sql::{Statement, Transaction};
use super::{Error, Home, Key, Millis, Store, clusters, homes, purge};
use crate::model::{ClusterId, MemberName};
use crate::telemetry::StoreUse;

#[derive(Clone, Debug)]
pub struct ImportedHome {
    pub key: Key,
    pub member: MemberName,
    pub placed_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImportResult {
    New,
    /// The store agrees already.
    Known,
    /// It replaces an earlier copy that nothing has borne out. Hadoop's Router moves a home when a submit fails.
    Moved,
    /// Heddle has sent the id to another member, or seen it there. That stands.
    Disputed,
    /// Its record was cleaned up, or its member forgotten.
    Retired,
}

/// What becomes of a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransactionEnd {
    Commit,
    RollBack,
}

impl Store {
    /// Records each as a submit that may have arrived, which is all that the other gateway's record proves.
    pub async fn import_homes(
        &self,
        imported: &[ImportedHome],
        then: TransactionEnd,
    ) -> Result<Vec<ImportResult>, Error> {
        if imported.is_empty() {
            return Ok(Vec::new());
        }
        let work = async {
            let (mut transaction, before) = IdCounter::lock(&self.backend.database).await?;
            let recorded = transaction.run(homes::select(imported.iter().map(|home| home.key))).await?;
            let recorded: HashMap<_, _> = homes::decode(&recorded)?.into_iter().collect();
            let purged = purged(&mut transaction, imported).await?;
            let clusters = clusters::load(&mut transaction).await?;

            let (now, mut id_counter, mut changed) = (super::now(), before, BTreeMap::new());
            let import = |(ImportedHome { key, member, placed_at }, is_purged): (&ImportedHome, bool)| {
                let cluster = clusters.id_for(member);
                let result = judge(recorded.get(key), &clusters.ids_of(&cluster), is_purged);
                if matches!(result, ImportResult::New | ImportResult::Moved) {
                    let copy = Home { attempts: 1, placed_at: *placed_at, ..Home::new(cluster, None, now) };
                    changed.insert(*key, copy);
                    id_counter.skip_past(*key);
                }
                result
            };
            let results = imported.iter().zip(purged).map(import).collect();
            if then == TransactionEnd::Commit && !changed.is_empty() {
                transaction.run(homes::save(&changed)).await?;
                transaction.run(id_counter.save(&self.backend.database)).await?;
                transaction.commit().await?;
            }
            Ok(results)
        };
        self.backend.watch(StoreUse::Write, work).await
    }
}

async fn purged(transaction: &mut Transaction, imported: &[ImportedHome]) -> Result<Vec<bool>, Error> {
    let row = |statement: Statement, (index, home): (i64, &ImportedHome)| {
        let statement = statement.sql(if index == 0 { "(" } else { ", (" }).value(index).sql(", ");
        purge::count_marks(statement, home.key).sql(")")
    };
    let statement = (0..).zip(imported).fold(Statement::new("SELECT column2 > 0 FROM (VALUES "), row);
    transaction.run(statement.sql(") marks ORDER BY column1")).await?.column()
}

/// `ids` are those of the cluster that the other gateway names.
fn judge(recorded: Option<&Home>, ids: &[ClusterId], is_purged: bool) -> ImportResult {
    match recorded {
        Some(Home { member: None, .. }) => ImportResult::Retired,
        Some(home) if home.is_bound() && home.member.as_ref().is_some_and(|id| ids.contains(id)) => ImportResult::Known,
        Some(home) if home.is_imported() => ImportResult::Moved,
        Some(home) if home.is_bound() => ImportResult::Disputed,
        _ if is_purged => ImportResult::Retired,
        _ => ImportResult::New,
    }
}
