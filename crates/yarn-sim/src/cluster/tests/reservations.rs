use hadoop_common::Exception;
use yarn_api::ReservationId;

use super::*;
use crate::cluster::Refusal;
use crate::cluster::planner::{Definition, Interpreter, Stage};

const HOUR: i64 = 3_600_000;

/// The plan has room for four containers.
fn rm() -> Rm {
    Rm::new(
        "w= res=8192:8",
        "root.queues=default,plan; root.default.capacity=50; root.plan.capacity=50; root.plan.reservable=true",
    )
}

fn stage(containers: i32, concurrency: i32) -> Stage {
    Stage { size: Size::new(1024, 1), containers, concurrency, duration: HOUR }
}

fn between(from: i64, until: i64, interpreter: Interpreter, stages: &[Stage]) -> Definition {
    let (arrival, deadline, stages) = (START + from * HOUR, START + until * HOUR, stages.to_vec());
    Definition { name: "night".into(), arrival, deadline, interpreter, stages, recurrence: "0".into(), priority: 0 }
}

impl Rm {
    fn book(&mut self, definition: Definition) -> Result<ReservationId, Refusal> {
        let id = self.new_reservation()?;
        self.then(|cluster| cluster.submit_reservation(id, "alice", "plan", definition)).map(|()| id)
    }

    /// The hour at which each block starts, and its containers.
    fn blocks(&self, id: ReservationId) -> Vec<(i64, i64)> {
        self.reservations[&id].blocks.iter().map(|block| ((block.start - START) / HOUR, block.size.cores())).collect()
    }
}

#[test]
fn reservations_fill_a_window_from_its_end_and_never_overbook() {
    let mut rm = rm();
    let definition = between(1, 3, Interpreter::All, &[stage(3, 3)]);

    let [first, second, third] = [(); 3].map(|()| rm.book(definition.clone()));

    assert_eq!([first, second].map(|id| rm.blocks(id.unwrap())), [[(2, 3)], [(1, 3)]]);
    assert!(third.unwrap_err().to_string().ends_with("The request cannot be satisfied"));
}

#[test]
fn the_interpreter_relates_the_requests() {
    for (interpreter, stages, blocks) in [
        (Interpreter::All, [stage(1, 1), stage(6, 2)], &[(3, 4), (2, 2), (2, 1)][..]),
        (Interpreter::Order, [stage(1, 1), stage(2, 2)], &[(3, 2), (2, 1)]),
        (Interpreter::Any, [stage(1, 1), stage(9, 9)], &[(3, 1)]),
    ] {
        let mut rm = rm();
        let id = rm.book(between(0, 4, interpreter, &stages)).unwrap();
        assert_eq!(rm.blocks(id), blocks, "{interpreter:?}");
    }
    let mut rm = rm();
    rm.book(between(2, 3, Interpreter::All, &[stage(4, 4)])).unwrap();
    let stages = [stage(1, 1); 2];
    assert_eq!(
        [Interpreter::OrderNoGap, Interpreter::Order].map(|how| rm.book(between(0, 4, how, &stages)).is_ok()),
        [false, true]
    );
}

#[test]
fn a_recurring_reservation_holds_its_room_on_later_days() {
    let mut rm = rm();
    let daily = Definition { recurrence: (24 * HOUR).to_string(), ..between(1, 2, Interpreter::All, &[stage(4, 4)]) };
    rm.book(daily).unwrap();

    assert_eq!(
        [49, 50].map(|hour| rm.book(between(hour, hour + 1, Interpreter::All, &[stage(1, 1)])).is_ok()),
        [false, true]
    );
}

#[test]
fn a_repeat_an_update_and_a_delete_behave_as_on_an_rm() {
    let mut rm = rm();
    let sized = |containers| between(1, 2, Interpreter::All, &[stage(containers, 1)]);
    let id = rm.book(sized(3)).unwrap();

    assert_eq!([3, 4].map(|size| rm.submit_reservation(id, "bob", "plan", sized(size)).is_ok()), [true, false]);
    assert_eq!([4, 5].map(|size| rm.update_reservation(id, sized(size)).is_ok()), [true, false]);
    assert_eq!(rm.blocks(id), [(1, 4)]);
    assert_eq!(rm.delete_reservation(id), Ok(()));
    assert!(matches!(rm.delete_reservation(id), Err(Refusal::Exception(Exception::ILLEGAL_ARGUMENT, _))));
}

#[test]
fn nonsense_is_refused() {
    let good = between(1, 2, Interpreter::All, &[stage(1, 1)]);
    for bad in [
        Definition { deadline: START, ..good.clone() },
        Definition { arrival: i64::MIN, ..good.clone() },
        Definition { deadline: i64::MAX, ..good.clone() },
        Definition { stages: vec![], ..good.clone() },
        Definition { stages: vec![stage(1, 0)], ..good.clone() },
        Definition { stages: vec![stage(5, 5)], ..good.clone() },
        Definition { stages: vec![stage(i32::MAX, 1)], ..good.clone() },
        Definition { recurrence: "7".into(), ..good.clone() },
    ] {
        assert!(rm().book(bad.clone()).is_err(), "{bad:?}");
    }
}

#[test]
fn a_reservation_is_a_queue_while_it_is_active() {
    let mut rm = rm();
    let reservation = rm.book(between(1, 2, Interpreter::All, &[stage(3, 3)])).unwrap();
    let using = Submission { reservation: Some(reservation), ..job("plan", "containers=1") };
    let early = rm.run("alice", using.clone());
    assert!(rm.app(early).unwrap().diagnostics.contains("not currently active"));

    rm.wait(3600);
    let id = rm.run("alice", using);
    let (own, default) = (format!("root.plan.{reservation}"), "root.plan.root.plan-default");
    assert_eq!((&*rm.app(id).unwrap().queue, rm.held(id)), (&*own, 2));
    assert_eq!([&own, default].map(|path| rm.queues.get(path).unwrap().share("").capacity), [0.75, 0.25]);

    rm.wait(3600);
    assert_eq!((&*rm.app(id).unwrap().queue, rm.held(id)), (default, 2));
    assert!(rm.queues.get(&own).is_none() && rm.reservations.is_empty());
}
