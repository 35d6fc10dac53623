//! What REST and RPC both tell of applications.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use yarn_api::queue::partition_name;
use yarn_api::{ApplicationId, AttemptId, ContainerId, lifetime};

use super::access::AppRight;
use super::app::{App, AppState, Attempt, Container, Run};
use super::scheduler::PendingReason;
use super::size::Scale;
use super::{Cluster, Refusal, Size, time};

/// An empty list or a `None` lets everything through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub states: Vec<AppState>,
    pub users: Vec<String>,
    pub queues: Vec<String>,
    pub kinds: Vec<String>,
    pub tags: Vec<String>,
    pub name: Option<String>,
    pub started: Option<RangeInclusive<i64>>,
    pub finished: Option<RangeInclusive<i64>>,
}

fn passes<T>(wanted: &[T], test: impl FnMut(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(test)
}

/// An application's use, in percent.
#[derive(Clone, Copy, Debug, Default)]
pub struct Percentages {
    pub of_queue: f32,
    pub of_cluster: f32,
}

impl Cluster {
    pub fn app(&self, id: ApplicationId) -> Result<&App, Refusal> {
        self.apps.get(&id).map(Box::as_ref).ok_or(Refusal::NoApplication(id))
    }

    /// In the order of their ids.
    pub fn apps(&self) -> impl DoubleEndedIterator<Item = &App> {
        self.apps.values().map(Box::as_ref)
    }

    /// A parent queue finds only the applications that are live below it.
    pub fn select<'a>(&'a self, filter: &'a Filter) -> impl Iterator<Item = &'a App> {
        let path = |name: &'a String| self.queues.find(name).map_or(name.as_str(), |queue| &queue.path);
        let paths: Vec<&str> = filter.queues.iter().map(path).collect();
        self.apps().filter(move |app| {
            let below =
                |path: &str| !app.has_ended() && self.queues.lineage(&app.queue).any(|queue| *queue.path == *path);
            passes(&filter.states, |state| *state == app.state)
                && passes(&filter.users, |user| **user == *app.user)
                && passes(&paths, |path| **path == *app.queue || below(path))
                && passes(&filter.kinds, |kind| kind.eq_ignore_ascii_case(&app.kind))
                && passes(&filter.tags, |tag| app.tags.contains(tag))
                && filter.name.as_ref().is_none_or(|name| *name == app.name)
                && filter.started.as_ref().is_none_or(|range| range.contains(&app.started))
                && filter.finished.as_ref().is_none_or(|range| range.contains(&app.finished))
        })
    }

    pub fn viewable(&self, id: ApplicationId, user: &str) -> Result<&App, Refusal> {
        let app = self.app(id)?;
        let denied = || Refusal::Invalid(format!("User {user} does not have privilege to see this application {id}"));
        self.has_app_right(user, AppRight::View, app).then_some(app).ok_or_else(denied)
    }

    pub fn attempt(&self, id: AttemptId, user: &str) -> Result<(&App, &Attempt), Refusal> {
        let app = self.viewable(id.application, user)?;
        Ok((app, app.attempts.iter().find(|attempt| attempt.id == id).ok_or(Refusal::NoAttempt(id))?))
    }

    /// Only containers that run are known.
    pub fn containers(&self, id: AttemptId, user: &str) -> Result<(&App, &[Container]), Refusal> {
        let (app, _) = self.attempt(id, user)?;
        Ok((app, if app.current_attempt() == id { app.containers() } else { &[] }))
    }

    pub fn container(&self, id: ContainerId, user: &str) -> Result<(&App, &Container), Refusal> {
        let (app, _) = self.attempt(id.attempt, user)?;
        Ok((app, app.container(id).ok_or(Refusal::NoContainer(id))?))
    }

    pub fn http_address(&self, container: &Container) -> String {
        self.nodes.get(&container.node).map(|node| node.http_address()).unwrap_or_default()
    }

    pub fn percentages(&self, app: &App) -> Percentages {
        let Some(queue) = self.queues.get(&app.queue) else { return Percentages::default() };
        let (used, master, total) = (app.used(), app.master_ask(), self.nodes.cluster_total());
        let limits = self.limits(queue, &master.partition);
        Percentages {
            of_queue: limits.scale.ratio(used, limits.minimum()) * 100.0,
            of_cluster: Scale { total, ..limits.scale }.ratio(used, total) * 100.0,
        }
    }

    /// An application that waits for its master says what it waits for.
    pub fn diagnostics<'a>(&self, app: &'a App) -> Cow<'a, str> {
        let (Some(run @ Run { runnable: true, .. }), Some(master), Some(queue), Some(attempt), AppState::Accepted) =
            (&app.run, &app.master, self.queues.get(&app.queue), app.attempts.last(), app.state)
        else {
            return Cow::Borrowed(&app.diagnostics);
        };
        if attempt.master.is_some() {
            let when = time::diagnostic_time(attempt.started);
            return format!("[{when}] AM container is launched, waiting for AM container to Register with RM").into();
        }
        let (limits, share) = (self.limits(queue, &master.partition), queue.share(&master.partition));
        let show = |size: Size| self.settings.types.show(size);
        let percent = |fraction: f32| format!("{:?} %", fraction * 100.0);
        let partition = partition_name(&master.partition);
        let (state, separator, details) = if run.activated {
            let details = vec![
                ("Partition Resource", show(limits.scale.total)),
                ("Queue's Absolute capacity", percent(share.absolute)),
                ("Queue's Absolute used capacity", percent(limits.absolute_used_capacity())),
                ("Queue's Absolute max capacity", percent(share.absolute_max)),
                ("Queue's capacity (absolute resource)", show(share.min)),
                ("Queue's used capacity (absolute resource)", show(limits.used())),
                ("Queue's max capacity (absolute resource)", show(share.max)),
            ];
            ("Activated, waiting for resources to be assigned for AM. ".to_owned(), " ; ", details)
        } else {
            let cause = match self.hold(queue, &app.user, master) {
                Some(PendingReason::EmptyCluster) => "Skipping AM assignment as cluster resource is empty. ",
                Some(PendingReason::QueueMasters) => "Queue's AM resource limit exceeded. ",
                Some(PendingReason::UserMasters) => "User's AM resource limit exceeded. ",
                None => "",
            };
            let details = vec![
                ("AM Resource Request", show(master.size)),
                ("Queue Resource Limit for AM", show(limits.for_masters())),
                ("User AM Resource Limit of the queue", show(limits.for_masters_of_a_user())),
                ("Queue AM Resource Usage", show(queue.backlog.masters.used(&master.partition))),
            ];
            (format!("added to the scheduler and is not yet activated. {cause}"), "; ", details)
        };
        let details: String = details.iter().map(|(name, value)| format!("{name} = {value}{separator}")).collect();
        let when = time::diagnostic_time(attempt.started);
        format!("[{when}] Application is {state} Details : AM Partition = {partition}{separator}{details}").into()
    }
}

impl App {
    /// When its lifetime ends, and how many seconds remain.
    pub fn timeout(&self, now: i64) -> (String, i64) {
        match self.expires {
            None => ("UNLIMITED".to_owned(), -1),
            Some(expires) if self.has_ended() => (lifetime::write(expires), 0),
            Some(expires) => (lifetime::write(expires), (expires - now).max(0) / 1000),
        }
    }

    /// Where its page is on the manager at `web`.
    pub fn tracking_url(&self, web: &str) -> String {
        match self.state {
            AppState::Killed | AppState::Failed => format!("http://{web}/cluster/app/{}", self.id),
            _ => format!("http://{web}/proxy/{}/", self.id),
        }
    }

    pub fn log_url(&self, node_http_address: &str, container: ContainerId) -> String {
        format!("http://{node_http_address}/node/containerlogs/{container}/{}", self.user)
    }
}
