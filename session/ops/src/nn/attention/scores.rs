//! Attention's operands as the kernel takes them, and its scores for a model that asks for them.

use std::ops::Range;

use ndtensor::{DType, Tensor};
use runtime::{Context, OpResult};
use tensorill_kernels::{
    self as kernels, Activation, Binary, Cpu, Epilogue, HeadOrder, MatrixMut, Normalization,
    Operand, Scoring, ZeroedRows, binary, matmul_unpacked, normalize_in_place, unary_in_place,
};

use super::heads::Heads;
use super::mask::{Bias, Visibility};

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
    pub(super) sinks: Option<&'a [f32]>,
}

impl Problem<'_> {
    /// The output, in the queries' layout.
    pub(super) fn attend(&self, cx: &mut Context) -> OpResult<Tensor> {
        let Self { queries, keys, values, .. } = self;
        let (Heads { batch, count, len, is_joined, .. }, size) = (*queries, values.size);
        let mut output = cx.alloc(DType::F32, &[batch, count, len, size])?;
        let tokens = 0..(batch * len).min(output.len());
        let visible: Vec<_> = tokens.map(|at| self.keys_of(at / len, at % len)).collect();
        let seen = visible.iter().map(|keys| keys.end).max().unwrap_or(0);
        let scoring = Scoring {
            cap: self.cap,
            selection: None,
            mask: self.bias.as_ref().map(Bias::strided),
            visible: visible.iter().any(|keys| keys.len() < seen).then_some(&visible),
            sinks: self.sinks,
            zeroed: ZeroedRows::Blind,
        };
        let operands = kernels::Attention {
            batch,
            heads: count,
            key_heads: keys.count,
            queries: len,
            keys: seen,
            depth: keys.size,
            value_depth: size,
            scale: self.scale,
            query: queries.strided(),
            key: keys.strided(),
            value: values.strided(),
            scoring,
        };
        let order = if is_joined { HeadOrder::QueriesFirst } else { HeadOrder::HeadsFirst };
        kernels::attention(cx.cpu, &operands, order, output.as_mut_slice()?);
        Ok(if is_joined { output.into_shape(&[batch, len, count * size])? } else { output })
    }

    /// Keys past the end of the bias's rows are not seen.
    fn keys_of(&self, entry: usize, query: usize) -> Range<usize> {
        let seen = self.visibility.keys_of(entry, query);
        let end = self.bias.as_ref().map_or(seen.end, |bias| seen.end.min(bias.keys()));
        seen.start.min(end)..end
    }

    /// The scores of every query against every key.
    pub(super) fn all_scores(&self, cx: &mut Context, stage: Stage) -> OpResult<Tensor> {
        let Heads { batch, count, len, .. } = self.queries;
        let mut scores = cx.alloc(DType::F32, &[batch, count, len, self.keys.len])?;
        let heads = scores.as_mut_slice::<f32>()?.chunks_mut((len * self.keys.len).max(1));
        for (index, scores) in heads.enumerate() {
            self.score(cx.cpu, index / count, index % count, stage, scores);
        }
        Ok(scores)
    }

    fn score(&self, cpu: &Cpu, entry: usize, head: usize, stage: Stage, scores: &mut [f32]) {
        let queries = self.queries.matrix(entry, head);
        let keys = self.keys.matrix(entry, head / (self.queries.count / self.keys.count));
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
        for (query, row) in
            scores.chunks_mut(keys.rows()).enumerate().filter(|_| stage >= Stage::Masked)
        {
            let seen = self.keys_of(entry, query);
            row[..seen.start].fill(f32::NEG_INFINITY);
            row[seen.end..].fill(f32::NEG_INFINITY);
            if let Some(bias) = &self.bias {
                let addends = Operand::Slice(&bias.row(entry, head, query)[seen.clone()]);
                binary(cpu, Binary::Add, Operand::Output, addends, &mut row[seen]);
            }
            match stage {
                // A query that sees no key gives zeros.
                Stage::Normalized if row.iter().all(|&x| x == f32::NEG_INFINITY) => row.fill(0.0),
                Stage::Normalized => {
                    normalize_in_place(cpu, Normalization::Softmax, row.len(), row)
                }
                _ => {}
            }
        }
    }
}
