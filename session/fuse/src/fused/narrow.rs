//! A constant matrix in the narrow form in which its file has it.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Fault, OpResult};
use tensorill_kernels::{Matrix, Narrow, NarrowMatrix, NarrowSource};

use super::FastPath;

/// As a step, it stands for the ops that widen it, and runs them if no product takes it over.
#[derive(Clone, Debug)]
pub struct NarrowWeights {
    /// The fields, and then any scales and any zero points.
    pub tensors: Vec<Tensor>,
    pub format: Format,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub number: Narrow,
    pub shape: [usize; 2],
    /// In fields.
    pub strides: [usize; 2],
    /// How many elements along each axis share a scale.
    pub block: [usize; 2],
    pub scale_strides: [usize; 2],
    /// Whether a product may round its other operand to 8 bits.
    pub may_round: bool,
}

impl Format {
    pub fn transposed(mut self) -> Self {
        for pair in [&mut self.shape, &mut self.strides, &mut self.block, &mut self.scale_strides] {
            pair.reverse();
        }
        self
    }

    /// Whether, as a right operand, its blocks lie along columns and fill whole words.
    pub fn has_kernel(&self) -> bool {
        let fills_words = self.block[0].is_multiple_of(32 / self.number.bits() as usize);
        (self.block[0] >= self.shape[0] || fills_words)
            && (self.block[1] == 1 || self.scale_strides[1] == 0)
    }
}

impl NarrowWeights {
    /// There is none if a weight is not finite.
    pub fn pack(&self, cx: &mut Context, scale: Option<&[f32]>) -> OpResult<Option<NarrowMatrix>> {
        let Format { number, shape, strides, block, scale_strides, may_round } = self.format;
        let widen = |x| cx.with_weights(x, |x| Ok(x.cast(DType::F32)?));
        let floats: Vec<_> = self.tensors[1..].iter().map(widen).collect::<OpResult<_>>()?;
        let by_block = |index: usize| {
            let ([by_row, by_column], blocks) = (scale_strides, shape[0].div_ceil(block[0]));
            Some(Matrix::strided(
                floats.get(index)?.as_slice().ok()?,
                blocks,
                shape[1],
                by_row,
                by_column,
            ))
        };
        let (cpu, block, scales, zero_points) = (cx.cpu, block[0], by_block(0), by_block(1));
        cx.with_weights(&self.tensors[0], |fields| {
            let bytes = fields.as_bytes()?;
            let source = NarrowSource { number, bytes, shape, strides, block, scales, zero_points };
            NarrowMatrix::new(cpu, &source, scale, may_round).map_err(Fault::from)
        })
    }
}

impl FastPath for NarrowWeights {
    fn try_run(&self, _: &mut Args, _: &mut Context) -> OpResult<Option<Tensor>> {
        Ok(None)
    }

    fn name(&self) -> &'static str {
        "WidenWeights"
    }
}
