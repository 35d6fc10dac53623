use super::Error;
use super::sql::{Rows, Statement};
use crate::model::{ClusterId, Intent, Intents};

pub(super) fn select() -> Statement {
    Statement::new("SELECT member, intent FROM heddle_intents")
}

pub(super) fn save(before: &Intents, after: &Intents) -> Vec<Statement> {
    let lifted = before.keys().filter(|id| !after.contains_key(id));
    let deletes = lifted.map(|id| Statement::new("DELETE FROM heddle_intents WHERE member = ").value(id.as_str()));
    let upserts = after.iter().filter(|(id, intent)| before.get(id) != Some(intent)).map(|(id, intent)| {
        Statement::new("INSERT INTO heddle_intents (member, intent)")
            .rows([[id.as_str().into(), intent.to_string().as_str().into()]])
            .sql(" ON CONFLICT (member) DO UPDATE SET intent = excluded.intent")
    });
    deletes.chain(upserts).collect()
}

pub(super) fn decode(rows: &Rows) -> Result<Intents, Error> {
    // Whatever a newer replica may write here, it will not mean "send more jobs".
    let intent = |text: String| if text == "disabled" { Intent::Disabled } else { Intent::Draining };
    Ok(rows.decode::<(ClusterId, String)>()?.into_iter().map(|(id, text)| (id, intent(text))).collect())
}
