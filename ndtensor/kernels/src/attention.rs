//! Scaled dot-product attention, with each block of scores kept in the cache.

use std::ops::Range;

use crate::cpu::even_part;
use crate::epilogue::Target;
use crate::matrix::{assert_fits, multiply_unpacked};
use crate::memory::{Scratch, SharedMut};
use crate::reduce::{Combine, MaxOfNumbers};
use crate::simd::{MAX_LANES, Vector, dispatch};
use crate::window::volume;
use crate::{Cpu, Matrix, math};

/// The most queries that are scored at a time.
const BLOCK_QUERIES: usize = 128;
/// The scores that stay in the second-level cache.
const BLOCK_SCORES: usize = 64 * 1024;

/// An array with the axes (batch, head, row, column) and any strides. Zero broadcasts.
#[derive(Clone, Copy, Debug)]
pub struct Heads<'a> {
    /// The elements, from the first on.
    pub data: &'a [f32],
    /// The distance between neighbours along each axis.
    pub strides: [usize; 4],
}

/// The operands of `softmax(scale * query * key^T + mask) * value`.
#[derive(Clone, Copy, Debug)]
pub struct Attention<'a> {
    /// The number of sequences.
    pub batch: usize,
    /// The query's heads.
    pub heads: usize,
    /// The key's and the value's heads. Each serves `heads / key_heads` consecutive query heads.
    pub key_heads: usize,
    /// The query's rows.
    pub queries: usize,
    /// The key's and the value's rows.
    pub keys: usize,
    /// The query's and the key's columns.
    pub depth: usize,
    /// The value's and the output's columns.
    pub value_depth: usize,
    /// The factor of the products.
    pub scale: f32,
    /// `[batch, heads, queries, depth]`.
    pub query: Heads<'a>,
    /// `[batch, key_heads, keys, depth]`.
    pub key: Heads<'a>,
    /// `[batch, key_heads, keys, value_depth]`.
    pub value: Heads<'a>,
    /// `[batch, heads, queries, keys]`. A row that is all minus infinity gives NaN, as in softmax.
    pub mask: Option<Heads<'a>>,
}

/// The order of the axes of [`attention`]'s contiguous output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HeadOrder {
    /// `[batch, heads, queries, value_depth]`.
    HeadsFirst,
    /// `[batch, queries, heads, value_depth]`, which is the heads joined again.
    QueriesFirst,
}

/// Computes attention for every head.
///
/// # Panics
/// If an operand does not fit its slice, or the output's length is wrong.
pub fn attention(cpu: &Cpu, operands: &Attention, order: HeadOrder, output: &mut [f32]) {
    let Attention { batch, heads, queries, keys, depth, value_depth, .. } = *operands;
    assert_eq!(output.len(), volume(&[batch, heads, queries, value_depth]), "wrong output length");
    if output.is_empty() || keys == 0 {
        return output.fill(0.0);
    }
    operands.check();
    let (head_stride, row_stride) = match order {
        HeadOrder::HeadsFirst => (queries * value_depth, value_depth),
        HeadOrder::QueriesFirst => (value_depth, heads * value_depth),
    };
    let block_len = (BLOCK_SCORES / keys).clamp(BLOCK_QUERIES / 4, BLOCK_QUERIES);
    let blocks = queries.div_ceil(block_len);
    let cost = volume(&[queries / blocks, keys, (depth + value_depth) / 6 + 4]);
    let output = SharedMut::new(output);
    cpu.for_each_range(batch * heads * blocks, cost, |indices| {
        for index in indices {
            let (sequence, head) = (index / blocks / heads, index / blocks % heads);
            let rows = even_part(queries, blocks, index % blocks);
            let first = sequence * heads * queries * value_depth
                + head * head_stride
                + rows.start * row_stride;
            let target = Target::plain(output.at(first), row_stride);
            // SAFETY: no other task has these rows of this head.
            unsafe { operands.attend(&cpu.serial(), sequence, head, rows, &target) };
        }
    });
}

impl Attention<'_> {
    fn check(&self) {
        let Self { batch, heads, key_heads, queries, keys, depth, value_depth, .. } = *self;
        assert_eq!(
            heads.checked_rem(key_heads),
            Some(0),
            "the key's heads do not divide the query's"
        );
        let check =
            |array: Heads, shape: [usize; 4]| assert_fits(array.data.len(), &shape, &array.strides);
        check(self.query, [batch, heads, queries, depth]);
        check(self.key, [batch, key_heads, keys, depth]);
        check(self.value, [batch, key_heads, keys, value_depth]);
        if let Some(mask) = self.mask {
            check(mask, [batch, heads, queries, keys]);
        }
    }

    /// # Safety
    /// The target must have a row of `value_depth` outputs for each of `rows`.
    unsafe fn attend(
        &self,
        cpu: &Cpu,
        sequence: usize,
        head: usize,
        rows: Range<usize>,
        target: &Target,
    ) {
        let key_head = head / (self.heads / self.key_heads);
        let query = self.query.matrix(sequence, head, rows.clone(), self.depth);
        let key = self.key.matrix(sequence, key_head, 0..self.keys, self.depth);
        let value = self.value.matrix(sequence, key_head, 0..self.keys, self.value_depth);
        let mask = self.mask.map(|mask| mask.matrix(sequence, head, rows.clone(), self.keys));
        let stride = self.keys.next_multiple_of(MAX_LANES);
        let mut scores = Scratch::new(rows.len() * stride);
        let mut totals = [0.0; BLOCK_QUERIES];
        let totals = &mut totals[..rows.len()];

        // SAFETY: the scratch has a row of scores for each query, and the caller vouches for the target.
        unsafe {
            multiply_unpacked(
                cpu,
                query,
                key.transposed(),
                &Target::plain(scores.as_mut_ptr(), stride),
            );
            dispatch!(cpu, V => self.exponentiate::<V>(&mut scores, stride, mask, totals));
            multiply_unpacked(
                cpu,
                Matrix::strided(&scores, rows.len(), self.keys, stride, 1),
                value,
                target,
            );
            // Dividing the outputs takes fewer operations than dividing the weights.
            dispatch!(cpu, V => for (row, total) in totals.iter().enumerate() {
                let outputs = std::slice::from_raw_parts_mut(target.at(row, 0).output, self.value_depth);
                let factor = V::splat(1.0 / total);
                for part in outputs.chunks_mut(V::LANES) {
                    (V::read(part) * factor).write(part);
                }
            });
        }
    }

    /// Turns products into weights that are not yet divided by their rows' `totals`.
    /// Each step runs over all the rows, so that the rows' reductions overlap in time.
    #[inline(always)]
    fn exponentiate<V: Vector>(
        &self,
        scores: &mut [f32],
        stride: usize,
        mask: Option<Matrix>,
        totals: &mut [f32],
    ) {
        let (keys, scale, lowest) = (self.keys, V::splat(self.scale), V::splat(f32::NEG_INFINITY));
        let (whole, padded) = (keys - keys % V::LANES, keys.next_multiple_of(V::LANES));
        let mut addends = Scratch::new(keys);
        addends.fill(0.0);
        for (index, (row, result)) in scores.chunks_exact_mut(stride).zip(&mut *totals).enumerate()
        {
            let addends = match mask {
                Some(mask) if mask.column_stride == 1 => {
                    &mask.data[index * mask.row_stride..][..keys]
                }
                Some(mask) => {
                    addends
                        .iter_mut()
                        .enumerate()
                        .for_each(|(key, addend)| *addend = mask.get(index, key));
                    &addends
                }
                None => &addends,
            };
            let mut largest = lowest;
            for (part, addend) in row.chunks_exact_mut(V::LANES).zip(addends.chunks_exact(V::LANES))
            {
                let score = V::read(part).mul_add(scale, V::read(addend));
                score.write(part);
                largest = largest.at_least(score);
            }
            if whole < keys {
                let score = V::read(&row[whole..keys]).mul_add(scale, V::read(&addends[whole..]));
                let score = score.first_or(keys - whole, lowest);
                score.write(&mut row[whole..]);
                largest = largest.at_least(score);
            }
            *result = largest.fold(
                #[inline(always)]
                |a, b| MaxOfNumbers::combine(a, b),
            );
        }
        for (row, result) in scores.chunks_exact_mut(stride).zip(totals) {
            let (largest, mut total) = (V::splat(*result), V::zero());
            for part in row[..padded].chunks_exact_mut(V::LANES) {
                let weight = math::exp_of_negative(V::read(part) - largest);
                weight.write(part);
                total = total + weight;
            }
            *result = total.sum();
        }
    }
}

impl<'a> Heads<'a> {
    fn matrix(
        &self,
        sequence: usize,
        head: usize,
        rows: Range<usize>,
        columns: usize,
    ) -> Matrix<'a> {
        let start =
            sequence * self.strides[0] + head * self.strides[1] + rows.start * self.strides[2];
        let data = self.data.get(start..).unwrap_or_default();
        Matrix::strided(data, rows.len(), columns, self.strides[2], self.strides[3])
    }
}
