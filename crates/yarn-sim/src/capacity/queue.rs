//! One queue's settings, with what it inherits.

use std::collections::{BTreeMap, BTreeSet};

use yarn_api::Resource;

use super::settings::{Setting, Settings};
use super::{Configured, Refusal, Tree, value};

const ANY_LABEL: &str = "*";
const ORDERING_POLICIES: [&str; 4] = ["fifo", "fair", "fifo-with-partitions", "fifo-for-pending-apps"];

#[derive(Clone, Debug)]
pub struct Queue {
    pub path: String,
    pub name: String,
    /// Positions in [`Tree::queues`].
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub kind: Kind,
    pub state: State,
    pub submit_acl: String,
    pub admin_acl: String,
    pub accessible_labels: BTreeSet<String>,
    pub default_label: Option<String>,
    /// By partition. In any other partition the queue gets nothing.
    pub configured: BTreeMap<String, Configured>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Leaf,
    Reservable,
    Parent,
    /// Creates leaves on demand, from `leaf-queue-template`.
    ManagedParent,
    /// Creates queues on demand, from `auto-queue-creation-v2`.
    FlexibleParent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Running,
    Stopped,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub user_limit_percent: f32,
    pub user_limit_factor: f32,
    pub max_allocation: Resource,
    pub max_parallel_apps: i64,
    /// In seconds; -1 for none.
    pub max_lifetime: i64,
    pub default_lifetime: i64,
    pub default_priority: i64,
    pub priority: i64,
    pub ordering_policy: String,
    pub(super) max_applications: Option<i64>,
    /// Whether this queue or one above it sets a default lifetime.
    has_default_lifetime: bool,
}

impl Kind {
    pub fn is_parent(self) -> bool {
        !matches!(self, Self::Leaf | Self::Reservable)
    }

    fn read(settings: &Settings, path: &str) -> Result<Self, Refusal> {
        let setting = |key| settings.queue(path, key);
        let managed = setting("auto-create-child-queue.enabled").flag(false);
        let flexible = setting("auto-queue-creation-v2.enabled").flag(false);
        let kind = match (managed, flexible, setting("queues").list().next()) {
            (true, ..) => Self::ManagedParent,
            (_, true, _) => Self::FlexibleParent,
            (.., Some(_)) => Self::Parent,
            _ => Self::Leaf,
        };
        match (setting("reservable").flag(false), kind) {
            (false, _) => Ok(kind),
            (true, Self::Leaf) => Ok(Self::Reservable),
            (true, _) => {
                Err(setting("reservable").refuse(format!("{path} is a parent; only a leaf can be reservable")))
            }
        }
    }
}

impl Queue {
    pub fn may_use(&self, partition: &str) -> bool {
        partition.is_empty() || self.accessible_labels.contains(ANY_LABEL) || self.accessible_labels.contains(partition)
    }

    /// Reads all but the queue's children and capacities.
    pub(super) fn read(settings: &Settings, tree: &Tree, parent: Option<usize>, name: &str) -> Result<Self, Refusal> {
        let above = parent.map(|parent| &tree.queues[parent]);
        let path = above.map_or(name.to_owned(), |above| format!("{}.{name}", above.path));
        let setting = |key| settings.queue(&path, key);
        let acl = |key| setting(key).text().unwrap_or(if above.is_some() { " " } else { "*" }).to_owned();
        let kind = Kind::read(settings, &path)?;
        let accessible_labels = accessible_labels(&setting("accessible-node-labels"), above)?;
        let own_label = setting("default-node-label-expression");
        let inherits_label = above.filter(|above| accessible_labels.is_superset(&above.accessible_labels));
        let inherited_label = inherits_label.and_then(|above| above.default_label.as_deref());
        let queue = Self {
            name: name.to_owned(),
            parent,
            children: Vec::new(),
            kind,
            state: state(&setting("state"), above)?,
            submit_acl: acl("acl_submit_applications"),
            admin_acl: acl("acl_administer_queue"),
            default_label: own_label.text().map(str::trim).or(inherited_label).map(str::to_owned),
            accessible_labels,
            configured: BTreeMap::new(),
            limits: Limits::read(settings, tree, &path, kind, above.map(|above| &above.limits))?,
            path,
        };
        let mut labels = queue.default_label.iter().flat_map(|expression| expression.split("&&")).map(str::trim);
        match labels.find(|label| kind == Kind::Leaf && !queue.may_use(label)) {
            Some(label) => Err(own_label.or(settings.queue(&queue.path, "accessible-node-labels")).refuse(format!(
                "the default label {label} is not among the accessible-node-labels of {}",
                queue.path
            ))),
            None => Ok(queue),
        }
    }
}

fn accessible_labels(setting: &Setting, parent: Option<&Queue>) -> Result<BTreeSet<String>, Refusal> {
    let any = || BTreeSet::from([ANY_LABEL.to_owned()]);
    let Some(parent) = parent else { return Ok(any()) };
    if setting.text().is_none() {
        return Ok(parent.accessible_labels.clone());
    }
    match setting.list().find(|label| !parent.may_use(label)) {
        Some(label) => {
            Err(setting.refuse(format!("the label {label} is not accessible to the parent, {}", parent.path)))
        }
        None if setting.list().any(|label| label == ANY_LABEL) => Ok(any()),
        None => Ok(setting.list().map(str::to_owned).collect()),
    }
}

fn state(setting: &Setting, parent: Option<&Queue>) -> Result<State, Refusal> {
    let stopped_parent = parent.filter(|parent| parent.state == State::Stopped);
    match (setting.text().map(str::to_uppercase).as_deref(), stopped_parent) {
        (None | Some("RUNNING"), None) => Ok(State::Running),
        (Some("STOPPED"), _) | (None, Some(_)) => Ok(State::Stopped),
        (Some("RUNNING"), Some(parent)) => {
            Err(setting.refuse(format!("a queue cannot be RUNNING while its parent, {}, is STOPPED", parent.path)))
        }
        (Some(state), _) => {
            Err(setting.refuse(format!("{state:?} is not a state; write RUNNING or STOPPED, with no white space")))
        }
    }
}

impl Limits {
    fn read(settings: &Settings, tree: &Tree, path: &str, kind: Kind, parent: Option<&Self>) -> Result<Self, Refusal> {
        let own = |key| settings.queue(path, key);
        let or_global = |key| own(key).or(settings.scheduler(key));
        // Hadoop never looks at these on a parent, so there nothing in them is an error.
        fn on_leaf<T>(kind: Kind, read: Result<T, Refusal>, default: T) -> Result<T, Refusal> {
            if kind.is_parent() { Ok(read.unwrap_or(default)) } else { read }
        }

        let max_lifetime = match (own("maximum-application-lifetime").integer(-1)?, parent) {
            (..0, Some(parent)) => parent.max_lifetime,
            (seconds, _) => seconds,
        };
        let lifetime = own("default-application-lifetime");
        let own_lifetime = lifetime.integer(-1)?;
        let default_lifetime = match parent {
            Some(parent) if own_lifetime < 0 && parent.has_default_lifetime => {
                parent.default_lifetime.min(max_lifetime)
            }
            _ => own_lifetime,
        };
        if parent.is_some() && (1..default_lifetime).contains(&max_lifetime) {
            return Err(lifetime.refuse(format!("{default_lifetime} s exceeds the maximum lifetime, {max_lifetime} s")));
        }

        Ok(Self {
            user_limit_percent: on_leaf(kind, or_global("minimum-user-limit-percent").float(100.0), 100.0)?,
            user_limit_factor: on_leaf(kind, or_global("user-limit-factor").float(1.0), 1.0)?,
            max_allocation: max_allocation(settings, tree, path, parent)?,
            max_parallel_apps: or_global("max-parallel-apps").integer(i32::MAX.into())?,
            max_lifetime,
            default_lifetime: if default_lifetime <= 0 && parent.is_some() { max_lifetime } else { default_lifetime },
            has_default_lifetime: own_lifetime >= 0 || parent.is_some_and(|parent| parent.has_default_lifetime),
            default_priority: on_leaf(kind, own("default-application-priority").integer(0), 0)?,
            priority: own("priority").integer(0)?,
            ordering_policy: ordering_policy(&own("ordering-policy"), kind, parent)?,
            max_applications: Some(on_leaf(kind, own("maximum-applications").integer(-1), -1)?).filter(|n| *n >= 0),
        })
    }
}

fn ordering_policy(setting: &Setting, kind: Kind, parent: Option<&Limits>) -> Result<String, Refusal> {
    let (known, default): (&[&str], _) = match kind {
        Kind::Leaf => (&ORDERING_POLICIES, "fifo"),
        _ => (&["utilization", "priority-utilization"], parent.map_or("utilization", |parent| &parent.ordering_policy)),
    };
    let policy = setting.text().map_or(default, str::trim);
    let may_be_a_class = policy.contains('.');
    if !may_be_a_class && !known.contains(&policy) {
        return Err(setting.refuse(format!("{policy:?} is not a policy for this queue; it takes {}", known.join(", "))));
    }
    Ok(policy.to_owned())
}

fn max_allocation(settings: &Settings, tree: &Tree, path: &str, parent: Option<&Limits>) -> Result<Resource, Refusal> {
    let mut size = parent.map_or(&tree.max_allocation, |parent| &parent.max_allocation).clone();
    let mut limit = |setting: &Setting, name: &str, amount: i64| {
        size.set(name, amount);
        let most = tree.max_allocation.get(name);
        let cause = format!(
            "{amount} exceeds the cluster's largest container, which has {most} {name}; that is set in yarn-site.xml"
        );
        if amount > most { Err(setting.refuse(cause)) } else { Ok(()) }
    };
    let whole = settings.queue(path, "maximum-allocation");
    if whole.text().is_some() {
        let asked = allocation(&whole, &tree.resource_types)?;
        tree.resource_types.iter().try_for_each(|name| limit(&whole, name, asked.get(name)))?;
        return Ok(size);
    }
    for (key, name) in [("maximum-allocation-mb", Resource::MEMORY), ("maximum-allocation-vcores", Resource::VCORES)] {
        let setting = settings.queue(path, key);
        match setting.integer(-1)? {
            -1 => {}
            amount => limit(&setting, name, amount)?,
        }
    }
    Ok(size)
}

/// `memory-mb=4G,vcores=2`: a third notation, with no brackets and its own units.
fn allocation(setting: &Setting, types: &[String]) -> Result<Resource, Refusal> {
    let entry = |entry: &str| {
        let (name, written) = entry.split_once('=')?;
        let (digits, unit) = value::split_unit(written);
        let amount = digits.trim_end().parse().ok().filter(|amount| *amount >= 0)?;
        let amount = match (name, unit) {
            ("memory", "") => {
                setting.warn(format!("Hadoop reads {entry} as bytes; write memory-mb={amount}"));
                amount >> 20
            }
            ("memory" | Resource::MEMORY, "G" | "g") => value::mebibytes(amount, "Gi")?,
            (_, "" | "M" | "m" | "G" | "g") => amount,
            _ => return None,
        };
        let name = if matches!(name, "gpu" | "fpga") { &format!("yarn.io/{name}") } else { name };
        Some((value::resource_name(name, types)?, amount))
    };
    let known = types.join(", ");
    let refusal =
        |text| setting.refuse(format!("{text:?} is not NAME=AMOUNT, with M, G or no unit, for one of {known}"));
    setting.list().map(|text| entry(text).ok_or_else(|| refusal(text))).collect()
}
