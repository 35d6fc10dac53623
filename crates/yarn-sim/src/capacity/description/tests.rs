use super::*;

fn types() -> Vec<String> {
    ["memory-mb", "vcores", "gpu"].map(String::from).into()
}

fn amounts(size: &Resource) -> String {
    types().iter().map(|name| size.get(name).to_string()).collect::<Vec<_>>().join(":")
}

fn listed(line: &str) -> Vec<String> {
    let nodes = nodes(line, &types()).unwrap().nodes;
    nodes.iter().map(|node| format!("{} [{}] {}", node.host, node.partition, amounts(&node.size))).collect()
}

#[test]
fn a_line_gives_hosts_partitions_and_sizes() {
    assert_eq!(
        listed("w1= res=8192:4;g1=accel res=65536:16:2;spare=ssd;"),
        ["w1 [] 8192:4:0", "g1 [accel] 65536:16:2", "spare [ssd] 0:0:0"]
    );
}

#[test]
fn memory_alone_brings_one_core_unless_it_is_zero() {
    assert_eq!(listed("a= res=1024;b= res=0"), ["a [] 1024:1:0", "b [] 0:0:0"]);
}

#[test]
fn a_repeated_host_replaces_the_earlier_one() {
    assert_eq!(listed("w[1-2]= res=1;w1=x res=2"), ["w1 [x] 2:1:0", "w2 [] 1:1:0"]);
}

#[test]
fn a_range_keeps_its_zeros_and_its_suffix() {
    assert_eq!(listed("w[09-10].east="), ["w09.east [] 0:0:0", "w10.east [] 0:0:0"]);
    assert_eq!(listed("w[1-1000]= res=8192:4").len(), 1000);
}

#[test]
fn extra_spaces_and_words_do_not_lose_the_size() {
    for line in ["a=  res=8:4", "a=\tres=8:4 \r\n", "a= res = 8 : 4", "a= rack res=8:4"] {
        assert_eq!(listed(line), ["a [] 8:4:0"], "{line}");
    }
    assert_eq!(nodes("a= rse=8", &types()).unwrap().ignored, ["rse=8"]);
}

#[test]
fn a_bad_line_is_refused_with_its_entry_and_cause() {
    for (line, expected) in [
        ("", "entry 1 of the description, \"\": it is empty"),
        ("a=;;b=", "entry 2 of the description, \"\": it is empty"),
        ("a res=8", "must start with HOST="),
        ("a=; b=", "starts with a space"),
        ("a= res=8GB", "\"8GB\" is not a whole number"),
        ("a= res=-1", "\"-1\" is not a whole number"),
        ("a= res=1:2:3:4", "4 amounts"),
        ("a=res=8", "space before res="),
        ("a=\nres=8", "must follow its HOST="),
        ("= res=8", "host name"),
        ("a[2-1]=", "backwards"),
        ("a[x]=", "looks like w[1-100]"),
        ("a[0-18446744073709551615]=", "at most 200000 nodes"),
    ] {
        let error = nodes(line, &types()).unwrap_err().to_string();
        assert!(error.contains(expected), "{line}: {error}");
    }
}

#[test]
fn a_partition_is_exclusive_only_if_it_says_true() {
    let partitions = partitions("=8192:4,TRUE;accel=65536:16:2,yes", &types()).unwrap();

    let listed: Vec<_> = partitions.iter().map(|p| (p.name.as_str(), amounts(&p.size), p.exclusive)).collect();
    assert_eq!(listed, [("", "8192:4:0".into(), true), ("accel", "65536:16:2".into(), false)]);
    assert!(super::partitions("accel=1024", &types()).is_err());
}
