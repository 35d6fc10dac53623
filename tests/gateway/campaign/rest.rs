use reqwest::RequestBuilder;
use serde_json::Value;

use super::client::Protocol;
use crate::support::{Sim, client};

pub struct Rest;

impl Protocol for Rest {
    const LISTENER: &str = "http";

    async fn new_id(address: &str) -> Option<String> {
        let (_, body) = call(client().post(url(address, "apps/new-application")), &[200]).await?;
        Some(serde_json::from_str::<Value>(&body).unwrap()["application-id"].as_str().unwrap().to_owned())
    }

    async fn submit(address: &str, id: &str) -> Option<()> {
        call(Sim::submission(&url(address, "apps"), id, &[]), &[202]).await.map(drop)
    }

    async fn poll(address: &str, id: &str) -> Option<bool> {
        Some(call(client().get(url(address, &format!("apps/{id}"))), &[200, 404]).await?.0 == 200)
    }
}

fn url(address: &str, route: &str) -> String {
    format!("http://{address}/ws/v1/cluster/{route}")
}

async fn call(request: RequestBuilder, expected: &[u16]) -> Option<(u16, String)> {
    let response = request.send().await.ok()?;
    let (status, body) = (response.status().as_u16(), response.bytes().await.ok()?);
    let body = String::from_utf8_lossy(&body).into_owned();
    assert!(status == 503 || expected.contains(&status), "{status}: {body}");
    (status != 503).then_some((status, body))
}
