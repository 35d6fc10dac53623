use std::collections::HashMap;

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
        let mut paths = HashMap::new();
        for path in known {
            let leaf = path.rsplit('.').next().unwrap_or_default();
            paths.entry(leaf.to_owned()).or_insert_with(|| path.clone());
            paths.insert(path.strip_prefix("root.").unwrap_or(&path).to_owned(), path.clone());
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
        let [path, wanted] = [path, &self.wanted].map(|name| name.strip_prefix("root.").unwrap_or(name));
        let below = wanted == "root" || path.strip_prefix(wanted).is_some_and(|rest| rest.starts_with('.'));
        path == wanted || (below && !ended)
    }
}
