//! Sends rows through the trees, and tallies the leaves' votes.
//!
//! Each row's votes are added in the order of the trees, so a score depends neither on the rest of
//! the batch nor on the threads.

use num_traits::{AsPrimitive, Float};

use super::keys;
use super::layout::{LANES, Layout};
use super::trees::{Aggregate, Trees, Vote};

/// The keys of so many rows are held at a time that they fill about half of the nearest cache.
const BLOCK_KEYS: usize = 4096;
/// Each tree is loaded once for a block, which must be worth it.
const LEAST_BLOCK_ROWS: usize = 8 * LANES;

#[derive(Clone, Copy)]
pub enum Features<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

pub struct Tally<'a> {
    pub trees: &'a Trees,
    pub layout: &'a Layout,
    pub features: Features<'a>,
    /// The length of a row of features.
    pub width: usize,
}

impl Tally<'_> {
    /// Fills in the scores of the rows from `first` on.
    pub fn score<T: Float + 'static>(&self, first: usize, scores: &mut [T])
    where
        f64: AsPrimitive<T>,
    {
        let Trees { targets, aggregate, ref base, .. } = *self.trees;
        let is_sum = matches!(aggregate, Aggregate::Sum | Aggregate::Mean);
        scores.fill(if is_sum { T::neg_zero() } else { T::nan() });
        let Layout { leaves, votes, .. } = self.layout;
        if is_sum && leaves.is_empty() {
            self.walk(first, scores, |scores, row, leaf| {
                let Vote { target, weight } = votes[leaf];
                let score = &mut scores[row * targets + target];
                *score = *score + weight.as_();
            });
        } else {
            self.walk(first, scores, |scores, row, leaf| {
                let scores = &mut scores[row * targets..][..targets];
                let own = leaves.get(leaf).map_or(leaf..leaf + 1, Clone::clone);
                for &Vote { target, weight } in &votes[own] {
                    scores[target] = match aggregate {
                        Aggregate::Min => scores[target].min(weight.as_()),
                        Aggregate::Max => scores[target].max(weight.as_()),
                        _ => scores[target] + weight.as_(),
                    };
                }
            });
        }
        let count: T = (self.layout.roots.len().max(1) as f64).as_();
        match aggregate {
            Aggregate::Sum => {}
            Aggregate::Mean => scores.iter_mut().for_each(|sum| *sum = *sum / count),
            _ => scores.iter_mut().filter(|x| x.is_nan()).for_each(|x| *x = T::neg_zero()),
        }
        for (score, base) in scores.iter_mut().zip(base.iter().cycle()) {
            *score = *score + base.as_();
        }
    }

    /// Calls `add` with a row's number among the scores, and with a leaf that the row comes to.
    #[inline(always)]
    fn walk<T>(&self, first: usize, scores: &mut [T], add: impl Fn(&mut [T], usize, usize)) {
        let (layout, rows) = (self.layout, scores.len() / self.trees.targets);
        let columns = layout.columns.features.len().max(1);
        let block_rows = (BLOCK_KEYS / columns).max(LEAST_BLOCK_ROWS).next_multiple_of(LANES);
        let grouped = rows - rows % LANES;

        // Rows go side by side through one tree after another.
        let mut groups = vec![[0; LANES]; grouped.min(block_rows) / LANES * columns];
        for start in (0..grouped).step_by(block_rows) {
            let block = (start..grouped.min(start + block_rows)).step_by(LANES);
            for (row, keys) in block.clone().zip(groups.chunks_exact_mut(columns)) {
                for lane in 0..LANES {
                    self.find_keys(first + row + lane, keys.iter_mut().map(|keys| &mut keys[lane]));
                }
            }
            for root in &layout.roots {
                for (row, keys) in block.clone().zip(groups.chunks_exact(columns)) {
                    let key = |lane: usize, column: usize| keys[column][lane];
                    let leaves = layout.descend([root.step; LANES], root.depth, key);
                    (row..).zip(leaves).for_each(|(row, leaf)| add(scores, row, leaf));
                }
            }
        }

        // A row that is left over goes through several trees side by side.
        let mut keys = vec![0; if grouped < rows { columns } else { 0 }];
        for row in grouped..rows {
            self.find_keys(first + row, keys.iter_mut());
            for roots in layout.roots.chunks(LANES) {
                let steps = std::array::from_fn(|lane| roots.get(lane).unwrap_or(&roots[0]).step);
                let depth = roots.iter().fold(0, |depth, root| root.depth.max(depth));
                let leaves = layout.descend(steps, depth, |_, column| keys[column]);
                leaves[..roots.len()].iter().for_each(|&leaf| add(scores, row, leaf));
            }
        }
    }

    #[inline]
    fn find_keys<'k>(&self, row: usize, places: impl Iterator<Item = &'k mut u32>) {
        let (columns, start) = (&self.layout.columns, row * self.width);
        let places = places.zip(&columns.features);
        match self.features {
            Features::Single(values) => {
                places.for_each(|(key, feature)| *key = keys::of_single(values[start + feature]));
            }
            Features::Double(values) => {
                for ((key, feature), thresholds) in places.zip(columns.thresholds.iter().flatten())
                {
                    *key = keys::of_double(values[start + feature], thresholds);
                }
            }
        }
    }
}
