//! Where a window that slides over a channels-last array lies, for convolution and pooling.

use std::ops::Range;

/// A window along one spatial axis. No field may be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The number of taps.
    pub size: usize,
    /// How far the window moves from one output to the next.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
}

/// The input and the output along one spatial axis.
///
/// Tap `t` of output `o` reads input `o * stride + t * dilation - pad_before`. Whatever lies outside
/// the input is padding, so any output size is valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    /// The input's size.
    pub input: usize,
    /// The output's size.
    pub output: usize,
    /// The padding before the input.
    pub pad_before: usize,
    /// The padding after the input. Only an average that counts padding reads it.
    pub pad_after: usize,
}

/// A [`Window`] and its [`Extent`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub size: usize,
    pub stride: usize,
    pub dilation: usize,
    pub input: usize,
    pub output: usize,
    pub pad_before: usize,
    pub pad_after: usize,
    /// Inputs that are passed over before the first window, as if the padding were negative.
    pub skipped: usize,
}

impl Axis {
    pub const UNIT: Self = Self {
        size: 1,
        stride: 1,
        dilation: 1,
        input: 1,
        output: 1,
        pad_before: 0,
        pad_after: 0,
        skipped: 0,
    };

    /// The input that a tap reads. Padding gives `self.input` or more, by wrapping if need be.
    #[inline(always)]
    pub fn position(&self, output: usize, tap: usize) -> usize {
        let reach = output.wrapping_mul(self.stride).wrapping_add(tap.wrapping_mul(self.dilation));
        reach.wrapping_add(self.skipped).wrapping_sub(self.pad_before)
    }

    /// The taps of an output that read the input.
    #[inline(always)]
    pub fn taps_inside(&self, output: usize) -> Range<usize> {
        self.taps_before(output, self.pad_before)
            ..self.taps_before(output, self.pad_before.saturating_add(self.input))
    }

    /// How many taps of an output lie before `limit`, which counts from the start of the padding.
    #[inline(always)]
    pub fn taps_before(&self, output: usize, limit: usize) -> usize {
        let room =
            limit.saturating_sub(output.saturating_mul(self.stride).saturating_add(self.skipped));
        self.size.min(if self.dilation == 1 { room } else { room.div_ceil(self.dilation) })
    }

    /// The axis of `count` outputs from `first` on.
    pub fn starting_at(self, first: usize, count: usize) -> Self {
        let skipped = self.skipped.saturating_add(first.saturating_mul(self.stride));
        Self { output: count, skipped, ..self }
    }

    /// The inputs that the windows span, and the axis for an input of those alone.
    pub fn trimmed(self) -> (Range<usize>, Self) {
        let last = volume(&[self.output.saturating_sub(1), self.stride]);
        let span = last.saturating_add(volume(&[self.size - 1, self.dilation])).saturating_add(1);
        let [start, end] = [0, span].map(|at| {
            self.skipped.saturating_add(at).saturating_sub(self.pad_before).min(self.input)
        });
        (start..end, Self { input: end - start, skipped: self.skipped - start, ..self })
    }

    /// Whether any tap of any output reads padding.
    pub fn is_padded(&self) -> bool {
        self.pad_before > self.skipped
            || self.taps_inside(self.output.saturating_sub(1)).len() < self.size
    }

    /// Whether each output reads the input of the same index, and nothing else.
    pub fn is_pointwise(&self) -> bool {
        (self.size, self.pad_before, self.input) == (1, self.skipped, self.output)
            && (self.stride == 1 || self.output == 1)
    }
}

/// A batch with depth, height and width. Missing axes lead, and have size one.
///
/// A line is the pixels that differ only along the width.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Geometry {
    pub batch: usize,
    pub depth: Axis,
    pub height: Axis,
    pub width: Axis,
}

/// An output line's place in the batch.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    pub image: usize,
    pub z: usize,
    pub y: usize,
}

impl Geometry {
    /// Leaves out idle axes, which makes the lines longer.
    pub fn new(batch: usize, windows: &[Window], extents: &[Extent]) -> Self {
        let all = Self::with_every_axis(batch, windows, extents);
        let is_idle = |axis: &&Axis| axis.is_pointwise() && axis.input == 1;
        Self::from_axes(batch, all.axes().into_iter().filter(|axis| !is_idle(axis)).copied())
    }

    pub fn with_every_axis(batch: usize, windows: &[Window], extents: &[Extent]) -> Self {
        assert_eq!(windows.len(), extents.len(), "one extent for each axis of the window");
        check_windows(windows);
        let axes = windows.iter().zip(extents).map(|(window, extent)| {
            let Window { size, stride, dilation } = *window;
            let Extent { input, output, pad_before, pad_after } = *extent;
            let dilation = if size == 1 { 1 } else { dilation };
            Axis { size, stride, dilation, input, output, pad_before, pad_after, skipped: 0 }
        });
        Self::from_axes(batch, axes)
    }

    fn from_axes(batch: usize, axes: impl Iterator<Item = Axis>) -> Self {
        let [depth, height, width] = axes.fold([Axis::UNIT; 3], |all, axis| [all[1], all[2], axis]);
        Self { batch, depth, height, width }
    }

    /// Panics unless the input and the output have these lengths and numbers of channels.
    pub fn check_lengths(&self, lengths: [usize; 2], channels: [usize; 2]) {
        let Self { batch, depth, height, width } = self;
        let input = [*batch, depth.input, height.input, width.input, channels[0]];
        let output = [*batch, depth.output, height.output, width.output, channels[1]];
        assert_eq!(lengths[0], volume(&input), "wrong input length");
        assert_eq!(lengths[1], volume(&output), "wrong output length");
    }

    pub fn axes(&self) -> [&Axis; 3] {
        [&self.depth, &self.height, &self.width]
    }

    pub fn taps(&self) -> usize {
        volume(&self.axes().map(|axis| axis.size))
    }

    /// The number of output pixels.
    pub fn pixels(&self) -> usize {
        self.lines() * self.width.output
    }

    /// The number of output lines.
    pub fn lines(&self) -> usize {
        self.batch * self.depth.output * self.height.output
    }

    #[inline(always)]
    pub fn line(&self, index: usize) -> Line {
        let (plane, y) = (index / self.height.output, index % self.height.output);
        Line { image: plane / self.depth.output, z: plane % self.depth.output, y }
    }

    /// The index of the input line under a line of the window, unless that is padding.
    #[inline(always)]
    pub fn input_line(&self, line: Line, tap_z: usize, tap_y: usize) -> Option<usize> {
        let (z, y) = (self.depth.position(line.z, tap_z), self.height.position(line.y, tap_y));
        let inside = z < self.depth.input && y < self.height.input && self.width.input > 0;
        inside.then(|| (line.image * self.depth.input + z) * self.height.input + y)
    }

    /// Cuts a range of output pixels where lines end: each line, and the pixels along it.
    #[inline(always)]
    pub fn segments(&self, pixels: Range<usize>) -> impl Iterator<Item = (Line, Range<usize>)> {
        let width = self.width.output;
        let (mut index, mut x, mut left) =
            (pixels.start / width, pixels.start % width, pixels.len());
        std::iter::from_fn(move || {
            let along = x..width.min(x + left);
            (index, x, left) = (index + 1, 0, left - along.len());
            (!along.is_empty()).then(|| (self.line(index - 1), along))
        })
    }
}

pub(crate) fn check_windows(windows: &[Window]) {
    assert!(windows.len() <= 3, "a window has three axes at most");
    let is_proper = |window: &Window| window.size.min(window.stride).min(window.dilation) > 0;
    assert!(windows.iter().all(is_proper), "a window's size, stride or dilation is zero");
}

/// The product of some sizes, or `usize::MAX`, which is no slice's length, if that overflows.
#[inline]
pub(crate) fn volume(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |volume, &size| volume.saturating_mul(size))
}
