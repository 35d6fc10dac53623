//! A Hadoop RPC client that shares no code with the gateway's.

use std::io;

use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::fields::application_id::{CLUSTER_TIMESTAMP, ID};
use super::fields::application_submission_context::{AM_CONTAINER_SPEC, APPLICATION_NAME, QUEUE, RESOURCE};
use super::fields::container_launch_context::COMMAND;
use super::fields::ipc_connection_context::{PROTOCOL, USER_INFO};
use super::fields::operation::RPC_FINAL_PACKET;
use super::fields::request_header::{CLIENT_PROTOCOL_VERSION, DECLARING_CLASS_PROTOCOL_NAME, METHOD_NAME};
use super::fields::resource::{MEMORY, VIRTUAL_CORES};
use super::fields::rpc_kind::RPC_PROTOCOL_BUFFER;
use super::fields::rpc_request_header::{CLIENT_ID, RPC_KIND, RPC_OP};
use super::fields::rpc_response_header::{ERROR_MSG, EXCEPTION_CLASS_NAME};
use super::fields::submit_application_request::APPLICATION_SUBMISSION_CONTEXT;
use super::fields::user_information::EFFECTIVE_USER;
use super::fields::{APPLICATION_ID, CONNECTION_CONTEXT_CALL_ID, RESULT, rpc_request_header, rpc_response_header};

const CLIENT_PROTOCOL: &str = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB";

/// A protobuf message, built and read by field number.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proto(pub Vec<u8>);

impl AsRef<[u8]> for Proto {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Proto {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn int(mut self, field: u32, value: i64) -> Self {
        encode_key(field, WireType::Varint, &mut self.0);
        encode_varint(value as u64, &mut self.0);
        self
    }

    pub fn put_float(mut self, field: u32, value: f32) -> Self {
        encode_key(field, WireType::ThirtyTwoBit, &mut self.0);
        self.0.extend(value.to_le_bytes());
        self
    }

    /// Adds text, bytes or a message.
    pub fn put(mut self, field: u32, value: impl AsRef<[u8]>) -> Self {
        encode_key(field, WireType::LengthDelimited, &mut self.0);
        encode_varint(value.as_ref().len() as u64, &mut self.0);
        self.0.extend(value.as_ref());
        self
    }

    /// The content of each occurrence of `field`.
    pub fn all(&self, field: u32) -> Vec<Self> {
        let (mut rest, mut found) = (self.0.as_slice(), Vec::new());
        while !rest.is_empty() {
            let (number, kind) = decode_key(&mut rest).unwrap();
            let size = match kind {
                WireType::Varint => rest.iter().position(|byte| *byte < 0x80).unwrap() + 1,
                WireType::ThirtyTwoBit => 4,
                _ => decode_varint(&mut rest).unwrap() as usize,
            };
            let content = rest.split_off(..size).unwrap();
            found.extend((number == field).then(|| Self(content.to_vec())));
        }
        found
    }

    /// Empty if it is absent.
    pub fn get(&self, field: u32) -> Self {
        self.all(field).pop().unwrap_or_default()
    }

    pub fn number(&self) -> i64 {
        decode_varint(&mut self.0.as_slice()).unwrap_or_default() as i64
    }

    pub fn float(&self) -> f32 {
        f32::from_le_bytes(self.0.as_slice().try_into().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8(self.0.clone()).unwrap()
    }

    /// From the text of an application's or a reservation's id.
    pub fn id(text: &str) -> Self {
        let numbers: Vec<i64> = text.split('_').skip(1).map(|number| number.parse().unwrap()).collect();
        Self::new().int(ID, numbers[1]).int(CLUSTER_TIMESTAMP, numbers[0])
    }

    pub fn application_id(&self) -> String {
        format!("application_{}_{:04}", self.get(CLUSTER_TIMESTAMP).number(), self.get(ID).number())
    }

    /// A request about one application.
    pub fn about(id: &str) -> Self {
        Self::new().put(APPLICATION_ID, Self::id(id))
    }

    /// A submission with a master of 1 GB. `Rpc::submit` wraps it in its request.
    pub fn job(id: &str, name: &str, queue: &str) -> Self {
        let (launch, master) = (Self::new().put(COMMAND, "true"), Self::new().int(MEMORY, 1024).int(VIRTUAL_CORES, 1));
        Self::about(id)
            .put(APPLICATION_NAME, name)
            .put(QUEUE, queue)
            .put(AM_CONTAINER_SPEC, launch)
            .put(RESOURCE, master)
    }
}

/// An exception, or with the class `io`, a connection that broke.
#[derive(Debug, PartialEq)]
pub struct Thrown {
    /// Without its package.
    pub class: String,
    pub message: String,
}

impl From<io::Error> for Thrown {
    fn from(error: io::Error) -> Self {
        Self { class: "io".into(), message: error.to_string() }
    }
}

pub type Reply = Result<Proto, Thrown>;

pub fn frame(messages: &[Proto]) -> Vec<u8> {
    let mut content = Vec::new();
    for message in messages {
        encode_varint(message.0.len() as u64, &mut content);
        content.extend(&message.0);
    }
    [&(content.len() as u32).to_be_bytes()[..], &content].concat()
}

pub fn header(call_id: i64) -> Proto {
    Proto::new()
        .int(RPC_KIND, RPC_PROTOCOL_BUFFER)
        .int(RPC_OP, RPC_FINAL_PACKET)
        .int(rpc_request_header::CALL_ID, (call_id << 1) ^ (call_id >> 63))
        .put(CLIENT_ID, [7; 16])
}

/// The messages of the next frame.
pub async fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<Proto>> {
    let read = async {
        let mut content = vec![0; stream.read_u32().await? as usize];
        stream.read_exact(&mut content).await.map(|_| content)
    };
    let content = tokio::time::timeout(super::TIMEOUT, read).await.expect("no RPC reply came")?;
    let (mut rest, mut messages) = (content.as_slice(), Vec::new());
    while !rest.is_empty() {
        let size = decode_varint(&mut rest).unwrap() as usize;
        messages.push(Proto(rest.split_off(..size).unwrap().to_vec()));
    }
    Ok(messages)
}

/// The next reply, and the id of its call.
pub async fn read_reply(stream: &mut TcpStream) -> (i64, Reply) {
    let messages = match read_frame(stream).await {
        Ok(messages) => messages,
        Err(error) => return (-1, Err(error.into())),
    };
    let reply = messages.get(1).cloned().ok_or_else(|| {
        let class = messages[0].get(EXCEPTION_CLASS_NAME).text().rsplit('.').next().unwrap().to_owned();
        Thrown { class, message: messages[0].get(ERROR_MSG).text() }
    });
    (messages[0].get(rpc_response_header::CALL_ID).number(), reply)
}

pub struct Rpc {
    pub stream: TcpStream,
    pub protocol: &'static str,
    /// Fields to add to the header of each call.
    pub header: Proto,
    calls: i64,
}

impl Rpc {
    pub async fn connect(address: &str, user: &str) -> io::Result<Self> {
        let mut stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let context =
            Proto::new().put(USER_INFO, Proto::new().put(EFFECTIVE_USER, user)).put(PROTOCOL, CLIENT_PROTOCOL);
        let greeting = frame(&[header(CONNECTION_CONTEXT_CALL_ID), context]);
        stream.write_all(&[&b"hrpc\x09\0\0"[..], &greeting].concat()).await?;
        Ok(Self { stream, protocol: CLIENT_PROTOCOL, header: Proto::new(), calls: 0 })
    }

    /// Starts a call, and gives its id.
    pub async fn send(&mut self, method: &str, request: Proto) -> io::Result<i64> {
        self.calls += 1;
        let invocation = Proto::new()
            .put(METHOD_NAME, method)
            .put(DECLARING_CLASS_PROTOCOL_NAME, self.protocol)
            .int(CLIENT_PROTOCOL_VERSION, 1);
        let header = Proto([header(self.calls).0, self.header.0.clone()].concat());
        self.stream.write_all(&frame(&[header, invocation, request])).await?;
        Ok(self.calls)
    }

    pub async fn call(&mut self, method: &str, request: Proto) -> Reply {
        self.send(method, request).await?;
        read_reply(&mut self.stream).await.1
    }

    pub async fn new_id(&mut self) -> Result<String, Thrown> {
        Ok(self.call("getNewApplication", Proto::new()).await?.get(RESULT).application_id())
    }

    pub async fn submit(&mut self, job: Proto) -> Reply {
        self.call("submitApplication", Proto::new().put(APPLICATION_SUBMISSION_CONTEXT, job)).await
    }

    pub async fn report(&mut self, id: &str) -> Reply {
        Ok(self.call("getApplicationReport", Proto::about(id)).await?.get(RESULT))
    }
}
