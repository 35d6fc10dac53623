use proptest::prelude::*;
use serde_json::{Value, json};
use yarn_api::Records;

use super::*;
use crate::merge::{apps, nodes, rest};

fn scan<E: Element>(elements: Value) -> Records<E> {
    list::scan(json!({ E::KEYS[0]: { E::KEYS[1]: elements } }).to_string().into()).unwrap().into()
}

fn applications(first: Value, second: Value) -> Vec<Row<ApplicationSummary>> {
    rows(&apps::merged([scan(first), scan(second)], false, rest::add_usage))
}

fn job(number: u32, name: &str, user: &str, queue: &str, state: &str) -> Value {
    json!({ "id": format!("application_1_{number:04}"), "name": name, "user": user, "queue": queue, "state": state })
}

fn five_jobs() -> Vec<Row<ApplicationSummary>> {
    applications(
        json!([
            job(10_000, "Übung", "alice", "root.prod.etl", "RUNNING"),
            job(2, "b report", "bob", "root.production", "FAILED"),
            job(9999, "Zeta", "alice", "root.etl", "FINISHED"),
        ]),
        json!([job(1, "A Report", "alice", "etl", "RUNNING"), job(3, "c", "bob", "root.prod.bi", "RUNNING")]),
    )
}

fn ask<S: Summary<Filter: serde::de::DeserializeOwned> + Serialize>(
    rows: &[Row<S>],
    filter: Value,
    search: &str,
) -> Value {
    let window = Window { search: search.to_owned(), descending: false, offset: 0, limit: 10 };
    json!(page(rows, &serde_json::from_value(filter).unwrap(), &window))
}

fn column<'p>(page: &'p Value, key: &str) -> Vec<&'p str> {
    page["rows"].as_array().unwrap().iter().map(|row| row[key].as_str().unwrap()).collect()
}

#[test]
fn searches_filters_and_orders_leave_the_right_rows() {
    for (filter, search, names) in [
        (json!({}), "", &["A Report", "b report", "c", "Zeta", "Übung"][..]),
        (json!({ "sort": "user", "state": "running,FAILED" }), "", &["A Report", "Übung", "b report", "c"]),
        (json!({ "sort": "name", "cluster": "m0", "user": "" }), "", &["b report", "Zeta", "Übung"]),
        (json!({}), " REPORT  alice", &["A Report"]),
        (json!({}), "üBUNG", &["Übung"]),
        (json!({}), "_9999", &["Zeta"]),
        (json!({ "user": "ali" }), "", &[]),
    ] {
        assert_eq!(column(&ask(&five_jobs(), filter.clone(), search), "name"), names, "{filter} {search}");
    }
}

#[test]
fn a_filter_is_counted_under_all_the_others() {
    let page = ask(&five_jobs(), json!({ "user": "alice", "state": "RUNNING" }), "");
    let counts = |pairs: [(&str, u32); 2]| json!(pairs.map(|(value, count)| json!({ "value": value, "count": count })));

    assert_eq!((&page["total"], &page["matching"]), (&json!(5), &json!(2)));
    assert_eq!(page["facets"]["user"], counts([("alice", 2), ("bob", 1)]));
    assert_eq!(page["facets"]["state"], counts([("RUNNING", 2), ("FINISHED", 1)]));
    assert_eq!(page["facets"]["cluster"], counts([("m0", 1), ("m1", 1)]));
}

#[test]
fn an_offset_past_the_end_gives_the_last_page() {
    let window = Window { search: String::new(), descending: false, offset: usize::MAX, limit: 2 };
    let [last, empty] = [five_jobs(), Vec::new()].map(|rows| page(&rows, &ApplicationFilter::default(), &window));

    assert_eq!([(last.offset, last.rows.len()), (empty.offset, empty.rows.len())], [(4, 1), (0, 0)]);
}

#[test]
fn the_parts_of_an_application_make_one_row_of_bounded_size() {
    let id = "application_1_0001";
    let rows = applications(
        json!([{ "id": id, "name": "UnmanagedAM-x", "unmanagedApplication": true, "allocatedMB": 1024 }, { "id": 7 }]),
        json!([{ "id": id, "name": "€".repeat(1000), "allocatedMB": 2048, "allocatedVCores": -1, "progress": "NaN" }]),
    );
    let page = ask(&rows, json!({}), "");

    assert_eq!((column(&page, "cluster"), column(&page, "name")), (vec!["m1"], vec![&*"€".repeat(85)]));
    assert_eq!(["memory_mb", "vcores", "progress"].map(|key| page["rows"][0][key].as_i64().unwrap()), [3072, 0, 0]);
}

#[test]
fn nodes_are_listed_once_in_natural_order() {
    let first = json!([{ "id": "w10:1", "state": "LOST" }, { "id": "w2:1", "nodeLabels": ["gpu"] }]);
    let lists = [("m0", first), ("m1", json!([{ "id": "w10:1", "state": "RUNNING" }]))];
    let merged = nodes::merge(lists.map(|(name, list)| (name.parse().unwrap(), scan(list))).into(), &[]);
    let rows = rows::<NodeSummary>(&merged);
    let all = ask(&rows, json!({}), "");

    assert_eq!((column(&all, "id"), column(&all, "cluster")), (vec!["w2:1", "w10:1"], vec!["m0", "m1"]));
    assert_eq!(column(&ask(&rows, json!({ "label": "gpu" }), ""), "id"), ["w2:1"]);
    assert_eq!(column(&ask(&rows, json!({ "label": "<DEFAULT_PARTITION>" }), ""), "id"), ["w10:1"]);
}

proptest! {
    #[test]
    fn a_sorted_part_equals_that_part_of_a_whole_sort(mut items: Vec<u8>, from: usize, to: usize, descending: bool) {
        let [from, to] = [from, to].map(|end| end % (items.len() + 1));
        let (part, mut whole) = (from.min(to)..from.max(to), items.clone());
        whole.sort_by_key(|item| if descending { !item } else { *item });

        sort_part(&mut items, part.clone(), descending);

        prop_assert_eq!(&items[part.clone()], &whole[part]);
    }
}
