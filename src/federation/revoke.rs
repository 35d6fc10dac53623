//! Ends a user's cookies and delegation tokens before their time.

use std::time::Duration;

use hadoop_common::{Caller, Proof};
use yarn_api::rest::Reply;

use super::{Action, Answer, Error, Federation, Origin, Scope};
use crate::store::{self, Millis};

/// No cookie lasts that long.
pub(super) const KEEP_REVOCATIONS: Duration = Duration::from_hours(24);

impl Federation {
    /// Whether a cookie that `user` was given at `issued` still counts. None does until the store has been read.
    pub fn accepts_cookie(&self, user: &str, issued: Millis) -> bool {
        let known = self.revocations.load();
        known.as_ref().is_some_and(|revoked| revoked.get(user).is_none_or(|moment| *moment < issued))
    }

    /// Calls go by the last reading, so that they need no store.
    pub(super) async fn follow_revocations(&self) -> Result<(), store::Error> {
        if self.config().kerberos.is_some() {
            // An older reading must not be applied after a newer one.
            let _turn = self.reading_revocations.lock().await;
            let (mut stored, known) = (self.store.revocations().await?, self.revocations.load_full());
            // A store that was restored has lost the newest, and must not bring those cookies back.
            for (user, &moment) in known.iter().flat_map(|known| known.iter()) {
                if stored.get(user) < Some(&moment) && moment > store::now() - store::millis(KEEP_REVOCATIONS) {
                    self.store.revoke_cookies(user, moment).await?;
                    stored.insert(user.clone(), moment);
                }
            }
            self.revocations.store(Some(stored.into()));
        }
        Ok(())
    }

    /// Voids every cookie of the caller's login, copies too. Without Kerberos a cookie proves nothing, and so is left.
    pub async fn log_out(&self, caller: &Caller) -> Result<(), Error<Reply>> {
        match caller.login().filter(|_| caller.proof() == Proof::Kerberos) {
            Some(user) => Ok(self.revoke_cookies(user).await?),
            None => Ok(()),
        }
    }

    async fn revoke_cookies(&self, user: &str) -> Result<(), store::Error> {
        self.working_store()?.revoke_cookies(user, store::now()).await?;
        self.follow_revocations().await
    }
}

impl Scope<'_> {
    /// An operator's order. `user` is a short name or a principal.
    pub async fn revoke(&self, origin: &Origin, user: &str) -> Result<String, Error<Reply>> {
        let revoke = async {
            self.admit_operator(origin).await?;
            if self.member_set.config.kerberos.is_none() {
                return Err(Reply::bad_request(
                    "Without Kerberos, every name is taken on trust, so none can be revoked",
                )
                .into());
            }
            let user = self.short_name(user).map_err(|error| error.map_refusal(|it| Reply::bad_request(it.message)))?;
            self.federation.revoke_cookies(&user).await?;
            let tokens = self.federation.store.cancel_tokens_of(&user).await?;
            Ok(Answer::local(format!("revoked the cookies and the delegation tokens ({tokens}) of {user}")))
        };
        Ok(self.federation.auditing(origin.begin(Action::Revoke, user), revoke).await?.value)
    }
}
