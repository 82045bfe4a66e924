//! Transposed convolution, as an ordinary convolution for each phase of the stride.
//!
//! Outputs whose positions agree modulo the stride are reached by the same taps. Each such phase
//! has a small filter of its own, so no product with an inserted zero is ever computed.

#![allow(unsafe_code)]

use super::{Algorithm, Filter};
use crate::epilogue::Target;
use crate::memory::try_vec;
use crate::window::{Axis, Geometry, volume};
use crate::{Activation, Cpu, Epilogue, Extent, Level, OutOfMemory, Window};

const UNIT: Window = Window { size: 1, stride: 1, dilation: 1 };

/// A filter for transposed convolution, packed for one vector level and for inputs of any size.
///
/// Tap `t` carries input `i` to output `i * stride + t * dilation - pad_before`.
#[derive(Debug)]
pub struct TransposedConvolution {
    level: Level,
    windows: Vec<Window>,
    channels: [usize; 2],
    /// Along each axis, the phases that have taps, ordered by remainder.
    phases: [Vec<Phase>; 3],
    /// One for each combination of phases, row-major.
    filters: Vec<Algorithm>,
    /// A filter of no inputs, for the outputs that no tap reaches.
    empty: Algorithm,
}

/// The taps of one axis that reach the positions with one remainder, before any are cropped.
#[derive(Clone, Copy, Debug)]
struct Phase {
    remainder: usize,
    last_tap: usize,
    tap_step: usize,
    /// Those taps, last first, as the window of an ordinary convolution.
    window: Window,
    pad_before: usize,
}

impl TransposedConvolution {
    /// Packs a filter. Here the weights' index counts input channels over all groups, and output
    /// channels within their group. With `I` inputs in all, `O` outputs in a group and `T` taps, the
    /// tap, input and output strides are `(O * I, 1, I)` in TensorFlow and `(1, O * T, T)` in ONNX.
    ///
    /// # Panics
    /// If the filter breaks a rule that its fields state, or does not fit its slice.
    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        filter.check_shape();
        let is_empty = filter.input_channels == 0 || filter.output_channels == 0;
        let windows = if is_empty { [UNIT; 3] } else { three_axes(filter.windows) };
        let phases = [phases(windows[0])?, phases(windows[1])?, phases(windows[2])?];
        let mut filters = try_vec(volume(&phases.each_ref().map(Vec::len)))?;
        for z in &phases[0] {
            for y in &phases[1] {
                for x in &phases[2] {
                    filters.push(pack_phase(cpu, filter, &windows, [z, y, x])?);
                }
            }
        }
        let empty = Filter { windows: &[], input_channels: 0, groups: 1, ..*filter };
        Ok(Self {
            level: cpu.level(),
            windows: filter.windows.to_vec(),
            channels: [filter.input_channels, filter.output_channels],
            phases,
            filters,
            empty: Algorithm::new(cpu, &empty)?,
        })
    }

    /// Expands `[batch, inputs.., input_channels]` into `[batch, outputs.., output_channels]`.
    ///
    /// # Panics
    /// If a length disagrees with the extents, or the filter was packed for another vector level.
    pub fn run(
        &self,
        cpu: &Cpu,
        batch: usize,
        extents: &[Extent],
        input: &[f32],
        epilogue: &Epilogue,
        output: &mut [f32],
    ) {
        assert_eq!(self.level, cpu.level(), "the filter was packed for another vector level");
        let whole = Geometry::with_every_axis(batch, &self.windows, extents);
        whole.check_lengths([input.len(), output.len()], self.channels);
        if output.is_empty() {
            return;
        }
        let (lines, line_len) = (whole.lines(), whole.width.output * self.channels[1]);
        let target = Target::of_pixels(output, self.channels[1], epilogue);
        if let Some(geometry) = self.as_one_convolution(&whole) {
            // SAFETY: the lengths agree.
            return unsafe { self.filters[0].run(cpu, &geometry, input, &target) };
        }
        let run_line = |cpu: &Cpu, index: usize| {
            // SAFETY: the lengths agree, and each line is written once.
            unsafe {
                self.run_line(cpu, &whole, index, input, &target.at(index * whole.width.output, 0))
            }
        };
        if lines < 2 * cpu.threads() {
            return (0..lines).for_each(|index| run_line(cpu, index));
        }
        let cost = line_len.saturating_mul(self.channels[0] / 4 + 1);
        cpu.for_each_range(lines, cost, |lines| {
            lines.for_each(|index| run_line(&cpu.serial(), index))
        });
    }

    /// Without strides there is one phase, whose convolution can take all lines at once.
    fn as_one_convolution(&self, whole: &Geometry) -> Option<Geometry> {
        let along = |index: usize| {
            let whole = whole.axes()[index];
            let (_, axis) = self.phase(index, whole, 0).filter(|_| whole.stride == 1)?;
            let pad_before = axis.pad_before.checked_sub(axis.skipped)?;
            Some(Axis { output: whole.output, pad_before, skipped: 0, ..axis })
        };
        Some(Geometry { batch: whole.batch, depth: along(0)?, height: along(1)?, width: along(2)? })
    }

    unsafe fn run_line(
        &self,
        cpu: &Cpu,
        whole: &Geometry,
        index: usize,
        input: &[f32],
        target: &Target,
    ) {
        let line = whole.line(index);
        let image_len = input.len() / whole.batch;
        let image = &input[line.image * image_len..][..image_len];
        let (z, y) = (self.phase(0, &whole.depth, line.z), self.phase(1, &whole.height, line.y));
        let Axis { stride, output, .. } = whole.width;
        // A pass over the whole line fills its vectors, which one over a phase may not.
        let is_deferred = target.activation.needs_pass() || self.channels[1] < cpu.level().lanes();
        let activation = if is_deferred { Activation::None } else { target.activation };
        for first in 0..stride.min(output) {
            let count = (output - first).div_ceil(stride);
            let (filter, [depth, height, width]) = match (z, y, self.phase(2, &whole.width, first))
            {
                (Some(z), Some(y), Some(x)) => {
                    let at = (z.0 * self.phases[1].len() + y.0) * self.phases[2].len() + x.0;
                    (&self.filters[at], [z.1, y.1, x.1])
                }
                _ => (&self.empty, [Axis::UNIT; 3]),
            };
            let geometry =
                Geometry { batch: 1, depth, height, width: Axis { output: count, ..width } };
            let target = Target { activation, ..target.at(first, 0) };
            let target = target.every_nth_row(stride.min(output));
            // SAFETY: the phase's pixels are `count` of the line's, a stride apart.
            unsafe { filter.run(cpu, &geometry, image, &target) };
        }
        if is_deferred {
            // SAFETY: the line is the caller's to write.
            unsafe { target.activate(cpu, output, self.channels[1]) };
        }
    }

    /// The index of an output's phase, and the axis of an ordinary convolution that starts there.
    fn phase(&self, axis: usize, whole: &Axis, output: usize) -> Option<(usize, Axis)> {
        let position = output.checked_add(whole.pad_before)?;
        let (phases, remainder) = (&self.phases[axis], position % whole.stride);
        let index = phases.binary_search_by_key(&remainder, |phase| phase.remainder).ok()?;
        let Phase { window: Window { size, dilation, .. }, pad_before, .. } = phases[index];
        let axis = Axis { size, dilation, pad_before, input: whole.input, ..Axis::UNIT };
        Some((index, axis.starting_at(position / whole.stride, 1)))
    }
}

fn phases(Window { size, stride, dilation }: Window) -> Result<Vec<Phase>, OutOfMemory> {
    let (mut divisor, mut rest) = (stride, dilation);
    while rest > 0 {
        (divisor, rest) = (rest, divisor % rest);
    }
    let tap_step = stride / divisor;
    let mut phases = try_vec(size.min(tap_step))?;
    phases.extend((0..size.min(tap_step)).map(|first_tap| {
        let size = (size - first_tap).div_ceil(tap_step);
        let last_tap = first_tap + (size - 1) * tap_step;
        let reach = last_tap.saturating_mul(dilation);
        let window =
            Window { size, stride: 1, dilation: if size > 1 { dilation / divisor } else { 1 } };
        Phase { remainder: reach % stride, last_tap, tap_step, window, pad_before: reach / stride }
    }));
    phases.sort_unstable_by_key(|phase| phase.remainder);
    Ok(phases)
}

fn pack_phase(
    cpu: &Cpu,
    filter: &Filter,
    windows: &[Window; 3],
    phases: [&Phase; 3],
) -> Result<Algorithm, OutOfMemory> {
    let (inputs, outputs) = (filter.group_inputs(), filter.group_outputs());
    let taps = |axis: usize| {
        let Phase { last_tap, tap_step, window, .. } = *phases[axis];
        (0..window.size).map(move |tap| last_tap - tap * tap_step)
    };
    let own_windows = phases.map(|phase| phase.window);
    let tap_stride = volume(&[inputs, filter.output_channels]);
    let mut weights =
        try_vec(volume(&own_windows.map(|window| window.size)).saturating_mul(tap_stride))?;
    for line in taps(0).flat_map(|z| taps(1).map(move |y| z * windows[1].size + y)) {
        for tap in taps(2).map(|x| line * windows[2].size + x) {
            for row in 0..if outputs == 0 { 0 } else { filter.input_channels } {
                let input = row % filter.groups * inputs + row / filter.groups;
                let start = tap * filter.tap_stride + input * filter.input_stride;
                weights.extend(
                    (0..outputs)
                        .map(|output| filter.weights[start + output * filter.output_stride]),
                );
            }
        }
    }
    let (input_stride, output_stride) = (filter.output_channels, 1);
    Algorithm::new(
        cpu,
        &Filter {
            weights: &weights,
            tap_stride,
            input_stride,
            output_stride,
            windows: &own_windows,
            ..*filter
        },
    )
}

fn three_axes(windows: &[Window]) -> [Window; 3] {
    windows.iter().fold([UNIT; 3], |all, &window| [all[1], all[2], window])
}
