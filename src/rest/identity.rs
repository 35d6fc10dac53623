//! Who is calling. As on an RM, `user.name` sets a signed cookie that names the caller from then on.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use http::header::{COOKIE, SET_COOKIE};
use sha2::Sha256;

use crate::federation::Origin;
use crate::model::Caller;
use crate::wire::rest::{Format, Query, Reply};

const COOKIE_PREFIX: &str = "hadoop.auth=";
const COOKIE_LIFETIME: Duration = Duration::from_hours(10);
const LONGEST_NAME: usize = 256;

/// Signs the gateway's cookies. Replicas with the same secret accept each other's.
pub struct CookieKey(Hmac<Sha256>);

impl CookieKey {
    pub fn new(secret: &[u8; 32]) -> Self {
        let mut block = [0; 64];
        block[..32].copy_from_slice(secret);
        Self(Hmac::new(&block.into()))
    }

    fn issue(&self, user: &str, now: Duration) -> String {
        let expiry = (now + COOKIE_LIFETIME).as_millis().to_string();
        let fields = [("u", user), ("p", user), ("t", "simple"), ("e", &expiry)];
        let text = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let signature = STANDARD.encode(self.0.clone().chain_update(&text).finalize().into_bytes());
        format!("\"{text}&s={signature}\"")
    }

    fn verify(&self, cookie: &str, now: Duration) -> Option<String> {
        let (text, signature) = cookie.trim_matches('"').rsplit_once("&s=")?;
        self.0.clone().chain_update(text).verify_slice(&STANDARD.decode(signature).ok()?).ok()?;
        let fields = Query::parse(text);
        let expiry = Duration::from_millis(fields.get("e")?.parse().ok()?);
        fields.get("u").filter(|_| now < expiry).map(str::to_owned)
    }

    fn user_in(&self, headers: &HeaderMap, now: Duration) -> Option<String> {
        let cookies = headers
            .get_all(COOKIE)
            .iter()
            .filter_map(|header| header.to_str().ok())
            .flat_map(|header| header.split(';'));
        cookies
            .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE_PREFIX))
            .find_map(|cookie| self.verify(cookie, now))
    }
}

/// Puts the `Caller` and `Origin` among the request's extensions. A valid cookie beats `user.name`, and a bad one is ignored.
pub async fn identify(State(key): State<Arc<CookieKey>>, mut request: Request, next: Next) -> Response {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let query = Query::parse(request.uri().query().unwrap_or_default());
    let remembered = key.user_in(request.headers(), now);
    let claimed = query.get("user.name").filter(|_| remembered.is_none());
    let acts_for = query.get_ignoring_case("doAs").filter(|user| !user.is_empty());
    if [claimed, acts_for]
        .into_iter()
        .flatten()
        .any(|name| name.len() > LONGEST_NAME || name.contains(char::is_control))
    {
        let refusal = Reply::bad_request("a user's name may have up to 256 bytes, and no control characters");
        return refusal.into_response(Format::Json).into_response();
    }
    let login = remembered.as_deref().or(claimed).map_or_else(Caller::anonymous, Caller::named);
    let caller = acts_for.into_iter().fold(login, Caller::acting_for);
    if let Some(&ConnectInfo::<SocketAddr>(peer)) = request.extensions().get() {
        request.extensions_mut().insert(Origin { caller: caller.clone(), peer: peer.ip() });
    }
    request.extensions_mut().insert(caller);
    let mut response = next.run(request).await;
    if let Some(cookie) =
        claimed.and_then(|user| format!("{COOKIE_PREFIX}{}; Path=/; HttpOnly", key.issue(user, now)).parse().ok())
    {
        response.headers_mut().append(SET_COOKIE, cookie);
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cookie_names_its_user_until_it_expires_and_only_under_its_own_key() {
        let (key, now) = (CookieKey::new(&[1; 32]), Duration::from_secs(1_000));
        let cookie = key.issue("al\"ice&u=root", now);

        assert_eq!(key.verify(&cookie, now).as_deref(), Some("al\"ice&u=root"));
        assert_eq!(key.verify(&cookie, now + COOKIE_LIFETIME), None);
        assert_eq!(key.verify(&cookie.replacen("u=al", "u=ma", 1), now), None);
        assert_eq!(CookieKey::new(&[2; 32]).verify(&cookie, now), None);
    }
}
