//! The `hadoop.auth` cookie, in an RM's form and under the gateway's own key.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hadoop_common::Caller;
use hmac::{Hmac, Mac};
use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};
use sha2::Sha256;
use yarn_api::rest::Query;
use yarn_api::token::signer;

const PREFIX: &str = "hadoop.auth=";
/// The `Set-Cookie` that takes it back.
pub const LOGGED_OUT: &str = "hadoop.auth=; Path=/; Max-Age=0; HttpOnly";
const LIFETIME: Duration = Duration::from_hours(10);

/// Replicas with the same secret accept each other's cookies. Moments count from the epoch.
pub struct Cookies {
    key: Hmac<Sha256>,
    /// How their holders logged in. The secret outlives a switch to Kerberos, and a name taken on trust must not.
    kind: &'static str,
    attributes: &'static str,
}

/// What a valid cookie says.
pub struct Login {
    pub principal: String,
    /// The short name.
    pub user: String,
    /// In milliseconds.
    pub issued: i64,
}

impl Cookies {
    pub fn new(secret: &[u8; 32], kind: &'static str, https: bool) -> Self {
        let attributes = if https { "Path=/; Secure; HttpOnly" } else { "Path=/; HttpOnly" };
        Self { key: signer(secret), kind, attributes }
    }

    /// A `Set-Cookie` that names the caller's login, and never whom it acts for.
    pub fn issue(&self, caller: &Caller, now: Duration) -> Option<HeaderValue> {
        let expiry = (now + LIFETIME).as_millis().to_string();
        let fields = [("u", caller.login()?), ("p", caller.login_principal()?), ("t", self.kind), ("e", &expiry)];
        let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let signature = BASE64_STANDARD.encode(self.key.clone().chain_update(&text).finalize().into_bytes());
        format!("{PREFIX}\"{text}&s={signature}\"; {}", self.attributes).parse().ok()
    }

    /// The first valid cookie. As on an RM, a bad one is ignored.
    pub fn login_in(&self, headers: &HeaderMap, now: Duration) -> Option<Login> {
        let lines = headers.get_all(COOKIE).iter().filter_map(|header| header.to_str().ok());
        let mut cookies = lines.flat_map(|line| line.split(';'));
        cookies.find_map(|cookie| self.verify(cookie.trim().strip_prefix(PREFIX)?, now))
    }

    fn verify(&self, cookie: &str, now: Duration) -> Option<Login> {
        let (text, signature) = cookie.trim_matches('"').rsplit_once("&s=")?;
        // It compares in constant time.
        self.key.clone().chain_update(text).verify_slice(&BASE64_STANDARD.decode(signature).ok()?).ok()?;
        let fields = Query::parse(text);
        let expiry = Duration::from_millis(fields.get("e")?.parse().ok()?);
        let issued = expiry.saturating_sub(LIFETIME).as_millis().try_into().ok()?;
        let login = Login { principal: fields.get("p")?.to_owned(), user: fields.get("u")?.to_owned(), issued };
        (now < expiry && fields.get("t") == Some(self.kind)).then_some(login)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_names_its_login_until_it_expires_and_only_under_its_own_key_and_kind() {
        let (cookies, now) = (Cookies::new(&[1; 32], "simple", false), Duration::from_secs(1_000));
        let issued = cookies.issue(&Caller::named("al\"ice&p=root").acting_for("bob"), now).unwrap();
        let sent = |cookie: &str| HeaderMap::from_iter([(COOKIE, cookie.parse().unwrap())]);
        let cookie = issued.to_str().unwrap();

        let login = cookies.login_in(&sent(cookie), now).unwrap();
        assert_eq!((login.principal.as_str(), login.issued), ("al\"ice&p=root", 1_000_000));
        assert!(cookies.login_in(&sent(cookie), now + LIFETIME).is_none());
        assert!(cookies.login_in(&sent(&cookie.replacen("p=al", "p=ma", 1)), now).is_none());
        assert!(Cookies::new(&[2; 32], "simple", false).login_in(&sent(cookie), now).is_none());
        assert!(Cookies::new(&[1; 32], "kerberos", false).login_in(&sent(cookie), now).is_none());
    }
}
