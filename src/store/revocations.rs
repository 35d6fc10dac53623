//! The users whose cookies were revoked. Cookies themselves are not stored.

use std::collections::HashMap;

use super::sql::Statement;
use super::{Error, Millis, Store};

/// By short name, the moment up to which a user's cookies are void.
pub type Revocations = HashMap<String, Millis>;

impl Store {
    pub async fn revocations(&self) -> Result<Revocations, Error> {
        let rows = self.read(Statement::new("SELECT login, revoked_at FROM heddle_revocations")).await?;
        Ok(rows.decode::<(String, Millis)>()?.into_iter().collect())
    }

    pub async fn revoke_cookies(&self, user: &str, now: Millis) -> Result<(), Error> {
        let statement = Statement::new("INSERT INTO heddle_revocations (login, revoked_at)")
            .rows([[user.into(), now.into()]])
            .sql(" ON CONFLICT (login) DO UPDATE SET revoked_at = excluded.revoked_at")
            .sql(" WHERE excluded.revoked_at > heddle_revocations.revoked_at");
        self.execute(statement).await.map(drop)
    }

    /// Every cookie from before `cutoff` must have expired.
    pub async fn purge_revocations(&self, cutoff: Millis) -> Result<(), Error> {
        self.execute(Statement::new("DELETE FROM heddle_revocations WHERE revoked_at < ").value(cutoff)).await.map(drop)
    }
}
