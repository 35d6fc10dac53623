//! `heddle plan`, as an operator runs it. The arithmetic has its own tests.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Process, Stub, heddle};

const QUEUES: &str = include_str!("../queues/capacity-scheduler.xml");
const SIZE: &str = "w[1-10]= res=102400:40";

struct Folder(TempDir);

impl Folder {
    /// Holds the example as `queues.xml`, and its cluster as `cluster.json`.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.with("queues.xml", QUEUES).with("cluster.json", include_str!("../queues/cluster.json"))
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.0.path().join(name), content).unwrap();
        self
    }

    async fn plan(&self, arguments: &[&str]) -> (i32, String) {
        heddle(self.0.path(), &[&["plan"], arguments].concat()).await
    }

    async fn json(&self, arguments: &[&str]) -> Value {
        let (code, output) = self.plan(&[arguments, &["--json"]].concat()).await;
        assert_eq!(code, 0, "{output}");
        serde_json::from_str(&output).unwrap()
    }
}

fn with_property(name: &str, value: &str) -> String {
    QUEUES.replace("</configuration>", &format!("<property name='{name}' value='{value}'/></configuration>"))
}

#[tokio::test]
async fn the_manual_shows_what_it_prints() {
    let manual = include_str!("../../docs/plan.md");
    let (_, example) = manual.split_once(&format!("--nodes '{SIZE}'\n")).unwrap();
    let (example, _) = example.split_once('…').unwrap();

    let folder = Folder::new().with("capacity-scheduler.xml", QUEUES);
    let (code, output) = folder.plan(&["capacity-scheduler.xml", "--nodes", SIZE]).await;

    assert_eq!((code, &output[..example.len()]), (0, example));
    assert!(output.contains("MISREAD capacity-scheduler.xml:29: "), "{output}");
    assert!(output.contains("Left out: concerns auto-created queues\n  capacity-scheduler.xml:53: "), "{output}");
}

#[tokio::test]
async fn a_file_a_description_and_a_live_cluster_give_the_same_plan() {
    let (folder, nodes) = (Folder::new(), format!("{SIZE};s[1-2]=ssd res=131072:32"));
    let cluster = Process::start(folder.0.path(), &["sim", "--http", "127.0.0.1:0", "--nodes", &nodes]).await;

    let plan = folder.json(&["queues.xml", "--resources", "cluster.json"]).await;

    assert_eq!(plan["queues"]["root.prod"][""]["min"], json!({ "memory-mb": 716799, "vcores": 279 }));
    assert_eq!(plan["queues"]["root.dev"]["ssd"]["max"], json!({ "memory-mb": 262144, "vcores": 64 }));
    assert_eq!(folder.json(&["queues.xml", "--nodes", &nodes]).await, plan);
    assert_eq!(folder.json(&["queues.xml", "--from", &cluster.url("/")]).await, plan);
}

#[tokio::test]
async fn files_saved_on_windows_give_the_same_plan() {
    let windows = |text: &str| -> Vec<u8> {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    let clean = Folder::new();
    let saved = Folder::new()
        .with("queues.xml", windows(&QUEUES.replace("UTF-8", "UTF-16")))
        .with("cluster.json", windows(include_str!("../queues/cluster.json")));

    let arguments = ["queues.xml", "--resources", "cluster.json"];
    assert_eq!(saved.json(&arguments).await, clean.json(&arguments).await);
    let (code, output) = saved.with("queues.xml", windows(QUEUES)).plan(&arguments).await;
    assert!(code == 1 && output.contains("not in the encoding that it declares"), "{output}");
}

#[tokio::test]
async fn a_refusal_exits_with_1_and_says_where() {
    let folder = Folder::new().with("bad.xml", QUEUES.replace(">70<", ">70%<"));

    let (code, output) = folder.plan(&["bad.xml", "--nodes", SIZE]).await;

    assert_eq!(code, 1);
    assert!(output.contains("bad.xml:9: yarn.scheduler.capacity.root.prod.capacity: \"70%\" is not a"), "{output}");
}

#[tokio::test]
async fn a_site_file_raises_the_largest_container() {
    let site = "<configuration><property name='yarn.scheduler.maximum-allocation-mb' value='65536'/></configuration>";
    let large = with_property("yarn.scheduler.capacity.root.dev.maximum-allocation-mb", "65536");
    let folder = Folder::new().with("large.xml", large).with("site.xml", site);

    let (code, output) = folder.plan(&["large.xml", "--nodes", SIZE]).await;

    assert!(code == 1 && output.contains("give it with --site"), "{output}");
    assert_eq!(folder.plan(&["large.xml", "--nodes", SIZE, "--site", "site.xml"]).await.0, 0);
}

#[tokio::test]
async fn a_diff_lists_only_what_changes() {
    let folder = Folder::new().with("next.xml", QUEUES.replace("users", "people").replace(">40<", ">50<"));
    let arguments = ["queues.xml", "--nodes", SIZE, "--diff", "next.xml"];

    let (text, diff) = (folder.plan(&arguments).await.1, folder.json(&arguments).await["diff"].take());

    assert!(diff.as_object().unwrap().keys().eq(["root.dev", "root.people", "root.users"]));
    assert_eq!(diff["root.users"][""]["after"], Value::Null);
    assert!(["160 → 200", "added", "removed"].iter().all(|part| text.contains(part)), "{text}");
    assert!(!text.contains("root.prod") && !text.contains("arnings"), "{text}");
}

#[tokio::test]
async fn a_bad_size_names_its_cause() {
    for (content, cause) in [
        (r#"{"": {"memory": 1024, "vcores": 1}}"#, r#"has no "memory-mb""#),
        (r#"{"": {"memory-mb": -1, "vcores": 1}}"#, "negative"),
        (r#"{"memory-mb": 1024, "vcores": 1}"#, "it should look like"),
        ("{}", "names no partition"),
    ] {
        let (code, output) = Folder::new().with("size", content).plan(&["queues.xml", "--resources", "size"]).await;
        assert!(code == 1 && output.contains(cause), "{content}: {output}");
    }
}

#[tokio::test]
async fn an_empty_answer_is_not_taken_for_an_empty_cluster() {
    let (folder, stub) = (Folder::new(), Stub::start(1));
    stub.answer("nodes", "{}");

    let (code, output) = heddle(folder.0.path(), &["plan", "queues.xml", "--from", &stub.url()]).await;

    assert!(code == 1 && output.contains("that is no node list"), "{output}");
}

#[tokio::test]
async fn xml_that_an_rm_cannot_parse_is_refused_with_its_line() {
    let file = |before: &str, inside: &str, after: &str| {
        let queues = "<property name='yarn.scheduler.capacity.root.queues' value='a'/>\
                      <property name='yarn.scheduler.capacity.root.a.capacity' value='100'/>";
        format!("{before}<?xml version='1.0'?>\n<configuration>{queues}\n{inside}</configuration>\n{after}")
    };
    let plan = async |text| Folder::new().with("q.xml", text).plan(&["q.xml", "--nodes", SIZE]).await;
    assert_eq!(plan(file("", "<!-- fine -->", "<!-- fine -->\n")).await.0, 0);
    for (text, line, cause) in [
        (file("<!-- ours -->\n", "", ""), 2, "nothing may come before <?xml"),
        (file("\n", "", ""), 2, "nothing may come before <?xml"),
        (file("", "", "").replace("1.0", "2.0"), 1, "must be 1.0"),
        (file("", "", ":wq\n"), 4, "only comments may stand"),
        (file("", "<!-- old -- new -->", ""), 3, "hold no other --"),
        (file("", "<description>R & D</description>", ""), 3, "&amp;"),
        (file("", "<description>\u{1b}[0m</description>", ""), 3, "character"),
        (file("", "<description lang='en' lang='de'/>", ""), 3, "lang"),
        (file("", "<xi:include href='x'><xi:fallback/></xi:include>", ""), 3, "xmlns:xi"),
    ] {
        let (code, output) = plan(text).await;

        let place = format!("q.xml:{line}: this is not well-formed XML");
        assert!(code == 1 && output.contains(&place) && output.contains(cause), "{cause}: {output}");
    }
}

#[tokio::test]
async fn the_files_of_a_fair_scheduler_are_named_as_such() {
    let class = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler";
    let site = format!(
        "<configuration><property name='yarn.resourcemanager.scheduler.class' value='{class}'/></configuration>"
    );
    let folder = Folder::new().with("fair.xml", "<allocations><queue name='a'/></allocations>").with("site.xml", site);

    for (arguments, cause) in [
        (&["fair.xml"][..], "fair.xml:1: this is a Fair Scheduler's"),
        (&["queues.xml", "--site", "site.xml"], "site.xml:1: the cluster runs the FairScheduler"),
    ] {
        let (code, output) = folder.plan(&[arguments, &["--nodes", SIZE]].concat()).await;

        assert!(code == 1 && output.contains(cause), "{output}");
    }
}

#[tokio::test]
async fn a_list_of_nodes_may_have_an_entry_on_each_line() {
    let plan = async |nodes| Folder::new().json(&["queues.xml", "--nodes", nodes]).await;

    let lines = plan("a= res=8192:4\r\nb= res=4096:2;\r\n\r\nc=ssd res=1024:1\r\n").await;

    assert_eq!(lines, plan("a= res=8192:4;b= res=4096:2;c=ssd res=1024:1").await);
}
