//! A pointwise, a depthwise and a pointwise convolution, a band of lines at a time.
//!
//! The images between them are several times the size of those at the ends. In bands they never
//! leave the cache of one core, and threads need not wait for each other in between.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ndtensor::{DType, Tensor};
use ops::nn::Axis;
use ops::nn::conv::{Geometry, PackedFilter};
use ops::util::volume;
use runtime::{Args, Context, Dims, Op, OpResult, lock};
use tensorill_kernels::{Cpu, Epilogue, Residual};

use super::gemm::PackedWeights;
use super::{FastPath, Fused, PackedGemm};

/// What a band of both inner images may take. Whole images of up to twice that are left as they are.
const BAND_FLOATS: usize = 88 * 1024;
/// A thread computes again the lines that it shares with the one before, so it needs enough of its own.
const MIN_THREAD_LINES: usize = 7;

/// Operands: the images, and the last convolution's residual if it has one.
#[derive(Debug)]
pub struct Bottleneck {
    /// Each is a fused [`PackedGemm`].
    pub steps: [Arc<dyn Op>; 3],
}

/// One convolution, placed on the images of this run.
struct Stage<'a> {
    step: &'a PackedGemm,
    filter: &'a PackedFilter,
    geometry: Geometry,
}

impl FastPath for Bottleneck {
    fn try_run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Option<Tensor>> {
        let Some((x, images)) = args.floats(0).filter(|(x, _)| !x.is_empty()) else {
            return Ok(None);
        };
        let Some(stages) = self.place(x.shape(), cx)? else { return Ok(None) };
        let [first, middle, last] = &stages;
        let (shape, axis) = (last.geometry.output_shape(), middle.geometry.axes[0]);
        let residual = args.floats(1).filter(|(residual, _)| residual.shape() == &shape[..]);
        if args.has(1) != residual.is_some() || shape.contains(&0) {
            return Ok(None);
        }
        let residual = residual.map(|(_, values)| values);
        let (lines, threads) = (volume(&shape[..2]), cx.cpu.threads());
        let line_cost = volume(&[axis.stride, first.line_len()]).saturating_add(middle.line_len());
        let suits = first.is_pointwise()
            && last.is_pointwise()
            && axis.dilation == 1
            && axis.before.max(axis.after).max(axis.stride - 1) < axis.taps
            && volume(&[lines, line_cost]) > 2 * BAND_FLOATS
            && lines >= threads * MIN_THREAD_LINES;
        if !suits {
            let wide = first.whole(cx, images, None)?;
            let filtered = middle.whole(cx, wide.as_slice()?, None)?;
            cx.recycle(wide);
            let result = last.whole(cx, filtered.as_slice()?, residual)?;
            cx.recycle(filtered);
            return Ok(Some(result));
        }

        let band = (BAND_FLOATS / line_cost).max(axis.taps).min(axis.output);
        let wide_len = volume(&[(band - 1) * axis.stride + axis.taps, first.line_len()]);
        // Each thread's part starts on a cache line.
        let lens = [wide_len, volume(&[band, middle.line_len()])].map(|len| len.div_ceil(16));
        let mut scratch = cx.alloc(DType::F32, &[threads, lens[0] + lens[1], 16])?;
        let mut result = cx.alloc(DType::F32, &shape)?;
        let parts = scratch.as_mut_slice::<f32>()?.chunks_mut(16 * (lens[0] + lens[1]));
        let parts: Vec<_> = parts.map(Mutex::new).collect();
        let cut = |thread: usize| lines * thread / threads;
        let bounds: Vec<_> = (0..=threads).map(|thread| cut(thread) * last.line_len()).collect();
        let cpu = &cx.cpu.serial();
        cx.cpu.for_each_part(result.as_mut_slice()?, &bounds, |thread, output| {
            let mut part = lock(&parts[thread]);
            let (wide, filtered) = part.split_at_mut(16 * lens[0]);
            let residual = residual.map(|values| &values[bounds[thread]..]);
            let work = Work { cpu, stages: &stages, images, residual, wide, filtered, output };
            work.run(cut(thread)..cut(thread + 1), band);
        });
        drop(parts);
        cx.recycle(scratch);
        Ok(Some(result))
    }

    fn name(&self) -> &'static str {
        "Bottleneck"
    }

    fn flops(&self, operands: &[&[usize]], result: &[usize]) -> u64 {
        let sides = [operands[0], result, result];
        let each = self.gemms().zip(sides).map(|(step, side)| {
            let pixels = volume(&side[..side.len().saturating_sub(1)]);
            2 * pixels as u64 * volume(step.source.shape()) as u64
        });
        each.sum()
    }
}

impl Bottleneck {
    fn gemms(&self) -> impl Iterator<Item = &PackedGemm> {
        self.steps.iter().filter_map(|op| (&**op as &dyn Any).downcast_ref::<Fused>()?.fast_path())
    }

    fn place(&self, shape: &[usize], cx: &mut Context) -> OpResult<Option<[Stage<'_>; 3]>> {
        let (mut stages, mut shape) = (Vec::with_capacity(3), Dims::from_slice(shape));
        for step in self.gemms() {
            let Some((result, Some(geometry))) = step.place(&shape) else {
                return Ok(None);
            };
            match step.pack(cx, Some(&geometry))? {
                PackedWeights::Filter(filter) if filter.suits(&geometry) => {
                    stages.push(Stage { step, filter, geometry });
                }
                _ => return Ok(None),
            }
            shape = result;
        }
        Ok(stages.try_into().ok())
    }
}

impl Stage<'_> {
    /// The floats in a line of its result.
    fn line_len(&self) -> usize {
        volume(&[self.geometry.axes[1].output, self.step.outputs])
    }

    fn is_pointwise(&self) -> bool {
        self.geometry.axes.iter().all(|axis| (axis.stride, axis.before, axis.after) == (1, 0, 0))
    }

    fn epilogue<'e>(&'e self, residual: Option<&'e [f32]>) -> Epilogue<'e> {
        let residual = residual.map_or(Residual::None, Residual::Slice);
        Epilogue { bias: self.step.bias.as_deref(), residual, activation: self.step.activation }
    }

    fn whole(&self, cx: &mut Context, input: &[f32], residual: Option<&[f32]>) -> OpResult<Tensor> {
        let mut result = cx.alloc(DType::F32, &self.geometry.output_shape())?;
        let epilogue = self.epilogue(residual);
        self.filter.run(cx.cpu, &self.geometry, input, &epilogue, result.as_mut_slice()?);
        Ok(result)
    }

    /// Computes `output` from whole lines of input, which follow `before` lines of padding.
    fn run(
        &self,
        cpu: &Cpu,
        input: &[f32],
        before: usize,
        residual: Option<&[f32]>,
        output: &mut [f32],
    ) {
        let Self { filter, geometry, .. } = self;
        let mut band = Geometry { batch: 1, ..geometry.clone() };
        let lines = input.len() / (geometry.axes[1].input * geometry.input_channels);
        band.axes[0] =
            Axis { input: lines, output: output.len() / self.line_len(), before, ..band.axes[0] };
        filter.run(cpu, &band, input, &self.epilogue(residual), output);
    }
}

/// One thread's share. The residual and the output start at its first line.
struct Work<'a> {
    cpu: &'a Cpu,
    stages: &'a [Stage<'a>; 3],
    images: &'a [f32],
    residual: Option<&'a [f32]>,
    wide: &'a mut [f32],
    filtered: &'a mut [f32],
    output: &'a mut [f32],
}

impl Work<'_> {
    /// Lines are counted through all the images.
    fn run(self, lines: Range<usize>, band: usize) {
        let Self { cpu, stages: [first, middle, last], images, residual, wide, filtered, output } =
            self;
        let axis = middle.geometry.axes[0];
        let (wide_len, last_len) = (first.line_len(), last.line_len());
        let input_len = first.geometry.axes[1].input * first.geometry.input_channels;
        let (mut line, mut held) = (lines.start, 0..0usize);
        while line < lines.end {
            let (origin, y) = (line / axis.output * axis.input, line % axis.output);
            let left = (axis.output - y).min(lines.end - line);
            let count = left.div_ceil(left.div_ceil(band));
            let (top, bottom) = (y * axis.stride, (y + count - 1) * axis.stride + axis.taps);
            let [start, end] =
                [top, bottom].map(|at| origin + at.saturating_sub(axis.before).min(axis.input));

            // The last band has widened the lines that this one shares with it.
            let kept = held.end.saturating_sub(start);
            wide.copy_within((held.len() - kept) * wide_len..held.len() * wide_len, 0);
            held = start..end;
            let (wide, new) = (&mut wide[..held.len() * wide_len], start + kept..end);
            let input = &images[new.start * input_len..new.end * input_len];
            first.run(cpu, input, 0, None, &mut wide[kept * wide_len..]);

            let filtered = &mut filtered[..count * middle.line_len()];
            middle.run(cpu, wide, axis.before.saturating_sub(top), None, filtered);
            let own = (line - lines.start) * last_len..(line + count - lines.start) * last_len;
            let residual = residual.map(|all| &all[own.clone()]);
            last.run(cpu, filtered, 0, residual, &mut output[own]);
            line += count;
        }
    }
}
