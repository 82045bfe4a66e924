//! Channels-last convolution: the prepared filter, and the choice of algorithm.

mod dense;
mod depthwise;
mod filter;
mod patches;

use dense::Dense;
use depthwise::Depthwise;
pub use filter::Filter;

use crate::epilogue::Target;
use crate::window::Geometry;
use crate::{Cpu, Epilogue, Extent, Level, MatrixMut, OutOfMemory, Window};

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
        let algorithm = if Depthwise::suits(cpu, filter) {
            Algorithm::Depthwise(Depthwise::new(cpu, filter)?)
        } else {
            Algorithm::Dense(Dense::new(cpu, filter)?)
        };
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
        let pixels = output.len() / self.output_channels();
        let target =
            Target::new(&mut MatrixMut::new(output, pixels, self.output_channels()), epilogue);
        // SAFETY: the input and the target have the geometry's sizes and the filter's channels.
        unsafe {
            match &self.algorithm {
                Algorithm::Dense(dense) => dense.run(cpu, &geometry, input, &target),
                Algorithm::Depthwise(depthwise) => depthwise.run(cpu, &geometry, input, &target),
            }
        }
    }
}
