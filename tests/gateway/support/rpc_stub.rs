//! An RM's client port that says exactly what a test tells it to.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::fields::ipc_connection_context::USER_INFO;
use super::fields::request_header::METHOD_NAME;
use super::fields::rpc_response_header::{ERROR_MSG, EXCEPTION_CLASS_NAME, STATUS};
use super::fields::rpc_status::{ERROR, SUCCESS};
use super::fields::user_information::EFFECTIVE_USER;
use super::fields::{rpc_request_header, rpc_response_header};
use super::rpc::{Proto, frame, read_frame};

const YARN: &str = "org.apache.hadoop.yarn.exceptions.YarnException";
const NOT_FOUND: &str = "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException";

#[derive(Clone, Debug)]
pub enum Script {
    Reply(Proto),
    Throw(&'static str),
    /// Depends on the request.
    By(fn(&Proto) -> Script),
    /// Throws a `YarnException` with this message.
    Refuse(&'static str),
    /// Sends these bytes in place of a frame, and closes.
    Cut(&'static [u8]),
    /// Sends these bytes in place of a frame, and falls silent.
    Stall(&'static [u8]),
}

/// A call that arrived.
#[derive(Clone, Debug)]
pub struct Heard {
    pub user: String,
    pub method: String,
    pub header: Proto,
    pub request: Proto,
}

#[derive(Clone)]
pub struct RpcStub {
    pub address: String,
    scripts: Arc<Mutex<HashMap<String, Script>>>,
    heard: Arc<Mutex<Vec<Heard>>>,
}

impl RpcStub {
    /// It knows no application, and answers any other call with an empty message.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let stub = Self { address, scripts: Arc::default(), heard: Arc::default() };
        stub.on("getApplicationReport", Script::Throw(NOT_FOUND));
        let server = stub.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(server.clone().serve_connection(stream));
            }
        });
        stub
    }

    pub fn on(&self, method: &str, script: Script) {
        self.scripts.lock().insert(method.to_owned(), script);
    }

    pub fn heard(&self, method: &str) -> Vec<Heard> {
        self.heard.lock().iter().filter(|call| call.method == method).cloned().collect()
    }

    async fn serve_connection(self, mut stream: TcpStream) -> io::Result<()> {
        stream.read_exact(&mut [0; 7]).await?;
        let user = read_frame(&mut stream).await?[1].get(USER_INFO).get(EFFECTIVE_USER).text();
        loop {
            let [header, invocation, request] = read_frame(&mut stream).await?.try_into().unwrap();
            let (call_id, method) =
                (header.get(rpc_request_header::CALL_ID).number() / 2, invocation.get(METHOD_NAME).text());
            let script = match self.scripts.lock().get(&method).cloned() {
                Some(Script::By(choose)) => choose(&request),
                script => script.unwrap_or(Script::Reply(Proto::new())),
            };
            self.heard.lock().push(Heard { user: user.clone(), method, header, request });
            let header = Proto::new().int(rpc_response_header::CALL_ID, call_id);
            match script {
                Script::By(_) => panic!("a choice must not lead to another"),
                Script::Refuse(message) => {
                    let header = header.int(STATUS, ERROR).put(EXCEPTION_CLASS_NAME, YARN).put(ERROR_MSG, message);
                    stream.write_all(&frame(&[header])).await?
                }
                Script::Reply(reply) => stream.write_all(&frame(&[header.int(STATUS, SUCCESS), reply])).await?,
                Script::Throw(class) => {
                    let header = header.int(STATUS, ERROR).put(EXCEPTION_CLASS_NAME, class).put(ERROR_MSG, "no");
                    stream.write_all(&frame(&[header])).await?
                }
                Script::Cut(bytes) => return stream.write_all(bytes).await,
                Script::Stall(bytes) => {
                    stream.write_all(bytes).await?;
                    return stream.read_to_end(&mut Vec::new()).await.map(drop);
                }
            }
        }
    }
}
