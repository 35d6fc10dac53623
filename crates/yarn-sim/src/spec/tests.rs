use tempfile::TempDir;

use super::*;
use crate::cluster::Cluster;

const EXCLUDE: &str = "yarn.resourcemanager.nodes.exclude-path";
const INCLUDE: &str = "yarn.resourcemanager.nodes.include-path";

fn site(settings: &[(&str, &str)]) -> Vec<u8> {
    let property =
        |(name, value): &(&str, &str)| format!("<property><name>{name}</name><value>{value}</value></property>\n");
    format!("<configuration>\n{}</configuration>", settings.iter().map(property).collect::<String>()).into()
}

fn folder(files: &[(&str, &[u8])]) -> (TempDir, Spec) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let spec = Spec { conf: Some(folder.path().into()), ..Spec::default() };
    (folder, spec)
}

fn excluded(name: &str, bytes: &[u8]) -> Result<Vec<String>, String> {
    let (_folder, spec) = folder(&[("yarn-site.xml", &site(&[(EXCLUDE, name)])), (name, bytes)]);
    spec.blueprint().map(|blueprint| Vec::from_iter(blueprint.hosts.exclude)).map_err(|error| error.to_string())
}

#[test]
fn host_files_read_alike_however_they_were_saved() {
    let utf16: Vec<u8> = "\u{feff}a\r\nb\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, bytes) in [
        ("hosts", &b"a\nb\n"[..]),
        ("hosts", b"\xef\xbb\xbfa\r\nb"),
        ("hosts", b"# old\r  a \t b # retired c\r\r#d"),
        ("hosts", "a\u{a0}\nb\n".as_bytes()),
        ("hosts", &utf16),
        ("hosts.xml", b"<?xml version='1.0'?><hosts><!-- c --><host><name> a,\n b</name></host></hosts>"),
    ] {
        assert_eq!(excluded(name, bytes).unwrap(), ["a", "b"], "{bytes:?}");
    }
}

#[test]
fn a_host_file_that_is_not_text_is_an_error_that_names_it() {
    let error = excluded("hosts", b"a\n# caf\xe9\n").unwrap_err();

    assert!(error.ends_with("hosts: line 2 is not valid UTF-8; save the file as UTF-8"), "{error}");
    assert!(excluded("hosts.xml", b"<hosts><host>").unwrap_err().contains("hosts.xml: malformed XML"));
}

#[test]
fn a_cleared_path_keeps_its_list_and_an_unreadable_file_switches_both_off() {
    let before = HostLists { include: HostLists::parse("a"), exclude: HostLists::parse("b") };
    let after = |settings: &[(&str, &str)]| {
        let (_folder, spec) = folder(&[("yarn-site.xml", &site(settings)), ("hosts", b"c")]);
        spec.hosts(&spec.properties().unwrap(), &before).unwrap()
    };

    assert_eq!(after(&[(INCLUDE, "hosts")]), HostLists { include: HostLists::parse("c"), ..before.clone() });
    assert_eq!(after(&[(INCLUDE, "hosts"), (EXCLUDE, "absent")]), HostLists::default());
}

#[test]
fn a_real_clusters_addresses_are_never_passed_on() {
    let real = [("yarn.resourcemanager.ha.enabled", "true"), ("yarn.resourcemanager.address.rm1", "rm1.example:8032")];
    let (_folder, spec) = folder(&[("yarn-site.xml", &site(&real))]);

    let properties = spec.properties().unwrap();

    assert!(real.iter().all(|(name, _)| properties.get(name).is_none()));
    assert_eq!(properties.get("yarn.resourcemanager.address").unwrap().value, "127.0.0.1:0");
}

#[test]
fn a_folder_gives_types_and_profiles_and_a_partition_without_nodes_gets_one() {
    let profiles = "\u{feff}{\"big\": {\"memory-mb\": 4096, \"yarn.io/gpu\": 1}}\r\n";
    let types = site(&[("yarn.resource-types", "yarn.io/gpu")]);
    let (_folder, spec) = folder(&[("resource-types.xml", &types), ("resource-profiles.json", profiles.as_bytes())]);
    let (nodes, partitions) = (Some("w1= res=8192:4".into()), Some("=1:1,true;accel=65536:16:2,false".into()));

    let cluster = Cluster::new(Spec { nodes, partitions, ..spec }.blueprint().unwrap(), 0).unwrap();

    assert_eq!(cluster.settings.profiles.as_ref().unwrap()["big"].0[..3], [4096, 0, 1]);
    assert_eq!(
        ["", "accel"].map(|partition| cluster.nodes.total(partition).0[..3].to_vec()),
        [[8192, 4, 0], [65536, 16, 2]]
    );
    assert!(!cluster.labels.is_exclusive("accel"));
}

#[test]
fn a_bad_setting_is_refused_with_its_place() {
    for (setting, message) in [
        (
            ("yarn.scheduler.minimum-allocation-mb", "1GB"),
            "yarn-site.xml:2: yarn.scheduler.minimum-allocation-mb: \"1GB\"",
        ),
        (("yarn.scheduler.minimum-allocation-mb", "0"), "must be above 0"),
        (("yarn.resource-types", "a,b,c,d,e,f,g"), "at most 6 types"),
        (("yarn.scheduler.capacity.root.default.capacity", "70%"), "yarn-site.xml:2"),
    ] {
        let (_folder, spec) = folder(&[("yarn-site.xml", &site(&[setting]))]);
        let error = Cluster::new(spec.blueprint().unwrap(), 0).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
