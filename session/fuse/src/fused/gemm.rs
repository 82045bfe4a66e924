//! A matrix product or a convolution with constant weights, and what follows it.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use ops::elementwise::Binary;
use ops::nn::conv::{Conv, ConvTranspose, Geometry, PackedFilter};
use ops::nn::matrix;
use ops::util::volume;
use runtime::{Args, Context, Dims, Fault, Op, OpResult, Packed};
use tensorill_kernels::{
    Activation, Cpu, Epilogue, Matrix, MatrixMut, NarrowMatrix, NarrowSource, OutOfMemory,
    PackedMatrix, Residual, matmul, narrow_matmul, unary_in_place,
};

use super::{FastPath, NarrowWeights};

#[derive(Clone, Debug, PartialEq)]
pub enum Product {
    /// The weights are a matrix, on the right.
    Dense { is_transposed: bool },
    /// Channels last.
    Conv(Conv),
    /// Channels last, and with no operand for the result's size.
    ConvTranspose(ConvTranspose),
}

#[derive(Clone, Debug)]
pub enum Source {
    Floats(Tensor),
    /// As the right operand, whatever the product says.
    Narrow(NarrowWeights),
}

impl Source {
    pub fn shape(&self) -> &[usize] {
        match self {
            Self::Floats(weights) => weights.shape(),
            Self::Narrow(weights) => &weights.format.shape,
        }
    }
}

/// `activation(view(product(x) + bias) + residual)`.
///
/// Operands: `x`, the residual if there is one, and the second operand of the view if it has one.
#[derive(Debug)]
pub struct PackedGemm {
    pub product: Product,
    pub source: Source,
    /// A factor for each output channel, which packing multiplies in.
    pub scale: Option<Vec<f32>>,
    /// Weights in a branch that is never taken are never packed.
    pub packed: Packed<PackedWeights>,
    pub outputs: usize,
    pub bias: Option<Vec<f32>>,
    /// A reshape of some kind.
    pub view: Option<Arc<dyn Op>>,
    /// The axes that it is expected to end in, for the constants that were folded in after it.
    pub viewed_channels: Dims,
    pub activation: Activation,
    /// The constants that were folded in would broadcast a result of lower rank.
    pub min_rank: usize,
}

pub enum PackedWeights {
    Matrix(PackedMatrix),
    Narrow(NarrowMatrix),
    Filter(PackedFilter),
    /// No kernel takes these weights.
    Declined,
}

/// Fewer floats than this stay in the cache, and gain nothing from being narrowed.
const MIN_NARROWED_LEN: usize = 64 * 1024;

const RESIDUAL: usize = 1;
const VIEW_OPERAND: usize = 2;

impl FastPath for PackedGemm {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let Some((shape, geometry)) = args.floats(0).and_then(|(x, _)| self.place(x.shape()))
        else {
            return Ok(None);
        };
        let packed = self.pack(cx, geometry.as_ref())?;
        match (packed, &geometry) {
            (PackedWeights::Filter(filter), Some(geometry)) if !filter.suits(geometry) => {
                return Ok(None);
            }
            (PackedWeights::Declined, _) => return Ok(None),
            _ => {}
        }
        let Some(shape) = self.viewed(shape, args) else { return Ok(None) };
        if args.has(RESIDUAL) && args.floats(RESIDUAL).is_none() {
            return Ok(None);
        }

        let fits =
            args.floats(RESIDUAL).is_some_and(|(residual, _)| residual.shape() == &shape[..]);
        let is_deferred = args.has(RESIDUAL) && !fits;
        let in_place = fits && args.is_spare(RESIDUAL);
        let mut result =
            if in_place { args.take(RESIDUAL)? } else { cx.alloc(DType::F32, &shape)? };
        let epilogue = Epilogue {
            bias: self.bias.as_deref(),
            residual: match args.floats(RESIDUAL) {
                _ if in_place => Residual::Output,
                Some((_, values)) if fits => Residual::Slice(values),
                _ => Residual::None,
            },
            activation: if is_deferred { Activation::None } else { self.activation },
        };
        let (input, output) = (args.tensor(0)?.as_slice()?, result.as_mut_slice::<f32>()?);
        let rows = output.len() / self.outputs;
        match (packed, geometry) {
            (PackedWeights::Matrix(right), _) => {
                let left = Matrix::new(input, rows, right.rows());
                matmul(cx.cpu, left, right, &epilogue, MatrixMut::new(output, rows, self.outputs));
            }
            (PackedWeights::Narrow(right), _) => {
                let (left, output) = (
                    Matrix::new(input, rows, right.rows()),
                    MatrixMut::new(output, rows, self.outputs),
                );
                narrow_matmul(cx.cpu, left, right, &epilogue, output);
            }
            (PackedWeights::Filter(filter), Some(geometry)) => {
                filter.run(cx.cpu, &geometry, input, &epilogue, output);
            }
            _ => unreachable!("a filter is packed from a geometry"),
        }

        if is_deferred {
            result =
                cx.run(&Binary::Add, [result.into(), args.take_value(RESIDUAL)])?.into_first()?;
            unary_in_place(cx.cpu, self.activation.into(), result.as_mut_slice()?);
        }
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        match self.product {
            _ if matches!(self.source, Source::Narrow(_)) => "NarrowMatMul",
            Product::Dense { .. } => "PackedMatMul",
            Product::Conv(_) => "PackedConv",
            Product::ConvTranspose(_) => "PackedConvTranspose",
        }
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        // Each weight is used once for each pixel on the side that has fewer.
        let side = if let Product::ConvTranspose(_) = self.product { operands[0] } else { result };
        let channels = match self.product {
            Product::ConvTranspose(_) => side.last().copied().unwrap_or(1),
            _ => self.outputs,
        };
        let pixels = side.iter().product::<usize>() / channels.max(1);
        2 * pixels as u64 * volume(self.source.shape()) as u64
    }
}

impl PackedGemm {
    /// The product's shape, and the geometry if it is a convolution.
    #[inline]
    pub(super) fn place(&self, x: &[usize]) -> Option<(Dims, Option<Geometry>)> {
        let source = &self.source;
        let geometry = match &self.product {
            Product::Dense { .. } => {
                let (&depth, rows) = x.split_last()?;
                let shape = rows.iter().copied().chain([self.outputs]).collect();
                return (depth * self.outputs == volume(source.shape())).then_some((shape, None));
            }
            Product::Conv(conv) => conv.geometry(x, source.shape()).ok()?,
            Product::ConvTranspose(conv) => conv.geometry(x, source.shape(), &[]).ok()?,
        };
        Some((geometry.result_shape(), Some(geometry)))
    }

    #[inline]
    pub(super) fn pack(
        &self,
        cx: &mut Context,
        geometry: Option<&Geometry>,
    ) -> OpResult<&PackedWeights> {
        let key = || {
            let (sources, format) = match &self.source {
                Source::Floats(weights) => (vec![weights.clone()], None),
                Source::Narrow(weights) => (weights.tensors.clone(), Some(weights.format)),
            };
            (sources, (self.product.clone(), format, self.scale.clone()))
        };
        let cpu = cx.cpu;
        self.packed.get(cx.weights, key, || match &self.source {
            Source::Floats(weights) => cx.with_weights(weights, |weights| {
                self.pack_floats(cpu, weights.as_slice()?, geometry).map_err(Fault::from)
            }),
            Source::Narrow(weights) => {
                let packed = weights.pack(cx, self.scale.as_deref())?;
                Ok(packed.map_or(PackedWeights::Declined, PackedWeights::Narrow))
            }
        })
    }

    fn pack_floats(
        &self,
        cpu: &Cpu,
        weights: &[f32],
        geometry: Option<&Geometry>,
    ) -> Result<PackedWeights, OutOfMemory> {
        let scale = self.scale.as_deref();
        if let Some(geometry) = geometry {
            return PackedFilter::new(cpu, geometry, weights, scale).map(PackedWeights::Filter);
        }
        let is_transposed = self.product == Product::Dense { is_transposed: true };
        let right = matrix(weights, weights.len() / self.outputs, self.outputs, is_transposed);
        if weights.len() >= MIN_NARROWED_LEN
            && self.outputs >= 64
            && let Some(halves) = NarrowSource::of_floats(right)
            && let Some(packed) = NarrowMatrix::new(cpu, &halves, scale, false)?
        {
            return Ok(PackedWeights::Narrow(packed));
        }
        PackedMatrix::new(cpu, right, scale).map(PackedWeights::Matrix)
    }

    /// The shape after the view, if it is as expected.
    #[inline]
    fn viewed(&self, mut shape: Dims, args: &Args) -> Option<Dims> {
        if let Some(view) = &self.view {
            shape = view.as_view()?.shape(&shape, args.optional(VIEW_OPERAND).ok()?).ok()?;
        }
        (shape.ends_with(&self.viewed_channels) && shape.len() >= self.min_rank).then_some(shape)
    }
}
