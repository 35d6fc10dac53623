use super::*;

/// Why `a` is dropped once `change` is made to it, or `None` if it is kept.
fn obstacle(job: &Job, change: impl FnOnce(&mut Candidate)) -> Option<String> {
    let mut world = World::new();
    change(&mut world.members[0]);
    let finding = world.decide(job).findings.swap_remove(0);
    (finding.status == Status::Dropped).then_some(finding.reason)
}

fn scheduler(scheduler: Scheduler) -> impl FnOnce(&mut Candidate) {
    move |member| Arc::make_mut(&mut member.queues).scheduler = scheduler
}

fn deny(member: &mut Candidate) {
    member.rights = Arc::new(Rights { denied: ["root.prod.etl".to_owned()].into() });
}

#[test]
fn a_member_is_dropped_with_its_reason() {
    let etl = job("etl");
    let labelled = Job { label: Some("ssd".into()), ..job("etl") };
    let sized = |master| Job { master, ..job("etl") };
    let bar_label = |member: &mut Candidate| {
        Arc::make_mut(&mut member.equipment).labels = Some(["ssd".to_owned()].into());
        queue_of(member, "root.prod.etl").labels = Some(BTreeSet::new());
    };
    let cases = [
        (obstacle(&etl, |it| it.health = Health::Down), "it is down"),
        (obstacle(&etl, |it| it.health = Health::Standby), "it has no active ResourceManager"),
        (obstacle(&etl, |it| it.intent = Intent::Draining), "it is draining"),
        (obstacle(&etl, |it| it.intent = Intent::Disabled), "it is disabled"),
        (obstacle(&etl, |it| queue_of(it, "root.prod.etl").stopped = true), "its queue root.prod.etl is stopped"),
        (obstacle(&etl, deny), "it denies this user the queue root.prod.etl"),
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

#[test]
fn a_member_is_kept_when_in_doubt() {
    let without_default = |it: &mut Candidate| drop(Arc::make_mut(&mut it.queues).by_path.remove("root.default"));
    let cases = [
        obstacle(&job(""), without_default),
        obstacle(&job("default"), without_default),
        obstacle(&job("ml"), |it| it.maps_queues = true),
        obstacle(&job("ml"), scheduler(Scheduler::Fair)),
        obstacle(&job("ml"), |it| it.queues = Arc::default()),
        obstacle(&job("root.prod.new"), |it| queue_of(it, "root.prod").kind = QueueKind::Creator),
        obstacle(&Job { label: Some("ssd".into()), ..job("etl") }, |it| it.equipment = Arc::default()),
        obstacle(&job("etl"), |it| it.health = Health::Unknown),
        obstacle(&job("etl"), |it| *it = member("a", -5000.0)),
    ];
    assert_eq!(cases, [const { None }; 9]);
}

#[test]
fn a_lasting_refusal_needs_every_member_to_be_unable_for_good() {
    let mut world = World::new();
    assert_eq!(
        world.outcome(&job("ml")),
        "refused: No cluster can run this job. a: it has no queue ml and cannot create it; \
         b: it has no queue ml and cannot create it"
    );

    world.members[1].health = Health::Down;
    assert!(world.outcome(&job("ml")).starts_with("wait: "));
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

    assert_eq!(obstacle(&endless, |it| queue_of(it, "root.prod").kind = QueueKind::Creator), None);
    assert!(obstacle(&endless, |_| ()).is_some_and(|reason| reason.starts_with("it has no queue root.prod.a.a")));
}
