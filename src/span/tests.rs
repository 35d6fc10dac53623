mod rm;
mod world;

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use yarn_api::Resource;
use yarn_api::proto::yarn::ResourceRequestProto;
use yarn_api::proto::yarn::allocate_request_proto::ResourceBlacklistRequestProto;

use self::rm::SIZE_MB;
use self::world::{HOME, World, ask, cluster};
use crate::pool::Budget;

#[derive(Clone, Debug)]
enum Step {
    Want { priority: i32, count: i32 },
    Release(usize),
    Heartbeat { is_lost: bool },
    PartCalls { part: usize, is_lost: bool },
    Schedule(usize),
    Complete { rm: usize, which: usize },
    Restart(usize),
    Silence(usize),
    StoreFailsOnce,
    TakeOver,
    NewAttempt { keeps: bool },
}

fn step() -> impl Strategy<Value = Step> {
    let is_lost = || prop::bool::weighted(0.2);
    prop_oneof![
        6 => (0..2, 0..8).prop_map(|(priority, count)| Step::Want { priority, count }),
        4 => (0..20_usize).prop_map(Step::Release),
        20 => is_lost().prop_map(|is_lost| Step::Heartbeat { is_lost }),
        30 => (1..3_usize, is_lost()).prop_map(|(part, is_lost)| Step::PartCalls { part, is_lost }),
        20 => (0..3_usize).prop_map(Step::Schedule),
        6 => (0..3_usize, 0..20_usize).prop_map(|(rm, which)| Step::Complete { rm, which }),
        1 => (1..3_usize).prop_map(Step::Restart),
        1 => (1..3_usize).prop_map(Step::Silence),
        2 => Just(Step::StoreFailsOnce),
        3 => Just(Step::TakeOver),
        1 => any::<bool>().prop_map(|keeps| Step::NewAttempt { keeps }),
    ]
}

fn play(world: &mut World, step: Step) {
    match step {
        Step::Want { priority, count } => world.master.want(priority, count),
        Step::Release(which) => {
            world.master.running.keys().nth(which).copied().into_iter().for_each(|id| world.master.release(id))
        }
        Step::Heartbeat { is_lost } => _ = world.heartbeat(is_lost),
        Step::PartCalls { part, is_lost } => world.part_calls(part, is_lost),
        Step::Schedule(rm) => world.rms[rm].schedule(),
        Step::Complete { rm, which } => {
            world.rms[rm]
                .running
                .keys()
                .nth(which)
                .copied()
                .into_iter()
                .for_each(|number| world.rms[rm].complete(number));
        }
        Step::Restart(part) => {
            let launched =
                BTreeSet::from_iter(world.master.running.iter().filter(|it| *it.1 == part).map(|it| it.0.number));
            world.rms[part].restart(|number| launched.contains(&number));
        }
        Step::Silence(part) => world.span.lose_containers(&cluster(part), "silent"),
        Step::StoreFailsOnce => {
            world.is_store_down = true;
            world.heartbeat(false);
            world.is_store_down = false;
            world.heartbeat(false);
        }
        Step::TakeOver => world.take_over(),
        Step::NewAttempt { keeps } => world.begin_attempt(world.span.record.attempt + 1, keeps),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The master itself fails on a number or a completion that comes twice, and on a missing token.
    #[test]
    fn whatever_fails_each_container_is_the_masters_or_released_and_every_ask_is_served(
        epochs in prop::array::uniform3(0..2_i64),
        home_room in 0..4_usize,
        lowers_asks: bool,
        steps in prop::collection::vec(step(), 0..200),
    ) {
        let mut world = World::new(epochs, [home_room, 5, 5]);
        world.master.lowers_asks = lowers_asks;

        steps.into_iter().for_each(|step| play(&mut world, step));
        world.rms[2].room = 1000;
        for _ in 0..200 {
            world.rounds(5);
            if world.master.wanted.values().all(|count| *count == 0) && world.rms.iter().flat_map(|rm| rm.asks.values()).all(|it| *it == 0) {
                break;
            }
        }
        world.rounds(10);

        let at_rms = world.rms.iter().enumerate().flat_map(|(index, rm)| rm.running.keys().map(move |it| (rm.id(*it), index)));
        prop_assert_eq!(&at_rms.collect::<std::collections::BTreeMap<_, _>>(), &world.master.running);
        prop_assert!(world.master.released.iter().all(|id| !world.master.running.contains_key(id)));
        prop_assert!(world.master.wanted.values().all(|count| *count == 0), "{:?}", world.master.wanted);
    }
}

fn after_asking(mut world: World, count: i32) -> World {
    world.master.want(1, count);
    world.rounds(40);
    world
}

#[test]
fn a_job_fills_every_member_also_with_equal_epochs() {
    for epochs in [[0, 1, 2], [3, 3, 3]] {
        assert_eq!(after_asking(World::new(epochs, [4, 4, 4]), 20).spread(), [4, 4, 4]);
    }
}

#[test]
fn parts_share_an_ask_by_weight_and_the_home_stops_counting_it() {
    let mut world = World::new([0, 1, 2], [0, 100, 100]);
    world.offers.get_mut(&cluster(1)).unwrap().weight = 3.0;
    [1, 2]
        .into_iter()
        .for_each(|part| world.span.add_part(&cluster(part), world.offers[&cluster(part)].clone(), 100 * SIZE_MB, 0));
    world.rounds(2);

    let world = after_asking(world, 40);

    assert_eq!((world.spread(), world.rms[HOME].asks[&1]), ([0, 30, 10], 0));
}

#[test]
fn what_must_stay_at_home_is_asked_of_no_part() {
    let labelled = ResourceRequestProto { node_label_expression: Some("gpu".into()), ..ask(1, 5) };
    let strict = ResourceRequestProto { relax_locality: Some(false), ..ask(1, 5) };
    let too_many = (1..5000).map(|priority| ask(priority, 1)).collect();
    for (asks, constraints) in [(vec![labelled], 0), (vec![strict], 0), (vec![ask(1, 5)], 1), (too_many, 0)] {
        let mut world = World::new([0, 1, 2], [1, 9, 9]);
        (world.master.next.ask, world.master.next.scheduling_requests) = (asks, vec![Default::default(); constraints]);

        world.rounds(6);

        assert_eq!((world.spread(), world.rms[1].asks.len()), ([1, 0, 0], 0));
    }
}

#[test]
fn a_member_that_would_grant_fewer_cores_is_not_asked() {
    let mut world = World::new([0, 1, 2], [0, 9, 9]);
    world.offers.get_mut(&cluster(1)).unwrap().grants_only_memory = true;
    let capability = Some((&Resource::new(SIZE_MB, 2)).into());
    world.master.next.ask = vec![ResourceRequestProto { capability, ..ask(1, 5) }];

    world.rounds(10);

    assert_eq!(world.spread(), [0, 0, 5]);
}

#[test]
fn a_container_that_a_restarted_rm_has_yet_to_hear_of_is_not_lost() {
    let mut world = after_asking(World::new([0, 1, 2], [0, 2, 0]), 2);
    let late = *world.rms[1].running.keys().next().unwrap();
    world.rms[1].restart(|_| false);

    world.part_calls(1, false);
    world.part_calls(1, false);
    world.heartbeat(false);
    assert_eq!(world.spread(), [0, 2, 0]);
    world.rms[1].running.insert(late, 1);
    world.rounds(5);

    assert_eq!(Vec::from_iter(world.master.running.keys().map(|id| id.number)), [late]);
}

#[test]
fn an_ask_goes_to_a_part_only_once_it_has_waited() {
    let mut world = World::new([0, 1, 2], [0, 9, 9]);
    world.offers.values_mut().for_each(|offer| offer.waited_since = 0);

    assert_eq!(after_asking(world, 5).spread(), [0, 0, 0]);
}

#[test]
fn the_parts_together_get_what_the_home_leaves_of_the_budget() {
    let mut world = World::new([0, 1, 2], [2, 9, 9]);
    let budget = Budget { left: Resource::from_iter([(Resource::MEMORY, 5 * SIZE_MB)]), listed_at: 0 };
    world.offers.values_mut().for_each(|offer| offer.budget = Some(budget.clone()));

    let world = after_asking(world, 15);

    assert_eq!(world.rms.iter().map(|rm| rm.running.len()).sum::<usize>(), 5);
    assert_eq!(world.master.running.len(), 5);
}

#[test]
fn a_reply_has_the_nodes_and_headroom_of_all_and_parts_get_the_blacklist() {
    let mut world = World::new([0, 1, 2], [1, 2, 3]);
    let added = ResourceBlacklistRequestProto { blacklist_additions: vec!["bad".into()], ..Default::default() };
    world.master.next.blacklist_request = Some(added);
    world.rounds(3);

    let reply = world.heartbeat(false).unwrap();

    assert_eq!((reply.num_cluster_nodes(), reply.limit.unwrap().memory()), (3, 6 * SIZE_MB));
    assert_eq!(world.rms[2].blacklist, ["bad".to_owned()].into());
}

#[test]
fn while_the_store_is_down_only_the_home_grants() {
    let mut world = World::new([0, 1, 2], [2, 2, 2]);
    world.is_store_down = true;
    let mut world = after_asking(world, 6);
    assert_eq!(world.spread(), [2, 0, 0]);

    world.is_store_down = false;
    world.rounds(2);

    assert_eq!(world.spread(), [2, 2, 2]);
}

#[test]
fn a_new_attempt_gets_a_nodes_token_from_a_part_that_was_empty() {
    let mut world = after_asking(World::new([0, 1, 2], [0, 1, 0]), 1);
    world.rms[1].running.clear();

    world.begin_attempt(2, false);

    assert_eq!(after_asking(world, 1).spread(), [0, 1, 0]);
}

#[test]
fn a_new_attempt_gets_the_parts_containers_only_if_the_job_keeps_them() {
    for (keeps, kept) in [(true, 2), (false, 0)] {
        let mut world = after_asking(World::new([0, 0, 0], [2, 2, 0]), 4);

        world.begin_attempt(2, keeps);
        world.rounds(5);

        assert_eq!((world.spread(), world.rms[1].running.len()), ([0, kept, 0], kept));
    }
}

#[test]
fn a_repeated_reply_lacks_the_containers_that_a_restart_has_lost() {
    let mut world = World::new([0; 3], [0, 0, 5]);
    world.part_calls(2, false);
    world.master.want(0, 1);
    world.heartbeat(false);
    world.part_calls(2, false);
    world.rms[2].schedule();
    world.part_calls(2, false);
    world.rms[2].restart(|_| false);
    world.heartbeat(true);
    (0..2).for_each(|_| world.part_calls(2, false));

    world.rounds(10);

    let running = Vec::from_iter(world.master.running.keys().map(|id| id.number));
    assert_eq!(running, [(1 << 40) + 1]);
}
