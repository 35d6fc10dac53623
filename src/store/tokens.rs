//! The keys that sign delegation tokens, and what has become of each token. Their passwords are not stored.

use yarn_api::ApplicationId;

use super::secrets::{decode_secret, new_secret};
use super::sql::Statement;
use super::{Error, Millis, Store};

/// The most values in one statement.
const BATCH: usize = 500;

/// What keeps a token in force.
#[derive(Debug, PartialEq, Eq)]
pub struct TokenUse {
    pub renewed_until: Millis,
    /// Whether a job has asked that it not be cancelled when the job ends.
    pub outlives_jobs: bool,
    /// Those that were submitted with it, and are not known to have ended.
    pub jobs: Vec<ApplicationId>,
}

impl Store {
    /// The key `id`, which is kept at least `until` then. The first to ask makes it.
    pub async fn token_key(&self, id: u32, until: Millis) -> Result<[u8; 32], Error> {
        let statement = Statement::new("INSERT INTO heddle_token_keys (id, secret, expires_at)")
            .rows([[i64::from(id).into(), new_secret().as_str().into(), until.into()]])
            .sql(" ON CONFLICT (id) DO UPDATE SET expires_at = CASE WHEN excluded.expires_at > heddle_token_keys.expires_at")
            .sql(" THEN excluded.expires_at ELSE heddle_token_keys.expires_at END RETURNING secret");
        decode_secret(self.execute(statement).await?.column()?.pop(), "of a token key")
    }

    /// The key `id`, unless there is none or the token `serial` was cancelled. It only reads, since anyone may ask.
    pub async fn key_of_token(&self, id: u32, serial: u128) -> Result<Option<[u8; 32]>, Error> {
        let statement = Statement::new("SELECT secret FROM heddle_token_keys WHERE id = ")
            .value(i64::from(id))
            .sql(" AND NOT EXISTS (SELECT 1 FROM heddle_cancelled_tokens WHERE serial = ")
            .value(text(serial).as_str())
            .sql(")");
        self.read(statement).await?.column()?.pop().map(|text| decode_secret(Some(text), "of a token key")).transpose()
    }

    /// `owner` is a short name.
    pub async fn add_token(
        &self,
        serial: u128,
        owner: &str,
        renewed_until: Millis,
        expires: Millis,
    ) -> Result<(), Error> {
        let statement =
            Statement::new("INSERT INTO heddle_tokens (serial, owner, renewed_until, outlives_jobs, expires_at)")
                .rows([[text(serial).as_str().into(), owner.into(), renewed_until.into(), 0.into(), expires.into()]]);
        self.execute(statement).await.map(drop)
    }

    /// None for a token that was issued under the first format of the store, which has no such record.
    pub async fn token_use(&self, serial: u128) -> Result<Option<TokenUse>, Error> {
        let statement = Statement::new("SELECT renewed_until, outlives_jobs, application FROM heddle_tokens")
            .sql(" LEFT JOIN heddle_token_jobs USING (serial) WHERE serial = ")
            .value(text(serial).as_str());
        let rows: Vec<(Millis, i64, Option<String>)> = self.read(statement).await?.decode()?;
        let Some(&(renewed_until, outlives_jobs, _)) = rows.first() else { return Ok(None) };
        let parse = |id: String| id.parse().map_err(|_| Error::Damaged(format!("a token is of the job {id:?}")));
        let mut jobs = rows.into_iter().filter_map(|(.., job)| job.map(parse)).collect::<Result<Vec<_>, _>>()?;
        jobs.sort_unstable();
        Ok(Some(TokenUse { renewed_until, outlives_jobs: outlives_jobs != 0, jobs }))
    }

    /// It never shortens a token's life.
    pub async fn renew_token(&self, serial: u128, until: Millis) -> Result<(), Error> {
        let statement = Statement::new("UPDATE heddle_tokens SET renewed_until = ")
            .value(until)
            .sql(" WHERE serial = ")
            .value(text(serial).as_str())
            .sql(" AND renewed_until < ")
            .value(until);
        self.execute(statement).await.map(drop)
    }

    pub async fn add_token_job(&self, serial: u128, job: ApplicationId, outlives_job: bool) -> Result<(), Error> {
        let serial = text(serial);
        if outlives_job {
            let mark = Statement::new("UPDATE heddle_tokens SET outlives_jobs = 1 WHERE serial = ");
            self.execute(mark.value(serial.as_str())).await?;
        }
        let statement = Statement::new("INSERT INTO heddle_token_jobs (serial, application)")
            .rows([[serial.as_str().into(), job.to_string().as_str().into()]])
            .sql(" ON CONFLICT (serial, application) DO NOTHING");
        self.execute(statement).await.map(drop)
    }

    pub async fn remove_token_jobs(&self, serial: u128, jobs: &[ApplicationId]) -> Result<(), Error> {
        for batch in jobs.chunks(BATCH) {
            let statement = Statement::new("DELETE FROM heddle_token_jobs WHERE serial = ")
                .value(text(serial).as_str())
                .sql(" AND application IN ")
                .tuple(batch.iter().map(|id| id.to_string().as_str().into()));
            self.execute(statement).await?;
        }
        Ok(())
    }

    /// How many were not cancelled before. `owner` is a short name.
    pub async fn cancel_tokens_of(&self, owner: &str) -> Result<usize, Error> {
        let statement = Statement::new("INSERT INTO heddle_cancelled_tokens (serial, expires_at)")
            .sql(" SELECT serial, expires_at FROM heddle_tokens WHERE owner = ")
            .value(owner)
            .sql(" ON CONFLICT (serial) DO NOTHING RETURNING serial");
        Ok(self.execute(statement).await?.count())
    }

    pub async fn cancel_token(&self, serial: u128, expires: Millis) -> Result<(), Error> {
        let statement = Statement::new("INSERT INTO heddle_cancelled_tokens (serial, expires_at)")
            .rows([[text(serial).as_str().into(), expires.into()]])
            .sql(" ON CONFLICT (serial) DO NOTHING");
        self.execute(statement).await.map(drop)
    }

    /// Forgets what concerns only tokens that expired before `cutoff`.
    pub async fn purge_tokens(&self, cutoff: Millis) -> Result<(), Error> {
        for delete in [
            "DELETE FROM heddle_token_keys WHERE expires_at < ",
            "DELETE FROM heddle_cancelled_tokens WHERE expires_at < ",
            "DELETE FROM heddle_tokens WHERE expires_at < ",
        ] {
            self.execute(Statement::new(delete).value(cutoff)).await?;
        }
        let orphans = Statement::new("DELETE FROM heddle_token_jobs WHERE NOT EXISTS")
            .sql(" (SELECT 1 FROM heddle_tokens WHERE heddle_tokens.serial = heddle_token_jobs.serial)");
        self.execute(orphans).await.map(drop)
    }
}

fn text(serial: u128) -> String {
    format!("{serial:032x}")
}
