//! The signals that a running command acts on.

use tokio::signal::unix::{self, SignalKind, signal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Reload,
    Terminate,
    Interrupt,
}

/// From its making on, none of these ends the process by itself.
pub struct Signals {
    hangup: unix::Signal,
    terminate: unix::Signal,
    interrupt: unix::Signal,
}

impl Signals {
    pub fn new() -> std::io::Result<Self> {
        // A log that outgrows `ulimit -f` raises this. The handler stays when its stream is dropped.
        drop(signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?);
        Ok(Self {
            hangup: signal(SignalKind::hangup())?,
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.hangup.recv() => Signal::Reload,
            _ = self.terminate.recv() => Signal::Terminate,
            _ = self.interrupt.recv() => Signal::Interrupt,
        }
    }

    /// Waits for a signal to stop.
    pub async fn stop(&mut self) {
        while self.next().await == Signal::Reload {}
    }
}
