//! Finds the keys that a mask hides so well that their weights are exactly zero, such as those past
//! a causal mask's edge and padding, so that they need not be scored.

use std::ops::Range;

use super::block::{Block, Right};
use super::{Attention, MIN_PACKING_QUERIES, Scoring};
use crate::simd::{Vector, dispatch};
use crate::{Cpu, Matrix};

/// A mask hides a key with less than this.
const HIDDEN: f32 = -1000.0;
/// Each row must show a key with more than this.
const SHOWN: f32 = -50.0;
/// `exp` of less than this is zero.
const UNDERFLOW: f32 = -110.0;

/// What each row of a mask that all heads share leaves to see.
pub(super) struct Shown {
    rows: Vec<Row>,
    /// The distance between the rows of two sequences, and of two queries.
    strides: [usize; 2],
}

#[derive(Clone, Default)]
struct Row {
    keys: Range<usize>,
    /// The highest addend outside them.
    ceiling: f32,
}

impl Shown {
    pub fn find(cpu: &Cpu, of: &Attention) -> Option<Self> {
        let Scoring { mask, selection, visible, .. } = of.scoring;
        let all_strides = [mask.map(|x| x.strides), selection.map(|x| x.flags.strides)];
        let varies = |axis: usize| all_strides.iter().flatten().any(|strides| strides[axis] > 0);
        if !varies(3)
            || (varies(1) && of.heads > 1)
            || visible.is_some()
            || of.queries < MIN_PACKING_QUERIES
        {
            return None;
        }
        let [sequences, queries] =
            [(0, of.batch), (2, of.queries)].map(|(axis, len)| if varies(axis) { len } else { 1 });
        let mut rows = vec![Row::default(); sequences * queries];
        cpu.for_each_rows(&mut rows, 1, of.keys, |indices, rows| {
            for (index, row) in indices.zip(rows) {
                *row = Row::read(of, index / queries, index % queries);
            }
        });
        let strides = [if sequences > 1 { queries } else { 0 }, usize::from(queries > 1)];
        rows.iter().any(|row| row.keys.len() < of.keys).then_some(Self { rows, strides })
    }

    /// Whether it differs from one query to the next.
    pub fn varies(&self) -> bool {
        self.strides[1] > 0
    }

    /// The keys that a block must score, if no score is large enough to make up for the mask.
    pub fn to(&self, cpu: &Cpu, block: &Block, right: &mut Right) -> Option<Range<usize>> {
        let rows = block
            .queries
            .clone()
            .map(|query| &self.rows[block.sequence * self.strides[0] + query * self.strides[1]]);
        let Row { keys, ceiling } = rows.cloned().reduce(|a, b| Row {
            keys: a.keys.start.min(b.keys.start)..a.keys.end.max(b.keys.end),
            ceiling: a.ceiling.max(b.ceiling),
        })?;
        let of = block.operands;
        (keys.len() < of.keys).then_some(())?;
        let [key, value] =
            *right.magnitudes.get_or_insert_with(|| right.matrices.map(|x| magnitude(cpu, x)));
        let bound = magnitude(cpu, block.query()) * key * (of.scale.abs() * of.depth as f32);
        (value.is_finite() && ceiling + 2.0 * bound < SHOWN + UNDERFLOW).then_some(keys)
    }
}

impl Row {
    fn read(of: &Attention, sequence: usize, query: usize) -> Self {
        let (Scoring { mask, selection, .. }, first) = (of.scoring, [sequence, 0, query, 0]);
        let mask = mask.map(|mask| (&mask.data[mask.offset(first)..], mask.strides[3]));
        let flags = selection.map(|x| (&x.flags.data[x.flags.offset(first)..], x));
        let addend = |key: usize| {
            let own = mask.map_or(0.0, |(row, stride)| row[key * stride]);
            match flags.filter(|(row, x)| row[key * x.flags.strides[3]] != u8::from(x.keeps)) {
                Some((_, x)) => x.fill + if x.follows_mask { 0.0 } else { own },
                None => own,
            }
        };
        let mut ceiling = f32::NEG_INFINITY;
        let mut is_shown = |&key: &usize| {
            let addend = addend(key);
            let is_hidden = addend < HIDDEN;
            ceiling = if is_hidden && addend > ceiling { addend } else { ceiling };
            !is_hidden
        };
        let first = (0..of.keys).find(&mut is_shown);
        match first.and_then(|first| Some(first..(first..of.keys).rfind(is_shown)? + 1)) {
            Some(keys) if addend(keys.start).max(addend(keys.end - 1)) > SHOWN => {
                Self { keys, ceiling }
            }
            _ => Self { keys: 0..of.keys, ceiling },
        }
    }
}

/// The largest magnitude, which is NaN if an element is, or if no axis is contiguous.
fn magnitude(cpu: &Cpu, matrix: Matrix) -> f32 {
    let matrix = if matrix.column_stride == 1 { matrix } else { matrix.transposed() };
    if matrix.column_stride != 1 || matrix.columns == 0 {
        return f32::NAN;
    }
    dispatch!(cpu, V => {
        let (mut largest, mut poison) = (V::zero(), V::zero());
        for row in 0..matrix.rows {
            let (mut own, mut sum) = (V::zero(), V::zero());
            for part in matrix.data[row * matrix.row_stride..][..matrix.columns].chunks(V::LANES) {
                (own, sum) = (own.at_least(V::read(part).abs()), sum + V::read(part));
            }
            (largest, poison) = (largest.at_least(own), sum.mul_add(V::zero(), poison));
        }
        largest.to_array().into_iter().fold(0.0, f32::max) + poison.sum()
    })
}
