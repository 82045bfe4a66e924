//! From any channels and rate to one channel at Whisper's, a piece at a time.

use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Async, FixedAsync, Resampler, SincInterpolationParameters, SincInterpolationType};

use crate::error::ensure;
use crate::{Error, Result};

pub(super) const RATE: u32 = 16_000;
const MAX_HOURS: usize = 24;
const CHUNK: usize = 4096;

#[derive(Default)]
pub(super) struct Mixer {
    output: Vec<f32>,
    /// Absent while the sound has the right rate.
    converter: Option<Converter>,
}

struct Converter {
    rate: u32,
    resampler: Async<f32>,
    pending: Vec<f32>,
    /// How many samples it has been given, and where its own start in the output.
    taken: u64,
    start: usize,
}

impl Mixer {
    pub fn push(&mut self, samples: &[f32], channels: usize, rate: u32) -> Result<()> {
        ensure!(
            (1_000..=768_000).contains(&rate),
            Invalid,
            "a rate of {rate} Hz is not from 1 to 768 kHz"
        );
        ensure!(
            channels > 0 && samples.len().is_multiple_of(channels),
            Invalid,
            "{} samples do not make {channels} channels",
            samples.len()
        );
        ensure!(samples.iter().all(|x| x.is_finite()), Invalid, "a sample is not a finite number");
        if self.converter.as_ref().map_or(RATE, |converter| converter.rate) != rate {
            self.flush()?;
            let start = self.output.len();
            self.converter = (rate != RATE).then(|| Converter::new(rate, start)).transpose()?;
        }
        let mixed =
            samples.chunks_exact(channels).map(|it| it.iter().sum::<f32>() / channels as f32);
        match &mut self.converter {
            Some(converter) => {
                converter.taken += mixed.len() as u64;
                converter.pending.extend(mixed);
                converter.convert(&mut self.output)?;
            }
            None => self.output.extend(mixed),
        }
        let most = MAX_HOURS * 3600 * RATE as usize;
        ensure!(self.output.len() <= most, Invalid, "it lasts more than {MAX_HOURS} hours");
        Ok(())
    }

    pub fn finish(mut self) -> Result<Vec<f32>> {
        self.flush()?;
        self.output.shrink_to_fit();
        Ok(self.output)
    }

    /// Pushes the last samples through the filter, and takes its delay off the front.
    fn flush(&mut self) -> Result<()> {
        let Some(mut converter) = self.converter.take() else { return Ok(()) };
        let length = (converter.taken * u64::from(RATE)).div_ceil(converter.rate.into()) as usize;
        let (start, delay) = (converter.start, converter.resampler.output_delay());
        while self.output.len() < start + delay + length {
            converter.pending.resize(CHUNK, 0.0);
            converter.convert(&mut self.output)?;
        }
        self.output.drain(start..start + delay);
        self.output.truncate(start + length);
        Ok(())
    }
}

impl Converter {
    fn new(rate: u32, start: usize) -> Result<Self> {
        // The filter spans a fixed time, so that it is as steep at any rate.
        let taps = (128 * rate.div_ceil(RATE)) as usize;
        let filter = SincInterpolationParameters::default().sinc_len(taps);
        let filter = filter.interpolation(SincInterpolationType::Linear);
        let ratio = f64::from(RATE) / f64::from(rate);
        let resampler = Async::new_sinc(ratio, 1.0, &filter, CHUNK, 1, FixedAsync::Input);
        Ok(Self {
            rate,
            resampler: resampler.map_err(fault)?,
            pending: Vec::new(),
            taken: 0,
            start,
        })
    }

    fn convert(&mut self, output: &mut Vec<f32>) -> Result<()> {
        for chunk in self.pending.chunks_exact(CHUNK) {
            let chunk = InterleavedSlice::new(chunk, 1, CHUNK).map_err(fault)?;
            output.extend(self.resampler.process(&chunk, None).map_err(fault)?.take_data());
        }
        self.pending.drain(..self.pending.len() / CHUNK * CHUNK);
        Ok(())
    }
}

fn fault(why: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("cannot resample: {why}"))
}
