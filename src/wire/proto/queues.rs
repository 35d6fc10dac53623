//! One member's queues, each with its path, however that member names them.

use bytes::Bytes;

use super::yarn::{self, Queue, QueueQuery, QueueShares};
use super::{Malformed, decode, encode, item};
use crate::model::Resource;
use crate::model::queue::{below_root, leaf};

const DEPTH_LIMIT: usize = 64;

pub struct QueueTree {
    /// The message as it came.
    pub bytes: Bytes,
    pub queue: Queue,
    pub path: String,
    pub children: Vec<QueueTree>,
}

impl QueueTree {
    /// The `getQueueInfo` request for the whole tree.
    pub fn request() -> Bytes {
        let (name, yes) = (Some("root".to_owned()), Some(true));
        encode(&QueueQuery { name, with_apps: Some(false), with_children: yes, recursive: yes, cluster: None })
    }

    pub fn read(reply: &Bytes) -> Result<Option<Self>, Malformed> {
        item(reply)?.map(|root| Self::read_below(None, root, 0)).transpose()
    }

    fn read_below(parent: Option<&str>, bytes: Bytes, depth: usize) -> Result<Self, Malformed> {
        if depth > DEPTH_LIMIT {
            return Err(Malformed::new(format!("queues are nested more than {DEPTH_LIMIT} deep")));
        }
        let mut queue: Queue = decode(&bytes)?;
        // The Fair Scheduler's names are paths already. It is the one that lists no partitions.
        let path = match (&queue.path, parent) {
            (Some(path), _) => path.clone(),
            (None, Some(parent)) if !(queue.partitions.is_empty() && queue.name().contains('.')) => {
                format!("{parent}.{}", queue.name())
            }
            _ => queue.name().to_owned(),
        };
        let children = std::mem::take(&mut queue.children).into_iter();
        let children =
            children.map(|child| Self::read_below(Some(&path), child, depth + 1)).collect::<Result<_, _>>()?;
        Ok(Self { bytes, queue, path, children })
    }

    /// The last step of the path.
    pub fn leaf(&self) -> &str {
        leaf(&self.path)
    }

    pub fn is_fair(&self) -> bool {
        self.queue.partitions.is_empty()
    }

    /// The most that it may use of the default partition. Only the Capacity Scheduler of Hadoop 3 says.
    pub fn effective_max(&self) -> Option<Resource> {
        let shares = self.queue.partitions.iter().find(|partition| partition.name.is_empty())?.shares.as_ref()?;
        let most = decode::<QueueShares>(shares).ok()?.effective_max?;
        Some((&decode::<yarn::Resource>(&most).ok()?).into())
    }

    /// This queue and all below it, parents first.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::all)).collect()
    }

    /// The queue that a client means by `name`, as Hadoop 3.4 reads it: a path, or a short name that is unambiguous.
    pub fn find(&self, name: &str) -> Option<&Self> {
        let all = self.all();
        let is_short_name = |tree: &&&Self| match tree.is_fair() {
            true => below_root(&tree.path) == name,
            false => tree.queue.name() == name,
        };
        let mut short = all.iter().filter(is_short_name);
        let short = short.next().filter(|_| short.next().is_none());
        all.iter().find(|tree| tree.path == name).or(short).copied()
    }
}
