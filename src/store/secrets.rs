use base64::prelude::{BASE64_STANDARD, Engine};

use super::sql::{Row, Statement};
use super::{Error, Store};

impl Store {
    /// The random key that all replicas know as `name`. The first to ask makes it.
    pub async fn secret(&self, name: &str) -> Result<[u8; 32], Error> {
        let statement = Statement::new("INSERT INTO heddle_secrets (name, value)")
            .rows([[name.into(), new_secret().as_str().into()]])
            .sql(" ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value");
        decode_secret(self.execute(statement).await?.first(), name)
    }
}

pub(super) fn new_secret() -> String {
    BASE64_STANDARD.encode(rand::random::<[u8; 32]>())
}

pub(super) fn decode_secret(row: Option<&Row>, name: &str) -> Result<[u8; 32], Error> {
    let stored = row.map(|row| row.text(0)).transpose()?;
    stored
        .and_then(|text| BASE64_STANDARD.decode(text).ok()?.try_into().ok())
        .ok_or_else(|| Error::Damaged(format!("the secret {name} is not 32 bytes in base64")))
}
