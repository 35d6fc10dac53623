//! One member's queues, each with its path, however that member names them.

use bytes::Bytes;

use super::yarn::{GetQueueInfoRequestProto, QueueInfoProto};
use super::{Malformed, decode, encode, item};
use crate::queue::{QueueTree, leaf};

const DEPTH_LIMIT: usize = 64;

pub struct QueueInfoTree {
    /// The message as it came.
    pub bytes: Bytes,
    pub queue: QueueInfoProto,
    pub path: String,
    pub children: Vec<QueueInfoTree>,
}

impl QueueInfoTree {
    /// The `getQueueInfo` request for the whole tree.
    pub fn request() -> Bytes {
        let (name, yes) = (Some("root".to_owned()), Some(true));
        encode(&GetQueueInfoRequestProto {
            queue_name: name,
            include_applications: Some(false),
            include_child_queues: yes,
            recursive: yes,
            sub_cluster_id: None,
        })
    }

    pub fn read(reply: &Bytes) -> Result<Option<Self>, Malformed> {
        item(reply)?.map(|root| Self::read_below(None, root, 0)).transpose()
    }

    fn read_below(parent: Option<&str>, bytes: Bytes, depth: usize) -> Result<Self, Malformed> {
        if depth > DEPTH_LIMIT {
            return Err(Malformed::new(format!("queues are nested more than {DEPTH_LIMIT} deep")));
        }
        let mut queue: QueueInfoProto = decode(&bytes)?;
        // The Fair Scheduler's names are paths already. It is the one that lists no partitions.
        let path = match (&queue.queue_path, parent) {
            (Some(path), _) => path.clone(),
            (None, Some(parent))
                if !(queue.queue_configurations_map.is_empty() && queue.queue_name().contains('.')) =>
            {
                format!("{parent}.{}", queue.queue_name())
            }
            _ => queue.queue_name().to_owned(),
        };
        let children = std::mem::take(&mut queue.child_queues).into_iter();
        let children =
            children.map(|child| Self::read_below(Some(&path), child, depth + 1)).collect::<Result<_, _>>()?;
        Ok(Self { bytes, queue, path, children })
    }

    /// The last step of the path.
    pub fn leaf(&self) -> &str {
        leaf(&self.path)
    }

    pub fn is_fair(&self) -> bool {
        self.queue.queue_configurations_map.is_empty()
    }

    /// This queue and all below it, parents first.
    pub fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::all)).collect()
    }

    pub fn paths(&self) -> QueueTree {
        self.all().into_iter().map(|tree| tree.path.clone()).collect()
    }
}
