//! Who uses each queue, and where: the merged tree, split by member, by partition and by user.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::Serialize;
use yarn_api::json::Json;
use yarn_api::rest::resource;
use yarn_api::{App, Record, Resource};

use super::{Part, normal, normal_tree};
use crate::model::MemberName;

/// A queue with all that is below it.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct QueueUsage {
    pub path: String,
    /// `RUNNING` if it is on any member.
    pub state: String,
    #[serde(flatten)]
    pub total: Load,
    /// The default partition is `""`.
    pub partitions: BTreeMap<String, Amounts>,
    pub members: BTreeMap<MemberName, Load>,
    pub users: BTreeMap<String, UserUsage>,
    pub queues: Vec<QueueUsage>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Load {
    pub applications: i64,
    pub containers: i64,
    #[serde(flatten)]
    pub amounts: Amounts,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Amounts {
    pub used: Resource,
    pub pending: Resource,
    pub reserved: Resource,
    pub min: Resource,
    pub max: Resource,
}

/// No scheduler reports what a user has pending.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct UserUsage {
    #[serde(flatten)]
    total: UsedResources,
    members: BTreeMap<MemberName, UsedResources>,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
struct UsedResources {
    applications: i64,
    used: Resource,
}

/// What users hold in each queue, by its path, on a member whose tree does not say.
#[derive(Debug, Default)]
pub struct Holdings(HashMap<String, BTreeMap<String, UsedResources>>);

impl Holdings {
    /// Counts one live application's JSON report.
    pub fn add(&mut self, app: &Record<App>) {
        let report = app.json();
        let amount = |key| report.get(key).as_i64().unwrap_or_default().max(0);
        let holding =
            UsedResources { applications: 1, used: Resource::new(amount("allocatedMB"), amount("allocatedVCores")) };
        let (queue, user) = (app.facts.queue.to_string(), app.facts.user.to_string());
        self.0.entry(queue).or_default().entry(user).or_default().add(&holding);
    }
}

/// A member whose scheduler has no queues adds nothing.
pub fn queue_usage<'a>(parts: impl IntoIterator<Item = (&'a MemberName, Part<'a>, &'a Holdings)>) -> QueueUsage {
    let mut root = QueueUsage { path: "root".to_owned(), ..QueueUsage::default() };
    for (member, part, holdings) in parts {
        let tree = normal_tree(part);
        if tree.root.get("queuePath").text() == root.path {
            root.merge(QueueUsage::read(&tree.root, member, holdings));
        }
    }
    root
}

impl QueueUsage {
    /// Drops every other user, here and below.
    pub fn confine_to(&mut self, user: &str) {
        self.users.retain(|name, _| name == user);
        self.queues.iter_mut().for_each(|queue| queue.confine_to(user));
    }

    fn read(queue: &Json, member: &MemberName, holdings: &Holdings) -> Self {
        let path = queue.get("queuePath").text().to_owned();
        let queues: Vec<_> =
            queue.get("queues").list("queue").map(|child| Self::read(child, member, holdings)).collect();
        let count = |key, of: fn(&Load) -> i64| {
            let below = || queues.iter().map(|child| of(&child.total)).fold(0, i64::saturating_add);
            queue.get(key).as_i64().unwrap_or_else(below)
        };
        let partitions = partitions(queue, &queues);
        let mut total = Load {
            applications: count("numApplications", |load| load.applications),
            containers: count("allocatedContainers", |load| load.containers),
            amounts: Amounts::default(),
        };
        partitions.values().for_each(|amounts| total.amounts.add(amounts));

        let listed =
            queue.get("users").list("user").map(|user| (user.get("username").text().to_owned(), holding(user)));
        let own = listed.chain(holdings.0.get(&path).cloned().unwrap_or_default());
        let alone =
            |holding: UsedResources| UserUsage { members: [(member.clone(), holding.clone())].into(), total: holding };
        let mut users = own.map(|(name, holding)| (name, alone(holding))).collect();
        queues.iter().for_each(|child| add_each(&mut users, &child.users, UserUsage::add));

        let state = Some(queue.get("state").text()).filter(|state| !state.is_empty()).unwrap_or("RUNNING").to_owned();
        Self { path, state, members: [(member.clone(), total.clone())].into(), total, partitions, users, queues }
    }

    fn merge(&mut self, other: Self) {
        if self.state != "RUNNING" {
            self.state = other.state;
        }
        self.total.add(&other.total);
        self.members.extend(other.members);
        add_each(&mut self.partitions, &other.partitions, Amounts::add);
        add_each(&mut self.users, &other.users, UserUsage::add);
        let known: HashMap<_, _> = self.queues.iter().map(|child| child.path.clone()).zip(0..).collect();
        for child in other.queues {
            match known.get(&child.path) {
                Some(&position) => self.queues[position].merge(child),
                None => self.queues.push(child),
            }
        }
    }
}

/// Root reports its capacities but not its use, which is then that of its children.
fn partitions(queue: &Json, children: &[QueueUsage]) -> BTreeMap<String, Amounts> {
    let name = |record: &Json| record.get("partitionName").text().to_owned();
    let mut partitions = BTreeMap::<_, Amounts>::new();
    for record in queue.get("resources").list("resourceUsagesByPartition") {
        let [used, pending, reserved] = ["used", "pending", "reserved"].map(|key| resource::read(record.get(key)));
        partitions.insert(name(record), Amounts { used, pending, reserved, ..Amounts::default() });
    }
    if partitions.is_empty() {
        children.iter().for_each(|child| add_each(&mut partitions, &child.partitions, Amounts::add_use));
    }
    for record in normal::partitions(queue) {
        let amounts = partitions.entry(name(record)).or_default();
        amounts.min = resource::read(record.get("effectiveMinResource"));
        amounts.max = resource::read(record.get("effectiveMaxResource"));
    }
    // Adding to zeros names memory and cores even where the member left them out.
    let complete = |amounts| {
        let mut complete = Amounts::default();
        complete.add(amounts);
        complete
    };
    partitions.iter().map(|(name, amounts)| (name.clone(), complete(amounts))).collect()
}

fn holding(user: &Json) -> UsedResources {
    let counts = ["numActiveApplications", "numPendingApplications"].map(|key| user.get(key).as_i64());
    let applications = counts.into_iter().flatten().fold(0, i64::saturating_add);
    UsedResources { applications, used: resource::read(user.get("resourcesUsed")) }
}

fn add_each<K: Clone + Ord, V: Default>(sums: &mut BTreeMap<K, V>, parts: &BTreeMap<K, V>, add: fn(&mut V, &V)) {
    parts.iter().for_each(|(key, part)| add(sums.entry(key.clone()).or_default(), part));
}

fn add(sum: &mut Resource, part: &Resource) {
    *sum = Resource::new(0, 0).plus(sum).plus(part);
}

impl Load {
    fn add(&mut self, other: &Self) {
        self.applications = self.applications.saturating_add(other.applications);
        self.containers = self.containers.saturating_add(other.containers);
        self.amounts.add(&other.amounts);
    }
}

impl Amounts {
    fn add(&mut self, other: &Self) {
        self.add_use(other);
        add(&mut self.min, &other.min);
        add(&mut self.max, &other.max);
    }

    fn add_use(&mut self, other: &Self) {
        add(&mut self.used, &other.used);
        add(&mut self.pending, &other.pending);
        add(&mut self.reserved, &other.reserved);
    }
}

impl UserUsage {
    fn add(&mut self, other: &Self) {
        self.total.add(&other.total);
        add_each(&mut self.members, &other.members, UsedResources::add);
    }
}

impl UsedResources {
    fn add(&mut self, other: &Self) {
        self.applications = self.applications.saturating_add(other.applications);
        add(&mut self.used, &other.used);
    }
}

#[cfg(test)]
mod tests;
