//! Exact products and convolutions of 8-bit integers, and conversions to and from them.

#![allow(unsafe_code)]

mod convert;
mod dense;
mod depthwise;
mod output;
mod spills;
mod weights;
mod words;

pub use convert::{Quantization, add_quantized, dequantize, min_max, quantize};
use depthwise::Depthwise;
pub use output::IntegerOutput;
use output::Sink;
use weights::Weights;

use crate::window::{Axis, Geometry};
use crate::{Cpu, Extent, Filter, Level, OutOfMemory, Window};

/// How bytes stand for integers: each is its value minus a zero point.
#[derive(Clone, Copy, Debug)]
pub struct Encoding<'a> {
    /// Whether the bytes, those of the zero points too, are `i8` and not `u8`.
    pub signed: bool,
    /// One for all, or one for each row of a left operand or each column (output channel) of weights.
    pub zero_points: &'a [u8],
}

impl Encoding<'_> {
    /// What to XOR a byte with to make it unsigned. Differences between bytes stay as they are.
    #[inline(always)]
    fn flip(&self) -> u8 {
        if self.signed { 0x80 } else { 0 }
    }

    /// The zero point of a row or column, made unsigned.
    #[inline(always)]
    fn zero_point(&self, index: usize) -> u8 {
        self.zero_points[index.min(self.zero_points.len() - 1)] ^ self.flip()
    }

    fn check(&self, count: usize) {
        assert!([1, count].contains(&self.zero_points.len()), "wrong number of zero points");
    }
}

/// The right operand of [`integer_matmul`], packed for one vector level.
#[derive(Debug)]
pub struct IntegerMatrix(IntegerConvolution);

impl IntegerMatrix {
    /// Packs the matrix whose element `(i, j)` is `bytes[i * strides[0] + j * strides[1]]`.
    ///
    /// # Panics
    /// If the matrix does not fit its slice, or the number of zero points is wrong.
    pub fn new(
        cpu: &Cpu,
        bytes: &[u8],
        encoding: Encoding,
        shape: [usize; 2],
        strides: [usize; 2],
    ) -> Result<Self, OutOfMemory> {
        let filter = Filter {
            weights: bytes,
            tap_stride: 0,
            input_stride: strides[0],
            output_stride: strides[1],
            windows: &[],
            input_channels: shape[0],
            output_channels: shape[1],
            groups: 1,
            scale: None,
        };
        IntegerConvolution::new(cpu, &filter, encoding).map(Self)
    }

    /// The number of rows, which the left operand has as columns.
    pub fn rows(&self) -> usize {
        self.0.channels[0]
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.0.channels[1]
    }
}

/// Multiplies a row-major matrix of bytes, with as many rows as the output, by `right`, and adds
/// one `bias` to each column. Sums are exact, and wrap like `i32`.
///
/// # Panics
/// If the lengths disagree, or `right` was packed for another vector level.
pub fn integer_matmul(
    cpu: &Cpu,
    left: &[u8],
    encoding: Encoding,
    right: &IntegerMatrix,
    bias: Option<&[i32]>,
    output: IntegerOutput,
) {
    let Some(rows) = output.len().checked_div(right.columns()) else { return };
    encoding.check(rows);
    let width = Axis { input: rows, output: rows, ..Axis::UNIT };
    let geometry = Geometry { batch: 1, depth: Axis::UNIT, height: Axis::UNIT, width };
    right.0.run_on(cpu, &geometry, (left, encoding), bias, output);
}

/// A filter of bytes, packed for one vector level and for inputs of any size.
#[derive(Debug)]
pub struct IntegerConvolution {
    level: Level,
    windows: Vec<Window>,
    channels: [usize; 2],
    algorithm: Algorithm,
}

#[derive(Debug)]
enum Algorithm {
    Dense(Weights),
    Depthwise(Depthwise),
}

impl IntegerConvolution {
    /// Packs a filter, which must have no `scale`.
    ///
    /// # Panics
    /// As [`Convolution::new`](crate::Convolution::new), or if the number of zero points is wrong.
    pub fn new(cpu: &Cpu, filter: &Filter<u8>, encoding: Encoding) -> Result<Self, OutOfMemory> {
        filter.check();
        encoding.check(filter.output_channels);
        assert!(filter.scale.is_none(), "integer weights cannot be scaled");
        let algorithm = if Depthwise::suits(cpu, filter) {
            Algorithm::Depthwise(Depthwise::new(cpu, filter, &encoding)?)
        } else {
            Algorithm::Dense(Weights::new(cpu, filter, &encoding)?)
        };
        let channels = [filter.input_channels, filter.output_channels];
        Ok(Self { level: cpu.level(), windows: filter.windows.to_vec(), channels, algorithm })
    }

    /// Like [`Convolution::run`](crate::Convolution::run), with one `bias` for each output channel.
    /// The input has a single zero point, which is also what padding reads.
    pub fn run(
        &self,
        cpu: &Cpu,
        batch: usize,
        extents: &[Extent],
        input: (&[u8], Encoding),
        bias: Option<&[i32]>,
        output: IntegerOutput,
    ) {
        input.1.check(1);
        self.run_on(cpu, &Geometry::new(batch, &self.windows, extents), input, bias, output);
    }

    fn run_on(
        &self,
        cpu: &Cpu,
        geometry: &Geometry,
        (input, encoding): (&[u8], Encoding),
        bias: Option<&[i32]>,
        output: IntegerOutput,
    ) {
        assert_eq!(self.level, cpu.level(), "the weights were packed for another vector level");
        geometry.check_lengths([input.len(), output.len()], self.channels);
        if output.len() == 0 {
            return;
        }
        let sink = Sink::new(output, self.channels[1], bias);
        // SAFETY: the input and the sink have the geometry's sizes and the filter's channels.
        unsafe {
            match &self.algorithm {
                Algorithm::Dense(weights) => {
                    dense::run(cpu, weights, geometry, input, &encoding, &sink)
                }
                Algorithm::Depthwise(filter) => filter.run(cpu, geometry, input, &encoding, &sink),
            }
        }
    }
}
