//! Reservations of a plan queue's capacity. While one is active it is a queue of its own.

use std::ops::RangeInclusive;

use hadoop_common::Exception;
use yarn_api::ReservationId;

use super::planner::{self, Block, Definition, Interpreter};
use super::queue::{Kind, Queue};
use super::submit::MAX_TEXT;
use super::{Cluster, QueuePath, Refusal, Size, Timer};

const MAX_RESERVATIONS: usize = 1000;
const MAX_STAGES: usize = 20;
const MAX_BLOCKS: usize = 5000;
const MAX_PERIOD: i64 = 86_400_000;
/// The end of the year 9999, which keeps every sum of times in range.
const MAX_TIME: i64 = 253_402_300_800_000;

#[derive(Clone, Debug)]
pub struct Reservation {
    pub id: ReservationId,
    pub plan: QueuePath,
    pub user: String,
    pub accepted: i64,
    pub definition: Definition,
    pub blocks: Vec<Block>,
}

impl Reservation {
    /// From the start of its first block to the end of its last.
    fn span(&self) -> Block {
        let times = || self.blocks.iter().flat_map(|block| [block.start, block.end]);
        let period = self.blocks.first().map_or(0, |block| block.period);
        Block { start: times().min().unwrap_or(0), end: times().max().unwrap_or(0), period, size: Size::ZERO }
    }
}

fn check(holds: bool, message: impl FnOnce() -> String) -> Result<(), Refusal> {
    if holds { Ok(()) } else { Err(Refusal::Invalid(message())) }
}

impl Cluster {
    fn check_reservations_on(&self) -> Result<(), Refusal> {
        check(self.settings.reservations, || "Reservation is not enabled. Please enable & try again".into())
    }

    fn plan(&self, name: &str) -> Result<&Queue, Refusal> {
        const AGAIN: &str = "Please try again with a valid reservable queue.";
        self.check_reservations_on()?;
        check(!name.is_empty(), || format!("The queue is not specified. {AGAIN}"))?;
        self.queues.find(name).filter(|queue| queue.kind == Kind::Plan).ok_or_else(|| {
            Refusal::Invalid(format!("The specified queue: {name} is not managed by reservation system. {AGAIN}"))
        })
    }

    fn reservation(&self, id: ReservationId) -> Result<&Reservation, Refusal> {
        self.check_reservations_on()?;
        self.reservations.get(&id).ok_or_else(|| match self.deleted_reservations.contains(&id) {
            true => Refusal::Exception(
                Exception::ILLEGAL_ARGUMENT,
                format!("The specified Reservation with ID {id} does not exist in the plan"),
            ),
            false => Refusal::Invalid(format!(
                "The specified reservation with ID: {id} is unknown. Please try again with a valid reservation."
            )),
        })
    }

    pub fn new_reservation(&mut self) -> Result<ReservationId, Refusal> {
        self.check_reservations_on()?;
        self.last_reservation += 1;
        Ok(ReservationId { timestamp: self.started, sequence: self.last_reservation })
    }

    /// A repeat with the same definition succeeds and changes nothing.
    pub fn submit_reservation(
        &mut self,
        id: ReservationId,
        user: &str,
        queue: &str,
        definition: Definition,
    ) -> Result<(), Refusal> {
        let plan = self.plan(queue)?.path.clone();
        if let Some(known) = self.reservations.get(&id) {
            return check(known.definition == definition, || {
                format!(
                    "Reservation allocation already exists with the reservation id {id}, but a different reservation \
                     definition was provided. Please try again with a new reservation id, or consider updating the \
                     reservation instead."
                )
            });
        }
        check(self.reservations.len() < MAX_RESERVATIONS, || format!("There are {MAX_RESERVATIONS} reservations."))?;
        let (user, accepted) = (user.to_owned(), self.now);
        self.book_reservation(Reservation { id, plan, user, accepted, definition, blocks: vec![] })
    }

    pub fn update_reservation(&mut self, id: ReservationId, definition: Definition) -> Result<(), Refusal> {
        self.book_reservation(Reservation { accepted: self.now, definition, ..self.reservation(id)?.clone() })
    }

    pub fn delete_reservation(&mut self, id: ReservationId) -> Result<(), Refusal> {
        self.reservation(id)?;
        self.reservations.remove(&id);
        self.deleted_reservations.push_front(id);
        self.deleted_reservations.truncate(MAX_RESERVATIONS);
        self.follow_plans();
        Ok(())
    }

    pub fn list_reservations(
        &self,
        queue: &str,
        id: Option<ReservationId>,
        times: RangeInclusive<i64>,
    ) -> Result<Vec<&Reservation>, Refusal> {
        check(!times.is_empty(), || "The specified end time must be greater than the specified start time.".into())?;
        let plan = self.plan(queue)?;
        let from = (*times.start()).clamp(0, MAX_TIME);
        let wanted = |reservation: &&Reservation| match id {
            Some(id) => reservation.id == id,
            None => reservation.span().next_after(from).is_some_and(|span| span.start <= *times.end()),
        };
        Ok(self.reservations.values().filter(|reservation| reservation.plan == plan.path).filter(wanted).collect())
    }

    fn book_reservation(&mut self, mut reservation: Reservation) -> Result<(), Refusal> {
        let definition = &reservation.definition;
        let size = self.plan(&reservation.plan)?.share("").min;
        let period = self.check_definition(definition, size)?;
        let others =
            self.reservations.values().filter(|other| other.plan == reservation.plan && other.id != reservation.id);
        let others: Vec<Block> = others.flat_map(|other| other.blocks.iter().copied()).collect();
        let size = if self.queues.dominant { size } else { Size::new(size.memory(), i64::MAX) };
        let span = Block { start: definition.arrival.max(self.now), end: definition.deadline, period, size };
        let blocks = planner::place(definition, span, &others).filter(|own| own.len() + others.len() <= MAX_BLOCKS);
        reservation.blocks = blocks.ok_or_else(|| {
            Refusal::invalid(
                "org.apache.hadoop.yarn.server.resourcemanager.reservation.exceptions.PlanningException: The request \
                 cannot be satisfied",
            )
        })?;
        self.reservations.insert(reservation.id, reservation);
        self.follow_plans();
        Ok(())
    }

    /// Gives the period.
    fn check_definition(&self, definition: &Definition, plan: Size) -> Result<i64, Refusal> {
        let Definition { arrival, deadline, stages, recurrence, .. } = definition;
        check(*deadline > self.now, || {
            format!("The specified deadline: {deadline} is the past. Please try again with deadline in the future.")
        })?;
        check(!stages.is_empty(), || {
            "No resources have been specified to reserve. Please try again by specifying the resources to reserve."
                .into()
        })?;
        let times = [*arrival, *deadline].into_iter().chain(stages.iter().map(|stage| stage.duration));
        let small = stages.len() <= MAX_STAGES && definition.name.len().max(recurrence.len()) <= MAX_TEXT;
        check(small && times.into_iter().all(|time| (0..MAX_TIME).contains(&time)), || {
            format!(
                "A reservation may have {MAX_STAGES} requests, a name of {MAX_TEXT} bytes, and times from 1970 to 9999."
            )
        })?;
        for stage in stages {
            let whole = stage.concurrency > 0 && stage.containers > 0 && stage.containers % stage.concurrency == 0;
            check(whole && stage.duration > 0 && Size::new(1, 0).fits_in(stage.size), || {
                "Each request needs memory, a duration, and containers that are a multiple of its concurrency.".into()
            })?;
        }
        let (window, durations) = (deadline - arrival, stages.iter().map(|stage| stage.duration));
        if definition.interpreter != Interpreter::Any {
            let least =
                if definition.interpreter == Interpreter::All { durations.fold(0, i64::max) } else { durations.sum() };
            check(window >= least, || {
                format!(
                    "The time difference ({window}) between arrival ({arrival}) and deadline ({deadline}) must  be \
                     greater or equal to the minimum resource duration ({least})"
                )
            })?;
            for gang in stages.iter().map(|stage| stage.size * stage.concurrency.into()) {
                check(self.scale("").fits(gang, plan), || {
                    let (gang, plan) = (self.settings.types.show(gang), self.settings.types.show(plan));
                    format!(
                        "The size of the largest gang in the reservation definition ({gang}) exceed the capacity \
                         available ({plan} )"
                    )
                })?;
            }
        }
        let valid = |period: &i64| *period == 0 || *period >= window.max(1) && MAX_PERIOD % period == 0;
        recurrence.parse().ok().filter(valid).ok_or_else(|| {
            Refusal::Invalid(format!(
                "Invalid period {recurrence}. It must be 0, or divide {MAX_PERIOD} and be at least the reservation's \
                 {window} ms."
            ))
        })
    }

    /// Gives each active reservation its queue. Applications of one that has ended move to the plan's default queue.
    pub(super) fn follow_plans(&mut self) {
        let now = self.now;
        self.reservations.retain(|_, reservation| reservation.span().next_after(now).is_some());
        let active =
            self.reservations.values().filter(|reservation| reservation.span().covers(now)).map(|reservation| {
                let size = reservation.blocks.iter().filter(|block| block.covers(now)).map(|block| block.size).sum();
                ((reservation.plan.clone(), reservation.id.to_string()), size)
            });
        self.queues.reserved = active.collect();
        let ended = |path: &str| self.queues.get(path).filter(|queue| self.queues.has_expired(queue));
        if self.queues.iter().any(|queue| ended(&queue.path).is_some()) {
            let default = |queue: &Queue| Some(self.queues.leaf_for(self.queues.parent(queue)?).path.clone());
            let live = self.apps().filter(|app| !app.has_ended());
            let orphans: Vec<_> = live.filter_map(|app| Some((app.id, default(ended(&app.queue)?)?))).collect();
            orphans.into_iter().for_each(|(id, default)| self.transfer(id, default));
        }
        self.queues.follow_plans();
        self.register_queues();
        let blocks = self.reservations.values().flat_map(|reservation| &reservation.blocks);
        let changes =
            blocks.filter_map(|block| block.next_after(now)).map(|b| if b.start > now { b.start } else { b.end });
        // As in an RM, a plan moves in steps of a second.
        let next = changes.min().map(|time| time.max(now + 1000));
        let before = std::mem::replace(&mut self.next_plan_step, next);
        self.reset_timer(Timer::Plan, before, next);
    }
}
