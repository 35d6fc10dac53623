mod security;

use std::path::Path;
use std::time::Duration;

use super::{Config, Sources, WebAddress};

/// Loads `heddle.toml` and the flags in a folder with these files. An error comes without the folder's path.
fn load(files: &[(&str, &str)], flags: &[&str]) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let root = format!("{}/", folder.path().display());
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let sources = Sources {
        file: Some(folder.path().join("heddle.toml")).filter(|file| file.exists()),
        clusters: flags.iter().map(|flag| flag.replace("HERE/", &root).parse().unwrap()).collect(),
    };
    Config::load(&sources).map_err(|error| error.to_string().replace(&root, ""))
}

fn toml(text: &str) -> Result<Config, String> {
    load(&[("heddle.toml", text)], &[])
}

fn site(properties: &[(&str, &str)]) -> String {
    let row = |(name, value): &(&str, &str)| {
        let name = name.replace("rm.", "yarn.resourcemanager.");
        format!("<property><name>{name}</name><value>{value}</value></property>\r\n")
    };
    format!("\u{feff}<configuration>\r\n{}</configuration>", properties.iter().map(row).collect::<String>())
}

fn addresses(config: &Config) -> Vec<String> {
    let rms = config.members.iter().flat_map(|member| &member.resource_managers);
    rms.map(|rm| format!("{} {}", rm.web, rm.rpc.as_deref().unwrap_or("-"))).collect()
}

#[test]
fn web_addresses_are_read_as_people_write_them() {
    for (written, meant) in [
        ("rm1", "http://rm1:8088"),
        (" rm1:80/ ", "http://rm1"),
        ("HTTPS://RM1:8090/", "https://rm1:8090"),
        ("http://rm1:8088/cluster/apps?x=1#y", "http://rm1:8088"),
        ("http://edge/yarn/ws/v1/cluster", "http://edge/yarn"),
        ("https://knox/gateway/t/resourcemanager/", "https://knox/gateway/t/resourcemanager/v1"),
        ("https://knox/hub/api/resourcemanager/v1/cluster/apps", "https://knox/hub/api/resourcemanager/v1"),
        ("http://edge/resourcemanager", "http://edge/resourcemanager"),
        ("[::1]", "http://[::1]:8088"),
    ] {
        assert_eq!(written.parse::<WebAddress>().unwrap().as_str(), meant);
    }
    for written in ["", "hdfs://nn:8020", "rm1:port", "http://user:secret@rm1"] {
        assert!(written.parse::<WebAddress>().is_err_and(|error| !error.contains("secret")), "{written}");
    }
}

#[test]
fn members_keep_the_order_of_the_file_and_their_own_limits() {
    let text = "\u{feff}[limits]\r\nanswer_timeout = '3s'\r\n[clusters.z]\r\nresource_managers = ['z']\r\n\
                [clusters.a]\r\nresource_managers = ['a']\r\nanswer_timeout = '1m'\r\nrpc = ['a']\r\n";
    let config = load(&[("heddle.toml", text)], &["m=m1,m2"]).unwrap();

    assert_eq!(addresses(&config), ["http://z:8088 -", "http://a:8088 a:8032", "http://m1:8088 -", "http://m2:8088 -"]);
    let deadlines: Vec<_> = config.members.iter().map(|member| member.limits.answer_timeout).collect();
    assert_eq!(deadlines, [3, 60, 3].map(Duration::from_secs));
}

#[test]
fn an_error_names_its_line_its_cause_and_a_way_out() {
    const EAST: &str = "[clusters.east]\nresource_managers = ['rm']\n";
    for (text, expected) in [
        (
            format!("{EAST}resource_manager = []"),
            "heddle.toml:3:1: unknown key `resource_manager`, expected one of `resource_managers`",
        ),
        (format!("{EAST}[mrege]"), "heddle.toml:3:2: unknown key `mrege`"),
        (format!("{EAST}answer_timeout = 10"), "heddle.toml:3:18: write a duration"),
        (format!("{EAST}connect_timeout = '0s'"), "heddle.toml:3:19: this wait must be longer than 0"),
        (format!("{EAST}rpc = ['a', 'b']"), "heddle.toml:3:7: give one address for each"),
        (format!("{EAST}[listen]\nhttp = 'any'"), "heddle.toml:4:8: \"any\" is no address to listen on: write IP:PORT"),
        (
            format!("{EAST}[clusters.west]\nresource_managers = ['rm:8088/']"),
            "heddle.toml:3:11: http://rm:8088 already belongs to \"east\"",
        ),
        ("[clusters.east]".into(), "heddle.toml:1:11: cluster \"east\" needs either resource_managers"),
        ("[clusters.'a b']".into(), "heddle.toml:1:11: \"a b\" is no cluster name"),
        ("[clusters.east]\nhadoop_conf = 'nowhere'".into(), "heddle.toml:1:11: cluster \"east\": cannot read nowhere"),
        (String::new(), "heddle.toml: it names no cluster: add a [clusters.NAME] table"),
    ] {
        let error = toml(&text).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn a_web_port_that_listens_everywhere_is_on_the_host_of_the_rpc_port() {
    let yarn = site(&[("rm.address", "rm.east:8032"), ("rm.webapp.address", "0.0.0.0:8089")]);

    let config = load(&[("yarn-site.xml", &yarn)], &["east=HERE/"]).unwrap();

    assert_eq!(addresses(&config), ["http://rm.east:8089 rm.east:8032"]);
}

#[test]
fn a_hadoop_folder_gives_an_ha_set_with_its_variables_expanded() {
    let yarn = site(&[
        ("rm.ha.enabled", " TRUE "),
        ("rm.ha.rm-ids", "one, two"),
        ("rm.hostname.one", "a.${domain}"),
        ("rm.hostname.two", "b.${domain}"),
        ("rm.webapp.address.two", "0.0.0.0:9088"),
        ("rm.address.two", "${yarn.resourcemanager.hostname.two}:9032"),
    ]);
    let files = [("yarn-site.xml", &*yarn), ("core-site.xml", &site(&[("domain", "east")]))];
    let expected = ["http://a.east:8088 a.east:8032", "http://b.east:9088 b.east:9032"];

    assert_eq!(addresses(&load(&files, &["east=HERE/"]).unwrap()), expected);
    assert_eq!(addresses(&load(&files, &["east=HERE/yarn-site.xml"]).unwrap()), expected);
    assert_eq!(
        addresses(&load(&[files[0], files[1], ("heddle.toml", "clusters.east.hadoop_conf = '.'")], &[]).unwrap()),
        expected
    );
}

#[test]
fn a_hadoop_file_may_ask_for_https_or_name_only_the_rpc_port() {
    let yarn = site(&[("yarn.http.policy", "HTTPS_ONLY"), ("rm.address", "rm")]);
    assert_eq!(addresses(&load(&[("yarn-site.xml", &yarn)], &["east=HERE/"]).unwrap()), ["https://rm:8090 rm:8032"]);
}

#[test]
fn a_hadoop_file_that_leads_nowhere_is_refused() {
    for (properties, expected) in [
        (
            &[("rm.ha.enabled", "true"), ("rm.ha.rm-ids", "a")][..],
            "yarn-site.xml: it names no host for the ResourceManager: set yarn.resourcemanager.hostname.a",
        ),
        (&[("rm.ha.enabled", "true")], "yarn-site.xml:2: HA is on, but no ResourceManager is listed"),
        (
            &[("rm.hostname", "${nothing}")],
            "yarn-site.xml:2: yarn.resourcemanager.hostname is \"${nothing}\", whose variable is not set",
        ),
        (&[("rm.address", "rm:port")], "yarn-site.xml:2: yarn.resourcemanager.address: \"rm:port\" is no address"),
    ] {
        let error = load(&[("yarn-site.xml", &site(properties))], &["east=HERE/"]).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn every_example_config_loads() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("router-config");
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = files.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect();

    assert!(!examples.is_empty());
    for file in examples {
        Config::load(&Sources { file: Some(file), clusters: Vec::new() }).unwrap();
    }
}
