//! Which scale and zero point each element of a tensor has.

use ndtensor::{DType, Tensor};
use runtime::{Args, Context, Dims, OpResult, ensure};

use crate::util::{around, resolve_axis};

/// How several scales are laid over a tensor. A single one is for all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Granularity {
    pub axis: i64,
    /// With 0 there is a scale for each index of the axis. Otherwise the scales have the tensor's
    /// shape, but for that axis, along which each covers this many elements.
    pub block: usize,
}

pub(super) struct Spread {
    scales: Tensor,
    zero_points: Tensor,
    block: usize,
    /// The size of the axis, and of all after it.
    size: usize,
    inner: usize,
}

impl Spread {
    /// Reads the data's shape, the scales and the zero points from operands 0 to 2.
    pub(super) fn new(args: &Args, cx: &mut Context, granularity: Granularity) -> OpResult<Self> {
        let ([x, scales], mut block) = (args.tensors()?, granularity.block);
        let (mut size, mut inner) = (1, x.len());
        if scales.len() == 1 {
            block = 0;
        } else {
            let axis = resolve_axis(if x.rank() == 1 { 0 } else { granularity.axis }, x.rank())?;
            (_, size, inner) = around(x.shape(), axis);
            let mut wanted =
                Dims::from_slice(if block == 0 { &x.shape()[axis..=axis] } else { x.shape() });
            if block > 0 {
                wanted[axis] = size.div_ceil(block);
            }
            ensure!(scales.shape() == &wanted[..], "the scales must have the shape {wanted:?}");
        }
        let zero_points = match args.optional(2)? {
            Some(given) => cx.cast(given, DType::F32)?,
            None => cx.zeros(DType::F32, scales.shape())?,
        };
        ensure!(zero_points.len() == scales.len(), "each scale needs one zero point");
        Ok(Self { scales: cx.cast(scales, DType::F32)?, zero_points, block, size, inner })
    }

    /// Sets each output to `convert(input, scale, zero point)`.
    pub(super) fn map<S: Copy + Sync, T: Send>(
        &self,
        cx: &Context,
        input: &[S],
        output: &mut [T],
        convert: impl Fn(S, f32, f32) -> T + Sync,
    ) -> OpResult<()> {
        let (scales, zeros) = (self.scales.as_slice::<f32>()?, self.zero_points.as_slice::<f32>()?);
        cx.cpu.for_each_rows(output, 1, 4, |range, mut rest| {
            while !rest.is_empty() {
                let position = range.end - rest.len();
                let (len, first, varies) = self.run_at(position);
                let run;
                (run, rest) = rest.split_at_mut(len.min(range.end - position));
                let pairs = run.iter_mut().zip(&input[position..]);
                if varies {
                    let parameters = scales[first..].iter().zip(&zeros[first..]);
                    pairs
                        .zip(parameters)
                        .for_each(|((y, &x), (&scale, &zero))| *y = convert(x, scale, zero));
                } else {
                    let (scale, zero) = (scales[first], zeros[first]);
                    pairs.for_each(|(y, &x)| *y = convert(x, scale, zero));
                }
            }
        });
        Ok(())
    }

    /// The run of elements that starts at a position: its length, its first scale, and whether each
    /// element has the next scale. Otherwise they share that one.
    fn run_at(&self, position: usize) -> (usize, usize, bool) {
        let Self { block, size, inner, .. } = *self;
        let (outer, index, within) =
            (position / inner / size, position / inner % size, position % inner);
        let block_of = || outer * size.div_ceil(block) + index / block;
        match (block, inner) {
            (0, 1) => (size - index, index, true),
            (0, _) => (inner - within, index, false),
            (_, 1) => ((block - index % block).min(size - index), block_of(), false),
            _ => (inner - within, block_of() * inner + within, true),
        }
    }
}
