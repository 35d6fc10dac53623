//! Simple authentication: a caller is who `user.name` says, or who the cookie from an earlier answer says.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use hadoop_common::Caller;
use http::HeaderValue;
use http::header::COOKIE;

use super::Request;

const COOKIE_LIFE_MS: i64 = 10 * 3_600_000;

/// Anyone can claim any name here, so the signature only has to tell this server's cookies from another's.
fn signature(claims: &str) -> String {
    static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    format!("{:x}", KEY.hash_one(claims))
}

fn cookie_user(request: &Request, now: i64) -> Option<&str> {
    let cookie = request.header(COOKIE).split(';').find_map(|cookie| cookie.trim().strip_prefix("hadoop.auth="))?;
    let (claims, _) = cookie.trim_matches('"').rsplit_once("&s=").filter(|(claims, s)| *s == signature(claims))?;
    let claim = |name| claims.split('&').find_map(|claim| claim.strip_prefix(name));
    claim("u=").filter(|_| claim("e=").and_then(|end| end.parse::<i64>().ok()).is_some_and(|end| end > now))
}

/// The caller, and the cookie to set. As on an RM, a valid cookie beats `user.name`.
pub fn identify(request: &Request, now: i64) -> (Caller, Option<HeaderValue>) {
    let (caller, cookie) = match (cookie_user(request, now), request.query.get("user.name")) {
        (Some(user), _) => (Caller::named(user), None),
        (None, Some(user)) => {
            let claims = format!("u={user}&p={user}&t=simple&e={}", now + COOKIE_LIFE_MS);
            let cookie = format!("hadoop.auth=\"{claims}&s={}\"; Path=/; HttpOnly", signature(&claims));
            (Caller::named(user), HeaderValue::from_str(&cookie).ok().filter(|_| !user.contains(['&', ';', '"'])))
        }
        (None, None) => (Caller::anonymous(), None),
    };
    match request.query.get_ignoring_case("doAs").filter(|user| !user.is_empty()) {
        Some(user) => (Caller::named(caller.user()).acting_for(user), cookie),
        None => (caller, cookie),
    }
}
