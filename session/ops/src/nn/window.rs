//! The geometry of a window that slides over an image, for convolution and pooling alike.

use ndtensor::Tensor;
use runtime::{Context, Dims, OpResult, ensure};
use smallvec::SmallVec;
use tensorill_kernels as kernels;

use crate::movement::transpose;

/// Sizes past this are refused, so that no arithmetic on a window's geometry can overflow.
const MAX_LEN: usize = i32::MAX as usize;

/// Each list has one entry for each spatial axis, or is empty for the default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    /// Whether the channels are axis 1, and not the last.
    pub channels_first: bool,
    pub strides: Vec<usize>,
    pub dilations: Vec<usize>,
    pub padding: Padding,
    /// Whether a last window that hangs over the padded input counts.
    pub rounds_up: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Padding {
    /// Before and after each axis.
    Explicit(Vec<(usize, usize)>),
    /// As much as gives one output for each stride. An odd one out goes after the input.
    SameUpper,
    /// The same, but an odd one out goes before.
    SameLower,
}

impl Default for Padding {
    fn default() -> Self {
        Self::Explicit(Vec::new())
    }
}

/// A window along one axis of a given input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub input: usize,
    pub output: usize,
    pub taps: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
}

pub type Axes = SmallVec<[Axis; 3]>;

impl Window {
    /// The same with the channels last, if they are first now.
    pub fn channels_last(&self) -> Option<Self> {
        self.channels_first.then(|| Self { channels_first: false, ..self.clone() })
    }

    /// Places a window of `taps` on an image of the spatial size `input`.
    pub fn place(&self, input: &[usize], taps: &[usize]) -> OpResult<Axes> {
        let rank = taps.len();
        ensure!(input.len() == rank, "a window of {rank} axes cannot slide over {}", input.len());
        self.check_rank(rank)?;
        (0..rank).map(|axis| self.place_axis(axis, input[axis], taps[axis])).collect()
    }

    pub fn check_rank(&self, rank: usize) -> OpResult<()> {
        let pads = if let Padding::Explicit(pads) = &self.padding { pads.len() } else { 0 };
        let fits = [self.strides.len(), self.dilations.len(), pads]
            .iter()
            .all(|&len| len == 0 || len == rank);
        ensure!(fits, "the strides, dilations and padding must each be for {rank} spatial axes");
        Ok(())
    }

    /// The stride, the dilation and the distance that the taps span.
    pub fn steps(&self, axis: usize, taps: usize) -> OpResult<(usize, usize, usize)> {
        let stride = self.strides.get(axis).copied().unwrap_or(1);
        let dilation = self.dilations.get(axis).copied().unwrap_or(1);
        ensure!(
            [taps, stride, dilation, taps.saturating_mul(dilation)]
                .iter()
                .all(|size| (1..=MAX_LEN).contains(size)),
            "a window of size {taps}, stride {stride} and dilation {dilation} is not possible"
        );
        Ok((stride, dilation, (taps - 1) * dilation + 1))
    }

    fn place_axis(&self, axis: usize, input: usize, taps: usize) -> OpResult<Axis> {
        let (stride, dilation, span) = self.steps(axis, taps)?;
        ensure!(input <= MAX_LEN, "an axis of {input} is too long to slide over");
        let same =
            || (input.div_ceil(stride).saturating_sub(1) * stride + span).saturating_sub(input);
        let (before, after) = self.padding.split(axis, same);
        ensure!(before.max(after) <= MAX_LEN, "a padding of {} is too large", before.max(after));

        let padded = before + input + after;
        // TensorFlow divides toward zero, so it lets a window overhang by this much, for no output.
        ensure!(padded + 2 * stride > span, "a window of {span} does not fit an axis of {padded}");
        let reach = (padded + stride).saturating_sub(span);
        let mut output = if self.rounds_up { reach.div_ceil(stride) } else { reach / stride };
        if self.rounds_up && output > 0 && (output - 1) * stride >= before + input {
            output -= 1;
        }
        if !matches!(self.padding, Padding::Explicit(_)) {
            output = input.div_ceil(stride);
        }
        Ok(Axis { input, output, taps, stride, dilation, before, after })
    }
}

impl Padding {
    /// The amounts before and after an axis. `total` is asked only if they are not explicit.
    pub fn split(&self, axis: usize, total: impl FnOnce() -> usize) -> (usize, usize) {
        if let Self::Explicit(pads) = self {
            return pads.get(axis).copied().unwrap_or_default();
        }
        let total = total();
        let (less, more) = (total / 2, total - total / 2);
        if *self == Self::SameUpper { (less, more) } else { (more, less) }
    }
}

impl Axis {
    /// The taps of the window at `output` that fall on the input, and not on padding.
    fn taps_inside(&self, output: usize) -> std::ops::Range<usize> {
        let start = output * self.stride;
        let first = self.before.saturating_sub(start).div_ceil(self.dilation);
        let end = (self.before + self.input).saturating_sub(start).div_ceil(self.dilation);
        first..end.min(self.taps)
    }
}

/// Calls `visit` with each tap of the window at `position` that falls on the input, and with the
/// place where it falls. All three are row-major indices over the spatial axes.
pub fn for_each_tap(axes: &[Axis], position: usize, visit: &mut dyn FnMut(usize, usize)) {
    let Some((last, outer)) = axes.split_last() else { return visit(0, 0) };
    let output = position % last.output;
    for_each_tap(outer, position / last.output, &mut |outer_tap, outer_place| {
        for tap in last.taps_inside(output) {
            let place = output * last.stride + tap * last.dilation - last.before;
            visit(outer_tap * last.taps + tap, outer_place * last.input + place);
        }
    });
}

/// The parts of a channels-last shape.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub batch: usize,
    pub spatial: &'a [usize],
    pub channels: usize,
}

impl<'a> Image<'a> {
    pub fn of(shape: &'a [usize]) -> OpResult<Self> {
        // `for_each_tap` recurses once for each.
        const MAX_AXES: usize = 16;
        ensure!((3..=MAX_AXES).contains(&shape.len()), "the shape {shape:?} is not that of images");
        let last = shape.len() - 1;
        Ok(Self { batch: shape[0], spatial: &shape[1..last], channels: shape[last] })
    }

    pub fn places(&self) -> usize {
        self.spatial.iter().product()
    }

    /// The shape of as many images, of another size.
    pub fn resized(&self, spatial: impl IntoIterator<Item = usize>, channels: usize) -> Dims {
        [self.batch].into_iter().chain(spatial).chain([channels]).collect()
    }
}

/// The permutation that moves axis 1 to the end.
pub fn to_channels_last(rank: usize) -> Dims {
    (0..rank).filter(|&axis| axis != 1).chain((rank > 1).then_some(1)).collect()
}

/// The permutation that moves the last axis to place 1.
pub fn to_channels_first(rank: usize) -> Dims {
    let mut order: Dims = (0..rank).collect();
    order[rank.min(1)..].rotate_right(usize::from(rank > 1));
    order
}

/// Runs `work`, which is written for channels-last images, on images of either layout.
pub(crate) fn in_channels_last(
    cx: &mut Context,
    channels_first: bool,
    images: &Tensor,
    work: impl FnOnce(&mut Context, &Tensor) -> OpResult<Tensor>,
) -> OpResult<Tensor> {
    if !channels_first {
        return work(cx, images);
    }
    let input = transpose(cx, images, &to_channels_last(images.rank()))?;
    let output = work(cx, &input)?;
    cx.recycle(input);
    let result = transpose(cx, &output, &to_channels_first(output.rank()))?;
    cx.recycle(output);
    Ok(result)
}

/// Whether the vector kernels take a window of this many axes.
pub fn has_vector_kernels(spatial_rank: usize) -> bool {
    (1..=3).contains(&spatial_rank)
}

/// The axes in the terms of the vector kernels: what holds for any input.
pub(crate) fn kernel_windows(axes: &[Axis]) -> SmallVec<[kernels::Window; 3]> {
    let window =
        |&Axis { taps: size, stride, dilation, .. }| kernels::Window { size, stride, dilation };
    axes.iter().map(window).collect()
}

/// The axes in the terms of the vector kernels: what holds for this input.
pub(crate) fn kernel_extents(axes: &[Axis]) -> SmallVec<[kernels::Extent; 3]> {
    let extent = |&Axis { input, output, before, after, .. }: &Axis| kernels::Extent {
        input,
        output,
        pad_before: before,
        pad_after: after,
    };
    axes.iter().map(extent).collect()
}
