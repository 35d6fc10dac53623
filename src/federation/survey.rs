//! What is known of one member's load. It is fetched only when a submit or a scrape needs it.

mod polled;
mod read;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use http::Method;
pub use polled::Need;
use tokio::time::Instant;

use self::polled::Polled;
use super::{Census, Largest};
use crate::config::Config;
use crate::member::{Member, Write};
use crate::merge::rpc::read_queue_acls;
use crate::model::{Absence, Caller, Health, Outcome, Version};
use crate::routing::{Candidate, Equipment, Queues, Rights};
use crate::wire::json::Json;
use crate::wire::proto;
use crate::wire::rest::{Request, Shape};

/// For labels, nodes, container sizes and rights, which change seldom.
const SLOW_INTERVAL: Duration = Duration::from_secs(30);
const CALLERS_REMEMBERED: u64 = 1000;

pub struct Survey {
    member: Arc<Member>,
    pub census: Polled<Census>,
    queues: Polled<Queues>,
    stock: Polled<Stock>,
    rights: moka::sync::Cache<Caller, Polled<Rights>>,
    /// Since the queues were last read.
    picks: Arc<AtomicU32>,
}

#[derive(Default)]
struct Stock {
    equipment: Arc<Equipment>,
    largest: Option<Largest>,
    sizes: read::Sizes,
}

impl Survey {
    pub fn new(member: Arc<Member>) -> Self {
        let (census, queues, stock, picks) = Default::default();
        Self { member, census, queues, stock, rights: moka::sync::Cache::new(CALLERS_REMEMBERED), picks }
    }

    pub fn queues(&self) -> Arc<Queues> {
        self.queues.value()
    }

    pub fn largest(&self) -> Option<Largest> {
        self.stock.value().largest.clone()
    }

    /// Waits for the fetch under way, and says whether the largest container is known.
    pub async fn await_largest(&self) -> bool {
        self.stock.settled().await;
        self.largest().is_some()
    }

    pub fn count_pick(&self) {
        self.picks.fetch_add(1, Relaxed);
    }

    pub fn candidate(&self, caller: &Caller, config: &Config) -> Candidate {
        let name = self.member.name().clone();
        Candidate {
            health: self.member.status().health,
            intent: self.member.intent(),
            missed: None,
            maps_queues: config.mapping_members.contains(&name),
            queues: self.queues(),
            equipment: self.stock.value().equipment.clone(),
            rights: self.rights.get(caller).map(|rights| rights.value()).unwrap_or_default(),
            recent_picks: self.picks.load(Relaxed),
            name,
        }
    }

    pub async fn update_queues(&self, config: &Config, need: Need) {
        let fetch = || {
            let (member, stock, picks) = (self.member.clone(), self.stock.clone(), self.picks.clone());
            async move {
                let seen = picks.load(Relaxed);
                let queues = fetch_queues(&member, &stock).await?;
                picks.fetch_sub(seen, Relaxed);
                Some(queues)
            }
        };
        self.queues.update(config.survey_interval, need, self.patience(), fetch).await;
    }

    pub async fn update_stock(&self, config: &Config, need: Need) {
        let fetch = || fetch_stock(self.member.clone(), config.routes.use_locality());
        self.stock.update(SLOW_INTERVAL, need, self.patience(), fetch).await;
    }

    pub async fn update_rights(&self, caller: &Caller, need: Need) {
        let rights = self.rights.get_with_by_ref(caller, Polled::default);
        rights.update(SLOW_INTERVAL, need, self.patience(), || fetch_rights(self.member.clone(), caller.clone())).await;
    }

    /// A submit makes up to three such waits, and most of its deadline must remain for sending.
    fn patience(&self) -> Duration {
        match self.member.status().health {
            Health::Up | Health::Unknown => self.member.config().limits.answer_timeout / 5,
            Health::Down | Health::Standby => Duration::ZERO,
        }
    }
}

/// `None` is worth another try soon. A member that answers, but not with this, has simply not told.
fn told<T, R>(outcome: Outcome<T, R>) -> Option<Option<T>> {
    match outcome {
        Outcome::Answered(answer) => Some(Some(answer)),
        Outcome::Failed(it) if !matches!(it.absence, Absence::Invalid | Absence::Unsupported | Absence::NoRpc) => None,
        _ => Some(None),
    }
}

fn own_request(member: &Member, path: &[&str]) -> Request {
    Request::api(&member.own_caller(), path).serving_write()
}

async fn get(member: &Member, route: &str) -> Option<Option<Bytes>> {
    told(member.read(&own_request(member, &[route]), Instant::now()).await)
}

fn open(shape: Shape, document: &Option<Bytes>) -> Option<Json<'_>> {
    shape.open(document.as_ref()?).ok()
}

async fn fetch_queues(member: &Member, stock: &Polled<Stock>) -> Option<Queues> {
    let version = member.dialect(Instant::now()).await.ok()?.version();
    let (scheduler, metrics) = tokio::join!(get(member, "scheduler"), get(member, "metrics"));
    if version < Version::V3_3 {
        stock.settled().await;
    }
    let (scheduler, metrics, sizes) = (scheduler?, metrics.flatten(), stock.value().sizes.clone());
    let read = move || {
        let scheduler = open(Shape::SCHEDULER, &scheduler).unwrap_or_default();
        let metrics = open(Shape::METRICS, &metrics).unwrap_or_default();
        read::queues(scheduler.get("schedulerInfo"), &metrics, version, sizes)
    };
    tokio::task::spawn_blocking(read).await.ok()
}

async fn fetch_stock(member: Arc<Member>, with_places: bool) -> Option<Stock> {
    let version = member.dialect(Instant::now()).await.ok()?.version();
    // Only here does an RM tell its largest container. The id that comes with it is never used.
    let (request, post) =
        (own_request(&member, &["apps", "new-application"]), Write { method: Method::POST, ..Write::default() });
    let (offer, labels) = tokio::join!(member.write(&request, &post, Instant::now()), get(&member, "get-node-labels"));
    let (offer, labels) = (told(offer.ok()?.into_outcome())?, labels.flatten());
    let largest = open(Shape::NEW_APPLICATION, &offer).and_then(|it| read::largest(&it));
    let labels: Option<BTreeSet<_>> = open(Shape::LABELS, &labels)
        .map(|list| list.list("nodeLabelInfo").map(|label| label.get("name").text().to_owned()).collect());

    let needs_sizes = version < Version::V3_3 && labels.as_ref().is_some_and(|labels| !labels.is_empty());
    let (mut sizes, mut places) = Default::default();
    if (with_places || needs_sizes)
        && let Outcome::Answered(nodes) = member.nodes(&own_request(&member, &["nodes"]), Instant::now()).await
    {
        (sizes, places) = tokio::task::spawn_blocking(move || read::nodes(&nodes)).await.ok()?;
    }
    let equipment = Equipment { labels, largest_container: largest.as_ref().map(|it| it.amounts.clone()), places };
    Some(Stock { equipment: Arc::new(equipment), largest, sizes })
}

/// REST tells a user's rights only to an administrator, and only from Hadoop 3.3 on.
async fn fetch_rights(member: Arc<Member>, caller: Caller) -> Option<Rights> {
    // As a write, since a submit waits for it.
    let reply = told(member.rpc_write(&caller, proto::Method::QueueAcls, Bytes::new(), Instant::now()).await)?;
    let queues = reply.and_then(|reply| read_queue_acls(&reply).ok()).unwrap_or_default();
    // Either right lets a user submit.
    Some(Rights {
        denied: queues.into_iter().filter(|(_, rights)| rights.is_empty()).map(|(queue, _)| queue).collect(),
    })
}
