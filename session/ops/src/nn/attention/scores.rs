//! Attention itself, for a block of queries at a time, so that their scores stay in the cache.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Context, OpResult};
use tensorill_kernels::{
    self as kernels, Activation, Binary, Cpu, Epilogue, HeadOrder, Matrix, MatrixMut,
    Normalization, Operand, binary, matmul_unpacked, normalize_in_place, unary_in_place,
};

use super::heads::Heads;
use super::mask::{Bias, Visibility};
use crate::movement::transpose;

const BLOCK_QUERIES: usize = 96;

/// How far scores have come on their way to being weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Scaled,
    Capped,
    Masked,
    Normalized,
}

pub(super) struct Problem<'a> {
    pub(super) queries: Heads<'a>,
    pub(super) keys: Heads<'a>,
    pub(super) values: Heads<'a>,
    pub(super) scale: f32,
    pub(super) cap: Option<f32>,
    pub(super) bias: Option<Bias<'a>>,
    pub(super) visibility: Visibility,
}

/// Some queries of one head, and the keys that they are scored against.
struct Block {
    entry: usize,
    head: usize,
    key_head: usize,
    queries: Range<usize>,
    keys: Range<usize>,
}

impl Problem<'_> {
    /// The output, in the queries' layout.
    pub(super) fn attend(&self, cx: &mut Context) -> OpResult<Tensor> {
        let (Heads { batch, count, len, is_joined, .. }, size) = (self.queries, self.values.size);
        cx.reserve(DType::F32, &[cx.cpu.threads(), BLOCK_QUERIES.min(len), self.keys.len])?;
        let mut output = cx.alloc(DType::F32, &[batch, count, len, size])?;
        if let Some(plain) = self.as_plain() {
            let order = if is_joined { HeadOrder::QueriesFirst } else { HeadOrder::HeadsFirst };
            kernels::attention(cx.cpu, &plain, order, output.as_mut_slice()?);
        } else {
            self.attend_by_head(cx, output.as_mut_slice()?);
            if is_joined {
                let joined = transpose(cx, &output, &[0, 2, 1, 3])?;
                cx.recycle(std::mem::replace(&mut output, joined));
            }
        }
        Ok(if is_joined { output.into_shape(&[batch, len, count * size])? } else { output })
    }

    /// The same problem for the vector kernel, which has no cap and lets each query see some key.
    fn as_plain(&self) -> Option<kernels::Attention<'_>> {
        let Self { queries, keys, values, .. } = self;
        let mask =
            self.bias.as_ref().map_or(Some(None), |bias| bias.strided(keys.len).map(Some))?;
        (self.cap.is_none() && self.visibility.is_total()).then(|| kernels::Attention {
            batch: queries.batch,
            heads: queries.count,
            key_heads: keys.count,
            queries: queries.len,
            keys: keys.len,
            depth: keys.size,
            value_depth: values.size,
            scale: self.scale,
            query: queries.strided(),
            key: keys.strided(),
            value: values.strided(),
            mask,
        })
    }

    fn attend_by_head(&self, cx: &Context, output: &mut [f32]) {
        let (len, size) = (self.queries.len, self.values.size);
        let block_len = BLOCK_QUERIES.min(len);
        let (cpu, cost) = (cx.cpu.serial(), (len * size).saturating_mul(self.keys.len) / 4);
        cx.cpu.for_each_rows(output, len * size, cost, |heads, part| {
            let mut scratch = vec![0.0; block_len * self.keys.len];
            for (head, part) in heads.zip(part.chunks_exact_mut(len * size)) {
                for (index, rows) in part.chunks_mut(block_len * size).enumerate() {
                    let queries = index * block_len..index * block_len + rows.len() / size;
                    self.attend_block(&cpu, self.block(head, queries), &mut scratch, rows);
                }
            }
        });
    }

    /// The scores of every query against every key.
    pub(super) fn all_scores(&self, cx: &mut Context, stage: Stage) -> OpResult<Tensor> {
        let Heads { batch, count, len, .. } = self.queries;
        let mut scores = cx.alloc(DType::F32, &[batch, count, len, self.keys.len])?;
        let heads = scores.as_mut_slice::<f32>()?.chunks_mut((len * self.keys.len).max(1));
        for (head, scores) in heads.enumerate() {
            self.score(cx.cpu, &self.block(head, 0..len), stage, scores);
        }
        Ok(scores)
    }

    /// `head` counts through the whole batch.
    fn block(&self, head: usize, queries: Range<usize>) -> Block {
        let (entry, head) = (head / self.queries.count, head % self.queries.count);
        let key_head = head / (self.queries.count / self.keys.count);
        Block { entry, head, key_head, queries, keys: 0..self.keys.len }
    }

    fn attend_block(&self, cpu: &Cpu, mut block: Block, scratch: &mut [f32], output: &mut [f32]) {
        let seen_by = |query| self.visibility.keys_of(block.entry, query);
        block.keys = seen_by(block.queries.start).start..seen_by(block.queries.end - 1).end;
        let (rows, columns) = (block.queries.len(), block.keys.len());
        if columns == 0 {
            return output.fill(0.0);
        }
        self.score(cpu, &block, Stage::Normalized, &mut scratch[..rows * columns]);
        let values = self.values.matrix(block.entry, block.key_head, block.keys);
        let output = MatrixMut::new(output, rows, self.values.size);
        matmul_unpacked(cpu, Matrix::new(scratch, rows, columns), values, &Epilogue::NONE, output);
    }

    fn score(&self, cpu: &Cpu, block: &Block, stage: Stage, scores: &mut [f32]) {
        let queries = self.queries.matrix(block.entry, block.head, block.queries.clone());
        let keys = self.keys.matrix(block.entry, block.key_head, block.keys.clone());
        let output = MatrixMut::new(scores, queries.rows(), keys.rows());
        matmul_unpacked(cpu, queries, keys.transposed(), &Epilogue::NONE, output);
        let scale = |factor, scores: &mut [f32]| {
            binary(cpu, Binary::Mul, Operand::Output, Operand::Slice(&[factor]), scores);
        };
        match self.cap.filter(|_| stage >= Stage::Capped) {
            None => scale(self.scale, scores),
            Some(cap) => {
                scale(self.scale / cap, scores);
                unary_in_place(cpu, Activation::Tanh.into(), scores);
                scale(cap, scores);
            }
        }
        if stage < Stage::Masked {
            return;
        }
        let rows = block.queries.clone().zip(scores.chunks_mut(keys.rows()));
        let mut blind_rows = Vec::new();
        for (index, (query, row)) in rows.enumerate() {
            self.mask(cpu, block, query, row);
            blind_rows.extend(row.iter().all(|&score| score == f32::NEG_INFINITY).then_some(index));
        }
        if stage == Stage::Normalized {
            normalize_in_place(cpu, Normalization::Softmax, keys.rows(), scores);
            // A query that sees no key gives zeros.
            blind_rows.iter().for_each(|row| scores[row * keys.rows()..][..keys.rows()].fill(0.0));
        }
    }

    fn mask(&self, cpu: &Cpu, block: &Block, query: usize, row: &mut [f32]) {
        let bias = self.bias.as_ref().map(|bias| bias.row(block.entry, block.head, query));
        let seen = self.visibility.keys_of(block.entry, query);
        let end = bias.map_or(seen.end, |bias| seen.end.min(bias.len())).max(seen.start);
        let (front, after) = row.split_at_mut(end - block.keys.start);
        let (before, inside) = front.split_at_mut(seen.start - block.keys.start);
        before.fill(f32::NEG_INFINITY);
        after.fill(f32::NEG_INFINITY);
        if let Some(bias) = bias.and_then(|bias| bias.get(seen.start..end)) {
            binary(cpu, Binary::Add, Operand::Output, Operand::Slice(bias), inside);
        }
    }
}
