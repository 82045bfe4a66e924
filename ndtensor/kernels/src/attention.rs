//! Scaled dot-product attention, with each block of scores kept in the cache.

#![allow(unsafe_code)]

use std::ops::Range;

use crate::cpu::even_part;
use crate::epilogue::Target;
use crate::matrix::{Fetch, Layout, RowTable, assert_fits, multiply_unpacked};
use crate::memory::{Scratch, SharedMut};
use crate::reduce::{Combine, MaxOfNumbers};
use crate::simd::{LINE, MAX_LANES, Vector, dispatch, prefetch_far};
use crate::window::volume;
use crate::{Cpu, Matrix, math};

/// The most queries that are scored at a time.
const BLOCK_QUERIES: usize = 128;
/// The scores that stay in the second-level cache.
const BLOCK_SCORES: usize = 64 * 1024;
/// Fewer queries than this do not repay packing the key and the value.
const MIN_PACKING_QUERIES: usize = 8;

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
pub fn attention<'a>(cpu: &Cpu, operands: &Attention<'a>, order: HeadOrder, output: &mut [f32]) {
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
        let cpu = &cpu.serial();
        let (mut key, mut value) = (Right::default(), Right::default());
        let mut packed_head = None;
        for index in indices {
            let (sequence, head) = (index / blocks / heads, index / blocks % heads);
            let key_head = head / (heads / operands.key_heads);
            if packed_head.replace((sequence, key_head)) != Some((sequence, key_head)) {
                let matrix =
                    |array: Heads<'a>, depth| array.matrix(sequence, key_head, 0..keys, depth);
                key.set(cpu, matrix(operands.key, depth).transposed(), queries);
                value.set(cpu, matrix(operands.value, value_depth), queries);
            }
            let rows = even_part(queries, blocks, index % blocks);
            let first = sequence * heads * queries * value_depth
                + head * head_stride
                + rows.start * row_stride;
            let target = Target::plain(output.at(first), row_stride);
            // SAFETY: no other task has these rows of this head.
            unsafe { operands.attend(cpu, [sequence, head], rows, [&key, &value], &target) };
        }
    });
}

/// One head's key or value, as the right operand of the products with several blocks of queries.
#[derive(Default)]
struct Right<'a> {
    matrix: Option<Matrix<'a>>,
    packed: Option<(Layout, Scratch)>,
}

impl<'a> Right<'a> {
    /// Every matrix must have the same shape.
    fn set(&mut self, cpu: &Cpu, matrix: Matrix<'a>, queries: usize) {
        self.matrix = Some(matrix);
        if queries >= MIN_PACKING_QUERIES {
            let (layout, data) = self.packed.get_or_insert_with(|| {
                let layout = Layout::new(cpu.level(), matrix.rows, matrix.columns);
                (layout, Scratch::new(layout.len()))
            });
            layout.pack(cpu, &matrix, None, 1, data);
        }
    }

    /// # Safety
    /// The inner sizes must agree, and the target must have the shape of the product.
    unsafe fn multiply(&self, cpu: &Cpu, left: Matrix, target: &Target) {
        // SAFETY: passed on to the caller.
        unsafe {
            let Some((layout, data)) = &self.packed else {
                return multiply_unpacked(cpu, left, self.matrix.expect("it has been set"), target);
            };
            RowTable::for_blocks(cpu, &left, 0..left.rows, BLOCK_QUERIES, |row, table| {
                let panels = 0..layout.panels();
                layout.multiply(cpu, table, data, panels, Fetch::Weights, &target.at(row, 0));
            });
        }
    }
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
        [sequence, head]: [usize; 2],
        rows: Range<usize>,
        [key, value]: [&Right; 2],
        target: &Target,
    ) {
        let query = self.query.matrix(sequence, head, rows.clone(), self.depth);
        let mask = self.mask.map(|mask| mask.matrix(sequence, head, rows.clone(), self.keys));
        let stride = self.keys.next_multiple_of(MAX_LANES);
        let mut scores = Scratch::new(rows.len() * stride);
        let mut totals = [0.0; BLOCK_QUERIES];
        let totals = &mut totals[..rows.len()];

        // SAFETY: the scratch has a row of scores for each query, and the caller vouches for the target.
        unsafe {
            key.multiply(cpu, query, &Target::plain(scores.as_mut_ptr(), stride));
            dispatch!(cpu, V => {
                self.mask_scores::<V>(&mut scores, stride, mask, totals);
                let next = self.next_head(sequence, head);
                for (index, row) in scores.chunks_exact_mut(stride).enumerate() {
                    for (start, stride, len) in next {
                        fetch_row(start.wrapping_add(stride.wrapping_mul(rows.start + index)), len);
                    }
                    fetch_row(target.at(index, 0).output, self.value_depth);
                    totals[index] = exponentiate::<V>(&mut row[..self.keys.next_multiple_of(V::LANES)], totals[index]);
                }
            });
            value.multiply(cpu, Matrix::strided(&scores, rows.len(), self.keys, stride, 1), target);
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

    /// The first row, the distance between rows and their length, for each operand of the next head.
    /// Heads are interleaved in memory as a rule, which defeats the processor's own fetching.
    #[inline(always)]
    fn next_head(&self, sequence: usize, head: usize) -> [(*const f32, usize, usize); 3] {
        let (sequence, head) = (sequence + (head + 1) / self.heads, (head + 1) % self.heads);
        let key_head = head / (self.heads / self.key_heads);
        let rows = |array: Heads, head: usize, len: usize| {
            let [by_sequence, by_head, by_row, by_column] = array.strides;
            let start = sequence.wrapping_mul(by_sequence).wrapping_add(head.wrapping_mul(by_head));
            let (stride, len) = if by_column == 1 { (by_row, len) } else { (0, 0) };
            (array.data.as_ptr().wrapping_add(start), stride, len)
        };
        [
            rows(self.query, head, self.depth),
            rows(self.key, key_head, self.depth),
            rows(self.value, key_head, self.value_depth),
        ]
    }

    /// Scales and masks the products, pads each row with minus infinity, and finds its largest.
    #[inline(always)]
    fn mask_scores<V: Vector>(
        &self,
        scores: &mut [f32],
        stride: usize,
        mask: Option<Matrix>,
        maxima: &mut [f32],
    ) {
        let (keys, scale, lowest) = (self.keys, V::splat(self.scale), V::splat(f32::NEG_INFINITY));
        let whole = keys - keys % V::LANES;
        let mut addends = Scratch::new(keys);
        addends.fill(0.0);
        for (index, (row, result)) in scores.chunks_exact_mut(stride).zip(maxima).enumerate() {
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
    }
}

/// Turns scores into weights that are not yet divided by their total, and returns that.
#[inline(always)]
fn exponentiate<V: Vector>(scores: &mut [f32], largest: f32) -> f32 {
    let (largest, mut total) = (V::splat(largest), V::zero());
    for part in scores.chunks_exact_mut(V::LANES) {
        let weight = math::exp_of_negative(V::read(part) - largest);
        weight.write(part);
        total = total + weight;
    }
    total.sum()
}

#[inline(always)]
fn fetch_row(start: *const f32, len: usize) {
    for line in 0..len.div_ceil(LINE) {
        prefetch_far(start.wrapping_add(line * LINE));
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
