use std::sync::LazyLock;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn missing(&self) -> &str {
        self.header("Heddle-Missing")
    }

    pub fn home(&self) -> &str {
        self.header("Heddle-Cluster")
    }

    /// The ids in a list of applications.
    pub fn ids(&self) -> Vec<String> {
        assert_eq!(self.status, 200, "{self:?}");
        let applications = self.json()["apps"]["app"].as_array().cloned().unwrap_or_default();
        applications.iter().map(|application| application["id"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn assert_retriable(&self) {
        assert_eq!((self.status, self.header("Retry-After")), (503, "1"), "{self:?}");
        assert_eq!(self.json()["RemoteException"]["exception"], "StandbyException");
    }
}

/// It keeps no connections, since each test has a runtime of its own.
pub fn client() -> &'static Client {
    static CLIENT: LazyLock<Client> = LazyLock::new(|| {
        let builder = Client::builder().no_proxy().no_gzip().tls_certs_only([]).pool_max_idle_per_host(0);
        builder.redirect(reqwest::redirect::Policy::none()).timeout(super::TIMEOUT).build().unwrap()
    });
    &CLIENT
}

pub async fn get(url: &str) -> Answer {
    send(client().get(url)).await
}

/// The key that the gateway at `address` gives to programs on its host.
async fn operator_key(address: &str) -> Option<String> {
    let (mut socket, mut key) = (UnixStream::connect(format!("\0heddle/{address}")).await.ok()?, String::new());
    socket.read_to_string(&mut key).await.ok().map(|_| key)
}

/// Like a `heddle` command, it shows the operator key at the gateway's own routes.
pub async fn send(request: RequestBuilder) -> Answer {
    let (client, request) = request.build_split();
    let mut request = request.unwrap();
    if request.url().path().starts_with("/heddle/v1/")
        && let Some(key) = operator_key(request.url().authority()).await
    {
        request.headers_mut().entry("Heddle-Operator-Key").or_insert(key.parse().unwrap());
    }
    let response = client.execute(request).await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    Answer { status, headers, body: String::from_utf8(response.bytes().await.unwrap().into()).unwrap() }
}
