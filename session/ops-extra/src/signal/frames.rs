//! Windows, and the spectra of a signal's overlapping frames.

use std::f64::consts::TAU;

use ndtensor::{Complex64, DType, Tensor};
use ops::elementwise::Binary;
use ops::movement::{Axis, Strided, transpose};
use ops::util::expect_rank;
use runtime::{Args, Context, Op, OpResult, Outputs, bail, ensure};

use super::fourier::{Transformer, from_pairs, to_pairs};

/// A sum of cosines. Operand: its length.
#[derive(Clone, Copy, Debug)]
pub struct CosineWindow {
    /// The weights of no, one and two periods.
    pub weights: [f64; 3],
    /// A periodic window is one sample short of being symmetric.
    pub is_periodic: bool,
}

impl CosineWindow {
    pub const HANN: [f64; 3] = [0.5, -0.5, 0.0];
    pub const HAMMING: [f64; 3] = [25.0 / 46.0, -21.0 / 46.0, 0.0];
    pub const BLACKMAN: [f64; 3] = [0.42, -0.5, 0.08];

    fn samples(self, cx: &mut Context, len: usize) -> OpResult<Tensor> {
        let step = TAU / (len as f64 - f64::from(!self.is_periodic));
        let [level, first, second] = self.weights;
        let at = |angle: f64| level + first * angle.cos() + second * (2.0 * angle).cos();
        cx.collect(&[len], (0..len).map(|index| at(index as f64 * step)))
    }
}

impl Op for CosineWindow {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let [len] = args.dims(0)?[..] else { bail!("the length must be one number") };
        Ok(self.samples(cx, len)?.into())
    }
}

/// Operands: signals as `[batch, time, parts]`, the step between frames, and optionally a window
/// and the frames' length. The result is `[batch, frames, bins, 2]`.
#[derive(Debug)]
pub struct ShortTimeFourier(pub Transformer);

impl Op for ShortTimeFourier {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let (pairs, window) = (args.tensor(0)?, args.optional(2)?);
        let signals = match pairs.rank() {
            2 => cx.cast(pairs, DType::C128)?,
            _ => from_pairs(cx, pairs)?,
        };
        expect_rank(&signals, 2, "a batch of signals")?;
        let len = match (args.has(3), window) {
            (true, _) => usize::try_from(args.int(3)?).unwrap_or(0),
            (false, window) => window.map_or(signals.shape()[1], Tensor::len),
        };
        let step = usize::try_from(args.int(1)?).unwrap_or(0);
        let frames = frames(cx, &signals, len, step, window)?;
        let spectra = self.0.apply(cx, &frames, &[2], &[len])?;
        Ok(to_pairs(cx, &spectra, 2, pairs.dtype())?.into())
    }
}

/// From `[time, channels]` to the magnitudes `[channels, frames, bins]`, under a Hann window and
/// with frames padded to a power of two.
#[derive(Debug)]
pub struct Spectrogram {
    pub transformer: Transformer,
    pub frame_len: usize,
    pub step: usize,
    pub is_squared: bool,
}

impl Op for Spectrogram {
    fn run(&self, args: &mut Args, cx: &mut Context) -> OpResult<Outputs> {
        let audio = args.tensor(0)?;
        expect_rank(audio, 2, "the audio")?;
        ensure!(self.frame_len >= 2, "a window must have at least two samples");
        let hann = CosineWindow { weights: CosineWindow::HANN, is_periodic: true };
        let window = hann.samples(cx, self.frame_len)?;
        let channels = transpose(cx, audio, &[1, 0])?;
        let channels = cx.cast(&channels, DType::F64)?;
        let frames = frames(cx, &channels, self.frame_len, self.step, Some(&window))?;
        let lengths = [self.frame_len.next_power_of_two()];
        let spectra = self.transformer.apply(cx, &frames, &[2], &lengths)?;
        let powers = spectra.as_slice::<Complex64>()?.iter().map(|z| z.norm_sqr() as f32);
        let values = powers.map(|power| if self.is_squared { power } else { power.sqrt() });
        Ok(cx.collect(spectra.shape(), values)?.into())
    }
}

/// From `[batch, time]` to `[batch, frames, len]`. Only whole frames count.
fn frames(
    cx: &mut Context,
    signals: &Tensor,
    len: usize,
    step: usize,
    window: Option<&Tensor>,
) -> OpResult<Tensor> {
    ensure!(len > 0 && step > 0, "the length of frames and the step must be positive");
    let (mut view, time) = (Strided::whole(signals.shape()), signals.shape()[1]);
    let count = time.checked_sub(len).map_or(0, |rest| rest / step + 1);
    view.axes[1] = Axis { len: count, stride: step.min(time) as isize };
    view.axes.push(Axis { len, stride: 1 });
    let frames = view.read(cx, signals)?;
    let Some(window) = window else { return Ok(frames) };
    ensure!(window.shape() == [len], "the window must be a vector of {len} samples");
    let window = cx.cast(window, frames.dtype())?;
    cx.run(&Binary::Mul, [frames.into(), window.into()])?.into_first()
}
