use super::*;
use crate::model::{Addresses, FileAccess};

fn site(name: &str, settings: &str) -> Site {
    let conf = Arc::new(settings.split_whitespace().map(|pair| pair.split_once('=').unwrap()).collect());
    Site { name: name.parse().unwrap(), conf, unread: None, version: Version::V3_5, masters: Arc::default() }
}

fn east() -> Site {
    site(
        "east",
        "fs.defaultFS=hdfs://east/ dfs.nameservices=east,west dfs.namenode.rpc-address.east.1=e:8020
        dfs.namenode.rpc-address.west.1=stale:8020 dfs.namenode.rpc-address.eastern=other:8020
        yarn.app.mapreduce.am.env=HADOOP_MAPRED_HOME=/opt/east,DB_PASSWORD=hunter2 yarn.log-aggregation-enable=true
        mapreduce.jobhistory.address=e:10020 mapreduce.jobhistory.intermediate-done-dir=/done",
    )
}

fn west() -> Site {
    site(
        "west-2",
        "fs.defaultFS=hdfs://west dfs.nameservices=west dfs.namenode.rpc-address.west.1=w:8020
        mapreduce.application.classpath=/srv/mr/* yarn.log-aggregation-enable=true fs.s3a.secret.key=hunter2
        yarn.nodemanager.remote-app-log-dir=/logs fs.viewfs.mounttable.v.link./s3=s3a://id:hunter2@bucket",
    )
}

#[test]
fn one_config_has_every_members_file_systems_jars_and_logs() {
    let conf = client_settings(&[east(), Site { version: Version::V2_10, ..west() }], None);

    for (key, value) in [
        ("fs.defaultFS", Some("hdfs://east/")),
        ("dfs.nameservices", Some("east,west")),
        ("dfs.namenode.rpc-address.west.1", Some("w:8020")),
        ("dfs.namenode.rpc-address.eastern", None),
        ("yarn.application.classpath", None),
        (
            "mapreduce.application.classpath",
            Some("/opt/east/share/hadoop/mapreduce/*,/opt/east/share/hadoop/mapreduce/lib/*,/srv/mr/*"),
        ),
        ("yarn.log-aggregation.file-formats", Some("logs1_east,logs2_west_2")),
        ("yarn.log-aggregation.logs1_east.remote-app-log-dir", Some("hdfs://east/tmp/logs")),
        ("yarn.log-aggregation.logs1_east.remote-app-log-dir-suffix", Some("logs-tfile")),
        ("yarn.log-aggregation.logs2_west_2.remote-app-log-dir", Some("hdfs://west/logs")),
        ("yarn.log-aggregation.logs2_west_2.remote-app-log-dir-suffix", Some("logs")),
    ] {
        assert_eq!(conf.get(key), value, "{key}");
    }
}

#[test]
fn no_secret_leaves_in_a_config_or_a_comparison() {
    let own = [("fs.s3a.secret.key", "hunter2"), ("db.login", "hunter2")].map(|(key, it)| (key.into(), it.into()));
    let masters = Arc::new(OwnMasters { settings: own.into(), ..OwnMasters::default() });
    let sites = [site("s3", "fs.defaultFS=s3a://id:hunter2@bucket"), east(), Site { masters, ..west() }];

    let shown = format!("{:?} {:?}", client_settings(&sites, None), compare(&sites));

    assert!(!shown.contains("hunter2") && shown.contains("${env.HEDDLE_DB_LOGIN}"), "{shown}");
}

#[test]
fn the_renewer_of_tokens_stays_the_rm_and_the_gateway_is_admitted_beside_it() {
    let sites = [site("a", "yarn.resourcemanager.principal=rm/_HOST@R")];

    let conf = client_settings(&sites, Some(Principals { rpc: "heddle/gw@R", protections: Vec::new() }));

    let found = ["", ".pattern"].map(|end| conf.get(&format!("yarn.resourcemanager.principal{end}")));
    assert_eq!(found, [Some("rm/_HOST@R"), Some("heddle/*@R")]);
}

#[test]
fn a_nameservice_may_be_named_like_a_secret() {
    let conf = client_settings(&[site("a", "dfs.nameservices=compass dfs.ha.namenodes.compass=1,2")], None);

    assert_eq!(conf.get("dfs.ha.namenodes.compass"), Some("1,2"));
}

#[test]
fn a_members_own_setting_leaves_the_others_theirs() {
    let own = [("opts", "-Xmx3g"), ("size", "4096")].map(|(key, value)| (key.into(), value.into()));
    let masters = Arc::new(OwnMasters { settings: own.into(), ..OwnMasters::default() });
    let sites = [Site { masters, ..site("a", "opts=$X") }];

    let conf = client_settings(&sites, None);

    assert_eq!(conf.get("opts"), Some("${heddle.${env.HEDDLE_OPTS_SOURCE:-usual}.opts}"));
    assert_eq!((conf.get("heddle.usual.opts"), conf.get("size")), (Some("$X"), None));
    assert_eq!(compare(&sites).differences[0].subject, "size in masters.settings");
}

#[test]
fn only_a_mapreduce_master_is_told_of_its_homes_history_server() {
    let names =
        |site: Site, kind| Vec::from_iter(site.master_environment(kind).iter().map(|(a, b)| format!("{a}={b}")));

    let expected = [
        "HEDDLE_MAPREDUCE_JOBHISTORY_ADDRESS=e:10020",
        "HEDDLE_MAPREDUCE_JOBHISTORY_INTERMEDIATE_DONE_DIR=hdfs://east/done",
    ];
    assert_eq!(names(east(), MAPREDUCE), expected);
    assert_eq!([names(east(), "SPARK"), names(west(), MAPREDUCE)], [[""; 0]; 2]);
}

#[test]
fn a_member_lacks_only_a_name_that_another_defines() {
    let sites = [east(), west(), site("no-hdfs", "fs.defaultFS=/ dfs.ha.fencing.ssh.connect-timeout=1")];
    for (member, file_system, access) in [
        (0, "hdfs://west", FileAccess::All),
        (1, "hdfs://east", FileAccess::Lacks("hdfs://east".into())),
        (1, "hdfs://east:8020", FileAccess::Lacks("hdfs://east".into())),
        (1, "hdfs://nn.east:8020", FileAccess::All),
        (1, "hdfs://some-host", FileAccess::All),
        (0, "viewfs://v", FileAccess::Lacks("viewfs://v".into())),
        (2, "hdfs://east", FileAccess::Unknown),
        (2, "s3a://bucket", FileAccess::All),
    ] {
        let named = without_unused_ports(&sites, &[file_system.into()]);
        assert_eq!(file_access(&sites, &sites[member], &named), access, "{member} {file_system}");
    }
}

#[test]
fn members_differ_only_in_what_they_tell() {
    let subjects = |sites: &[Site]| Vec::from_iter(compare(sites).differences.into_iter().map(|it| it.subject));
    let closed = Site { unread: Some("403".into()), ..site("closed", "") };

    assert_eq!(subjects(&[east(), Site { name: west().name, ..east() }, closed.clone()]), [""; 0]);
    assert_eq!(
        subjects(&[east(), west()]).join("; "),
        "default file system; HDFS nameservices; MapReduce class path; log folders and formats; JobHistory server; \
         nameservice west"
    );
    assert_eq!(Vec::from_iter(compare(&[east(), closed.clone()]).unknown.into_keys()), [closed.name]);
}

#[test]
fn addresses_make_an_ha_set_where_there_are_several_or_a_master_must_know_its_home() {
    let gateway = |host: &str| {
        let at = |port| format!("{host}:{port}");
        Addresses { url: String::new(), http: at(1), is_https: false, rpc: at(2), scheduler: at(3) }
    };
    let (plain, balanced) = (MasterRoutes::default(), MasterRoutes { direct: false, home_is_proxy: true });
    let direct = MasterRoutes { direct: true, ..plain };
    for (hosts, routes, key, value) in [
        (&["a"][..], plain, "ha.enabled", None),
        (&["a"], plain, "admin.address", Some("a:2")),
        (&["a", "b"], plain, "ha.rm-ids", Some("heddle1,heddle2")),
        (&["a", "b"], plain, "scheduler.address.heddle2", Some("b:3")),
        (&["a"], direct, "scheduler.address.heddle2", Some("${env.HEDDLE_SCHEDULER_2:-a:3}")),
        (&["a"], balanced, "scheduler.address.heddle2", Some("a:3")),
        (&["a"], balanced, "webapp.address.heddle2", Some("${env.HEDDLE_WEB_2:-a:1}")),
    ] {
        let conf = address_settings(&Vec::from_iter(hosts.iter().map(|host| gateway(host))), routes);
        assert_eq!(conf.get(&format!("yarn.resourcemanager.{key}")), value, "{hosts:?} {routes:?}");
    }
}

#[test]
fn a_member_lends_only_if_a_container_would_run_there() {
    let with =
        |name, version, settings: &str| Site { version, ..site(name, &format!("yarn.acl.enable=false {settings}")) };
    let hdfs = |address| format!("dfs.nameservices=a dfs.namenode.rpc-address.a.1={address}");
    let shuffle = "yarn.nodemanager.aux-services=mr";
    let home = with("east", Version::V3_4, &format!("{shuffle} {}", hdfs("e:1")));
    for (other, kind, has_add_opens, obstacle) in [
        (with("west", Version::V3_5, "yarn.nodemanager.aux-services=spark,mr"), MAPREDUCE, true, None),
        (with("west", Version::V3_4, ""), "SPARK", false, Some("shuffle services")),
        (with("west", Version::V3_4, &format!("{shuffle} {}", hdfs("w:1"))), "SPARK", false, Some("nameservice a")),
        (site("west", ""), "SPARK", false, Some("cannot be read")),
        (with("west", Version::V3_3, shuffle), MAPREDUCE, false, None),
        (with("west", Version::V3_3, shuffle), MAPREDUCE, true, Some("<ADD_OPENS>")),
        (with("west", Version::V2_10, shuffle), MAPREDUCE, false, Some("another major release")),
        (with("west", Version::V2_10, shuffle), "SPARK", false, None),
    ] {
        let found = obstacle_to_containers(&home, &other, kind, has_add_opens);

        assert_eq!(found.as_ref().map(|it| it.contains(obstacle.unwrap_or("?"))), obstacle.map(|_| true), "{found:?}");
    }
}
