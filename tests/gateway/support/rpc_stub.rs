//! An RM's client port that says exactly what a test tells it to.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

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
                tokio::spawn(server.clone().converse(stream));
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

    async fn converse(self, mut stream: TcpStream) -> io::Result<()> {
        stream.read_exact(&mut [0; 7]).await?;
        let user = read_frame(&mut stream).await?[1].get(2).get(1).text();
        loop {
            let [header, invocation, request] = read_frame(&mut stream).await?.try_into().unwrap();
            let (call_id, method) = (header.get(3).number() / 2, invocation.get(1).text());
            let script = match self.scripts.lock().get(&method).cloned() {
                Some(Script::By(choose)) => choose(&request),
                script => script.unwrap_or(Script::Reply(Proto::new())),
            };
            self.heard.lock().push(Heard { user: user.clone(), method, header, request });
            let header = Proto::new().int(1, call_id);
            match script {
                Script::By(_) => panic!("a choice must not lead to another"),
                Script::Refuse(message) => {
                    stream.write_all(&frame(&[header.int(2, 1).put(4, YARN).put(5, message)])).await?
                }
                Script::Reply(reply) => stream.write_all(&frame(&[header.int(2, 0), reply])).await?,
                Script::Throw(class) => {
                    stream.write_all(&frame(&[header.int(2, 1).put(4, class).put(5, "no")])).await?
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
