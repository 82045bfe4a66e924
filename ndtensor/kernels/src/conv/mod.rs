//! Channels-last convolution: the prepared filter, and the choice of algorithm.

#![allow(unsafe_code)]

mod dense;
mod depthwise;
mod filter;
mod filter_gradient;
mod patches;
mod transposed;
mod winograd;

use dense::Dense;
pub(crate) use depthwise::Depthwise;
pub use filter::Filter;
pub use filter_gradient::add_filter_gradient;
pub(crate) use patches::Patches;
pub use transposed::TransposedConvolution;

use crate::epilogue::Target;
use crate::window::Geometry;
use crate::{Cpu, Epilogue, Extent, Level, OutOfMemory, Window};

/// A filter that is packed for one vector level, and for inputs of any size.
#[derive(Debug)]
pub struct Convolution {
    level: Level,
    windows: Vec<Window>,
    channels: [usize; 2],
    algorithm: Algorithm,
}

#[derive(Debug)]
enum Algorithm {
    Dense(Dense),
    Depthwise(Depthwise),
}

impl Convolution {
    /// Packs a filter.
    ///
    /// # Panics
    /// If the filter breaks a rule that its fields state, or does not fit its slice.
    pub fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        filter.check();
        let algorithm = Algorithm::new(cpu, filter)?;
        let channels = [filter.input_channels, filter.output_channels];
        Ok(Self { level: cpu.level(), windows: filter.windows.to_vec(), channels, algorithm })
    }

    /// The input's channels, over all groups.
    pub fn input_channels(&self) -> usize {
        self.channels[0]
    }

    /// The output's channels, over all groups.
    pub fn output_channels(&self) -> usize {
        self.channels[1]
    }

    /// Convolves `[batch, inputs.., input_channels]` into `[batch, outputs.., output_channels]`.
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
        let geometry = Geometry::new(batch, &self.windows, extents);
        geometry.check_lengths([input.len(), output.len()], self.channels);
        if output.is_empty() {
            return;
        }
        let target = Target::of_pixels(output, self.output_channels(), epilogue);
        // SAFETY: the lengths have been checked.
        unsafe { self.algorithm.run(cpu, &geometry, input, &target) }
    }
}

impl Algorithm {
    fn new(cpu: &Cpu, filter: &Filter) -> Result<Self, OutOfMemory> {
        if Depthwise::suits(cpu, filter) {
            Depthwise::new(cpu, filter).map(Self::Depthwise)
        } else {
            Dense::new(cpu, filter).map(Self::Dense)
        }
    }

    /// # Safety
    /// The input and the target must have the geometry's pixels, at least one for the target, and
    /// the filter's channels.
    unsafe fn run(&self, cpu: &Cpu, geometry: &Geometry, input: &[f32], target: &Target) {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Dense(dense) => dense.run(cpu, geometry, input, target),
                Self::Depthwise(depthwise) => depthwise.run(cpu, geometry, input, target),
            }
        }
    }
}
