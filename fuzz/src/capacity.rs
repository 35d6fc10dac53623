//! A queue file, as lines of `KEY=VALUE` without the scheduler's prefix. A line without a key is tried as the capacity
//! and the maximum of a queue, in both modes.

use yarn_api::{Property, Resource};
use yarn_sim::capacity::{Cluster, Mode, PREFIX, Tree};

pub fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    shares_are_bounded(text.lines().filter_map(|line| line.split_once('=')));

    let Some(value) = text.lines().next().filter(|line| !line.starts_with(char::is_alphabetic)) else { return };
    for legacy in ["true", "false"] {
        for key in ["root.a.capacity", "root.a.maximum-capacity"] {
            let mode = ("legacy-queue-mode.enabled", legacy);
            shares_are_bounded([mode, ("root.queues", "a"), ("root.a.capacity", "100"), (key, value)]);
        }
    }
}

fn shares_are_bounded<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let property = |(key, value): (&str, &str)| match key.starts_with("yarn.") {
        true => Property::new(key, value),
        false => Property::new(format!("{PREFIX}{key}"), value),
    };
    let tree = match Tree::read(&settings.into_iter().map(property).collect::<Vec<_>>(), &[]) {
        Ok(tree) => tree,
        Err(refusal) => return assert!(refusal.place.starts_with("yarn."), "no property is named: {refusal}"),
    };
    let sizes = [(String::new(), Resource::new(1 << 20, 400)), ("l".to_owned(), Resource::new(3000, 7))];
    let cluster = Cluster::new(sizes.into());
    let allotment = tree.allot(&cluster);
    for (id, queue) in tree.queues.iter().enumerate() {
        assert!(tree.find(&queue.path).is_some(), "{} cannot be found", queue.path);
        let (in_all, per_user) = tree.max_applications(id, &allotment);
        assert!(per_user <= in_all);
        // Legacy mode, like Hadoop's, lets children have more than their parent.
        for partition in cluster.partitions.keys().filter(|_| tree.mode == Mode::Vector) {
            let own = allotment.share(id, partition);
            let children = queue.children.iter().map(|child| allotment.share(*child, partition));
            let given = children.clone().map(|child| &child.min).fold(Resource::default(), Resource::plus);
            assert!(given.fits_in(&own.min), "{} hands out {given:?} of {own:?}", queue.path);
            assert!(children.into_iter().all(|child| child.max.fits_in(&own.max)), "{}: {own:?}", queue.path);
            assert!(own.min.iter().all(|(_, amount)| amount >= 0) && own.min.fits_in(&own.max), "{own:?}");
        }
    }
}
