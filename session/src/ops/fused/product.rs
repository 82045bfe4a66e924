//! A matrix product or a convolution with constant weights, and what follows it.

use std::sync::Arc;

use ndtensor::{DType, Tensor};
use tensorill_kernels::{
    Activation, Epilogue, Matrix, MatrixMut, PackedMatrix, Residual, matmul, unary_in_place,
};

use super::weights::Packed;
use super::{FastPath, Weights};
use crate::exec::{Args, Context, Dims, Op, OpResult};
use crate::ops::binary::Binary;
use crate::ops::conv::{Conv, ConvTranspose, Geometry, PackedFilter};
use crate::ops::matmul::matrix;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Product {
    /// The weights are a matrix, on the right.
    Dense { is_transposed: bool },
    /// Channels last.
    Conv(Conv),
    /// Channels last, and with no operand for the result's size.
    ConvTranspose(ConvTranspose),
}

/// `activation(view(product(x) + bias) + residual)`.
///
/// Operands: `x`, the residual if there is one, and the second operand of the view if it has one.
#[derive(Debug)]
pub(crate) struct ProductStep {
    pub(crate) weights: Arc<Weights>,
    pub(crate) outputs: usize,
    pub(crate) bias: Option<Vec<f32>>,
    /// A reshape of some kind.
    pub(crate) view: Option<Arc<dyn Op>>,
    /// The axes that it is expected to end in, for the constants that were folded in after it.
    pub(crate) viewed_channels: Dims,
    pub(crate) activation: Activation,
    /// The constants that were folded in would broadcast a result of lower rank.
    pub(crate) least_rank: usize,
}

const RESIDUAL: usize = 1;
const VIEW_OPERAND: usize = 2;

impl FastPath for ProductStep {
    fn try_run(&self, args: &mut Args<'_>, cx: &mut Context<'_>) -> OpResult<Option<Tensor>> {
        let Some((shape, geometry)) = args.floats(0).and_then(|(x, _)| self.place(x.shape()))
        else {
            return Ok(None);
        };
        let packed = self.pack(cx, geometry.as_ref())?;
        if matches!((packed, &geometry), (Packed::Filter(filter), Some(geometry)) if !filter.suits(geometry))
        {
            return Ok(None);
        }
        let Some(shape) = self.viewed(shape, args, cx)? else { return Ok(None) };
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
        match (packed, geometry) {
            (Packed::Matrix(right), _) => {
                let rows = output.len() / self.outputs;
                let left = Matrix::new(input, rows, right.rows());
                matmul(cx.cpu, left, right, &epilogue, MatrixMut::new(output, rows, self.outputs));
            }
            (Packed::Filter(filter), Some(geometry)) => {
                filter.run(cx.cpu, &geometry, input, &epilogue, output);
            }
            (Packed::Filter(_), None) => unreachable!("a filter is packed from a geometry"),
        }

        if is_deferred {
            result =
                cx.run(&Binary::Add, [result.into(), args.take_value(RESIDUAL)])?.into_first()?;
            unary_in_place(cx.cpu, self.activation.into(), result.as_mut_slice()?);
        }
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        match self.weights.product {
            Product::Dense { .. } => "PackedMatMul",
            Product::Conv(_) => "PackedConv",
            Product::ConvTranspose(_) => "PackedConvTranspose",
        }
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        // Each weight is used once for each pixel on the side that has fewer.
        let side =
            if let Product::ConvTranspose(_) = self.weights.product { operands[0] } else { result };
        let channels = match self.weights.product {
            Product::ConvTranspose(_) => side.last().copied().unwrap_or(1),
            _ => self.outputs,
        };
        let pixels = side.iter().product::<usize>() / channels.max(1);
        2 * pixels as u64 * self.weights.source.len() as u64
    }
}

impl ProductStep {
    /// The product's shape, and the geometry if it is a convolution.
    #[inline]
    fn place(&self, x: &[usize]) -> Option<(Dims, Option<Geometry>)> {
        let source = &self.weights.source;
        let geometry = match &self.weights.product {
            Product::Dense { .. } => {
                let (&depth, rows) = x.split_last()?;
                let shape = rows.iter().copied().chain([self.outputs]).collect();
                return (depth * self.outputs == source.len()).then_some((shape, None));
            }
            Product::Conv(conv) => conv.geometry(x, source.shape()).ok()?,
            Product::ConvTranspose(conv) => conv.geometry(x, source.shape(), &[]).ok()?,
        };
        Some((geometry.result_shape(), Some(geometry)))
    }

    #[inline]
    fn pack(&self, cx: &mut Context<'_>, geometry: Option<&Geometry>) -> OpResult<&Packed> {
        let (cpu, scale) = (cx.cpu, self.weights.scale.as_deref());
        self.weights.packed(cx, |weights| match geometry {
            Some(geometry) => PackedFilter::new(cpu, geometry, weights, scale).map(Packed::Filter),
            None => {
                let is_transposed = self.weights.product == Product::Dense { is_transposed: true };
                let right =
                    matrix(weights, weights.len() / self.outputs, self.outputs, is_transposed);
                PackedMatrix::new(cpu, right, scale).map(Packed::Matrix)
            }
        })
    }

    /// The shape after the view, if it is as expected.
    #[inline]
    fn viewed(
        &self,
        mut shape: Dims,
        args: &Args<'_>,
        cx: &mut Context<'_>,
    ) -> OpResult<Option<Dims>> {
        if let Some(view) = &self.view {
            let stand_in = cx.alloc(DType::F32, &shape)?;
            let viewed = cx.run(&**view, [stand_in.into(), args.value(VIEW_OPERAND).clone()]);
            let Ok(viewed) = viewed.and_then(|outputs| outputs.into_first()) else {
                return Ok(None);
            };
            shape = viewed.shape().into();
            cx.recycle(viewed);
        }
        Ok((shape.ends_with(&self.viewed_channels) && shape.len() >= self.least_rank)
            .then_some(shape))
    }
}
