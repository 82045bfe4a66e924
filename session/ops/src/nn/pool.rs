//! Maxima, means and norms over a sliding window.

use ndtensor::{DType, Element, Tensor};
use num_traits::Bounded;
use runtime::{
    Args, ChannelsLast, Context, Dims, Op, OpResult, Outputs, Site, bail, dispatch, ensure,
    halves_via_f32,
};
use tensorill_kernels as kernels;

use super::window::{
    Axes, Axis, Image, Window, for_each_tap, has_vector_kernels, in_channels_last, kernel_extents,
    kernel_windows, to_channels_first, to_channels_last,
};
use crate::movement::transpose;
use crate::reduce::{Reduce, Reduction};
use crate::util::is_byte;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pooling {
    Max,
    Mean { counts_padding: bool },
    Norm { power: f64 },
}

#[derive(Clone, Debug)]
pub struct Pool {
    pub pooling: Pooling,
    pub taps: Vec<usize>,
    pub window: Window,
    pub overhang: Overhang,
    /// Whether a maximum starts from the lowest finite number, and so is never minus infinity.
    pub is_finite: bool,
}

/// What a window gives that is longer than its whole axis, by less than a stride.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overhang {
    NoOutput,
    /// One output, of the taps that fit.
    Clipped,
    /// One output, for which the other taps count as padding.
    Padded,
}

impl Op for Pool {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let images = args.tensor(0)?;
        halves_via_f32!(self, args, cx, images.dtype());
        Ok(in_channels_last(cx, self.window.channels_first, images, |cx, x| self.pool(cx, x))?
            .into())
    }

    fn channels_last(&self, _: &dyn Site, _: Option<usize>) -> Option<ChannelsLast> {
        ChannelsLast::of(
            Self { window: self.window.channels_last()?, ..self.clone() },
            self.taps.len() + 2,
        )
    }
}

impl Pool {
    pub fn new(pooling: Pooling, taps: Vec<usize>, window: Window) -> Self {
        Self { pooling, taps, window, overhang: Overhang::NoOutput, is_finite: false }
    }

    pub(super) fn place(&self, input: &[usize]) -> OpResult<Axes> {
        let mut axes = self.window.place(input, &self.taps)?;
        for axis in axes.iter_mut().filter(|axis| axis.output == 0 && axis.input > 0) {
            let span = (axis.taps - 1) * axis.dilation + 1;
            let overhang = span.saturating_sub(axis.before + axis.input + axis.after);
            if self.overhang != Overhang::NoOutput && overhang < axis.stride {
                axis.output = 1;
                axis.after += if self.overhang == Overhang::Padded { overhang } else { 0 };
            }
        }
        Ok(axes)
    }

    fn pool(&self, cx: &mut Context, images: &Tensor) -> OpResult<Tensor> {
        let image = Image::of(images.shape())?;
        let axes = self.place(image.spatial)?;
        // The vector kernel visits padding too, which a window far larger than its image is made of.
        let is_modest = axes.iter().all(|axis| axis.taps <= 2 * axis.input + 16);
        let is_vectorized =
            images.dtype() == DType::F32 && has_vector_kernels(axes.len()) && is_modest;
        let pooling = match self.pooling {
            Pooling::Max if is_vectorized && self.is_finite => kernels::Pooling::FiniteMax,
            Pooling::Max if is_vectorized => kernels::Pooling::Max,
            Pooling::Mean { counts_padding: false } if is_vectorized => kernels::Pooling::Average,
            Pooling::Mean { counts_padding: true } if is_vectorized => {
                kernels::Pooling::AverageWithPadding
            }
            Pooling::Max if is_byte(images.dtype()) => return byte_maxima(cx, &axes, images),
            Pooling::Max => {
                return Ok(dispatch!(images.dtype(), real, T => {
                    maxima::<T>(cx, &axes, images, self.is_finite)?.0
                }));
            }
            _ => return self.sums(cx, &axes, images),
        };
        let mut result = cx.alloc(DType::F32, &pooled_shape(&image, &axes))?;
        let (windows, extents) = (kernel_windows(&axes), kernel_extents(&axes));
        let (input, output) = (images.as_slice()?, result.as_mut_slice()?);
        let sizes = [image.batch, image.channels];
        kernels::pool(cx.cpu, pooling, sizes, &windows, &extents, input, output);
        Ok(result)
    }

    /// Means and norms by their definitions, in f64.
    fn sums(&self, cx: &mut Context, axes: &[Axis], images: &Tensor) -> OpResult<Tensor> {
        ensure!(images.dtype().is_float(), "the dtype {} is not supported here", images.dtype());
        let image = Image::of(images.shape())?;
        let wide = cx.cast(images, DType::F64)?;
        let values = wide.as_slice::<f64>()?;
        let mut result = cx.zeros(DType::F64, &pooled_shape(&image, axes))?;
        let positions: usize = axes.iter().map(|axis| axis.output).product();
        for (pixel, sums) in
            result.as_mut_slice::<f64>()?.chunks_exact_mut(image.channels.max(1)).enumerate()
        {
            let mut inside = 0.0;
            for_each_tap(axes, pixel % positions, &mut |_, place| {
                inside += 1.0;
                let values =
                    &values[(pixel / positions * image.places() + place) * image.channels..];
                for (sum, &x) in sums.iter_mut().zip(values) {
                    *sum += if let Pooling::Norm { power } = self.pooling {
                        x.abs().powf(power)
                    } else {
                        x
                    };
                }
            });
            for sum in sums {
                *sum = match self.pooling {
                    Pooling::Norm { power } => sum.powf(power.recip()),
                    Pooling::Mean { counts_padding: true } => {
                        *sum / taps_on_padded(axes, pixel % positions)
                    }
                    _ => *sum / f64::max(inside, 1.0),
                };
            }
        }
        cx.cast(&result, images.dtype())
    }
}

pub(super) fn pooled_shape(image: &Image<'_>, axes: &[Axis]) -> Dims {
    image.resized(axes.iter().map(|axis| axis.output), image.channels)
}

/// How many taps of the window at `position` fall on the input or on its stated padding.
pub(super) fn taps_on_padded(axes: &[Axis], mut position: usize) -> f64 {
    let count = |axis: &Axis| {
        let start = position % axis.output * axis.stride;
        position /= axis.output;
        let room = (axis.before + axis.input + axis.after).saturating_sub(start);
        room.div_ceil(axis.dilation).min(axis.taps) as f64
    };
    axes.iter().rev().map(count).product()
}

/// Signed bytes are compared as unsigned ones with their top bit flipped, which any processor can do
/// by vectors.
fn byte_maxima(cx: &mut Context, axes: &[Axis], images: &Tensor) -> OpResult<Tensor> {
    let (image, bytes) = (Image::of(images.shape())?, images.as_bits::<u8>()?);
    let flip = if images.dtype() == DType::I8 { 0x80 } else { 0 };
    let mut result = cx.alloc(images.dtype(), &pooled_shape(&image, axes))?;
    let (positions, channels) =
        (axes.iter().map(|axis| axis.output).product::<usize>(), image.channels);
    cx.cpu.for_each_rows(result.as_bits_mut::<u8>()?, channels, channels + 64, |pixels, block| {
        for (pixel, best) in pixels.zip(block.chunks_exact_mut(channels)) {
            let first = pixel / positions * image.places();
            best.fill(flip);
            for_each_tap(axes, pixel % positions, &mut |_, place| {
                for (best, &byte) in best.iter_mut().zip(&bytes[(first + place) * channels..]) {
                    *best = (*best ^ flip).max(byte ^ flip) ^ flip;
                }
            });
        }
    });
    Ok(result)
}

/// The maxima by their definition, and the spatial place of the first occurrence of each.
/// As in both frameworks, a NaN wins only as the first value of a maximum that need not be finite.
fn maxima<T: Element + Copy + PartialOrd + Bounded>(
    cx: &mut Context,
    axes: &[Axis],
    images: &Tensor,
    is_finite: bool,
) -> OpResult<(Tensor, Tensor)> {
    const NOWHERE: i64 = -1;
    let (image, values) = (Image::of(images.shape())?, images.as_slice::<T>()?);
    let shape = pooled_shape(&image, axes);
    let mut best = cx.collect(&shape, std::iter::repeat(T::min_value()))?;
    let mut places = cx.collect(&shape, std::iter::repeat(NOWHERE))?;
    let (positions, channels) =
        (axes.iter().map(|axis| axis.output).product::<usize>(), image.channels.max(1));
    let pixels = best.as_mut_slice::<T>()?.chunks_exact_mut(channels);
    for (pixel, (best, places)) in
        pixels.zip(places.as_mut_slice::<i64>()?.chunks_exact_mut(channels)).enumerate()
    {
        for_each_tap(axes, pixel % positions, &mut |_, place| {
            let values = &values[(pixel / positions * image.places() + place) * channels..];
            for ((best, best_place), &value) in best.iter_mut().zip(&mut *places).zip(values) {
                if value > *best || (*best_place == NOWHERE && !is_finite) {
                    (*best, *best_place) = (value, place as i64);
                }
            }
        });
    }
    Ok((best, places))
}

/// Gives the maxima, and where in the flattened images each came from, as i64.
#[derive(Debug)]
pub struct ArgMaxPool {
    pub pool: Pool,
    pub index: PlaceIndex,
}

#[derive(Clone, Copy, Debug)]
pub struct PlaceIndex {
    /// Whether it counts from the first image, and not from its own.
    pub counts_batch: bool,
    /// Whether the spatial axes are flattened first to last.
    pub column_major: bool,
}

impl Op for ArgMaxPool {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let images = args.tensor(0)?;
        halves_via_f32!(self, args, cx, images.dtype());
        let (rank, channels_first) = (images.rank(), self.pool.window.channels_first);
        let images =
            if channels_first { &transpose(cx, images, &to_channels_last(rank))? } else { images };
        let image = Image::of(images.shape())?;
        let axes = self.pool.place(image.spatial)?;
        let (best, mut indices) =
            dispatch!(images.dtype(), real, T => maxima::<T>(cx, &axes, images, false)?);

        let image_len = indices.len() / image.batch.max(1);
        for (at, index) in indices.as_mut_slice::<i64>()?.iter_mut().enumerate() {
            let Ok(place) = usize::try_from(*index) else { continue };
            let place =
                if self.index.column_major { column_major(place, image.spatial) } else { place };
            let (batch, channel) =
                (at / image_len * usize::from(self.index.counts_batch), at % image.channels);
            *index = match channels_first {
                true => (batch * image.channels + channel) * image.places() + place,
                false => (batch * image.places() + place) * image.channels + channel,
            } as i64;
        }
        if !channels_first {
            return Ok([best, indices].into());
        }
        [best, indices].iter().map(|x| transpose(cx, x, &to_channels_first(rank))).collect()
    }
}

fn column_major(mut row_major: usize, sizes: &[usize]) -> usize {
    sizes.iter().rev().fold(0, |index, &size| {
        let coordinate = row_major % size;
        row_major /= size;
        index * size + coordinate
    })
}

/// Max pooling whose window's size and strides are operands 1 and 2, with an entry for every axis.
/// It may pool across channels.
#[derive(Debug)]
pub struct MaxPoolBy(pub Window);

impl Op for MaxPoolBy {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (images, (pool, added)) = (args.tensor(0)?, self.as_pool(args)?);
        let pooled = cx.apply(&pool, &[&images.reshape(&[images.shape(), added].concat())?])?;
        Ok(pooled.reshape(&pooled.shape()[..images.rank()])?.into())
    }
}

impl MaxPoolBy {
    /// The same as a plain pooling, of images that have these further axes.
    pub(super) fn as_pool(&self, args: &Args) -> OpResult<(Pool, &'static [usize])> {
        let (taps, strides) = (args.dims(1)?, args.dims(2)?);
        let ([1, taps @ ..], [1, strides @ ..]) = (&taps[..], &strides[..]) else {
            bail!("pooling across the batch is not supported");
        };
        let pool = |taps: &[usize], strides: &[usize], channels_first| {
            let window = Window { channels_first, strides: strides.to_vec(), ..self.0.clone() };
            Pool { is_finite: true, ..Pool::new(Pooling::Max, taps.to_vec(), window) }
        };
        Ok(match (self.0.channels_first, taps, strides) {
            (first @ true, [1, taps @ ..], [1, strides @ ..])
            | (first @ false, [taps @ .., 1], [strides @ .., 1]) => {
                (pool(taps, strides, first), &[])
            }
            _ => (pool(taps, strides, false), &[1]),
        })
    }
}

/// Pools each channel of channels-first images as a whole, keeping the rank.
#[derive(Clone, Copy, Debug)]
pub struct GlobalPool(pub Pooling);

impl GlobalPool {
    /// The same thing, if it is a plain reduction over the spatial axes.
    pub(crate) fn as_reduce(self) -> Option<Reduce> {
        let op = match self.0 {
            Pooling::Max => Reduction::Max,
            Pooling::Mean { .. } => Reduction::Mean,
            Pooling::Norm { .. } => return None,
        };
        Some(Reduce { keep_dims: true, ..Reduce::new(op) })
    }
}

impl Op for GlobalPool {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let images = args.tensor(0)?;
        let [_, _, spatial @ ..] = images.shape() else {
            bail!("images need a batch and channels")
        };
        let result = match self.as_reduce() {
            Some(reduce) => {
                cx.apply(&reduce, &[images, &Tensor::vector((2..images.rank() as i64).collect())])?
            }
            None => {
                let window = Window { channels_first: true, ..Window::default() };
                cx.apply(&Pool::new(self.0, spatial.to_vec(), window), &[images])?
            }
        };
        Ok(result.into())
    }

    fn channels_last(&self, _: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        let extra_operand = Some(Tensor::vector((1..rank? as i64 - 1).collect()));
        Some(ChannelsLast { extra_operand, ..ChannelsLast::of(self.as_reduce()?, rank?)? })
    }
}
