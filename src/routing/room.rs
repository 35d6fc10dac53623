//! How much of a member a job could use now, and whether its master would start.

use std::collections::BTreeMap;

use yarn_api::Resource;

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

/// The jobs that a member was given since its queues were read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Picks {
    pub all: u32,
    pub in_queue: u32,
    /// In that queue.
    pub of_user: u32,
}

/// The scarcest resource that the job needs counts, as the same share of its partition's memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Room {
    /// A backlog makes it negative.
    pub free_mb: f64,
    pub limit_mb: f64,
    pub wait: Option<Wait>,
}

/// The master would not start now.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    pub reason: WaitReason,
    /// About how many masters of its size would start first.
    pub ahead: f64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WaitReason {
    #[error("too little {0} is free for the master")]
    Resource(String),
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
        let queue = queues.find(queue).map(|(_, queue)| queue).or_else(|| queues.above(queue))?;
        let partition = job.label().or(queue.default_label.as_deref()).unwrap_or_default();
        let master_partition = job.master_label().unwrap_or(partition);
        let master = queues.container(&job.master);
        let Some(of_master) = queue.usage.get(master_partition).filter(|usage| count(&usage.limit, &master) >= 1.0)
        else {
            return Some(Room::default());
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
        Some(Room { free_mb, limit_mb, wait: self.wait(&job.user, queue, of_master, &master) })
    }

    /// The limit that leaves room for the fewest masters, if it leaves room for none.
    fn wait(&self, user: &str, queue: &Queue, usage: &Usage, master: &Amounts) -> Option<Wait> {
        let (picks, user) = (self.recent_picks, usage.users.get(user).cloned().unwrap_or_default());
        let resources =
            self.queues.resources.iter().zip(usage.free.iter().zip(master)).filter(|(_, (_, it))| **it > 0.0);
        let resources = resources.map(|(name, (free, needed))| {
            Some((WaitReason::Resource(name.clone()), (free / needed).floor() - f64::from(picks.all)))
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
        let (reason, fit) = resources.chain(limits).flatten().min_by(|one, other| one.1.total_cmp(&other.1))?;
        (fit < 1.0).then_some(Wait { reason, ahead: -fit })
    }
}

impl Queues {
    /// No container is without memory or cores.
    fn container(&self, asked: &Resource) -> Amounts {
        self.counted(&Resource::new(1, 1).greatest(asked))
    }
}

/// An amount that `taken` lacks is 0.
pub fn minus(amounts: &Amounts, taken: &Amounts) -> Amounts {
    amounts.iter().zip(taken.iter().chain(std::iter::repeat(&0.0))).map(|(amount, taken)| amount - taken).collect()
}

/// How many of `container` fit in `amounts`.
fn count(amounts: &Amounts, container: &Amounts) -> f64 {
    let needed = amounts.iter().zip(container).filter(|(_, needed)| **needed > 0.0);
    needed.map(|(amount, needed)| (amount / needed).floor()).fold(f64::INFINITY, f64::min)
}

fn scarcest_as_mb(amounts: &Amounts, size: &Amounts, container: &Amounts) -> f64 {
    let size_mb = size.first().copied().unwrap_or_default();
    let needed = amounts.iter().zip(size).zip(container).filter(|(_, needed)| **needed > 0.0);
    needed.map(|((amount, size), _)| amount * size_mb / size.max(1.0)).reduce(f64::min).unwrap_or_default()
}
