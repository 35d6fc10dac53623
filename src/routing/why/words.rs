//! The sentences that say why an application waits.

use yarn_api::{Ask, Resource};

use super::{Cause, Obstacle, Wanted};
use crate::routing::units::{amount, counted, noun, size};
use crate::routing::{Amounts, Usage, WaitReason};

/// What an application asks for, as a sentence. `first` is the one of `asks` to describe.
pub fn needs(is_running: bool, first: &Ask, asks: &[Ask]) -> String {
    let size = size(&first.size);
    if !is_running {
        return format!("Its master needs {size}.");
    }
    let all = asks.iter().map(|ask| ask.containers).fold(0, i64::saturating_add);
    let others = Some(all - first.containers).filter(|others| *others > 0);
    let others = others.map(|others| format!(", and {others} of other kinds")).unwrap_or_default();
    format!("It runs, and asks for {} of {size}{others}.", counted(first.containers, "more container"))
}

impl Wanted<'_> {
    pub(super) fn word(&self, reason: &WaitReason) -> Obstacle {
        let (path, user, name, within) = (self.path, &self.app.user, &self.member.name, self.within());
        let usage = self.queue.usage.get(self.partition).cloned().unwrap_or_default();
        let own = usage.users.get(user.as_str()).cloned().unwrap_or_default();
        let (cause, words) = match reason {
            WaitReason::Resource(resource) => {
                (Cause::Resource, format!("{name} has {} free{within}", self.free(resource)))
            }
            WaitReason::QueueMaximum(resource) => (Cause::QueueMaximum, self.maximum(resource)),
            WaitReason::Node => (Cause::Node, format!("{name} has that much free{within}, but no one node has")),
            WaitReason::TooLarge if usage.limit.first() <= Some(&0.0) => {
                (Cause::TooLarge, format!("On {name}, {path} has no share of {}", self.partition_name()))
            }
            WaitReason::TooLarge => (
                Cause::TooLarge,
                format!("On {name}, {path} may never have more than {}{within}", self.show(&usage.limit)),
            ),
            WaitReason::Masters if usage.used_by_masters.first() <= Some(&0.0) => {
                (Cause::Masters, format!("On {name}, that is more than the limit on masters in {path}"))
            }
            WaitReason::Masters => {
                let figures = self.figures(&usage.used_by_masters, &usage.master_limit);
                (Cause::Masters, format!("On {name}, {path} is at its limit on masters{within}{figures}"))
            }
            WaitReason::UserMasters => {
                let figures = self.figures(&own.used_by_masters, &usage.user_master_limit);
                (
                    Cause::UserMasters,
                    format!("On {name}, {user} is at the limit on one user's masters in {path}{figures}"),
                )
            }
            WaitReason::UserLimit => {
                let held = self.show(&own.used);
                (Cause::UserLimit, format!("On {name}, {user} holds {held}, and is at the limit on one user in {path}"))
            }
            WaitReason::ParallelApps => return self.parallel_limit_of(path),
        };
        Obstacle { cause, words }
    }

    pub(super) fn no_nodes(&self) -> Obstacle {
        let which = match self.partition {
            "" if self.member.free_nodes.is_empty() => "that runs".to_owned(),
            "" => "without a label".to_owned(),
            label => format!("with the label {label}"),
        };
        Obstacle { cause: Cause::NoNodes, words: format!("{} has no node {which}", self.member.name) }
    }

    pub(super) fn no_node_as_large(&self, largest: &Resource) -> Obstacle {
        let (name, within) = (&self.member.name, self.within());
        let words = format!("No node of {name}{within} is large enough: the largest has {}", size(largest));
        Obstacle { cause: Cause::NodeSize, words }
    }

    pub(super) fn parallel_limit_of(&self, whose: &str) -> Obstacle {
        let words = format!("On {}, {whose} is at its limit on jobs that run at once", self.member.name);
        Obstacle { cause: Cause::ParallelApps, words }
    }

    pub(super) fn users_parallel_limit(&self) -> Obstacle {
        let words =
            format!("On {}, {} is at the limit on one user's jobs that run at once", self.member.name, self.app.user);
        Obstacle { cause: Cause::UserParallelApps, words }
    }

    /// As in `no core`, or `only 512 MiB of memory`.
    fn free(&self, resource: &str) -> String {
        let whole = self.member.queues.root().and_then(|root| root.usage.get(self.partition));
        match whole.map_or(0, |usage| self.amount_of(resource, &self.unused(usage))) {
            ..=0 => format!("no {}", noun(resource)),
            free if resource == Resource::MEMORY => format!("only {} of memory", amount(resource, free)),
            free => format!("only {}", amount(resource, free)),
        }
    }

    /// It names the queue whose maximum leaves the least.
    fn maximum(&self, resource: &str) -> String {
        let figures = |usage: &Usage| [&usage.used, &usage.limit].map(|amounts| self.amount_of(resource, amounts));
        let each = self.lineage().filter_map(|(path, queue)| Some((path, figures(queue.usage.get(self.partition)?))));
        let (path, [used, limit]) = each.min_by_key(|(_, [used, limit])| limit - used).unwrap_or((self.path, [0, 0]));
        let (name, near, within) = (&self.member.name, if used < limit { "too near" } else { "at" }, self.within());
        let [used, limit] = [used, limit].map(|number| amount(resource, number));
        format!("On {name}, {path} is {near} its maximum{within}: it uses {used} of {limit}")
    }

    fn figures(&self, used: &Amounts, limit: &Option<Amounts>) -> String {
        let both = |limit| format!(": they hold {}, and may hold {}", self.show(used), self.show(limit));
        limit.as_ref().map(both).unwrap_or_default()
    }

    fn amount_of(&self, resource: &str, amounts: &Amounts) -> i64 {
        self.resource(amounts).get(resource)
    }

    fn show(&self, amounts: &Amounts) -> String {
        size(&self.resource(amounts))
    }

    fn resource(&self, amounts: &Amounts) -> Resource {
        self.member.queues.resources.iter().zip(amounts).map(|(name, amount)| (name, *amount as i64)).collect()
    }

    fn partition_name(&self) -> String {
        if self.partition.is_empty() {
            "the default partition".to_owned()
        } else {
            format!("the partition {}", self.partition)
        }
    }

    /// Nothing for a member that has only one partition.
    fn within(&self) -> String {
        let has_labels =
            self.member.queues.sizes.iter().any(|(label, size)| !label.is_empty() && size.first() > Some(&0.0));
        if has_labels { format!(" in {}", self.partition_name()) } else { String::new() }
    }
}
