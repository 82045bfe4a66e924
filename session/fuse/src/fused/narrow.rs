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
        let copies: Vec<_> =
            self.tensors.iter().map(|x| cx.read_weights(x)).collect::<OpResult<_>>()?;
        let floats: Vec<_> =
            copies[1..].iter().map(|x| x.cast(DType::F32)).collect::<Result<_, _>>()?;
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
        let (bytes, scales, zero_points) = (copies[0].as_bytes()?, by_block(0), by_block(1));
        let source =
            NarrowSource { number, bytes, shape, strides, block: block[0], scales, zero_points };
        let packed = NarrowMatrix::new(cx.cpu, &source, scale, may_round);
        drop(floats);
        copies.into_iter().for_each(|copy| cx.discard_weights(copy));
        packed.map_err(Fault::new)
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
