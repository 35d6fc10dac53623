//! Resource amounts as small arrays, and the two ways in which Hadoop compares them.

use std::cmp::Ordering;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub, SubAssign};

use yarn_api::Resource;

/// How many resource types a cluster may have, memory and cores included.
pub const MAX_TYPES: usize = 8;

/// An amount of each of the cluster's [`Types`]. The derived order, memory first, serves only as an index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub [i64; MAX_TYPES]);

impl Size {
    pub const ZERO: Self = Self([0; MAX_TYPES]);

    pub fn new(memory: i64, cores: i64) -> Self {
        let mut size = Self::ZERO;
        (size.0[0], size.0[1]) = (memory, cores);
        size
    }

    pub fn memory(self) -> i64 {
        self.0[0]
    }

    pub fn cores(self) -> i64 {
        self.0[1]
    }

    pub fn fits_in(self, room: Self) -> bool {
        self.0.iter().zip(room.0).all(|(amount, room)| *amount <= room)
    }

    pub fn map(self, rule: impl Fn(i64) -> i64) -> Self {
        Self(self.0.map(rule))
    }

    pub fn zip(self, other: Self, rule: impl Fn(i64, i64) -> i64) -> Self {
        Self(std::array::from_fn(|index| rule(self.0[index], other.0[index])))
    }

    /// What is left after `used`, and never less than nothing.
    pub fn beyond(self, used: Self) -> Self {
        (self - used).map(|amount| amount.max(0))
    }

    pub fn scaled(self, factor: f32) -> Self {
        self.map(|amount| (amount as f64 * f64::from(factor)) as i64)
    }
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::saturating_add)
    }
}

impl Sub for Size {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::saturating_sub)
    }
}

impl Mul<i64> for Size {
    type Output = Self;

    fn mul(self, count: i64) -> Self {
        self.map(|amount| amount.saturating_mul(count))
    }
}

impl AddAssign for Size {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Size {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::ZERO, Add::add)
    }
}

#[derive(Clone, Debug)]
pub struct Type {
    pub name: String,
    pub units: String,
}

/// The cluster's resource types: memory, cores, and then the others.
#[derive(Clone, Debug)]
pub struct Types(pub Vec<Type>);

impl Types {
    /// As an RM does, this drops what the cluster has no type for.
    pub fn size(&self, resource: &Resource) -> Size {
        Size(std::array::from_fn(|index| self.0.get(index).map_or(0, |kind| resource.get(&kind.name))))
    }

    pub fn resource(&self, size: Size) -> Resource {
        self.amounts(size).map(|(kind, amount)| (kind.name.as_str(), amount)).collect()
    }

    pub fn amounts(&self, size: Size) -> impl Iterator<Item = (&Type, i64)> {
        self.0.iter().zip(size.0)
    }

    /// A size as Hadoop's messages show it.
    pub fn show(&self, size: Size) -> String {
        let others = self.amounts(size).skip(2).filter(|(_, amount)| *amount != 0);
        let others: String = others.map(|(kind, amount)| format!(", {}: {amount}{}", kind.name, kind.units)).collect();
        format!("<memory:{}, vCores:{}{others}>", size.memory(), size.cores())
    }
}

/// Compares and rounds sizes within one partition.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// Whether every resource counts, or only memory.
    pub dominant: bool,
    pub total: Size,
    /// The minimum allocation.
    pub step: Size,
}

impl Scale {
    /// The shares of the partition, greatest first.
    fn shares(self, size: Size) -> [f64; MAX_TYPES] {
        let share = |index: usize| match self.total.0[index] {
            0 => 0.0,
            total => size.0[index] as f64 / total as f64,
        };
        let mut shares = std::array::from_fn(share);
        shares.sort_unstable_by(|a, b| b.total_cmp(a));
        shares
    }

    pub fn compare(self, a: Size, b: Size) -> Ordering {
        match self.dominant {
            true => self.shares(a).partial_cmp(&self.shares(b)).unwrap_or(Ordering::Equal),
            false => a.memory().cmp(&b.memory()),
        }
    }

    pub fn min(self, a: Size, b: Size) -> Size {
        if self.compare(a, b).is_le() { a } else { b }
    }

    pub fn max(self, a: Size, b: Size) -> Size {
        if self.compare(a, b).is_ge() { a } else { b }
    }

    pub fn fits(self, size: Size, room: Size) -> bool {
        if self.dominant { size.fits_in(room) } else { size.memory() <= room.memory() }
    }

    /// `part` over `whole`, or 0 where that is no number.
    pub fn ratio(self, part: Size, whole: Size) -> f32 {
        let ratio = match self.dominant {
            true => (self.shares(part)[0] / self.shares(whole)[0]) as f32,
            false => part.memory() as f32 / whole.memory() as f32,
        };
        if ratio.is_finite() { ratio } else { 0.0 }
    }

    pub fn round_down(self, size: Size) -> Size {
        self.counted(size.zip(self.step, |amount, step| amount - amount % step.max(1)))
    }

    pub fn round_up(self, size: Size) -> Size {
        self.round_down(size.zip(self.step, |amount, step| amount.saturating_add(step.max(1) - 1)))
    }

    pub fn scale_up(self, size: Size, factor: f32) -> Size {
        self.round_up(size.map(|amount| f64::from(amount as f32 * factor).ceil() as i64))
    }

    /// The size that a container really gets.
    pub fn normalize(self, asked: Size, largest: Size) -> Size {
        self.counted(self.round_up(asked.zip(self.step, i64::max)).zip(largest, i64::min))
    }

    /// Where only memory counts, Hadoop writes one core beside any memory.
    fn counted(self, size: Size) -> Size {
        if self.dominant { size } else { Size::new(size.memory(), size.memory().signum().max(0)) }
    }
}
