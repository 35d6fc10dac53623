use std::collections::BTreeMap;

use super::sql::{Row, Statement};
use super::{Error, Store};
use crate::model::{Intent, MemberName};

/// The members that are not active.
pub type Intents = BTreeMap<MemberName, Intent>;

impl Store {
    pub async fn intents(&self) -> Result<Intents, Error> {
        decode(&self.read(select()).await?)
    }

    pub async fn set_intent(&self, member: &MemberName, intent: Intent) -> Result<(), Error> {
        let upsert = |word: &str| {
            Statement::new("INSERT INTO heddle_intents (member, intent)")
                .rows([[member.as_str().into(), word.into()]])
                .sql(" ON CONFLICT (member) DO UPDATE SET intent = excluded.intent")
        };
        let statement = match intent {
            Intent::Active => Statement::new("DELETE FROM heddle_intents WHERE member = ").value(member.as_str()),
            Intent::Draining => upsert("draining"),
            Intent::Disabled => upsert("disabled"),
        };
        self.execute(statement).await.map(drop)
    }
}

pub(super) fn select() -> Statement {
    Statement::new("SELECT member, intent FROM heddle_intents")
}

pub(super) fn decode(rows: &[Row]) -> Result<Intents, Error> {
    let entry = |row: &Row| {
        let member = MemberName::try_from(row.text(0)?).map_err(|error| Error::Damaged(error.to_string()))?;
        // Whatever a newer replica may write here, it will not mean "send more jobs".
        Ok((member, if row.text(1)? == "disabled" { Intent::Disabled } else { Intent::Draining }))
    };
    rows.iter().map(entry).collect()
}
