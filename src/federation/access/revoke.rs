//! Ends a user's cookies and delegation tokens before their time.

use std::time::Duration;

use arc_swap::ArcSwapOption;
use hadoop_common::{Caller, Proof};
use tokio::sync::Mutex;
use yarn_api::error::BAD_REQUEST;

use super::{Access, short_name};
use crate::federation::{Action, Answer, Error, Origin};
use crate::store::{self, Millis, Revocations};

/// No cookie lasts that long.
pub const KEEP_REVOCATIONS: Duration = Duration::from_hours(24);

#[derive(Default)]
pub struct KnownRevocations {
    /// As last read from the store, under Kerberos.
    last: ArcSwapOption<Revocations>,
    /// Held while they are read, so that an older reading is not applied after a newer one.
    reading: Mutex<()>,
}

impl Access {
    /// Whether a cookie that `user` was given at `issued` still counts. None does until the store has been read.
    pub fn accepts_cookie(&self, user: &str, issued: Millis) -> bool {
        let known = self.revocations.last.load();
        known.as_ref().is_some_and(|revoked| revoked.get(user).is_none_or(|moment| *moment < issued))
    }

    /// Calls go by the last reading, so that they need no store.
    pub(in crate::federation) async fn follow_revocations(&self) -> Result<(), store::Error> {
        if self.members.config().kerberos.is_some() {
            let _turn = self.revocations.reading.lock().await;
            let (mut stored, known) = (self.store.revocations().await?, self.revocations.last.load_full());
            // A store that was restored has lost the newest, and must not bring those cookies back.
            for (user, &moment) in known.iter().flat_map(|known| known.iter()) {
                if stored.get(user) < Some(&moment) && moment > store::now() - store::millis(KEEP_REVOCATIONS) {
                    self.store.revoke_cookies(user, moment).await?;
                    stored.insert(user.clone(), moment);
                }
            }
            self.revocations.last.store(Some(stored.into()));
        }
        Ok(())
    }

    /// Voids every cookie of the caller's login, copies too. Without Kerberos a cookie proves nothing, and so is left.
    pub async fn log_out(&self, caller: &Caller) -> Result<(), Error> {
        match caller.login().filter(|_| caller.proof() == Proof::Kerberos) {
            Some(user) => Ok(self.revoke_cookies(user).await?),
            None => Ok(()),
        }
    }

    async fn revoke_cookies(&self, user: &str) -> Result<(), store::Error> {
        self.store.working()?.revoke_cookies(user, store::now()).await?;
        self.follow_revocations().await
    }

    /// An operator's command. `user` is a short name or a principal.
    pub async fn revoke(&self, origin: &Origin, user: &str) -> Result<String, Error> {
        let revoke = async {
            self.require_operator(origin).await?;
            let config = self.members.config();
            if config.kerberos.is_none() {
                let cause = "Without Kerberos, every name is taken on trust, so none can be revoked";
                return Err(Error::exception(BAD_REQUEST, cause));
            }
            let user = short_name(&config, user)?;
            self.revoke_cookies(&user).await?;
            let tokens = self.store.cancel_tokens_of(&user).await?;
            Ok(Answer::local(format!("revoked the cookies and the delegation tokens ({tokens}) of {user}")))
        };
        Ok(self.audit.around(origin, Action::Revoke, user, revoke).await?.value)
    }
}
