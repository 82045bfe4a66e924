//! Features as integers of the same order, so that every question is one about ranges of them.

use std::ops::Range;

use super::trees::{Fork, Question, Trees};

/// The key of NaN. All numbers have higher ones.
const MISSING: u32 = 0;

/// The key of an f32 is made of its bits.
#[inline]
pub fn of_single(value: f32) -> u32 {
    // The sum turns -0 into 0.
    let bits = (value + 0.0).to_bits();
    let key = bits ^ ((bits as i32 >> 31) as u32 | 1 << 31);
    if value.is_nan() { MISSING } else { key }
}

/// The key of an f64 is its place among the ascending thresholds of its feature.
#[inline]
pub fn of_double(value: f64, thresholds: &[f64]) -> u32 {
    let below = thresholds.partition_point(|&threshold| threshold < value);
    let key = 1 + 2 * below as u32 + u32::from(thresholds.get(below) == Some(&value));
    if value.is_nan() { MISSING } else { key }
}

/// A row has a key for each *column*, which is a feature that some fork asks about.
pub struct Columns {
    /// Each column's feature, in ascending order.
    pub features: Vec<usize>,
    /// Each column's thresholds, if features are f64.
    pub thresholds: Option<Vec<Vec<f64>>>,
}

/// The keys that give one answer. All others give the opposite.
pub struct Answer {
    pub is_yes: bool,
    /// Ascending, with gaps between them.
    pub keys: Vec<Range<u32>>,
}

impl Columns {
    pub fn new(trees: &Trees, is_double: bool) -> Self {
        let mut features: Vec<_> = trees.forks().map(|fork| fork.feature).collect();
        features.sort_unstable();
        features.dedup();
        let mut columns = Self { features, thresholds: None };
        if is_double {
            let mut all = vec![Vec::new(); columns.features.len()];
            for fork in trees.forks() {
                let numbers = fork.question.thresholds().iter().filter(|number| !number.is_nan());
                all[columns.of(fork)].extend(numbers);
            }
            for thresholds in &mut all {
                thresholds.sort_unstable_by(f64::total_cmp);
                thresholds.dedup();
            }
            columns.thresholds = Some(all);
        }
        columns
    }

    pub fn of(&self, fork: &Fork) -> usize {
        self.features.partition_point(|&feature| feature < fork.feature)
    }

    pub fn answer(&self, fork: &Fork) -> Answer {
        let (question, column) = (&fork.question, self.of(fork));
        let is_not = matches!(question, Question::IsNot(_));
        let numbers = || question.thresholds().iter().filter(|number| !number.is_nan());
        // No number is above NaN either, so that question keeps its empty set of yeses.
        let asks_upward = matches!(question, Question::IsAtLeast(_) | Question::IsAbove(_));
        let is_yes = !(is_not || asks_upward && numbers().next().is_some());
        let range = |&threshold: &f64| {
            let equal = self.keys_equal_to(column, threshold);
            match question {
                Question::IsBelow(_) | Question::IsAtLeast(_) => MISSING + 1..equal.start,
                Question::IsAtMost(_) | Question::IsAbove(_) => MISSING + 1..equal.end,
                Question::IsNot(_) | Question::IsAmong(_) => equal,
            }
        };
        let missing = (is_yes == (fork.if_missing || is_not)).then_some(MISSING..MISSING + 1);
        let mut keys: Vec<_> = missing.into_iter().chain(numbers().map(range)).collect();
        keys.retain(|range| !range.is_empty());
        keys.sort_unstable_by_key(|range| range.start);
        keys.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { next.end } else { last.end };
            touches
        });
        Answer { is_yes, keys }
    }

    /// It is empty where the threshold lies between two values of f32.
    fn keys_equal_to(&self, column: usize, threshold: f64) -> Range<u32> {
        if let Some(thresholds) = &self.thresholds {
            let key = of_double(threshold, &thresholds[column]);
            return key..key + 1;
        }
        let (key, nearest) = (of_single(threshold as f32), f64::from(threshold as f32));
        key + u32::from(nearest < threshold)..key + u32::from(nearest <= threshold)
    }
}
