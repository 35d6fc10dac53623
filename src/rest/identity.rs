//! The layer that finds out who is calling. As on an RM, a ticket, or without Kerberos `user.name`, sets a signed cookie that names the caller
//! from then on.

mod cookie;
mod negotiate;

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::extract::{ConnectInfo, Request, State};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use hadoop_common::Caller;
use hadoop_rpc::security::kerberos::{self, Acceptor};
use http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use http::{Extensions, HeaderMap, HeaderName, HeaderValue, StatusCode};
use yarn_api::rest::{Query, Reply};
use yarn_api::token::Token;

use self::cookie::Cookies;
pub(super) use self::cookie::LOGGED_OUT;
use super::{Problem, is_proxied};
use crate::federation::{Error, Federation, Origin};
use crate::model::METRICS_ROUTE;
use crate::security::OperatorKey;
use crate::telemetry::LoggedUser;

const LONGEST_NAME: usize = 256;
const TOKEN_HEADERS: [&str; 2] = ["x-hadoop-delegation-token", "hadoop-yarn-auth-delegation-token"];
/// A load balancer has no ticket.
const OPEN_ROUTES: [&str; 2] = ["/healthz", "/readyz"];

pub struct HttpAuthenticator {
    federation: Arc<Federation>,
    cookies: OnceLock<Cookies>,
    operator_key: OperatorKey,
    /// With one, no name is taken on trust.
    acceptor: Option<Acceptor>,
}

/// A request's credentials, and the headers to set on its response.
struct LoginAttempt<'a> {
    headers: &'a HeaderMap,
    query: Query,
    peer: IpAddr,
    now: Duration,
    to_set: &'a mut Vec<(HeaderName, HeaderValue)>,
}

/// Puts the `Origin` among the request's extensions, or refuses the request.
pub async fn identify(
    State(authenticator): State<Arc<HttpAuthenticator>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let (path, peer) = (request.uri().path(), peer.ip());
    if OPEN_ROUTES.contains(&path) || (path == METRICS_ROUTE && authenticator.federation.config().metrics.admits(peer))
    {
        return next.run(request).await;
    }
    let query = Query::parse(request.uri().query().unwrap_or_default());
    let (now, mut to_set) = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), Vec::new());
    let mut attempt = LoginAttempt { headers: request.headers(), query, peer, now, to_set: &mut to_set };
    let caller = match &authenticator.acceptor {
        Some(acceptor) => Box::pin(authenticator.authenticate(acceptor, &mut attempt)).await,
        None => authenticator.trust_claimed_user(&mut attempt).map_err(Problem::from),
    };
    let response = match caller {
        Ok(caller) => {
            request.extensions().get::<LoggedUser>().inspect(|user| user.set(caller.user()));
            let is_local = authenticator.is_local(request.headers(), peer);
            request.extensions_mut().insert(Origin { caller, peer, is_local });
            next.run(request).await
        }
        Err(problem) => {
            let mut refusal = problem.into_response();
            if refusal.status() == StatusCode::UNAUTHORIZED {
                refusal.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static(negotiate::SCHEME));
            }
            refusal
        }
    };
    (AppendHeaders(to_set), response).into_response()
}

/// The caller that [`identify`] has found.
pub fn caller(extensions: &Extensions) -> Caller {
    extensions.get::<Origin>().map(|origin| origin.caller.clone()).unwrap_or_default()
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
        attempt.to_set.extend(cookie.map(|cookie| (SET_COOKIE, cookie)));
    }

    fn is_local(&self, headers: &HeaderMap, peer: IpAddr) -> bool {
        if let Some(shown) = headers.get(OperatorKey::HEADER) {
            return self.operator_key.matches(shown.as_bytes());
        }
        peer.to_canonical().is_loopback() && self.federation.config().operators.trust_loopback && !is_proxied(headers)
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
    async fn authenticate(&self, acceptor: &Acceptor, attempt: &mut LoginAttempt<'_>) -> Result<Caller, Problem> {
        let forbidden = |error: Error| error.map_refusal(|it| Reply::error(StatusCode::FORBIDDEN, &it));
        let access = &self.federation.access;
        // It sets no cookie, which would outlast its cancellation.
        if let Some(token) = attempt.token()? {
            return match attempt.do_as()? {
                Some(_) => Err(Reply::forbidden("a delegation token cannot act for another user").into()),
                None => self.federation.tokens.log_in_with(&token).await.map_err(forbidden),
            };
        }
        let cookie = self.cookies().and_then(|cookies| cookies.login_in(attempt.headers, attempt.now));
        let login = match cookie.filter(|cookie| access.accepts_cookie(&cookie.user, cookie.issued)) {
            Some(cookie) => access.caller_of(&cookie.principal).map_err(forbidden)?,
            None => {
                let (principal, proof) = negotiate::accept(acceptor, attempt.headers).await?;
                attempt.to_set.extend(proof.map(|proof| (WWW_AUTHENTICATE, proof)));
                let login = access.caller_of(&principal).map_err(forbidden)?;
                self.set_cookie(&login, attempt);
                login
            }
        };
        match attempt.do_as()? {
            Some(user) => access.act_for(login, user, attempt.peer).await.map_err(forbidden),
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
