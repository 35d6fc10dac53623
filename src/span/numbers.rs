//! A set of containers' numbers. An RM counts them up, so ranges keep it small.

use rangemap::RangeInclusiveSet;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<[i64; 2]>", into = "Vec<[i64; 2]>")]
pub struct Numbers(RangeInclusiveSet<i64>);

impl Numbers {
    pub fn contains(&self, number: i64) -> bool {
        self.0.contains(&number)
    }

    pub fn insert(&mut self, number: i64) {
        self.0.insert(number..=number);
    }

    /// Says whether it was there.
    pub fn remove(&mut self, number: i64) -> bool {
        let was_there = self.contains(number);
        self.0.remove(number..=number);
        was_there
    }

    pub fn iter(&self) -> impl Iterator<Item = i64> {
        self.0.iter().cloned().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ranges(&self) -> usize {
        self.0.len()
    }

    /// Past `most` ranges, the narrowest gaps are closed. For a set in which a number too many does no harm.
    pub fn limit(&mut self, most: usize) {
        if self.ranges() > most {
            let pairs = self.0.iter().zip(self.0.iter().skip(1));
            let mut gaps: Vec<_> = pairs.map(|(below, above)| *below.end()..=*above.start()).collect();
            gaps.sort_by_key(|gap| gap.end().abs_diff(*gap.start()));
            gaps.truncate(self.ranges() - most / 2);
            self.0.extend(gaps);
        }
    }
}

impl FromIterator<i64> for Numbers {
    fn from_iter<I: IntoIterator<Item = i64>>(numbers: I) -> Self {
        Self(numbers.into_iter().map(|number| number..=number).collect())
    }
}

impl From<Vec<[i64; 2]>> for Numbers {
    fn from(ranges: Vec<[i64; 2]>) -> Self {
        Self(ranges.into_iter().map(|[first, last]| first..=last.max(first)).collect())
    }
}

impl From<Numbers> for Vec<[i64; 2]> {
    fn from(numbers: Numbers) -> Self {
        numbers.0.iter().map(|range| [*range.start(), *range.end()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limited_set_loses_no_number_and_keeps_epochs_apart() {
        let given = || (0..100).map(|n| 3 * n).chain([1 << 40, i64::MAX, i64::MIN]);
        let mut numbers: Numbers = given().collect();

        numbers.limit(10);

        assert_eq!(numbers.ranges(), 5);
        assert!(given().all(|number| numbers.contains(number)) && !numbers.contains(300));
    }
}
