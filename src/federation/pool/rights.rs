//! Who may view or change a held job: its owner, those whom its own ACL names, and those who could do so on each member
//! that may get it.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::join_all;
use hadoop_common::Exception;
use tokio::time::timeout;
use yarn_api::Acl;
use yarn_api::queue::is_short_for;

use super::Pool;
use crate::federation::RequestContext;
use crate::member::Member;
use crate::model::{Health, MemberName, ViewRules};
use crate::pool::HeldJob;

pub struct Rights<'c> {
    user: &'c str,
    groups: Vec<String>,
    members: BTreeMap<MemberName, OnMember>,
}

struct OnMember {
    is_admin: bool,
    /// Those that the caller administers.
    queues: Vec<String>,
    filters_lists: bool,
    /// One that is down cannot tell the rest, and must not keep the others' administrators out.
    is_up: bool,
}

impl Pool {
    /// The caller's rights to `jobs`.
    pub(super) async fn rights<'c>(&self, context: &'c RequestContext, jobs: &[&HeldJob]) -> Rights<'c> {
        let user = context.caller().user();
        let names =
            BTreeSet::from_iter(jobs.iter().filter(|held| held.job.user != user).flat_map(|held| &held.clusters));
        let mut rights = Rights { user, groups: Vec::new(), members: BTreeMap::new() };
        if !names.is_empty() {
            rights.groups = self.groups.of::<Exception>(user, &context.config().groups).await.unwrap_or_default();
            let members = names.into_iter().filter_map(|name| context.all.get(name.as_str()));
            let asking = Vec::from_iter(members.map(|member| on_member(context, member, &rights.groups)));
            rights.members = join_all(asking).await.into_iter().collect();
        }
        rights
    }
}

async fn on_member(context: &RequestContext, member: &Member, groups: &[String]) -> (MemberName, OnMember) {
    let (site, caller) = (member.site(), context.caller());
    let is_admin = Acl::of_admins(&site.conf).allows(caller.user(), groups);
    let queues = match is_admin {
        true => Vec::new(),
        false => timeout(member.short_wait(), member.administered_queues(caller)).await.unwrap_or_default(),
    };
    let filters_lists = ViewRules::of(&site.conf, site.version).ok().is_none_or(|rules| rules.filters_by_user);
    (site.name, OnMember { is_admin, queues, filters_lists, is_up: member.status().health == Health::Up })
}

impl Rights<'_> {
    pub fn may_view(&self, held: &HeldJob) -> bool {
        self.allow(held, &held.terms.view_acl)
    }

    pub fn may_modify(&self, held: &HeldJob) -> bool {
        self.allow(held, &held.terms.modify_acl)
    }

    /// Whether a list leaves the job out, if the caller may not view it.
    pub fn filter_lists(&self, held: &HeldJob) -> bool {
        held.clusters.iter().any(|name| self.members.get(name).is_none_or(|member| member.filters_lists))
    }

    fn allow(&self, held: &HeldJob, acl: &str) -> bool {
        let mut members = held
            .clusters
            .iter()
            .filter_map(|name| self.members.get(name))
            .filter(|it| it.is_up || it.is_admin)
            .peekable();
        let is_its_queue = |name: &String| *name == held.queue || is_short_for(name, &held.queue);
        held.job.user == self.user
            || Acl::parse(acl).allows(self.user, &self.groups)
            || members.peek().is_some() && members.all(|it| it.is_admin || it.queues.iter().any(is_its_queue))
    }
}
