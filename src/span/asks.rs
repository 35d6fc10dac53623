//! What a master still wants, counted as a scheduler counts it: a new ask replaces the last, and a grant takes one off.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use yarn_api::Resource;
use yarn_api::proto::master::ANYWHERE;
use yarn_api::proto::yarn::{ExecutionTypeProto, PriorityProto, ResourceProto, ResourceRequestProto};
use yarn_api::proto::{self, Message};

use crate::pool::Millis;

/// With those for hosts and racks, where a master insists on them.
const MOST_ASKS: usize = 4096;
const LONGEST_ASK: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AskKey {
    priority: i32,
    request_id: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ask {
    /// For any node.
    pub request: ResourceRequestProto,
    /// Since when the home has not kept up with it.
    pub since: Millis,
    /// By host or rack, if the master insists on them.
    places: BTreeMap<String, ResourceRequestProto>,
    /// The home counts another number than the master wants.
    is_miscounted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Vec<StoredAsk>", into = "Vec<StoredAsk>")]
pub struct Asks(BTreeMap<AskKey, Ask>);

#[derive(Serialize, Deserialize)]
struct StoredAsk {
    /// Each a message in Base64. That for any node comes first.
    requests: Vec<String>,
    since: Millis,
    is_miscounted: bool,
}

impl AskKey {
    pub fn new(priority: Option<PriorityProto>, request_id: i64) -> Self {
        Self { priority: priority.unwrap_or_default().priority, request_id }
    }

    fn of(request: &ResourceRequestProto) -> Self {
        Self::new(request.priority, request.allocation_request_id())
    }

    pub fn anywhere(self, capability: Option<ResourceProto>, count: i32) -> ResourceRequestProto {
        ResourceRequestProto {
            priority: Some(PriorityProto { priority: self.priority }),
            resource_name: Some(ANYWHERE.to_owned()),
            // Any RM takes this size, which is all that matters for no containers.
            capability: capability.filter(|_| count > 0).or_else(|| Some((&Resource::new(1, 1)).into())),
            num_containers: Some(count),
            allocation_request_id: Some(self.request_id),
            ..Default::default()
        }
    }
}

impl Ask {
    pub fn count(&self) -> i32 {
        self.request.num_containers().max(0)
    }

    pub fn size(&self) -> Resource {
        self.request.capability.as_ref().map(Resource::from).unwrap_or_default()
    }

    /// Labels, hosts and racks mean something only at the home.
    pub fn may_leave_home(&self) -> bool {
        self.request.relax_locality() && self.request.node_label_expression().trim().is_empty()
    }
}

impl Asks {
    pub fn get(&self, key: AskKey) -> Option<&Ask> {
        self.0.get(&key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (AskKey, &Ask)> {
        self.0.iter().map(|(key, ask)| (*key, ask))
    }

    /// Notes a master's asks. If some cannot be tracked, it says why.
    pub fn update(&mut self, requests: &[ResourceRequestProto], now: Millis) -> Result<(), &'static str> {
        let mut held: usize = self.0.values().map(|ask| 1 + ask.places.len()).sum();
        let (anywhere, placed): (Vec<_>, Vec<_>) = requests.iter().partition(|it| it.resource_name() == ANYWHERE);
        let mut result = Ok(());
        for request in anywhere.into_iter().chain(placed) {
            let (key, place) = (AskKey::of(request), request.resource_name());
            let ask = self.0.get(&key);
            let is_new = ask.is_none_or(|ask| place != ANYWHERE && !ask.places.contains_key(place));
            if request.execution_type_request.is_some_and(|it| it.execution_type() != ExecutionTypeProto::Guaranteed) {
                result = Err("its master asks for opportunistic containers");
            } else if place != ANYWHERE && ask.is_none_or(|ask| ask.request.relax_locality()) {
                // Only a wish, which the home knows and a part cannot grant.
            } else if request.encoded_len() > LONGEST_ASK || is_new && held >= MOST_ASKS {
                result = Err("its master has too many different asks, or too long a one");
            } else {
                held += usize::from(is_new);
                self.0.entry(key).or_default().replace(request, now);
            }
        }
        result
    }

    /// The master gets a container. `headroom_mb` is given if it is the home's.
    pub fn count_down(&mut self, key: AskKey, headroom_mb: Option<i64>, now: Millis) {
        let Some(ask) = self.0.get_mut(&key) else { return };
        ask.request.num_containers = Some((ask.count() - 1).max(0));
        match headroom_mb {
            Some(room) if ask.size().memory_mb().saturating_mul(ask.count().into()) <= room => ask.since = now,
            Some(_) => {}
            None => ask.is_miscounted = true,
        }
    }

    /// The home has counted a container that the master does not get.
    pub fn note_withheld(&mut self, key: AskKey) {
        self.0.entry(key).and_modify(|ask| ask.is_miscounted = true);
    }

    /// What the home must be told to count rightly again.
    pub fn corrections(&self) -> impl Iterator<Item = ResourceRequestProto> {
        let miscounted = self.0.values().filter(|ask| ask.is_miscounted);
        miscounted.flat_map(|ask| ask.places.values().chain([&ask.request])).cloned()
    }

    /// The home has got the corrections.
    pub fn note_corrected(&mut self) {
        self.0.retain(|_, ask| {
            ask.is_miscounted = false;
            ask.count() > 0
        });
    }
}

impl Ask {
    fn replace(&mut self, request: &ResourceRequestProto, now: Millis) {
        // A copy, so that it does not keep the master's whole call in memory.
        let request: ResourceRequestProto = proto::decode(&proto::encode(request)).unwrap_or_default();
        if request.resource_name() == ANYWHERE {
            self.since = if self.count() == 0 { now } else { self.since };
            self.request = request;
        } else if request.num_containers() > 0 {
            self.places.insert(request.resource_name().to_owned(), request);
        } else {
            self.places.remove(request.resource_name());
        }
    }
}

impl From<Asks> for Vec<StoredAsk> {
    fn from(asks: Asks) -> Self {
        let stored = |Ask { request, since, places, is_miscounted }: Ask| {
            let requests = [request].into_iter().chain(places.into_values());
            StoredAsk {
                requests: requests.map(|it| BASE64_STANDARD.encode(it.encode_to_vec())).collect(),
                since,
                is_miscounted,
            }
        };
        asks.0.into_values().map(stored).collect()
    }
}

impl TryFrom<Vec<StoredAsk>> for Asks {
    type Error = Box<dyn std::error::Error>;

    fn try_from(stored: Vec<StoredAsk>) -> Result<Self, Self::Error> {
        let mut asks = Self::default();
        for StoredAsk { requests, since, is_miscounted } in stored {
            let mut ask = Ask { is_miscounted, ..Ask::default() };
            for request in requests {
                ask.replace(&proto::decode(&BASE64_STANDARD.decode(request)?.into())?, since);
            }
            asks.0.insert(AskKey::of(&ask.request), ask);
        }
        Ok(asks)
    }
}
