//! Connecting to a member over a network that loses packets.

use std::time::Duration;

use tokio::net::{TcpSocket, TcpStream};
use tokio::time::sleep;

use crate::rpc::connect;
use crate::support::rpc::Proto;
use crate::support::rpc_stub::RpcStub;
use crate::support::{Gateway, Stub, cluster};

#[tokio::test]
async fn a_lost_syn_does_not_make_a_member_missing() {
    let (web, rpc, socket) = (Stub::start(1000), RpcStub::start().await, TcpSocket::new_v4().unwrap());
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let port = socket.listen(0).unwrap();
    let address = port.local_addr().unwrap();
    let gateway = Gateway::start(&format!("{}rpc = ['{address}']", cluster("east", &[web.url()]))).await;
    let mut client = connect(&gateway, "alice").await;
    // While this fills the port's backlog, the system drops each further SYN.
    let _filler = TcpStream::connect(address).await.unwrap();
    let forward = async {
        sleep(Duration::from_millis(1200)).await;
        port.accept().await.unwrap();
        let (mut from, mut to) = (port.accept().await.unwrap().0, TcpStream::connect(&rpc.address).await.unwrap());
        _ = tokio::io::copy_bidirectional(&mut from, &mut to).await;
    };

    tokio::select! {
        reply = client.call("getClusterMetrics", Proto::new()) => drop(reply.unwrap()),
        () = forward => panic!("the gateway hung up"),
    }
}
