//! Resizing along any axes. Each output is a weighted sum of neighbouring inputs, axis by axis.

mod bilinear;
mod filter;
mod nearest;
mod position;
mod weighted;

use ndtensor::{DType, Tensor};
use runtime::{
    Args, ChannelsLast, Context, Dims, Op, OpResult, Outputs, Site, bail, ensure, is_half,
};

use position::Stretch;

pub use bilinear::Between;
pub use filter::Filter;
pub use nearest::Rounding;
pub use position::Coordinates;

/// Operands: the data, then sizes, scales and a region, each optional and with entries for `axes`.
///
/// The region holds all starts and then all ends for [`Coordinates::Crop`], and the translations for
/// [`Coordinates::Translated`]. An empty operand counts as left out.
#[derive(Clone, Debug)]
pub struct Resize {
    pub method: Method,
    pub coordinates: Coordinates,
    /// `None` is all of them.
    pub axes: Option<Vec<i64>>,
    pub fit: Fit,
    /// What a crop finds outside the data.
    pub fill: f32,
    /// If the data is transposed: for each of its axes, the axis that all else here calls it.
    pub order: Option<Dims>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Nearest(Rounding),
    Filtered {
        filter: Filter,
        /// Whether the filter widens as the data shrinks.
        antialias: bool,
        /// Whether taps past an edge are dropped. Otherwise they read the edge.
        drops_outside: bool,
    },
    /// The mean of what each output covers.
    Area,
}

impl Method {
    pub const LINEAR: Self =
        Self::Filtered { filter: Filter::Triangle, antialias: false, drops_outside: false };
}

/// What to do if the sizes would change the proportions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Stretch,
    NotLarger,
    NotSmaller,
}

impl Op for Resize {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let stretches = self.stretches(args)?;
        let x = args.tensor(0)?;
        let shape: Dims = stretches.iter().map(|stretch| stretch.output).collect();
        if shape.contains(&0) {
            return Ok(cx.alloc(x.dtype(), &shape)?.into());
        }
        ensure!(!x.is_empty(), "an empty tensor cannot be resized to {shape:?}");
        let only_scales = !matches!(self.coordinates, Coordinates::Crop | Coordinates::Translated);
        if only_scales && x.shape() == &shape[..] {
            return Ok(x.clone().into());
        }
        // Room for the tables of positions and weights.
        shape.iter().try_for_each(|&size| cx.reserve(DType::F64, &[size, 4]))?;
        let result = match self.method {
            Method::Nearest(rounding) => nearest::resize(cx, x, &stretches, rounding, self.fill)?,
            _ => self.interpolate(cx, x, &stretches)?,
        };
        Ok(result.into())
    }

    fn channels_last(&self, _: &dyn Site, rank: Option<usize>) -> Option<ChannelsLast> {
        let order = Some(super::window::to_channels_last(rank.filter(|_| self.order.is_none())?));
        ChannelsLast::of(Self { order, ..self.clone() }, rank?)
    }
}

impl Resize {
    pub fn new(method: Method, coordinates: Coordinates) -> Self {
        Self { method, coordinates, axes: None, fit: Fit::Stretch, fill: 0.0, order: None }
    }

    fn interpolate(&self, cx: &mut Context, x: &Tensor, axes: &[Stretch]) -> OpResult<Tensor> {
        let dtype = x.dtype();
        ensure!(dtype.is_float() || dtype.is_integer(), "{dtype} cannot be interpolated");
        let is_narrow = dtype == DType::F32 || is_half(dtype) || dtype.size() <= 2;
        let wide = cx.cast(x, if is_narrow { DType::F32 } else { DType::F64 })?;
        let plane =
            bilinear::Plane::of(axes).filter(|_| is_narrow && self.method == Method::LINEAR);
        let mut result = match plane {
            Some(plane) => plane.resize(cx, &wide)?,
            None => weighted::resize(cx, &wide, axes, self.method, self.fill)?,
        };
        cx.recycle(wide);
        // As in ONNX Runtime, plain linear interpolation drops an integer's fraction.
        if dtype.is_integer() && self.method != Method::LINEAR {
            result = cx.cast(&result, DType::F64)?;
            result.as_mut_slice::<f64>()?.iter_mut().for_each(|value| *value = value.round());
        }
        cx.cast(&result, dtype)
    }

    /// What happens to each axis of the data.
    fn stretches(&self, args: &Args) -> OpResult<Vec<Stretch>> {
        let shape = args.tensor(0)?.shape();
        let axes = self.data_axes(shape.len())?;
        let floats = |index| match args.optional(index)? {
            Some(operand) => OpResult::Ok(operand.cast(DType::F32)?.to_vec::<f32>()?),
            None => Ok(Vec::new()),
        };
        let sizes = if args.has(1) { args.dims(1)? } else { Dims::new() };
        let (mut scales, region) = (floats(2)?, floats(3)?);
        let count = axes.len();
        let fits = match self.coordinates {
            Coordinates::Translated => [sizes.len(), scales.len(), region.len()] == [count; 3],
            Coordinates::Crop if ![0, 2 * count].contains(&region.len()) => false,
            _ => [(count, 0), (0, count)].contains(&(sizes.len(), scales.len())),
        };
        ensure!(fits, "it needs either sizes or scales, and any region, for {count} axes");
        let fits = scales.iter().all(|&scale| scale.is_normal() && scale > 0.0);
        ensure!(fits, "the scales {scales:?} must be positive");

        let is_scaled = sizes.is_empty();
        if scales.is_empty() {
            let pairs = axes.iter().zip(&sizes);
            scales = pairs.map(|(&axis, &size)| size as f32 / shape[axis] as f32).collect();
        }
        let common = match self.fit {
            Fit::NotLarger if !is_scaled => scales.iter().copied().reduce(f32::min),
            Fit::NotSmaller if !is_scaled => scales.iter().copied().reduce(f32::max),
            _ => None,
        };
        let mut stretches: Vec<_> = shape.iter().map(|&size| Stretch::unchanged(size)).collect();
        for (entry, &axis) in axes.iter().enumerate() {
            let (input, scale) = (shape[axis], common.unwrap_or(scales[entry]));
            let output = match common {
                Some(_) => (scale * input as f32).round() as usize,
                None if is_scaled && scale == 1.0 => input,
                None if is_scaled => (scale * input as f32) as usize,
                None => sizes[entry],
            };
            let bound = |index: usize, default| region.get(index).copied().unwrap_or(default);
            let region = (bound(entry, 0.0), bound(count + entry, 1.0));
            stretches[axis] = Stretch::new(self.coordinates, input, output, scale, region);
        }
        Ok(stretches)
    }

    /// The axis of the data that each entry of the operands is for.
    fn data_axes(&self, rank: usize) -> OpResult<Dims> {
        let all = || (0..rank as i64).collect();
        let mut axes = Dims::new();
        for named in self.axes.clone().unwrap_or_else(all) {
            let wanted = if named < 0 { named + rank as i64 } else { named };
            let label =
                |axis| self.order.as_ref().map_or(Some(axis), |order| order.get(axis).copied());
            match (0..rank).find(|&axis| label(axis).is_some_and(|label| label as i64 == wanted)) {
                Some(axis) if !axes.contains(&axis) => axes.push(axis),
                _ => bail!("axis {named} is repeated, or out of range for rank {rank}"),
            }
        }
        Ok(axes)
    }
}

/// Operands: the four of a resizing that interpolates, and its cotangent.
#[derive(Debug)]
pub struct ResizeGradient(pub Resize);

impl Op for ResizeGradient {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (stretches, x, cotangent) = (self.0.stretches(args)?, args.tensor(0)?, args.tensor(4)?);
        let shape: Dims = stretches.iter().map(|stretch| stretch.output).collect();
        ensure!(cotangent.shape() == &shape[..], "the cotangent must have the shape {shape:?}");
        let only_scales =
            !matches!(self.0.coordinates, Coordinates::Crop | Coordinates::Translated);
        if x.is_empty() || cotangent.is_empty() {
            return Ok(cx.zeros(cotangent.dtype(), x.shape())?.into());
        } else if only_scales && x.shape() == &shape[..] {
            return Ok(cotangent.clone().into());
        }
        Ok(weighted::spread(cx, cotangent, &stretches, self.0.method)?.into())
    }
}
