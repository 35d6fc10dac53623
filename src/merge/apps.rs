//! Makes one list of the members' applications. What several members have under one id becomes one record.

use std::cmp::Reverse;
use std::collections::HashMap;

use bytes::Bytes;
use heddle_runtime::admission::memory::MemoryPermit;
use indexmap::IndexMap;
use yarn_api::queue::QueueFilter;
use yarn_api::{App, AppQuery, ApplicationId, Record, Records, Role};

use super::list::{MergedList, Position};
use crate::model::{LastKnown, MemberName};

/// In one protocol: the first report with the usage of all, and with another name if one is given.
pub type AddUsage = fn(&[&Record<App>], Option<&str>) -> Option<Bytes>;

/// One member's list.
#[derive(Default)]
pub struct AppList {
    pub records: Records<App>,
    /// The query's queues, if the member has not applied them itself.
    pub queues: Option<QueueFilter>,
    pub last_known: Option<LastKnown>,
    /// For records that were selected for one caller.
    pub _permit: Option<MemoryPermit>,
}

#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Whether to list unmanaged parts whose application was not seen.
    pub partial_reports: bool,
    /// Whether the gateway starts parts itself. Those are never listed without their application.
    pub spans_jobs: bool,
    /// The member that is on record as an application's home, by its place among the answers.
    pub homes: HashMap<ApplicationId, usize>,
}

pub struct MergedApps {
    /// In member order, or else the newest first if the query has a limit.
    pub list: MergedList<App>,
    /// Ids for which a recorded home would decide. Look them up, and merge again if any has one.
    pub undecided: Vec<ApplicationId>,
    /// Ids that have a managed master on two members: the job runs twice.
    pub doubled: Vec<ApplicationId>,
    /// The id and the member of each unmanaged part whose usage was added to another record.
    pub parts: Vec<(ApplicationId, usize)>,
}

impl AppList {
    pub fn of(records: Records<App>) -> Self {
        Self::filtered(records, None)
    }

    pub fn filtered(records: Records<App>, queues: Option<QueueFilter>) -> Self {
        Self { records, queues, last_known: None, _permit: None }
    }

    /// The applications that `query` selects, each with its place in the list.
    pub fn matching<'a>(&'a self, query: &'a AppQuery) -> impl Iterator<Item = (usize, &'a App)> {
        let apps = self.records.iter().map(|record| &record.facts).enumerate();
        apps.filter(|(_, app)| query.matches(app, self.queues.as_ref()))
    }
}

pub fn merge(lists: &[(MemberName, AppList)], query: &AppQuery, rules: &Rules, add_usage: AddUsage) -> MergedApps {
    let record = |(member, index): Position| &lists[member].1.records[index];
    let role = |at: Position| record(at).facts.role();
    let (by_id, without_id) = group_by_id(lists, query);
    let (mut listed, mut changed) = (Vec::with_capacity(by_id.len()), HashMap::new());
    let (mut undecided, mut doubled, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for (id, (mut main, mut others)) in by_id {
        let home = rules.homes.get(&id).copied();
        let rank = |at: Position| (role(at) != Role::Managed, home != Some(at.0), role(at));
        for other in &mut others {
            if rank(*other) < rank(main) {
                std::mem::swap(other, &mut main);
            }
        }
        if rules.spans_jobs && role(main) == Role::UnmanagedPart && is_named_after(&record(main).facts, id) {
            continue;
        }
        let is_whole = role(main) == Role::Managed || (role(main) == Role::Unmanaged && others.is_empty());
        let runs_twice = others.extract_if(.., |other| role(*other) == Role::Managed).count() > 0;
        doubled.extend(runs_twice.then_some(id));
        undecided.extend((runs_twice || !is_whole).then_some(id));
        let is_whole = is_whole || home == Some(main.0);
        if !is_whole && !rules.partial_reports {
            continue;
        }
        listed.push(main);
        if !others.is_empty() {
            parts.extend(others.iter().map(|(member, _)| (id, *member)));
            let reports: Vec<_> = [main].into_iter().chain(others).map(record).collect();
            let name = (!is_whole).then(|| format!("Partial Report {id}"));
            changed.insert(main, with_parts(&reports, name, add_usage));
        }
    }
    if query.limit.is_some() {
        listed.sort_unstable_by_key(|at| Reverse((record(*at).facts.started, record(*at).facts.id)));
    }
    listed.extend(without_id);
    listed.truncate(query.limit.unwrap_or(usize::MAX));
    let lists = lists.iter().map(|(member, list)| (member.clone(), list.records.clone())).collect();
    MergedApps { list: MergedList { lists, listed, changed }, undecided, doubled, parts }
}

/// Hadoop's federation names a part after the home cluster, and the gateway after the job.
fn is_named_after(part: &App, id: ApplicationId) -> bool {
    part.name.split_once('-').is_some_and(|(_, suffix)| suffix.parse().is_ok_and(|named: ApplicationId| named == id))
}

/// Adds the usage of `parts` to the listed applications with their ids.
pub fn add_parts(list: &mut MergedList<App>, parts: &[Record<App>], add_usage: AddUsage) {
    let by_id = super::group(parts.iter(), |part| part.facts.id);
    for at @ &(member, index) in list.listed.iter().filter(|_| !by_id.is_empty()) {
        let own = &list.lists[member].1[index];
        let Some(parts) = by_id.get(&own.facts.id) else { continue };
        let reports: Vec<_> = [list.changed.get(at).unwrap_or(own)].into_iter().chain(parts.iter().copied()).collect();
        list.changed.insert(*at, with_parts(&reports, None, add_usage));
    }
}

/// The first of `reports`, with the usage of all that have its owner. If that cannot be read, it stays as it is.
pub fn with_parts(reports: &[&Record<App>], name: Option<String>, add_usage: AddUsage) -> Record<App> {
    // An RM lets anyone submit under any id.
    let owned = Vec::from_iter(reports.iter().copied().filter(|report| report.facts.user == reports[0].facts.user));
    let Some(raw) = add_usage(&owned, name.as_deref()) else { return reports[0].clone() };
    let main = reports[0].facts.clone();
    Record::new(App { name: name.map_or(main.name, Into::into), ..main }, raw)
}

/// The first record of each id, and any others. Nearly all have no others, and so allocate nothing.
type ById = IndexMap<ApplicationId, (Position, Vec<Position>), foldhash::fast::RandomState>;

fn group_by_id(lists: &[(MemberName, AppList)], query: &AppQuery) -> (ById, Vec<Position>) {
    let count = lists.iter().map(|(_, list)| list.records.len()).sum();
    let (mut by_id, mut without_id) = (ById::with_capacity_and_hasher(count, <_>::default()), Vec::new());
    for (member, (_, list)) in lists.iter().enumerate() {
        for (index, app) in list.matching(query) {
            let at = (member, index);
            match app.id {
                Some(id) => _ = by_id.entry(id).and_modify(|(_, others)| others.push(at)).or_insert((at, Vec::new())),
                None => without_id.push(at),
            }
        }
    }
    (by_id, without_id)
}

/// All of `lists`, from the members `m0`, `m1` and so on.
#[cfg(test)]
pub fn merged(
    lists: impl IntoIterator<Item = Records<App>>,
    partial_reports: bool,
    add_usage: AddUsage,
) -> MergedList<App> {
    let list = |(member, records)| (format!("m{member}").parse().unwrap(), AppList::of(records));
    let lists: Vec<_> = lists.into_iter().enumerate().map(list).collect();
    merge(&lists, &AppQuery::default(), &Rules { partial_reports, ..Rules::default() }, add_usage).list
}
