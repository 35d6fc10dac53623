//! The keys that sign delegation tokens, and the tokens that were cancelled. Tokens themselves are not stored.

use super::secrets::{decode_secret, new_secret};
use super::sql::Statement;
use super::{Error, Millis, Store};

impl Store {
    /// The key `id`, which is kept at least `until` then. The first to ask makes it.
    pub async fn token_key(&self, id: u32, until: Millis) -> Result<[u8; 32], Error> {
        let statement = Statement::new("INSERT INTO heddle_token_keys (id, secret, expires_at)")
            .rows([[i64::from(id).into(), new_secret().as_str().into(), until.into()]])
            .sql(" ON CONFLICT (id) DO UPDATE SET expires_at = CASE WHEN excluded.expires_at > heddle_token_keys.expires_at")
            .sql(" THEN excluded.expires_at ELSE heddle_token_keys.expires_at END RETURNING secret");
        decode_secret(self.execute(statement).await?.first(), "of a token key")
    }

    /// The key `id`, unless there is none or the token `serial` was cancelled. It only reads, since anyone may ask.
    pub async fn key_of_token(&self, id: u32, serial: u128) -> Result<Option<[u8; 32]>, Error> {
        let statement = Statement::new("SELECT secret FROM heddle_token_keys WHERE id = ")
            .value(i64::from(id))
            .sql(" AND NOT EXISTS (SELECT 1 FROM heddle_cancelled_tokens WHERE serial = ")
            .value(text(serial).as_str())
            .sql(")");
        self.read(statement).await?.first().map(|row| decode_secret(Some(row), "of a token key")).transpose()
    }

    pub async fn cancel_token(&self, serial: u128, expires: Millis) -> Result<(), Error> {
        let statement = Statement::new("INSERT INTO heddle_cancelled_tokens (serial, expires_at)")
            .rows([[text(serial).as_str().into(), expires.into()]])
            .sql(" ON CONFLICT (serial) DO NOTHING");
        self.execute(statement).await.map(drop)
    }

    /// Forgets what concerns only tokens that expired before `cutoff`.
    pub async fn purge_tokens(&self, cutoff: Millis) -> Result<(), Error> {
        self.execute(Statement::new("DELETE FROM heddle_token_keys WHERE expires_at < ").value(cutoff)).await?;
        self.execute(Statement::new("DELETE FROM heddle_cancelled_tokens WHERE expires_at < ").value(cutoff))
            .await
            .map(drop)
    }
}

fn text(serial: u128) -> String {
    format!("{serial:032x}")
}
