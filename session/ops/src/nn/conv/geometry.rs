//! The sizes of a convolution, checked against each other.

use runtime::{Dims, OpResult, bail, ensure};
use tensorill_kernels::{Filter, Window};

use super::Conv;
use crate::nn::window::{Axes, Image};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FilterLayout {
    /// `[outputs, inputs of a group, taps..]`.
    OutputsFirst { groups: usize },
    /// `[taps.., inputs of a group, outputs]`. The images' channels tell the number of groups.
    OutputsLast,
    /// `[taps.., inputs, outputs of each input]`.
    Depthwise,
    /// `[outputs, taps.., inputs of a group]`, or else with the two ends swapped. The images'
    /// channels tell the number of groups.
    TapsBetween { outputs_first: bool },
}

impl FilterLayout {
    /// The axis of a filter of this rank that counts its outputs, if one does by itself.
    pub fn output_axis(self, rank: usize) -> Option<usize> {
        match self {
            Self::OutputsFirst { .. } | Self::TapsBetween { outputs_first: true } => Some(0),
            Self::OutputsLast | Self::TapsBetween { .. } => rank.checked_sub(1),
            Self::Depthwise => None,
        }
    }
}

/// A filter's sizes, whatever its layout.
#[derive(Clone, Debug)]
pub struct FilterShape {
    pub taps: Dims,
    pub group_inputs: usize,
    pub outputs: usize,
    /// If the layout tells.
    groups: Option<usize>,
    /// From one tap, one input and one output to the next.
    pub(super) strides: [usize; 3],
}

impl FilterShape {
    pub fn of(layout: FilterLayout, shape: &[usize]) -> OpResult<Self> {
        let (taps, group_inputs, outputs, groups) = match (layout, shape) {
            (_, [] | [_] | [_, _]) => bail!("the shape {shape:?} is not that of a filter"),
            (FilterLayout::OutputsFirst { groups }, [outputs, inputs, taps @ ..]) => {
                (taps, *inputs, *outputs, Some(groups))
            }
            (FilterLayout::OutputsLast, [taps @ .., inputs, outputs]) => {
                (taps, *inputs, *outputs, None)
            }
            (FilterLayout::Depthwise, [taps @ .., inputs, multiplier]) => {
                (taps, 1, inputs * multiplier, Some(*inputs))
            }
            (FilterLayout::TapsBetween { outputs_first: true }, [outputs, taps @ .., inputs])
            | (FilterLayout::TapsBetween { outputs_first: false }, [inputs, taps @ .., outputs]) => {
                (taps, *inputs, *outputs, None)
            }
        };
        let tap_count: usize = taps.iter().product();
        let strides = match layout {
            FilterLayout::OutputsFirst { .. } => [1, tap_count, group_inputs * tap_count],
            FilterLayout::TapsBetween { outputs_first: true } => {
                [group_inputs, 1, tap_count * group_inputs]
            }
            FilterLayout::TapsBetween { .. } => [outputs, tap_count * outputs, 1],
            _ => [group_inputs * outputs, outputs, 1],
        };
        Ok(Self { taps: taps.into(), group_inputs, outputs, groups, strides })
    }

    pub(crate) fn weights_per_output(&self) -> usize {
        self.taps.iter().product::<usize>() * self.group_inputs
    }

    /// The channels of the images that it takes, if the layout tells.
    pub fn input_channels(&self) -> Option<usize> {
        self.groups?.checked_mul(self.group_inputs)
    }
}

/// A filter placed on a batch of channels-last images.
#[derive(Clone, Debug)]
pub struct Geometry {
    pub batch: usize,
    pub axes: Axes,
    pub input_channels: usize,
    pub groups: usize,
    pub filter: FilterShape,
    /// Whether the op runs backwards, from the output that this describes to the input.
    pub is_transposed: bool,
}

impl Conv {
    /// `images` is a channels-last shape, whatever the window says.
    pub fn geometry(&self, images: &[usize], filter: &[usize]) -> OpResult<Geometry> {
        let (image, filter) = (Image::of(images)?, FilterShape::of(self.layout, filter)?);
        let axes = self.window.place(image.spatial, &filter.taps)?;
        Geometry::new(image.batch, axes, image.channels, filter)
    }
}

impl Geometry {
    pub(super) fn new(
        batch: usize,
        axes: Axes,
        input_channels: usize,
        filter: FilterShape,
    ) -> OpResult<Self> {
        let FilterShape { group_inputs, outputs, .. } = filter;
        let groups = filter.groups.or(input_channels.checked_div(group_inputs)).unwrap_or(1);
        ensure!(
            groups > 0 && groups.checked_mul(group_inputs) == Some(input_channels),
            "the images have {input_channels} channels, but the filter takes {} group(s) of {group_inputs}",
            groups.max(1)
        );
        ensure!(outputs.is_multiple_of(groups), "{outputs} outputs do not make {groups} groups");
        Ok(Self { batch, axes, input_channels, groups, filter, is_transposed: false })
    }

    /// The filter as the vector kernels take it. `windows` are those of the axes.
    pub fn kernel_filter<'a, T>(&self, weights: &'a [T], windows: &'a [Window]) -> Filter<'a, T> {
        let [tap_stride, input_stride, output_stride] = self.filter.strides;
        Filter {
            weights,
            tap_stride,
            input_stride,
            output_stride,
            windows,
            input_channels: self.input_channels,
            output_channels: self.filter.outputs,
            groups: self.groups,
            scale: None,
        }
    }

    pub(crate) fn input_shape(&self) -> Dims {
        let spatial = self.axes.iter().map(|axis| axis.input);
        [self.batch].into_iter().chain(spatial).chain([self.input_channels]).collect()
    }

    pub fn output_shape(&self) -> Dims {
        let spatial = self.axes.iter().map(|axis| axis.output);
        [self.batch].into_iter().chain(spatial).chain([self.filter.outputs]).collect()
    }

    pub fn result_shape(&self) -> Dims {
        if self.is_transposed { self.input_shape() } else { self.output_shape() }
    }

    pub(crate) fn input_places(&self) -> usize {
        self.axes.iter().map(|axis| axis.input).product()
    }

    pub(crate) fn output_places(&self) -> usize {
        self.axes.iter().map(|axis| axis.output).product()
    }

    /// Calls `visit` with each input channel and output channel that a weight of this tap joins,
    /// and with that weight's index.
    #[inline]
    pub(crate) fn for_each_weight(&self, tap: usize, mut visit: impl FnMut(usize, usize, usize)) {
        let FilterShape { group_inputs, outputs, strides, .. } = self.filter;
        let group_outputs = outputs / self.groups;
        for input in 0..self.input_channels {
            let first_output = input / group_inputs * group_outputs;
            let first_weight = tap * strides[0] + input % group_inputs * strides[1];
            for output in first_output..first_output + group_outputs {
                visit(input, output, first_weight + output * strides[2]);
            }
        }
    }
}
