//! `[[routes]]` and `[routing]` as they are written, and the checks that turn them into [`Routes`].

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use nix::unistd::Group;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::Groups;
use super::values::OneOrMany;
use crate::model::MemberName;
use crate::routing::{Conditions, HashKey, Pattern, Policy, Route, Routes};

/// Where in the file, and what is wrong there.
pub type Mistake = (Range<usize>, String);

/// For jobs that no route matches, and the defaults of every route.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RoutingSection {
    policy: Policy,
    hash_by: HashKey,
    /// Whether a job may ask for a member with the tag `heddle.cluster:NAME`.
    allow_tag: bool,
    /// Whether a job waits at the gateway while no member has room for it. Its secrets are then stored, encrypted.
    hold: bool,
    /// Whether a job gets containers from other members too, while its home has no room for them.
    span: bool,
    /// How often a member's load is read while jobs are being submitted.
    #[serde(deserialize_with = "super::values::wait")]
    pub survey_interval: Duration,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteSection {
    #[schemars(with = "Option<String>")]
    name: Option<Spanned<String>>,
    #[serde(default)]
    when: When,
    /// Refuses the job, with this message.
    #[schemars(with = "Option<String>")]
    reject: Option<Spanned<String>>,
    /// The members to choose from. The default is all.
    #[schemars(with = "Option<Vec<String>>")]
    to: Option<Spanned<Vec<Spanned<String>>>>,
    /// The members to try if none of those can run the job.
    #[schemars(with = "Vec<String>")]
    #[serde(default)]
    fallback: Vec<Spanned<String>>,
    policy: Option<Policy>,
    #[schemars(with = "Option<HashKey>")]
    hash_by: Option<Spanned<HashKey>>,
    /// By member, in place of its own weight.
    #[schemars(with = "BTreeMap<String, Weight>")]
    #[serde(default)]
    weights: BTreeMap<Spanned<String>, Weight>,
    /// By member, the queue that the job gets there.
    #[schemars(with = "BTreeMap<String, String>")]
    #[serde(default)]
    queues: BTreeMap<Spanned<String>, String>,
    allow_tag: Option<bool>,
    hold: Option<bool>,
    span: Option<bool>,
    /// The members that may lend containers, each with its share. The default is the route's members and weights.
    #[schemars(with = "Option<BTreeMap<String, Weight>>")]
    span_weights: Option<Spanned<BTreeMap<Spanned<String>, Weight>>>,
}

/// A job must match each key, by any of its globs.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct When {
    #[schemars(with = "Option<OneOrMany>")]
    queue: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    user: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    group: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    tag: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    r#type: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    name: Option<Spanned<OneOrMany>>,
    #[schemars(with = "Option<OneOrMany>")]
    label: Option<Spanned<OneOrMany>>,
    /// Of a file that the job is launched with, such as `hdfs://east`.
    #[schemars(with = "Option<OneOrMany>")]
    file_system: Option<Spanned<OneOrMany>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64", extend("minimum" = 0, "maximum" = Weight::MOST))]
pub struct Weight(pub f64);

pub fn check(
    routing: &RoutingSection,
    sections: &[Spanned<RouteSection>],
    members: Vec<(MemberName, f64)>,
    groups: &Groups,
) -> Result<Routes, Mistake> {
    let RoutingSection { policy, hash_by, allow_tag, hold, span, .. } = *routing;
    let otherwise = Route { policy, hash_by, allow_tag, hold, span, ..Route::default() };
    let mut routes = Routes { otherwise, members, ..Routes::default() };
    let mut catch_all = None;
    for (number, section) in (1..).zip(sections) {
        let (span, section) = (section.span(), section.get_ref());
        let name = section.name.as_ref().map_or_else(|| format!("#{number}"), |name| name.get_ref().clone());
        let at = section.name.as_ref().map_or(span, Spanned::span);
        if name.trim().is_empty() {
            return Err((at, "a route's name is empty; give it one, or leave `name` out".to_owned()));
        }
        if routes.rules.iter().any(|rule| rule.name.as_ref() == Some(&name)) {
            return Err((at, format!("two routes are named {name:?}; rename one")));
        }
        let rule =
            section.check(&name, &routes, groups).map_err(|(at, what)| (at, format!("route {name:?} {what}")))?;
        if let Some(earlier) = &catch_all {
            let why = format!("route {earlier:?} before it has no `when`, and takes every job");
            return Err((at, format!("route {name:?} can never match: {why}. Put that one last")));
        }
        catch_all = section.when.is_empty().then_some(name);
        routes.rules.push(rule);
    }
    Ok(routes)
}

impl RouteSection {
    fn check(&self, name: &str, routes: &Routes, groups: &Groups) -> Result<Route, Mistake> {
        let member = |text: &Spanned<String>| {
            let known = || routes.members.iter().map(|(name, _)| name);
            known().find(|name| name.as_str() == text.get_ref()).cloned().ok_or_else(|| {
                let names = known().map(MemberName::as_str).collect::<Vec<_>>().join(", ");
                (text.span(), format!("names the cluster {:?}; the clusters are {names}", text.get_ref()))
            })
        };
        let to = self.to.as_ref().map_or(&[][..], |to| to.get_ref());
        let mut listed = BTreeSet::new();
        for text in to.iter().chain(&self.fallback) {
            if !listed.insert(member(text)?) {
                return Err((text.span(), format!("lists the cluster {:?} twice", text.get_ref())));
            }
        }
        let offered = |text: &Spanned<String>| match member(text)? {
            name if to.is_empty() || listed.contains(&name) => Ok(name),
            name => Err((text.span(), format!("sends nothing to {name}; add it to `to` or `fallback`"))),
        };
        let policy = self.policy.unwrap_or(routes.otherwise.policy);
        self.check_keys_agree(policy)?;
        let span = self.span.unwrap_or(routes.otherwise.span);
        if let Some(weights) = self.span_weights.as_ref().filter(|_| !span) {
            return Err((weights.span(), "has `span_weights`, which needs span = true".to_owned()));
        }
        let span_weights = self.span_weights.as_ref().map(|weights| {
            weights.get_ref().iter().map(|(key, it)| Ok((member(key)?, it.0))).collect::<Result<_, Mistake>>()
        });
        let when = self.when.check(groups)?;
        Ok(Route {
            name: Some(name.to_owned()),
            when,
            reject: self.reject.as_ref().map(|message| message.get_ref().clone()),
            to: to.iter().map(member).collect::<Result<_, _>>()?,
            fallback: self.fallback.iter().map(member).collect::<Result<_, _>>()?,
            policy,
            hash_by: self.hash_by.as_ref().map_or(routes.otherwise.hash_by, |key| *key.get_ref()),
            weights: self.weights.iter().map(|(key, it)| Ok((offered(key)?, it.0))).collect::<Result<_, _>>()?,
            queues: self.queues.iter().map(|(key, it)| Ok((offered(key)?, it.clone()))).collect::<Result<_, _>>()?,
            allow_tag: self.allow_tag.unwrap_or(routes.otherwise.allow_tag),
            hold: self.hold.unwrap_or(routes.otherwise.hold),
            span,
            span_weights: span_weights.transpose()?,
        })
    }

    fn check_keys_agree(&self, policy: Policy) -> Result<(), Mistake> {
        let places = self.to.is_some() || !self.fallback.is_empty() || !self.queues.is_empty() || self.policy.is_some();
        let (at, what) = match (&self.reject, &self.to, &self.hash_by) {
            (Some(reject), ..) if places => (reject.span(), "both rejects jobs and places them; keep one of the two"),
            (Some(reject), ..) if reject.get_ref().trim().is_empty() => {
                (reject.span(), "rejects jobs with no message; say what their owners should do")
            }
            (_, Some(to), _) if to.get_ref().is_empty() => {
                (to.span(), "has an empty `to`; leave it out for every cluster, or use `reject`")
            }
            (.., Some(key)) if policy != Policy::Hash => (key.span(), "has `hash_by`, which needs policy = \"hash\""),
            _ => return Ok(()),
        };
        Err((at, what.to_owned()))
    }
}

impl When {
    pub fn check(&self, groups: &Groups) -> Result<Conditions, Mistake> {
        let conditions = self.compile()?;
        self.check_groups_exist(groups).map(|()| conditions)
    }

    fn is_empty(&self) -> bool {
        let Self { queue, user, group, tag, r#type, name, label, file_system } = self;
        [queue, user, group, tag, r#type, name, label, file_system].iter().all(|globs| globs.is_none())
    }

    /// A group that is known nowhere has no users, so its route would let every job pass in silence.
    fn check_groups_exist(&self, configured: &Groups) -> Result<(), Mistake> {
        let Some(globs) = &self.group else { return Ok(()) };
        let Some(unknown) = globs.get_ref().as_slice().iter().find(|glob| !matches_a_group(glob, configured)) else {
            return Ok(());
        };
        let problem = format!("names the group {unknown:?}, which is unknown to both [groups] and this system");
        Err((globs.span(), format!("{problem}; correct it, or list such a group under [groups]")))
    }

    fn compile(&self) -> Result<Conditions, Mistake> {
        let pattern = |globs: &Option<Spanned<OneOrMany>>, build: fn(&[String]) -> Result<Pattern, globset::Error>| {
            let Some(globs) = globs else { return Ok(None) };
            match globs.get_ref().as_slice() {
                [] => Err((globs.span(), "has an empty list, which no job can match".to_owned())),
                texts => build(texts).map(Some).map_err(|error| (globs.span(), format!("has a bad pattern: {error}"))),
            }
        };
        let has_path = |glob: &&String| glob.split_once("://").is_none_or(|(_, rest)| rest.contains('/'));
        if let Some(globs) = &self.file_system
            && let Some(glob) = globs.get_ref().as_slice().iter().filter(|glob| *glob != "*").find(has_path)
        {
            return Err((
                globs.span(),
                format!(r#"has the file system {glob:?}: write one with no path, such as "hdfs://east""#),
            ));
        }
        Ok(Conditions {
            queue: pattern(&self.queue, Pattern::new)?,
            user: pattern(&self.user, Pattern::new)?,
            group: pattern(&self.group, Pattern::new)?,
            tag: pattern(&self.tag, Pattern::any_case)?,
            kind: pattern(&self.r#type, Pattern::any_case)?,
            name: pattern(&self.name, Pattern::new)?,
            label: pattern(&self.label, Pattern::new)?,
            file_system: pattern(&self.file_system, Pattern::any_case)?,
        })
    }
}

/// A directory server's groups can be looked up by name, but not listed.
fn matches_a_group(glob: &String, configured: &Groups) -> bool {
    let Ok(pattern) = Pattern::new(std::slice::from_ref(glob)) else { return false };
    let is_in_file =
        |file: String| file.lines().filter_map(|line| line.split(':').next()).any(|it| pattern.matches(it));
    configured.keys().any(|group| pattern.matches(group))
        || std::fs::read_to_string("/etc/group").is_ok_and(is_in_file)
        // A server that does not answer may know it. Until it does, submits fail rather than take another route.
        || !matches!(Group::from_name(glob), Ok(None))
}

impl Default for RoutingSection {
    fn default() -> Self {
        let (policy, hash_by, allow_tag, hold, span) = Default::default();
        Self { policy, hash_by, allow_tag, hold, span, survey_interval: Duration::from_secs(5) }
    }
}

impl Weight {
    const MOST: f64 = 1e6;
}

impl Default for Weight {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<f64> for Weight {
    type Error = &'static str;

    fn try_from(weight: f64) -> Result<Self, Self::Error> {
        (0.0..=Self::MOST).contains(&weight).then_some(Self(weight)).ok_or("a weight is a number from 0 to 1000000")
    }
}
