//! `GATConv`: for each head, a sum over in-neighbours and the node itself, weighted by the softmax
//! of `LeakyReLU(att_src . h[u] + att_dst . h[v])`.

use ndtensor::{DType, Tensor};
use tensorill_kernels::sparse::{self, Formula, Messages, Operand, Operation, Reduction};
use tensorill_kernels::{Activation, Cpu, Epilogue, Matrix, MatrixMut, matmul_unpacked};

use super::block::{Block, Scratch, add, formula};
use super::{Layer, Linear, take, take_bias};
use crate::adjacency::Adjacency;
use crate::grad::Tape;
use crate::{Result, memory};

const SCORE_ACTIVATION: Activation = Activation::LeakyRelu { alpha: 0.2 };

pub(super) struct Gat {
    /// Gives `h` for all heads, then each head's score as a source, then as a destination.
    linear: Linear,
    heads: usize,
    channels: usize,
    /// One value for each channel where the heads are averaged, and for each of `h` where not.
    bias: Vec<f32>,
    score: Formula,
    weighted: Formula,
}

impl Gat {
    pub fn load(tape: &Tape) -> Result<Self> {
        let att_src = take(tape, "att_src", [Some(1), None, None])?;
        let (heads, channels) = (att_src.shape()[1], att_src.shape()[2]);
        let att_dst = take(tape, "att_dst", [Some(1), Some(heads), Some(channels)])?;
        let weight = take(tape, "lin.weight", [Some(heads * channels), None])?;
        // Only the bias tells whether several heads are concatenated or averaged.
        let bias = match heads {
            1 => take_bias(tape, "bias", channels)?,
            _ => take(tape, "bias", [None])?.to_vec()?,
        };
        let scores = [fold_attention(&att_src, &weight)?, fold_attention(&att_dst, &weight)?];
        Ok(Self {
            linear: Linear::new(&Tensor::concat(&[&[weight][..], &scores].concat(), 0)?, None)?,
            heads,
            channels,
            bias,
            score: formula(Operation::Add, &[heads], &[heads])?,
            weighted: formula(Operation::Mul, &[heads, channels], &[heads, 1])?,
        })
    }

    /// Each head's weighted sum, side by side.
    fn attend(
        &self,
        block: &Block,
        [scores, weights]: [&mut [f32]; 2],
        out: &mut [f32],
    ) -> Result<()> {
        let first = block.offsets()[0];
        let offsets = memory::collect(block.offsets().iter().map(|offset| offset - first))?;
        let in_turn = memory::count_up(scores.len() / self.heads)?;
        let sources = &block.adjacency.neighbours[first as usize..][..in_turn.len()];
        let destinations = Adjacency::spread(&offsets, block.rows.clone().map(|row| row as u32))?;
        let table = |column, rows| Operand { rows, ..block.neighbours(column) };

        let width = self.heads * self.channels;
        let (of_source, of_destination) =
            (table(width, sources), table(width + self.heads, &destinations));
        sparse::map(
            block.cpu,
            &Messages::paired(&self.score, of_source, of_destination),
            None,
            scores,
        );
        block.activate(SCORE_ACTIVATION, scores);
        sparse::softmax(block.cpu, scores, self.heads, &in_turn, &offsets, weights);

        let weights = Operand { values: &*weights, stride: self.heads, rows: &in_turn };
        let messages = Messages::paired(&self.weighted, table(0, sources), weights);
        sparse::reduce(block.cpu, &messages, &offsets, Reduction::Sum, out);
        Ok(())
    }
}

/// The map from a node's input straight to each head's score, of shape `[heads, in]`.
fn fold_attention(attention: &Tensor, weight: &Tensor) -> Result<Tensor> {
    let (heads, channels, inputs) = (attention.shape()[1], attention.shape()[2], weight.shape()[1]);
    let mut folded = Tensor::zeros(DType::F32, &[heads, inputs])?;
    let vectors = attention.as_slice()?.chunks_exact(channels);
    let matrices = weight.as_slice()?.chunks_exact(channels * inputs);
    for ((vector, matrix), row) in
        vectors.zip(matrices).zip(folded.as_mut_slice()?.chunks_exact_mut(inputs))
    {
        let (vector, matrix) =
            (Matrix::new(vector, 1, channels), Matrix::new(matrix, channels, inputs));
        matmul_unpacked(
            &Cpu::new(1),
            vector,
            matrix,
            &Epilogue::NONE,
            MatrixMut::new(row, 1, inputs),
        );
    }
    Ok(folded)
}

impl Layer for Gat {
    fn output_width(&self) -> usize {
        self.bias.len()
    }

    fn projection(&self) -> Option<&Linear> {
        Some(&self.linear)
    }

    fn finish(
        &self,
        block: &Block,
        activation: Activation,
        scratch: &mut Scratch,
        out: &mut [f32],
    ) -> Result<()> {
        let [scores, weights, all_heads] = scratch;
        let score_count =
            (block.offsets()[block.rows.len()] - block.offsets()[0]) as usize * self.heads;
        let per_edge = [scores.take(score_count)?, weights.take(score_count)?];
        let width = self.heads * self.channels;
        if self.output_width() == width {
            self.attend(block, per_edge, out)?;
        } else {
            let all_heads = all_heads.take(block.rows.len() * width)?;
            self.attend(block, per_edge, all_heads)?;
            for (mean, heads) in
                out.chunks_exact_mut(self.channels).zip(all_heads.chunks_exact(width))
            {
                mean.fill(0.0);
                heads.chunks_exact(self.channels).for_each(|head| add(mean, head));
                mean.iter_mut().for_each(|sum| *sum /= self.heads as f32);
            }
        }
        out.chunks_exact_mut(self.bias.len()).for_each(|row| add(row, &self.bias));
        block.activate(activation, out);
        Ok(())
    }
}
