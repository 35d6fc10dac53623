//! HTTP to a member with Kerberos. The gateway logs in to each RM as itself, and names each caller in `doAs`.

use std::time::Duration;

use hadoop_common::{Caller, Failure, MissingReason, Proof};
use hadoop_rpc::security::kerberos::{Initiator, Mechanism, negotiate_header};
use http::header::{AUTHORIZATION, COOKIE, DATE, SET_COOKIE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, StatusCode};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use parking_lot::Mutex;
use tokio::time::Instant;
use yarn_api::error::Wording;
use yarn_api::json::Json;
use yarn_api::rest::Request;

use super::http::{Client, RmResponse, Write};
use crate::config::{MemberConfig, MemberKerberos, WebAddress};

/// Whom an RM is asked to act for, to see whether it does. No such user need exist.
const PROBE_USER: &str = "heddle-probe";
/// How long a failure to log in answers for further calls, which spares the KDC.
const PAUSE: Duration = Duration::from_secs(1);

pub struct KerberosHttp {
    settings: MemberKerberos,
    /// One for each RM.
    sessions: Vec<Session>,
}

struct Session {
    rm: usize,
    address: WebAddress,
    state: Mutex<State>,
    /// Held while the state is being filled, so that many calls make one login.
    turn: tokio::sync::Mutex<Option<Initiator>>,
}

#[derive(Default)]
struct State {
    /// It names the gateway, whatever `doAs` says. So it serves every caller, and must reach none.
    cookie: Option<HeaderValue>,
    honours_do_as: bool,
    /// Of the RM, as the last probe saw it.
    start: Option<i64>,
    clock_skew: Option<u64>,
    failed: Option<(Instant, Failure)>,
}

impl KerberosHttp {
    pub fn of(config: &MemberConfig) -> Option<Self> {
        let addresses = config.resource_managers.iter().map(|rm| rm.web.clone()).enumerate();
        let session = |(rm, address)| Session { rm, address, state: Mutex::default(), turn: None.into() };
        let sessions = addresses.map(session).collect();
        Some(Self { settings: config.kerberos.clone()?, sessions })
    }

    pub async fn send(
        &self,
        http: &Client,
        rm: usize,
        request: &Request,
        write: &Write,
    ) -> Result<RmResponse, Failure> {
        let (session, do_as) = (&self.sessions[rm], do_as(&request.caller)?);
        let target = request.target_as(do_as);
        // A 401 comes before the RM acts, so even a write may go again.
        for _ in 0..2 {
            let cookie = self.cookie(http, session, do_as.is_some()).await?;
            let answer = http.exchange(rm, request, &target, &with_header(write, COOKIE, &cookie)).await?;
            if !session.was_refused(&cookie, &answer) {
                return Ok(answer);
            }
        }
        Err(refusal("it does not take the cookie that it gave"))
    }

    pub async fn prove_do_as(&self, http: &Client, rm: usize) -> Result<(), Failure> {
        self.cookie(http, &self.sessions[rm], true).await.map(drop)
    }

    /// An RM that has started again, or is not active, may have other filters by the time that it is next called.
    pub fn note_start(&self, rm: usize, start: Option<i64>) {
        let mut state = self.sessions[rm].state.lock();
        state.honours_do_as &= start.is_some() && state.start == start;
        state.start = start;
    }

    pub fn clock_skew(&self) -> Option<u64> {
        self.sessions.iter().filter_map(|session| session.state.lock().clock_skew).max()
    }

    /// For a user's call it is given only once the RM is known to honour `doAs`: one that ignored it would give that
    /// user the gateway's rights.
    async fn cookie(&self, http: &Client, session: &Session, for_user: bool) -> Result<HeaderValue, Failure> {
        if let Some(known) = session.known(for_user) {
            return known;
        }
        let mut initiator = session.turn.lock().await;
        if let Some(known) = session.known(for_user) {
            return known;
        }
        let established = self.establish(http, session, &mut initiator, for_user).await;
        let lasting = established.as_ref().err().filter(|failure| failure.reason == MissingReason::Error);
        session.state.lock().failed = lasting.map(|failure| (Instant::now(), failure.clone()));
        // Whatever became of these exchanges, the call itself has not been sent.
        established.map_err(|failure| Failure::unsent(failure.reason, failure.detail))
    }

    async fn establish(
        &self,
        http: &Client,
        session: &Session,
        initiator: &mut Option<Initiator>,
        for_user: bool,
    ) -> Result<HeaderValue, Failure> {
        let get = |route: &'static str, do_as: Option<&'static str>, read: Write| async move {
            let request = Request::api(&Caller::anonymous(), &[route]);
            http.exchange(session.rm, &request, &request.target_as(do_as), &read).await
        };
        for _ in 0..2 {
            let kept = session.state.lock().cookie.clone();
            let cookie = match kept {
                Some(cookie) => cookie,
                None => {
                    let ticket = self.ticket(&session.address, initiator).await?;
                    session.begin(&get("info", None, with_header(&Write::default(), AUTHORIZATION, &ticket)).await?)?
                }
            };
            if !for_user {
                return Ok(cookie);
            }
            let answer = get("userinfo", Some(PROBE_USER), with_header(&Write::default(), COOKIE, &cookie)).await?;
            if !session.was_refused(&cookie, &answer) {
                check_do_as_reply(answer.status, &String::from_utf8_lossy(&answer.body), self.settings.assume_do_as)
                    .map_err(refusal)?;
                session.state.lock().honours_do_as = true;
                return Ok(cookie);
            }
        }
        Err(refusal("it does not take the cookie that it gave"))
    }

    async fn ticket(&self, rm: &WebAddress, initiator: &mut Option<Initiator>) -> Result<HeaderValue, Failure> {
        let (login, service) = (&self.settings.login, format!("HTTP/{}", rm.host()));
        let no_ticket = |error| refusal(format_args!("{} gets no ticket for {service}: {error}", login.principal));
        let initiator = match initiator {
            Some(initiator) => initiator,
            None => initiator.insert(Initiator::new(&login.keytab, &login.principal).map_err(no_ticket)?),
        };
        let (token, _) = initiator.initiate(Mechanism::Spnego, &service).await.map_err(no_ticket)?;
        secret(&negotiate_header(&token))
    }
}

impl Session {
    fn known(&self, for_user: bool) -> Option<Result<HeaderValue, Failure>> {
        let state = self.state.lock();
        let failure = || state.failed.clone().filter(|(moment, _)| moment.elapsed() < PAUSE).map(|(_, it)| Err(it));
        state.cookie.clone().filter(|_| state.honours_do_as || !for_user).map(Ok).or_else(failure)
    }

    /// Keeps the cookie from the answer to a ticket.
    fn begin(&self, answer: &RmResponse) -> Result<HeaderValue, Failure> {
        let date = DateTimeParser::new().parse_timestamp(answer.header(DATE)).ok();
        let mut state = self.state.lock();
        state.clock_skew = date.map(|date| date.as_second().abs_diff(Timestamp::now().as_second()));
        Ok(state.cookie.insert(secret(session_cookie(answer).map_err(refusal)?)?).clone())
    }

    /// Forgets a cookie that the RM no longer takes: it has expired, or the RM has a new key.
    fn was_refused(&self, cookie: &HeaderValue, answer: &RmResponse) -> bool {
        let refused = answer.status == StatusCode::UNAUTHORIZED && answer.headers.contains_key(WWW_AUTHENTICATE);
        let mut state = self.state.lock();
        if refused && state.cookie.as_ref() == Some(cookie) {
            (state.cookie, state.honours_do_as) = (None, false);
        }
        refused
    }
}

/// The user to name in `doAs`, or none for the gateway's own call.
fn do_as(caller: &Caller) -> Result<Option<&str>, Failure> {
    match caller.proof() {
        Proof::Claimed => Err(refusal("it is secured, and the caller is not authenticated")),
        Proof::Gateway if caller.acts_for().is_none() => Ok(None),
        Proof::Gateway | Proof::Kerberos | Proof::Token => Ok(Some(caller.principal())),
    }
}

fn session_cookie(answer: &RmResponse) -> Result<&str, String> {
    if matches!(answer.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        // Only known causes are repeated: the RM's page may quote the token.
        let cause = Wording::BadTicket.find(&answer.body).unwrap_or("see its log");
        return Err(format!("it refuses the gateway's ticket with {}: {cause}", answer.status));
    }
    let set = answer.headers.get_all(SET_COOKIE).iter().filter_map(|value| value.to_str().ok()?.split(';').next());
    let mut signed = set.filter(|cookie| cookie.starts_with("hadoop.auth=") && cookie.contains("&s="));
    signed
        .rfind(|cookie| !cookie.contains("&t=simple"))
        .ok_or_else(|| format!("it answered {} and does not ask for Kerberos over HTTP", answer.status))
}

/// Whether the answer to `userinfo?doAs=PROBE_USER` shows that the RM does not ignore `doAs`.
fn check_do_as_reply(status: StatusCode, body: &str, assumed: bool) -> Result<(), String> {
    let document = Json::parse(body).unwrap_or_default();
    let user = [&document, document.get("clusterUserInfo")].map(|info| info.get("requestedUser").text()).concat();
    match status {
        StatusCode::OK if user == PROBE_USER => Ok(()),
        StatusCode::OK => Err(format!("it ignores doAs, and would run every call as {user:.100}")),
        // Its proxy-user rules admit only some users. It has read the parameter.
        StatusCode::FORBIDDEN if Wording::MayNotActFor.is_in(body) => Ok(()),
        StatusCode::NOT_FOUND if assumed => Ok(()),
        StatusCode::NOT_FOUND => Err("it has no userinfo route, and so cannot prove that it honours doAs".to_owned()),
        _ => Err(format!("it answered {status} to the test of doAs")),
    }
}

fn with_header(write: &Write, name: HeaderName, value: &HeaderValue) -> Write {
    let mut write = write.clone();
    write.headers.insert(name, value.clone());
    write
}

fn secret(text: &str) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::from_str(text).map_err(refusal)?;
    value.set_sensitive(true);
    Ok(value)
}

fn refusal(cause: impl std::fmt::Display) -> Failure {
    Failure::unsent(MissingReason::Error, cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_answer_that_shows_do_as_was_read_is_proof() {
        let refused = r#"{"RemoteException":{"exception":"AuthorizationException"}}"#;
        for (status, body, assumed, is_proof) in [
            (200, r#"{"requestedUser":"heddle-probe"}"#, false, true),
            (200, r#"{"clusterUserInfo":{"requestedUser":"heddle-probe"}}"#, false, true),
            (403, refused, false, true),
            (404, "", true, true),
            (404, "", false, false),
            (200, r#"{"requestedUser":"heddle"}"#, true, false),
            (200, "<html>heddle-probe</html>", true, false),
            (403, "a firewall's page", true, false),
            (500, refused, true, false),
        ] {
            let verdict = check_do_as_reply(StatusCode::from_u16(status).unwrap(), body, assumed);
            assert_eq!(verdict.is_ok(), is_proof, "{status} {body} {assumed}");
        }
    }

    #[test]
    fn a_name_that_is_only_claimed_reaches_no_secured_member() {
        let alice = Caller::kerberos("alice@EXAMPLE.COM", "alice");

        assert!(do_as(&Caller::anonymous()).is_err());
        assert!(do_as(&Caller::named("alice")).is_err());
        assert!(do_as(&Caller::named("hue").acting_for("alice")).is_err());
        assert_eq!(do_as(&alice), Ok(Some("alice@EXAMPLE.COM")));
        assert_eq!(do_as(&alice.acting_for("bob")), Ok(Some("bob")));
        assert_eq!(do_as(&Caller::gateway("heddle")), Ok(None));
    }
}
