//! A master's connection, which moves to the next address when it fails.

use std::time::Duration;

use hadoop_common::Exception;
use hadoop_rpc::TokenClient;
use tokio::time::{Instant, sleep, timeout};
use yarn_api::proto::{MASTER_PROTOCOL, MasterMethod, Message, decode, encode};

use super::MasterError;
use crate::Launch;

/// More than the 30 s for which a gateway holds a master whose home is down.
const CALL: Duration = Duration::from_secs(40);
const PATIENCE: Duration = Duration::from_mins(2);
const PAUSE: Duration = Duration::from_millis(100);

pub struct Link {
    launch: Launch,
    client: TokenClient,
    /// The first is in use.
    addresses: Vec<String>,
}

impl Link {
    pub fn new(launch: Launch, addresses: Vec<String>) -> Self {
        Self { client: launch.client(), launch, addresses }
    }

    /// Sends the same request until an active RM answers.
    pub async fn call<M: Message + Default>(
        &mut self,
        method: MasterMethod,
        request: &impl Message,
    ) -> Result<M, MasterError> {
        let (request, until) = (encode(request), Instant::now() + PATIENCE);
        loop {
            let address = self.addresses.first().ok_or_else(|| MasterError::Unreachable("no address".into()))?;
            let call = self.client.call(address, MASTER_PROTOCOL, method.name(), request.clone());
            let cause = match timeout(CALL, call).await {
                Ok(Ok(Ok(reply))) => return Ok(decode(&reply)?),
                Ok(Ok(Err(exception))) if exception.class != Exception::STANDBY => return Err(exception.into()),
                Ok(Ok(Err(standby))) => standby.to_string(),
                Ok(Err(failure)) => failure.to_string(),
                Err(_) => format!("{address} does not answer"),
            };
            if Instant::now() >= until {
                return Err(MasterError::Unreachable(cause));
            }
            self.addresses.rotate_left(1);
            self.client = self.launch.client();
            sleep(PAUSE).await;
        }
    }
}
