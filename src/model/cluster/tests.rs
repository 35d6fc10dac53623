use super::*;

/// Each member is `NAME=ADDRESS[,ADDRESS][@TIMESTAMP]`.
fn observed(config: &str) -> Vec<Observed> {
    let member = |text: &str| {
        let (name, rest) = text.split_once('=').unwrap();
        let (addresses, timestamp) = rest.split_once('@').unwrap_or((rest, ""));
        Observed {
            first_intent: None,
            name: name.parse().unwrap(),
            addresses: addresses.split(',').map(String::from).collect(),
            issued: Timestamps(timestamp.parse().into_iter().collect()),
            found: Timestamps::default(),
            id: None,
        }
    };
    config.split(' ').map(member).collect()
}

fn id(text: &str) -> ClusterId {
    ClusterId(text.parse().unwrap())
}

fn register(clusters: &mut Clusters, config: &str, registration: Registration) -> String {
    clusters.register(&observed(config), registration).iter().map(ClusterId::as_str).collect::<Vec<_>>().join(" ")
}

fn after(config: &str) -> Clusters {
    let mut clusters = Clusters::default();
    register(&mut clusters, config, Registration::First);
    clusters
}

#[test]
fn a_member_is_recognized_by_its_rms_and_not_by_its_name() {
    for (config, ids) in [
        ("north=e1,e2 south=w1", "east west"),
        ("west=e1,e2 east=w1", "east west"),
        ("east=n1 east-old=e1,e2", "east.2 east"),
        ("east=n1@30", "east.2"),
        ("north=e2,e3 west=w1,w2", "east west"),
        ("north=e2 east=e1", "north east"),
        ("east=n1@30 north=proxy@10", "east.2 east"),
        ("east=e1@10 twin=proxy@10", "east twin"),
    ] {
        let mut clusters = after("east=e1,e2@10 west=w1@20");

        assert_eq!(register(&mut clusters, config, Registration::First), ids, "{config}");
        assert_eq!(register(&mut clusters, config, Registration::Repeat), ids, "{config}, again");
    }
}

#[test]
fn replicas_with_different_configs_do_not_write_by_turns() {
    let old = "east=e1@10 west=w1@20";
    for new in ["west=e1@10 east=w1@20", "east=n1@30", "east=proxy@10", "east=e1,e2@10"] {
        let mut clusters = after(old);
        register(&mut clusters, new, Registration::First);
        let settled = clusters.clone();

        for config in [old, new] {
            register(&mut clusters, config, Registration::Repeat);
            assert_eq!(clusters, settled, "{new}");
        }
    }
}

#[test]
fn an_intent_passes_with_a_name_only_if_its_cluster_has_left_the_config() {
    for (config, intent, name) in
        [("east=n1", Intent::Disabled, "east.old"), ("east=n1 north=e1", Intent::Active, "north")]
    {
        let mut clusters = after("east=e1");
        clusters.set_intent(&id("east"), Intent::Disabled);

        register(&mut clusters, config, Registration::First);

        assert_eq!([clusters.intent(&id("east.2")), clusters.intent(&id("east"))], [intent, Intent::Disabled]);
        assert_eq!(clusters.name_of(&id("east")).as_str(), name);
    }
}

#[test]
fn a_member_that_answers_late_is_united_with_its_cluster() {
    for (order, intent) in [(None, Intent::Draining), (Some(Intent::Active), Intent::Active)] {
        let mut clusters = after("east=e1@10");
        clusters.set_intent(&id("east"), Intent::Draining);
        register(&mut clusters, "east=n1@30 north=proxy", Registration::First);
        if let Some(order) = order {
            clusters.set_intent(&id("north"), order);
        }

        register(&mut clusters, "east=n1@30 north=proxy@10", Registration::Repeat);

        assert_eq!(clusters.ids_of(&id("east")), [id("north"), id("east")]);
        assert_eq!(["north", "east", "east.2"].map(|it| clusters.intent(&id(it))), [intent, intent, Intent::Active]);
        assert_eq!(register(&mut clusters, "east=e1", Registration::Repeat), "north");
    }
}

#[test]
fn the_longest_name_can_pass_to_another_cluster() {
    let name = "n".repeat(64);
    let mut clusters = after(&format!("{name}=a"));

    register(&mut clusters, &format!("{name}=b"), Registration::First);

    let json = serde_json::to_string(&clusters.by_id).unwrap();
    assert_eq!(serde_json::from_str::<BTreeMap<ClusterId, Cluster>>(&json).unwrap().len(), 2);
}
