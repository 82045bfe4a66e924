//! Scaled dot-product attention, with an online softmax: a block of queries meets a chunk of keys at
//! a time, so that its scores stay in the cache however long the input is.

#![allow(unsafe_code)]

mod block;
mod hidden;
mod scores;
mod streamed;

use std::ops::Range;

use block::{Block, Right};
use hidden::Shown;
use scores::Softmax;

use crate::cpu::even_part;
use crate::epilogue::Target;
use crate::matrix::assert_fits;
use crate::memory::{Scratch, SharedMut};
use crate::window::volume;
use crate::{Cpu, Matrix};

/// The most queries that are scored at a time.
const BLOCK_QUERIES: usize = 96;
/// The same where keys may be hidden. Shorter blocks follow a causal mask's edge more closely.
const MASKED_BLOCK_QUERIES: usize = 48;
/// The keys that are scored at a time.
const CHUNK_KEYS: usize = 320;
/// Fewer queries than this do not repay packing the key and the value.
const MIN_PACKING_QUERIES: usize = 8;

/// An array with the axes (batch, head, row, column) and any strides. Zero broadcasts.
#[derive(Clone, Copy, Debug)]
pub struct Heads<'a, T = f32> {
    /// The elements, from the first on.
    pub data: &'a [T],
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
    /// What happens to the scaled products.
    pub scoring: Scoring<'a>,
}

/// The way from scaled products to weights, in the order of the fields. The default is a softmax.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scoring<'a> {
    /// Scores are squashed into plus or minus this, by `tanh`.
    pub cap: Option<f32>,
    /// Replaces some scores.
    pub selection: Option<Selection<'a>>,
    /// Addends, `[batch, heads, queries, keys]`.
    pub mask: Option<Heads<'a>>,
    /// For each sequence and query, the keys that it sees. No other key is read for it.
    pub visible: Option<&'a [Range<usize>]>,
    /// For each head, a score that takes its share of the softmax and has no value.
    pub sinks: Option<&'a [f32]>,
    /// Which rows get zeros for weights, where a softmax gives NaN.
    pub zeroed: ZeroedRows,
}

/// `if flag == keeps { score } else { fill }`.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// `[batch, heads, queries, keys]`, of 0 and 1.
    pub flags: Heads<'a, u8>,
    /// The flag of the scores that are kept.
    pub keeps: bool,
    /// What the others become.
    pub fill: f32,
    /// Whether it comes after the mask is added instead.
    pub follows_mask: bool,
}

/// See [`Scoring::zeroed`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ZeroedRows {
    /// None do.
    #[default]
    None,
    /// Those whose scores are all minus infinity.
    Blind,
    /// All such rows, whatever the cause.
    All,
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
    let Attention { batch, heads, queries, keys, value_depth, .. } = *operands;
    assert_eq!(output.len(), volume(&[batch, heads, queries, value_depth]), "wrong output length");
    if output.is_empty() || keys == 0 {
        return output.fill(0.0);
    }
    operands.check();
    match queries {
        1 => operands.decode(cpu, output),
        _ => operands.prefill(cpu, order, output),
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
        let (scoring, scores) = (self.scoring, [batch, heads, queries, keys]);
        self.query.check([batch, heads, queries, depth]);
        self.key.check([batch, key_heads, keys, depth]);
        self.value.check([batch, key_heads, keys, value_depth]);
        scoring.mask.inspect(|mask| mask.check(scores));
        scoring.selection.inspect(|selection| selection.flags.check(scores));
        let fits = |all: &[Range<usize>]| {
            all.len() == batch * queries && all.iter().all(|x| x.start <= x.end && x.end <= keys)
        };
        assert!(scoring.visible.is_none_or(fits), "each query needs a range of keys");
        assert!(scoring.sinks.is_none_or(|sinks| sinks.len() == heads), "each head needs a sink");
    }

    /// Each task takes blocks of queries through all the keys that they see.
    fn prefill(&self, cpu: &Cpu, order: HeadOrder, output: &mut [f32]) {
        let Self { batch, heads, queries, keys, depth, value_depth, .. } = *self;
        let (head_stride, row_stride) = match order {
            HeadOrder::HeadsFirst => (queries * value_depth, value_depth),
            HeadOrder::QueriesFirst => (value_depth, heads * value_depth),
        };
        let shown = Shown::find(cpu, self);
        let has_edge = self.scoring.visible.is_some() || shown.as_ref().is_some_and(Shown::varies);
        let blocks = queries.div_ceil(if has_edge { MASKED_BLOCK_QUERIES } else { BLOCK_QUERIES });
        let cost = volume(&[queries / blocks, keys, (depth + value_depth) / 6 + 4]);
        let output = SharedMut::new(output);
        cpu.for_each_range(batch * heads * blocks, cost, |indices| {
            let (cpu, mut right) = (&cpu.serial(), Right::new(self));
            for index in indices {
                let (sequence, head) = (index / blocks / heads, index / blocks % heads);
                // Whole tiles, but for the last.
                let tiles = even_part(queries.div_ceil(6), blocks, index % blocks);
                let rows = 6 * tiles.start..queries.min(6 * tiles.end);
                let block =
                    Block { operands: self, sequence, heads: head..head + 1, queries: rows };
                right.select(cpu, &block, queries >= MIN_PACKING_QUERIES);
                let mut seen = block.visible_keys();
                if let Some(shown) =
                    shown.as_ref().and_then(|shown| shown.to(cpu, &block, &mut right))
                {
                    seen = seen.start.max(shown.start)..seen.end.min(shown.end);
                }
                let first = sequence * heads * queries * value_depth
                    + head * head_stride
                    + block.queries.start * row_stride;
                let target = Target::plain(output.at(first), row_stride);
                let mut softmaxes = [Softmax::EMPTY; BLOCK_QUERIES];
                // SAFETY: no other task has these rows of this head.
                unsafe {
                    block.attend(cpu, &right, seen, &mut softmaxes, &target);
                    block.normalize(cpu, &softmaxes, &target);
                }
            }
        });
    }

    /// For one query, the heads that share a key head are a block, so that the KV cache is read once.
    /// Each chunk of keys is a task, and their results are merged.
    fn decode(&self, cpu: &Cpu, output: &mut [f32]) {
        let Self { batch, heads, key_heads, keys, depth, value_depth, .. } = *self;
        let group = heads / key_heads;
        let rows = (1..=BLOCK_QUERIES).rev().find(|&rows| group.is_multiple_of(rows)).unwrap_or(1);
        let chunks = keys.div_ceil(CHUNK_KEYS);
        let block = |index: usize| {
            let head = index * rows % heads;
            Block {
                operands: self,
                sequence: index * rows / heads,
                heads: head..head + rows,
                queries: 0..1,
            }
        };
        // A part is its rows of outputs, and then their softmaxes.
        let part_len = rows * (value_depth + 2);
        let mut parts = Scratch::new(batch * heads / rows * chunks * part_len);
        let cost = volume(&[keys / chunks, depth + value_depth, rows + 2]) / 2;
        cpu.for_each_rows(&mut parts, part_len, cost, |indices, parts| {
            let (cpu, mut right) = (&cpu.serial(), Right::new(self));
            for (index, part) in indices.zip(parts.chunks_exact_mut(part_len)) {
                let (block, chunk) =
                    (block(index / chunks), even_part(keys, chunks, index % chunks));
                let (seen, (outputs, softmaxes)) =
                    (block.visible_keys(), part.split_at_mut(rows * value_depth));
                right.select(cpu, &block, false);
                let (seen, target) = (
                    seen.start.max(chunk.start)..seen.end.min(chunk.end),
                    Target::plain(outputs.as_mut_ptr(), value_depth),
                );
                let mut own = [Softmax::EMPTY; BLOCK_QUERIES];
                // SAFETY: the part has these rows.
                unsafe { block.attend(cpu, &right, seen, &mut own, &target) };
                softmaxes.copy_from_slice(bytemuck::cast_slice(&own[..rows]));
            }
        });
        let blocks =
            output.chunks_exact_mut(rows * value_depth).zip(parts.chunks_exact(chunks * part_len));
        for (index, (outputs, parts)) in blocks.enumerate() {
            let mut softmaxes = [Softmax::EMPTY; BLOCK_QUERIES];
            outputs.fill(0.0);
            for part in parts.chunks_exact(part_len) {
                let (addends, own) = part.split_at(rows * value_depth);
                let pairs =
                    outputs.chunks_exact_mut(value_depth).zip(addends.chunks_exact(value_depth));
                for (((sums, addends), softmax), &own) in
                    pairs.zip(&mut softmaxes).zip(bytemuck::cast_slice(own))
                {
                    let [old, new] = softmax.merge(own);
                    sums.iter_mut().zip(addends).for_each(|(sum, x)| *sum = *sum * old + x * new);
                }
            }
            // SAFETY: these are the block's rows.
            unsafe {
                block(index).normalize(
                    cpu,
                    &softmaxes,
                    &Target::plain(outputs.as_mut_ptr(), value_depth),
                )
            };
        }
    }
}

impl<T> Heads<'_, T> {
    fn check(&self, shape: [usize; 4]) {
        assert_fits(self.data.len(), &shape, &self.strides);
    }

    #[inline(always)]
    fn offset(&self, index: [usize; 4]) -> usize {
        (0..4).map(|axis| index[axis] * self.strides[axis]).sum()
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
        let data =
            self.data.get(self.offset([sequence, head, rows.start, 0])..).unwrap_or_default();
        Matrix::strided(data, rows.len(), columns, self.strides[2], self.strides[3])
    }
}
