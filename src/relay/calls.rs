//! The calls of a master whose job may span members. Each goes to the home, and is answered before the next is read.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use hadoop_common::Caller;
use hadoop_rpc::{FatalError, RelayedCall, RelayedFrame};
use heddle_runtime::admission::memory::Memory;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use yarn_api::proto::MasterMethod;
use yarn_api::proto::master::{Editable, LONGEST_CALL};

use super::SILENCE;
use crate::federation::{Error, Master};
use crate::span::{AllocateRequest, AllocateResponse, RegisterResponse};
use crate::telemetry::{Direction, RELAY};

/// For one frame to arrive or leave.
const TRANSFER: Duration = Duration::from_secs(30);
/// A master gives a call up after two minutes.
const REPLY: Duration = Duration::from_mins(3);
/// A home may answer with every container of a large job.
const LONGEST_REPLY: usize = 64 << 20;
/// An idle heartbeat fits.
const BUFFER: usize = 1024;

struct Connection<'a> {
    master: BufReader<&'a mut TcpStream>,
    home: BufReader<&'a mut TcpStream>,
    memory: &'a Memory,
    owner: Caller,
    job: Master,
}

/// Ends when either side closes. After an error, the master repeats its call on a new connection.
pub async fn relay(
    master: &mut TcpStream,
    home: &mut TcpStream,
    job: Master,
    memory: &Memory,
) -> Result<(), FatalError> {
    let [master, home] = [master, home].map(|stream| BufReader::with_capacity(BUFFER, stream));
    let mut connection = Connection { master, home, memory, owner: job.owner(), job };
    while connection.next().await? {}
    Ok(())
}

impl Connection<'_> {
    /// Says whether the connection goes on.
    async fn next(&mut self) -> Result<bool, FatalError> {
        let (is_from_master, is_closed) = tokio::select! {
            bytes = timeout(SILENCE, self.master.fill_buf()) => (true, bytes??.is_empty()),
            bytes = self.home.fill_buf() => (false, bytes?.is_empty()),
        };
        if is_closed {
            return Ok(false);
        }
        if !is_from_master {
            // Unasked, a home only says why it closes.
            let frame = self.read_from_home(TRANSFER).await?;
            return sent(frame.pass(&mut self.master), Direction::Master).await.map(|()| false);
        }
        let reading = RelayedFrame::read(&mut self.master, LONGEST_CALL, self.memory, &self.owner);
        let frame = timeout(TRANSFER, reading).await??;
        let Some(call) = frame.call()? else {
            return sent(frame.pass(&mut self.home), Direction::Home).await.map(|()| true);
        };
        let method = MasterMethod::named(&call.method);
        let request = match method {
            Some(MasterMethod::Allocate) => self.ask(&call.request)?,
            _ => call.request.clone(),
        };
        sent(frame.pass_call(&call, request, &mut self.home), Direction::Home).await?;
        self.answer(&call, method).await.map(|()| true)
    }

    fn ask(&mut self, request: &Bytes) -> Result<Bytes, FatalError> {
        let asked = Editable::<AllocateRequest>::read(request)?;
        let mut for_home = asked.message.clone();
        self.job.ask(&mut for_home).map_err(hang_up)?;
        Ok(asked.changed_to(&for_home)?)
    }

    async fn answer(&mut self, call: &RelayedCall, method: Option<MasterMethod>) -> Result<(), FatalError> {
        let frame = self.read_from_home(REPLY).await?;
        let Some(reply) = frame.reply_to(call)? else {
            self.job.may_have_ended();
            return sent(frame.pass(&mut self.master), Direction::Master).await;
        };
        let response = match method {
            Some(MasterMethod::Allocate) => {
                let homes = Editable::<AllocateResponse>::read(&reply.response)?;
                homes.changed_to(&self.job.answer(&homes.message).await.map_err(hang_up)?)?
            }
            Some(MasterMethod::Register) => {
                let homes = Editable::<RegisterResponse>::read(&reply.response)?;
                let mut for_master = homes.message.clone();
                Box::pin(self.job.register(&mut for_master)).await.map_err(hang_up)?;
                homes.changed_to(&for_master)?
            }
            Some(MasterMethod::Finish) | None => {
                self.job.may_have_ended();
                reply.response.clone()
            }
        };
        sent(frame.pass_reply(&reply, response, &mut self.master), Direction::Master).await
    }

    async fn read_from_home(&mut self, limit: Duration) -> Result<RelayedFrame, FatalError> {
        Ok(timeout(limit, RelayedFrame::read(&mut self.home, LONGEST_REPLY, self.memory, &self.owner)).await??)
    }
}

async fn sent(sending: impl Future<Output = io::Result<usize>>, direction: Direction) -> Result<(), FatalError> {
    RELAY.copy(timeout(TRANSFER, sending).await??, direction);
    Ok(())
}

/// A master takes an exception for final, but calls again after a closed connection.
pub fn hang_up(error: Error) -> FatalError {
    io::Error::other(error.cause()).into()
}
