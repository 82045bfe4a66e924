//! Triangular filters on the mel scale, and the cepstral coefficients that come of them.

use std::f64::consts::PI;

use ndtensor::{DType, Tensor};
use ops::elementwise::{Clip, Unary};
use ops::nn::MatMul;
use ops::util::expect_rank;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

/// Where the scale turns from linear to logarithmic, in hertz.
const CORNER: f64 = 700.0;
/// Keeps the logarithm of a silent band finite.
const QUIETEST: f64 = 1e-12;

/// The mel scale, but for a factor that cancels wherever it is used.
fn pitch(hertz: f64) -> f64 {
    (hertz / CORNER).ln_1p()
}

/// Weights as `[bins, bands]`, whose corners lie on whole bins. Operands: the number of bands, the
/// transform's length, the sample rate, and the lowest and the highest frequency.
#[derive(Debug)]
pub struct MelWeights;

impl Op for MelWeights {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (&[bands], &[len]) = (&args.dims(0)?[..], &args.dims(1)?[..]) else {
            bail!("the number of bands and the length must be one number each");
        };
        let (rate, bins) = (args.scalar::<f64>(2)?, len / 2 + 1);
        let (low, high) = (pitch(args.scalar(3)?), pitch(args.scalar(4)?));
        let mut result = cx.zeros(DType::F64, &[bins, bands])?;
        let weights = result.as_mut_slice::<f64>()?;
        let corner = |index: usize| {
            let hertz = CORNER * (low + index as f64 * (high - low) / (bands + 2) as f64).exp_m1();
            ((len + 1) as f64 * hertz / rate).floor() as usize
        };
        for band in 0..bands {
            let [left, peak, right] = [band, band + 1, band + 2].map(corner);
            let fits = left <= peak && peak <= right && peak < bins && right <= bins;
            ensure!(fits, "the frequencies must ascend, and stay below half the sample rate");
            let rising = (left..peak).map(|bin| (bin, bin - left, peak - left));
            let falling = (peak + 1..right).map(|bin| (bin, right - bin, right - peak));
            for (bin, part, whole) in rising.chain([(peak, 1, 1)]).chain(falling) {
                weights[bin * bands + band] = part as f64 / whole as f64;
            }
        }
        Ok(result.into())
    }
}

/// Operands: a power spectrogram as `[channels, frames, bins]`, and the sample rate.
#[derive(Debug)]
pub struct Cepstrum {
    pub lowest_hertz: f64,
    pub highest_hertz: f64,
    pub bands: usize,
    pub coefficients: usize,
}

impl Op for Cepstrum {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let powers = args.tensor(0)?;
        expect_rank(powers, 3, "the spectrogram")?;
        let fits = (1..=self.bands).contains(&self.coefficients);
        ensure!(fits, "there must be at least one coefficient, and no more than there are bands");
        let filters = self.filters(cx, powers.shape()[2], args.scalar(1)?)?;
        let powers = cx.cast(powers, DType::F64)?;
        let magnitudes = cx.apply(&Unary::Sqrt, &[&powers])?;
        let energies = cx.apply(&MatMul::default(), &[&magnitudes, &filters])?;
        let energies = cx.apply(&Clip, &[&energies, &Tensor::scalar(QUIETEST)])?;
        let (levels, cosines) = (cx.apply(&Unary::Log, &[&energies])?, self.cosines(cx)?);
        let cepstrum = cx.apply(&MatMul::default(), &[&levels, &cosines])?;
        Ok(cx.cast(&cepstrum, DType::F32)?.into())
    }
}

impl Cepstrum {
    /// Weights as `[bins, bands]`: each bin is shared by the two bands that peak around it.
    fn filters(&self, cx: &mut Context, bins: usize, rate: f64) -> OpResult<Tensor> {
        let (lowest, highest) = (self.lowest_hertz, self.highest_hertz);
        ensure!(bins >= 2 && rate > 0.0, "there must be two bins or more, and a positive rate");
        ensure!(0.0 <= lowest && lowest < highest, "the frequency limits must ascend from zero");
        let bin_hertz = 0.5 * rate / (bins - 1) as f64;
        let used = (1.5 + lowest / bin_hertz) as usize..=(highest / bin_hertz) as usize;
        ensure!(*used.end() < bins, "the upper frequency limit is past half the sample rate");
        let spacing = (pitch(highest) - pitch(lowest)) / (self.bands as f64 + 1.0);
        let weights = (0..bins).flat_map(|bin| {
            let place = (pitch(bin as f64 * bin_hertz) - pitch(lowest)) / spacing;
            let height = f64::from(used.contains(&bin));
            (1..=self.bands).map(move |peak| (height - (place - peak as f64).abs()).max(0.0))
        });
        cx.collect(&[bins, self.bands], weights)
    }

    /// The cosine transform of type II, as `[bands, coefficients]`.
    fn cosines(&self, cx: &mut Context) -> OpResult<Tensor> {
        let (scale, step) = ((2.0 / self.bands as f64).sqrt(), PI / self.bands as f64);
        let row = |band: usize| {
            (0..self.coefficients)
                .map(move |k| scale * (k as f64 * step * (band as f64 + 0.5)).cos())
        };
        cx.collect(&[self.bands, self.coefficients], (0..self.bands).flat_map(row))
    }
}
