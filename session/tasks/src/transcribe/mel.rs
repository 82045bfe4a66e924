//! Whisper's input: the logarithm of a spectrogram in mel bands.

use std::f64::consts::TAU;
use std::sync::Arc;

use rustfft::algorithm::butterflies::{Butterfly5, Butterfly16};
use rustfft::algorithm::{GoodThomasAlgorithmSmall, MixedRadixSmall};
use rustfft::num_complex::Complex32;
use rustfft::{Fft, FftDirection};

use super::resample::RATE;
use crate::decode::maximum;

/// The samples in a frame, and from one frame to the next.
pub(super) const FRAME: usize = 400;
pub(super) const HOP: usize = 160;
const BINS: usize = FRAME / 2 + 1;
/// The logarithm of the least power that is told apart, and how far below the loudest it may be.
const SILENCE: f32 = -10.0;
const RANGE: f32 = 8.0;

pub(super) struct Mel {
    fft: Arc<dyn Fft<f32>>,
    window: Vec<f32>,
    /// Each band's first bin, and the weights of its bins.
    bands: Vec<(usize, Vec<f32>)>,
}

impl Mel {
    pub fn new(bands: usize) -> Self {
        let hann = |at| (0.5 - 0.5 * (TAU * at as f64 / FRAME as f64).cos()) as f32;
        let edge = |at: usize| hertz(mels(f64::from(RATE) / 2.0) * at as f64 / (bands + 1) as f64);
        Self {
            fft: fft(),
            window: (0..FRAME).map(hann).collect(),
            bands: (0..bands).map(|at| triangle(edge(at), edge(at + 1), edge(at + 2))).collect(),
        }
    }

    pub fn bands(&self) -> usize {
        self.bands.len()
    }

    /// The features frame by frame, of the samples with silence added up to `least` frames.
    pub fn features(&self, samples: &[f32], least: usize) -> Vec<f32> {
        let length = samples.len().max(least * HOP);
        let mut features = vec![SILENCE; length / HOP * self.bands()];
        let mut spectrum = [Complex32::ZERO; FRAME];
        let mut scratch = vec![Complex32::ZERO; self.fft.get_inplace_scratch_len()];
        let sounding = (samples.len() + FRAME / 2).div_ceil(HOP) + 1;
        for (frame, row) in features.chunks_exact_mut(self.bands()).take(sounding).enumerate() {
            for (at, (value, weight)) in spectrum.iter_mut().zip(&self.window).enumerate() {
                // Frames are centred, and the sound is mirrored at its ends.
                let place = (frame * HOP + at).abs_diff(FRAME / 2);
                let place = place.min(2 * (length - 1) - place);
                *value = (samples.get(place).unwrap_or(&0.0) * weight).into();
            }
            self.fft.process_with_scratch(&mut spectrum, &mut scratch);
            for (feature, (first, weights)) in row.iter_mut().zip(&self.bands) {
                let bins = spectrum[*first..].iter().zip(weights);
                let power: f32 = bins.map(|(bin, weight)| bin.norm_sqr() * weight).sum();
                *feature = power.log10().max(SILENCE);
            }
        }
        let floor = maximum(&features) - RANGE;
        features.iter_mut().for_each(|feature| *feature = (feature.max(floor) + 4.0) / 4.0);
        features
    }
}

/// A frame is 16 x 5 x 5 samples. A planner would have every algorithm compiled, to choose these.
fn fft() -> Arc<dyn Fft<f32>> {
    let five = Arc::new(Butterfly5::new(FftDirection::Forward));
    let sixteen = Arc::new(Butterfly16::new(FftDirection::Forward));
    Arc::new(GoodThomasAlgorithmSmall::new(
        sixteen,
        Arc::new(MixedRadixSmall::new(five.clone(), five)),
    ))
}

/// A filter of unit area.
fn triangle(low: f64, peak: f64, high: f64) -> (usize, Vec<f32>) {
    let step = f64::from(RATE) / FRAME as f64;
    let first = (low / step).ceil() as usize;
    let frequencies = (first..BINS).map(|bin| bin as f64 * step).take_while(|&it| it < high);
    let height = |it: f64| ((it - low) / (peak - low)).min((high - it) / (high - peak));
    (first, frequencies.map(|it| (height(it) * 2.0 / (high - low)) as f32).collect())
}

/// Slaney's scale is linear up to 1 kHz, which is 15 mels, and then has 27 mels for a factor of 6.4.
fn mels(hertz: f64) -> f64 {
    if hertz < 1000.0 { hertz * 0.015 } else { 15.0 + 27.0 * (hertz / 1000.0).log(6.4) }
}

fn hertz(mels: f64) -> f64 {
    if mels < 15.0 { mels / 0.015 } else { 1000.0 * 6.4f64.powf((mels - 15.0) / 27.0) }
}
