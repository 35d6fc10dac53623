//! The REST API: a table of routes, each a plain function of the cluster.

mod app_changes;
mod app_info;
mod apps;
pub mod call;
mod labels;
mod nodes;
mod overview;
mod queue_info;
mod reservations;
mod scheduler;
mod scheduler_conf;

use self::Handler::{Change, Issue, Read};
use self::call::{Call, Outcome};
use super::cluster::Cluster;

#[derive(Clone, Copy)]
pub enum Handler {
    Read(fn(&Cluster, &Call) -> Outcome),
    Change(fn(&mut Cluster, &Call) -> Outcome),
    /// Hands out an id. That is safe to repeat, so faults treat it as a read.
    Issue(fn(&mut Cluster, &Call) -> Outcome),
}

/// A method, a path in which `*` stands for one segment, and what to do.
pub type Route<H> = (&'static str, &'static str, H);

/// The paths are below `/ws/v1/cluster`.
pub const ROUTES: &[Route<Handler>] = &[
    ("GET", "", Read(overview::info)),
    ("GET", "info", Read(overview::info)),
    ("GET", "userinfo", Read(overview::user)),
    ("GET", "metrics", Read(overview::metrics)),
    ("POST", "delegation-token", Read(overview::token)),
    ("DELETE", "delegation-token", Read(overview::token)),
    ("POST", "delegation-token/expiration", Read(overview::token)),
    ("GET", "scheduler", Read(scheduler::tree)),
    ("GET", "scheduler-overview", Read(scheduler::overview)),
    ("GET", "scheduler/activities", Read(scheduler::activities)),
    ("GET", "scheduler/bulk-activities", Read(scheduler::bulk_activities)),
    ("GET", "scheduler/app-activities/*", Read(scheduler::app_activities)),
    ("POST", "scheduler/logs", Read(scheduler::logs)),
    ("GET", "queues/*/access", Read(scheduler::access)),
    ("GET", "scheduler-conf", Read(scheduler_conf::show)),
    ("PUT", "scheduler-conf", Change(scheduler_conf::change)),
    ("GET", "scheduler-conf/version", Read(scheduler_conf::version)),
    ("GET", "scheduler-conf/format", Change(scheduler_conf::format)),
    ("POST", "scheduler-conf/validate", Read(scheduler_conf::validate)),
    ("GET", "nodes", Read(nodes::all)),
    ("GET", "nodes/*", Read(nodes::one)),
    ("POST", "nodes/*/resource", Change(nodes::resize)),
    ("GET", "nodes/*/get-labels", Read(labels::of_node)),
    ("POST", "nodes/*/replace-labels", Change(labels::replace_on_node)),
    ("GET", "get-node-labels", Read(labels::all)),
    ("GET", "get-rm-node-labels", Read(labels::partitions)),
    ("GET", "get-node-to-labels", Read(labels::by_node)),
    ("GET", "label-mappings", Read(labels::mappings)),
    ("POST", "add-node-labels", Change(labels::add)),
    ("POST", "remove-node-labels", Change(labels::remove)),
    ("POST", "replace-node-to-labels", Change(labels::replace)),
    ("GET", "appstatistics", Read(apps::statistics)),
    ("GET", "apps", Read(apps::all)),
    ("POST", "apps", Change(app_changes::submit)),
    ("POST", "apps/new-application", Issue(app_changes::new)),
    ("GET", "apps/*", Read(apps::one)),
    ("GET", "apps/*/state", Read(app_changes::state)),
    ("PUT", "apps/*/state", Change(app_changes::kill)),
    ("GET", "apps/*/queue", Read(app_changes::queue)),
    ("PUT", "apps/*/queue", Change(app_changes::move_to)),
    ("GET", "apps/*/priority", Read(app_changes::priority)),
    ("PUT", "apps/*/priority", Change(app_changes::set_priority)),
    ("GET", "apps/*/timeouts", Read(app_changes::timeouts)),
    ("GET", "apps/*/timeouts/*", Read(app_changes::timeout)),
    ("PUT", "apps/*/timeout", Change(app_changes::set_timeout)),
    ("GET", "apps/*/appattempts", Read(apps::attempts)),
    ("GET", "apps/*/appattempts/*", Read(apps::attempt)),
    ("GET", "apps/*/appattempts/*/containers", Read(apps::containers)),
    ("GET", "apps/*/appattempts/*/containers/*", Read(apps::container)),
    ("POST", "containers/*/signal/*", Change(app_changes::signal)),
    ("GET", "reservation/list", Read(reservations::list)),
    ("POST", "reservation/new-reservation", Issue(reservations::new)),
    ("POST", "reservation/submit", Change(reservations::submit)),
    ("POST", "reservation/update", Change(reservations::update)),
    ("POST", "reservation/delete", Change(reservations::delete)),
];

/// The routes that have this path, whatever their method, each with its arguments.
pub fn matching<'a, H: Copy>(
    routes: &'static [Route<H>],
    path: &'a [&'a str],
) -> impl Iterator<Item = (&'static str, H, Vec<&'a str>)> {
    routes.iter().filter_map(move |&(method, pattern, handler)| {
        let pairs = || pattern.split_terminator('/').zip(path.iter().copied());
        let fits = pattern.split_terminator('/').count() == path.len()
            && pairs().all(|(wanted, segment)| wanted == segment || wanted == "*" && !segment.is_empty());
        fits.then(|| {
            (method, handler, pairs().filter(|(wanted, _)| *wanted == "*").map(|(_, segment)| segment).collect())
        })
    })
}
