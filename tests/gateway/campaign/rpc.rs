use super::client::Protocol;
use crate::support::rpc::{self, Proto, Thrown};

pub struct Rpc;

impl Protocol for Rpc {
    const LISTENER: &str = "rpc";

    async fn new_id(address: &str) -> Option<String> {
        settled(connect(address).await?.new_id().await)
    }

    async fn submit(address: &str, id: &str) -> Option<()> {
        settled(connect(address).await?.submit(Proto::job(id, "job", "default")).await).map(drop)
    }

    async fn poll(address: &str, id: &str) -> Option<bool> {
        match connect(address).await?.report(id).await {
            Err(thrown) if thrown.class == "ApplicationNotFoundException" => Some(false),
            reply => settled(reply).map(|_| true),
        }
    }
}

async fn connect(address: &str) -> Option<rpc::Rpc> {
    rpc::Rpc::connect(address, "alice").await.ok()
}

/// Any other exception would end a real client.
fn settled<T>(reply: Result<T, Thrown>) -> Option<T> {
    reply
        .inspect_err(|thrown| {
            assert!(["StandbyException", "ConnectException", "io"].contains(&thrown.class.as_str()), "{thrown:?}")
        })
        .ok()
}
