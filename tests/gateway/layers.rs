//! The layers inside the gateway's crate, as in `docs/architecture.md`. Between crates, the compiler checks them.

use std::path::{Path, PathBuf};

const ROWS: &[&[&str]] = &[
    &["model"],
    &["telemetry", "routing", "security", "site"],
    &["pool"],
    &["span"],
    &["config"],
    &["merge"],
    &["store"],
    &["member", "import"],
    &["protocol"],
    &["federation"],
    &["rest"],
    &["rpc", "relay"],
    &["admin"],
    &["cli"],
];

const PURE: &[&str] = &["tokio", "std::fs", "std::net::Tcp", "Instant::now", "SystemTime", "rand::rng", "rand::random"];
const FRONT_END: &[&str] = &["crate::store", "crate::member"];

/// What a module must not know, beyond the rows.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("model", PURE),
    ("routing", PURE),
    ("pool", PURE),
    ("span", PURE),
    ("site", PURE),
    ("merge", PURE),
    ("merge", &["crate::config"]),
    (
        "federation",
        &["axum", "http::", "yarn_api::json", "yarn_api::proto", "yarn_api::rest", "hadoop_rpc::Call", "yarn_sim"],
    ),
    ("rest", FRONT_END),
    ("rpc", FRONT_END),
    ("relay", FRONT_END),
    ("admin", FRONT_END),
];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn row(module: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("the module {module:?} has no layer"))
}

/// The modules that `crate::a` and `crate::{a, b}` name.
fn imports(code: &str) -> Vec<&str> {
    let first_name =
        |path: &'_ str| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap().len();
    let paths = code.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| &path.trim_start()[..first_name(path)]).filter(|name| !name.is_empty()).collect()
}

fn breaches(module: &str, code: &str) -> Vec<String> {
    let upward = imports(code).into_iter().filter(|name| *name != module && row(name) >= row(module));
    let forbidden = FORBIDDEN.iter().filter(|(name, _)| *name == module).flat_map(|(_, words)| *words).copied();
    let product = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
    upward.chain(forbidden.filter(|word| product.contains(word))).map(str::to_owned).collect()
}

#[test]
fn modules_import_only_from_the_rows_above() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for file in sources(&root) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let only_for_tests = ["tests.rs", "recorded.rs"].iter().any(|name| file.ends_with(name));
        if !["lib", "main"].contains(&top) && !only_for_tests {
            assert_eq!(breaches(top, &std::fs::read_to_string(&file).unwrap()), [""; 0], "{}", file.display());
        }
    }
}

#[test]
fn no_route_of_heddles_own_api_bypasses_the_table_that_describes_it() {
    for file in sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let code: String = std::fs::read_to_string(&file).unwrap().split_whitespace().collect();

        assert!(!code.contains(r#".route("/heddle/"#), "{}: add the route with api_route", file.display());
    }
}

#[test]
fn the_check_sees_a_breach() {
    assert_eq!(breaches("merge", "use crate::{model, member::Member};\nuse tokio::time;"), ["member", "tokio"]);
    assert_eq!(breaches("rest", "use crate::admin::router;"), ["admin"]);
}
