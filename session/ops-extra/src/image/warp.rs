//! Ops that read an image at computed points.

use ndtensor::{DType, Element, Tensor};
use num_traits::Float;
use ops::nn::{Axis, MatMul, Window};
use runtime::{Args, Context, Dims, Op, OpResult, Outputs, bail, dispatch, ensure, halves_via_f32};

use super::samples::{Samples, coordinates};
use super::sizes_of;

pub use super::samples::{Beyond, Interpolation};

/// Operands: channels-first images, and for each a grid of points in [-1, 1], last axis first.
#[derive(Debug)]
pub struct GridSample {
    pub interpolation: Interpolation,
    pub beyond: Beyond,
    /// Whether -1 and 1 are the centres of the outer pixels, and not their edges.
    pub aligns_corners: bool,
}

impl Op for GridSample {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, grid] = args.tensors()?;
        let ([batch, channels, spatial @ ..], [grids, points @ .., axes]) =
            (images.shape(), grid.shape())
        else {
            bail!("the images and the grid have too few axes");
        };
        let fits = batch == grids && *axes > 0 && [spatial.len(), points.len()] == [*axes; 2];
        ensure!(fits, "the grid does not fit the images");
        let dtype = if images.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        let mut result = cx.alloc(dtype, &[&[*batch, *channels], points].concat())?;
        if !result.is_empty() {
            let (wide, grid) = (cx.cast(images, dtype)?, cx.cast(grid, dtype)?);
            dispatch!(dtype, float, T => self.sample::<T>(cx, &wide, &grid, &mut result)?);
        }
        Ok(cx.cast(&result, images.dtype())?.into())
    }
}

impl GridSample {
    fn sample<T: Element + Float + Into<f64>>(
        &self,
        cx: &mut Context,
        images: &Tensor,
        grid: &Tensor,
        result: &mut Tensor,
    ) -> OpResult<()> {
        let (batch, spatial) = (images.shape()[0], &images.shape()[2..]);
        let position = |(&unit, &size): (&T, &usize)| {
            let (one, len) = (T::one(), T::from(size).unwrap_or_else(T::nan));
            let position = match self.aligns_corners {
                true => (unit + one) / (one + one) * (len - one),
                false => ((unit + one) * len - one) / (one + one),
            };
            (position.into(), size)
        };
        let (grid_len, result_len) = (grid.len() / batch, result.len() / batch);
        let outputs = result.as_mut_slice::<T>()?.chunks_mut(result_len);
        for (image, (points, output)) in
            grid.as_slice::<T>()?.chunks(grid_len).zip(outputs).enumerate()
        {
            let terms = self.interpolation.terms(spatial.len());
            let mut samples = Samples::new(cx, grid_len / spatial.len(), terms)?;
            for point in points.chunks(spatial.len()) {
                let point = point.iter().rev().zip(spatial).map(position);
                samples.add(point, (self.interpolation, self.beyond), 1.0);
                samples.end_sample();
            }
            samples.read(cx, images.rows(image..image + 1)?.as_slice()?, T::add, output);
        }
        Ok(())
    }
}

/// Operands: affine matrices, and the shape of the images whose grids they are to transform.
#[derive(Debug)]
pub struct AffineGrid {
    pub aligns_corners: bool,
}

impl Op for AffineGrid {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (matrices, shape) = (args.tensor(0)?, args.dims(1)?);
        let [batch, axes, columns] = sizes_of(matrices, "the matrices")?;
        let fits = axes > 0 && columns == axes + 1 && shape.len() == axes + 2 && shape[0] == batch;
        ensure!(fits, "the matrices do not fit images of shape {shape:?}");
        let spatial = &shape[2..];
        let mut grid = cx.alloc(DType::F64, &[&[batch], spatial, &[axes]].concat())?;
        let unit = |(&index, &size): (&usize, &usize)| match self.aligns_corners {
            true => 2.0 * index as f64 / (size - 1).max(1) as f64 - 1.0,
            false => (2.0 * index as f64 + 1.0) / size as f64 - 1.0,
        };
        let wide = cx.cast(matrices, DType::F64)?;
        let (entries, places) = (wide.as_slice::<f64>()?, spatial.iter().product::<usize>());
        for (index, point) in grid.as_mut_slice::<f64>()?.chunks_exact_mut(axes).enumerate() {
            let place = coordinates(index % places, spatial);
            let source = place.iter().zip(spatial).rev().map(unit).chain([1.0]);
            let matrix = entries[index / places * axes * columns..].chunks(columns);
            for (value, row) in point.iter_mut().zip(matrix) {
                *value = source.clone().zip(row).map(|(x, factor)| x * factor).sum();
            }
        }
        Ok(cx.cast(&grid, matrices.dtype())?.into())
    }
}

/// A convolution each of whose taps is moved, and perhaps weighted, anew for every output.
///
/// Operands: channels-first images, the filter, the offsets, and optional weights.
#[derive(Debug)]
pub struct DeformConv {
    pub window: Window,
    pub groups: usize,
    pub offset_groups: usize,
}

impl Op for DeformConv {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, filter, offsets] = args.tensors()?;
        halves_via_f32!(self, args, cx, images.dtype());
        let (&[batch, channels, ref spatial @ ..], &[outputs, depth, ref taps @ ..]) =
            (images.shape(), filter.shape())
        else {
            bail!("the images and the filter have too few axes");
        };
        let divides = |groups: usize, count: usize| groups > 0 && count.is_multiple_of(groups);
        let fits = divides(self.groups, outputs)
            && divides(self.offset_groups, channels)
            && depth.checked_mul(self.groups) == Some(channels);
        ensure!(fits, "the filter and the groups do not fit {channels} channels");
        let axes = self.window.place(spatial, taps)?;
        let shaped = |channels| -> Dims {
            [batch, channels].into_iter().chain(axes.iter().map(|axis| axis.output)).collect()
        };
        let tap_count: usize = taps.iter().product();
        let moved_taps = self.offset_groups.saturating_mul(tap_count);
        let wanted = shaped(moved_taps.saturating_mul(axes.len()));
        let fits = !axes.is_empty() && offsets.shape() == &wanted[..];
        ensure!(fits, "the offsets must have the shape {wanted:?}");
        let weights = args.optional(3)?;
        let fits = weights.is_none_or(|weights| weights.shape() == &shaped(moved_taps)[..]);
        ensure!(fits, "the mask must have the shape {:?}", shaped(moved_taps));

        let places = wanted[2..].iter().product();
        let mut patches =
            cx.alloc(images.dtype(), &[batch, self.groups, depth * tap_count, places])?;
        if !patches.is_empty() {
            let offsets = cx.cast(offsets, DType::F64)?;
            let weights = weights.map(|weights| cx.cast(weights, DType::F64)).transpose()?;
            let weights = weights.as_ref().map(Tensor::as_slice).transpose()?;
            let moves = Moves { axes: &axes, offsets: offsets.as_slice()?, weights };
            dispatch!(images.dtype(), float, T => {
                moves.gather::<T>(cx, images.as_slice()?, batch * self.offset_groups, patches.as_mut_slice()?)?;
            });
        }
        let filter = filter.reshape(&[self.groups, outputs / self.groups, depth * tap_count])?;
        Ok(cx.apply(&MatMul::default(), &[&filter, &patches])?.into_shape(&shaped(outputs))?.into())
    }
}

struct Moves<'a> {
    axes: &'a [Axis],
    offsets: &'a [f64],
    weights: Option<&'a [f64]>,
}

impl Moves<'_> {
    /// Fills `patches` by channel, tap and output. The channels come in `sets` that move alike.
    fn gather<T: Element + Float>(
        &self,
        cx: &mut Context,
        images: &[T],
        sets: usize,
        patches: &mut [T],
    ) -> OpResult<()> {
        let rank = self.axes.len();
        let taps: Dims = self.axes.iter().map(|axis| axis.taps).collect();
        let outputs: Dims = self.axes.iter().map(|axis| axis.output).collect();
        let (tap_count, places) =
            (taps.iter().product::<usize>(), outputs.iter().product::<usize>());
        let set_len = images.len() / sets;
        for (set, output) in patches.chunks_mut(patches.len() / sets).enumerate() {
            let mut samples =
                Samples::new(cx, tap_count * places, Interpolation::Linear.terms(rank))?;
            for (tap, place) in (0..tap_count).flat_map(|tap| (0..places).map(move |at| (tap, at)))
            {
                let (in_window, in_output) =
                    (coordinates(tap, &taps), coordinates(place, &outputs));
                let moved_tap = set * tap_count + tap;
                let point = self.axes.iter().enumerate().map(|(at, axis)| {
                    let padded = in_output[at] * axis.stride + in_window[at] * axis.dilation;
                    let offset = self.offsets[(moved_tap * rank + at) * places + place];
                    (padded as f64 - axis.before as f64 + offset, axis.input)
                });
                let weight = self.weights.map_or(1.0, |all| all[moved_tap * places + place]);
                samples.add(point, (Interpolation::Linear, Beyond::Zeros), weight);
                samples.end_sample();
            }
            samples.read(cx, &images[set * set_len..][..set_len], T::add, output);
        }
        Ok(())
    }
}

/// How a projective transform brings a position that is outside the image back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refill {
    /// It does not, and the fill value stands there.
    Constant,
    Nearest,
    Reflect,
    Wrap,
}

impl Refill {
    fn position(self, position: f32, size: usize) -> f32 {
        let (len, last) = (size as f32, size as f32 - 1.0);
        let moved = match self {
            Self::Constant => return position,
            _ if (0.0..=last).contains(&position) || size == 1 => position,
            Self::Nearest => position,
            Self::Reflect if position < 0.0 => {
                let near = position % (2.0 * len);
                if near < -len { near + 2.0 * len } else { -near - 1.0 }
            }
            Self::Reflect => {
                let near = position % (2.0 * len);
                if near >= len { 2.0 * len - near - 1.0 } else { near }
            }
            Self::Wrap if position < 0.0 => position + len * ((-position / last).trunc() + 1.0),
            Self::Wrap => position - len * (position / last).trunc(),
        };
        moved.min(last).max(0.0)
    }
}

/// Operands: channels-last images, eight coefficients for each or for all, the result's height and
/// width, and an optional fill value.
#[derive(Debug)]
pub struct ProjectiveTransform {
    pub is_linear: bool,
    pub refill: Refill,
}

impl Op for ProjectiveTransform {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [images, transforms] = args.tensors()?;
        let [batch, height, width, channels] = sizes_of(images, "the images")?;
        let [rows, columns] = args.dims(2)?[..] else { bail!("the size must have two entries") };
        let fits = transforms.shape() == [1, 8] || transforms.shape() == [batch, 8];
        ensure!(fits, "it needs eight coefficients for each image, or for all");
        let fill = if args.has(3) { args.scalar::<f32>(3)? } else { 0.0 };
        let fill = Tensor::scalar(fill).cast(images.dtype())?.cast(DType::F32)?.to_scalar()?;
        let wide = cx.cast(images, DType::F32)?;
        let (pixels, transforms) =
            (wide.as_slice::<f32>()?, transforms.as_slice::<f32>()?.as_chunks::<8>().0);
        let mut result = cx.alloc(DType::F32, &[batch, rows, columns, channels])?;
        cx.cpu.for_each_rows(
            result.as_mut_slice::<f32>()?,
            channels,
            8 * channels,
            |range, part| {
                for (index, pixel) in range.zip(part.chunks_exact_mut(channels)) {
                    let (line, x) = (index / columns, (index % columns) as f32);
                    let (image, y) = (line / rows, (line % rows) as f32);
                    let t = transforms[image % transforms.len()];
                    let depth = t[6] * x + t[7] * y + 1.0;
                    let source_x =
                        self.refill.position((t[0] * x + t[1] * y + t[2]) / depth, width);
                    let source_y =
                        self.refill.position((t[3] * x + t[4] * y + t[5]) / depth, height);
                    for (channel, value) in pixel.iter_mut().enumerate() {
                        let read = |y: f32, x: f32| {
                            let inside = (0.0..height as f32).contains(&y)
                                && (0.0..width as f32).contains(&x);
                            let place =
                                || ((image * height + y as usize) * width + x as usize) * channels;
                            if inside { pixels[place() + channel] } else { fill }
                        };
                        *value = match self.is_linear {
                            _ if depth == 0.0 => fill,
                            false => read(source_y.round(), source_x.round()),
                            true => blend(source_y, |y| blend(source_x, |x| read(y, x))),
                        };
                    }
                }
            },
        );
        Ok(cx.cast(&result, images.dtype())?.into())
    }
}

fn blend(position: f32, read: impl Fn(f32) -> f32) -> f32 {
    let low = position.floor();
    (low + 1.0 - position) * read(low) + (position - low) * read(low + 1.0)
}
