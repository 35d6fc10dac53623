use base64::prelude::{BASE64_STANDARD, Engine};

use super::sql::Statement;
use super::{Error, Store};

impl Store {
    /// The random key that all replicas know as `name`. The first to ask makes it.
    pub async fn secret(&self, name: &str) -> Result<[u8; 32], Error> {
        let proposal = BASE64_STANDARD.encode(rand::random::<[u8; 32]>());
        let statement = Statement::new("INSERT INTO heddle_secrets (name, value)")
            .rows([[name.into(), proposal.as_str().into()]])
            .sql(" ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value");
        let stored = self.execute(statement).await?.first().map(|row| row.text(0)).transpose()?;
        stored
            .and_then(|text| BASE64_STANDARD.decode(text).ok()?.try_into().ok())
            .ok_or_else(|| Error::Damaged(format!("the secret {name} is not 32 bytes in base64")))
    }
}
