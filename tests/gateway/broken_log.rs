//! A log that cannot be written costs its lines, and nothing else.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use nix::sys::signal::Signal;
use tokio::time::timeout;

use crate::support::{Fault, Gateway, Process, Stub, TIMEOUT, cluster, until};

async fn gateway_logging_to(log: impl Into<Stdio>, east: &Stub) -> Gateway {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("heddle.toml"), cluster("east", &[east.url()])).unwrap();
    let arguments = [Gateway::ARGUMENTS, &["--access-log"]].concat();
    Gateway { process: Process::start_logging_to(folder.path(), &arguments, log.into()).await, folder }
}

/// The two ends of a stream that is full, as journald's is when it stalls.
fn stalled_stream() -> (UnixStream, OwnedFd) {
    let (reader, mut writer) = UnixStream::pair().unwrap();
    writer.set_nonblocking(true).unwrap();
    while writer.write(&[b'\n'; 512]).is_ok() {}
    writer.set_nonblocking(false).unwrap();
    (reader, writer.into())
}

async fn dropped_lines(gateway: &Gateway) -> u64 {
    let metrics = gateway.get("/metrics").await.body;
    metrics.lines().find_map(|line| line.strip_prefix("heddle_log_dropped_lines_total ")).unwrap().parse().unwrap()
}

/// Each step logs a line.
async fn probes_reloads_and_stops(mut gateway: Gateway, east: &Stub) {
    for (fault, health) in [(Fault::Refuse, "down"), (Fault::None, "up")] {
        east.fail(fault).await;
        gateway.await_health("east", health).await;
    }
    let west = Stub::start(2000);
    let config = cluster("east", &[east.url()]) + &cluster("west", &[west.url()]);
    std::fs::write(gateway.folder.path().join("heddle.toml"), config).unwrap();
    gateway.process.signal(Signal::SIGHUP);
    gateway.await_health("west", "up").await;

    gateway.process.signal(Signal::SIGTERM);
    assert!(timeout(TIMEOUT, gateway.process.child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn a_full_disk_or_a_closed_pipe_stops_nothing_and_its_lines_are_counted() {
    let full_disk = File::options().write(true).open("/dev/full").unwrap();
    let closed_pipe = std::io::pipe().unwrap().1;
    for log in [Stdio::from(full_disk), closed_pipe.into()] {
        let east = Stub::start(1000);
        let gateway = gateway_logging_to(log, &east).await;

        until("lines count as dropped", async || (dropped_lines(&gateway).await > 0).then_some(())).await;

        probes_reloads_and_stops(gateway, &east).await;
    }
}

#[tokio::test]
async fn a_stalled_reader_of_the_log_stops_nothing() {
    let (east, (_reader, log)) = (Stub::start(1000), stalled_stream());

    probes_reloads_and_stops(gateway_logging_to(log, &east).await, &east).await;
}

#[tokio::test]
async fn lines_past_the_queue_are_dropped_and_the_log_says_so_once_it_is_read_again() {
    let (east, (reader, log)) = (Stub::start(1000), stalled_stream());
    let gateway = gateway_logging_to(log, &east).await;
    // The error of each reload quotes this key.
    std::fs::write(gateway.folder.path().join("heddle.toml"), "x".repeat(500_000) + " = 1").unwrap();

    until("the queue overflows", async || {
        gateway.process.signal(Signal::SIGHUP);
        (dropped_lines(&gateway).await > 0).then_some(())
    })
    .await;

    reader.set_read_timeout(Some(TIMEOUT)).unwrap();
    assert!(BufReader::new(reader).lines().any(|line| line.unwrap().contains("the log has a gap")));
}
