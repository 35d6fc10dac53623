//! Joins the parts of applications by id, whatever protocol they came over.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::IndexMap;
use yarn_api::ApplicationId;

/// What one member lists under an id. `at` is the caller's own way to find it again.
#[derive(Clone, Copy, Debug)]
pub struct Part<At> {
    pub id: ApplicationId,
    /// The member's place among the answers.
    pub member: usize,
    pub role: Role,
    /// In milliseconds since the epoch.
    pub started: i64,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Managed,
    /// An unmanaged master that a user started, under a name of their own.
    Unmanaged,
    /// What Hadoop's federation starts on a second cluster, to borrow containers for a job that lives elsewhere.
    UnmanagedPart,
}

impl Role {
    pub fn of(unmanaged: bool, name: &str) -> Self {
        match unmanaged {
            false => Self::Managed,
            // Without the dash, it is the default name of a job of Hadoop's own launcher.
            true if name.starts_with("UnmanagedAM-") => Self::UnmanagedPart,
            true => Self::Unmanaged,
        }
    }
}

/// One application of the merged list.
#[derive(Debug)]
pub struct Joined<At> {
    pub main: At,
    /// Unmanaged parts, whose usage is added to the main one.
    pub extra: Vec<At>,
    /// The name to give it, if it is only a sum of unmanaged parts.
    pub rename: Option<String>,
    /// Its start, and then its id.
    order: (i64, ApplicationId),
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Whether to list parts whose application was not seen.
    pub partial_reports: bool,
    /// The member that is on record as an application's home.
    pub homes: HashMap<ApplicationId, usize>,
}

#[derive(Debug)]
pub struct Join<At> {
    /// In the order of each id's first part.
    pub applications: Vec<Joined<At>>,
    /// Ids for which a recorded home would decide. Look them up, and join again if any has one.
    pub doubtful: Vec<ApplicationId>,
    /// Ids that have a managed part on two members: the job runs twice.
    pub doubled: Vec<ApplicationId>,
    /// The id and the member of each unmanaged part that was added to another.
    pub added: Vec<(ApplicationId, usize)>,
}

impl<At> Join<At> {
    /// With a limit, keeps only so many applications, the newest first.
    pub fn newest(mut self, limit: Option<usize>) -> Self {
        if let Some(limit) = limit {
            self.applications.sort_unstable_by_key(|application| Reverse(application.order));
            self.applications.truncate(limit);
        }
        self
    }
}

pub fn join<At: Copy>(parts: impl IntoIterator<Item = Part<At>>, rules: &Rules) -> Join<At> {
    let parts = parts.into_iter();
    let mut by_id: IndexMap<ApplicationId, (Part<At>, Vec<Part<At>>), _> =
        IndexMap::with_capacity_and_hasher(parts.size_hint().0, foldhash::fast::RandomState::default());
    for part in parts {
        by_id.entry(part.id).and_modify(|(_, others)| others.push(part)).or_insert((part, Vec::new()));
    }
    let applications = Vec::with_capacity(by_id.len());
    let mut join = Join { applications, doubtful: Vec::new(), doubled: Vec::new(), added: Vec::new() };
    for (id, (mut main, mut others)) in by_id {
        let home = rules.homes.get(&id).copied();
        let rank = |part: &Part<At>| (part.role != Role::Managed, home != Some(part.member), part.role);
        for other in &mut others {
            if rank(other) < rank(&main) {
                std::mem::swap(other, &mut main);
            }
        }
        let doubled = others.iter().any(|part| part.role == Role::Managed);
        let whole = main.role == Role::Managed || (main.role == Role::Unmanaged && others.is_empty());
        join.doubled.extend(doubled.then_some(id));
        join.doubtful.extend((doubled || !whole).then_some(id));
        let whole = whole || home == Some(main.member);
        if whole || rules.partial_reports {
            let extra = others.iter().filter(|part| part.role != Role::Managed);
            join.added.extend(extra.clone().map(|part| (id, part.member)));
            join.applications.push(Joined {
                main: main.at,
                order: (main.started, id),
                rename: (!whole && !others.is_empty()).then(|| format!("Partial Report {id}")),
                extra: extra.map(|part| part.at).collect(),
            });
        }
    }
    join
}
