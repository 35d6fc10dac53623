//! Homes that another gateway recorded.

use std::collections::{BTreeMap, HashMap};

use super::id_counter::IdCounter;
use super::sql::{Statement, Transaction};
use super::{Error, Home, Key, Millis, Store, clusters, homes, purge};
use crate::model::{ClusterId, MemberName};
use crate::telemetry::StoreUse;

#[derive(Clone, Debug)]
pub struct Foreign {
    pub key: Key,
    pub member: MemberName,
    pub placed_at: Millis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adoption {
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
pub enum Then {
    Commit,
    RollBack,
}

impl Store {
    /// Records each as a submit that may have arrived, which is all that the other gateway's record proves.
    pub async fn adopt(&self, foreign: &[Foreign], then: Then) -> Result<Vec<Adoption>, Error> {
        if foreign.is_empty() {
            return Ok(Vec::new());
        }
        let work = async {
            let (mut transaction, before) = IdCounter::lock(&self.backend.database).await?;
            let recorded = transaction.run(homes::select(foreign.iter().map(|home| home.key))).await?;
            let recorded: HashMap<_, _> = homes::decode(&recorded)?.into_iter().collect();
            let purged = purged(&mut transaction, foreign).await?;
            let clusters = clusters::load(&mut transaction).await?;

            let (now, mut id_counter, mut changed) = (super::now(), before, BTreeMap::new());
            let adopt = |(Foreign { key, member, placed_at }, is_purged): (&Foreign, bool)| {
                let cluster = clusters.id_for(member);
                let adoption = judge(recorded.get(key), &clusters.ids_of(&cluster), is_purged);
                if matches!(adoption, Adoption::New | Adoption::Moved) {
                    let copy = Home { attempts: 1, placed_at: *placed_at, ..Home::new(cluster, None, now) };
                    changed.insert(*key, copy);
                    id_counter.skip_past(*key);
                }
                adoption
            };
            let adoptions = foreign.iter().zip(purged).map(adopt).collect();
            if then == Then::Commit && !changed.is_empty() {
                transaction.run(homes::save(&changed)).await?;
                transaction.run(id_counter.save(&self.backend.database)).await?;
                transaction.commit().await?;
            }
            Ok(adoptions)
        };
        self.backend.watch(StoreUse::Write, work).await
    }
}

async fn purged(transaction: &mut Transaction, foreign: &[Foreign]) -> Result<Vec<bool>, Error> {
    let row = |statement: Statement, (index, home): (i64, &Foreign)| {
        let statement = statement.sql(if index == 0 { "(" } else { ", (" }).value(index).sql(", ");
        purge::count_marks(statement, home.key).sql(")")
    };
    let statement = (0..).zip(foreign).fold(Statement::new("SELECT column2 > 0 FROM (VALUES "), row);
    transaction.run(statement.sql(") marks ORDER BY column1")).await?.column()
}

/// `ids` are those of the cluster that the other gateway names.
fn judge(recorded: Option<&Home>, ids: &[ClusterId], is_purged: bool) -> Adoption {
    match recorded {
        Some(Home { member: None, .. }) => Adoption::Retired,
        Some(home) if home.is_bound() && home.member.as_ref().is_some_and(|id| ids.contains(id)) => Adoption::Known,
        Some(home) if home.is_imported() => Adoption::Moved,
        Some(home) if home.is_bound() => Adoption::Disputed,
        _ if is_purged => Adoption::Retired,
        _ => Adoption::New,
    }
}
