//! Homes that another gateway recorded.

use std::collections::{BTreeMap, HashMap};

use super::ledger::Ledger;
use super::sql::{Row, Statement};
use super::{Error, Home, Key, Millis, Store, homes};
use crate::model::MemberName;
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
            let (mut transaction, before) = Ledger::lock(&self.link.database).await?;
            let recorded = transaction.run(homes::select(foreign.iter().map(|home| home.key))).await?;
            let recorded: HashMap<_, _> = homes::decode(&recorded)?.into_iter().collect();
            let marks = Statement::new("SELECT kind, id_timestamp, last_sequence FROM heddle_purged");
            let marks = marks.sql(" WHERE id_timestamp IN ").tuple(foreign.iter().map(|it| it.key.timestamp().into()));
            let mark = |row: &Row| Ok(((row.text(0)?, row.integer(1)?), row.integer(2)?));
            let marks = transaction.run(marks).await?.iter().map(mark).collect::<Result<HashMap<_, _>, Error>>()?;

            let (now, mut ledger, mut changed) = (super::now(), before, BTreeMap::new());
            let adopt = |Foreign { key, member, placed_at }: &Foreign| {
                let last_purged = marks.get(&(key.kind().to_owned(), key.timestamp()));
                let is_purged = last_purged.is_some_and(|last| key.sequence() <= *last);
                let adoption = judge(recorded.get(key), member, is_purged);
                if matches!(adoption, Adoption::New | Adoption::Moved) {
                    let copy = Home { attempts: 1, placed_at: *placed_at, ..Home::new(member.clone(), None, now) };
                    changed.insert(*key, copy);
                    ledger.skip_past(*key);
                }
                adoption
            };
            let adoptions = foreign.iter().map(adopt).collect();
            if then == Then::Commit && !changed.is_empty() {
                transaction.run(homes::save(&changed)).await?;
                transaction.run(ledger.save()).await?;
                transaction.commit().await?;
            }
            Ok(adoptions)
        };
        self.link.watch(StoreUse::Write, work).await
    }
}

fn judge(recorded: Option<&Home>, member: &MemberName, is_purged: bool) -> Adoption {
    match recorded {
        Some(Home { member: None, .. }) => Adoption::Retired,
        Some(home) if home.is_bound() && home.member.as_ref() == Some(member) => Adoption::Known,
        Some(home) if home.is_imported() => Adoption::Moved,
        Some(home) if home.is_bound() => Adoption::Disputed,
        _ if is_purged => Adoption::Retired,
        _ => Adoption::New,
    }
}
