//! An RM that says exactly what a test tells it to, down to broken HTTP. For one that behaves, use `heddle sim`.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

const API: &str = "/ws/v1/cluster/";
const JSON: &str = "application/json";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Closes its port.
    Refuse,
    /// Holds each answer back until the fault is lifted.
    Hang,
    /// Sends its body a byte at a time, without end.
    Trickle,
    Status(u16),
    Garbage,
    /// Closes the connection in the middle of its body.
    Cut,
    /// Redirects to a peer, as a standby does.
    Standby,
    /// Knows no active peer: 307 with no `Location`.
    NoActive,
    /// Has long known none: 200 with plain text.
    NoActiveText,
}

#[derive(Default)]
struct State {
    /// By path, or by path and the start of the query: the status, media type and body.
    answers: Mutex<HashMap<String, (u16, &'static str, String)>>,
    /// By path: the body for a client that asks for XML.
    xml_answers: Mutex<HashMap<String, String>>,
    /// The head of each request.
    requests: Mutex<Vec<String>>,
    /// The fault, and the start of the paths that it acts on.
    fault: watch::Sender<(Fault, String)>,
}

pub struct Stub {
    state: Arc<State>,
    /// Never listens. It keeps the port from others while the stub refuses.
    reservation: TcpSocket,
    server: Mutex<Option<JoinHandle<()>>>,
}

impl Stub {
    /// An empty 3.4.2 cluster with one node's worth of metrics.
    pub fn start(timestamp: i64) -> Self {
        let stub =
            Self { state: Arc::default(), reservation: bind(([127, 0, 0, 1], 0).into()), server: Mutex::default() };
        stub.set_info(timestamp, "3.4.2", "ACTIVE");
        stub.answer("metrics", json!({ "clusterMetrics": { "totalNodes": 1 } }));
        stub.answer("apps", json!({ "apps": {} }));
        stub.answer("nodes", json!({ "nodes": {} }));
        stub.listen();
        stub
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.reservation.local_addr().unwrap())
    }

    pub fn set_info(&self, timestamp: i64, version: &str, ha_state: &str) {
        let info = json!({ "id": timestamp, "haState": ha_state, "resourceManagerVersion": version });
        self.answer("info", json!({ "clusterInfo": info }));
    }

    /// A `route` with no leading slash is under `/ws/v1/cluster`. With a query, it matches queries that start so.
    pub fn answer(&self, route: &str, body: impl ToString) {
        self.answer_with(route, 200, JSON, body);
    }

    pub fn answer_with(&self, route: &str, status: u16, media_type: &'static str, body: impl ToString) {
        self.state.answers.lock().insert(path(route), (status, media_type, body.to_string()));
    }

    pub fn answer_xml(&self, route: &str, body: &str) {
        self.state.xml_answers.lock().insert(path(route), body.to_owned());
    }

    /// Answers as an RM's web server does for a route that it does not have.
    pub fn lack(&self, route: &str) {
        self.answer_with(route, 404, "text/html", "<html>Sorry, got error 404</html>");
    }

    pub fn refuse(&self, route: &str, status: u16, message: &str) {
        self.answer_with(route, status, JSON, exception("BadRequestException", message));
    }

    /// Lists these applications, and answers for each.
    pub fn hold(&self, applications: &[Value]) {
        self.answer("apps", json!({ "apps": { "app": applications } }));
        for application in applications {
            let id = application["id"].as_str().unwrap();
            self.answer(&format!("apps/{id}"), json!({ "app": application }));
            self.answer(&format!("apps/{id}/state"), json!({ "state": application["state"] }));
        }
    }

    pub async fn fail(&self, fault: Fault) {
        self.fail_at("/", fault).await;
    }

    /// The fault acts only on paths that start with `route`.
    pub async fn fail_at(&self, route: &str, fault: Fault) {
        self.state.fault.send_replace((fault, path(route)));
        if fault != Fault::Refuse {
            return self.listen();
        }
        let server = self.server.lock().take();
        if let Some(server) = server {
            server.abort();
            _ = server.await;
        }
    }

    /// The heads of the requests for `route` so far, without the gateway's own samples of the load.
    pub fn requests(&self, route: &str) -> Vec<String> {
        let is_for = |head: &&String| head.split([' ', '?']).nth(1) == Some(&path(route));
        let is_sample = |head: &&String| head.contains("/metrics?user.name=heddle ");
        self.state.requests.lock().iter().filter(is_for).filter(|head| !is_sample(head)).cloned().collect()
    }

    pub async fn await_requests(&self, route: &str, count: usize) {
        super::until("a request reaches the stub", async || (self.requests(route).len() >= count).then_some(())).await;
    }

    fn listen(&self) {
        self.server.lock().get_or_insert_with(|| {
            let (listener, state) =
                (bind(self.reservation.local_addr().unwrap()).listen(1024).unwrap(), self.state.clone());
            tokio::spawn(async move {
                let mut connections = JoinSet::new();
                while let Ok((stream, _)) = listener.accept().await {
                    connections.spawn(serve_connection(stream, state.clone()));
                }
            })
        });
    }
}

fn bind(address: SocketAddr) -> TcpSocket {
    let socket = TcpSocket::new_v4().unwrap();
    // Set only after the first bind, so that the system never gives two stubs one port.
    socket.set_reuseport(address.port() != 0).unwrap();
    socket.bind(address).unwrap();
    socket.set_reuseport(true).unwrap();
    socket
}

fn path(route: &str) -> String {
    if route.starts_with('/') { route.to_owned() } else { format!("{API}{route}") }
}

fn exception(name: &str, message: &str) -> String {
    let class = format!("org.apache.hadoop.yarn.webapp.{name}");
    json!({ "RemoteException": { "exception": name, "message": message, "javaClassName": class } }).to_string()
}

async fn serve_connection(stream: TcpStream, state: Arc<State>) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let target = head.split(' ').nth(1).unwrap_or_default().to_owned();
    let xml = state.xml_answers.lock().get(target.split('?').next().unwrap()).cloned();
    let xml = xml.filter(|_| head.contains("Accept: application/xml")).map(|body| (200, "application/xml", body));
    let (status, media_type, body) = xml.unwrap_or_else(|| state.answer(&target));
    state.requests.lock().push(head);
    let acting = |(fault, start): &(Fault, String)| if target.starts_with(start) { *fault } else { Fault::None };
    let fault = acting(&state.fault.subscribe().wait_for(|fault| acting(fault) != Fault::Hang).await.unwrap());
    let is_info = target.starts_with(&path("info"));
    let (status, media_type, header, body) = match fault {
        Fault::Status(status) => (status, JSON, "", exception("WebApplicationException", "on purpose")),
        Fault::Garbage => (200, JSON, "", "<html>\u{1}{{{".to_owned()),
        Fault::Standby | Fault::NoActive | Fault::NoActiveText if is_info => {
            (200, JSON, "", body.replace("ACTIVE", "STANDBY"))
        }
        Fault::Standby => (307, "text/plain", "Location: /elsewhere\r\n", "This is standby RM.".to_owned()),
        Fault::NoActive => (307, "text/plain", "Refresh: 4\r\n", "Can not find any active RM.".to_owned()),
        Fault::NoActiveText => (200, "text/plain", "", "There is no active RM right now.".to_owned()),
        _ => (status, media_type, "", body),
    };
    let length = if matches!(fault, Fault::Trickle | Fault::Cut) { 1 << 20 } else { body.len() };
    let headers =
        format!("{header}Content-Type: {media_type}\r\nContent-Length: {length}\r\nSet-Cookie: hadoop.auth=stub");
    stream.write_all(format!("HTTP/1.1 {status} X\r\n{headers}\r\nConnection: close\r\n\r\n{body}").as_bytes()).await?;
    while fault == Fault::Trickle && state.fault.borrow().0 == fault {
        stream.write_all(b" ").await?;
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}

impl State {
    fn answer(&self, target: &str) -> (u16, &'static str, String) {
        let answers = self.answers.lock();
        let by_query = answers.iter().find(|(route, _)| route.contains('?') && target.starts_with(*route));
        let found = by_query.map(|(_, answer)| answer).or_else(|| answers.get(target.split('?').next()?));
        found.cloned().unwrap_or_else(|| (404, JSON, exception("NotFoundException", "the stub has no such thing")))
    }
}
