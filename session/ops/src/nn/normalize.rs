//! Norms that rescale values by the statistics of their own row, group or neighbourhood.

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Fault, Op, OpResult, Outputs, Site, bail, ensure,
    halves_via_f32,
};
use tensorill_kernels::{Norm, Normalization};

use super::softmax::normalize_rows;
use super::window::in_channels_last;
use crate::elementwise::Binary;
use crate::util::resolve_axis;

/// Normalises over all the axes from `axis` on.
///
/// Operands: data, then an optional scale and bias that broadcast to it. An RMS norm's result has
/// the dtype of its scale.
#[derive(Clone, Copy, Debug)]
pub struct LayerNorm {
    pub axis: i64,
    pub epsilon: f32,
    /// Without, this is an RMS norm.
    pub centers: bool,
    /// Whether to give each row's mean and inverse deviation too, as f64.
    pub gives_statistics: bool,
}

impl Op for LayerNorm {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        if let Some(scale) =
            args.optional(1)?.filter(|scale| !self.centers && scale.dtype() != x.dtype())
        {
            let has_f64 = [x.dtype(), scale.dtype()].contains(&DType::F64);
            let [x, wide_scale] =
                [x, scale].map(|x| cx.cast(x, if has_f64 { DType::F64 } else { DType::F32 }));
            let result = cx.apply(self, &[&x?, &wide_scale?])?;
            return Ok(cx.cast(&result, scale.dtype())?.into());
        }
        halves_via_f32!(self, args, cx, x.dtype());
        let axis = resolve_axis(self.axis, x.rank())?;
        let statistics =
            if self.gives_statistics { self.statistics(cx, x, axis)? } else { Vec::new() };
        let (row, x) = (Dims::from_slice(&x.shape()[axis..]), args.take(0)?);
        let (scale, bias) = (args.optional(1)?, args.optional(2)?);

        let is_row = |values: &&Tensor| values.dtype() == DType::F32 && values.shape() == &row[..];
        let result = if x.dtype() == DType::F32 && scale.iter().chain(&bias).all(is_row) {
            let (scale, bias) =
                (scale.map(Tensor::as_slice).transpose()?, bias.map(Tensor::as_slice).transpose()?);
            self.normalize(cx, x, row.iter().product(), scale, bias)?
        } else {
            let normalized = self.normalize(cx, x, row.iter().product(), None, None)?;
            scale_and_shift(cx, normalized, scale, bias)?
        };
        Ok([result].into_iter().chain(statistics).collect())
    }
}

impl LayerNorm {
    /// Only f32 takes a scale and a bias here.
    fn normalize(
        &self,
        cx: &mut Context,
        mut x: Tensor,
        row_len: usize,
        scale: Option<&[f32]>,
        bias: Option<&[f32]>,
    ) -> OpResult<Tensor> {
        match x.dtype() {
            DType::F32 | DType::F64 if x.is_empty() => Ok(x),
            DType::F32 => {
                let norm = Norm { epsilon: self.epsilon, scale, bias };
                let kind = if self.centers {
                    Normalization::Layer(norm)
                } else {
                    Normalization::Rms(norm)
                };
                normalize_rows(cx, kind, row_len, x)
            }
            DType::F64 => {
                for row in x.as_mut_slice::<f64>()?.chunks_exact_mut(row_len) {
                    let [mean, factor] = self.mean_and_factor(row);
                    row.iter_mut().for_each(|value| *value = (*value - mean) * factor);
                }
                Ok(x)
            }
            other => Err(Fault::dtype(other)),
        }
    }

    fn mean_and_factor(&self, row: &[f64]) -> [f64; 2] {
        let len = row.len() as f64;
        let mean = if self.centers { row.iter().sum::<f64>() / len } else { 0.0 };
        let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / len;
        [mean, (variance + f64::from(self.epsilon)).sqrt().recip()]
    }

    fn statistics(&self, cx: &mut Context, x: &Tensor, axis: usize) -> OpResult<Vec<Tensor>> {
        let row_len: usize = x.shape()[axis..].iter().product();
        let mut shape = Dims::from_slice(&x.shape()[..axis]);
        shape.resize(x.rank(), 1);
        let wide = cx.cast(x, DType::F64)?;
        let values = wide.as_slice::<f64>()?;
        let of_row = |row: usize| self.mean_and_factor(&values[row * row_len..][..row_len]);
        let rows = 0..shape.iter().product();
        (0..2).map(|which| cx.collect(&shape, rows.clone().map(|row| of_row(row)[which]))).collect()
    }
}

fn scale_and_shift(
    cx: &mut Context,
    x: Tensor,
    scale: Option<&Tensor>,
    bias: Option<&Tensor>,
) -> OpResult<Tensor> {
    [(Binary::Mul, scale), (Binary::Add, bias)].into_iter().try_fold(x, |x, (op, operand)| {
        match operand {
            Some(operand) => cx.run(&op, [x.into(), operand.clone().into()])?.into_first(),
            None => Ok(x),
        }
    })
}

/// Normalises each group of channels of each channels-first image.
///
/// Operands: images, then a scale and a bias, with a value for each channel or for each group.
#[derive(Debug)]
pub struct GroupNorm {
    /// None gives each channel a group of its own, which is instance norm.
    pub groups: Option<usize>,
    pub epsilon: f32,
}

impl Op for GroupNorm {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [x, scale, bias] = args.tensors()?;
        halves_via_f32!(self, args, cx, x.dtype());
        let shape = Dims::from_slice(x.shape());
        let [batch, channels, ..] = shape[..] else { bail!("images need a batch and channels") };
        let (groups, parts) = (self.groups.unwrap_or(channels), scale.len());
        ensure!(channels.is_multiple_of(groups), "{channels} channels do not make {groups} groups");
        let fits = [channels, groups].contains(&parts) && bias.len() == parts;
        ensure!(fits, "the scale and the bias do not have one value for each channel");
        let (scale, bias) = (scale.reshape(&[parts, 1])?, bias.reshape(&[parts, 1])?);
        let x = args.take(0)?;
        if x.is_empty() {
            return Ok(x.into());
        }
        let image_len = x.len() / batch;
        let norm =
            LayerNorm { axis: -1, epsilon: self.epsilon, centers: true, gives_statistics: false };
        let normalized = norm.normalize(cx, x, image_len / groups, None, None)?;
        let by_part = normalized.into_shape(&[batch, parts, image_len / parts])?;
        Ok(scale_and_shift(cx, by_part, Some(&scale), Some(&bias))?.into_shape(&shape)?.into())
    }
}

/// `x / (bias + alpha * sum of the squares in nearby channels) ^ beta`.
#[derive(Clone, Copy, Debug)]
pub struct LocalResponse {
    pub channels_first: bool,
    /// How many channels before and after count as nearby.
    pub radius: (usize, usize),
    pub bias: f32,
    pub alpha: f32,
    pub beta: f32,
}

impl Op for LocalResponse {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let x = args.tensor(0)?;
        halves_via_f32!(self, args, cx, x.dtype());
        ensure!(x.rank() >= 2, "images need a batch and channels");
        Ok(in_channels_last(cx, self.channels_first, x, |cx, x| self.normalize(cx, x))?.into())
    }

    fn channels_last(&self, _: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(
            Self { channels_first: false, ..*self },
            rank.filter(|_| self.channels_first)?,
        )
    }
}

impl LocalResponse {
    fn normalize(&self, cx: &mut Context, x: &Tensor) -> OpResult<Tensor> {
        let (values, channels) = (x.as_slice::<f32>()?, x.shape()[x.rank() - 1]);
        let mut result = cx.alloc(DType::F32, x.shape())?;
        cx.cpu.for_each_rows(
            result.as_mut_slice::<f32>()?,
            channels,
            32 * channels,
            |pixels, block| {
                for (pixel, results) in pixels.zip(block.chunks_exact_mut(channels)) {
                    let values = &values[pixel * channels..][..channels];
                    for (channel, result) in results.iter_mut().enumerate() {
                        let last = channel.saturating_add(self.radius.1).min(channels - 1);
                        let nearby = &values[channel.saturating_sub(self.radius.0)..=last];
                        let energy: f32 = nearby.iter().map(|x| x * x).sum();
                        *result =
                            values[channel] * (self.bias + self.alpha * energy).powf(-self.beta);
                    }
                }
            },
        );
        Ok(result)
    }
}
