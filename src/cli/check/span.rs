//! What the members of a spanning route should have in common, beyond what lets containers run.

use std::collections::BTreeSet;

use super::{Finding, Level};
use crate::routing::{Route, Routes};
use crate::site::Site;

/// Each node writes logs where its own settings say, and `yarn logs` stops at the first folder that has the job.
pub fn findings(routes: &Routes, sites: &[Site]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for route in routes.all().filter(|route| route.span && route.reject.is_none()) {
        let used = sites.iter().filter(|site| site.unread.is_none() && may_use(route, site));
        let folders: Vec<_> = used.map(|site| (&site.name, site.log_folder())).collect();
        if BTreeSet::from_iter(folders.iter().map(|(_, folder)| folder)).len() > 1 {
            let each =
                folders.iter().map(|(name, folder)| format!("{name} has {}", folder.as_deref().unwrap_or("none")));
            let text = format!(
                "the members of {} keep logs apart: {}. Once a job that spans them has ended, `yarn logs` shows the \
                 containers of only one. Give their nodes the same yarn.nodemanager.remote-app-log-dir, suffix and format.",
                route.name.as_ref().map_or("the default route".to_owned(), |name| format!("the route {name:?}")),
                Vec::from_iter(each).join("; ")
            );
            findings.push((Level::Warning, text));
        }
    }
    findings
}

fn may_use(route: &Route, Site { name, .. }: &Site) -> bool {
    let lends = route.span_weights.iter().any(|weights| weights.get(name).is_some_and(|weight| *weight > 0.0));
    lends || route.to.is_empty() || route.to.contains(name) || route.fallback.contains(name)
}
