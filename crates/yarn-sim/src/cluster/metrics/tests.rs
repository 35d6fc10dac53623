use super::*;

const USER: &str = "alice";
const SIZE: Size = Size([2048, 2, 1, 0, 0, 0, 0, 0]);

/// One queue of a chain that is built without a scheduler.
#[derive(Clone)]
struct Link {
    origin: Origin,
    parent: Option<Box<Link>>,
}

/// Where a check reads its numbers.
#[derive(Clone, Copy, Debug)]
enum Source {
    Live,
    Published,
    PublishedForUser,
}

const EVERYWHERE: [Source; 3] = [Source::Live, Source::Published, Source::PublishedForUser];

impl Link {
    fn new(metrics: &mut Metrics, parent: Option<&Self>, name: &str, user: &str) -> Self {
        let above = parent.map(|parent| &parent.origin.queue);
        let queue: QueuePath = above.map_or(name.into(), |above| format!("{above}.{name}").into());
        metrics.register(&queue, above).user(&user.into());
        Self { origin: Origin { queue, user: user.into(), unmanaged: false }, parent: parent.cloned().map(Box::new) }
    }

    fn chain(mut metrics: Metrics) -> (Metrics, Self) {
        let root = Self::new(&mut metrics, None, "root", USER);
        let prod = Self::new(&mut metrics, Some(&root), "prod", USER);
        let etl = Self::new(&mut metrics, Some(&prod), "etl", USER);
        (metrics, etl)
    }

    fn lineage(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |link| link.parent.as_deref())
    }

    fn root(&self) -> &Self {
        self.lineage().last().unwrap()
    }

    fn read<'a>(&self, metrics: &'a Metrics, source: Source) -> &'a Counters {
        let Origin { queue, user, .. } = &self.origin;
        let levels: String = queue.split('.').zip(0..).map(|(name, depth)| format!(",q{depth}={name}")).collect();
        match source {
            Source::Live => &metrics.of(queue).own,
            Source::Published => by_name(metrics, &levels).unwrap(),
            Source::PublishedForUser => by_name(metrics, &format!("{levels},user={user}")).unwrap(),
        }
    }

    /// Runs one check on this queue, and then on each ancestor in turn.
    #[track_caller]
    fn check<T: PartialEq + std::fmt::Debug>(
        &self,
        metrics: &Metrics,
        sources: &[Source],
        read: impl Fn(&Counters) -> T,
        expected: T,
    ) {
        for (link, source) in self.lineage().flat_map(|link| sources.iter().map(move |source| (link, *source))) {
            assert_eq!(read(link.read(metrics, source)), expected, "{} {source:?}", link.origin.queue);
        }
    }
}

fn by_name<'a>(metrics: &'a Metrics, suffix: &str) -> Option<&'a Counters> {
    metrics.published().find(|record| record.suffix() == suffix).map(|record| record.counters)
}

fn containers(gauge: Gauge, partition: &Partition, count: i64) -> Event<'_> {
    Event::Containers { gauge, partition, size: SIZE, count }
}

#[test]
fn a_users_record_is_there_before_any_event() {
    let (metrics, leaf) = Link::chain(Metrics::new(true));

    leaf.check(&metrics, &EVERYWHERE, Counters::clone, Counters::default());
    assert!(by_name(&metrics, ",q0=root,q1=prod,user=alice").is_some());
    assert_eq!(&*leaf.root().origin.queue, "root");
}

#[test]
fn users_are_not_published_by_default_and_are_forgotten_when_idle() {
    let (mut metrics, leaf) = Link::chain(Metrics::new(false));
    assert!(metrics.published().all(|record| record.user.is_none()));

    metrics.forget_if_idle(&leaf.origin);

    assert!(leaf.lineage().all(|link| metrics.of(&link.origin.queue).users.is_empty()));
}

#[test]
fn the_life_of_an_application_rolls_up_to_root() {
    let (mut metrics, leaf) = Link::chain(Metrics::new(true));
    let (pending, running) = (Phase::Pending, Phase::Running);
    let counts =
        |apps: AppCounts| [apps.submitted, apps.pending, apps.running, apps.completed, apps.killed, apps.failed];

    for (events, expected) in [
        (&[Event::Accepted][..], [1, 0, 0, 0, 0, 0]),
        (&[Event::Attempts(pending, 1)], [1, 1, 0, 0, 0, 0]),
        (&[Event::Attempts(pending, -1), Event::Attempts(running, 1)], [1, 0, 1, 0, 0, 0]),
        (&[Event::Attempts(running, -1), Event::Ended(AppState::Finished)], [1, 0, 0, 1, 0, 0]),
        (&[Event::Ended(AppState::Killed)], [1, 0, 0, 1, 1, 0]),
        (&[Event::Ended(AppState::Failed)], [1, 0, 0, 1, 1, 1]),
    ] {
        events.iter().for_each(|event| metrics.count(&leaf.origin, *event));
        let read = |counters: &Counters| (counts(counters.apps), counts(counters.unmanaged));
        leaf.check(&metrics, &EVERYWHERE, read, (expected, [0; 6]));
    }
}

#[test]
fn an_unmanaged_application_counts_in_both_twins() {
    let (mut metrics, leaf) = Link::chain(Metrics::new(true));

    metrics.count(&Origin { unmanaged: true, ..leaf.origin.clone() }, Event::Accepted);

    leaf.check(&metrics, &EVERYWHERE, |counters| (counters.apps.submitted, counters.unmanaged.submitted), (1, 1));
}

#[test]
fn containers_count_in_their_own_partition() {
    let (mut metrics, leaf) = Link::chain(Metrics::new(true));
    let gpu: Partition = "gpu".into();
    let amount = |count| Amount { size: SIZE * count, containers: count };

    for event in [
        containers(Gauge::Pending, &gpu, 5),
        containers(Gauge::Pending, &gpu, -2),
        containers(Gauge::Allocated, &gpu, 2),
        Event::Allocated(&gpu, Some(Locality::Node)),
        Event::Allocated(&gpu, Some(Locality::OffSwitch)),
        containers(Gauge::Reserved, &gpu, 1),
        containers(Gauge::Allocated, &gpu, -1),
        Event::Released(&gpu),
    ] {
        metrics.count(&leaf.origin, event);
    }

    let usage =
        Usage { pending: amount(3), allocated: amount(1), reserved: amount(1), ever_allocated: 2, ever_released: 1 };
    let read = |counters: &Counters| (counters.usage("gpu"), counters.usage(""), counters.localities);
    leaf.check(&metrics, &EVERYWHERE, read, (usage, Usage::default(), [1, 0, 1]));
}

#[test]
fn preemption_is_not_counted_for_users() {
    let (mut metrics, leaf) = Link::chain(Metrics::new(true));

    metrics.count(&leaf.origin, Event::Preempted { size: SIZE, seconds: 10 });

    let read = |counters: &Counters| (counters.preempted, counters.preempted_seconds);
    leaf.check(&metrics, &EVERYWHERE[..2], read, (Amount { size: SIZE, containers: 1 }, SIZE * 10));
    leaf.check(&metrics, &EVERYWHERE[2..], read, Default::default());
}

#[test]
fn siblings_and_users_meet_only_above() {
    let (mut metrics, etl) = Link::chain(Metrics::new(true));
    let bi = Link::new(&mut metrics, etl.parent.as_deref(), "bi", "bob");

    [&etl, &bi, &bi].iter().for_each(|link| metrics.count(&link.origin, Event::Accepted));

    let submitted = |suffix| by_name(&metrics, suffix).unwrap().apps.submitted;
    let names =
        [",q0=root,q1=prod,q2=etl", ",q0=root,q1=prod,q2=bi", ",q0=root", ",q0=root,user=alice", ",q0=root,user=bob"];
    assert_eq!(names.map(submitted), [1, 2, 3, 1, 2]);
}
