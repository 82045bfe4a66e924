//! A convolution's weights as the model stores them.

use crate::matrix::assert_fits;
use crate::memory::try_vec;
use crate::window::{check_windows, volume};
use crate::{Matrix, OutOfMemory, Window};

/// Borrowed weights, and how they slide over the input.
///
/// The weight of a tap `t` (counted row-major over the axes), an input channel `i` within its
/// group and an output channel `o` is `weights[t * tap_stride + i * input_stride + o * output_stride]`.
/// With `I` inputs in a group, `O` outputs in all and `T` taps, the three strides are
/// `(I * O, O, 1)` in TensorFlow's layouts, depthwise too, and `(1, T, I * T)` in ONNX's.
#[derive(Clone, Copy, Debug)]
pub struct Filter<'a, T = f32> {
    /// The weights, laid out by the three strides.
    pub weights: &'a [T],
    /// The distance between the weights of neighbouring taps.
    pub tap_stride: usize,
    /// The distance between the weights of neighbouring input channels.
    pub input_stride: usize,
    /// The distance between the weights of neighbouring output channels.
    pub output_stride: usize,
    /// One for each spatial axis, three at most.
    pub windows: &'a [Window],
    /// The input's channels, over all groups.
    pub input_channels: usize,
    /// The output's channels, over all groups.
    pub output_channels: usize,
    /// Divides both numbers of channels. A depthwise filter has a group for each input channel.
    pub groups: usize,
    /// A factor for each output channel's weights, such as a batch norm's.
    pub scale: Option<&'a [f32]>,
}

impl<T> Filter<'_, T> {
    pub(crate) fn check(&self) {
        self.check_shape();
        let shape = [self.taps(), self.group_inputs(), self.output_channels];
        assert_fits(self.weights.len(), &shape, &self.strides());
    }

    pub(crate) fn check_shape(&self) {
        check_windows(self.windows);
        let divides = |channels: usize| channels.checked_rem(self.groups) == Some(0);
        assert!(divides(self.input_channels) && divides(self.output_channels), "uneven groups");
        let scales = self.scale.map_or(self.output_channels, <[f32]>::len);
        assert_eq!(scales, self.output_channels, "one scale for each output channel");
    }

    fn strides(&self) -> [usize; 3] {
        [self.tap_stride, self.input_stride, self.output_stride]
    }

    pub(crate) fn taps(&self) -> usize {
        self.windows.iter().fold(1, |taps, window| volume(&[taps, window.size]))
    }

    pub(crate) fn group_inputs(&self) -> usize {
        self.input_channels / self.groups
    }

    pub(crate) fn group_outputs(&self) -> usize {
        self.output_channels / self.groups
    }
}

impl<'a> Filter<'a> {
    /// The weights as a matrix with a column for each output channel, and the number of taps to
    /// tell the packer: one if the rows are already ordered by tap. Weights with unusual strides
    /// are copied to `gathered`.
    pub(crate) fn to_matrix(
        self,
        gathered: &'a mut Vec<f32>,
    ) -> Result<(Matrix<'a>, usize), OutOfMemory> {
        let (taps, inputs) = (self.taps(), self.group_inputs());
        let (rows, columns) = (volume(&[taps, inputs]), self.output_channels);
        let (row_stride, taps) = if taps == 1 || rows == 0 || columns == 0 {
            (self.input_stride, 1)
        } else if inputs == 1 {
            (self.tap_stride, 1)
        } else if self.tap_stride == inputs * self.input_stride {
            (self.input_stride, 1)
        } else if self.input_stride == taps * self.tap_stride {
            (self.tap_stride, taps)
        } else {
            *gathered = try_vec(volume(&[rows, columns]))?;
            for row in 0..rows {
                let start = row / inputs * self.tap_stride + row % inputs * self.input_stride;
                let weights = (0..columns).map(|o| self.weights[start + o * self.output_stride]);
                gathered.extend(weights);
            }
            return Ok((Matrix::new(gathered, rows, columns), 1));
        };
        Ok((Matrix::strided(self.weights, rows, columns, row_stride, self.output_stride), taps))
    }
}
