//! How much of a member a job could use now, and whether its master would start.

use std::collections::BTreeMap;

use yarn_api::Resource;

use super::units::too_little;
use super::{Candidate, Job, Queue, Queues};

/// One amount for each of [`Queues::resources`].
pub type Amounts = Vec<f64>;

/// One queue in one partition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// The most that the queue could ever get.
    pub limit: Amounts,
    /// What it could still get under its own and its parents' maximum, less what it already waits for.
    pub free: Amounts,
    pub used: Amounts,
    /// What its jobs have asked for and not got.
    pub pending: Amounts,
    /// Under the Fair Scheduler, its steady share.
    pub guarantee: Amounts,
    pub used_by_masters: Amounts,
    pub master_limit: Option<Amounts>,
    pub user_master_limit: Option<Amounts>,
    /// A user who has more than this gets no further container.
    pub user_limit: Option<Amounts>,
    pub users: BTreeMap<String, UserUsage>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UserUsage {
    pub used: Amounts,
    pub used_by_masters: Amounts,
}

/// The running nodes by partition. It is empty if they were not read.
pub type FreeNodes = BTreeMap<String, Vec<NodeGroup>>;

/// Nodes that are alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeGroup {
    pub size: Resource,
    pub free: Resource,
    pub nodes: u32,
}

/// The jobs that a member was given since its queues were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Picks {
    pub all: u32,
    pub in_queue: u32,
    /// In that queue.
    pub of_user: u32,
    /// The memory and the cores of all their masters.
    pub masters: [i64; 2],
}

/// The scarcest resource that the job needs counts, as the same share of its partition's memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Room {
    /// The path of the queue that it is of, and the master's partition.
    pub queue: String,
    pub partition: String,
    /// A backlog makes it negative.
    pub free_mb: f64,
    pub limit_mb: f64,
    pub wait: Option<Wait>,
    /// The recent picks leave no room for the master, if they grow as large as the member's other jobs.
    pub may_be_taken: bool,
}

/// The master would not start now.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub reason: WaitReason,
    /// About how many masters of its size would start first.
    pub ahead: f64,
    /// The queue is below its guarantee, so the RM would give the master room that other queues hold or wait for.
    pub is_guaranteed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitReason {
    #[error("the master would find {} free", too_little(.0))]
    Resource(String),
    #[error("the queue's maximum leaves {} for the master", too_little(.0))]
    QueueMaximum(String),
    #[error("no node has room for the master")]
    Node,
    #[error("the master needs more than the queue can have in its partition")]
    TooLarge,
    #[error("the queue is at its limit on masters")]
    Masters,
    #[error("this user is at the queue's limit on one user's masters")]
    UserMasters,
    #[error("this user is at the queue's limit on one user")]
    UserLimit,
    #[error("the queue is at its limit on parallel applications")]
    ParallelApps,
}

impl Candidate {
    /// `None` if the member has not told its load. A queue that is yet to be made has the room of the queue above it.
    pub fn room_for(&self, job: &Job, queue: &str) -> Option<Room> {
        let queues = &self.queues;
        let (path, queue) = queues.find(queue).or_else(|| queues.above(queue))?;
        let partition = job.label().or(queue.default_label.as_deref()).unwrap_or_default();
        let master_partition = job.master_label().unwrap_or(partition);
        let master = queues.container(&job.master);
        let empty = Room { queue: path.to_owned(), partition: master_partition.to_owned(), ..Room::default() };
        let Some(of_master) = queue.usage.get(master_partition).filter(|usage| count(&usage.limit, &master) >= 1.0)
        else {
            let wait = Wait { reason: WaitReason::TooLarge, ahead: 0.0, is_guaranteed: false };
            return Some(Room { wait: Some(wait), ..empty });
        };

        // A submit shows only the master. The other containers are taken to need what it does, where they run beside it.
        let container = if partition == master_partition { &master } else { &queues.container(&Resource::default()) };
        let in_mb = |queue: &Queue, partition: &str| {
            let (usage, size) = (queue.usage.get(partition)?, queues.sizes.get(partition)?);
            Some([&usage.free, &usage.limit].map(|amounts| scarcest_as_mb(amounts, size, container)))
        };
        let [mut free_mb, mut limit_mb] = in_mb(queue, partition).unwrap_or_default();
        if partition.is_empty() {
            // Any queue's unlabelled containers may use what is idle there, but no master may.
            let lent = self.inventory.non_exclusive.iter().filter_map(|label| in_mb(queues.root()?, label));
            for [free, limit] in lent {
                (free_mb, limit_mb) = (free_mb + free.max(0.0), limit_mb + limit);
            }
        }
        let mut wait = self.wait(&job.user, queue, master_partition, &master);
        let [memory, vcores] = self.recent_picks.masters;
        let grown_mb = f64::from(self.recent_picks.all) * queues.job_mb;
        let taken = queues.counted(&Resource::new(memory.max(grown_mb as i64), vcores));
        let may_be_taken = count(&minus(&of_master.free, &taken), &master) < 1.0;
        wait.iter_mut().for_each(|wait| wait.is_guaranteed &= self.is_guaranteed(of_master, master_partition, &master));
        Some(Room { free_mb, limit_mb, wait, may_be_taken, ..empty })
    }

    /// The limit that leaves room for the fewest masters, if it leaves room for none.
    fn wait(&self, user: &str, queue: &Queue, partition: &str, master: &Amounts) -> Option<Wait> {
        let usage = queue.usage.get(partition)?;
        let (picks, user) = (self.recent_picks, usage.users.get(user).cloned().unwrap_or_default());
        let whole = self.queues.root().and_then(|root| root.usage.get(partition)).unwrap_or(usage);
        let needed = self.queues.resources.iter().zip(master).enumerate().filter(|(_, (_, needed))| **needed > 0.0);
        let resources = needed.map(|(index, (name, needed))| {
            let is_own_limit = usage.unused(index) < whole.unused(index);
            let reason = if is_own_limit { WaitReason::QueueMaximum } else { WaitReason::Resource };
            Some((reason(name.clone()), (usage.free.get(index)? / needed).floor() - f64::from(picks.all)))
        });
        let on_nodes = self.free_nodes.get(partition).map(|nodes| {
            let fits = nodes.iter().map(|it| count(&self.queues.counted(&it.free), master) * f64::from(it.nodes));
            (WaitReason::Node, fits.sum::<f64>() - f64::from(picks.all))
        });
        // However low a limit on masters is, one may run.
        let masters = |limit: &Amounts, used: &Amounts| match count(&minus(limit, used), master) {
            fit if used.iter().all(|amount| *amount == 0.0) => fit.max(1.0),
            fit if fit < 1.0 => fit - queue.waiting_apps,
            fit => fit,
        };
        let (in_queue, of_user) = (f64::from(picks.in_queue), f64::from(picks.of_user));
        let limits = [
            usage.master_limit.as_ref().map(|it| (WaitReason::Masters, masters(it, &usage.used_by_masters) - in_queue)),
            (usage.user_master_limit.as_ref())
                .map(|it| (WaitReason::UserMasters, masters(it, &user.used_by_masters) - of_user)),
            (usage.user_limit.as_ref())
                .map(|it| (WaitReason::UserLimit, count(&minus(it, &user.used), master) + 1.0 - of_user)),
            queue.parallel_apps_left.map(|left| (WaitReason::ParallelApps, left - in_queue)),
        ];
        let mut reached: Vec<_> = resources.chain(limits).flatten().filter(|it| it.1 < 1.0).collect();
        // An RM reserves a node only for a master that nothing else holds up.
        reached.extend(on_nodes.filter(|it| it.1 < 1.0 && reached.is_empty()));
        let is_guaranteed = reached.iter().all(|it| matches!(it.0, WaitReason::Resource(_) | WaitReason::Node));
        let (reason, fit) = reached.into_iter().min_by(|one, other| one.1.total_cmp(&other.1))?;
        Some(Wait { reason, ahead: -fit, is_guaranteed })
    }

    /// While other queues wait for room, what becomes free is given out at once, so it never shows as free.
    fn is_guaranteed(&self, usage: &Usage, partition: &str, master: &Amounts) -> bool {
        let whole = self.queues.root().and_then(|root| root.usage.get(partition)).unwrap_or(usage);
        let mut left = minus(&minus(&usage.guarantee, &usage.used), &usage.pending);
        let Some((memory, master_mb)) = left.first_mut().zip(master.first()) else { return false };
        *memory -= f64::from(self.recent_picks.in_queue) * self.queues.job_mb.max(*master_mb);
        (self.queues.preempts || whole.pending.first() > usage.pending.first()) && count(&left, master) >= 1.0
    }
}

impl Room {
    /// Whether the master would start at once.
    pub fn is_ready(&self) -> bool {
        self.wait.is_none() && !self.may_be_taken
    }

    pub fn lacks_node(&self) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.reason == WaitReason::Node)
    }
}

impl Usage {
    /// Of one resource: what the queue could still get, if none of its jobs waited.
    pub(super) fn unused(&self, index: usize) -> f64 {
        [&self.free, &self.pending].iter().filter_map(|amounts| amounts.get(index)).sum()
    }

    pub fn is_above_guarantee(&self) -> bool {
        minus(&self.used, &self.guarantee).iter().any(|excess| *excess > 0.0)
    }
}

impl Queues {
    /// As the RM would grant it. No container is without memory or cores.
    fn container(&self, asked: &Resource) -> Amounts {
        let mut amounts = self.counted(&Resource::new(1, 1).greatest(asked));
        let step = self.step_mb.max(1.0);
        amounts.iter_mut().take(1).for_each(|memory| *memory = (*memory / step).ceil() * step);
        amounts
    }
}

/// An amount that `taken` lacks is 0.
pub fn minus(amounts: &Amounts, taken: &Amounts) -> Amounts {
    amounts.iter().zip(taken.iter().chain(std::iter::repeat(&0.0))).map(|(amount, taken)| amount - taken).collect()
}

/// How many of `container` fit in `amounts`.
pub(super) fn count(amounts: &Amounts, container: &Amounts) -> f64 {
    let needed = amounts.iter().zip(container).filter(|(_, needed)| **needed > 0.0);
    needed.map(|(amount, needed)| (amount / needed).floor()).fold(f64::INFINITY, f64::min)
}

fn scarcest_as_mb(amounts: &Amounts, size: &Amounts, container: &Amounts) -> f64 {
    let size_mb = size.first().copied().unwrap_or_default();
    let needed = amounts.iter().zip(size).zip(container).filter(|(_, needed)| **needed > 0.0);
    needed.map(|((amount, size), _)| amount * size_mb / size.max(1.0)).reduce(f64::min).unwrap_or_default()
}
