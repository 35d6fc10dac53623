//! Who is calling. As on an RM, a ticket, or without Kerberos `user.name`, sets a signed cookie that names the caller
//! from then on.

mod cookie;
mod negotiate;

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use hadoop_common::{Caller, Exception};
use hadoop_rpc::security::kerberos::{self, Acceptor};
use http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, StatusCode};
use yarn_api::rest::{Format, Query, Reply};
use yarn_api::token::Token;

use self::cookie::Cookies;
pub(super) use self::cookie::LOGGED_OUT;
use crate::federation::{Answer, Error, Federation, Origin};
use crate::model::METRICS_ROUTE;
use crate::security::OperatorKey;
use crate::telemetry;

const LONGEST_NAME: usize = 256;
const TOKEN_HEADERS: [&str; 2] = ["x-hadoop-delegation-token", "hadoop-yarn-auth-delegation-token"];
const FORWARDING_HEADERS: [&str; 4] = ["forwarded", "via", "x-forwarded-for", "x-real-ip"];
/// A load balancer has no ticket.
const OPEN_ROUTES: [&str; 2] = ["/healthz", "/readyz"];

pub struct HttpAuthenticator {
    federation: Arc<Federation>,
    cookies: OnceLock<Cookies>,
    operator_key: OperatorKey,
    /// With one, no name is taken on trust.
    acceptor: Option<Acceptor>,
}

/// A request's credentials, and the headers that its response owes them.
struct LoginAttempt<'a> {
    headers: &'a HeaderMap,
    query: Query,
    peer: IpAddr,
    now: Duration,
    owed: &'a mut HeaderMap,
}

impl HttpAuthenticator {
    pub fn new(federation: Arc<Federation>, operator_key: OperatorKey) -> Result<Self, kerberos::Error> {
        let config = federation.config();
        let accept = config.kerberos.as_ref().map(|kerberos| &kerberos.accept);
        let acceptor = accept.map(|it| Acceptor::new(&it.keytab, it.http_principal.as_deref())).transpose()?;
        Ok(Self { cookies: OnceLock::new(), federation, operator_key, acceptor })
    }

    /// `None` until the store, which has their key, has been reached.
    fn cookies(&self) -> Option<&Cookies> {
        let secret = &self.federation.store_keys()?.cookie;
        let kind = if self.acceptor.is_some() { "kerberos" } else { "simple" };
        Some(self.cookies.get_or_init(|| Cookies::new(secret, kind, self.federation.config().tls.server.is_some())))
    }

    fn set_cookie(&self, login: &Caller, attempt: &mut LoginAttempt) {
        let cookie = self.cookies().and_then(|cookies| cookies.issue(login, attempt.now));
        attempt.owed.extend(cookie.map(|cookie| (SET_COOKIE, cookie)));
    }

    /// Puts the `Origin` among the request's extensions, or gives the refusal. Either way, the response is
    /// `owed` some headers.
    pub(super) async fn identify(&self, request: &mut Request, peer: IpAddr, owed: &mut HeaderMap) -> Option<Response> {
        let path = request.uri().path();
        if OPEN_ROUTES.contains(&path) || (path == METRICS_ROUTE && self.federation.config().metrics.admits(peer)) {
            return None;
        }
        let query = Query::parse(request.uri().query().unwrap_or_default());
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mut attempt = LoginAttempt { headers: request.headers(), query, peer, now, owed };
        let caller = match &self.acceptor {
            Some(acceptor) => Box::pin(self.authenticate(acceptor, &mut attempt)).await,
            None => self.trust_claimed_user(&mut attempt).map_err(Error::refused),
        };
        match caller {
            Ok(caller) => {
                telemetry::name_user(caller.user());
                let is_local = self.is_local(request.headers(), peer);
                request.extensions_mut().insert(Origin { caller, peer, is_local });
                None
            }
            Err(error) => {
                let refusal = Answer::from(error);
                if refusal.value.status == StatusCode::UNAUTHORIZED {
                    owed.insert(WWW_AUTHENTICATE, HeaderValue::from_static(negotiate::SCHEME));
                }
                Some(refusal.into_response(Format::Json).into_response())
            }
        }
    }

    fn is_local(&self, headers: &HeaderMap, peer: IpAddr) -> bool {
        if let Some(shown) = headers.get(OperatorKey::HEADER) {
            return self.operator_key.matches(shown.as_bytes());
        }
        peer.to_canonical().is_loopback()
            && self.federation.config().operators.trust_loopback
            && !FORWARDING_HEADERS.iter().any(|name| headers.contains_key(*name))
    }

    /// A valid cookie beats `user.name`. Each RM judges `doAs`.
    fn trust_claimed_user(&self, attempt: &mut LoginAttempt) -> Result<Caller, Reply> {
        let login = match self.cookies().and_then(|cookies| cookies.login_in(attempt.headers, attempt.now)) {
            Some(cookie) => Caller::named(&cookie.principal),
            None => {
                let claimed = valid(attempt.query.get("user.name"))?.map_or_else(Caller::anonymous, Caller::named);
                self.set_cookie(&claimed, attempt);
                claimed
            }
        };
        Ok(attempt.do_as()?.into_iter().fold(login, Caller::acting_for))
    }

    /// Members see only the gateway's login, so the gateway judges `doAs`.
    async fn authenticate(&self, acceptor: &Acceptor, attempt: &mut LoginAttempt<'_>) -> Result<Caller, Error<Reply>> {
        let forbidden = |error: Error<Exception>| error.map_refusal(|it| Reply::error(StatusCode::FORBIDDEN, &it));
        let scope = self.federation.scope();
        // It sets no cookie, which would outlast its cancellation.
        if let Some(token) = attempt.token()? {
            return match attempt.do_as()? {
                Some(_) => Err(Reply::forbidden("a delegation token cannot act for another user").into()),
                None => scope.log_in_with(&token).await.map_err(forbidden),
            };
        }
        let cookie = self.cookies().and_then(|cookies| cookies.login_in(attempt.headers, attempt.now));
        let login = match cookie.filter(|cookie| self.federation.accepts_cookie(&cookie.user, cookie.issued)) {
            Some(cookie) => scope.caller_of(&cookie.principal).map_err(forbidden)?,
            None => {
                let (principal, proof) = negotiate::accept(acceptor, attempt.headers).await?;
                attempt.owed.extend(proof.map(|proof| (WWW_AUTHENTICATE, proof)));
                let login = scope.caller_of(&principal).map_err(forbidden)?;
                self.set_cookie(&login, attempt);
                login
            }
        };
        match attempt.do_as()? {
            Some(user) => scope.act_for(login, user, attempt.peer).await.map_err(forbidden),
            None => Ok(login),
        }
    }
}

impl LoginAttempt<'_> {
    fn token(&self) -> Result<Option<Token>, Reply> {
        let header = TOKEN_HEADERS.iter().find_map(|name| self.headers.get(*name));
        let text = header.map(|value| value.to_str().unwrap_or_default()).or(self.query.get("delegation"));
        text.map(Token::from_url_string).transpose().map_err(|why| Reply::forbidden(why.to_string()))
    }

    fn do_as(&self) -> Result<Option<&str>, Reply> {
        valid(self.query.get_ignoring_case("doAs").filter(|user| !user.is_empty()))
    }
}

fn valid(name: Option<&str>) -> Result<Option<&str>, Reply> {
    if name.is_some_and(|name| name.len() > LONGEST_NAME || name.contains(char::is_control)) {
        return Err(Reply::bad_request("a user's name may have up to 256 bytes, and no control characters"));
    }
    Ok(name)
}
