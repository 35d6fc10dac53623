//! Finds room in time for a reservation. Each request goes as late as it can.

use super::Size;

/// How the requests of one reservation relate, in the order of their numbers on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpreter {
    Any,
    All,
    Order,
    OrderNoGap,
}

impl Interpreter {
    pub const ALL: [Self; 4] = [Self::Any, Self::All, Self::Order, Self::OrderNoGap];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    pub size: Size,
    pub containers: i32,
    /// How many containers must run together.
    pub concurrency: i32,
    pub duration: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub name: String,
    pub arrival: i64,
    pub deadline: i64,
    pub interpreter: Interpreter,
    pub stages: Vec<Stage>,
    /// The period in milliseconds, as the client wrote it. `0` is once.
    pub recurrence: String,
    pub priority: i32,
}

/// An amount that is promised from `start` until `end`, and again after each `period` unless that is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: i64,
    pub end: i64,
    pub period: i64,
    pub size: Size,
}

impl Block {
    /// The first time that it comes round and has not ended by `time`.
    pub fn next_after(self, time: i64) -> Option<Self> {
        let shift = match self.period {
            _ if time < self.end => 0,
            0 => return None,
            period => ((time - self.end) / period + 1) * period,
        };
        Some(Self { start: self.start + shift, end: self.end + shift, ..self })
    }

    pub fn covers(self, time: i64) -> bool {
        self.next_after(time).is_some_and(|block| block.start <= time)
    }
}

/// The most that is promised at once between two times. A block that recurs there counts as if it never paused.
fn peak(blocks: &[Block], start: i64, end: i64) -> Size {
    let within = blocks.iter().filter_map(|block| block.next_after(start)).filter(|block| block.start < end);
    let until = |block: Block| if block.period > 0 && block.start + block.period < end { end } else { block.end };
    let mut steps: Vec<_> = within.flat_map(|b| [(b.start.max(start), b.size), (until(b), b.size * -1)]).collect();
    steps.sort_unstable();
    let loads = steps.iter().scan(Size::ZERO, |load, (_, step)| {
        *load += *step;
        Some(*load)
    });
    loads.fold(Size::ZERO, |peak, load| peak.zip(load, i64::max))
}

/// How many times one request may look for room before it is given up.
const MAX_TRIES: usize = 1000;

/// Adds a stage's blocks to `taken`, between `arrival` and `deadline`.
fn place_stage(stage: Stage, span: Block, taken: &mut Vec<Block>) -> Option<()> {
    let gang = stage.size * stage.concurrency.into();
    let (mut gangs, mut end) = (i64::from(stage.containers / stage.concurrency), span.end);
    for _ in 0..MAX_TRIES {
        let start = Some(end - stage.duration).filter(|start| *start >= span.start)?;
        let room = span.size.beyond(peak(taken, start, end));
        let fitting = room.0.iter().zip(gang.0).filter_map(|(room, need)| room.checked_div(need)).fold(gangs, i64::min);
        if fitting > 0 {
            taken.push(Block { start, end, period: span.period, size: gang * fitting });
            gangs -= fitting;
        }
        if gangs == 0 {
            return Some(());
        }
        let starts = taken.iter().filter_map(|block| block.next_after(start)).map(|block| block.start);
        end = starts.filter(|other| *other < end).max()?;
    }
    None
}

/// The blocks that meet a definition beside `others`. `span` gives the time, the period and the plan's size.
pub fn place(definition: &Definition, mut span: Block, others: &[Block]) -> Option<Vec<Block>> {
    let mut taken = others.to_vec();
    for stage in definition.stages.iter().rev() {
        let before = taken.len();
        let placed = place_stage(*stage, span, &mut taken);
        match definition.interpreter {
            Interpreter::Any if placed.is_some() => break,
            Interpreter::Any => taken.truncate(before),
            Interpreter::All => placed?,
            Interpreter::Order | Interpreter::OrderNoGap => {
                placed?;
                let (latest, earliest) = (taken.get(before)?, taken.last()?);
                let gap = before > others.len() && latest.end < span.end;
                if gap && definition.interpreter == Interpreter::OrderNoGap {
                    return None;
                }
                span.end = earliest.start;
            }
        }
    }
    Some(taken.split_off(others.len())).filter(|blocks| !blocks.is_empty())
}
