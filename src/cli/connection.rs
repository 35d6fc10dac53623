//! How a command reaches a gateway or an RM that has TLS or Kerberos.

use std::path::PathBuf;
use std::time::Duration;

use hadoop_rpc::security::kerberos::{self, Initiator, Mechanism, negotiate_header};
use reqwest::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{RequestBuilder, Response, StatusCode};

use crate::security::tls::{ClientFiles, Identity};

/// Enough for the nodes or the queues of any cluster.
pub const LONGEST_ANSWER: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Connection {
    /// The authorities to trust for HTTPS, as PEM [default: the system's]
    #[arg(long, global = true, env = "HEDDLE_CA", value_name = "FILE")]
    ca: Option<PathBuf>,
    /// A client certificate and its key, as PEM, for a server that asks for one
    #[arg(long, global = true, env = "HEDDLE_CERTIFICATE", value_name = "FILE")]
    certificate: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Transport(String),
    #[error("it needs a Kerberos ticket, so run kinit ({0})")]
    Kerberos(kerberos::Error),
}

impl Connection {
    pub fn client(&self, https: bool) -> Result<reqwest::Client, super::Failure> {
        let builder = reqwest::Client::builder()
            .user_agent(concat!("heddle/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .connect_timeout(Duration::from_secs(5))
            // A standby RM redirects to the active one.
            .redirect(reqwest::redirect::Policy::limited(3))
            .retry(reqwest::retry::never());
        let identity = self.certificate.clone().map(|file| Identity { certificate: file.clone(), key: file });
        // Loading the system's roots takes time, and fails where there are none.
        let builder = if https || self.ca.is_some() {
            builder.tls_backend_preconfigured(ClientFiles { ca: self.ca.clone(), identity }.config()?)
        } else {
            builder.tls_certs_only([])
        };
        Ok(builder.build()?)
    }
}

/// Sends a request, and again with the user's ticket to each server that asks for one.
pub async fn send(request: RequestBuilder) -> Result<Response, Error> {
    let (client, request) = request.build_split();
    let request = request?;
    let Some(first) = request.try_clone() else { return Ok(client.execute(request).await?) };
    let mut response = client.execute(first).await?;
    // A standby RM wants a ticket before it redirects, and the active one wants its own.
    for _ in 0..2 {
        let Some(mut again) = request.try_clone().filter(|_| wants_ticket(&response)) else { break };
        let service = format!("HTTP/{}", response.url().host_str().unwrap_or_default());
        let initiator = Initiator::of_user().map_err(Error::Kerberos)?;
        let (token, _) = initiator.initiate(Mechanism::Spnego, &service).await.map_err(Error::Kerberos)?;
        *again.url_mut() = response.url().clone();
        response = RequestBuilder::from_parts(client.clone(), again)
            .header(AUTHORIZATION, negotiate_header(&token))
            .send()
            .await?;
    }
    Ok(response)
}

fn wants_ticket(response: &Response) -> bool {
    let offers = response.headers().get_all(WWW_AUTHENTICATE);
    response.status() == StatusCode::UNAUTHORIZED && offers.iter().any(|offer| offer == "Negotiate")
}

/// A wrong address, such as a download's, cannot fill the memory.
pub async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(Error::Transport(format!("the answer is larger than {} MiB", limit >> 20)));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Transport(match causes.last().map(ToString::to_string).unwrap_or_default() {
            cause if cause.contains("UnknownIssuer") => format!("{cause} (name its authority with --ca)"),
            cause if cause.contains("CertificateRequired") => format!("{cause} (give one with --certificate)"),
            cause => cause,
        })
    }
}
