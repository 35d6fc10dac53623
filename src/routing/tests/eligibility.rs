use super::*;

/// Why `a` is dropped once `change` is made to it, or `None` if it is kept.
fn obstacle(job: &Job, change: impl FnOnce(&mut Candidate)) -> Option<String> {
    let mut world = World::new();
    change(&mut world.members[0]);
    let Decision { mut findings, certainty, .. } = world.decide(job);
    let finding = findings.swap_remove(0);
    (finding.status == Status::Dropped || certainty == Certainty::Unlikely).then_some(finding.reason)
}

fn scheduler(scheduler: Scheduler) -> impl FnOnce(&mut Candidate) {
    move |member| Arc::make_mut(&mut member.queues).scheduler = scheduler
}

fn deny(member: &mut Candidate) {
    member.rights = Arc::new(Rights::default().with([("root.prod.etl".to_owned(), false)].into()));
}

#[test]
fn a_member_is_dropped_with_its_reason() {
    let etl = job("etl");
    let labelled = Job { label: Some("ssd".into()), ..job("etl") };
    let sized = |master| Job { master, ..job("etl") };
    let bar_label = |member: &mut Candidate| {
        Arc::make_mut(&mut member.inventory).labels = Some(["ssd".to_owned()].into());
        queue_of(member, "root.prod.etl").labels = Some(BTreeSet::new());
    };
    let cases = [
        (obstacle(&etl, |it| it.health = Health::Down), "it is down"),
        (obstacle(&etl, |it| it.health = Health::Standby), "it has no active ResourceManager"),
        (obstacle(&etl, |it| it.intent = Intent::Draining), "it is draining"),
        (obstacle(&etl, |it| it.intent = Intent::Disabled), "it is disabled"),
        (obstacle(&etl, |it| queue_of(it, "root.prod.etl").stopped = true), "its queue root.prod.etl is stopped"),
        (obstacle(&etl, deny), "it denies this user the queue root.prod.etl"),
        (obstacle(&etl, |it| it.rights = Arc::new(Rights::refused())), "it refuses this caller"),
        (obstacle(&Job { master_label: Some("gpu".into()), ..job("etl") }, |_| ()), "it has no node label gpu"),
        (obstacle(&job("root.ml"), |_| ()), "it has no queue root.ml and cannot create it"),
        (obstacle(&job("prod"), |_| ()), "its queue root.prod is no leaf"),
        (
            obstacle(&Job { purpose: Purpose::Reserve, ..job("etl") }, |_| ()),
            "its queue root.prod.etl takes no reservations",
        ),
        (obstacle(&labelled, |_| ()), "it has no node label ssd"),
        (obstacle(&labelled, bar_label), "its queue root.prod.etl may not use the node label ssd"),
        (obstacle(&sized([("yarn.io/gpu", 1)].into_iter().collect()), |_| ()), "it has no resource type yarn.io/gpu"),
        (
            obstacle(&sized(Resource::new(9000, 1)), |_| ()),
            "the master needs 9000 memory-mb, and its largest container has 8192",
        ),
        (
            obstacle(&etl, |it| queue_of(it, "root.prod.etl").largest_container = Some(Resource::new(512, 0))),
            "the master needs 1024 memory-mb, and its largest container has 512",
        ),
    ];
    for (found, expected) in cases {
        assert_eq!(found.as_deref(), Some(expected));
    }
}

fn without(path: &'static str) -> impl Fn(&mut Candidate) {
    move |member| {
        let tree = &mut Arc::make_mut(&mut member.queues).tree;
        *tree = tree.iter().filter(|(own, _)| *own != path).map(|(own, it)| (own.to_owned(), it.clone())).collect();
    }
}

#[test]
fn a_full_member_that_is_known_to_take_the_job_comes_before_any_that_may() {
    type Change = fn(&mut Candidate);
    let cases: [(&str, Change); 8] = [
        ("", |it| without("root.default")(it)),
        ("default", |it| without("root.default")(it)),
        ("default", |it| queue_of(it, "root.default").stopped = true),
        ("etl", |it| {
            without("root.prod.etl")(it);
            queue_of(it, "root.users").kind = QueueKind::AutoCreateParent;
        }),
        ("etl", |it| scheduler(Scheduler::Fair)(it)),
        ("etl", |it| it.queues = Arc::default()),
        ("etl", |it| it.unanswered = true),
        ("etl", |it| it.health = Health::Degraded),
    ];
    for (index, (queue, change)) in cases.into_iter().enumerate() {
        for rule in [Route::default(), Route { fallback: names(&["b"]), ..Route::default() }] {
            let mut world = World { members: vec![member("a", 60_000.0), member("b", -5000.0)], rules: vec![rule] };
            change(&mut world.members[0]);
            assert_eq!(world.home(&job(queue)), "b", "case {index}");

            world.members.pop();
            assert_eq!(world.home(&job(queue)), "a", "case {index}, alone");
        }
    }
}

#[test]
fn a_member_is_as_good_as_one_that_has_the_queue_if_it_is_known_to_make_or_map_it() {
    let lacking = |change: fn(&mut Candidate)| {
        obstacle(&job("root.prod.etl"), |member| {
            without("root.prod.etl")(member);
            change(member);
        })
    };

    assert_eq!(lacking(|it| it.maps_queues = true), None);
    assert_eq!(lacking(|it| queue_of(it, "root.prod").kind = QueueKind::AutoCreateParent), None);
    assert_eq!(lacking(|it| scheduler(Scheduler::Fifo)(it)), None);
}

#[test]
fn a_job_waits_only_for_a_member_that_would_take_it() {
    let mut world = World::new();
    without("root.prod.etl")(&mut world.members[0]);
    world.members[1].intent = Intent::Draining;
    let large = Job { master: Resource::new(9000, 1), ..job("etl") };

    assert!(world.outcome(&job("etl")).starts_with("wait: "));
    assert!(world.outcome(&large).starts_with("refused: "));
    assert_eq!(
        world.decide(&job("ml")).if_rejected().unwrap(),
        "No cluster can run this job. a: it has no queue ml and cannot create it; \
         b: it is draining, and it has no queue ml and cannot create it"
    );
}

#[test]
fn a_job_that_only_a_mapping_rule_could_place_tries_another_member_next_time() {
    let mut world = World::new();
    assert_eq!((world.home(&job("ml")), world.decide(&job("ml")).certainty), ("a".into(), Certainty::Unlikely));

    world.members[0].did_not_map = true;
    assert_eq!(world.home(&job("ml")), "b");
}

#[test]
fn a_job_that_every_member_denies_goes_to_one_for_its_own_refusal() {
    let mut world = World::new();
    world.members.iter_mut().for_each(deny);

    assert_eq!(world.outcome(&job("etl")), "a etl");
}

#[test]
fn a_queue_is_spelled_as_the_members_version_needs() {
    let mut world = World::new();
    assert_eq!(world.outcome(&job("prod.etl")), "a root.prod.etl");

    scheduler(Scheduler::CapacityByLeaf)(&mut world.members[0]);
    assert_eq!(world.outcome(&job("root.prod.etl")), "a etl");
}

#[test]
fn a_queue_name_of_two_million_parts_is_placed_by_its_first_few() {
    let endless = job(&format!("root.prod{}", ".a".repeat(2 << 20)));

    assert_eq!(obstacle(&endless, |it| queue_of(it, "root.prod").kind = QueueKind::AutoCreateParent), None);
    assert!(obstacle(&endless, |_| ()).is_some_and(|reason| reason.starts_with("it has no queue root.prod.a.a")));
}
