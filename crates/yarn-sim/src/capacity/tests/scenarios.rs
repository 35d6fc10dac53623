//! Edits to one starting tree, with the sizes, fractions and warnings that each gives in vector mode.

use yarn_api::Resource;

use super::*;

const A: &str = "root.a";
const A1: &str = "root.a.a1";
const A11: &str = "root.a.a1.a11";
const A12: &str = "root.a.a1.a12";
const A2: &str = "root.a.a2";
const B: &str = "root.b";
const B1: &str = "root.b.b1";
const C: &str = "root.c";

/// One node's worth: MB and cores.
const NODE: Size = (10240, 10);

type Size = (i64, i64);

enum Expected {
    Min(Size),
    Max(Size),
    Capacity(f32),
    AbsoluteCapacity(f32),
}

use Expected::{AbsoluteCapacity, Capacity, Max, Min};

struct Scenario {
    file: String,
    expected: Vec<(&'static str, Expected)>,
}

impl Scenario {
    fn new() -> Self {
        let file = "root.queues=a,b; root.a.capacity=50; root.b.capacity=50; root.a.queues=a1,a2; \
            root.a.a1.capacity=100; root.a.a1.queues=a11,a12; root.a.a1.a11.capacity=50; root.a.a1.a12.capacity=50";
        Self { file: file.to_owned(), expected: Vec::new() }
    }

    fn set(mut self, queue: &str, key: &str, value: &str) -> Self {
        self.file += &format!(";{queue}.{key}={value}");
        self
    }

    fn capacity(self, queue: &str, memory: &str, vcores: &str) -> Self {
        self.set(queue, "capacity", &format!("[memory={memory}, vcores={vcores}]"))
    }

    fn maximum(self, queue: &str, memory: &str, vcores: &str) -> Self {
        self.set(queue, "maximum-capacity", &format!("[memory={memory}, vcores={vcores}]"))
    }

    fn expect(mut self, queue: &'static str, expected: impl IntoIterator<Item = Expected>) -> Self {
        self.expected.extend(expected.into_iter().map(|expected| (queue, expected)));
        self
    }

    /// Reloads the tree in vector mode, whatever it asks for, checks what is expected, and returns the warnings.
    #[track_caller]
    fn update(&self, total: Size, default_partition: Option<Size>) -> Vec<String> {
        let resource = |(memory, vcores)| Resource::new(memory, vcores);
        let partitions = [(String::new(), resource(default_partition.unwrap_or(total)))].into();
        let tree = read(&format!("{};legacy-queue-mode.enabled=false", self.file)).unwrap();
        let allotment = tree.allot(&Cluster { partitions, total: resource(total) });
        for (queue, expected) in &self.expected {
            let share = allotment.share(tree.find(queue).unwrap(), "");
            let is_met = match *expected {
                Min(size) => share.min == resource(size),
                Max(size) => share.max == resource(size),
                Capacity(fraction) => (share.capacity - fraction).abs() < 0.001,
                AbsoluteCapacity(fraction) => (share.absolute_capacity - fraction).abs() < 0.001,
            };
            assert!(is_met, "{queue}: {share:?}");
        }
        let mut warnings: Vec<_> = allotment.warnings.iter().map(|w| format!("{} {}", w.kind, w.queue)).collect();
        warnings.sort();
        warnings.dedup();
        warnings
    }
}

#[test]
fn the_starting_tree_halves_at_each_level() {
    let scenario = Scenario::new()
        .expect(A, [Min((5120, 5)), Max(NODE), Capacity(0.5)])
        .expect(B, [Min((5120, 5))])
        .expect(A1, [Min((5120, 5)), Capacity(1.0), AbsoluteCapacity(0.5)])
        .expect(A11, [Min((2560, 2)), AbsoluteCapacity(0.25)])
        .expect(A12, [Min((2560, 2))])
        .expect(A2, [Min((0, 0)), Max((0, 0))]);

    assert_eq!(scenario.update(NODE, None), ["BRANCH_UNDERUTILIZED root.a.a1"]);
}

#[test]
fn the_switch_does_not_keep_a_scenario_in_legacy_mode() {
    Scenario::new()
        .set("legacy-queue-mode", "enabled", "true")
        .set(B, "capacity", "1w")
        .expect(B, [Min((5120, 5))])
        .update(NODE, None);
}

#[test]
fn the_default_partition_may_be_smaller_than_the_cluster() {
    Scenario::new().expect("root", [Min(NODE)]).expect(A, [Min((5120, 5))]).update((40960, 40), Some(NODE));
}

#[test]
fn a_percentage_shares_what_amounts_leave_and_weights_get_the_rest() {
    Scenario::new()
        .set("root", "queues", "a,b,c")
        .set(B, "queues", "b1")
        .capacity(A, "2.0w", "2")
        .capacity(B, "25.0%", "2.0w")
        .capacity(C, "2048", "50.0%")
        .capacity(B1, "1.0w", "50.0%")
        .expect(A, [Min((6144, 2)), Capacity(0.6)])
        .expect(B, [Min((2048, 4))])
        .expect(C, [Min((2048, 4))])
        .expect(B1, [Min((2048, 2)), AbsoluteCapacity(0.2)])
        .update(NODE, None);
}

#[test]
fn amounts_beyond_the_parent_are_scaled_down() {
    let scenario = Scenario::new()
        .capacity(A, "15360", "8")
        .capacity(B, "5120", "2")
        .expect(A, [Min((7680, 8))])
        .expect(B, [Min((2560, 2))]);

    assert_eq!(scenario.update(NODE, None), ["BRANCH_DOWNSCALED root"]);
}

#[test]
fn later_siblings_lose_when_percentages_pass_100() {
    let scenario = Scenario::new()
        .set("root", "queues", "a,b,c")
        .set(A, "capacity", "80")
        .set(C, "capacity", "10")
        .expect(B, [Min((2048, 2))])
        .expect(C, [Min((0, 0))]);

    let warnings = scenario.update(NODE, None);

    assert_eq!(warnings, ["QUEUE_OVERUTILIZED root.b", "QUEUE_OVERUTILIZED root.c", "QUEUE_ZERO_RESOURCE root.c"]);
}

#[test]
fn a_maximum_yields_to_the_parents_and_caps_the_minimum() {
    let scenario = Scenario::new()
        .maximum(A, "40.0%", "4")
        .maximum(A1, "8192", "100.0%")
        .expect(A, [Min((4096, 4)), Max((4096, 4))])
        .expect(A1, [Max((4096, 4))]);

    assert_eq!(
        scenario.update(NODE, None),
        [
            "BRANCH_UNDERUTILIZED root",
            "QUEUE_EXCEEDS_MAX_RESOURCE root.a",
            "QUEUE_MAX_RESOURCE_EXCEEDS_PARENT root.a.a1"
        ]
    );
}
