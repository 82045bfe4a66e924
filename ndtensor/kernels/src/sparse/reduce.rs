//! The entry points that compute messages: shares out the work, and picks the loop for a formula.

#![allow(unsafe_code)]

use std::ops::Range;

use super::lanes::{Lanes, Real};
use super::partition::{assert_distinct, balance};
use super::{Messages, Operation, dot, paired, sum};
use crate::Cpu;
use crate::cpu::blocks;
use crate::memory::SharedMut;
use crate::simd::{Vector, prefetch};

/// A segment with more entries is a hub. It is reduced in parts of `HUB_PART` entries, whatever
/// the thread count, so that threads can share it and the result still has the same bits.
const HUB_ENTRIES: usize = 16 * 1024;
const HUB_PART: usize = 2 * 1024;

/// How a segment's messages become one row. An empty segment gives zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    /// The sum, in the order of the entries.
    Sum,
    /// The sum, divided by the number of entries.
    Mean,
    /// The largest value that is not NaN, or minus infinity.
    Max,
    /// The smallest value that is not NaN, or infinity.
    Min,
}

impl Reduction {
    #[inline(always)]
    pub(super) fn identity(self) -> f32 {
        match self {
            // Adding to a positive zero would lose the sign of a negative one.
            Self::Sum | Self::Mean => -0.0,
            Self::Max => f32::NEG_INFINITY,
            Self::Min => f32::INFINITY,
        }
    }

    #[inline(always)]
    pub(super) fn fold<T: Real>(self, total: T, next: T) -> T {
        match self {
            Self::Sum | Self::Mean => total + next,
            Self::Max if next > total => next,
            Self::Min if next < total => next,
            Self::Max | Self::Min => total,
        }
    }

    #[inline(always)]
    pub(super) fn finish<T: Real>(self, totals: &mut [T], count: usize) {
        if self == Self::Mean {
            totals.iter_mut().for_each(|total| *total = *total / T::from_count(count));
        }
    }

    #[inline(always)]
    pub(super) fn finish_lanes<L: Lanes>(self, total: L, count: usize) -> L {
        if self == Self::Mean { total / L::splat(Real::from_count(count)) } else { total }
    }
}

/// Writes each segment's reduced messages to its row of `out`.
pub fn reduce<T: Real>(
    cpu: &Cpu,
    messages: &Messages<T>,
    offsets: &[u32],
    how: Reduction,
    out: &mut [T],
) {
    let width = messages.formula.width();
    assert_eq!(out.len(), (offsets.len() - 1) * width, "`out` needs one row for each segment");
    if out.is_empty() {
        return;
    }
    match balance(cpu, offsets, messages.cost()) {
        None => T::reduce(cpu, messages, offsets, how, out),
        Some(cuts) => {
            let bounds: Vec<usize> = cuts.iter().map(|cut| cut * width).collect();
            cpu.for_each_part(out, &bounds, |task, out| {
                T::reduce(cpu, messages, &offsets[cuts[task]..=cuts[task + 1]], how, out);
            });
        }
    }
    if (offsets[offsets.len() - 1] - offsets[0]) as usize > HUB_ENTRIES {
        for (ends, row) in offsets.windows(2).zip(out.chunks_exact_mut(width)) {
            if span(ends).len() > HUB_ENTRIES {
                reduce_hub(cpu, &messages.slice(span(ends)), how, row);
            }
        }
    }
}

fn reduce_hub<T: Real>(cpu: &Cpu, messages: &Messages<T>, how: Reduction, out: &mut [T]) {
    /// Bounds the partial results that exist at one time.
    const PARTS_AT_ONCE: usize = 64;
    let how_in_parts = if how == Reduction::Mean { Reduction::Sum } else { how };
    out.fill(how.identity().into());
    let mut partials = Vec::new();
    for entries in blocks(0..messages.len(), PARTS_AT_ONCE * HUB_PART) {
        let starts = entries.clone().step_by(HUB_PART);
        let offsets: Vec<u32> = starts.chain([entries.end]).map(|entry| entry as u32).collect();
        partials.resize((offsets.len() - 1) * out.len(), T::default());
        reduce(cpu, messages, &offsets, how_in_parts, &mut partials);
        for partial in partials.chunks_exact(out.len()) {
            out.iter_mut().zip(partial).for_each(|(total, &next)| *total = how.fold(*total, next));
        }
    }
    how.finish(out, messages.len());
}

/// Writes each entry's message to a row of `out`: the row that `places` gives, or else the next.
pub fn map<T: Real>(cpu: &Cpu, messages: &Messages<T>, places: Option<&[u32]>, out: &mut [T]) {
    /// Entries are computed a batch at a time, as segments of one.
    const BATCH: usize = 256;
    let width = messages.formula.width();
    assert_eq!(out.len(), messages.len() * width, "`out` needs one row for each entry");
    let singles: [u32; BATCH + 1] = std::array::from_fn(|entry| entry as u32);
    let compute = |entries: &Range<usize>, out: &mut [T]| {
        let rest = messages.slice(entries.start..messages.len());
        T::reduce(cpu, &rest, &singles[..=entries.len()], Reduction::Sum, out);
    };
    let Some(places) = places.filter(|_| width > 0) else {
        return cpu.for_each_rows(out, width, messages.cost(), |entries, out| {
            let batches = blocks(entries, BATCH).zip(out.chunks_mut(BATCH * width));
            batches.for_each(|(entries, out)| compute(&entries, out));
        });
    };

    assert_eq!(places.len(), messages.len(), "each entry needs one place");
    assert_distinct(places, messages.len());
    let out = SharedMut::new(out);
    cpu.for_each_range(messages.len(), messages.cost(), |entries| {
        // Few enough that their places stay in the nearest cache once prefetched.
        let batch = (1024 / width).clamp(1, 32);
        let mut rows = vec![T::default(); batch * width];
        for entries in blocks(entries, batch) {
            let starts = places[entries.clone()].iter().map(|&place| place as usize * width);
            starts.clone().for_each(|start| prefetch(out.at(start).cast()));
            compute(&entries, &mut rows[..entries.len() * width]);
            for (start, row) in starts.zip(rows.chunks_exact(width)) {
                // SAFETY: the places are distinct, and each entry belongs to one task.
                unsafe { out.slice(start..start + width) }.copy_from_slice(row);
            }
        }
    });
}

/// Reduces all segments but hubs, on this thread. Messages have at least one value.
#[inline(always)]
pub(super) fn serial<V: Vector, L: Lanes>(
    messages: &Messages<L::Scalar>,
    offsets: &[u32],
    how: Reduction,
    out: &mut [L::Scalar],
) {
    let formula = messages.formula;
    let segments = Segments { offsets, out, width: formula.width() };
    let sums_whole_rows =
        matches!(how, Reduction::Sum | Reduction::Mean) && formula.runs.len() == 1;
    // Each loop is a function of its own, so that it has the registers to itself.
    match (formula.operation, formula.advances) {
        (Operation::Copy, [true, _]) if sums_whole_rows => V::enter(
            #[inline(always)]
            || sum::reduce::<L, false>(messages, segments, how),
        ),
        (Operation::Mul, [true, false]) if sums_whole_rows => V::enter(
            #[inline(always)]
            || sum::reduce::<L, true>(messages, segments, how),
        ),
        (Operation::Dot, _) => V::enter(
            #[inline(always)]
            || dot::reduce::<L>(messages, segments, how),
        ),
        _ => V::enter(
            #[inline(always)]
            || paired::reduce::<L>(messages, segments, how),
        ),
    }
}

#[inline(always)]
pub(super) fn span(ends: &[u32]) -> Range<usize> {
    ends[0] as usize..ends[1] as usize
}

/// Yields each segment's entries and row of output. It zeroes the rows of empty segments, and
/// passes over hubs.
pub(super) struct Segments<'a, T> {
    offsets: &'a [u32],
    out: &'a mut [T],
    width: usize,
}

impl<'a, T: Real> Iterator for Segments<'a, T> {
    type Item = (Range<usize>, &'a mut [T]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let entries = span(self.offsets.first_chunk::<2>()?);
            self.offsets = &self.offsets[1..];
            let row = self.out.split_off_mut(..self.width)?;
            match entries.len() {
                0 => row.fill(T::default()),
                1..=HUB_ENTRIES => return Some((entries, row)),
                _ => {}
            }
        }
    }
}
