//! Calls to a running gateway.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::Value;
use yarn_api::rest::Reply;

use super::Failure;
use super::connection::{self, Connection, LONGEST_ANSWER};
use super::table::printable;
use crate::config::WebAddress;
use crate::model::MISSING_HEADER;
use crate::security::{OperatorKey, own_login};

pub const DEFAULT_URL: &str = "http://127.0.0.1:8088";
/// Forgetting or replaying a million records takes a while.
const TIMEOUT: Duration = Duration::from_mins(10);

type Query<'a> = [(&'a str, String)];

#[derive(clap::Args)]
pub struct Remote {
    /// The gateway
    #[arg(long, global = true, env = "HEDDLE_URL", default_value = DEFAULT_URL)]
    url: WebAddress,
    #[command(flatten)]
    connection: Connection,
    /// Whom to call as, without Kerberos [default: the user who runs this]
    #[arg(long = "as", global = true, env = "HADOOP_USER_NAME", value_name = "USER")]
    login: Option<String>,
    /// Print the gateway's answer as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[arg(skip)]
    client: OnceLock<reqwest::Client>,
}

pub struct Answer {
    pub document: Value,
    /// The members that it leaves out, and why.
    pub missing: Option<String>,
}

/// No answer, or a server error. Another try may do better.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Outage(String);

impl Remote {
    pub fn address(&self) -> &str {
        self.url.as_str()
    }

    /// None unless the gateway runs on this host.
    pub async fn operator_key(&self) -> Option<OperatorKey> {
        OperatorKey::fetch(&self.url.host_and_port()).await
    }

    /// A `route` with no slash at its start is one of Heddle's own.
    pub async fn get(&self, route: &str, query: &Query<'_>) -> Result<Value, Failure> {
        Ok(self.get_partial(route, query).await?.document)
    }

    pub async fn get_partial(&self, route: &str, query: &Query<'_>) -> Result<Answer, Failure> {
        self.call(Method::GET, route, query, Vec::new()).await
    }

    pub async fn post(&self, route: &str, query: &Query<'_>, body: Vec<u8>) -> Result<Value, Failure> {
        Ok(self.call(Method::POST, route, query, body).await?.document)
    }

    /// Prints `answer` as it is, or else as `text` words it.
    pub fn show<T: DeserializeOwned>(
        &self,
        answer: Value,
        text: impl FnOnce(T) -> std::io::Result<()>,
    ) -> Result<(), Failure> {
        if self.json {
            return super::print(format!("{answer:#}\n").as_bytes());
        }
        Ok(text(serde_json::from_value(answer).map_err(|error| self.not_a_gateway(error))?)?)
    }

    async fn call(&self, method: Method, route: &str, query: &Query<'_>, body: Vec<u8>) -> Result<Answer, Failure> {
        let login = self.login.clone().or_else(own_login).map(|name| ("user.name", name));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).extend_pairs(login).finish();
        let client = match self.client.get() {
            Some(client) => client,
            None => self.connection.client(self.url.is_https()).map(|client| self.client.get_or_init(|| client))?,
        };
        let below = if route.starts_with('/') { "" } else { "/heddle/v1/" };
        let mut request = client.request(method, format!("{}{below}{route}?{query}", self.url)).timeout(TIMEOUT);
        // For each call, since a gateway that has restarted has a new one.
        if let Some(key) = self.operator_key().await {
            request = request.header(OperatorKey::HEADER, key.text());
        }
        let failed = |error: connection::Error| -> Failure {
            match error {
                connection::Error::Kerberos(_) => format!("{}: {error}", self.url).into(),
                _ => Outage(format!("no answer from {}: {error}; name the gateway with --url", self.url)).into(),
            }
        };
        let response = connection::send(request.body(body)).await.map_err(failed)?;
        let missing = response.headers().get(MISSING_HEADER).and_then(|it| it.to_str().ok()).map(str::to_owned);
        let (status, body) = (response.status(), connection::body(response, LONGEST_ANSWER).await.map_err(failed)?);
        if status.is_success() {
            let document = serde_json::from_slice(&body).map_err(|error| self.not_a_gateway(error))?;
            return Ok(Answer { document, missing });
        }
        match Reply::new(status, body).exception() {
            Some(exception) if status.is_server_error() => Err(Outage(printable(&exception.message)).into()),
            Some(exception) => Err(exception.message.lines().map(printable).collect::<Vec<_>>().join("\n").into()),
            // A load balancer answers so while the gateways restart.
            None if status.is_server_error() => Err(Outage(format!("{} answers {status}", self.url)).into()),
            None => Err(self.not_a_gateway(status)),
        }
    }

    fn not_a_gateway(&self, sign: impl std::fmt::Display) -> Failure {
        format!("{} does not answer as a Heddle gateway does ({sign}); name one with --url", self.url).into()
    }
}
