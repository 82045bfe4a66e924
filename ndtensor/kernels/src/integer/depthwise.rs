//! Integer depthwise convolution, by the float kernel: its few products add up exactly in `f32`.

#![allow(unsafe_code)]

use super::Encoding;
use super::output::{Block, Sink};
use crate::cpu::blocks;
use crate::epilogue::Target;
use crate::memory::{Scratch, try_vec};
use crate::window::{Axis, Geometry, volume};
use crate::{Cpu, Filter, OutOfMemory, Quantization, conv, dequantize};

/// The most products of two bytes whose sum stays below 2^24.
const MAX_TAPS: usize = (1 << 24) / (255 * 255);
/// The floats of input that are converted at a time, so that they stay in the cache.
const BAND_FLOATS: usize = 64 * 1024;
/// The pixels whose sums are stored at a time.
const STORED_PIXELS: usize = 32;

#[derive(Debug)]
pub(super) struct Depthwise {
    floats: conv::Depthwise,
    channels: [usize; 2],
}

impl Depthwise {
    pub fn suits(cpu: &Cpu, filter: &Filter<u8>) -> bool {
        conv::Depthwise::suits(cpu, filter)
            && filter.group_inputs() == 1
            && filter.taps() <= MAX_TAPS
    }

    pub fn new(cpu: &Cpu, filter: &Filter<u8>, encoding: &Encoding) -> Result<Self, OutOfMemory> {
        let Filter { windows, input_channels, output_channels, groups, .. } = *filter;
        let mut weights = try_vec(volume(&[filter.taps(), output_channels]))?;
        for tap in 0..filter.taps() {
            weights.extend((0..output_channels).map(|channel| {
                let byte = filter.weights[tap * filter.tap_stride + channel * filter.output_stride];
                f32::from(byte ^ encoding.flip()) - f32::from(encoding.zero_point(channel))
            }));
        }
        let filter = Filter {
            weights: &weights,
            tap_stride: output_channels,
            input_stride: 0,
            output_stride: 1,
            windows,
            input_channels,
            output_channels,
            groups,
            scale: None,
        };
        Ok(Self {
            floats: conv::Depthwise::new(cpu, &filter)?,
            channels: [input_channels, output_channels],
        })
    }

    /// # Safety
    /// The input and the sink must have the geometry's pixels, at least one for the sink, and the
    /// filter's channels.
    pub unsafe fn run(
        &self,
        cpu: &Cpu,
        geometry: &Geometry,
        input: &[u8],
        encoding: &Encoding,
        sink: &Sink,
    ) {
        // Bands are cut along the outermost axis in use, where their inputs are contiguous.
        let mut axes = geometry.axes().map(|axis| *axis);
        let outer = axes.iter().position(|axis| *axis != Axis::UNIT).unwrap_or(2);
        let whole = axes[outer];
        axes[outer] = Axis::UNIT;
        let slice_len = volume(&axes.map(|axis| axis.input)) * self.channels[0];
        let slice_pixels = volume(&axes.map(|axis| axis.output));
        let channels = self.channels[1];
        let band_len =
            BAND_FLOATS / volume(&[slice_len, whole.stride]).max(slice_pixels * channels);
        let band_len = band_len.max(whole.size).min(whole.output.div_ceil(cpu.threads()));
        let bands = whole.output.div_ceil(band_len);
        let Encoding { signed, zero_points } = *encoding;
        let quantization = Quantization { scale: 1.0, zero_point: zero_points[0], signed };

        let cost = volume(&[band_len, slice_pixels, channels, 4]);
        cpu.for_each_range(geometry.batch * bands, cost, |indices| {
            let (cpu, mut axes) = (&cpu.serial(), axes);
            for index in indices {
                let (image, first) = (index / bands, index % bands * band_len);
                let (read, band) =
                    whole.starting_at(first, band_len.min(whole.output - first)).trimmed();
                axes[outer] = band;
                let bytes = &input[(image * whole.input + read.start) * slice_len..]
                    [..read.len() * slice_len];
                let mut floats = Scratch::new(bytes.len());
                dequantize(cpu, quantization, bytes, &mut floats);

                let pixels = band.output * slice_pixels;
                let first_pixel = (image * whole.output + first) * slice_pixels;
                let mut sums = Scratch::new(pixels * channels);
                let [depth, height, width] = axes;
                // SAFETY: both buffers have the band's pixels, and no other task has this band.
                unsafe {
                    let target = Target::plain(sums.as_mut_ptr(), channels);
                    self.floats.run(
                        cpu,
                        &Geometry { batch: 1, depth, height, width },
                        &floats,
                        &target,
                    );
                    for part in blocks(0..pixels, STORED_PIXELS) {
                        let block = Block {
                            sums: &sums[part.start * channels..],
                            are_floats: true,
                            stride: channels,
                            rows: first_pixel + part.start..first_pixel + part.end,
                            columns: 0..channels,
                            corrections: [None; 2],
                        };
                        sink.store(cpu, &block);
                    }
                }
            }
        });
    }
}
