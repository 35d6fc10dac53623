//! The operator's rules.

use std::collections::{BTreeMap, BTreeSet};

use yarn_api::queue::{below_root, leaf};

use super::{HashKey, Job, Pattern, Policy};
use crate::model::MemberName;

/// The rules in order, and the members that they choose among.
#[derive(Clone, Debug, Default)]
pub struct Routes {
    pub rules: Vec<Route>,
    /// For a job that no rule matches.
    pub otherwise: Route,
    /// Every member with its weight, in member order.
    pub members: Vec<(MemberName, f64)>,
    /// The members that only a route that names them offers.
    pub only_if_named: Vec<MemberName>,
}

#[derive(Clone, Debug, Default)]
pub struct Route {
    /// The route for unmatched jobs has none.
    pub name: Option<String>,
    pub when: Conditions,
    /// Refuse the job with this message.
    pub reject: Option<String>,
    /// Empty stands for every member that is no fallback, but for [`Routes::only_if_named`].
    pub to: Vec<MemberName>,
    /// For when none of `to` can run the job.
    pub fallback: Vec<MemberName>,
    pub policy: Policy,
    pub hash_by: HashKey,
    /// They replace the members' own weights.
    pub weights: BTreeMap<MemberName, f64>,
    /// The queue that the job gets on a member, instead of the one it asked for.
    pub queues: BTreeMap<MemberName, String>,
    /// Whether a tag may ask for one of the route's members.
    pub allow_tag: bool,
    /// Whether a job waits at the gateway while no member has room for it.
    pub hold: bool,
    /// Whether a job gets containers from other members than its home.
    pub span: bool,
    /// Those members, if they are not the ones that the route offers.
    pub span_weights: Option<BTreeMap<MemberName, f64>>,
}

/// All that are given must hold.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    pub queue: Option<Pattern>,
    pub user: Option<Pattern>,
    pub group: Option<Pattern>,
    pub tag: Option<Pattern>,
    pub kind: Option<Pattern>,
    pub name: Option<Pattern>,
    pub label: Option<Pattern>,
    pub file_system: Option<Pattern>,
}

impl Routes {
    pub fn matching(&self, job: &Job) -> &Route {
        self.rules.iter().find(|route| route.when.hold_for(job)).unwrap_or(&self.otherwise)
    }

    /// In the order in which they are tried.
    pub fn all(&self) -> impl Iterator<Item = &Route> {
        self.rules.iter().chain([&self.otherwise])
    }

    pub fn use_groups(&self) -> bool {
        self.rules.iter().any(|route| route.when.group.is_some())
    }

    pub fn use_queues(&self) -> bool {
        self.rules.iter().any(|route| route.when.queue.is_some())
    }

    pub fn use_locality(&self) -> bool {
        self.all().any(|route| route.policy == Policy::Locality)
    }

    /// Whether the rules would ever let `job` run on `member`.
    pub fn permit(&self, job: &Job, member: &MemberName) -> bool {
        self.offered(job).contains(&member)
    }

    /// The members that may get `job`.
    pub fn offered(&self, job: &Job) -> Vec<&MemberName> {
        self.tiers(self.matching(job), job).unwrap_or_default().concat()
    }

    /// The members from which `job` may get containers, each with its weight. A job that asks for a member stays there.
    pub fn span_weights(&self, job: &Job) -> Vec<(&MemberName, f64)> {
        let route = self.matching(job);
        let mut weights: Vec<_> = match &route.span_weights {
            _ if !route.span || route.allow_tag && job.asked_member().is_some() => Vec::new(),
            Some(weights) => weights.iter().map(|(name, weight)| (name, *weight)).collect(),
            None => self.offered(job).into_iter().map(|name| (name, self.weight(route, name))).collect(),
        };
        weights.retain(|(_, weight)| *weight > 0.0);
        weights
    }

    /// The members that may get some job of `user`.
    pub fn offered_to(&self, user: &str, groups: &[String]) -> BTreeSet<&MemberName> {
        let mut members = BTreeSet::new();
        for route in self.all().filter(|route| route.when.hold_for_user(user, groups)) {
            members.extend(self.tiers(route, &Job::default()).unwrap_or_default().concat());
            let Conditions { queue, tag, kind, name, label, file_system, user: _, group: _ } = &route.when;
            if [queue, tag, kind, name, label, file_system].iter().all(|condition| condition.is_none()) {
                break;
            }
        }
        members
    }

    /// The members that `route` offers `job`: first choices, then fallbacks. Or why it refuses the job.
    pub(super) fn tiers<'a>(&'a self, route: &'a Route, job: &Job) -> Result<[Vec<&'a MemberName>; 2], String> {
        if let Some(message) = &route.reject {
            return Err(message.clone());
        }
        let first: Vec<_> = match route.to.as_slice() {
            [] => self.members.iter().map(|(name, _)| name).filter(|name| self.is_implied(route, name)).collect(),
            named => named.iter().collect(),
        };
        let Some(asked) = job.asked_member().filter(|_| route.allow_tag) else {
            return Ok([first, route.fallback.iter().collect()]);
        };
        // Clients lower-case their tags.
        let offered = || first.iter().copied().chain(&route.fallback);
        match offered().find(|name| name.as_str().eq_ignore_ascii_case(asked)) {
            Some(member) => Ok([vec![member], Vec::new()]),
            None => {
                let names: Vec<_> = offered().map(MemberName::as_str).collect();
                Err(format!("a tag asks for the cluster {asked:.64}; this job may ask for {}", names.join(", ")))
            }
        }
    }

    /// Whether `member` is a first choice of a `route` that has no `to`.
    fn is_implied(&self, route: &Route, member: &MemberName) -> bool {
        let is_named = route.weights.contains_key(member) || route.queues.contains_key(member);
        !route.fallback.contains(member) && (is_named || !self.only_if_named.contains(member))
    }

    pub(super) fn weight(&self, route: &Route, member: &MemberName) -> f64 {
        let own = || self.members.iter().find(|(name, _)| name == member).map(|(_, weight)| weight);
        route.weights.get(member).or_else(own).copied().unwrap_or(1.0)
    }
}

impl Route {
    /// The queue that `job` is meant for on `member`.
    pub fn queue_on<'a>(&'a self, member: &MemberName, job: &'a Job) -> &'a str {
        self.queues.get(member).unwrap_or(&job.queue)
    }
}

impl Conditions {
    fn hold_for_user(&self, user: &str, groups: &[String]) -> bool {
        holds(&self.user, &[user]) && holds(&self.group, groups)
    }

    pub fn hold_for(&self, job: &Job) -> bool {
        self.may_hold_for(job)
            && holds(&self.queue, &[spellings(&job.queue), spellings(job.queue_below_root())].concat())
    }

    /// Whichever queue the job gets.
    pub fn may_hold_for(&self, job: &Job) -> bool {
        self.hold_for_user(&job.user, &job.groups) && self.hold_for_description(job)
    }

    /// Whoever owns the job, and whichever queue it gets.
    pub fn hold_for_description(&self, job: &Job) -> bool {
        holds(&self.tag, &job.tags)
            && holds(&self.kind, &[&job.kind])
            && holds(&self.name, &[&job.name])
            && holds(&self.label, job.labels().next().as_slice())
            && holds(&self.file_system, &job.file_systems)
    }
}

fn holds<T: AsRef<str>>(condition: &Option<Pattern>, values: &[T]) -> bool {
    condition.as_ref().is_none_or(|pattern| values.iter().any(|value| pattern.matches(value.as_ref())))
}

/// The names that one queue goes by: `root.prod.etl`, `prod.etl` and `etl`.
fn spellings(queue: &str) -> Vec<String> {
    let path = below_root(queue);
    match leaf(path) {
        "" => vec![path.to_owned()],
        leaf => vec![format!("root.{path}"), path.to_owned(), leaf.to_owned()],
    }
}
