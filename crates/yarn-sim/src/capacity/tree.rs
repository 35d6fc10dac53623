//! The queue tree of a configuration.

use std::collections::{BTreeSet, HashMap, HashSet};

use yarn_api::{Property, Resource};

use super::settings::{PREFIX, Settings};
use super::{Allotment, Calculator, Configured, Kind, LeftOut, Mapping, Omission, Queue, Refusal, Warning};
use super::{mapping, siblings, value};

const MAX_QUEUES: usize = 20_000;
const MAX_DEPTH: usize = 64;
/// Each queue holds its whole path, so one long name would be copied for all below it.
const MAX_PATH: usize = 4096;
const MAX_PARTITIONS: usize = 1_000;

#[derive(Clone, Debug)]
pub struct Tree {
    /// Root first, and each queue before its children. A position here identifies a queue.
    pub queues: Vec<Queue>,
    pub mode: Mode,
    pub calculator: Calculator,
    /// Memory and vcores come first.
    pub resource_types: Vec<String>,
    pub mappings: Vec<Mapping>,
    pub mappings_override: bool,
    pub user_metrics: bool,
    /// What Hadoop misreads, whatever the size of the cluster.
    pub warnings: Vec<Warning>,
    pub left_out: Vec<LeftOut>,
    pub(super) max_allocation: Resource,
    pub max_applications: i64,
    max_applications_per_queue: Option<i64>,
    /// Paths and short names. A short name that several queues share leads to `None`.
    by_name: HashMap<String, Option<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Legacy,
    Vector,
}

/// The partitions that each queue has, by its path.
type Partitions<'a> = HashMap<&'a str, BTreeSet<&'a str>>;

/// Memory, vcores, and those that `yarn.resource-types` adds.
pub fn resource_types(properties: &[Property]) -> Vec<String> {
    types(&Settings::new(properties), &[])
}

fn types(settings: &Settings, extra: &[String]) -> Vec<String> {
    let declared = settings.site("yarn.resource-types").list();
    let all = [Resource::MEMORY, Resource::VCORES].into_iter().chain(declared).chain(extra.iter().map(String::as_str));
    all.collect::<indexmap::IndexSet<_>>().into_iter().map(str::to_owned).collect()
}

impl Tree {
    /// Reads `capacity-scheduler.xml`, laid over as much of `yarn-site.xml` as the caller has.
    pub fn read(properties: &[Property], extra_types: &[String]) -> Result<Self, Refusal> {
        let settings = Settings::new(properties);
        let resource_types = types(&settings, extra_types);
        let per_queue = settings.scheduler("global-queue-max-application").integer(-1)?;
        let mut tree = Self {
            queues: Vec::new(),
            mode: if settings.scheduler("legacy-queue-mode.enabled").flag(true) { Mode::Legacy } else { Mode::Vector },
            calculator: Calculator::read(&settings, &resource_types)?,
            max_allocation: max_allocation(&settings, &resource_types)?,
            resource_types,
            mappings: Vec::new(),
            mappings_override: settings.scheduler("queue-mappings-override.enable").flag(false),
            user_metrics: settings.scheduler("user-metrics.enable").flag(false),
            warnings: Vec::new(),
            left_out: Vec::new(),
            max_applications: settings.scheduler("maximum-applications").integer(10_000)?,
            max_applications_per_queue: (per_queue > 0).then_some(per_queue),
            by_name: HashMap::new(),
        };
        let root = tree.add(&settings, &partitions(&settings)?, None, "root", 0);
        root.map_err(|refusal| Refusal { misread: settings.warnings(), ..refusal })?;
        tree.mappings = mapping::read(&settings, &tree)?;
        tree.left_out = settings.unread().map(|property| tree.leave_out(property)).collect();
        tree.warnings = settings.warnings();
        Ok(tree)
    }

    /// Finds a queue by its path, or by a short name that only it has.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied().flatten()
    }

    pub(super) fn is_ambiguous(&self, name: &str) -> bool {
        self.by_name.get(name) == Some(&None)
    }

    /// How many applications a leaf admits: in all, and from one user.
    pub fn max_applications(&self, id: usize, allotment: &Allotment) -> (i64, i64) {
        let Queue { limits, configured, .. } = &self.queues[id];
        let base = self.max_applications.min(self.max_applications_per_queue.unwrap_or(i64::MAX));
        let is_fixed = self.max_applications_per_queue.is_some() && !configured.values().any(|c| c.is_absolute);
        let in_partition = |partition: &String| (base as f32 * allotment.share(id, partition).absolute_capacity) as i64;
        let total = match limits.max_applications {
            Some(own) => own,
            None if is_fixed || (self.mode == Mode::Vector && allotment.is_of_empty_cluster()) => base,
            None => configured.keys().map(in_partition).max().unwrap_or_default(),
        };
        let per_user = total as f32 * (limits.user_limit_percent / 100.0) * limits.user_limit_factor;
        (total, if limits.user_limit_factor == -1.0 { total } else { total.min(per_user as i64) })
    }

    /// A size, in the notation of the file.
    pub(super) fn show(&self, size: &Resource) -> String {
        let entries: Vec<_> = self.resource_types.iter().map(|name| format!("{name}={}", size.get(name))).collect();
        format!("[{}]", entries.join(","))
    }

    fn add(
        &mut self,
        settings: &Settings,
        partitions: &Partitions,
        parent: Option<usize>,
        name: &str,
        depth: usize,
    ) -> Result<usize, Refusal> {
        let mut queue = Queue::read(settings, self, parent, name)?;
        let listing = settings.queue(&queue.path, "queues");
        if parent.is_none() && !queue.kind.is_parent() {
            return Err(listing.refuse("root has no queues; is this a capacity-scheduler.xml?"));
        }
        for partition in partitions.get(queue.path.as_str()).into_iter().flatten().copied().chain([""]) {
            let configured = Configured::read(settings, self, &queue, partition)?;
            queue.configured.insert(partition.to_owned(), configured);
        }
        let id = self.queues.len();
        self.by_name.insert(queue.path.clone(), Some(id));
        if name != "root" {
            self.by_name.entry(name.to_owned()).and_modify(|shared| *shared = None).or_insert(Some(id));
        }
        self.queues.push(queue);

        let mut seen = HashSet::new();
        for child in listing.list() {
            if self.queues.len() >= MAX_QUEUES || depth >= MAX_DEPTH {
                let cause = format!("Heddle reads at most {MAX_QUEUES} queues, in {MAX_DEPTH} levels");
                return Err(listing.refuse(cause));
            }
            if self.queues[id].path.len() + 1 + child.len() > MAX_PATH {
                return Err(listing.refuse(format!("Heddle reads a queue's path up to {MAX_PATH} bytes")));
            }
            if !seen.insert(child) {
                listing.warn(format!("{child} is listed twice, and Hadoop counts its capacity twice"));
            }
            let child = self.add(settings, partitions, Some(id), child, depth + 1)?;
            self.queues[id].children.push(child);
        }
        self.check_partitions(settings, &self.queues[id])?;
        if self.mode == Mode::Legacy {
            siblings::check(settings, self, &self.queues[id])?;
        }
        Ok(id)
    }

    fn check_partitions(&self, settings: &Settings, queue: &Queue) -> Result<(), Refusal> {
        let Some(parent) = queue.parent.map(|parent| &self.queues[parent]) else { return Ok(()) };
        let is_absolute = queue.configured.get("").is_some_and(|default| default.is_absolute);
        for (partition, configured) in &queue.configured {
            let capacity = settings.partition(&queue.path, partition, "capacity");
            if self.mode == Mode::Legacy && configured.is_absolute != is_absolute {
                return Err(capacity.or(settings.queue(&queue.path, "capacity")).refuse(format!(
                    "{} must be absolute in all its partitions or in none, and {partition} differs from the default one",
                    queue.path
                )));
            }
            // A leaf's unknown resource is dropped, but a parent's is looked up for its children, and is not found.
            let text = capacity.text().filter(|_| self.mode == Mode::Vector && configured.vector.is_some());
            let unknown = text.and_then(|text| value::unknown_names(text, &self.resource_types).next());
            if let Some(name) = unknown.filter(|_| !queue.children.is_empty() && queue.kind != Kind::ManagedParent) {
                let known = self.resource_types.join(", ");
                return Err(capacity.refuse(format!("{name} is not a resource type; the cluster has {known}")));
            }
            if capacity.text().is_some() && !parent.configured.contains_key(partition) {
                capacity.warn(format!("it comes to nothing, since {} has no capacity in {partition}", parent.path));
            }
        }
        Ok(())
    }

    fn leave_out(&self, property: &Property) -> LeftOut {
        let key = property.name.strip_prefix(PREFIX).unwrap_or_default();
        let owner = [".capacity", ".maximum-capacity", ".queues"].iter().find_map(|suffix| key.strip_suffix(suffix));
        let path = owner.and_then(|owner| owner.split(".accessible-node-labels.").next());
        let reason = if key.contains("leaf-queue-template") || key.contains("auto-queue-creation-v2") {
            Omission::Template
        } else if path.is_some_and(|path| self.find(path).is_none_or(|id| self.queues[id].path != path)) {
            Omission::UnlistedQueue
        } else {
            Omission::NotModelled
        };
        LeftOut { property: property.clone(), reason }
    }
}

/// A queue has a partition as soon as any key names the two together. Root has them all.
fn partitions<'a>(settings: &Settings<'a>) -> Result<Partitions<'a>, Refusal> {
    let mut partitions = Partitions::new();
    for Property { name, .. } in settings.all() {
        let key = name.strip_prefix(PREFIX).and_then(|key| key.split_once(".accessible-node-labels."));
        let Some((path, rest)) = key else { continue };
        let refusal = |cause: &str| settings.site(name).refuse(cause);
        let (label, _) = rest.split_once('.').ok_or_else(|| refusal("the name ends at a label; add .capacity"))?;
        for path in [path, "root"].into_iter().filter(|_| !label.is_empty()) {
            let labels = partitions.entry(path).or_default();
            labels.insert(label);
            if labels.len() > MAX_PARTITIONS {
                return Err(refusal(&format!("Heddle reads at most {MAX_PARTITIONS} partitions")));
            }
        }
    }
    Ok(partitions)
}

fn max_allocation(settings: &Settings, types: &[String]) -> Result<Resource, Refusal> {
    let of_type = |name: &String| {
        let own = settings.site(&format!("yarn.resource-types.{name}.maximum-allocation"));
        let amount = match name.as_str() {
            Resource::MEMORY => own.or(settings.site("yarn.scheduler.maximum-allocation-mb")).integer(8192),
            Resource::VCORES => own.or(settings.site("yarn.scheduler.maximum-allocation-vcores")).integer(4),
            _ => own.integer(i64::MAX),
        };
        Ok((name.clone(), amount?))
    };
    types.iter().map(of_type).collect()
}
