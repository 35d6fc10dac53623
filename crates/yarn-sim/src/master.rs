//! A master that runs equal tasks, one to a container. It calls as Hadoop's `AMRMClient` does, and fails where a reply
//! would harm a real one.

mod link;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hadoop_common::Exception;
use tokio::time::{Instant, MissedTickBehavior, interval};
use yarn_api::proto::master::ANYWHERE;
use yarn_api::proto::{Malformed, MasterMethod, Message, decode, yarn};
use yarn_api::{ContainerId, Resource};

use self::link::Link;
use crate::Launch;
use crate::cluster::masters::NOT_REGISTERED;

const KEPT_BEATS: usize = 10_000;

#[derive(Clone, Debug)]
pub struct Tasks {
    pub count: usize,
    pub memory_mb: i64,
    /// How long each holds its container. The end is noticed at a heartbeat.
    pub time: Duration,
    pub heartbeat: Duration,
}

impl Default for Tasks {
    /// None, and any that are added run until `time` is lowered.
    fn default() -> Self {
        Self { count: 0, memory_mb: 1024, time: Duration::MAX, heartbeat: Duration::from_millis(20) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MasterError {
    #[error(transparent)]
    Refused(#[from] Exception),
    #[error("no scheduler answers: {0}")]
    Unreachable(String),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("{0} has the number of an earlier container")]
    Duplicate(ContainerId),
    #[error("{0} completed twice")]
    CompletedTwice(ContainerId),
    #[error("{0} came without a token for its node")]
    NoNodeToken(ContainerId),
}

#[derive(Clone, Copy, Debug)]
pub struct Beat {
    pub sent: SystemTime,
    pub round_trip: Duration,
}

pub struct Master {
    /// It may be changed between heartbeats.
    pub tasks: Tasks,
    /// How many tasks have ended well.
    pub done: usize,
    /// Every container that it was given, with its host.
    pub given: BTreeMap<ContainerId, String>,
    /// The containers that run a task, and since when.
    pub running: BTreeMap<ContainerId, Instant>,
    /// Exit statuses.
    pub completed: BTreeMap<ContainerId, i32>,
    /// The latest heartbeats.
    pub beats: VecDeque<Beat>,
    link: Link,
    /// MapReduce tells an attempt's containers apart by their numbers alone, and the master's own is one of them.
    numbers: BTreeSet<i64>,
    nodes: BTreeSet<(String, i32)>,
    response_id: i32,
    /// The count that the scheduler was last told, unless a grant has changed it since.
    asked: Option<usize>,
    /// Released containers that have not completed, and whether the scheduler has been told.
    releasing: BTreeMap<ContainerId, bool>,
}

impl Master {
    /// `schedulers` are addresses of RMs or gateways, as `HOST:PORT`.
    pub fn new(launch: Launch, schedulers: Vec<String>, tasks: Tasks) -> Self {
        let own = launch.container.as_ref().and_then(|id| id.parse::<ContainerId>().ok());
        Self {
            tasks,
            done: 0,
            given: BTreeMap::new(),
            running: BTreeMap::new(),
            completed: BTreeMap::new(),
            beats: VecDeque::new(),
            link: Link::new(launch, schedulers),
            numbers: own.iter().map(|id| id.number).collect(),
            nodes: BTreeSet::new(),
            response_id: 0,
            asked: Some(0),
            releasing: BTreeMap::new(),
        }
    }

    /// From registering to unregistering.
    pub async fn run(&mut self) -> Result<(), MasterError> {
        self.register().await?;
        self.beat_until(|master| master.done >= master.tasks.count).await?;
        self.finish().await
    }

    /// Containers of earlier attempts get tasks, as new ones do.
    pub async fn register(&mut self) -> Result<yarn::RegisterApplicationMasterResponseProto, MasterError> {
        let request = yarn::RegisterApplicationMasterRequestProto { rpc_port: Some(-1), ..Default::default() };
        let reply: yarn::RegisterApplicationMasterResponseProto =
            self.link.call(MasterMethod::Register, &request).await?;
        (self.response_id, self.asked) = (0, Some(0));
        self.releasing.values_mut().for_each(|told| *told = false);
        self.take(&reply.nm_tokens_from_previous_attempts, &reply.containers_from_previous_attempts, &[])?;
        Ok(reply)
    }

    pub async fn beat_until(&mut self, enough: impl Fn(&Self) -> bool) -> Result<(), MasterError> {
        let mut ticks = interval(self.tasks.heartbeat.max(Duration::from_millis(1)));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        while !enough(self) {
            ticks.tick().await;
            self.beat().await?;
        }
        Ok(())
    }

    /// One heartbeat.
    pub async fn beat(&mut self) -> Result<yarn::AllocateResponseProto, MasterError> {
        for (id, _) in self.running.extract_if(.., |_, since| since.elapsed() >= self.tasks.time) {
            self.done += 1;
            self.releasing.insert(id, false);
        }
        let (sent, start) = (SystemTime::now(), Instant::now());
        let reply: yarn::AllocateResponseProto = self.call(MasterMethod::Allocate, Self::heartbeat).await?;
        if self.beats.len() == KEPT_BEATS {
            self.beats.pop_front();
        }
        self.beats.push_back(Beat { sent, round_trip: start.elapsed() });
        (self.response_id, self.asked) = (reply.response_id(), Some(self.waiting()));
        self.releasing.values_mut().for_each(|told| *told = true);
        self.take(&reply.nm_tokens, &reply.containers_from_previous_attempts, &reply.allocated_containers)?;
        for status in &reply.completed_container_statuses {
            let status: yarn::ContainerStatusProto = decode(status)?;
            let id = status.container_id.into();
            if self.completed.insert(id, status.exit_status()).is_some() {
                return Err(MasterError::CompletedTwice(id));
            }
            self.releasing.remove(&id);
            self.done += usize::from(self.running.remove(&id).is_some() && status.exit_status() == 0);
        }
        Ok(reply)
    }

    /// Unregisters as a success.
    pub async fn finish(&mut self) -> Result<(), MasterError> {
        let request = |_: &Self| yarn::FinishApplicationMasterRequestProto {
            final_application_status: Some(yarn::FinalStatus::Succeeded.into()),
            diagnostics: None,
        };
        loop {
            let reply: yarn::FinishApplicationMasterResponseProto = self.call(MasterMethod::Finish, request).await?;
            if reply.is_unregistered() {
                return Ok(());
            }
            tokio::time::sleep(self.tasks.heartbeat.min(Duration::from_millis(100))).await;
        }
    }

    /// Registers again if the RM has restarted.
    async fn call<Q: Message, R: Message + Default>(
        &mut self,
        method: MasterMethod,
        request: impl Fn(&Self) -> Q,
    ) -> Result<R, MasterError> {
        loop {
            let request = request(self);
            match self.link.call(method, &request).await {
                Err(MasterError::Refused(exception)) if exception.class == NOT_REGISTERED => self.register().await?,
                answer => return answer,
            };
        }
    }

    fn waiting(&self) -> usize {
        self.tasks.count.saturating_sub(self.done + self.running.len())
    }

    fn heartbeat(&self) -> yarn::AllocateRequestProto {
        let ask = (self.asked != Some(self.waiting())).then(|| yarn::ResourceRequestProto {
            priority: Some(yarn::PriorityProto { priority: 1 }),
            resource_name: Some(ANYWHERE.to_owned()),
            capability: Some((&Resource::new(self.tasks.memory_mb, 1)).into()),
            num_containers: Some(self.waiting().try_into().unwrap_or(i32::MAX)),
            ..Default::default()
        });
        yarn::AllocateRequestProto {
            ask: ask.into_iter().collect(),
            release: self.releasing.iter().filter(|(_, told)| !**told).map(|(id, _)| (*id).into()).collect(),
            response_id: Some(self.response_id),
            progress: Some(self.done as f32 / self.tasks.count.max(1) as f32),
            ..Default::default()
        }
    }

    /// Starts a task in each container, and releases any surplus. An inherited one may be known already.
    fn take(&mut self, tokens: &[yarn::NmTokenProto], inherited: &[Bytes], new: &[Bytes]) -> Result<(), MasterError> {
        self.nodes.extend(tokens.iter().map(|token| (token.node_id.host.clone(), token.node_id.port)));
        for (index, container) in inherited.iter().chain(new).enumerate() {
            let container: yarn::ContainerProto = decode(container)?;
            let (id, node): (ContainerId, _) = (container.id.into(), container.node_id.unwrap_or_default());
            let known = self.given.insert(id, node.host.clone()).is_some();
            if index >= inherited.len() && (known || !self.numbers.insert(id.number)) {
                return Err(MasterError::Duplicate(id));
            } else if !self.nodes.contains(&(node.host, node.port)) {
                return Err(MasterError::NoNodeToken(id));
            } else if !known && self.waiting() > 0 {
                self.running.insert(id, Instant::now());
                self.asked = None;
            } else if !known {
                self.releasing.insert(id, false);
            }
        }
        Ok(())
    }
}
