use std::collections::HashMap;

use crate::model::queue::{below_root, is_under, leaf};

/// The `queue` filter of an application list, as Hadoop 3.4's Capacity Scheduler applies it: a queue's short name
/// and its path mean the same, and a parent stands for the live applications below it.
pub struct QueueFilter {
    /// The path of each queue, under every name that means it.
    paths: HashMap<String, String>,
    wanted: String,
}

impl QueueFilter {
    /// `known` has the paths of the member's own queues.
    pub fn new(queue: &str, known: impl IntoIterator<Item = String>) -> Self {
        let known: Vec<_> = known.into_iter().collect();
        // A short name that several queues have means none of them.
        let mut short = HashMap::new();
        for path in &known {
            short.entry(leaf(path)).and_modify(|only| *only = None).or_insert(Some(path));
        }
        let mut paths: HashMap<_, _> =
            short.into_iter().filter_map(|(name, path)| Some((name.to_owned(), path?.clone()))).collect();
        for path in known {
            paths.insert(below_root(&path).to_owned(), path.clone());
            paths.insert(path.clone(), path);
        }
        let wanted = paths.get(queue).cloned().unwrap_or_else(|| queue.to_owned());
        Self { paths, wanted }
    }

    /// Whether the member has the queue now. Ended applications may name one that it no longer has.
    pub fn knows_queue(&self) -> bool {
        self.paths.contains_key(&self.wanted)
    }

    pub fn admits(&self, queue: &str, ended: bool) -> bool {
        let path = self.paths.get(queue).map_or(queue, String::as_str);
        let [path, wanted] = [path, &self.wanted].map(below_root);
        let below = wanted == "root" || is_under(path, wanted);
        path == wanted || (below && !ended)
    }
}
