//! Masters' tokens, and the login at the scheduler's port.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use hadoop_common::{Caller, Exception};
use hadoop_rpc::security::Protection;
use hadoop_rpc::security::kerberos::Accepted;
use hadoop_rpc::{Authenticator, PoolLimits, TokenClient};
use serde::{Deserialize, Serialize};
use yarn_api::proto::master::attempt_of_token;
use yarn_api::proto::{encode, yarn};
use yarn_api::{ApplicationId, AttemptId};

use super::{Error, Shared};

/// Each cluster has its own secret, so no other takes its tokens.
#[derive(Clone, Default)]
pub struct Tokens(RandomState);

impl Tokens {
    pub fn issue(&self, attempt: AttemptId) -> yarn::TokenProto {
        let key_id = self.0.hash_one("key") as i32;
        let identifier = encode(&yarn::AmrmTokenIdentifierProto { app_attempt_id: attempt.into(), key_id });
        self.sign("YARN_AM_RM_TOKEN", identifier, String::new())
    }

    pub fn sign(&self, kind: &str, identifier: Bytes, service: String) -> yarn::TokenProto {
        let password = Bytes::copy_from_slice(&self.0.hash_one(&identifier).to_be_bytes());
        yarn::TokenProto { identifier, password, kind: kind.to_owned(), service }
    }
}

/// What a master finds in its container: its token, and that container's id. It is the JSON of `/sim/apps/ID/token`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Launch {
    pub attempt: String,
    pub container: Option<String>,
    #[serde(with = "in_base64")]
    pub identifier: Bytes,
    #[serde(with = "in_base64")]
    pub password: Bytes,
}

impl Launch {
    pub fn client(&self) -> TokenClient {
        let caller = Caller::named(&self.attempt);
        TokenClient::new(self.identifier.clone(), self.password.clone(), caller, PoolLimits::default())
    }
}

mod in_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use bytes::Bytes;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Bytes, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Bytes, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map(Bytes::from).map_err(D::Error::custom)
    }
}

impl Shared {
    pub(super) fn launch(&self, id: ApplicationId) -> Result<Launch, Error> {
        let cluster = self.cluster();
        let attempt = cluster.app(id).ok().and_then(|app| cluster.session(app.current_attempt())?.0.attempts.last());
        let attempt = attempt.ok_or_else(|| {
            Error::Invalid(format!("{id} has no launched master that is unmanaged or has the tag sim:master=external"))
        })?;
        let yarn::TokenProto { identifier, password, .. } = self.tokens.issue(attempt.id);
        let container = attempt.master.as_ref().map(|master| master.container.to_string());
        Ok(Launch { attempt: attempt.id.to_string(), container, identifier, password })
    }
}

fn tokens_only<'a, T: Send + 'a>() -> BoxFuture<'a, Result<T, Exception>> {
    ready(Err(Exception::new(Exception::ACCESS_DENIED, "Only a master's token is accepted here"))).boxed()
}

/// As in Hadoop, a master's user name is its attempt's id.
impl Authenticator for Shared {
    fn principal(&self) -> &str {
        "rm/simulated"
    }

    fn protections(&self) -> BoxFuture<'_, Vec<Protection>> {
        ready(self.cluster().settings.protections.clone()).boxed()
    }

    fn accept_ticket<'a>(&'a self, _: &'a [u8]) -> BoxFuture<'a, Result<(Caller, Accepted), Exception>> {
        tokens_only()
    }

    fn find_token<'a>(&'a self, identifier: &'a Bytes) -> BoxFuture<'a, Result<(Caller, Bytes), Exception>> {
        let live = attempt_of_token(identifier).filter(|attempt| self.cluster().admits_master(*attempt));
        let issued = live.map(|attempt| (attempt.to_string(), self.tokens.issue(attempt)));
        ready(match issued {
            Some((name, token)) if token.identifier == identifier => Ok((Caller::token(&name, &name), token.password)),
            _ => Err(Exception::new(Exception::INVALID_TOKEN, "The token is not that of a live attempt here")),
        })
        .boxed()
    }

    fn act_for<'a>(&'a self, _: Caller, _: &'a str, _: IpAddr) -> BoxFuture<'a, Result<Caller, Exception>> {
        tokens_only()
    }
}
