//! Softmax over the entries of each segment, column by column.

#![allow(unsafe_code)]

use super::Operand;
use super::lanes::{Lanes, Real};
use super::operand::Table;
use super::partition::{assert_distinct, balance};
use super::reduce::span;
use crate::Cpu;
use crate::cpu::blocks;
use crate::memory::SharedMut;
use crate::simd::prefetch;

/// Normalises the rows of `scores` within each segment, into the same rows of `out`. Entry `e`
/// stands for row `rows[e]`, and no two entries for the same.
pub fn softmax<T: Real>(
    cpu: &Cpu,
    scores: &[T],
    width: usize,
    rows: &[u32],
    offsets: &[u32],
    out: &mut [T],
) {
    /// An exponential, and two passes around it.
    const VALUE_COST: usize = 8;
    assert_eq!(scores.len(), out.len(), "`out` needs the size of `scores`");
    if out.is_empty() {
        return;
    }
    assert!(offsets.is_sorted(), "the segments overlap");
    assert_distinct(rows, out.len() / width);
    let scores = Table::new(Operand { values: scores, stride: width, rows }, width);
    let out = &SharedMut::new(out);
    let run = |offsets| T::softmax(cpu, Task { scores, width, rows, offsets, out });
    match balance(cpu, offsets, VALUE_COST * width.max(8)) {
        None => run(offsets),
        Some(cuts) => {
            cpu.for_each(cuts.len() - 1, |task| run(&offsets[cuts[task]..=cuts[task + 1]]))
        }
    }
}

/// Segments whose rows of `out` no other task touches.
pub struct Task<'a, T> {
    scores: Table<'a, T>,
    width: usize,
    rows: &'a [u32],
    offsets: &'a [u32],
    out: &'a SharedMut<'a, T>,
}

impl<T: Real> Task<'_, T> {
    #[inline(always)]
    pub(super) fn run<L: Lanes<Scalar = T>>(self) {
        for entries in self.offsets.windows(2).map(span) {
            for columns in blocks(0..self.width, L::COUNT) {
                let (column, count) = (columns.start, columns.len());
                let start = |entry: usize| self.rows[entry] as usize * self.width + column;

                let mut largest = L::constant(f32::NEG_INFINITY);
                for entry in entries.clone() {
                    self.scores.prefetch(entry, column, count);
                    if let Some(&row) = self.rows.get(entry + Table::<T>::LOOK_AHEAD) {
                        prefetch(self.out.at(row as usize * self.width + column).cast());
                    }
                    largest = largest.max(self.score(entry, column, count));
                }
                // Computing the exponentials twice is cheaper than reading back partial vectors.
                let mut total = L::constant(0.0);
                for entry in entries.clone() {
                    total = total + (self.score::<L>(entry, column, count) - largest).exp();
                }
                let scale = L::constant(1.0) / total;
                for entry in entries.clone() {
                    let weight = (self.score::<L>(entry, column, count) - largest).exp() * scale;
                    // SAFETY: rows are distinct, and each entry belongs to one task.
                    weight.write(unsafe { self.out.slice(start(entry)..start(entry) + count) });
                }
            }
        }
    }

    #[inline(always)]
    fn score<L: Lanes<Scalar = T>>(&self, entry: usize, column: usize, count: usize) -> L {
        debug_assert!(count <= L::COUNT && column + count <= self.width);
        // SAFETY: `run` asks for at most one vector, within the row's width.
        unsafe { L::load(self.scores.row(entry).add(column), count) }
    }
}
