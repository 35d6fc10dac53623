//! Failures on demand. Every REST and RPC call passes through here.

use std::sync::Arc;
use std::time::Duration;

use hadoop_common::Exception;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, watch};

/// How many calls may hang or be slow at once. Further ones lose their connection.
const MAX_HELD: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    None,
    /// Like a frozen process: a call waits until the fault is lifted, and then runs even if its client has left.
    Hang,
    /// Like a dead process: open connections close, and new ones are refused.
    Refuse,
    /// REST redirects, and the RPC ports refuse.
    Standby,
    /// A call runs after `delay`.
    Slow,
    /// A call runs, and its connection closes in place of a reply.
    LoseReply,
    /// A call does not run, and gets a server error.
    Error,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calls {
    #[default]
    All,
    Reads,
    Writes,
    Masters,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub fault: Kind,
    #[serde(default)]
    pub calls: Calls,
    /// How many calls it hits before it lets the rest through.
    pub count: Option<u64>,
    #[serde(default, with = "humantime_serde")]
    pub delay: Option<Duration>,
    /// The URL that a standby redirects to.
    pub active: Option<String>,
}

impl Fault {
    pub fn check(&self) -> Result<(), &'static str> {
        let is_url = |url: &String| url.parse::<http::Uri>().is_ok_and(|url| url.scheme().is_some());
        if self.is_outage() && (self.count.is_some() || self.calls != Calls::All) {
            Err("refuse and standby hit every call, so they take neither count nor calls")
        } else if self.delay.is_some() != (self.fault == Kind::Slow) {
            Err("slow needs a delay, such as \"2s\", and no other fault takes one")
        } else if self.active.as_ref().is_some_and(|url| self.fault != Kind::Standby || !is_url(url)) {
            Err("active is for standby only, and must be a URL")
        } else {
            Ok(())
        }
    }

    pub fn is_outage(&self) -> bool {
        matches!(self.fault, Kind::Refuse | Kind::Standby)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    Write,
    /// A master's call, which is a write too.
    Master,
    /// A node's call. Only a fault that hits every call hits these, so that heartbeats never use up a count.
    Tracking,
}

/// Why a client gets no answer from its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InjectedFailure {
    HangUp,
    ServerError,
}

impl InjectedFailure {
    /// What a call that meets [`Self::ServerError`] is told.
    pub fn exception() -> Exception {
        Exception::new("java.io.IOException", "A simulated fault")
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Status {
    #[serde(flatten)]
    pub current: Fault,
    /// The calls that this fault has hit.
    pub hits: u64,
    /// The calls of clients since the start.
    pub received: u64,
}

impl Status {
    fn failure_for(&mut self, effect: Effect) -> Kind {
        let Fault { fault, calls, count, .. } = self.current;
        let hit = match (calls, effect) {
            (Calls::All, Effect::Tracking) => count.is_none(),
            (Calls::All, _)
            | (Calls::Reads, Effect::Read)
            | (Calls::Writes, Effect::Write | Effect::Master)
            | (Calls::Masters, Effect::Master) => count.is_none_or(|count| self.hits < count),
            _ => false,
        };
        self.received += u64::from(effect != Effect::Tracking);
        self.hits += u64::from(hit && fault != Kind::None);
        if hit { fault } else { Kind::None }
    }
}

pub struct Faults {
    status: watch::Sender<Status>,
    held: Arc<Semaphore>,
}

impl Faults {
    pub fn new() -> Self {
        Self { status: watch::Sender::default(), held: Arc::new(Semaphore::new(MAX_HELD)) }
    }

    pub fn status(&self) -> Status {
        self.status.borrow().clone()
    }

    pub fn set(&self, fault: Fault) {
        self.status.send_modify(|status| (status.current, status.hits) = (fault, 0));
    }

    /// Runs a call as the present fault allows.
    pub async fn run<T: Send + 'static>(
        &self,
        effect: Effect,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, InjectedFailure> {
        let mut changes = self.status.subscribe();
        let (mut kind, mut delay) = (Kind::None, None);
        self.status.send_if_modified(|status| {
            (kind, delay) = (status.failure_for(effect), status.current.delay);
            false
        });
        match kind {
            Kind::None | Kind::Standby => Ok(call()),
            Kind::Refuse => Err(InjectedFailure::HangUp),
            Kind::Error => Err(InjectedFailure::ServerError),
            Kind::LoseReply => {
                call();
                Err(InjectedFailure::HangUp)
            }
            Kind::Hang | Kind::Slow => {
                let place = self.held.clone().try_acquire_owned().map_err(|_| InjectedFailure::HangUp)?;
                // A task of its own, so that the call outlives its connection.
                let held = tokio::spawn(async move {
                    let _place = place;
                    let lifted = async {
                        changes.wait_for(|status| status.current.fault != kind).await.map(|s| s.current.is_outage())
                    };
                    let died = tokio::time::timeout(delay.unwrap_or(Duration::MAX), lifted).await;
                    matches!(died, Ok(Ok(false)) | Err(_)).then(call)
                });
                held.await.ok().flatten().ok_or(InjectedFailure::HangUp)
            }
        }
    }
}
