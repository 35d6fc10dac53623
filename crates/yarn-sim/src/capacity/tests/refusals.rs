//! What is refused, misread or left out, and how that is worded.

use super::*;

/// Six lines, to which each case adds its own.
const SOUND: &str = "root.queues=a,b; root.a.capacity=60; root.b.capacity=40; \
    root.a.queues=x,y; root.a.x.capacity=100; root.a.y.capacity=0";
const ABSOLUTE: &str = "root.a.capacity=[memory=8]; root.b.capacity=[memory=8]; root.a.x.capacity=[memory=8]";
const VECTOR: &str = "legacy-queue-mode.enabled=false";

fn edited(edit: &str) -> Result<Tree, Refusal> {
    read(&format!("{SOUND}; {}", edit.replace("ABSOLUTE", ABSOLUTE).replace("VECTOR", VECTOR)))
}

#[test]
fn a_refusal_names_the_line_the_property_and_the_cause() {
    assert_eq!(
        edited("root.b.capacity=30").unwrap_err().to_string(),
        "queues.xml:7: yarn.scheduler.capacity.root.b.capacity: \
         the capacities under root add up to 90 (a 60, b 30), not 100"
    );
}

#[test]
fn what_hadoop_refuses_is_refused() {
    for (edit, expected) in [
        ("root.queues=,", "root has no queues"),
        ("root.b.capacity=40%", "without the % sign"),
        ("root.b.maximum-capacity=2w", "only a capacity can be a weight"),
        ("root.b.capacity=[memory=1.5Gi]", "\"1.5Gi\" is not a whole number"),
        ("VECTOR; root.b.capacity=[memory= 2]", "\" 2\" is not a whole number"),
        ("VECTOR; root.b.capacity=101", "101 is outside 0 to 100"),
        ("root.b.accessible-node-labels.gpu.maximum-capacity=-1", "-1 is outside 0 to 100"),
        ("VECTOR; root.b.capacity=10001w", "the weight 10001"),
        ("ABSOLUTE; root.b.maximum-capacity=[memory=4]", "the minimum [memory-mb=8,vcores=0] exceeds"),
        ("ABSOLUTE; root.a.maximum-capacity=[memory=8]; root.a.x.maximum-capacity=[memory=9]", "exceeds the parent's"),
        ("root.a.accessible-node-labels=ssd; root.a.x.accessible-node-labels=gpu", "gpu is not accessible"),
        ("root.a.accessible-node-labels=ssd; root.a.x.accessible-node-labels=*", "* is not accessible"),
        ("root.b.accessible-node-labels=ssd; root.b.default-node-label-expression=gpu", "the default label gpu"),
        ("yarn.resource-types=gpu", "needs org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"),
        ("resource-calculator=DominantResourceCalculator", "no such class"),
        ("root.b.state=DRAINING", "not a state"),
        ("root.a.state=STOPPED; root.a.x.state=running", "its parent, root.a, is STOPPED"),
        ("root.a.reservable=true", "only a leaf can be reservable"),
        ("root.b.maximum-allocation-mb=8193", "exceeds the cluster's largest container"),
        ("root.b.maximum-allocation=memory=9G,vcores=1", "9216 exceeds"),
        ("root.b.maximum-allocation=memory=4Gi", "with M, G or no unit"),
        ("root.b.user-limit-factor=lots", "not a number"),
        ("root.b.ordering-policy=drf", "not a policy"),
        ("root.a.maximum-application-lifetime=5; root.a.x.default-application-lifetime=6", "exceeds the maximum"),
        ("queue-mappings=u:ann:nowhere", "names no queue"),
        ("queue-mappings=u:ann:a", "root.a, which is not a leaf"),
        ("queue-mappings=u:%user:b.%user", "root.b, which is a leaf"),
        ("queue-mappings=ann:b", "neither u:USER:QUEUE"),
        ("VECTOR; root.b.maximum-capacity=[memory=1w,vcores=50%]", "a maximum cannot be a weight"),
        ("VECTOR; root.a.capacity=[memory=50%,gpu=1]", "gpu is not a resource type"),
        ("root.a.x.capacity=0", "allow-zero-capacity-sum"),
        ("root.a.capacity=0; root.b.capacity=100", "but root.a itself has 0"),
        ("root.b.capacity=1w", "root.a has a percentage while root.b has a weight"),
        ("root.a.x.capacity=[memory=8]", "absolute together"),
        ("ABSOLUTE; root.a.y.capacity=[memory=1]", "add up to [memory-mb=9,vcores=0]"),
        ("ABSOLUTE; root.b.accessible-node-labels.gpu.capacity=100", "absolute in all its partitions"),
    ] {
        let refusal = edited(edit).map(drop).expect_err(edit).to_string();
        assert!(refusal.contains(expected), "{edit}: {refusal}");
    }
}

#[test]
fn near_misses_are_accepted_without_a_warning() {
    for edit in [
        "root.b.capacity= 40.04 ",
        "root.b.maximum-capacity=-1",
        "root.a.x.capacity=0; root.a.allow-zero-capacity-sum=true",
        "root.b.maximum-allocation-mb=16384; yarn.scheduler.maximum-allocation-mb=16384",
        "root.a.user-limit-factor=lots",
        "queue-mappings=u:ann:x, g:ops:root.b, u:%user:%user, u:%user:a.%user",
        "root.b.auto-create-child-queue.enabled=true; queue-mappings=u:ann:b.ann",
        "VECTOR; root.b.capacity=1w",
    ] {
        assert_eq!(edited(edit).expect(edit).warnings, [], "{edit}");
    }
}

#[test]
fn what_hadoop_misreads_is_pointed_out() {
    for (edit, expected) in [
        ("ABSOLUTE; root.b.capacity=[memory=2GB,vcores=2]", "Hadoop drops memory-mb=2GB: GB is not a unit"),
        ("VECTOR; root.b.capacity=[memory=2GB]", "Hadoop reads 2GB as plain 2"),
        ("VECTOR; root.b.capacity=[memory=1.5Gi,vcores=50%]", "drops the fraction of 1.5Gi, and reads 1024 MiB"),
        ("VECTOR; root.b.capacity=[memory=512m]", "as less than 1 MiB"),
        ("VECTOR; root.b.capacity=[memory=1,cores=2]", "Hadoop drops cores"),
        ("VECTOR; root.b.capacity=[vcores=2]", "takes the whole vector as unset"),
        ("VECTOR; root.b.capacity=\n40\n", "starts with a line break"),
        ("root.a.y.capacity=[memory=50%]", "legacy mode cannot read percentages in a vector"),
        ("root.b.maximum-capacity=[memory=8]", "ignores an absolute maximum"),
        ("ABSOLUTE; root.b.maximum-capacity=50", "ignores a percentage"),
        ("root.b.maximum-capacity=30", "below the capacity"),
        ("root.a.x.accessible-node-labels.gpu.capacity=100; root.allow-zero-capacity-sum=true", "comes to nothing"),
        ("root.b.accessible-node-labels=ssd; root.b.accessible-node-labels.gpu.capacity=100", "cannot use it"),
        ("root.b.maximum-allocation=memory=4096,vcores=1", "as bytes"),
        ("legacy-queue-mode.enabled=no", "takes it as true"),
        ("root.a.queues=x,y,y", "listed twice"),
    ] {
        let warnings = edited(edit).expect(edit).warnings;
        assert!(matches!(&warnings[..], [only] if only.message.contains(expected)), "{edit}: {warnings:?}");
    }
}

#[test]
fn templates_and_unknown_keys_are_left_out_by_name() {
    let edit = "root.b.auto-create-child-queue.enabled=true; root.b.leaf-queue-template.capacity=many; \
        root.c.capacity=10; node-locality-delay=40";

    let left_out: Vec<_> = edited(edit).unwrap().left_out.iter().map(|l| (l.property.line, l.reason)).collect();

    assert_eq!(left_out, [(8, Omission::Template), (9, Omission::UnlistedQueue), (10, Omission::NotModelled)]);
}

#[test]
fn a_small_file_cannot_make_a_huge_tree() {
    let levels = (0..40).map(|depth| format!("root{}.queues=q,q", ".q".repeat(depth))).collect::<Vec<_>>().join(";");

    assert!(read(&format!("{VECTOR};{levels}")).unwrap_err().cause.contains("at most"));
}

#[test]
fn an_endless_name_is_refused() {
    let refusal = edited(&format!("root.b.queues={}", "q".repeat(5000))).unwrap_err();

    assert!(refusal.to_string().ends_with("a queue's path up to 4096 bytes"), "{refusal}");
}
