//! On the znodes of a real Router 3.4.2, which `tests/lab/java/RouterUser.java` had set up.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;

use super::homes::{Omission, imported};
use super::records::{Cluster, Membership, Policy, State};
use super::routes::Action;
use super::zookeeper::Entry;
use super::*;
use crate::config::Config;
use crate::model::{Clusters, Intent};
use crate::routing::Job;
use crate::store::{Store, TransactionEnd};

/// The names and values below one folder.
fn znodes(folder: &str) -> Vec<(String, Vec<u8>)> {
    let text = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/router/3.4.2.znodes"));
    let znode = |line: &str| {
        let (name, value) = line.strip_prefix(folder)?.split_once(' ')?;
        Some((name.to_owned(), BASE64_STANDARD.decode(value).unwrap()))
    };
    text.unwrap().lines().filter_map(znode).collect()
}

fn recorded<M: Message + Default>(folder: &str) -> Vec<M> {
    znodes(folder).iter().map(|(_, value)| M::decode(value.as_slice()).unwrap()).collect()
}

fn east_and_west() -> Vec<Member> {
    members(recorded("memberships/"), &mut Findings::default())
}

fn membership(id: &str, web: &str, state: State, heartbeat: i64) -> Membership {
    let cluster = Cluster { id: id.into() };
    Membership { cluster, web: web.into(), state: state.into(), heartbeat, ..Membership::default() }
}

/// The recorded policy of `queue`, changed.
fn policy(queue: &str, change: impl FnOnce(&mut Policy)) -> Policy {
    let mut policy = recorded::<Policy>("policies/").into_iter().find(|policy| policy.queue == queue).unwrap();
    change(&mut policy);
    policy
}

fn reworded(queue: &str, old: &str, new: &str) -> Policy {
    policy(queue, |it| it.parameters = String::from_utf8_lossy(&it.parameters).replace(old, new).into())
}

fn text(members: &[Member], policies: Vec<Policy>, findings: &mut Findings) -> String {
    config_text("sqlite:heddle.db", None, members, &routes(policies, members, findings))
}

fn load(members: &[Member], policies: Vec<Policy>) -> (Config, String) {
    let mut findings = Findings::default();
    let config = Config::parse("heddle.toml".as_ref(), &text(members, policies, &mut findings));
    (config.unwrap(), findings.notes.join("\n"))
}

fn action_of(policy: Policy) -> Action {
    routes(vec![policy], &east_and_west(), &mut Findings::default()).remove(0).action
}

fn route_of(config: &Config, queue: &str) -> Option<String> {
    config.routes.matching(&Job { queue: queue.into(), ..Job::default() }).name.clone()
}

#[test]
fn a_real_routers_members_and_policies_become_this_config() {
    let text = text(&east_and_west(), recorded("policies/"), &mut Findings::default());

    assert_eq!(text, include_str!("tests/expected.toml"));
}

#[test]
fn each_queue_meets_the_route_of_its_policy() {
    let (config, notes) = load(&east_and_west(), recorded("policies/"));

    for (queue, route) in [("root.prod.etl", "root.prod.etl"), ("", "default"), ("root.locked", "locked"), ("x", "*")] {
        assert_eq!(route_of(&config, queue).as_deref(), Some(route));
    }
    assert!(notes.contains(r#""root.prod.bi", "root.plan", "default", "*" let a job use several"#), "{notes}");
}

#[test]
fn weights_are_read_as_hadoop_3_5_writes_them() {
    let written = r#"{"routerPolicyWeights":{"west":0.3,"east":0.7},"amrmPolicyWeights":{"east":1.0}}"#;

    let action = action_of(policy("root.prod.bi", |it| it.parameters = written.into()));

    assert_eq!(action, Action::Weighted(vec![("east".parse().unwrap(), 0.7), ("west".parse().unwrap(), 0.3)]));
}

#[test]
fn containers_come_from_the_members_that_the_policy_names_for_them() {
    let with = |queue, containers: &str| {
        let written = format!(r#"{{"routerPolicyWeights":{{"east":1}}{containers}}}"#);
        policy(queue, |it| it.parameters = written.into())
    };
    let weights = r#","amrmPolicyWeights":{"east":0,"west":0.5,"gone":1}"#;
    for (policy, lenders, sign) in [
        (with("root.prod.bi", weights), "west=0.5", r#"no containers from "gone""#),
        (with("root.prod.bi", ""), "", "stay at their homes"),
        (with("root.prod.etl", weights), "", ""),
        (with("default", weights), "east=1 west=1", "must share their file systems"),
        (policy("root.plan", |_| ()), "east=1 west=1", ""),
    ] {
        let job = Job { queue: policy.queue.clone(), ..Job::default() };

        let (config, notes) = load(&east_and_west(), vec![policy]);

        let weights = config.routes.span_weights(&job).into_iter().map(|(name, weight)| format!("{name}={weight}"));
        assert_eq!(Vec::from_iter(weights).join(" "), lenders, "{}", job.queue);
        assert!(notes.contains(sign), "{sign}: {notes}");
    }
}

#[test]
fn a_policy_that_is_not_understood_is_unreadable_and_gives_no_route() {
    let with = |parameters: &str| policy("default", |it| it.parameters = parameters.into());
    for (policy, cause) in [
        (policy("default", |it| it.manager = "com.example.Own".into()), "com.example.Own"),
        (reworded("root.prod.bi", "0.7", "much"), "a weight is no number"),
        (reworded("root.prod.bi", r#""id""#, r#""name""#), "names no cluster"),
        (with(r#"{"weights":{"east":1}}"#), "no map of routerPolicyWeights"),
        (with(r#"{"routerPolicyWeights":[["east",1]]}"#), "no map of routerPolicyWeights"),
        (with(r#"{"routerPolicyWeights":{"east":{"weight":1}}}"#), "a weight is no number"),
        (with(""), "cannot be read"),
        (reworded("root.prod.bi", r#""amrmPolicyWeights":"#, r#""amrmPolicyWeights":7,"x":"#), "no map of amrm"),
    ] {
        let mut findings = Findings::default();

        let routes = routes(vec![policy], &east_and_west(), &mut findings);

        assert_eq!(routes, []);
        assert!(matches!(&findings.unreadable[..], [it] if it.contains(cause)), "{cause}: {findings:?}");
    }
}

#[test]
fn a_policy_that_weighs_no_member_refuses_jobs_as_in_the_router() {
    let (config, notes) = load(&east_and_west(), vec![reworded("root.prod.etl", "east", "gone")]);

    assert!(config.routes.rules[0].reject.is_some());
    for sign in [r#"loses "gone""#, "are refused", "the other queues"] {
        assert!(notes.contains(sign), "{sign}: {notes}");
    }
}

#[tokio::test]
async fn a_cluster_that_the_router_gives_no_jobs_is_drained_unless_it_is_disabled() {
    let states =
        [("a", State::Running), ("b", State::Decommissioning), ("c", State::Unhealthy), ("d", State::Unhealthy)];
    let members = members(states.map(|(id, state)| membership(id, id, state, 1)).into(), &mut Findings::default());
    let config = load(&members, Vec::new()).0;
    let (counterparts, store) = (counterparts(&members, &config), Store::attach(Store::IN_MEMORY).await.unwrap());
    let disable = |clusters: &mut Clusters| clusters.set_intent(&clusters.id_for(&members[3].name), Intent::Disabled);
    let import = async |then| {
        record_clusters(&members, &counterparts, &config, &store, then).await.unwrap();
        store.clusters().await.unwrap().intents.iter().map(|(id, intent)| format!("{id} {intent}")).collect::<Vec<_>>()
    };

    assert_eq!(import(TransactionEnd::RollBack).await, [""; 0]);
    assert_eq!(import(TransactionEnd::Commit).await, ["b draining", "c draining", "d draining"]);
    store.change_clusters(disable).await.unwrap();
    assert_eq!(import(TransactionEnd::Commit).await, ["b draining", "c draining", "d disabled"]);
}

#[test]
fn a_cluster_with_no_weight_is_not_offered() {
    assert_eq!(action_of(reworded("default", "0.75", "0.0")), Action::Priority(vec!["east".parse().unwrap()]));
}

#[test]
fn any_queue_name_and_weight_give_a_config_that_loads() {
    let odd = "a*[\"\\{\n";
    let policies = vec![policy("locked", |it| it.queue = odd.into()), reworded("root.prod.bi", "0.7", "3e38")];

    let (config, _) = load(&east_and_west(), policies);

    assert_eq!(route_of(&config, odd).as_deref(), Some(odd));
    assert_eq!(route_of(&config, &odd.replace('*', "b")), None);
}

#[test]
fn of_two_spellings_of_a_queue_the_path_wins() {
    let policies = vec![policy("locked", |it| it.queue = "etl".into()), policy("root.prod.etl", |_| ())];

    let (config, notes) = load(&east_and_west(), policies);

    assert_eq!(route_of(&config, "root.prod.etl").as_deref(), Some("root.prod.etl"));
    assert!(notes.contains(r#""etl" yields to that of "root.prod.etl""#), "{notes}");
}

#[test]
fn stale_clusters_are_left_out_and_odd_names_are_mended() {
    let mut findings = Findings::default();
    let registered = vec![
        membership("old", "a:1", State::Lost, 1),
        membership("sc 1", "a:1", State::Running, 2),
        membership("sc-1", "b:1", State::Unregistered, 3),
        membership("v1.2", "c:1", State::Running, 3),
        membership("gone", "d:1", State::Decommissioned, 3),
        membership("nowhere", "", State::Running, 3),
    ];

    let members = members(registered, &mut findings);

    let names: Vec<_> = load(&members, Vec::new()).0.members.iter().map(|it| it.name.to_string()).collect();
    assert_eq!(names, ["sc-1", "sc-1-2", "v1.2"]);
    for sign in [r#""old" is left"#, r#""gone" is left"#, "called sc-1-2", "ignores sc-1 "] {
        assert!(findings.notes.iter().any(|note| note.contains(sign)), "{sign}: {findings:?}");
    }
    assert!(matches!(&findings.unreadable[..], [it] if it.contains(r#""nowhere" has no usable"#)), "{findings:?}");
}

#[test]
fn homes_are_read_in_the_formats_of_hadoop_3_4_and_of_older_ones() {
    let members: HashMap<_, _> = east_and_west().into_iter().map(|member| (member.id, member.name)).collect();
    let read = |id: &str, value: &[u8], members| {
        let home = imported(&Entry { id: id.into(), value: value.into(), created: 0 }, members);
        home.map(|home| format!("{} {}", home.key, home.member)).map_err(|(why, _)| why)
    };
    let [(app, long), (reservation, short)] = ["applications/", "reservation/"].map(|it| znodes(it).remove(0));
    let none = HashMap::new();

    assert_eq!(read(&app, &long, &members), Ok(format!("{app} east")));
    assert_eq!(read(&reservation, &short, &members), Ok(format!("{reservation} west")));
    assert_eq!(read(&app, &short, &members), Ok(format!("{app} west")));
    assert_eq!(read(&app, &long, &none), Err(Omission::NoMember));
    for (id, value) in [("job_1_1", &long[..]), (&app, &long[..15]), (&app, &[])] {
        assert_eq!(read(id, value, &members), Err(Omission::Unreadable));
    }
}
